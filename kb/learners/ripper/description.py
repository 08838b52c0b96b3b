"""RIPPER's description length: the bits to send a class's rules, and the rows that they get wrong."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from kb.arrays import Flags, Floats
from kb.learners.covering.selectors import Complex
from kb.learners.jit import lean_kernel

_REDUNDANCY = 0.5  # the paper halves a rule's bits, since many selectors say much the same
_LEAST_CHANCE = 1e-12  # keeps the logarithms finite
_NO_WEIGHT = 1e-9  # what rounding may leave of an empty set of rows


class RuleStats(NamedTuple):
    """The weight of the rows that a rule decides, and the bits to send the rule."""

    positives: float
    negatives: float
    bits: float


StatsTable = Floats  # a line of RuleStats for each rule, in order
POSITIVES, NEGATIVES, BITS = range(3)  # its columns
NO_STATS: StatsTable = np.empty((0, len(RuleStats._fields)))


class Description(NamedTuple):
    """What sender and receiver both know when one class's rules are sent."""

    selectors: int  # how many different ones the table allows
    positives: float
    negatives: float
    false_positive_share: float  # the part of the errors that they expect to be false positives

    def rule_bits(self, rule: Complex) -> float:
        return _rule_bits(len(rule), self.selectors)

    def exception_bits(self, true_positives: float, false_positives: float) -> float:
        """The bits to name the errors of rules that cover this much of the positives and of the negatives."""
        return _exception_bits(self, true_positives, false_positives)

    def after_deletion(self, stats: StatsTable, start: int = 0) -> tuple[float, Flags]:
        """The total bits, and which rules are kept, after deleting those from `start` on that do not pay.

        The last rule is tried first. A deleted rule's rows count as uncovered, even if a later rule has them.
        """
        kept = np.ones(len(stats), dtype=np.bool_)
        return _delete_rules(self, stats, start, kept), kept


@lru_cache
def _rule_bits(length: int, selectors: int) -> float:
    length_bits = math.log2(length)
    if length > 1:
        length_bits += 2 * math.log2(length_bits)
    return (length_bits + _subset_bits(float(selectors), float(length), length / selectors)) * _REDUNDANCY


@lean_kernel
def _subset_bits(size: float, chosen: float, chance: float) -> float:
    """The paper's S: naming `chosen` of `size` things, to someone who expects each with this chance."""
    if chance < _LEAST_CHANCE:
        chance = _LEAST_CHANCE
    elif chance > 1 - _LEAST_CHANCE:
        chance = 1 - _LEAST_CHANCE
    return -chosen * math.log2(chance) - (size - chosen) * math.log2(1 - chance)


@lean_kernel
def _exception_bits(known: Description, true_positives: float, false_positives: float) -> float:
    """The errors of the larger side, covered or uncovered, are sent by their expected share of all errors."""
    total = known.positives + known.negatives
    covered = true_positives + false_positives
    uncovered = total - covered
    false_negatives = known.positives - true_positives
    errors = false_positives + false_negatives
    if covered > uncovered:
        expected_covered, expected_uncovered = known.false_positive_share * errors, false_negatives
    else:
        expected_covered, expected_uncovered = false_positives, (1 - known.false_positive_share) * errors
    bits = math.log2(total + 1)
    if covered > _NO_WEIGHT:
        bits += _subset_bits(covered, false_positives, expected_covered / covered)
    if uncovered > _NO_WEIGHT:
        bits += _subset_bits(uncovered, false_negatives, expected_uncovered / uncovered)
    return bits


@lean_kernel
def _delete_rules(known: Description, stats: StatsTable, start: int, kept: Flags) -> float:
    true_positives = false_positives = rule_bits = 0.0
    for rule in range(len(stats)):
        true_positives += stats[rule, POSITIVES]
        false_positives += stats[rule, NEGATIVES]
        rule_bits += stats[rule, BITS]
    exception_bits = _exception_bits(known, true_positives, false_positives)
    for rule in range(len(stats) - 1, start - 1, -1):
        positives, negatives, bits = stats[rule, POSITIVES], stats[rule, NEGATIVES], stats[rule, BITS]
        bits_without = _exception_bits(known, true_positives - positives, false_positives - negatives)
        if bits_without <= exception_bits + bits or negatives >= positives:
            kept[rule] = False
            true_positives -= positives
            false_positives -= negatives
            rule_bits -= bits
            exception_bits = bits_without
    return rule_bits + exception_bits
