"""A scorecard being fitted: its rules, their points, and the class odds that they give each row."""

from copy import copy
from typing import NamedTuple

import numpy as np

from kb.learners.dataset import Codes, Floats
from kb.learners.scorecard import likelihood
from kb.learners.scorecard.grid import Tests
from kb.learners.scorecard.lesson import Lesson

START_RIDGE = 0.02  # on each class's starting points: just enough to pin them down
FAINT = 0.1


class Entry(NamedTuple):
    label: int
    tests: Tests  # none for a class's starting points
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
        self.starts -= self.starts.mean()
        self.rules: list[Entry] = []
        self.terms = np.empty((len(lesson.weights), 2))
        self.faint = FAINT * float(lesson.weights.mean())
        self.rescore()
        self.refit()

    @property
    def conditions(self) -> int:
        return sum(len(rule.tests) for rule in self.rules)

    @property
    def price(self) -> float:
        return sum(rule.price for rule in self.rules)

    def copy(self) -> "Card":
        twin = copy(self)
        twin.rules, twin.starts = list(self.rules), self.starts.copy()
        twin.odds, twin.totals = self.odds.copy(), self.totals.copy()
        return twin

    def rescore(self) -> None:
        """Works out the odds and the loss afresh. Afterwards the odds are probabilities."""
        weights = self.lesson.weights
        scores = np.repeat(self.starts[:, None], len(weights), axis=1)
        for rule in self.rules:
            likelihood.add_scores(scores[rule.label], rule.cover, rule.points)
        scores -= scores.max(axis=0)
        loss = -np.einsum("ij,ij", scores, self.lesson.wanted)
        self.odds = np.exp(scores, out=scores)
        totals = self.odds.sum(axis=0)
        self.odds *= 1 / totals
        self.totals = np.ones(len(weights))
        loss += np.einsum("i,i", np.log(totals), weights)
        loss += self.lesson.ridge * sum(rule.points**2 for rule in self.rules) / 2
        self.loss = float(loss + START_RIDGE * (self.starts**2).sum() / 2)
        self.scored = True

    def quadratic(self, rule: Entry) -> tuple[Codes, float]:
        """Fills `terms` for a search that may replace the rule."""
        return likelihood.quadratic_terms(
            *self._of(rule.label), rule.cover, rule.points, self.faint, self.terms
        )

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
        self.scored = False

    def refit(self, tolerance: float = 0.1) -> None:
        """Newton steps on all the points at once, until less than `tolerance` is left to save."""
        if not self.scored:
            self.rescore()
        entries = self._entries()
        ridges = np.array([self.lesson.ridge if each.tests else START_RIDGE for each in entries])
        covers = np.concatenate([each.cover for each in entries])
        ends = np.cumsum([0, *(len(each.cover) for each in entries)])
        labels = np.array([each.label for each in entries])
        for _ in range(12):
            points, loss = np.array([each.points for each in self._entries()]), self.loss
            residuals = self.lesson.wanted - self.odds * self.lesson.weights
            slopes = np.array([likelihood.sum_over(residuals[each.label], each.cover) for each in entries])
            slopes -= ridges * points
            self.hessian = likelihood.hessian(covers, ends, labels, self.odds, self.lesson.weights)
            self.hessian[np.diag_indices(len(entries))] *= 1.001
            self.hessian += np.diag(ridges)
            # Rounding hides the last bits, in which linear algebra libraries and thread counts differ.
            step = np.linalg.solve(self.hessian, slopes).round(5)
            left = float((step * slopes).sum()) / 2
            if left < tolerance / 10:
                break
            step *= min(1, 4 / np.abs(step).max())
            for _ in range(6):
                self._set(points + step)
                if self.loss <= loss:
                    break
                step /= 2
            if left < tolerance * 10:
                break

    def _entries(self) -> list[Entry]:
        """What Newton's method moves: the rules, then the starts. With two classes one start is enough."""
        everyone = self.lesson.grid.everyone
        starts = [Entry(label, (), everyone, points) for label, points in enumerate(self.starts.tolist())]
        return self.rules + starts[len(starts) == 2 :]

    def _set(self, points: Floats) -> None:
        starts = points[len(self.rules) :]
        self.starts[-len(starts) :] = starts
        self.rules = [Entry(*rule[:3], new) for rule, new in zip(self.rules, points.tolist(), strict=False)]
        self.rescore()

    def _of(self, label: int) -> tuple[Floats, Floats, Floats, Floats]:
        return self.odds[label], self.totals, self.lesson.targets[label], self.lesson.weights
