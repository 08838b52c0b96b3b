"""Weka's ARFF, dense or sparse. Nominal attributes keep their declared values and order."""

import io
import re
from typing import NamedTuple

import pyarrow as pa

from kb.model import DataError
from kb.model.spelling import did_you_mean, plural
from kb.tables.columns import BadCell
from kb.tables.dates import DateReader
from kb.tables.layout import checked_names
from kb.tables.numerals import NumberReader, narrowed
from kb.tables.source import Options, Source

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}}]|[^\s,{{}}%]+")
_SPECIAL = re.compile(r"""['"{%\s]""")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class _Attribute(NamedTuple):
    name: str
    kind: str
    values: list[str]


def read_arff(text: str, options: Options) -> Source:
    attributes: list[_Attribute] = []
    rows, places, in_data = [], [], False
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        tokens = _tokens(line.strip())
        try:
            if tokens and in_data:
                rows.append(_row(tokens, attributes))
                places.append(number)
            elif tokens and tokens[0].lower() == "@attribute":
                attributes.append(_attribute(tokens[1:]))
            elif tokens and tokens[0].lower() == "@data":
                in_data = True
            elif tokens and tokens[0].lower() != "@relation":
                raise DataError(f"expected @attribute or @data, not {tokens[0]!r}")
        except DataError as error:
            raise DataError(f"line {number}: {error}") from None
    if not attributes or not in_data:
        raise DataError("an ARFF file needs @attribute lines and then @data")
    columns = []
    for attribute, cells in zip(
        attributes, zip(*rows, strict=True) if rows else [()] * len(attributes), strict=True
    ):
        try:
            columns.append(_column(attribute, cells, options))
        except BadCell as bad:
            raise DataError(f"line {places[bad.position]}, attribute {attribute.name!r}: {bad}") from None
    table = pa.table(columns, checked_names([each.name for each in attributes]))
    return Source(iter([table]), typed=True, rows=len(rows))


def _tokens(line: str) -> list[str]:
    if line and not _SPECIAL.search(line):
        return line.removesuffix(",").split(",")
    return [token for token in _TOKEN.findall(line) if token[0] != "%"]


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])


def _attribute(tokens: list[str]) -> _Attribute:
    if len(tokens) < 2:
        raise DataError("an attribute needs a name and a type")
    name, kind = _unquoted(tokens[0]), tokens[1].lower()
    if kind == "{" and tokens[-1] == "}":
        return _Attribute(name, "nominal", list(dict.fromkeys(map(_unquoted, tokens[2:-1]))))
    if kind not in ("numeric", "real", "integer", "string", "date"):
        raise DataError(f"the type of {name!r} must be numeric, string, date or {{values}}")
    return _Attribute(name, kind, [])


def _row(tokens: list[str], attributes: list[_Attribute]) -> list[str]:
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
    if len(tokens) != len(attributes):
        raise DataError(f"{plural(len(tokens), 'value')} for {plural(len(attributes), 'attribute')}")
    return tokens


def _column(attribute: _Attribute, cells: tuple[str, ...], options: Options) -> pa.Array:
    words = {cell: None if cell in ("?", "") else _unquoted(cell) for cell in dict.fromkeys(cells)}
    text = pa.array([words[cell] for cell in cells], pa.string())
    if attribute.kind == "nominal":
        place = {value: number for number, value in enumerate(attribute.values)}
        for cell, word in words.items():
            if word is not None and word not in place:
                raise BadCell(f"{word!r} is not declared{did_you_mean(word, place)}", cells.index(cell))
        codes = pa.array(map(place.get, text.to_pylist()), pa.int32())
        return pa.DictionaryArray.from_arrays(codes, pa.array(attribute.values, pa.string()))
    if attribute.kind == "date":
        return DateReader(options.date_order).read(text)
    return text if attribute.kind == "string" else narrowed(NumberReader(".").read(text), text)
