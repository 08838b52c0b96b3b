"""Measures of predictions, and their intervals."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from kb.arrays import Flags, Floats
from kb.engine.columns import Integers

Z95 = NormalDist().inv_cdf(0.975)  # the standard errors on each side of a 95% interval


class Mean(NamedTuple):
    value: float
    standard_error: float

    @property
    def share_interval(self) -> tuple[float, float]:
        """The 95% interval of a mean that lies from 0 to 1."""
        reach = Z95 * self.standard_error
        return max(self.value - reach, 0.0), min(self.value + reach, 1.0)


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def effective_rows(weights: Floats, repeats: Floats | float = 1) -> float:
    """Kish's effective sample size: how many rows of equal weight would tell as much.

    A row's weight is that of all its repeats.
    """
    weights = weights / weights.max()  # so that the squares cannot overflow
    return float(weights.sum() ** 2 / (np.square(weights) / repeats).sum())


def wilson_interval(share: float, rows: float) -> tuple[float, float]:
    """Wilson's 95% score interval for a share seen in so many rows."""
    z2_per_row = Z95**2 / rows
    centre = share + z2_per_row / 2
    reach = math.sqrt(max(share * (1 - share), 0) * z2_per_row + z2_per_row**2 / 4)
    low, high = (centre - reach) / (1 + z2_per_row), (centre + reach) / (1 + z2_per_row)
    # Rounding must not leave it outside 0 to 1, or the share outside it.
    return min(max(low, 0.0), share), max(min(high, 1.0), share)


def placements(positive: Flags, scores: Floats, weights: Floats) -> Floats | None:
    """For each row, the share of the other side that the scores put it rightly against; a tie counts half.

    Their mean over either side is the area under the ROC curve. None if a side has no rows.
    """
    if positive.all() or not positive.any():
        return None
    levels, ranks = np.unique(scores, return_inverse=True)
    cells = 2 * ranks + positive
    by_level = np.bincount(cells, weights, 2 * len(levels)).reshape(-1, 2)
    negatives_below, positives_below = ((by_level.cumsum(axis=0) - by_level / 2) / by_level.sum(axis=0)).T
    return np.column_stack([1 - positives_below, negatives_below]).ravel()[cells]


def area_under_curve(positive: Flags, scores: Floats, weights: Floats) -> float | None:
    """The chance that a positive row outscores a negative one; a tie counts half."""
    placed = placements(positive, scores, weights)
    return None if placed is None else float(np.average(placed[positive], weights=weights[positive]))


def area_with_error(positive: Flags, scores: Floats, weights: Floats, repeats: Floats) -> Mean | None:
    """The AUC, with the standard error of DeLong, DeLong and Clarke-Pearson, Biometrics 44 (1988)."""
    placed = placements(positive, scores, weights)
    if placed is None:
        return None
    ours, theirs = (
        weighted_mean(placed[side], weights[side], repeats[side]) for side in (positive, ~positive)
    )
    return Mean(ours.value, math.hypot(ours.standard_error, theirs.standard_error))


def area_by_row(actual: Integers, shares: Floats, weights: Floats) -> Floats:
    """The mean AUC of the classes, plus each row's influence on it. NaN if all rows have one class.

    The mean of these is the AUC and their spread gives its standard error, so it can be treated as a loss is.
    """
    by_class = []
    for number in np.unique(actual):
        positive = actual == number
        placed = placements(positive, shares[:, number], weights)
        if placed is None:
            return np.full(len(actual), np.nan)
        area = np.average(placed[positive], weights=weights[positive])
        side_shares = np.bincount(positive, weights) / weights.sum()
        by_class.append(area + (placed - area) / side_shares[positive.astype(np.intp)])
    return np.mean(by_class, axis=0) if by_class else np.empty(0)


def weighted_mean(values: Floats, weights: Floats, repeats: Floats | float = 1) -> Mean:
    mean = float(np.average(values, weights=weights))
    variance = float(np.average(np.square(values - mean), weights=weights))
    return Mean(mean, math.sqrt(variance / max(effective_rows(weights, repeats) - 1, 1)))


def quantile_bins(numbers: Floats, count: int) -> Integers:
    """Which of `count` equally full bins each number falls in. Equal numbers share one."""
    return np.searchsorted(np.quantile(numbers, np.arange(1, count) / count, method="lower"), numbers)


def rarest_if_rare(shares: Floats) -> int | None:
    """The rarest class that has rows, if it has under half of an even share: of two, under a quarter."""
    present = np.flatnonzero(shares)
    rarest = int(present[shares[present].argmin()])
    return rarest if shares[rarest] < 0.5 / len(present) else None
