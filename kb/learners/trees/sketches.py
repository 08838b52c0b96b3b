"""Ruling columns out of a node's search, by what the searches above it have seen.

On noise, the best cut by the Gini index peels off a few rows, and then a few more. So a large node is
followed by a long line of *heirs*, children that keep nearly all of their parent's cases, and searching each
afresh takes time in proportion to the line's length, which grows with the table.

An heir's search therefore leaves a *sketch* of each column that is cut: the weight of each class in a few
bins. The next heir takes its siblings' cases out of that. A cut between two bins then has an exact gain, and
those inside a bin have an upper bound. A column is searched only if its bound reaches the best exact gain,
so the tree is the same as without sketches.
"""

from typing import NamedTuple

import numpy as np

from kb.arrays import Codes, Flags, Floats
from kb.learners.jit import inner, lean_kernel, spread
from kb.learners.trees.tree import LOOSE_TIE, Indices, Records, Table

# These affect speed alone.
_HEIR_SHARE = 0.75  # of its parent's cases
_MOST_BINS_PER_ROOT = 6  # times the root of the cases; a bound then lies only a little too high
_LEAST_BINS_PER_ROOT = 1  # with fewer, bounds are too loose to rule much out
_CASES_PER_CELL = 6  # at least; the cells are the bins times the classes


class Sketches(NamedTuple):
    """Node i has the bins from starts[i] to starts[i] + sizes[i], which are none unless it is an heir."""

    starts: Indices
    sizes: Indices
    made: Flags  # [column, node]
    ruled_out: Flags  # [column, node]
    codes: Codes  # [column, bin, lowest or highest]; an empty bin repeats the highest code so far
    weights: Floats  # [column, bin, class]

    @classmethod
    def with_room(cls, sizes: Indices, columns: int, classes: int) -> "Sketches":
        bins = int(sizes.sum())
        made, ruled_out = np.zeros((2, columns, len(sizes)), dtype=np.bool_)
        codes, weights = np.empty((columns, bins, 2), dtype=np.int32), np.empty((columns, bins, classes))
        return cls(sizes.cumsum() - sizes, sizes, made, ruled_out, codes, weights)

    def of(self, nodes: Indices) -> "Sketches":
        """Those of some nodes. The bins are shared, and the flags are copies."""
        made, ruled_out = self.made.take(nodes, axis=1), self.ruled_out.take(nodes, axis=1)
        return Sketches(self.starts[nodes], self.sizes[nodes], made, ruled_out, self.codes, self.weights)


class Parents(NamedTuple):
    """A level that has been divided. Node i has the cases from starts[i] to starts[i + 1]."""

    starts: Indices
    weights: Floats  # by node
    rows: Codes
    fractions: Floats
    sketches: Sketches


class Search(NamedTuple):
    """What a bound must know of the search that it stands in for."""

    min_leaf: float
    least_fraction: float  # smaller cases are left out


def hand_down(table: Table, parents: Parents, spans: Records, search: Search) -> Sketches:
    """The sketches of the children with these spans."""
    columns, _, classes = parents.sketches.weights.shape
    cases, parent = spans["high"] - spans["low"], spans["parent"]
    is_heir = cases >= _HEIR_SHARE * np.diff(parents.starts)[parent]
    is_heir &= spans["blank_low"] == spans["blank_high"]  # a share of each blank would have to be taken out
    roots = np.sqrt(cases)
    most = np.minimum(_MOST_BINS_PER_ROOT * roots, cases / (_CASES_PER_CELL * classes))
    sizes = 1 << np.log2(most + 1).astype(np.int64)  # a power of two, so many heirs in a row have the same
    sizes *= is_heir & (sizes >= _LEAST_BINS_PER_ROOT * roots) & (sizes > 1)
    sketches = Sketches.with_room(sizes, columns, classes)
    heirs = np.flatnonzero((sizes > 0) & (sizes == parents.sketches.sizes[parent]))
    if not len(heirs):
        return sketches

    sketches.made[:, heirs] = parents.sketches.made[:, parent[heirs]]
    exact, bounds = np.zeros((columns, len(heirs))), np.full((columns, len(heirs)), np.inf)

    def work(own_columns: Codes) -> None:
        sums = np.empty((2, classes))
        _inherit(table, own_columns, parents, spans, heirs, sketches, search, sums, exact, bounds)

    spread(work, np.arange(columns, dtype=np.int32), effort=int(sizes[heirs].sum()) * columns)
    sketches.ruled_out[:, heirs] = bounds + LOOSE_TIE * parents.weights[parent[heirs]] < exact.max(axis=0)
    return sketches


