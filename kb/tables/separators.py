"""What stands between the cells of a text file."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import islice

from kb.model.spelling import Vocabulary, read_time
from kb.tables.dates import is_date_like
from kb.tables.layout import HEAD_ROWS, are_numerals, is_fence, repeats
from kb.tables.source import SPACES
from kb.tables.units import unit_in

_SEPARATORS = "\t;|,"  # where several fit, the comma is the likeliest to be part of a cell
_SPACED_CELL = re.compile(r'"(?:[^"]|"")*"|[^ \t\r\n]+')
_GROUPED = re.compile(r"[-+]?\d{1,3}( \d{3})*([.,][\d-]+)?")


def single_spaced(lines: Iterable[str]) -> list[str]:
    """The lines with one space between cells, and none around them."""
    return [" ".join(_SPACED_CELL.findall(line)) + "\n" for line in lines]


def has_row_names(lines: list[str]) -> bool:
    """Whether it is as R's `write.table` saves it: quoted names, and under them a row with one cell more."""
    if len(lines) < 2 or not re.fullmatch(r'"[^"]*"([ \t]"[^"]*")*\s*', lines[0]):
        return False
    names, cells = (_SPACED_CELL.findall(line) for line in lines[:2])
    return len(cells) == len(names) + 1 and cells[0].startswith('"')


def first_rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, leniently read, and the line on which each ends."""
    if separator == SPACES:
        lines = ["\n" if line.startswith("# ") else line for line in single_spaced(lines[:HEAD_ROWS])]
        separator = " "
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    rows, ends = [], []
    try:
        for row in islice(reader, HEAD_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:
        pass  # the full reading names the line
    return rows, ends


def guess_separator(lines: list[str], expected: Collection[str]) -> str:
    """The separator that gives the most rows one number of cells. `expected` holds known column names."""
    text = "".join(lines)

    def fit(separator: str) -> tuple[int, bool]:
        if separator not in text:
            return 0, False
        rows = [row for row in first_rows(lines, separator)[0] if any(row)]
        split = Counter(len(row) for row in rows if len(row) > 1)
        if not split or (len(rows[0]) == 1 and 2 * split.total() <= len(rows) and max(split.values()) < 20):
            return 0, False
        # A header of several names outweighs rows that lack cells; those are an error later.
        return max(split.values()), len(rows[0]) > 1

    fits = {separator: fit(separator) for separator in _SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    if not fits[best][1] and _is_spaced(lines, fits[best][0], expected):
        return SPACES
    return best


def _is_spaced(lines: list[str], rival: int, expected: Collection[str]) -> bool:
    """Whether spaces part the cells, in more rows than the `rival` count, and not the words of one cell."""
    rows = [row for row in first_rows(lines, SPACES)[0] if row and not is_fence(row)]
    if not rows or len(rows[0]) < 2 or Vocabulary(expected).find(" ".join(rows[0])):
        return False
    names, *records = [row for row in rows if len(row) == len(rows[0])]
    if len(records) < rival or 2 * len(records) < len(rows) - 1:
        return False
    if any(map(Vocabulary(names).find, expected)):
        return True
    whole = [" ".join(row) for row in records]
    units = set(map(unit_in, whole))
    if (len(units) == 1 and None not in units) or all(
        _GROUPED.fullmatch(e) or is_date_like(e) or read_time(e) is not None for e in whole
    ):
        return False
    columns = list(zip(*records, strict=True))
    return len(names) > 2 or any(map(are_numerals, columns)) or all(map(repeats, columns))
