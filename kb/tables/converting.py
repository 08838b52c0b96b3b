"""Giving columns their types: those of a rule file, those the user names, or the ones their cells suggest."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kb.model import DataError, Domain, Kind
from kb.model.spelling import BLANKS, spell_label
from kb.tables.blanks import blank_words
from kb.tables.cells import characters
from kb.tables.columns import BadCell, encode_column
from kb.tables.dates import DateReader
from kb.tables.numerals import Ambiguous, Marks, NumberReader, first_false, fitting_marks, narrowed
from kb.tables.source import Mark, Options, Source

_TEXT = (pa.string(), pa.large_string())
_SAMPLE = 200
_LONGEST_BLANK = max(map(len, BLANKS))


class Converter:
    """Converts the batches of one table, in order."""

    def __init__(
        self, source: Source, options: Options, domains: Mapping[str, Domain], kinds: Mapping[str, Kind]
    ) -> None:
        self._source, self._options, self._domains, self._kinds = source, options, domains, kinds
        self._numbers: dict[str, NumberReader] = {}
        self._dates: dict[str, DateReader] = {}
        self._rows = 0

    def frame(self, batch: pa.Table, names: Collection[str]) -> pd.DataFrame:
        """The named columns, indexed by their rows' positions in the whole table."""
        marks = cache(lambda: _marks_in(batch))

        def convert(name: str) -> "pd.Series[Any]":
            try:
                return self._column(name, batch.column(name).combine_chunks(), marks)
            except BadCell as bad:
                raise DataError(f"row {self._rows + bad.position + 1:,}, column {name!r}: {bad}") from None

        with ThreadPoolExecutor(min(pa.cpu_count(), 4)) as pool:  # Arrow releases the interpreter's lock
            converted = (pool.map if len(batch) > 20_000 else map)(convert, names)
            columns = dict(zip(names, converted, strict=True))
        frame = pd.DataFrame(columns, index=pd.RangeIndex(len(batch)), copy=False)
        frame.index += self._rows
        self._rows += len(batch)
        return frame

    def _column(self, name: str, column: pa.Array, marks: Marks) -> "pd.Series[Any]":
        domain = self._domains.get(name)
        kind = domain.kind if domain else self._kinds.get(name)
        if kind in (Kind.NUMBER, Kind.INTEGER, Kind.DATE):
            if pa.types.is_dictionary(column.type):
                column = column.dictionary_decode()
            fits = pa.types.is_temporal(column.type) if kind is Kind.DATE else _is_number(column.type)
            return _series(column if fits else self._quantity(name, _as_text(column), kind, marks))
        if kind and not domain:
            return _categorical(_series(_cleaned(column, blank_words) if _is_text(column) else column))
        if not _is_text(column) or (self._source.typed and not domain):
            return _series(column)
        return _series(_words(column, domain) if domain else self._guess(name, column, marks))

    def _quantity(self, name: str, text: pa.Array, kind: Kind, marks: Marks) -> pa.Array:
        text = _numerals(text)
        if kind is Kind.DATE:
            return self._dates.setdefault(name, DateReader(self._options.date_order)).read(text)
        reader = self._numbers.setdefault(name, NumberReader(self._options.decimal, self._source.semicolons))
        return reader.read(text, marks)

    def _guess(self, name: str, text: pa.Array, marks: Marks) -> pa.Array:
        present = _numerals(text.slice(0, _SAMPLE)).drop_null()
        if not len(present):
            present = _numerals(text).drop_null().slice(0, _SAMPLE)
        if not len(present):  # nothing says whether NA is a blank, so leave that to whoever uses the column
            return _cleaned(text, lambda words: {""})
        try:
            if fitting_marks(present) and not _has_codes(numerals := _numerals(text)):
                return narrowed(self._quantity(name, numerals, Kind.NUMBER, marks), numerals)
            if _may_be_dates(present):
                return self._quantity(name, text, Kind.DATE, marks)
        except Ambiguous:
            if not self._domains:  # with a rule file at hand, this column is one that it does not read
                raise
        except BadCell:
            pass
        text = _cleaned(text, blank_words)
        return pc.equal(pc.ascii_lower(text), "true") if _are_truths(present) and _are_truths(text) else text


