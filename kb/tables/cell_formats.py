"""Finding the cells that a workbook shows as percentages, which the sheet reader gives as plain numbers."""

import re
import zipfile
from typing import BinaryIO

from defusedxml import ElementTree

from kb.tables.formulas import excel_sheet

_BUILT_IN = ("9", "10")  # Excel's formats 0% and 0.00%
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # in a format; a percent sign here does not scale the number
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def percent_columns(file: BinaryIO, sheet: str, rows: range) -> set[int]:
    """The columns that show a percentage in one of these rows. Both count from 0."""
    if not zipfile.is_zipfile(file):
        return set()
    with zipfile.ZipFile(file) as archive:
        parts = archive.namelist()
        if "xl/workbook.xml" in parts and "xl/styles.xml" in parts:
            return _in_excel(archive, sheet, rows)
        if "content.xml" in parts:
            return _in_open_document(archive.read("content.xml"), sheet, rows)
    return set()


def _in_excel(archive: zipfile.ZipFile, sheet: str, rows: range) -> set[int]:
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    custom = styles.iterfind("{*}numFmts/{*}numFmt")
    formats = {each.get("numFmtId") for each in custom if "%" in _LITERAL.sub("", each.get("formatCode", ""))}
    formats.update(_BUILT_IN)
    shown = [
        n for n, each in enumerate(styles.iterfind("{*}cellXfs/{*}xf")) if each.get("numFmtId") in formats
    ]
    if not shown:
        return set()
    # A cell that has one of those styles, and is not empty.
    cell = rf'<(?:\w+:)?c(?=[^>]*\ss="(?:{"|".join(map(str, shown))})")[^>]*\sr="([A-Z]+)(\d+)"[^>]*(?<!/)>'
    found = re.findall(cell.encode(), excel_sheet(archive, sheet))
    return set(map(_column_number, {letters for letters, row in found if int(row) - 1 in rows}))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * int(26**place) for place, letter in enumerate(letters[::-1])) - 1


def _in_open_document(content: bytes, sheet: str, rows: range) -> set[int]:
    columns: set[int] = set()
    if b'value-type="percentage"' not in content:
        return columns
    tables = ElementTree.fromstring(content).iter(f"{_TABLE}table")
    number = 0
    for row in next(each for each in tables if each.get(f"{_TABLE}name") == sheet).iter(f"{_TABLE}table-row"):
        column = 0
        for cell in row:
            width = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            if number in rows and cell.get(_TYPE) == "percentage":
                columns.update(range(column, column + width))
            column += width
        number += int(row.get(f"{_TABLE}number-rows-repeated", 1))
    return columns
