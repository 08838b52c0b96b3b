"""A solver set up for questions about one record: its facts as literals, and the values worth trying."""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from typing import TypeGuard, assert_never

from kb.analysis.prover.budget import Work
from kb.analysis.prover.circuit import YES, Literal
from kb.analysis.prover.solver import Answer, Solver
from kb.analysis.prover.variables import Number
from kb.analysis.regions.examples import accepted
from kb.engine.bitsets import Mask, bits_of
from kb.engine.cells import Cells
from kb.engine.record import Engine, Facts, Trace
from kb.engine.spans import Span, cell_span, clip, inhabited
from kb.explain.partition import parted, tested_masks
from kb.explain.precedents import Precedents
from kb.model import (
    Compare,
    Decision,
    Domain,
    Holds,
    Kind,
    Let,
    NamedModel,
    Reasons,
    Value,
    conjuncts,
    is_number,
)
from kb.model.definition import Facet
from kb.model.number import nearest_number
from kb.model.spelling import DAY

WORK_LIMIT = 40_000_000  # for one answer: a reason, or a counterfactual
_DAYS, _SECONDS = (1, 7, 30, 90, 365, 3650), (60, 600, 3600, 6 * 3600)
_MOST_KEPT = 64  # inquiries, for the rows of one table
_SPARE_GATES = 1_000  # so that the inquiry of a small file is not replaced at once


