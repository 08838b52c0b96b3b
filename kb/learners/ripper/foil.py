"""The step of RIPPER's GrowRule: finding the selector with the largest FOIL gain.

A number with many values is first counted in coarse bins. They show the bins in which a better bound may
lie, and only those are counted value by value, so the result is exact.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.arrays import Codes, Flags, Floats
from kb.learners.covering.rows import Rows
from kb.learners.covering.selectors import Selector
from kb.learners.dataset import Dataset
from kb.learners.jit import cores, inner, kernel, parallel_map, wide

Bytes = NDArray[np.uint8]

WORTH_THREADS = 300_000  # cells; below this, waking a thread costs more than it saves

# These keep rounding from picking the winner.
_TIE = 1e-9  # gains that differ by this share are equal
_NO_GAIN = 1e-12
_NEARLY = 0.999  # a bin is counted finely if it could come this close to the best gain

# These change only the speed, and were chosen on the benchmark tables.
_MANY_ROWS = 2000  # with more, the rows are counted in several lanes
_LANES = 4
_LEAST_BINS = 48
_ROWS_PER_BIN = 64
_MOST_BINS = 2048


class Candidate(NamedTuple):
    """A selector, its gain, and the weight that it covers: of the positives, and of all rows."""

    gain: float
    positives: float
    total: float
    column: int
    low: int
    high: int

    @property
    def selector(self) -> Selector:
        return Selector(self.column, self.low, self.high)


class _GrowingSet(NamedTuple):
    """The arrays of a Dataset, the rows that the rule covers so far, and the class that it is for."""

    codes: Codes
    sizes: Codes
    ordered: Flags
    y: Codes
    weights: Floats
    rows: Rows
    label: int


class _Gathered(NamedTuple):
    """The rows, made ready for counting in a histogram.

    A bin has a slot for negatives and then one for positives. With many rows it has several such pairs, or
    lanes, which the rows take in turn, so that a run of equal values does not wait on one sum.
    """

    rows: Rows
    slots: Bytes
    weights: Floats
    slots_per_bin: int
    scratch: Codes  # a place for each row


class _Cumulative(NamedTuple):
    """At i, the weight in the first i bins of known values: of the positives, and of all rows."""

    positives: Floats
    total: Floats


class _Histogram(NamedTuple):
    """An ordered input, counted twice. If `shift` is 0, a bin is one code and `fine` is `coarse`."""

    shift: int  # a code's coarse bin is code >> shift
    coarse: _Cumulative
    fine: _Cumulative  # a bin for each of `fine_codes`
    fine_codes: Codes  # those that the rows hold in the promising coarse bins, ascending


def best_candidate(data: Dataset, ordered: Flags, rows: Rows, label: int) -> Candidate | None:
    """The selector with the largest FOIL gain on the rows, if any has a gain. The first wins a tie."""
    growing = _GrowingSet(data.codes, data.sizes, ordered, data.y, data.weights, rows, label)
    columns = len(ordered)
    if len(rows) * columns < WORTH_THREADS:
        best = _best_in_columns(growing, 0, columns)
    else:
        threads = cores()
        edges = [columns * part // threads for part in range(threads + 1)]
        best, *others = parallel_map(lambda span: _best_in_columns(growing, *span), pairwise(edges))
        for other in others:
            if other.gain > best.gain * (1 + _TIE):
                best = other
    return best if best.gain > _NO_GAIN else None


def best_by_input(data: Dataset, ordered: Flags, rows: Rows, label: int) -> list[Candidate]:
    """Each input's best selector, if it has a gain."""
    growing = _GrowingSet(data.codes, data.sizes, ordered, data.y, data.weights, rows, label)
    found = (_best_in_columns(growing, column, column + 1) for column in range(len(ordered)))
    return [best for best in found if best.gain > _NO_GAIN]


