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
from kb.learners.scorecard.grid import Bins, Grid
from kb.learners.scorecard.trees import add_tree

SYNTHETIC = 2000  # rows, at least
SHARE = 2.0  # their weight against that of the real rows
JITTER = 0.09  # of a column's range of ranks
NEAR = 10
ROUNDS = 100
DEPTH = 5
RATE = 0.25
SHARPEN = 1.3
FOREST = 0.5
LEAF_RIDGE = 2.0
TRIES = 1.0
SWAP = 0.5


def taught(
    grid: Grid, targets: Floats, weights: Floats, seed: int, tick: Callable[[float], object]
) -> tuple[Grid, Floats, Floats]:
    """The grid, targets and weights with synthetic rows after the real ones. The total weight is kept."""
    rng, rows = np.random.default_rng(seed), len(weights)
    copies = math.ceil(SYNTHETIC / rows)
    parents = np.tile(grid.everyone, copies)
    grid = replace(
        grid, columns=np.ascontiguousarray(np.hstack([grid.columns, _offspring(grid, parents, rng).T]))
    )
    shares = _ensemble(grid, np.ascontiguousarray(targets.T), weights, rng, tick)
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
    units = np.where(grid.ordered, 512 // np.maximum(tops, 1), 256).astype(np.int32)
    mates = _nearest(bins, units, parents, suitors)
    mixed = np.where(rng.random((len(parents), len(tops))) < SWAP, bins[mates], bins[parents])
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


def _ensemble(
    grid: Grid, targets: Floats, weights: Floats, rng: np.random.Generator, tick: Callable[[float], object]
) -> Floats:
    """[row, class] shares for the whole grid: the mean of boosted trees and a forest, fitted to its first rows."""
    rows, classes = targets.shape
    sizes, mass = np.diff(grid.starts).astype(np.int32), weights[:, None]
    tries = int(TRIES * math.sqrt(len(sizes))) + 2

    def add(slopes: Floats, curvatures: Floats, depth: int, ridge: float, rate: float, into: Floats) -> None:
        chosen = np.flatnonzero(rng.random(rows) < 0.75).astype(np.int32)
        state = int(rng.integers(2**31))
        add_tree(
            grid.columns,
            sizes,
            grid.ordered,
            chosen,
            slopes,
            curvatures,
            depth,
            tries,
            ridge,
            rate,
            state,
            into,
        )

    boosted = np.tile(np.log(np.average(targets, axis=0, weights=weights) + 1e-4), (len(grid.everyone), 1))
    forest = np.zeros_like(boosted)
    wanted, flat = targets * mass, np.ones_like(targets) * mass
    for _ in range(ROUNDS):
        p = _softmax(boosted[:rows])
        add(wanted - p * mass, p * (1 - p) * mass, DEPTH, LEAF_RIDGE, RATE * (1 - 1 / classes), boosted)
        add(wanted, flat, 40, 1e-6, 1 / ROUNDS, forest)
        tick(0)
    # Averaging leaves the shares too timid.
    return _softmax(SHARPEN * np.log((1 - FOREST) * _softmax(boosted) + FOREST * forest + 1e-12))


def _softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=1, keepdims=True)
    return shares
