"""Kernels for the softmax log loss. Scores are in nats.

`odds[class, row]` is exp(score) up to a factor for each row, and `totals[row]` is its sum over the classes.
"""

import math

import numpy as np

from kb.learners.dataset import Codes, Floats
from kb.learners.jit import inner, kernel


@inner
def _log1p(x: float) -> float:
    return x * (1 - x * (0.5 - x / 3)) if abs(x) < 0.01 else math.log(max(1 + x, 1e-300))


@kernel
def quadratic_terms(
    odds: Floats,
    totals: Floats,
    targets: Floats,
    weights: Floats,
    cover: Codes,
    points: float,
    faint: float,
) -> tuple[Codes, Floats, float]:
    """Each row's slope and curvature for one class, as if the rule on `cover` were gone.

    The parabola is exact both with and without the rule's points, and has the right slope where the row
    now stands. Rows that matter less than `faint` are thinned out, and the survivors weigh more.
    Returns the rows kept, `terms[row, (slope, curvature)]` for those, and their total curvature.
    """
    count = len(odds)
    steps = np.zeros(count, np.uint8)
    for row in cover:
        steps[np.uint32(row)] = 1
    keenness = 1 / faint
    up, down = math.exp(points) - 1, math.exp(-points) - 1
    rows, chances = np.empty(count, np.int32), np.empty(count)
    for row in range(count):
        p = odds[row] / totals[row]
        change = down if steps[row] else up
        other = p * (1 + change) / (1 + p * change)
        matters = abs(targets[row] - p) + p * (1 - p) + 0.5 * abs(other - p)
        chances[row] = min(weights[row] * matters * keenness + 0.004, 1.0)
    kept = 0
    for row in range(count):
        rows[np.uint64(kept)] = row
        kept += ((row * 2654435769) & 0xFFFFFFFF) < chances[row] * 4294967296.0
    terms = np.empty((count, 2))
    all_slope = all_curvature = 0.0
    for place in range(kept):
        at = np.uint32(rows[place])
        p, weight = odds[at] / totals[at], weights[at] / chances[at]
        curvature = p * (1 - p)
        if abs(points) > 0.01:
            step, change = (-points, down) if steps[at] else (points, up)
            curvature = 2 * (_log1p(p * change) - p * step) / (step * step)
        curvature = max(curvature, 1e-12)
        terms[at, 0] = weight * (targets[at] - p + steps[at] * points * curvature)
        terms[at, 1] = weight * curvature
        all_slope += terms[at, 0]
        all_curvature += terms[at, 1]
    for place in range(kept):
        at = np.uint32(rows[place])
        terms[at, 0] -= terms[at, 1] * all_slope / all_curvature
    return rows[:kept], terms, all_curvature


@kernel
def best_swap(
    odds: Floats,
    totals: Floats,
    targets: Floats,
    weights: Floats,
    old: Codes,
    old_points: float,
    new: Codes,
    ridge: float,
) -> tuple[float, float, float]:
    """The loss saved by a rule on `new` in place of that on `old`, its points, and the class's shift."""
    count = len(odds)
    groups = np.zeros(count, np.uint8)
    for row in old:
        groups[np.uint32(row)] = 1
    for row in new:
        groups[np.uint32(row)] += 2
    # Rows outside both rules only feel the shift, which is small: those far from doubt are summed up.
    shares, masses, kinds = np.empty(count), np.empty(count), np.empty(count, np.uint8)
    wanted = np.zeros(4)
    kept, wanted_outside, remote = 0, 0.0, 0.0
    for row in range(count):
        p, at = odds[row] / totals[row], np.uint64(kept)
        shares[at], masses[at], kinds[at] = p, weights[row], groups[row]
        if groups[row]:
            wanted[groups[row]] += weights[row] * targets[row]
            kept += 1
        else:
            wanted_outside += weights[row] * targets[row]
            remote += weights[row] * p * (p < 0.002)
            kept += p >= 0.002
    wanted[0] = wanted_outside

    points, shift, reach, last = old_points if len(new) else 0.0, 0.0, 2.0, 0.0
    moves, changes = np.zeros(4), np.zeros(4)
    for attempt in range(13):
        for group in range(4):
            moves[group] = shift + points * (group >> 1) - old_points * (group & 1)
            changes[group] = math.exp(moves[group]) - 1
        curvature = remote * (1 + changes[0])
        slope = wanted[0] + wanted[1] + wanted[2] + wanted[3] - curvature
        own_slope, own_curvature = wanted[2] + wanted[3] - ridge * points, 0.0
        for place in range(kept):
            change, inside = changes[kinds[place]], kinds[place] >> 1
            p = shares[place] * (1 + change) / (1 + shares[place] * change)
            mass = masses[place] * p
            slope -= mass
            curvature += mass * (1 - p)
            own_slope -= inside * mass
            own_curvature += inside * mass * (1 - p)
        curvature += ridge
        step = (own_slope - slope * own_curvature / curvature) / (
            own_curvature * (1 - own_curvature / curvature) + ridge
        )
        shift_step = (slope - own_curvature * step) / curvature
        left = (own_slope * step + slope * shift_step) / 2
        if left < 0.02 or attempt == 12:
            break
        if step * last < 0:
            reach /= 2
        damping = min(1.0, reach / max(abs(step), abs(shift_step)))
        points, shift, last = points + damping * step, shift + damping * shift_step, step

    saved = ridge * (old_points * old_points - points * points) / 2 - remote * changes[0]
    for group in range(4):
        saved += wanted[group] * moves[group]
    for place in range(kept):
        saved -= masses[place] * _log1p(shares[place] * changes[kinds[place]])
    return saved, points, shift


@kernel
def add_points(odds: Floats, totals: Floats, cover: Codes, points: float) -> None:
    factor = math.exp(points)
    for signed in cover:
        row = np.uint32(signed)
        rest = max(totals[row] - odds[row], totals[row] * 1e-14)
        odds[row] *= factor
        totals[row] = rest + odds[row]
