import sys
from datetime import date, datetime

import pytest

import kb
from kb.model import DataError
from tests.exchange.business_cases import BUSINESS, RULES, business_case
from tests.exchange.sql_cases import FIXED, Case, column, grown_tree, number_rows, random_case

pytestmark = pytest.mark.external
TYPES = {
    int: "bigint",
    float: "double",
    str: "string",
    bool: "boolean",
    date: "date",
    datetime: "timestamp_ntz",
}


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with SparkSession.builder.config(map=settings).getOrCreate() as session:
            yield session


def frame(spark, case):
    """Made from Arrow, so that no Python worker is needed to read it either."""
    import pyarrow as pa

    columns = [pa.array(cells) for cells in zip(*case.table(), strict=True)]
    schema = ", ".join(f"c{n} {TYPES[kind]}" for n, kind in enumerate([int, *case.columns.values()]))
    return spark.createDataFrame(pa.table(columns, [f"c{n}" for n in range(len(columns))]), schema).toDF(
        "id", *case.columns
    )


@pytest.mark.parametrize("case", FIXED + BUSINESS, ids=lambda case: case.name)
def test_sql_agrees_with_the_engine(spark, case):
    frame(spark, case).createOrReplaceTempView("t")
    case.check(spark.sql(kb.parse(case.text, folder=RULES).to_sql(dialect="spark")).collect())


def test_random_files_run_on_a_frame(spark):
    for seed in range(14):
        case = random_case(seed)
        case.check(kb.parse(case.text).run(frame(spark, case)).collect())


def test_business_files_run_on_a_frame(spark):
    for seed in range(4):
        case = business_case(seed)
        case.check(kb.parse(case.text).run(frame(spark, case)).collect())


def test_a_bushy_tree(spark):
    case = Case("bushy", grown_tree(6), number_rows(20))
    case.check(kb.parse(case.text).run(frame(spark, case)).collect())


def test_predict_adds_one_column_and_runs_no_python(spark, capsys):
    base = kb.parse(
        "INPUT M: NUMBER\nINPUT m: NUMBER\nINPUT Age: NUMBER\nIF M > 1 AND m < 1 AND Age > 2 THEN y = a"
    )
    table = spark.range(4).selectExpr("id AS M", "id - 2 AS m", "id + 1 AS age")
    result = base.predict(table)
    result.explain()
    assert "Python" not in capsys.readouterr().out
    assert result.columns == ["M", "m", "age", "predicted_y"]
    assert [row[-1] for row in result.collect()] == [None, None, "a", None]
    with pytest.raises(DataError, match="already has a column 'predicted_y'"):
        base.predict(result)
    with pytest.raises(DataError, match="no column 'Age'"):
        base.predict(table.drop("age"))


def test_a_cell_that_cannot_be_read_stops_the_job(spark):
    case = column("bad", "IF qty = 3 THEN y = a", qty=["three"])
    with pytest.raises(Exception, match="'qty' needs a number, not three"):
        kb.parse(case.text).run(frame(spark, case)).collect()


def test_a_float32_is_its_shortest_decimal_and_an_instant_counts_in_utc(spark):
    spark.conf.set("spark.sql.session.timeZone", "America/New_York")
    try:
        table = spark.sql("SELECT CAST(0.1 AS FLOAT) AS x, TIMESTAMP '2026-01-01 23:30:00' AS d")
        decided = kb.parse("IF x <= 0.1 AND d = 2026-01-02 THEN y = a").predict(table)
        assert decided.select("predicted_y").first()[0] == "a"
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")
