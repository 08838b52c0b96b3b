"""Picks the view of a rule file to draw."""

from collections.abc import Mapping
from typing import Literal, assert_never, get_args

from kb.engine.record import Engine
from kb.model import OptionError
from kb.model.spelling import unknown_choice
from kb.views.picture import Picture
from kb.views.scene import Scene

View = Literal["tree", "rules", "overlaps", "dependencies"]
VIEWS: tuple[View, ...] = get_args(View)


def draw(
    engine: Engine,
    view: str | None = None,
    *,
    record: Mapping[str, object] | None = None,
    decision: str | None = None,
    max_depth: int | None = None,
) -> Picture:
    """A diagram of the last decision, or the one named. `record` is a mapping whose path is highlighted.

    With no view given, a file of several decisions shows their dependencies, a tree itself, and others rules.
    """
    if view is not None and view not in VIEWS:
        raise OptionError(unknown_choice("view", view, VIEWS))
    if max_depth is not None and (not isinstance(max_depth, int) or max_depth < 1):
        raise OptionError(f"the depth must be a whole number, 1 or more, not {max_depth!r}")
    whole_file = decision is None
    chosen = view or _default_view(engine, decision, max_depth)
    scene = Scene(engine, decision, record, whole_file and chosen == "dependencies")
    if max_depth is not None and chosen != "tree":
        raise OptionError(f"a depth limits the tree view, not the {chosen} view")
    # Each view is imported when it is wanted, since two of them load the analysis.
    match chosen:
        case "tree":
            from kb.views.tree import draw_tree

            return draw_tree(scene, max_depth)
        case "rules":
            from kb.views.rules import draw_rules

            return draw_rules(scene)
        case "overlaps":
            from kb.views.overlaps import draw_overlaps

            return draw_overlaps(scene)
        case "dependencies":
            from kb.views.dependencies import draw_dependencies

            return draw_dependencies(scene, everything=whole_file)
        case _:
            assert_never(chosen)


def _default_view(engine: Engine, decision: str | None, max_depth: int | None) -> View:
    if max_depth is not None:
        return "tree"
    if decision is None and len(engine.file.decisions) > 1:
        return "dependencies"
    return "tree" if engine.file.decisions[engine.decision_name(decision)].traits.shares_rows else "rules"
