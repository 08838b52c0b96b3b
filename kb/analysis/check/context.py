"""What the lints share: the file with its solver, each decision with its boxes, and the notes so far."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from kb.analysis.check.codes import Code
from kb.analysis.check.notes import Note
from kb.analysis.prover.budget import Work
from kb.analysis.prover.circuit import Literal
from kb.analysis.prover.policies import Verdict
from kb.analysis.prover.solver import Answer, Example, Solver
from kb.analysis.regions.boxes import EVERY_CELL, Box, Boxes, Inhabited, Point
from kb.analysis.regions.covering import Covering
from kb.analysis.regions.examples import value_in_cells
from kb.analysis.regions.precedence import Precedence
from kb.analysis.regions.to_condition import runs, term_condition
from kb.analysis.regions.vocabulary import Word, as_read, words_in, words_that_change_reading
from kb.collector import collector_paused
from kb.engine.bitsets import Bitset, Mask
from kb.engine.record import Engine, Facts, input_readers
from kb.engine.terms import Term
from kb.language.printer import print_conclusion, print_condition
from kb.model import Conclusion, Condition, Decision, FromModel, Rule, RuleFile, Severity, Value
from kb.model.spelling import listed

if TYPE_CHECKING:
    from kb.analysis.regions.walking import Walk

# Shares of the work limit. They are small because a check asks many such questions.
SMALL_SHARE = 0.01  # for an example, a pair of rules or a piece of advice
RULE_SHARE = 0.02  # for whether one rule can decide

_STEPS_PER_SOLVER = 5_000  # for the encoding that follows
_MANY_QUESTIONS = 700  # the solver takes as long for so many as Numba does to load
_SAMPLE = 40  # rules
_QUESTIONS_NAMED = 4  # in a message about undecided ones


class PointAnswer(NamedTuple):
    possible: bool | None
    point: Point  # empty unless it is possible


class Inspection:
    """One file under inspection. With `everything`, lints also report what is no fault."""

    @collector_paused()
    def __init__(self, file: RuleFile, work: Work, everything: bool = False) -> None:
        self.file = file
        self.work = work
        self.everything = everything
        readers = input_readers(file)
        expected = [part for expect in file.expectations for part in (expect.conclusion, expect.when)]
        expected += [trend.when for trend in file.trends]
        self.engine = Engine(file, [as_read(condition, readers) for condition in expected])
        self.space = self.engine.space
        self.possible = Inhabited(self.space)
        self.notes: list[Note] = []
        self.value_in = cache(self._value_in)

    def add(self, note: Note) -> None:
        self.notes.append(note)

    @cached_property
    def solver(self) -> Solver:
        return self.new_solver()

    def new_solver(self) -> Solver:
        self.work.spent += _STEPS_PER_SOLVER
        return Solver(self.engine, work=self.work)

    @cached_property
    def plain_facts(self) -> Facts:
        """A plain value for every input."""
        return {name: self.value_in(name, EVERY_CELL) for name in self.file.inputs}

    def _value_in(self, name: str, mask: Mask) -> Value | None:
        """A plain value from a mask; a blank only if there is no other."""
        cells = self.space.cells[name]
        found = runs(mask & cells.present, self.possible[name])
        return value_in_cells(cells, *found[0]) if found else None

    @cached_property
    def _words_that_change_reading(self) -> Counter[Word]:
        return words_that_change_reading(self.engine)

    def changes_reading(self, condition: Condition) -> bool:
        """Whether cells would be read otherwise without this condition, the only one to name some word."""
        in_file = self._words_that_change_reading
        if not in_file:
            return False
        return any(in_file[word] == count for word, count in Counter(words_in([condition])).items())

    def condition(self, term: Term) -> Condition:
        return term_condition(term, self.possible)

    def spell(self, condition: Condition) -> str:
        return print_condition(condition, self.file.domains)


class Subject:
    """One decision under inspection. Positions are those of `boxes.rules`, so they count overrides too."""

    @collector_paused()
    def __init__(self, inspection: Inspection, decision: Decision) -> None:
        self.inspection = inspection
        self.decision = decision
        self.judge = inspection.engine.judges[decision.name]
        self.boxes = Boxes(decision, inspection.space, inspection.possible, self.judge)
        self.leaves = self.boxes.leaves
        # Inputs are independent of each other, so for such rules every point of a box is a real input.
        self.tests_only_inputs = all(name in inspection.file.inputs for name in decision.names)
        self.sweeps = self.tests_only_inputs and decision.traits.ordered  # see `Sweep`
        self.source = decision.source
        if decision.body and not decision.source.line:  # without a DECIDE line, the first rule stands in
            self.source = decision.body[0].source
        self.dead: set[int] = set()  # the rules that are proved never to have a say
        self._undecided: dict[str, list[str]] = {}  # questions, by the reason

    def add(self, note: Note) -> None:
        self.inspection.add(note._replace(decision=self.decision.name))

    def spell(self, value: Conclusion) -> str:
        assert not isinstance(value, FromModel)
        return print_conclusion(value, self.decision.domain)

    def whole_condition(self, position: int) -> Condition:
        """A rule's condition with its path."""
        rules = self.decision.rules
        return rules[position].condition if position < len(rules) else self.boxes.rules[position].condition

    def wants_advice(self, *rules: Rule) -> bool:
        """A rule with counts gives a confidence, so it has a use even if it changes no decision."""
        return self.inspection.everything or all(rule.counts is None for rule in rules)

    # Searching on bitsets.

    @cached_property
    def precedence(self) -> Precedence:
        return Precedence(self.boxes)

    @cached_property
    def covering(self) -> Covering:
        return Covering(self.boxes)

    @cached_property
    def walk(self) -> Walk | None:
        """A local search, if a sample shows that the greedy one would leave many rules to the solver."""
        boxes, count = self.boxes, len(self.leaves)
        if not self.sweeps or count < _MANY_QUESTIONS or boxes.disjoint or not boxes.index.lookups:
            return None
        sample = [at for at in range(0, count, count // _SAMPLE) if not boxes.terms[at].choices]
        failures = sum(not self.precedence.shows_effect(at, boxes.terms[at]) for at in sample)
        if failures * count < _MANY_QUESTIONS * _SAMPLE:
            return None
        from kb.analysis.regions.walking import Walk

        return Walk(boxes, self._point_of(self.inspection.plain_facts))

    def walk_to(self, inside: Sequence[int], avoid: Bitset) -> Point | None:
        """A point in some rules and outside others. None proves nothing."""
        if self.walk is None:
            return None
        work = self.inspection.work
        point, steps = self.walk.search(inside, avoid, hurry=work.exhausted)
        work.spent += steps
        return point

    def _point_of(self, facts: Facts) -> Point:
        cells = self.inspection.space.cells
        return {name: cells[name].cell(facts[name]) for name in self.decision.names}

    # Asking the solver.

    @property
    def solver(self) -> Solver:
        return self.inspection.solver

    @cached_property
    def verdict(self) -> Verdict:
        return self.verdict_in(self.solver)

    def verdict_in(self, solver: Solver) -> Verdict:
        return solver.encoding.verdict(self.decision.name)

    def small_solver(self) -> Solver:
        """For a question about a few rules. An answer takes time for all that its solver holds."""
        return self.inspection.new_solver() if self.tests_only_inputs else self.solver

    def exclude(self, solver: Solver, position: int) -> None:
        """From now on, that solver gives no input that the rule takes."""
        solver.circuit.require(
            [-literal for literal in solver.encoding.conjuncts(self.boxes.terms[position])]
        )

    def find_point(self, solver: Solver, *assumptions: Literal, share: float = SMALL_SHARE) -> PointAnswer:
        """The cells of an input that makes the assumptions hold. It is quicker to get than an example."""
        if not self.tests_only_inputs:
            answer = solver.find(*assumptions, share=share)
            return PointAnswer(answer.possible, answer.example.trace.cells if answer.example else {})
        found = solver.circuit.solve(assumptions, solver.work.deadline(share))
        if not found:
            return PointAnswer(found, {})
        assignment = solver.circuit.assignment()
        chosen = {name: variable.any_value(assignment) for name, variable in solver.pool.inputs.items()}
        return PointAnswer(True, self._point_of(self.inspection.plain_facts | chosen))

    def example_in(self, box: Box) -> Example:
        """Plain values from a box of inputs."""
        chosen = {name: self.inspection.value_in(name, mask) for name, mask in box.items()}
        return self.solver.example(self.inspection.plain_facts | chosen)

    def find_example(self, term: Term, past_overrides: bool = False) -> Answer:
        """An input for which a term holds: if it can be, without blanks, and on request past overrides."""
        if self.boxes.empty(term.box):
            return Answer(False)
        box = self.boxes.inner(term) if self.tests_only_inputs else None
        if box is not None and not (past_overrides and self.decision.overrides):
            example = self.example_in(box)
            if term.holds(example.trace.cells):
                return Answer(True, example)
        solver = self.small_solver()
        holds, passes = solver.encoding.holds(term), self.verdict_in(solver).passes_overrides
        prefer = [passes, *solver.no_blanks()] if past_overrides else solver.no_blanks()
        return solver.find(holds, prefer=prefer, share=SMALL_SHARE)

    # Undecided questions are gathered, and reported together.

    def track(self, question: str, answer: Answer) -> bool | None:
        """The answer. If it is undecided, the question is kept, in words that can follow "whether"."""
        if answer.possible is None:
            self._undecided.setdefault(answer.reason, []).append(question)
        return answer.possible

    @property
    def in_doubt(self) -> bool:
        return bool(self._undecided)

    def forget_undecided(self) -> None:
        self._undecided.clear()

    def report_undecided(self, severity: Severity) -> None:
        for reason, questions in self._undecided.items():
            named = listed(list(dict.fromkeys(questions)), _QUESTIONS_NAMED)
            self.add(Note(Code.UNDECIDED, f"undecided whether {named}: {reason}", self.source, severity))
        self.forget_undecided()
