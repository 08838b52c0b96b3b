"""The search for one conjunction, on histograms of a quadratic model of the loss.

A row whose score rises by u saves `residual * u - curvature * u * u / 2`. The *gain* of a set of rows is what
the best u saves on them, when the class's intercept is free to move too. A rule's *sign* is 1 if it speaks
for its class and -1 if against. A *cell* is a bin of any column, and a histogram has a pair for each.

The sets of rows that one search looks at are much alike. So each is kept as a bitset with its histogram, and
the next histogram starts from the nearest of those. Pairs are whole numbers, so that is exact.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.arrays import Flags, Floats
from kb.learners.jit import inlined, inner, lean_kernel, pasted, wide
from kb.learners.points.binning import BINS, BLANK, Bins, BinTest, Offsets, Pairs, Tests
from kb.learners.points.objective import Objective
from kb.learners.points.shape import Blocks

Bitsets = NDArray[np.uint64]
Records = Any  # an array of _TEST

FALLS, RISES = 0, 1  # as in shape.py; a kernel's cache would not see a change made there
LEAST_SAVING = 1e-3  # nats; a change must save this, so that rounding cannot make changes go round for ever

_LOOKAHEAD = 2  # tuned: tests added past the last one that paid
_MOST_TESTS = 64  # in a rule, whatever the user allows
_FEWEST_KEPT, _MOST_KEPT, _MOST_KEPT_CELLS = 4, 18, 2**21  # histograms
_EMPTY, _FIRST = 0, 1  # the places of two that stay: that of no rows, and the first one made
_LANES = 4  # columns counted in one pass, so that the additions to a common bin need not wait for each other
_NONE = -1
_UNRANKED = -(2**63)
_TEST = np.dtype([("column", "i8"), ("accepts", "u1", BINS), ("penalty", "f8"), ("cut", "i8")], align=True)


class QuadraticModel(NamedTuple):
    pairs: Pairs  # by row; 0 for one outside the sample. The residuals sum to about zero
    unit: float  # of both halves of a pair
    total_curvature: float  # in units


class _Terms(NamedTuple):
    """What turns a pair into a gain, and a test into a penalty."""

    unit: float
    total_curvature: float  # in units,
    ridge: float  # and so is this
    condition: float
    per_choice: float
    free_choice: float
    penalty_scale: float


class _Counting(NamedTuple):
    """The arrays in which histograms are made."""

    columns: Bins
    offsets: Offsets
    pairs: Pairs
    passing: Bitsets  # for each test of the rule; then the sample, and the rows wanted
    kept_rows: Bitsets
    kept: Pairs  # their histograms, each with spare cells for idle lanes
    made: Offsets  # how many so far
    changed_rows: NDArray[np.uint32]
    changes: Pairs


class _Scanning(NamedTuple):
    """The arrays in which a test is chosen. Each cell stands for one way to split its column in two."""

    offsets: Offsets
    ordered: Flags
    near: Offsets
    blocks: Blocks
    choice_by_listed: Floats
    choices: Floats
    below: Pairs
    above: Pairs
    ranks: Offsets  # of the net gains
    order: Bins  # a column's categories, as a split parts them
    keys: Floats  # by which they are sorted


def best_tests(
    objective: Objective,
    model: QuadraticModel,
    blocks: Blocks,
    tests: Tests,
    points: float,
    most_tests: int,
    penalty_scale: float,
) -> Tests:
    """Better tests for a rule of the card that has these `blocks`, or tests for a new rule if it has none.

    The result is empty if nothing better is found.
    """
    table, penalties = objective.table, objective.penalties
    rows, cells, most_tests = len(model.pairs), len(table.choices), min(most_tests, _MOST_TESTS)
    words, kept = -(-rows // 64), min(max(_MOST_KEPT_CELLS // cells, _FEWEST_KEPT), _MOST_KEPT)
    terms = _Terms(
        model.unit,
        model.total_curvature,
        penalties.ridge_at(points) / model.unit,
        penalties.condition,
        penalties.per_choice,
        penalties.free_choice,
        float(penalty_scale),
    )
    room = max(most_tests, len(tests)) + 2
    counting = _Counting(
        table.columns,
        table.offsets,
        model.pairs,
        passing=np.empty((room, words), np.uint64),
        kept_rows=np.empty((kept, words), np.uint64),
        kept=np.empty((kept, cells + _LANES * BINS), np.int64),
        made=np.zeros(1, np.int64),
        changed_rows=np.empty(rows, np.uint32),
        changes=np.empty(rows, np.int64),
    )
    scanning = _Scanning(
        table.offsets,
        table.ordered,
        objective.shape.near,
        blocks.copy(),
        table.choices,
        table.choices.copy(),
        below=np.empty(cells, np.int64),
        above=np.empty(cells, np.int64),
        ranks=np.empty(cells, np.int64),
        order=np.empty(cells, np.uint8),
        keys=np.empty(BINS),
    )
    rule, trial = np.empty(room, _TEST), np.empty(room, _TEST)
    rule[: len(tests)] = list(tests)
    count = _search(counting, scanning, terms, rule, trial, len(tests), 1 if points > 0 else -1, most_tests)
    found = rule[:count].tolist()
    return tuple(BinTest(column, accepts != 0, penalty, cut) for column, accepts, penalty, cut in found)


@lean_kernel
def _search(
    counting: _Counting,
    scanning: _Scanning,
    terms: _Terms,
    rule: Records,
    trial: Records,
    count: int,
    sign: int,
    most_tests: int,
) -> int:
    """Rewrites the `count` tests of `rule`, and counts them again; 0 if none changed. `trial` is spare."""
    _begin(counting)
    changed = count == 0
    _block(scanning, rule, count, wide(_NONE), sign, wide(-1))
    if changed:  # for each sign, a rule is grown from the best test, and from the best on another column
        best_net_gain = -np.inf
        for attempt in range(4):
            trial_sign, barred = 1 - attempt // 2 * 2, trial[0].column if attempt % 2 else _NONE
            length, net_gain = _grow(counting, scanning, terms, trial, trial_sign, barred, most_tests)
            if net_gain > best_net_gain + 1e-6:  # of gains that differ only by rounding, the first wins
                best_net_gain, count, sign = net_gain, length, trial_sign
                for place in range(count):
                    rule[place] = trial[place]
    for place in range(count):
        _mark(counting, rule, place)

    for _ in range(2 * count + 2 if count else 0):  # hill climbing
        place, drops = _best_move(counting, scanning, terms, rule, count, sign, most_tests)
        if place == _NONE:
            break
        changed = True
        if drops:
            count -= 1
            for later in range(place, count):
                rule[later] = rule[later + 1]
                _mark(counting, rule, later)
        else:
            rule[place], count = rule[-2], max(count, place + 1)
            _mark(counting, rule, place)
    return count if changed else 0


@pasted
def _grow(
    counting: _Counting,
    scanning: _Scanning,
    terms: _Terms,
    rule: Records,
    sign: int,
    barred: int,
    most_tests: int,
) -> tuple[int, float]:
    """Adds tests greedily, a little past where they pay. Returns the best length, and its net gain.

    The first test is not on the column `barred`.
    """
    count, gain, penalty, best_count, best_net_gain = wide(0), 0.0, 0.0, 0, -np.inf
    rule[0].column = _NONE
    while count < min(most_tests, best_count + _LOOKAHEAD):
        if count:
            _mark(counting, rule, count - 1)
        histogram = counting.kept[_histogram(counting, count, wide(_NONE))]
        new_gain = _best_test(scanning, terms, histogram, rule, count, wide(_NONE), sign, barred)
        if new_gain <= gain:
            break
        rule[count] = rule[-1]
        count, gain, barred = count + 1, new_gain, _NONE
        penalty += rule[-1].penalty * terms.penalty_scale
        if gain - penalty > best_net_gain:
            best_count, best_net_gain = count, gain - penalty
    return best_count, best_net_gain


@pasted
def _best_move(
    counting: _Counting,
    scanning: _Scanning,
    terms: _Terms,
    rule: Records,
    count: int,
    sign: int,
    most_tests: int,
) -> tuple[int, bool]:
    """The place of a test to drop, replace or add, or _NONE if nothing pays; and whether it is dropped.

    A new test is left in `rule[-2]`.
    """
    best_gain, best_place, drops = 0.0, _NONE, False
    for left_out in range(_NONE, count):
        histogram, whole = counting.kept[_histogram(counting, count, left_out)], 0
        for cell in range(scanning.offsets[1]):  # any one column's bins hold all the rows
            whole += histogram[cell]
        refund = 0.0 if left_out == _NONE else rule[left_out].penalty * terms.penalty_scale
        gain_without = _gain(whole, sign, terms) + refund
        if left_out == _NONE:
            best_gain = gain_without + LEAST_SAVING
            if count >= most_tests:
                continue
        elif count > 1 and gain_without > best_gain:
            best_gain, best_place, drops = gain_without, left_out, True
        gain = _best_test(scanning, terms, histogram, rule, count, left_out, sign, wide(_NONE))
        net_gain = gain + refund - rule[-1].penalty * terms.penalty_scale
        if gain > 0 and net_gain > best_gain:
            best_gain, best_place, drops = net_gain, count if left_out == _NONE else left_out, False
            rule[-2] = rule[-1]
    return best_place, drops


# Histograms


@inlined
def _begin(counting: _Counting) -> None:
    """Marks the sample, and makes the histogram of no rows."""
    sample, empty = counting.passing[-2], counting.kept[_EMPTY]
    for word in range(len(sample)):
        pairs, bits = counting.pairs[64 * word : 64 * word + 64], 0
        for bit in range(len(pairs)):
            bits |= wide(pairs[bit] != 0) << bit
        sample[word], counting.kept_rows[_EMPTY, word] = bits, 0
    for cell in range(len(empty)):
        empty[cell] = 0


@inner
def _mark(counting: _Counting, rule: Records, place: int) -> None:
    """Fills in the bitset of the rows that pass a test."""
    accepts, column = rule[place].accepts, counting.columns[rule[place].column]
    first = second = third = fourth = 0  # `accepts` as bits: shifts run on many rows at once, look-ups do not
    for bit in range(64):
        first |= wide(accepts[bit]) << bit
        second |= wide(accepts[64 + bit]) << bit
        third |= wide(accepts[128 + bit]) << bit
        fourth |= wide(accepts[192 + bit]) << bit
    for word in range(counting.passing.shape[1]):
        bins, bits = column[64 * word : 64 * word + 64], 0
        for bit in range(len(bins)):
            bin_ = wide(bins[bit])
            low, high = second if bin_ & 64 else first, fourth if bin_ & 64 else third
            bits |= ((high if bin_ & 128 else low) >> (bin_ & 63) & 1) << bit
        counting.passing[place, word] = bits


@inner
def _histogram(counting: _Counting, count: int, left_out: int) -> int:
    """The place in `kept` of that of the sampled rows that pass the first `count` tests but one."""
    passing, kept_rows, kept, made = counting.passing, counting.kept_rows, counting.kept, counting.made[0]
    sample, wanted = passing[-2], passing[-1]
    for word in range(len(wanted)):
        wanted[word] = sample[word]
    for place in range(count):
        for word in range(len(wanted) if place != left_out else 0):
            wanted[word] &= passing[place, word]

    # Once the whole sample is counted, each histogram also gives that of the other rows.
    sampled = _distance(sample, kept_rows[_EMPTY])
    has_whole = made > 0 and _distance(sample, kept_rows[_FIRST]) == 0
    least, nearest, inverted = sampled + 1, _EMPTY, False
    for place in range(min(made + 1, len(kept))):
        distance = _distance(wanted, kept_rows[place])
        if distance == 0:
            return place
        if distance < least:
            least, nearest, inverted = distance, place, False
        if has_whole and sampled - distance < least:
            least, nearest, inverted = sampled - distance, place, True

    into = _FIRST + 1 + (made - 1) % (len(kept) - 2) if made else _FIRST
    counting.made[0] += 1
    histogram = kept[into]
    for cell in range(len(histogram)):
        histogram[cell] = kept[_FIRST, cell] - kept[nearest, cell] if inverted else kept[nearest, cell]
    changed = np.uint64(0)
    for word in range(len(wanted)):
        bits = wanted[word] ^ kept_rows[nearest, word] ^ (sample[word] if inverted else np.uint64(0))
        kept_rows[into, word] = joining = wanted[word]
        while bits:
            lowest = bits & ~(bits - np.uint64(1))
            row = np.uint64(64 * word + _ones(lowest - np.uint64(1)))
            counting.changed_rows[changed] = row
            counting.changes[changed] = counting.pairs[row] * (2 * wide(joining & lowest != 0) - 1)
            changed += np.uint64(1)
            bits ^= lowest
    _count(counting, wide(changed), histogram)
    return wide(into)


@inlined
def _count(counting: _Counting, changed: int, histogram: Pairs) -> None:
    """Adds the changes to the histogram."""
    for first in range(0, len(counting.columns), _LANES):
        bins_a, cells_a = _lane(counting, histogram, first)
        bins_b, cells_b = _lane(counting, histogram, first + 1)
        bins_c, cells_c = _lane(counting, histogram, first + 2)
        bins_d, cells_d = _lane(counting, histogram, first + 3)
        for place in range(changed):
            row, change = counting.changed_rows[place], counting.changes[place]
            a, b, c, d = bins_a[row], bins_b[row], bins_c[row], bins_d[row]
            cells_a[a] += change
            cells_b[b] += change
            cells_c[c] += change
            cells_d[d] += change


@inlined
def _lane(counting: _Counting, histogram: Pairs, column: int) -> tuple[Bins, Pairs]:
    """A column's bins and its part of the histogram. One past the last counts into spare cells."""
    inputs = len(counting.columns)
    start = counting.offsets[min(column, inputs)] + max(column - inputs, 0) * BINS
    return counting.columns[min(column, inputs - 1)], histogram[start:]


