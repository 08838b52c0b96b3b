"""How a table's cells were written, for a column that was read as numbers but is used as categories.

With no rule file at hand, a reader cannot know whether `1.10` is a quantity or a code, nor whether `NA` is a
blank or a value. It takes the first reading, and leaves behind what the second needs:
a `Spelling` for the column, or `Written` cells where the column writes one value in several ways.
"""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import pandas as pd

from kb.engine.facts import WHOLE_NUMBER, Reader, bind
from kb.engine.percentages import PERCENTAGES
from kb.model import DataError
from kb.model.number import Written

_KEY = "kb.as_written"  # in `DataFrame.attrs`


class Spelling(NamedTuple):
    """What a column's values do not show of its text."""

    dtype: str  # as it was read; a column of another has been replaced since
    blanks: list[str]  # the words in its blank cells
    words: Sequence[str] | None  # the text of each of `values`; None if there was too much to keep
    values: Sequence[Any]  # numbers, or the milliseconds of dates


def remember(table: pd.DataFrame, spellings: Mapping[str, Spelling]) -> None:
    if spellings:
        # pandas copies `attrs` at every step and saves them as JSON, so one string costs least.
        table.attrs[_KEY] = json.dumps(spellings)


def with_spelling(series: pd.Series, reader: Reader | None = None) -> pd.Series:
    """The column with its file's text, for learning or for an input's reader.

    A blank gets its word back if the reader finds a value in it.
    """
    spelling = _spellings_of(series).get(str(series.name))
    named = [word for word in spelling.blanks if _is_value(word, reader)] if spelling else []
    if series.dtype == object and len(series) and (spelling or isinstance(series.iloc[0], int | float)):
        if named and any(cell != cell and not isinstance(cell, Written) for cell in series):
            raise _read_as_blank(named[0], series)
        return pd.Series([_text_of(cell, reader) for cell in series], series.index, object, series.name)
    if spelling is None or spelling.dtype != str(series.dtype):
        return series
    named = named if series.hasnans else []
    if named and len(spelling.blanks) > 1:
        raise _read_as_blank(named[0], series)
    if spelling.words is None and (series.dtype.kind == "M" or (series % 1 > 0).any()):
        raise _lost(f"{series.name!r} holds categories here, but was read as numbers or dates")
    text = _text_by_value(spelling, reader)
    if not named and not text:
        return series
    codes, values = pd.factorize(series, sort=True)
    words = list(values)
    if text:
        words = [text.get(key) for key in (values.astype("int64") if values.dtype.kind == "M" else values)]
        if None in words:  # these are no longer the values that were read
            return series
    if named:
        codes[codes < 0] = len(words)
    categories = pd.Categorical.from_codes(codes, pd.Index([*words, *named], dtype=object))
    return pd.Series(categories, series.index, name=series.name)


def row_with_spelling(row: Any, readers: Mapping[str, Reader]) -> dict[str, Any]:
    """A row that was taken out of a table, with its file's text in the cells that are read as categories."""
    cells, spellings = dict(row), _spellings_of(row)
    for name in bind(readers, row.attrs.get(PERCENTAGES, ()), required=False):
        readers[name].accept_percentages()
    for name, key in bind(readers, list(spellings), required=False).items():
        if key in cells and not readers[name].numeric:
            try:
                column = pd.Series([cells[key]], dtype=spellings[key].dtype, name=key)
            except (TypeError, ValueError):  # the cell has been replaced since
                continue
            column.attrs = row.attrs
            cells[key] = with_spelling(column, readers[name]).iloc[0]
    return cells


def _text_of(cell: object, reader: Reader | None) -> object:
    if isinstance(cell, Written) and (cell == cell or _is_value(cell.text, reader)):
        return cell.text
    return cell


def _is_value(word: str, reader: Reader | None) -> bool:
    return reader is not None and reader.read(word) is not None


def _text_by_value(spelling: Spelling, reader: Reader | None) -> dict[Any, str]:
    words = spelling.words or ()
    if reader is None and all(map(WHOLE_NUMBER.fullmatch, words)):
        return {}  # so the labels 1.0 and +1 are the class 1, and predictions can be compared with them
    text: dict[Any, str] = {}
    for value, word in zip(spelling.values, words, strict=True):
        other = text.setdefault(value, word)
        if other != word and reader and _known(word, reader) != _known(other, reader):
            raise _lost(f"{other!r} and {word!r} differ in {reader.name!r} here, but were read as one number")
    return text


def _known(word: str, reader: Reader) -> object:
    value = reader.read(word)
    return value if value in reader.known else None


def _spellings_of(series: pd.Series) -> dict[str, Spelling]:
    return _recalled(series.attrs.get(_KEY, "{}"))


@lru_cache(maxsize=4)
def _recalled(text: str) -> dict[str, Spelling]:
    return {name: Spelling(*fields) for name, fields in json.loads(text).items()}


def _read_as_blank(word: str, series: pd.Series) -> DataError:
    return _lost(f"{word!r} is a value of {series.name!r} here, but was read as a blank")


def _lost(problem: str) -> DataError:
    return DataError(
        f"{problem}; give kb.read_table domains=base.file.domains, or the type category for the column"
    )
