import os
import shutil
import socket
import subprocess
import tempfile
from datetime import date, datetime
from pathlib import Path

import pytest

import kb
from tests.exchange.business_cases import BUSINESS, RULES, business_case
from tests.exchange.growth_cases import many_classes
from tests.exchange.model_cases import model_case
from tests.exchange.sql_cases import FIXED, Case, column, grown_tree, many_rules, number_rows, random_case

pytestmark = pytest.mark.external
TYPES = {int: "bigint", float: "float8", str: "text", bool: "boolean", date: "date", datetime: "timestamp"}


def programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    if found := shutil.which("pg_ctl"):
        return Path(found).parent
    return Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())


@pytest.fixture(scope="module")
def database():
    import psycopg

    user = "nobody" if os.geteuid() == 0 else None  # the server refuses to run as root
    password = os.urandom(16).hex()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)

        def run(program, *arguments):
            subprocess.run(
                [programs() / program, "-D", "data", *arguments], check=True, user=user, cwd=folder
            )

        run("initdb", *"-U kb --pwfile=password -A scram-sha-256 -E UTF8 --no-locale -N".split())
        settings = f"-h 127.0.0.1 -p {port} -k '' -F -c jit=off"
        run("pg_ctl", "start", "-w", "-l", "log", "-o", settings)
        try:
            address = {"host": "127.0.0.1", "port": port, "dbname": "postgres"}
            with psycopg.connect(**address, user="kb", password=password, autocommit=True) as connection:
                yield connection
        finally:
            run("pg_ctl", "stop", "-w", "-m", "immediate")


def execute(database, case, base=None, **options):
    quoted = {'"' + name.replace('"', '""') + '"': kind for name, kind in case.columns.items()}
    columns = ", ".join(f"{name} {TYPES[kind]}" for name, kind in quoted.items())
    database.execute(f"DROP TABLE IF EXISTS t; CREATE TABLE t (id int, {columns})")
    with database.cursor().copy("COPY t FROM STDIN") as copy:
        for row in case.table():
            copy.write_row(row)
    return database.execute(
        (base or kb.parse(case.text, folder=RULES)).to_sql(dialect="postgres", **options)
    ).fetchall()


@pytest.mark.parametrize("case", FIXED + BUSINESS, ids=lambda case: case.name)
def test_sql_agrees_with_the_engine(database, case):
    case.check(execute(database, case))


def test_random_files_agree_with_the_engine(database):
    for seed in range(140):
        case = random_case(seed)
        case.check(execute(database, case, clean=seed % 4 == 1))


def test_business_files_agree_with_the_interpreter(database):
    for seed in range(30):
        case = business_case(seed)
        case.check(execute(database, case))


@pytest.mark.parametrize("text", [many_rules(2000, "COUNTS"), grown_tree(9)], ids=["vote", "tree"])
def test_large_files_stay_within_the_limits(database, text):
    case = Case("large", text, number_rows(12))
    case.check(execute(database, case))


@pytest.mark.parametrize(("rule", "cell"), [("qty = 3", "three"), ("qty < 2020-01-31", "01/02/2020")])
def test_a_cell_that_cannot_be_read_stops_the_query(database, rule, cell):
    import psycopg

    with pytest.raises(psycopg.DataError, match=f"qty.* needs a .*{cell}"):
        execute(database, column("bad", f"IF {rule} THEN y = a", qty=[cell]))


@pytest.mark.parametrize("clean", [False, True])
def test_a_float32_is_its_shortest_decimal_and_an_instant_counts_in_utc(database, clean):
    query = kb.parse("IF x <= 0.1 AND d = 2026-01-02 THEN y = a").to_sql(dialect="postgres", clean=clean)
    with database.transaction(force_rollback=True):
        database.execute("SET LOCAL TimeZone = 'America/New_York'; DROP TABLE IF EXISTS t")
        database.execute("CREATE TABLE t AS SELECT 0.1::real AS x, timestamptz '2026-01-01 23:30' AS d")
        assert database.execute(query).fetchone()[2] == "a"


@pytest.mark.parametrize("policy", ["COUNTS", "POINTS"])
def test_more_classes_than_a_query_has_columns(database, policy):
    case = many_classes(policy, 1000)
    case.check(execute(database, case))


def test_a_scoring_model(database, tmp_path):
    base, case = model_case("unsmoothed", tmp_path)
    case.check(execute(database, case, base))


def test_the_self_test_finds_nothing(database):
    query = kb.load(RULES / "fraud.rules").to_sql(dialect="postgres", self_test=True)
    assert database.execute(query).fetchall() == []
