import random
import sqlite3
from datetime import date, datetime

import duckdb
import pytest
import sqlglot

import kb
from kb.exchange.sql.databases import TESTED, dialect_names
from kb.model import KbError, OptionError
from tests.exchange.business_cases import BUSINESS, RULES, business_case
from tests.exchange.growth_cases import WITH_CLASSES, many_classes
from tests.exchange.model_cases import MODELS, model_case
from tests.exchange.sql_cases import FIXED, Case, column, grown_tree, many_rules, number_rows, random_case

TYPES = {int: "BIGINT", float: "DOUBLE", str: "TEXT", bool: "BOOLEAN", date: "DATE", datetime: "TIMESTAMP"}


@pytest.fixture(scope="module", params=["duckdb", "sqlite"])
def dialect(request):
    return request.param


@pytest.fixture(scope="module")
def database(dialect):
    connection = duckdb.connect(config={"threads": 1}) if dialect == "duckdb" else sqlite3.connect(":memory:")
    yield connection
    connection.close()


@pytest.fixture
def execute(dialect, database):
    def run(case, base=None, **options):
        columns = ", ".join(
            f"{sqlglot.to_identifier(n, True)} {TYPES[kind]}" for n, kind in case.columns.items()
        )
        database.execute("DROP TABLE IF EXISTS t")
        database.execute(f"CREATE TABLE t (id INTEGER, {columns})")
        cells = [str(cell) if isinstance(cell, date) else cell for row in case.table() for cell in row]
        marks = ", ".join([f"({', '.join('?' * (len(case.columns) + 1))})"] * len(case.rows))
        if dialect == "duckdb":  # it binds NaN as NULL
            cells = ["NaN" if cell != cell else cell for cell in cells]
        database.execute(f"INSERT INTO t VALUES {marks}", cells)
        return database.execute(
            (base or kb.parse(case.text, folder=RULES)).to_sql(dialect=dialect, **options)
        ).fetchall()

    return run


@pytest.mark.parametrize("case", FIXED + BUSINESS, ids=lambda case: case.name)
def test_sql_agrees_with_the_engine(execute, case):
    case.check(execute(case))


def test_random_files_agree_with_the_engine(execute, dialect):
    for seed in range(210 if dialect == "sqlite" else 42):
        case = random_case(seed)
        case.check(execute(case, clean=seed % 4 == 1))


def test_business_files_agree_with_the_interpreter(execute, dialect):
    for seed in range(30) if dialect == "sqlite" else range(30, 40):
        case = business_case(seed)
        case.check(execute(case))


def test_awkward_values_agree_with_the_engine(execute):
    for seed in range(21):
        case = random_case(seed, awkward=True)
        case.check(execute(case))


def test_rows_keep_their_order_and_duplicates(execute):
    case = column("order", "IF x > 1 THEN y = a\nDEFAULT y = b", x=[3, 1, None, 3, 0, None])
    assert [row[:3] for row in execute(case)] == [
        (*row, y) for row, y in zip(case.table(), "abbabb", strict=True)
    ]


@pytest.mark.parametrize(
    "text",
    [many_rules(1100, "VOTE"), many_rules(1100, "ORDER"), grown_tree(8), grown_tree(99, comb=True)],
    ids=len,
)
def test_large_files_stay_within_the_limits(execute, text):
    case = Case("large", text, number_rows(12))
    case.check(execute(case))


@pytest.mark.parametrize(
    ("rule", "cell"),
    [
        ("qty = 3", "three"),
        ("qty > 3", "8,195"),
        ("qty < 2020-01-31", "01/02/2020"),
        ("qty < 2020-01-31", "2024-01-01 99:99"),
        ("qty < 2020-01-31", "2024-01-01 or 2"),
        ("qty < 09:30", "25:00"),
        ("qty < 2020-01-31T09:30", "2020-01-31 09:30 est"),
    ],
)
def test_a_cell_that_cannot_be_read_stops_the_query(execute, rule, cell):
    with pytest.raises((sqlite3.Error, duckdb.Error), match=f"qty.* needs a .*{cell}"):
        execute(column("bad", f"IF {rule} THEN y = a", qty=[cell]))


def test_a_percentage_beside_a_plain_constant_stops_the_query(execute):
    assert execute(column("rate", "IF rate > 110% THEN y = a", rate=["120%"]))[0][2] == "a"
    with pytest.raises((sqlite3.Error, duckdb.Error), match=r"rate.* with 10, not a percentage such as 12%"):
        execute(column("rate", "IF rate > 10 THEN y = a", rate=["12%"]))


def test_numbers_come_out_exactly_however_many_decisions(execute):
    rng = random.Random(0)
    values = [rng.uniform(-1, 1) * 10.0 ** rng.randint(-30, 30) for _ in range(60)]
    text = "".join(
        f"DECIDE y{n}: NUMBER\n  IF x > 0 THEN y{n} = {value!r}\n" for n, value in enumerate(values)
    )
    [row] = execute(column("numbers", text, x=[1]))
    assert list(row[2::3]) == values


def test_an_absent_column_is_an_error(execute):
    with pytest.raises((sqlite3.Error, duckdb.Error), match="width"):
        execute(column("absent", "IF width = wide THEN y = a", x=[1]))


