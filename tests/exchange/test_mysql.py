"""Runs on the `mariadbd` or `mysqld` that is first on the PATH, in a folder of its own, without a network."""

import getpass
import shutil
import subprocess
import tempfile
import time
from datetime import date, datetime, timedelta
from pathlib import Path

import pytest

import kb
from kb.model import KbError
from tests.exchange.business_cases import BUSINESS, RULES, business_case
from tests.exchange.growth_cases import many_classes
from tests.exchange.model_cases import model_case
from tests.exchange.sql_cases import FIXED, column, one_rule_each, random_case

pytestmark = pytest.mark.external
TYPES = {int: "BIGINT", float: "DOUBLE", str: "TEXT", bool: "BOOLEAN", date: "DATE", datetime: "DATETIME(6)"}
WITHOUT_NAN = [case for case in FIXED if all(c == c for row in case.rows for c in row.values())]


@pytest.fixture(scope="module")
def database():
    import pymysql

    program = shutil.which("mysqld") or shutil.which("mariadbd") or "/usr/sbin/mariadbd"
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        command = [program, "--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        Path(folder, "data").mkdir()
        if "MariaDB" not in subprocess.check_output([program, "--version"], text=True):
            subprocess.run([*command, "--initialize-insecure"], check=True)
        command += [f"--socket={socket}", "--skip-networking", "--skip-grant-tables", "--loose-mysqlx=OFF"]
        with subprocess.Popen([*command, "--innodb-flush-log-at-trx-commit=0"]) as server:
            try:
                while not socket.exists():
                    assert server.poll() is None, "the server did not start"
                    time.sleep(0.1)
                with pymysql.connect(unix_socket=str(socket), user="root", autocommit=True) as connection:
                    cursor = connection.cursor()
                    cursor.execute("CREATE DATABASE kb CHARSET utf8mb4")
                    cursor.execute("USE kb")
                    yield cursor
            finally:
                server.kill()


def execute(database, case, base=None, types=(), **options):
    types = {name: TYPES[kind] for name, kind in case.columns.items()} | dict(types)
    columns = ", ".join(f"`{name.replace('`', '``')}` {kind}" for name, kind in types.items())
    database.execute(f"CREATE TABLE t (id INT, {columns}) ENGINE = MyISAM")
    try:
        database.executemany(f"INSERT INTO t VALUES ({', '.join(['%s'] * (len(types) + 1))})", case.table())
        database.execute((base or kb.parse(case.text, folder=RULES)).to_sql(dialect="mysql", **options))
        rows = database.fetchall()
    finally:
        database.execute("DROP TABLE t")
    return [[(datetime.min + c).time() if isinstance(c, timedelta) else c for c in row] for row in rows]


@pytest.mark.parametrize("case", WITHOUT_NAN + BUSINESS, ids=lambda case: case.name)
def test_sql_agrees_with_the_engine(database, case):
    case.check(execute(database, case))


def test_random_files_agree_with_the_engine(database):
    for seed in range(42):
        case = random_case(seed, awkward=seed % 4 == 2)
        case.check(execute(database, case, clean=seed % 4 == 1))


def test_business_files_agree_with_the_interpreter(database):
    for seed in range(10):
        case = business_case(seed)
        case.check(execute(database, case))


@pytest.mark.parametrize(
    ("words", "kind", "cells"),
    [
        (["true", "false"], "BOOLEAN", [True, False, None]),
        (["true", "false"], "BIT(1)", [True, False, None]),
        (["true", "false"], "VARCHAR(9)", ["true", "FALSE", "maybe"]),
        (["súd", "sud"], "VARCHAR(9) CHARSET latin1", ["súd", "sud", "SÚD", "süd"]),
        (["m", "M"], "VARCHAR(9)", ["m", "M", "m ", "m"]),
        (["1", "2", "2.5"], "DECIMAL(5, 2)", [1.0, 2.0, 2.5, 3.0]),
        (["a", "b"], "ENUM('b', 'a')", ["a", "b"]),
    ],
)
def test_a_columns_type_and_collation_change_nothing(database, words, kind, cells):
    case = column(kind, one_rule_each("x", words), x=cells)
    case.check(execute(database, case, types={"x": kind}))


def test_classes_that_differ_in_case_stay_apart(database):
    text = "DECIDE y: {m, M}\n  IF x <= 0.1 THEN y = m\n  DEFAULT y = M\nDECIDE z\n  IF y = M THEN z = a"
    case = column("classes", text, x=[0.1, 0.2])
    case.check(execute(database, case, types={"x": "FLOAT"}))


@pytest.mark.parametrize(("rule", "cell"), [("qty < 3", "three"), ("qty < 2020-01-31", "2020-00-00")])
def test_a_cell_that_cannot_be_read_stops_the_query(database, rule, cell):
    import pymysql

    with pytest.raises(pymysql.Error, match=r"qty.* needs a "):
        execute(database, column("bad", f"IF {rule} THEN y = a", qty=[cell]))


@pytest.mark.parametrize("policy", ["COUNTS", "POINTS"])
def test_more_classes_than_a_query_has_columns(database, policy):
    case = many_classes(policy, 1000)
    case.check(execute(database, case))


def test_a_scoring_model(database, tmp_path):
    base, case = model_case("unsmoothed", tmp_path)
    case.check(execute(database, case, base))


def test_the_self_test_finds_nothing(database):
    assert database.execute(kb.load(RULES / "fraud.rules").to_sql(dialect="mariadb", self_test=True)) == 0


def test_too_long_a_chain_is_refused():
    text = "".join(f"DECIDE y{n + 1}: {{a, b}}\n  IF y{n} = a THEN y{n + 1} = a\n" for n in range(40))
    with pytest.raises(KbError, match="60 steps"):
        kb.parse(text).to_sql(dialect="mysql")
