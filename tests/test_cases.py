"""Faults that users report in other tools, followed through every step for every rule learner."""

import json
import os
import subprocess
import sys
import xml.etree.ElementTree as ET

import duckdb
import pandas as pd
import pytest

import kb
from kb.language.printer import print_file
from kb.methods import METHODS

LEARNERS = [name for name, method in METHODS.items() if not method.scoring]
CATEGORIES = ["red, dark", "THEN", "# 4", '5" pipe', "<0", "1<=X<4", "30.0 - 33.0", "end\\", "温度"]


def reloaded(base, folder):
    base.save(folder / "f.rules")
    return kb.load(folder / "f.rules")


@pytest.mark.parametrize("method", LEARNERS)
@pytest.mark.parametrize(
    "pair", [(16777216, 16777217), (1.0000000000000002, 1.0000000000000004), (2e-9, 6e-9)]
)
def test_precision_at_a_threshold(method, pair, tmp_path):
    table = pd.DataFrame({"x": [pair[0]] * 5 + [pair[1]] * 5, "y": ["a"] * 5 + ["b"] * 5})
    base = kb.learn(table, "y", method)
    again = reloaded(base, tmp_path)
    assert base.predict(table).tolist() == again.predict(table).tolist() == table.y.tolist()
    assert print_file(again.file) == str(again)


@pytest.mark.parametrize("method", ["ripper", "c45"])
@pytest.mark.parametrize("column", ["a-b", "if", "2nd try", "R&D <5%"])
def test_data_that_looks_like_syntax(method, column, tmp_path, cli):
    table = pd.DataFrame({column: CATEGORIES * 12, "then": CATEGORIES[::-1] * 12})
    table.to_csv(tmp_path / "t.csv", index=False)
    assert cli("learn", tmp_path / "t.csv", "-t", "then", "-m", method, "-o", tmp_path / "f.rules").code == 0
    base = kb.load(tmp_path / "f.rules")
    assert base.predict(table).tolist() == table["then"].tolist()
    assert duckdb.sql(base.to_sql("table")).df().predicted_then.tolist() == table["then"].tolist()
    drawn = "".join(ET.fromstring(base.draw().pipe("svg")).itertext())
    assert all(
        word in drawn or json.dumps(word, ensure_ascii=False) in drawn for word in [column, *CATEGORIES]
    )
    assert cli("explain", tmp_path / "f.rules", f"{column}=1<=X<4").out.startswith('"then" = "5\\" pipe"')


def test_names_that_differ_a_little_stay_distinct(tmp_path):
    rows = [(a, b, c, f"{a}{b}{c == 'M'}") for a in (0, 1) for b in (0, 1) for c in "Mm"] * 5
    table = pd.DataFrame(rows, columns=["len (mm)", "len-mm", "size", "y"])
    assert reloaded(kb.learn(table, "y", "c45"), tmp_path).predict(table).tolist() == table.y.tolist()


DEGENERATE = {
    "one class": {"x": [1, 2, 3], "y": ["a"] * 3},
    "one row": {"x": [1], "y": ["a"]},
    "one column": {"y": ["a", "b", "a"]},
    "identical rows": {"x": [1] * 4, "y": ["a", "b", "a", "b"]},
    "an empty column": {"x": [None] * 4, "z": [1, 2, 3, 4], "y": ["a", "a", "b", "b"]},
}


@pytest.mark.parametrize("method", LEARNERS)
@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_tables_give_a_file_that_loads_and_runs(method, name, tmp_path):
    table = pd.DataFrame(DEGENERATE[name])
    base = reloaded(kb.learn(table, "y", method), tmp_path)
    assert base.predict(table).notna().all()
    assert base.size.rules or "no rules, because" in str(base)
    assert not [each for each in base.check().findings if each.severity == "error"]


def test_files_do_not_depend_on_hash_seed_or_threads():
    script = (
        "import kb; t = kb.read_table('examples/loans.csv').head(300); t['twin'] = t['housing']\n"
        f"for m in {LEARNERS}: print(kb.learn(t, 'loan', m))"
    )
    root = os.path.dirname(os.path.dirname(__file__))
    texts = [
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=root,
            env=os.environ | {"PYTHONHASHSEED": n, "NUMBA_NUM_THREADS": n},
        )
        for n in "13"
    ]
    assert texts[0] == texts[1]
