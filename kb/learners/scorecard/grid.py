"""The table cut into at most 256 bins a column, and tests as sets of bins."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.learners.dataset import Codes, Dataset, Floats
from kb.learners.jit import kernel

Bins = NDArray[np.uint8]
Mask = NDArray[np.bool_]
WIDTH = 256  # bin 0 holds the blanks


class Test(NamedTuple):
    column: int
    accepts: Mask  # by bin
    price: float  # how much log loss it must save, in nats


Tests = tuple[Test, ...]


def cut_of(test: Test) -> int:
    """On an ordered column, the last bin below the test's threshold; 0 for a test of blanks."""
    return int((test.accepts[1:] != test.accepts[1]).argmax())


@dataclass(frozen=True)
class Grid:
    codes: Codes  # of the real rows, which come first
    columns: Bins  # [column, row]
    bin_of: tuple[Bins, ...]  # for each column, by code; the last entry serves MISSING
    ordered: Mask

    @cached_property
    def by_row(self) -> Bins:
        return np.ascontiguousarray(self.columns.T)

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """Where each column begins in a histogram of all columns, and where the last one ends."""
        return np.cumsum([0, *(int(each.max()) + 1 for each in self.bin_of)], dtype=np.int64)

    @cached_property
    def everyone(self) -> Codes:
        return np.arange(self.columns.shape[1], dtype=np.int32)

    def holding(self, codes: Codes) -> "Grid":
        """Other rows in the same bins."""
        return replace(self, codes=codes, columns=_binned(codes, self.bin_of))

    def cover(self, tests: Tests, rows: Codes | None = None) -> Codes:
        """Those of the rows that pass all the tests."""
        rows = self.everyone if rows is None else rows
        for test in tests:
            rows = _passing(self.columns[test.column], test.accepts, rows)
        return rows


def make_grid(data: Dataset) -> Grid:
    ordered = data.numeric | np.array([each.domain.ordered for each in data.inputs], dtype=np.bool_)
    # Every class gets the same say in where the cuts fall, so that a rare one can be cut out sharply.
    say = 1 / np.bincount(data.y)[data.y]
    bin_of = tuple(
        _bins(codes, int(size), bool(in_order), say)
        for codes, size, in_order in zip(data.codes, data.sizes, ordered, strict=True)
    )
    return Grid(data.codes, _binned(data.codes, bin_of), bin_of, ordered)


def _binned(codes: Codes, bin_of: tuple[Bins, ...]) -> Bins:
    columns = np.empty(codes.shape, dtype=np.uint8)
    for column, bins in enumerate(bin_of):
        columns[column] = bins.take(codes[column])
    return columns


def _bins(codes: Codes, size: int, ordered: bool, say: Floats) -> Bins:
    if size < WIDTH:
        return np.append(np.arange(1, size + 1), 0).astype(np.uint8)
    mass = np.bincount(codes + 1, say, minlength=size + 1)[1:]
    if ordered:
        # A value that fills many bins' worth of rows still needs only one.
        for _ in range(8):
            mass = np.minimum(mass, mass.sum() / (WIDTH - 2))
        middles = (np.cumsum(mass) - mass / 2) / (mass.sum() or 1)
        bins = np.unique((middles * (WIDTH - 2)).astype(np.int32), return_inverse=True)[1]
    else:  # the rarest categories share the last bin
        bins = np.minimum(np.argsort(np.argsort(-mass, kind="stable")), WIDTH - 2)
    return np.append(bins + 1, 0).astype(np.uint8)


@kernel
def _passing(column: Bins, accepts: Mask, rows: Codes) -> Codes:
    kept = np.empty(len(rows), np.int32)
    count = 0
    for row in rows:
        kept[np.uint32(count)] = row
        count += accepts[column[np.uint32(row)]]
    return kept[:count]
