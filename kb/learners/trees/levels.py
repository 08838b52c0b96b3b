"""Building a tree from the top, many nodes at a time, with the tests chosen by the caller."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kb.learners.dataset import Codes, Dataset, Floats
from kb.learners.trees import routing
from kb.learners.trees.tree import EACH, LEAF, NODE, TOTAL, Flags, Positions, Records, Tree, unit_of

# Shared cases multiply on the way down, so a level is taken in batches: of at most the table's rows
# (or this many cases), and of this many nodes times columns.
_CASES, _CELLS = 1 << 17, 1 << 19


@dataclass
class Level:
    """Some nodes of one depth. Node i has the cases from starts[i] to starts[i + 1]."""

    nodes: Records
    starts: Positions
    rows: Codes
    fractions: Floats
    weights: Floats
    labels: Codes  # numbered from 0 within each node
    widths: Codes  # how many classes each node has
    live: Flags  # [column, node]: whether the column may still have two values there

    def for_cases(self, by_node: Records) -> Records:
        return np.repeat(by_node, np.diff(self.starts))

    def by_node(self, for_cases: Floats, combine: np.ufunc = np.add) -> Floats:
        combined: Floats = combine.reduceat(for_cases, self.starts[:-1])
        return combined


class _Waiting(NamedTuple):
    """New nodes, numbered from `first`, whose cases still lie among their parents'."""

    first: int
    nodes: Records
    spans: Records
    rows: Codes
    fractions: Floats
    live: Flags


def build(
    data: Dataset, table: routing.Table, rows: Codes, choose: Callable[[Level], Codes], originals: Records
) -> tuple[Records, Records]:
    """The nodes and their class totals. `choose` sets a level's tests and gives the members they refer to."""
    root, span = np.zeros(1, dtype=NODE), np.array([(0, len(rows), 0, 0, 0, 1.0)], dtype=routing.SPAN)
    root["column"] = LEAF
    waiting = [_Waiting(0, root, span, rows, np.ones(len(rows)), table.sizes[:, None] > 1)]
    nodes, totals, made = [root], [], 1
    unit = unit_of(data.numbers)
    numbers = data.numbers / unit
    while waiting:
        first = waiting[-1].first
        level, found = _gather(table, _next_batch(waiting, max(data.rows, _CASES)), len(data.classes) or 1)
        found["node"] += first
        totals.append(found)
        if data.domain.numeric:
            _average(level, numbers, unit)
        members = choose(level)
        children, spans = _divide(table, level, members, originals)
        if len(children):
            level.nodes["first"] += made
            children["parent"] = spans["parent"] + first
            waiting.append(_Waiting(made, children, spans, level.rows, level.fractions, level.live))
            nodes.append(children)
            made += len(children)
        del level  # or its arrays would lie beside the next one's
    return _joined(nodes), _joined(totals)


def refill(data: Dataset, tree: Tree, weights: Floats, visit: Callable[[Level], None] | None = None) -> Tree:
    """A copy without the parts cut off, its figures taken from all rows with these weights."""

    def copy_tests(level: Level) -> Codes:
        origins = level.nodes["origin"]
        for field in ("column", "cut", "start", "stop"):
            level.nodes[field] = tree.nodes[field][origins]
        level.nodes["column"][origins == LEAF] = LEAF
        if visit is not None:
            visit(level)
        return tree.members

    table = routing.Table(data.codes, data.sizes, tree.kinds, data.y, weights)
    nodes, totals = build(data, table, np.arange(data.rows, dtype=np.int32), copy_tests, tree.nodes)
    return Tree(nodes, tree.kinds, tree.members, totals)


def _next_batch(waiting: list[_Waiting], cases: int) -> _Waiting:
    whole = waiting.pop()
    size = min(int(np.searchsorted(_ends(whole.spans), cases, side="right")), _CELLS // (len(whole.live) + 1))
    size = max(size, 1)
    if size >= len(whole.nodes):
        return whole
    waiting.append(
        whole._replace(first=whole.first + size, nodes=whole.nodes[size:], spans=whole.spans[size:])
    )
    return whole._replace(nodes=whole.nodes[:size], spans=whole.spans[:size])


def _ends(spans: Records) -> Positions:
    return np.cumsum(spans["high"] - spans["low"] + spans["blank_high"] - spans["blank_low"])


def _gather(table: routing.Table, batch: _Waiting, classes: int) -> tuple[Level, Records]:
    starts = np.concatenate([[0], _ends(batch.spans)])
    size, count = int(starts[-1]), len(batch.nodes)
    rows, labels, widths = (np.empty(length, dtype=np.int32) for length in (size, size, count))
    fractions, weights = np.empty(size), np.empty(size)
    totals, slots = np.empty(min(size, count * classes), dtype=TOTAL), np.full(classes, -1, dtype=np.int32)
    routing.gather(batch.rows, batch.fractions, batch.spans, rows, fractions)
    made = routing.tally(table, batch.nodes, starts, rows, fractions, labels, weights, widths, totals, slots)
    live = batch.live.take(batch.spans["parent"], axis=1)
    return Level(batch.nodes, starts, rows, fractions, weights, labels, widths, live), totals[:made].copy()


def _average(level: Level, numbers: Floats, unit: float) -> None:
    """Sets means and squared errors. A node without weight keeps its parent's mean."""
    nodes, values = level.nodes, numbers[level.rows]
    first = values[level.starts[:-1]]  # measured from a value of its own, an even node comes out exact
    offsets, weighed = values - level.for_cases(first), nodes["weight"] > 0
    shift = level.by_node(level.weights * offsets) / np.where(weighed, nodes["weight"], 1)
    nodes["mean"] = np.where(weighed, (first + shift) * unit, nodes["mean"])
    nodes["errors"] = level.by_node(level.weights * (offsets - level.for_cases(shift)) ** 2)


def _divide(
    table: routing.Table, level: Level, members: Codes, originals: Records
) -> tuple[Records, Records]:
    columns = level.nodes["column"][level.nodes["column"] != LEAF]
    most = min(int(np.where(table.kinds[columns] == EACH, table.sizes[columns], 2).sum()), len(level.rows))
    children, spans = np.zeros(most, dtype=NODE), np.empty(most, dtype=routing.SPAN)
    cases = routing.sorter(table, level.rows, level.fractions)
    made = routing.divide(table, level.nodes, level.starts, members, cases, originals, children, spans)
    return children[:made], spans[:made]


def _joined(parts: list[Records]) -> Records:
    """Joined as bytes, which is many times faster than field by field."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
