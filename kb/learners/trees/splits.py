"""Kernels that find each column's best test, for all the nodes of a level at once.

A node's cases are first grouped by value. Every two-way test is then a walk that moves groups from the right
side to the left and back, so cuts, sets and single values are all scored by one loop.
"""

import math
from typing import NamedTuple

import numpy as np

from kb.learners.dataset import Codes, Floats
from kb.learners.jit import inner, lean_kernel, wide
from kb.learners.trees.tree import CUT, EACH, GROUP, ONE, Flags, Positions

ENTROPY, GINI, ERROR = range(3)
NO_TEST = -1.0
ALL_SETS_UP_TO = 10  # values; with more, sets are taken from the values ordered by a class's share
ORDERS = 8  # how many of the heaviest classes give such an order
_NEARLY = 1 - 1e-9  # shared cases add up to a limit only roughly
_WHOLE = np.arange(1 << 12, dtype=np.float64)
_X_LG_X = _WHOLE * np.log2(np.maximum(_WHOLE, 1))


class Demands(NamedTuple):
    measure: int
    least: float  # the weight that two branches must each have
    cautious: bool  # as in C4.5: a number's sides grow with the node, and each test pays for its rivals
    classes: int
    bins: int  # cut only where one of this many equal parts ends; 0 for anywhere
    branches: int  # the most that a test may have


class Cases(NamedTuple):
    """Node i has the cases from lows[i] to highs[i], and numbers its classes from 0 to widths[i]."""

    rows: Codes
    labels: Codes
    weights: Floats
    lows: Positions
    highs: Positions
    widths: Codes
    totals: Floats


class Found(NamedTuple):
    """All by [column, node], but for `members`: unless it is empty, it gets each node's set at lows[node]."""

    live: Flags  # worth searching; cleared where a column has one value
    gain: Floats
    information: Floats
    cut: Codes  # for a set, how many members it has
    members: Codes


class Work(NamedTuple):
    """Group g has the value code[g] and the entries edge[g] to edge[g + 1], each a label and an amount."""

    code: Codes
    edge: Codes
    label: Codes
    amount: Floats
    moves: Codes  # g moves a group to the left, ~g back
    keys: Positions
    spare: Positions
    buckets: Positions
    histogram: Floats  # zero between uses
    sides: Floats  # by class: the total, the left side, and the terms of the left and right


def workspace(cases: int, classes: int) -> Work:
    code, edge, label = np.empty((3, cases + 1), dtype=np.int32)
    moves = np.empty(2 * cases + (1 << ALL_SETS_UP_TO), dtype=np.int32)
    keys, spare, buckets = (np.empty(size, dtype=np.int64) for size in (cases, cases, 1 << 11))
    histogram = np.zeros(min(3 * cases + 64, 1 << 17))
    sides = np.empty((classes, 5))
    return Work(code, edge, label, np.empty(cases), moves, keys, spare, buckets, histogram, sides)


_TOTAL, _LEFT, _LEFT_TERM, _RIGHT_TERM, _UNTRIED = range(5)


@lean_kernel
def search(
    codes: Codes,
    kinds: Codes,
    sizes: Codes,
    columns: Codes,
    cases: Cases,
    demands: Demands,
    found: Found,
    work: Work,
) -> None:
    for column in columns:
        for node in range(len(cases.lows)):
            if not found.live[column, node]:
                continue
            low, width, weight = cases.lows[node], cases.widths[node], cases.totals[node]
            groups = _group(codes[column], sizes[column], cases, low, cases.highs[node], width, work)
            if groups < 2:
                found.live[column, node] = False
                continue
            known = _total(groups, width, work)
            if kinds[column] == EACH:
                purity, spread = _each_value(groups, width, demands, work)
            else:
                purity, left, cut = _two_ways(
                    kinds[column], groups, width, known, demands, work, found.members[low:]
                )
                spread = _x_lg_x(left) + _x_lg_x(known - left)
                found.cut[column, node] = cut
            gain = (purity - _purity(demands.measure, work.sides, _TOTAL, width, known)) / weight
            if gain > (1e-12 if demands.cautious and kinds[column] != EACH else -1e-9):
                found.gain[column, node] = gain
                found.information[column, node] = (
                    _x_lg_x(weight) - spread - _x_lg_x(weight - known)
                ) / weight


@inner
def _x_lg_x(x: float) -> float:
    if x <= 0:
        return 0.0
    if x < len(_X_LG_X) and int(x) == x:
        return float(_X_LG_X[np.uint32(x)])
    return x * math.log2(x)


@inner
def _term(measure: int, x: float) -> float:
    return _x_lg_x(x) if measure == ENTROPY else x * x


@inner
def _from_terms(measure: int, terms: float, weight: float) -> float:
    return terms - _x_lg_x(weight) if measure == ENTROPY else terms / weight


@inner
def _purity(measure: int, sides: Floats, side: int, width: int, weight: float) -> float:
    """Weight times the negated impurity, but for a part that is the same however the cases are split."""
    terms = largest = 0.0
    for label in range(width):
        x = sides[label, side] if side >= 0 else sides[label, _TOTAL] - sides[label, _LEFT]
        terms += _term(measure, x)
        largest = x if x > largest else largest
    purity = _from_terms(measure, terms, weight)
    return largest + 1e-4 * purity if measure == ERROR else purity  # error rates often tie; Gini decides then


