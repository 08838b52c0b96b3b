"""What a tree's nodes conclude, and the counts that they show."""

import math
from dataclasses import replace

import numpy as np

from kb.learners.dataset import MISSING, Codes, Dataset, Floats
from kb.learners.trees.levels import Level, refill
from kb.learners.trees.tree import LEAF, TOTAL, Positions, Tree, unit_of
from kb.model import Counts, Value
from kb.model.decision import shown_counts

_ROUNDS = 200


def cost_shares(costs: Floats) -> Floats:
    """Learning weights already hold the sum of each class's costs, which leaves how that sum is spread."""
    shares: Floats = costs / np.maximum(costs.sum(axis=1, keepdims=True), 5e-324)
    return shares


def labelled_by_cost(data: Dataset, tree: Tree) -> Tree:
    """Each node labelled with the class whose mistakes cost the least there."""
    if data.costs is None:
        return tree
    nodes, totals, spread = tree.nodes.copy(), tree.totals, cost_shares(data.costs)

    def cost(label: int | Codes) -> Floats:
        parts = totals["weight"] * spread[totals["label"], label]
        return np.bincount(totals["node"], parts, len(nodes)).astype(np.float64)

    least = cost(nodes["label"][totals["node"]])
    for label in range(len(data.classes)):
        lower = (costs := cost(label)) < least * (1 - 1e-9)
        nodes["label"][lower], least[lower] = label, costs[lower]
    return replace(tree, nodes=nodes)


def with_pooled_blanks(data: Dataset, tree: Tree) -> Tree:
    """The leaves' totals in a flat tree, where a row with blanks is shared among the rules still possible.

    It is shared by their counts, which it adds to, so the two are worked out in turn until they settle.
    """
    if data.codes.min(initial=0) != MISSING:
        return tree
    reached = []

    def note(level: Level) -> None:
        at_leaf = level.for_cases(level.nodes["column"] == LEAF)
        reached.append((level.rows[at_leaf], level.for_cases(level.nodes["origin"])[at_leaf]))

    refill(data, tree, data.row_weights, note)
    rows, leaves = (np.concatenate(part).astype(np.int64) for part in zip(*reached, strict=True))
    sizes = np.bincount(tree.totals["node"], tree.totals["weight"])
    for _ in range(_ROUNDS):
        parts = sizes[leaves] * (data.row_weights / np.bincount(rows, sizes[leaves]))[rows]
        before, sizes = sizes, np.bincount(leaves, parts, len(sizes))
        if np.abs(sizes - before).max() < 0.002:
            break
    classes = len(data.classes) or 1
    cells, places = np.unique(leaves * classes + data.y[rows], return_inverse=True)
    totals = np.empty(len(cells), dtype=TOTAL)
    totals["node"], totals["label"] = np.divmod(cells, classes)
    totals["weight"] = np.bincount(places, parts)
    return replace(tree, totals=totals)


def conclusions(data: Dataset, tree: Tree, at: Positions) -> list[Value]:
    if not data.domain.numeric:
        classes = data.classes
        return [classes[label] for label in tree.nodes["label"][at].tolist()]
    nodes = tree.nodes
    deviations = np.sqrt(nodes["errors"][at] / nodes["weight"][at]) * unit_of(data.numbers)
    return list(map(_short, nodes["mean"][at].tolist(), deviations.tolist()))


def _short(mean: float, deviation: float) -> float:
    """The mean to the third digit of the deviation around it."""
    return round(mean, 2 - math.floor(math.log10(deviation))) + 0.0 if 0 < deviation < 1e300 else mean


def counts(data: Dataset, tree: Tree, at: Positions) -> list[Counts]:
    totals = tree.totals[np.lexsort((tree.totals["label"], tree.totals["node"]))]
    lows, highs = np.searchsorted(totals["node"], (at, at + 1)).tolist()
    pairs = list(zip(totals["label"].tolist(), totals["weight"].tolist(), strict=True))
    names = data.classes or ("rows",)
    known: dict[tuple[tuple[int, float], ...], Counts] = {}
    shown = []
    for low, high in zip(lows, highs, strict=True):
        key = tuple(pairs[low:high])
        if (each := known.get(key)) is None:
            each = known[key] = shown_counts([names[label] for label, _ in key], [n for _, n in key])
        shown.append(each)
    return shown