@inner
def _distance(one: Bitsets, other: Bitsets) -> int:
    total = 0
    for word in range(len(one)):
        total += _ones(one[word] ^ other[word])
    return total


@inlined
def _ones(bits: np.uint64) -> int:
    """How many bits are set. The compiler knows this way of counting, and makes it one instruction."""
    bits -= (bits >> np.uint64(1)) & np.uint64(0x5555555555555555)
    bits = (bits & np.uint64(0x3333333333333333)) + ((bits >> np.uint64(2)) & np.uint64(0x3333333333333333))
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return wide((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))


# Choosing a test


@inlined
def _gain(pair: int, sign: int, terms: _Terms) -> float:
    """Negative when the rows want their scores to move against the sign."""
    numerator, denominator = _gain_parts(pair, sign, terms)
    return numerator / denominator


@inlined
def _gain_parts(pair: int, sign: int, terms: _Terms) -> tuple[float, float]:
    residual, curvature = float(pair >> 32), float(pair & 0xFFFFFFFF)
    net_curvature = curvature * (1 - curvature * (1 / terms.total_curvature)) + terms.ridge
    return sign * terms.unit / 2 * residual * abs(residual), net_curvature


@inlined
def _rank(number: float) -> int:
    """A whole number in the same order. A maximum of those, unlike one of floats, runs on vectors."""
    bits = np.float64(number).view(np.int64)
    return wide(bits ^ (bits >> 63) & (2**63 - 1))


