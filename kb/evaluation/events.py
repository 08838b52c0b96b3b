"""Which rows have the class that matters: the default, the fraud, the customer who left."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kb.arrays import Flags, Floats
from kb.engine.columns import Integers
from kb.evaluation.statistics import effective_rows, wilson_interval
from kb.model import DataError, OptionError
from kb.model.spelling import Vocabulary, spell_label, unknown_choice
from kb.tables.weighting import repeats_in


@dataclass(frozen=True)
class Rate:
    """How often the positive class occurs among some rows.

    Attributes:
        name: Which rows they are.
        rows: How many there are.
        positives: How many of them have the positive class.
        rate: Those as a share; None without rows.
        interval: Its 95% interval.
    """

    name: str
    rows: float
    positives: float
    rate: float | None
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Events:
    """The arrays have an entry for each row of the table. A row that does not count has weight 0."""

    name: str  # of the positive class
    positive: Flags
    weights: Floats
    repeats: Floats

    @classmethod
    def of(
        cls, actual: Integers, classes: Sequence[str], known: int, weights: Floats, positive: object
    ) -> "Events":
        """By default the positive class is the rarest that has rows, and of two as rare the later.

        The first `known` classes are the decision's. Any others are likely to be slips, so they come last.
        """
        totals = np.bincount(np.maximum(actual, 0), weights, len(classes))
        if positive is None:
            number = min(np.flatnonzero(totals)[::-1].tolist(), key=lambda n: (n >= known, totals[n]))
        else:
            found = Vocabulary(classes).find(spell_label(positive))
            if found is None:
                raise OptionError(f"positive: {unknown_choice('class', spell_label(positive), classes)}")
            number = classes.index(found)
            if not totals[number]:
                raise DataError(f"no row of the table has the positive class {found!r}")
        return cls(classes[number], actual == number, weights, repeats_in(weights))

    def rate(self, name: str, among: Flags) -> Rate:
        rows = np.flatnonzero(among & (self.weights > 0))
        if not len(rows):
            return Rate(name, 0.0, 0.0, None, None)
        weights = self.weights[rows]
        total, positives = float(weights.sum()), float(weights[self.positive[rows]].sum())
        interval = wilson_interval(positives / total, effective_rows(weights, self.repeats[rows]))
        return Rate(name, total, positives, positives / total, interval)
