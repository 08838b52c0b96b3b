"""The ensemble that smooths labels, and labels synthetic rows: boosted stumps, boosted trees and a forest.

Each member is fitted once for each fold of the real rows, with that fold held out. The out-of-fold
predictions say when boosting stops, how the members are mixed (stacking), and how far the mixture is
sharpened (temperature scaling).
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kb.arrays import Codes, Floats
from kb.learners.points.binning import BinnedTable, Offsets, Pairs
from kb.learners.points.random_trees import LANES, TreeSettings, Workspace, add_tree, fill_pairs, rate_columns
from kb.learners.softmax import softmax


class _Schedule(NamedTuple):
    """How long boosting goes on, by its loss out of fold."""

    folds: int  # that are fitted
    most_rounds: int
    progress: float  # a round makes progress if its loss is under this share of the best so far
    low_enough: float = 0.0  # a share of the first loss, at which it stops
    rewinds: bool = False  # to the last round that made progress


# Tuned.
_FOLDS = 5
_MEMBER_SCHEDULE = _Schedule(_FOLDS, most_rounds=80, progress=0.995)
_PATIENCE = 8  # rounds without progress out of fold
_LEARNING_RATE = 0.35  # times (classes - 1) / classes; stumps take twice that
_BOOSTED_DEPTH = 5
_BOOSTED_RIDGE = 2.0
_FOREST_TREES = 20  # for each fold
_MOST_COLUMNS = 100  # among more, random splits would seldom meet the few that matter
_MIXING_ROUNDS = 30
_MIXING_PRIOR = 10  # rows credited to every member, which pull the mix towards an even one
_INVERSE_TEMPERATURES = (0.8, 1.0, 1.2, 1.5, 1.8, 2.2)
_EXTRA_SHARPNESS = 1.1  # the fits of all the folds together know a little more than the one that was judged
# For the boosted trees alone.
CLEAN = 0.1  # labels need no smoothing once less than this share of the log loss is left
_LONE_SCHEDULE = _Schedule(folds=2, most_rounds=300, progress=0.999, low_enough=CLEAN, rewinds=True)
_LONE_RATE, _LONE_RIDGE = 0.25, 30.0

# In effect unpruned trees, whose leaves are class frequencies.
_FOREST = TreeSettings(depth=40, best_thresholds=False, ridge=1e-9, rate=1 / _FOREST_TREES)
# Added to probabilities before their logarithm is taken.
_FLOOR = 1e-4
_LOSS_FLOOR = 1e-3
_MOST_SCORE = 300  # nats, so that the odds stay finite


class Ensemble:
    def __init__(
        self,
        table: BinnedTable,
        targets: Floats,
        weights: Floats,
        random: np.random.Generator,
        advance: Callable[[float], object],
    ) -> None:
        """`targets[class, row]` and `weights` are those of the real rows. The table has more to label."""
        self.table, self.weights, self.random, self.advance = table, weights, random, advance
        self.classes, self.real_rows = targets.shape
        self.y = targets.argmax(axis=0)
        self.shares = targets @ weights / weights.sum()
        self.per_unit = 2**30 / weights.sum()  # no sum of pairs can then overflow
        by_class = np.lexsort((random.random(self.real_rows), self.y))
        self.fold_of = by_class.argsort() % _FOLDS  # stratified
        self.training = [np.flatnonzero(self.fold_of != fold).astype(np.int32) for fold in range(_FOLDS)]
        self.others = [np.delete(table.all_rows, rows) for rows in self.training]
        self.width = 1 if self.classes == 2 else self.classes  # of two, the trees score only the second
        self.space = Workspace.of(self.real_rows, self.width, _FOREST.depth)
        self.all_columns = [np.arange(table.inputs)] * _FOLDS

    def probabilities(self) -> Floats:
        """[row, class], for the whole table."""
        rate = _LEARNING_RATE * (1 - 1 / self.classes)
        stumps = TreeSettings(depth=1, best_thresholds=False, ridge=_BOOSTED_RIDGE, rate=2 * rate)
        trees = TreeSettings(depth=_BOOSTED_DEPTH, best_thresholds=True, ridge=_BOOSTED_RIDGE, rate=rate)
        # Stumps keep every column, for when many matter a little.
        best = [self._best_columns(rows) for rows in self.training]
        members = [self._boosted(stumps, self.all_columns), self._boosted(trees, best), self._forest(best)]

        out_of_fold = np.array([self._out_of_fold(member) for member in members]) + _FLOOR
        mix = self._mixing_weights(out_of_fold)
        logs = np.log(np.einsum("m,mrk->rk", mix, out_of_fold))
        own = np.arange(self.real_rows), self.y
        sharpness = min(
            _INVERSE_TEMPERATURES, key=lambda power: _loss(softmax(power * logs, axis=-1)[own], self.weights)
        )

        mixture = np.einsum("m,mrk->rk", mix, np.array([member.mean(axis=0) for member in members]))
        return softmax(_EXTRA_SHARPNESS * sharpness * np.log(mixture + _FLOOR), axis=-1)

    def _mixing_weights(self, out_of_fold: Floats) -> Floats:
        """By expectation-maximisation, from probabilities by [member, row, class]."""
        likelihoods = out_of_fold[:, np.arange(self.real_rows), self.y]
        mix = np.full(len(likelihoods), 1 / len(likelihoods))
        for _ in range(_MIXING_ROUNDS):
            joint = mix[:, None] * likelihoods
            mix = (joint / joint.sum(axis=0) * self.weights).sum(axis=1) + _MIXING_PRIOR
            mix /= mix.sum()
        return mix

    def boosted_trees(self) -> Floats:
        """[row, class], from one member and fewer folds: enough for a larger table, and much quicker."""
        settings = TreeSettings(_BOOSTED_DEPTH, True, _LONE_RIDGE, _LONE_RATE * (1 - 1 / self.classes))
        return np.asarray(self._boosted(settings, self.all_columns, _LONE_SCHEDULE).mean(axis=0))

    def _boosted(
        self, settings: TreeSettings, columns: list[Offsets], schedule: _Schedule = _MEMBER_SCHEDULE
    ) -> Floats:
        """Probabilities by [fold, row, class], from gradient boosting with Newton steps in the leaves."""
        prior = np.log(self.shares + _FLOOR)
        if self.classes == 2:
            prior, settings = prior[1:] - prior[0], settings._replace(rate=2 * settings.rate)
        scores = np.tile(prior, (schedule.folds, len(self.table.all_rows), 1))
        pairs, weights = [self._no_pairs() for _ in scores], self.weights * self.per_unit
        held = [np.flatnonzero(self.fold_of == fold) for fold in range(schedule.folds)]
        held_weights = self.weights[np.concatenate(held)]
        least_loss, low_enough, best_round, best_scores = math.inf, 0.0, 0, scores
        for this_round in range(schedule.most_rounds):
            odds = np.exp(scores[:, : self.real_rows].clip(-_MOST_SCORE, _MOST_SCORE))
            likelihoods = [
                fill_pairs(odds[fold], self.y, weights, pairs[fold])[rows] for fold, rows in enumerate(held)
            ]
            loss = _loss(np.concatenate(likelihoods), held_weights)
            low_enough = low_enough if this_round else loss * schedule.low_enough
            if loss < least_loss * schedule.progress:
                least_loss, best_round = loss, this_round
                best_scores = scores.copy() if schedule.rewinds else scores
            if loss < low_enough or this_round > best_round + _PATIENCE:
                break
            for fold in range(schedule.folds):
                self._add_tree(fold, columns[fold], pairs[fold], settings, scores)
        if self.classes == 2:
            best_scores = np.concatenate([np.zeros_like(scores), best_scores], axis=-1)
        return softmax(best_scores, axis=-1)

    def _forest(self, columns: list[Offsets]) -> Floats:
        """Probabilities by [fold, row, class]."""
        probabilities = np.zeros((_FOLDS, len(self.table.all_rows), self.width))
        pairs = self._class_pairs()
        for _ in range(_FOREST_TREES):
            for fold in range(_FOLDS):
                self._add_tree(fold, columns[fold], pairs, _FOREST, probabilities)
        if self.classes == 2:
            return np.concatenate([1 - probabilities, probabilities], axis=-1).clip(0)
        return probabilities

    def _best_columns(self, rows: Codes) -> Offsets:
        """Each fold chooses its own, or luck would pass for skill on the rows held out."""
        table, ratings = self.table, np.zeros(self.table.inputs)
        if table.inputs > _MOST_COLUMNS:
            pairs = self._class_pairs()
            rate_columns(table.columns, table.offsets, table.ordered, rows, pairs, 1.0, self.space, ratings)
        return np.argsort(-ratings, kind="stable")[:_MOST_COLUMNS]

    def _class_pairs(self) -> Pairs:
        """With weights for curvatures, a leaf is its rows' mean."""
        pairs, weights = self._no_pairs(), (self.weights * self.per_unit).astype(np.int64)[:, None] + 1
        own = self.y[:, None] == np.arange(self.classes)[-self.width :]
        pairs[:, : self.width] = (own * weights << 32) + weights
        return pairs

    def _no_pairs(self) -> Pairs:
        lanes = 1 if self.width == 1 else math.ceil(self.width / LANES) * LANES
        return np.zeros((self.real_rows, lanes), np.int64)

    def _add_tree(
        self, fold: int, candidates: Offsets, pairs: Pairs, settings: TreeSettings, scores: Floats
    ) -> None:
        add_tree(
            columns=self.table.columns,
            offsets=self.table.offsets,
            ordered=self.table.ordered,
            candidates=candidates,
            training=self.training[fold].copy(),
            others=self.others[fold].copy(),
            y=self.y,
            pairs=pairs,
            settings=settings._replace(ridge=settings.ridge * self.per_unit),
            tries=int(2 * math.sqrt(len(candidates))) + 2,  # tuned
            state=int(self.random.integers(2**31)),
            space=self.space,
            scores=scores[fold],
        )
        self.advance(0)  # keeps the bar's clock going

    def _out_of_fold(self, by_fold: Floats) -> Floats:
        """For each real row, the prediction of the fit that did not see it."""
        return by_fold[self.fold_of, np.arange(self.real_rows)]


def _loss(likelihoods: Floats, weights: Floats) -> float:
    """The log loss plus 1, so that one that nears 0 stops counting as progress."""
    return float(-(np.log(likelihoods + _LOSS_FLOOR) * weights).sum()) + 1
