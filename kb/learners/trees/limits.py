"""Holding a tree to a number of rules or of conditions."""

import math

import numpy as np

from kb.arrays import Codes, Floats
from kb.learners.dataset import Dataset
from kb.learners.trees.conditions import has_absent_values
from kb.learners.trees.tree import LOOSE_TIE, Indices, Tree


def within_conditions(data: Dataset, tree: Tree, limit: int) -> Tree:
    """A leaf has a condition for each test above it, and so has the line for a test's absent values."""
    depths = tree.nodes["depth"].astype(np.int64)
    as_test = np.where(has_absent_values(data, tree), depths + 1, 0)
    return _best_subtree(tree, limit, as_leaf=depths, as_test=as_test)


def within_rules(data: Dataset, tree: Tree, limit: int) -> Tree:
    """A leaf is a rule, and so is the line for a test's absent values."""
    as_test = has_absent_values(data, tree).astype(np.int64)
    return _best_subtree(tree, limit, as_leaf=np.ones_like(as_test), as_test=as_test)


def _best_subtree(tree: Tree, limit: int, as_leaf: Indices, as_test: Indices) -> Tree:
    """The subtree with the least error among those whose nodes' sizes add up to no more than the limit.

    This is a knapsack. From the bottom up, each node gets its least error for every exact size, which is
    infinite where no subtree has that size. From the top down, the best size is then shared out.
    """
    reachable, nodes = tree.reachable(), tree.nodes
    if np.where(nodes["child_count"] == 0, as_leaf, as_test)[reachable].sum() <= limit:
        return tree
    first_child, child_count = nodes["first_child"].tolist(), nodes["child_count"].tolist()
    errors = nodes["errors"].tolist()

    def children(node: int) -> range:
        return range(first_child[node], first_child[node] + child_count[node])

    least_errors: dict[int, Floats] = {}  # by node and size
    own_size: dict[int, Codes] = {}  # by node, and the size that it shares with its earlier siblings
    for node in reachable[::-1].tolist():
        by_size = np.full(as_test[node] + 1, math.inf)
        if child_count[node]:
            by_size[as_test[node]] = 0.0
        for child in children(node):
            by_size, own_size[child] = _combine(by_size, least_errors.pop(child), limit)
        if (lacking := as_leaf[node] + 1 - len(by_size)) > 0:
            by_size = np.append(by_size, np.full(lacking, math.inf))
        by_size[as_leaf[node]] = errors[node]  # no test is as small as a leaf, so this replaces nothing
        least_errors[node] = by_size[: limit + 1]

    smallest_best = int(np.argmax(least_errors[0] <= least_errors[0].min() * (1 + LOOSE_TIE)))
    leaves = np.zeros(len(nodes), dtype=np.bool_)
    pending = [(0, smallest_best)]
    while pending:
        node, size = pending.pop()
        if size == as_leaf[node]:
            leaves[node] = True
            continue
        for child in reversed(children(node)):
            child_size = int(own_size[child][size])
            pending.append((child, child_size))
            size -= child_size
    return tree.pruned_at(leaves)


def _combine(first: Floats, second: Floats, limit: int) -> tuple[Floats, Codes]:
    """From two parts' least errors by size: those of both together, and the size that the second then has."""
    together = np.full(len(first) + len(second) - 1, math.inf)
    second_size = np.zeros(len(together), dtype=np.int32)
    shorter, longer = (second, first) if len(second) <= len(first) else (first, second)
    for size in np.flatnonzero(shorter < math.inf).tolist():  # NumPy takes the longer loop
        errors = longer + shorter[size]
        better = np.flatnonzero(errors < together[size : size + len(longer)])
        together[size + better] = errors[better]
        second_size[size + better] = size if shorter is second else better
    return together[: limit + 1], second_size[: limit + 1]
