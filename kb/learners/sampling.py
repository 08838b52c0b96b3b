"""Taking rows by what they hold, so that their order cannot matter and a weight of 2 is two rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kb.learners.dataset import Dataset, Floats


def as_frequencies(data: Dataset) -> Dataset:
    """Weights count as rows. Those that average under 1, such as shares of a whole, are scaled up to that."""
    mean = float(data.weights.mean())
    return data if mean > 1 - 1e-9 else replace(data, weights=data.weights / mean)


def merged(data: Dataset) -> Dataset:
    """One row, with their weight, for all that are alike, in an order that owes nothing to the table's."""
    columns = (data.numbers if data.domain.numeric else data.y, *data.codes)
    order, fresh = np.lexsort(columns), np.arange(data.rows) == 0
    for column in columns:
        fresh[1:] |= column[order[1:]] != column[order[:-1]]
    starts = np.flatnonzero(fresh)
    weights, row_weights = (np.add.reduceat(each[order], starts) for each in (data.weights, data.row_weights))
    return replace(data.take(order[starts]), weights=weights, row_weights=row_weights)


class Deal:
    """The observations in a line, from which evenly spaced ones are held out. Classes get equal shares."""

    def __init__(self, data: Dataset, seed: int) -> None:
        order = _shuffled(data, seed)
        self._repeats, self._ends = data.repeats, np.empty(data.rows)
        self._ends[order] = self._repeats[order].cumsum()

    def held(self, one_in: float, offset: int = 0) -> Floats:
        """The share of each row that is held out. Offsets from 0 up to a whole `one_in` give its folds."""
        ends = self._ends + offset
        count: Floats = np.floor(ends / one_in) - np.floor((ends - self._repeats) / one_in)
        return count / self._repeats


def _shuffled(data: Dataset, seed: int) -> NDArray[np.intp]:
    """The rows in order of their target, and otherwise at random. Equal rows stand together."""
    chance = np.full(data.rows, np.random.default_rng(seed).integers(2**63), dtype=np.uint64)
    for codes in data.codes:
        chance += codes.view(np.uint32)
        chance *= np.uint64(0x9E3779B97F4A7C15)
        chance ^= chance >> np.uint64(32)
    return np.lexsort((data.row_weights, chance, data.numbers if data.domain.numeric else data.y))
