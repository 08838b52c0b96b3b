"""Randomised trees that are used once and never stored: the rows to predict go down as the tree grows."""

import numpy as np
from numpy.typing import NDArray

from kb.learners.dataset import Codes, Floats
from kb.learners.jit import inner, kernel
from kb.learners.scorecard.grid import WIDTH, Bins, Mask


@inner
def _next(state: int) -> int:
    """A linear congruential generator; use the upper bits."""
    return (state * 1103515245 + 12345) & 0x7FFFFFFF


@inner
def _part(order: Codes, low: int, high: int, column: Bins, left: Mask) -> int:
    middle = low
    for place in range(low, high):
        row = order[np.uint64(place)]
        order[np.uint64(place)] = order[np.uint64(middle)]
        order[np.uint64(middle)] = row
        middle += left[column[np.uint32(row)]]
    return middle


@inner
def _best_cut(
    bins: Bins,
    taught: Codes,
    low: int,
    high: int,
    slopes: Floats,
    curvatures: Floats,
    sums: Floats,
    ridge: float,
    left: Mask,
) -> None:
    """Rewrites `left` as the best threshold for the node's rows. Blanks stay on their side."""
    classes = slopes.shape[1]
    cells = np.zeros((2 * WIDTH, classes))  # slopes, then curvatures
    for place in range(low, high):
        row = taught[place]
        for k in range(classes):
            cells[bins[row], k] += slopes[row, k]
            cells[WIDTH + bins[row], k] += curvatures[row, k]
    for k in range(classes):
        sums[2, k], sums[3, k] = cells[0, k] * left[0], cells[WIDTH, k] * left[0]
    best, first, last = -1.0, 0, 0
    for cell in range(1, WIDTH):
        if cells[WIDTH + cell, 0] == 0:
            last += last == cell - 1
            continue
        gain = 0.0
        for k in range(classes):
            sums[2, k] += cells[cell, k]
            sums[3, k] += cells[WIDTH + cell, k]
            gain += sums[2, k] ** 2 / (sums[3, k] + ridge)
            gain += (sums[0, k] - sums[2, k]) ** 2 / (sums[1, k] - sums[3, k] + ridge)
        if gain > best:
            best, first, last = gain, cell, cell
    for cell in range(1, WIDTH):
        left[cell] = 2 * cell <= first + last


@kernel
def add_tree(
    columns: Bins,
    starts: NDArray[np.int64],
    ordered: Mask,
    taught: Codes,
    slopes: Floats,
    curvatures: Floats,
    tries: int,
    depth: int,
    exact: bool,
    ridge: float,
    rate: float,
    state: int,
    scores: Floats,
) -> None:
    """Grows a tree on the rows `taught` and adds `rate` times its leaves to every `scores[row, class]`.

    Each node takes the best of `tries` random splits; `exact` then moves a threshold to its best place.
    """
    classes = scores.shape[1]
    everyone = np.empty(len(scores), np.int32)
    for row in range(len(scores)):
        everyone[row] = row
    stack = np.zeros((depth + 2, 5), np.int64)  # spans in `taught` and in `everyone`, and depth
    stack[0, 1], stack[0, 3], waiting = len(taught), len(everyone), 1
    sums = np.zeros((4, classes))  # the node's slopes and curvatures, and two rows of scratch space
    masks = np.zeros((2, WIDTH), np.bool_)  # the bins that go left: in this trial, and in the best so far
    inside = np.empty(len(taught), np.int32)
    while waiting:
        waiting -= 1
        low, high, first, last = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2], stack[waiting, 3]
        level, mixed = stack[waiting, 4], False
        for k in range(classes):
            sums[0, k] = sums[1, k] = 0.0
        for place in range(low, high):
            at = np.uint32(taught[place])
            for k in range(classes):
                sums[0, k] += slopes[at, k]
                sums[1, k] += curvatures[at, k]
                mixed |= (slopes[at, k] > 0) != (slopes[taught[low], k] > 0)
        best, chosen, trial, tried = 0.0, -1, 0, 0
        for _ in range(8 * tries if mixed and level < depth else 0):
            state = _next(state)
            column = (state * len(ordered)) >> 31
            bins = columns[column]
            # The split parts two of the node's rows.
            state = _next(state)
            place = low + ((state * (high - low)) >> 31)
            state = _next(state)
            one = other = bins[taught[place]]
            place = low + ((state * (high - low)) >> 31)
            for _ in range(high - low):
                other = bins[taught[place]]
                if other != one:
                    break
                place = place + 1 if place + 1 < high else low
            if one == other:
                continue
            one, other = min(one, other), max(one, other)
            state = _next(state)
            cut = one + ((state * (other - one)) >> 31) if one else 0
            for cell in range(starts[column + 1] - starts[column]):
                if cell == 0 or not ordered[column]:
                    state = _next(state)
                    masks[trial, cell] = state >> 30
                else:
                    masks[trial, cell] = cell <= cut
            masks[trial, one], masks[trial, other] = True, False
            count = 0
            for place in range(low, high):
                inside[np.uint64(count)] = taught[np.uint64(place)]
                count += masks[trial, bins[np.uint32(taught[np.uint64(place)])]]
            gain = 0.0
            for k in range(classes):
                slope = curvature = 0.0
                for place in range(count):
                    slope += slopes[np.uint32(inside[place]), k]
                    curvature += curvatures[np.uint32(inside[place]), k]
                gain += slope**2 / (curvature + ridge) - sums[0, k] ** 2 / (sums[1, k] + ridge)
                gain += (sums[0, k] - slope) ** 2 / (sums[1, k] - curvature + ridge)
            if gain > best:
                best, chosen, trial = gain, column, 1 - trial
            tried += 1
            if tried == tries:
                break
        if chosen < 0:
            for k in range(classes):
                sums[2, k] = rate * sums[0, k] / (sums[1, k] + ridge)
            for place in range(first, last):
                for k in range(classes):
                    scores[np.uint32(everyone[np.uint64(place)]), k] += sums[2, k]
            continue
        if exact and ordered[chosen]:
            _best_cut(columns[chosen], taught, low, high, slopes, curvatures, sums, ridge, masks[1 - trial])
        middle = _part(taught, low, high, columns[chosen], masks[1 - trial])
        between = _part(everyone, first, last, columns[chosen], masks[1 - trial])
        stack[waiting, 1], stack[waiting, 3], stack[waiting, 4] = middle, between, level + 1
        waiting += 1
        stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = middle, high, between
        stack[waiting, 3], stack[waiting, 4] = last, level + 1
        waiting += 1
