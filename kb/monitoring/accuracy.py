"""How right each rule is on the rows that have labels, now and in the baseline."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from kb.arrays import Flags
from kb.engine.counting import UNLABELLED, actual_classes, actual_numbers
from kb.engine.facts import bind
from kb.engine.outcome import own_confidence
from kb.engine.table import Batch
from kb.evaluation.attribution import GROUPS, answering_places
from kb.evaluation.statistics import ratio
from kb.model import Decision

ALL_ROWS = "(all rows)"


class RuleAccuracy(NamedTuple):
    """How well one rule did before, and how well it does now.

    Attributes:
        decision: The name of its decision.
        rule: Its own name.
        rows: How many of the new rows it decides, of those that have a right answer.
        measure: "accuracy", or for a number "mae", the mean absolute error.
        before, now: That measure on the old rows and on the new.
    """

    decision: str
    rule: str
    rows: int
    measure: str
    before: float | None
    now: float | None


class Marks:
    """For each decision with labels, each row's rule, and whether it is right or how far off."""

    def __init__(self, batch: Batch, table: pd.DataFrame) -> None:
        self.file = file = batch.engine.file
        names = [name for name, each in file.decisions.items() if not each.traits.gives_list]
        self._marks = {}
        for name in bind(names, list(table.columns), file.domains, required=False):
            decided, decision = batch.decided[name], file.decisions[name]
            if decision.domain.numeric:
                marks = np.abs(decided.column.floats() - actual_numbers(decision, table, name))
            else:
                actual = actual_classes(decision, table)
                marks = np.where(actual == UNLABELLED, np.nan, actual == decided.classes())
            self._marks[name] = answering_places(file, table, decided), marks

    def by_rule(self, decision: Decision, rows: Flags) -> dict[str, tuple[int, float | None]]:
        """For all rows, and then for each rule, how many have labels, and their mean mark."""
        if decision.name not in self._marks:
            return {}
        places, marks = self._marks[decision.name]
        kept = rows & ~np.isnan(marks)
        titles = [*(rule.title for rule in decision.written_out), *GROUPS]
        counts, sums = (np.bincount(places[kept], each, len(titles)).tolist() for each in (None, marks[kept]))
        totals = [(ALL_ROWS, sum(counts), sum(sums)), *zip(titles, counts, sums, strict=True)]
        return {title: (count, ratio(total, count)) for title, count, total in totals if count}


def accuracies(now: Marks, rows: Flags, before: tuple[Marks, Flags] | None) -> Iterator[RuleAccuracy]:
    for name, decision in now.file.decisions.items():
        if before is None:
            earlier = _by_counts(decision)
        else:
            earlier = {title: mean for title, (_, mean) in before[0].by_rule(decision, before[1]).items()}
        measure = "mae" if decision.domain.numeric else "accuracy"
        for title, (count, mean) in now.by_rule(decision, rows).items():
            yield RuleAccuracy(name, title, count, measure, earlier.get(title), mean)


def _by_counts(decision: Decision) -> dict[str, float | None]:
    if not decision.traits.one_rule_a_row or not decision.classes:
        return {}
    shares = {rule.title: own_confidence(rule) for rule in decision.written_out}
    known = [
        (rule.support, share) for rule in decision.written_out if (share := shares[rule.title]) is not None
    ]
    return shares | {ALL_ROWS: ratio(sum(n * share for n, share in known), sum(n for n, _ in known))}
