"""The result of `evaluate`."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from kb.display import Readable, decimal, figure, grid, percent
from kb.evaluation.answers import UNDECIDED
from kb.evaluation.attribution import GROUPS
from kb.evaluation.cutoff import CutOff
from kb.evaluation.evidence import Evidence
from kb.evaluation.gains import Gains
from kb.evaluation.groups import Groups
from kb.evaluation.outcome_rates import OutcomeRates
from kb.evaluation.wording import class_words, count, span, times
from kb.files import StrPath
from kb.model import Value
from kb.model.spelling import plural, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Limits of the printed form.
_MOST_RULES = 200
_MOST_CLASSES = 30
_WIDEST_HEADINGS = 80  # characters

_ONLY_FOR_CLASSES = ("accuracy", "interval", "baseline", "auc", "log_loss", "cost", "mean_cost", "classes")
_ONLY_IF_PRESENT = ("positive", "gains", "cutoff", "outcome_rates", "evidence", "groups")
_ONLY_FOR_NUMBERS = ("rmse", "mae", "r2")


@dataclass(frozen=True)
class ClassScore:
    """How well one class is decided. A measure that is undefined is None.

    Attributes:
        name: The class.
        rows: How many rows have it as their label.
        precision: Of the rows decided as this class, the share that have it.
        recall: Of the rows that have it, the share decided so.
        f1: The harmonic mean of precision and recall.
        auc: The area under the ROC curve, for this class against the rest.
    """

    name: str
    rows: float
    precision: float | None
    recall: float | None
    f1: float | None
    auc: float | None


@dataclass(frozen=True)
class RuleScore:
    """How one rule fares, or a group of rows that no one rule decides. A measure that is undefined is None.

    Attributes:
        name: How output refers to the rule; for a group, `(shared)` or `(no rule)`.
        line: Its line in the file; 0 for a group.
        conclusion: The class or number that it concludes; a formula or a date as text.
        covers: How many rows meet its condition, whatever other rules say.
        coverage: Those rows as a share of all.
        precision: The share of those rows that have its class.
        lift: Its precision over the class's share of the table.
        decides: How many rows got their decision from it; in a vote, where it did most for the winner.
        accuracy: The share of the rows that it decides which are right.
        mae: For a number, the mean absolute error on the rows that it decides.
        wrong: For classes, how many of the rows that it decides are wrong.
        file: The file that `line` is in, if USE brought the rule in.
        points: In a decision BY POINTS, what the rule adds to its class.
    """

    name: str
    line: int
    conclusion: Value
    covers: float
    coverage: float
    precision: float | None
    lift: float | None
    decides: float
    accuracy: float | None
    mae: float | None = None
    wrong: float | None = None
    file: str | None = None
    points: float | None = None


@dataclass(frozen=True, repr=False)
class Evaluation(Readable):
    """The result of `evaluate`. A figure that does not apply is None.

    For classes an undecided row counts as wrong. It has no probability and no number, and is left out of
    the figures on those. With weights, the rows in the tables are sums of weights.

    Attributes:
        target: The decision that was measured.
        rows: How many rows have a label.
        unlabelled: How many rows were left out because they have none.
        undecided: How many labelled rows got no decision.
        rules: A `RuleScore` for each rule, in file order; none for a scoring model.
        accuracy: The share of the rows that are decided rightly.
        interval: The 95% interval of the accuracy.
        baseline: The accuracy of always deciding the commonest class.
        auc: The mean of the classes' areas under the ROC curve.
        log_loss: The mean of -ln(the probability of a row's own class); None if all are 0 or 1.
        cost: With costs, the total over all the rows.
        mean_cost: With costs, the mean for a row.
        classes: A `ClassScore` for each class.
        matrix: The figures of `confusion` as tuples, with a last column for the undecided rows.
        rmse: For a number, the root mean square error.
        mae: For a number, the mean absolute error.
        r2: For a number, the share of its variance that is explained.
        notes: Sentences on rows that are left out, or that lie outside what the file declares.
        positive: The class that the figures below are about.
        gains: How well the rows are ranked, as `Gains`.
        cutoff: With costs and two classes, the cheapest `CutOff`.
        outcome_rates: `OutcomeRates` for each decision that uses this one.
        evidence: With `bins`, the weight of `Evidence` of each input.
        groups: With `by_group`, the rates of the `Groups`.
    """

    target: str
    rows: int
    unlabelled: int
    undecided: int
    rules: tuple[RuleScore, ...] = ()
    accuracy: float | None = None
    interval: tuple[float, float] | None = None
    baseline: float | None = None
    auc: float | None = None
    cost: float | None = None
    mean_cost: float | None = None
    classes: tuple[ClassScore, ...] = ()
    matrix: tuple[tuple[float, ...], ...] = ()
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    notes: tuple[str, ...] = ()
    log_loss: float | None = None
    positive: str | None = None
    gains: Gains | None = None
    cutoff: CutOff | None = None
    outcome_rates: tuple[OutcomeRates, ...] = ()
    evidence: Evidence | None = None
    groups: Groups | None = None

    @property
    def confusion(self) -> pd.DataFrame:
        """The confusion matrix as a DataFrame, with actual classes down and predicted ones across."""
        names = [score.name for score in self.classes]
        frame = pd.DataFrame(list(self.matrix), index=names, columns=[*names, UNDECIDED])
        frame = frame.rename_axis(index="actual", columns="predicted")
        return frame if self.undecided else frame.iloc[:, :-1]

    def to_json(self) -> dict[str, Any]:
        """What `kb evaluate --json` prints."""
        unused = ["matrix", *(name for name in _ONLY_IF_PRESENT if not getattr(self, name))]
        if not self.classes:
            unused += _ONLY_FOR_CLASSES
        if not self._is_numeric:
            unused += _ONLY_FOR_NUMBERS
        fields = {name: value for name, value in asdict(self).items() if name not in unused}
        if self.gains:
            del fields["gains"]["curve"]
        if self.classes:
            fields["confusion"] = {
                "classes": [score.name for score in self.classes],
                "counts": [list(row[:-1]) for row in self.matrix],
                "undecided": [row[-1] for row in self.matrix],
            }
        return fields

    def plot(self, path: StrPath | None = None) -> Figure:
        """The ROC, gains and calibration curves, and a panel for each further table that was worked out.

        With a path (.svg, .png or .pdf), it is saved too.
        """
        from kb.evaluation.panels import panels
        from kb.evaluation.plot import save

        title = f"{self.target}: {plural(self.rows, 'row')}"
        picture = panels(title, self.gains, self.cutoff, self.outcome_rates, self.evidence, self.groups)
        if path is not None:
            save(picture, path)
        return picture

    @property
    def _is_numeric(self) -> bool:
        return not self.classes and self.positive is None

    def __str__(self) -> str:
        title = f"{printable(self.target)}: {plural(self.rows, 'row')}"
        if self.classes or self._is_numeric:
            title += f"\n{grid(self._headline(), left=(0, 2))}"
        parts = [title]
        if self.classes:
            parts += [self._confusion_text(), self._classes_text()]
        if self.gains and self.log_loss is not None:
            parts.append(str(self.gains))
        parts += map(str, self.outcome_rates)
        if self.rules:
            parts.append(self._rules_text())
        parts += map(str, filter(None, [self.evidence, self.groups]))
        parts += [printable(f"Note: {note}") for note in self.notes]
        if self.cutoff:  # last, so that all that follows its heading can be pasted
            parts.append(str(self.cutoff))
        return "\n\n".join(parts)

    def _headline(self) -> list[list[str]]:
        if not self.classes:
            lines = [
                ["RMSE", figure(self.rmse), "root mean square error"],
                ["MAE", figure(self.mae), "mean absolute error"],
                ["R²", decimal(self.r2), "0 is as good as the mean; 1 is exact"],
            ]
        else:
            lines = [
                ["accuracy", percent(self.accuracy), f"95% interval {span(self.interval)}"],
                ["baseline", percent(self.baseline), "always deciding the commonest class"],
                *self._probability_lines(),
            ]
        if self.cost is not None:
            lines.append(["cost", count(self.cost), f"{figure(self.mean_cost)} a row"])
        treated = (
            "counted as wrong, and left out of the ranking" if self.classes else "left out of the errors"
        )
        return [*lines, ["undecided", f"{self.undecided:,}", treated if self.undecided else ""]]

    def _probability_lines(self) -> list[list[str]]:
        gains, lines = self.gains, []
        if len(self.classes) > 2 or not gains:
            averaged = "the mean of each class against the rest" if len(self.classes) > 2 else ""
            lines.append(["AUC", decimal(self.auc), averaged])
        if gains:
            heading = f"AUC of {class_words(gains.positive)}" if lines else "AUC"
            lines.append([heading, decimal(gains.auc), f"95% interval {span(gains.auc_interval, decimal)}"])
        if self.log_loss is None:
            return lines
        lines.append(
            ["log loss", decimal(self.log_loss), f"{decimal(self._entropy)} for the classes' shares alone"]
        )
        if not gains:
            return lines
        top, positive = gains.top, class_words(gains.positive)
        caught = f"{percent(top.caught)} of all {positive} in {count(round(top.rows))} rows"
        means = f"{percent(gains.predicted)} predicted, {percent(gains.actual)} actual"
        return [
            *lines,
            ["KS", decimal(gains.ks), f"where the probability of {positive} is {percent(gains.ks_at)}"],
            [
                f"top {top.share * 100:.3g}%",
                percent(top.precision),
                f"are {positive}: {caught}, a lift of {times(top.lift)}",
            ],
            ["calibration", percent(gains.calibration_error), f"the mean gap in a band; in all, {means}"],
        ]

    @property
    def _entropy(self) -> float:
        """The log loss of giving every decided row the classes' shares."""
        decided = [total for row in self.matrix if (total := sum(row[:-1]))]
        return sum(total * math.log(sum(decided) / total) for total in decided) / sum(decided)

    def _confusion_text(self) -> str:
        if len(self.classes) > _MOST_CLASSES:
            return "The confusion matrix is too wide to show; it is in --json."
        frame = self.confusion
        names = list(frame.index)
        headings = list(frame.columns)
        if (
            sum(len(heading) + 2 for heading in headings) > _WIDEST_HEADINGS
        ):  # numbers stand in for long names
            names = [f"{number:>2} {name}" for number, name in enumerate(names, 1)]
            headings[: len(names)] = map(str, range(1, len(names) + 1))
        rows = [[name, *map(count, row)] for name, row in zip(names, frame.to_numpy(), strict=True)]
        return grid([["actual \\ predicted", *headings], *rows])

    def _classes_text(self) -> str:
        rows = [["class", "rows", "precision", "recall", "F1", "AUC"]]
        for score in self.classes:
            measures = [
                percent(score.precision),
                percent(score.recall),
                decimal(score.f1),
                decimal(score.auc),
            ]
            rows.append([score.name, count(score.rows), *measures])
        return grid(rows)

    def _rules_text(self) -> str:
        # Points are added up, so no one rule decides a row, or is to blame for it.
        is_card = any(rule.points is not None for rule in self.rules)
        rules = [rule for rule in self.rules if rule.line or not is_card]
        cells = list(map(self._card_cells if is_card else self._rule_cells, rules[:_MOST_RULES]))
        lines = [grid([list(cells[0]), *(list(row.values()) for row in cells)], left=(0, 1))]
        if len(rules) > _MOST_RULES:
            lines.append(f"  and {len(rules) - _MOST_RULES:,} more, which are in --json")
        credit = "" if is_card else " Each decided row counts for one line."
        lines.append(f"A rule covers the rows that meet its condition.{credit}")
        lines += [f"{group.name}: {GROUPS[group.name]}." for group in rules if not group.line]
        return "\n".join(lines)

    def _card_cells(self, rule: RuleScore) -> dict[str, str]:
        """By heading. Of two classes, every line gives the rate of the same one, whichever it concludes."""
        cells = {
            "rule": rule.name,
            "then": str(rule.conclusion),
            "points": "-" if rule.points is None else f"{rule.points:+.10g}",
            "covers": count(rule.covers),
            "coverage": percent(rule.coverage),
        }
        if len(self.classes) != 2 or self.gains is None:
            return cells | {"precision": percent(rule.precision), "lift": times(rule.lift)}
        positive, rate = self.gains.positive, rule.precision
        if rate is not None and rule.conclusion != positive:
            rate = 1 - rate
        rows = {score.name: score.rows for score in self.classes}
        lift = None if rate is None else rate * sum(rows.values()) / rows[positive]
        return cells | {f"rate of {class_words(positive)}": percent(rate), "lift": times(lift)}

    def _rule_cells(self, rule: RuleScore) -> dict[str, str]:
        """By heading."""
        cells = {
            "rule": rule.name,
            "then": rule.conclusion if isinstance(rule.conclusion, str) else figure(rule.conclusion),
            "covers": count(rule.covers),
            "coverage": percent(rule.coverage),
        }
        if not self.classes:
            return cells | {"decides": count(rule.decides), "MAE": figure(rule.mae)}
        return cells | {
            "precision": percent(rule.precision),
            "lift": times(rule.lift),
            "decides": count(rule.decides),
            "right": percent(rule.accuracy),
            "wrong": count(rule.wrong or 0),
        }
