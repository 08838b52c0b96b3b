"""Refits a rule file to a table: tunes it and extends it if asked, and counts its rules afresh."""

from collections.abc import Mapping
from typing import Any, NamedTuple, assert_never

import numpy as np
import pandas as pd

from kb.analysis.check.claims import Claims
from kb.calls import refuse_unknown
from kb.display import percent
from kb.editing.labels import Labelled, with_classes_of
from kb.editing.limits import why_not_editable
from kb.editing.patching import patched
from kb.editing.recounting import recounted
from kb.editing.threshold_search import tuned_thresholds
from kb.engine.columns import bound_columns
from kb.engine.facts import bind
from kb.language.opening_comment import with_rows_counted
from kb.learners.targets import Target, with_target
from kb.methods import DEFAULT_METHOD, options_of
from kb.model import OptionError, Resolution, RuleFile
from kb.progress import log
from kb.rulebase import RuleBase
from kb.tables.weighting import PerRow, Weighting

_ADVICE = "To make it hold whatever the rows say, add it as an OVERRIDE rule; or else change the EXPECT."


class Extension(NamedTuple):
    """How to learn further rules."""

    method: str | None  # None for one that suits the file
    options: Mapping[str, Any]


def refit(
    base: RuleBase,
    table: pd.DataFrame,
    *,
    tune: bool,
    extend: bool,
    method: str | None,
    target: Target | None,
    weights: PerRow = None,
    counts: PerRow = None,
    **options: Any,
) -> RuleBase:
    """See `kb.refit`."""
    table, labels = with_target(table, target)
    if options:
        _refuse_unknown_options(method, options)
    if not extend and (method or options):
        raise OptionError(f"{'method' if method else next(iter(options))} is an option of extend (--extend)")
    goal = base.file.goal.name
    columns = _label_columns(base.file, table, labels, extend)
    if extend and goal not in columns:
        _require_column(table, goal)
    weighting = Weighting.of(table, weights, counts)
    for name, column in columns.items():
        extension = Extension(method, options) if extend and name == goal else None
        base = refit_decision(base, table, name, column, weighting, tune=tune, extension=extension)
    return base


def _refuse_unknown_options(method: str | None, options: Mapping[str, object]) -> None:
    from kb.training import DATA_OPTIONS

    methods = [method] if method else [DEFAULT_METHOD, "c45"]  # those that `extend` chooses from
    known = [*DATA_OPTIONS, "origin", *(option for name in methods for option in options_of(name))]
    refuse_unknown("refit", options, known)


def _require_column(table: pd.DataFrame, name: str) -> None:
    bound_columns(table, [name])


def _label_columns(file: RuleFile, table: pd.DataFrame, target: str | None, extend: bool) -> dict[str, str]:
    """The column of each decision that has one, in working order, since counts can change a decision."""
    if target is not None:
        _require_column(table, target)
    found = bind(file.decisions, list(table.columns), file.domains, required=False)
    if target is not None:
        found[file.goal.name] = target
    if not found:
        _require_column(table, file.goal.name)
    reasons = {name: why_not_editable(file.decisions[name]) for name in found}
    needed = file.goal.name if extend or target is not None else None
    for name, decision in file.decisions.items():
        reason = reasons.get(name, "the table has no column of that name")
        if reason and name in found and (name == needed or all(reasons.values())):
            raise OptionError(f"{name} cannot be refitted: {reason}")
        if reason and (name in found or not decision.source.file):
            log.info(f"{name} is left as it is: {reason}")
    return {step.name: str(found[step.name]) for step in file.order if reasons.get(step.name, "") is None}


def refit_decision(
    base: RuleBase,
    table: pd.DataFrame,
    name: str,
    column: str,
    weighting: Weighting,
    *,
    tune: bool = False,
    extension: Extension | None,
) -> RuleBase:
    """The rule base with the decision `name` refitted to the labels in `column`."""

    def file_and_rows(base: RuleBase) -> tuple[RuleFile, Labelled]:
        decision = with_classes_of(base.file.decisions[name], table, column, widen=extension is not None)
        return base.file.with_decision(decision), Labelled.of(decision, table, column, weighting)

    claims = Claims(base.file)
    file, rows = file_and_rows(base)
    if dropped := len(table) - len(rows.table):
        log.warning(f"left out {dropped:,} of {len(table):,} rows, which have no {column!r} or no weight")
    score_before = _score_text(file, rows) if tune or extension else None
    if tune and not file.decisions[name].source.kept:
        file = _tuned(file, rows, claims)
    if extension:
        from kb.editing.extending import extended

        file = extended(file, rows, column, weighting, extension.method, extension.options)
        base = _rewritten(base, file)  # the new rules get lines, by which their counts are patched in
        file, rows = file_and_rows(base)
    file = recounted(file, rows)
    result = _rewritten(base, file)
    if file.decisions[name].traits.voting:
        result = result.with_text(with_rows_counted(result.text, file, round(rows.weights.sum())))
    claims.require(result.file, "further rules" if extension else "the new counts", _ADVICE)
    if score_before:
        measure = "the root mean square error" if file.decisions[name].domain.numeric else "accuracy"
        log.info(f"{name}: {measure} on these rows was {score_before}, and is {_score_text(file, rows)}")
    return result


def _tuned(file: RuleFile, rows: Labelled, claims: Claims) -> RuleFile:
    traits = file.decisions[rows.decision_name].traits
    counts_decide = traits.votes_with_counts or traits.shares_rows

    def counted(file: RuleFile) -> RuleFile:
        return recounted(file, rows) if counts_decide else file

    def allowed(moved: RuleFile) -> bool:
        """Judged with the counts that it will be written with."""
        return not claims or claims.breach(counted(moved)) is None

    file = tuned_thresholds(counted(file), rows, allowed)
    match traits.resolution:
        case Resolution.FIRST | Resolution.UNIQUE | Resolution.TREE | Resolution.LIST | Resolution.TOTAL:
            return file
        case Resolution.VOTE:
            if not traits.weighted:
                return file
            from kb.editing.weights import tuned_weights

            return tuned_weights(file, rows, claims)
        case _:
            assert_never(traits.resolution)


def _rewritten(base: RuleBase, file: RuleFile) -> RuleBase:
    return base.with_text(patched(base.text, base.file, file))


def _score_text(file: RuleFile, rows: Labelled) -> str:
    """The accuracy, or for a number the root mean square error."""
    if file.decisions[rows.decision_name].domain.numeric:
        return f"{np.sqrt(rows.total_loss(file) / rows.weights.sum()):.4g}"
    return percent(
        np.average(rows.decide(file, voters=False).classes() == rows.classes, weights=rows.weights)
    )
