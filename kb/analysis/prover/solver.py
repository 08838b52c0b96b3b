"""Asks whether some input makes given literals hold. Every example is first run through the engine."""

import math
import random
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from kb.analysis.prover.budget import QUESTION_SHARE, Work
from kb.analysis.prover.circuit import NO, YES, Assignment, Circuit, Literal
from kb.analysis.prover.comparisons import differ
from kb.analysis.prover.cone import Cone
from kb.analysis.prover.encoding import Encoding
from kb.analysis.prover.pool import Pool
from kb.analysis.prover.variables import Category, Number, Variable
from kb.analysis.regions.examples import any_value, round_value
from kb.engine.record import Engine, Facts, Plan, Trace
from kb.engine.spans import EVERY_NUMBER, clip
from kb.model import Value, is_number
from kb.model.spelling import spell_label

if TYPE_CHECKING:
    import z3

_MOST_MISSES = 12  # assignments that could be neither refuted nor reproduced, before a question is given up
_LARGE_CIRCUIT = 5_000  # variables; from here on Z3 first gets only the part that an assignment rests on
_TRIES_IN_PART = 4
_ARITHMETIC_SHARE = 0.04  # of the work limit; with less, Z3 could not get far in any question
_DRAWS = 8  # random tries to move a scoring model's output, for each assignment
# The price of running an example.
_STEPS_PER_RUN, _STEPS_PER_INPUT, _STEPS_PER_SCORER = 2_000, 100, 50_000

Record = dict[str, Value | None]  # every input, as a user would give it


class Example(NamedTuple):
    record: Record
    traces: tuple[Trace, ...]  # what each file made of it
    varied: Mapping[str, Value | None] = {}  # with `Solver(varied=...)`, what the second record has instead

    @property
    def trace(self) -> Trace:
        """For a solver with one file."""
        return self.traces[0]


class Answer(NamedTuple):
    possible: bool | None  # None when undecided
    example: Example | None = None
    reason: str = ""  # why it is undecided


class _Search(NamedTuple):
    literals: Sequence[Literal]
    in_part: bool
    near: Mapping[str, Value | None]
    plain: bool
    deadline: int


