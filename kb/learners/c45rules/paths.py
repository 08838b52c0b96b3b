"""The path to each node of a tree, as a rule on codes."""

import math
from collections.abc import Iterator
from typing import NamedTuple, assert_never

import numpy as np

from kb.arrays import Codes, Flags
from kb.learners.dataset import MISSING, Dataset
from kb.learners.trees.conditions import Branches, among, other_codes
from kb.learners.trees.tree import Split, Tree
from kb.model import Compare, Condition, merge_bounds, negate


class Bound(NamedTuple):
    """code <= rank if it is an upper bound, and otherwise code > rank. A blank fails both."""

    column: int
    rank: int
    upper: bool

    def passed_by(self, data: Dataset) -> Flags:
        codes: Codes = data.codes[self.column]
        if self.upper:
            return codes.view(np.uint32) <= self.rank  # unsigned, MISSING is above every rank
        return codes > self.rank

    def bits(self, data: Dataset) -> float:
        """What C4.5rules charges for naming a threshold."""
        return 1 + math.log2(data.sizes[self.column]) / 2


class Among(NamedTuple):
    """The code is one of these, or if negated, none of them. A blank fails both."""

    column: int
    codes: tuple[int, ...]
    negated: bool = False

    def passed_by(self, data: Dataset) -> Flags:
        passes = np.full(data.sizes[self.column] + 1, self.negated)
        passes[list(self.codes)] = not self.negated
        passes[MISSING] = False  # the extra entry at the end
        passed: Flags = passes.take(data.codes[self.column], mode="wrap")
        return passed

    def bits(self, data: Dataset) -> float:
        """What it takes to name the set among those of its size."""
        return math.log2(math.comb(data.sizes[self.column], len(self.codes)))


Clause = Bound | Among


class Path(NamedTuple):
    clauses: tuple[Clause, ...]
    label: int


# A path has at most one clause for each of these: a column's upper or lower bound, or with None its set.
_Slot = tuple[int, bool | None]


class Paths:
    """The different paths of some trees, each with its clauses on one column merged."""

    def __init__(self, data: Dataset, trees: list[Tree]) -> None:
        self._data = data
        self._thresholds: dict[tuple[int, int], Compare] = {}  # by column and rank: `x <= t` as first met
        self.all = list(dict.fromkeys(path for tree in trees for path in self._paths_of(tree)))

    def condition(self, path: Path) -> Condition:
        return merge_bounds(map(self._as_condition, path.clauses))

    def _as_condition(self, clause: Clause) -> Condition:
        match clause:
            case Bound(column, rank, upper):
                threshold = self._thresholds[column, rank]
                return threshold if upper else Compare(threshold.name, ">", threshold.value)
            case Among(column, codes, negated):
                test = among(self._data, column, codes)
                return negate(test) if negated else test
            case _:
                assert_never(clause)

    def _paths_of(self, tree: Tree) -> Iterator[Path]:
        branches, labels = Branches(self._data, tree), tree.nodes["label"].tolist()
        pending: list[tuple[int, dict[_Slot, Clause]]] = [(0, {})]
        while pending:
            node, clauses = pending.pop()
            if clauses:
                yield Path(tuple(clauses.values()), labels[node])
            if children := branches.children(node):
                for child, clause in zip(children, self._child_clauses(branches, node), strict=True):
                    pending.append((child, self._extended(clauses, clause)))

    def _child_clauses(self, branches: Branches, node: int) -> list[Clause]:
        column = branches.column[node]
        match split := branches.split(node):
            case Split.CUT:
                rank = self._threshold_rank(branches, node)
                return [Bound(column, rank, upper=True), Bound(column, rank, upper=False)]
            case Split.EACH:
                return [Among(column, (branches.branch[child],)) for child in branches.children(node)]
            case Split.GROUP | Split.ONE:
                members = branches.members(node)
                return [Among(column, members), self._excluding(column, members)]
            case _:
                assert_never(split)

    def _threshold_rank(self, branches: Branches, node: int) -> int:
        """The last rank up to a cut's threshold, which is noted for writing the rule.

        Without the clauses above it, the threshold also meets rows that lie between the node's own.
        """
        column, threshold = branches.column[node], branches.threshold(node)
        if self._data.numeric[column]:
            rank = int(self._data.levels[column].searchsorted(threshold.value, side="right")) - 1
        else:
            rank = branches.middle_rank(node)
        self._thresholds.setdefault((column, rank), threshold)
        return rank

    def _extended(self, clauses: dict[_Slot, Clause], clause: Clause) -> dict[_Slot, Clause]:
        if isinstance(clause, Bound):  # it is tighter than any above it, and takes that one's place
            return clauses | {(clause.column, clause.upper): clause}
        if isinstance(clause, Among):
            earlier = clauses.get((clause.column, None))
            merged = self._both(earlier, clause) if isinstance(earlier, Among) else clause
            return clauses | {(clause.column, None): merged}
        assert_never(clause)

    def _both(self, first: Among, second: Among) -> Among:
        if first.negated and second.negated:
            return self._excluding(first.column, tuple(sorted({*first.codes, *second.codes})))
        listed, other = (second, first) if first.negated else (first, second)
        named = set(other.codes)
        return Among(first.column, tuple(code for code in listed.codes if (code in named) != other.negated))

    def _excluding(self, column: int, codes: tuple[int, ...]) -> Among:
        """The clause for all other values, in the form that lists fewer."""
        if 2 * len(codes) < self._data.sizes[column]:
            return Among(column, codes, negated=True)
        return Among(column, other_codes(self._data, column, codes))
