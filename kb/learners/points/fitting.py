"""Choosing the rules by local search: a condition must save more log loss than its penalty."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from kb.arrays import Floats
from kb.learners.jit import parallel_map
from kb.learners.points.card import Card, CardRule, Swap
from kb.learners.points.cuts import refine_cuts
from kb.learners.points.objective import Holdout, Objective
from kb.learners.points.search import LEAST_SAVING, best_tests

# Tuned.
MOST_RULE_CONDITIONS = 8  # unless the user says
_FIRST_STAGE_CONDITIONS = 30  # a class's share of the loss pays for at least this many in the first stage
_STAGE_RATIO = 2.5  # of the penalties in one stage to those in the next
_MOST_OVERSHOOT = 3  # the stages end once the card is this many times the limits
_LOW_PENALTY_SCALE = 0.6
_LATE_SCALES = (1.6, 1, 0.6)  # of the penalties, in the last stages that are judged on held-out rows
_CLEAR_CHANGE, _OVERFITTED = 0.01, 0.08  # shares of the least loss on those rows
_LEAST_LIKELIHOOD = 1e-3  # so that no one row decides
_SEPARABLE_RIDGE = 0.02
_SETTLING_PASSES = 2
_GROWTH_BETWEEN_REFITS = 1.15  # of the number of rules
_REFIT_PRECISION = 20  # a refit may leave a twentieth of a condition's penalty unsaved
_RULES_PER_EXTRA_DROP = 15  # one refit tests the dropping of one rule, and one more for each so many
_BENEFIT_OF_DOUBT = 1.5  # the Hessian can overrate a rule, so the weakest is tried up to this worth
_PARALLEL_ROWS = 20_000  # from which rules are searched side by side,
_BATCH = 4  # this many on any number of cores, so that the file is the same


class Limits(NamedTuple):
    conditions: float = math.inf
    rules: float = math.inf
    rule_conditions: int = MOST_RULE_CONDITIONS

    def exceeded_by(self, card: Card, times: int = 1) -> bool:
        return card.conditions > times * self.conditions or len(card.rules) > times * self.rules


@dataclass(frozen=True)
class Fitter:
    limits: Limits
    advance: Callable[[float], object]
    penalty_scale: float = 1.0
    capped: bool = False  # the card may not grow past the limits; otherwise it may, and is cut back later

    def fit(self, objective: Objective) -> Card:
        """Lowers the penalties by stages, so that the strong rules settle before the weak ones come."""
        classes_with_rows = np.count_nonzero(objective.weighted_targets.any(axis=1))
        if not objective.table.inputs or classes_with_rows < 2:
            return Card(objective)
        if objective.holdout is not None:
            fitter, card = self._size_by_holdout(objective, objective.holdout)
        else:
            fitter, card = self, Card(objective)
            for scale in _early_scales(card):
                card = replace(self, penalty_scale=scale)._stage(card, objective)
                if self.limits.exceeded_by(card, times=_MOST_OVERSHOOT):
                    return card
            if card.rows > len(objective.table.real_rows):
                # Synthetic rows make a spell of low penalties safe. It finds rules that pay only together.
                spell = replace(self, penalty_scale=_LOW_PENALTY_SCALE)
                card = spell._stage(spell._stage(card, objective), objective)
        card = fitter.settle(card)
        # A shrinkage that is most of the loss only spreads the points of separable classes over more rules.
        if 2 * card.shrinkage > card.loss:
            penalties = card.objective.penalties._replace(ridge=_SEPARABLE_RIDGE)
            card.objective = replace(card.objective, penalties=penalties)
            fitter._refit(card)
            card = fitter.settle(card)
        return card

    def _size_by_holdout(self, objective: Objective, holdout: Holdout) -> tuple["Fitter", Card]:
        """The last stage that the log loss on held-out rows supports, and its card refitted to all the rows.

        That loss is noisy, so it must speak clearly to end the stages before the usual penalties or after.
        """
        weights = objective.weights.copy()
        weights[holdout.rows] = 0
        training = replace(objective, weights=weights * (objective.total_weight / weights.sum()))
        card = Card(training)
        least_loss, fitter, kept = math.inf, self, card
        for scale in (*_early_scales(card), *_LATE_SCALES):
            stage = replace(self, penalty_scale=scale)
            card = stage._stage(card.copy(), training)
            likelihoods = card.odds[holdout.labels, holdout.rows] / card.totals[holdout.rows]
            loss = 1 - float(objective.weights[holdout.rows] @ np.log(likelihoods + _LEAST_LIKELIHOOD))
            if loss <= least_loss * (1 + _CLEAR_CHANGE if scale >= 1 else 1 - _CLEAR_CHANGE):
                fitter, kept = stage, card
            elif scale <= 1 or loss > least_loss * (1 + _OVERFITTED):
                break
            least_loss = min(least_loss, loss)
            if self.limits.exceeded_by(card, times=_MOST_OVERSHOOT):
                break
        kept.objective = replace(kept.objective, weights=objective.weights)
        fitter._refit(kept)
        return fitter, kept

    def _stage(self, card: Card, objective: Objective) -> Card:
        """One pass at the present penalties. `objective` is the card's first, which knows of no noise."""
        if not self.grow(card):
            return card
        penalties = objective.penalties.given_noise(objective.unexplained(card.loss - card.shrinkage))
        card.objective = replace(card.objective, penalties=penalties)
        if not self.sweep(card):  # which would have refitted the card
            self._refit(card)
        return self.prune(card)

    def settle(self, card: Card) -> Card:
        """Grows, sweeps and prunes at the present penalties. The card given is changed on the way."""
        for _ in range(_SETTLING_PASSES):
            changes = self.grow(card) + self.sweep(card)
            before_pruning = len(card.rules)
            card = self.prune(card)
            if not changes and len(card.rules) == before_pruning:
                break
        return card

    def grow(self, card: Card) -> int:
        """Adds a rule to each class in turn, while one pays, and counts the new rules."""
        # Of two classes, a rule against one is a rule for the other.
        labels = [1] if card.classes == 2 else list(range(card.classes))
        at_start = at_last_refit = len(card.rules)
        while labels:
            swaps = self._revise(card, [CardRule.empty(label) for label in labels])
            labels = [swap.new.label for swap in swaps]
            allowed_growth = _GROWTH_BETWEEN_REFITS if labels else 1
            if len(card.rules) > at_last_refit * allowed_growth:
                self._refit(card)
                at_last_refit = len(card.rules)
        return len(card.rules) - at_start

    def sweep(self, card: Card) -> int:
        """Reconsiders the tests of each rule, given all the others, and counts the rules that changed."""
        swaps = self._revise(card, list(card.rules))
        if refine_cuts(card) or swaps:
            self._refit(card)
        return len(swaps)

    def prune(self, card: Card) -> Card:
        """Drops rules whose work the others can take over: the Hessian predicts it, a refit confirms it."""
        while card.rules:
            penalties = (
                np.array([card.objective.penalties.for_rule(rule.tests) for rule in card.rules])
                * self.penalty_scale
            )
            weak = _weak_rules(card, penalties)
            if not weak:
                break
            trial = card.without(weak, self._tolerance(card))
            if trial.loss - card.loss > penalties[weak].sum():
                break
            card = trial
        return card

    def _refit(self, card: Card) -> None:
        card.refit(self._tolerance(card))

    def _tolerance(self, card: Card) -> float:
        return card.objective.penalties.condition * self.penalty_scale / _REFIT_PRECISION

    def _revise(self, card: Card, rules: list[CardRule]) -> list[Swap]:
        """Gives each rule, which may be an empty one, better tests where that pays. Returns the swaps."""
        batch_size = 1 if self.capped or card.rows < _PARALLEL_ROWS else _BATCH
        made = []
        for first in range(0, len(rules), batch_size):
            batch = rules[first : first + batch_size]
            card_changed = False
            for swap in self._proposals(card, batch):
                if card_changed:
                    swap = card.try_swap(swap.old, swap.new.tests)
                if self._pays(card, swap) and card.keeps_shape(swap):
                    card.apply(swap)
                    card_changed = True
                    made.append(swap)
            self.advance(len(batch))
        return made

    def _proposals(self, card: Card, batch: list[CardRule]) -> list[Swap]:
        propose = partial(self._propose, card)
        swaps = parallel_map(propose, batch) if len(batch) > 1 else [propose(batch[0])]
        return [swap for swap in swaps if swap]

    def _propose(self, card: Card, rule: CardRule) -> Swap | None:
        most_tests = self._most_tests(card, rule)
        if not most_tests:
            return None
        model, blocks = card.model_without(rule), card.blocks[rule.label]
        tests = best_tests(
            card.objective, model, blocks, rule.tests, rule.points, most_tests, self.penalty_scale
        )
        if not tests:
            return None
        swap = card.try_swap(rule, tests)
        return swap if self._pays(card, swap) else None

    def _most_tests(self, card: Card, rule: CardRule) -> int:
        """How many tests a rule in this one's place may have."""
        limits = self.limits
        if not self.capped:
            return int(min(limits.rule_conditions, max(limits.conditions, 1)))
        if not rule.tests and len(card.rules) >= limits.rules:
            return 0
        spare = max(limits.conditions - card.conditions, 0)
        return int(min(limits.rule_conditions, len(rule.tests) + spare))

    def _pays(self, card: Card, swap: Swap) -> bool:
        penalty = card.objective.penalties.for_rule
        return (
            swap.saved
            > (penalty(swap.new.tests) - penalty(swap.old.tests)) * self.penalty_scale + LEAST_SAVING
        )


