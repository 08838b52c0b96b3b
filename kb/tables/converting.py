"""Giving columns their types: those of a rule file, those the user names, or the ones their cells suggest."""

import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, assert_never

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kb.engine.percentages import PERCENTAGES
from kb.engine.threads import in_threads
from kb.engine.written import Spelling, remember
from kb.model import DataError, Domain, Kind
from kb.model.number import LONG
from kb.model.spelling import fold, read_number, spell_label
from kb.tables.categories import CategoryReader, category_words
from kb.tables.cells import Outline, characters, in_one_piece, is_text, starts_with, where
from kb.tables.cleaning import cleaned, trimmed_numerals, without_empty, without_words
from kb.tables.clocks import are_durations, in_seconds, is_clock_like, read_durations, read_times
from kb.tables.columns import BadCell, encode_column
from kb.tables.dates import DateReader, is_date_like
from kb.tables.numerals import (
    Ambiguous,
    Marks,
    NumberReader,
    are_numbers,
    fitting_marks,
    narrowed,
    unrounded,
)
from kb.tables.source import Mark, Options, Source
from kb.tables.spellings import as_codes, blank_cells, is_plain, written_cells

Values = NDArray[Any] | pd.api.extensions.ExtensionArray
Read = Callable[[pa.Array], pa.Array]  # from trimmed text with nulls for blanks

_TEXT = (pa.string(), pa.large_string())
_SAMPLE = 200
_MOST_DIGITS = 18  # that a 64-bit integer always holds
_ROWS_FOR_THREADS = 100_000


class _Guess(NamedTuple):
    values: pa.Array
    words: Sequence[str] | None = ()  # these two are as in `Spelling`
    keys: Sequence[Any] = ()
    merged: bool = False  # only the cells can keep their text, as where different text gave one number


