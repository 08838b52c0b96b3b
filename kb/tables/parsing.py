"""Parsing one block of CSV into columns of text.

Arrow is fast, but forgives a quote that is out of place and does not know lines. So it takes only the blocks
about which there can be no doubt. Python's csv module takes the rest, and names the line of each fault.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from kb.model import DataError
from kb.model.spelling import plural
from kb.tables.cells import characters
from kb.tables.layout import is_fence


class Parsed(NamedTuple):
    batch: pa.Table
    lines: int  # that its rows took
    left: bytes  # the lines that are still to be parsed


def lines_in(data: bytes) -> list[str]:
    return io.StringIO(data.decode(), newline="").readlines()


def _is_padded(data: bytes, separator: str) -> bool:
    """Whether spaces stand between a separator and an opening quote, which Arrow would take for text."""
    if b'"' not in data:
        return False
    mark, pair = re.escape(separator), int.from_bytes(b' "', "little")
    spaced = any((np.frombuffer(data, "<u2", (len(data) - odd) // 2, odd) == pair).any() for odd in (0, 1))
    return bool(spaced and re.search(rf'{mark} +"([^"{mark}\r\n]|"[{mark}\r\n])'.encode(), data))


def parse_plain(data: bytes, separator: str, names: list[str]) -> pa.Table | None:
    """For a block with one full row on each line."""
    closed = b'"' not in data and data.endswith(b"\n")  # so no cell can be left open
    if not closed:  # one more row at the end shows whether the last line closed its quotes
        data += f'""{separator * (len(names) - 1)}\n'.encode()
        if _is_padded(data, separator):
            return None
    table = _by_arrow(data, separator, names)
    if table is None or len(table) != _lines(data):
        return None
    return table if closed else table.slice(0, len(table) - 1)


def parse_regular(data: bytes, separator: str, names: list[str]) -> Parsed | None:
    """For a block whose quotes all enclose cells.

    It may have empty lines, line breaks in cells, and empty columns at the right.
    """
    codes = np.frombuffer(b"\n" + data, np.uint8)
    quotes, edges = np.flatnonzero(codes == ord('"')), list(f'{separator}"\r\n'.encode())
    beside = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    if not np.isin(beside, edges).all():
        return None
    breaks = np.flatnonzero(codes == ord("\n"))
    ends = breaks[quotes.searchsorted(breaks) % 2 == 0]  # of rows, the first being 0
    if len(ends) < 2:
        return None
    first = codes[: ends[1]] == ord(separator)
    width = 1 + np.count_nonzero(quotes.searchsorted(np.flatnonzero(first)) % 2 == 0)
    spare, rows = [""] * (width - len(names)), data[: ends[-1]]
    if len(names) <= (2 if spare else 1):  # here it takes care to tell a row of blanks from a spacer
        return None
    table = _by_arrow(rows, separator, names + spare)
    if table is None or any(characters(each.combine_chunks()) for each in table.columns[len(names) :]):
        return None
    return Parsed(table.select(range(len(names))), _lines(rows), data[len(rows) :])


def _by_arrow(data: bytes, separator: str, names: list[str]) -> pa.Table | None:
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=not data.isascii()
            ),
        )
    except pa.ArrowInvalid:
        return None


def _lines(data: bytes) -> int:
    codes = np.frombuffer(data, np.uint8)
    ends = codes == ord("\n")
    if b"\r" in data:
        ends[:-1] |= (codes[:-1] == ord("\r")) & ~ends[1:]
    return int(np.count_nonzero(ends))


def parse_carefully(
    data: bytes, further: Iterator[bytes], separator: str, names: list[str], above: int
) -> Parsed:
    """If the block's last cell is still open, it reads on in the `further` blocks."""
    lines, width, rows = lines_in(data) if data.strip() else [], len(names), []
    unread: deque[str] = deque()

    def reading_on() -> Iterator[str]:
        for block in further:
            unread.extend(lines_in(block))
            while unread:
                yield unread.popleft()

    padded = _is_padded(data, separator)
    reader = csv.reader(chain(lines, reading_on()), delimiter=separator, skipinitialspace=padded, strict=True)
    while (done := reader.line_num) < len(lines):
        try:
            row = next(reader)
        except csv.Error as error:
            if reader.line_num > done + 1 or "expected after" not in str(error):
                raise DataError(f"line {above + done + 1}: a quote opens here and is not closed") from None
            row = next(csv.reader([lines[done]], delimiter=separator, skipinitialspace=padded))
        if len(row) != width:
            if width > 1 and (is_fence(row) or not "".join(row).strip()):
                continue
            if (row and len(row) < width) or "".join(row[width:]).strip():
                raise DataError(_ragged(above + done + 1, len(row), width, separator))
            row = row[:width] or [""]
        rows.append(row)
    columns = zip(*rows, strict=True) if rows else [()] * width
    batch = pa.table([pa.array(column, pa.string()) for column in columns], names)
    return Parsed(batch, reader.line_num, "".join(unread).encode())


def _ragged(line: int, cells: int, width: int, separator: str) -> str:
    advice = (
        f"put a cell that holds {separator!r} in quotes" if cells > width else "fill in or remove the line"
    )
    return (
        f"line {line} has {plural(cells, 'cell')} under {plural(width, 'column name')}; "
        f"{advice}, or give the right --separator or --header"
    )
