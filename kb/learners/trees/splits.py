"""Kernels that find each column's best test, for many nodes at once.

A node's cases are first put into *groups*, one for each value of the column. Every two-way test is then met
on a *walk* that moves groups from the right side to the left and back, so one loop scores cuts, sets and
single values.

Tests are compared by *purity*: the sum, over the branches, of weight times negated impurity, less any part
that is the same for every test. A test's gain is the rise in purity for each unit of the node's weight.

Indices are cast to unsigned in the hottest loops, which spares Numba's test for a negative index.
Conditional expressions stand for `min` and `max`, which take Numba longer to compile.
"""

import math
from typing import NamedTuple

import numpy as np

from kb.arrays import Codes, Flags, Floats
from kb.learners.jit import inner, lean_kernel, wide
from kb.learners.trees.sketches import Sketches
from kb.learners.trees.tree import LOOSE_TIE, TIE, Indices, Split, Table

ENTROPY, GINI, ERROR = range(3)  # the measures of impurity
NO_TEST = -1.0  # in place of a gain

NEARLY_ALL = 1 - LOOSE_TIE  # a weight that has this much of a limit meets it
_TIE_BETWEEN_WALKS = 1e-11  # wider than TIE, since two walks reach the same test by different sums
_GINI_SHARE = 1e-4  # error rates often tie, so this much of Gini's purity is added to decide

# Release 8 of C4.5 wants each side of a cut to have this share of the weight per class, up to this weight.
_SIDE_SHARE, _SIDE_AT_MOST = 0.1, 25.0

# Trying all sets of n values takes 2^(n-1) steps. Past these limits, the values are ordered by their share of
# a class and the order is cut. For two classes that finds the best set too (Breiman et al. 1984).
_ALL_SETS_UP_TO, _ALL_SETS_OF_TWO_CLASSES_UP_TO = 10, 4
_MOST_ORDERS = 8  # one for each of the heaviest classes; it bounds the time when there are many
_SHARE_STEPS = 1 << 29  # shares are rounded to whole steps, for the radix sort

# These affect speed alone. Counting beats sorting while the histogram is not much larger than the node.
_CELLS_PER_CASE, _FREE_CELLS, _MOST_CELLS = 3, 64, 1 << 17
_INSERTION_SORT_UP_TO = 20
_WIDEST_DIGIT = 11  # bits
_X_LOG_X = np.arange(1 << 12) * np.log2(np.arange(1 << 12).clip(min=1))  # most weights are small and whole


class Settings(NamedTuple):
    measure: int
    min_leaf: float  # the weight that two branches must each have
    max_branches: int
    bins: int  # cut only where one of this many parts of equal weight ends; 0 for anywhere
    classes: int  # of the whole table
    scaled_min_leaf: bool  # see `Guards`
    search_penalty: bool


class Cases(NamedTuple):
    """Node i has the cases from lows[i] to highs[i], whose labels are below class_counts[i]."""

    rows: Codes
    labels: Codes
    weights: Floats
    lows: Indices
    highs: Indices
    class_counts: Codes
    node_weights: Floats
    classes: Codes  # node i's label l stands for classes[first_classes[i] + l]
    first_classes: Indices


class Found(NamedTuple):
    """The best test for each [column, node]."""

    varies: Flags  # whether to search there; cleared where the column turns out to have one value
    gain: Floats
    split_info: Floats  # the divisor of the gain ratio
    cut: Codes  # for a set, the number of its members
    members: Codes  # unless it is empty, this gets each node's set, from index lows[node]
    sketches: Sketches  # a node that has bins gets one of each column that is cut


class Scratch(NamedTuple):
    """One thread's working arrays. Group g has the entries from group_start[g] to group_start[g + 1]."""

    codes: Codes  # of one node's cases
    group_code: Codes
    group_start: Codes
    entry_label: Codes
    entry_weight: Floats
    moves: Codes  # of a walk: g moves that group to the left, and ~g moves it back
    keys: Indices  # for `_sort_keys`
    spare_keys: Indices
    buckets: Indices
    histogram: Floats  # by code and class; zero between uses
    by_class: Floats  # [class, one of the figures below]


# A class's weight among the known values and on each side; the sides' `_term`s; and for `_plan_ordered`, its
# weight until it has had its turn.
_FIGURES = 6
_KNOWN, _LEFT, _RIGHT, _LEFT_TERM, _RIGHT_TERM, _UNTRIED = range(_FIGURES)


