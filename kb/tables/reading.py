"""Reading a whole table."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from kb.calls import public
from kb.model import Domain
from kb.tables.converting import Converter
from kb.tables.names import FILE_NAME, NOT_INPUTS, OWN_BLANKS, by_column, kinds_of
from kb.tables.opening import Readable, open_table
from kb.tables.source import DateOrder, Mark, Options


@public
def read_table(
    source: Readable,
    *,
    types: Mapping[str, str] | None = None,
    domains: Mapping[str, Domain] | None = None,
    separator: str | None = None,
    decimal: Mark | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    date_order: DateOrder | None = None,
    header: int | None = None,
    century: int | None = None,
    blank: str | Sequence[str] = (),
    units: bool | None = None,
    totals: bool | None = None,
) -> pd.DataFrame:
    """Reads a CSV, TSV, Excel, Parquet, ARFF or JSON Lines file.

    It works out the format and the columns' types, so you seldom need an option. If something can be read in
    two ways, such as the date 01/02/2024, it raises DataError and does not guess.

    >>> kb.read_table("examples/loans.csv", types={"application": "text"}).shape
    (1000, 8)

    Args:
        source: A path, an open file, or "-" for standard input.
        types: For some columns, one of number, integer, date, datetime, time, category and text.
            The others are guessed.
        domains: Reads columns by a rule file's types, such as `base.file.domains`.
        separator: What stands between cells: one character, "tab" or "space".
        decimal: The decimal mark.
        encoding: The encoding of a file that is not Unicode, such as "windows-1250".
        sheet: The sheet of a workbook, by name or by number from 1.
        date_order: How to read a date such as 01/02/2024.
        header: The row that holds the column names, from 1, or 0 if none does.
        century: The first of the hundred years that two-digit years stand for.
        blank: Further words that mean "missing".
        units: Whether the row under the names holds units.
        totals: Whether the last row holds totals.

    Returns:
        A pandas DataFrame.
    """
    options = Options(separator, decimal, encoding, sheet, date_order, header, century, blank, units, totals)
    with open_table(source, options, domains or {}) as opened:
        first = next(opened.source.batches)
        names = first.column_names
        converter = Converter(opened.source, options, by_column(domains or {}, names), kinds_of(types, names))
        frame = converter.frame(pa.concat_tables([first, *opened.source.batches]), names)
    if opened.source.aside:
        frame.attrs[NOT_INPUTS] = list(opened.source.aside)
    if options.blank:
        frame.attrs[OWN_BLANKS] = list(options.blank)
    if domains and isinstance(source, str | os.PathLike) and source != "-":
        frame.attrs[FILE_NAME] = Path(source).name
    return frame