@kernel
def _best_in_columns(growing: _GrowingSet, start: int, stop: int) -> Candidate:
    rows = growing.rows
    slots_per_bin = 2 * _LANES if len(rows) > _MANY_ROWS else 2
    slots, weights = np.empty(len(rows), np.uint8), np.empty(len(rows), np.float64)
    positives = total = 0.0
    for i in range(len(rows)):
        row = np.uintp(rows[i])
        is_positive = growing.y[row] == growing.label
        slots[i] = (2 * i & (slots_per_bin - 1)) + is_positive
        weights[i] = growing.weights[row]
        positives += is_positive * weights[i]
        total += weights[i]
    gathered = _Gathered(rows, slots, weights, slots_per_bin, np.empty(len(rows), np.int32))

    best = Candidate(_NO_GAIN, 0.0, 0.0, -1, 0, 0)
    if positives == total:
        return best
    baseline = (total + 1) / (positives + 1)
    most_bins = _LEAST_BINS + len(rows) // _ROWS_PER_BIN
    most_bins = most_bins if most_bins < _MOST_BINS else _MOST_BINS  # `min` takes long to compile
    for column in range(start, stop):
        codes, size = growing.codes[column], int(growing.sizes[column])
        shift = 0
        while growing.ordered[column] and size >> shift > most_bins:
            shift += 1
        coarse = _cumulate(_count(codes, size, shift, gathered), slots_per_bin)
        if not growing.ordered[column]:
            best = _best_value(column, coarse, baseline, best)
            continue
        fine, fine_codes = coarse, codes[:0]
        if shift:
            promising = np.zeros(len(coarse.total), np.uint8)
            if not _mark_promising(promising, coarse, baseline, best.gain):
                continue
            counts, fine_codes = _count_finely(codes, shift, promising, gathered)
            fine = _cumulate(counts, wide(2))
        best = _best_bound(column, size, _Histogram(shift, coarse, fine, fine_codes), baseline, best)
    return best


@inner
def _gain(positives: float, total: float, baseline: float, to_beat: float) -> float:
    """FOIL's gain in nats, for a selector that leaves these weights.

    `baseline` is one over the rule's precision without the selector. Both precisions have 1 added above and
    below. The result is 0 where ln x <= x - 1 shows, with no logarithm, that the gain is under `to_beat`.
    """
    excess = (positives + 1) * baseline - (total + 1)
    if excess <= _TIE * (total + 1) or positives * excess < to_beat * (total + 1):
        return 0.0
    return positives * math.log((positives + 1) * baseline / (total + 1))


@inner
def _best_value(column: int, bins: _Cumulative, baseline: float, best: Candidate) -> Candidate:
    """The better of `best` and each `input = value`."""
    for code in range(len(bins.total) - 1):
        positives = bins.positives[code + 1] - bins.positives[code]
        total = bins.total[code + 1] - bins.total[code]
        gain = _gain(positives, total, baseline, best.gain)
        if gain > best.gain * (1 + _TIE):
            best = Candidate(gain, positives, total, column, code, code)
    return best


@inner
def _best_bound(column: int, size: int, histogram: _Histogram, baseline: float, best: Candidate) -> Candidate:
    """The better of `best` and each `input <= value` and `input >= value`."""
    shift, coarse, fine, fine_codes = histogram
    known_positives, known_total = coarse.positives[-1], coarse.total[-1]
    coarse_bin = -1
    skipped_positives = skipped_total = 0.0  # what lies below, in the bins that were not counted finely
    for i in range(len(fine.total) - 1):
        code = int(fine_codes[i]) if shift else i
        if shift and code >> shift != coarse_bin:
            coarse_bin = code >> shift
            skipped_positives = coarse.positives[coarse_bin] - fine.positives[i]
            skipped_total = coarse.total[coarse_bin] - fine.total[i]
        if fine.positives[i + 1] <= fine.positives[i]:  # the best bound always ends on a positive
            continue
        positives, total = skipped_positives + fine.positives[i + 1], skipped_total + fine.total[i + 1]
        gain = _gain(positives, total, baseline, best.gain)
        if gain > best.gain * (1 + _TIE):
            best = Candidate(gain, positives, total, column, 0, code)
        positives = known_positives - skipped_positives - fine.positives[i]
        total = known_total - skipped_total - fine.total[i]
        gain = _gain(positives, total, baseline, best.gain)
        if gain > best.gain * (1 + _TIE):
            best = Candidate(gain, positives, total, column, code, size - 1)
    return best


