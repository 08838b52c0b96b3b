"""Sets of rows as bits, and the kernels that weigh them to shorten rules and to choose among them.

A *word* is the index of 64 neighbouring rows, and a *mask* is a set of the rows of one word.
The two kernels share this file because both call `_weigh`, and Numba's cache watches one file.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.arrays import Codes, Flags, Floats
from kb.learners.jit import inner, lean_kernel, wide
from kb.learners.trees.tree import LOOSE_TIE, TIE, Indices

Bits = NDArray[np.uint64]

# What a bit of the rules counts for against a bit of their errors: under 1, since many rules say nearly the
# same. It lies between C4.5rules' 0.5 and C5.0's 0.23.
THEORY_WEIGHT = 0.3
_LEAST_LIFT = 0.95  # as in C5.0, a rule's confidence must be this much of its class's share of the table
_LEAST_RULE_BITS = 1.0  # no rule is free, however much is taken off because order carries no information
_LEAST_SAVING = 1e-6  # bits; less is rounding, and could add and drop a rule for ever


class Rows(NamedTuple):
    """The training rows."""

    everything: Bits
    of_class: Bits  # [class, word]
    class_weights: Floats
    weights: Floats
    common_weight: Floats  # by word: the weight that all its rows have, or 0 if they differ

    @classmethod
    def of(cls, y: Codes, classes: int, weights: Floats) -> "Rows":
        starts = np.arange(0, len(y), 64)
        lightest, heaviest = np.minimum.reduceat(weights, starts), np.maximum.reduceat(weights, starts)
        return cls(
            everything=pack(np.ones(len(y), dtype=np.bool_)),
            of_class=np.array([pack(y == label) for label in range(classes)]),
            class_weights=np.bincount(y, weights, classes).astype(np.float64),
            weights=weights,
            common_weight=np.where(lightest == heaviest, lightest, 0.0),
        )


class Pool(NamedTuple):
    """The candidate rules. Rule i covers, for j from lows[i] to highs[i], the rows masks[j] of words[j]."""

    lows: Indices
    highs: Indices
    words: Codes
    masks: Bits
    labels: Codes
    bits: Floats  # that it takes to send the rule
    lengths: Codes  # in conditions

    def covered(self, rule: int) -> Indices:
        own = slice(self.lows[rule], self.highs[rule])
        set_bits = np.flatnonzero(np.unpackbits(self.masks[own].view(np.uint8), bitorder="little"))
        rows: Indices = self.words[own][set_bits >> 6] * np.int64(64) + (set_bits & 63)
        return rows


def pack(flags: Flags) -> Bits:
    as_bytes = np.packbits(flags, bitorder="little")
    padded = np.zeros(8 * math.ceil(len(flags) / 64), dtype=np.uint8)
    padded[: len(as_bytes)] = as_bytes
    return padded.view("<u8")


@inner
def _count_bits(mask: np.uint64) -> int:
    """LLVM knows this idiom, and compiles it to one instruction."""
    mask -= mask >> np.uint64(1) & np.uint64(0x5555555555555555)
    mask = (mask & np.uint64(0x3333333333333333)) + (mask >> np.uint64(2) & np.uint64(0x3333333333333333))
    mask = mask + (mask >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(np.int64(mask * np.uint64(0x0101010101010101) >> np.uint64(56)))


@inner
def _weigh(mask: np.uint64, word: int, common_weight: Floats, weights: Floats) -> float:
    """The weight of some rows of one word."""
    weight: float = common_weight[word] * _count_bits(mask)
    while mask and not common_weight[word]:  # the rows differ, so they are added one by one
        without_lowest = mask & mask - np.uint64(1)
        below_lowest = (mask ^ without_lowest) - np.uint64(1)
        weight += weights[64 * word + _count_bits(below_lowest)]
        mask = without_lowest
    return weight


# Shortening a rule


class Conditions(NamedTuple):
    """The conditions that some rules are made of."""

    passed_by: Bits  # [condition, word]
    bits: Floats  # that it takes to send each


class Trace(NamedTuple):
    """For showing the steps: a rule's figures at each length that it has, less 1. Zero at the others."""

    rules: Floats  # right, wrong, ERROR, the bits that it tells and costs, and its weakest condition's place
    without: Floats  # [length - 1, place]: right, wrong and error without that condition

    @classmethod
    def of(cls, length: int) -> "Trace":
        return cls(np.zeros((length, 6)), np.zeros((length, length, 3)))


