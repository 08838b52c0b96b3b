"""Rules on a Spark table, which runs them as SQL."""

from typing import Any

from kb.engine.record import Engine
from kb.model import DataError
from kb.tables.frames import column_positions


def on_spark(engine: Engine, table: Any, *names: str) -> Any:
    """The table with the result columns of the file's outputs, or with only `predicted_X` for those named.

    Spark rows have no order, so the table's own columns are kept.
    """
    from kb.exchange.sql.databases import find_dialect
    from kb.exchange.sql.query import build

    columns = list(table.columns)
    # Spark cannot tell `M` from `m`, so the columns go by position until the end.
    own = [f"kb_column_{number}" for number in range(len(columns))]
    positions = column_positions(
        engine.plan(*(names or engine.file.outputs)).inputs, columns, engine.file.domains
    )
    inputs = {name: own[at] for name, at in positions.items()}
    steps, results, _ = build(engine, find_dialect("spark"), inputs, *names)
    if names:
        results = {f"predicted_{name}": results[f"predicted_{name}"] for name in names}
    if taken := [name for name in results if name in columns]:
        raise DataError(f"the table already has a column {taken[0]!r}; drop or rename it")
    table = table.toDF(*own)
    for layer, carried in zip(steps.columns, steps.carried(results.values()), strict=True):
        table = table.selectExpr(*own, *carried, *(f"{value} AS {name}" for name, value in layer.items()))
    return table.selectExpr(*own, *results.values()).toDF(*columns, *results)