def test_a_view_in_a_schema_with_a_column_that_ignores_case():
    database = sqlite3.connect(":memory:")
    database.executescript(
        "CREATE TABLE t (x TEXT COLLATE NOCASE); INSERT INTO t VALUES ('M'), ('m');"
        'CREATE VIEW "my view" AS SELECT * FROM t'
    )
    query = kb.parse("INPUT x: {M, m}\nIF x = M THEN y = big").to_sql("main.my view", "sqlite")
    assert [row[:2] for row in database.execute(query)] == [("M", "big"), ("m", None)]


def test_names_that_a_database_would_merge_are_refused():
    base = kb.parse("INPUT M: NUMBER\nINPUT m: NUMBER\nIF M > 1 AND m > 1 THEN y = a")
    with pytest.raises(KbError, match=r"line 2: cannot export INPUT 'm'.*'M'"):
        base.to_sql()
    assert '"M"' in base.to_sql(dialect="postgresql")


def test_weights_too_long_to_add_exactly(execute, dialect):
    text = "DECIDE y BY VOTE\n  IF x > 0 THEN y = a WEIGHT 1000\n"
    text += "  IF x > 0 THEN y = b WEIGHT 1000.00000000000000001"
    case = column("long", text, x=[0, 1])
    if dialect == "sqlite":
        with pytest.raises(KbError, match="line 1: cannot export DECIDE 'y'"):
            execute(case)
    else:
        case.check(execute(case))


@pytest.mark.parametrize("name", [name for name in dialect_names() if name not in TESTED])
def test_other_dialects_are_marked_untested(name):
    query = kb.parse("IF x > 1 AND c = red THEN y = a").to_sql(dialect=name)
    assert "untested" in query.splitlines()[0]
    titles = sqlglot.parse_one(query, read=name).named_selects[-3:]
    assert [title.lower() for title in titles] == ["predicted_y", "confidence_y", "rule_y"]


@pytest.mark.parametrize("name", ["bigquery", "trino", "snowflake"])
def test_a_policy_is_translated(name):
    query = kb.load(RULES / "fraud.rules").to_sql(dialect=name, clean=True)
    assert "action.reasons" in sqlglot.parse_one(query, read=name).named_selects


def test_an_unknown_dialect_gets_a_suggestion():
    with pytest.raises(OptionError, match="did you mean 'sqlite'"):
        kb.parse("DEFAULT y = a").to_sql(dialect="sqllite")


@pytest.mark.parametrize("name", ["oracle", "snowflake"])
def test_plain_names_are_in_capitals_where_tables_have_them_so(name):
    query = kb.parse('IF order > 1 AND "len (mm)" = red THEN y = a').to_sql("risk.loans", name)
    assert all(each in query for each in ['"RISK"."LOANS"', '."ORDER"', '."len (mm)"'])


def test_oracle_gets_nothing_that_it_lacks():
    query = kb.load(RULES / "tickets.rules").to_sql(dialect="oracle")
    assert not any(each in query for each in ["CLOB", "DISTINCT FROM", "IN (''", "AS kb_source"])
    with pytest.raises(KbError, match="empty list"):
        kb.parse("DECIDE y BY ALL\n  IF x > 1 THEN y = a").to_sql(dialect="oracle")


@pytest.mark.parametrize("name", MODELS)
def test_a_scoring_model(execute, tmp_path, name):
    base, case = model_case(name, tmp_path)
    case.check(execute(case, base))


@pytest.mark.parametrize("kind", ["TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS", "TIMESTAMPTZ"])
def test_a_clean_timestamp_of_any_precision(kind):
    database = duckdb.connect(config={"threads": 1})
    database.execute(f"CREATE TABLE t (a {kind}, d {kind}, b TIME)")
    for moment in ("2026-02-28 03:00", "2026-03-10 14:00"):
        database.execute(f"INSERT INTO t VALUES ('{moment}:00Z', '{moment}:00Z', '{moment[-5:]}')")
    database.execute("SET TimeZone = 'America/New_York'")
    base = kb.parse("IF a < 2026-03-10T13:00 AND d < 2026-03-01 AND b < 13:00 THEN y = early")
    assert database.sql(base.to_sql(clean=True))["predicted_y"].fetchall() == [("early",), (None,)]


@pytest.mark.parametrize("shape", WITH_CLASSES)
def test_many_classes(execute, dialect, shape):
    """With 500, SQLite has no room for the columns of each."""
    case = many_classes(shape, 500 if dialect == "sqlite" and shape in ("COUNTS", "POINTS") else 30)
    case.check(execute(case))


@pytest.mark.parametrize("clean", [False, True])
def test_the_self_test_returns_only_what_is_wrong(database, dialect, clean):
    base = kb.parse(
        "INPUT n: INTEGER\nINPUT d: DATE\nINPUT at: DATETIME\nINPUT t: TIME\nLET due = d + 1\n"
        "LET third = n / 3\nLET late = at > 2026-03-01T09:30 OR t > 17:00\nLET clock = t\n"
        "DECIDE y: {0, 1}\n  IF n < 4711 THEN y = 1\n"
        "  DEFAULT y = 0\nDECIDE f BY ALL\n  IF late THEN f = a\nOUTPUT y, f, due, third, late, clock"
    )
    query = base.to_sql(dialect=dialect, clean=clean, self_test=True)
    assert database.execute(query).fetchall() == []
    [wrong] = database.execute(query.replace("< 4711", "<= 4711")).fetchall()
    assert wrong[1] == 4711
