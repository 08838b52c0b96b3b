"""Explanations for every row of a table."""

from collections.abc import Collection, Iterable, Iterator

import pandas as pd

from kb.engine.columns import bound_columns, read_column
from kb.engine.record import Engine
from kb.explain.explanation import Explanation
from kb.explain.goals import goal_named, has_wordings
from kb.explain.inquiry import Inquiries
from kb.progress import progress

_Row = tuple[object, ...]  # of the inputs that the decision needs


def explanations(
    engine: Engine,
    table: pd.DataFrame,
    decision: str | None = None,
    why_not: object = None,
    fixed: Iterable[str] = (),
) -> Iterator[Explanation]:
    """One for each row. They share a solver, so read each before taking the next."""
    name = goal_named(engine, decision)
    return _explanations(engine, _rows(engine, table, name), name, why_not, fixed)


def explain_table(
    engine: Engine,
    table: pd.DataFrame,
    decision: str | None = None,
    why_not: object = None,
    fixed: Iterable[str] = (),
) -> pd.DataFrame:
    """For each row: the decision, its rules, the sufficient reason, what would change it, and any BECAUSE."""
    name = goal_named(engine, decision)
    worded = name in engine.file.decisions and has_wordings(engine.file, name)
    rows = _rows(engine, table, name)
    distinct = dict.fromkeys(rows)
    lines, wordings = {}, {}
    for row, why in zip(distinct, _explanations(engine, distinct, name, why_not, fixed), strict=True):
        lines[row] = why.value, ", ".join(why.rules), why.sufficient_condition, why.advice
        if worded:
            wordings[row] = "; ".join(why.reasons)
    columns = [f"{prefix}_{name}" for prefix in ("predicted", "rule", "reason", "change")]
    frame = pd.DataFrame([lines[row] for row in rows], index=table.index, columns=columns)
    if worded:
        frame[f"because_{name}"] = pd.array([wordings[row] for row in rows], dtype="str")
    return frame


def _rows(engine: Engine, table: pd.DataFrame, goal: str) -> list[_Row]:
    inputs = engine.plan(goal).inputs
    series = bound_columns(table, inputs, list(engine.file.domains))
    columns = [
        map(engine.file.domains[name].plain, read_column(series[name], engine.readers[name]).facts())
        for name in inputs
    ]
    return list(zip(*columns, strict=True)) if columns else [()] * len(table)


def _explanations(
    engine: Engine, rows: Collection[_Row], goal: str, why_not: object, fixed: Iterable[str]
) -> Iterator[Explanation]:
    fixed = fixed if isinstance(fixed, str) else list(fixed)  # it is read once for each row
    inputs, inquiries = engine.plan(goal).inputs, Inquiries()
    with progress("Explaining", len(rows), "rows") as advance:
        for row in rows:
            yield Explanation(engine, dict(zip(inputs, row, strict=True)), goal, why_not, fixed, inquiries)
            advance(1)
