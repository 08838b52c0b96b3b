"""Kernels for the log loss when the scores of one class change. Scores are in nats.

A row whose class has probability p, and whose score for it rises by u, gains `target * u` and loses
`log(1 + p * (exp(u) - 1))`. So no softmax is needed: `exp(u) - 1` is worked out once, and called a *growth*.

The loops over all rows have no branch and no library call, so that they run on several rows at once.
"""

import math
from typing import NamedTuple

import numpy as np

from kb.arrays import Codes, Flags, Floats
from kb.learners.jit import inlined, kernel, summing_kernel, wide
from kb.learners.points.binning import Pairs

# Tuned.
_POINTS_IMPORTANCE = 0.5  # how much the change that a rule makes to a row's probability counts in sampling
_LEAST_CHANCE = 0.004  # of being sampled
_MOST_STEPS = 12
_FIRST_REACH = 2.0  # the longest Newton step, in nats; it is halved whenever the points turn back
_TOLERANCE = 0.02  # nats left to save

_FEW_POINTS = 0.001  # nats; with fewer, a curvature found by differences would be mostly rounding
_GOLDEN_RATIO = 2654435769  # 2**32 over it: its multiples spread evenly, and stand in for random numbers
_ROOT_HALF = int(np.float64(math.sqrt(0.5)).view(np.int64))  # its bits


class OneClass(NamedTuple):
    """One class against the rest, by row. Its probability is `odds / totals`. Kernels take it unpacked."""

    odds: Floats
    totals: Floats
    targets: Floats
    weights: Floats


@inlined
def _log(x: float) -> float:
    """To about 11 digits: the power of two from the bits, and the rest by the series of artanh."""
    bits = np.float64(max(x, 1e-300)).view(np.int64)
    power = (bits - _ROOT_HALF) >> 52
    rest = np.int64(bits - (power << 52)).view(np.float64)
    z = (rest - 1) / (rest + 1)
    y = z * z
    series = 1 + y * (1 / 3 + y * (1 / 5 + y * (1 / 7 + y * (1 / 9 + y * (1 / 11)))))
    return float(power * math.log(2) + 2 * z * series)


@inlined
def _flags(cover: Codes, rows: int) -> Flags:
    flags = np.zeros(rows, np.bool_)
    for row in cover:
        flags[np.uint32(row)] = True
    return flags


@summing_kernel
def quadratic_model(
    odds: Floats,
    totals: Floats,
    targets: Floats,
    weights: Floats,
    cover: Codes,
    points: float,
    sampling_threshold: float,
) -> tuple[Pairs, float, float]:
    """A parabola for each row's loss, as if the rule that gives `points` to `cover` were gone.

    The parabola is exact both with and without the rule's points, and has the right slope where the row
    now stands. Rows less important than the threshold are sampled, and those drawn weigh more.
    Returns the parts of a `search.QuadraticModel`.
    """
    count = len(odds)
    covered, residuals, curvatures = _flags(cover, count), np.empty(count), np.empty(count)
    change = points if abs(points) > _FEW_POINTS else _FEW_POINTS
    growth_on_adding, growth_on_removing = math.exp(change) - 1, math.exp(-change) - 1
    chance_per_importance, per_square = 1 / sampling_threshold, 2 / (change * change)
    total_residual, total_size, total_curvature = 0.0, 0.0, 1e-100
    for row in range(count):
        p, step = odds[row] / totals[row], -change if covered[row] else change
        growth = growth_on_removing if covered[row] else growth_on_adding
        residual, curvature = targets[row] - p, max((_log(1 + p * growth) - p * step) * per_square, 1e-12)
        moved = p * (1 - p) * abs(growth) / max(1 + p * growth, 1e-300)  # how far the change takes p
        importance = abs(residual) + p * (1 - p) + _POINTS_IMPORTANCE * moved
        chance = min(weights[row] * importance * chance_per_importance + _LEAST_CHANCE, 1.0)
        drawn = ((row * _GOLDEN_RATIO) & 0xFFFFFFFF) < chance * 4294967296.0
        weight = drawn * weights[row] / chance
        residuals[row] = residual = weight * (residual + covered[row] * points * curvature)
        curvatures[row] = curvature = weight * curvature
        total_residual += residual
        total_size += abs(residual)
        total_curvature += curvature

    # The intercept takes its best value, so the residuals sum to zero. Those of one sign fill 30 bits.
    shift = total_residual / total_curvature
    per_unit = 2**31 / max(total_size + abs(total_residual), total_curvature)
    pairs, total = np.empty(count, np.int64), 0
    for row in range(count):
        high = wide(np.rint((residuals[row] - curvatures[row] * shift) * per_unit))
        low = max(wide(np.rint(curvatures[row] * per_unit)), wide(curvatures[row] > 0))
        pairs[row] = (high << 32) + low
        total += low
    return pairs, 1 / per_unit, float(total)


