"""What the rules after the one being optimised would decide, found without running them again."""

from typing import NamedTuple

import numpy as np

from kb.arrays import Codes, Floats
from kb.learners.covering.rows import Rows, covered
from kb.learners.covering.selectors import Complex
from kb.learners.dataset import Dataset
from kb.learners.jit import lean_kernel
from kb.learners.ripper.description import BITS, Description, RuleStats, StatsTable

_NO_RULE = -1


class _Coverage(NamedTuple):
    first_rule: Codes  # by row, the position of the first later rule to cover it, or _NO_RULE
    y: Codes
    weights: Floats
    label: int


class LaterRules:
    """At first these are all of a class's rules. `drop_first` moves on by one."""

    def __init__(
        self, data: Dataset, label: int, rules: list[Complex], rows: Rows, description: Description
    ) -> None:
        first_rule = np.full(data.rows, _NO_RULE, dtype=np.int32)
        self._coverage = _Coverage(first_rule, data.y, data.weights, label)
        self._start = 0  # the position of the first of them
        self._only_bits = np.zeros((len(rules), len(RuleStats._fields)))
        self._only_bits[:, BITS] = [description.rule_bits(rule) for rule in rules]
        self._undo = []  # each rule's rows, and their first rule without it; the first rule is on top
        for position in reversed(range(len(rules))):
            inside = covered(data, rules[position], rows)
            self._undo.append((inside, first_rule[inside]))
            first_rule[inside] = position

    def drop_first(self) -> None:
        inside, next_rule = self._undo.pop()
        self._coverage.first_rule[inside] = next_rule
        self._start += 1

    def uncovered(self, rows: Rows) -> Rows:
        return rows.compress(self._coverage.first_rule.take(rows) == _NO_RULE)

    def stats_on(self, rows: Rows) -> StatsTable:
        stats = self._only_bits[self._start :].copy()
        _tally(stats, self._start, self._coverage, rows, 1.0)
        return stats

    def stats_less(self, stats: StatsTable, taken: Rows) -> StatsTable:
        """What is left of the result of `stats_on` once an earlier rule has taken some of those rows."""
        stats = stats.copy()
        _tally(stats, self._start, self._coverage, taken, -1.0)
        return stats


@lean_kernel
def _tally(stats: StatsTable, start: int, coverage: _Coverage, rows: Rows, sign: float) -> None:
    for i in range(len(rows)):
        row = np.uintp(rows[i])
        rule = coverage.first_rule[row]
        if rule != _NO_RULE:
            column = np.intp(coverage.y[row] != coverage.label)  # POSITIVES or NEGATIVES
            stats[rule - start, column] += sign * coverage.weights[row]
