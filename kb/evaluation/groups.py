"""Selection and error rates for each group of rows, such as each sex or region, and their ratios."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kb.arrays import Flags, Floats
from kb.display import Readable, decimal, grid, percent
from kb.engine.columns import Integers, bound_columns
from kb.evaluation.answers import UNDECIDED, Sorting
from kb.evaluation.events import Events
from kb.evaluation.statistics import area_under_curve, quantile_bins
from kb.evaluation.wording import class_words, count, times
from kb.model import DataError
from kb.model.spelling import printable
from kb.tables.columns import BadCell, encode_column

FEWEST_ROWS = 30  # a rate among fewer is too unsure to set the standard for the others; a rule of thumb
_MOST_GROUPS = 100
_MOST_NUMBERS = 12  # a column with more is cut into ranges
_RANGES = 5
_MOST_CLASSES = 5  # printed side by side


@dataclass(frozen=True)
class GroupRate:
    """A share of some of a group's rows. It is None if there are no such rows.

    Attributes:
        rate: The share.
        ratio: The share over the highest of any group, leaving out those that rest on under 30 rows.
        few: Whether it rests on under 30 rows.
    """

    rate: float | None
    ratio: float | None
    few: bool


@dataclass(frozen=True)
class Group:
    """The rows with one value of the column. The errors are None if the labels are not the classes.

    Attributes:
        name: The value, a range of numbers, or `(blank)`.
        rows: How many rows have it.
        actual: The share of them that have the positive class.
        selection: By decision and class, the share of them that are decided so.
        error: The share that are decided wrongly or not at all.
        false_negative: Of those that have the positive class, the share that are not decided so.
        false_positive: Of the others, the share that are.
        auc: That of the positive class, within the group.
    """

    name: str
    rows: float
    actual: GroupRate
    selection: dict[str, dict[str, GroupRate]]
    error: GroupRate | None
    false_negative: GroupRate | None
    false_positive: GroupRate | None
    auc: float | None


@dataclass(frozen=True, repr=False)
class Groups(Readable):
    """How the rules treat each group. `groups["F"]` gives one `Group`.

    Attributes:
        column: The column that makes the groups.
        positive: The positive class.
        groups: In the order of their values.
        lists: The decisions that give a list, whose selection rates do not sum to 1.
    """

    column: str
    positive: str
    groups: tuple[Group, ...]
    lists: tuple[str, ...]

    def __getitem__(self, name: str) -> Group:
        return {group.name: group for group in self.groups}[name]

    def to_frame(self) -> pd.DataFrame:
        """A row for each group, and a column for each rate and ratio."""
        records = []
        for group in self.groups:
            rates = {"actual": group.actual}
            for decision, by_class in group.selection.items():
                rates |= {f"{decision}={name}": rate for name, rate in by_class.items()}
            for name in ("error", "false_negative", "false_positive"):
                rates |= {name: rate} if (rate := getattr(group, name)) else {}
            record = {self.column: group.name, "rows": group.rows, "auc": group.auc}
            for name, rate in rates.items():
                record |= {name: rate.rate, f"{name} ratio": rate.ratio}
            records.append(record)
        return pd.DataFrame(records).set_index(self.column)

    def __str__(self) -> str:
        parts = []
        for decision, by_class in self.groups[0].selection.items():
            names = list(by_class)
            if len(names) > _MOST_CLASSES and self.positive in names:
                names = [self.positive]
            for start in range(0, len(names), _MOST_CLASSES):
                columns = {
                    class_words(name): [_cell(group.selection[decision][name]) for group in self.groups]
                    for name in names[start : start + _MOST_CLASSES]
                }
                parts.append(self._table(f"Selection rates of {decision}", columns))
        columns = {f"truly {class_words(self.positive)}": [_cell(group.actual) for group in self.groups]}
        title = "Outcomes"
        if self.groups[0].error is not None:
            title = "Error rates"
            columns |= {
                "wrong": [_cell(group.error) for group in self.groups],
                f"{class_words(self.positive)} missed": [
                    _cell(group.false_negative) for group in self.groups
                ],
                "false alarms": [_cell(group.false_positive) for group in self.groups],
                "AUC": [decimal(group.auc) for group in self.groups],
            }
        text = "\n\n".join([*parts, self._table(title, columns)])
        return (
            f"{text}\nIn brackets: the ratio to the highest rate. "
            f"A rate with ~ rests on under {FEWEST_ROWS} rows, and sets no standard."
        )

    def _table(self, title: str, columns: Mapping[str, Sequence[str]]) -> str:
        lines = [[self.column, "rows", *columns]]
        for group, *cells in zip(self.groups, *columns.values(), strict=True):
            lines.append([group.name, count(group.rows), *cells])
        return printable(f"{title}, by {self.column}") + f"\n{grid(lines)}"


def _cell(share: GroupRate | None) -> str:
    if share is None or share.rate is None:
        return "-"
    return f"{'~' if share.few else ''}{percent(share.rate)} ({times(share.ratio)})"


@dataclass(frozen=True)
class Judged:
    """Row by row, how the decision that the labels are for has done."""

    right: Flags
    decided_positive: Flags
    probabilities: Floats  # of the positive class; NaN without a decision


def by_group(
    table: pd.DataFrame, column: str, events: Events, sortings: Sequence[Sorting], judged: Judged | None
) -> Groups:
    counted = events.weights > 0
    codes, names = groups_in(table, column, counted)
    everyone = np.ones(len(table), np.bool_)

    def totals(amounts: Floats) -> Floats:
        return np.asarray(np.bincount(codes, amounts, len(names)), np.float64)

    def rates(flags: Flags, among: Flags = everyone) -> list[GroupRate]:
        wholes = totals(events.weights * among)
        shares = totals(events.weights * (among & flags)) / np.where(wholes > 0, wholes, 1)
        few = totals(events.repeats * among) < FEWEST_ROWS
        highest = float((shares if few.all() else shares[~few]).max())
        return [
            GroupRate(share if whole else None, share / highest if whole and highest else None, is_few)
            for share, whole, is_few in zip(shares.tolist(), wholes.tolist(), few.tolist(), strict=True)
        ]

    def area(number: int, probabilities: Floats) -> float | None:
        rows = counted & (codes == number) & ~np.isnan(probabilities)
        return area_under_curve(events.positive[rows], probabilities[rows], events.weights[rows])

    actual = rates(events.positive)
    selection = {
        sorting.decision: {
            name: rates(members)
            for name, members in sorting.members.items()
            if name != UNDECIDED or (members & counted).any()
        }
        for sorting in sortings
    }
    errors = judged and rates(~judged.right)
    missed = judged and rates(~judged.decided_positive, among=events.positive)
    false_alarms = judged and rates(judged.decided_positive, among=~events.positive)
    groups = [
        Group(
            name,
            rows,
            actual[number],
            {
                decision: {c: each[number] for c, each in by_class.items()}
                for decision, by_class in selection.items()
            },
            error=errors[number] if errors else None,
            false_negative=missed[number] if missed else None,
            false_positive=false_alarms[number] if false_alarms else None,
            auc=area(number, judged.probabilities) if judged else None,
        )
        for number, (name, rows) in enumerate(zip(names, totals(events.weights).tolist(), strict=True))
        if rows
    ]
    return Groups(
        column, events.name, tuple(groups), tuple(each.decision for each in sortings if each.overlapping)
    )


def groups_in(table: pd.DataFrame, name: str, counted: Flags) -> tuple[Integers, list[str]]:
    """Each row's group, and the groups' names. The last is that of the blanks."""
    try:
        column = encode_column(bound_columns(table, [name])[name])
    except BadCell as bad:
        raise DataError(f"row {bad.position + 1}, column {name!r}: {bad}") from None
    codes: Integers = column.codes
    spell, present = column.domain.spell, column.codes >= 0
    names = [*column.domain.values, *map(spell, column.levels[: _MOST_NUMBERS + 1].tolist())]
    if len(column.levels) > _MOST_NUMBERS:
        numbers, codes = column.numbers(), np.full(len(table), -1)
        codes[present] = np.unique(quantile_bins(numbers[present], _RANGES), return_inverse=True)[1]
        ranges = (numbers[codes == number] for number in range(codes.max() + 1))
        names = [" to ".join(dict.fromkeys([spell(each.min()), spell(each.max())])) for each in ranges]
    if (found := len(np.unique(codes[counted]))) > _MOST_GROUPS:
        raise DataError(
            f"{name!r} has {found:,} different values; groups need a column with at most {_MOST_GROUPS}"
        )
    return np.where(present, codes, len(names)), [*names, "(blank)"]
