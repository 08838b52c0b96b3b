"""Choosing and ordering rules so that they, with their errors, take the fewest bits."""

import math
from typing import NamedTuple

import numpy as np

from kb.arrays import Floats
from kb.learners.c45rules import bitsets
from kb.learners.c45rules.bitsets import THEORY_WEIGHT, Objective, Pool, Rows
from kb.learners.dataset import Dataset
from kb.learners.jit import parallel_map
from kb.learners.trees.tree import Indices

# A sweep adds the rules that save this share of the most that the last one refused. Nearer 1 is nearer to
# adding the single best rule each time, and takes more sweeps.
_NEAR_BEST = 0.8
_DEFAULTS_TRIED = 2
_NO_DEFAULT = -1  # a row that no rule covers is then wrong
_BITS_DIGITS = 6  # lengths that agree this far are equal but for rounding


class RuleList(NamedTuple):
    rules: list[int]  # indices in the pool
    default: int


class _Result(NamedTuple):
    chosen: RuleList
    bits: float


class Selector:
    def __init__(self, data: Dataset, rows: Rows, pool: Pool, objective: Objective) -> None:
        self.data, self.rows, self.pool, self.objective = data, rows, pool, objective

    def by_confidence(self) -> RuleList:
        """The most accurate rules first. They are chosen without a default, so that every class gets some."""
        rules = self._hill_climb(np.arange(len(self.pool.labels)), RuleList([], _NO_DEFAULT)).chosen.rules
        # C5.0's default: a class's Laplace share of the rows left over, plus its share of all rows.
        left_over, class_weights = self.decided(rules, self.data.weights)[-1], self.rows.class_weights
        shares = (left_over + 1) / (left_over.sum() + 2) + class_weights / class_weights.sum()
        return RuleList(rules, int(shares.argmax()))

    def by_class(self, first_choice: RuleList) -> RuleList:
        """Each class's rules together: the shortest of the lists that a few starts lead to.

        It tries an order of the classes and its reverse, the first choice's default and the commonest other
        class, and the first choice's rules and none.
        """
        classes = self._class_order(first_choice.rules)
        orders = self._grouped_by(classes), self._grouped_by(classes[::-1])
        commonest = np.argsort(-self.rows.class_weights, kind="stable").tolist()
        defaults = list(dict.fromkeys([first_choice.default, *commonest]))[:_DEFAULTS_TRIED]
        starts = [
            (order, RuleList(rules, default))
            for default in defaults
            for order in orders
            for rules in (first_choice.rules, [])
        ]
        results = parallel_map(lambda start: self._hill_climb(*start), starts)
        return min(results, key=lambda result: round(result.bits, _BITS_DIGITS)).chosen

    def decided(self, rules: list[int], weights: Floats) -> Floats:
        """[place in the list, class]: the weight that each rule decides, and last that which none does."""
        deciders, classes = np.full(self.data.rows, len(rules)), len(self.data.classes)
        for place in reversed(range(len(rules))):
            deciders[self.pool.covered(rules[place])] = place
        totals = np.bincount(deciders * classes + self.data.y, weights, (len(rules) + 1) * classes)
        return totals.astype(np.float64).reshape(-1, classes)

    def _class_order(self, rules: list[int]) -> list[int]:
        """Next is always the class whose rules have the least Laplace error on the rows still undecided."""
        data, undecided = self.data, self.data.weights.copy()
        covers: dict[int, list[Indices]] = {}
        for rule in rules:
            covers.setdefault(int(self.pool.labels[rule]), []).append(self.pool.covered(rule))
        # Counting the rows is a union that needs no sorting.
        covered = {
            label: np.flatnonzero(np.bincount(np.concatenate(covers[label]))) for label in sorted(covers)
        }
        wrong = {label: rows[data.y[rows] != label] for label, rows in covered.items()}

        def error(label: int) -> float:
            return float((undecided[wrong[label]].sum() + 1) / (undecided[covered[label]].sum() + 2))

        order = []
        while covered:
            best = min(covered, key=error)
            order.append(best)
            undecided[covered.pop(best)] = 0
        return order + [label for label in range(len(data.classes)) if label not in covers]

    def _grouped_by(self, classes: list[int]) -> Indices:
        """The pool's rules in this order of their classes, and within a class the most accurate first."""
        turn_of_class = np.argsort(classes)
        return np.argsort(turn_of_class[self.pool.labels], kind="stable")

    def _hill_climb(self, order: Indices, start: RuleList) -> _Result:
        """Adds and drops rules, which keep this order of the pool, until no such step saves bits."""
        pool, rows = self.pool, self.rows
        chosen = np.zeros(len(order), dtype=np.bool_)
        chosen[start.rules] = True
        if start.default == _NO_DEFAULT:
            right_by_default = np.zeros_like(rows.everything)
        else:
            right_by_default = rows.of_class[start.default]
        min_saving = math.inf  # such a sweep adds nothing, and finds the best saving
        while True:
            changes, best_refused, weight_right = bitsets.sweep(
                pool,
                rows,
                self.objective,
                order=order,
                chosen=chosen,
                min_saving=min_saving,
                right=right_by_default.copy(),
                undecided=rows.everything.copy(),
                undo=np.empty((pool.highs - pool.lows)[chosen].sum(), dtype=np.uint64),
            )
            if not changes and not best_refused:
                break
            min_saving = _NEAR_BEST * best_refused if best_refused else math.inf
        order_bits = math.lgamma(chosen.sum() + 1) / math.log(2)  # log2 of the factorial
        theory_bits = pool.bits[chosen].sum() - order_bits
        exception_bits = (rows.class_weights.sum() - weight_right) * self.objective.error_bits
        rules = order[chosen[order]].tolist()
        return _Result(RuleList(rules, start.default), float(exception_bits + THEORY_WEIGHT * theory_bits))
