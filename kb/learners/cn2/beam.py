"""CN2's inner loop: try every selector on one complex, and keep the best of the results.

The evaluator, the significance test and the choice of thresholds are all here, because a kernel shares its
file with what it calls.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.arrays import Codes, Flags, Floats
from kb.learners.covering.rows import Rows
from kb.learners.dataset import MISSING
from kb.learners.jit import inner, kernel, lean_kernel, wide

Integers = NDArray[np.intp]

ENTROPY, LAPLACE, M_ESTIMATE, WRACC = range(4)
ANY_CLASS = -1

# These keep rounding from picking the winner.
TIE = 1e-11  # qualities this close are equal, and so are weights that differ by this share
_ROUNDING = 1e-9  # in a sum of weights or of bits

# NaN for 0, so that a cut is never chosen if rounding leaves one side with no weight.
_X_LOG_X = np.array([math.nan, *(x * math.log2(x) for x in range(1, 1024))])


class Examples(NamedTuple):
    """The arrays of a Dataset. For an unordered rule, `y` tells only its class from the rest."""

    codes: Codes
    sizes: Codes
    ordered: Flags
    y: Codes
    weights: Floats


class Evaluator(NamedTuple):
    """Measures the quality of a rule from the class counts of the rows that it covers. More is better."""

    criterion: int
    target: int  # the class that a rule must conclude, or ANY_CLASS for its commonest
    prior: Floats  # by class, for the m-estimate and WRAcc
    m: float  # for the m-estimate
    classes: float  # how many there are, for Laplace's estimate
    uncovered: float  # the weight of the rows that the search is among, for WRAcc


class SignificanceTest(NamedTuple):
    """The likelihood ratio test. A rule's classes must differ from each of two distributions."""

    critical_value: float  # 0 lets every rule pass
    table_shares: Floats
    uncovered_shares: Floats  # of the rows that a default would take


class Search(NamedTuple):
    """What stays the same throughout the search for one rule."""

    evaluator: Evaluator
    significance: SignificanceTest
    min_cover: float
    all_cuts: bool  # try every class boundary of an ordered input, and not only those that pay in bits


# A specialisation is a line of numbers, so that a kernel can move it without making an object.
QUALITY, COVER, OPTIMISTIC_QUALITY, LABEL, PARENT, COLUMN, LOW, HIGH, NEGATED = range(9)
FIELDS = 9


class Beam(NamedTuple):
    """Where specialisations go. Both have one to a line, best first; a line not yet in use is all -inf."""

    star: Floats  # the complexes that could yet lead to a better rule
    best: Floats  # one line: the best significant rule
    to_beat: float  # the quality of the best shorter rule, or of a default


class StarRows(NamedTuple):
    """Complex i of a star covers rows[edges[i] : edges[i + 1]]. One array lets one call take a whole star."""

    rows: Integers
    edges: Integers


class _Splits(NamedTuple):
    """The ways to split the rows of one complex, the parent, by one input."""

    parent: int
    parent_cover: float
    column: int
    ordered: bool
    size: int
    below: Floats  # the part of the workspace's that is in use
    number: int  # of cuts if the input is ordered, and otherwise of values


class Workspace(NamedTuple):
    """Buffers for `specialise`. A class goes by its place among those that the parent's rows have."""

    labels: Integers  # by place, the class
    places: Integers  # by class, the place
    row_places: Integers  # by covered row
    row_weights: Floats
    histogram: Floats  # by code, MISSING first, and then by place; zero between uses
    seen: NDArray[np.uint8]  # by code, MISSING first: 1 if a row has it; zero between uses
    seen_words: NDArray[np.int64]  # the same memory
    values: Integers  # the codes that the rows have, ascending
    below: Floats  # [i, place]: the class's weight in the first i of `values`
    cuts: Integers  # a cut i parts the first i of `values` from the rest
    stack: Integers
    counts: Floats  # by place, for the specialisation in hand
    line: Floats


