"""CSV and TSV, a block at a time.

Arrow parses a block that has one full row on each line. Any other block goes to Python's csv module,
which is slower but strict about quotes and knows the line of each fault.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from kb.engine.threads import in_threads, threads
from kb.model import DataError
from kb.model.spelling import plural
from kb.tables.layout import HEAD_ROWS, find_layout, is_fence, without_empty_rows, without_totals
from kb.tables.source import Options, Source

BLOCK = 1 << 22  # characters
_PIECE = 1 << 19  # bytes that are worth a thread
_SEPARATORS = "\t;|,"  # where several fit, the comma is the likeliest to be part of a cell


def read_delimited(head: str, stream: TextIO, options: Options) -> Source:
    """`head` is whole lines from the start of the text, and `stream` is the rest."""
    lines = io.StringIO(head, newline="").readlines()
    told = re.fullmatch(r'"?sep=([ -~\t])"?[,;\t]*[\r\n]*', lines[0]) if lines else None
    if told:
        lines[0] = "\n"
    separator = options.separator or (told[1] if told else _guess_separator(lines))
    rows, ends = _first_rows(lines, separator)
    names, start = find_layout(rows, options.header)
    above = ends[start - 1] if start else 0
    blocks = _blocks("".join(lines[above:]), stream, separator, names, above)
    return Source(without_totals(map(without_empty_rows, blocks)), semicolons=separator == ";")


def _first_rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, leniently read, and the line on which each ends."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    try:
        for row in islice(reader, HEAD_ROWS):
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:
        pass  # the full reading names the line
    return rows, ends


def _guess_separator(lines: list[str]) -> str:
    """The separator that gives the most rows one number of cells."""

    def fit(separator: str) -> tuple[int, int]:
        if not any(separator in line for line in lines):
            return 0, 0
        rows = [row for row in _first_rows(lines, separator)[0] if any(row)]
        split = Counter(len(row) for row in rows if len(row) > 1)
        if not split or (len(rows[0]) == 1 and 2 * split.total() <= len(rows) and max(split.values()) < 20):
            return 0, 0
        # A header of several names outweighs rows that lack cells; those are an error later.
        return max(split.values()), len(rows[0]) > 1

    fits = {separator: fit(separator) for separator in _SEPARATORS}
    return max(fits, key=fits.__getitem__)


def _blocks(text: str, stream: TextIO, separator: str, names: list[str], line: int) -> Iterator[pa.Table]:
    while True:
        more = stream.read(BLOCK)
        final = len(more) < BLOCK
        text = (text + more).rstrip("\r\n") + "\n" if final else text + more + stream.readline()
        batch = _parse_plain(text.encode(), separator, names)
        if batch is None:
            batch, lines = _parse_carefully(text if text.strip() else "", stream, separator, names, line)
        else:
            lines = len(batch)
        yield batch
        if final:
            return
        text, line = "", line + lines


def _is_padded(data: bytes, separator: str) -> bool:
    """Whether spaces stand between a separator and an opening quote, which Arrow would take for text."""
    if b'"' not in data:
        return False
    codes, mark = np.frombuffer(data, np.uint8), re.escape(separator)
    spaced = ((codes[:-1] == ord(" ")) & (codes[1:] == ord('"'))).any()
    return bool(spaced and re.search(rf'{mark} +"([^"{mark}\r\n]|"[{mark}\r\n])'.encode(), data))


def _parse_plain(data: bytes, separator: str, names: list[str]) -> pa.Table | None:
    """The block's rows, parsed in a few pieces at once."""
    count = min(threads(), len(data) // _PIECE + 1)
    ends = sorted({data.find(b"\n", len(data) * n // count) + 1 or len(data) for n in range(1, count + 1)})
    pieces = [memoryview(data)[start:end] for start, end in pairwise([0, *ends])]
    tables = in_threads(lambda piece: _parse_piece(piece, separator, names), pieces)
    return None if any(table is None for table in tables) else pa.concat_tables(tables)


def _parse_piece(piece: memoryview, separator: str, names: list[str]) -> pa.Table | None:
    # One more row at the end shows whether the last line closed its quotes.
    data = b"".join([piece, f'""{separator * (len(names) - 1)}\n'.encode()])
    if _is_padded(data, separator):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    lines = _lines(data)
    return table.slice(0, lines - 1) if len(table) == lines else None


def _lines(data: bytes) -> int:
    codes = np.frombuffer(data, np.uint8)
    ends = codes == ord("\n")
    if b"\r" in data:
        ends[:-1] |= (codes[:-1] == ord("\r")) & ~ends[1:]
    return int(np.count_nonzero(ends))


def _parse_carefully(
    text: str, stream: TextIO, separator: str, names: list[str], above: int
) -> tuple[pa.Table, int]:
    """The block's rows, reading on if its last cell is still open, and how many lines that took."""
    lines, width, rows = io.StringIO(text, newline="").readlines(), len(names), []
    padded = _is_padded(text.encode(), separator)
    reader = csv.reader(chain(lines, stream), delimiter=separator, skipinitialspace=padded, strict=True)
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
    return pa.table([pa.array(column, pa.string()) for column in columns], names), reader.line_num


def _ragged(line: int, cells: int, width: int, separator: str) -> str:
    advice = (
        f"put a cell that holds {separator!r} in quotes" if cells > width else "fill in or remove the line"
    )
    return (
        f"line {line} has {plural(cells, 'cell')} under {plural(width, 'column name')}; "
        f"{advice}, or give the right --separator or --header"
    )
