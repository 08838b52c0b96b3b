"""What `drift` found, for Python, JSON and the terminal."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from itertools import groupby
from typing import Any

import pandas as pd

from kb.display import Readable, figure, grid, percent
from kb.model.spelling import listed, plural, printable
from kb.monitoring.accuracy import ALL_ROWS, RuleAccuracy
from kb.monitoring.stability import Shift

_MOST_LINES = 20  # of a table, beyond those that have drifted
_NOTICEABLE = 0.1  # the usual rule of thumb, with 0.25 for a large shift


@dataclass(frozen=True, repr=False)
class Drift(Readable):
    """How far a table has moved from its baseline. It prints as `kb drift` does.

    Attributes:
        rows: How many new rows there are.
        baseline_rows: How many old rows there are. It is None if the file's counts stand for them.
        threshold: The PSI past which something has drifted.
        shifts: A `Shift` for each decision, score, set of rules, LET and input, worst first.
        accuracy: If the table has right answers, a `RuleAccuracy` for all rows and for each rule.
        column: The column that makes the groups, if any.
        groups: A `Drift` for each of its values.
        notes: Sentences on what could not be measured without a baseline.
    """

    rows: int
    baseline_rows: int | None
    threshold: float
    shifts: tuple[Shift, ...]
    accuracy: tuple[RuleAccuracy, ...]
    column: str | None = None
    groups: Mapping[str, "Drift"] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def drifted(self) -> bool:
        """Whether anything has drifted, in the whole table or in a group."""
        return any(each.drifted for each in self.shifts) or any(each.drifted for each in self.groups.values())

    def to_frame(self) -> pd.DataFrame:
        """A row for each shift of the whole table."""
        return pd.DataFrame(map(asdict, self.shifts)).drop(columns="bins")

    def to_json(self) -> dict[str, Any]:
        """What `kb drift --json` prints, as plain Python values."""
        return vars(self) | {
            "drifted": self.drifted,
            "shifts": [vars(each) | {"bins": [bin._asdict() for bin in each.bins]} for each in self.shifts],
            "accuracy": [each._asdict() for each in self.accuracy],
            "groups": {name: group.to_json() for name, group in self.groups.items()},
            "notes": list(self.notes),
        }

    def __str__(self) -> str:
        against = (
            "the file's counts" if self.baseline_rows is None else f"a baseline of {self.baseline_rows:,}"
        )
        shown = self.shifts[: max(_MOST_LINES, sum(each.drifted for each in self.shifts))]
        lines = [["PSI", "", "", "", "moved most", "before", "now"], *map(self._cells, shown)]
        table = grid(lines, left=(1, 2, 3, 4))
        if more := len(self.shifts) - len(shown):
            table += f"\n  and {more:,} more, which are in --json"
        parts = [f"Population stability of {plural(self.rows, 'row')}, against {against}\n{table}"]
        parts += [*self._accuracy_tables(), *self._group_table()]
        return "\n\n".join([*parts, "\n".join(map(printable, [*self.notes, self._verdict()]))])

    def _cells(self, shift: Shift) -> list[str]:
        cells = [f"{shift.psi:.3f}", self._word(shift), shift.topic, shift.name]
        if not round(shift.psi, 3):
            return [*cells, "", "", ""]
        most = max(shift.bins, key=lambda each: each.psi)
        return [*cells, most.name, percent(most.before), percent(most.now)]

    def _word(self, shift: Shift) -> str:
        if shift.drifted:
            return "DRIFTED"
        if shift.psi <= min(_NOTICEABLE, self.threshold):
            return ""
        return "moved" if shift.psi > shift.chance else "few rows"

    def _accuracy_tables(self) -> Iterator[str]:
        for name, each in groupby(self.accuracy, key=lambda line: line.decision):
            whole, *rules = each
            is_error = whole.measure == "mae"
            spell = figure if is_error else percent
            rules.sort(key=_extra_mistakes, reverse=True)
            lines = [
                [r.rule, f"{r.rows:,}", spell(r.before), spell(r.now)] for r in (whole, *rules[:_MOST_LINES])
            ]
            title = printable(f"{'Mean absolute error' if is_error else 'Accuracy'} of {name}, by rule")
            more = f"\n  and {len(rules) - _MOST_LINES:,} more, which are in --json" * (
                len(rules) > _MOST_LINES
            )
            yield f"{title}\n{grid([['', 'rows', 'before', 'now'], *lines])}{more}"

    def _group_table(self) -> Iterator[str]:
        if not self.groups:
            return
        wholes = [each for each in self.accuracy if each.rule == ALL_ROWS][-1:]
        lines = [["", "rows", "baseline", "worst PSI", "", "", "", *(each.measure for each in wholes)]]
        for name, group in self.groups.items():
            rows = "counts" if group.baseline_rows is None else f"{group.baseline_rows:,}"
            own = {(each.decision, each.rule): each.now for each in group.accuracy}
            marks = [
                (figure if w.measure == "mae" else percent)(own.get((w.decision, w.rule))) for w in wholes
            ]
            lines.append([name, f"{group.rows:,}", rows, *group._cells(group.shifts[0])[:4], *marks])
        yield f"{printable(f'By {self.column}')}\n{grid(lines, left=(0, 4, 5, 6))}"

    def _verdict(self) -> str:
        names = [f"{each.name} ({each.topic})" for each in self.shifts if each.drifted]
        groups = [name for name, group in self.groups.items() if group.drifted]
        found = [listed(names)] * bool(names) + [
            f"where {self.column} is {listed(groups, joint='or')}"
        ] * bool(groups)
        if found:
            return f"Drifted, with a PSI past {self.threshold:g}: {'; '.join(found)}."
        if any(each.psi > self.threshold for each in self.shifts):
            return f"With so few rows, chance can explain each PSI past {self.threshold:g}."
        return f"No PSI is past {self.threshold:g}."


def _extra_mistakes(line: RuleAccuracy) -> float:
    """Beyond what the baseline leads one to expect; without one, all."""
    now = line.now or 0.0
    if line.measure == "mae":
        return line.rows * (now - (line.before or 0.0))
    return line.rows * ((1.0 if line.before is None else line.before) - now)
