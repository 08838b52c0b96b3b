"""What one decision comes to over a table."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kb.engine.columns import Coded, Column, Integers
from kb.engine.grouping import group_rows
from kb.engine.outcome import Listed, Outcome
from kb.engine.typed import coded_texts, typed_lists, typed_numbers
from kb.engine.worked import Worked
from kb.model import Decision, Label, as_number


class Decided:
    """Row i comes to `outcomes[numbers[i]]`."""

    def __init__(self, decision: Decision, numbers: Integers, outcomes: list[Outcome]) -> None:
        self.decision = decision
        self.numbers = numbers
        self.outcomes = outcomes

    @property
    def by_rules(self) -> "Decided":
        """The same, but an outcome whose rules conclude formulas stays `pending`. There are far fewer."""
        return self

    @property
    def column(self) -> Column:
        """The values as other rules test them."""
        return Coded(self.numbers, [each.fact for each in self.outcomes])

    def labels(self) -> Any:
        """The decided values as a pandas array that can hold NA."""
        decision = self.decision
        if decision.domain.numeric:
            return typed_numbers(self.column, decision.domain)
        values = [each.value for each in self.outcomes]
        dtype: Any = label_dtype(decision.labels)
        if decision.traits.gives_list:
            return typed_lists(values, self.numbers, decision.labels)
        return pd.array(values, dtype=dtype).take(self.numbers)

    def classes(self) -> Integers:
        """Each row's position in the classes; -1 without a decision."""
        rank, groups = self.decision.rank, self.by_rules
        return np.array([rank.get(each.fact, -1) for each in groups.outcomes], dtype=np.int32)[groups.numbers]

    def confidences(self) -> NDArray[np.float64]:
        groups = self.by_rules
        return np.array([each.confidence for each in groups.outcomes], dtype=np.float64)[groups.numbers]

    def shares(self) -> NDArray[np.float64]:
        """A row-by-class matrix; NaN without a decision. Each class in a list has 1."""
        blank = (np.nan,) * len(self.decision.classes)
        shares = [
            [float(name in each.fact.items) for name in self.decision.classes]
            if isinstance(each.fact, Listed)
            else each.shares
            for each in self.outcomes
        ]
        return np.array([*(each or blank for each in shares), blank])[self.numbers]

    def rules(self) -> Any:
        groups = self.by_rules
        return coded_texts([", ".join(each.rules) for each in groups.outcomes], groups.numbers)


class Calculated(Decided):
    """A decision that concludes formulas. Each row may have its own outcome, so they are made on demand."""

    def __init__(self, groups: Decided, column: Worked) -> None:
        self.decision = groups.decision
        self._groups = groups
        self._column = column

    @property
    def by_rules(self) -> Decided:
        return self._groups

    @property
    def column(self) -> Column:
        return self._column

    @property
    def numbers(self) -> Integers:  # type: ignore[override]
        return self._by_value.numbers

    @property
    def outcomes(self) -> list[Outcome]:  # type: ignore[override]
        return self._by_value.outcomes

    @cached_property
    def _by_value(self) -> Decided:
        groups, result = self._groups, self.decision.domain.scale.result
        exact = self._column.exact(np.arange(len(groups.numbers)))
        numbers, holders = group_rows([groups.numbers, exact.codes])
        outcomes = [groups.outcomes[number] for number in groups.numbers[holders].tolist()]
        for number, fact in enumerate(exact.take(holders).facts()):
            if outcomes[number].pending:
                outcomes[number] = outcomes[number]._replace(
                    value=result(as_number(fact)), fact=fact, pending=False
                )
        return Decided(self.decision, numbers, outcomes)


def label_dtype(labels: Sequence[Label]) -> str:
    return {bool: "boolean", int: "Int64", float: "float64"}.get(type(labels[0]), "str") if labels else "str"
