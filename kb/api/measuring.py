"""Measuring a file, methods and columns on labelled rows."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, Unpack

from kb.api.keywords import Costs, DataKeywords
from kb.calls import public, public_with_keywords
from kb.files import StrPath
from kb.learners.targets import Target, with_target
from kb.loading import as_rules_or_model, labelled_domains
from kb.model import Domain, Label
from kb.rulebase import RuleBase
from kb.tables.frames import Table, as_pandas
from kb.tables.weighting import PerRow, Weighting

if TYPE_CHECKING:
    from kb.evaluation.evaluation import Evaluation
    from kb.evaluation.selection import Selection
    from kb.evaluation.standings import Comparison
    from kb.scoring.base import ScoringModel

MethodWithOptions = str | tuple[str, Mapping[str, Any]]


class Estimator(Protocol):
    """A scikit-learn classifier or regressor."""

    def fit(self, X: Any, y: Any, /) -> Any: ...


@public
def evaluate(
    base: RuleBase | ScoringModel | StrPath,
    table: Table,
    target: Target | None = None,
    *,
    decision: str | None = None,
    weights: PerRow = None,
    counts: PerRow = None,
    costs: Costs | None = None,
    positive: Label | None = None,
    top: float | str | None = None,
    bins: bool = False,
    by_group: str | None = None,
) -> Evaluation:
    """Measures how often rules or a scoring model are right.

    Use rows that they were not learned from, or they will look better than they are.

    >>> base = kb.parse("IF late_payments >= 3 THEN loan = refuse\\nDEFAULT loan = approve")
    >>> round(kb.evaluate(base, "examples/loans.csv").accuracy, 2)
    0.73

    Args:
        base: A rule base or a scoring model, or the path of one.
        table: A pandas, Polars or Arrow table, or the path of a table file.
        target: The right answers, if no column has the decision's name: a column, or a list.
        decision: The decision to measure. By default, the last that the table has answers for.
        weights: How much each row matters beside the others: a column's name, or a number for each row.
        counts: How many times each row occurred, given in the same way.
        costs: What each mistake costs, as `{actual: {predicted: cost}}`. A model may bring its own.
            For two classes, the result then has the cheapest cut-off.
        positive: The class to look for, such as "bad" or "fraud". By default, the rarest.
        top: How many of the highest-ranked rows to report on: "5%", 0.05, or a count. By default, 10%.
        bins: Adds each input's weight of evidence and information value.
        by_group: A column. The decisions and errors are compared for each of its values.

    Returns:
        An `Evaluation`.
    """
    from kb.evaluation import evaluating

    path = os.fspath(base) if isinstance(base, str | os.PathLike) else None
    base = as_rules_or_model(base)
    frame = as_pandas(table, evaluated_domains(base, decision, target))
    frame, labels = with_target(frame, target)
    request = evaluating.Request(costs, positive, top, bins, by_group, path)
    return evaluating.evaluate(base, frame, decision, labels, Weighting.of(frame, weights, counts), request)


def evaluated_domains(
    base: RuleBase | ScoringModel, decision: str | None, target: Target | None
) -> dict[str, Domain]:
    """The domains by which to read a table file: those of the inputs that may be needed, and the labels'."""
    if not isinstance(base, RuleBase):
        return labelled_domains(base, target)
    file, goal = base.file, base.engine.decision_name(decision)
    wanted = [name for name in file.decisions if decision is None or goal in file.needs(name)]
    domains = {name: file.domains[name] for name in base.engine.plan(*wanted).inputs}
    if isinstance(target, str):
        return domains | {target: file.decisions.get(target, file.decisions[goal]).domain}
    return domains | {name: each.domain for name, each in file.decisions.items()}


@public_with_keywords(DataKeywords)
def compare(
    table: Table,
    target: Target,
    methods: Sequence[MethodWithOptions | Estimator | tuple[str, Estimator]] | None = None,
    *,
    rank_by: str | None = None,
    estimate: str = "stratified",
    folds: int | None = None,
    repeats: int | None = None,
    parts: tuple[float, ...] | None = None,
    tune: bool | None = None,
    select: str | None = None,
    top: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **options: Unpack[DataKeywords],
) -> Comparison:
    """Estimates how well each learning method would do on new rows. All get the same splits of the table.

    >>> result = kb.compare("examples/loans.csv", "loan", ["bayes", ("c45", {"max_depth": 4})], folds=3)
    >>> result["c45:max_depth=4"].accuracy > result["bayes"].accuracy
    True

    Args:
        table: A pandas, Polars or Arrow table, or the path of a table file.
        target: The column to decide, or a list of the right answers.
        methods: A list. An entry is a method's name, a pair of a name and a dict of options, a scikit-learn
            estimator, or a pair of a title and an estimator. By default, the usual methods.
        rank_by: accuracy, balanced_accuracy, auc, log_loss, cost or rmse. By default, cost with `costs`,
            balanced accuracy with `balanced`, AUC if a class is rare, and else accuracy or RMSE.
        estimate: How to split the rows: stratified, kfold, holdout, loo, bootstrap, loo-bootstrap or 632.
        folds: With stratified or kfold, how many. By default, 10.
        repeats: How often to split afresh. By default once, or 50 bootstrap samples.
        parts: With holdout, the shares for training, validation and testing. By default, (50, 25, 25).
        tune: Chooses each method's main option within each training part. By default, only with holdout.
        select: Chooses the columns within each training part, in one of the ways of `kb.select`.
        top: With `select`, how many columns to keep. By default, validation decides.
        seed: The seed of the splits.
        jobs: How many processes to use. By default, every core if the work is long.

    The other options are those that every method of `kb.learn` takes.

    Returns:
        A `Comparison`.
    """
    from kb.evaluation import comparison

    return comparison.compare(
        as_pandas(table, types=options.get("types")),
        target,
        methods,
        rank_by=rank_by,
        estimate=estimate,
        folds=folds,
        repeats=repeats,
        parts=parts,
        tune=tune,
        select=select,
        top=top,
        seed=seed,
        jobs=jobs,
        **options,
    )


@public_with_keywords(DataKeywords)
def select(
    table: Table,
    target: Target,
    by: str = "entropy",
    *,
    top: int | None = None,
    method: MethodWithOptions | None = None,
    folds: int = 5,
    seed: int = 0,
    **options: Unpack[DataKeywords],
) -> Selection:
    """Ranks the columns, and keeps those worth learning from.

    >>> list(kb.select("examples/loans.csv", "loan", top=1))
    ['late_payments']

    Args:
        table: A pandas, Polars or Arrow table, or the path of a table file.
        target: The column to decide, or a list of the right answers.
        by: entropy, gini or fisher (filters); coefficients, lasso or rfe (embedded); or forward (stepwise).
        top: How many columns to keep. By default, as many as `method` needs in cross-validation.
        method: The method that tries out sets of columns: a name, or a pair of a name and a dict of options.
            By default both logistic and ripper, or linear for a number. Of the two, forward uses logistic.
        folds: How many folds `method` is judged on.
        seed: The seed of those folds.

    The other options are those that every method of `kb.learn` takes.

    Returns:
        A `Selection`, which you can give to `kb.learn` as `columns`.
    """
    from kb.evaluation import selection

    frame = as_pandas(table, types=options.get("types"))
    return selection.select(frame, target, by, top=top, method=method, folds=folds, seed=seed, **options)
