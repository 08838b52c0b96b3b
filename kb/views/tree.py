"""The tree view: a decision BY TREE as it is written, and any other as an equivalent tree."""

from kb.engine.bitsets import has_bit
from kb.model import Condition, Missing, tests
from kb.views.branch_words import without_name
from kb.views.branching import Node, written_tree
from kb.views.folding import MAX_LEAVES, shortened
from kb.views.phrases import count_text, counts_text, is_test, outcome_words
from kb.views.picture import BARE, LINE, Look, Picture, blank_picture
from kb.views.scene import Scene
from kb.views.style import cell, edge_label, label, row, small_print, table, text
from kb.views.unfolding import equivalent_tree

_UPRIGHT_LEAVES = 10  # a wider tree is laid on its side, where a leaf takes one line
# Unless a depth is given, a tree is drawn whole up to two leaves a rule, within these limits.
_ALWAYS_WHOLE, _NEVER_WHOLE = 100, 400
_MOST_NAMED = 3  # outcomes, or rules, in one leaf
_MOST_FACTS = 6  # of the record, in one fork
_ROUNDING = 1e-9  # of a sum of shares


def draw_tree(scene: Scene, max_depth: int | None) -> Picture:
    root, notes = _tree_and_notes(scene, max_depth)
    upright = len(root.leaves()) <= _UPRIGHT_LEAVES
    picture = blank_picture(
        scene.caption(*notes, legend=bool(root.counts and root.children)),
        rankdir="TB" if upright else "LR",
        ordering="out",
        nodesep="0.4" if upright else "0.06",
        ranksep="0.3",
    )
    ids = {id(node): f"n{number}" for number, node in enumerate(root.walk())}
    for node in root.walk():
        tested = _tested_names(node)
        look = _fork_look(scene, node, tested) if node.children else _leaf_look(scene, node, upright)
        picture.node(ids[id(node)], **(look | scene.border(node.share > 0)))
        for child in node.children:
            words = _branch_words(scene, child.condition, tested)
            if 0 < child.share < node.share - _ROUNDING:
                words.append(f"({child.share:.0%} of the record)")
            on_path = child.share > 0
            branch = edge_label(text(words, width=24 if upright else 32, bold=on_path))
            tail, head, stroke = ids[id(node)], ids[id(child)], scene.stroke(on_path)
            if upright:
                picture.edge(tail, head, branch, **stroke)
                continue
            # Among many close branches, a label that stands in the line cannot be taken for a neighbour's.
            picture.node(f"to_{head}", branch, **BARE)
            picture.edge(f"{tail}:e", f"to_{head}:w", arrowhead="none", **stroke)
            picture.edge(f"to_{head}:e", f"{head}:w", weight="20", **stroke)
    return picture


def _tree_and_notes(scene: Scene, max_depth: int | None) -> tuple[Node, list[str]]:
    decision = scene.decision
    most_leaves = min(_NEVER_WHOLE, max(_ALWAYS_WHOLE, 2 * decision.size.rules))
    notes = []
    if _drawn_as_written(scene):
        root = written_tree(scene.judge, scene.shares)
        if decision.overrides:
            notes.append("OVERRIDE rules come first; a blank that leaves one unknown gives no decision.")
    else:
        grown_leaves = MAX_LEAVES if max_depth else 2 * most_leaves  # merging will leave fewer
        root = equivalent_tree(scene.engine, scene.name, max_depth, grown_leaves, scene.path_cells)
        scope = "every input without blanks" if decision.traits.shares_rows else "every declared input"
        notes.append(f"This tree decides just as the rules do, for {scope}.")
    if decision.computed:
        notes.append("A formula that has no value gives no decision.")
    root, depth = shortened(root, max_depth, most_leaves)
    if depth is not None:
        advice = "A greater depth shows more." if max_depth in (None, depth) else "More would not fit."
        notes.append(f"Cut short at depth {depth}: dashed boxes stand for the rest. {advice}")
    return root, notes