@lean_kernel
def _inherit(
    table: Table,
    columns: Codes,
    parents: Parents,
    spans: Records,
    heirs: Indices,
    sketches: Sketches,
    search: Search,
    sums: Floats,
    exact: Floats,
    bounds: Floats,
) -> None:
    """Makes each heir's sketch from its parent's, and fills in its `_rises` by [column, place]."""
    for column in columns:
        for place in range(len(heirs)):
            heir = heirs[place]
            if not sketches.made[column, heir]:
                continue
            span, start, size = spans[heir], sketches.starts[heir], sketches.sizes[heir]
            parent, old = span["parent"], parents.sketches
            codes, weights = sketches.codes[column, start:], sketches.weights[column, start:]
            old_codes = old.codes[column, old.starts[parent] :]
            old_weights = old.weights[column, old.starts[parent] :]
            for own in range(size):
                codes[own, 0], codes[own, 1] = old_codes[own, 0], old_codes[own, 1]
                for label in range(weights.shape[1]):
                    weights[own, label] = old_weights[own, label]

            removed = 0.0
            for low, high in (
                (parents.starts[parent], span["low"]),
                (span["high"], parents.starts[parent + 1]),
            ):
                for case in range(np.uint64(low), np.uint64(high)):
                    row, fraction = np.uint32(parents.rows[case]), parents.fractions[case]
                    code = table.codes[column, row]
                    if code >= 0 and fraction >= search.least_fraction:
                        weight = fraction * table.weights[row]
                        weights[np.uint64(_bin_of(code, codes, size)), np.uint32(table.y[row])] -= weight
                        removed += weight
            if removed < _HEIR_SHARE * parents.weights[parent]:  # or rounding may have spoilt what is left
                exact[column, place], bounds[column, place] = _rises(
                    codes, weights, size, search.min_leaf, sums
                )


@inner
def _bin_of(code: int, codes: Codes, size: int) -> int:
    """The first bin that reaches up to the code. `size` is a power of two."""
    found, step = 0, size >> 1
    while step:
        found += step * (codes[np.uint64(found + step - 1), 1] < code)
        step >>= 1
    return found


@inner
def _rises(codes: Codes, weights: Floats, size: int, min_leaf: float, sums: Floats) -> tuple[float, float]:
    """The greatest rise in purity of a cut between bins, and a bound on that of any cut.

    A class's *excess* is its weight on the left, less what its share of the node would put there. The rise is
    the sum of the squared excesses, times 1 / left + 1 / right. Inside a bin, an excess is at its highest
    if the class comes first, and at its lowest if it comes last.
    """
    shares, excesses, classes = sums[0], sums[1], weights.shape[1]
    known = 0.0
    for label in range(classes):
        total = 0.0
        for own in range(size):
            total += weights[own, label]
        shares[label], excesses[label] = total, 0
        known += total
    if known < 2 * min_leaf * (1 - LOOSE_TIE):
        return 0.0, 0.0
    for label in range(classes):
        shares[label] /= known

    best = bound = left = 0.0
    scale_before = 1 / min_leaf + 1 / (known - min_leaf)
    for own in range(size):
        weight = squares = most_squares = 0.0
        for label in range(classes):
            weight += weights[own, label]
        for label in range(classes):
            highest = excesses[label] + weights[own, label] * (1 - shares[label])
            lowest = excesses[label] - (weight - weights[own, label]) * shares[label]
            most_squares += highest * highest if highest > -lowest else lowest * lowest
            excesses[label] += weights[own, label] - weight * shares[label]
            squares += excesses[label] * excesses[label]
        left += weight
        smaller = left if left < known - left else known - left
        side = smaller if smaller > min_leaf else min_leaf  # no cut may leave less
        scale = known / (side * (known - side))
        rise = most = squares * scale
        if smaller >= min_leaf and rise > best:
            best = rise
        if codes[own, 0] < codes[own, 1]:
            most = most_squares * (scale if scale > scale_before else scale_before)
        bound = most if most > bound else bound
        scale_before = scale
    return best, bound