def scratch_for(cases: Cases) -> Scratch:
    longest = int((cases.highs - cases.lows).max()) + 1  # one more place, to be overwritten
    return Scratch(
        codes=np.empty(longest, dtype=np.int32),
        group_code=np.empty(longest, dtype=np.int32),
        group_start=np.empty(longest, dtype=np.int32),
        entry_label=np.empty(longest, dtype=np.int32),
        entry_weight=np.empty(longest),
        moves=np.empty(2 * longest + (1 << _ALL_SETS_UP_TO), dtype=np.int32),
        keys=np.empty(longest, dtype=np.int64),
        spare_keys=np.empty(longest, dtype=np.int64),
        buckets=np.empty(1 << _WIDEST_DIGIT, dtype=np.int64),
        histogram=np.zeros(min(_CELLS_PER_CASE * longest + _FREE_CELLS, _MOST_CELLS)),
        by_class=np.empty((cases.class_counts.max(), _FIGURES)),
    )


@lean_kernel
def search(
    table: Table, columns: Codes, cases: Cases, settings: Settings, found: Found, scratch: Scratch
) -> None:
    """Fills in `found` for these columns. Where no test is allowed, the gain stays as it was."""
    for column in columns:
        codes, size, split = table.codes[column], wide(table.sizes[column]), table.splits[column]
        for node in range(len(cases.lows)):
            if not found.varies[column, node]:
                continue
            low, classes, weight = cases.lows[node], wide(cases.class_counts[node]), cases.node_weights[node]
            cells, count = (size + 1) * classes, cases.highs[node] - low
            for case in range(np.uint64(count)):  # in a loop of their own, cache misses overlap
                scratch.codes[case] = codes[np.uint32(cases.rows[np.uint64(low) + case])]
            if cells <= _CELLS_PER_CASE * count + _FREE_CELLS and cells <= _MOST_CELLS:
                groups = _group_by_counting(size, cases, node, scratch)
            else:
                groups = _group_by_sorting(size, cases, node, scratch)
            if groups < 2:
                found.varies[column, node] = False
                continue
            known = _weigh_classes(groups, classes, scratch)
            if split == Split.CUT and found.sketches.sizes[node]:
                own_classes = cases.classes[cases.first_classes[node] :]
                _sketch(found.sketches, wide(column), node, groups, known, own_classes, scratch)

            least_gain = -LOOSE_TIE  # a test without gain may open the way for others, as in exclusive or
            if split == Split.EACH:
                purity, branch_terms = _score_each_value(groups, classes, settings, scratch)
            else:
                purity, left, found.cut[column, node] = _best_two_way(
                    split, groups, classes, known, settings, scratch, found.members[low:]
                )
                branch_terms = _x_log_x(left) + _x_log_x(known - left)
                if settings.search_penalty:
                    least_gain = TIE
            purity_before = _purity(settings.measure, scratch.by_class, wide(_KNOWN), classes, known)
            gain = (purity - purity_before) / weight
            if gain > least_gain:
                found.gain[column, node] = gain
                blank_term = _x_log_x(weight - known)  # the blanks count as one more branch
                found.split_info[column, node] = (_x_log_x(weight) - branch_terms - blank_term) / weight


# Measuring purity


@inner
def _x_log_x(x: float) -> float:
    if x <= 0:
        return 0.0
    if x < len(_X_LOG_X) and int(x) == x:
        return float(_X_LOG_X[np.uint32(x)])
    return x * math.log2(x)


@inner
def _term(measure: int, class_weight: float) -> float:
    """What one class adds to the sum that a branch's entropy or Gini index is made from."""
    return _x_log_x(class_weight) if measure == ENTROPY else class_weight * class_weight


@inner
def _purity_from_terms(measure: int, terms: float, weight: float) -> float:
    return terms - _x_log_x(weight) if measure == ENTROPY else terms / weight


@inner
def _purity(measure: int, by_class: Floats, side: int, classes: int, weight: float) -> float:
    """The purity of one branch, whose class weights are by_class[:, side]."""
    terms = largest = 0.0
    for label in range(classes):
        class_weight = by_class[label, side]
        terms += _term(measure, class_weight)
        if class_weight > largest:
            largest = class_weight
    purity = _purity_from_terms(measure, terms, weight)
    return largest + _GINI_SHARE * purity if measure == ERROR else purity


# Grouping a node's cases by value. Both ways leave out the blanks, put the groups in rising order of their
# code, and return how many there are. `size` is the column's number of codes.


