"""The rows that a decision is fitted to, and how wrong it is on each."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kb.arrays import Flags, Floats
from kb.engine.columns import EVERY_ROW, Integers, Rows, bound_columns
from kb.engine.counting import FOREIGN, actual_classes, actual_numbers
from kb.engine.facts import Reader
from kb.engine.record import Engine
from kb.engine.table import Batch, Decided
from kb.engine.written import with_spelling
from kb.language.printer import print_name
from kb.learners.softmax import log_losses
from kb.model import DataError, Decision, RuleFile, Value
from kb.model.spelling import did_you_mean, plural
from kb.tables.names import quoted
from kb.tables.weighting import Weighting

_MOST_NEW_CLASSES = 100  # with more, the column is unlikely to hold classes at all


@dataclass(frozen=True)
class Labelled:
    """The rows that have a label for one decision, and a weight above 0."""

    decision: Decision  # as it was when the labels were read
    table: pd.DataFrame
    classes: Integers  # zeros for a number
    numbers: Floats  # zeros for classes
    weights: Floats

    @classmethod
    def of(cls, decision: Decision, table: pd.DataFrame, column: str, weighting: Weighting) -> "Labelled":
        classes = actual_classes(decision, table, column)
        numbers = actual_numbers(decision, table, column) if decision.domain.numeric else np.zeros(len(table))
        if (classes < 0).all():
            raise DataError(f"no row has a value for {column!r}, so there is nothing to count")
        rows = cls(decision, table, classes, numbers, weighting.amounts(classes >= 0))
        usable = rows.weights > 0
        return rows if usable.all() else rows.take(usable)

    @property
    def decision_name(self) -> str:
        return self.decision.name

    def take(self, rows: Flags | Integers) -> "Labelled":
        return Labelled(
            self.decision, self.table.iloc[rows], self.classes[rows], self.numbers[rows], self.weights[rows]
        )

    def run(self, file: RuleFile, voters: bool = True) -> Batch:
        """Without `voters`, a vote does not say which rules fired, and is quicker."""
        return Batch(Engine(file), self.table, self.decision_name, rules=voters)

    def decide(self, file: RuleFile, voters: bool = True) -> Decided:
        return self.run(file, voters).decided[self.decision_name]

    def losses(self, file: RuleFile) -> Floats:
        """Each row's weighted loss: a mistake, a scorecard's log loss, or a number's squared error."""
        return self.losses_of(self.decide(file, voters=False))

    def losses_of(self, decided: Decided) -> Floats:
        if not decided.decision.traits.scorecard:
            return self.errors(self.answers(decided))
        own = self._positions_in(decided.decision)[self.classes]
        shares = decided.shares()[np.arange(len(own)), own]
        return self.weights * log_losses(np.where(own < 0, 0, shares))

    def answers(self, decided: Decided) -> Floats:
        """Each row's decided number, or the position of its class; NaN without a decision."""
        return np.array([self.answer(each.fact) for each in decided.outcomes])[decided.numbers]

    def answer(self, value: Value | None) -> float:
        if value is None:
            return math.nan
        return float(self.decision.rank[value] if isinstance(value, str) else value)

    def errors(self, answers: Floats | float, rows: Rows = EVERY_ROW) -> Floats:
        """The weighted loss of these answers for these rows."""
        if not self.decision.domain.numeric:
            return np.where(answers == self.classes[rows], 0.0, self.weights[rows])
        errors = answers - self.numbers[rows]
        squares: Floats = np.where(np.isnan(errors), self._undecided_error, errors) ** 2
        return self.weights[rows] * squares

    @cached_property
    def _undecided_error(self) -> float:
        """No decision is worse than any answer within the labels' range, or 0."""
        return float(np.abs(self.numbers).max() + np.ptp(self.numbers) + 1)

    def _positions_in(self, other: Decision) -> Integers:
        """Where each class stands, or -1. An edit can reorder classes that the file does not list."""
        return np.array([other.rank.get(name, -1) for name in self.decision.classes])

    def total_loss(self, file: RuleFile) -> float:
        return float(self.losses(file).sum())


def with_classes_of(decision: Decision, table: pd.DataFrame, column: str, widen: bool) -> Decision:
    """The decision with every class in the table. Counts that left one out would overstate confidence.

    A declared list of classes grows only with `widen`; otherwise a new class is an error.
    """
    foreign = actual_classes(decision, table, column) == FOREIGN
    if not foreign.any():
        return decision
    reader = Reader(column, decision.domain)
    labels = with_spelling(bound_columns(table, [column])[column])
    new = sorted({str(reader.read(label)) for label in labels[foreign].unique()})
    if len(new) > _MOST_NEW_CLASSES and not decision.declared:
        raise DataError(
            f"{column!r} has {len(new):,} more values, too many for classes; if it is a number, "
            f"put DECIDE {print_name(decision.name)}: NUMBER above its rules"
        )
    if (decision.declared and not widen) or len(new) > _MOST_NEW_CLASSES:
        raise DataError(
            f"{column!r} is {quoted(new)} in {plural(int(foreign.sum()), 'row')}, which is no declared class"
            + (did_you_mean(new[0], decision.classes) or "; add it to the DECIDE line, or remove those rows")
        )
    return replace(decision, domain=replace(decision.domain, values=(*decision.classes, *new)))
