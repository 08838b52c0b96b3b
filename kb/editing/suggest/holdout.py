"""Divides the rows into those that edits are found on, and those that they are measured on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kb.arrays import Floats
from kb.editing.labels import Labelled
from kb.tables.weighting import repeats_in

FEWEST_ROWS = 30  # with fewer, none can be spared
_HELD_SHARE = 0.4


@dataclass(frozen=True)
class Holdout:
    rows: Labelled
    finding: Floats  # each row's weight in the search
    measuring: Floats  # and in the measurement
    divided: bool  # if not, every row serves for both

    @classmethod
    def of(cls, rows: Labelled, losses: Floats, random: np.random.Generator) -> "Holdout":
        """Each part gets its share of every class's mistakes, so that even a few show in both.

        A row that stands for several is divided as those would be by lot.
        """
        repeats, count = repeats_in(rows.weights), len(losses)
        held = np.empty(count)
        in_line = np.lexsort((random.random(count), losses, rows.classes))
        held[in_line] = np.diff(np.floor(np.arange(count + 1) * _HELD_SHARE + random.random()))
        held[repeats > 1] = random.binomial(repeats[repeats > 1].astype(np.int64), _HELD_SHARE)
        if repeats.sum() < FEWEST_ROWS or not 0 < held.sum() < repeats.sum():
            return cls(rows, rows.weights, rows.weights, divided=False)
        each = rows.weights / repeats
        return cls(rows, each * (repeats - held), each * held, divided=True)

    @cached_property
    def held(self) -> Labelled:
        return replace(self.rows, weights=self.measuring).take(self.measuring > 0)
