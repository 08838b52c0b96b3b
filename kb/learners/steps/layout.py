"""The working as text for a terminal, as HTML for a notebook, and its tables as DataFrames."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

import pandas as pd

from kb.display import grid
from kb.learners.steps.parts import Amount, ClassCounts, Line, Part, Section, Table, plain
from kb.learners.steps.words import MOST_CLASSES, not_shown, written
from kb.model.spelling import printable

_WIDTH = 100  # of a paragraph
_SEE_MORE = "To see more, raise max_steps (--max-steps)."
_REMARK = "remark"  # the key of a column that needs no heading
_RULED = "border-top: 1px solid #8886"  # grey, on a light page or a dark one

_Column = tuple[str, str | None]  # a line's key, and the class if it has a figure for each


class _Sheet(NamedTuple):
    """A table with one value in each cell."""

    headings: list[str]
    rows: list[list[Any]]
    starts: set[int]  # the rows at which a line begins

    @property
    def word_columns(self) -> list[int]:
        columns = enumerate(zip(*self.rows, strict=True))
        return [place for place, cells in columns if any(isinstance(cell, str) for cell in cells)]


def as_text(sections: Sequence[Section]) -> str:
    blocks = []
    for section in sections:
        title = printable(section.title)
        blocks += [f"{title}\n{'=' * len(title)}", *map(_paragraph, section.introduction)]
        for step in section.steps:
            text = printable(step.title)
            for before, part in zip([step.title, *step.parts], step.parts, strict=False):
                gap = "\n" if isinstance(before, str) and isinstance(part, str) else "\n\n"
                text += gap + (_paragraph(part, "  ") if isinstance(part, str) else _text_table(part))
            blocks.append(text.lstrip("\n"))
        blocks += _left_out(section)
    return "\n\n".join(blocks)


def as_html(sections: Sequence[Section]) -> str:
    """The classes keep MathJax away from a `$` in the user's text."""
    blocks = []
    for section in sections:
        blocks += [f"<h3>{_escaped(section.title)}</h3>", *map(_html_part, section.introduction)]
        for step in section.steps:
            blocks += [f"<h4>{_escaped(step.title)}</h4>"] if step.title else []
            blocks += map(_html_part, step.parts)
        blocks += map(_html_part, _left_out(section))
    return '<div class="tex2jax_ignore mathjax_ignore">\n' + "\n".join(blocks) + "\n</div>"


def as_frame(table: Table) -> pd.DataFrame:
    """A row for each innermost line, with the figures of the lines above it repeated."""
    sheet = _sheet(table, whole=True)
    return pd.DataFrame(plain(sheet.rows), columns=[heading or _REMARK for heading in sheet.headings])


def _left_out(section: Section) -> list[str]:
    return [f"{not_shown(section.left_out)} {_SEE_MORE}"] if section.left_out else []


def _paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )


def _text_table(table: Table) -> str:
    sheet = _sheet(table)
    rows = [[written(cell) for cell in row] for row in sheet.rows]
    return textwrap.indent(grid([sheet.headings, *rows], sheet.word_columns), "  ")


def _html_part(part: Part) -> str:
    if isinstance(part, str):
        return f"<p>{_escaped(part)}</p>"
    sheet = _sheet(part)
    words = sheet.word_columns

    def row(tag: str, cells: Sequence[Any], style: str = "") -> str:
        aligned = (
            f'<{tag} style="text-align: {"left" if place in words else "right"}; padding: 0.15em 0.6em">'
            f"{_escaped(written(cell))}</{tag}>"
            for place, cell in enumerate(cells)
        )
        return f'<tr style="{style}">{"".join(aligned)}</tr>'

    body = (row("td", cells, _RULED if n in sheet.starts else "") for n, cells in enumerate(sheet.rows))
    return (
        f'<table style="border-collapse: collapse"><thead>{row("th", sheet.headings)}</thead>'
        f"<tbody>{''.join(body)}</tbody></table>"
    )


def _escaped(text: str) -> str:
    return escape(printable(text))


def _sheet(table: Table, whole: bool = False) -> _Sheet:
    """Columns that are empty throughout are left out."""
    rows: list[dict[_Column, Any]] = []
    starts = set()
    for line in table.lines:
        starts.add(len(rows))
        rows += _rows_of(line, whole)
    columns = [
        column
        for column in dict.fromkeys(column for row in rows for column in row)
        if any(row.get(column) is not None for row in rows)
    ]
    headings = [key.replace("_", " ").replace(_REMARK, "") if of is None else of for key, of in columns]
    return _Sheet(headings, [[row.get(column) for column in columns] for row in rows], starts)


def _rows_of(line: Line, whole: bool) -> Iterator[dict[_Column, Any]]:
    """A row for each line under this one. Unless `whole`, its own figures stand once, and are abridged."""
    under = next((value for value in line.values() if isinstance(value, list)), None) or [{}]
    for place, inner in enumerate(under):
        row: dict[_Column, Any] = {}
        for key, value in line.items():
            if isinstance(value, list):
                row |= next(_rows_of(inner, whole))
            elif place == 0 or whole:
                if isinstance(value, ClassCounts) and len(value) > MOST_CLASSES and not whole:
                    commonest = max(value, key=value.__getitem__)
                    row["rows", None] = Amount(sum(value.values()))
                    row["commonest", None] = f"{commonest}: {value[commonest]}"
                elif isinstance(value, Mapping):
                    row |= {(key, name): figure for name, figure in value.items()}
                else:
                    row[key, None] = value
        yield row
