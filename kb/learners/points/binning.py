"""The table with one byte a cell, as histogram methods need it, and tests as sets of bins."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.arrays import Codes, Flags, Floats
from kb.learners.dataset import Dataset
from kb.learners.jit import kernel

Bins = NDArray[np.uint8]
Offsets = NDArray[np.int64]
# A residual and a curvature in fixed point, as `(residual << 32) + curvature`. One addition sums both, and
# sums are exact. The curvature of a row that counts is at least 1, so only an empty sum is 0.
Pairs = NDArray[np.int64]

# Kernels in other files compile these two in, so clear Numba's cache after changing either.
BINS = 256  # of a column, at most
BLANK = 0  # the bin of the blanks; the values take those from 1 up
# A search's time grows with the bins of all columns together, so the numbers of a wide table get fewer each.
_BINS_IN_ALL, _FEWEST_BINS = 100 * BINS, 64
_CAPPING_PASSES = 8  # each cap lowers the total, and so the next cap; the result need not be exact


class BinTest(NamedTuple):
    column: int
    accepts: Flags  # by bin
    penalty: float  # the log loss that it must save, in nats
    cut: int = BLANK  # for a threshold, the last bin below it

    @property
    def is_upper_bound(self) -> bool:
        """For a threshold: whether it accepts the bins below."""
        return bool(self.accepts[1])


Tests = tuple[BinTest, ...]


@dataclass(frozen=True)
class BinnedTable:
    codes: Codes  # [column, row], of the real rows; any synthetic rows follow these and have only bins
    columns: Bins  # [column, row]
    bin_of: tuple[Bins, ...]  # for each column, by code; the last entry serves MISSING
    ordered: Flags  # by column
    offsets: Offsets  # where each column begins in a histogram of all columns, and where the last one ends
    choices: Floats  # as in a histogram: see `_choices`

    @classmethod
    def of(cls, data: Dataset) -> "BinnedTable":
        ordered = data.numeric | np.array([column.domain.ordered for column in data.inputs], dtype=np.bool_)
        # Every class weighs the same in placing the bins, so that a rare one can be cut out sharply.
        weights = 1 / np.bincount(data.y)[data.y]
        most = min(max(_BINS_IN_ALL // max(len(ordered), 1), _FEWEST_BINS), BINS)
        bin_of = tuple(
            _choose_bins(codes, int(size), bool(in_order), weights, most if in_order else BINS)
            for codes, size, in_order in zip(data.codes, data.sizes, ordered, strict=True)
        )
        sizes = [int(bins.max()) + 1 for bins in bin_of]
        choices = np.concatenate([np.empty(0), *map(_choices, sizes, ordered)])
        offsets = np.cumsum([0, *sizes], dtype=np.int64)
        return cls(data.codes, _binned(data.codes, bin_of), bin_of, ordered, offsets, choices)

    @property
    def inputs(self) -> int:
        return len(self.ordered)

    @cached_property
    def all_rows(self) -> Codes:
        return np.arange(self.columns.shape[1], dtype=np.int32)

    @property
    def real_rows(self) -> Codes:
        return self.all_rows[: self.codes.shape[1]]

    def with_rows(self, codes: Codes) -> "BinnedTable":
        """Other rows in the same bins."""
        return replace(self, codes=codes, columns=_binned(codes, self.bin_of))

    def cover(self, tests: Tests, rows: Codes | None = None) -> Codes:
        """Those of the rows that pass all the tests."""
        rows = self.all_rows if rows is None else rows
        for test in tests:
            rows = _passing(self.columns[test.column], test.accepts, rows)
        return rows


def _binned(codes: Codes, bin_of: tuple[Bins, ...]) -> Bins:
    columns = np.empty(codes.shape, dtype=np.uint8)
    for column, bins in enumerate(bin_of):
        columns[column] = bins.take(codes[column])
    return columns


def _choices(bins: int, ordered: bool) -> Floats:
    """The log of how many tests like it a column offers: by a threshold's cut, or by how many a set lists."""
    values = bins - 1
    choices = np.full(bins, math.log(max(values - 1, 1)))
    if not ordered and values > 3:
        listed = np.arange(1, bins)
        choices[1:] = np.log((bins - listed) / listed).cumsum()  # the binomial coefficients
    choices[BLANK] = 0
    return choices


def _choose_bins(codes: Codes, size: int, ordered: bool, weights: Floats, most: int) -> Bins:
    """The bin of each of a column's `size` codes, and then of MISSING."""
    if size < most:
        bins = np.arange(size)
    else:
        totals = np.bincount(codes + 1, weights, minlength=size + 1)[1:].astype(np.float64)
        bins = quantile_bins(totals, most - 2) if ordered else frequency_bins(totals, most - 1)
    return np.append(bins + 1, BLANK).astype(np.uint8)


def quantile_bins(totals: Floats, count: int) -> NDArray[np.intp]:
    """Bins of about equal weight, from 0."""
    for _ in range(_CAPPING_PASSES):  # a value that fills many bins' worth of rows still needs only one
        totals = np.minimum(totals, totals.sum() / count)
    quantiles = (np.cumsum(totals) - totals / 2) / (totals.sum() or 1)
    return np.unique((quantiles * count).astype(np.int32), return_inverse=True)[1]


def frequency_bins(totals: Floats, count: int) -> NDArray[np.intp]:
    """A bin for each common category, from 0. The rare ones share the last."""
    ranks = np.argsort(np.argsort(-totals, kind="stable"))
    return np.minimum(ranks, count - 1)


@kernel
def _passing(column: Bins, accepts: Flags, rows: Codes) -> Codes:
    kept = np.empty(len(rows), np.int32)
    count = 0
    for row in rows:
        kept[np.uint32(count)] = row
        count += accepts[column[np.uint32(row)]]
    return kept[:count]