class Converter:
    """Converts the batches of one table, in order.

    `coded` gives an input with a declared set as categories and not as text, which spares the engine a pass.
    """

    def __init__(
        self,
        source: Source,
        options: Options,
        domains: Mapping[str, Domain],
        kinds: Mapping[str, Kind],
        coded: bool = False,
    ) -> None:
        self._coded = coded
        self._source, self._options, self._domains, self._kinds = source, options, domains, kinds
        self._numbers: dict[str, NumberReader] = {}
        self._dates: dict[str, DateReader] = {}
        self._categories: dict[str, CategoryReader] = {}
        self._rows = 0
        self._spellings: dict[str, Spelling] = {}

    def frame(self, batch: pa.Table, names: Collection[str]) -> pd.DataFrame:
        """The named columns, indexed by their rows' positions in the whole table."""
        head, rows = batch.slice(0, 10 * _SAMPLE), len(batch)
        marks = cache(lambda: _marks_in(head))
        index = pd.RangeIndex(self._rows, self._rows + rows)
        unread = {name: batch.column(name) for name in names}
        del batch  # so a column's text is freed once it is read, unless the caller holds it

        def convert(name: str) -> Values | pd.Series:
            try:
                values = self._column(name, in_one_piece(unread.pop(name)), marks)
            except BadCell as bad:
                raise DataError(f"row {self._rows + bad.position + 1:,}, column {name!r}: {bad}") from None
            # Left to itself, pandas would turn objects that are mostly text into plain text.
            return pd.Series(values, index, object) if values.dtype.type is np.object_ else values

        columns = dict(zip(names, in_threads(convert, names, rows > _ROWS_FOR_THREADS), strict=True))
        frame = pd.DataFrame(columns, index=index, copy=False)
        self._rows += rows
        remember(frame, {name: self._spellings[name] for name in names if name in self._spellings})
        if percentages := [name for name in names if self._has_percentages(name, frame)]:
            frame.attrs[PERCENTAGES] = percentages
        return frame

    def _has_percentages(self, name: str, frame: pd.DataFrame) -> bool:
        reader = self._numbers.get(name)
        signed = name in self._source.percentages or (reader is not None and reader.unit == "%")
        return signed and (frame[name].dtype.kind in "iuf" or frame[name].dtype == object)

    def _column(self, name: str, column: pa.Array, marks: Marks) -> Values:
        domain = self._domains.get(name)
        kind = domain.kind if domain else self._kinds.get(name)
        column = self._blanked(name, column)
        match kind:
            case None:
                if not is_text(column) or self._source.typed:
                    return _for_pandas(column)
                return self._keeping_spelling(name, column, self._guess(name, column, marks))
            case Kind.NUMBER | Kind.INTEGER:
                if pa.types.is_duration(column.type):
                    return _for_pandas(in_seconds(column))
                return _as_quantity(column, _is_number, lambda text: self._read_amounts(name, text, marks))
            case Kind.DATE:
                if pa.types.is_timestamp(column.type):
                    column = column.cast(pa.timestamp(column.type.unit)).cast(pa.date32())  # the day in UTC
                return _as_quantity(column, _is_moment, self._date_reader(name).read_days)
            case Kind.DATETIME:
                return _as_quantity(column, _is_moment, self._date_reader(name).read)
            case Kind.TIME:
                return _as_quantity(column, pa.types.is_time, lambda text: self._read_times(name, text))
            case Kind.SET | Kind.TEXT:
                if self._coded and domain and kind is Kind.SET and is_text(column):
                    return self._category_reader(name, domain).read(column)
                if is_text(column):
                    column = category_words(column, domain) if domain else cleaned(column)
                return _for_pandas(column) if domain else _categorical(_for_pandas(column))
            case _:
                assert_never(kind)

    def _blanked(self, name: str, column: pa.Array) -> pa.Array:
        domain = self._domains.get(name)
        blanks = set(self._options.blank) - set(map(fold, domain.words if domain else ()))
        column = _without_blanks(column, blanks)
        for code in domain.blank_codes if domain else ():
            _refuse_blank_code(column, code)
        return column

    def _read_numbers(self, name: str, text: pa.Array, marks: Marks) -> pa.Array:
        reader = self._numbers.setdefault(name, NumberReader(self._options.decimal, self._source.semicolons))
        return self._blanked(name, reader.read(text, marks))  # again, since -999.0 is -999

    def _read_amounts(self, name: str, text: pa.Array, marks: Marks) -> pa.Array:
        """Numbers, or the seconds of durations."""
        if starts_with(text, is_clock_like):
            return in_seconds(read_durations(text))
        return self._read_numbers(name, text, marks)

    def _category_reader(self, name: str, domain: Domain) -> CategoryReader:
        if name not in self._categories:
            self._categories[name] = CategoryReader(domain)
        return self._categories[name]

    def _date_reader(self, name: str) -> DateReader:
        return self._dates.setdefault(name, DateReader(self._options.date_order, self._options.century))

    def _read_times(self, name: str, text: pa.Array) -> pa.Array:
        """Times, or the times of day of moments."""
        if starts_with(text, lambda cell: ":" in cell and is_date_like(cell)):
            return self._date_reader(name).read(text).cast(pa.time32("s"))
        return read_times(text)

    def _guess(self, name: str, text: pa.Array, marks: Marks) -> _Guess:
        digits = _are_digits(text.slice(0, _SAMPLE)) and _are_digits(text) and len(characters(text))
        if digits and not _has_codes(text):
            return _Guess(without_empty(text).cast(pa.int64()))
        present = trimmed_numerals(text.slice(0, _SAMPLE)).drop_null()
        if not len(present):
            present = trimmed_numerals(text).drop_null().slice(0, _SAMPLE)
        if not len(present):  # nothing says whether NA is a blank, so leave that to whoever uses the column
            return _Guess(cleaned(text, {""}))
        try:
            if are_numbers(present):
                numerals = trimmed_numerals(text)
                if not _has_codes(numerals):
                    if _are_digits(present) and _are_digits(numerals):
                        return _Guess(numerals.cast(pa.int64()))
                    return _guess_quantity(numerals, lambda text: self._read_numbers(name, text, marks))
            elif is_date_like(present[0].as_py()):
                dates = trimmed_numerals(text)
                if is_plain(dates):
                    return _Guess(self._date_reader(name).read(dates))
                return _guess_quantity(dates, self._date_reader(name).read)
            elif is_clock_like(present[0].as_py()):
                clocks = trimmed_numerals(text)
                if are_durations(clocks.unique()):
                    return _Guess(read_durations(clocks))
                return _Guess(read_times(clocks), None, merged=True)
        except Ambiguous as doubt:
            if not self._domains:  # with a rule file at hand, this column is one that it does not read
                raise Ambiguous(f"{doubt}; for codes, give --type COL=category", doubt.position) from None
        except BadCell:
            pass
        text = cleaned(text)
        truths = _are_truths(present) and _are_truths(text)
        return _Guess(pc.equal(pc.ascii_lower(text), "true") if truths else text)

    def _keeping_spelling(self, name: str, text: pa.Array, guess: _Guess) -> Values:
        """The guessed values. What they do not show of the text is kept aside, or else in each cell."""
        values, words, keys, merged = guess
        blanks = sorted(blank_cells(text, values).unique().to_pylist()) if values.null_count else []
        in_cells = merged or (len(blanks) > 1 and is_text(values))
        cells = written_cells(text, values) if in_cells else _for_pandas(values)
        if any(blanks) or words is None or words:
            self._spellings[name] = Spelling(str(cells.dtype), blanks, words, keys)
        return cells


def _as_quantity(column: pa.Array, fits: Callable[[pa.DataType], bool], read: Read) -> Values:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    return _for_pandas(column if fits(column.type) else read(trimmed_numerals(_as_text(column))))


