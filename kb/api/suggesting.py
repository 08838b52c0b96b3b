"""Suggesting the next edit to a rule file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import TYPE_CHECKING

from kb.calls import public
from kb.files import StrPath
from kb.learners.targets import Target, with_target
from kb.loading import as_rules
from kb.model import Domain, OptionError
from kb.progress import log
from kb.rulebase import RuleBase
from kb.tables.frames import Table, as_pandas
from kb.tables.weighting import PerRow, Weighting

if TYPE_CHECKING:
    from kb.editing.suggest.result import Suggestions

DEFAULT_TOP = 5


@public
def suggest(
    base: RuleBase | StrPath,
    table: Table,
    target: Target | None = None,
    *,
    rule: str | int | None = None,
    on: str | None = None,
    top: int = DEFAULT_TOP,
    decision: str | None = None,
    ignore: Iterable[str] = (),
    types: Mapping[str, str] | None = None,
    weights: PerRow = None,
    counts: PerRow = None,
    seed: int = 0,
) -> Suggestions:
    """Suggests small edits that would make the rules right more often.

    Each edit is found on some of the rows, and measured on the others.

    >>> base = kb.parse("IF late_payments >= 5 THEN loan = refuse\\nDEFAULT loan = approve")
    >>> print(kb.suggest(base, "examples/loans.csv", rule=1).apply(1))
    IF late_payments >= 3 THEN loan = refuse
    DEFAULT loan = approve

    Args:
        base: A rule base, or the path of a rule file.
        table: A pandas, Polars or Arrow table, or the path of a table file.
        target: The right answers, if no column has the decision's name: a column, or a list.
        rule: Only edits to this rule or block: its name, its line number, or "DEFAULT".
        on: Only edits that test this input. A split on it is shown even if it gains nothing.
        top: The most suggestions to give.
        decision: The decision to improve. By default, the last that the table has answers for.
        ignore: Columns that new tests must not use.
        types: The types of columns that the file does not declare, as for `kb.learn`.
        weights: How much each row matters beside the others: a column's name, or a number for each row.
        counts: How many times each row occurred, given in the same way.
        seed: The seed for choosing the rows to measure on.

    Returns:
        A `Suggestions`. Its `apply(1)` gives the rule base with the best edit made.
    """
    from kb.editing.suggest.suggester import suggestions
    from kb.engine.columns import bound_columns
    from kb.evaluation.subject import labelled_decision

    for option, value, least in (("top", top, 1), ("seed", seed, 0)):
        if not isinstance(value, Integral) or value < least:
            raise OptionError(f"{option} must be a whole number, {least} or more, not {value!r}")
    base = as_rules(base)
    name = base.engine.decision_name(decision)
    frame, column = with_target(as_pandas(table, suggested_domains(base, name, target), types=types), target)
    if decision is None and target is None:  # as `evaluate` does, where a file ends in a cut-off
        last, name = name, labelled_decision(base, frame, None, None).name
        if name != last:
            log.info(f"The table has no labels for {last!r}, so the edits are to {name!r}.")
    [labels] = bound_columns(frame, [name if column is None else column]).values()
    return suggestions(
        base,
        frame,
        name,
        str(labels.name),
        Weighting.of(frame, weights, counts),
        rule=None if rule is None else str(rule),
        on=None if on is None else str(on),
        top=top,
        seed=seed,
        ignore=ignore,
        types=types,
    )


def suggested_domains(base: RuleBase, decision: str | None, target: Target | None) -> dict[str, Domain]:
    """The domains by which to read a table file. An edit may test any input, so they are all there."""
    goal = base.file.decisions[base.engine.decision_name(decision)]
    return base.file.domains | {target if isinstance(target, str) else goal.name: goal.domain}
