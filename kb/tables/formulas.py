"""Finding a workbook's formulas that were never calculated, which the sheet reader shows as blanks or zeros.

Programs that write workbooks, such as openpyxl and XlsxWriter, leave the calculating to a spreadsheet.
"""

import html
import re
import zipfile
from typing import BinaryIO

from defusedxml import ElementTree

from kb.model import DataError

# The end of a formula, and the value that is saved after it.
_RESULT = re.compile(
    rb"f(?:>|\s[^<>]*/>|/>)\s*(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v>([^<]*)</(?:\w+:)?v>)?\s*</(?:\w+:)?c>"
)
_CELL = re.compile(rb"<(?:\w+:)?c\s[^>]*>")
_OPEN_CELL = re.compile(
    r'<table:table-cell(?![^>]*value-type=)[^>]*\stable:formula="(?:\w+:)?([^"]*)"[^>]*?(/>|>\s*</)'
)


def refuse_uncalculated(file: BinaryIO, sheet: str) -> None:
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        parts = archive.namelist()
        place = None
        if "xl/workbook.xml" in parts:
            place = _in_excel(archive, sheet)
        elif "content.xml" in parts:
            place = _in_open_document(archive.read("content.xml").decode(), sheet)
    if place:
        raise DataError(
            f"{place} was never calculated; open the workbook in a spreadsheet, recalculate, and save it"
        )


def excel_sheet(archive: zipfile.ZipFile, sheet: str) -> bytes:
    """The XML of the sheet with this name."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entry = next(each for each in book.iterfind(".//{*}sheet") if each.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _in_excel(archive: zipfile.ZipFile, sheet: str) -> str | None:
    book, content = ElementTree.fromstring(archive.read("xl/workbook.xml")), excel_sheet(archive, sheet)
    results = list(_RESULT.finditer(content))
    # XlsxWriter saves 0 for every formula, and asks to have them calculated on opening.
    asks = book.find("{*}calcPr[@fullCalcOnLoad]") is not None
    placeholders = asks and all(each[1] == b"0" for each in results)
    for result in results:
        if placeholders or not result[1]:
            tag = _CELL.findall(content, max(result.start() - 20_000, 0), result.start())[-1]
            if placeholders or b't="str"' not in tag:  # empty text is a result
                name = re.search(rb'\sr="(\w+)"', tag)
                return f"the formula in cell {name[1].decode()}" if name else "a formula"
    return None


def _in_open_document(content: str, sheet: str) -> str | None:
    for table in content.split("<table:table ")[1:]:
        name = re.search(r'table:name="([^"]*)"', table)
        if name and html.unescape(name[1]) == sheet and (found := _OPEN_CELL.search(table)):
            return f"the formula {html.unescape(found[1])!r}"
    return None