def _guess_quantity(text: pa.Array, read: Read) -> _Guess:
    """Numbers or dates, and their text if they are few enough to be codes."""
    coded = as_codes(text)
    if coded is None:
        return _Guess(narrowed(read(text)), () if is_plain(text) else None)
    try:
        distinct = narrowed(read(coded.dictionary))
    except BadCell as bad:
        bad.position = pc.index(coded.indices, bad.position).as_py()
        raise
    values, dates = distinct.take(coded.indices), pa.types.is_temporal(distinct.type)
    merged = pc.count_distinct(distinct).as_py() < pc.count(distinct).as_py()
    words, plain = coded.dictionary.to_pylist(), is_plain(coded.dictionary)
    # Programs write the whole number 3 as 3 or as 3.0, and only a rule file can tell those apart.
    pointed = plain and distinct.type == pa.int64() and any("." in (word or "") for word in words)
    if is_text(distinct) or (plain and not merged and not pointed):
        return _Guess(values)
    if merged and not pointed:
        return _Guess(values, None) if dates else _Guess(values, merged=True)
    keys = distinct.cast(pa.timestamp("ms")).cast(pa.int64()) if dates else distinct
    return _Guess(values, words, keys.to_pylist())


def _without_blanks(column: pa.Array, words: Collection[str]) -> pa.Array:
    """The column with nulls for the user's own blanks, which may be numbers such as -999."""
    if not words:
        return column
    if pa.types.is_dictionary(column.type):
        kept = _without_blanks(column.dictionary, words).drop_null()
        codes = pc.index_in(column.dictionary, kept).take(column.indices)
        return pa.DictionaryArray.from_arrays(codes, kept, ordered=column.type.ordered)
    if _is_number(column.type):
        numbers = pa.array(map(read_number, words), pa.float64()).drop_null()
        return pc.if_else(pc.is_in(column.cast(pa.float64(), safe=False), numbers), None, column)
    return without_words(column, words) if is_text(column) else column


def _refuse_blank_code(column: pa.Array, code: str) -> None:
    """Taken as a number, it would silently get another decision than the blank that it was in training."""
    holders = pc.and_(column.is_valid(), _without_blanks(column, [code]).is_null())
    if holders.true_count:
        raise BadCell(
            f"{code} stood for a blank when the rules were learned; give --blank={shlex.quote(code)}, "
            "or if it is a real value, delete that sentence from the rule file's opening comment",
            pc.index(holders, True).as_py(),
        )


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _is_moment(kind: pa.DataType) -> bool:
    return bool(pa.types.is_date(kind) or pa.types.is_timestamp(kind))


def _as_text(column: pa.Array) -> pa.Array:
    if is_text(column):
        return column
    return pa.array([None if cell is None else spell_label(cell) for cell in column.to_pylist()], pa.string())


def _are_digits(text: pa.Array) -> bool:
    content = np.asarray(characters(text))
    return bool(content.min(initial=ord("0")) >= ord("0") and content.max(initial=0) <= ord("9"))


def _has_codes(text: pa.Array) -> bool:
    """Whether it holds digits that no number gives back: 007, or more than an integer can hold."""
    outline = Outline(text)
    zero = np.flatnonzero((outline.byte(0) == ord("0")) & (outline.lengths > 1))
    if (outline.byte(1, zero) - ord("0") < 10).any():
        return True
    long = outline.lengths > _MOST_DIGITS
    return bool(long.any() and where(pc.ascii_is_decimal(text), long).true_count)


def _are_truths(text: pa.Array) -> bool:
    return set(pc.ascii_lower(pc.unique(text).drop_null()).to_pylist()) <= {"true", "false"}


def _marks_in(head: pa.Table) -> set[Mark]:
    """The decimal marks that columns of this table prove."""
    samples = (column.combine_chunks() for column in head.columns)
    fits = (fitting_marks(trimmed_numerals(text)) for text in samples if is_text(text))
    return {marks[0] for marks in fits if len(marks) == 1}


def _for_pandas(column: pa.Array) -> Values:
    if pa.types.is_decimal(column.type):
        exact = unrounded(column.cast(pa.float64()), column.cast(pa.string()))
        column = column if exact.type == pa.float64() else exact
    if column.type in (pa.float64(), pa.int64()) and len(column) and not column.null_count:
        view = np.frombuffer(column.buffers()[1], column.type.to_pandas_dtype())[column.offset :][
            : len(column)
        ]
        return view if view.flags.writeable else view.copy()  # Arrow's own view never is
    dtypes: dict[Any, Any] = dict.fromkeys(_TEXT, pd.StringDtype(na_value=np.nan))
    if column.null_count:
        dtypes[pa.bool_()] = pd.BooleanDtype()
        long = column.type in (pa.int64(), pa.uint64()) and any(
            abs(each.as_py() or 0) >= LONG for each in pc.min_max(column).values()
        )
        if long:  # floats, which pandas uses where there are blanks, would round them
            dtypes |= {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    values: Values = column.to_pandas(date_as_object=False, types_mapper=dtypes.get).array
    return values


def _categorical(cells: Values) -> Values:
    """Categories in the order that learning would give them."""
    column = encode_column(pd.Series(cells), Kind.SET)
    values = pd.Index(column.domain.values, dtype="str")
    return pd.Categorical.from_codes(column.codes, values, ordered=column.domain.ordered)
