"""Finds the rows that may be among a query's nearest, with all that tie. Exact distances then decide."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kb.scoring.distances import Indices, Points

_WIDE = 48  # a category with more values is compared directly, not through a column for each value
_TREE_INPUTS = 10  # with more, a k-d tree visits most of the rows anyway
_TREE_PAIRS = 30_000_000  # with fewer, a scan is over before a tree is built
_TREE_ROWS_PER_NEIGHBOUR = 20  # with fewer, a tree passes over too little
_TREE_BATCH_PAIRS = 200_000
# A scan takes enough queries at a time to repay reading every row's coordinates, within about 100 MB.
_SCAN_PAIRS, _MOST_SCAN_PAIRS = 2_000_000, 25_000_000
_LEAST_SCAN_QUERIES, _MOST_SCAN_QUERIES = 16, 4096
_VALUES_IN_USE = 0.25  # the share of the categories' values that a batch of like queries tends to have
_WORTH_SKIPPING = 2 / 3  # if a batch uses a smaller share of the coordinates, the others are left out


class Neighbours:
    """The constants above, and the sizes of groups, affect only the speed."""

    def __init__(self, points: Points, sizes: Sequence[int]) -> None:
        self.points = points
        self.rows = points.numbers.shape[1]
        self._narrow = [(column, size) for column, size in enumerate(sizes) if size <= _WIDE]
        self._wide = [column for column, size in enumerate(sizes) if size > _WIDE]
        self.indexable = not self._wide and 0 < len(points.numbers) + len(sizes) <= _TREE_INPUTS
        self._layouts: dict[int, tuple[NDArray[np.float32], NDArray[np.int32]]] = {}

    def quickest_order(self, queries: Points) -> Indices:
        """Like with like. A scan skips the values that no query of its batch has."""
        keys = [queries.codes[column] for column, _ in self._narrow]
        keys.sort(key=lambda codes: np.count_nonzero(np.bincount(codes[:_LEAST_SCAN_QUERIES])))
        return np.lexsort(keys) if keys else np.arange(queries.numbers.shape[1])

    def candidates(self, queries: Points, k: int) -> Iterator[tuple[slice, Indices, Indices]]:
        """For each batch of queries, pairs of a query (counted within the batch) and a row."""
        count, k = queries.numbers.shape[1], min(k, self.rows)
        if self.indexable and count * self.rows > _TREE_PAIRS and _TREE_ROWS_PER_NEIGHBOUR * k < self.rows:
            search, step = self._look_up, max(_TREE_BATCH_PAIRS // k, 1)
        else:
            search, step = self._scan, self._queries_per_scan()
        for start in range(0, count, step):
            batch = slice(start, min(start + step, count))
            yield batch, *search(queries.take(batch), k)

    def _queries_per_scan(self) -> int:
        width = len(self.points.numbers) + _VALUES_IN_USE * sum(size for _, size in self._narrow)
        to_repay_reading = min(int(2 * width), _MOST_SCAN_PAIRS // self.rows)
        return min(max(_SCAN_PAIRS // self.rows, to_repay_reading, _LEAST_SCAN_QUERIES), _MOST_SCAN_QUERIES)

    def _indicators(self, points: Points) -> list[NDArray[np.bool_]]:
        return [np.arange(size)[:, None] == points.codes[column] for column, size in self._narrow]

    def _coordinates(self, points: Points) -> NDArray[np.float64]:
        """[row, axis]. Two categories differ in two indicators, which together must add 1."""
        return np.vstack([points.numbers, *(flags * 0.5**0.5 for flags in self._indicators(points))]).T

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self._coordinates(self.points), balanced_tree=False, leafsize=24)

    def _look_up(self, queries: Points, k: int) -> tuple[Indices, Indices]:
        """Asks the tree for a few more than k, and again for more wherever a tie may run on."""
        coordinates, found_queries, found_rows = self._coordinates(queries), [], []
        waiting, wanted = np.arange(len(coordinates)), k + 1 + k // 4
        while len(waiting):
            distances, rows = self._tree.query(coordinates[waiting], wanted, workers=-1)
            near = distances <= distances[:, k - 1 : k] * (1 + 1e-8)
            done = ~near[:, -1] | (wanted == self.rows)
            asked, places = np.nonzero(near & done[:, None])
            found_queries.append(waiting[asked])
            found_rows.append(rows[asked, places])
            waiting, wanted = waiting[~done], min(4 * wanted, self.rows)
        return np.concatenate(found_queries), np.concatenate(found_rows)

    def _scan(self, queries: Points, k: int) -> tuple[Indices, Indices]:
        """Compares all pairs by one matrix product, in single precision.

        A pair's *key* is its squared distance, less what depends on the query alone: |row|² - 2 query·row -
        the categories that match. The rows are dealt into groups. The k-th least of the groups' least keys
        bounds the k-th least key, so only the groups within that bound are opened.
        """
        count, group_size = queries.numbers.shape[1], self._group_size(k)
        right, wide_codes = self._layout(group_size)
        left = np.vstack([queries.numbers, *self._indicators(queries), np.ones(count)], dtype=np.float32)
        if (used := left.any(axis=1)).mean() < _WORTH_SKIPPING:
            left, right = left[used], right[used]
        keys = left.T @ right
        for query_codes, row_codes in zip(queries.codes[self._wide], wide_codes, strict=True):
            keys -= query_codes[:, None] == row_codes
        keys = keys.reshape(count, group_size, -1)  # [query, member, group]
        minima = keys.min(axis=1)
        bound = np.partition(minima, k - 1, axis=1)[:, k - 1].astype(np.float64)
        magnitude = 4 * np.square(queries.numbers).sum(axis=0) + 2 * np.abs(bound) + 3 * len(queries.codes)
        bound += 2e-7 * (len(left) + 8) * magnitude + 1e-30  # the most that rounding can have done
        asked, groups = np.nonzero(minima <= bound[:, None])
        pairs, members = np.nonzero(keys[asked, :, groups] <= bound[asked, None])
        return asked[pairs], members * minima.shape[1] + groups[pairs]

    def _group_size(self, k: int) -> int:
        """The bound is tight only if there are several times as many groups as neighbours."""
        for size, groups_per_neighbour in ((32, 8), (8, 4)):
            if self.rows >= size * groups_per_neighbour * k:
                return size
        return 1

    def _layout(self, group_size: int) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
        """The right side of the product, and the codes of the wide categories, padded to whole groups."""
        if group_size not in self._layouts:
            numbers, padding = self.points.numbers, ((0, 0), (0, -self.rows % group_size))
            matches = [-flags.astype(np.int8) for flags in self._indicators(self.points)]
            squared_norms = np.square(numbers).sum(axis=0)
            right = np.pad(np.vstack([-2 * numbers, *matches, squared_norms], dtype=np.float32), padding)
            right[-1, self.rows :] = 1e38  # the padding is never near
            self._layouts[group_size] = right, np.pad(self.points.codes[self._wide], padding)
        return self._layouts[group_size]
