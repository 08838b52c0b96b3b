"""The nearest class mean: `knn` with `class_means`.

With the Mahalanobis distance this is linear discriminant analysis with equal priors: Hastie, Tibshirani and
Friedman (2009). The Elements of Statistical Learning, 2nd edition, section 4.3.
"""

from __future__ import annotations

import numpy as np
from msgspec.structs import replace

from kb.arrays import Floats
from kb.display import decimal, figure, grid
from kb.learners.dataset import Dataset
from kb.learners.softmax import softmax
from kb.scoring.base import ScoringModel
from kb.scoring.distances import Metric, Space, group_means
from kb.scoring.explanation import Reasons
from kb.scoring.header import Amount, Header, Part, Positive, require, shaped
from kb.scoring.options import Distance
from kb.scoring.values import training_values

_CALIBRATION_ROWS = 5000  # at most
_WIDENINGS = [2 ** (step / 2) for step in range(17)]  # of the variance: from 1 to 256 times


class Parameters(Part, frozen=True):
    metric: Metric
    counts: list[Amount]  # rows by class
    means: list[list[float]]  # [class][dimension], scaled
    shares: list[list[list[Amount]]]  # [category][class][value, then blank]
    variance: Positive  # of the Gaussian around each mean that turns distances into probabilities


def learn_means(data: Dataset, distance: Distance, scale: bool) -> NearestMean:
    """Every class has one mean however many rows it has, so the classes are balanced already."""
    values, weights, classes = training_values(data), data.row_weights, len(data.classes)
    space = Space.learned(data.inputs, values, weights, distance, scale, data.y)
    points, counts = space.points(values), np.bincount(data.y, weights, classes)
    means = group_means(points.numbers, data.y, weights, classes)
    scatter = (np.square(points.numbers - means.T[:, data.y]) * weights).sum()  # within the classes
    shares = []
    for codes, size in zip(points.codes, space.sizes, strict=True):
        totals = np.bincount(data.y * size + codes, weights, classes * size).reshape(classes, size)
        table = totals / np.where(counts > 0, counts, 1)[:, None]
        scatter += counts @ (1 - np.square(table).sum(axis=1)) / 2  # half the Gini impurity
        shares.append(table.tolist())
    variance = max(float(scatter / weights.sum() / max(len(data.inputs), 1)), 1e-30)
    parameters = Parameters(space.metric, counts.tolist(), means.tolist(), shares, variance)
    sample = slice(None, None, data.rows // _CALIBRATION_ROWS + 1)
    squares = NearestMean(Header.of(data), parameters).squared_distances(values[:, sample])

    def log_loss(variance: float) -> float:
        likelihoods = _probabilities(squares, variance)[np.arange(squares.shape[1]), data.y[sample]]
        return float(-np.log(likelihoods + 1e-12) @ weights[sample])

    # Inputs that repeat each other make the plain variance overconfident, so it is widened to fit.
    fitted = min((variance * widening for widening in _WIDENINGS), key=log_loss)
    return NearestMean(Header.of(data), replace(parameters, variance=fitted))


def _probabilities(squared_distances: Floats, variance: float) -> Floats:
    """From [class, row] to [row, class]."""
    return softmax(-squared_distances / (2 * variance), axis=0).T


class NearestMean(ScoringModel):
    kind = "nearest-mean"
    title = "nearest-class-mean model"
    parameters: Parameters
    Parameters = Parameters

    def prepare(self) -> None:
        given, classes = self.parameters, len(self.classes)
        self._space = Space(self.inputs, given.metric)
        self._present = shaped(given.counts, "counts", classes) > 0
        require(self._present.any(), "every class has a count of 0")
        self._means = shaped(given.means, "means", classes, self._space.dimensions)
        require(len(given.shares) == len(self._space.sizes), "each category needs its shares")
        self._gaps = []  # [class, value]: the squared distance from the value to the class's mix of values
        for listed, size in zip(given.shares, self._space.sizes, strict=True):
            shares = shaped(listed, "shares", classes, size)
            self._gaps.append(np.maximum((1 + np.square(shares).sum(axis=1, keepdims=True)) / 2 - shares, 0))

    def squared_distances(self, values: Floats) -> Floats:
        """By [class, row]; infinite for a class without rows."""
        points = self._space.points(values)
        squares = np.array([np.square(points.numbers - mean[:, None]).sum(axis=0) for mean in self._means])
        for gaps, codes in zip(self._gaps, points.codes, strict=True):
            squares += gaps.take(codes, axis=1)
        return np.where(self._present[:, None], squares, np.inf)

    def score(self, values: Floats) -> Floats:
        return _probabilities(self.squared_distances(values), self.parameters.variance)

    def reasons(self, values: Floats) -> Reasons:
        distances, shares = (
            np.sqrt(self.squared_distances(values[:, None])[:, 0]),
            self.score(values[:, None])[0],
        )
        order = [n for n in np.argsort(distances, kind="stable") if np.isfinite(distances[n])]
        rows = [[self.classes[n], figure(distances[n]), decimal(shares[n])] for n in order]
        table = grid([["class", "distance", "probability"], *rows])
        facts = {"distances": {self.classes[n]: float(distances[n]) for n in order}}
        return Reasons(f"The class whose mean is nearest wins ({self.details()}).\n{table}", facts)

    def details(self) -> str:
        return f"{self.parameters.metric.distance} distance"
