"""Finds the test on one input that best picks out some rows from among others.

Each row brings a gain, of either sign, and a size. A merit judges a test by their sums where it is true.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from kb.arrays import Flags, Floats
from kb.engine.columns import Integers
from kb.learners.dataset import MISSING, Dataset
from kb.model import Compare, Missing, Test, as_number, one_of

Merit = Callable[[Floats, Floats], Floats]  # of the summed gains and sizes

_BINS = 64  # inputs are compared on this many groups of values; the best is then cut exactly
_MOST_LISTED = 4  # values in a set test; with more, it is hard to read and fits noise
_NOTHING = 1e-12  # of the whole size; what rounding leaves of an empty side


class Cut(NamedTuple):
    test: Test
    column: int  # in the Dataset
    accepted: Flags  # for each code, and last for a blank
    merit: float


class Cutter:
    def __init__(self, data: Dataset) -> None:
        self.data = data
        self._ordered = np.array(
            [each.domain.numeric or each.domain.ordered for each in data.inputs], np.bool_
        )
        self._bins = np.empty(data.codes.shape, np.uint8)  # [input, row]; 0 for a blank
        for column, codes in enumerate(data.codes):
            self._bins[column] = np.append(self._bin_of_code(column) + 1, 0).take(codes)

    def _bin_of_code(self, column: int) -> Integers:
        """Neighbouring numbers share a bin, and so do the rarest categories."""
        size = int(self.data.sizes[column])
        if size <= _BINS:
            return np.arange(size)
        rows = np.bincount(self.data.codes[column] + 1, minlength=size + 1)[1:]
        if self._ordered[column]:
            bins: Integers = (rows.cumsum() - rows // 2) * _BINS // rows.sum()
        else:
            bins = (-rows).argsort(kind="stable").argsort()
        return np.minimum(bins, _BINS - 1)

    def holds(self, cut: Cut, rows: Integers | slice = slice(None)) -> Flags:
        return cut.accepted.take(self.data.codes[cut.column, rows])

    def blank(self, column: int) -> Flags:
        flags: Flags = self.data.codes[column] == MISSING
        return flags

    def best(self, rows: Integers, gains: Floats, sizes: Floats, merit: Merit, least: float) -> Iterator[Cut]:
        """A cut for each input that has one of more than the `least` merit, the best first."""
        if not len(rows) or not len(self._bins):
            return
        sums = np.empty((2, len(self._bins), _BINS + 1))
        for column, bins in enumerate(self._bins):
            taken = bins.take(rows).astype(np.intp)
            sums[0, column] = np.bincount(taken, gains, _BINS + 1)
            sums[1, column] = np.bincount(taken, sizes, _BINS + 1)
        merits = _merits(sums, self._ordered, merit)[0].max(axis=(0, 2))
        for column in (-merits).argsort(kind="stable").tolist():
            if merits[column] <= least:
                return
            if (cut := self.on(column, rows, gains, sizes, merit)).merit > least:
                yield cut

    def on(self, column: int, rows: Integers, gains: Floats, sizes: Floats, merit: Merit) -> Cut:
        """The best cut on one input. Without any, its merit is minus infinity."""
        codes, groups = np.unique(np.append(self.data.codes[column, rows], MISSING), return_inverse=True)
        width = max(len(codes), 2)
        sums = np.array([[np.bincount(groups[:-1], each, width)] for each in (gains, sizes)])
        merits, order = _merits(sums, self._ordered[[column]], merit)
        side, _, at = map(int, np.unravel_index(merits.argmax(), merits.shape))
        inverted, best = bool(side % 2), float(merits.max())
        size = int(self.data.sizes[column])
        if side >= 2 or best == -np.inf:
            test = Missing(self.data.inputs[column].name, negated=inverted)
            return Cut(test, column, np.append(np.full(size, inverted), not inverted), best)
        lined_up = codes[1:][order[0]]
        split = self._bound if self._ordered[column] else self._members
        chosen, accepted = split(column, lined_up[: at + 1], lined_up[at + 1 :], inverted)
        return Cut(chosen, column, np.append(accepted, False), best)

    def _bound(self, column: int, below: Integers, above: Integers, upper: bool) -> tuple[Test, Flags]:
        tested = self.data.inputs[column]
        if tested.domain.numeric:
            test = self.data.bound(column, below[-1], above[0], not upper)
            within = self.data.levels[column] <= as_number(test.value)
        else:
            test = Compare(tested.name, ">" if upper else "<=", tested.domain.values[below[-1]])
            within = np.arange(len(tested.domain.values)) <= below[-1]
        return test, within ^ upper

    def _members(self, column: int, first: Integers, second: Integers, latter: bool) -> tuple[Test, Flags]:
        tested = self.data.inputs[column]
        inside, outside = (second, first) if latter else (first, second)
        negated = len(outside) < len(inside)
        listed = np.sort(outside if negated else inside)
        test = one_of(tested.name, [tested.domain.values[code] for code in listed], negated)
        return test, np.isin(np.arange(len(tested.domain.values)), listed) ^ negated


def _merits(sums: Floats, ordered: Flags, merit: Merit) -> tuple[Floats, Integers]:
    """The merit of every test, by [side, input, place], and the order in which each input's values stand.

    `sums` are gains and sizes by [input, group of values], the blanks first. Categories are lined up by their
    mean gain. The four sides are the values up to a place, those after it, the blanks, and all others.
    """
    blanks, values = sums[:, :, :1], sums[:, :, 1:]
    places = np.arange(values.shape[2])
    order = np.tile(places, (len(ordered), 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        if not ordered.all():
            order[~ordered] = (values[0, ~ordered] / values[1, ~ordered]).argsort(axis=1, kind="stable")
            values = np.take_along_axis(values, order[None], axis=2)
        below = values.cumsum(axis=2)
        present = below[:, :, -1:]
        above = present - below
        after = (values[1] > 0).sum(axis=1, keepdims=True) - places - 1
        readable = ordered[:, None] | (np.minimum(places + 1, after) <= _MOST_LISTED)
        possible = readable & (values[1] > 0) & (above[1] > _NOTHING * present[1])
        merits = np.full((4, *order.shape), -np.inf)
        merits[:2] = np.where(possible, [merit(*below), merit(*above)], -np.inf)
        some_blank = (blanks[1] > 0) & (present[1] > 0)
        merits[2:, :, :1] = np.where(some_blank, [merit(*blanks), merit(*present)], -np.inf)
    return np.fmax(merits, -np.inf), order
