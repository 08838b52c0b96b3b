"""Questions about ordered rules that test only inputs, asked in the order of the rules."""

from kb.analysis.check.context import RULE_SHARE, PointAnswer, Subject
from kb.analysis.prover.circuit import Literal

_SHORTEST_STREAK = 16  # of rules that get no input, after which it is worth asking whether any is left


class Sweep:
    """A solver that ranges over the inputs that get past the overrides and the rules so far.

    That takes one clause for each rule and no gates, so its answers come quickly.
    """

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.solver = subject.inspection.new_solver()
        self.solver.circuit.require([subject.verdict_in(self.solver).passes_overrides])
        self._waiting = iter(subject.decision.ranking)
        self._next = next(self._waiting)
        self._streak = 0
        self.drained = False  # no input gets this far

    def fires(self, position: int) -> list[Literal]:
        """Moves on to a rule, and gives the literals that say that it fires."""
        while self._next != position:
            if self._next not in self.subject.dead:
                self.subject.exclude(self.solver, self._next)
            self._next = next(self._waiting)
        return self.solver.encoding.conjuncts(self.subject.boxes.terms[position])

    def reach(self, position: int) -> PointAnswer:
        """A point that this rule decides."""
        answer = self.subject.find_point(self.solver, *self.fires(position), share=RULE_SHARE)
        self._streak = self._streak + 1 if answer.possible is False else 0
        if self._streak >= _SHORTEST_STREAK and self._streak.bit_count() == 1:
            self.drained = self.solver.possible(share=RULE_SHARE).possible is False
        return answer
