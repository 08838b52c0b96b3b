"""A scorecard being fitted: its rules, their points, and the class odds that they give each row."""

from copy import copy
from typing import NamedTuple

import numpy as np

from kb.learners.dataset import Codes, Floats
from kb.learners.scorecard import likelihood, newton
from kb.learners.scorecard.grid import Tests
from kb.learners.scorecard.lesson import Lesson

START_RIDGE = 0.02  # on each class's starting points: just enough to pin them down


class Entry(NamedTuple):
    label: int
    tests: Tests  # none for a rule that is yet to be found
    cover: Codes
    points: float  # in nats

    @property
    def price(self) -> float:
        return sum(test.price for test in self.tests)


class Swap(NamedTuple):
    saved: float
    old: Entry
    new: Entry
    shift: float


class Card:
    def __init__(self, lesson: Lesson) -> None:
        self.lesson = lesson
        totals = self.lesson.wanted.sum(axis=1)
        self.starts: Floats = np.log(totals / totals.sum() + 1e-6)
        self.rules: list[Entry] = []
        # A search thins out the rows that matter less than this; more of them on a large table.
        self.faint = min(0.1 * max(1, len(lesson.weights) / 14_000), 0.5) * float(lesson.weights.mean())
        self.refit(0.01)

    @property
    def conditions(self) -> int:
        return sum(len(rule.tests) for rule in self.rules)

    def copy(self) -> "Card":
        twin = copy(self)
        twin.rules, twin.starts = list(self.rules), self.starts.copy()
        twin.odds, twin.totals = self.odds.copy(), self.totals.copy()
        return twin

    def quadratic(self, rule: Entry) -> tuple[Codes, Floats, float]:
        """The rows, terms and total curvature for a search that may replace the rule."""
        return likelihood.quadratic_terms(*self._of(rule.label), rule.cover, rule.points, self.faint)

    def nothing(self, label: int) -> Entry:
        return Entry(label, (), self.lesson.grid.everyone[:0], 0.0)

    def try_swap(self, old: Entry, tests: Tests) -> Swap:
        """The effect of giving a rule other tests, or of dropping it if there are none."""
        cover = self.lesson.grid.cover(tests).copy() if tests else old.cover[:0]
        saved, points, shift = likelihood.best_swap(
            *self._of(old.label), old.cover, old.points, cover, self.lesson.ridge
        )
        return Swap(saved, old, Entry(old.label, tests, cover, points), shift)

    def apply(self, swap: Swap) -> None:
        _, old, new, shift = swap
        odds = self.odds[old.label]
        likelihood.add_points(odds, self.totals, old.cover, -old.points)
        likelihood.add_points(odds, self.totals, new.cover, new.points)
        likelihood.add_points(odds, self.totals, self.lesson.grid.everyone, shift)
        self.starts[old.label] += shift
        self.rules = [rule for rule in self.rules if rule is not old] + ([new] if new.tests else [])

    def refit(self, tolerance: float) -> None:
        """Fits all the points at once. Sets the loss and its Hessian, and makes the odds probabilities."""
        rules, count = self.rules, len(self.rules)
        patterns = newton.patterns_of(
            [rule.cover for rule in rules], [rule.label for rule in rules], self.lesson.wanted
        )
        points = np.array([*(rule.points for rule in rules), *(self.starts - self.starts.mean())])
        ridges = np.repeat([self.lesson.ridge, START_RIDGE], [count, len(self.starts)])
        fit, self.hessian = newton.minimise(patterns, points, ridges, tolerance)
        self.rules = [Entry(*rule[:3], new) for rule, new in zip(rules, fit.points.tolist(), strict=False)]
        self.starts, self.loss = fit.points[count:], fit.loss
        self.odds: Floats = fit.shares.take(patterns.of_row, axis=1)
        self.totals: Floats = np.ones(len(patterns.of_row))

    def _of(self, label: int) -> tuple[Floats, Floats, Floats, Floats]:
        return self.odds[label], self.totals, self.lesson.targets[label], self.lesson.weights
