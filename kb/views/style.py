"""The pieces of Graphviz's HTML-like labels. Users' text enters through `text`, which makes it safe."""

import html
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from kb.model.spelling import printable
from kb.views.picture import INK

MUTED = "#52606d"
MAX_LINES = 30  # of one piece of text in a label


def caption(title: str, notes: Iterable[str], legend: str = "") -> str:
    lines = [text(title, width=80, bold=True, size=14), *(text(note, 100, colour=MUTED) for note in notes)]
    return label(*(cell(line, align="left") for line in [*lines, legend] if line), cell("", height=8))


def text(
    words: str | Sequence[str], width: int = 40, *, bold: bool = False, size: int = 0, colour: str = INK
) -> str:
    """Text, or lines of it, wrapped at `width` characters. A `size` of 0 is the picture's own."""
    given = [words] if isinstance(words, str) else words[: MAX_LINES + 1]
    most_characters = width * (MAX_LINES + 1)  # enough to overflow, without wrapping all of a huge line
    lines = [piece for line in given for piece in _wrapped(printable(line[:most_characters]), width)]
    if len(lines) > MAX_LINES:
        lines[MAX_LINES - 1 :] = ["…"]
    # Graphviz expands \N and its like even here, so backslashes are doubled.
    safe = "<br/>".join(html.escape(line, quote=False).replace("\\", "\\\\") for line in lines) or " "
    if bold:
        safe = f"<b>{safe}</b>"
    font = f' point-size="{size}"' if size else ""
    if colour != INK:
        font += f' color="{colour}"'
    return f"<font{font}>{safe}</font>" if font else safe


def small_print(words: str | Sequence[str], width: int = 40) -> str:
    return text(words, width, size=9, colour=MUTED)


def _wrapped(line: str, width: int) -> list[str]:
    return [line] if len(line) <= width else textwrap.wrap(line, width, break_on_hyphens=False)


def cell(content: str, **attributes: object) -> str:
    if attributes.get("align") == "left":
        attributes["balign"] = "left"  # for the lines after the first
    return f"<td{_attributes(attributes)}>{content}</td>"


def row(*cells: str) -> str:
    return f"<tr>{''.join(cells)}</tr>"


def table(rows: Iterable[str], /, **attributes: object) -> str:
    attributes = {"border": 0, "cellspacing": 0, "cellpadding": 1, **attributes}
    return f"<table{_attributes(attributes)}>{''.join(rows)}</table>"


def label(*cells: str) -> str:
    """A whole label with these cells one under another."""
    return f"<{table(map(row, cells))}>"


def edge_label(content: str) -> str:
    return f"<{table([row(cell(content))], cellpadding=2)}>"


def _attributes(attributes: Mapping[str, object]) -> str:
    return "".join(f' {name}="{value}"' for name, value in attributes.items())
