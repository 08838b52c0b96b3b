"""Writing a table batch by batch, as CSV, Parquet or Excel. A file appears only once it is whole."""

import io
import sys
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kb.engine.columns import widened
from kb.engine.threads import ahead, alongside
from kb.files import StrPath, replacing
from kb.model import Domain, KbError, OptionError
from kb.model.spelling import printable, read_number, spell_number
from kb.tables.cells import cell_text, characters, has_any, in_one_piece
from kb.tables.escaping import escaped
from kb.tables.names import by_column
from kb.tables.source import Lines

_SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_LENGTH = 1_048_576, 16_384, 32_767
_SAMPLE = 1000
_DICTIONARY = 1 << 16  # bytes; a Parquet column with more distinct values is written sooner without one


class Batch(NamedTuple):
    cells: pa.Table
    came_as: Lines | None = None  # the text of its first columns, which is sooner copied than put together


def output_format(path: StrPath | None) -> str:
    suffix = Path(path or "").suffix.lower() or ".csv"
    if suffix not in _SUFFIXES:
        raise OptionError(f"cannot write a table as {suffix}; end the name in {', '.join(_SUFFIXES)}")
    return suffix


def write_batches(
    batches: Iterable[Batch],
    path: StrPath | None,
    domains: Mapping[str, Domain] | None = None,
    raw: bool = False,
) -> None:
    """Write one or more batches in the format of the path's suffix, or as CSV on standard output.

    `domains` tell a workbook which text is numbers. `raw` leaves formulas in CSV unescaped.
    """
    suffix = output_format(path)
    if path is None:
        _print_csv(batches, raw)
        return
    with replacing(path) as scratch:
        if suffix == ".parquet":
            _write_parquet((each.cells for each in batches), scratch)
        elif suffix == ".xlsx":
            _write_workbook((each.cells for each in batches), scratch, domains or {})
        else:
            separator = "\t" if suffix == ".tsv" else ","
            with scratch.open("wb") as file:
                alongside(
                    lambda batch: file.writelines(_csv_lines(batch, separator, raw)), _with_header(batches)
                )


def _print_csv(batches: Iterable[Batch], raw: bool) -> None:
    for block in chain.from_iterable(ahead(lambda batch: _csv_lines(batch, ",", raw), _with_header(batches))):
        if sys.stdout.isatty():
            sys.stdout.write("\n".join(map(printable, bytes(block).decode().split("\n"))))
        elif hasattr(sys.stdout, "buffer"):
            sys.stdout.buffer.write(block)
        else:
            sys.stdout.write(bytes(block).decode())
    sys.stdout.flush()


def _with_header(batches: Iterable[Batch]) -> Iterator[Batch]:
    for number, batch in enumerate(batches):
        if not number:
            yield Batch(pa.table({name: [name] for name in batch.cells.column_names}))
        if len(batch.cells):
            yield batch


def _csv_lines(batch: Batch, separator: str, raw: bool) -> list[memoryview]:
    """Arrow's own writer would put every piece of text in quotes, and cells should leave as they came."""
    columns, lines = list(map(in_one_piece, batch.cells.columns)), batch.came_as
    if lines and (copied := _copied(lines, columns[: lines.columns], separator, raw)) is not None:
        results = (_csv_cells(column, separator, raw) for column in columns[lines.columns :])
        return [characters(_joined([copied, *results], separator)), memoryview(b"\n")]
    cells = [_csv_cells(column, separator, raw) for column in columns]
    cells[-1] = _joined([cells[-1], "\n"], "")
    return [characters(_joined(cells, separator))]


def _joined(columns: list[Any], separator: str) -> pa.Array:
    return pc.binary_join_element_wise(*columns, separator, null_handling="replace")


def _copied(lines: Lines, columns: list[pa.Array], separator: str, raw: bool) -> pa.Array | None:
    """The lines, all but the first with a line break in front. None if some cell cannot stay as it is."""
    data, quoted, parted_so = lines.data, b'"' in lines.data, lines.separator == separator
    if quoted and not parted_so:
        return None
    if (quoted or not parted_so) and any(_needs_quotes(column, separator) for column in columns):
        return None
    if not raw and any(escaped(column) is not column for column in columns):
        return None
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if quoted or not parted_so:
        data = data.translate(bytes.maketrans(lines.separator.encode(), separator.encode()), delete=b'"')
    edges = np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))).astype(np.int32)
    return pa.StringArray.from_buffers(len(edges) - 1, pa.py_buffer(edges), pa.py_buffer(data))


def _csv_cells(column: pa.Array, separator: str, raw: bool) -> pa.Array:
    if column.type == pa.float64() and 2 * len(column[:_SAMPLE].unique()) < min(len(column), _SAMPLE):
        column = column.dictionary_encode()  # confidences repeat, and spelling a float is slow
    if pa.types.is_dictionary(column.type):
        return _csv_cells(column.dictionary, separator, raw).take(column.indices)
    text = _text(column) if raw else escaped(_text(column))
    if not _needs_quotes(text, separator):
        return text
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, f'[{separator}"\r\n]'), quoted, text)


