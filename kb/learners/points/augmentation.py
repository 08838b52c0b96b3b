"""A small table is augmented with synthetic rows, labelled by an ensemble of trees.

Rules chosen on a few hundred rows follow their accidents. The ensemble averages those out, and the synthetic
rows pass its smoother view on to a card that stays small. This is model compression, and the rows are made
much as in MUNGE (Buciluă, Caruana and Niculescu-Mizil, 2006).
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kb.arrays import Codes, Flags, Floats
from kb.learners.jit import kernel
from kb.learners.points.binning import BINS, BLANK, BinnedTable, Bins
from kb.learners.points.ensemble import Ensemble

# Tuned.
_LEAST_SYNTHETIC_ROWS = 2000
_LEAST_COPIES = 2  # synthetic rows made from each real one
_SYNTHETIC_WEIGHT = 2.0  # of all the synthetic rows, against that of all the real ones
_JITTER = 0.1  # the standard deviation of the noise on a number, as a share of its column's bins
_NEIGHBOUR_RANK = 10  # a row is crossed with about its tenth nearest neighbour

_MOST_CANDIDATES = 100  # for a neighbour, so that time does not grow with the square of the rows
# Distances are whole numbers. Two categories are half as far apart as the ends of an ordered column.
_CATEGORY_DISTANCE = BINS
_RANGE_DISTANCE = 2 * BINS - 1
_OWN_DISTANCE = 1 << 40  # a row is its own neighbour only if no other was drawn


def augment(
    table: BinnedTable, targets: Floats, weights: Floats, seed: int, advance: Callable[[float], object]
) -> tuple[BinnedTable, Floats, Floats]:
    """The table, targets and weights with synthetic rows after the real ones. The total weight is kept."""
    random, real_rows = np.random.default_rng(seed), len(weights)
    copies = max(math.ceil(_LEAST_SYNTHETIC_ROWS / real_rows), _LEAST_COPIES)
    sources = np.tile(table.all_rows, copies)
    synthetic = _synthetic_rows(table, sources, random)
    table = replace(table, columns=np.ascontiguousarray(np.hstack([table.columns, synthetic.T])))
    ensemble = Ensemble(table, targets, weights, random, advance)
    synthetic_targets = ensemble.probabilities()[real_rows:].T
    synthetic_weights = weights[sources] * _SYNTHETIC_WEIGHT / copies
    return (
        table,
        np.ascontiguousarray(np.hstack([targets, synthetic_targets])),
        np.concatenate([weights, synthetic_weights]) / (1 + _SYNTHETIC_WEIGHT),
    )


def _synthetic_rows(table: BinnedTable, sources: Codes, random: np.random.Generator) -> Bins:
    """[row, column]: each source row, half of its values swapped for a neighbour's, with noise added."""
    bins, last_bins = np.ascontiguousarray(table.columns.T), np.diff(table.offsets) - 1
    # The nearest of n / k rows drawn at random is about the k-th nearest of all n.
    draws = min(len(bins) // _NEIGHBOUR_RANK + 1, _MOST_CANDIDATES)
    candidates = random.integers(len(bins), size=(len(sources), draws), dtype=np.int32)
    units = np.where(table.ordered, _RANGE_DISTANCE // np.maximum(last_bins, 2), _CATEGORY_DISTANCE)
    neighbours = _nearest(bins, table.ordered, units.astype(np.int32), sources, candidates)

    from_neighbour = random.random((len(sources), table.inputs)) < 0.5
    crossed = np.where(from_neighbour, bins[neighbours], bins[sources])
    jittered = random.standard_normal(crossed.shape)  # worked on in place: it is eight times the bins' size
    jittered *= _JITTER * last_bins
    jittered += crossed
    np.rint(jittered, out=jittered).clip(1, last_bins, out=jittered)
    return np.where(table.ordered & (crossed != BLANK), jittered.astype(np.uint8), crossed)


@kernel
def _nearest(bins: Bins, ordered: Flags, units: Codes, rows: Codes, candidates: Codes) -> Codes:
    """For each of the rows, the nearest of its own candidates. `units` is a column's distance a bin."""
    nearest = np.empty(len(rows), np.int32)
    for place in range(len(rows)):
        row, least = rows[place], 2 * _OWN_DISTANCE
        for draw in range(candidates.shape[1]):
            candidate = candidates[place, draw]
            distance = _OWN_DISTANCE if candidate == row else 0
            for column in range(len(units)):
                gap = abs(np.int32(bins[row, column]) - np.int32(bins[candidate, column]))
                distance += (gap if ordered[column] else min(gap, 1)) * units[column]
            if distance < least:
                least, nearest[place] = distance, candidate
    return nearest
