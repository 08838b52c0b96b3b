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
_GROUP = 32


class Neighbours:
    def __init__(self, points: Points, sizes: Sequence[int]) -> None:
        self.points = points
        self.rows = points.numbers.shape[1]
        self._narrow = [(column, size) for column, size in enumerate(sizes) if size <= _WIDE]
        self._wide = [column for column, size in enumerate(sizes) if size > _WIDE]
        self.indexable = not self._wide and 0 < len(points.numbers) + len(sizes) <= _TREE_INPUTS
        self._layouts: dict[int, tuple[NDArray[np.float32], NDArray[np.int32]]] = {}

    def candidates(self, queries: Points, k: int) -> Iterator[tuple[slice, Indices, Indices]]:
        """For each batch of queries, pairs of a query (counted within the batch) and a row."""
        count, k = queries.numbers.shape[1], min(k, self.rows)
        indexed = self.indexable and count * self.rows > _TREE_PAIRS and 20 * k < self.rows
        step = max(200_000 // k, 1) if indexed else self._scan_step
        for start in range(0, count, step):
            batch = slice(start, min(start + step, count))
            yield batch, *(self._look_up if indexed else self._scan)(queries.take(batch), k)

    @property
    def _scan_step(self) -> int:
        """Enough queries to repay reading every row's coordinates, within about 100 MB."""
        width = len(self.points.numbers) + sum(size for _, size in self._narrow)
        return min(max(2_000_000 // self.rows, min(2 * width, 25_000_000 // self.rows), 16), 4096)

    def _indicators(self, points: Points) -> list[NDArray[np.bool_]]:
        return [np.arange(size)[:, None] == points.codes[column] for column, size in self._narrow]

    def _coordinates(self, points: Points) -> NDArray[np.float64]:
        return np.vstack([points.numbers, *(each * 0.5**0.5 for each in self._indicators(points))]).T

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self._coordinates(self.points), balanced_tree=False, leafsize=24)

    def _look_up(self, queries: Points, k: int) -> tuple[Indices, Indices]:
        coordinates, found = self._coordinates(queries), []
        waiting, wanted = np.arange(len(coordinates)), k + 1 + k // 4
        while len(waiting):
            distances, rows = self._tree.query(coordinates[waiting], wanted, workers=-1)
            near = distances <= distances[:, k - 1 : k] * (1 + 1e-8)
            done = ~near[:, -1] | (wanted == self.rows)  # otherwise a tie may run on
            asked, places = np.nonzero(near & done[:, None])
            found.append((waiting[asked], rows[asked, places]))
            waiting, wanted = waiting[~done], min(4 * wanted, self.rows)
        return np.concatenate([each for each, _ in found]), np.concatenate([each for _, each in found])

    def _layout(self, group: int) -> tuple[NDArray[np.float32], NDArray[np.int32]]:
        """The rows as the right side of a product that ranks them, padded to whole groups."""
        if group not in self._layouts:
            numbers, padding = self.points.numbers, ((0, 0), (0, -self.rows % group))
            parts: list[Any] = [
                -2 * numbers,
                *(-each.astype(np.int8) for each in self._indicators(self.points)),
            ]
            right = np.pad(np.vstack([*parts, np.square(numbers).sum(axis=0)], dtype=np.float32), padding)
            right[-1, self.rows :] = 1e38
            self._layouts[group] = right, np.pad(self.points.codes[self._wide], padding)
        return self._layouts[group]

    def _scan(self, queries: Points, k: int) -> tuple[Indices, Indices]:
        """Ranks all rows in single precision. The k-th least minimum of a group bounds the k-th distance."""
        group = _GROUP if self.rows >= 8 * _GROUP * k else 8 if self.rows >= 32 * k else 1
        right, wide = self._layout(group)
        count = queries.numbers.shape[1]
        left = np.vstack([queries.numbers, *self._indicators(queries), np.ones(count)], dtype=np.float32)
        ranks = left.T @ right
        for mine, theirs in zip(queries.codes[self._wide], wide, strict=True):
            ranks -= mine[:, None] == theirs
        ranks = ranks.reshape(count, group, -1)
        minima = ranks.min(axis=1)
        bound = np.partition(minima, k - 1, axis=1)[:, k - 1].astype(np.float64)
        magnitude = 4 * np.square(queries.numbers).sum(axis=0) + 2 * np.abs(bound) + 3 * len(queries.codes)
        bound += 2e-7 * (len(left) + 8) * magnitude + 1e-30  # the most that rounding can have done
        asked, groups = np.nonzero(minima <= bound[:, None])
        pairs, members = np.nonzero(ranks[asked, :, groups] <= bound[asked, None])
        return asked[pairs], members * minima.shape[1] + groups[pairs]
