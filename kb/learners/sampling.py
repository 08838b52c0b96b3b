"""Taking rows by what they hold, so that their order cannot matter and a count of 2 is two rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kb.arrays import Floats
from kb.learners.dataset import Dataset

_MOST_COPIES = 200_000  # rows that writing out the repeats may add, which bounds the time that it costs
_ROUNDING_ERROR = 1e-9
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as in Fibonacci hashing


def as_frequencies(data: Dataset) -> Dataset:
    """Scales weights that average under 1, such as shares of a whole, so that they average 1."""
    mean = float(data.weights.mean())
    return data if mean > 1 - _ROUNDING_ERROR else replace(data, weights=data.weights / mean)


def merged(data: Dataset) -> Dataset:
    """Equal rows as one with their total weight, in an order that does not depend on the table's."""
    columns = (data.numbers if data.domain.numeric else data.y, *data.codes)
    order = np.lexsort(columns)
    starts_group = np.arange(data.rows) == 0
    for column in columns:
        starts_group[1:] |= column[order[1:]] != column[order[:-1]]
    starts = np.flatnonzero(starts_group)
    return replace(
        data.take(order[starts]),
        weights=np.add.reduceat(data.weights[order], starts),
        row_weights=np.add.reduceat(data.row_weights[order], starts),
    )


def written_out(data: Dataset) -> tuple[Dataset, NDArray[np.intp]]:
    """A row for each repeat, so that a split can part them; and the row that each came from.

    Where that would make too many rows, each stands for several repeats.
    """
    repeats_per_copy = max((data.repeats.sum() - data.rows) / _MOST_COPIES, 1)
    copies = np.ceil(data.repeats / repeats_per_copy).astype(np.intp)
    origins = np.repeat(np.arange(data.rows), copies)
    if len(origins) == data.rows:
        return data, origins
    divided = replace(data, weights=data.weights / copies, row_weights=data.row_weights / copies)
    return divided.take(origins), origins


class Deal:
    """Stratified systematic sampling: the observations stand in a line by class, and every nth is held out.

    A row with several repeats takes as many places in the line, so a share of it may be held out.
    """

    def __init__(self, data: Dataset, seed: int) -> None:
        order = _shuffled(data, seed)
        self._repeats = data.repeats
        self._ends = np.empty(data.rows)  # where each row's last observation stands in the line
        self._ends[order] = self._repeats[order].cumsum()

    def held(self, one_in: float, offset: int = 0) -> Floats:
        """The share of each row that is held out. Offsets from 0 up to a whole `one_in` give its folds."""
        ends = self._ends + offset
        starts = ends - self._repeats
        observations_held: Floats = np.floor(ends / one_in) - np.floor(starts / one_in)
        return observations_held / self._repeats


def _shuffled(data: Dataset, seed: int) -> NDArray[np.intp]:
    """The rows in order of their target, and then of a seeded hash, so that equal rows stand together."""
    hashes = np.full(data.rows, np.random.default_rng(seed).integers(2**63), dtype=np.uint64)
    for codes in data.codes:
        hashes += codes.view(np.uint32)
        hashes *= _HASH_MULTIPLIER
        hashes ^= hashes >> np.uint64(32)
    return np.lexsort((data.row_weights, hashes, data.numbers if data.domain.numeric else data.y))
