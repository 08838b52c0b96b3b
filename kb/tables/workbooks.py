"""A sheet of an Excel or OpenDocument workbook."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import BinaryIO

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from kb.model import DataError, Domain
from kb.model.number import LONG
from kb.model.spelling import Vocabulary
from kb.progress import log
from kb.tables.cell_formats import percent_columns
from kb.tables.cells import cell_text, column_of
from kb.tables.footer import without_totals
from kb.tables.formulas import refuse_uncalculated
from kb.tables.layout import HEAD_ROWS, find_layout, without_empty_rows
from kb.tables.names import quoted
from kb.tables.orange import orange_start, read_orange
from kb.tables.source import Options, Source


def read_workbook(file: BinaryIO, options: Options, domains: Mapping[str, Domain]) -> Source:
    try:
        book = CalamineWorkbook.from_filelike(file)
        sheet = book.get_sheet_by_name(sheet_name(book, options.sheet), load_merged_cells=False)
        top, left = sheet.start or (0, 0)
        cells = sheet.to_python(preserve_errors=True, empty_as_none=True)
    except CalamineError as error:
        raise DataError(f"this is no workbook that can be read ({error})") from None
    refuse_uncalculated(file, sheet.name)
    rows = [[_plain(cell) for cell in row] for row in cells]
    head: list[list[str]] = [[]] * top + [list(map(cell_text, row)) for row in rows[:HEAD_ROWS]]
    if options.header is None and (above := orange_start(head)) is not None:
        return read_orange(head[:top] + [list(map(cell_text, row)) for row in rows], above, options)
    names, start = find_layout(head, options, domains)
    rows = rows[start - top :]
    # The last row may hold totals, with a share under a column of other numbers.
    signed = percent_columns(file, sheet.name, range(start, start + max(len(rows) - 1, 1)))
    columns, named, percentages = [], [], []
    for number, (name, column) in enumerate(zip_longest(names, zip(*rows, strict=True))):
        if name or any(cell is not None for cell in column):
            columns.append(column_of(column or ()))
            named.append(name or f"Unnamed: {number}")
            if left + number in signed:
                percentages.append(named[-1])
    table = without_empty_rows(pa.table(columns, named))
    return Source(
        without_totals(iter([table]), options, domains, None), rows=len(table), percentages=percentages
    )


def sheet_name(book: CalamineWorkbook, wanted: str | int | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        found = Vocabulary(names).find(str(wanted)) or numbered.get(str(wanted))
        if found is None:
            raise DataError(f"there is no sheet {wanted!r}; the sheets are {quoted(names, 12)}")
        return found
    visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    if len(visible) == 1:
        return visible[0]
    sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in visible}
    filled = [name for name, sheet in sheets.items() if sheet.height]
    tables = [name for name in filled if sheets[name].height > 1 and sheets[name].width > 1] or filled
    if not tables:
        raise DataError("the workbook is empty")
    if len(tables) > 1:
        raise DataError(f"the sheets {quoted(tables, 12)} all hold tables; choose one with --sheet")
    log.info("reading the sheet %r", tables[0])
    return tables[0]


def _plain(cell: object) -> object:
    """A sheet has one kind of number, and an error such as #DIV/0! must not pass for a blank."""
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() and abs(cell) < LONG else cell
    return cell.value if isinstance(cell, CellError) else None if cell == "" else cell
