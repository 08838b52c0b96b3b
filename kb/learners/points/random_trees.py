"""Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), with a leaf value for each class.

A tree is used once and never stored: the rows to predict go down it as it grows. `pairs` are by [row, class].
"""

from typing import NamedTuple

import numpy as np

from kb.arrays import Codes, Flags, Floats
from kb.learners.jit import inlined, kernel, lean_kernel, wide
from kb.learners.points.binning import BINS, BLANK, Bins, Offsets, Pairs

LANES = 4  # classes summed in one pass; if there is more than one, `pairs` has a multiple of so many
_RATING_TRIES = 8
_DRAWS_PER_TRY = 8  # a column that is constant in the node is no try, but the draws must end
# A waiting node is its span of the training rows, its span of the others, and its depth.
_TRAINING_START, _TRAINING_END, _START, _END, _DEPTH = range(5)


class TreeSettings(NamedTuple):
    depth: int
    best_thresholds: bool  # the chosen split's threshold then moves to its best place
    ridge: float  # in the units of a pair
    rate: float  # multiplies the leaves


class Workspace(NamedTuple):
    """The arrays in which a tree grows. One set serves any number of trees, one at a time."""

    left_rows: Codes
    stack: Offsets  # the waiting nodes
    goes_left: Bins  # 0 or 1 by bin, for the split being tried; flags would compile to branches
    best_goes_left: Bins
    totals: Pairs  # by class, of the node,
    left: Pairs  # and of its left part
    histogram: Pairs  # by [bin, class]
    steps: Floats  # by class, of a leaf

    @classmethod
    def of(cls, rows: int, classes: int, depth: int) -> "Workspace":
        return cls(
            left_rows=np.empty(rows, np.int32),
            stack=np.empty((depth + 2, 5), np.int64),
            goes_left=np.zeros(BINS, np.uint8),
            best_goes_left=np.zeros(BINS, np.uint8),
            totals=np.empty(classes + LANES, np.int64),
            left=np.empty(classes + LANES, np.int64),
            histogram=np.empty((BINS, classes), np.int64),
            steps=np.empty(classes),
        )


@kernel
def fill_pairs(odds: Floats, y: Offsets, weights: Floats, pairs: Pairs) -> Floats:
    """The log loss's derivatives, from `odds[row, class]` and weights in units. Returns the likelihoods.

    Lone odds are those of the second class, against 1 for the first.
    """
    rows, classes = odds.shape
    likelihoods = np.empty(rows)
    if classes == 1:
        for row in range(rows):
            p = odds[row, 0] / (1 + odds[row, 0])
            pairs[row, 0] = _pair(y[row] == 1, p, weights[row])
            likelihoods[row] = p if y[row] else 1 - p
        return likelihoods
    for row in range(rows):
        total = 0.0
        for k in range(classes):
            total += odds[row, k]
        for k in range(classes):
            pairs[row, k] = _pair(y[row] == k, odds[row, k] * (1 / total), weights[row])
        likelihoods[row] = odds[row, y[row]] / total
    return likelihoods


@inlined
def _pair(own: bool, p: float, weight: float) -> int:
    return (wide(np.rint((own - p) * weight)) << 32) + wide(p * (1 - p) * weight) + 1


