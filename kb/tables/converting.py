"""Giving columns their types: those of a rule file, those the user names, or the ones their cells suggest."""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kb.engine.threads import in_threads
from kb.model import DataError, Domain, Kind
from kb.model.spelling import BLANKS, READ_AS_BLANK, spell_label
from kb.tables.blanks import blank_words
from kb.tables.cells import Outline, blanked, characters, where
from kb.tables.columns import BadCell, encode_column
from kb.tables.dates import DateReader
from kb.tables.numerals import (
    Ambiguous,
    Marks,
    NumberReader,
    are_numbers,
    first_false,
    fitting_marks,
    narrowed,
)
from kb.tables.source import Mark, Options, Source

Values = NDArray[Any] | pd.api.extensions.ExtensionArray

_TEXT = (pa.string(), pa.large_string())
_SAMPLE = 200
_LONGEST_BLANK = max(map(len, BLANKS))
_BLANK_INITIALS = {ord(initial) for word in BLANKS if word for initial in (word[0], word[0].upper())}


class Converter:
    """Converts the batches of one table, in order."""

    def __init__(
        self, source: Source, options: Options, domains: Mapping[str, Domain], kinds: Mapping[str, Kind]
    ) -> None:
        self._source, self._options, self._domains, self._kinds = source, options, domains, kinds
        self._numbers: dict[str, NumberReader] = {}
        self._dates: dict[str, DateReader] = {}
        self._rows = 0
        self._blanked: set[str] = set()  # the words in text columns that were taken for blanks

    def frame(self, batch: pa.Table, names: Collection[str]) -> pd.DataFrame:
        """The named columns, indexed by their rows' positions in the whole table."""
        marks = cache(lambda: _marks_in(batch))

        def convert(name: str) -> Values:
            try:
                return self._column(name, batch.column(name).combine_chunks(), marks)
            except BadCell as bad:
                raise DataError(f"row {self._rows + bad.position + 1:,}, column {name!r}: {bad}") from None

        columns = dict(zip(names, in_threads(convert, names, len(batch) > 20_000), strict=True))
        frame = pd.DataFrame(columns, index=pd.RangeIndex(self._rows, self._rows + len(batch)), copy=False)
        self._rows += len(batch)
        if self._blanked and not self._domains:
            frame.attrs[READ_AS_BLANK] = sorted(self._blanked)
        return frame

    def _blank_words(self, words: Collection[str]) -> set[str]:
        blanks = blank_words(words)
        self._blanked.update(filter(None, blanks))
        return blanks

    def _column(self, name: str, column: pa.Array, marks: Marks) -> Values:
        domain = self._domains.get(name)
        kind = domain.kind if domain else self._kinds.get(name)
        if kind in (Kind.NUMBER, Kind.INTEGER, Kind.DATE):
            if pa.types.is_dictionary(column.type):
                column = column.dictionary_decode()
            fits = pa.types.is_temporal(column.type) if kind is Kind.DATE else _is_number(column.type)
            return _for_pandas(
                column if fits else self._quantity(name, _numerals(_as_text(column)), kind, marks)
            )
        if kind and not domain:
            return _categorical(_for_pandas(_cleaned(column, blank_words) if _is_text(column) else column))
        if not _is_text(column) or (self._source.typed and not domain):
            return _for_pandas(column)
        return _for_pandas(_words(column, domain) if domain else self._guess(name, column, marks))

    def _quantity(self, name: str, text: pa.Array, kind: Kind, marks: Marks) -> pa.Array:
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
            if are_numbers(present) and not _has_codes(numerals := _numerals(text)):
                if _are_digits(present) and _are_digits(numerals):
                    return numerals.cast(pa.int64())
                return narrowed(self._quantity(name, numerals, Kind.NUMBER, marks), numerals)
            if _may_be_dates(present):
                return self._quantity(name, _numerals(text), Kind.DATE, marks)
        except Ambiguous:
            if not self._domains:  # with a rule file at hand, this column is one that it does not read
                raise
        except BadCell:
            pass
        text = _cleaned(text, self._blank_words)
        return pc.equal(pc.ascii_lower(text), "true") if _are_truths(present) and _are_truths(text) else text


def _is_text(column: pa.Array) -> bool:
    return column.type in _TEXT


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _as_text(column: pa.Array) -> pa.Array:
    if _is_text(column):
        return column
    return pa.array([None if cell is None else spell_label(cell) for cell in column.to_pylist()], pa.string())


