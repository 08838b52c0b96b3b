"""A support vector machine with a Gaussian kernel, as a baseline for comparison. scikit-learn fits it.

Cortes and Vapnik (1995). Support-vector networks. Machine Learning 20(3).
There is a machine for each pair of classes, and `_probabilities` couples them as in
Price, Knerr, Personnaz and Dreyfus (1995). Pairwise neural network classifiers with probabilistic outputs.
NIPS 7.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from kb.arrays import Floats
from kb.learners.dataset import Dataset
from kb.learners.sampling import merged
from kb.model.spelling import plural
from kb.progress import log
from kb.scoring.base import ScoringModel
from kb.scoring.design import Coding, Design
from kb.scoring.fitting import fit
from kb.scoring.header import Header, Part, Position, Positive, require, shaped
from kb.scoring.options import SVMOptions
from kb.scoring.values import training_values, training_weights

_SLOW_ROWS = 20_000  # from which the user is warned
_LONG_ROWS = 10_000  # from which the fit runs in a process that Ctrl-C can end
_BATCH_CELLS, _LEAST_BATCH_ROWS = 1 << 20, 64  # of the kernel matrix that is worked out at a time
_MOST_PAIR_CELLS = 1 << 24  # rows of a batch times pairs of classes
_STEEPNESS = 2.0  # a row on the margin gets the probability 0.88


class Parameters(Part, frozen=True):
    codings: list[Coding]
    gamma: Positive
    classes: list[Position]  # those that had rows
    sizes: list[Position]  # how many of the vectors belong to each
    vectors: list[list[float]]
    coefficients: list[list[float]]  # [other class, vector], as LIBSVM lays them out
    intercepts: list[float]  # for each pair of classes


def learn(data: Dataset, options: SVMOptions) -> SupportVectors:
    from sklearn.svm import SVC

    strength, gamma = options.strength, options.gamma
    if data.rows > _SLOW_ROWS:
        log.warning("svm takes time for each pair of rows; on %s, mlp is faster", plural(data.rows, "row"))
    header, data = Header.of(data), merged(data)  # or the solver would stop elsewhere for repeated rows
    values, weights = training_values(data), training_weights(data)
    design = Design.learned(data.inputs, values, weights)
    matrix, present = design.dense(values), np.unique(data.y).tolist()
    if gamma is None:
        mean = np.average(matrix, axis=0, weights=weights)
        gamma = 1 / max(np.average(np.square(matrix - mean).sum(axis=1), weights=weights), 1e-9)
    unfitted = Parameters(
        design.codings, float(gamma), present, sizes=[0], vectors=[], coefficients=[], intercepts=[]
    )
    if len(present) == 1:
        return SupportVectors(header, unfitted)
    svc = fit(SVC(C=1 / strength, gamma=gamma), matrix, data.y, weights, apart=data.rows > _LONG_ROWS)
    sign = -1 if len(present) == 2 else 1  # scikit-learn turns the one pair of two classes round
    parameters = replace(
        unfitted,
        sizes=svc.n_support_.tolist(),
        vectors=svc.support_vectors_.tolist(),
        coefficients=(sign * svc.dual_coef_).tolist(),
        intercepts=(sign * svc.intercept_).tolist(),
    )
    return SupportVectors(header, parameters)


class SupportVectors(ScoringModel):
    kind = "svm"
    title = "support vector machine"
    rows_held = "training rows as its support vectors"
    parameters: Parameters
    Parameters = Parameters

    def prepare(self) -> None:
        given, present = self.parameters, len(self.parameters.classes)
        self._design = Design(self.inputs, given.codings)
        known = len(set(given.classes)) == present and 0 <= max(given.classes, default=-1) < len(self.classes)
        require(known and len(given.sizes) == present, "classes and sizes must list classes of the target")
        self._vectors = shaped(given.vectors, "vectors", sum(given.sizes), self._design.width)
        self._coefficients = shaped(given.coefficients, "coefficients", present - 1, len(self._vectors))
        self._intercepts = shaped(given.intercepts, "intercepts", present * (present - 1) // 2)
        self._class_spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *given.sizes]).tolist())]
        self._squared_norms = np.square(self._vectors).sum(axis=1)

    def score(self, values: Floats) -> Floats:
        matrix = self._design.dense(values)
        step = max(_BATCH_CELLS // (len(self._vectors) + 1), _LEAST_BATCH_ROWS)
        step = min(step, _MOST_PAIR_CELLS // len(self._class_spans) ** 2 + 1)
        scores = np.zeros((len(matrix), len(self.classes)))
        for start in range(0, len(matrix), step):
            batch = slice(start, start + step)
            scores[batch, self.parameters.classes] = self._probabilities(matrix[batch])
        return scores

    def _kernel(self, matrix: Floats) -> Floats:
        """[vector, row]: exp(-gamma * squared distance), worked out in place."""
        kernel: Floats = self._vectors @ (2 * matrix.T)
        kernel -= self._squared_norms[:, None]
        kernel -= np.square(matrix).sum(axis=1)
        kernel *= self.parameters.gamma
        np.exp(np.clip(kernel, -700, 0, out=kernel), out=kernel)
        return kernel

    def _probabilities(self, matrix: Floats) -> Floats:
        """Each pair's margin gives odds. A class gets a share of 1 / (1 + the sum of the odds against it)."""
        kernel = self._kernel(matrix)
        classes = len(self._class_spans)
        sums = np.empty((classes, classes - 1, len(matrix)))  # [class, other class, row]; it skips itself
        for own, span in zip(sums, self._class_spans, strict=True):
            np.matmul(self._coefficients[:, span], kernel[span], out=own)
        against, intercepts = np.ones((classes, len(matrix))), self._intercepts[:, None]
        for a in range(classes - 1):  # against all later classes
            own_intercepts, intercepts = intercepts[: classes - a - 1], intercepts[classes - a - 1 :]
            odds = np.exp(np.clip(_STEEPNESS * (sums[a, a:] + sums[a + 1 :, a] + own_intercepts), -300, 300))
            against[a] += (1 / odds).sum(axis=0)
            against[a + 1 :] += odds
        shares = 1 / against
        return np.asarray((shares / shares.sum(axis=0)).T)

    def details(self) -> str:
        return plural(len(self._vectors), "support vector")