ERROR = 2


class Scratch(NamedTuple):
    covered: Bits
    near_misses: Bits  # the rows that fail exactly one condition
    gained: Floats  # [place in the rule, _RIGHT or _WRONG]: the weight that only that condition keeps out
    trace: Trace  # empty unless it is wanted

    @classmethod
    def of(cls, conditions: Conditions, traced_length: int = 0) -> "Scratch":
        count, words = conditions.passed_by.shape
        covered, near_misses = np.empty(words, dtype=np.uint64), np.empty(words, dtype=np.uint64)
        return cls(covered, near_misses, np.empty((count, 2)), Trace.of(traced_length))


_RIGHT, _WRONG = range(2)


@lean_kernel
def generalise(
    rule: Codes,
    label: int,
    max_length: int,
    conditions: Conditions,
    rows: Rows,
    total: float,
    scratch: Scratch,
) -> tuple[int, float, float]:
    """Drops the condition that the rule misses least, for as long as that does not raise its Laplace error.

    One also goes while the rule is too long, or tells less about the class than it takes to send.
    Returns how many conditions remain at the front of `rule` (0 if it is useless), its error and its bits.
    `total` is the weight of all rows, and `scratch.covered` gets the rows that the rule covers.
    """
    of_class, class_weight, gained = rows.of_class[label], rows.class_weights[label], scratch.gained
    length, trace = len(rule), scratch.trace
    while True:
        right, wrong = _cover(rule[:length], conditions.passed_by, of_class, rows, scratch)
        error = (wrong + 1) / (right + wrong + 2)
        bits, least_error, weakest = 0.0, math.inf, 0
        for place in range(length):
            bits += conditions.bits[rule[place]] - math.log2(place + 1.0)  # their order need not be sent
            more_right, more_wrong = gained[place, _RIGHT], gained[place, _WRONG]
            error_without = (wrong + more_wrong + 1) / (right + wrong + more_right + more_wrong + 2)
            if error_without <= least_error * (1 + TIE):  # of equals, the deepest in the tree goes
                least_error, weakest = error_without, place
            if len(trace.rules):
                line = trace.without[length - 1, place]
                line[0], line[1], line[2] = right + more_right, wrong + more_wrong, error_without

        information = _entropy_bits(class_weight, total - class_weight) - _entropy_bits(right, wrong)
        information -= _entropy_bits(class_weight - right, total - class_weight - wrong)
        pays = information >= THEORY_WEIGHT * bits
        if len(trace.rules):
            line = trace.rules[length - 1]
            line[0], line[1], line[2] = right, wrong, error
            line[3], line[4], line[5] = information, THEORY_WEIGHT * bits, weakest
        needs_all = least_error > error * (1 + TIE)
        if length == 1 or (needs_all and pays and length <= max_length):
            useful = pays and 1 - error >= _LEAST_LIFT * class_weight / total
            return length if useful else 0, error, bits
        length -= 1
        for place in range(weakest, length):
            rule[place] = rule[place + 1]


@inner
def _cover(rule: Codes, passed_by: Bits, of_class: Bits, rows: Rows, scratch: Scratch) -> tuple[float, float]:
    """Fills in the scratch for a rule, and returns the weight that it gets right and wrong."""
    covered, near_misses, gained, _ = scratch
    common, weights = rows.common_weight, rows.weights
    for word in range(len(covered)):
        covered[word], near_misses[word] = rows.everything[word], 0
    for place in range(len(rule)):
        passing = passed_by[rule[place]]
        for word in range(len(covered)):
            near_misses[word] = (near_misses[word] & passing[word]) | (covered[word] & ~passing[word])
            covered[word] &= passing[word]
        gained[place, _RIGHT] = gained[place, _WRONG] = 0
    right = wrong = 0.0
    for word in range(len(covered)):
        if covered[word]:
            right += _weigh(covered[word] & of_class[word], word, common, weights)
            wrong += _weigh(covered[word] & ~of_class[word], word, common, weights)
        if near_misses[word]:
            for place in range(len(rule)):
                failing = near_misses[word] & ~passed_by[np.uint32(rule[place]), word]
                gained[place, _RIGHT] += _weigh(failing & of_class[word], word, common, weights)
                gained[place, _WRONG] += _weigh(failing & ~of_class[word], word, common, weights)
    return right, wrong


