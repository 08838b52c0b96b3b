"""Opening a table file of any format, told by its content."""

import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa

from kb.files import StrPath
from kb.model import DataError, Domain, OptionError
from kb.tables.delimited import read_delimited
from kb.tables.layout import checked_names
from kb.tables.source import Options, Source
from kb.tables.text import Text

Readable = StrPath | IO[bytes] | IO[str]

PARQUET_CELLS = 1 << 21  # in a batch


class Opened(NamedTuple):
    source: Source
    size: int | None  # in bytes, unless it is a pipe
    position: Callable[[], int]


@contextmanager
def open_table(file: Readable, options: Options, domains: Mapping[str, Domain]) -> Iterator[Opened]:
    """The table in a file, an open file, or "-" for standard input. Errors about it get its name.

    A rule file's `domains` help to tell names from records, and records from totals.
    """
    if isinstance(file, str | os.PathLike) and Path(file).suffix == ".names":
        file = Path(file).with_suffix(".data")  # the rows of C4.5's pair
    named = isinstance(file, str | os.PathLike)
    name = "standard input" if file == "-" else str(file if named else getattr(file, "name", "the table"))
    try:
        with ExitStack() as stack:
            raw = _bytes(file, stack)
            size = os.path.getsize(name) if named and os.path.isfile(name) else None
            yield Opened(_source(raw, Path(name), options, domains, stack), size, raw.tell)
    except UnicodeError as error:
        raise DataError(
            f"{name} is not {options.encoding or 'UTF-8'} text ({_around(error)}); give its encoding with "
            "--encoding, such as windows-1252 (Western Europe) or windows-1250 (Central Europe)"
        ) from None
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"{name} cannot be read: {error}") from None
    except DataError as error:
        raise DataError(f"{name}: {error}") from None


def _bytes(file: Readable, stack: ExitStack) -> Any:
    """A binary stream that can peek."""
    if isinstance(file, str | os.PathLike) and file != "-":
        return stack.enter_context(open(file, "rb"))
    stream: Any = getattr(sys.stdin, "buffer", sys.stdin) if file == "-" else file
    if not hasattr(stream, "read"):
        raise OptionError(f"a table is read from a path or an open file, not from {type(file).__name__}")
    if hasattr(stream, "peek"):
        return stream
    content = stream.read()
    return io.BufferedReader(io.BytesIO(content.encode() if isinstance(content, str) else content))


def _source(
    raw: Any, path: Path, options: Options, domains: Mapping[str, Domain], stack: ExitStack
) -> Source:
    suffix, rewinds = path.suffix.lower(), raw.seekable()
    if raw.peek(2).startswith(b"\x1f\x8b"):
        raw = stack.enter_context(gzip.GzipFile(fileobj=raw))
    start = raw.peek(64)[:64]
    if suffix == ".parquet" or start.startswith(b"PAR1\x15"):
        return _parquet(raw if raw.seekable() else io.BytesIO(raw.read()))
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from kb.tables.workbooks import read_workbook

        return read_workbook(io.BytesIO(raw.read()), options, domains)
    text = Text(raw, options.encoding, rewinds, stack)
    head = text.head
    if suffix == ".arff" or re.match(r"(\s*+%[^\r\n]*+)*+\s*@relation\b", head, re.IGNORECASE):
        from kb.tables.arff import read_arff

        return read_arff(text.whole(), options)
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*+(\[\s*+)?\{\s*"', head):
        from kb.tables.json_lines import read_json

        return read_json(text.whole())
    if suffix in (".data", ".test", ".cases") and options.header is None and options.separator is None:
        from kb.tables.c45 import attributes_beside, read_c45

        if attributes := attributes_beside(path, options):
            return read_c45(text.whole(), attributes, options)
    return read_delimited(text, options, domains, suffix)


def _parquet(raw: IO[bytes]) -> Source:
    import pyarrow.parquet as pq

    with _damage_named():
        file = pq.ParquetFile(raw, buffer_size=1 << 16, pre_buffer=False)
    kept = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    names = checked_names(kept)

    def batches() -> Iterator[pa.Table]:
        if not file.metadata.num_rows:
            yield file.schema_arrow.empty_table().select(kept).rename_columns(names)
        with _damage_named():
            for batch in file.iter_batches(PARQUET_CELLS // (len(names) + 4) + 1, use_threads=False):
                yield pa.table([batch.column(name) for name in kept], names)

    return Source(batches(), typed=True, rows=file.metadata.num_rows)


@contextmanager
def _damage_named() -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowInvalid) as error:
        raise DataError(f"this is no Parquet file, or a damaged one ({str(error).strip()})") from None


def _around(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return str(error)
    return f"see {error.object[max(error.start - 12, 0) : error.end + 12]!r}".replace("see b", "see ")