def _needs_quotes(text: pa.Array, separator: str) -> bool:
    return has_any(text, f'{separator}"\r\n')


def _text(column: pa.Array) -> pa.Array:
    try:
        if pa.types.is_timestamp(column.type):
            column = pc.cast(column, pa.timestamp("s", column.type.tz))
    except pa.ArrowInvalid:
        pass  # it has fractions of a second, and keeps them
    try:
        if not pa.types.is_duration(column.type):
            return pc.cast(column, pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        pass  # lists, records and raw bytes
    return pa.array(map(cell_text, column.to_pylist()), pa.string())


def _write_parquet(batches: Iterator[pa.Table], path: Path) -> None:
    import pyarrow.parquet as pq

    first = next(batches)
    with (
        path.open("wb") as file,
        pq.ParquetWriter(file, first.schema, dictionary_pagesize_limit=_DICTIONARY) as writer,
    ):
        alongside(writer.write_table, (_alike(each, first) for each in chain([first], batches)))


def _alike(batch: pa.Table, first: pa.Table) -> pa.Table:
    for ours, theirs in zip(batch.schema, first.schema, strict=True):
        if ours.type != theirs.type:
            raise KbError(f"{ours.name!r} has values that no one Parquet type holds exactly; write .csv")
    return batch


def _write_workbook(batches: Iterator[pa.Table], path: Path, domains: Mapping[str, Domain]) -> None:
    import xlsxwriter

    first, line = next(batches), 0
    types = list(map(by_column(domains, first.column_names).get, first.column_names))
    with TemporaryDirectory() as folder:
        packed = io.BytesIO()  # the library cannot close a zip file on a full disk
        book = xlsxwriter.Workbook(packed, {"constant_memory": True, "tmpdir": folder})
        sheet = book.add_worksheet()
        styles = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}
        styles = {kind: book.add_format({"num_format": form}) for kind, form in styles.items()}
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        for place, name in enumerate(first.column_names[:_SHEET_COLUMNS]):
            sheet.set_column(place, place, min(max(len(name) + 2, 12), 40))
            sheet.write_string(0, place, name, bold)
        try:
            for batch in chain([first], batches):
                if line + len(batch) >= _SHEET_ROWS or batch.num_columns > _SHEET_COLUMNS:
                    raise KbError(
                        f"a sheet holds {_SHEET_ROWS - 1:,} rows of {_SHEET_COLUMNS:,} columns at most; "
                        "write .csv or .parquet"
                    )
                for row in zip(*map(_sheet_cells, batch.columns, types), strict=True):
                    line += 1
                    for place, cell in enumerate(row):
                        _write_cell(sheet, line, place, cell, styles)
        except BaseException:
            sheet.row_data_fh.close()
            raise
        try:
            book.close()
        except xlsxwriter.exceptions.XlsxFileError as error:
            raise KbError(f"cannot write the workbook: {error}") from None
    path.write_bytes(packed.getbuffer())


def _sheet_cells(column: pa.ChunkedArray, domain: Domain | None) -> list[Any]:
    """Text becomes numbers only if nothing is lost. 1.10 may be a code, unless the rules read a number."""
    cells: list[Any] = (
        widened(column.to_numpy()).tolist() if column.type == pa.float32() else column.to_pylist()
    )
    if column.type != pa.string():
        return cells
    numbers = {}
    for cell in filter(None, set(cells)):
        numbers[cell] = number = read_number(cell)
        if domain is None:
            digits = cell.removesuffix(".0")  # as programs write a whole number
        else:
            digits = cell.rstrip("0").removesuffix(".") if domain.numeric and "." in cell else cell
        if number is None or len(cell) > 15 or spell_number(number) != digits:
            return cells
    return list(map(numbers.get, cells))


def _write_cell(sheet: Any, line: int, place: int, cell: object, styles: dict[Any, Any]) -> None:
    if cell is None or cell == "" or cell != cell:
        return
    if isinstance(cell, bool):
        sheet.write_boolean(line, place, cell)
    elif isinstance(cell, int | float | Decimal) and abs(float(cell)) < (
        1e308 if isinstance(cell, float) else 1e15
    ):
        sheet.write_number(line, place, cell)
    elif isinstance(cell, date) and cell.year > 1900 and getattr(cell, "tzinfo", None) is None:
        sheet.write_datetime(line, place, cell, styles[datetime if isinstance(cell, datetime) else date])
    elif isinstance(cell, time) and cell.tzinfo is None:
        sheet.write_datetime(line, place, cell, styles[time])
    elif len(text := cell_text(cell)) <= _CELL_LENGTH:
        sheet.write_string(line, place, text)  # never a formula or a link, whatever it starts with
    else:
        raise KbError(f"row {line} has a cell too long for a sheet; write .csv or .parquet")
