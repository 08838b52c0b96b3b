"""Runs every method on every split, on all cores when that is worth the start-up."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kb.evaluation.column_choice import FORWARD, ColumnChooser, usual_judges
from kb.evaluation.quiet import quiet_learning
from kb.evaluation.resampling import Split
from kb.evaluation.study import Candidate, Fold, Losses, Study, narrowed
from kb.evaluation.tuning import tuned_options
from kb.learners.dataset import Dataset
from kb.model import KbError, Size
from kb.progress import progress
from kb.rulebase import RuleBase

if TYPE_CHECKING:  # it loads scikit-learn
    from kb.evaluation.challengers import Challenger

_INNER_FOLDS = 3
_WARM_UP_ROWS = 200
_WORTH_WORKERS = 6.0  # seconds of work left; each worker first spends a few on its imports


class Fit(NamedTuple):
    """What is kept of one learned model."""

    seconds: float  # to learn it, once its options and columns were chosen
    size: Size | int | None  # of rules; how many numbers a scoring model holds; or unknown
    tuned: Mapping[str, float]
    columns: Sequence[str] | None  # those that were selected, if any were


class Trial(NamedTuple):
    """One candidate on one split."""

    candidate: int  # its index in the experiment
    split: Split
    fit: Fit
    losses: Losses  # on the split's test rows


@dataclass(frozen=True)
class Experiment:
    """The fields after `candidates` are the parameters of `compare`."""

    study: Study
    candidates: Sequence[Candidate | Challenger]
    tune: bool
    select: str | None
    top: int | None
    seed: int

    @property
    def methods(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.method for each in self.candidates if isinstance(each, Candidate)))

    def warm_up(self) -> None:
        """Imports and compiles on a few rows, so that neither is timed as learning."""
        rows = np.random.default_rng(0).permutation(self.study.data.rows)[:_WARM_UP_ROWS]
        data = self.study.encoded(np.sort(rows))
        with progress("Preparing", len(self.methods), "methods") as advance:
            for method in self.methods:
                Candidate(method, {}).learn(data)
                advance(1)

    def trials(self, split: Split) -> Iterator[Trial]:
        """Everything that is chosen or learned sees only the training rows."""
        study, data = self.study, self.study.encoded(split.train)
        inner = study.inner_splits(split, _INNER_FOLDS, self.seed) if self.tune or self.select else []
        chooser = ColumnChooser(study, data, inner)
        common_columns = None
        for number, candidate in enumerate(self.candidates):
            try:
                # Only the stepwise search depends on the method; any other choice is made once for all.
                if self.select == FORWARD and isinstance(candidate, Candidate):
                    columns: Sequence[str] | None = chooser.choose(FORWARD, self.top, [candidate]).columns
                else:
                    if self.select and common_columns is None:
                        common_columns = chooser.choose(self.select, self.top, usual_judges(study)).columns
                    columns = common_columns
                if not isinstance(candidate, Candidate):
                    seconds, rules, losses = candidate.trial(study, split, columns, self.seed)
                    fit = Fit(seconds, rules, {}, None if candidate.is_ready_made else columns)
                    yield Trial(number, split, fit, losses)
                    continue
                own_data = data if columns is None else narrowed(data, columns)
                tuned = self._tuned(candidate, own_data, chooser.folds) if self.tune else {}
                start = time.perf_counter()
                model = candidate.with_options(tuned).learn(own_data)
                seconds = time.perf_counter() - start
                size = model.size if isinstance(model, RuleBase) else model.numbers
                yield Trial(
                    number, split, Fit(seconds, size, tuned, columns), study.losses(model, split.test)
                )
            except KbError as error:
                raise type(error)(f"{candidate}: {error}") from None

    def _tuned(self, candidate: Candidate, data: Dataset, folds: Sequence[Fold]) -> Mapping[str, float]:
        """Tunes on the folds, with only the inputs of `data`."""
        names = [each.name for each in data.inputs]
        narrow = [Fold(narrowed(fold.train, names), fold.test) for fold in folds]
        return tuned_options(self.study, candidate, narrow)


def run_all(experiment: Experiment, splits: Iterable[Split], count: int, jobs: int | None) -> Iterator[Trial]:
    """The trials of each of `count` splits, in order. Without `jobs`, short work stays in this process."""
    from joblib import Parallel, cpu_count, delayed

    waiting, most_workers = iter(splits), jobs or cpu_count()
    start = time.perf_counter()
    for done in range(count):
        workers = min(most_workers, count - done)
        seconds_left = (time.perf_counter() - start) / max(done, 1) * (count - done)
        if workers > 1 and (jobs or seconds_left > _WORTH_WORKERS):
            # Large arrays would otherwise be shared read-only, and the kernels compiled again for those.
            pool = Parallel(workers, return_as="generator", max_nbytes=None)
            for trials in pool(delayed(_in_worker)(experiment, split) for split in waiting):
                yield from trials
            return
        yield from experiment.trials(next(waiting))


_warmed_up: set[tuple[str, ...]] = set()  # within one worker


def _in_worker(experiment: Experiment, split: Split) -> list[Trial]:
    with quiet_learning(entirely=True):
        if experiment.methods not in _warmed_up:
            _warmed_up.add(experiment.methods)
            experiment.warm_up()
        return list(experiment.trials(split))