def _drawn_as_written(scene: Scene) -> bool:
    """A tree that was flattened to one rule a path is grown again, unless blanks come into it."""
    decision = scene.decision
    if not decision.traits.shares_rows:
        return False
    if decision.nested or len(decision.names) <= 1:
        return True
    if any(isinstance(test, Missing) for condition in decision.conditions for test in tests(condition)):
        return True
    return any(_is_unknown(scene, name) for name in decision.names)


def _is_unknown(scene: Scene, name: str) -> bool:
    """Whether the record has a blank or an undeclared category there. A tree shares it either way."""
    cells = scene.engine.space.cells[name]
    return scene.trace is not None and has_bit(cells.blank | cells.undeclared, scene.trace.cells[name])


def _tested_names(node: Node) -> list[str]:
    conditions = [child.condition for child in node.children if child.condition]
    return list({test.name: None for condition in conditions for test in tests(condition)})


def _fork_look(scene: Scene, node: Node, tested: list[str]) -> Look:
    name = tested[0] if len(tested) == 1 else None
    question = "which holds?" if name is None else f"{name}?" if is_test(name) else name
    lines = [cell(text(question, width=28, bold=name is not None))]
    if node.share:
        lines.append(cell(text(scene.facts(tested[:_MOST_FACTS]), width=36, size=10)))
    if node.counts:
        lines.append(cell(small_print(_rows_text(sum(count for _, count in node.counts)))))
    if bar := scene.palette.bar(node.counts):
        lines.append(cell(bar))
    return {"label": label(*lines)}


def _leaf_look(scene: Scene, leaf: Node, upright: bool) -> Look:
    palette = scene.palette
    stacked = upright or leaf.folded  # or else all on one line
    of_number = scene.decision.domain.numeric
    details = [
        counts_text(palette.in_class_order(leaf.counts)) if stacked else _short_counts(leaf, of_number),
        f"… {leaf.summary}" if leaf.folded else "",
        _rule_titles(scene, leaf),
    ]
    cells = [cell(text(_leaf_heading(scene, leaf), width=28, bold=True))]
    cells += [cell(small_print(detail, width=28 if upright else 60)) for detail in details if detail]
    if leaf.folded:
        if bar := palette.bar(leaf.counts):
            cells.append(cell(bar))
        return {"label": label(*cells), "style": "rounded,dashed", "color": LINE}
    words = label(*cells) if stacked else f"<{table([row(*cells)], cellspacing=2)}>"
    return {"label": words, **palette.look(leaf.outcomes[0] if leaf.outcomes else None)}


def _leaf_heading(scene: Scene, leaf: Node) -> str:
    decision = scene.decision
    if leaf.folded and decision.traits.collects:  # its rules may fire in any combination
        return "several outcomes"
    values = sorted(leaf.outcomes, key=lambda value: decision.rank.get(value, len(decision.rank)))
    results = [outcome_words(value, decision.domain) for value in values]
    if leaf.by_model:
        results.append(f"model {decision.default_model}")
    return " or ".join(results) if len(results) <= _MOST_NAMED else f"{len(results)} outcomes"


def _rule_titles(scene: Scene, leaf: Node) -> str:
    """A lone rule that has counts to show, and no name, goes without its line number."""
    rules = [scene.judge.written[place] for place in leaf.places]
    titles = [rule.title for rule in rules if rule.name or not leaf.counts or len(rules) > 1]
    return ", ".join(titles) if len(titles) <= _MOST_NAMED else f"{titles[0]} and {len(titles) - 1} more"


def _short_counts(leaf: Node, of_number: bool) -> str:
    """The rows of the leaf's class, of all its rows."""
    if not leaf.counts:
        return ""
    rows = sum(count for _, count in leaf.counts)
    if not rows or not isinstance(value := leaf.outcomes[0], str) or of_number:
        return _rows_text(rows)
    return f"{count_text(dict(leaf.counts).get(value, 0.0))} of {count_text(rows)}"


def _rows_text(count: float) -> str:
    return f"{count_text(count)} {'row' if count == 1 else 'rows'}"


def _branch_words(scene: Scene, condition: Condition | None, tested: list[str]) -> list[str]:
    if condition is None:
        return ["otherwise"]
    short = without_name(scene.plainly(condition), scene.domains[tested[0]]) if len(tested) == 1 else None
    return scene.clauses(condition) if short is None else short.split("\n")
