"""Which way a card's points may step along an ordered input.

A threshold in a rule is a *step*: the points of the rule's class rise or fall there. A step up closely
followed by a step down would make the card jump, so each step blocks the opposite ones near it. A direction
that the user asked for blocks the opposite steps all along its input.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kb.learners.dataset import Dataset
from kb.learners.points.binning import BLANK, BinnedTable, Offsets, Tests
from kb.learners.points.requirements import Directions

FALLS, RISES = 0, 1
Blocks = NDArray[np.int32]  # [FALLS or RISES, bin of any column]: how many things forbid a step after it

# The width of a band between two steps is its share of the input's bins, plus its share of each class's rows.
_NARROWEST_BAND = 0.25


@dataclass(frozen=True)
class Shape:
    offsets: list[int]  # as in a histogram
    near: Offsets  # by bin of any column: the first cut too near to its own, and the one past the last
    given: Blocks  # by class first: what the user's directions block

    @classmethod
    def of(cls, table: BinnedTable, data: Dataset, directions: Directions) -> "Shape":
        positive, rising = directions
        offsets, shares = table.offsets.tolist(), data.weights / np.bincount(data.y, data.weights)[data.y]
        near = np.zeros((offsets[-1], 2), np.int64)
        given = np.zeros((len(data.classes), 2, offsets[-1]), np.int32)
        for column in np.flatnonzero(table.ordered).tolist():
            start, end = offsets[column : column + 2]
            below = np.bincount(table.columns[column, : data.rows], shares, end - start).cumsum()
            below += np.arange(end - start) / (end - start - 1)
            near[start:end, 0] = start + below.searchsorted(below - _NARROWEST_BAND, "right").clip(1)
            near[start:end, 1] = start + below.searchsorted(below + _NARROWEST_BAND, "left")
            if column in rising:  # a class's chance rises if its points do, and if those of the others fall
                for label, blocks in enumerate(given):
                    blocks[FALLS if rising[column] == (label == positive) else RISES, start + 1 : end] = 1
        return cls(offsets, near, given)

    def add(self, blocks: Blocks, tests: Tests, sign: float, times: int = 1) -> None:
        """Blocks what lies too near the steps of a rule whose points have this sign; -1 times undoes that."""
        for direction, at in self._steps(tests, sign):
            first, end = self.near[at].tolist()
            blocks[1 - direction, first:end] += times
            blocks[1 - direction, at] -= times  # no row lies between two steps at one place

    def allows(self, blocks: Blocks, tests: Tests, sign: float) -> bool:
        return not any(blocks[step] for step in self._steps(tests, sign))

    def _steps(self, tests: Tests, sign: float) -> list[tuple[int, int]]:
        """The direction and the bin of each threshold."""
        return [
            (FALLS if test.is_upper_bound == (sign > 0) else RISES, self.offsets[test.column] + test.cut)
            for test in tests
            if test.cut != BLANK
        ]
