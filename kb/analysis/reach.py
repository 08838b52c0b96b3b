"""Rules that never decide, or that change nothing.

Each question goes first to a greedy search on bitsets, and only then to a solver.
"""

from functools import cached_property
from itertools import islice

from kb.analysis.dead import report_dead
from kb.analysis.inspection import Subject
from kb.analysis.solver import Answer, Solver
from kb.engine.cells import Term, conjoin
from kb.model import Policy
from kb.progress import progress

_SHARE = 0.02  # of the work limit, for a question about one rule
_TRIES = 10  # points tried in search of one that the next rule would decide otherwise


def check_reach(subject: Subject) -> None:
    _check_overrides(subject)
    reach = _Reach(subject)
    with progress(f"Checking {subject.decision.name}", len(subject.leaves), "rules") as advance:
        for position in reach.ranked:
            reach.check_life(position)
            advance(1)
        for position in reach.doubtful:
            reach.check_effect(position)
    subject.report_open("info")


def _check_overrides(subject: Subject) -> None:
    decision, first = subject.decision, len(subject.leaves)
    solver = subject.small_solver() if decision.overrides else subject.solver
    for number, rule in enumerate(decision.overrides):
        verdict = solver.encoding.verdict(decision.name)
        if subject.ask(f"{rule.title} can decide", solver.possible(verdict.overridden[number])) is False:
            subject.dead.add(first + number)
            report_dead(subject, first + number, (1 << number) - 1 << first)
        blank = solver.find(verdict.blocked[number], prefer=solver.filled(), share=_SHARE)
        if blank.example:
            subject.inspection.add(
                "override-unknown",
                "info",
                f"a blank can leave this OVERRIDE unknown, and then {decision.name} gets no decision; "
                "start it with `... IS NOT MISSING AND` if such rows should go on to the rules",
                rule.source,
                decision=decision,
                rules=[rule],
                example=blank.example,
            )


class _Reach:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.boxes = subject.boxes
        decision, count = subject.decision, len(subject.leaves)
        self.ordered = subject.judge.lowest_bit_decides
        self.ranked = subject.judge.ranked if self.ordered else list(range(count))
        self.rank = {position: number for number, position in enumerate(self.ranked)}
        self.before = [self.boxes.override_bits] * count  # for each rule, those that can take a row from it
        if self.ordered:
            for earlier, later in zip(self.ranked, self.ranked[1:], strict=False):
                self.before[later] = self.before[earlier] | 1 << earlier
        self.agreeing: dict[object, int] = {}
        for position, leaf in enumerate(subject.leaves if decision.policy is not Policy.TREE else ()):
            self.agreeing[leaf.rule.conclusion] = self.agreeing.get(leaf.rule.conclusion, 0) | 1 << position
        default = decision.default
        self.default = None if default is None or default.from_model else default.conclusion
        self.doubtful: list[int] = []  # live rules that were not seen to change a decision
        self._swept = 0

    def check_life(self, position: int) -> None:
        """Rules must come in the policy's order."""
        subject, boxes = self.subject, self.boxes
        rule, term, _, loose = subject.leaves[position]
        asks = loose and subject.decision.policy is not Policy.TREE and subject.advises(rule)
        box = boxes.inner(term) if subject.plain else None
        if box is not None and asks and self._shows_effect(position, Term(dict(box))):
            return
        alive: bool | None = True
        if boxes.empty(term.box):
            alive = False
        elif subject.plain and self.ordered:
            if asks or box is None or not boxes.escapes(box, self.before[position]):
                alive, asks = self._sweep(position, asks)
        elif box is None or (self.before[position] and not boxes.escapes(box, self.before[position])):
            answer = subject.solver.possible(subject.verdict.decides(position), share=_SHARE)
            alive = subject.ask(f"{rule.title} can decide", answer)
        if alive is False:
            subject.dead.add(position)
            report_dead(subject, position, self.before[position])
        elif alive and asks:
            self.doubtful.append(position)

    def _shows_effect(self, position: int, inside: Term) -> bool:
        """Whether a quick search finds an input that would be decided otherwise without the rule."""
        boxes, subject = self.boxes, self.subject
        conclusion, before = subject.leaves[position].rule.conclusion, self.before[position]
        others = boxes.everyone ^ 1 << position
        if subject.decision.policy is Policy.POINTS:
            return False
        allies = self.agreeing[conclusion] & others if self.ordered else others
        if conclusion != self.default:
            return boxes.escapes(inside.box, before | allies)
        for rival in islice(boxes.meeting(inside.box, others & ~allies & ~before), 2):
            box = boxes.inner(conjoin([inside, subject.leaves[rival].term]))
            if box is not None and boxes.escapes(box, before | allies & self.before[rival]):
                return True
        return False

    @cached_property
    def _sweeper(self) -> Solver:
        """It holds one clause for each rule passed so far, and no gates, so that its answers come quickly."""
        solver = self.subject.inspection.new_solver()
        solver.circuit.require([solver.encoding.verdict(self.subject.decision.name).passes[-1]])
        return solver

    def _sweep(self, position: int, asks: bool) -> tuple[bool | None, bool]:
        """Whether the rule can decide, and whether it is still in doubt that it changes anything."""
        subject, boxes, solver = self.subject, self.boxes, self._sweeper
        for earlier in self.ranked[self._swept : self.rank[position]]:
            if earlier not in subject.dead:
                solver.circuit.require([-each for each in solver.encoding.parts(boxes.terms[earlier])])
        self._swept = self.rank[position]
        rule, literals = boxes.rules[position], solver.encoding.parts(boxes.terms[position])
        found = subject.point(solver, *literals, share=_SHARE)
        if not subject.ask(f"{rule.title} can decide", Answer(found.possible, reason=solver.work.reason)):
            return found.possible, asks
        for _ in range(_TRIES if asks else 0):
            others = boxes.holding(found.cells, boxes.everyone ^ 1 << position)
            heir = min(others, key=self.rank.__getitem__, default=None)
            if (self.default if heir is None else boxes.rules[heir].conclusion) != rule.conclusion:
                return True, False
            if heir is None:
                break
            literals.append(-solver.encoding.holds(boxes.terms[heir]))
            if not (found := subject.point(solver, *literals, share=_SHARE)).possible:
                break
        return True, asks

    def check_effect(self, position: int) -> None:
        subject = self.subject
        solver, verdict, rule = subject.solver, subject.verdict, subject.leaves[position].rule
        if subject.inspection.work.exhausted:
            answer = solver.possible()
        else:
            answer = solver.possible(*verdict.matters(position), share=_SHARE / 4)
        if subject.ask(f"{rule.title} changes any decision", answer) is not False:
            return
        # A rule that only a dead one would replace is the one to keep.
        idle = [-verdict.fires[each] for each in sorted(subject.dead)]
        example = solver.find(verdict.decides(position), *idle, prefer=solver.filled(), share=_SHARE).example
        if example:
            subject.inspection.add(
                "redundant",
                "info",
                f"{rule.title} changes no decision: every input gets the same without it",
                rule.source,
                decision=subject.decision,
                rules=[rule],
                example=example,
                touches=subject.decision.rules[position].condition,
            )