class Solver:
    """One or more files over the same inputs. It is cheap to make, and is for one thread at a time.

    With `declared`, inputs range over their declared domains; without, over every row that `run` accepts.
    With `varied`, the engines after the first run a second record, which may differ in those inputs.
    """

    def __init__(
        self, *engines: Engine, declared: bool = True, work: Work | None = None, varied: Collection[str] = ()
    ) -> None:
        self.engines = engines
        self.work = work or Work()
        self.circuit = Circuit(self.work)
        self._twins = {name: f"{name}\0twin" for name in varied}
        self.pool = Pool(self.circuit, engines, declared, self._twins)
        self.encodings = [
            Encoding(self.pool, each, self._twins if at else {}) for at, each in enumerate(engines)
        ]
        self.encoding = self.encodings[0]

    def input(self, name: str) -> Variable:
        return self.pool.input(name)

    def differ(self, first: str, second: str | None = None) -> Literal:
        """That a decision or LET of the first engine differs from its namesake, or `second`, in the next.

        Numbers and lists count too, and missing is a value like any other.
        """
        one, other = self.encodings
        return differ(self.pool, one.variable(first), other.variable(first if second is None else second))

    def no_blanks(self) -> list[Literal]:
        """For each input encoded so far, that it has a value."""
        return [-variable.missing for variable in self.pool.inputs.values() if variable.missing != NO]

    def possible(self, *assumptions: Literal, share: float = QUESTION_SHARE) -> Answer:
        """As `find`, but quicker, since it makes an example only where one is needed as proof."""
        if not self.pool.exact:
            return self.find(*assumptions, share=share, plain=False)
        return self.answer(self.circuit.solve(assumptions, self.work.deadline(share)))

    def find(
        self,
        *assumptions: Literal,
        prefer: Sequence[Literal] = (),
        near: Mapping[str, Value | None] | None = None,
        accept: Callable[[Example], bool] | None = None,
        share: float = QUESTION_SHARE,
        plain: bool = True,
    ) -> Answer:
        """An input that makes all the assumptions hold.

        It keeps the `prefer` literals where it can, the earlier ones first, and stays close to the facts in
        `near`. `accept` may turn an example down. The question may take this `share` of the work limit.
        Without `plain`, no work goes into making its numbers round.

        The loop is abstraction refinement: an assignment that the engine does not reproduce yields a lemma
        about the free variables, and the solver tries again.
        """
        if self.pool.arithmetic.free:
            share = max(share, _ARITHMETIC_SHARE)
        circuit, deadline = self.circuit, self.work.deadline(share)
        preferences = [literal for literal in prefer if literal != YES]
        misses: list[Literal] = []  # each rules out, without proof, an assignment that gave no lemma
        attempts = count()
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
            # Z3 gets the whole question, unless that is large or has led nowhere.
            in_part = bool(misses) or (circuit.size > _LARGE_CIRCUIT and next(attempts) < _TRIES_IN_PART)
            search = _Search([*assumptions, *preferences], in_part, near or {}, plain, deadline)
            for example in self._candidates(assignment, search):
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
        varied = {name: record.pop(twin) for name, twin in self._twins.items()}
        traces = [_run(engine, record | varied if at else record) for at, engine in enumerate(self.engines)]
        return Example(record, tuple(traces), varied)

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
        elif self.pool.arithmetic.free:
            cause = "the arithmetic of formulas"
        elif self.pool.has_blends:
            cause = "a TREE blend"
        else:
            cause = "the spelling of a text or a reason"
        return Answer(None, reason=f"it depends on {cause}, and no input that was tried reproduces it")

    def _same_values_as(self, assignment: Assignment) -> Literal:
        """That every name has the value which it has in an assignment."""
        variables = list(self.pool.inputs.values())
        for encoding in self.encodings:
            variables += encoding.derived.values()
        pins = [pin for variable in variables for pin in variable.pinned(variable.any_value(assignment))]
        return self.circuit.all(pins)

    def _candidates(self, assignment: Assignment, search: _Search) -> Iterator[Example]:
        """Inputs that may answer a question, the cheapest first. A refutation becomes a lemma."""
        facts = self._spelled(assignment, search.near)
        if facts is None:
            return
        yield self.example(facts)
        if self.pool.arithmetic.free:
            lemmas_before = len(self.pool.lemmas)
            if calculated := self._calculated(assignment, facts, search):
                facts = calculated
                yield self.example(facts)
            if len(self.pool.lemmas) > lemmas_before:
                return
        if self.pool.scorers:
            for _ in range(_DRAWS):
                yield self.example(facts | self._random_model_inputs(assignment, facts))

    def _spelled(self, assignment: Assignment, near: Mapping[str, Value | None]) -> Facts | None:
        """As `facts_in`, with texts that fit their patterns. None if there are none."""
        facts = self.facts_in(assignment, near)
        if not self.pool.texts.free:
            return facts
        self.work.spent += _STEPS_PER_RUN
        names = {each: name for name, each in self.pool.inputs.items() if isinstance(each, Category)}
        contradiction, texts = self.pool.texts.spell(
            assignment, {each: facts[n] for each, n in names.items()}
        )
        if contradiction:
            self._rule_out(contradiction)
            return None
        return facts | {n: texts[each] for each, n in names.items() if each in texts and facts[n] is not None}

    def _calculated(self, assignment: Assignment, facts: Facts, search: _Search) -> Facts | None:
        """Facts from Z3, where it finds any."""
        literals = self.circuit.grounds(search.literals, assignment if search.in_part else None)
        cone = Cone(self.pool.arithmetic, literals)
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
        if not self.circuit.solve([*search.literals, *question.leaves()], search.deadline):
            return None
        found = self._spelled(self.circuit.assignment(), search.near)
        if found is None:
            return None
        return found | {name: question.value(each) for name, each in numbers.items() if found[name] is not None}

    def _preferred(self, name: str, facts: Facts, near: Mapping[str, Value | None]) -> float:
        values = near.get(name), facts[name], any_value(self.pool.domains[name])
        return next(value for value in values if is_number(value) and math.isfinite(value))

    def _rule_out(self, literals: Sequence[Literal]) -> None:
        self.pool.add_lemma(tuple([-literal for literal in literals] or [NO]))

    def _random_model_inputs(self, assignment: Assignment, facts: Facts) -> Facts:
        """Random values that fit an assignment, for the inputs that scoring models read."""
        drawn: Facts = {}
        models = [model for engine in self.engines for model in engine.file.models.values()]
        names = [read.name for model in models for read in model.scorer.inputs]
        for name in [*names, *(self._twins[each] for each in names if each in self._twins)]:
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
        originals = {twin: name for name, twin in self._twins.items()}
        for key, variable in self.pool.inputs.items():
            name, record = (originals[key], example.varied) if key in originals else (key, example.record)
            traces = (
                example.traces[1:]
                if key in originals
                else example.traces[: 1 if key in self._twins else None]
            )
            # Each file may read a word in its own way, so a category's variable stands for the word as given.
            numbers = [fact for trace in traces if is_number(fact := trace.facts.get(name))]
            actual[variable] = numbers[0] if numbers else record[name]
        pins = [pin for variable, value in actual.items() for pin in variable.pinned(value)]
        for encoding, trace in zip(self.encodings, example.traces, strict=True):
            for name, variable in encoding.derived.items():
                actual[variable] = trace.facts[name]
                pins += variable.pinned(trace.facts[name])
        for (literal, first, second), meaning in self.pool.comparisons.items():
            for variable in (first, second):
                if (
                    variable not in actual
                    and (constant := self.pool.arithmetic.constant_of(variable)) is not None
                ):
                    actual[variable] = constant
            if first in actual and second in actual:
                pins.append(literal if meaning(actual[first], actual[second]) else -literal)
        if all(pin in assignment for pin in pins):
            return True
        return bool(self.circuit.solve([*assumptions, *pins], deadline))

    @cached_property
    def _z3(self) -> "z3.Context":
        import z3

        return z3.Context()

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