@inner
def _group(codes: Codes, size: int, cases: Cases, low: int, high: int, width: int, work: Work) -> int:
    """Groups the cases that have a value, in rising order of it."""
    rows, labels, weights = cases.rows, cases.labels, cases.weights
    groups = entries = 0
    work.edge[0] = 0
    cells = (size + 1) * width
    if cells <= 3 * (high - low) + 64 and cells <= len(work.histogram):
        histogram = work.histogram
        for i in range(np.uint64(low), np.uint64(high)):  # unsigned, to spare the test for a negative index
            histogram[np.uint64((codes[np.uint32(rows[i])] + 1) * width + labels[i])] += weights[i]
        for label in range(width):
            histogram[label] = 0
        for code in range(size):
            for label in range(width):
                cell = np.uint64((code + 1) * width + label)
                if histogram[cell] > 0:
                    work.label[entries], work.amount[entries] = label, histogram[cell]
                    histogram[cell] = 0
                    entries += 1
            if entries > work.edge[groups]:
                work.code[groups] = code
                groups += 1
                work.edge[groups] = entries
        return groups
    for i in range(np.uint64(low), np.uint64(high)):
        code = codes[np.uint32(rows[i])]
        work.keys[np.uint64(entries)] = np.int64(code) << 32 | np.int64(i)
        entries += code >= 0
    keys, last = work.keys, -1
    _sort(keys, work.spare, work.buckets, wide(entries), wide(size))
    for entry in range(np.uint64(entries)):
        code, case = keys[entry] >> 32, np.uint32(keys[entry])
        work.label[entry], work.amount[entry] = labels[case], weights[case]
        groups += code != last
        work.code[np.uint64(groups - 1)], work.edge[np.uint64(groups)], last = code, entry + 1, code
    return groups


@inner
def _sort(keys: Positions, spare: Positions, buckets: Positions, count: int, size: int) -> None:
    """A stable sort by the keys' upper halves, which are under `size`."""
    if count <= 20:
        for i in range(1, count):
            key, place = keys[i], i
            while place > 0 and keys[place - 1] > key:
                keys[place] = keys[place - 1]
                place -= 1
            keys[place] = key
        return
    bits, widest = 1, 11 if count > 1000 else 8 if count > 100 else 6
    while 1 << bits < size:
        bits += 1
    passes = (bits + widest - 1) // widest
    digit = (bits + passes - 1) // passes
    mask = (1 << digit) - 1
    for turn in range(passes):
        shift, place = 32 + turn * digit, 0
        for bucket in range(mask + 1):
            buckets[bucket] = 0
        for i in range(count):
            buckets[np.uint64(keys[i] >> shift & mask)] += 1
        for bucket in range(mask + 1):
            buckets[bucket], place = place, place + buckets[bucket]
        for i in range(count):
            chosen = np.uint64(keys[i] >> shift & mask)
            spare[np.uint64(buckets[chosen])] = keys[i]
            buckets[chosen] += 1
        keys, spare = spare, keys
    for i in range(count if passes % 2 else 0):
        spare[i] = keys[i]


@inner
def _total(groups: int, width: int, work: Work) -> float:
    known = 0.0
    for label in range(width):
        work.sides[label, _TOTAL] = 0
    for entry in range(work.edge[groups]):
        work.sides[np.uint32(work.label[entry]), _TOTAL] += work.amount[entry]
    for label in range(width):
        known += work.sides[label, _TOTAL]
    return known


@inner
def _each_value(groups: int, width: int, demands: Demands, work: Work) -> tuple[float, float]:
    """The purity with a branch for each value, and the sum of w lg w over the branches."""
    purity = spread = 0.0
    heavy = 0
    for group in range(groups):
        weight = 0.0
        for label in range(width):
            work.sides[label, _LEFT] = 0
        for entry in range(work.edge[group], work.edge[group + 1]):
            work.sides[work.label[entry], _LEFT] += work.amount[entry]
            weight += work.amount[entry]
        purity += _purity(demands.measure, work.sides, _LEFT, width, weight)
        spread += _x_lg_x(weight)
        heavy += weight >= demands.least * _NEARLY
    return purity if heavy >= 2 and groups <= demands.branches else -math.inf, spread


