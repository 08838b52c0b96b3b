"""A tree while it is being learned: one record for each node, parents before their children."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kb.learners.dataset import Codes, Floats

Records = NDArray[Any]
Flags = NDArray[np.bool_]
Positions = NDArray[np.int64]

# How a column is tested: up to a rank, a branch for each value, a set of values, or one value.
CUT, EACH, GROUP, ONE = range(4)
LEAF = -1

NODE = np.dtype(
    [
        ("column", np.int32),  # that it tests, or LEAF
        ("cut", np.int32),  # CUT: the highest rank that takes branch 0
        ("below", np.int32),  # CUT: the nearest ranks on either side, among the node's cases
        ("above", np.int32),
        ("start", np.int64),  # GROUP and ONE: members[start:stop] are the codes that take branch 0
        ("stop", np.int64),
        ("first", np.int32),  # its children are nodes[first:first + count], by rising branch
        ("count", np.int32),
        ("parent", np.int32),
        ("branch", np.int32),  # which one of its parent's it is: 0 or 1, or for EACH the value's code
        ("depth", np.int32),
        ("origin", np.int32),  # the node that it stands for in the tree that this one was copied from
        ("label", np.int32),
        ("weight", np.float64),
        ("errors", np.float64),  # as a leaf: the weight of other classes, or the squared error
        ("held", np.float64),  # the same on the rows that were held out
        ("mean", np.float64),  # of a numeric target
    ],
    align=True,
)
# The weight of one class at one node. Absent classes have no record.
TOTAL = np.dtype([("node", np.int32), ("label", np.int32), ("weight", np.float64)], align=True)


@dataclass(frozen=True)
class Tree:
    """A branch that no case takes has no node. Pruning leaves the nodes that it cuts off in place."""

    nodes: Records
    kinds: Codes  # of test, by column
    members: Codes
    totals: Records

    def cut_at(self, leaves: Flags) -> "Tree":
        nodes = self.nodes.copy()
        nodes["column"][leaves] = LEAF
        nodes["count"][leaves] = 0
        return replace(self, nodes=nodes)

    def reachable(self) -> Positions:
        """The nodes that are still part of the tree, level by level."""
        first, count = self.nodes["first"], self.nodes["count"]
        levels = [np.zeros(1, dtype=np.int64)]
        while len(levels[-1]):
            levels.append(spread(first[levels[-1]], count[levels[-1]]))
        return np.concatenate(levels)


def spread(starts: NDArray[Any], lengths: NDArray[Any]) -> Positions:
    """The ranges of these starts and lengths, one after another."""
    ends = np.cumsum(lengths, dtype=np.int64)
    offsets: Positions = np.repeat(starts - ends + lengths, lengths)
    return offsets + np.arange(len(offsets))


def unit_of(numbers: Floats) -> float:
    """A power of two to measure a numeric target in, so that its squares stay finite."""
    return float(np.ldexp(1.0, np.frexp(np.abs(numbers).max())[1] - 1)) if len(numbers) else 1.0
