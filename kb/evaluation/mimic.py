"""Readable rules that imitate a model."""

from __future__ import annotations

import math
import textwrap
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from kb.arrays import Floats
from kb.display import figure, percent
from kb.engine.columns import bound_columns
from kb.evaluation.answers import Model
from kb.evaluation.quiet import quiet_learning
from kb.evaluation.resampling import Rows, stratified_folds
from kb.evaluation.statistics import effective_rows, wilson_interval
from kb.evaluation.study import Candidate, Study
from kb.evaluation.teachers import Predictor, teacher_for
from kb.evaluation.wording import span
from kb.learners.encode import check_table
from kb.methods import method_named
from kb.model import OptionError
from kb.model.spelling import plural, printable, spell_label
from kb.progress import log, progress
from kb.rulebase import RuleBase
from kb.tables.weighting import Weighting
from kb.training import DATA_OPTIONS, learn_from

_FOLDS = 5
_ENOUGH_TESTED = 2_000  # rows; further folds would narrow the interval little
_COMMENT_WIDTH = 108


def mimic(
    model: Model | Predictor,
    table: pd.DataFrame,
    *,
    target: str | None,
    method: str,
    origin: str | None = None,
    **options: Any,
) -> RuleBase:
    """Rules learned from what `model` predicts for the rows. Their opening comment gives the agreement."""
    check_table(table)
    if method_named(method).scoring:
        raise OptionError(f"{method} makes no rules; imitate with a method such as ripper, points or cart")
    shared = {name: options.pop(name) for name in DATA_OPTIONS if options.get(name) is not None}
    student = Candidate.of((method, {name: options[name] for name in options if name not in DATA_OPTIONS}))
    teacher = teacher_for(model)
    name = teacher.target if target is None else spell_label(target)
    weighting = Weighting.of(table, shared.get("weights"), shared.get("counts"))
    read = teacher.inputs(table, not_inputs={name, weighting.column})
    columns = [series.name for series in bound_columns(table, read).values()]
    inputs = [spell_label(column) for column in columns]
    if name in inputs:
        raise OptionError(f"the model reads {name!r}, so the rules need another name for what they decide")
    predictions = teacher.predictions(table, columns)
    numeric = teacher.predicts_numbers(predictions)
    if numeric and method_named(method).numeric_target is False:
        raise OptionError("this model predicts a number, so imitate it with the method cart")

    types = {column: "category" for column in inputs if column in teacher.categories}
    types |= {**shared.get("types", {}), name: "number" if numeric else "category"}
    shared = {"columns": inputs, **shared, "types": types, "numeric_target": numeric}
    relabelled = table.rename(columns=spell_label)
    relabelled[name] = predictions.array
    study = Study.of(relabelled, name, [method], shared)
    base = learn_from(study.data, method, student.options, origin, shared)
    assert isinstance(base, RuleBase)

    agreement = _agreement(study, student, base)
    log.info(agreement)
    text = f"These rules imitate {teacher.title}: they learned its answers, not true labels. {agreement}"
    comment = tuple(f"# {line}" for line in textwrap.wrap(printable(text), _COMMENT_WIDTH))
    return RuleBase(replace(base.file, head=(*comment, *base.file.head)))


def _agreement(study: Study, student: Candidate, base: RuleBase) -> str:
    """On the rows learned from, which flatter; and for rules learned the same way, on rows held out."""
    weights = study.data.row_weights

    def score(errors: Floats, rows: Rows) -> float:
        mean = float(np.average(errors, weights=weights[rows]))
        return math.sqrt(mean) if study.numeric else 1 - mean

    seen = score(study.losses(base, study.all_rows).error, study.all_rows)
    training_rows = plural(study.observations, "training row")
    if study.numeric:
        text = f"The rules differ from it by {figure(seen)} (RMSE) on {training_rows}"
    else:
        text = f"The rules agree with it on {percent(seen)} of {training_rows}"
    if study.data.rows < _FOLDS:
        return f"{text}, which are too few to test on."
    errors, rows = _held_out_errors(study, student)
    unseen = score(errors, rows)
    if study.numeric:
        return f"{text}; on rows held out, the difference is {figure(unseen)}."
    interval = span(wilson_interval(unseen, effective_rows(weights[rows])))
    return f"{text}; on rows held out, the agreement is {percent(unseen)} (95% interval {interval})."


def _held_out_errors(study: Study, student: Candidate) -> tuple[Floats, Rows]:
    """The errors in as many folds of a cross-validation as test enough rows, and the rows of those errors."""
    count = min(math.ceil(_ENOUGH_TESTED * _FOLDS / study.data.rows), _FOLDS)
    folds = stratified_folds(study.all_rows, study.strata, _FOLDS, np.random.default_rng(0))
    splits = list(islice(folds, count))
    errors = []
    with quiet_learning(), progress("Measuring agreement", count, "folds") as advance:
        for split in splits:
            errors.append(study.losses(student.learn(study.encoded(split.train)), split.test).error)
            advance(1)
    return np.concatenate(errors), np.concatenate([split.test for split in splits])
