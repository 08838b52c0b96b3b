"""Learning from a table, and bringing a table back to rules that were edited."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Protocol, Unpack, overload

import pandas as pd

from kb import training
from kb.api.keywords import LearnKeywords, RuleKeywords, RuleMethod, ScoringKeywords, ScoringMethod
from kb.api.steps import Steps, check_request
from kb.calls import public_with_keywords
from kb.files import StrPath
from kb.learners.steps.recorder import recording
from kb.learners.targets import Target, has_name, with_target
from kb.loading import as_rules, input_domains, labelled_domains, load_any
from kb.methods import DEFAULT_METHOD, METHODS, make_options
from kb.model import Domain, OptionError
from kb.options import describe_options
from kb.rulebase import RuleBase
from kb.tables.frames import Table, as_pandas

if TYPE_CHECKING:
    from kb.scoring.base import ScoringModel


class Predictor(Protocol):
    def predict(self, table: Any, /) -> Any: ...


@overload
def learn(
    table: Table,
    target: Target | None = None,
    method: RuleMethod = "ripper",
    *,
    keep: RuleBase | StrPath | None = None,
    mimic: Predictor | StrPath | None = None,
    steps: Literal[False] = False,
    **options: Unpack[RuleKeywords],
) -> RuleBase: ...


@overload
def learn(
    table: Table,
    target: Target,
    method: ScoringMethod,
    *,
    steps: Literal[False] = False,
    **options: Unpack[ScoringKeywords],
) -> ScoringModel: ...


@overload
def learn(
    table: Table,
    target: Target | None = None,
    method: str = DEFAULT_METHOD,
    *,
    keep: RuleBase | StrPath | None = None,
    mimic: Predictor | StrPath | None = None,
    steps: Literal[False] = False,
    **options: Unpack[LearnKeywords],
) -> RuleBase | ScoringModel: ...


@overload
def learn(
    table: Table,
    target: Target | None = None,
    method: str = DEFAULT_METHOD,
    *,
    keep: RuleBase | StrPath | None = None,
    mimic: Predictor | StrPath | None = None,
    steps: Literal[True],
    max_steps: int | None = None,
    **options: Unpack[LearnKeywords],
) -> Steps: ...


@overload
def learn(
    table: Table,
    target: Target | None = None,
    method: str = DEFAULT_METHOD,
    *,
    keep: RuleBase | StrPath | None = None,
    mimic: Predictor | StrPath | None = None,
    steps: bool,
    max_steps: int | None = None,
    **options: Unpack[LearnKeywords],
) -> RuleBase | ScoringModel | Steps: ...


@public_with_keywords(LearnKeywords)
def learn(
    table: Table,
    target: Target | None = None,
    method: str = DEFAULT_METHOD,
    *,
    keep: RuleBase | StrPath | None = None,
    mimic: Predictor | StrPath | None = None,
    steps: bool = False,
    max_steps: int | None = None,
    **options: Unpack[LearnKeywords],
) -> RuleBase | ScoringModel | Steps:
    """Learns rules, or a scoring model, that decide `target` from the other columns.

    >>> base = kb.learn("examples/loans.csv", "loan", "c45", max_rules=4, ignore=["application"])
    >>> base.decide({"late_payments": 4}).value
    'refuse'

    Args:
        table: A pandas, Polars or Arrow table, or the path of a table file.
        target: The column to decide, or a list of the right answers in the order of the rows.
            You may leave it out with `keep` or `mimic`.
        method: ripper, points, scorecard, c45, id3, cart, c45rules, cn2, cn2-unordered, aq or rise for a
            RuleBase; bayes, bayesnet, logistic, linear, knn, svm or mlp for a ScoringModel.
        keep: A rule base, or its path, to start from. More rules are learned for the rows that it leaves
            undecided.
        mimic: A fitted model with `predict`, or the path of one. The rules learn its answers.
        steps: Whether to return the learner's working, as a textbook shows it.
        max_steps: How many nodes, rules or lines of a table the working shows.
        weights: How much each row matters beside the others: a column's name, or a number for each row.
        counts: How many times each row occurred, given in the same way.
        costs: What each mistake costs, as `{actual: {predicted: cost}}`. Other mistakes cost 1.
        balanced: Gives every class the same total weight.
        ignore: Columns to leave out.
        columns: The only columns to learn from.
        protected: Columns that the learner never sees, and that `check` proves no decision depends on.
        fixed: Columns that no explanation suggests changing.
        types: `{column: type}`, where the guess is wrong. The types are those of `kb.read_table`.
        numeric_target: Whether the target is a number and not classes. By default the method decides.
        origin: The table's name, for the file's opening comment.

    Returns:
        A `RuleBase`, or a `ScoringModel` if the method makes one. With `steps=True`, a `Steps`.

    Each further option belongs to the methods named, and is an error with any other:
    """
    make_options(method, options, shared=(*training.DATA_OPTIONS, "origin"))  # before any long work
    if keep is not None and mimic is not None:
        raise OptionError("keep and mimic cannot be used together")
    check_request(method, steps, max_steps)
    if not steps:
        return _learn(table, target, method, keep, mimic, options)
    with recording(max_steps) as sections:
        learned = _learn(table, target, method, keep, mimic, options)
    return Steps(method, tuple(sections), learned)


def _learn(
    table: Table,
    target: Target | None,
    method: str,
    keep: RuleBase | StrPath | None,
    mimic: Predictor | StrPath | None,
    options: Mapping[str, Any],
) -> RuleBase | ScoringModel:
    base = None if keep is None else as_rules(keep)
    teacher = load_any(mimic) if isinstance(mimic, str | os.PathLike) else mimic
    frame = as_pandas(table, known_domains(base, teacher), types=options.get("types"))
    labelled, column = with_target(frame, target)
    if teacher is not None:
        from kb.evaluation.mimic import mimic as imitate

        return imitate(teacher, labelled, target=column, method=method, **options)
    if base is not None:
        from kb.editing.keep import learn_around

        if column is None or not has_name(target):
            labelled, column = _labels_under(base.target, labelled, column), base.target
        return learn_around(base, labelled, target=column, method=method, **options)
    if column is None:
        raise OptionError("name the column to decide with target (--target COL)")
    return training.learn(labelled, column, method, **options)


describe_options(learn, [method.options for method in METHODS.values()])


def known_domains(kept: RuleBase | None, teacher: object) -> dict[str, Domain]:
    """The domains by which to read a table file, for learning around `kept` rules or from a `teacher`."""
    if kept is not None:
        return labelled_domains(kept)
    if teacher is None:
        return {}
    from kb.scoring.base import ScoringModel

    return input_domains(teacher) if isinstance(teacher, RuleBase | ScoringModel) else {}


def _labels_under(name: str, table: pd.DataFrame, column: str | None) -> pd.DataFrame:
    return table if column is None else table.drop(columns=column).assign(**{name: table[column]})


@public_with_keywords(RuleKeywords)
def refit(
    base: RuleBase | StrPath,
    table: Table,
    target: Target | None = None,
    *,
    tune: bool = False,
    extend: bool = False,
    method: str | None = None,
    **options: Unpack[RuleKeywords],
) -> RuleBase:
    """Updates edited rules from a table: their counts and, if you ask, their thresholds.

    It refits every decision for which the table has a column of the same name. Comments and layout are kept.
    It never breaks an EXPECT that held: tuning avoids that, and any other change that would is an error.

    >>> base = kb.parse("IF late_payments >= 3 THEN loan = refuse")
    >>> print(kb.refit(base, "examples/loans.csv"))
    IF late_payments >= 3 THEN loan = refuse  [refuse: ..., approve: ...]

    Args:
        base: A rule base, or the path of a rule file.
        table: A pandas, Polars or Arrow table, or the path of a table file.
        target: The right answers, if no column has the last decision's name: a column, or a list.
        tune: Moves thresholds and weights, except in OVERRIDE rules and those marked `# kb: keep`.
        extend: Learns more rules for the rows that the last decision's rules leave undecided.
        method: With `extend`, the learner. By default, one that suits the file.
        weights: How much each row matters beside the others: a column's name, or a number for each row.
        counts: How many times each row occurred, given in the same way.

    The other options need `extend`, and are those of `kb.learn`.

    Returns:
        A new `RuleBase`.
    """
    from kb.editing.refit import refit as refitted

    base = as_rules(base)
    frame = as_pandas(table, labelled_domains(base, target), types=options.get("types"))
    return refitted(base, frame, tune=tune, extend=extend, method=method, target=target, **options)
