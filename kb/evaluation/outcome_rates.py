"""How often the positive class occurs in each class of a decision that sorts rows into bands."""

from dataclasses import asdict, dataclass

import pandas as pd

from kb.display import Readable, grid, percent
from kb.evaluation.answers import UNDECIDED, Sorting
from kb.evaluation.events import Events, Rate
from kb.evaluation.statistics import ratio
from kb.evaluation.wording import class_words, count, span
from kb.model.spelling import printable


@dataclass(frozen=True, repr=False)
class OutcomeRates(Readable):
    """What became of the rows in each class of a decision. `rates["refer"]` gives one class's `Rate`.

    Attributes:
        decision: Its name.
        positive: The outcome that is counted.
        rows: How many rows there are in all.
        positives: How many of them have that outcome.
        classes: A rate for each class, and for the undecided rows if there are any.
            For a decision that gives a list, a row counts in each of its classes, or in `(none)`.
    """

    decision: str
    positive: str
    rows: float
    positives: float
    classes: tuple[Rate, ...]

    def __getitem__(self, name: str) -> Rate:
        return {each.name: each for each in self.classes}[name]

    def to_frame(self) -> pd.DataFrame:
        """A row for each class."""
        return pd.DataFrame(map(asdict, self.classes)).set_index("name").rename_axis(index=self.decision)

    def __str__(self) -> str:
        lines = [
            [self.decision, "rows", "share", class_words(self.positive), "rate", "95% interval", "caught"]
        ]
        for each in self.classes:
            sizes = [count(each.rows), percent(each.rows / self.rows), count(each.positives)]
            caught = percent(ratio(each.positives, self.positives))
            lines.append([each.name, *sizes, percent(each.rate), span(each.interval), caught])
        return (
            printable(f"The rate of {class_words(self.positive)} in each class of {self.decision}")
            + f"\n{grid(lines)}"
        )


def outcome_rates(sorting: Sorting, events: Events) -> OutcomeRates:
    rates = (events.rate(name, members) for name, members in sorting.members.items())
    return OutcomeRates(
        sorting.decision,
        events.name,
        rows=float(events.weights.sum()),
        positives=float(events.weights[events.positive].sum()),
        classes=tuple(rate for rate in rates if rate.rows or rate.name != UNDECIDED),
    )