@inner
def _best_test(
    scanning: _Scanning,
    terms: _Terms,
    histogram: Pairs,
    rule: Records,
    count: int,
    left_out: int,
    sign: int,
    barred: int,
) -> float:
    """Puts in `rule[-1]` the best test to go with the rule's others, and returns its gain, or else 0."""
    offsets, below, above, ranks = scanning.offsets, scanning.below, scanning.above, scanning.ranks
    for column in range(len(scanning.ordered)):
        _split(scanning, histogram, column, terms.ridge)
    _block(scanning, rule, count, left_out, sign, wide(1))
    no_below, no_above = (
        scanning.blocks[FALLS if sign > 0 else RISES],
        scanning.blocks[RISES if sign > 0 else FALLS],
    )
    for cell in range(len(ranks)):
        lower, lower_scale = _gain_parts(below[cell], sign, terms)
        upper, upper_scale = _gain_parts(above[cell], sign, terms)
        lower, upper = 0.0 if no_below[cell] else lower, 0.0 if no_above[cell] else upper
        gain = max(lower * upper_scale, upper * lower_scale) / (lower_scale * upper_scale)  # one division
        rank = _rank(gain - _choice_penalty(scanning.choices[cell], terms) * terms.penalty_scale)
        ranks[cell] = rank if (gain > 0) & (below[cell] != 0) & (above[cell] != 0) else _UNRANKED

    best, best_rank, gain = _NONE, _UNRANKED, 0.0
    for column in range(len(scanning.ordered)):
        own, rank = ranks[offsets[column] : offsets[column + 1]], _UNRANKED
        for cut in range(len(own)):
            rank = max(rank, own[cut])
        if rank > best_rank and column != barred:
            best, best_rank = column, rank
    if best != _NONE:
        cell = offsets[best]
        while ranks[cell] != best_rank:
            cell += 1
        lower = 0.0 if no_below[cell] else _gain(below[cell], sign, terms)
        upper = 0.0 if no_above[cell] else _gain(above[cell], sign, terms)
        gain, blocked = max(lower, upper), no_below if lower >= upper else no_above
        _write_test(scanning, histogram, best, cell, lower >= upper, blocked, rule)
        rule[-1].penalty = terms.condition + _choice_penalty(scanning.choices[cell], terms)
    _block(scanning, rule, count, left_out, sign, wide(-1))
    return gain


