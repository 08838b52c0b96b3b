"""The overlaps view: which rules can fire together, as a graph or, when that would be a tangle, a grid."""

from itertools import groupby

from kb.analysis.inspection import Inspection
from kb.analysis.inspection import Subject as Inspected
from kb.analysis.overlaps import Overlap, overlapping
from kb.analysis.work import WORK_LIMIT, Work
from kb.model import TRUE, merge_bounds
from kb.model.spelling import plural
from kb.views.picture import LINE, Picture, blank_picture
from kb.views.style import MUTED, cell, clauses, concluded, edge_label, label, row, table, tally, text
from kb.views.subject import Subject

MAX_RULES = 250
_GRAPH_PAIRS, _LABELLED_PAIRS, _FEW_RULES = 40, 12, 14
_DISAGREE, _AGREE = "#d55e00", "#9aa5b1"

Pairs = dict[tuple[int, int], Overlap]  # by the positions of the earlier and the later rule


def draw_overlaps(subject: Subject) -> Picture:
    inspection = Inspection(subject.engine.file, "", Work(WORK_LIMIT // 10), everything=False)
    inspected = Inspected(inspection, subject.decision)
    pairs, examined = _pairs(inspected)
    total = len(subject.decision.rules)
    involved = sorted({each for pair in pairs for each in pair})
    disagreeing = sum(map(_disagree, pairs.values()))
    notes = []
    if examined < total:
        notes.append(f"Only the first {examined:,} of {total:,} rules fit in one picture.")
    if pairs:
        notes.append(
            f"{plural(len(pairs), 'pair')} of rules can fire together; they disagree in {disagreeing:,}."
        )
        if subject.decision.policy.exclusive:
            notes.append("Under this policy each pair is an error.")
    if inspected.in_doubt:
        notes.append("Some pairs are undecided, and are not drawn; `kb check` says why.")
    elif not pairs and examined == total:
        notes.append("No two rules can fire together.")
    shown = list(range(total)) if total <= _FEW_RULES else involved
    if pairs and len(shown) < examined:
        notes.append(f"Not drawn: {plural(examined - len(shown), 'rule')} with no overlap.")
    if len(pairs) > min(_GRAPH_PAIRS, max(_LABELLED_PAIRS, len(involved))):
        return _grid(subject, involved, pairs, notes)
    return _graph(subject, inspection, shown, pairs, notes)


def _pairs(inspected: Inspected) -> tuple[Pairs, int]:
    """All the overlaps among the first rules, and how many rules those are."""
    positions = {id(leaf): number for number, leaf in enumerate(inspected.leaves)}
    pairs: Pairs = {}
    involved: set[int] = set()
    for later, overlaps in groupby(overlapping(inspected), lambda each: positions[id(each.second)]):
        found = {}
        for each in overlaps:
            found[positions[id(each.first)], later] = each
            involved |= {positions[id(each.first)], later}
            if len(involved) > MAX_RULES:
                return pairs, later
        pairs |= found
    return pairs, len(positions)


def _disagree(overlap: Overlap) -> bool:
    return overlap.first.rule.conclusion != overlap.second.rule.conclusion


def _fires(subject: Subject, position: int) -> bool:
    condition = subject.decision.rules[position].condition
    return subject.trace is not None and subject.engine.space.term(condition).holds(subject.trace.cells)


def _graph(
    subject: Subject, inspection: Inspection, shown: list[int], pairs: Pairs, notes: list[str]
) -> Picture:
    key = ["A solid line joins rules that disagree, and a dashed one rules that agree."] * bool(pairs)
    picture = blank_picture(subject.caption(*notes, *key), rankdir="LR", nodesep="0.3", ranksep="0.4")
    for position in reversed(shown):  # Graphviz stacks them from the bottom
        rule = subject.decision.rules[position]
        lines = [cell(text(f"{rule.title}: {concluded(rule, subject.decision)}", bold=True))]
        if len(shown) <= _FEW_RULES:
            lines.append(
                cell(text(clauses(merge_bounds([rule.condition]), subject.domains), 44), align="left")
            )
        if rule.counts:
            lines.append(cell(text(tally(rule.counts), size=9, colour=MUTED)))
        border = subject.stroke(True) if _fires(subject, position) else {}
        picture.node(f"rule{position}", label(*lines), **(subject.palette.painted(rule.conclusion) | border))
    for (first, second), overlap in pairs.items():
        colour, words = _DISAGREE if _disagree(overlap) else LINE, None
        if len(pairs) <= _LABELLED_PAIRS:
            region = inspection.condition(overlap.term)
            both = ["always"] if region == TRUE else clauses(region, subject.domains)
            words = edge_label(text(both, 36, size=9, colour="#a34700" if _disagree(overlap) else MUTED))
        look = {"penwidth": "2"} if _disagree(overlap) else {"style": "dashed"}
        picture.edge(f"rule{first}", f"rule{second}", words, dir="none", color=colour, **look)
    return picture


def _grid(subject: Subject, shown: list[int], pairs: Pairs, notes: list[str]) -> Picture:
    """A triangle. Each rule is named at the end of its row, which is also the top of its column."""
    key = (
        "A square is where a rule's row meets an earlier rule's column: orange if they disagree, grey if not."
    )
    picture = blank_picture(subject.caption(*notes, key))
    side, font = (20, 11) if len(shown) <= 25 else (9, 8)  # in points
    square = {"width": side, "height": side}
    rows = [row(*[cell("", width=side, height=1)] * len(shown), cell("", width=160))]
    for number, later in enumerate(shown):
        cells = []
        for colour, run in groupby(_colour(pairs.get((earlier, later))) for earlier in shown[:number]):
            count = len(list(run))
            cells += [cell("", bgcolor=colour, **square)] * count if colour else [cell("", colspan=count)]
        rule, fires = subject.decision.rules[later], _fires(subject, later)
        words = text(
            f" {rule.title[:24]}: {concluded(rule, subject.decision)[:24]}", 60, size=font, bold=fires
        )
        cells.append(cell("", bgcolor=subject.palette.fill(rule.conclusion), border=1, **square))
        rows.append(row(*cells, cell(words, align="left", colspan=len(shown) - number)))
    picture.node("overlaps", f"<{table(rows, cellspacing=1, cellpadding=0)}>", shape="plain", style="")
    return picture


def _colour(overlap: Overlap | None) -> str | None:
    return None if overlap is None else _DISAGREE if _disagree(overlap) else _AGREE
