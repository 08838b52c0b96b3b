"""Explanations for every row of a table."""

from collections.abc import Iterable, Iterator

import pandas as pd

from kb.engine.columns import bound_columns, read_column
from kb.engine.record import Engine
from kb.explain.explanation import Explanation
from kb.explain.goals import goal_named, has_wordings
from kb.explain.inquiry import Inquiries
from kb.progress import progress


def explanations(
    engine: Engine,
    table: pd.DataFrame,
    decision: str | None = None,
    why_not: object = None,
    fixed: Iterable[str] = (),
) -> Iterator[Explanation]:
    """One for each row. They share a solver, so read each before taking the next."""
    inputs = engine.plan(goal_named(engine, decision)).inputs
    series = bound_columns(table, inputs, list(engine.file.domains))
    columns = [
        map(engine.file.domains[name].plain, read_column(series[name], engine.readers[name]).facts())
        for name in inputs
    ]
    rows = zip(*columns, strict=True) if columns else [()] * len(table)
    fixed = fixed if isinstance(fixed, str) else list(fixed)  # it is read once for each row
    inquiries = Inquiries()
    with progress("Explaining", len(table), "rows") as advance:
        for row in rows:
            yield Explanation(
                engine, dict(zip(inputs, row, strict=True)), decision, why_not, fixed, inquiries
            )
            advance(1)


def explain_table(
    engine: Engine,
    table: pd.DataFrame,
    decision: str | None = None,
    why_not: object = None,
    fixed: Iterable[str] = (),
) -> pd.DataFrame:
    """For each row: the decision, its rules, the sufficient reason, what would change it, and any BECAUSE."""
    name = goal_named(engine, decision)
    rows, wordings = [], []
    for why in explanations(engine, table, decision, why_not, fixed):
        rows.append((why.value, ", ".join(why.rules), why.sufficient_condition, why.advice))
        wordings.append("; ".join(why.reasons))
    columns = [f"{prefix}_{name}" for prefix in ("predicted", "rule", "reason", "change")]
    frame = pd.DataFrame(rows, index=table.index, columns=columns)
    if name in engine.file.decisions and has_wordings(engine.file, name):
        frame[f"because_{name}"] = pd.array(wordings, dtype="str")
    return frame
