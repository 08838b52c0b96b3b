"""Sets of training rows: those that a rule covers, those that it leaves, and what they weigh."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from kb.arrays import Codes, Floats
from kb.learners.covering.selectors import Selector
from kb.learners.dataset import MISSING, Dataset
from kb.learners.jit import kernel, lean_kernel

Rows = NDArray[np.intp]  # row numbers, ascending

# These change only speed and memory, and were chosen on the benchmark tables.
_WORTH_SORTING = 20_000  # rows; with more, a rule's selectors are sorted before they are applied
_SPARE_ROOM = 1024  # unused places in a buffer that are too few to be worth a copy


def all_rows(data: Dataset) -> Rows:
    return np.arange(data.rows, dtype=np.intp)


def covered(data: Dataset, selectors: Iterable[Selector], rows: Rows) -> Rows:
    """Those of the rows that pass every selector."""
    if len(rows) > _WORTH_SORTING:  # the narrowest first, as far as its range of codes shows
        selectors = sorted(selectors, key=lambda test: (test.high - test.low + 1) / data.sizes[test.column])
    for selector in selectors:
        rows = _passing(data.codes, rows, *selector)
    return rows


def class_totals(data: Dataset, rows: Rows, weights: Floats) -> Floats:
    totals = np.zeros(len(data.classes))
    _add_by_class(totals, data.y, weights, rows)
    return totals


def weigh(data: Dataset, rows: Rows, label: int) -> tuple[float, float]:
    """The weight of the positives among the rows, and that of the negatives."""
    return _weigh(data.y, data.weights, rows, label)


# The kernels index with np.uintp, which spares Numba's test for a negative position. They write every row
# and add a truth value to the count, since a branch that follows the data is often mispredicted.


@kernel
def without(rows: Rows, subset: Rows) -> Rows:
    """The rows less a subset of them."""
    kept = np.empty(len(rows), np.intp)
    count = removed = 0
    for row in rows:
        in_subset = removed < len(subset) and subset[np.uintp(removed)] == row
        kept[np.uintp(count)] = row
        removed += in_subset
        count += not in_subset
    return kept[:count]


@kernel
def _passing(codes: Codes, rows: Rows, column: int, low: int, high: int, negated: bool) -> Rows:
    column_codes = codes[column]
    kept = np.empty(len(rows), np.intp)
    count = 0
    for row in rows:
        code = column_codes[np.uintp(row)]
        in_range = (low <= code) & (code <= high)
        kept[np.uintp(count)] = row
        count += (in_range != negated) & ((code > MISSING) | (not negated))
    if 4 * count + _SPARE_ROOM > len(rows):
        return kept[:count]
    copy = np.empty(count, np.intp)  # under a quarter is in use, and a slice would keep all of it alive
    for i in range(count):
        copy[i] = kept[i]
    return copy


@lean_kernel
def _add_by_class(totals: Floats, y: Codes, weights: Floats, rows: Rows) -> None:
    for row in rows:
        totals[np.uintp(y[np.uintp(row)])] += weights[np.uintp(row)]


@lean_kernel
def _weigh(y: Codes, weights: Floats, rows: Rows, label: int) -> tuple[float, float]:
    positives = negatives = 0.0
    for row in rows:
        weight = weights[np.uintp(row)]
        positive = weight * (y[np.uintp(row)] == label)
        positives += positive
        negatives += weight - positive
    return positives, negatives
