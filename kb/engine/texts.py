"""Columns of free text, such as addresses. Most rows differ, so Arrow reads them and Python does not."""

from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import assert_never

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kb.arrays import Flags
from kb.engine.cells import Cells
from kb.engine.columns import EVERY_ROW, Coded, Column, Integers, Rows, read_column
from kb.engine.facts import Reader
from kb.model import Kind, Pattern, Position, Value
from kb.model.spelling import BLANKS, fold

_SPACES = "".join(filter(str.isspace, map(chr, range(128))))
_MANY_ROWS = 1000  # also the size of the sample that tells whether most rows differ


class Texts(Coded):
    """For an input in which the rules name no value. It is coded only if something asks for its codes."""

    def __init__(self, text: pa.Array, code: Callable[[], Coded]) -> None:
        self._text = text
        self._code = code

    @cached_property
    def _coded(self) -> Coded:
        return self._code()

    @property
    def codes(self) -> Integers:
        return self._coded.codes

    @property
    def values(self) -> Sequence[Value | None]:
        return self._coded.values

    @cached_property
    def folded(self) -> pa.Array:
        """Each cell after `fold`. Only on ASCII is Arrow sure to agree with Python."""
        text = self._text.fill_null("")
        folded = pc.ascii_lower(pc.ascii_trim(text, _SPACES))
        foreign = pc.invert(pc.string_is_ascii(text))
        if not foreign.true_count:
            return folded
        coded = text.filter(foreign).dictionary_encode()
        words = pa.array(map(fold, coded.dictionary.to_pylist()), text.type)
        return pc.replace_with_mask(folded, foreign, words.take(coded.indices))

    @cached_property
    def _missing(self) -> Flags:
        missing = flags(pc.less_equal(pc.binary_length(self.folded), max(map(len, BLANKS))))
        short = self.folded.filter(missing)
        missing[missing.copy()] = flags(pc.is_in(short, pa.array(BLANKS, short.type)))
        return missing

    def missing(self) -> Flags:
        return self._missing

    def take(self, rows: Integers) -> Coded:
        return Texts(self._text.take(rows), lambda: self._coded.take(rows))

    def coarse(self, cells: Cells | None = None) -> Coded:
        return self._coded if cells and cells.values else Coded(self._missing.view(np.uint8), ["", None])

    def cells(self, cells: Cells, rows: Rows = EVERY_ROW) -> Integers:
        return self.coarse(cells).cells(cells, rows)

    def fits(self, pattern: Pattern) -> Flags:
        match pattern.position:
            case Position.START:
                test = pc.starts_with
            case Position.END:
                test = pc.ends_with
            case Position.ANYWHERE:
                test = pc.match_substring
            case _:
                assert_never(pattern.position)
        found = (flags(test(self.folded, text.lower())) for text in pattern.texts)
        return reduce(np.logical_or, found, np.zeros(len(self._text), np.bool_))


def read_input(series: pd.Series, reader: Reader) -> Column:
    """As `read_column`, but it leaves free text to Arrow."""
    free = reader.domain.kind is Kind.TEXT and not reader.known and isinstance(series.dtype, pd.StringDtype)
    if not free or len(series) < _MANY_ROWS:
        return read_column(series, reader)

    def code() -> Coded:
        column = read_column(series, reader)
        assert isinstance(column, Coded)
        return column

    sample = series.iloc[:: len(series) // _MANY_ROWS]
    if 4 * sample.nunique() < len(sample):
        return code()
    text = pa.array(series, pa.large_string())
    return Texts(text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text, code)


def flags(truths: pa.Array) -> Flags:
    return np.array(truths.to_numpy(zero_copy_only=False), np.bool_)


def same_text(left: Coded, right: Coded) -> Flags:
    """Where neither is missing."""
    if isinstance(left, Texts) or isinstance(right, Texts):
        return flags(pc.equal(_folded(left), _folded(right)))
    numbers: dict[str, int] = {}
    first, second = (
        np.array([numbers.setdefault(fold(str(value)), len(numbers)) for value in each.values], np.int32)
        for each in (left, right)
    )
    return np.asarray(first[left.codes] == second[right.codes])


def _folded(column: Coded) -> pa.Array:
    if isinstance(column, Texts):
        return column.folded
    words = pa.array([fold(str(value)) for value in column.values], pa.large_string())
    return words.take(column.codes.astype(np.intp) % max(len(words), 1))
