"""Asks whether some input makes given literals hold. Every example is first run through the engine."""

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from kb.analysis.prover.budget import QUESTION_SHARE, Work
from kb.analysis.prover.candidates import Candidates, Search
from kb.analysis.prover.circuit import NO, YES, Assignment, Circuit, Literal
from kb.analysis.prover.comparisons import differ
from kb.analysis.prover.encoding import Encoding
from kb.analysis.prover.pool import Pool
from kb.analysis.prover.variables import Variable
from kb.engine.record import Engine, Facts, Plan, Trace
from kb.model import Value, is_number
from kb.model.spelling import spell_label

_MOST_MISSES = 12  # assignments that could be neither refuted nor reproduced, before a question is given up
# Where rules outweigh formulas, by so many variables to a step, an assignment's spans are tried first.
_VARIABLES_PER_STEP, _QUICK_TRIES = 25, 20
_ARITHMETIC_SHARE = 0.04  # of the work limit; with less, Z3 could not get far in any question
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
        twins = {name: f"{name}\0twin" for name in varied}
        self.pool = Pool(self.circuit, engines, declared, twins)
        self.encodings = [Encoding(self.pool, each, twins if at else {}) for at, each in enumerate(engines)]
        self.encoding = self.encodings[0]
        self._candidates = Candidates(self.pool)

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
            mostly_rules = circuit.size > _VARIABLES_PER_STEP * len(self.pool.arithmetic.steps)
            quick, literals = mostly_rules and next(attempts) < _QUICK_TRIES, [*assumptions, *preferences]
            search = Search(literals, quick, bool(misses), near or {}, plain, deadline)
            for example in map(self.example, self._candidates.fitting(assignment, search)):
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
        varied = {name: record.pop(twin) for name, twin in self.pool.twins.items()}
        traces = [_run(engine, record | varied if at else record) for at, engine in enumerate(self.engines)]
        return Example(record, tuple(traces), varied)

    def facts_in(self, assignment: Assignment, near: Mapping[str, Value | None]) -> Facts:
        """A value for every input that fits an assignment."""
        return self._candidates.facts_in(assignment, near)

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

    def _confirms(
        self, example: Example, assignment: Assignment, assumptions: Sequence[Literal], deadline: int
    ) -> bool:
        """Whether the assumptions hold for what the engines really made of the example."""
        actual = {variable: self._given(example, name) for name, variable in self.pool.inputs.items()}
        pins = [pin for variable, value in actual.items() for pin in variable.pinned(value)]
        for encoding, trace in zip(self.encodings, example.traces, strict=True):
            for name, variable in encoding.derived.items():
                actual[variable] = trace.facts[name]
                pins += variable.pinned(trace.facts[name])
        for (literal, *sides), meaning in self.pool.comparisons.items():
            constants = {each: self.pool.arithmetic.constant_of(each) for each in sides if each not in actual}
            if None not in constants.values():
                values = [actual[each] if each in actual else constants[each] for each in sides]
                pins.append(literal if meaning(*values) else -literal)
        if all(pin in assignment for pin in pins):
            return True
        return bool(self.circuit.solve([*assumptions, *pins], deadline))

    def _given(self, example: Example, name: str) -> Value | None:
        """Each file may read a word in its own way, so a category's variable stands for the word as given."""
        record: Mapping[str, Value | None] = example.record
        traces = example.traces[:1] if name in self.pool.twins else example.traces
        if name in self.pool.originals:
            name, record, traces = self.pool.originals[name], example.varied, example.traces[1:]
        return next((fact for trace in traces if is_number(fact := trace.facts.get(name))), record[name])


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