@inner
def _entropy_bits(some: float, others: float) -> float:
    """The bits that it takes to tell some rows from the others."""
    if some <= LOOSE_TIE or others <= LOOSE_TIE:
        return 0.0
    return some * math.log2((some + others) / some) + others * math.log2((some + others) / others)


# Choosing rules


class Objective(NamedTuple):
    error_bits: float  # what one wrong row costs
    max_rules: int
    max_conditions: int


@lean_kernel
def sweep(
    pool: Pool,
    rows: Rows,
    objective: Objective,
    order: Indices,
    chosen: Flags,
    min_saving: float,
    right: Bits,
    undecided: Bits,
    undo: Bits,
) -> tuple[int, float, float]:
    """Goes down `order` once, dropping the rules that save no bits and adding those that save `min_saving`.

    `right` starts as the rows that the default gets right, and `undecided` as all rows. `undo` has room for
    the chosen rules' masks. Returns the number of changes, the largest saving that was too small, and the
    weight that the list got right before the changes.
    """
    common, weights = rows.common_weight, rows.weights

    # From the bottom up, `right` becomes the rows that the whole list gets right.
    rule_count = condition_count = undo_top = 0
    for place in range(len(order) - 1, -1, -1):
        rule = order[place]
        if chosen[rule]:
            of_class = rows.of_class[pool.labels[rule]]
            rule_count += 1
            condition_count += pool.lengths[rule]
            for part in range(pool.lows[rule], pool.highs[rule]):
                word, mask = pool.words[part], pool.masks[part]
                undo[undo_top] = right[word]
                undo_top += 1
                right[word] = (right[word] & ~mask) | (of_class[word] & mask)
    weight_right = 0.0
    for word in range(len(right)):
        weight_right += _weigh(right[word], word, common, weights)

    # From the top down, each rule is judged on the rows that those above it leave `undecided`, against what
    # those below it get `right`.
    changes, best_refused = 0, 0.0
    for rule in order:
        of_class, length = rows.of_class[pool.labels[rule]], pool.lengths[rule]
        low, high = np.uint64(pool.lows[rule]), np.uint64(pool.highs[rule])  # no test for a negative index
        if chosen[rule]:
            rule_count -= 1
            condition_count -= length
            for part in range(pool.highs[rule] - 1, pool.lows[rule] - 1, -1):
                undo_top -= 1
                right[pool.words[part]] = undo[undo_top]
        if rule_count >= objective.max_rules or condition_count + length > objective.max_conditions:
            continue

        errors_saved = 0.0
        for part in range(low, high):
            word = wide(np.uint32(pool.words[part]))
            changed = pool.masks[part] & undecided[word] & (of_class[word] ^ right[word])
            if changed:
                errors_saved += _weigh(changed & of_class[word], word, common, weights)
                errors_saved -= _weigh(changed & right[word], word, common, weights)
        rule_bits = pool.bits[rule] - math.log2(rule_count + 1.0)  # the rules' order need not be sent
        if rule_bits < _LEAST_RULE_BITS:
            rule_bits = _LEAST_RULE_BITS
        saving = errors_saved * objective.error_bits - THEORY_WEIGHT * rule_bits

        keep = saving > 0 if chosen[rule] else (saving > _LEAST_SAVING and saving >= min_saving)
        changes += keep != chosen[rule]
        chosen[rule] = keep
        if keep:
            rule_count += 1
            condition_count += length
            for part in range(low, high):
                undecided[pool.words[part]] &= ~pool.masks[part]
        elif saving > _LEAST_SAVING and saving > best_refused:
            best_refused = saving
    return changes, best_refused, weight_right
