"""A small table is filled out with synthetic rows, labelled by an ensemble of trees.

Rules chosen on a few hundred rows follow their accidents. The ensemble averages those out, and the synthetic
rows pass its smoother view on to a card that stays small.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kb.learners.dataset import Codes, Floats
from kb.learners.jit import kernel
from kb.learners.scorecard.ensemble import Ensemble
from kb.learners.scorecard.grid import Bins, Grid

SYNTHETIC = 2000  # rows, at least
SHARE = 2.0  # their weight against that of the real rows
JITTER = 0.1  # of a column's range of ranks
NEAR = 10  # about which nearest neighbour a row is crossed with


def taught(
    grid: Grid, y: Codes, targets: Floats, weights: Floats, seed: int, tick: Callable[[float], object]
) -> tuple[Grid, Floats, Floats]:
    """The grid, targets and weights with synthetic rows after the real ones. The total weight is kept."""
    rng, rows = np.random.default_rng(seed), len(weights)
    copies = max(math.ceil(SYNTHETIC / rows), 2)
    parents = np.tile(grid.everyone, copies)
    grid = replace(
        grid, columns=np.ascontiguousarray(np.hstack([grid.columns, _offspring(grid, parents, rng).T]))
    )
    shares = Ensemble(grid, y, weights, len(targets), rng, tick).shares()
    return (
        grid,
        np.ascontiguousarray(np.hstack([targets, shares[rows:].T])),
        np.concatenate([weights, weights[parents] * SHARE / copies]) / (1 + SHARE),
    )


def _offspring(grid: Grid, parents: Codes, rng: np.random.Generator) -> Bins:
    """Each takes half its values from a parent and half from a row nearby, and its numbers are nudged."""
    bins, tops = grid.by_row, np.diff(grid.starts) - 1
    # The nearest of n / NEAR rows drawn at random is about the NEAR-th nearest of all.
    suitors = rng.integers(len(bins), size=(len(parents), min(len(bins) // NEAR + 1, 100)), dtype=np.int32)
    # Two categories are as far apart as half a column's ranks; 256 marks such a column.
    units = np.where(grid.ordered, 511 // np.maximum(tops, 2), 256).astype(np.int32)
    mates = _nearest(bins, units, parents, suitors)
    mixed = np.where(rng.random((len(parents), len(tops))) < 0.5, bins[mates], bins[parents])
    nudged = np.rint(mixed + rng.standard_normal(mixed.shape) * JITTER * tops).clip(1, tops)
    return np.where(grid.ordered & (mixed > 0), nudged, mixed).astype(np.uint8)


@kernel
def _nearest(bins: Bins, units: Codes, parents: Codes, suitors: Codes) -> Codes:
    mates = np.empty(len(parents), np.int32)
    for child in range(len(parents)):
        parent, least = parents[child], 1 << 60
        for place in range(suitors.shape[1]):
            suitor = suitors[child, place]
            distance = (suitor == parent) << 40
            for column in range(len(units)):
                gap = abs(np.int32(bins[parent, column]) - np.int32(bins[suitor, column]))
                distance += (min(gap, 1) if units[column] == 256 else gap) * units[column]
            if distance < least:
                least, mates[child] = distance, suitor
    return mates
