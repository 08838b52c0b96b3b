"""A scorecard being fitted: its rules, their points, and the class odds that they give each row."""

import math
from copy import copy
from typing import NamedTuple

import numpy as np

from kb.arrays import Codes, Floats
from kb.learners.points import likelihood, newton
from kb.learners.points.binning import Tests
from kb.learners.points.objective import Objective
from kb.learners.points.search import QuadraticModel
from kb.learners.points.shape import Blocks

INTERCEPT_RIDGE = 0.02  # the loss fixes only the differences between intercepts; this pins them down
_FIRST_TOLERANCE = 0.01  # nats, for the card without rules

# Tuned: a search samples the rows whose importance is under a share of the mean weight. That share grows in
# step with the rows on a table of more than _SAMPLING_ROWS.
_LEAST_SAMPLING_SHARE, _MOST_SAMPLING_SHARE = 0.1, 0.5
_SAMPLING_ROWS = 14_000


class CardRule(NamedTuple):
    label: int  # its class
    tests: Tests
    cover: Codes  # the rows that pass them
    points: float  # in nats

    @classmethod
    def empty(cls, label: int) -> "CardRule":
        """Stands for no rule: swapping it out adds a rule, and swapping it in drops one."""
        return cls(label, (), np.empty(0, np.int32), 0.0)


class Swap(NamedTuple):
    """One rule in place of another of the same class."""

    old: CardRule
    new: CardRule
    intercept_shift: float
    saved: float  # log loss


