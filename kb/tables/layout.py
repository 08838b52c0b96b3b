"""Finding the table among what people put around it: titles, units, empty rows and totals."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from kb.model import DataError
from kb.model.spelling import BLANKS, fold, plural, read_number, spell_label
from kb.progress import log
from kb.tables.blanks import NUMERAL
from kb.tables.names import listed

HEAD_ROWS = 200
Row = Sequence[str]

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|celkem|spolu|totale|totaal):?")


class Layout(NamedTuple):
    names: list[str]
    start: int  # how many rows stand above the first row of data


def find_layout(head: Sequence[Row], header: int | None) -> Layout:
    """The column names and the start of the data, from the first rows of a file."""
    rows = [[cell.strip() for cell in row] for row in head]
    used = [number for number, row in enumerate(rows) if any(row) and not is_fence(row)]
    if not used:
        raise DataError("the file is empty")
    if header == 0:
        return Layout([f"column{n + 1}" for n in range(len(rows[used[0]]))], used[0])
    if header is not None and header - 1 not in used:
        raise DataError(f"row {header} holds no column names")
    at = _header_row(rows, used) if header is None else header - 1
    below = [rows[number] for number in used if number > at]
    if header is None:
        if _is_headless(rows[at], below):
            raise DataError(
                f"row {at + 1} looks like data, not column names; "
                f"give --header 0 if the table has none, or --header {at + 1} if these are the names"
            )
        if at > used[0]:
            log.info("skipped %s above the column names", plural(at, "row"))
    names, start = _names(rows[at], below), at + 1
    if below and _is_units(below[0], below[1:], len(names)):
        log.warning(
            "skipped the row of units under the column names: %s", listed(list(filter(None, below[0])))
        )
        start = used[used.index(at) + 1] + 1
    return Layout(names, start)


def is_fence(row: Row) -> bool:
    """Whether the row is what Markdown puts around a pasted table."""
    return len(row) == 1 and row[0].startswith("```")


def _header_row(rows: Sequence[Row], used: list[int]) -> int:
    """The first row that is as full as the usual one, unless that is data under names with gaps."""
    filled = {number: sum(map(bool, rows[number])) for number in used}
    usual = max(Counter(filled.values()).items(), key=lambda pair: pair[::-1])[0]
    needed = min(max(usual, 2), max(filled.values()))
    full = [number for number in used if filled[number] >= needed]
    at = next((number for number in full if not rows[number][0].startswith("#")), full[0])
    place = used.index(at)
    if place and filled[used[place - 1]] >= min(2, needed - 1):
        above, row, below = rows[used[place - 1]], rows[at], [rows[number] for number in used[place + 1 :]]
        indexed = not above[0] and len(above) == len(row) and all(above[1:])
        numerals = any(map(NUMERAL.fullmatch, row))
        if indexed or numerals or any(cell in _column(below, n) for n, cell in enumerate(row)):
            return used[place - 1]
    return at


def _column(rows: Sequence[Row], number: int) -> list[str]:
    return [row[number] for row in rows if number < len(row) and row[number].lower() not in BLANKS]


def _is_headless(row: Row, below: Sequence[Row]) -> bool:
    numerals = [cell for cell in row if NUMERAL.fullmatch(cell)]
    if not numerals or not below:
        return False
    if all(cell.isascii() and cell.isdigit() and len(cell) < 5 for cell in numerals):
        first = int(numerals[0])  # columns are often numbered, or named for years
        if len(numerals) > 1 and list(map(int, numerals)) == list(range(first, first + len(numerals))):
            return False
    return all(cell in numerals or cell in _column(below, n) for n, cell in enumerate(row) if cell)


def _is_units(row: Row, below: Sequence[Row], width: int) -> bool:
    """Whether the row has words over the columns of numbers, and nothing of its own elsewhere."""
    units = 0
    for number, cell in enumerate(row):
        if NUMERAL.fullmatch(cell):
            return False
        if cell.lower() not in BLANKS:
            column = _column(below, number)
            if column and all(map(NUMERAL.fullmatch, column)):
                units += 1
            elif cell != "-" and cell[0] not in "([":
                return False
    return units > 1 or (units == 1 and width > 2)


def _names(row: Row, below: Sequence[Row]) -> list[str]:
    width = len(row)
    while not row[width - 1] and not _column(below, width - 1):
        width -= 1
    return checked_names([cell or f"Unnamed: {number}" for number, cell in enumerate(row[:width])])


def checked_names(names: Sequence[str]) -> list[str]:
    spelled = list(map(spell_label, names))
    repeated = [name for name, count in Counter(spelled).items() if count > 1]
    if repeated:
        raise DataError(f"several columns are named {listed(repeated)}; rename or remove all but one")
    return spelled


def without_empty_rows(batch: pa.Table) -> pa.Table:
    """In one or two columns, a row of blanks is as likely a record as a spacer, so it stays."""
    if batch.num_columns <= 2:
        return batch
    empty = None
    for column in batch.columns:
        blank = pc.equal(column, "")
        empty = blank if empty is None else pc.and_(empty, blank)
        if not pc.any(empty).as_py():
            return batch
    log.info("skipped %s with every cell empty", plural(pc.sum(empty).as_py(), "row"))
    return batch.filter(pc.invert(empty))


def without_totals(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """The batches, less a last row that sums up the others."""
    last = next(batches)
    for batch in batches:
        if len(batch):
            if len(last):
                yield last
            last = batch
    if len(last) > 2 and _is_total(last):
        log.warning("skipped the last row, which holds totals")
        last = last.slice(0, len(last) - 1)
    yield last


def _is_total(batch: pa.Table) -> bool:
    cells = [_text(column[-1].as_py()) for column in batch.columns]
    words = [n for n, cell in enumerate(cells) if cell and not NUMERAL.fullmatch(cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(fold(cells[words[0]])) or len(cells) < 2:
        return False
    if cells[words[0]] in map(_text, batch.column(words[0]).to_pylist()[:-1]):
        return False
    for column in batch.columns:
        *parts, total = (read_number(_text(cell).replace(",", ".")) or 0.0 for cell in column.to_pylist())
        if total and math.isclose(sum(parts), total, rel_tol=1e-4):
            return True
    return not all(cells)


def _text(cell: object) -> str:
    return "" if cell is None else spell_label(cell).strip()
