"""How likely it is that chance alone shows what the held-out rows show."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from kb.arrays import Flags, Floats
from kb.editing.suggest.holdout import Holdout
from kb.tables.weighting import repeats_in


def chance_of_gain(gains: Floats, weights: Floats) -> float:
    """If each row's weighted gain were as likely to be a loss. For classes, this is McNemar's test."""
    return _chance_of(gains.sum(), (gains**2 / repeats_in(weights)).sum())


def chance_of_difference(groups: Sequence[Flags], holdout: Holdout) -> float:
    """That held-out labels, dealt among the groups at random, would lean as the searched ones do.

    It is a permutation test, by the normal approximation. A gain alone would not do: a poor rule gains from
    any test that makes it fire less.
    """
    sums, sizes = _label_sums(groups, holdout, holdout.finding)
    leanings = (sums - np.outer(sizes, sums.sum(axis=0) / sizes.sum())) / np.maximum(sizes, 1)[:, None]
    sums, sizes = _label_sums(groups, holdout, holdout.measuring)
    total, scope = sizes.sum(), np.logical_or.reduce(groups)
    if np.count_nonzero(sizes) < 2:  # nothing is told apart, and the variance would be mere rounding
        return 1.0
    leanings -= sizes @ leanings / total
    mean, weights = sums.sum(axis=0) / total, holdout.measuring[scope]
    if holdout.rows.decision.domain.numeric:
        spread = np.array([[np.average((holdout.rows.numbers[scope] - mean[0]) ** 2, weights=weights)]])
    else:
        spread = np.diag(mean) - np.outer(mean, mean)
    # It is 1 unless weights are relative.
    unevenness = (weights**2 / np.maximum(repeats_in(weights), 1)).sum() / total
    variance = sizes @ ((leanings @ spread) * leanings).sum(axis=1) * unevenness * total / max(total - 1, 1)
    return _chance_of((leanings * sums).sum(), variance)


def beyond(totals: Floats, holdout: Holdout) -> Holdout:
    """With what the present totals explain taken out of the numbers, or that would drown any difference."""
    numbers, known = holdout.rows.numbers, np.isfinite(totals)
    weights = holdout.finding * known
    if not weights.any():
        return holdout
    leans = np.where(known, totals - np.average(totals[known], weights=weights[known]), 0)
    slope = (weights * leans * numbers).sum() / ((weights * leans**2).sum() or 1)
    return replace(holdout, rows=replace(holdout.rows, numbers=numbers - slope * leans))


def _label_sums(groups: Sequence[Flags], holdout: Holdout, weights: Floats) -> tuple[Floats, Floats]:
    """For each group, the weight of each class or the weighted sum of the numbers; and its whole weight."""
    rows = holdout.rows
    amounts = weights * rows.numbers if rows.decision.domain.numeric else weights
    width = len(rows.decision.classes) or 1
    sums = [np.bincount(rows.classes[group], amounts[group], width) for group in groups]
    return np.array(sums, np.float64), np.array([weights[group].sum() for group in groups])


def _chance_of(total: float, variance: float) -> float:
    return NormalDist().cdf(-total / math.sqrt(variance)) if variance > 0 else 1.0
