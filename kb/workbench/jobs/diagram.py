"""Diagrams. A tree goes to the page as its nodes, so that branches fold at once; the others go as SVG."""

from typing import Any, Literal

from kb.model import Block
from kb.model.decision import walk
from kb.model.spelling import listed
from kb.views.branching import Node, written_tree
from kb.views.diagrams import View
from kb.views.phrases import outcome_words
from kb.views.picture import Picture
from kb.views.scene import Scene
from kb.views.unfolding import equivalent_tree
from kb.workbench.jobs import Text
from kb.workbench.session import Session

_MOST_GROWN = 400  # leaves of a tree that is worked out from other rules


class Diagram(Text):
    view: View
    decision: str | None = None
    record: dict[str, str] | None = None


class Download(Diagram):
    format: Literal["svg", "png", "pdf", "dot"] = "svg"


def diagram(session: Session, ask: Diagram) -> dict[str, Any]:
    if ask.view != "tree":
        return {"svg": _picture(session, ask).pipe("svg", encoding="utf-8"), "lines": _lines(session, ask)}
    scene = Scene(session.rules(ask.text).engine, ask.decision, ask.record, whole_file=False)
    if scene.decision.traits.shares_rows:
        root, note = written_tree(scene.judge, scene.shares), None
        blocks = [item for item in walk(scene.decision.body) if isinstance(item, Block)]
    else:
        root = equivalent_tree(scene.engine, scene.name, None, _MOST_GROWN, scene.path_cells)
        blocks = []
        note = "This tree decides just as the rules do, for every declared input."
    # The last forks of a written tree are its blocks, in the same order.
    forks = [node for node in root.walk() if node.children]
    pairs = zip(reversed(forks), reversed(blocks), strict=False)
    lines = {id(fork): block.source.line for fork, block in pairs if not block.source.file}
    return {"tree": _node(scene, root, lines), "note": note}


def _node(scene: Scene, node: Node, fork_lines: dict[int, int]) -> dict[str, Any]:
    decision, palette = scene.decision, scene.palette
    rules = [decision.written_out[place] for place in node.places]
    results = [outcome_words(value, decision.domain) for value in node.outcomes]
    if node.by_model:
        results.append(f"model {decision.default_model}")
    lines = [rule.source.line for rule in rules if not rule.source.file]
    return {
        "test": "otherwise" if node.condition is None else " ".join(scene.clauses(node.condition)),
        "result": listed(results, 3, joint="or"),
        "colour": palette.colour(node.outcomes[0] if len(node.outcomes) == 1 else None),
        "counts": [
            (name, count, palette.colour(name)) for name, count in palette.in_class_order(node.counts)
        ],
        "lines": [fork_lines[id(node)]] if id(node) in fork_lines else lines,
        "on_path": node.share > 0,
        "cut_short": node.folded,
        "children": [_node(scene, child, fork_lines) for child in node.children],
    }


def _lines(session: Session, ask: Diagram) -> list[tuple[str, int]]:
    """The words by which a picture names a statement, each with its line."""
    base = session.rules(ask.text)
    if ask.view == "dependencies":
        named = [(name, each.source) for name, each in {**base.file.inputs, **base.file.derived}.items()]
    else:
        rules = base.file.decisions[base.engine.decision_name(ask.decision)].written_out
        named = [(f"{role}{rule.title}", rule.source) for rule in rules for role in ("", f"{rule.role} ")]
    return [(words, source.line) for words, source in named if source.line and not source.file]


def _picture(session: Session, ask: Diagram) -> Picture:
    decision = None if ask.view == "dependencies" else ask.decision
    return session.rules(ask.text).draw(ask.view, record=ask.record, decision=decision)


def download(session: Session, ask: Download) -> dict[str, bytes]:
    picture = _picture(session, ask)
    return {"base64": picture.source.encode() if ask.format == "dot" else picture.pipe(ask.format)}
