"""The overlaps view: which rules can fire together, as a graph or, when that would be a tangle, a grid."""

from itertools import groupby

from kb.analysis.check.context import Inspection, Subject
from kb.analysis.check.overlaps import Overlap, overlapping
from kb.analysis.prover.budget import WORK_LIMIT, Work
from kb.model import TRUE, merge_bounds
from kb.model.spelling import plural
from kb.views.palette import painted_value
from kb.views.phrases import conclusion_text, counts_text
from kb.views.picture import BARE, LINE, Picture, blank_picture
from kb.views.scene import Scene
from kb.views.style import MUTED, cell, edge_label, label, row, small_print, table, text

MAX_RULES = 250
_WORK_LIMIT = WORK_LIMIT // 10
_FEW_RULES = 14  # up to here, every rule is drawn, with its condition
_FEW_PAIRS = 12  # up to here, each line says where its rules overlap
_MOST_LINES = 40  # in a graph
_MOST_LARGE_SQUARES = 25  # on a side of the grid
_DISAGREE, _DISAGREE_TEXT, _AGREE = "#d55e00", "#a34700", "#9aa5b1"

Pairs = dict[tuple[int, int], Overlap]  # by the positions of the earlier and the later rule


def draw_overlaps(scene: Scene) -> Picture:
    inspection = Inspection(scene.engine.file, Work(_WORK_LIMIT))
    subject = Subject(inspection, scene.decision)
    pairs, examined = _pairs(subject)
    total = len(scene.decision.rules)
    involved = sorted({position for pair in pairs for position in pair})
    shown = list(range(total)) if total <= _FEW_RULES else involved
    notes = []
    if examined < total:
        notes.append(f"Only the first {examined:,} of {total:,} rules fit in one picture.")
    if pairs and scene.decision.traits.collects:
        notes.append(f"{plural(len(pairs), 'pair')} of rules can fire together. None conflict: both count.")
    elif pairs:
        disagreeing = sum(not overlap.agree for overlap in pairs.values())
        notes.append(
            f"{plural(len(pairs), 'pair')} of rules can fire together; they disagree in {disagreeing:,}."
        )
        if scene.decision.traits.exclusive:
            notes.append("Under this policy each pair is an error.")
    if subject.in_doubt:
        notes.append("Some pairs are undecided, and are not drawn; `kb check` says why.")
    elif not pairs and examined == total:
        notes.append("No two rules can fire together.")
    if pairs and len(shown) < examined:
        notes.append(f"Not drawn: {plural(examined - len(shown), 'rule')} with no overlap.")
    tangled = len(pairs) > _MOST_LINES or len(pairs) > max(_FEW_PAIRS, len(involved))
    if tangled:
        return _grid(scene, involved, pairs, notes)
    return _graph(scene, inspection, shown, pairs, notes)


def _pairs(subject: Subject) -> tuple[Pairs, int]:
    """All the overlaps among the first rules, and how many rules those are."""
    positions = {id(leaf): position for position, leaf in enumerate(subject.leaves)}
    pairs: Pairs = {}
    involved: set[int] = set()
    for later, overlaps in groupby(overlapping(subject), lambda overlap: positions[id(overlap.second)]):
        with_earlier: Pairs = {}
        for overlap in overlaps:
            earlier = positions[id(overlap.first)]
            with_earlier[earlier, later] = overlap
            involved |= {earlier, later}
            if len(involved) > MAX_RULES:
                return pairs, later
        pairs |= with_earlier
    return pairs, len(positions)


def _fires(scene: Scene, position: int) -> bool:
    condition = scene.decision.rules[position].condition
    return scene.trace is not None and scene.engine.space.term(condition).holds(scene.trace.cells)


def _graph(scene: Scene, inspection: Inspection, shown: list[int], pairs: Pairs, notes: list[str]) -> Picture:
    if pairs and not scene.decision.traits.collects:
        notes = [*notes, "A solid line joins rules that disagree, and a dashed one rules that agree."]
    picture = blank_picture(scene.caption(*notes), rankdir="LR", nodesep="0.3", ranksep="0.4")
    for position in reversed(shown):  # Graphviz stacks them from the bottom
        rule = scene.decision.rules[position]
        lines = [cell(text(f"{rule.title}: {conclusion_text(rule, scene.decision)}", bold=True))]
        if len(shown) <= _FEW_RULES:
            condition = scene.clauses(merge_bounds([rule.condition]))
            lines.append(cell(text(condition, width=44), align="left"))
        if rule.counts:
            lines.append(cell(small_print(counts_text(rule.counts))))
        look = scene.palette.look(painted_value(rule)) | scene.border(_fires(scene, position))
        picture.node(f"rule{position}", label(*lines), **look)
    for (earlier, later), overlap in pairs.items():
        where, clash = None, _clash(scene, overlap)
        if len(pairs) <= _FEW_PAIRS:
            region = inspection.condition(overlap.term)
            words = ["always"] if region == TRUE else scene.clauses(region)
            where = edge_label(text(words, width=36, size=9, colour=_DISAGREE_TEXT if clash else MUTED))
        look = {"color": _DISAGREE, "penwidth": "2"} if clash else {"color": LINE, "style": "dashed"}
        picture.edge(f"rule{earlier}", f"rule{later}", where, dir="none", **look)
    return picture


def _grid(scene: Scene, shown: list[int], pairs: Pairs, notes: list[str]) -> Picture:
    """A triangle. Each rule is named at the end of its row, which is also the top of its column."""
    colours = "" if scene.decision.traits.collects else ": orange if they disagree, grey if not"
    key = f"A square is where a rule's row meets an earlier rule's column{colours}."
    picture = blank_picture(scene.caption(*notes, key))
    side, font_size = (20, 11) if len(shown) <= _MOST_LARGE_SQUARES else (9, 8)  # in points
    square = {"width": side, "height": side}
    column_widths = [cell("", width=side, height=1) for _ in shown]
    rows = [row(*column_widths, cell("", width=160))]
    for number, later in enumerate(shown):
        cells = []
        squares = (_square_colour(scene, pairs.get((earlier, later))) for earlier in shown[:number])
        for colour, run in groupby(squares):
            length = len(list(run))
            if colour:
                cells += [cell("", bgcolor=colour, **square)] * length
            else:
                cells.append(cell("", colspan=length))
        rule = scene.decision.rules[later]
        cells.append(cell("", bgcolor=scene.palette.fill(painted_value(rule)), border=1, **square))
        name = f" {rule.title[:24]}: {conclusion_text(rule, scene.decision)[:24]}"
        words = text(name, width=60, size=font_size, bold=_fires(scene, later))
        rows.append(row(*cells, cell(words, align="left", colspan=len(shown) - number)))
    picture.node("overlaps", f"<{table(rows, cellspacing=1, cellpadding=0)}>", **BARE)
    return picture


def _square_colour(scene: Scene, overlap: Overlap | None) -> str | None:
    if overlap is None:
        return None
    return _DISAGREE if _clash(scene, overlap) else _AGREE


def _clash(scene: Scene, overlap: Overlap) -> bool:
    return not overlap.agree and not scene.decision.traits.collects
