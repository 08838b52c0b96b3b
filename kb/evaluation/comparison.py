"""Methods side by side, on the same splits."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from statistics import fmean, median
from typing import Any

import numpy as np
import pandas as pd

from kb.arrays import Floats
from kb.calls import refuse_unknown
from kb.evaluation.column_choice import check_way
from kb.evaluation.lineup import challenger_notes, lineup, study_for
from kb.evaluation.measure_choice import chosen_measure, ranking_measure, rare_class
from kb.evaluation.measures import MEASURES, measure_named
from kb.evaluation.quiet import quiet_learning
from kb.evaluation.resampling import Estimate, Plan, Rows, Split, checked_integer
from kb.evaluation.standings import Comparison, Standing
from kb.evaluation.statistics import Z95, Mean, effective_rows, weighted_mean, wilson_interval
from kb.evaluation.study import Candidate, Losses, Study
from kb.evaluation.trials import Experiment, Fit, run_all
from kb.learners.targets import Target, with_target
from kb.model import DataError, OptionError, Size
from kb.model.spelling import plural
from kb.progress import log, progress
from kb.training import DATA_OPTIONS

USUAL = ("ripper", "points", "c45", "cart", "bayes", "logistic", "knn")
USUAL_FOR_NUMBERS = ("cart", "linear")
_IN_SAMPLE = 0.632  # the share of the rows that a bootstrap sample holds
_MANY_SPLITS = 2_000
_MOST_JOBS = 1024
_CAUTIONS: dict[Estimate, str] = {
    "bootstrap": "The bootstrap tests on rows that it learned from, so it flatters; loo-bootstrap does not.",
    "632": "The .632 estimate flatters methods that memorise their rows, such as id3, aq, rise and knn.",
}


def compare(
    table: pd.DataFrame,
    target: Target,
    methods: Sequence[object] | None,
    *,
    rank_by: str | None,
    estimate: str,
    folds: int | None,
    repeats: int | None,
    parts: tuple[float, ...] | None,
    tune: bool | None,
    select: str | None,
    top: int | None,
    seed: int,
    jobs: int | None,
    **options: Any,
) -> Comparison:
    """See `kb.compare`."""
    refuse_unknown("compare", options, DATA_OPTIONS)
    candidates = lineup(methods)
    asked = None if rank_by is None else measure_named(rank_by)
    if select is not None:
        check_way(select, top)
    elif top is not None:
        raise OptionError("top needs a way to select the columns, such as --select entropy")
    if jobs is not None:
        jobs = checked_integer(jobs, "jobs", 1, _MOST_JOBS)
    table, name = with_target(table, target)
    study = study_for(table, name, candidates, options)
    candidates = candidates or lineup(USUAL_FOR_NUMBERS if study.numeric else USUAL)
    plan = Plan.checked(estimate, study.strata, folds, repeats, parts, seed)
    if len(plan) > _MANY_SPLITS:
        log.warning(
            "each method will be learned %s; the default estimate needs 10", plural(len(plan), "time")
        )
    if tune is None:
        tune = plan.estimate == "holdout" and plan.parts.validation > 0
    with quiet_learning():
        candidates = [each if isinstance(each, Candidate) else each.suited_to(study) for each in candidates]
        challengers = [each for each in candidates if not isinstance(each, Candidate)]
        measure, notes = chosen_measure(study, plan, asked, challengers), challenger_notes(challengers)
        if asked is None and measure != study.measure:
            notes.insert(0, f"Ranked by {MEASURES[measure]} and not accuracy, because {rare_class(study)}.")
        study = replace(study, measure=measure)
        experiment = Experiment(study, candidates, tune=tune, select=select, top=top, seed=plan.seed)
        tallies, baseline = _run(experiment, plan, jobs)
    return _comparison(study, plan, dict(zip(map(str, candidates), tallies, strict=True)), baseline, notes)


class _Tally:
    """One method's losses, added up by row, so that every row counts once however often it is tested."""

    def __init__(self, rows: int, splits: int) -> None:
        self.times_tested = np.zeros(rows)
        self.fits: list[Fit] = []
        self._sums = np.zeros((len(Losses._fields), rows))
        self._times_known = np.zeros_like(self._sums)  # a loss may be undefined in some splits
        self._splits_left = splits
        self._on_training_rows: Losses | None = None

    def add(self, rows: Rows, losses: Losses) -> None:
        """A split after those of the plan is the .632 estimate's, which learns and tests on all rows."""
        if self._splits_left:
            self._splits_left -= 1
            self._sums[:, rows] += np.nan_to_num(losses)
            self._times_known[:, rows] += ~np.isnan(losses)
            self.times_tested[rows] += 1
        else:
            self._on_training_rows = losses

    def means(self, tested: Rows) -> Losses:
        with np.errstate(invalid="ignore"):
            means = self._sums[:, tested] / self._times_known[:, tested]
        if self._on_training_rows is not None:
            means = _IN_SAMPLE * means + (1 - _IN_SAMPLE) * np.array(self._on_training_rows)[:, tested]
        return Losses(*means)


def _run(experiment: Experiment, plan: Plan, jobs: int | None) -> tuple[list[_Tally], _Tally]:
    """A tally for each candidate, and the baseline's."""
    study = experiment.study
    tallies = [_Tally(study.data.rows, len(plan)) for _ in experiment.candidates]
    baseline = _Tally(study.data.rows, len(plan))
    resubstitution = [Split(study.all_rows, study.all_rows)] if plan.estimate == "632" else []
    splits = len(plan) + len(resubstitution)
    experiment.warm_up()
    with progress("Comparing", splits * len(tallies), "models") as advance:
        for trial in run_all(experiment, chain(plan, resubstitution), splits, jobs):
            tallies[trial.candidate].add(trial.split.test, trial.losses)
            tallies[trial.candidate].fits.append(trial.fit)
            if trial.candidate == 0:  # once a split
                baseline.add(trial.split.test, study.baseline_losses(trial.split))
            advance(1)
    return tallies, baseline


