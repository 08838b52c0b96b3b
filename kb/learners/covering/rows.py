"""Rules as the searches see them, tests on codes, and the sets of rows that they cover."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.learners.dataset import MISSING, Codes, Dataset, Floats
from kb.learners.jit import kernel

Rows = NDArray[np.intp]  # row numbers, ascending
Flags = NDArray[np.bool_]

_WORTH_ORDERING = 20_000  # rows
_CACHED = 1 << 21  # cells that the processor keeps close at hand


class Selector(NamedTuple):
    """low <= code <= high; when negated, any other code but MISSING. A bound from above has low = 0."""

    column: int
    low: int
    high: int
    negated: bool = False

    @classmethod
    def missing(cls, column: int, negated: bool = False) -> "Selector":
        return cls(column, MISSING, MISSING, negated)


Complex = tuple[Selector, ...]  # a conjunction


class Found(NamedTuple):
    selectors: Complex
    label: int


def ordered_inputs(data: Dataset) -> Flags:
    """The inputs that are tested by bounds: numbers, and categories with a declared order."""
    return np.array([each.domain.numeric or each.domain.ordered for each in data.inputs], dtype=np.bool_)


def tightened(selectors: Iterable[Selector], ordered: Flags) -> Complex:
    """Without the bounds that a later one replaces. The searches only ever add tighter bounds."""
    slots = {
        (each.column, each.low == 0) if ordered[each.column] and each.low != MISSING else each: each
        for each in selectors
    }
    return tuple(slots.values())


def all_rows(data: Dataset) -> Rows:
    return np.arange(data.rows, dtype=np.intp)


def covered(data: Dataset, selectors: Iterable[Selector], rows: Rows) -> Rows:
    if len(rows) > _WORTH_ORDERING:  # the narrowest first, as far as its range of codes shows
        selectors = sorted(selectors, key=lambda each: (each.high - each.low + 1) / data.sizes[each.column])
    for selector in selectors:
        rows = _narrow(data.codes, rows, *selector)
    return rows


def packed(data: Dataset, rows: Rows) -> tuple[Dataset, Rows]:
    """The rows as a table of their own, if they lie so far apart that reading each would wait for memory."""
    if data.codes.size < _CACHED or 4 * len(rows) > data.rows:
        return data, rows
    return data.take(rows), np.arange(len(rows))


def class_totals(data: Dataset, rows: Rows, weights: Floats) -> Floats:
    totals = np.zeros(len(data.classes))
    _add_up(totals, data.y, weights, rows)
    return totals


def weigh(data: Dataset, rows: Rows, label: int) -> tuple[float, float]:
    """The weight of the positives among the rows, and that of the negatives."""
    return _weigh(data.y, data.weights, rows, label)


def without(rows: Rows, part: Rows) -> Rows:
    """The rows less a part of them."""
    return _without(rows, part)


# Indexing with np.uintp spares Numba's test for negative positions.


@kernel
def _narrow(codes: Codes, rows: Rows, column: int, low: int, high: int, negated: bool) -> Rows:
    values, kept, count = codes[column], np.empty(len(rows), np.intp), 0
    for row in rows:
        code = values[np.uintp(row)]
        kept[np.uintp(count)] = row
        count += (((low <= code) & (code <= high)) != negated) & ((code >= 0) | (not negated))
    if 4 * count + 1024 > len(rows):
        return kept[:count]
    few = np.empty(count, np.intp)  # a slice would keep the whole buffer alive
    for place in range(count):
        few[place] = kept[place]
    return few


@kernel
def _without(rows: Rows, part: Rows) -> Rows:
    kept, count, gone = np.empty(len(rows), np.intp), 0, 0
    for row in rows:
        found = gone < len(part) and part[np.uintp(gone)] == row
        kept[np.uintp(count)] = row
        gone += found
        count += not found
    return kept[:count]


@kernel
def _add_up(totals: Floats, y: Codes, weights: Floats, rows: Rows) -> None:
    for row in rows:
        totals[np.uintp(y[np.uintp(row)])] += weights[np.uintp(row)]


@kernel
def _weigh(y: Codes, weights: Floats, rows: Rows, label: int) -> tuple[float, float]:
    positive = negative = 0.0
    for row in rows:
        weight = weights[np.uintp(row)]
        own = weight * (y[np.uintp(row)] == label)
        positive += own
        negative += weight - own
    return positive, negative
