"""Choosing rows by what they hold, so that their order cannot matter and a weight of 2 is two rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kb.learners.dataset import Dataset, Floats


def shuffled(data: Dataset, seed: int) -> NDArray[np.intp]:
    """The rows in order of their target, and otherwise at random. Equal rows stand together."""
    chance = np.full(data.rows, np.random.default_rng(seed).integers(2**63), dtype=np.uint64)
    for codes in data.codes:
        chance += codes.view(np.uint32)
        chance *= np.uint64(0x9E3779B97F4A7C15)
        chance ^= chance >> np.uint64(32)
    return np.lexsort((data.row_weights, chance, data.numbers if data.domain.numeric else data.y))


def merged(data: Dataset) -> Dataset:
    """Each distinct row once, with the weight of all its copies, in an order that only content decides."""
    data = data.take(shuffled(data, 0))
    fresh = np.zeros(data.rows, dtype=np.bool_)
    fresh[0] = True
    for column in (data.numbers if data.domain.numeric else data.y, *data.codes):
        fresh[1:] |= column[1:] != column[:-1]
    firsts = np.flatnonzero(fresh)
    return replace(
        data.take(firsts),
        row_weights=np.add.reduceat(data.row_weights, firsts),
        weights=np.add.reduceat(data.weights, firsts),
    )


class Deal:
    """The observations in a line, from which evenly spaced ones are held out. Classes get equal shares."""

    def __init__(self, data: Dataset, seed: int) -> None:
        order = shuffled(data, seed)
        self._repeats, self._ends = data.repeats, np.empty(data.rows)
        self._ends[order] = self._repeats[order].cumsum()

    def held(self, one_in: float, offset: int = 0) -> Floats:
        """The share of each row that is held out. Offsets from 0 up to a whole `one_in` give its folds."""
        ends = self._ends + offset
        return (np.floor(ends / one_in) - np.floor((ends - self._repeats) / one_in)) / self._repeats
