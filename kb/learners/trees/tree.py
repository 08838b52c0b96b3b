"""A tree while it is being learned: one record for each node, parents before their children."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.arrays import Codes, Flags, Floats
from kb.learners.dataset import Dataset

Records = NDArray[Any]
Indices = NDArray[np.int64]


class Split(IntEnum):
    """How a column is tested. A column has one way throughout a tree.

    mypy finds the Python code that a new way needs, but not the kernels in `splits` and `routing`.
    """

    CUT = 0  # the values up to a threshold against those above it
    EACH = 1  # a branch for each value
    GROUP = 2  # a set of values against the rest
    ONE = 3  # one value against the rest


LEAF = -1  # in place of a column
NO_NODE = -1

# Weights and fractions of rows add up only roughly, so figures this close, for their size, count as equal.
TIE = 1e-12
LOOSE_TIE = 1e-9  # for figures that have been through many more sums

NODE = np.dtype(
    [
        ("column", np.int32),  # the input that it tests, or LEAF
        ("cut", np.int32),  # CUT: the highest rank that takes branch 0
        ("below", np.int32),  # CUT: the nearest ranks on either side of the cut, among the node's cases
        ("above", np.int32),
        ("set_start", np.int64),  # GROUP and ONE: members[set_start:set_stop] take branch 0
        ("set_stop", np.int64),
        ("first_child", np.int32),  # its children lie side by side, in order of their branch
        ("child_count", np.int32),
        ("branch", np.int32),  # which of its parent's branches it is: 0 or 1, or for EACH the value's code
        ("depth", np.int32),
        ("origin", np.int32),  # after `refill`: the node that it is a copy of, or NO_NODE
        ("label", np.int32),  # the class that it concludes
        ("weight", np.float64),  # of its cases
        ("errors", np.float64),  # if it were a leaf: the weight of the other classes, or the squared error
        ("held_errors", np.float64),  # the same on the rows that were held out from growing
        ("stake", np.float64),  # while growing at a price: the most errors that its subtree can usefully save
        ("mean", np.float64),  # of a numeric target
    ],
    align=True,
)
# The weight of one class at one node. A class that the node lacks has no record.
CLASS_WEIGHT = np.dtype([("node", np.int32), ("label", np.int32), ("weight", np.float64)], align=True)


class Table(NamedTuple):
    """What the kernels need of a Dataset, with each column's Split and the weights in use."""

    codes: Codes
    sizes: Codes
    splits: Codes
    y: Codes
    weights: Floats

    @classmethod
    def of(cls, data: Dataset, splits: Codes, weights: Floats) -> "Table":
        return cls(data.codes, data.sizes, splits, data.y, weights)


@dataclass(frozen=True)
class Tree:
    """Node 0 is the root. A branch that no case takes has no node."""

    nodes: Records  # of NODE
    splits: Codes  # each column's Split
    members: Codes  # the codes in the sets of all GROUP and ONE tests
    class_weights: Records  # of CLASS_WEIGHT

    def pruned_at(self, leaves: Flags) -> "Tree":
        """With these nodes as leaves. The nodes below them stay in the array, out of reach."""
        nodes = self.nodes.copy()
        nodes["column"][leaves] = LEAF
        nodes["child_count"][leaves] = 0
        return replace(self, nodes=nodes)

    def reachable(self) -> Indices:
        """The nodes that pruning has left, level by level."""
        first_child, child_count = self.nodes["first_child"], self.nodes["child_count"]
        levels = [np.zeros(1, dtype=np.int64)]
        while len(parents := levels[-1]):
            levels.append(joined_ranges(first_child[parents], child_count[parents]))
        return np.concatenate(levels)


def joined_ranges(starts: NDArray[np.integer], lengths: NDArray[np.integer]) -> Indices:
    """The ranges with these starts and lengths, one after another: [5, 0] and [2, 3] give 5, 6, 0, 1, 2."""
    ends = np.cumsum(lengths, dtype=np.int64)
    offsets: Indices = np.repeat(starts - ends + lengths, lengths)
    return offsets + np.arange(len(offsets))


def target_unit(data: Dataset) -> float:
    """The power of two that a numeric target's errors are measured in, so that their squares stay finite."""
    if not data.domain.numeric:
        return 1.0
    _, exponent = np.frexp(np.abs(data.numbers).max())
    return float(np.ldexp(1.0, exponent - 1))
