import re

import pandas as pd
import pytest

import kb
from kb.methods import METHODS


@pytest.fixture
def data(tmp_path):
    rows = [(f"id{n}", n % 10, "ab"[n % 2], "yes" if n % 10 > 6 else "no") for n in range(100)]
    table = pd.DataFrame([*rows, ("id100", 1, "a", None)], columns=["id", "x", "c", "y"])
    table.to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def test_the_text_is_the_result_and_the_rest_are_notes(cli, data):
    result = cli("learn", data, "--target", "y")
    assert result.out.startswith("# Learned by ripper from 100 rows of t.csv.")
    assert kb.parse(result.out).decide({"x": 7}).value == "yes"
    for note in (
        "left out 'id'",
        "1 row",
        "integer:  x",
        "1 rule, 1 condition",
        "Training accuracy 100.0% on 100",
    ):
        assert note in result.err


def test_an_existing_file_needs_force(cli, data):
    out = data.with_name("t.rules")
    out.write_text("# edited by hand")
    assert (cli("learn", data, "-t", "y", "-o", out).code, out.read_text()) == (2, "# edited by hand")
    assert cli("learn", data, "-t", "y", "-o", out, "--force").code == 0
    assert kb.load(out).size.rules == 1


def test_an_option_has_one_name_everywhere(cli, data):
    printed = cli(
        "learn", data, "-t", "y", "-m", "c45", "--prune", "none", "--flat", "--cost", "yes:no=5"
    ).out
    options = {"prune": "none", "flat": True, "costs": {"yes": {"no": 5.0}}, "origin": "t.csv"}
    assert printed == str(kb.learn(kb.read_table(data), "y", "c45", **options))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "choose the column to decide with --target: id, x, c, y"),
        (["-t", "yy"], "yy"),
        (["-t", "y", "-m", "riper"], "did you mean 'ripper'?"),
        (["-t", "y", "--prune", "none"], "ripper has no option --prune"),
        (["-t", "y", "--max-rules", "few"], "max_rules must be a whole number"),
        (["-t", "y", "-m", "c45", "--prune", "hard"], "prune must be"),
        (["-t", "y", "--cost", "5"], "ACTUAL:PREDICTED=COST"),
        (["-t", "y", "-m", "bayes", "-o", "m.rules"], "name it m.model.json"),
        (["-t", "y", "-o", "no/such/folder.rules"], "there is no folder"),
    ],
)
def test_bad_calls(cli, data, arguments, message):
    result = cli("learn", data, *arguments)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize("method", METHODS)
def test_help_lists_each_methods_options(cli, method):
    result = cli("learn", "--method", method, "--help")
    assert result.code == 0
    assert all(f"--{name.replace('_', '-')}" in result.out for name in kb.methods.options_of(method))


def test_a_default_alone_says_why():
    assert "because every row has the same y" in str(kb.learn(pd.DataFrame({"x": [1, 2], "y": "a"}), "y"))
    assert "differ in no input" in str(kb.learn(pd.DataFrame({"x": 1, "y": ["a", "b"]}), "y"))


def test_two_files_in_one_folder_keep_their_own_models(tmp_path):
    tables = [pd.DataFrame({"x": [0, 1, 8, 9], "y": list(labels)}) for labels in ("aabb", "bbaa")]
    for name, table in zip("pq", tables, strict=True):
        kb.learn(table, "y", "rise").save(tmp_path / f"{name}.rules")
    assert [kb.load(tmp_path / f"{name}.rules").decide({"x": 2}).value for name in "pq"] == ["a", "b"]


def test_a_name_cannot_break_out_of_the_opening_comment():
    base = kb.learn(pd.DataFrame({"x": [1, 2], "y\x1b[2J": "a"}), "y\x1b[2J", origin="t\nDEFAULT y = b")
    assert "\x1b" not in str(base)
    assert kb.parse(str(base)).decide({}).value == "a"


@pytest.mark.parametrize("method", ["knn", "svm", "rise", "bayes"])
def test_a_file_that_holds_training_rows_says_so(cli, tmp_path, caplog, method):
    data, holds = tmp_path / "t.csv", method != "bayes"
    data.write_text("x,y\n1.5,a\n2.5,a\n7.5,b\n8.5,b\n")
    out = tmp_path / ("t.rules" if method == "rise" else "t.model.json")
    assert ("training rows" in cli("learn", data, "-t", "y", "-m", method, "-o", out).err) == holds
    assert ("training rows" in cli("learn", data, "-t", "y", "-m", method).err) == (method in ("knn", "svm"))
    caplog.clear()
    kb.load(out).save(out.with_name(f"copy-{out.name}"))
    assert ("training rows" in caplog.text) == holds


def test_a_rare_class_gets_its_recall_beside_the_accuracy(cli, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("x,y\n" + "p,fine\n" * 80 + "p,fraud\n" * 15 + "q,fraud\n" * 5)
    start = "learn", path, "-t", "y", "-m", "id3"
    told = "Always deciding fine would score 80.0%. This catches 25.0% of fraud"
    assert cli(*start).err.endswith(f"{told}; --balanced may catch more.\n")
    assert cli(*start, "--balanced").err.endswith(f"{told}.\n")
    path.write_text("x,y\n" + "p,fine\n" * 70 + "q,fraud\n" * 30)
    assert "Always" not in cli(*start).err


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("first", [1, 1.5])  # beside a fraction, the code is written -999.0
@pytest.mark.parametrize("command", [["run"], ["evaluate"], ["explain", "--row", "3", "--data"]])
def test_a_code_that_was_a_blank_in_training_is_not_taken_for_a_number(cli, tmp_path, ending, first, command):
    table, rules = tmp_path / f"t.{ending}", tmp_path / "r.rules"
    getattr(pd.DataFrame({"x": [first, 9, -999] * 10, "y": list("abb") * 10}), f"to_{ending}")(
        table, index=False
    )
    cli("learn", table, "-t", "y", "--blank=-999", "--blank", "none", "-o", rules)
    words = [command[0], rules, *command[1:], table]
    forgotten = cli(*words)
    assert forgotten.code == 2 and "row 3, column 'x': -999 stood for a blank" in forgotten.err
    assert cli(*words, "--blank=-999").code == 0
    words[1] = tmp_path / "edited.rules"
    words[1].write_text(re.sub("# In that table.*", "", rules.read_text()))
    assert cli(*words).code == 0
    assert "stood for a blank" in cli("diff", rules, words[1], "--data", table).err