def workspace(examples: Examples, classes: int) -> Workspace:
    rows, slots = len(examples.y), int(examples.sizes.max(initial=0)) + 1
    seen_words = np.zeros(slots // 8 + 1, np.int64)
    return Workspace(
        labels=np.empty(classes, np.intp),
        places=np.empty(classes, np.intp),
        row_places=np.empty(rows, np.intp),
        row_weights=np.empty(rows),
        histogram=np.zeros(slots * classes),
        seen=seen_words.view(np.uint8),
        seen_words=seen_words,
        values=np.empty(slots, np.intp),
        below=np.empty((slots, classes)),
        cuts=np.empty(slots, np.intp),
        stack=np.empty(slots, np.intp),
        counts=np.empty(classes),
        line=np.empty(FIELDS),
    )


@lean_kernel
def specialise(examples: Examples, search: Search, star: StarRows, beam: Beam, work: Workspace) -> None:
    """Offers the beam each specialisation of each complex of the star."""
    for number in range(len(star.edges) - 1):
        rows = star.rows[star.edges[number] : star.edges[number + 1]]
        classes, cover = _gather(examples, rows, work)
        for column in range(len(examples.sizes)):
            ordered, size = examples.ordered[column], examples.sizes[column]
            distinct = _tabulate(examples.codes[column], size, rows, classes, work)
            below = work.below[: distinct + 1, :classes]
            splits = distinct
            if ordered:
                splits = _class_boundaries(below, work.cuts)
                if not search.all_cuts:
                    splits = _mdl_cuts(below, work.cuts[:splits], work.stack)
            _offer_splits(_Splits(number, cover, column, ordered, size, below, splits), search, beam, work)


@inner
def _offer_splits(splits: _Splits, search: Search, beam: Beam, work: Workspace) -> None:
    """A split gives two selectors, a span of the values and then the other values: <= and >, or = and !=."""
    below, ordered, target = splits.below, splits.ordered, search.evaluator.target
    distinct, classes = len(below) - 1, below.shape[1]
    labels, counts, line = work.labels, work.counts[:classes], work.line
    for attempt in range(2 * splits.number):
        split, complement = attempt >> 1, attempt & 1 == 1
        if complement and not ordered and distinct <= 2:
            continue  # with two values, != one of them is = the other
        start, stop = (0, work.cuts[split]) if ordered else (split, split + 1)
        cover, head = 0.0, wide(0)  # the head is the place of the class that the rule concludes
        for place in range(classes):
            if complement:
                counts[place] = below[start, place] + (below[distinct, place] - below[stop, place])
            else:
                counts[place] = below[stop, place] - below[start, place]
            cover += counts[place]
            if labels[place] == target or (target == ANY_CLASS and counts[place] > counts[head] * (1 + TIE)):
                head = place
        excludes_nothing = cover > splits.parent_cover * (1 - TIE)
        if cover < search.min_cover - _ROUNDING or excludes_nothing or counts[head] <= 0:
            continue

        value = quality(search.evaluator, counts, cover, head, labels[head])
        may_be_best = value > beam.to_beat + TIE and _beats(value, cover, beam.best[0])
        may_be_best &= target == ANY_CLASS or 2 * counts[head] > cover * (1 + TIE)
        may_join_star = _beats(value, cover, beam.star[len(beam.star) - 1])
        if not (may_be_best or may_join_star):
            continue

        line[QUALITY], line[COVER], line[LABEL] = value, cover, labels[head]
        line[PARENT], line[COLUMN], line[NEGATED] = splits.parent, splits.column, complement and not ordered
        if not ordered:
            line[LOW] = line[HIGH] = work.values[split]
        elif complement:
            line[LOW], line[HIGH] = work.values[stop], splits.size - 1
        else:
            line[LOW], line[HIGH] = 0, work.values[stop - 1]
        if may_be_best and _is_significant(search.significance, counts, cover, labels):
            _insert(beam.best, line)
        if may_join_star:
            line[OPTIMISTIC_QUALITY] = optimistic = _optimistic_quality(search, counts, labels)
            if optimistic > beam.to_beat + TIE and optimistic > value + TIE:
                _insert(beam.star, line)


@kernel
def rows_of(lines: Floats, parents: StarRows, codes: Codes) -> tuple[Integers, Integers]:
    """The fields of a StarRows for the specialisations in `lines`. It tests a row as `rows.covered` does."""
    room = 0
    for number in range(len(lines)):
        parent = int(lines[number, PARENT])
        room += parents.edges[parent + 1] - parents.edges[parent]
    rows, edges = np.empty(room, np.intp), np.empty(len(lines) + 1, np.intp)
    edges[0] = count = 0
    for number in range(len(lines)):
        parent, column = int(lines[number, PARENT]), int(lines[number, COLUMN])
        low, high, negated = int(lines[number, LOW]), int(lines[number, HIGH]), lines[number, NEGATED] > 0
        for i in range(parents.edges[parent], parents.edges[parent + 1]):
            rows[np.uintp(count)] = row = parents.rows[np.uintp(i)]
            code = codes[column, np.uintp(row)]
            in_range = (low <= code) & (code <= high)
            count += (in_range != negated) & (code != MISSING)  # a branch here would often be mispredicted
        edges[number + 1] = count
    return rows, edges


# The evaluator and the significance test


@inner
def quality(evaluator: Evaluator, counts: Floats, cover: float, head: int, label: int) -> float:
    """The quality of a rule for the class `label`, which has `counts[head]`. The counts sum to `cover`."""
    if evaluator.criterion != ENTROPY:
        return _estimate(evaluator, counts[head], cover, label)
    if evaluator.target != ANY_CLASS and 2 * counts[head] <= cover:
        # Entropy alone would favour a rule that is pure in the wrong class. With two classes, this is below
        # the -1 of an even mix.
        return float(counts[head] / cover - 2)
    negated_bits = 0.0
    for count in counts:
        if 0 < count < cover:
            negated_bits += count * math.log2(count / cover)
    return negated_bits / cover


@inner
def _estimate(evaluator: Evaluator, right: float, cover: float, label: int) -> float:
    """The criteria that need only the weight that a rule gets right."""
    if evaluator.criterion == LAPLACE:
        return (right + 1) / (cover + evaluator.classes)
    prior = float(evaluator.prior[label])
    if evaluator.criterion == M_ESTIMATE:
        return (right + evaluator.m * prior) / (cover + evaluator.m)
    if evaluator.criterion == WRACC:
        return (right - cover * prior) / evaluator.uncovered
    raise ValueError("unknown criterion")


@inner
def _is_significant(test: SignificanceTest, counts: Floats, cover: float, labels: Integers) -> bool:
    return test.critical_value <= 0 or likelihood_ratio(test, counts, cover, labels) >= test.critical_value


@inner
def likelihood_ratio(test: SignificanceTest, counts: Floats, cover: float, labels: Integers) -> float:
    """The smaller of the statistics against the two distributions."""
    against_table = against_uncovered = 0.0
    for place in range(len(counts)):
        count, label = counts[place], labels[place]
        if count > 0:
            against_table += 2 * count * math.log(count / (cover * test.table_shares[label]))
            against_uncovered += 2 * count * math.log(count / (cover * test.uncovered_shares[label]))
    return against_table if against_table < against_uncovered else against_uncovered


@inner
def _optimistic_quality(search: Search, counts: Floats, labels: Integers) -> float:
    """The quality of the best significant rule that would keep one class whole and shed all the others."""
    evaluator, test = search.evaluator, search.significance
    best = -math.inf
    for place in range(len(counts)):
        count, label = counts[place], labels[place]
        may_conclude = evaluator.target == ANY_CLASS or label == evaluator.target
        if count < search.min_cover - _ROUNDING or not may_conclude:
            continue
        pure = 0.0 if evaluator.criterion == ENTROPY else _estimate(evaluator, count, count, label)
        # A pure rule's likelihood ratio is smaller against the distribution that has more of its class.
        in_table, in_uncovered = test.table_shares[label], test.uncovered_shares[label]
        share = in_table if in_table > in_uncovered else in_uncovered
        if pure > best and (test.critical_value <= 0 or -2 * count * math.log(share) >= test.critical_value):
            best = pure
    return best


# The beam


@inner
def _beats(value: float, cover: float, line: Floats) -> bool:
    """By quality, and then by cover."""
    lead = value - line[QUALITY]
    return bool(lead > TIE or (lead >= -TIE and cover > line[COVER] * (1 + TIE)))


@inner
def _insert(lines: Floats, new: Floats) -> None:
    """Puts a line in its rank, and drops the last, which it must beat.

    Of lines alike in quality and cover, mostly one complex with its selectors reordered, the first stays.
    """
    rank = len(lines) - 1
    while rank > 0 and _beats(new[QUALITY], new[COVER], lines[rank - 1]):
        rank -= 1
    if rank > 0:
        ahead = lines[rank - 1]
        if ahead[QUALITY] - new[QUALITY] <= TIE and ahead[COVER] <= new[COVER] * (1 + TIE):
            return
    for later in range(len(lines) - 1, rank - 1, -1):
        for field in range(len(new)):
            lines[later, field] = lines[later - 1, field] if later > rank else new[field]


# Counting


@inner
def _gather(examples: Examples, rows: Rows, work: Workspace) -> tuple[int, float]:
    """Fills `labels`, `row_places` and `row_weights`. Returns the number of classes and the total weight."""
    y, places = examples.y, work.places
    for label in range(len(places)):
        places[label] = 0
    for row in rows:
        places[np.uintp(y[np.uintp(row)])] = 1
    classes = 0
    for label in range(len(places)):
        if places[label]:
            places[label], work.labels[classes] = classes, label
            classes += 1
    total = 0.0
    for i in range(len(rows)):
        row = np.uintp(rows[i])
        work.row_places[i] = places[np.uintp(y[row])]
        work.row_weights[i] = examples.weights[row]
        total += examples.weights[row]
    return classes, total


@inner
def _tabulate(codes: Codes, size: int, rows: Rows, classes: int, work: Workspace) -> int:
    """Fills `values` and `below` for one input. Returns how many known values the rows have."""
    histogram, below = work.histogram, work.below
    for i in range(len(rows)):
        slot = np.uintp(codes[np.uintp(rows[i])] + 1)
        histogram[slot * np.uintp(classes) + np.uintp(work.row_places[i])] += work.row_weights[i]
        work.seen[slot] = 1
    work.seen[0] = 0  # a blank passes no selector
    for place in range(classes):
        histogram[place] = below[0, place] = 0.0

    distinct = 0
    for word in range(size // 8 + 1):  # eight codes at a time, since few rows leave most of them unseen
        seen = work.seen_words[word]
        work.seen_words[word] = 0
        while seen:
            lowest = seen & -seen
            seen -= lowest
            # `lowest` is 256 ** k, so the product brings the constant's byte that holds k to the top.
            slot = np.uintp(8 * word + ((lowest * 0x0001020304050607) >> 56))
            work.values[distinct] = slot - np.uintp(1)
            for place in range(classes):
                cell = slot * np.uintp(classes) + np.uintp(place)
                below[distinct + 1, place] = below[distinct, place] + histogram[cell]
                histogram[cell] = 0.0
            distinct += 1
    return distinct


# Thresholds


class _Span(NamedTuple):
    """The rows that have some neighbouring values."""

    bits: float  # their weight times their class entropy
    weight: float
    classes: int


@inner
def _class_boundaries(below: Floats, cuts: Integers) -> int:
    """Fills `cuts` with all but those between two values of one and the same class. Returns how many."""
    count = 0
    for cut in range(1, len(below) - 1):
        classes_beside = 0
        for place in range(below.shape[1]):
            classes_beside += below[cut + 1, place] > below[cut - 1, place]
        cuts[count] = cut
        count += classes_beside > 1
    return count


@inner
def _mdl_cuts(below: Floats, cuts: Integers, stack: Integers) -> int:
    """Moves the cuts of Fayyad and Irani's discretisation to the front of `cuts`, and returns how many.

    If it has none, the best cut is kept even though it does not pay. The recursion goes from left to right,
    and the stack holds the `last` of each span whose right part is still to do.
    """
    kept = depth = 0
    first, last = 0, len(cuts)  # the span in hand has the candidates cuts[first:last]
    start = 0  # and the values from start to stop - 1
    while True:
        stop = cuts[last] if last < len(cuts) else len(below) - 1
        best, fewest_bits = -1, math.inf
        for i in range(first, last):
            bits = _span(below, start, cuts[i]).bits + _span(below, cuts[i], stop).bits
            if bits < fewest_bits - _ROUNDING:
                best, fewest_bits = i, bits
        if best >= 0 and _cut_pays(below, start, cuts[best], stop):  # go into its left part
            stack[depth], last = last, best
            depth += 1
        elif best >= 0 and last - first == len(cuts):  # not even the first cut pays
            cuts[0] = cuts[best]
            return 1
        elif depth:  # keep the cut that ends this span, and go on to its right
            cuts[kept], start, first = stop, stop, last + 1
            kept += 1
            depth -= 1
            last = stack[depth]
        else:
            return kept


@inner
def _span(below: Floats, start: int, stop: int) -> _Span:
    bits, weight, classes = 0.0, 0.0, 0
    for place in range(below.shape[1]):
        count = below[stop, place] - below[start, place]
        if count > 0:
            bits -= _x_log_x(count)
            weight += count
            classes += 1
    return _Span(bits + _x_log_x(weight), weight, classes)


@inner
def _x_log_x(x: float) -> float:
    """Most weights are small whole numbers, and a look-up is quicker than a logarithm."""
    if x < len(_X_LOG_X) and int(x) == x:
        return float(_X_LOG_X[np.uintp(x)])
    return x * math.log2(x)


@inner
def _cut_pays(below: Floats, start: int, cut: int, stop: int) -> bool:
    """Whether the cut saves more bits than it takes to send it and the classes on each side."""
    whole, left, right = _span(below, start, stop), _span(below, start, cut), _span(below, cut, stop)
    delta = math.log2(math.pow(3.0, float(whole.classes)) - 2) - (
        whole.classes * whole.bits / whole.weight
        - left.classes * left.bits / left.weight
        - right.classes * right.bits / right.weight
    )
    return whole.weight > 1 and whole.bits - left.bits - right.bits > math.log2(whole.weight - 1) + delta
