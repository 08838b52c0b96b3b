"""From an assignment to inputs that may fit it, or to a lemma that refutes it."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from kb.analysis.prover.circuit import NO, Assignment, Literal
from kb.analysis.prover.cone import Cone
from kb.analysis.prover.intervals import contradictions
from kb.analysis.prover.pool import Pool
from kb.analysis.prover.variables import Category, Number
from kb.analysis.regions.examples import any_value, round_value
from kb.engine.record import Facts
from kb.engine.spans import EVERY_NUMBER, clip
from kb.model import Value, is_number

if TYPE_CHECKING:
    import z3

_DRAWS = 8  # random tries to move a scoring model's output, for each assignment
_STEPS_PER_SPELLING = 2_000


class Search(NamedTuple):
    literals: Sequence[Literal]  # the question
    by_spans: bool  # try first to keep the assignment, with all its spans
    in_part: bool  # the whole question has led nowhere, so Z3 gets only what the assignment rests on
    near: Mapping[str, Value | None]
    plain: bool  # make the numbers round
    deadline: int


class Candidates:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.circuit = pool.circuit

    def facts_in(self, assignment: Assignment, near: Mapping[str, Value | None]) -> Facts:
        """A value for every input that fits an assignment."""
        facts: Facts = {}
        for name, domain in self.pool.domains.items():
            if variable := self.pool.inputs.get(name):
                facts[name] = variable.example_value(assignment, domain, near.get(name))
            else:
                facts[name] = near[name] if name in near else any_value(domain)
        return facts

    def fitting(self, assignment: Assignment, search: Search) -> Iterator[Facts]:
        """Inputs that may answer a question, the cheapest first. A refutation becomes a lemma."""
        lemmas_before = len(self.pool.lemmas)
        for literals in contradictions(self.pool.arithmetic, assignment) if search.by_spans else ():
            self._rule_out(literals)
        if len(self.pool.lemmas) > lemmas_before or (facts := self._spelled(assignment, search.near)) is None:
            return
        yield facts
        lemmas_before = len(self.pool.lemmas)
        for by_spans in dict.fromkeys([search.by_spans, False]) if self.pool.arithmetic.free else ():
            calculated = self._calculated(assignment, facts, search._replace(by_spans=by_spans))
            if len(self.pool.lemmas) > lemmas_before and not calculated:
                return
            if calculated:
                facts = calculated
                yield facts
        if self.pool.scorers:
            for _ in range(_DRAWS):
                yield facts | self._random_model_inputs(assignment, facts)

    def _spelled(self, assignment: Assignment, near: Mapping[str, Value | None]) -> Facts | None:
        """As `facts_in`, with texts that fit their patterns. None if there are none."""
        facts = self.facts_in(assignment, near)
        if not self.pool.texts.free:
            return facts
        self.circuit.work.spent += _STEPS_PER_SPELLING
        names = {each: name for name, each in self.pool.inputs.items() if isinstance(each, Category)}
        contradiction, texts = self.pool.texts.spell(
            assignment, {each: facts[n] for each, n in names.items()}
        )
        if contradiction:
            self.pool.add_lemma(tuple([-literal for literal in contradiction]))
            return None
        return facts | {n: texts[each] for each, n in names.items() if each in texts and facts[n] is not None}

    def _calculated(self, assignment: Assignment, facts: Facts, search: Search) -> Facts | None:
        """Facts from Z3, where it finds any."""
        literals = self.pool.arithmetic.spans(assignment) if search.by_spans else search.literals
        literals = self.circuit.grounds(literals, assignment if search.in_part else None)
        cone = Cone(self.pool, literals)
        if not cone.is_free:
            return None
        from kb.analysis.prover.z3_arithmetic import Question  # Z3 is slow to load, and seldom needed

        inputs = self.pool.inputs.items()
        numbers = {name: each for name, each in inputs if isinstance(each, Number) and each in cone.symbols}
        preferred = {each: self._preferred(name, facts, search.near) for name, each in numbers.items()}
        question = Question(self._z3, cone, literals, preferred, search.deadline)
        if question.possible is False:
            self._rule_out(question.core())
        if not question.possible:
            return None
        if search.plain:
            question.round_off()
        found: Facts | None = facts
        if not search.by_spans:  # Z3 may have taken another way through the rules
            if not self.circuit.solve([*search.literals, *question.leaves()], search.deadline):
                return None
            found = self._spelled(self.circuit.assignment(), search.near)
        if found is None:
            return None
        return found | {
            name: question.value(each) for name, each in numbers.items() if found[name] is not None
        }

    def _preferred(self, name: str, facts: Facts, near: Mapping[str, Value | None]) -> float:
        values = near.get(name), facts[name], any_value(self.pool.domains[name])
        return next(value for value in values if is_number(value) and math.isfinite(value))

    def _rule_out(self, literals: Sequence[Literal]) -> None:
        self.pool.add_lemma(tuple([-literal for literal in literals] or [NO]), arithmetical=True)

    def _random_model_inputs(self, assignment: Assignment, facts: Facts) -> Facts:
        """Random values that fit an assignment, for the inputs that scoring models read."""
        drawn: Facts = {}
        models = [model for engine in self.pool.engines for model in engine.file.models.values()]
        names = [read.name for model in models for read in model.scorer.inputs]
        for name in [*names, *(self.pool.twins[each] for each in names if each in self.pool.twins)]:
            domain, variable = self.pool.domains[name], self.pool.inputs.get(name)
            if domain.values and variable is None:
                drawn[name] = self._random.choice(domain.values)
            elif domain.numeric and facts[name] is not None:
                span = variable.span(assignment) if isinstance(variable, Number) else None
                target = self._random.randint(1, 9) * 10.0 ** self._random.randint(-1, 4)  # 0.1 to 90,000
                if span := clip(span or EVERY_NUMBER, domain):
                    drawn[name] = round_value(span, domain, near=target // 1 if domain.whole else target)
        return drawn

    @cached_property
    def _z3(self) -> "z3.Context":
        import z3

        return z3.Context()

    @cached_property
    def _random(self) -> random.Random:
        return random.Random(0)
