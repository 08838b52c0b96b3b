"""The ensemble that labels synthetic rows: boosted stumps, boosted trees and a forest.

Each is fitted several times, with a different part of the real rows held out. Those rows say when boosting
stops, how the three are mixed, and how bold the mixture may be.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kb.learners.dataset import Codes, Floats
from kb.learners.scorecard.grid import Grid
from kb.learners.scorecard.trees import add_tree

PARTS = 5
ROUNDS = 80  # of boosting, at most
PATIENCE = 8  # rounds without progress on the rows held out
FOREST = 20  # trees for each part


class Shape(NamedTuple):
    depth: int
    exact: bool  # thresholds are the best ones, not random
    ridge: float
    rate: float


@dataclass(frozen=True)
class Ensemble:
    grid: Grid  # the real rows, then the rows to label
    y: Codes
    weights: Floats
    classes: int
    random: np.random.Generator
    tick: Callable[[float], object]

    def shares(self) -> Floats:
        """[row, class], for the whole grid."""
        rate = 0.35 * (1 - 1 / self.classes)
        stumps, trees = Shape(1, False, 2.0, 2 * rate), Shape(5, True, 2.0, rate)
        members = [self._boosted(stumps), self._boosted(trees), self._forest()]  # each [part, row, class]
        unseen = np.array([self._held_out(member) for member in members]) + 1e-4
        right, mix = unseen[:, np.arange(len(self.y)), self.y], np.full(3, 1 / 3)
        for _ in range(30):  # expectation-maximisation, pulled a little towards an even mix
            credit = mix[:, None] * right
            mix = (credit / credit.sum(axis=0) * self.weights).sum(axis=1) + 10
            mix /= mix.sum()
        logs = np.log(np.einsum("m,mrk->rk", mix, unseen))
        power = min((0.8, 1.0, 1.2, 1.5, 1.8, 2.2), key=lambda power: self._loss(_softmax(power * logs)))
        mixture = np.einsum("m,mrk->rk", mix, np.array([member.mean(axis=0) for member in members]))
        # All the parts together know a little more than the one that was judged.
        return _softmax(1.1 * power * np.log(mixture + 1e-4))

    def _boosted(self, shape: Shape) -> Floats:
        rows, mass = len(self.y), self.weights[:, None]
        prior = np.log(self._wanted.sum(axis=0) / mass.sum() + 1e-4)
        scores = np.tile(prior, (PARTS, len(self.grid.everyone), 1))
        least, best_turn = math.inf, 0
        for turn in range(ROUNDS):
            shares = _softmax(scores[:, :rows])
            if (loss := self._loss(self._held_out(shares))) < least * 0.995:
                least, best_turn = loss, turn
            elif turn > best_turn + PATIENCE:
                break
            slopes, curvatures = self._wanted - shares * mass, shares * (1 - shares) * mass
            for part in range(PARTS):
                self._add_tree(part, slopes[part], curvatures[part], shape, scores)
        return _softmax(scores)

    def _forest(self) -> Floats:
        shares = np.zeros((PARTS, len(self.grid.everyone), self.classes))
        mass = np.ones_like(self._wanted) * self.weights[:, None]
        for turn in range(PARTS * FOREST):
            self._add_tree(turn % PARTS, self._wanted, mass, Shape(40, False, 1e-9, 1 / FOREST), shares)
        return shares

    def _add_tree(self, part: int, slopes: Floats, curvatures: Floats, shape: Shape, scores: Floats) -> None:
        grid, rows = self.grid, np.flatnonzero(self._parts != part).astype(np.int32)
        tries, state = int(2 * math.sqrt(len(grid.ordered))) + 2, int(self.random.integers(2**31))
        add_tree(
            grid.columns,
            grid.starts,
            grid.ordered,
            rows,
            slopes,
            curvatures,
            tries,
            *shape,
            state,
            scores[part],
        )
        self.tick(0)

    def _held_out(self, by_part: Floats) -> Floats:
        return by_part[self._parts, np.arange(len(self.y))]

    def _loss(self, shares: Floats) -> float:
        return float(-(np.log(shares[np.arange(len(self.y)), self.y] + 1e-3) * self.weights).sum()) + 1

    @cached_property
    def _wanted(self) -> Floats:
        return np.eye(self.classes)[self.y] * self.weights[:, None]

    @cached_property
    def _parts(self) -> Codes:
        """The part that holds each row out. Each class is dealt evenly."""
        return (np.lexsort((self.random.random(len(self.y)), self.y)).argsort() % PARTS).astype(np.int32)


def _softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return shares
