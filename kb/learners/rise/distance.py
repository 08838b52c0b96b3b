"""RISE's geometry: the training rows as points, and how far they are from a box."""

from typing import NamedTuple

import numpy as np

from kb.arrays import Codes, Floats
from kb.learners.covering.rows import all_rows, class_totals
from kb.learners.dataset import MISSING, Dataset
from kb.learners.jit import kernel
from kb.learners.rise.box import LEAST_DIFFERENCE, Box

_LEAST_RANGE = 1e-300  # keeps a scale finite


class _Metric(NamedTuple):
    points: Floats
    codes: Codes
    scales: Floats
    profiles: Floats  # those of all the categories, one after another
    starts: Codes  # input i has the profiles from starts[i] to starts[i + 1]
    least_difference: float  # an argument, since Numba's cache would miss a change in another file


class Space:
    """Numbers differ by their gap over the input's range, and categories by the value difference metric."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        self.class_shares = class_totals(data, all_rows(data), data.weights) / data.weights.sum()
        self.points = np.empty(data.codes.shape)  # [input, row]: a number or NaN, or a category's position
        self.scales = np.zeros(len(data.inputs))  # for each number, one over its range
        self.profiles: list[Floats] = []  # for each category, [position, class]: the shares of the classes
        no_profile = np.empty((0, len(data.classes)))
        for column, (codes, levels) in enumerate(zip(data.codes, data.levels, strict=True)):
            if data.numeric[column]:
                self.points[column] = np.where(codes == MISSING, np.nan, levels[codes])
                self.scales[column] = _one_over_range(levels)
                self.profiles.append(no_profile)
            else:
                size = int(data.sizes[column])
                self.points[column] = positions = np.where(codes == MISSING, size, codes)
                self.profiles.append(self._profile(positions, size + 1))
        self._is_category = ~data.numeric
        blank = np.isnan(self.points)
        self._lows, self._highs = np.where(blank, -np.inf, self.points), np.where(blank, np.inf, self.points)
        self._metric = _Metric(
            self.points,
            data.codes,
            self.scales,
            profiles=np.concatenate([no_profile, *self.profiles]),
            starts=np.cumsum([0, *map(len, self.profiles)], dtype=np.int32),
            least_difference=LEAST_DIFFERENCE,
        )

    def _profile(self, positions: Codes, size: int) -> Floats:
        """A value that no row has gets the shares of the whole table."""
        counts = np.zeros((size, len(self.data.classes)))
        np.add.at(counts, (positions, self.data.y), self.data.weights)
        counts[~counts.any(axis=1)] = self.class_shares
        return np.asarray(counts / counts.sum(axis=1, keepdims=True))

    def box_of(self, row: int) -> Box:
        """The most specific rule that covers the row. It does not test a number that is blank."""
        return Box(int(self.data.y[row]), self._lows[:, row].copy(), self._highs[:, row].copy())

    def widened(self, box: Box, row: int) -> Box:
        """The most specific generalisation that covers the row: intervals stretch, and other values go."""
        point = self.points[:, row]
        low, high = np.fmin(box.low, point), np.fmax(box.high, point)
        dropped = (low != high) & self._is_category
        np.putmask(low, dropped, -np.inf)
        np.putmask(high, dropped, np.inf)
        return Box(box.label, low, high)

    def squared_distances(self, box: Box) -> Floats:
        """To each row, the sum of the squared differences. The rows that the box covers are at 0."""
        return _squared_distances(self._metric, box.low, box.high)


def _one_over_range(levels: Floats) -> float:
    half_range = float(levels[-1] / 2 - levels[0] / 2)  # the whole range could overflow
    return 0.5 / max(half_range, _LEAST_RANGE) if half_range else 1.0


@kernel
def _squared_distances(metric: _Metric, lows: Floats, highs: Floats) -> Floats:
    distances = np.zeros(metric.points.shape[1])
    profiles = metric.profiles
    for column in range(len(lows)):
        low, high, scale = lows[column], highs[column], metric.scales[column]
        if low == -np.inf:
            continue
        start = metric.starts[column]
        positions = metric.starts[column + 1] - start
        if positions == 0:  # a number
            values = metric.points[column]
            for row in range(len(values)):
                below, above = low - values[row], values[row] - high
                gap = above if above > 0 else 0.0  # a blank is NaN, and so at no distance
                gap = (below if below > 0 else gap) * scale
                distances[row] += gap * gap
            continue
        tested = int(low)
        squares = np.zeros(positions)  # by code + 1, which puts a blank first
        for position in range(positions):
            gap = 0.0
            for label in range(profiles.shape[1]):
                gap += abs(profiles[start + tested, label] - profiles[start + position, label])
            slot = position + 1 if position + 1 < positions else 0
            squares[slot] = gap * gap + (0.0 if position == tested else metric.least_difference)
        codes = metric.codes[column]
        for row in range(len(codes)):
            distances[row] += squares[np.uintp(codes[row] + 1)]
    return distances
