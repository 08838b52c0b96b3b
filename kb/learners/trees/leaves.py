"""What a tree's nodes conclude, and the counts that they show."""

import math
from dataclasses import replace

import numpy as np

from kb.learners.dataset import Dataset
from kb.learners.trees.tree import Positions, Tree, unit_of
from kb.model import Counts, Value
from kb.model.decision import shown_counts


def labelled_by_cost(data: Dataset, tree: Tree) -> Tree:
    """Each node labelled with the class whose mistakes cost the least there."""
    if data.costs is None:
        return tree
    # The weights already hold the sum of each class's costs, which leaves how that sum is spread.
    spread = data.costs / np.maximum(data.costs.sum(axis=1, keepdims=True), 5e-324)
    nodes, totals = tree.nodes.copy(), tree.totals

    def cost(label: int) -> Positions:
        return np.bincount(totals["node"], totals["weight"] * spread[totals["label"], label], len(nodes))

    least = np.bincount(
        totals["node"], totals["weight"] * spread[totals["label"], nodes["label"][totals["node"]]]
    )
    for label in range(len(data.classes)):
        lower = (costs := cost(label)) < least * (1 - 1e-9)
        nodes["label"][lower], least[lower] = label, costs[lower]
    return replace(tree, nodes=nodes)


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
