"""What a tree's nodes conclude, and the counts that they show."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from kb.arrays import Codes, Floats
from kb.learners.dataset import MISSING, Dataset
from kb.learners.trees.levels import Level, refill
from kb.learners.trees.tree import CLASS_WEIGHT, LEAF, LOOSE_TIE, Indices, Tree, target_unit
from kb.model import Counts, Value
from kb.model.decision import shown_counts

ROWS = "rows"  # what the counts of a numeric target are called

_SETTLED = 0.002  # rows; counts are shown to two decimals
_MOST_ROUNDS = 200  # bounds the time where they settle slowly
_LARGEST_ROUNDED = 1e300  # a deviation; rounding at a higher digit could overflow


def labelled_by_cost(data: Dataset, tree: Tree) -> Tree:
    """Each node labelled with the class whose mistakes cost the least there. Its own label wins a tie."""
    if data.costs is None:
        return tree
    nodes, actual, shares = tree.nodes.copy(), tree.class_weights, data.cost_shares

    def node_costs(predicted: int | Codes) -> Floats:
        parts = actual["weight"] * shares[actual["label"], predicted]
        return np.bincount(actual["node"], parts, len(nodes)).astype(np.float64)

    least = node_costs(nodes["label"][actual["node"]])
    for label in range(len(data.classes)):
        costs = node_costs(label)
        cheaper = costs < least * (1 - LOOSE_TIE)
        nodes["label"][cheaper], least[cheaper] = label, costs[cheaper]
    return replace(tree, nodes=nodes)


def with_row_counts(data: Dataset, tree: Tree) -> Tree:
    """The same labels, with the figures of the rows as they were given, before costs and balancing."""
    if np.array_equal(data.weights, data.row_weights):
        return tree
    counted = refill(data, tree, data.row_weights)
    counted.nodes["label"] = tree.nodes["label"][counted.nodes["origin"]]
    return counted


def with_flat_counts(data: Dataset, tree: Tree) -> Tree:
    """The leaves' class weights as the engine counts them once the tree is written as flat rules.

    A row with blanks is then shared among the rules that it does not fail, in proportion to their counts.
    It also adds to those counts, so shares and counts are worked out in turn until they settle.
    """
    if data.codes.min(initial=0) != MISSING:
        return tree
    rows, leaves = _leaves_reached(data, tree)
    sizes = np.bincount(tree.class_weights["node"], tree.class_weights["weight"])
    for _ in range(_MOST_ROUNDS):
        size_within_reach = np.bincount(rows, sizes[leaves])
        parts = sizes[leaves] * (data.row_weights / size_within_reach)[rows]
        previous, sizes = sizes, np.bincount(leaves, parts, len(sizes))
        if np.abs(sizes - previous).max() < _SETTLED:
            break
    classes = len(data.classes) or 1
    cells, cell_of_part = np.unique(leaves * classes + data.y[rows], return_inverse=True)
    class_weights = np.empty(len(cells), dtype=CLASS_WEIGHT)
    class_weights["node"], class_weights["label"] = np.divmod(cells, classes)
    class_weights["weight"] = np.bincount(cell_of_part, parts)
    return replace(tree, class_weights=class_weights)


def _leaves_reached(data: Dataset, tree: Tree) -> tuple[Indices, Indices]:
    """Each pair of a row and a leaf that some of it reaches: the rows, and the leaves."""
    rows, leaves = [], []

    def note(level: Level) -> None:
        at_leaf = level.for_cases(level.nodes["column"] == LEAF)
        rows.append(level.rows[at_leaf])
        leaves.append(level.for_cases(level.nodes["origin"])[at_leaf])

    refill(data, tree, data.row_weights, visit=note)
    return np.concatenate(rows, dtype=np.int64), np.concatenate(leaves, dtype=np.int64)


def conclusions(data: Dataset, tree: Tree, wanted: Indices) -> dict[int, Value]:
    nodes, classes = tree.nodes, data.classes
    values: list[Value]
    if data.domain.numeric:
        deviations = np.sqrt(nodes["errors"][wanted] / nodes["weight"][wanted]) * target_unit(data)
        values = list(map(_rounded_mean, nodes["mean"][wanted].tolist(), deviations.tolist()))
    else:
        values = [classes[label] for label in nodes["label"][wanted].tolist()]
    return dict(zip(wanted.tolist(), values, strict=True))


def _rounded_mean(mean: float, deviation: float) -> float:
    """The mean, to the third digit of the deviation around it."""
    if not 0 < deviation < _LARGEST_ROUNDED:
        return mean
    return round(mean, 2 - math.floor(math.log10(deviation))) + 0.0  # adding 0 turns -0.0 into 0.0


def counts(data: Dataset, tree: Tree, wanted: Indices) -> dict[int, Counts]:
    records = tree.class_weights[np.isin(tree.class_weights["node"], wanted)]
    records = records[np.lexsort((records["label"], records["node"]))]
    lows, highs = np.searchsorted(records["node"], (wanted, wanted + 1)).tolist()
    names = tuple(np.array(data.classes or (ROWS,), dtype=object)[records["label"]])
    weights = tuple(records["weight"].tolist())
    shown = cache(shown_counts)  # most small leaves have the same few counts
    spans = zip(wanted.tolist(), lows, highs, strict=True)
    return {node: shown(names[low:high], weights[low:high]) for node, low, high in spans}