def _is_text(column: pa.Array) -> bool:
    return column.type in _TEXT


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _as_text(column: pa.Array) -> pa.Array:
    if _is_text(column):
        return column
    return pa.array([None if cell is None else spell_label(cell) for cell in column.to_pylist()], pa.string())


def _without(text: pa.Array, words: Collection[str]) -> pa.Array:
    if not words:
        return text
    return pc.if_else(pc.is_in(text, pa.array(words, text.type)), pa.scalar(None, text.type), text)


def _numerals(text: pa.Array) -> pa.Array:
    """Cells that should be numbers or dates, trimmed, with nulls for blanks."""
    if not bytes(characters(text)).translate(None, b"0123456789.,-"):
        return _without(text, [""] if pc.min(pc.binary_length(text)).as_py() == 0 else [])
    text = pc.utf8_trim_whitespace(text)
    return _without(text, [word for word in _short_words(text) if word.lower() in BLANKS])


def _cleaned(text: pa.Array, blanks: Callable[[list[str]], Collection[str]]) -> pa.Array:
    """Trimmed words, with nulls for those that `blanks` picks from a sample that holds all the short ones."""
    text = pc.utf8_trim_whitespace(text)
    return _without(text, blanks(list({*_short_words(text), *text[:1000].drop_null().to_pylist()})))


def _short_words(text: pa.Array) -> list[str]:
    """The distinct words that are short enough to be blanks."""
    words: list[str] = pc.unique(
        text.filter(pc.less_equal(pc.binary_length(text), _LONGEST_BLANK))
    ).to_pylist()
    return words


def _words(text: pa.Array, domain: Domain) -> pa.Array:
    """A category column under a rule file. Only its rules can say if NA is a blank in undeclared text."""
    if domain.kind is Kind.TEXT or any(value != value.strip() for value in domain.values):
        return _without(text, [""])
    blanks = BLANKS - {value.lower() for value in domain.values}
    return _cleaned(text, lambda words: [word for word in words if word.lower() in blanks])


def _has_codes(text: pa.Array) -> bool:
    """Whether it holds digits that no number gives back: 007, or more than an integer can hold."""
    suspects = text.filter(pc.or_(pc.starts_with(text, "0"), pc.greater(pc.binary_length(text), 18)))
    return bool(pc.any(pc.match_substring_regex(suspects, r"^0\d|^\d{19,}$")).as_py())


def _may_be_dates(sample: pa.Array) -> bool:
    return first_false(pc.match_substring_regex(sample, r"^\d{4}\D\d|\D\d{4}\b")) < 0


def _are_truths(text: pa.Array) -> bool:
    return set(pc.ascii_lower(pc.unique(text).drop_null()).to_pylist()) <= {"true", "false"}


def _marks_in(batch: pa.Table) -> set[Mark]:
    """The decimal marks that columns of this table prove."""
    samples = (column.slice(0, 10 * _SAMPLE).combine_chunks() for column in batch.columns)
    fits = (fitting_marks(_numerals(text)) for text in samples if _is_text(text))
    return {marks[0] for marks in fits if len(marks) == 1}


def _series(column: pa.Array) -> "pd.Series[Any]":
    dtypes: dict[Any, Any] = dict.fromkeys(_TEXT, pd.StringDtype(na_value=np.nan))
    if column.null_count:
        dtypes[pa.bool_()] = pd.BooleanDtype()
        if column.type == pa.int64() and (pc.max(pc.abs(column)).as_py() or 0) > 2**53:
            dtypes[pa.int64()] = pd.Int64Dtype()
    series: pd.Series[Any] = column.to_pandas(date_as_object=False, types_mapper=dtypes.get)
    return series


def _categorical(series: "pd.Series[Any]") -> "pd.Series[Any]":
    """Categories in the order that learning would give them."""
    column = encode_column(series, Kind.SET)
    values = pd.Index(column.domain.values, dtype="str")
    return pd.Series(pd.Categorical.from_codes(column.codes, values, ordered=column.domain.ordered))