@summing_kernel
def fit_swap(
    odds: Floats,
    totals: Floats,
    targets: Floats,
    weights: Floats,
    old_cover: Codes,
    old_points: float,
    new_cover: Codes,
    ridge: float,
) -> tuple[float, float, float]:
    """Puts a rule on `new_cover` in place of the old one, and fits its points and the class's intercept.

    Returns the loss saved, the new points, and the shift of the intercept.
    """
    count = len(odds)
    in_old, in_new, before = _flags(old_cover, count), _flags(new_cover, count), np.empty(count)
    observed = observed_in_old = observed_in_new = 0.0  # the class's weight
    for row in range(count):
        before[row], own = odds[row] / totals[row], weights[row] * targets[row]
        observed += own
        observed_in_old += own * in_old[row]
        observed_in_new += own * in_new[row]

    # Newton's method in two unknowns. The mixed second derivative equals the rule's own curvature.
    points = old_points if len(new_cover) else 0.0
    shift, reach, last_step = 0.0, _FIRST_REACH, 0.0
    old_factor, factor, new_factor = math.exp(-old_points), 1.0, 1.0
    for steps in range(_MOST_STEPS + 1):
        factor, new_factor = math.exp(shift), math.exp(shift + points)
        residual, curvature = observed, 0.0
        rule_residual, rule_curvature = observed_in_new - ridge * points, 0.0
        for row in range(count):
            growth = (new_factor if in_new[row] else factor) * (old_factor if in_old[row] else 1.0) - 1
            p = before[row] * (1 + growth) / (1 + before[row] * growth)
            expected = weights[row] * p
            residual -= expected
            curvature += expected * (1 - p)
            rule_residual -= in_new[row] * expected
            rule_curvature += in_new[row] * expected * (1 - p)
        curvature += ridge
        net_curvature = rule_curvature * (1 - rule_curvature / curvature) + ridge
        step = (rule_residual - residual * rule_curvature / curvature) / net_curvature
        shift_step = (residual - rule_curvature * step) / curvature
        left_to_save = (rule_residual * step + residual * shift_step) / 2
        if left_to_save < _TOLERANCE or steps == _MOST_STEPS:
            break
        if step * last_step < 0:
            reach /= 2
        damping = min(1.0, reach / max(abs(step), abs(shift_step)))
        points += damping * step
        shift += damping * shift_step
        last_step = step

    saved = ridge * (old_points * old_points - points * points) / 2
    saved += observed * shift + observed_in_new * points - observed_in_old * old_points
    for row in range(count):
        growth = (new_factor if in_new[row] else factor) * (old_factor if in_old[row] else 1.0) - 1
        saved -= weights[row] * _log(1 + before[row] * growth)
    return saved, points, shift


@kernel
def add_points(odds: Floats, totals: Floats, cover: Codes, points: float) -> None:
    factor = math.exp(points)
    for signed in cover:
        row = np.uint32(signed)
        others = max(totals[row] - odds[row], totals[row] * 1e-14)  # rounding must not wipe them out
        odds[row] *= factor
        totals[row] = others + odds[row]
