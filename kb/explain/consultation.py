"""Works back from a decision to the next input that can still change it."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, assert_never

from kb.analysis.prover.circuit import Literal
from kb.analysis.prover.solver import Example
from kb.analysis.regions.examples import value_in_cells
from kb.engine.bitsets import bits_of
from kb.engine.record import Engine, Facts
from kb.explain.inquiry import Inquiry
from kb.explain.reasons import Reason, sufficient_reason
from kb.model import Computed, Decision, Let, NamedModel, Role, Rule, Value, tests

# Tried for an input that is computed on, since its cells do not say where a formula crosses a threshold.
_PROBES = [sign * 10.0**power for power in range(8) for sign in (1, -1)]

Path = tuple[tuple[str, Rule | None], ...]  # from the goal down: each name, and for a decision the rule tried
Stakes = tuple[Value | None, Value | None]  # two decisions that one answer alone could separate


class Question(NamedTuple):
    name: str  # of the input to ask for
    path: Path = ()
    stakes: Stakes | None = None


class Settled(NamedTuple):
    inquiry: Inquiry
    facts: Facts  # of the known inputs, and what one fitting record works out

    @property
    def value(self) -> Value | None:
        return self.facts[self.inquiry.goal]

    @property
    def reason(self) -> Reason:
        return sufficient_reason(self.inquiry, self.facts, self.value)


class _Lead(NamedTuple):
    question: Question
    example: Example  # an input for which the rule at the end of the question's path fires


def next_step(engine: Engine, goal: str, known: Facts) -> Question | Settled:
    """The decision, if what is known forces it; otherwise what to ask."""
    inquiry = Inquiry(engine, goal, known)
    search = _Search(inquiry, known)
    if not search.unknown:
        return Settled(inquiry, inquiry.replay(known).facts)
    first = search.example()
    if first is None:
        return Question(search.unknown[0])
    facts = first.trace.facts
    outputs, same_decision = inquiry.model_outputs(facts, known), inquiry.gives_as(first.trace)
    other = inquiry.find([*search.held, *outputs, -same_decision], known)
    if other.possible is False:
        return Settled(inquiry, {name: fact for name, fact in facts.items() if name not in search.unknown})
    return search.question(first, other.example)


class _Search:
    def __init__(self, inquiry: Inquiry, known: Facts) -> None:
        self.inquiry = inquiry
        self.engine = inquiry.original_engine
        self.goal = inquiry.goal
        self.known = known
        self.unknown = [name for name in inquiry.inputs if name not in known]
        self._visited = set(known)

    @cached_property
    def held(self) -> list[Literal]:
        """That the inputs have their known values."""
        inputs = self.inquiry.inputs
        return [self.inquiry.fact(name, value) for name, value in self.known.items() if name in inputs]

    def example(self, *literals: Literal) -> Example | None:
        return self.inquiry.find([*self.held, *literals], self.known).example

    def question(self, first: Example, other: Example | None) -> Question:
        """What to ask, given an input that fits the known facts, and perhaps one with another decision."""
        leads = []
        examples = [first] if other is None else [first, other]
        for lead in self._leads(self.goal, path=(), example=first):
            leads.append(lead)
            question, fitting = lead.question, [lead.example, *examples]
            values = list(dict.fromkeys(self._values_to_try(question.name, fitting)))
            for example in fitting:
                if stakes := self._stakes(example, question.name, values):
                    return question._replace(stakes=stakes)
        if other is not None and (turning := self._turning_input(first, other)):
            paths = (lead.question.path for lead in leads if lead.question.name == turning.name)
            return turning._replace(path=next(paths, ()))
        return leads[0].question if leads else Question(self.unknown[0])

    def _leads(self, name: str, path: Path, example: Example | None) -> Iterator[_Lead]:
        """Backward chaining: the unknown inputs of each rule that can still fire, in the policy's order."""
        if name in self._visited:
            return
        self._visited.add(name)
        file = self.engine.file
        match step := file.derived.get(name):
            case None:  # an input, or a model's score
                if name in file.inputs and example is not None:
                    yield _Lead(Question(name, path), example)
            case Decision():
                ranked = [step.rules[position] for position in step.ranking]
                for rule in (*step.overrides, *step.always, *ranked, *filter(None, [step.default])):
                    yield from self._leads_of_rule(rule, (*path, (name, rule)), example)
            case Let() | NamedModel():
                for used in file.uses[name]:
                    yield from self._leads(used, (*path, (name, None)), example)
            case _:
                assert_never(step)

    def _leads_of_rule(self, rule: Rule, path: Path, outer: Example | None) -> Iterator[_Lead]:
        names = [test.name for test in tests(rule.condition)]
        names += [rule.conclusion.name] if isinstance(rule.conclusion, Computed) else []
        unvisited = [name for name in names if name not in self._visited]
        if not unvisited:
            return
        example = self.example(self.inquiry.encoding.true(rule.condition))
        if example is None and rule.role is Role.OVERRIDE:  # it may still be unknown, and stop the row
            example = outer
        if example is not None:
            for name in unvisited:
                yield from self._leads(name, path, example)

    def _stakes(self, example: Example, name: str, values: list[Value | None]) -> Stakes | None:
        """Two decisions that this input alone separates, all else being as in the example."""
        facts, start = self._inputs_of(example), example.trace.facts[self.goal]
        for value in values:
            if (result := self._decide(facts | {name: value})) != start:
                return start, result
        return None

    def _turning_input(self, first: Example, other: Example) -> Question | None:
        """Goes from one example to the other, an input at a time. Some step must change the decision."""
        facts, start = self._inputs_of(first), first.trace.facts[self.goal]
        for name in self.unknown:
            facts[name] = other.trace.facts[name]
            if (result := self._decide(facts)) != start:
                return Question(name, stakes=(start, result))
        return None

    def _inputs_of(self, example: Example) -> Facts:
        return {name: example.trace.facts[name] for name in self.inquiry.inputs}

    def _decide(self, facts: Facts) -> Value | None:
        return self.inquiry.replay(facts).facts[self.goal]

    def _values_to_try(self, name: str, examples: list[Example]) -> Iterator[Value | None]:
        inquiry, cells = self.inquiry, self.inquiry.cells(name)
        for cell in bits_of(inquiry.declared_cells[name]):
            yield None if cell == cells.missing else value_in_cells(cells, cell, cell)
        if name not in inquiry.computed_on:
            return
        # A formula may compare it with another input of its kind.
        domain = cells.domain
        alike = [other for other in inquiry.inputs if inquiry.domain(other).kind is domain.kind]
        probes = [example.trace.facts[other] for example in examples for other in alike]
        probes += _PROBES if domain.quantity else ()
        probes += [end for end in (domain.low, domain.high) if math.isfinite(end)]
        yield from (probe for probe in probes if not self.engine.readers[name].note(probe))