def _comparison(
    study: Study, plan: Plan, tallies: Mapping[str, _Tally], baseline: _Tally, notes: Sequence[str]
) -> Comparison:
    tested = np.flatnonzero(baseline.times_tested)
    if not len(tested):
        raise DataError("no sample left a row out to test on; take more repeats")
    losses = {name: tally.means(tested) for name, tally in tallies.items()}
    gaps = _gaps(study, tested, losses)
    starred = _near_best(gaps)
    star_note = f"* The best in {MEASURES[study.measure]}, or not clearly worse on these rows."
    if study.measure == "accuracy" and rare_class(study):
        second = replace(study, measure=ranking_measure(study, plan))
        starred &= _near_best(_gaps(second, tested, losses))
        both = f"both accuracy and {MEASURES[second.measure]}"
        star_note = (
            f"* Not clearly worse than the best in {both}: with a rare class, accuracy alone misleads."
        )
    has_rivals = len(gaps) > 1
    standings = []
    for name in gaps:
        standing = replace(
            _standing(name, study, tested, losses[name]),
            undecided=float(np.average(losses[name].undecided, weights=study.data.row_weights[tested])),
            near_best=has_rivals and name in starred,
        )
        standings.append(_with_fits(standing, tallies[name].fits))
    notes = [
        *([star_note] if has_rivals else []),
        *notes,
        "The baseline gives every row the same answer. Size and seconds are those of one model.",
        *([_CAUTIONS[plan.estimate]] if plan.estimate in _CAUTIONS else []),
    ]
    return Comparison(
        target=study.data.target,
        rows=study.observations,
        estimate=str(plan),
        methods=tuple(standings),
        baseline=_standing("(baseline)", study, tested, baseline.means(tested)),
        ranked_by=study.measure,
        notes=tuple(notes),
    )


def _gaps(study: Study, tested: Rows, losses: Mapping[str, Losses]) -> dict[str, Mean]:
    """How far each method that has the measure is behind the best, row by row. The best comes first."""
    weights = study.judging_weights(tested)
    objectives = {name: study.objective(each) for name, each in losses.items()}
    means = {name: mean for name, each in objectives.items() if (mean := _known_mean(each, weights))}
    ranked = sorted(means, key=lambda name: means[name].value)
    gaps = {name: _known_mean(objectives[name] - objectives[ranked[0]], weights) for name in ranked}
    return {name: gap for name, gap in gaps.items() if gap}


def _near_best(gaps: Mapping[str, Mean]) -> set[str]:
    return {name for name, gap in gaps.items() if gap.value <= Z95 * gap.standard_error}


def _known_mean(values: Floats, weights: Floats) -> Mean | None:
    known = ~np.isnan(values)
    return weighted_mean(values[known], weights[known]) if known.any() else None


def _standing(name: str, study: Study, tested: Rows, losses: Losses) -> Standing:
    """The figures that say how well it does."""
    weights = study.data.row_weights[tested]
    error = weighted_mean(losses.error, weights)
    cost = float(np.average(losses.cost, weights=weights))
    if study.numeric:
        reach = Z95 * error.standard_error
        interval = math.sqrt(max(error.value - reach, 0)), math.sqrt(error.value + reach)
        return Standing(name, interval, rmse=math.sqrt(error.value), mae=cost)
    accuracy, balanced_accuracy = 1 - error.value, None
    if study.balanced or study.measure == "balanced_accuracy":
        balanced_accuracy = 1 - float(np.average(losses.error, weights=study.balanced_weights(tested)))
    standing = Standing(
        name,
        wilson_interval(accuracy, effective_rows(weights)),
        accuracy=accuracy,
        balanced_accuracy=balanced_accuracy,
        cost=None if study.data.costs is None else cost,
    )
    if misranked := _known_mean(losses.misranked, weights):
        # Rows that are tested unequally often can carry the mean a little past its bounds.
        area = Mean(min(max(1 - misranked.value, 0.0), 1.0), misranked.standard_error)
        standing = replace(standing, auc=area.value, auc_interval=area.share_interval)
    if log_loss := _known_mean(losses.log_loss, weights):
        reach = Z95 * log_loss.standard_error
        interval = max(log_loss.value - reach, 0.0), log_loss.value + reach
        standing = replace(standing, log_loss=log_loss.value, log_loss_interval=interval)
    return standing


def _with_fits(standing: Standing, fits: Sequence[Fit]) -> Standing:
    """Adds the figures that describe the learned models."""
    sizes = [fit.size for fit in fits if isinstance(fit.size, Size)]
    numbers = [fit.size for fit in fits if isinstance(fit.size, int)]
    [(commonest_options, _)] = Counter(tuple(fit.tuned.items()) for fit in fits).most_common(1)
    selected = Counter(column for fit in fits for column in fit.columns or ())
    return replace(
        standing,
        rules=fmean(size.rules for size in sizes) if sizes else None,
        conditions=fmean(size.conditions for size in sizes) if sizes else None,
        numbers=fmean(numbers) if numbers else None,
        seconds=median(fit.seconds for fit in fits),
        tuned=dict(commonest_options),
        columns={column: times / len(fits) for column, times in selected.most_common()} or None,
    )