@lean_kernel
def add_tree(
    columns: Bins,
    offsets: Offsets,
    ordered: Flags,
    candidates: Offsets,
    training: Codes,
    others: Codes,
    y: Offsets,
    pairs: Pairs,
    settings: TreeSettings,
    tries: int,
    state: int,
    space: Workspace,
    scores: Floats,
) -> None:
    """Grows a tree on the `training` rows, and adds its leaves to `scores[row, class]`, for the `others` too.

    Each node takes the best of `tries` random splits on the columns `candidates`. `state` seeds them.
    Both lists of rows are reordered.
    """
    left_rows, stack, goes_left, best_goes_left, totals, left, histogram, steps = space
    root, waiting = stack[0], 1
    root[_TRAINING_START] = root[_START] = root[_DEPTH] = 0
    root[_TRAINING_END], root[_END] = len(training), len(others)
    ridge, classes = settings.ridge, len(steps)
    while waiting:
        waiting -= 1
        node = stack[waiting]
        rows = training[node[_TRAINING_START] : node[_TRAINING_END]]
        reached = others[node[_START] : node[_END]]
        _sum_rows(rows, pairs, totals)

        best_score, best_column, tried = _score(totals, totals, classes, ridge), -1, 0
        for _ in range(_DRAWS_PER_TRY * tries if node[_DEPTH] < settings.depth and _mixed(rows, y) else 0):
            state, drawn = _draw(state, len(candidates))
            column = candidates[drawn]
            bins, bin_count = columns[column], offsets[column + 1] - offsets[column]
            state, parted = _draw_split(state, bins, bin_count, ordered[column], rows, goes_left)
            if not parted:
                continue
            _sum_left(bins, goes_left, rows, pairs, left_rows, left)
            score = _score(left, totals, classes, ridge)
            if score > best_score:
                best_score, best_column = score, column
                goes_left, best_goes_left = best_goes_left, goes_left
            tried += 1
            if tried == tries:
                break

        if best_column < 0:
            for k in range(classes):  # a Newton step
                steps[k] = settings.rate * (totals[k] >> 32) / ((totals[k] & 0xFFFFFFFF) + ridge)
            _add_leaf(rows, steps, scores)
            _add_leaf(reached, steps, scores)
            continue
        bins, bin_count = columns[best_column], offsets[best_column + 1] - offsets[best_column]
        if settings.best_thresholds and ordered[best_column]:
            _move_threshold(bins, best_goes_left, rows, pairs, totals, ridge, histogram[:bin_count])
        right = stack[waiting + 1]  # the left child takes the node's place
        right[_TRAINING_END], right[_END] = node[_TRAINING_END], node[_END]
        right[_TRAINING_START] = node[_TRAINING_START] + _partition(rows, bins, best_goes_left)
        right[_START] = node[_START] + _partition(reached, bins, best_goes_left)
        node[_TRAINING_END], node[_END] = right[_TRAINING_START], right[_START]
        node[_DEPTH] = right[_DEPTH] = node[_DEPTH] + 1
        waiting += 2


@lean_kernel
def rate_columns(
    columns: Bins,
    offsets: Offsets,
    ordered: Flags,
    rows: Codes,
    pairs: Pairs,
    ridge: float,
    space: Workspace,
    ratings: Floats,
) -> None:
    """Raises each column's rating to the best score of a few random splits of the rows."""
    _sum_rows(rows, pairs, space.totals)
    state = wide(0)
    for column in range(len(ordered)):
        bins, bin_count = columns[column], offsets[column + 1] - offsets[column]
        for _ in range(_RATING_TRIES):
            state, parted = _draw_split(state, bins, bin_count, ordered[column], rows, space.goes_left)
            if parted:
                _sum_left(bins, space.goes_left, rows, pairs, space.left_rows, space.left)
                ratings[column] = max(
                    ratings[column], _score(space.left, space.totals, len(space.steps), ridge)
                )


@inlined
def _draw(state: int, count: int) -> tuple[int, int]:
    """The next state of a 31-bit linear congruential generator, and from its top a number below `count`."""
    state = (state * 1103515245 + 12345) & 0x7FFFFFFF
    return state, (state * count) >> 31


@inlined
def _mixed(rows: Codes, y: Offsets) -> bool:
    place = 1
    while place < len(rows) and y[rows[place]] == y[rows[0]]:
        place += 1
    return place < len(rows)


