"""Whether each rule can decide, and whether it is seen on the way to change some decision.

Each question goes first to a greedy search on bitsets, and only then to a solver.
"""

from functools import cached_property
from typing import NamedTuple

from kb.analysis.check.context import RULE_SHARE, Subject
from kb.analysis.prover.circuit import Literal
from kb.analysis.prover.solver import Solver
from kb.analysis.regions.boxes import Point
from kb.analysis.regions.precedence import Precedence

_MOST_POINTS = 10  # tried in search of one that the next rule would decide otherwise


class Standing(NamedTuple):
    can_decide: bool | None
    may_be_redundant: bool  # False too for a rule on which no advice is given


class Reach:
    """Ask about the rules in the order of their ranking, and keep `subject.dead` up to date in between."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.boxes = subject.boxes
        self.precedence = Precedence(subject.boxes)
        self._ranking = subject.decision.ranking
        self._rank = {position: rank for rank, position in enumerate(self._ranking)}
        self._swept = 0  # how many rules of the ranking `_sweeper` has excluded

    def standing(self, position: int) -> Standing:
        subject, boxes, traits = self.subject, self.boxes, self.subject.decision.traits
        leaf, before = subject.leaves[position], self.precedence.before[position]
        suspect = leaf.editable and not traits.shares_rows and subject.wants_advice(leaf.rule)
        box = boxes.inner(leaf.term) if subject.tests_only_inputs else None
        if box is not None and suspect and self.precedence.shows_effect(position, leaf.term):
            return Standing(can_decide=True, may_be_redundant=False)
        if boxes.empty(leaf.term.box):
            return Standing(can_decide=False, may_be_redundant=False)
        sweeping = subject.tests_only_inputs and traits.ordered
        if sweeping and suspect:  # a sweep answers both questions at once
            return self._sweep(position, suspect)
        if box is not None and (not before or boxes.escapes(box, before)):
            return Standing(can_decide=True, may_be_redundant=suspect)
        if sweeping:
            return self._sweep(position, suspect)
        answer = subject.solver.possible(subject.verdict.decides(position), share=RULE_SHARE)
        return Standing(subject.track(f"{leaf.rule.title} can decide", answer), suspect)

    @cached_property
    def _sweeper(self) -> Solver:
        """It ranges over the inputs that get past the rules so far.

        That takes one clause for each rule and no gates, so its answers come quickly.
        """
        solver = self.subject.inspection.new_solver()
        solver.circuit.require([self.subject.verdict_in(solver).passes_overrides])
        return solver

    def _sweep(self, position: int, suspect: bool) -> Standing:
        subject, terms, solver = self.subject, self.boxes.terms, self._sweeper
        for earlier in self._ranking[self._swept : self._rank[position]]:
            if earlier not in subject.dead:
                solver.circuit.require([-literal for literal in solver.encoding.conjuncts(terms[earlier])])
        self._swept = self._rank[position]
        fires = solver.encoding.conjuncts(terms[position])
        possible, point = subject.find_point(solver, *fires, share=RULE_SHARE)
        if not subject.track(f"{self.boxes.rules[position].title} can decide", solver.answer(possible)):
            return Standing(possible, suspect)
        return Standing(True, suspect and not self._shows_effect(position, fires, point))

    def _shows_effect(self, position: int, fires: list[Literal], point: Point) -> bool:
        """Whether a few points that a rule decides include one that would get another decision without it."""
        subject, boxes, solver = self.subject, self.boxes, self._sweeper
        conclusion, other_rules = boxes.rules[position].conclusion, boxes.leaf_bits & ~(1 << position)
        assumptions = list(fires)
        for _ in range(_MOST_POINTS):
            runner_up = min(boxes.holding(point, other_rules), key=self._rank.__getitem__, default=None)
            if runner_up is None:
                default = subject.decision.default
                return default is None or default.conclusion != conclusion
            if boxes.rules[runner_up].conclusion != conclusion:
                return True
            assumptions.append(-solver.encoding.holds(boxes.terms[runner_up]))
            possible, point = subject.find_point(solver, *assumptions, share=RULE_SHARE)
            if not possible:
                break
        return False
