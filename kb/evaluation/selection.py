"""Choosing the columns that are worth learning from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from kb.calls import refuse_unknown
from kb.display import Readable, figure, grid
from kb.evaluation.column_choice import FORWARD, ColumnChooser, check_way, usual_judges
from kb.evaluation.quiet import quiet_learning
from kb.evaluation.rankings import RANKINGS
from kb.evaluation.resampling import Split, checked_integer
from kb.evaluation.study import Candidate, MethodChoice, Study
from kb.learners.targets import Target, with_target
from kb.model import DataError, OptionError
from kb.model.spelling import plural, printable
from kb.training import DATA_OPTIONS

_MOST_FOLDS = 100


@dataclass(frozen=True, repr=False)
class Selection(Readable):
    """The result of `select`. Iterating gives the chosen columns, so `kb.learn` takes it as `columns`.

    Attributes:
        target: The column to decide.
        by: The way in which the columns were ranked.
        columns: Those that are kept, best first.
        scores: The score of every column, best first. Lower is better for entropy, gini and forward.
        judge: The method whose cross-validation made the choice; None if `top` and the ranking alone did.
    """

    target: str
    by: str
    columns: list[str]
    scores: dict[str, float]
    judge: str | None

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def to_json(self) -> dict[str, Any]:
        """What `kb select --json` prints."""
        return dict(vars(self))

    def __str__(self) -> str:
        heading = "squared error" if self.by == FORWARD else RANKINGS[self.by].heading
        rows = [
            [name, figure(score), "kept" if name in self.columns else ""]
            for name, score in self.scores.items()
        ]
        title = f"{self.target}: {len(self)} of {plural(len(self.scores), 'column')}, by {self.by}"
        lines = [printable(title), grid([["column", heading, ""], *rows], left=(0, 2))]
        if self.by == FORWARD:
            lines.append(
                f"Each error is that of {self.judge} on unseen rows, with the kept columns above it."
            )
        elif self.judge:
            lines.append(f"These are the fewest with which {self.judge} is near its best; --top N overrides.")
        return "\n".join(lines)


def select(
    table: pd.DataFrame,
    target: Target,
    by: str,
    *,
    top: int | None,
    method: MethodChoice | None,
    folds: int,
    seed: int,
    **options: Any,
) -> Selection:
    """See `kb.select`."""
    refuse_unknown("select", options, DATA_OPTIONS)
    check_way(by, top)
    if method is not None and top is not None and by != FORWARD:
        raise OptionError(f"with top given, {by} has no use for a method")
    named = None if method is None else Candidate.of(method)
    table, name = with_target(table, target)
    study = Study.of(table, name, [named.method] if named else [], options)
    if not study.data.inputs:
        raise DataError("the table has no column to choose from")
    inner = study.inner_splits(
        Split(study.all_rows, study.all_rows),
        folds=checked_integer(folds, "folds", 2, _MOST_FOLDS),
        seed=checked_integer(seed, "seed", 0, 2**32),
    )
    judges = [named] if named else usual_judges(study)
    with quiet_learning():
        choice = ColumnChooser(study, study.data, inner).choose(by, top, judges)
    judge = None if choice.judge is None else str(choice.judge)
    return Selection(study.data.target, by, choice.columns, choice.ranking, judge)
