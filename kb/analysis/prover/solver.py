"""Asks whether some input makes given literals hold. Every example is first run through the engine."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from kb.analysis.prover.arithmetic import Bound
from kb.analysis.prover.budget import QUESTION_SHARE, Work
from kb.analysis.prover.circuit import NO, YES, Assignment, Circuit, Literal
from kb.analysis.prover.encoding import Encoding
from kb.analysis.prover.intervals import contradiction
from kb.analysis.prover.pool import Pool
from kb.analysis.prover.variables import Number, Variable
from kb.analysis.regions.examples import any_value, round_value
from kb.engine.record import Engine, Facts, Plan, Trace
from kb.engine.spans import EVERY_NUMBER, clip
from kb.model import Value, as_number, is_number
from kb.model.spelling import spell_label

if TYPE_CHECKING:
    from kb.analysis.prover.z3_arithmetic import RealArithmetic

_MOST_MISSES = 12  # assignments that could be neither refuted nor reproduced, before a question is given up
_DRAWS = 8  # random tries to move a scoring model's output, for each assignment
# The price of running an example.
_STEPS_PER_RUN, _STEPS_PER_INPUT, _STEPS_PER_SCORER = 2_000, 100, 50_000

Record = dict[str, Value | None]  # every input, as a user would give it


class Example(NamedTuple):
    record: Record
    traces: tuple[Trace, ...]  # what each file made of it

    @property
    def trace(self) -> Trace:
        """For a solver with one file."""
        return self.traces[0]


class Answer(NamedTuple):
    possible: bool | None  # None when undecided
    example: Example | None = None
    reason: str = ""  # why it is undecided


class Solver:
    """One or more files over the same inputs. It is cheap to make, and is for one thread at a time.

    With `declared`, inputs range over their declared domains; without, over every row that `run` accepts.
    """

    def __init__(self, *engines: Engine, declared: bool = True, work: Work | None = None) -> None:
        self.engines = engines
        self.work = work or Work()
        self.circuit = Circuit(self.work)
        self.pool = Pool(self.circuit, engines, declared)
        self.encodings = [Encoding(self.pool, engine) for engine in engines]
        self.encoding = self.encodings[0]

    def input(self, name: str) -> Variable:
        return self.pool.input(name)

    def no_blanks(self) -> list[Literal]:
        """For each input encoded so far, that it has a value."""
        return [-variable.missing for variable in self.pool.inputs.values() if variable.missing != NO]

    def possible(self, *assumptions: Literal, share: float = QUESTION_SHARE) -> Answer:
        """As `find`, but quicker, since it makes an example only where one is needed as proof."""
        if not self.pool.exact:
            return self.find(*assumptions, share=share)
        return self.answer(self.circuit.solve(assumptions, self.work.deadline(share)))

    def find(
        self,
        *assumptions: Literal,
        prefer: Sequence[Literal] = (),
        near: Mapping[str, Value | None] | None = None,
        accept: Callable[[Example], bool] | None = None,
        share: float = QUESTION_SHARE,
    ) -> Answer:
        """An input that makes all the assumptions hold.

        It keeps the `prefer` literals where it can, the earlier ones first, and stays close to the facts in
        `near`. `accept` may turn an example down. The question may take this `share` of the work limit.

        The loop is abstraction refinement: an assignment that the engine does not reproduce yields a lemma
        about the free variables, and the solver tries again.
        """
        circuit, deadline = self.circuit, self.work.deadline(share)
        preferences = [literal for literal in prefer if literal != YES]
        misses: list[Literal] = []  # each rules out, without proof, an assignment that gave no lemma
        while True:
            found = circuit.solve([*assumptions, *misses, *preferences], deadline)
            if found is None:
                return self.answer(None)
            if not found:
                core = circuit.core()
                if in_the_way := [literal for literal in preferences if literal in core]:
                    preferences.remove(in_the_way[-1])
                    continue
                return Answer(False) if core.isdisjoint(misses) else self._not_reproduced()
            assignment, lemmas_before = circuit.assignment(), len(self.pool.lemmas)
            for example in self._candidates(assignment, near or {}):
                confirmed = self._confirms(example, assignment, assumptions, deadline)
                if confirmed and (accept is None or accept(example)):
                    return Answer(True, example)
                self.learn_blends(example)
            if len(self.pool.lemmas) == lemmas_before:
                if len(misses) == _MOST_MISSES:
                    return self._not_reproduced()
                misses.append(-self._same_values_as(assignment))

    def answer(self, found: bool | None) -> Answer:
        """What `Circuit.solve` found, with the reason if it is undecided."""
        return Answer(found, reason=self.work.reason if found is None else "")

    def example(self, facts: Mapping[str, Value | None]) -> Example:
        """Runs these facts through every file."""
        record = {name: domain.plain(facts[name]) for name, domain in self.pool.domains.items()}
        self.work.spent += (
            _STEPS_PER_RUN + _STEPS_PER_INPUT * len(record) + _STEPS_PER_SCORER * len(self.pool.scorers)
        )
        return Example(record, tuple(_run(engine, record) for engine in self.engines))

    def facts_in(self, assignment: Assignment, near: Mapping[str, Value | None]) -> Facts:
        """A value for every input that fits an assignment."""
        facts: Facts = {}
        for name, domain in self.pool.domains.items():
            if variable := self.pool.inputs.get(name):
                facts[name] = variable.example_value(assignment, domain, near.get(name))
            else:
                facts[name] = near[name] if name in near else any_value(domain)
        return facts

    def learn_blends(self, example: Example) -> None:
        """Makes each tree's blend exact for the rows that take the same route as this example."""
        for encoding, trace in zip(self.encodings, example.traces, strict=True):
            encoding.learn_blends(trace)

    def _not_reproduced(self) -> Answer:
        if self.pool.scorers:
            cause = "a model's score"
        elif self.pool.arithmetic.steps:
            cause = "LET arithmetic"
        else:
            cause = "a TREE blend"
        return Answer(None, reason=f"it depends on {cause}, and no input that was tried reproduces it")

    def _same_values_as(self, assignment: Assignment) -> Literal:
        """That every name has the value which it has in an assignment."""
        variables = list(self.pool.inputs.values())
        for encoding in self.encodings:
            variables += encoding.derived.values()
        pins = [pin for variable in variables for pin in variable.pinned(variable.any_value(assignment))]
        return self.circuit.all(pins)

    def _candidates(self, assignment: Assignment, near: Mapping[str, Value | None]) -> Iterator[Example]:
        """Inputs that fit an assignment, the cheapest first. A refutation of it becomes a lemma."""
        arithmetic = self.pool.arithmetic
        facts, bounds = self.facts_in(assignment, near), arithmetic.bounds(assignment)
        if (refuted := contradiction(arithmetic, bounds)) is not None:
            self._rule_out(refuted)
            return
        yield self.example(facts)
        if arithmetic.steps:
            names = {
                variable: name
                for name, variable in self.pool.inputs.items()
                if isinstance(variable, Number) and facts[name] is not None
            }
            preferred = {number: as_number(facts[name]) for number, name in names.items()}
            refuted, values = self._real_arithmetic.settle(bounds, preferred)
            if refuted is not None:
                self._rule_out(refuted)
                return
            if values:
                facts |= {names[number]: value for number, value in values.items()}
                yield self.example(facts)
        if self.pool.scorers:
            for _ in range(_DRAWS):
                yield self.example(facts | self._random_model_inputs(assignment, facts))

    def _rule_out(self, bounds: list[Bound]) -> None:
        """Adds the lemma that one of these bounds fails, or its number is blank."""
        clause = [literal for bound in bounds for literal in (-bound.literal, bound.number.missing)]
        self.pool.add_lemma(tuple(clause))

    def _random_model_inputs(self, assignment: Assignment, facts: Facts) -> Facts:
        """Random values that fit an assignment, for the inputs that scoring models read."""
        drawn: Facts = {}
        models = [model for engine in self.engines for model in engine.file.models.values()]
        for name in (read.name for model in models for read in model.scorer.inputs):
            domain, variable = self.pool.domains[name], self.pool.inputs.get(name)
            if domain.values and variable is None:
                drawn[name] = self._random.choice(domain.values)
            elif domain.numeric and facts[name] is not None:
                span = variable.span(assignment) if isinstance(variable, Number) else None
                target = self._random.randint(1, 9) * 10.0 ** self._random.randint(-1, 4)  # 0.1 to 90,000
                if span := clip(span or EVERY_NUMBER, domain):
                    drawn[name] = round_value(span, domain, near=target // 1 if domain.whole else target)
        return drawn

    def _confirms(
        self, example: Example, assignment: Assignment, assumptions: Sequence[Literal], deadline: int
    ) -> bool:
        """Whether the assumptions hold for what the engines really made of the example."""
        actual: dict[Variable, Value | None] = {}
        for name, variable in self.pool.inputs.items():
            # Each file may read a word in its own way, so a category's variable stands for the word as given.
            numbers = [fact for trace in example.traces if is_number(fact := trace.facts.get(name))]
            actual[variable] = numbers[0] if numbers else example.record[name]
        for encoding, trace in zip(self.encodings, example.traces, strict=True):
            actual |= {variable: trace.facts[name] for name, variable in encoding.derived.items()}
        actual = self.pool.arithmetic.evaluate(actual)
        pins = [pin for variable, value in actual.items() for pin in variable.pinned(value)]
        if all(pin in assignment for pin in pins):
            return True
        return bool(self.circuit.solve([*assumptions, *pins], deadline))

    @cached_property
    def _real_arithmetic(self) -> "RealArithmetic":
        from kb.analysis.prover.z3_arithmetic import RealArithmetic  # Z3 is slow to load, and seldom needed

        return RealArithmetic(self.pool.arithmetic)

    @cached_property
    def _random(self) -> random.Random:
        return random.Random(0)


def _run(engine: Engine, record: Record) -> Trace:
    """Works out every derived value, even one that no decision reads."""
    readers = engine.readers
    # Where this file reads as categories what another reads as numbers, a number has its plain spelling.
    row = {
        name: spell_label(value) if is_number(value) and not readers[name].numeric else value
        for name, value in record.items()
        if name in readers
    }
    return engine.trace(engine.read(row), Plan(tuple(engine.file.inputs), engine.file.order))