def _numerals(text: pa.Array) -> pa.Array:
    """Cells that should be numbers or dates, trimmed, with nulls for blanks."""
    content = np.asarray(characters(text))
    if not len(content) or (content.min() >= ord(",") and content.max() <= ord("9")):
        return _without_empty(text)
    return _cleaned(text, lambda words: [word for word in words if word.lower() in BLANKS])


def _are_digits(text: pa.Array) -> bool:
    content = np.asarray(characters(text))
    return bool(content.min(initial=ord("0")) >= ord("0") and content.max(initial=0) <= ord("9"))


def _without_empty(text: pa.Array) -> pa.Array:
    return blanked(text, Outline(text).lengths == 0)


def _cleaned(text: pa.Array, blanks: Callable[[list[str]], Collection[str]]) -> pa.Array:
    """Trimmed words, with nulls for those that `blanks` picks from a sample that holds all the short ones."""
    outline = Outline(text)
    first = outline.byte(0)
    # As signed bytes, those of other alphabets' spaces are negative.
    if (
        (np.minimum(first.view(np.int8), outline.byte(-1).view(np.int8)) <= 32) & (outline.lengths > 0)
    ).any():
        text = pc.utf8_trim_whitespace(text)
        outline = Outline(text)
        first = outline.byte(0)
    short = outline.lengths <= _LONGEST_BLANK
    suspect = (short & np.logical_or.reduce([first == each for each in _BLANK_INITIALS])) | (
        outline.lengths == 0
    )
    suspects = where(text, suspect)
    words = _distinct(suspects)
    if "NA" in words:  # what it means depends on its company
        words |= _distinct(where(text, short)) | _distinct(text[:1000])
    chosen = words.intersection(blanks(list(words)))
    if not chosen:
        return text
    suspect[np.flatnonzero(suspect)] = pc.is_in(suspects, pa.array(chosen, text.type))
    return blanked(text, suspect)


def _distinct(text: pa.Array) -> set[str]:
    return set(text.unique().to_pylist()) - {None}


def _words(text: pa.Array, domain: Domain) -> pa.Array:
    """A category column under a rule file. Only its rules can say if NA is a blank in undeclared text."""
    if domain.kind is Kind.TEXT or any(value != value.strip() for value in domain.values):
        return _without_empty(text)
    blanks = BLANKS - {value.lower() for value in domain.values}
    return _cleaned(text, lambda words: [word for word in words if word.lower() in blanks])


def _has_codes(text: pa.Array) -> bool:
    """Whether it holds digits that no number gives back: 007, or more than an integer can hold."""
    outline = Outline(text)
    zero = (outline.byte(0) == ord("0")) & (outline.lengths > 1)
    if zero.any() and (zero & (outline.byte(1) - ord("0") < 10)).any():
        return True
    long = outline.lengths > 18
    return bool(long.any() and pc.any(pc.ascii_is_decimal(where(text, long))).as_py())


def _may_be_dates(sample: pa.Array) -> bool:
    return first_false(pc.match_substring_regex(sample, r"^\d{4}\D\d|\D\d{4}\b")) < 0


def _are_truths(text: pa.Array) -> bool:
    return set(pc.ascii_lower(pc.unique(text).drop_null()).to_pylist()) <= {"true", "false"}


def _marks_in(batch: pa.Table) -> set[Mark]:
    """The decimal marks that columns of this table prove."""
    samples = (column.slice(0, 10 * _SAMPLE).combine_chunks() for column in batch.columns)
    fits = (fitting_marks(_numerals(text)) for text in samples if _is_text(text))
    return {marks[0] for marks in fits if len(marks) == 1}


def _for_pandas(column: pa.Array) -> Values:
    if column.type in (pa.float64(), pa.int64()) and not column.null_count:
        return np.array(column)
    dtypes: dict[Any, Any] = dict.fromkeys(_TEXT, pd.StringDtype(na_value=np.nan))
    if column.null_count:
        dtypes[pa.bool_()] = pd.BooleanDtype()
        if column.type == pa.int64() and (pc.max(pc.abs(column)).as_py() or 0) > 2**53:
            dtypes[pa.int64()] = pd.Int64Dtype()
    values: Values = column.to_pandas(date_as_object=False, types_mapper=dtypes.get).array
    return values


def _categorical(cells: Values) -> Values:
    """Categories in the order that learning would give them."""
    column = encode_column(pd.Series(cells), Kind.SET)
    values = pd.Index(column.domain.values, dtype="str")
    return pd.Categorical.from_codes(column.codes, values, ordered=column.domain.ordered)