class Inquiry:
    """Inputs range over their declared domains, and over the record's own value where that lies outside.

    An input that feeds a formula or a model is *computed on*: its exact value matters and not just its cell.
    Its cells are cut at round numbers near the record's, so that ranges and changes can be told in those.
    """

    def __init__(self, engine: Engine, goal: str, facts: Facts) -> None:
        self.original_engine = engine  # its cells are cut only where the file cuts them
        self.goal = goal
        self.inputs = engine.plan(goal).inputs
        self.computed_on = _computed_on(engine, goal)
        self.stand_ins = _stand_ins(engine, goal)
        self.outside = _outside_domains(engine, goal, facts)
        cuts = [
            Compare(name, "=", number)
            for name in self.computed_on
            if is_finite(value := facts.get(name))
            for number in _round_numbers(value, engine.file.domains[name])
        ]
        self.engine = Engine(engine.file, cuts) if cuts else engine
        self.solver = Solver(self.engine, work=Work(WORK_LIMIT))
        self.encoding, self.circuit = self.solver.encoding, self.solver.circuit
        for name, value in self.outside.items():
            self.solver.pool.domains[name] = _widened(self.domain(name), value)
            self.circuit.require([self.within(name, self.declared_cells[name]), self.fact(name, value)])
        self.encoding.variable(goal)  # encodes the file
        self.precedents: Precedents | None = None  # for the rows of a table
        self._most_gates = 2 * self.circuit.size + _SPARE_GATES

    @property
    def cluttered(self) -> bool:
        """Each answer leaves gates behind that slow the next, so in time a new inquiry is quicker."""
        return self.circuit.size > self._most_gates

    def begin(self) -> None:
        """Starts an answer, with the whole work limit before it."""
        self.solver.work.spent = 0

    def gives(self, value: Value | None) -> Literal:
        """That the goal has this value."""
        if self.goal in self.engine.file.decisions:
            return self.encoding.verdict(self.goal).value(value)
        return self.encoding.equals(self.goal, value)

    def gives_as(self, trace: Trace) -> Literal:
        """That the goal is as in a trace. A scorecard's reasons are, if each clause of its rules is."""
        file, step = self.engine.file, self.engine.file.derived.get(self.goal)
        if not isinstance(step, Let) or not isinstance(step.definition, Reasons):
            return self.gives(trace.facts[self.goal])
        decision = file.decisions[step.definition.decision]
        if not decision.traits.scorecard or trace.facts[self.goal] is None:
            return self.gives(trace.facts[self.goal])
        same = [-self.gives(None)]
        for clause in (each for rule in decision.written_out for each in conjuncts(rule.condition)):
            true = self.encoding.true(clause)
            same.append(true if self.engine.space.term(clause).holds(trace.cells) else -true)
        return self.circuit.all(same)

    def replay(self, facts: Facts) -> Trace:
        """Runs the inputs among these facts."""
        engine = self.original_engine
        return engine.trace({name: facts[name] for name in self.inputs}, engine.plan(self.goal))

    def domain(self, name: str) -> Domain:
        return self.engine.file.domains[name]

    def cells(self, name: str) -> Cells:
        return self.engine.space.cells[name]

    @cached_property
    def declared_cells(self) -> dict[str, Mask]:
        """For each input and stand-in, the cells in its declared domain."""
        return {
            name: inhabited(self.cells(name), self.domain(name)) for name in (*self.inputs, *self.stand_ins)
        }

    def alike(self, name: str, mask: Mask) -> list[Mask]:
        """Some cells of a category, in groups that no rule tells apart."""
        if name in self.computed_on:
            return [1 << cell for cell in bits_of(mask)]
        return parted([mask], self._tested[name])

    @cached_property
    def _tested(self) -> dict[str, set[Mask]]:
        return tested_masks(self.engine.space, self.engine.file.conditions)

    def span(self, name: str, cell: int) -> Span | None:
        """The numbers of the declared domain in a cell."""
        return clip(cell_span(self.cells(name), cell, cell), self.domain(name))

    def within(self, name: str, mask: Mask) -> Literal:
        return self.encoding.within(name, mask)

    def in_cell_of(self, name: str, value: Value | None) -> Literal:
        return self.within(name, 1 << self.cells(name).cell(value))

    def fact(self, name: str, value: Value | None) -> Literal:
        """That an input has the record's value, as closely as the file can tell."""
        if name in self.computed_on and not _is_infinite(value):
            return self.encoding.equals(name, value)
        return self.in_cell_of(name, value)

    def in_range(self, name: str) -> Literal:
        """That a number lies between its declared bounds."""
        variable, domain = self.encoding.variable(name), self.domain(name)
        if not isinstance(variable, Number):
            return YES
        return self.circuit.all([variable.at_least(domain.low), variable.at_most(domain.high)])

    def model_outputs(self, facts: Facts, unchanged: Collection[str]) -> list[Literal]:
        """What each scoring model gives, if all its inputs are unchanged; the solver cannot work that out."""

        def is_known(model: NamedModel) -> bool:
            same_inputs = all(given.name in unchanged for given in model.scorer.inputs)
            return same_inputs and all(score in facts for score in model.scores)

        literals: list[Literal] = []
        if not self.engine.file.models:
            return literals
        for step in self.engine.plan(self.goal).steps:
            match step:
                case NamedModel():
                    if is_known(step):
                        literals += [self.in_cell_of(score, facts[score]) for score in step.scores]
                case Decision():
                    model = self.engine.default_model(step)
                    if model and is_known(model) and (chosen := self.engine.by_model(step, facts)):
                        literals.append(self.encoding.verdict(step.name).by_default[chosen.fact])
                case Let():
                    pass
                case _:
                    assert_never(step)
        return literals

    def possible(self, literals: Iterable[Literal], near: Facts) -> Answer:
        """Whether the literals can hold together; cheap when no example is needed as proof."""
        if self.solver.pool.exact:
            return self.solver.possible(*literals)
        return self.find(literals, near, plain=False)

    def find(self, literals: Iterable[Literal], near: Facts, plain: bool = True) -> Answer:
        """An example is `plain` if its numbers are round."""
        if infinite := [name for name in self.computed_on if _is_infinite(near.get(name))]:
            # The prover's arithmetic knows only finite numbers.
            near = {name: value for name, value in near.items() if name not in infinite}
        return self.solver.find(*literals, prefer=self.solver.no_blanks(), near=near, plain=plain)


