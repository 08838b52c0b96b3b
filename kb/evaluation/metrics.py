"""How rightly a rule base or a scoring model decides labelled rows."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn, assert_never

import numpy as np
import pandas as pd

from kb.arrays import Floats
from kb.engine.columns import Integers, column_notes, read_inputs
from kb.engine.counting import actual_numbers
from kb.engine.facts import Reader
from kb.engine.table import Decided
from kb.evaluation.answers import Model, actual_labels, decided_numbers
from kb.evaluation.evaluation import ClassScore, Evaluation
from kb.evaluation.rule_scores import rule_scores
from kb.evaluation.statistics import area_under_curve, effective_rows, ratio, wilson_interval
from kb.learners.softmax import LEAST_PROBABILITY, log_losses
from kb.model import DataError, Decision, Kind, OptionError
from kb.model.spelling import plural
from kb.rulebase import RuleBase
from kb.tables.costs import cost_matrix, with_undecided
from kb.tables.names import quoted
from kb.tables.weighting import Weighting, repeats_in

if TYPE_CHECKING:
    from kb.scoring.base import Scored

Costs = Mapping[str, Mapping[str, float]]  # {actual: {predicted: cost}}

_MOST_FOREIGN = 1000  # classes that the table has and the file lacks
_MOST_EXAMPLES = 3


def require_rows(table: pd.DataFrame) -> None:
    if not len(table):
        raise DataError("the table has no rows to measure on")


def refuse_list(decision: Decision) -> NoReturn:
    raise OptionError(
        f"{decision.name!r} gives a list, which is neither right nor wrong; for the rate of an outcome in "
        "each of its classes, give --target COL and --positive CLASS"
    )


def measured_answers(
    base: Model,
    table: pd.DataFrame,
    given: Decided | Scored,
    target: str | None,
    weighting: Weighting,
    costs: Costs | None,
    quote_cells: bool = True,
) -> Evaluation:
    """Without `quote_cells`, the result holds no value that only the table has."""
    name = given.decision.name if target is None else target
    if given.decision.traits.gives_list:
        refuse_list(given.decision)
    if given.decision.domain.numeric:
        if costs:
            raise OptionError(f"costs need classes, and {name!r} is a {given.decision.domain.kind.lower()}")
        numbers = actual_numbers(given.decision, table, name)
        actual: Integers = np.where(np.isfinite(numbers), 0, -1)
        weights = row_weights(name, actual, weighting)
        errors = np.abs(decided_numbers(given) - numbers)
        evaluation = _for_numbers(given.decision.name, errors, numbers, weights)
        results = np.where((weights > 0) & ~np.isnan(errors), errors, 0)
    else:
        actual, classes = actual_labels(given.decision, table, name)
        weights = row_weights(name, actual, weighting)
        known = given.decision.classes
        _refuse_other_labels(classes, len(known), actual[weights > 0])
        if not quote_cells and len(classes) > len(known):
            actual, classes = np.minimum(actual, len(known)), (*known, "(other)")
        evaluation = _for_classes(given, actual, classes, weights, costs or _own_costs(base))
        results = (given.classes() == actual).astype(np.float64)
    if isinstance(base, RuleBase):
        assert isinstance(given, Decided)
        evaluation = replace(evaluation, rules=rule_scores(base.file, table, given, actual, weights, results))
    repeats = repeats_in(weighting.amounts())
    notes = list(evaluation.notes)
    if unit := _unit_of_errors(given.decision.domain.kind):
        notes.append(f"The errors are in {unit}.")
    if unlabelled := int(repeats[actual < 0].sum()):
        notes.append(unlabelled_note(unlabelled, name))
    if outside := _outside_note(base, given.decision.name, table, repeats, quote_cells):
        notes.append(outside)
    return replace(evaluation, unlabelled=unlabelled, notes=tuple(notes))


def _unit_of_errors(kind: Kind) -> str | None:
    match kind:
        case Kind.DATE:
            return "days"
        case Kind.DATETIME | Kind.TIME:
            return "seconds"
        case Kind.NUMBER | Kind.INTEGER | Kind.TEXT | Kind.SET:
            return None
        case _:
            assert_never(kind)


def unlabelled_note(rows: int, column: str) -> str:
    return f"{plural(rows, 'row')} with no value for {column!r} left out."


def row_weights(name: str, actual: Integers, weighting: Weighting) -> Floats:
    if (actual < 0).all():
        raise DataError(f"{name!r} is blank in every row, so there is nothing to measure against")
    return weighting.amounts(actual >= 0)


def _refuse_other_labels(classes: tuple[str, ...], known: int, actual: Integers) -> None:
    """The first `known` classes are the decision's. A column with none of them is taken for the wrong one."""
    if len(classes) - known > _MOST_FOREIGN or ((actual >= known).all() and known > 1):
        others = quoted(classes[known:])
        raise DataError(
            f"the table's labels ({others}) are not the classes {quoted(classes[:known])}; "
            "for the rate of one label in each class, name it with --positive"
        )


