"""Building a tree from the top, many nodes at a time, with the tests that the caller chooses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kb.arrays import Codes, Flags, Floats
from kb.learners.dataset import Dataset
from kb.learners.trees import routing
from kb.learners.trees.sketches import Parents, Search, Sketches, hand_down
from kb.learners.trees.tree import (
    CLASS_WEIGHT,
    LEAF,
    NO_NODE,
    NODE,
    Indices,
    Records,
    Split,
    Table,
    Tree,
    target_unit,
)

# Rows with blanks multiply on the way down, so a depth's nodes are taken in batches to bound the memory.
_BATCH_CASES = 1 << 17  # or as many as the table has rows
_BATCH_TESTS = 1 << 19  # nodes times columns


@dataclass
class Level:
    """Some nodes of one depth, and their cases. Node i has the cases from starts[i] to starts[i + 1]."""

    first: int  # the index in the tree of nodes[0]
    nodes: Records
    starts: Indices
    rows: Codes
    fractions: Floats
    weights: Floats  # the fraction times the row's weight
    labels: Codes  # each node numbers its own classes from 0, so that absent ones take no time
    class_counts: Codes  # by node
    classes: Codes  # that the labels stand for, node after node
    sketches: Sketches
    varies: Flags  # [column, node]: whether the column may still have two values there

    def for_cases(self, by_node: Records) -> Records:
        """Each node's figure, repeated for each of its cases."""
        return np.repeat(by_node, np.diff(self.starts))

    def by_node(self, for_cases: Floats, combine: np.ufunc = np.add) -> Floats:
        """The figures of each node's cases, combined."""
        combined: Floats = combine.reduceat(for_cases, self.starts[:-1])
        return combined


class _Pending(NamedTuple):
    """New nodes, whose cases still lie among those of the level above."""

    first: int  # the index in the tree of nodes[0]
    nodes: Records
    spans: Records
    parent_rows: Codes
    parent_fractions: Floats
    parent_varies: Flags
    sketches: Sketches

    def part(self, start: int, stop: int) -> "_Pending":
        return self._replace(
            first=self.first + start,
            nodes=self.nodes[start:stop],
            spans=self.spans[start:stop],
            sketches=self.sketches.of(np.arange(start, stop)),
        )


def build(
    data: Dataset,
    table: Table,
    rows: Codes,
    choose_tests: Callable[[Level], Codes],
    originals: Records,
    sketched: Search | None = None,
) -> Tree:
    """A tree for these rows. `originals` are the nodes of the tree that it copies, if it does.

    `choose_tests` sets the tests in a level's nodes, and returns the members of all sets so far. If its
    search is `sketched`, the heirs among the nodes get sketches.
    """
    root, span = np.zeros(1, dtype=NODE), np.zeros(1, dtype=routing.SPAN)
    root["column"], span["high"] = LEAF, len(rows)
    classes = len(data.classes) or 1

    def no_sketches(node_count: int) -> Sketches:
        return Sketches.with_room(np.zeros(node_count, dtype=np.int64), len(data.inputs), classes)

    pending = [_Pending(0, root, span, rows, np.ones(len(rows)), table.sizes[:, None] > 1, no_sketches(1))]
    nodes, class_weights, node_count = [root], [], 1
    unit = target_unit(data)
    numbers = data.numbers / unit
    while pending:
        level, weighed = _gather(table, _pop_batch(pending, data.rows), classes)
        weighed["node"] += level.first
        class_weights.append(weighed)
        if data.domain.numeric:
            _set_means(level, numbers, unit)
        members = choose_tests(level)
        children, spans = _divide(table, level, members, originals)
        if len(children):
            level.nodes["first_child"] += node_count
            parents = Parents(
                level.starts, level.nodes["weight"].copy(), level.rows, level.fractions, level.sketches
            )
            sketches = hand_down(table, parents, spans, sketched) if sketched else no_sketches(len(spans))
            pending.append(
                _Pending(node_count, children, spans, level.rows, level.fractions, level.varies, sketches)
            )
            del parents
            nodes.append(children)
            node_count += len(children)
        del level  # frees its arrays before the next level's are made
    return Tree(_concatenate(nodes), table.splits, members, _concatenate(class_weights))


