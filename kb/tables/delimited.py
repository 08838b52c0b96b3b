"""CSV and TSV, a block at a time.

Arrow parses a block that has one full row on each line. Any other block goes to Python's csv module,
which is slower but strict about quotes and knows the line of each fault.
"""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, pairwise
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from kb.engine.threads import in_threads, threads
from kb.model import DataError, Domain
from kb.model.spelling import plural
from kb.tables.footer import without_totals
from kb.tables.layout import find_layout, is_fence, without_empty_rows
from kb.tables.orange import has_flags, orange_start, read_flagged, read_orange
from kb.tables.separators import first_rows, guess_separator, has_row_names, single_spaced
from kb.tables.source import SPACES, Options, Source

BLOCK = 1 << 22  # characters
_PIECE = 1 << 19  # bytes that are worth a thread


def read_delimited(
    head: str, stream: TextIO, options: Options, domains: Mapping[str, Domain], suffix: str, rewinds: bool
) -> Source:
    """`head` is whole lines from the start of the text, and `stream` is the rest. A pipe never rewinds."""
    lines = io.StringIO(head, newline="").readlines()
    told = re.fullmatch(r'"?sep=([ -~\t])"?[,;\t]*[\r\n]*', lines[0]) if lines else None
    if told:
        lines[0] = "\n"
    if options.separator in (None, SPACES) and has_row_names(lines):
        lines[0], options = f'"" {lines[0]}', replace(options, separator=SPACES)
    separator = options.separator or (told[1] if told else guess_separator(lines, domains))
    rows, ends = first_rows(lines, separator)
    if options.header is None and rows and has_flags(rows[0]):
        return read_flagged(_all_rows(chain(lines, stream), separator), options)
    if options.header is None and separator != SPACES and (top := orange_start(rows, suffix)) is not None:
        return read_orange(_all_rows(chain(lines, stream), separator), top, options)
    names, start = find_layout(rows, options, domains)
    above, mark = ends[start - 1] if start else 0, stream.tell() if rewinds else None

    def blocks() -> Iterator[pa.Table]:
        if mark is not None:
            stream.seek(mark)
        return _blocks("".join(lines[above:]), stream, separator, names, above)

    batches = without_totals(map(without_empty_rows, blocks()), options, domains, blocks if rewinds else None)
    return Source(batches, semicolons=separator == ";")


def _all_rows(lines: Iterator[str], separator: str) -> list[list[str]]:
    reader = csv.reader(lines, delimiter=separator, strict=True)
    try:
        return list(reader)
    except csv.Error as error:
        raise DataError(f"line {reader.line_num}: a quote is out of place ({error})") from None


def _blocks(text: str, stream: TextIO, separator: str, names: list[str], line: int) -> Iterator[pa.Table]:
    spaced, separator = separator == SPACES, " " if separator == SPACES else separator
    while True:
        more = stream.read(BLOCK)
        final = len(more) < BLOCK
        text = (text + more).rstrip("\r\n") + "\n" if final else text + more + stream.readline()
        if spaced:
            text = "".join(single_spaced(io.StringIO(text, newline="")))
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
    closed = b'"' not in data and data.endswith(b"\n")
    returns = b"\r" in data
    tables = in_threads(lambda piece: _parse_piece(piece, separator, names, closed, returns), pieces)
    return None if any(table is None for table in tables) else pa.concat_tables(tables)


def _parse_piece(
    data: memoryview | bytes, separator: str, names: list[str], closed: bool, returns: bool
) -> pa.Table | None:
    """`closed` says that no cell can be left open, and `returns` that lines may end in a carriage return."""
    if not closed:  # one more row at the end shows whether the last line closed its quotes
        data = b"".join([data, f'""{separator * (len(names) - 1)}\n'.encode()])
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
    if len(table) != _lines(data, returns):
        return None
    return table if closed else table.slice(0, len(table) - 1)


def _lines(data: memoryview | bytes, returns: bool) -> int:
    codes = np.frombuffer(data, np.uint8)
    ends = codes == ord("\n")
    if returns:
        ends[:-1] |= (codes[:-1] == ord("\r")) & ~ends[1:]
    return int(np.count_nonzero(ends))


def _parse_carefully(
    text: str, stream: TextIO, separator: str, names: list[str], above: int
) -> tuple[pa.Table, int]:
    """The block's rows, reading on if its last cell is still open, and how many lines that took."""
    lines, width, rows = io.StringIO(text, newline="").readlines(), len(names), []
    padded = _is_padded(text.encode(), separator)
    reader = csv.reader(
        chain(lines, iter(stream.readline, "")), delimiter=separator, skipinitialspace=padded, strict=True
    )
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
