"""Weka's ARFF, dense or sparse. Nominal attributes keep their declared values and order."""

import io
import re
from datetime import UTC, datetime
from functools import partial

import pyarrow as pa

from kb.model import DataError
from kb.tables.attributes import Attribute, Cells, Read, declared_table, keep_text, read_numbers
from kb.tables.columns import BadCell
from kb.tables.dates import DateReader, century_advice, year_within
from kb.tables.source import Options, Source

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_SPECIAL = re.compile(r"""['"{%\s]""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
# The letters of Java's SimpleDateFormat, as `strptime` has them.
_DATE_FIELDS = {
    "yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j", "EEEE": "%A",
    "E": "%a", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "z": "%Z", "Z": "%z",
    "X": "%z",
}  # fmt: skip


def read_arff(text: str, options: Options) -> Source:
    attributes: list[Attribute] = []
    rows: dict[int, Cells] = {}
    in_data = False
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        tokens = _tokens(line.strip())
        try:
            if tokens and in_data:
                rows[number] = [
                    None if cell in ("?", "") else _unquoted(cell) for cell in _row(tokens, attributes)
                ]
            elif tokens and tokens[0].lower() == "@attribute":
                attributes.append(_attribute(tokens[1:], options))
            elif tokens and tokens[0].lower() == "@data":
                in_data = True
            elif tokens and tokens[0].lower() != "@relation":
                raise DataError(f"expected @attribute or @data, not {tokens[0]!r}")
        except DataError as error:
            raise DataError(f"line {number}: {error}") from None
    if not attributes or not in_data:
        raise DataError("an ARFF file needs @attribute lines and then @data")
    return declared_table(attributes, rows, options)


def _tokens(line: str) -> list[str]:
    if line and not _SPECIAL.search(line):
        return line.removesuffix(",").split(",")
    return [token for token in _TOKEN.findall(line) if token[0] != "%"]


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])


def _attribute(tokens: list[str], options: Options) -> Attribute:
    if len(tokens) < 2:
        raise DataError("an attribute needs a name and a type")
    name, kind = _unquoted(tokens[0]), tokens[1].lower()
    if kind == "{" and tokens[-1] == "}":
        return Attribute(name, None, list(map(_unquoted, tokens[2:-1])))
    if kind in ("numeric", "real", "integer"):
        return Attribute(name, read_numbers)
    if kind == "string":
        return Attribute(name, keep_text)
    if kind == "date":
        return Attribute(name, _date_reader(" ".join(map(_unquoted, tokens[2:])), options))
    raise DataError(f"the type of {name!r} must be numeric, string, date or {{values}}")


def _date_reader(pattern: str, options: Options) -> Read:
    def field(found: re.Match[str]) -> str:
        if not found[2]:
            return "%%" if found[0] == "%" else found[1].replace("%", "%%") or "'"
        if form := _DATE_FIELDS.get(found[0]) or _DATE_FIELDS.get(found[2]):
            return form
        raise DataError(f"{found[0]!r} in the date format {pattern!r} is not read; use yyyy, MM and dd")

    if not pattern:
        return DateReader(options.date_order, options.century).read
    form = re.sub(r"'([^']*)'|([A-Za-z])\2*|%", field, pattern)
    if "%y" not in form.lower():  # a time of day, or a day of any year
        return keep_text
    return partial(_read_dates, pattern=pattern, form=form, century=options.century)


def _read_dates(text: pa.Array, pattern: str, form: str, century: int | None) -> pa.Array:
    cells = text.to_pylist()
    moments: dict[str, datetime] = {}
    for cell in filter(None, dict.fromkeys(cells)):
        try:
            moment = datetime.strptime(cell, form)
            if "%y" in form and century:
                moment = moment.replace(year=year_within(moment.year, century))
        except (ValueError, re.error):
            raise BadCell(f"{cell!r} is no date of the form {pattern}", cells.index(cell)) from None
        if "%y" in form and not century:
            raise BadCell(century_advice(cell, moment), cells.index(cell))
        moments[cell] = (moment.astimezone(UTC) if moment.tzinfo else moment).replace(microsecond=0)
    return pa.array(map(moments.get, cells), pa.timestamp("ms"))


def _row(tokens: list[str], attributes: list[Attribute]) -> list[str]:
    if "{" in tokens[1:]:
        raise DataError("a row's {weight} is not read; put the weights in an attribute")
    if tokens[0] == "{" and tokens[-1] == "}" and len(tokens) % 2 == 0:
        given = dict(zip(tokens[1:-1:2], tokens[2:-1:2], strict=True))
        row = [
            given.pop(str(n), repr(each.values[0]) if each.values else "0")
            for n, each in enumerate(attributes)
        ]
        if given:
            raise DataError(f"there is no attribute number {next(iter(given))!r}")
        return row
    return tokens