@inner
def _mark_promising(promising: Bytes, coarse: _Cumulative, baseline: float, to_beat: float) -> bool:
    """Marks the bins in which a bound could have the best gain, were it to take their positives alone.

    Bin i has its mark at i + 1, after the blanks. Returns whether any is marked.
    """
    positives, total = coarse
    bins = len(total) - 1
    for i in range(1, bins):  # the bounds between bins are real ones, so the best is at least as good
        below = _gain(positives[i], total[i], baseline, to_beat)
        above = _gain(positives[bins] - positives[i], total[bins] - total[i], baseline, to_beat)
        to_beat = below if below > to_beat else to_beat
        to_beat = above if above > to_beat else to_beat
    to_beat *= _NEARLY
    any_marked = False
    for i in range(bins):
        in_bin = positives[i + 1] - positives[i]
        if in_bin <= 0:
            continue
        up_to = _gain(positives[i + 1], total[i] + in_bin, baseline, to_beat)
        onward = _gain(positives[bins] - positives[i], total[bins] - total[i + 1] + in_bin, baseline, to_beat)
        if up_to > to_beat or onward > to_beat:
            promising[i + 1] = 1
            any_marked = True
    return any_marked


@inner
def _count(codes: Codes, size: int, shift: int, gathered: _Gathered) -> Floats:
    """The slots of each coarse bin, after those of a first bin for the blanks."""
    rows, slots, weights, slots_per_bin, _ = gathered
    last_bin = ((size - 1) >> shift) + 1
    counts = np.zeros((last_bin + 1) * slots_per_bin)
    for i in range(len(rows)):
        coarse_bin = (codes[np.uintp(rows[i])] >> shift) + 1  # MISSING is -1 after any shift
        counts[np.uintp(coarse_bin * slots_per_bin + slots[i])] += weights[i]
    return counts


@inner
def _count_finely(codes: Codes, shift: int, promising: Bytes, gathered: _Gathered) -> tuple[Floats, Codes]:
    """As `_count` in one lane, with a bin for each code that the rows hold in a promising bin; and the codes.

    There may be far more codes than rows, so a code's bin is its rank in a bitmap of the codes held, which
    has 32 bits to a word.
    """
    rows, slots, weights, _, chosen = gathered
    count = 0
    for i in range(len(rows)):
        chosen[np.uintp(count)] = i
        count += promising[np.uintp((codes[np.uintp(rows[i])] >> shift) + 1)]

    words = ((len(promising) << shift) >> 5) + 1
    held = np.zeros(words, np.intp)
    for i in chosen[:count]:
        code = codes[rows[i]]
        held[code >> 5] |= 1 << (code & 31)
    held_before = np.empty(words + 1, np.intp)
    held_before[0] = 0
    for word in range(words):
        held_before[word + 1] = held_before[word] + _bit_count(held[word])

    distinct = held_before[words]
    counts, fine_codes = np.zeros(2 * (distinct + 1)), np.empty(distinct, np.int32)
    for i in chosen[:count]:
        code = codes[rows[i]]
        lower_bits = (1 << (code & 31)) - 1
        rank = held_before[code >> 5] + _bit_count(held[code >> 5] & lower_bits)
        counts[2 * (rank + 1) + (slots[i] & 1)] += weights[i]
        fine_codes[rank] = code
    return counts, fine_codes


@inner
def _bit_count(word: int) -> int:
    """How many of 32 bits are set, summed in pairs, then fours, then bytes. Numba has no `int.bit_count`."""
    word -= (word >> 1) & 0x55555555
    word = (word & 0x33333333) + ((word >> 2) & 0x33333333)
    word = (word + (word >> 4)) & 0x0F0F0F0F
    return ((word * 0x01010101) >> 24) & 0xFF


@inner
def _cumulate(counts: Floats, slots_per_bin: int) -> _Cumulative:
    length = len(counts) // slots_per_bin
    sums = _Cumulative(np.empty(length, np.float64), np.empty(length, np.float64))
    sums.positives[0] = sums.total[0] = positives = negatives = 0.0
    for i in range(1, length):  # bin 0, the blanks, is left out
        for slot in range(i * slots_per_bin, (i + 1) * slots_per_bin, 2):
            negatives += counts[np.uintp(slot)]
            positives += counts[np.uintp(slot + 1)]
        sums.positives[i] = positives
        sums.total[i] = positives + negatives
    return sums