@inner
def _group_by_counting(size: int, cases: Cases, node: int, scratch: Scratch) -> int:
    """Gives a group one entry for each of its classes."""
    histogram, classes = scratch.histogram, cases.class_counts[node]
    low = np.uint64(cases.lows[node])
    for case in range(low, np.uint64(cases.highs[node])):
        code = scratch.codes[case - low]
        histogram[np.uint64((code + 1) * classes + cases.labels[case])] += cases.weights[case]
    for label in range(classes):  # the blanks
        histogram[label] = 0
    groups = entries = before = 0
    scratch.group_start[0] = 0
    for code in range(size):
        for label in range(classes):
            cell = np.uint64((code + 1) * classes + label)
            weight, histogram[cell] = histogram[cell], 0
            scratch.entry_label[np.uint64(entries)], scratch.entry_weight[np.uint64(entries)] = label, weight
            entries += weight > 0  # the next entry overwrites an empty one, which spares a jump
        scratch.group_code[np.uint64(groups)] = code
        groups += entries > before
        scratch.group_start[np.uint64(groups)] = before = entries
    return groups


@inner
def _group_by_sorting(size: int, cases: Cases, node: int, scratch: Scratch) -> int:
    """Gives a group one entry for each of its cases."""
    keys, entries = scratch.keys, 0
    low = np.uint64(cases.lows[node])
    for case in range(low, np.uint64(cases.highs[node])):
        code = scratch.codes[case - low]
        keys[np.uint64(entries)] = np.int64(code) << 32 | np.int64(case)
        entries += code >= 0  # the next key overwrites a blank's
    _sort_keys(keys, scratch.spare_keys, scratch.buckets, wide(entries), size)
    groups, previous = 0, -1
    scratch.group_start[0] = 0
    for entry in range(np.uint64(entries)):
        code, case_of_entry = keys[entry] >> 32, np.uint32(keys[entry])
        scratch.entry_label[entry] = cases.labels[case_of_entry]
        scratch.entry_weight[entry] = cases.weights[case_of_entry]
        groups += code != previous
        scratch.group_code[np.uint64(groups - 1)] = previous = code
        scratch.group_start[np.uint64(groups)] = entry + 1
    return groups


@inner
def _sort_keys(keys: Indices, spare: Indices, buckets: Indices, count: int, size: int) -> None:
    """Sorts keys[:count]. Their upper 32 bits are below `size`, and their lower 32 are already rising."""
    if count <= _INSERTION_SORT_UP_TO:
        for i in range(1, count):
            key, slot = keys[i], i
            while slot > 0 and keys[slot - 1] > key:
                keys[slot] = keys[slot - 1]
                slot -= 1
            keys[slot] = key
        return

    # A radix sort, lowest digit first. Few keys get narrow digits, since each pass visits every bucket.
    if count > 1000:
        widest_digit = _WIDEST_DIGIT
    elif count > 100:
        widest_digit = 8
    else:
        widest_digit = 6
    key_bits = 1
    while 1 << key_bits < size:
        key_bits += 1
    passes = (key_bits + widest_digit - 1) // widest_digit
    digit_bits = (key_bits + passes - 1) // passes
    highest_digit = (1 << digit_bits) - 1
    for done in range(passes):
        shift = 32 + done * digit_bits
        for bucket in range(highest_digit + 1):
            buckets[bucket] = 0
        for i in range(count):
            buckets[np.uint64(keys[i] >> shift & highest_digit)] += 1
        start = 0
        for bucket in range(highest_digit + 1):
            buckets[bucket], start = start, start + buckets[bucket]
        for i in range(count):
            digit = np.uint64(keys[i] >> shift & highest_digit)
            spare[np.uint64(buckets[digit])] = keys[i]
            buckets[digit] += 1
        keys, spare = spare, keys
    if passes % 2:  # the caller's array now goes by the name `spare`
        for i in range(count):
            spare[i] = keys[i]


@inner
def _weigh_classes(groups: int, classes: int, scratch: Scratch) -> float:
    """Sets each class's _KNOWN weight, and returns their sum."""
    by_class, known = scratch.by_class, 0.0
    for label in range(classes):
        by_class[label, _KNOWN] = 0
    for entry in range(scratch.group_start[groups]):
        by_class[np.uint32(scratch.entry_label[entry]), _KNOWN] += scratch.entry_weight[entry]
    for label in range(classes):
        known += by_class[label, _KNOWN]
    return known


