"""Rules as the rows of a table, which is cut into columns when it is long."""

import math
from typing import NamedTuple

from kb.model import Rule
from kb.model.spelling import plural
from kb.views.picture import BARE, FAINT, Picture, blank_picture
from kb.views.style import cell, row, table

MAX_RULES = 600
CONDITION_WIDTH = 64  # characters on one line of a column
# Both in lines of text:
_ROW_PADDING = 0.4
_COLUMN_WIDTH = 45


class Shown(NamedTuple):
    rule: Rule  # with its whole condition
    on_path: bool  # it has a part in the record's outcome


def first_rules(rules: list[Shown]) -> tuple[list[Shown], list[str]]:
    """Those that fit in one picture, with the record's own, and a note if some do not."""
    later_on_path = [shown for shown in rules[MAX_RULES:] if shown.on_path]
    listed = rules[:MAX_RULES] + later_on_path[:MAX_RULES]
    note = f"The first {MAX_RULES} of {plural(len(rules), 'rule')} are shown."
    return listed, [note] if len(listed) < len(rules) else []


def marking(shown: Shown) -> dict[str, str]:
    """The attributes of the cells in its row."""
    return {"bgcolor": "#fff3bf"} if shown.on_path else {}


def filled_lines(parts: list[str]) -> list[str]:
    """As many whole parts on each line as fit."""
    lines = [""]
    for part in parts:
        if lines[-1] and len(lines[-1]) + len(part) >= CONDITION_WIDTH:
            lines.append("")
        lines[-1] = f"{lines[-1]} {part}".lstrip()
    return lines


def in_columns(caption: str, sections: list[list[str]]) -> Picture:
    """A picture of rows. Those of one section stay in one column, unless they would overfill it."""
    picture = blank_picture(caption, ranksep="0.1", nodesep="0.25")
    # Side by side in one node, so that the columns hang from the same top.
    cells = [cell(table(rows, cellpadding=3, rows="*", color=FAINT), valign="top") for rows in _cut(sections)]
    picture.node("rules", f"<{table([row(*cells or [cell('no rules')])], cellpadding=8)}>", **BARE)
    return picture


def _cut(sections: list[list[str]]) -> list[list[str]]:
    """Columns of like height, so many that the whole is about as wide as it is tall."""
    total = sum(map(_height, sections))
    count = max(1, round(math.sqrt(total / _COLUMN_WIDTH)))
    columns: list[list[str]] = [[] for _ in range(count)]
    above = 0.0
    for section in filter(None, sections):
        for rows in [section] if _height(section) <= total / count else [[each] for each in section]:
            columns[int(above * count / total)] += rows
            above += _height(rows)
    return [column for column in columns if column]


def _height(rows: list[str]) -> float:
    return sum(markup.count("<br/>") + 1 + _ROW_PADDING for markup in rows)
