"""Distances between rows of mixed types.

The squared distance adds the squared differences of the scaled numbers, and 1 for each category that differs.
A blank category is a value of its own. A blank number sits at the mean, and 1 away from any known number.
"""

from collections.abc import Sequence
from typing import NamedTuple, assert_never

import numpy as np
from numpy.typing import NDArray

from kb.arrays import Codes, Floats
from kb.model import Input
from kb.scoring.header import Part, Positive, shaped
from kb.scoring.options import Distance
from kb.scoring.values import FAR, positions, spread, standardised

Indices = NDArray[np.intp]
_LEAST_VARIANCE = 1e-6  # along an axis, in whitening: a column may repeat another


class Metric(Part, frozen=True):
    distance: Distance
    centres: list[float]  # of the numeric inputs
    scales: list[Positive]
    whitening: list[list[float]] = []  # noqa: RUF012 (msgspec copies it)


class Points(NamedTuple):
    numbers: Floats  # [dimension, row]
    codes: Codes  # [category, row]; a blank comes after the values

    def take(self, rows: Indices | slice) -> "Points":
        return Points(self.numbers[:, rows], self.codes[:, rows])


class Space:
    """Turns rows into points. Their dimensions are the numbers, then a 0 or 1 for each that may be blank."""

    def __init__(self, inputs: Sequence[Input], metric: Metric) -> None:
        self.metric = metric
        self.numeric = [n for n, variable in enumerate(inputs) if variable.domain.numeric]
        self.categorical = [n for n, variable in enumerate(inputs) if not variable.domain.numeric]
        self.sizes = [len(inputs[n].domain.values) + 1 for n in self.categorical]
        self._optional = [n for n in self.numeric if inputs[n].domain.optional]
        width = len(self.numeric)
        self.dimensions = width + len(self._optional)
        self._centres = shaped(metric.centres, "centres", width)[:, None]
        self._scales = shaped(metric.scales, "scales", width)[:, None]
        whitened = metric.distance == "mahalanobis"
        self._whitening = shaped(metric.whitening, "whitening", width, width) if whitened else None

    @classmethod
    def learned(
        cls,
        inputs: Sequence[Input],
        values: Floats,
        weights: Floats,
        distance: Distance,
        scale: bool,
        groups: Codes | None = None,
    ) -> "Space":
        """With `groups`, the Mahalanobis distance uses the covariance within them."""
        centres, scales = [], []
        for variable, row in zip(inputs, values, strict=True):
            if variable.domain.numeric:
                centre, deviation = spread(row, weights)
                centres.append(centre)
                scales.append(_unit(row, deviation, distance, scale) if deviation else 1.0)
        if distance != "mahalanobis":
            return cls(inputs, Metric(distance, centres, scales))
        numbers = cls(inputs, Metric("euclidean", centres, scales)).points(values).numbers[: len(centres)]
        if groups is not None:
            numbers -= group_means(numbers, groups, weights, int(groups.max()) + 1).T[:, groups]
        variances, axes = np.linalg.eigh((numbers * weights) @ numbers.T / weights.sum())
        whitening = axes.T / np.sqrt(np.maximum(variances, _LEAST_VARIANCE))[:, None]
        return cls(inputs, Metric(distance, centres, scales, whitening.tolist()))

    def points(self, values: Floats) -> Points:
        coordinates = np.empty((self.dimensions, values.shape[1]))
        coordinates[len(self.numeric) :] = np.isnan(values[self._optional])
        numbers = coordinates[: len(self.numeric)]
        for place, column in enumerate(self.numeric):
            scaled = standardised(values[column], self._centres[place], self._scales[place])
            numbers[place] = np.nan_to_num(scaled, copy=False)
        if self._whitening is not None:
            numbers[:] = np.clip(np.nan_to_num(self._whitening @ numbers), -FAR, FAR)
        codes = np.empty((len(self.sizes), values.shape[1]), np.int32)
        for row, column, size in zip(codes, self.categorical, self.sizes, strict=True):
            row[:] = positions(values[column], blank=size - 1)
        return Points(coordinates, codes)


def _unit(values: Floats, deviation: float, distance: Distance, scale: bool) -> float:
    """What a number that varies is divided by."""
    match distance:
        case "mixed":
            extent = min(float(np.nanmax(values)) - float(np.nanmin(values)), float(np.finfo(float).max))
            return extent if scale else 1.0
        case "euclidean":
            return deviation if scale else 1.0
        case "mahalanobis":
            return deviation
        case _:
            assert_never(distance)


def squared_distances(these: Points, rows: Indices, those: Points, others: Indices) -> Floats:
    """Between each of `rows` and the matching one of `others`."""
    total = np.zeros(len(rows))
    for mine, theirs in zip(these.numbers, those.numbers, strict=True):
        total += np.square(mine.take(rows) - theirs.take(others))
    for mine, theirs in zip(these.codes, those.codes, strict=True):
        total += mine.take(rows) != theirs.take(others)
    return total


def group_means(numbers: Floats, groups: Codes, weights: Floats, count: int) -> Floats:
    """[group, dimension]; zeros for an empty group."""
    totals = np.bincount(groups, weights, count)
    sums = np.array([np.bincount(groups, row * weights, count) for row in numbers]).reshape(-1, count)
    return np.asarray((sums / np.where(totals > 0, totals, 1)).T)
