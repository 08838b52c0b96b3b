from datetime import date

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import kb
from kb.model import DataError
from tests.exchange.sql_cases import FIXED, random_case

BASE = kb.parse(
    "DECIDE y: {0, 1}\n  IF x > 1 AND day < 2020-01-31 THEN y = 1 [0: 1, 1: 3]\n  IF x <= 1 THEN y = 0"
)
COLUMNS = {"X": [2, 0, None], "day": [date(2020, 1, 1), None, None], "unused": [[1], [2], []]}


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame])
def test_results_agree_with_the_engine(make):
    for case in [*FIXED, *map(random_case, range(7))]:
        rows = case.table()
        table = make(dict(zip(["id", *case.columns], map(list, zip(*rows, strict=True)), strict=True)))
        results = pa.table(kb.parse(case.text).run(table)).to_pylist()
        kept = [[value for name, value in each.items() if not name.startswith("note_")] for each in results]
        case.check([(*row, *values) for row, values in zip(rows, kept, strict=True)])


@pytest.mark.parametrize("make", [pa.table, pa.record_batch, pl.DataFrame, pl.LazyFrame])
def test_a_table_comes_back_in_kind(make):
    table = make(COLUMNS)
    assert type(BASE.run(table)) is type(table)
    predicted = BASE.predict(table)
    assert isinstance(predicted, pl.Series if make in (pl.DataFrame, pl.LazyFrame) else pa.Array)
    assert pa.chunked_array([predicted] if isinstance(predicted, pa.Array) else predicted).to_pylist() == [
        1,
        0,
        None,
    ]


def test_any_arrow_stream_is_a_table():
    relation = duckdb.sql("SELECT 0 AS x, DATE '2020-01-01' AS day")
    assert BASE.predict(relation).to_pylist() == [0]


def test_categorical_columns_long_codes_and_no_rows():
    base = kb.parse('INPUT c: {a, b}\nINPUT code: TEXT\nIF c = a AND code = "9007199254740993" THEN y = yes')
    table = pl.DataFrame(
        {"c": pl.Series(["a", "a", None], dtype=pl.Categorical), "code": [2**53 + 1, 2**53, None]}
    )
    assert base.predict(table).to_list() == ["yes", None, None]
    assert base.run(table.head(0)).shape == (0, 4)


@pytest.mark.parametrize(
    "given", [{"x": 1}, [1], None, pd.Series([1]), pl.Series([1])], ids=lambda each: type(each).__name__
)
def test_what_is_no_table_is_named(given):
    with pytest.raises(DataError, match=type(given).__name__):
        BASE.predict(given)


def test_an_absent_column_is_named():
    with pytest.raises(DataError, match="no column 'day'; did you mean 'days'"):
        BASE.run(pl.DataFrame({"x": [1], "days": [1]}))
