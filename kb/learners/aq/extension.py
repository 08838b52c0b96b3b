"""AQ's inner loops: how far each row is from the seed, and the selectors that part the seed from one row."""

from typing import NamedTuple

import numpy as np

from kb.arrays import Codes, Flags, Floats
from kb.learners.covering.rows import Rows
from kb.learners.covering.selectors import Selector
from kb.learners.dataset import MISSING
from kb.learners.jit import inner, kernel

# The kernel gives a selector, and the weights that it covers, as a line of numbers.
_COLUMN, _LOW, _HIGH, _NEGATED, POSITIVES, NEGATIVES = range(6)
_FIELDS = 6


class Inputs(NamedTuple):
    """The arrays of a Dataset."""

    codes: Codes
    sizes: Codes
    ordered: Flags
    weights: Floats


def selector_in(line: list[float]) -> Selector:
    return Selector(int(line[_COLUMN]), int(line[_LOW]), int(line[_HIGH]), bool(line[_NEGATED]))


@kernel
def distances_from(inputs: Inputs, seed: int) -> Floats:
    """An input that differs adds 1, or, if it is ordered, the share of its values that lie between."""
    distances = np.zeros(inputs.codes.shape[1])
    for column in range(len(inputs.sizes)):
        codes = inputs.codes[column]
        seed_code, step = codes[seed], 1 / inputs.sizes[column]
        by_rank = inputs.ordered[column] and seed_code != MISSING
        for row in range(len(codes)):
            code = codes[row]
            differs = 1.0 if code != seed_code else 0.0
            distances[row] += abs(code - seed_code) * step if by_rank and code != MISSING else differs
    return distances


@kernel
def extend_against(inputs: Inputs, seed: int, negative: int, positives: Rows, negatives: Rows) -> Floats:
    """For each input on which they differ, the widest selector true of the seed and not of the negative.

    Its line also has the weight that it covers of the positives, and of the negatives.
    """
    lines = np.empty((len(inputs.sizes), _FIELDS), np.float64)
    count = 0
    for column in range(len(inputs.sizes)):
        codes = inputs.codes[column]
        seed_code, other = np.intp(codes[seed]), np.intp(codes[negative])
        if seed_code == other:
            continue
        if seed_code == MISSING or other == MISSING:
            low, high, negated = MISSING, MISSING, bool(other == MISSING)
        elif not inputs.ordered[column]:
            low, high, negated = int(other), int(other), True
        elif seed_code < other:
            low, high, negated = 0, int(other - 1), False
        else:
            low, high, negated = int(other + 1), inputs.sizes[column] - 1, False
        line = lines[count]
        line[_COLUMN], line[_LOW], line[_HIGH], line[_NEGATED] = column, low, high, negated
        line[POSITIVES] = _weight_passing(codes, inputs.weights, positives, low, high, negated)
        line[NEGATIVES] = _weight_passing(codes, inputs.weights, negatives, low, high, negated)
        count += 1
    return lines[:count]


@inner
def _weight_passing(codes: Codes, weights: Floats, rows: Rows, low: int, high: int, negated: bool) -> float:
    """The test is that of `covering.rows`, which a kernel in another file cannot call."""
    total = 0.0
    for row in rows:
        code = codes[np.uintp(row)]
        in_range = (low <= code) & (code <= high)
        passes = (in_range != negated) & ((code > MISSING) | (not negated))
        total += weights[np.uintp(row)] * passes  # a branch here would often be mispredicted
    return total
