"""Exact inference in a Bayesian network for many rows at once, by variable elimination."""

import heapq
import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.learners.dataset import Floats
from kb.model import KbError

States = NDArray[np.intp]  # [node, row]; -1 where unknown
MAX_CELLS = 20_000_000  # of one table that inference makes
_BATCH_CELLS = 1_000_000
_MAX_AXES = 30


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
        complete = (np.delete(states, node, axis=0) >= 0).all(axis=0)
        waiting = [rows for rows in (np.flatnonzero(complete), np.flatnonzero(~complete)) if len(rows)]
        while waiting:
            rows = waiting.pop()
            here = states[:, rows]
            relevant = self._with_ancestors({node, *np.flatnonzero((here >= 0).any(axis=1)).tolist()})
            hidden = {node, *np.flatnonzero((here < 0).any(axis=1)).tolist()} & relevant
            order, cells = self._order(relevant, hidden, node)
            if len(rows) > 1 and cells * len(rows) > _BATCH_CELLS:  # fewer rows have fewer blanks, too
                waiting += np.array_split(rows, min(len(rows), 8))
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

    def _order(self, relevant: set[int], hidden: set[int], kept: int) -> tuple[list[int], int]:
        """Always the node whose removal makes the smallest table; and the size of the largest such table."""
        linked = {node: {node} for node in hidden}
        for factor in (self.factors[node] for node in relevant):
            for node in hidden.intersection(factor.nodes):
                linked[node] |= hidden.intersection(factor.nodes)

        def cells(node: int) -> int:
            return math.prod(self.sizes[n] for n in linked[node]) if len(linked[node]) <= _MAX_AXES else 2**62

        heap = sorted((cells(node), node) for node in hidden - {kept})
        order, largest = [], self.sizes[kept]
        while heap and largest <= MAX_CELLS:
            size, node = heapq.heappop(heap)
            if node in linked and size == cells(node):
                order.append(node)
                largest, others = max(largest, size), linked.pop(node) - {node}
                for other in others:
                    linked[other] |= others
                    linked[other].remove(node)
                for other in others - {kept}:
                    heapq.heappush(heap, (cells(other), other))
        return order, largest

    def _eliminate(self, kept: int, states: States, relevant: Collection[int], order: list[int]) -> Floats:
        rank = {node: number for number, node in enumerate([*order, kept])}
        buckets: list[list[Factor]] = [[] for _ in rank]

        def put(factor: Factor) -> None:
            buckets[min((rank[node] for node in factor.nodes), default=-1)].append(factor)

        for nodes, table in (self.factors[node] for node in sorted(relevant)):
            known = [axis for axis, node in enumerate(nodes) if node not in rank]
            table = np.moveaxis(table, known, range(-len(known), 0))
            table = table[(..., *(states[nodes[axis]] for axis in known))] if known else table[..., None]
            put(Factor(tuple(node for node in nodes if node in rank), table))
        for node, bucket in zip(order, buckets, strict=False):
            possible = (np.arange(self.sizes[node])[:, None] == states[node]) | (states[node] < 0)
            nodes, table = _product([Factor((node,), possible.astype(np.float64)), *bucket])
            put(Factor(nodes[1:], table.sum(axis=0)))
        table = _product([Factor((kept,), np.ones((self.sizes[kept], states.shape[1]))), *buckets[-1]]).table
        return np.asarray(table / np.maximum(table.sum(axis=0), np.finfo(float).tiny))


def _product(factors: Sequence[Factor]) -> Factor:
    """Rescaled row by row as it grows, so that hundreds of small probabilities do not round to 0."""
    nodes = tuple(dict.fromkeys(node for factor in factors for node in factor.nodes))
    product = np.ones(1)
    for own, table in factors:
        table = table.transpose([*(own.index(node) for node in nodes if node in own), len(own)])
        product = product * table[tuple(slice(None) if node in own else None for node in nodes)]
        product /= np.maximum(product.max(axis=tuple(range(len(nodes)))), np.finfo(float).tiny)
    return Factor(nodes, product)
