"""Orange's tables, which give types and roles in two lines under the column names, or as flags: `cD#y`."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest

import pyarrow as pa

from kb.tables.attributes import Attribute, Cells, Read, declared_table, keep_text, read_numbers
from kb.tables.cells import starts_with
from kb.tables.clocks import is_clock_like, read_times
from kb.tables.dates import DateReader
from kb.tables.layout import Row, is_fence
from kb.tables.source import Options, Source

_TYPE = re.compile(r"c|continuous|d|discrete|s|string|text|t|time|.*\S \S.*|")  # or the values, or nothing
_ROLE = re.compile(r"c|class|m|meta|i|ignore|w|weight|\S+=.*")
_NO_INPUT = frozenset({"m", "meta", "i", "ignore", "w", "weight"})
_IN_FULL = frozenset({"continuous", "discrete", "string", "class", "meta", "ignore"})
_FLAGGED = re.compile(r"([cmiw]?)([CDST]?)([cmiw]?)(?<=.)#(\S.*)")
_BLANKS = frozenset({"", "?", ".", "~", "nan", "NA"})


def orange_start(head: Sequence[Row], suffix: str = "") -> int | None:
    """How many rows stand above the names, if Orange's two lines follow those."""
    top = next((number for number, row in enumerate(head) if len(row) > 1 and all(row)), len(head))
    return top if _is_header(head[top : top + 3], suffix) else None


def _is_header(head: Sequence[Row], suffix: str) -> bool:
    if len(head) < 3 or not all(_TYPE.fullmatch(cell.strip()) for cell in head[1]):
        return False
    types, roles = [cell.strip() for cell in head[1]], [word for cell in head[2] for word in _words(cell)]
    if not all(map(_ROLE.fullmatch, roles)):
        return False
    # Two records may hold such letters by chance, so it takes a whole word, or Orange's own kind of file.
    keywords = [cell for cell in types if cell and " " not in cell]
    return not _IN_FULL.isdisjoint([*types, *roles]) or (suffix == ".tab" and bool(keywords))


def has_flags(names: Row) -> bool:
    """One name may look so by chance, as `C#10` does."""
    return sum(bool(_FLAGGED.fullmatch(name)) for name in names) > 1


def read_flagged(lines: Sequence[Row], options: Options) -> Source:
    def parts(cell: str) -> tuple[str, str, str]:
        found = _FLAGGED.fullmatch(cell)
        return (found[4], found[2].lower(), found[1] or found[3]) if found else (cell, "", "")

    return _read([*zip(*map(parts, lines[0]), strict=True), *lines[1:]], 2, options)


def read_orange(lines: Sequence[Row], top: int, options: Options) -> Source:
    return _read(lines[top:], top + 4, options)


def _read(lines: Sequence[Row], first_line: int, options: Options) -> Source:
    """`lines` holds the names, types and roles, and then the records, which start on `first_line`."""
    names, types, roles, *records = ([cell.strip() for cell in row] for row in lines)
    attributes = [
        _attribute(name or f"Unnamed: {number}", kind, _words(role), options)
        for number, (name, kind, role) in enumerate(zip_longest(names, types, roles, fillvalue=""))
    ]
    rows: dict[int, Cells] = {}
    for line, row in enumerate(records, first_line):
        if any(row) and not is_fence(row):
            declared = zip_longest(row, (each.values for each in attributes[: len(row)]), fillvalue=())
            rows[line] = [
                None if cell in _BLANKS and cell not in values else str(cell) for cell, values in declared
            ]
    return declared_table(attributes, rows, options)


def _words(cell: str) -> list[str]:
    return [word.replace("\\ ", " ") for word in re.split(r"(?<!\\) +", cell.strip()) if word]


def _read_moments(text: pa.Array, options: Options) -> pa.Array:
    """Orange has one type for dates and for times of day."""
    if starts_with(text, is_clock_like):
        return read_times(text)
    return DateReader(options.date_order, options.century).read(text)


def _attribute(name: str, kind: str, roles: list[str], options: Options) -> Attribute:
    is_input = _NO_INPUT.isdisjoint(roles)
    readers: dict[str, Read | None] = {
        **dict.fromkeys(("c", "continuous"), read_numbers),
        **dict.fromkeys(("d", "discrete")),
        **dict.fromkeys(("t", "time"), partial(_read_moments, options=options)),
        "": keep_text,  # learning guesses its type
    }
    if kind in ("s", "string", "text"):
        return Attribute(name, keep_text, is_input=False)  # Orange never learns from strings
    if kind in readers:
        return Attribute(name, readers[kind], is_input=is_input)
    return Attribute(name, None, _words(kind), is_input)
