"""Measures a rule base or a scoring model on labelled rows, with all that was asked for."""

from __future__ import annotations

from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from kb.engine.columns import Integers
from kb.engine.table import Batch, Decided
from kb.evaluation.answers import UNDECIDED, Model, Sorting, actual_labels, answers, points_of
from kb.evaluation.cutoff import Home, best_cutoff
from kb.evaluation.evaluation import Evaluation
from kb.evaluation.events import Events
from kb.evaluation.evidence import evidence
from kb.evaluation.gains import USUAL_TOP, checked_top, gains
from kb.evaluation.groups import Judged, by_group
from kb.evaluation.metrics import (
    Costs,
    measured_answers,
    refuse_list,
    require_rows,
    row_weights,
    unlabelled_note,
)
from kb.evaluation.outcome_rates import outcome_rates
from kb.evaluation.subject import banding_decisions, labelled_decision
from kb.model import DataError, OptionError
from kb.model.spelling import listed
from kb.rulebase import RuleBase
from kb.tables.costs import cost_matrix
from kb.tables.weighting import Weighting, repeats_in

if TYPE_CHECKING:
    from kb.scoring.base import Scored


class Request(NamedTuple):
    """The options of `kb.evaluate`, and the path that the rules or the model came from."""

    costs: Costs | None
    positive: object
    top: float | str | None
    bins: bool
    by_group: str | None
    path: str | None

    def given(self, *names: str) -> list[str]:
        return [name for name in names if (value := getattr(self, name)) is not None and value is not False]


_ABOUT_ONE_CLASS = ("positive", "top", "bins", "by_group")


def evaluate(
    base: Model,
    table: pd.DataFrame,
    decision: str | None,
    target: str | None,
    weighting: Weighting,
    request: Request,
) -> Evaluation:
    require_rows(table)
    top = USUAL_TOP if request.top is None else checked_top(request.top)
    batch, banding, notes = None, [], []
    given: Decided | Scored
    if isinstance(base, RuleBase):
        name = labelled_decision(base, table, decision, target).name
        banding = banding_decisions(base, table, name)
        batch = Batch(base.engine, table, name, *banding)
        given = batch.decided[name]
        if name not in (wanted := base.engine.decision_name(decision), target):
            notes.append(f"The table has no labels for {wanted!r}, so {name!r} is measured.")
    elif request.bins:
        raise OptionError("bins are those that rules make, and a scoring model has none")
    else:
        given = answers(base, table, decision)
    asked = request.given(*_ABOUT_ONE_CLASS)
    if not given.decision.classes:
        if asked:
            raise OptionError(
                f"{given.decision.name!r} has no classes, so there is no use for {listed(asked)}"
            )
        result = measured_answers(base, table, given, target, weighting, request.costs)
        return replace(result, notes=(*notes, *result.notes))

    if given.decision.traits.gives_list and (target is None or request.positive is None):
        refuse_list(given.decision)
    column = target or given.decision.name
    actual, classes = actual_labels(given.decision, table, column)
    weights = row_weights(column, actual, weighting)
    events = Events.of(actual, classes, len(given.decision.classes), weights, request.positive)
    sortings = [Sorting.of(given), *(Sorting.of(batch.decided[name]) for name in banding if batch)]
    judged = None
    are_outcomes = request.positive is not None and (actual[weights > 0] >= len(given.decision.classes)).all()
    if are_outcomes or given.decision.traits.gives_list:
        result, bands = _outcomes_only(sortings[0], column, actual, events, weighting, request), sortings
    else:
        result, bands = measured_answers(base, table, given, target, weighting, request.costs), sortings[1:]
        judged = _judged(given, actual, events)
        if asked or len(given.decision.classes) == 2:
            result = replace(result, gains=gains(events, judged.probabilities, top, points_of(given)))
        result = _with_cutoff(result, base, given, events, judged, request)
    if request.bins and batch:
        if events.positive[weights > 0].all():
            raise DataError(
                f"every row is {events.name!r}, and weight of evidence needs rows of another class"
            )
        result = replace(result, evidence=evidence(batch, given.decision, events))
    if request.by_group is not None:
        result = replace(result, groups=by_group(table, request.by_group, events, sortings, judged))
    return replace(
        result,
        notes=(*notes, *result.notes),
        positive=events.name if asked or bands or result.gains else None,
        outcome_rates=tuple(outcome_rates(sorting, events) for sorting in bands),
    )


def _judged(given: Decided | Scored, actual: Integers, events: Events) -> Judged:
    predicted, number = given.classes(), given.decision.rank.get(events.name)
    if number is None:  # a class that only the table has
        never = np.zeros(len(actual), np.bool_)
        return Judged(predicted == actual, never, np.where(predicted < 0, np.nan, 0.0))
    return Judged(predicted == actual, predicted == number, given.shares()[:, number])


def _outcomes_only(
    sorting: Sorting, column: str, actual: Integers, events: Events, weighting: Weighting, request: Request
) -> Evaluation:
    """The labels are outcomes and not the decision's classes, so no row is right or wrong."""
    if unusable := request.given("top") + (["costs"] if request.costs else []):
        raise OptionError(
            f"the labels in {column!r} are not the classes of {sorting.decision!r}, "
            f"so there is no use for {listed(unusable)}"
        )
    unlabelled = int(repeats_in(weighting.amounts())[actual < 0].sum())
    return Evaluation(
        sorting.decision,
        rows=int(events.repeats.sum()),
        unlabelled=unlabelled,
        undecided=int(events.repeats[sorting.members[UNDECIDED]].sum()),
        notes=(unlabelled_note(unlabelled, column),) if unlabelled else (),
    )


def _with_cutoff(
    result: Evaluation, base: Model, given: Decided | Scored, events: Events, judged: Judged, request: Request
) -> Evaluation:
    """Where something was asked for that probabilities would give, a note says why there is none."""
    note = None
    if result.log_loss is None and (request.costs or request.top is not None):
        note = "Every probability is 0 or 1, so there is no ranking to cut. `kb refit` adds counts to rules."
    elif request.costs and len(result.classes) > 2:
        note = "A cut-off needs two classes."
    elif request.costs and result.gains:
        decision = given.decision
        if isinstance(base, RuleBase):
            home = Home.of(base.file)
        else:
            path = PurePath(request.path or f"{decision.name}.model.json").name
            home = Home({decision.name, *(each.name for each in base.inputs)}, False, path)
        costs = cost_matrix(request.costs, decision.classes)
        return replace(result, cutoff=best_cutoff(events, judged.probabilities, costs, decision, home))
    return replace(result, notes=(*result.notes, note)) if note else result