class Inquiries:
    """Keeps inquiries about one decision, since one can serve many records, one at a time."""

    def __init__(self) -> None:
        self._by_setting: dict[str, Inquiry] = {}

    def about(self, engine: Engine, goal: str, facts: Facts) -> Inquiry:
        values = {name: facts.get(name) for name in _computed_on(engine, goal)}
        magnitudes = [_anchor(value, engine.file.domains[name]) for name, value in values.items()]
        setting = repr((magnitudes, _outside_domains(engine, goal, facts)))  # all that an inquiry depends on
        inquiry = self._by_setting.get(setting)
        if inquiry is None or inquiry.cluttered:
            if len(self._by_setting) >= _MOST_KEPT:
                self._by_setting.clear()
            earlier = inquiry and inquiry.precedents
            inquiry = self._by_setting[setting] = Inquiry(engine, goal, facts)
            if not (inquiry.computed_on or inquiry.stand_ins or inquiry.outside):
                inquiry.precedents = earlier or Precedents(inquiry.declared_cells)
        return inquiry


def is_finite(value: Value | None) -> TypeGuard[float]:
    return is_number(value) and math.isfinite(value)


def _is_infinite(value: Value | None) -> bool:
    return is_number(value) and math.isinf(value)


def _computed_on(engine: Engine, goal: str) -> list[str]:
    """The inputs whose exact values matter."""
    plan, read = engine.plan(goal), set[str]()
    for step in plan.steps:
        if isinstance(step, Decision):
            read.update(step.computed)
        elif not (isinstance(step, Let) and isinstance(step.definition, Holds)):
            read.update(engine.file.uses[step.name])
    return [name for name in plan.inputs if name in read]


def _stand_ins(engine: Engine, goal: str) -> list[str]:
    """The LETs that a reason may tell in place of their inputs.

    `age < 17` and `card != home` say more than any range of two dates, or any two texts, could.
    """
    file = engine.file
    return [
        step.name
        for step in engine.plan(goal).steps
        if isinstance(step, Let)
        and step.name != goal
        and not isinstance(step.definition, Holds | Facet)
        and (read := [name for name in file.uses[step.name] if name in file.inputs])
        and (step.hidden or not all(file.domains[name].quantity for name in read))
    ]


def _outside_domains(engine: Engine, goal: str, facts: Facts) -> Facts:
    names = [name for name in engine.plan(goal).inputs if name in facts]
    return {name: facts[name] for name in names if engine.readers[name].note(facts[name])}


def _widened(domain: Domain, value: Value | None) -> Domain:
    """A domain that holds this value too."""
    if value is None:
        return replace(domain, optional=True)
    if isinstance(value, str):
        return replace(accepted(domain), optional=domain.optional)
    kind = Kind.NUMBER if value % 1 else domain.kind
    return replace(domain, kind=kind, low=min(domain.low, value), high=max(domain.high, value))


def _anchor(value: Value | None, domain: Domain) -> float | None:
    """All that `_round_numbers` takes from a value."""
    if not is_finite(value):
        return None
    return _magnitude(value) if domain.quantity else value


def _magnitude(number: float) -> int:
    return math.floor(math.log10(abs(number))) if number else 0


def _round_numbers(value: float, domain: Domain) -> list[float]:
    """Numbers of two significant digits, from a hundredth of the value's size to a hundred times it."""
    if not domain.quantity:  # a date or a time has no round values, but it has round distances
        steps = _DAYS if domain.kind is Kind.DATE else [*_SECONDS, *(days * DAY for days in _DAYS)]
        moments = [value + sign * step for step in steps for sign in (-1, 1)]
        return [moment for moment in sorted(moments) if clip((moment, moment), domain)]
    size = _magnitude(value)
    numbers = {
        nearest_number(Decimal(f"{digits}e{power}"))
        for power in range(size - 3, size + 2)
        for digits in range(10, 100)
    }
    numbers |= {0.0, *(-number for number in numbers)}
    return [number for number in sorted(numbers) if clip((number, number), domain)]
