"""The result of `compare`."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, assert_never

import pandas as pd

from kb.display import Readable, decimal, figure, grid, percent
from kb.evaluation.measures import MEASURES, Measure
from kb.evaluation.wording import span
from kb.files import StrPath
from kb.model.spelling import plural, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LONGEST_TITLE = 40  # characters of the target's name, above a plot


@dataclass(frozen=True)
class Standing:
    """One method's figures on rows that it was tested on. A figure that does not apply is None.

    Attributes:
        method: Its name, with any options, as in `knn:k=3`.
        interval: The 95% interval of the accuracy, or of the RMSE.
        accuracy: The share of the rows that it decided rightly.
        balanced_accuracy: With `balanced`, the mean of the classes' recalls.
        cost: With `costs`, the mean cost of a row.
        rmse: For a number, the root mean square error.
        mae: For a number, the mean absolute error.
        undecided: The share of the rows that got no decision.
        near_best: Whether it is the best method, or too close to it for these rows to tell.
        rules: The mean number of rules in a model.
        conditions: The mean number of conditions in a model.
        numbers: For a scoring model, the mean count of the numbers that it holds.
        seconds: The median time to learn one model.
        tuned: The option that tuning chose most often, with its value.
        columns: With `select`, each chosen column with the share of the splits that chose it.
        auc: The mean over the test parts of the AUC; for more than two classes, of each against the rest.
        auc_interval: Its 95% interval.
        log_loss: The mean of -ln(the probability that a row's own class was given).
        log_loss_interval: Its 95% interval.
    """

    method: str
    interval: tuple[float, float]
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    cost: float | None = None
    rmse: float | None = None
    mae: float | None = None
    undecided: float = 0.0
    near_best: bool = False
    rules: float | None = None
    conditions: float | None = None
    numbers: float | None = None
    seconds: float | None = None
    tuned: dict[str, float] = field(default_factory=dict)
    columns: dict[str, float] | None = None
    auc: float | None = None
    auc_interval: tuple[float, float] | None = None
    log_loss: float | None = None
    log_loss_interval: tuple[float, float] | None = None

    @property
    def score(self) -> float:
        """The accuracy, or for a number the RMSE."""
        return self.accuracy if self.accuracy is not None else self.rmse or 0.0


@dataclass(frozen=True, repr=False)
class Comparison(Readable):
    """The result of `compare`. `comparison["c45"]` gives one method's `Standing`.

    Attributes:
        target: The column that was decided.
        rows: How many labelled rows the table has, repeats included.
        estimate: How the rows were split, in words.
        methods: A `Standing` for each method, best first.
        baseline: The standing of giving every row the same answer.
        ranked_by: The attribute of a standing by which `methods` is ordered.
        notes: Sentences on how to read the figures.
    """

    target: str
    rows: int
    estimate: str
    methods: tuple[Standing, ...]
    baseline: Standing
    ranked_by: Measure
    notes: tuple[str, ...]

    def __getitem__(self, method: str) -> Standing:
        return {standing.method: standing for standing in self.methods}[method]

    def to_frame(self) -> pd.DataFrame:
        """A row for each method, and a column for each figure that applies."""
        frame = pd.DataFrame([asdict(standing) for standing in self.methods]).set_index("method")
        return frame.dropna(axis="columns", how="all")

    def to_json(self) -> dict[str, Any]:
        """What `kb compare --json` prints."""
        return asdict(self)

    def plot(self, path: StrPath | None = None) -> Figure:
        """Accuracy against size; or the AUC, log loss or RMSE that ranks the methods.

        With a path (.svg, .png or .pdf), it is saved too.
        """
        from kb.evaluation.plot import Point, plot, save

        points = []
        for each in self.methods:
            size = each.conditions if each.numbers is None else each.numbers
            _, score, interval = _leading(each, self.ranked_by)
            size = None if size is None else max(size, 1)
            points.append(Point(each.method, size, score, interval, is_rules=each.numbers is None))
        baseline = _leading(self.baseline, self.ranked_by)
        title = f"{self.target[:_LONGEST_TITLE]}: {self.estimate}"
        picture = plot(
            points, baseline.score, title, MEASURES[baseline.measure], baseline.measure == "accuracy"
        )
        if path is not None:
            save(picture, path)
        return picture

    def __str__(self) -> str:
        lines = [_cells(standing, self.ranked_by) for standing in (*self.methods, self.baseline)]
        headings = [heading for heading in lines[0] if any(line[heading] != "-" for line in lines)]
        rows = [headings, *([line[heading] for heading in headings] for line in lines)]
        words = [column for column, heading in enumerate(headings) if heading in ("method", "tuned")]
        title = printable(f"{self.target}: {plural(self.rows, 'row')}, by {self.estimate}")
        return "\n".join([title, grid(rows, left=words), *map(printable, self.notes)])


class _Leading(NamedTuple):
    """The figure that is shown first, with its interval, and plotted."""

    measure: Measure
    score: float
    interval: tuple[float, float]


def _leading(standing: Standing, ranked_by: Measure) -> _Leading:
    match ranked_by:
        case "accuracy" | "balanced_accuracy" | "cost":
            return _Leading("accuracy", standing.score, standing.interval)
        case "rmse":
            return _Leading(ranked_by, standing.score, standing.interval)
        case "auc":
            assert standing.auc is not None and standing.auc_interval is not None
            return _Leading(ranked_by, standing.auc, standing.auc_interval)
        case "log_loss":
            assert standing.log_loss is not None and standing.log_loss_interval is not None
            return _Leading(ranked_by, standing.log_loss, standing.log_loss_interval)
        case _:
            assert_never(ranked_by)


def _cells(standing: Standing, ranked_by: Measure) -> dict[str, str]:
    """A line of the printed table, by heading. A dash stands for no figure."""
    leading = _leading(standing, ranked_by)
    spell = {"accuracy": percent, "rmse": figure}.get(leading.measure, decimal)
    return {
        "method": f"{standing.method} *" if standing.near_best else standing.method,
        MEASURES[leading.measure]: spell(leading.score),
        "95% interval": span(leading.interval, spell),
        "accuracy": percent(standing.accuracy),  # one of these three may have its place above already
        "AUC": decimal(standing.auc),
        "log loss": decimal(standing.log_loss),
        "MAE": figure(standing.mae),
        "balanced": percent(standing.balanced_accuracy),
        "cost": figure(standing.cost),
        "undecided": percent(standing.undecided or None),
        "columns": _mean_count(sum(standing.columns.values()) if standing.columns else None),
        "rules": _mean_count(standing.rules),
        "conditions": _mean_count(standing.conditions),
        "numbers": _mean_count(standing.numbers),
        "seconds": "-" if standing.seconds is None else f"{standing.seconds:.3f}",
        "tuned": ", ".join(f"{name}={value}" for name, value in standing.tuned.items()) or "-",
    }


def _mean_count(mean: float | None) -> str:
    if mean is None:
        return "-"
    return f"{mean:.1f}".removesuffix(".0") if mean < 100 else f"{mean:,.0f}"