@inner
def _sketch(
    sketches: Sketches, column: int, node: int, groups: int, known: float, classes: Codes, scratch: Scratch
) -> None:
    """Puts the groups into bins that widen, as noise does, with the root of the way to the nearer end."""
    start, size = sketches.starts[node], sketches.sizes[node]
    codes, weights = sketches.codes[column, start:], sketches.weights[column, start:]
    sketches.made[column, node] = True
    group, left = 0, 0.0
    for own in range(size):
        for label in range(weights.shape[1]):
            weights[own, label] = 0
        part = (own + 1) / size
        end = known * (2 * part * part if part < 0.5 else 1 - 2 * (1 - part) * (1 - part))
        first = group
        while group < groups:
            low, high = np.uint64(scratch.group_start[group]), np.uint64(scratch.group_start[group + 1])
            # A large group goes where its first class ends, which mostly gives it a bin to itself.
            if left + scratch.entry_weight[low] > end and own < size - 1:
                break
            for entry in range(low, high):
                label = classes[np.uint32(scratch.entry_label[entry])]
                weights[own, np.uint32(label)] += scratch.entry_weight[entry]
                left += scratch.entry_weight[entry]
            group += 1
        codes[own, 1] = scratch.group_code[group - 1] if group else -1
        codes[own, 0] = scratch.group_code[first] if first < group else codes[own, 1]


# Scoring tests. One that the settings do not allow has a purity of minus infinity.


@inner
def _score_each_value(groups: int, classes: int, settings: Settings, scratch: Scratch) -> tuple[float, float]:
    """The purity with a branch for each value, and the sum of w log w over the branches' weights."""
    by_class = scratch.by_class
    purity = branch_terms = 0.0
    large_branches = 0
    for group in range(groups):
        weight = 0.0
        for label in range(classes):
            by_class[label, _LEFT] = 0
        for entry in range(scratch.group_start[group], scratch.group_start[group + 1]):
            by_class[scratch.entry_label[entry], _LEFT] += scratch.entry_weight[entry]
            weight += scratch.entry_weight[entry]
        purity += _purity(settings.measure, by_class, wide(_LEFT), classes, weight)
        branch_terms += _x_log_x(weight)
        large_branches += weight >= settings.min_leaf * NEARLY_ALL
    if large_branches < 2 or groups > settings.max_branches:
        purity = -math.inf
    return purity, branch_terms


@inner
def _best_two_way(
    split: int, groups: int, classes: int, known: float, settings: Settings, scratch: Scratch, members: Codes
) -> tuple[float, float, int]:
    """The best test's purity, the weight of one side, and what `Found.cut` holds for it."""
    min_side, bins = settings.min_leaf, 0
    if split == Split.CUT:
        bins = settings.bins
        if settings.scaled_min_leaf:
            scaled = _SIDE_SHARE * known / settings.classes
            scaled = scaled if scaled < _SIDE_AT_MOST else _SIDE_AT_MOST
            min_side = scaled if scaled > min_side else min_side

    all_sets_up_to = _ALL_SETS_UP_TO if classes > 2 else _ALL_SETS_OF_TWO_CLASSES_UP_TO
    ordered = split == Split.GROUP and groups > all_sets_up_to
    walks = 1
    if ordered and classes > 2:
        walks = classes if classes < _MOST_ORDERS else _MOST_ORDERS
    for label in range(classes):
        scratch.by_class[label, _UNTRIED] = scratch.by_class[label, _KNOWN]

    best_purity, best_left, cut, tests_tried = -math.inf, 0.0, 0, 0
    for _ in range(walks):
        steps = (
            _plan_ordered(groups, classes, scratch) if ordered else _plan_all(split, groups, scratch.moves)
        )
        purity, left, step, tests = _walk(steps, classes, known, settings.measure, min_side, bins, scratch)
        tests_tried += tests
        if purity > best_purity + _TIE_BETWEEN_WALKS * known:
            best_purity, best_left = purity, left
            if split == Split.CUT:
                cut = scratch.group_code[step]
            elif len(members):
                cut = _write_smaller_side(step, groups, scratch, members)
    if settings.search_penalty and settings.measure == ENTROPY and tests_tried:  # only entropy is in bits
        best_purity -= math.log2(tests_tried)
    return best_purity, best_left, cut


@inner
def _plan_all(split: int, groups: int, moves: Codes) -> int:
    """Writes a walk that passes through every two-way test of this kind, and returns its length."""
    steps = 0
    if split == Split.CUT:
        steps = groups - 1
        for group in range(steps):
            moves[group] = group
    elif split == Split.ONE:
        steps = 2 * groups - 1
        for group in range(groups):
            moves[2 * group], moves[2 * group + 1] = group, ~group
    elif split == Split.GROUP:  # a Gray code: move one more group, then retrace the walk so far
        for group in range(groups - 1):
            moves[steps] = group
            for step in range(steps):
                moves[2 * steps - step] = ~moves[step]
            steps = 2 * steps + 1
    return steps