@inlined
def _sum_rows(rows: Codes, pairs: Pairs, sums: Pairs) -> None:
    if pairs.shape[1] == 1:
        total = 0
        for row in rows:
            total += pairs[np.uint32(row), 0]
        sums[0] = total
        return
    for lanes in range(pairs.shape[1] // LANES):
        a = b = c = d = 0
        k = LANES * lanes
        for row in rows:
            own = pairs[np.uint32(row)]
            a, b, c, d = a + own[k], b + own[k + 1], c + own[k + 2], d + own[k + 3]
        sums[k], sums[k + 1], sums[k + 2], sums[k + 3] = a, b, c, d


@inlined
def _sum_left(bins: Bins, goes_left: Bins, rows: Codes, pairs: Pairs, left_rows: Codes, left: Pairs) -> None:
    """`left_rows` is working space, which pays only if there are several classes to sum."""
    if pairs.shape[1] == 1:
        total = 0
        for row in rows:
            total += pairs[np.uint32(row), 0] * goes_left[bins[np.uint32(row)]]
        left[0] = total
        return
    count = 0
    for row in rows:
        left_rows[np.uint64(count)] = row
        count += goes_left[bins[np.uint32(row)]]
    _sum_rows(left_rows[:count], pairs, left)


@inlined
def _score(left: Pairs, totals: Pairs, classes: int, ridge: float) -> float:
    """Twice the loss that the two parts of a split would save as leaves, to second order."""
    score = 0.0
    for k in range(classes):
        one, other = left[k], totals[k] - left[k]
        score += float(one >> 32) ** 2 / ((one & 0xFFFFFFFF) + ridge)
        score += float(other >> 32) ** 2 / ((other & 0xFFFFFFFF) + ridge)
    return score


@inlined
def _add_leaf(rows: Codes, steps: Floats, scores: Floats) -> None:
    for k in range(len(steps)):
        step = steps[k]
        for row in rows:
            scores[np.uint32(row), k] += step


@inlined
def _draw_split(
    state: int, bins: Bins, bin_count: int, ordered: bool, rows: Codes, goes_left: Bins
) -> tuple[int, bool]:
    """Fills in `goes_left` so as to part two random rows. Returns the state, and whether any two differ."""
    state, place = _draw(state, len(rows))
    one = other = wide(bins[rows[place]])
    state, place = _draw(state, len(rows))
    for _ in range(len(rows)):
        other = wide(bins[rows[place]])
        if other != one:
            break
        place = place + 1 if place + 1 < len(rows) else 0
    if one == other:
        return state, False
    low, high = min(one, other), max(one, other)
    state, past_low = _draw(state, high - low)
    cut = BLANK if low == BLANK else low + past_low
    for bin_ in range(bin_count):
        goes_left[bin_] = bin_ <= cut
    for bin_ in range(BLANK + 1 if ordered else bin_count):
        state, coin = _draw(state, wide(2))
        goes_left[bin_] = coin
    goes_left[low], goes_left[high] = True, False
    return state, True


@inlined
def _move_threshold(
    bins: Bins, goes_left: Bins, rows: Codes, pairs: Pairs, totals: Pairs, ridge: float, histogram: Pairs
) -> None:
    """Rewrites `goes_left` as the best threshold for the node's rows. Blanks stay on their side."""
    bin_count, classes = histogram.shape
    for k in range(classes):
        for bin_ in range(bin_count):
            histogram[bin_, k] = 0
        for row in rows:
            histogram[bins[np.uint32(row)], k] += pairs[np.uint32(row), k]
        histogram[BLANK, k] *= goes_left[BLANK]
    left = histogram[BLANK]  # the running totals start from the blanks, if those go left
    best_score, best_bin, last_empty = -1.0, 0, 0  # the threshold goes halfway across the empty bins after it
    for bin_ in range(1, bin_count):
        if histogram[bin_, 0] == 0:
            if last_empty == bin_ - 1:
                last_empty = bin_
            continue
        for k in range(classes):
            left[k] += histogram[bin_, k]
        score = _score(left, totals, classes, ridge)
        if score > best_score:
            best_score, best_bin, last_empty = score, bin_, bin_
    for bin_ in range(1, bin_count):
        goes_left[bin_] = 2 * bin_ <= best_bin + last_empty


@inlined
def _partition(rows: Codes, bins: Bins, goes_left: Bins) -> int:
    """Moves the rows that go left to the front, and counts them."""
    count = 0
    for place in range(len(rows)):
        row = rows[np.uint64(place)]
        rows[np.uint64(place)] = rows[np.uint64(count)]
        rows[np.uint64(count)] = row
        count += goes_left[bins[np.uint32(row)]]
    return count
