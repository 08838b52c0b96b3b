"""Choosing the rules: each condition has a price, and must save more log loss than that."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kb.learners.jit import parallel_map
from kb.learners.scorecard.card import Card, Entry, Swap
from kb.learners.scorecard.cuts import sharpen
from kb.learners.scorecard.lesson import Lesson
from kb.learners.scorecard.search import Search

STEP = 2.5  # how far the prices fall from one stage to the next
LONGEST = 8  # conditions in a rule, unless the user says
LARGE = 10_000  # rows, from which the first card that settles is good enough


class Limits(NamedTuple):
    conditions: float = math.inf
    rules: float = math.inf
    rule_conditions: int = LONGEST

    def allow(self, card: Card) -> bool:
        return card.conditions <= self.conditions and len(card.rules) <= self.rules


@dataclass(frozen=True)
class Fitter:
    limits: Limits
    tick: Callable[[float], object]
    scale: float = 1.0  # multiplies every price
    capped: bool = False  # the card may not grow past the limits; until then it may, and is cut back

    def fit(self, lesson: Lesson) -> Card:
        """Lowers the prices by stages, so that the strong rules settle before the weak ones come."""
        card = Card(lesson)
        if not len(lesson.grid.ordered) or np.count_nonzero(lesson.wanted.any(axis=1)) < 2:
            return card
        highest = max(card.loss / len(card.starts) / lesson.price / 30, 1)
        for power in range(int(math.log(highest, STEP)), 0, -1):
            stage = replace(self, scale=STEP**power)
            if stage.grow(card):
                stage.sweep(card)
                card = stage.prune(card)
            if card.conditions > 3 * self.limits.conditions or len(card.rules) > 3 * self.limits.rules:
                return card
        if lesson.total < LARGE:  # a spell of low prices finds rules that pay only together
            card = replace(self, scale=0.6).settle(card)
        card = self.settle(card)
        # A ridge that is most of the loss only spreads the points of cleanly parted classes over more rules.
        if lesson.ridge * sum(rule.points**2 for rule in card.rules) > card.loss:
            card.lesson = replace(card.lesson, ridge=0.02)
            self._refit(card)
            card = self.settle(card)
        return card

    def settle(self, card: Card) -> Card:
        """Grows, sweeps and prunes at the present prices. The card given is changed on the way."""
        for _ in range(2):
            changes = self.grow(card) + self.sweep(card)
            before = len(card.rules)
            card = self.prune(card)
            if not changes and len(card.rules) == before:
                break
        return card

    def grow(self, card: Card) -> int:
        """Adds a rule to each class in turn, while one pays."""
        labels = [1] if len(card.starts) == 2 else list(range(len(card.starts)))
        before = fitted = len(card.rules)
        while labels:
            labels = list(self._revise(card, [card.nothing(label) for label in labels]))
            if len(card.rules) > fitted * (1.15 if labels else 1):
                self._refit(card)
                fitted = len(card.rules)
        return len(card.rules) - before

    def sweep(self, card: Card) -> int:
        """Reconsiders the tests of each rule, given all the others."""
        changes = len(list(self._revise(card, list(card.rules))))
        if sharpen(card) or changes:
            self._refit(card)
        return changes

    def prune(self, card: Card) -> Card:
        """Drops rules whose work the others can take over: the Hessian foretells it, a refit confirms it."""
        while card.rules:
            inverse = np.linalg.inv(card.hessian)
            count = len(card.rules)
            points = np.array([rule.points for rule in card.rules])
            prices = np.array([rule.price for rule in card.rules]) * self.scale
            trial = card.copy()
            gone: list[int] = []
            while len(gone) <= count // 15:  # several for one refit, each foretold without those before it
                with np.errstate(all="ignore"):
                    worth = (points**2 / (2 * inverse.diagonal()[:count]) / prices).round(4)
                worth[gone] = np.inf
                weakest = int(worth.argmin())
                if worth[weakest] > (1 if gone else 1.5):  # the Hessian can overrate a rule
                    break
                column = inverse[weakest] / inverse[weakest, weakest]
                points -= points[weakest] * column[:count]
                inverse -= np.outer(column, inverse[weakest])
                gone.append(weakest)
            if not gone:
                break
            for place in gone:
                trial.apply(trial.try_swap(card.rules[place], ()))
            self._refit(trial)
            if trial.loss - card.loss > prices[gone].sum():
                break
            card = trial
        return card

    def _refit(self, card: Card) -> None:
        card.refit(card.lesson.price * self.scale / 20)

    def _room(self, card: Card, rule: Entry) -> int:
        """How many tests a rule in this one's place may have."""
        limits = self.limits
        if not self.capped:
            return int(min(limits.rule_conditions, max(limits.conditions, 1)))
        if not rule.tests and len(card.rules) >= limits.rules:
            return 0
        return int(min(limits.rule_conditions, len(rule.tests) + max(limits.conditions - card.conditions, 0)))

    def _revise(self, card: Card, rules: list[Entry]) -> Iterator[int]:
        """Gives each rule, or empty place for one, better tests where that pays, and yields its class.

        On a large table a few are searched side by side. The batches are the same on any number of cores.
        """
        width = 1 if self.capped or len(card.totals) < 20_000 else 4
        for first in range(0, len(rules), width):
            swaps = parallel_map(lambda rule: self._proposal(card, rule), rules[first : first + width])
            stale = False
            for swap in filter(None, swaps):
                if stale:
                    swap = card.try_swap(swap.old, swap.new.tests)
                if self._pays(swap):
                    card.apply(swap)
                    stale = True
                    yield swap.old.label
            self.tick(len(swaps))

    def _proposal(self, card: Card, rule: Entry) -> Swap | None:
        if not (room := self._room(card, rule)):
            return None
        search = Search(card.lesson, *card.quadratic(rule), room, self.scale)
        tests = search.improve(rule.tests, math.copysign(1, rule.points)) if rule.tests else search.fresh()
        if not tests or tests is rule.tests:
            return None
        swap = card.try_swap(rule, tests)
        return swap if self._pays(swap) else None

    def _pays(self, swap: Swap) -> bool:
        return swap.saved > (swap.new.price - swap.old.price) * self.scale + 1e-3