def refill(data: Dataset, tree: Tree, weights: Floats, visit: Callable[[Level], None] | None = None) -> Tree:
    """A copy with the same tests, whose figures come from sending all rows down with these weights.

    The nodes that were pruned away are gone, and a branch that a row takes for the first time gets a leaf.
    """

    def copy_tests(level: Level) -> Codes:
        origins = level.nodes["origin"]
        for field in ("column", "cut", "set_start", "set_stop"):
            level.nodes[field] = tree.nodes[field][origins]
        level.nodes["column"][origins == NO_NODE] = LEAF
        if visit is not None:
            visit(level)
        return tree.members

    all_rows = np.arange(data.rows, dtype=np.int32)
    return build(data, Table.of(data, tree.splits, weights), all_rows, copy_tests, originals=tree.nodes)


def _pop_batch(pending: list[_Pending], table_rows: int) -> _Pending:
    """Takes as many of the newest nodes as a batch holds, and at least one."""
    newest = pending.pop()
    by_cases = int(np.searchsorted(_case_ends(newest.spans), max(table_rows, _BATCH_CASES), side="right"))
    by_tests = _BATCH_TESTS // (len(newest.parent_varies) + 1)
    size = max(min(by_cases, by_tests), 1)
    if size >= len(newest.nodes):
        return newest
    pending.append(newest.part(size, len(newest.nodes)))
    return newest.part(0, size)


def _case_ends(spans: Records) -> Indices:
    return np.cumsum(spans["high"] - spans["low"] + spans["blank_high"] - spans["blank_low"])


def _gather(table: Table, batch: _Pending, classes: int) -> tuple[Level, Records]:
    """The batch with cases of its own, and the weights of its nodes' classes."""
    starts = np.concatenate([[0], _case_ends(batch.spans)])
    case_count, node_count = int(starts[-1]), len(batch.nodes)
    level = Level(
        first=batch.first,
        nodes=batch.nodes,
        starts=starts,
        rows=np.empty(case_count, dtype=np.int32),
        fractions=np.empty(case_count),
        weights=np.empty(case_count),
        labels=np.empty(case_count, dtype=np.int32),
        class_counts=np.empty(node_count, dtype=np.int32),
        classes=np.empty(0, dtype=np.int32),
        sketches=batch.sketches,
        varies=batch.parent_varies.take(batch.spans["parent"], axis=1),
    )
    routing.gather(batch.spans, batch.parent_rows, batch.parent_fractions, level.rows, level.fractions)
    class_weights = np.empty(min(case_count, node_count * classes), dtype=CLASS_WEIGHT)
    filled = routing.tally(
        table,
        nodes=level.nodes,
        starts=level.starts,
        rows=level.rows,
        fractions=level.fractions,
        weights=level.weights,
        labels=level.labels,
        class_counts=level.class_counts,
        class_weights=class_weights,
        local_label=np.full(classes, -1, dtype=np.int32),
    )
    level.classes = class_weights["label"][:filled].copy()
    return level, class_weights[:filled].copy()


def _set_means(level: Level, numbers: Floats, unit: float) -> None:
    """Sets the nodes' means and squared errors. A node without weight keeps its parent's mean."""
    nodes, values = level.nodes, numbers[level.rows]
    # Measured from one of its own values, a node whose values are all equal comes out exact.
    base = values[level.starts[:-1]]
    offsets = values - level.for_cases(base)
    has_weight = nodes["weight"] > 0
    mean_offset = level.by_node(level.weights * offsets) / np.where(has_weight, nodes["weight"], 1)
    nodes["mean"] = np.where(has_weight, (base + mean_offset) * unit, nodes["mean"])
    nodes["errors"] = level.by_node(level.weights * (offsets - level.for_cases(mean_offset)) ** 2)


def _divide(table: Table, level: Level, members: Codes, originals: Records) -> tuple[Records, Records]:
    """The children of the level's nodes, and their spans."""
    tested = level.nodes["column"][level.nodes["column"] != LEAF]
    branches = np.where(table.splits[tested] == Split.EACH, table.sizes[tested], 2)
    most = min(int(branches.sum()), len(level.rows))
    children, spans = np.zeros(most, dtype=NODE), np.empty(most, dtype=routing.SPAN)
    made = routing.divide(
        table,
        nodes=level.nodes,
        starts=level.starts,
        members=members,
        cases=routing.sorter_for(table, level.rows, level.fractions),
        originals=originals,
        children=children,
        spans=spans,
    )
    return children[:made], spans[:made]


def _concatenate(parts: list[Records]) -> Records:
    """Joins them as bytes, which is many times faster than NumPy's way, field by field."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