@inner
def _two_ways(
    kind: int, groups: int, width: int, known: float, demands: Demands, work: Work, members: Codes
) -> tuple[float, float, int]:
    """The best test's purity, the weight of one side, and its cut or the size of its set."""
    least, bins = demands.least, demands.bins if kind == CUT else 0
    if demands.cautious and kind == CUT:
        share = 0.1 * known / demands.classes
        least = least if share <= least or least > 25 else share if share < 25 else 25.0
    ordered = kind == GROUP and groups > (ALL_SETS_UP_TO if width > 2 else 4)
    for label in range(width):
        work.sides[label, _UNTRIED] = work.sides[label, _TOTAL]
    best, side, cut, tried = -math.inf, 0.0, 0, 0
    for _ in range(1 if not ordered or width <= 2 else width if width < ORDERS else ORDERS):
        steps = _plan_order(groups, width, work) if ordered else _plan(kind, groups, work.moves)
        purity, left, step, tests = _walk(steps, width, known, demands.measure, least * _NEARLY, bins, work)
        tried += tests
        if purity > best + 1e-11 * known:
            best, side, cut = purity, left, work.code[step] if kind == CUT else 0
            if len(members):
                cut = _left_after(step, groups, work, members)
    if demands.cautious and demands.measure == ENTROPY and tried:
        best -= math.log2(tried)
    return best, side, cut


@inner
def _plan(kind: int, groups: int, moves: Codes) -> int:
    """The moves that pass through every test of this kind."""
    if kind == CUT:
        for group in range(groups - 1):
            moves[group] = group
        return groups - 1
    if kind == ONE:
        for group in range(groups):
            moves[2 * group], moves[2 * group + 1] = group, ~group
        return 2 * groups - 1
    steps = 0
    for group in range(groups - 1):  # a Gray code: move one more group, then retrace the way so far
        moves[steps] = group
        for step in range(steps):
            moves[2 * steps - step] = ~moves[step]
        steps = 2 * steps + 1
    return steps


@inner
def _plan_order(groups: int, width: int, work: Work) -> int:
    """Moves the values by their share of the heaviest class not yet tried. For two classes this is exact."""
    chosen = 0
    for label in range(width):
        if work.sides[label, _UNTRIED] > work.sides[chosen, _UNTRIED]:
            chosen = label
    work.sides[chosen, _UNTRIED] = -1
    for group in range(groups):
        part = weight = 0.0
        for entry in range(work.edge[group], work.edge[group + 1]):
            weight += work.amount[entry]
            part += work.amount[entry] * (work.label[entry] == chosen)
        work.keys[group] = int(part / weight * 2**29 + 0.5) << 32 | group
    _sort(work.keys, work.spare, work.buckets, groups, wide(2**30))
    for group in range(groups):
        work.moves[group] = work.keys[group] & 0xFFFFFFFF
    return groups - 1


@inner
def _walk(
    steps: int, width: int, known: float, measure: int, least: float, bins: int, work: Work
) -> tuple[float, float, int, int]:
    """Makes the moves. Gives the best purity met, its left weight and step, and the number of tests."""
    sides = work.sides
    left = left_terms = right_terms = 0.0
    for label in range(width):
        sides[label, _LEFT] = sides[label, _LEFT_TERM] = 0
        sides[label, _RIGHT_TERM] = _term(measure, sides[label, _TOTAL])
        right_terms += sides[label, _RIGHT_TERM]
    best, best_left, best_step, tests, moved, part = -math.inf, 0.0, 0, 0, 0, 0
    for step in range(steps):
        move = work.moves[step]
        group, sign = np.uint32(move if move >= 0 else ~move), 1 if move >= 0 else -1
        moved += sign
        for entry in range(np.uint64(work.edge[group]), np.uint64(work.edge[group + 1])):
            at, amount = np.uint32(work.label[entry]), sign * work.amount[entry]
            left += amount
            sides[at, _LEFT] = x = sides[at, _LEFT] + amount
            new_left, new_right = _term(measure, x), _term(measure, sides[at, _TOTAL] - x)
            left_terms += new_left - sides[at, _LEFT_TERM]
            right_terms += new_right - sides[at, _RIGHT_TERM]
            sides[at, _LEFT_TERM], sides[at, _RIGHT_TERM] = new_left, new_right
        if moved == 0 or left < least or known - left < least:
            continue
        if bins:
            passed, part = part, int(left / known * bins + 1e-9)
            if part == passed:
                continue
        tests += 1
        if width == 2:  # summed afresh, since a numeric target cannot bear the drift of running sums
            left_terms = sides[0, _LEFT_TERM] + sides[1, _LEFT_TERM]
            right_terms = sides[0, _RIGHT_TERM] + sides[1, _RIGHT_TERM]
        if measure == ERROR:
            purity = _purity(measure, sides, _LEFT, width, left) + _purity(
                measure, sides, -1, width, known - left
            )
        else:
            purity = _from_terms(measure, left_terms, left) + _from_terms(measure, right_terms, known - left)
        if purity > best + 1e-12 * known:
            best, best_left, best_step = purity, left, step
    return best, best_left, best_step, tests


@inner
def _left_after(step: int, groups: int, work: Work, members: Codes) -> int:
    """Writes the codes of the side that has fewer values after this step, and counts them."""
    on_left, moved, count = work.spare, 0, 0
    for group in range(groups):
        on_left[group] = 0
    for move in work.moves[: step + 1]:
        on_left[move if move >= 0 else ~move] = move >= 0
        moved += 1 if move >= 0 else -1
    side = on_left[0] if 2 * moved == groups else int(2 * moved < groups)
    for group in range(groups):
        if on_left[group] == side:
            members[count] = work.code[group]
            count += 1
    return count
