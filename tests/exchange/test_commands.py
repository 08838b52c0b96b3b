import sqlite3
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import kb

RULES = "IF x > 1 THEN y = a\nDEFAULT y = b\n"


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "a.rules").write_text(RULES)
    return tmp_path / "a.rules"


def test_export_prints_a_query_that_runs(cli, rules):
    code, out, _ = cli("export", rules, "--to", "sql", "--dialect", "sqlite", "--table", "loans")
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE loans AS SELECT 2 AS x")
    assert (code, database.execute(out).fetchall()) == (0, [(2, "a", None, "line 1")])


@pytest.mark.parametrize("ending", ["pmml", "dmn"])
def test_out_and_back_without_overwriting(cli, rules, tmp_path, ending):
    model, back = tmp_path / f"a.{ending}", tmp_path / "b.rules"
    assert cli("export", rules, "-o", model).code == 0
    assert cli("import", model, "-o", back).code == 0
    assert cli("diff", rules, back).code == 0
    assert cli("import", model).out == back.read_text()
    refused = cli("import", model, "-o", rules)
    assert refused.code == 2 and "--force" in refused.err and rules.read_text() == RULES


def test_only_replaces_the_outputs(cli, rules):
    rules.write_text("LET twice = x * 2\n" + RULES)
    out = cli("export", rules, "--to", "sql", "--dialect", "sqlite", "--only", "twice,y.a").out
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t AS SELECT 2 AS x")
    assert pd.read_sql(out, database).to_dict("records") == [{"x": 2, "twice": 4, "y.a": 1}]


def test_a_refusal_names_the_file_that_was_used(cli, rules, tmp_path):
    (tmp_path / "my part.rules").write_text("\nLET x = year(d)\n")
    rules.write_text('USE "my part.rules"\n' + RULES + "\nOUTPUT x, y")
    assert (
        f"{tmp_path / 'my part.rules'}:2: cannot export LET 'x'" in cli("export", rules, "--to", "pmml").err
    )


def test_a_refusal_names_file_and_line_and_writes_nothing(cli, rules, tmp_path):
    rules.write_text("\nLET x = year(d)\n" + RULES + "\nOUTPUT x, y")
    code, _, err = cli("export", rules, "-o", tmp_path / "a.pmml")
    assert code == 2 and "a.rules:2: cannot export LET 'x'" in err
    assert not (tmp_path / "a.pmml").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "choose a format"),
        (["--to", "dmn", "--table", "t"], "--table is for"),
        (["--to", "bif"], "rule file"),
    ],
)
def test_options_that_do_not_fit(cli, rules, options, message):
    code, _, err = cli("export", rules, *options)
    assert code == 2 and message in err


def test_a_network_goes_out_and_back_as_bif(cli, tmp_path):
    table = pd.DataFrame({"y": list("pppqqq"), "x": list("aabbbb")})
    model = kb.learn(table, target="y", method="bayesnet")
    model.save(tmp_path / "a.model.json")
    assert cli("export", tmp_path / "a.model.json", "-o", tmp_path / "a.bif").code == 0
    assert cli("import", tmp_path / "a.bif").code == 2
    assert cli("import", tmp_path / "a.bif", "--target", "y", "-o", tmp_path / "b.model.json").code == 0
    assert kb.load(tmp_path / "b.model.json").probabilities(table) == pytest.approx(
        model.probabilities(table)
    )


def test_the_table_of_formats_loads_no_reader_or_writer():
    heavy = {"sqlglot", "sklearn", "numpy", "defusedxml", "pycryptosat"}
    script = f"import sys, kb.cli.export, kb.exchange.importing; print({heavy} & sys.modules.keys())"
    root = Path(kb.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True).strip() == "set()"


def test_the_self_test_needs_no_table(cli, rules):
    query = cli("export", rules, "--self-test", "--dialect", "sqlite").out
    assert sqlite3.connect(":memory:").execute(query).fetchall() == []
    assert "no --table" in cli("export", rules, "--self-test", "--table", "t").err
    assert "--self-test is for --to sql" in cli("export", rules, "--self-test", "--to", "pmml").err