def _own_costs(base: Model) -> Costs:
    if isinstance(base, RuleBase) or base.costs is None:
        return {}
    by_actual = zip(base.classes, base.costs, strict=True)
    return {actual: dict(zip(base.classes, costs, strict=True)) for actual, costs in by_actual}


def _for_numbers(name: str, errors: Floats, actual: Floats, weights: Floats) -> Evaluation:
    """`errors` are absolute, and NaN where there is no decision."""
    repeats, used = repeats_in(weights), (weights > 0) & ~np.isnan(errors)
    evaluation = Evaluation(name, rows=int(repeats.sum()), unlabelled=0, undecided=int(repeats[~used].sum()))
    if not used.any():
        return evaluation
    errors, actual, weights = errors[used], actual[used], weights[used]
    mean_square = np.average(np.square(errors), weights=weights)
    variance = np.average(np.square(actual - np.average(actual, weights=weights)), weights=weights)
    return replace(
        evaluation,
        rmse=math.sqrt(mean_square),
        mae=float(np.average(errors, weights=weights)),
        r2=float(1 - mean_square / variance) if np.ptp(actual) else None,
    )


def _for_classes(
    given: Decided | Scored, actual: Integers, classes: tuple[str, ...], weights: Floats, costs: Costs
) -> Evaluation:
    """`classes` are the decision's, and then any others that the table has."""
    known, used = len(given.decision.classes), weights > 0
    actual, weights, predicted = actual[used], weights[used], given.classes()[used]
    repeats = repeats_in(weights)
    matrix = _confusion_matrix(actual, predicted, weights, len(classes))
    has_shares = predicted >= 0
    shares, truths, share_weights = given.shares()[used][has_shares], actual[has_shares], weights[has_shares]
    # A class that the file lacks has no probability.
    own_shares = np.where(truths < known, shares[np.arange(len(shares)), np.minimum(truths, known - 1)], 0)
    scores = []
    for number, name in enumerate(classes):
        right, labelled, decided = matrix[number, number], matrix[number].sum(), matrix[:, number].sum()
        scores.append(
            ClassScore(
                name,
                rows=float(labelled),
                precision=ratio(right, decided),
                recall=ratio(right, labelled),
                f1=ratio(2 * right, labelled + decided),
                auc=area_under_curve(truths == number, shares[:, number], share_weights)
                if number < known
                else None,
            )
        )
    areas = [score.auc for score in scores if score.auc is not None]
    accuracy = float(np.trace(matrix) / matrix.sum())
    cost = float((matrix * with_undecided(cost_matrix(costs, classes))).sum()) if costs else None
    notes = []
    if foreign := int(repeats[actual >= known].sum()):
        notes.append(
            f"{plural(foreign, 'row')} with a class that is never decided: {quoted(classes[known:])}."
        )
    graded = bool(((shares > 0) & (shares < 1)).any())
    if graded and (ruled_out := int(repeats[has_shares][own_shares == 0].sum())):
        notes.append(
            f"{plural(ruled_out, 'row')} with a class that was given probability 0; "
            f"the log loss takes that as {LEAST_PROBABILITY:.0e}."
        )
    return Evaluation(
        given.decision.name,
        rows=int(repeats.sum()),
        unlabelled=0,
        undecided=int(repeats[predicted < 0].sum()),
        accuracy=accuracy,
        interval=wilson_interval(accuracy, effective_rows(weights, repeats)),
        baseline=float(matrix.sum(axis=1).max() / matrix.sum()),
        auc=ratio(sum(areas), len(areas)),
        log_loss=float(np.average(log_losses(own_shares), weights=share_weights)) if graded else None,
        cost=cost,
        mean_cost=None if cost is None else ratio(cost, matrix.sum()),
        classes=tuple(scores),
        matrix=tuple(map(tuple, matrix.tolist())),
        notes=tuple(notes),
    )


def _confusion_matrix(actual: Integers, predicted: Integers, weights: Floats, classes: int) -> Floats:
    """[actual, predicted], with a last column for the undecided rows, whose class is -1."""
    width = classes + 1
    cells = np.bincount(actual.astype(np.int64) * width + predicted % width, weights, classes * width)
    return np.asarray(cells, dtype=np.float64).reshape(classes, width)


def _outside_note(
    base: Model, decision: str, table: pd.DataFrame, repeats: Floats, quote_cells: bool
) -> str | None:
    """New categories and the like lower the figures without an error, so they are pointed out."""
    inputs = [each for each in base.inputs if each.declared]
    if isinstance(base, RuleBase):
        needed = base.engine.plan(decision).inputs
        inputs = [each for each in inputs if each.name in needed]
    outside = np.zeros(len(table), np.bool_)
    examples = []
    for declared, column in zip(inputs, read_inputs(table, inputs).values(), strict=True):
        if found := column_notes(column, Reader(declared.name, declared.domain)):
            codes, notes = found
            outside |= codes > 0
            examples.append(str(notes[codes.max()]) if quote_cells else declared.name)
    if len(examples) > _MOST_EXAMPLES:
        examples[_MOST_EXAMPLES:] = ["..."]
    rows = int(repeats[outside].sum())
    return f"{plural(rows, 'row')} outside the declared inputs ({'; '.join(examples)})." if rows else None
