"""Rules on tables that are not pandas': Spark runs them as SQL; Polars and Arrow come back in kind."""

from collections.abc import Sequence
from typing import Any

from kb.engine.facts import bind
from kb.engine.record import Engine
from kb.model import DataError


def run(engine: Engine, table: Any) -> Any:
    """The result columns of every decision. Spark rows have no order, so there the table's own are kept."""
    if _library(table) == "pyspark":
        return _on_spark(engine, table)
    import pyarrow as pa

    from kb.engine.table import Batch

    results = Batch(engine, _as_pandas(engine, table)).frame()
    arrow = pa.Table.from_pandas(results, preserve_index=False).replace_schema_metadata()
    if _library(table) == "polars":
        import polars as pl

        return pl.DataFrame(arrow).lazy() if isinstance(table, pl.LazyFrame) else pl.DataFrame(arrow)
    if isinstance(table, pa.RecordBatch):
        return pa.record_batch([column.combine_chunks() for column in arrow.columns], schema=arrow.schema)
    return arrow


def predict(engine: Engine, table: Any, decision: str | None = None) -> Any:
    """A Polars series, an Arrow array, or the Spark table with `predicted_X` added."""
    name = engine.decision_name(decision)
    if _library(table) == "pyspark":
        return _on_spark(engine, table, name)
    import pyarrow as pa

    from kb.engine.table import decide_table

    labels = pa.array(decide_table(engine, _as_pandas(engine, table, name), name).labels(), from_pandas=True)
    if _library(table) == "polars":
        import polars as pl

        return pl.Series(name, labels)
    return labels


def _library(table: object) -> str:
    return type(table).__module__.partition(".")[0]


def _positions(engine: Engine, columns: Sequence[str], *names: str) -> dict[str, int]:
    """Where each needed input stands among the columns."""
    bound = bind(engine.plan(*names).inputs, columns, engine.file.domains)
    for name, column in bound.items():
        if columns.count(column) > 1:
            raise DataError(
                f"the table has {columns.count(column)} columns named {name!r}; rename all but one"
            )
    return {name: columns.index(column) for name, column in bound.items()}


def _as_pandas(engine: Engine, table: Any, *names: str) -> Any:
    """Only the columns that the rules read."""
    import pandas as pd
    import pyarrow as pa

    if _library(table) == "polars" and hasattr(table, "collect_schema"):
        import polars as pl

        columns = table.collect_schema().names()
        kept = [columns[each] for each in _positions(engine, columns, *names).values()]
        # By position, since Polars reads a name such as ^a$ as a pattern.
        wanted = [pl.nth(columns.index(each)) for each in kept] or [pl.int_range(pl.len())]
        table = table.lazy().select(wanted).collect().to_arrow()
    if not hasattr(table, "__arrow_c_stream__") or isinstance(table, pd.Series | pa.ChunkedArray):
        raise DataError(
            f"expected a pandas, Polars, Arrow or Spark table, not {type(table).__name__}"
            + ("; use decide() for one record" if isinstance(table, dict | pd.Series) else "")
        )
    try:
        arrow = pa.table(table)
    except pa.ArrowException as error:
        raise DataError(f"this {type(table).__name__} is no table: {error}") from None
    # Whole numbers with blanks must not become floats, or long codes would lose digits.
    whole = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    read = {
        name: arrow[at].to_pandas(
            date_as_object=False, types_mapper=whole.get if arrow[at].null_count else None
        )
        for name, at in _positions(engine, arrow.column_names, *names).items()
    }
    return pd.DataFrame(read, index=pd.RangeIndex(arrow.num_rows), copy=False)


def _on_spark(engine: Engine, table: Any, *names: str) -> Any:
    from kb.exchange.sql.dialects import find_dialect
    from kb.exchange.sql.query import build

    columns = list(table.columns)
    # Spark cannot tell `M` from `m`, so the columns go by position until the end.
    own = [f"kb_column_{number}" for number in range(len(columns))]
    inputs = {name: own[at] for name, at in _positions(engine, columns, *names).items()}
    steps, results, _ = build(engine, find_dialect("spark"), inputs, *names)
    if names:
        results = {f"predicted_{name}": results[f"predicted_{name}"] for name in names}
    if taken := [name for name in results if name in columns]:
        raise DataError(f"the table already has a column {taken[0]!r}; drop or rename it")
    table = table.toDF(*own)
    for layer, carried in zip(steps.columns, steps.carried(results.values()), strict=True):
        table = table.selectExpr(*own, *carried, *(f"{value} AS {name}" for name, value in layer.items()))
    return table.selectExpr(*own, *results.values()).toDF(*columns, *results)
