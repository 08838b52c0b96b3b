"""CSV and TSV, a block at a time."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from itertools import chain

import pyarrow as pa

from kb.engine.threads import ahead, threads
from kb.model import DataError, Domain
from kb.tables.footer import without_totals
from kb.tables.layout import find_layout, without_empty_rows
from kb.tables.orange import has_flags, orange_start, read_flagged, read_orange
from kb.tables.parsing import lines_in, parse_carefully, parse_plain, parse_regular
from kb.tables.separators import first_rows, guess_separator, has_row_names, single_spaced
from kb.tables.source import SPACES, Lines, Options, Source
from kb.tables.text import Text

_MOST_PARSERS = 4  # each holds a block in memory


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
    reader = csv.reader(chain(head, lines_in(b"".join(rest))), delimiter=separator, strict=True)
    try:
        return list(reader)
    except csv.Error as error:
        raise DataError(f"line {reader.line_num}: a quote is out of place ({error})") from None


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
    """`line` counts the lines above the first block."""
    if separator == SPACES:
        separator, blocks = " ", ("".join(single_spaced(lines_in(data))).encode() for data in blocks)
    parsers = min(threads(), _MOST_PARSERS)
    with closing(ahead(lambda data: (data, parse_plain(data, separator, names)), blocks, parsers)) as parsed:
        for data, batch in parsed:
            if batch is not None:
                yield batch, Lines(data, separator, len(names))
                line += len(batch)
                continue
            while data:
                batch, lines, data = parse_regular(data, separator, names) or parse_carefully(
                    data, (each for each, _ in parsed), separator, names, line
                )
                yield batch, None
                line += lines
