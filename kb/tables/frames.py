"""The tables that users may give, as pandas DataFrames; and results in the library that a table came from."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
import pandas as pd

from kb.collector import collector_paused
from kb.engine.facts import bind
from kb.files import StrPath
from kb.model import DataError, Domain
from kb.model.spelling import spell_number

if TYPE_CHECKING:
    import pyarrow as pa


class ArrowStream(Protocol):
    """An Arrow table or record batch, a Polars DataFrame, a DuckDB relation, and the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class LazyFrame(Protocol):
    """A Polars LazyFrame."""

    def collect_schema(self) -> Any: ...


class SparkFrame(Protocol):
    def selectExpr(self, *expressions: Any) -> Any: ...


PandasOrPath: TypeAlias = pd.DataFrame | StrPath  # results come back as pandas objects
PolarsOrArrow: TypeAlias = ArrowStream | LazyFrame  # results come back in kind
Table: TypeAlias = PandasOrPath | PolarsOrArrow
Record: TypeAlias = Mapping[str, Any] | pd.Series  # one row


def as_pandas(
    table: object,
    domains: Mapping[str, Domain] | None = None,
    *,
    needed: Sequence[str] | None = None,
    types: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Any table as a DataFrame. One that is a DataFrame already is not copied.

    `domains` are those of all names that the rules or the model know. A file is read by them and by `types`,
    as `read_table` does. If only some names are `needed`, other columns may be left out.
    """
    if isinstance(table, pd.DataFrame):
        return table
    domains = domains or {}
    if isinstance(table, str | os.PathLike):
        from kb.tables.reading import read_table

        if needed is not None:
            domains = {name: domains[name] for name in needed}
        return read_table(table, types=types, domains=domains)
    if needed is not None and _is_polars_table(table):
        table = _only_needed(table, needed, domains)
    arrow = _as_arrow(table)
    names = arrow.column_names
    kept = range(len(names)) if needed is None else column_positions(needed, names, domains).values()
    columns = {position: _as_series(arrow[position]) for position in kept}  # names may be repeated
    frame = pd.DataFrame(columns, index=pd.RangeIndex(arrow.num_rows), copy=False)
    frame.columns = pd.Index([names[position] for position in columns])
    return frame


def column_names(table: Any, frame: pd.DataFrame) -> Iterable[object]:
    """Of a table, with those that `as_pandas` left out of its frame, if the table can tell them."""
    if _is_polars_table(table):
        return list(table.collect_schema())
    return list(getattr(table, "column_names" if _library(table) == "pyarrow" else "columns", frame.columns))


def is_polars_or_arrow(thing: object) -> bool:
    """Whether it is a table or a column of a library other than pandas."""
    if isinstance(thing, pd.DataFrame | pd.Series):
        return False
    return _library(thing) in ("polars", "pyarrow") or hasattr(thing, "__arrow_c_stream__")


def is_spark(table: object) -> bool:
    return _library(table) == "pyspark"


def column_as_pandas(column: Any) -> pd.Series | pd.DataFrame:
    """A Polars or Arrow column as a Series, with its name if it has one. A table stays a table."""
    import pyarrow as pa

    if isinstance(column, pa.Array | pa.ChunkedArray):
        return _as_series(column)
    if _library(column) == "polars" and not _is_polars_table(column):
        return _as_series(column.to_arrow()).rename(column.name or None)
    return as_pandas(column)


def column_positions(
    needed: Sequence[str], columns: Sequence[str], known: Mapping[str, Domain]
) -> dict[str, int]:
    """Where each needed name stands among the columns. A column that has a `known` name is that name's."""
    bound = bind(needed, columns, known)
    for name, column in bound.items():
        if (count := columns.count(column)) > 1:
            raise DataError(f"the table has {count} columns named {name!r}; rename all but one")
    return {name: columns.index(column) for name, column in bound.items()}


def frame_like(table: object, results: pd.DataFrame) -> Any:
    """The results as the kind of table that they were worked out from."""
    if not is_polars_or_arrow(table):
        lists = {str(title): _with_python_lists(each) for title, each in results.items() if holds_lists(each)}
        return results.assign(**lists) if lists else results
    import pyarrow as pa

    arrow = pa.table([arrow_column(column) for _, column in results.items()], list(map(str, results.columns)))
    if _library(table) == "polars":
        import polars as pl

        return pl.DataFrame(arrow).lazy() if isinstance(table, pl.LazyFrame) else pl.DataFrame(arrow)
    if isinstance(table, pa.RecordBatch):
        return pa.record_batch([column.combine_chunks() for column in arrow.columns], schema=arrow.schema)
    return arrow


def column_like(table: object, results: pd.Series) -> Any:
    """The results as a column of the table's library: a pandas or Polars Series, or an Arrow array."""
    if not is_polars_or_arrow(table):
        return _with_python_lists(results) if holds_lists(results) else results
    array = arrow_column(results)
    if _library(table) == "polars":
        import polars as pl

        return pl.Series(results.name, array)
    return array


def holds_lists(results: pd.Series) -> bool:
    return isinstance(results.dtype, pd.ArrowDtype) and results.dtype.type is list


def _with_python_lists(results: pd.Series) -> pd.Series:
    """pandas cannot read back a Parquet file that it wrote from Arrow's lists."""
    lists = arrow_column(results)
    coded = lists.values.dictionary_encode()
    members = np.array(coded.dictionary.to_pylist(), object)[coded.indices.to_numpy()].tolist()
    edges = lists.offsets.to_numpy().tolist()
    with collector_paused():
        cells = np.fromiter((members[start:end] for start, end in pairwise(edges)), object, len(lists))
    cells[results.isna().to_numpy()] = None
    return pd.Series(cells, results.index, object, results.name, copy=False)


def arrow_column(results: pd.Series) -> pa.Array:
    """Numbers become text if one of them has more digits than a float holds."""
    import pyarrow as pa

    if results.dtype == "object" and pd.api.types.infer_dtype(results) in ("integer", "mixed-integer-float"):
        results = results.map(spell_number, na_action="ignore")
    array = pa.array(results, from_pandas=True)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _library(thing: object) -> str:
    return type(thing).__module__.partition(".")[0]


def _is_polars_table(thing: object) -> bool:
    return _library(thing) == "polars" and hasattr(thing, "collect_schema")


def _only_needed(table: Any, needed: Sequence[str], known: Mapping[str, Domain]) -> Any:
    """A LazyFrame then works out no other column."""
    import polars as pl

    positions = column_positions(needed, table.collect_schema().names(), known).values()
    # By position, since Polars reads a name such as ^a$ as a pattern. With no column, the rows would be lost.
    columns = [pl.nth(position) for position in positions] or [pl.int_range(pl.len())]
    return table.lazy().select(columns)


def _as_arrow(table: Any) -> pa.Table:
    import pyarrow as pa

    if _is_polars_table(table):
        return table.lazy().collect().to_arrow()
    if is_spark(table):
        raise DataError("only a rule base's predict and run take a Spark table; collect it with toArrow()")
    kind = type(table).__name__
    if not hasattr(table, "__arrow_c_stream__") or isinstance(table, pd.Series | pa.ChunkedArray):
        advice = "; use decide() for one record" if isinstance(table, dict | pd.Series) else ""
        raise DataError(f"expected a pandas, Polars or Arrow table, or the path of one, not {kind}{advice}")
    try:
        return pa.table(table)
    except pa.ArrowException as error:
        raise DataError(f"this {kind} is no table: {error}") from None


def _as_series(column: pa.Array | pa.ChunkedArray) -> pd.Series:
    import pyarrow as pa

    # Whole numbers with blanks must not become floats, or long codes would lose digits.
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()} if column.null_count else {}
    series: pd.Series = column.to_pandas(date_as_object=False, types_mapper=nullable.get)
    return series
