"""A tree's tests, which are on codes, as conditions of the rule language."""

from collections.abc import Iterable
from typing import assert_never

import numpy as np

from kb.arrays import Flags
from kb.learners.dataset import Dataset
from kb.learners.thresholds import in_unit
from kb.learners.trees.tree import Split, Tree
from kb.model import Compare, Condition, negate, one_of

_MOST_LISTED = 12  # absent values; a longer list is hard to read, and is written by the values present


def has_absent_values(data: Dataset, tree: Tree) -> Flags:
    """Which nodes have a branch for each value, and need a line for the values that their rows lack."""
    absent = np.zeros(len(tree.nodes), dtype=np.bool_)
    tests = np.flatnonzero(tree.nodes["child_count"])
    columns = tree.nodes["column"][tests]
    # A number can always have a value that the table lacks.
    incomplete = data.numeric[columns] | (tree.nodes["child_count"][tests] < data.sizes[columns])
    absent[tests] = (tree.splits[columns] == Split.EACH) & incomplete
    return absent


def among(data: Dataset, column: int, codes: Iterable[int]) -> Condition:
    """That the column has one of the values with these codes."""
    name, domain = data.inputs[column].name, data.inputs[column].domain
    if domain.numeric:
        return one_of(
            name, [in_unit(float(data.levels[column][code]), data.units.get(name)) for code in codes]
        )
    return one_of(name, [domain.values[code] for code in codes])


def other_codes(data: Dataset, column: int, codes: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted(set(range(data.sizes[column])).difference(codes)))


class Branches:
    """A tree's branches and their conditions. It holds the nodes as lists, which Python reads faster."""

    def __init__(self, data: Dataset, tree: Tree) -> None:
        nodes = tree.nodes
        self._data = data
        self.column: list[int] = nodes["column"].tolist()
        self.branch: list[int] = nodes["branch"].tolist()
        self.child_count: list[int] = nodes["child_count"].tolist()
        self._first_child: list[int] = nodes["first_child"].tolist()
        self._below: list[int] = nodes["below"].tolist()
        self._above: list[int] = nodes["above"].tolist()
        self._set_start: list[int] = nodes["set_start"].tolist()
        self._set_stop: list[int] = nodes["set_stop"].tolist()
        self._members: list[int] = tree.members.tolist()
        self._splits = [Split(split) for split in tree.splits.tolist()]
        # A large tree makes the same tests many times.
        self._thresholds: dict[tuple[int, int, int], Compare] = {}
        self._sets: dict[tuple[int, tuple[int, ...]], Condition] = {}

    def children(self, node: int) -> range:
        first = self._first_child[node]
        return range(first, first + self.child_count[node])

    def split(self, node: int) -> Split:
        return self._splits[self.column[node]]

    def members(self, node: int) -> tuple[int, ...]:
        """The codes that take the first branch of a GROUP or ONE test."""
        return tuple(self._members[self._set_start[node] : self._set_stop[node]])

    def middle_rank(self, node: int) -> int:
        """For a CUT of an ordered category: the last value that takes the first branch."""
        return (self._below[node] + self._above[node] - 1) // 2

    def threshold(self, node: int) -> Compare:
        """The `x <= t` of a CUT."""
        key = column, below, above = self.column[node], self._below[node], self._above[node]
        if (test := self._thresholds.get(key)) is None:
            tested = self._data.inputs[column]
            if tested.domain.numeric:
                test = self._data.bound(column, below, above)
            else:
                test = Compare(tested.name, "<=", tested.domain.values[self.middle_rank(node)])
            self._thresholds[key] = test
        return test

    def in_block(self, node: int, child: int) -> Condition:
        """A child's condition in a nested tree. The second child of a two-way test has none: it is ELSE."""
        match split := self.split(node):
            case Split.CUT:
                return self.threshold(node)
            case Split.EACH:
                return self._among(node, (self.branch[child],))
            case Split.GROUP | Split.ONE:
                return self._among(node, self.members(node))
            case _:
                assert_never(split)

    def in_path(self, node: int, child: int) -> Condition:
        """A child's condition in a flat rule, in a form that merges with the others on its path."""
        column, is_first = self.column[node], child == self._first_child[node]
        match split := self.split(node):
            case Split.CUT if self._data.numeric[column]:
                return self.threshold(node) if is_first else negate(self.threshold(node))
            case Split.CUT:
                end = self.middle_rank(node) + 1
                ranks = range(end) if is_first else range(end, self._data.sizes[column])
                return self._among(node, tuple(ranks))
            case Split.EACH:
                return self._among(node, (self.branch[child],))
            case Split.GROUP | Split.ONE:
                members = self.members(node)
                if is_first:
                    return self._among(node, members)
                if self._data.sizes[column] == 2:
                    return self._among(node, (1 - members[0],))
                return negate(self._among(node, members))
            case _:
                assert_never(split)

    def absent(self, node: int) -> Condition:
        """True for the values that have no branch in an EACH test."""
        column, present = self.column[node], tuple([self.branch[child] for child in self.children(node)])
        absent_count = self._data.sizes[column] - len(present)
        if self._data.numeric[column] or absent_count > max(_MOST_LISTED, len(present)):
            return negate(self._among(node, present))
        return self._among(node, other_codes(self._data, column, present))

    def _among(self, node: int, codes: tuple[int, ...]) -> Condition:
        key = self.column[node], codes
        if (test := self._sets.get(key)) is None:
            test = self._sets[key] = among(self._data, *key)
        return test
