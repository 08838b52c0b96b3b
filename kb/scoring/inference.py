"""Exact inference in a Bayesian network for many rows at once, by variable elimination.

Dechter (1999). Bucket elimination: a unifying framework for reasoning. Artificial Intelligence 113.
"""

import heapq
import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.arrays import Floats
from kb.model import KbError

States = NDArray[np.intp]  # [node, row]
UNKNOWN = -1  # as a state
MAX_CELLS = 20_000_000  # of one table that inference makes
_BATCH_CELLS = 1_000_000  # of that table for all the rows of a batch; a larger batch is split,
_BATCH_PARTS = 8  # into this many
_TABLES_WAITING = 200  # each node summed out may leave a table waiting; with more, batches are smaller
_MAX_AXES = 30  # NumPy's arrays have only so many


class Factor(NamedTuple):
    nodes: tuple[int, ...]
    table: Floats  # an axis for each node; while eliminating, a last one for the rows


class Network:
    """Each node's table is a factor over its parents and then itself."""

    def __init__(self, factors: Sequence[Factor]) -> None:
        self.factors = factors
        self.sizes = [factor.table.shape[-1] for factor in factors]

    def posterior(self, node: int, states: States) -> Floats:
        """[row, state], whatever is known of `node` itself. All zeros where the evidence is impossible."""
        result = np.empty((states.shape[1], self.sizes[node]))
        complete = (np.delete(states, node, axis=0) != UNKNOWN).all(axis=0)
        waiting = [rows for rows in (np.flatnonzero(complete), np.flatnonzero(~complete)) if len(rows)]
        while waiting:
            rows = waiting.pop()
            here = states[:, rows]
            sometimes_known = np.flatnonzero((here != UNKNOWN).any(axis=1)).tolist()
            sometimes_unknown = np.flatnonzero((here == UNKNOWN).any(axis=1)).tolist()
            relevant = self._with_ancestors({node, *sometimes_known})
            hidden = {node, *sometimes_unknown} & relevant
            order, cells = self._elimination_order(relevant, hidden, node)
            batch_cells = cells * len(rows) * max(len(order) / _TABLES_WAITING, 1)
            if len(rows) > 1 and batch_cells > _BATCH_CELLS:  # fewer rows have fewer blanks, too
                waiting += np.array_split(rows, min(len(rows), _BATCH_PARTS))
            elif cells > MAX_CELLS:
                raise KbError("the network is too densely connected for exact inference with so many blanks")
            else:
                result[rows] = self._eliminate(node, here, relevant, order).T
        return result

    def _with_ancestors(self, nodes: set[int]) -> set[int]:
        """The other nodes sum to 1, and can be left out."""
        waiting = list(nodes)
        while waiting:
            fresh = set(self.factors[waiting.pop()].nodes) - nodes
            nodes |= fresh
            waiting += fresh
        return nodes

    def _elimination_order(self, relevant: set[int], hidden: set[int], kept: int) -> tuple[list[int], int]:
        """Always the node whose removal makes the smallest table; and the size of the largest such table."""
        linked = {node: {node} for node in hidden}
        for factor in (self.factors[node] for node in relevant):
            for node in hidden.intersection(factor.nodes):
                linked[node] |= hidden.intersection(factor.nodes)

        def cells(node: int) -> int:
            if len(linked[node]) > _MAX_AXES:
                return 2**62
            return math.prod(self.sizes[other] for other in linked[node])

        heap = sorted((cells(node), node) for node in hidden - {kept})
        order, largest = [], self.sizes[kept]
        while heap and largest <= MAX_CELLS:
            size, node = heapq.heappop(heap)
            if node in linked and size == cells(node):  # otherwise the entry is out of date
                order.append(node)
                largest = max(largest, size)
                others = linked.pop(node) - {node}
                for other in others:
                    linked[other] |= others
                    linked[other].remove(node)
                for other in others - {kept}:
                    heapq.heappush(heap, (cells(other), other))
        return order, largest

    def _eliminate(self, kept: int, states: States, relevant: Collection[int], order: list[int]) -> Floats:
        """[state, row]. Each factor waits in the bucket of the first of its nodes to be summed out."""
        rank = {node: number for number, node in enumerate([*order, kept])}
        buckets: dict[int, dict[tuple[int, ...], Factor]] = {node: {} for node in rank}

        def put(factor: Factor) -> None:
            """Factors over the same nodes are multiplied at once, or a wide table's would fill the memory."""
            bucket = buckets[min(factor.nodes, key=rank.__getitem__, default=kept)]
            alike = bucket.get(factor.nodes)
            bucket[factor.nodes] = factor if alike is None else _product([alike, factor])

        for node in sorted(relevant):
            put(_observed(self.factors[node], states, hidden=rank))
        for node in order:
            # A hidden node may still be known in some rows of the batch.
            possible = (np.arange(self.sizes[node])[:, None] == states[node]) | (states[node] == UNKNOWN)
            nodes, table = _product(
                [Factor((node,), possible.astype(np.float64)), *buckets.pop(node).values()]
            )
            put(Factor(nodes[1:], table.sum(axis=0)))
        uniform = Factor((kept,), np.ones((self.sizes[kept], states.shape[1])))
        table = _product([uniform, *buckets[kept].values()]).table
        return np.asarray(table / np.maximum(table.sum(axis=0), np.finfo(float).tiny))


def _observed(factor: Factor, states: States, hidden: Collection[int]) -> Factor:
    """The factor with the axes of its known nodes replaced by one for the rows."""
    known = [axis for axis, node in enumerate(factor.nodes) if node not in hidden]
    if not known:
        return Factor(factor.nodes, factor.table[..., None])
    known_last = np.moveaxis(factor.table, known, range(-len(known), 0))
    table = known_last[(..., *(states[factor.nodes[axis]] for axis in known))]
    return Factor(tuple(node for node in factor.nodes if node in hidden), table)


def _product(factors: Sequence[Factor]) -> Factor:
    """Rescaled row by row as it grows, so that hundreds of small probabilities do not round to 0."""
    nodes = tuple(dict.fromkeys(node for factor in factors for node in factor.nodes))
    product = np.ones(1)
    for own, table in factors:
        table = table.transpose([*(own.index(node) for node in nodes if node in own), len(own)])
        product = product * table[tuple(slice(None) if node in own else None for node in nodes)]
        product /= np.maximum(product.max(axis=tuple(range(len(nodes)))), np.finfo(float).tiny)
    return Factor(nodes, product)
