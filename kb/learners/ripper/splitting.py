"""RIPPER's random split of the rows into a growing set and a pruning set."""

import numpy as np

from kb.arrays import Codes
from kb.learners.covering.rows import Rows
from kb.learners.jit import kernel

# Knuth's 64-bit linear congruential generator. Its state is a local, so threads cannot disturb the draws.
_MULTIPLIER = 6364136223846793005
_INCREMENT = 1442695040888963407


@kernel
def stratified_split(y: Codes, rows: Rows, label: int, folds: int, seed: int) -> tuple[Rows, Rows]:
    """The growing set and the pruning set, which has one in `folds` of the positives and of the negatives.

    This is selection sampling, which keeps the rows in order: each is set aside with the chance
    (rows of its kind still wanted) / (rows of its kind still to come).
    """
    positives_left = 0
    for row in rows:
        positives_left += y[np.uintp(row)] == label
    negatives_left = len(rows) - positives_left
    positives_wanted, negatives_wanted = positives_left // folds, negatives_left // folds

    # Each row is written to both sets and counted in one, which spares a branch that cannot be predicted.
    growing = np.empty(len(rows), np.intp)
    pruning = np.empty(positives_wanted + negatives_wanted + 1, np.intp)
    growing_size = pruning_size = 0
    state = seed
    for row in rows:
        state = state * _MULTIPLIER + _INCREMENT
        draw = (state >> 33) & 0x7FFFFFFF  # the top 31 bits, which are the most random
        is_positive = y[np.uintp(row)] == label
        left = positives_left if is_positive else negatives_left
        wanted = positives_wanted if is_positive else negatives_wanted
        set_aside = (draw * left) >> 31 < wanted
        growing[np.uintp(growing_size)] = pruning[np.uintp(pruning_size)] = row
        growing_size += not set_aside
        pruning_size += set_aside
        positives_left -= is_positive
        negatives_left -= not is_positive
        positives_wanted -= set_aside & is_positive
        negatives_wanted -= set_aside & (not is_positive)
    return growing[:growing_size], pruning[:pruning_size]
