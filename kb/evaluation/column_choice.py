"""Chooses columns, and how many, by how a method does with them on rows that it has not seen."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kb.arrays import Floats
from kb.evaluation.rankings import RANKINGS, Ranking
from kb.evaluation.resampling import Split, checked_integer
from kb.evaluation.statistics import Mean, weighted_mean
from kb.evaluation.study import Candidate, Fold, Study, narrowed
from kb.learners.dataset import Dataset
from kb.model import OptionError
from kb.model.spelling import unknown_choice
from kb.progress import progress

FORWARD = "forward"
WAYS = (*RANKINGS, FORWARD)
_MOST_KEPT = 1_000_000
# Every count of columns is tried up to the first of these, and from there so many, in equal ratios.
_EVERY_COUNT_UP_TO, _LARGER_COUNTS = 8, 8


class Choice(NamedTuple):
    ranking: Ranking
    kept: int  # how many of the first
    judge: Candidate | None = None  # the method that settled how many

    @property
    def columns(self) -> list[str]:
        return list(self.ranking)[: self.kept]


def check_way(by: str, top: int | None) -> None:
    if by not in WAYS:
        raise OptionError(unknown_choice("way to select columns", by, WAYS))
    if top is not None:
        checked_integer(top, "top", 1, _MOST_KEPT)


def usual_judges(study: Study) -> list[Candidate]:
    """A regression misses a column that matters only beside another, and rules one that adds a little."""
    methods = ["linear"] if study.numeric else ["logistic", "ripper"]  # cart would take many times as long
    return [Candidate(method, {}) for method in methods]


class ColumnChooser:
    """Chooses among the inputs of `data`, judging on `inner` splits of the same rows."""

    def __init__(self, study: Study, data: Dataset, inner: Sequence[Split]) -> None:
        self.study = study
        self.data = data
        self.inner = inner

    @cached_property
    def folds(self) -> list[Fold]:
        return [Fold(self.study.encoded(split.train), split.test) for split in self.inner]

    def choose(self, by: str, top: int | None, judges: Sequence[Candidate]) -> Choice:
        """Keeps enough columns for each of the judges. A stepwise search follows the first."""
        if not self.data.inputs:
            return Choice({}, 0)
        if by == FORWARD:
            return self._forward(top, judges[0])
        ranking = RANKINGS[by].rank(self.data)
        if top:
            return Choice(ranking, top)
        orders = self._orders(by)
        choices = (Choice(ranking, self._enough(orders, judge), judge) for judge in judges)
        return max(choices, key=lambda choice: choice.kept)

    def _errors(self, judge: Candidate, columns: Sequence[Sequence[str]]) -> Floats:
        """Row by row, with some columns for each fold. Squared errors see gains that accuracy misses."""
        errors = []
        for fold, names in zip(self.folds, columns, strict=True):
            model = judge.learn(narrowed(fold.train, names))
            errors.append(self.study.losses(model, fold.test).brier)
        return np.concatenate(errors)

    @cached_property
    def _weights(self) -> Floats:
        return self.study.judging_weights(np.concatenate([split.test for split in self.inner]))

    def _orders(self, by: str) -> list[list[str]]:
        """Each fold ranks the columns afresh."""
        orders = []
        with progress("Ranking", len(self.folds), "folds") as advance:
            for fold in self.folds:
                orders.append(list(RANKINGS[by].rank(fold.train)) if fold.train.inputs else [])
                advance(1)
        return orders

    def _enough(self, orders: Sequence[Sequence[str]], judge: Candidate) -> int:
        """The fewest columns that are within a standard error of the best count."""
        total = len(self.data.inputs)
        few = min(total, _EVERY_COUNT_UP_TO)
        larger = np.geomspace(few, total, _LARGER_COUNTS).round().astype(int).tolist()
        counts: list[int] = sorted({*range(1, few), *larger})
        means: dict[int, Mean] = {}
        with progress(f"Trying {judge.method}", len(counts), "sets of columns") as advance:
            for count in counts:
                errors = self._errors(judge, [order[:count] for order in orders])
                means[count] = weighted_mean(errors, self._weights)
                advance(1)
        best = min(means.values())
        return next(count for count, mean in means.items() if mean.value <= best.value + best.standard_error)

    def _forward(self, top: int | None, judge: Candidate) -> Choice:
        """Adds the column that helps most, until there are `top`, or none helps by a standard error."""
        chosen: Ranking = {}
        # Each column that is left, with its mean error when it is added to those chosen.
        left: Ranking = {each.name: 0.0 for each in self.data.inputs}
        errors_so_far = None
        while left and len(chosen) != top:
            errors = {}
            with progress(f"Trying column {len(chosen) + 1}", len(left), "columns") as advance:
                for name in left:
                    errors[name] = self._errors(judge, [[*chosen, name] for _ in self.inner])
                    left[name] = weighted_mean(errors[name], self._weights).value
                    advance(1)
            best = min(left, key=left.__getitem__)
            if top is None and errors_so_far is not None:
                gain = weighted_mean(errors_so_far - errors[best], self._weights)
                if gain.value <= gain.standard_error:
                    break
            chosen[best] = left.pop(best)
            errors_so_far = errors[best]
        return Choice(chosen | dict(sorted(left.items(), key=lambda pair: pair[1])), len(chosen), judge)
