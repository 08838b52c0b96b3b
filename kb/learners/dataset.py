"""A training table as the learners see it: every column encoded once, as exact ranks."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kb.arrays import Codes, Flags, Floats
from kb.learners.thresholds import readable_threshold
from kb.model import Body, Compare, Counts, Decision, Domain, Input, Policy
from kb.model.decision import shown_counts
from kb.tables.columns import MISSING as MISSING
from kb.tables.columns import Unit
from kb.tables.weighting import repeats_in

_LEAST_CLASS_FACTOR = 1e-9  # of the largest; learners count on positive weights


@dataclass(frozen=True)
class Dataset:
    """The rows to learn from. All arrays are C-contiguous and writable, so that each kernel compiles once."""

    inputs: tuple[Input, ...]
    codes: Codes  # [input, row]: the rank among `levels`, the position in the declared set, or MISSING
    levels: tuple[Floats, ...]  # each number's distinct values, ascending; empty for a category
    target: str
    domain: Domain  # of the target: a SET of classes, or a NUMBER
    quoted: bool  # the labels were text
    y: Codes  # each row's class; zeros for a numeric target
    numbers: Floats  # each row's numeric target; empty for classes
    row_weights: Floats  # what each row counts for in `[counts]`; all positive
    weights: Floats  # what each row counts for in learning: row weights with balancing and costs applied
    costs: Floats | None  # [actual, predicted]
    protected: tuple[Input, ...] = ()  # declared in the file, and hidden from the learner
    units: Mapping[str, Unit] = field(default_factory=dict)  # of the percentages and durations, by name

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.domain.values

    @cached_property
    def numeric(self) -> Flags:
        """Which inputs are numbers or dates."""
        return np.array([column.domain.numeric for column in self.inputs], dtype=np.bool_)

    @cached_property
    def ordered(self) -> Flags:
        """Which inputs are tested by bounds: numbers, dates, and categories with a declared order."""
        return self.numeric | np.array([column.domain.ordered for column in self.inputs], dtype=np.bool_)

    @cached_property
    def sizes(self) -> Codes:
        """How many codes each input has."""
        pairs = zip(self.inputs, self.levels, strict=True)
        sizes = [len(levels) or len(column.domain.values) for column, levels in pairs]
        return np.array(sizes, dtype=np.int32)

    @cached_property
    def repeats(self) -> Floats:
        """How many observations each row stands for."""
        return repeats_in(self.row_weights)

    @cached_property
    def cost_shares(self) -> Floats:
        """[actual, predicted]: each mistake's share of its class's costs. `weights` hold their sum."""
        assert self.costs is not None
        sums = self.costs.sum(axis=1, keepdims=True)
        shares: Floats = self.costs / np.where(sums > 0, sums, 1)
        return shares

    def take(self, rows: NDArray[np.intp]) -> "Dataset":
        """Some of the rows, with the same codes."""
        return replace(
            self,
            codes=self.codes.take(rows, axis=1),
            y=self.y[rows],
            numbers=self.numbers[rows] if self.domain.numeric else self.numbers,
            row_weights=self.row_weights[rows],
            weights=self.weights[rows],
        )

    def bound(self, column: int, below: int, above: int, upper: bool = True) -> Compare:
        """`x <= t`, or `x > t`, with a short t between the levels of rank `below` and `above`."""
        tested, levels = self.inputs[column], self.levels[column]
        unit = self.units.get(tested.name)
        threshold = readable_threshold(float(levels[below]), float(levels[above]), tested.domain, unit)
        return Compare(tested.name, "<=" if upper else ">", threshold)

    def counts(self, totals: Floats, conclusion: str | None = None) -> Counts:
        """Totals by class as a rule shows them: to two decimals, in class order, without the zeros."""
        return shown_counts(self.classes, totals.tolist(), conclusion)

    def decision(self, body: Body, policy: Policy) -> Decision:
        return Decision(
            self.target, self.domain, body, policy, quoted=self.quoted and not self.domain.numeric
        )


def cost_factors(costs: Floats) -> Floats:
    """By class, what its rows' weights are scaled by: the cost of missing it."""
    sums = costs.sum(axis=1)
    factors: Floats = np.maximum(sums, sums.max() * _LEAST_CLASS_FACTOR)
    return factors
