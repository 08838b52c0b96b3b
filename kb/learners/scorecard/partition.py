"""Joining a line of cells into the bins that save most log loss, by dynamic programming.

A cell whose score is u saves `pull * u - curvature * u * u / 2`. A bin's cells share one score.
"""

import numpy as np

from kb.arrays import Floats
from kb.learners.jit import inlined, kernel
from kb.learners.points.binning import Offsets

# The course of the scores so far.
_RISING, _FALLING, _PAST_PEAK, _PAST_TROUGH = range(4)


@kernel
def best_partition(
    pulls: Floats,
    curvatures: Floats,
    sizes: Floats,
    least_size: float,
    least_turning_size: float,
    ridge: float,
    bin_penalty: float,
    turn_penalty: float,
    may_rise: bool,
    may_fall: bool,
) -> tuple[float, Offsets]:
    """The saving less the penalties, and each cell's bin. The saving is -inf if the cells fill no bin.

    The scores rise all along or fall all along. If they may do both, they may also turn once, in a bin of
    `least_turning_size` or more.
    """
    count = len(pulls)
    # By [end, start] of the last bin, and for `best` and `before` by course first.
    scores, may_turn = np.zeros((count + 1, count)), np.zeros((count + 1, count), np.bool_)
    best = np.full((4, count + 1, count), -np.inf)
    before = np.zeros((4, count + 1, count), np.int64)  # 4 * the start of the bin before + the course there
    for end in range(1, count + 1):
        pull, curvature, size = 0.0, ridge, 0.0
        for start in range(end - 1, -1, -1):
            pull, curvature, size = pull + pulls[start], curvature + curvatures[start], size + sizes[start]
            if size < least_size:
                continue
            score = scores[end, start] = pull / curvature
            may_turn[end, start] = size >= least_turning_size
            saving = pull * score / 2 - bin_penalty
            if start == 0:
                best[_RISING, end, 0] = saving if may_rise else -np.inf
                best[_FALLING, end, 0] = saving if may_fall else -np.inf
            for earlier in range(start):
                rises = score > scores[start, earlier]
                steady, opposite = (_RISING, _FALLING) if rises else (_FALLING, _RISING)
                turned = _PAST_TROUGH if rises else _PAST_PEAK
                _offer(best, before, end, start, earlier, steady, steady, saving)
                _offer(best, before, end, start, earlier, turned, turned, saving)
                if may_turn[start, earlier]:
                    _offer(best, before, end, start, earlier, opposite, turned, saving - turn_penalty)

    most, course, start = -np.inf, 0, 0
    for last_course in range(4 if may_rise and may_fall else 2):
        for last_start in range(count):
            if best[last_course, count, last_start] > most:
                most, course, start = best[last_course, count, last_start], last_course, last_start
    bins, end = np.zeros(count, np.int64), count
    while start:
        for cell in range(start, count):
            bins[cell] += 1
        link = before[course, end, start]
        end, start, course = start, link // 4, link % 4
    return most, bins


@inlined
def _offer(
    best: Floats,
    before: Offsets,
    end: int,
    start: int,
    earlier: int,
    course: int,
    new_course: int,
    saving: float,
) -> None:
    """Puts the bin from `start` to `end` after that from `earlier`, if nothing better leads to it."""
    total = best[course, start, earlier] + saving
    if total > best[new_course, end, start]:
        best[new_course, end, start] = total
        before[new_course, end, start] = 4 * earlier + course
