"""Ridge logistic regression for several classes and few columns, by a truncated Newton method.

Nocedal and Wright (2006). Numerical Optimization, 2nd edition, section 7.1.

scikit-learn either factors the whole Hessian, which is slow for many classes, or runs conjugate gradients
without a preconditioner. Here each class's own block of the Hessian is the preconditioner.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kb.arrays import Codes, Floats

Singles = NDArray[np.float32]  # the Hessian only guides the steps, so it needs no more precision

_SETTLED = 1e-6  # the fall in the loss that a last step promises, for each unit of weight
_SUFFICIENT_FALL = 1e-4  # of what the slope promises
_MOST_HALVINGS = 40
# A rare class has little curvature, and an undamped step would throw its coefficients far out.
_FIRST_REACH, _REACH_GROWTH = 3.0, 2.0
_RESIDUAL_LEFT = 0.01  # the share of its square at which conjugate gradients stop
_DAMPING = 1e-6  # of a class's mean curvature; it outweighs the rounding of single precision
_LEAST_LOG_ODDS = -40.0  # smaller numbers would change nothing, and could be denormal, which is slow
_BLOCK_CELLS, _LEAST_BLOCK_ROWS = 1 << 16, 128  # a block of rows stays in the processor's cache


class _Block(NamedTuple):
    matrix: Floats  # [column, row], with a last column of ones
    singles: Singles
    y: NDArray[np.intp]
    weights: Floats


class _Point(NamedTuple):
    coefficients: Floats  # [class, column]
    loss: float
    gradient: Floats
    probabilities: list[Singles]  # for each block, by [class, row]


class Multinomial:
    """It has the names that `fitting.fit` knows from scikit-learn."""

    max_iter = 200

    def __init__(self, strength: float) -> None:
        self.strength = strength

    def fit(self, matrix: Floats, targets: Codes, sample_weight: Floats | None) -> Self:
        present, y = np.unique(targets, return_inverse=True)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        objective = _Objective(matrix, y, weights / weights.mean(), self.strength / weights.mean())
        start = np.zeros((len(present), matrix.shape[1] + 1))
        start[:, -1] = np.log(np.bincount(y, weights))
        point = objective.at(start - start.mean(axis=0))
        self.n_iter_, promised, reach = 0, np.inf, _FIRST_REACH
        while promised > _SETTLED * len(y) and self.n_iter_ < self.max_iter:
            step = objective.newton_step(point, reach)
            promised = -float(np.vdot(point.gradient, step))
            point, share_taken = objective.along(point, step)
            reach *= _REACH_GROWTH if share_taken == 1 else share_taken
            self.n_iter_ += 1
        self.coef_, self.intercept_ = point.coefficients[:, :-1], point.coefficients[:, -1]
        return self


class _Objective:
    """The weighted log loss, plus half the strength times the squares of all but the intercepts."""

    def __init__(self, matrix: Floats, y: NDArray[np.intp], weights: Floats, strength: float) -> None:
        self.penalties = np.append(np.full(matrix.shape[1], strength), 0)
        self.blocks = []
        size = max(_BLOCK_CELLS // max(int(y.max()), matrix.shape[1]), _LEAST_BLOCK_ROWS)
        for start in range(0, len(y), size):
            rows = slice(start, start + size)
            own = np.ones((len(self.penalties), len(y[rows])))
            own[:-1] = matrix[rows].T
            self.blocks.append(_Block(own, own.astype(np.float32), y[rows], weights[rows]))

    def at(self, coefficients: Floats) -> _Point:
        gradient = self.penalties * coefficients
        loss, probabilities = float(np.vdot(gradient, coefficients)) / 2, []
        for matrix, _, y, weights in self.blocks:
            actual = y, np.arange(len(y))
            scores = coefficients @ matrix
            scores -= scores.max(axis=0)
            actual_scores = scores[actual]
            odds = np.exp(np.maximum(scores, _LEAST_LOG_ODDS, out=scores), out=scores)
            totals = odds.sum(axis=0)
            loss += weights @ (np.log(totals) - actual_scores)
            odds *= 1 / totals
            probabilities.append(odds.astype(np.float32))
            odds[actual] -= 1
            gradient += odds @ (matrix * weights).T
        return _Point(coefficients, loss, gradient, probabilities)

    def along(self, point: _Point, step: Floats) -> tuple[_Point, float]:
        """Halves the step until the loss falls enough. Returns where it ends, and its share of the whole."""
        for halvings in range(_MOST_HALVINGS):
            share = 0.5**halvings
            reached = self.at(point.coefficients + share * step)
            if reached.loss <= point.loss + _SUFFICIENT_FALL * share * np.vdot(point.gradient, step):
                return reached, share
        return point, share

    def newton_step(self, point: _Point, reach: float) -> Floats:
        """By preconditioned conjugate gradients. Damping keeps each class's step within about `reach`."""
        own_blocks = self._class_blocks(point)
        curvatures = np.trace(own_blocks, axis1=1, axis2=2)[:, None] / len(self.penalties)
        diagonal = self.penalties + _DAMPING * (curvatures + _DAMPING)
        diagonal += np.linalg.norm(point.gradient, axis=1, keepdims=True) / reach
        inverses = np.linalg.inv(own_blocks + diagonal[:, None] * np.eye(len(self.penalties)))

        def preconditioned(residual: Floats) -> Any:
            # What all classes share changes no probability, so the steps leave it at 0.
            solved = (inverses @ (residual - residual.mean(axis=0))[..., None])[..., 0]
            return solved - solved.mean(axis=0)

        step, residual = np.zeros_like(point.gradient), -point.gradient
        direction = preconditioned(residual)
        square = first_square = np.vdot(residual, direction)
        for _ in range(step.size):
            product = self._hessian_times(point, direction) + diagonal * direction
            curvature = np.vdot(direction, product)
            if not curvature > 0:
                break
            step += square / curvature * direction
            residual -= square / curvature * product
            solved = preconditioned(residual)
            previous, square = square, np.vdot(residual, solved)
            if square <= _RESIDUAL_LEFT * first_square:
                break
            direction = solved + square / previous * direction
        return step

    def _class_blocks(self, point: _Point) -> Floats:
        """[class, column, column]: the log loss's second derivatives within each class."""
        classes, columns = point.gradient.shape
        first, second = np.triu_indices(columns)
        upper = np.zeros((classes, len(first)))
        for block, shares in zip(self.blocks, point.probabilities, strict=True):
            pairs = block.singles[first]
            pairs *= (block.singles * block.weights.astype(np.float32))[second]
            upper += (shares * (1 - shares)) @ pairs.T
        whole = np.empty((classes, columns, columns))
        whole[:, first, second] = whole[:, second, first] = upper
        return whole

    def _hessian_times(self, point: _Point, direction: Floats) -> Floats:
        """That of the log loss alone."""
        product, single = np.zeros_like(direction), direction.astype(np.float32)
        for block, shares in zip(self.blocks, point.probabilities, strict=True):
            changes = single @ block.singles
            changes -= np.einsum("kr,kr->r", shares, changes)
            changes *= shares
            product += changes @ (block.singles * block.weights.astype(np.float32)).T
        return product
