"""A learned tree as nested blocks, or as one rule for each path."""

from collections.abc import Iterator

import numpy as np

from kb.learners.dataset import Dataset
from kb.learners.trees import leaves
from kb.learners.trees.tree import CUT, EACH, Flags, Tree
from kb.model import TRUE, Block, Body, Compare, Condition, Role, Rule, Value, merge_bounds, negate, one_of

DEEPEST = 90  # blocks; the language allows 100, which leaves room for edits
_LISTED = 12  # values that no row had; more are written as those that they are not


def has_empty_line(data: Dataset, tree: Tree) -> Flags:
    """Which nodes need one more line, for the values that none of their rows had."""
    columns, count = tree.nodes["column"], tree.nodes["count"]
    values = np.append(np.where(tree.kinds == EACH, data.sizes + data.numeric, 0), 0)
    incomplete: Flags = (count > 0) & (count < values[columns])
    return incomplete


class Tests:
    """The conditions of a tree's branches."""

    def __init__(self, data: Dataset, tree: Tree) -> None:
        self.data, self.kinds, self.members = data, tree.kinds.tolist(), tree.members.tolist()
        fields = ("column", "below", "above", "start", "stop", "first", "count", "branch")
        self.column, self.below, self.above, self.start, self.stop, self.first, self.count, self.branch = (
            tree.nodes[field].tolist() for field in fields
        )
        self.known: dict[tuple[int, ...], Condition] = {}

    def children(self, node: int) -> range:
        return range(self.first[node], self.first[node] + self.count[node])

    def of_branch(self, node: int, child: int) -> Condition:
        """The condition of a child of a test with a branch for each value, or else of the first child."""
        column = self.column[node]
        kind = self.kinds[column]
        if kind == CUT:
            key: tuple[int, ...] = (column, self.below[node], self.above[node])
        elif kind == EACH:
            key = (column, self.branch[child])
        else:
            key = (column, *self.members[self.start[node] : self.stop[node]])
        if (test := self.known.get(key)) is None:
            test = self.known[key] = self._cut(*key) if kind == CUT else self.among(column, key[1:])
        return test

    def of_absent(self, node: int) -> Condition:
        """True for the values that have no branch."""
        column, seen = self.column[node], [self.branch[child] for child in self.children(node)]
        size = int(self.data.sizes[column])
        if self.data.numeric[column] or size - len(seen) > max(_LISTED, len(seen)):
            return negate(self.among(column, tuple(seen)))
        return self.among(column, tuple(sorted(set(range(size)).difference(seen))))

    def alone(self, node: int, child: int) -> Condition:
        """A child's condition for a rule that stands by itself, in a form that merges with others."""
        column, second = self.column[node], child > self.first[node]
        kind, size = self.kinds[column], int(self.data.sizes[column])
        if kind == CUT and not self.data.numeric[column]:
            end = (self.below[node] + self.above[node] + 1) // 2
            return self.among(column, tuple(range(end, size) if second else range(end)))
        if kind == EACH or not second:
            return self.of_branch(node, child)
        if kind != CUT and size == 2:
            return self.among(column, (1 - self.members[self.start[node]],))
        return negate(self.of_branch(node, child))

    def _cut(self, column: int, below: int, above: int) -> Condition:
        if self.data.numeric[column]:
            return self.data.bound(column, below, above)
        each = self.data.inputs[column]
        return Compare(each.name, "<=", each.domain.values[(below + above - 1) // 2])

    def among(self, column: int, codes: tuple[int, ...]) -> Condition:
        each, levels = self.data.inputs[column], self.data.levels[column]
        values: list[Value] = [
            float(levels[code]) if len(levels) else each.domain.values[code] for code in codes
        ]
        return one_of(each.name, values)


class Writer:
    def __init__(self, data: Dataset, tree: Tree) -> None:
        self.tests, self.order = Tests(data, tree), tree.reachable()
        self.empty_line, self.depth = has_empty_line(data, tree).tolist(), tree.nodes["depth"].tolist()
        self.numeric = data.domain.numeric
        ends = self.order[tree.nodes["count"][self.order] == 0]
        self.conclusions = dict(
            zip(self.order.tolist(), leaves.conclusions(data, tree, self.order), strict=True)
        )
        self.counts = dict(zip(ends.tolist(), leaves.counts(data, tree, ends), strict=True))

    def nested(self) -> Body:
        return self._default() or self._block(0)

    def flat(self) -> Body:
        return self._default() or tuple(self._paths(0, named=True))

    def _default(self) -> Body:
        return () if self.tests.count[0] else (Rule(TRUE, self.conclusions[0], self.counts[0], Role.DEFAULT),)

    def _block(self, node: int) -> Body:
        if self.depth[node] >= DEEPEST:
            return tuple(self._paths(node, named=False))
        tests, lines = self.tests, list[Rule | Block]()
        count, first = tests.count, tests.first[node]
        with_else = count[node] == 2 and not self.empty_line[node]
        for child in range(first, first + count[node]):
            role = Role.ELSE if with_else and child > first else Role.IF
            condition = TRUE if role is Role.ELSE else tests.of_branch(node, child)
            if count[child]:
                lines.append(Block(condition, self._block(child), role))
            else:
                lines.append(Rule(condition, self.conclusions[child], self.counts[child], role))
        if self.empty_line[node]:
            lines.append(self._unseen(node, tests.of_absent(node)))
        return tuple(lines)

    def _paths(self, top: int, named: bool) -> Iterator[Rule]:
        tests, number = self.tests, 0
        waiting: list[tuple[int, Condition, bool]] = [(top, TRUE, False)]
        while waiting:
            node, path, unseen = waiting.pop()
            if tests.count[node] and not unseen:
                if self.empty_line[node]:
                    waiting.append((node, merge_bounds((path, tests.of_absent(node))), True))
                for child in reversed(tests.children(node)):
                    waiting.append((child, merge_bounds((path, tests.alone(node, child))), False))
                continue
            number += 1
            name = f"r{number}" if named else None
            if unseen:
                yield self._unseen(node, path, name)
            else:
                yield Rule(path, self.conclusions[node], self.counts[node], Role.IF, name)

    def _unseen(self, node: int, condition: Condition, name: str | None = None) -> Rule:
        """Values that no row had get what their parent would conclude."""
        conclusion = self.conclusions[node]
        return Rule(
            condition, conclusion, (("rows" if self.numeric else str(conclusion), 0.0),), Role.IF, name
        )
