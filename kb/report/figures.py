"""The diagrams of a report, as SVG that can stand inside a page."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from markupsafe import Markup

from kb.engine.record import Engine
from kb.engine.threads import in_threads
from kb.model import Formula, OptionError
from kb.views.diagrams import draw
from kb.views.picture import Picture
from kb.views.rules import DIAGRAM_RULES

if TYPE_CHECKING:
    from kb.scoring.base import ScoringModel

MOST_DRAWN = 20  # decisions
_MOST_LEGIBLE, _TOP = 40, 4  # leaves that can be read without zooming; the levels shown of a larger tree


class Figure(NamedTuple):
    title: str
    svg: Markup


class _Diagram(NamedTuple):
    decision: str | None
    title: str
    picture: Picture


def rule_figures(engine: Engine) -> dict[str | None, list[Figure]]:
    """The diagrams of each decision, and under None those of the whole file."""
    diagrams = list(_diagrams(engine))
    drawn = in_threads(_inline, [diagram.picture for diagram in diagrams])
    figures: dict[str | None, list[Figure]] = {name: [] for name in (None, *engine.file.decisions)}
    for diagram, svg in zip(diagrams, drawn, strict=True):
        figures[diagram.decision].append(Figure(diagram.title, svg))
    return figures


def _diagrams(engine: Engine) -> Iterator[_Diagram]:
    if sum(not isinstance(name, Formula) for name in engine.file.derived) > 1:
        with suppress(OptionError):  # too many for one picture
            yield _Diagram(None, "What rests on what", draw(engine, "dependencies"))
    for name, decision in list(engine.file.decisions.items())[-MOST_DRAWN:]:
        if decision.traits.shares_rows:  # a tree's overlaps are errors, and among the findings
            yield from _trees(engine, name, "Tree", large=len(decision.rules) > _MOST_LEGIBLE)
            continue
        if decision.traits.collects:  # every rule that fires counts, which the page's table shows best
            continue
        if decision.size.rules <= DIAGRAM_RULES or decision.traits.scorecard:  # else it repeats that table
            yield _Diagram(name, "Diagram", draw(engine, "rules", decision=name))
        if decision.traits.scorecard:  # its rules are meant to overlap, and its tree is huge
            continue
        yield from _trees(engine, name, "As a tree", large=len(decision.rules) > DIAGRAM_RULES)
        if len(decision.rules) > 1:
            yield _Diagram(name, "Overlaps", draw(engine, "overlaps", decision=name))


def _trees(engine: Engine, name: str, title: str, *, large: bool) -> Iterator[_Diagram]:
    if large:
        yield _Diagram(name, f"{title}: the top", draw(engine, "tree", decision=name, max_depth=_TOP))
    yield _Diagram(name, f"{title}: whole" if large else title, draw(engine, "tree", decision=name))


def model_figures(model: ScoringModel) -> list[Figure]:
    try:
        return [Figure("Model", _inline(model.draw()))]
    except OptionError:  # it has nothing to draw
        return []


def _inline(picture: Picture) -> Markup:
    """Without the XML prologue, and without Graphviz's own names, which would show as tooltips and clash."""
    svg = picture.pipe("svg", encoding="utf-8")
    svg = re.sub(r"<title>.*?</title>|<!--.*?-->", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg))
