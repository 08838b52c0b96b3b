"""Runs every method on every split, on all cores when that is worth the start-up."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from kb.evaluation.resampling import Split
from kb.evaluation.selection import Chooser, usual_judge
from kb.evaluation.study import Entry, Marks, Study, hushed, narrowed
from kb.evaluation.tuning import tuned
from kb.model import KbError
from kb.rulebase import RuleBase

_INNER_FOLDS = 3
_WARM_UP_ROWS = 200
_WORTH_WORKERS = 6.0  # seconds of work left; each worker first spends a few on its imports


class Trial(NamedTuple):
    """One method on one split."""

    marks: Marks
    seconds: float  # to learn the final model
    rules: float | None
    size: float  # conditions, or the numbers that a scoring model holds
    tuned: Mapping[str, Any]
    columns: Sequence[str] | None


@dataclass(frozen=True)
class Contest:
    study: Study
    entries: Sequence[Entry]
    tune: bool
    select: str | None
    top: int | None
    seed: int

    def warm_up(self) -> None:
        """Imports and compiles on a few rows, so that neither is timed as learning."""
        rows = np.random.default_rng(0).permutation(self.study.whole.rows)[:_WARM_UP_ROWS]
        data = self.study.encoded(np.sort(rows))
        for method in dict.fromkeys(entry.method for entry in self.entries):
            Entry(method, {}).learn(data)

    def trials(self, split: Split) -> Iterator[Trial]:
        """Everything that is chosen or learned sees only the training rows."""
        study, data = self.study, self.study.encoded(split.train)
        choosing = self.tune or self.select is not None
        chooser = Chooser(study, data, study.inner_splits(split, _INNER_FOLDS, self.seed) if choosing else [])

        @cache
        def chosen(number: int | None) -> list[str]:
            judge = usual_judge(study) if number is None else self.entries[number]
            return chooser.choose(str(self.select), self.top, judge).columns

        for number, entry in enumerate(self.entries):
            try:
                columns = chosen(number if self.select == "forward" else None) if self.select else None
                kept = [each.name for each in data.inputs] if columns is None else columns
                parts = zip(chooser.parts, chooser.inner, strict=True) if self.tune else ()
                inner = [(narrowed(part, kept), each.test) for part, each in parts]
                best = tuned(study, entry, inner) if inner else {}
                own = data if columns is None else narrowed(data, columns)
                start = time.perf_counter()
                model = Entry(entry.method, {**entry.options, **best}).learn(own)
                seconds = time.perf_counter() - start
                rules, size = model.size if isinstance(model, RuleBase) else (None, model.numbers)
                yield Trial(study.marks(model, split.test), seconds, rules, size, best, columns)
            except KbError as error:
                raise type(error)(f"{entry}: {error}") from None


def run_all(
    contest: Contest, splits: Iterable[Split], count: int, jobs: int | None
) -> Iterator[tuple[Split, int, Trial]]:
    """Each split with each entry's number and trial, in order. Without `jobs`, short work stays here."""
    from joblib import Parallel, cpu_count, delayed

    workers, waiting = min(jobs or cpu_count(), count), iter(splits)
    contest.warm_up()
    start = time.perf_counter()
    for done in range(count):
        left = (time.perf_counter() - start) / max(done, 1) * (count - done)
        if min(workers, count - done) > 1 and (jobs or left > _WORTH_WORKERS):
            pool = Parallel(min(workers, count - done), return_as="generator", max_nbytes=None)
            for split, trials in pool(delayed(_in_worker)(contest, each) for each in waiting):
                yield from ((split, *each) for each in enumerate(trials))
            return
        split = next(waiting)
        yield from ((split, *each) for each in enumerate(contest.trials(split)))


_warmed: set[tuple[str, ...]] = set()  # within one worker


def _in_worker(contest: Contest, split: Split) -> tuple[Split, list[Trial]]:
    with hushed(entirely=True):
        if (methods := tuple(entry.method for entry in contest.entries)) not in _warmed:
            _warmed.add(methods)
            contest.warm_up()
        return split, list(contest.trials(split))
