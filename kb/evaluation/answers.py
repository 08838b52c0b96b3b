"""What a rule base or a scoring model answers for a table, beside what the table says."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from kb.arrays import Flags, Floats
from kb.engine.columns import Coded, Integers, bound_columns, read_column
from kb.engine.facts import Reader
from kb.engine.outcome import Listed
from kb.engine.table import Decided, decide_table
from kb.model import Decision, OptionError
from kb.model.spelling import did_you_mean
from kb.rulebase import RuleBase

if TYPE_CHECKING:
    from kb.scoring.base import Scored, ScoringModel

Model: TypeAlias = "RuleBase | ScoringModel"
UNDECIDED = "(undecided)"


class Sorting(NamedTuple):
    """The rows that a decision puts in each of its classes, and last those that it leaves `UNDECIDED`."""

    decision: str
    members: dict[str, Flags]
    overlapping: bool  # it gives a list, so a row may be in several classes

    @classmethod
    def of(cls, given: Decided | Scored) -> Sorting:
        decision = given.decision
        if not decision.traits.gives_list:
            classes = given.classes()
            members = {name: classes == number for number, name in enumerate(decision.classes)}
            return cls(decision.name, members | {UNDECIDED: classes < 0}, overlapping=False)
        assert isinstance(given, Decided)
        lists = [each.fact.items if isinstance(each.fact, Listed) else None for each in given.outcomes]
        by_outcome = {name: [name in (items or ()) for items in lists] for name in decision.classes}
        by_outcome["(none)"] = [items == () for items in lists]
        by_outcome[UNDECIDED] = [items is None for items in lists]
        members = {name: np.array(flags, np.bool_)[given.numbers] for name, flags in by_outcome.items()}
        return cls(decision.name, members, overlapping=True)


def answers(base: Model, table: pd.DataFrame, decision: str | None = None) -> Decided | Scored:
    if isinstance(base, RuleBase):
        return decide_table(base.engine, table, decision)
    if not hasattr(base, "scored"):  # `isinstance` would load the scoring models
        raise OptionError(f"expected a rule base or a scoring model, not {type(base).__name__}; see kb.load")
    if decision not in (None, base.target):
        raise OptionError(f"there is no decision {decision!r}{did_you_mean(str(decision), [base.target])}")
    return base.scored(table)


def decided_numbers(given: Decided | Scored) -> Floats:
    """NaN without a decision. A date is its days, and a moment or a time its seconds."""
    decision = given.decision
    if decision.domain.quantity:
        return np.asarray(given.labels(), dtype=np.float64)
    return read_column(pd.Series(given.labels()), Reader(decision.name, decision.domain)).floats()


def points_of(given: Decided | Scored) -> Floats | None:
    """Each row's score on a scorecard with two classes; NaN where an OVERRIDE decides, or nothing does."""
    if not isinstance(given, Decided) or not given.decision.traits.scorecard:
        return None
    return np.array([each.points for each in given.outcomes], np.float64)[given.numbers]


def actual_labels(decision: Decision, table: pd.DataFrame, name: str) -> tuple[Integers, tuple[str, ...]]:
    """Each row's class, or -1 for a blank; and the classes: the decision's, then any others in the table."""
    column = read_column(bound_columns(table, [name])[name], Reader(name, decision.domain))
    assert isinstance(column, Coded)
    values = (column.values[code] for code in np.unique(column.codes))
    labels = [str(value) for value in values if value is not None]
    classes = tuple(dict.fromkeys([*decision.classes, *labels]))
    return renumbering(column.values, classes)[column.codes], classes


def renumbering(names: Sequence[object], classes: Sequence[str]) -> Integers:
    """Each name's position among `classes`, or -1. Indexing the result with -1 gives -1 too."""
    rank: dict[object, int] = {name: number for number, name in enumerate(classes)}
    return np.array([*(rank.get(name, -1) for name in names), -1])