@inlined
def _choice_penalty(choice: float, terms: _Terms) -> float:
    return terms.per_choice * max(choice - terms.free_choice, 0.0)


@inlined
def _split(scanning: _Scanning, histogram: Pairs, column: int, ridge: float) -> None:
    """Fills in both sides of a column's splits. That of the blanks has them below, and all values above."""
    start, end = scanning.offsets[column], scanning.offsets[column + 1]
    cells, below, above = histogram[start:end], scanning.below[start:end], scanning.above[start:end]
    known = 0
    if scanning.ordered[column]:
        for bin_ in range(1, len(cells)):
            known += cells[np.uint64(bin_)]
            below[np.uint64(bin_)] = known
    else:
        order = scanning.order[start:end]
        occupied = _sort_categories(cells, ridge, order, scanning.keys)
        for cut in range(1, len(cells)):
            if cut <= occupied:
                known += cells[order[cut - 1]]
                scanning.choices[start + cut] = scanning.choice_by_listed[start + min(cut, occupied - cut)]
            below[cut] = known
    for cut in range(len(cells)):
        above[cut] = known - below[cut]
    below[BLANK], above[BLANK] = cells[BLANK], known


@inlined
def _sort_categories(cells: Pairs, ridge: float, order: Bins, keys: Floats) -> int:
    """Puts those that have rows in `order`, by the points each would get alone (as in CART). Counts them."""
    occupied = 0
    for bin_ in range(1, len(cells)):
        if cells[bin_]:
            key, place = (cells[bin_] >> 32) / ((cells[bin_] & 0xFFFFFFFF) + ridge), occupied
            while place > 0 and keys[np.uint64(place - 1)] > key:
                at, before = np.uint64(place), np.uint64(place - 1)
                keys[at], order[at] = keys[before], order[before]
                place -= 1
            keys[place], order[place] = key, bin_
            occupied += 1
    return occupied