def _early_scales(empty: Card) -> list[float]:
    """Of the penalties in the stages before the usual ones."""
    highest = empty.loss / empty.classes / empty.objective.penalties.condition / _FIRST_STAGE_CONDITIONS
    return [_STAGE_RATIO**power for power in range(int(math.log(max(highest, 1), _STAGE_RATIO)), 0, -1)]


def _weak_rules(card: Card, penalties: Floats) -> list[int]:
    """The places of a few rules that seem not to save their penalties, each judged without those before it.

    This is Optimal Brain Surgeon (Hassibi and Stork, 1993). A rule's *saliency* is how much the loss rises
    if it goes and the others are refitted, and its *worth* is that over its penalty.
    """
    count = len(card.rules)
    points = np.array([rule.points for rule in card.rules])
    inverse = np.linalg.inv(card.hessian)
    weak: list[int] = []
    while len(weak) <= count // _RULES_PER_EXTRA_DROP:
        with np.errstate(all="ignore"):  # the rules already chosen have zeros here
            saliencies = points**2 / (2 * inverse.diagonal()[:count])
            worths = (saliencies / penalties).round(4)  # the last bits differ between libraries
        worths[weak] = np.inf
        weakest = int(worths.argmin())
        if worths[weakest] > (1 if weak else _BENEFIT_OF_DOUBT):
            break
        compensation = inverse[weakest] / inverse[weakest, weakest]
        points -= points[weakest] * compensation[:count]
        inverse -= np.outer(compensation, inverse[weakest])
        weak.append(weakest)
    return weak
