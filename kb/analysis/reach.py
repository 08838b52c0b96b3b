"""Rules that never fire, never decide, or change nothing."""

from itertools import islice

from kb.analysis.inspection import Subject
from kb.analysis.solver import Solver
from kb.analysis.wording import listed
from kb.engine.cells import Term, conjoin
from kb.language.printer import print_domain, print_word
from kb.model import Policy, Rule
from kb.progress import progress

_SHARE = 0.02  # of the work limit, for a question about one rule


def check_reach(subject: Subject) -> None:
    _check_overrides(subject)
    reach = _Reach(subject)
    with progress(f"Checking {subject.decision.name}", 2 * len(subject.leaves), "questions") as advance:
        for position in reach.ranked:
            reach.check_life(position)
            advance(1)
        for position in reach.ranked:
            reach.check_effect(position)
            advance(1)
    subject.report_open("info")


def _check_overrides(subject: Subject) -> None:
    inspection, decision = subject.inspection, subject.decision
    for number, rule in enumerate(decision.overrides):
        solver = subject.small_solver()
        verdict, term = solver.encoding.verdict(decision.name), inspection.engine.space.term(rule.condition)
        question = f"{rule.title} can decide"
        if subject.ask(question, solver.possible(verdict.overridden[number], share=_SHARE)) is False:
            earlier = list(zip(decision.overrides[:number], subject.boxes.overrides, strict=False))
            _report_dead(subject, rule, term, earlier)
        blank = solver.find(verdict.blocked[number], prefer=solver.filled(), share=_SHARE)
        if blank.example:
            inspection.add(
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
        self.before = [self.boxes.override_bits] * count  # for each rule, those that can take a row from it
        if self.ordered:
            for earlier, later in zip(self.ranked, self.ranked[1:], strict=False):
                self.before[later] = self.before[earlier] | 1 << earlier
        self.agreeing: dict[object, int] = {}
        for position, leaf in enumerate(subject.leaves if decision.policy is not Policy.TREE else ()):
            self.agreeing[leaf.rule.conclusion] = self.agreeing.get(leaf.rule.conclusion, 0) | 1 << position
        default = decision.default
        self.default = None if default is None or default.from_model else default.conclusion
        self.effective: set[int] = set()

    def check_life(self, position: int) -> None:
        subject, boxes = self.subject, self.boxes
        rule, term, _, _ = subject.leaves[position]
        box = boxes.inner(term) if subject.plain else None
        if box is not None:
            if self._asks_effect(position) and self._shows_effect(position, Term(dict(box))):
                self.effective.add(position)
                return
            if not self.before[position] or boxes.escapes(box, self.before[position]):
                return
        if not boxes.empty(term.box):
            answer = subject.solver.possible(subject.verdict.decides(position), share=_SHARE)
            if subject.ask(f"{rule.title} can decide", answer) is not False:
                return
        subject.dead.add(position)
        rivals = [*(leaf.rule for leaf in subject.leaves), *subject.decision.overrides]
        terms = [*(leaf.term for leaf in subject.leaves), *boxes.overrides]
        meeting = boxes.meeting(term.box, self.before[position])
        _report_dead(subject, rule, term, [(rivals[each], terms[each]) for each in meeting])

    def _asks_effect(self, position: int) -> bool:
        leaf = self.subject.leaves[position]
        return (
            leaf.loose and self.subject.decision.policy is not Policy.TREE and self.subject.advises(leaf.rule)
        )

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
        rivals = others & ~allies & ~before
        for rival in islice(boxes.meeting(inside.box, rivals), 3):
            box = boxes.inner(conjoin([inside, subject.leaves[rival].term]))
            if box is not None and boxes.escapes(box, before | allies & self.before[rival]):
                return True
        return False

    def check_effect(self, position: int) -> None:
        subject = self.subject
        if position in self.effective or position in subject.dead or not self._asks_effect(position):
            return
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


def _report_dead(subject: Subject, rule: Rule, term: Term, rivals: list[tuple[Rule, Term]]) -> None:
    inspection, decision, solver = subject.inspection, subject.decision, subject.small_solver()
    fires = solver.encoding.holds(term)
    answer = solver.find(fires, prefer=solver.filled(), share=_SHARE)
    if answer.possible is False or subject.boxes.empty(term.box):
        message = f"{rule.title} can never fire: {_why_impossible(subject, term)}"
        inspection.add(
            "impossible",
            "warning",
            message,
            rule.source,
            decision=decision,
            rules=[rule],
            touches=inspection.condition(term),
        )
        return
    hiding = _hiding(subject, solver, fires, term, rivals)
    names = listed([each.title for each in hiding]) or "other rules"
    verb = "always takes its inputs first" if len(hiding) == 1 else "together take all its inputs first"
    inspection.add(
        "unreachable",
        "warning",
        f"{rule.title} never decides: {names} {verb}",
        rule.source,
        decision=decision,
        rules=[rule, *hiding],
        example=answer.example,
        region=inspection.condition(term),
    )


def _hiding(
    subject: Subject, solver: Solver, fires: int, term: Term, rivals: list[tuple[Rule, Term]]
) -> list[Rule]:
    """Rivals that together cover a term, with none to spare."""
    possible = subject.inspection.possible
    for rule, other in rivals:
        if not other.choices and not any(
            term.box.get(n, -1) & possible[n] & ~m for n, m in other.box.items()
        ):
            return [rule]
    quiet = {-solver.encoding.holds(other): rule for rule, other in reversed(rivals)}
    answer = solver.possible(fires, *reversed(quiet), share=_SHARE)
    needed = [each for each in reversed(quiet) if each in answer.core]
    for literal in reversed(needed[:30]):
        fewer = [each for each in needed if each != literal]
        if solver.possible(fires, *fewer, share=_SHARE).possible is False:
            needed = fewer
    return [quiet[each] for each in needed]


def _why_impossible(subject: Subject, term: Term) -> str:
    inspection = subject.inspection
    for name, mask in term.box.items():
        if not mask:
            return f"its tests of {print_word(name)} contradict each other"
    for name, mask in term.box.items():
        cells = inspection.engine.space.cells[name]
        if mask == 1 << cells.missing and not cells.domain.optional:
            return f"{print_word(name)} is not OPTIONAL, so it is never missing"
        if not mask & inspection.possible[name]:
            return f"{print_word(name)} is {print_domain(cells.domain)}, and no such value passes its tests"
    return "no input meets all of its tests"
