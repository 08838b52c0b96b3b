"""Counts a labelled table's rows by rule, as the `[counts]` in a file mean them."""

import numpy as np
import pandas as pd

from kb.arrays import Floats
from kb.engine.columns import Coded, Column, Integers, bound_columns, read_column
from kb.engine.facts import Reader
from kb.engine.table import Decided
from kb.model import Decision, written_rules

UNLABELLED, FOREIGN = -1, -2


def actual_classes(decision: Decision, table: pd.DataFrame, target: str | None = None) -> Integers:
    """Each row's position in the classes (0 for any number), UNLABELLED, or FOREIGN for another class."""
    column = _labels(decision, table, decision.name if target is None else target)
    if not isinstance(column, Coded) or decision.domain.numeric:
        return np.where(np.isnan(column.floats()), UNLABELLED, 0)
    rank = {None: UNLABELLED, **decision.rank}
    return np.array([rank.get(value, FOREIGN) for value in column.values])[column.codes]


def actual_numbers(decision: Decision, table: pd.DataFrame, target: str) -> Floats:
    """Each row's true value for a decision that is a number; NaN for a blank."""
    return _labels(decision, table, target).floats()


def _labels(decision: Decision, table: pd.DataFrame, target: str) -> Column:
    return read_column(bound_columns(table, [target])[target], Reader(target, decision.domain))


def rule_totals(decided: Decided, actual: Integers, weights: Floats | None = None) -> Floats:
    """For each of `written_rules` and each class, the rows that it decided, or in a vote covered."""
    decision = decided.decision
    width = len(decision.classes) or 1
    known = actual >= 0
    keys = decided.numbers[known].astype(np.int64) * width + actual[known]
    sums = np.bincount(keys, None if weights is None else weights[known], len(decided.outcomes) * width)
    parts = [(n, place, part) for n, outcome in enumerate(decided.outcomes) for place, part in outcome.parts]
    totals = np.zeros((sum(1 for _ in written_rules(decision.body)), width))
    if parts:
        numbers, places, shares = map(np.array, zip(*parts, strict=True))
        for column, by_outcome in enumerate(sums.reshape(-1, width).T):
            totals[:, column] = np.bincount(places, by_outcome[numbers] * shares, len(totals))
    return totals