@inner
def _plan_ordered(groups: int, classes: int, scratch: Scratch) -> int:
    """Writes a walk that takes the groups by their share of the heaviest class that has not had its turn."""
    by_class, keys, heaviest = scratch.by_class, scratch.keys, 0
    for label in range(classes):
        if by_class[label, _UNTRIED] > by_class[heaviest, _UNTRIED]:
            heaviest = label
    by_class[heaviest, _UNTRIED] = -1
    for group in range(groups):
        in_class = weight = 0.0
        for entry in range(scratch.group_start[group], scratch.group_start[group + 1]):
            weight += scratch.entry_weight[entry]
            in_class += scratch.entry_weight[entry] if scratch.entry_label[entry] == heaviest else 0.0
        keys[group] = int(in_class / weight * _SHARE_STEPS + 0.5) << 32 | group
    _sort_keys(keys, scratch.spare_keys, scratch.buckets, groups, wide(_SHARE_STEPS + 1))
    for step in range(groups):
        scratch.moves[step] = np.uint32(keys[step])
    return groups - 1


@inner
def _walk(
    steps: int, classes: int, known: float, measure: int, min_side: float, bins: int, scratch: Scratch
) -> tuple[float, float, int, int]:
    """Makes the moves. Returns the best test's purity, left weight and step, and how many were allowed."""
    by_class, least = scratch.by_class, min_side * NEARLY_ALL
    left = left_terms = right_terms = 0.0
    for label in range(classes):
        by_class[label, _LEFT] = by_class[label, _LEFT_TERM] = 0
        by_class[label, _RIGHT_TERM] = _term(measure, by_class[label, _KNOWN])
        right_terms += by_class[label, _RIGHT_TERM]
    best_purity, best_left, best_step = -math.inf, 0.0, 0
    tests = groups_on_left = bins_on_left = 0
    for step in range(steps):
        move = scratch.moves[step]
        group = np.uint32(move if move >= 0 else ~move)
        direction = 1 if move >= 0 else -1
        groups_on_left += direction
        for entry in range(np.uint64(scratch.group_start[group]), np.uint64(scratch.group_start[group + 1])):
            own, moved = np.uint32(scratch.entry_label[entry]), direction * scratch.entry_weight[entry]
            left += moved
            own_left = by_class[own, _LEFT] + moved
            left_term, right_term = _term(measure, own_left), _term(measure, by_class[own, _KNOWN] - own_left)
            left_terms += left_term - by_class[own, _LEFT_TERM]
            right_terms += right_term - by_class[own, _RIGHT_TERM]
            by_class[own, _LEFT] = own_left
            by_class[own, _LEFT_TERM] = left_term
            by_class[own, _RIGHT_TERM] = right_term

        right = known - left
        if groups_on_left == 0 or left < least or right < least:
            continue
        if bins:
            bins_before, bins_on_left = bins_on_left, int(left / known * bins + LOOSE_TIE)
            if bins_on_left == bins_before:
                continue
        tests += 1
        if classes == 2:  # summed afresh, since a numeric target cannot bear the drift of running sums
            left_terms = by_class[0, _LEFT_TERM] + by_class[1, _LEFT_TERM]
            right_terms = by_class[0, _RIGHT_TERM] + by_class[1, _RIGHT_TERM]
        if measure == ERROR:  # it needs each side's largest class, which no running sum gives
            for label in range(classes):
                by_class[label, _RIGHT] = by_class[label, _KNOWN] - by_class[label, _LEFT]
            purity = _purity(measure, by_class, wide(_LEFT), classes, left)
            purity += _purity(measure, by_class, wide(_RIGHT), classes, right)
        else:
            purity = _purity_from_terms(measure, left_terms, left)
            purity += _purity_from_terms(measure, right_terms, right)
        if purity > best_purity + TIE * known:
            best_purity, best_left, best_step = purity, left, step
    return best_purity, best_left, best_step, tests


@inner
def _write_smaller_side(step: int, groups: int, scratch: Scratch, members: Codes) -> int:
    """Writes the codes of the side that has fewer groups after this step, and returns how many they are.

    Of two equal sides, it takes the one with the first value.
    """
    on_left, groups_on_left = scratch.spare_keys, 0
    for group in range(groups):
        on_left[group] = 0
    for move in scratch.moves[: step + 1]:
        if move >= 0:
            on_left[move] = 1
            groups_on_left += 1
        else:
            on_left[~move] = 0
            groups_on_left -= 1
    side = on_left[0] if 2 * groups_on_left == groups else int(2 * groups_on_left < groups)
    count = 0
    for group in range(groups):
        if on_left[group] == side:
            members[count] = scratch.group_code[group]
            count += 1
    return count
