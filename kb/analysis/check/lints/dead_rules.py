"""`impossible` and `unreachable`: a rule never decides, because it cannot fire or because others hide it."""

from collections.abc import Callable

from kb.analysis.check.codes import Code
from kb.analysis.check.context import Subject
from kb.analysis.check.notes import Note
from kb.analysis.check.reach import Reach
from kb.analysis.regions.boxes import Point
from kb.engine.bitsets import Bitset, bits_of
from kb.engine.terms import Term
from kb.language.printer import print_domain, print_name
from kb.model import Rule
from kb.model.spelling import listed

_MOST_HIDING = 12  # a longer list would tell a reader nothing


def check_dead_rules(subject: Subject, advance: Callable[[float], object]) -> dict[int, bool | None]:
    """Returns the live rules that were not seen to change a decision, each with its `Standing.matters`.

    `advance` is told of each rule.
    """
    reach, suspects = Reach(subject), dict[int, bool | None]()
    for position in subject.decision.ranking:
        can_decide, matters = reach.standing(position)
        if can_decide is False:
            report_dead(subject, position, subject.precedence.before[position])
        elif can_decide and not matters:
            suspects[position] = matters
        advance(1)
    return suspects


def report_dead(subject: Subject, position: int, before: Bitset) -> None:
    """Says why a rule never decides. `before` holds the rules and overrides that can take a row first."""
    subject.dead.add(position)
    inspection, rules = subject.inspection, subject.boxes.rules
    rule, condition = rules[position], subject.whole_condition(position)
    term = inspection.space.term(condition)
    can_fire, example, _ = subject.find_example(term)
    if can_fire is False:
        message = f"{rule.title} can never fire: {_why_impossible(subject, term)}"
        subject.add(Note(Code.IMPOSSIBLE, message, rule.source, rules=[rule], touches=condition))
        return
    hiding = []
    if example:
        found = _hiding(subject, term, before, example.trace.cells)
        hiding = sorted((rules[other] for other in found), key=lambda other: other.source.line)
    message = f"{rule.title} never decides: {_blame(hiding)}"
    region = inspection.condition(term)
    subject.add(
        Note(Code.UNREACHABLE, message, rule.source, rules=[rule, *hiding], example=example, region=region)
    )


def _why_impossible(subject: Subject, term: Term) -> str:
    inspection = subject.inspection
    for name, mask in term.box.items():
        if not mask:
            return f"its tests of {print_name(name)} contradict each other"
    for name, mask in term.box.items():
        cells = inspection.space.cells[name]
        if name not in inspection.file.inputs and name not in inspection.file.decisions:
            continue  # it has no declared type to blame
        if mask == cells.blank and not cells.domain.optional:
            return f"{print_name(name)} is not OPTIONAL, so it is never missing"
        if not mask & inspection.possible[name]:
            return f"{print_name(name)} is {print_domain(cells.domain)}, and no such value passes its tests"
    return "no input meets all of its tests"


def _blame(hiding: list[Rule]) -> str:
    if len(hiding) == 1:
        return f"{hiding[0].title} always takes its inputs first"
    titles = listed([rule.title for rule in hiding]) or "many other rules"
    return f"{titles} together take all its inputs first"


def _hiding(subject: Subject, term: Term, before: Bitset, start: Point) -> list[int]:
    """Rules that together cover a term, with none to spare; empty if that takes too many or too long.

    From one point of the term, it goes on choosing a rule for a point that is still uncovered.
    """
    boxes = subject.boxes
    if subject.tests_only_inputs and not term.choices and not before & boxes.choice_bits:
        return subject.covering.small_cover(term, before, _MOST_HIDING)

    def best_cover(point: Point) -> int:
        return min(
            bits_of(boxes.holding(point, before)),
            key=lambda other: boxes.sticking_out(term, boxes.terms[other]),
        )

    first = best_cover(start)
    if not boxes.sticking_out(term, boxes.terms[first]):
        return [first]
    solver = subject.small_solver()
    holds = solver.encoding.holds
    inside = holds(term)
    outside = {first: -holds(boxes.terms[first])}  # for each rule chosen
    while (uncovered := subject.find_point(solver, inside, *outside.values())).possible:
        if len(outside) == _MOST_HIDING:
            return []
        chosen = best_cover(uncovered.point)
        outside[chosen] = -holds(boxes.terms[chosen])
    if uncovered.possible is None:
        return []
    for spare in list(outside)[:-1]:  # the last one is needed, for the point that brought it in
        outside_others = [literal for position, literal in outside.items() if position != spare]
        if solver.possible(inside, *outside_others).possible is False:
            del outside[spare]
    return list(outside)