@inlined
def _write_test(
    scanning: _Scanning,
    histogram: Pairs,
    column: int,
    cell: int,
    takes_below: bool,
    blocked: Blocks,
    rule: Records,
) -> None:
    """Puts one side of a cell's split in `rule[-1]`."""
    start, end, accepts = scanning.offsets[column], scanning.offsets[column + 1], rule[-1].accepts
    cut = cell - start
    rule[-1].column, rule[-1].cut = column, BLANK
    if cut == BLANK:
        for bin_ in range(BINS):
            accepts[bin_] = (bin_ == BLANK) == takes_below
        return
    if scanning.ordered[column]:  # a threshold goes halfway across the bins without rows
        last = cell
        while not histogram[last + 1] and not blocked[last + 1]:
            last += 1
        rule[-1].cut = cut = (cell + last + 1) // 2 - start
        for bin_ in range(BINS):
            accepts[bin_] = (bin_ <= cut) == takes_below
    else:  # categories without rows join the longer side, so that the shorter one is listed
        occupied = 0
        for at in range(start + 1, end):
            occupied += histogram[at] != 0
        for bin_ in range(BINS):
            accepts[bin_] = 2 * (cut if takes_below else occupied - cut) > occupied
        for place in range(occupied):
            accepts[scanning.order[start + place]] = (place < cut) == takes_below
    accepts[BLANK] = False


@inner
def _block(scanning: _Scanning, rule: Records, count: int, left_out: int, sign: int, times: int) -> None:
    """`Shape.add` for a kernel, which leaves out one test."""
    for place in range(count):
        test = rule[place]
        if place != left_out and test.cut != BLANK:
            at = scanning.offsets[test.column] + test.cut
            opposite = scanning.blocks[RISES if test.accepts[1] == (sign > 0) else FALLS]
            for cell in range(scanning.near[at, 0], scanning.near[at, 1]):
                opposite[np.uint64(cell)] += times * (cell != at)
