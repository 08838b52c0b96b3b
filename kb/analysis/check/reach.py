"""Whether each rule can decide, and whether it changes some decision.

Each question goes first to a search on bitsets, and only then to a solver.
"""

from functools import cached_property
from itertools import islice
from typing import NamedTuple

from kb.analysis.check.context import RULE_SHARE, Subject
from kb.analysis.check.sweep import Sweep
from kb.analysis.regions.boxes import Point
from kb.engine.bitsets import Bitset
from kb.engine.terms import conjoin

_MOST_POINTS = 40  # tried in search of one that the next rule would decide otherwise
_MOST_RIVALS = 3  # that a walk is sent into, before the question is left to the solver


class Standing(NamedTuple):
    can_decide: bool | None
    matters: bool | None = True  # None if that is still open; True too for a rule on which no advice is given


class Reach:
    """Ask about the rules in the order of their ranking, and keep `subject.dead` up to date in between."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.boxes = subject.boxes
        self.precedence = subject.precedence
        self._drained = False

    def standing(self, position: int) -> Standing:
        subject, boxes = self.subject, self.boxes
        leaf, before = subject.leaves[position], self.precedence.before[position]
        if self._drained or boxes.empty(leaf.term.box):
            return Standing(can_decide=False)
        suspect = (
            leaf.editable and not subject.decision.traits.shares_rows and subject.wants_advice(leaf.rule)
        )
        if subject.tests_only_inputs and (leaf.term.choices or not subject.walk):
            if suspect and self.precedence.shows_effect(position, leaf.term):
                return Standing(can_decide=True)
            if not (suspect and subject.sweeps):  # a sweep answers both questions at once
                box = boxes.inner(leaf.term)
                if box is not None and (not before or boxes.escapes(box, before)):
                    return Standing(can_decide=True, matters=None if suspect else True)
        if subject.sweeps:
            return self._swept(position, suspect)
        answer = subject.solver.possible(subject.verdict.decides(position), share=RULE_SHARE)
        return Standing(subject.track(f"{leaf.rule.title} can decide", answer), None if suspect else True)

    @cached_property
    def _sweep(self) -> Sweep:
        return Sweep(self.subject)

    def _swept(self, position: int, suspect: bool) -> Standing:
        subject = self.subject
        point = subject.walk_to([position], self.precedence.before[position])
        if point is None:
            possible, point = self._sweep.reach(position)
            self._drained = self._sweep.drained
            if subject.walk:
                subject.walk.learn(missed_a_point=possible)
            subject.track(
                f"{self.boxes.rules[position].title} can decide", self._sweep.solver.answer(possible)
            )
            if not possible:
                return Standing(possible)
        if not suspect or self._changes(position, point):
            return Standing(can_decide=True)
        if self._has_no_rival(position):
            return Standing(can_decide=True, matters=False)
        if self._walks_to_a_change(position, point):
            return Standing(can_decide=True)
        return Standing(can_decide=True, matters=self._matters(position, point))

    def _runner_up(self, position: int, point: Point) -> int | None:
        """The rule that would decide a point without the one that does."""
        return self.precedence.first_holding(point, self.boxes.leaf_bits & ~(1 << position))

    def _changes(self, position: int, point: Point) -> bool:
        """Whether a point that a rule decides would get another decision without it."""
        runner_up, rules = self._runner_up(position, point), self.boxes.rules
        stand_in = self.subject.decision.default if runner_up is None else rules[runner_up]
        return stand_in is None or stand_in.conclusion != rules[position].conclusion

    def _has_no_rival(self, position: int) -> bool:
        """Whether DEFAULT and all the later rules that it meets say the same."""
        boxes, default = self.boxes, self.subject.decision.default
        if default is None or default.conclusion != boxes.rules[position].conclusion:
            return False
        return next(boxes.meeting(boxes.terms[position].box, self._rivals(position)), None) is None

    def _walks_to_a_change(self, position: int, point: Point) -> bool:
        """It steers clear of each stand-in that it meets; where DEFAULT stands in, it makes for a rival."""
        subject, precedence = self.subject, self.precedence
        if not subject.walk:
            return False
        avoid = precedence.before[position]
        for _ in range(_MOST_POINTS):
            if (stand_in := self._runner_up(position, point)) is None:
                break
            avoid |= 1 << stand_in
            if (found := subject.walk_to([position], avoid)) is None:
                return False
            if self._changes(position, point := found):
                return True
        alike = precedence.concluding_alike(position)
        for rival in islice(
            self.boxes.meeting(self.boxes.terms[position].box, self._rivals(position)), _MOST_RIVALS
        ):
            if subject.walk_to(
                [position, rival], precedence.before[position] | (alike & precedence.before[rival])
            ):
                return True
        return False

    def _rivals(self, position: int) -> Bitset:
        """The later rules that say otherwise."""
        no_rivals = (
            self.precedence.before[position] | self.precedence.concluding_alike(position) | 1 << position
        )
        return self.boxes.leaf_bits & ~no_rivals

    def _matters(self, position: int, point: Point) -> bool | None:
        """Goes from stand-in to stand-in. A point can change only outside each, or in a rival before it."""
        boxes, solver = self.boxes, self._sweep.solver
        holds, terms = solver.encoding.holds, boxes.terms
        assumptions = self._sweep.fires(position)
        for _ in range(_MOST_POINTS):
            where, rivals, ways_out = terms[position], self._rivals(position), []
            if (stand_in := self._runner_up(position, point)) is not None:
                where, rivals = conjoin([where, terms[stand_in]]), rivals & self.precedence.before[stand_in]
                ways_out.append(-holds(terms[stand_in]))
            ways_out += [holds(terms[rival]) for rival in boxes.meeting(where.box, rivals)]
            assumptions.append(solver.circuit.any(ways_out))
            possible, point = self.subject.find_point(solver, *assumptions, share=RULE_SHARE)
            if not possible or self._changes(position, point):
                return possible
        return None
