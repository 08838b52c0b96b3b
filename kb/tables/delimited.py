"""CSV and TSV, a block at a time.

Arrow parses a block that has one full row on each line. Any other block goes to Python's csv module,
which is slower but strict about quotes and knows the line of each fault.
"""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.csv

from kb.engine.threads import ahead
from kb.model import DataError, Domain
from kb.model.spelling import plural
from kb.tables.footer import without_totals
from kb.tables.layout import find_layout, is_fence, without_empty_rows
from kb.tables.orange import has_flags, orange_start, read_flagged, read_orange
from kb.tables.separators import first_rows, guess_separator, has_row_names, single_spaced
from kb.tables.source import SPACES, Lines, Options, Source
from kb.tables.text import Text


def read_delimited(text: Text, options: Options, domains: Mapping[str, Domain], suffix: str) -> Source:
    lines = io.StringIO(text.head, newline="").readlines()
    told = re.fullmatch(r'"?sep=([ -~\t])"?[,;\t]*[\r\n]*', lines[0]) if lines else None
    if told:
        lines[0] = "\n"
    if options.separator in (None, SPACES) and has_row_names(lines):
        lines[0], options = f'"" {lines[0]}', replace(options, separator=SPACES)
    separator = options.separator or (told[1] if told else guess_separator(lines, domains))
    rows, ends = first_rows(lines, separator)
    if options.header is None and rows and has_flags(rows[0]):
        return read_flagged(_all_rows(lines, text.rest(), separator), options)
    if options.header is None and separator != SPACES and (top := orange_start(rows, suffix)) is not None:
        return read_orange(_all_rows(lines, text.rest(), separator), top, options)
    names, start = find_layout(rows, options, domains)
    above = ends[start - 1] if start else 0
    latest: deque[tuple[pa.Table, Lines | None]] = deque(maxlen=2)  # the search for totals holds one back

    def blocks() -> Iterator[pa.Table]:
        data = _blocks("".join(lines[above:]).encode(), text.rest())
        for batch, came_as in _batches(data, separator, names, above):
            latest.append((batch, came_as))
            yield batch

    def lines_of(batch: pa.Table) -> Lines | None:
        return next((came_as for parsed, came_as in latest if parsed is batch), None)

    again = blocks if text.rewinds else None
    batches = without_totals(map(without_empty_rows, blocks()), options, domains, again)
    return Source(batches, semicolons=separator == ";", lines_of=lines_of)


def _all_rows(head: list[str], rest: Iterator[bytes], separator: str) -> list[list[str]]:
    reader = csv.reader(chain(head, _split(b"".join(rest))), delimiter=separator, strict=True)
    try:
        return list(reader)
    except csv.Error as error:
        raise DataError(f"line {reader.line_num}: a quote is out of place ({error})") from None


def _split(data: bytes) -> list[str]:
    return io.StringIO(data.decode(), newline="").readlines()


def _blocks(head: bytes, rest: Iterator[bytes]) -> Iterator[bytes]:
    """At least one. The last has no empty lines at its end."""
    block = head + next(rest, b"")
    for following in rest:
        yield block
        block = following
    yield block.rstrip(b"\r\n") + b"\n"


def _batches(
    blocks: Iterator[bytes], separator: str, names: list[str], line: int
) -> Iterator[tuple[pa.Table, Lines | None]]:
    if separator == SPACES:
        separator, blocks = " ", ("".join(single_spaced(_split(data))).encode() for data in blocks)
    parsed = ahead(lambda data: (data, _parse_plain(data, separator, names)), blocks)
    for data, batch in parsed:
        if batch is not None:
            yield batch, Lines(data, separator, len(names))
            line += len(batch)
            continue
        while data:
            batch, lines, data = _parse_carefully(data, (each for each, _ in parsed), separator, names, line)
            yield batch, None
            line += lines


def _is_padded(data: bytes, separator: str) -> bool:
    """Whether spaces stand between a separator and an opening quote, which Arrow would take for text."""
    if b'"' not in data:
        return False
    codes, mark = np.frombuffer(data, np.uint8), re.escape(separator)
    spaced = ((codes[:-1] == ord(" ")) & (codes[1:] == ord('"'))).any()
    return bool(spaced and re.search(rf'{mark} +"([^"{mark}\r\n]|"[{mark}\r\n])'.encode(), data))


def _parse_plain(data: bytes, separator: str, names: list[str]) -> pa.Table | None:
    closed = b'"' not in data and data.endswith(b"\n")  # so no cell can be left open
    if not closed:  # one more row at the end shows whether the last line closed its quotes
        data += f'""{separator * (len(names) - 1)}\n'.encode()
        if _is_padded(data, separator):
            return None
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=not data.isascii()
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != _lines(data):
        return None
    return table if closed else table.slice(0, len(table) - 1)


def _lines(data: bytes) -> int:
    codes = np.frombuffer(data, np.uint8)
    ends = codes == ord("\n")
    if b"\r" in data:
        ends[:-1] |= (codes[:-1] == ord("\r")) & ~ends[1:]
    return int(np.count_nonzero(ends))


def _parse_carefully(
    data: bytes, further: Iterator[bytes], separator: str, names: list[str], above: int
) -> tuple[pa.Table, int, bytes]:
    """The block's rows and how many lines they took.

    If its last cell is still open, it reads on in the `further` blocks, and returns what it left of them too.
    """
    lines, width, rows = _split(data) if data.strip() else [], len(names), []
    unread: deque[str] = deque()

    def reading_on() -> Iterator[str]:
        for block in further:
            unread.extend(_split(block))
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
    return batch, reader.line_num, "".join(unread).encode()


def _ragged(line: int, cells: int, width: int, separator: str) -> str:
    advice = (
        f"put a cell that holds {separator!r} in quotes" if cells > width else "fill in or remove the line"
    )
    return (
        f"line {line} has {plural(cells, 'cell')} under {plural(width, 'column name')}; "
        f"{advice}, or give the right --separator or --header"
    )
