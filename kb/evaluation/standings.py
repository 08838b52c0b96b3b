"""The result of `compare`."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from kb.display import Readable, figure, grid, percent
from kb.files import StrPath
from kb.model.spelling import plural, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Standing:
    """One method's figures. Sizes are means over the splits, and the time is the median."""

    method: str
    interval: tuple[float, float]  # 95%, of the accuracy, or of the RMSE
    accuracy: float | None = None
    balanced_accuracy: float | None = None  # the mean of the classes' recalls
    cost: float | None = None  # a row
    rmse: float | None = None
    mae: float | None = None
    undecided: float = 0.0  # a share of the rows
    near_best: bool = False  # the test rows do not show it to be worse than the best
    rules: float | None = None
    conditions: float | None = None
    numbers: float | None = None  # that a scoring model holds
    seconds: float | None = None  # to learn once
    tuned: dict[str, Any] = field(default_factory=dict)  # the commonest choice
    columns: dict[str, float] | None = None  # the share of the splits in which each was selected

    @property
    def score(self) -> float:
        return self.accuracy if self.accuracy is not None else self.rmse or 0.0


@dataclass(frozen=True, repr=False)
class Comparison(Readable):
    target: str
    rows: int
    estimate: str
    methods: tuple[Standing, ...]  # best first
    baseline: Standing  # one answer for every row
    ranked_by: str  # accuracy, balanced_accuracy, cost or rmse
    notes: tuple[str, ...]

    def __getitem__(self, method: str) -> Standing:
        return {each.method: each for each in self.methods}[method]

    def to_frame(self) -> pd.DataFrame:
        frame = pd.DataFrame([asdict(each) for each in self.methods]).set_index("method")
        return frame.dropna(axis="columns", how="all")

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def plot(self, path: StrPath | None = None) -> Figure:
        """Accuracy against size. With a path (.svg, .png or .pdf), it is saved too."""
        from kb.evaluation.plot import plot

        return plot(self, path)

    def __str__(self) -> str:
        everyone = [*self.methods, self.baseline]
        show = figure if self.ranked_by == "rmse" else percent
        columns = {
            "method": [each.method + " *" * each.near_best for each in everyone],
            "RMSE" if self.ranked_by == "rmse" else "accuracy": [show(each.score) for each in everyone],
            "95% interval": [" to ".join(map(show, each.interval)) for each in everyone],
            "MAE": [figure(each.mae) for each in everyone],
            "balanced": [percent(each.balanced_accuracy) for each in everyone],
            "cost": [figure(each.cost) for each in everyone],
            "undecided": [percent(each.undecided or None) for each in everyone],
            "columns": [_mean(each.columns and sum(each.columns.values())) for each in everyone],
            "rules": [_mean(each.rules) for each in everyone],
            "conditions": [_mean(each.conditions) for each in everyone],
            "numbers": [_mean(each.numbers) for each in everyone],
            "seconds": ["-" if each.seconds is None else f"{each.seconds:.3f}" for each in everyone],
            "tuned": [", ".join(f"{k}={v}" for k, v in each.tuned.items()) or "-" for each in everyone],
        }
        shown = {name: cells for name, cells in columns.items() if set(cells) != {"-"}}
        rows = [list(shown), *zip(*shown.values(), strict=True)]
        table = grid(rows, [n for n, name in enumerate(shown) if name in ("method", "tuned")])
        title = printable(f"{self.target}: {plural(self.rows, 'row')}, by {self.estimate}")
        return "\n".join([title, table, *map(printable, self.notes)])


def _mean(amount: Any) -> str:
    return (
        "-" if not isinstance(amount, int | float) else f"{amount:,.{int(amount < 100)}f}".removesuffix(".0")
    )