class Card:
    """Swaps keep the odds up to date. The loss, the Hessian and the patterns are those of the last refit."""

    loss: float  # with the shrinkage, and without the penalties of conditions
    shrinkage: float
    hessian: Floats  # in the rules' points, then the intercepts
    patterns: newton.Patterns
    odds: Floats  # [class, row]: exp(score), up to a factor for each row
    totals: Floats  # the sum of each row's odds
    blocks: Blocks  # by class first: the steps that would make the card jump or go the wrong way

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.rules: list[CardRule] = []
        self.blocks = objective.shape.given.copy()
        class_weights = objective.weighted_targets.sum(axis=1)
        self.intercepts: Floats = np.log(class_weights / class_weights.sum() + 1e-6)  # a class may be empty
        share = _LEAST_SAMPLING_SHARE * max(1, self.rows / _SAMPLING_ROWS)
        self._sampling_threshold = min(share, _MOST_SAMPLING_SHARE) * float(objective.weights.mean())
        self.refit(_FIRST_TOLERANCE)

    @property
    def rows(self) -> int:
        """Synthetic ones included."""
        return len(self.objective.weights)

    @property
    def classes(self) -> int:
        return len(self.intercepts)

    @property
    def conditions(self) -> int:
        return sum(len(rule.tests) for rule in self.rules)

    def copy(self) -> "Card":
        twin = copy(self)
        twin.rules, twin.intercepts = list(self.rules), self.intercepts.copy()
        twin.odds, twin.totals = self.odds.copy(), self.totals.copy()
        twin.blocks = self.blocks.copy()
        return twin

    def keeps_shape(self, swap: Swap) -> bool:
        shape, blocks = self.objective.shape, self.blocks[swap.old.label].copy()
        shape.add(blocks, swap.old.tests, swap.old.points, times=-1)
        return shape.allows(blocks, swap.new.tests, swap.new.points)

    def model_without(self, rule: CardRule) -> QuadraticModel:
        """The loss as a search for a rule in this one's place sees it."""
        rows = self._one_class(rule.label)
        return QuadraticModel(
            *likelihood.quadratic_model(*rows, rule.cover, rule.points, self._sampling_threshold)
        )

    def try_swap(self, old: CardRule, tests: Tests) -> Swap:
        """The effect of giving a rule other tests, or of dropping it if there are none."""
        # The copy frees the spare room behind a cover.
        cover = self.objective.table.cover(tests).copy() if tests else old.cover[:0]
        saved, points, shift = likelihood.fit_swap(
            *self._one_class(old.label),
            old.cover,
            old.points,
            cover,
            self.objective.penalties.ridge_at(old.points),
        )
        return Swap(old, CardRule(old.label, tests, cover, points), shift, saved)

    def apply(self, swap: Swap) -> None:
        old, new = swap.old, swap.new
        odds = self.odds[old.label]
        likelihood.add_points(odds, self.totals, old.cover, -old.points)
        likelihood.add_points(odds, self.totals, new.cover, new.points)
        likelihood.add_points(odds, self.totals, self.objective.table.all_rows, swap.intercept_shift)
        self.intercepts[old.label] += swap.intercept_shift
        self.objective.shape.add(self.blocks[old.label], old.tests, old.points, times=-1)
        self.objective.shape.add(self.blocks[new.label], new.tests, new.points)
        self.rules = [rule for rule in self.rules if rule is not old]
        if new.tests:
            self.rules.append(new)

    def without(self, places: list[int], tolerance: float) -> "Card":
        """A refitted copy without some rules, whatever that costs. This card must have just been refitted."""
        smaller = self.copy()
        for place in places:
            swap = smaller.try_swap(self.rules[place], ())
            # The shift is not finite if the points were so many that a probability rounded to 1.
            smaller.apply(swap if math.isfinite(swap.intercept_shift) else swap._replace(intercept_shift=0.0))
        hessian = np.delete(np.delete(self.hessian, places, axis=0), places, axis=1)
        if not smaller._fit_in_shape(self.patterns.without(places), hessian, tolerance):
            smaller.refit(tolerance)
        return smaller

    def refit(self, tolerance: float) -> None:
        """Fits all the points at once, until about `tolerance` nats are left to save."""
        while True:
            covers, labels = [rule.cover for rule in self.rules], [rule.label for rule in self.rules]
            patterns = newton.find_patterns(covers, labels, self.objective.weighted_targets)
            if self._fit_in_shape(patterns, None, tolerance):
                return

    def _fit_in_shape(self, patterns: newton.Patterns, hessian: Floats | None, tolerance: float) -> bool:
        """A rule whose points change sign is dropped if that spoils the card's shape. True if none was."""
        shape, before = self.objective.shape, self.rules
        self._fit_points(patterns, hessian, tolerance)
        pairs = zip(before, self.rules, strict=True)
        turned = [new for old, new in pairs if (old.points > 0) != (new.points > 0)]
        for rule in turned:
            shape.add(self.blocks[rule.label], rule.tests, -rule.points, times=-1)
        for rule in turned:
            if shape.allows(self.blocks[rule.label], rule.tests, rule.points):
                shape.add(self.blocks[rule.label], rule.tests, rule.points)
            else:
                self.rules = [other for other in self.rules if other is not rule]
        return len(self.rules) == len(before)

    def _fit_points(self, patterns: newton.Patterns, hessian: Floats | None, tolerance: float) -> None:
        rules, count, self.patterns = self.rules, len(self.rules), patterns
        start = np.array([*(rule.points for rule in rules), *(self.intercepts - self.intercepts.mean())])
        penalties = self.objective.penalties
        ridges = np.append(penalties.ridge_at(start[:count]), [INTERCEPT_RIDGE] * self.classes)
        fit, self.hessian = newton.minimise(patterns, start, ridges, tolerance, hessian)
        self.shrinkage = penalties.shrinkage(fit.points[:count])
        self.loss = fit.loss + self.shrinkage - float(ridges[:count] @ fit.points[:count] ** 2) / 2
        self.rules = [
            CardRule(rule.label, rule.tests, rule.cover, points)
            for rule, points in zip(rules, fit.points[:count].tolist(), strict=True)
        ]
        self.intercepts = fit.points[count:]
        self.odds = fit.probabilities.take(patterns.of_row, axis=1)
        self.totals = np.ones(self.rows)

    def _one_class(self, label: int) -> likelihood.OneClass:
        objective = self.objective
        return likelihood.OneClass(self.odds[label], self.totals, objective.targets[label], objective.weights)
