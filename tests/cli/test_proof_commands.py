import json
import time

import pytest

GOOD = "IF x > 5 THEN y = a\nDEFAULT y = b\n"


@pytest.fixture
def write(tmp_path):
    def write(text, name="f.rules"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def test_check_exit_status(cli, write, tmp_path):
    assert cli("check", write(GOOD)).code == 0
    warned = write("IF x > 5 THEN y = a\n")
    assert (cli("check", warned).code, cli("check", warned, "--strict").code) == (0, 1)
    assert cli("check", write(GOOD + "EXPECT y = a\n")).code == 1
    result = cli("check", tmp_path / "absent.rules", write(GOOD))
    assert result.code == 2 and "absent.rules" in result.err and "nothing found" in result.out


def test_check_json(cli, write):
    report = json.loads(cli("check", write("IF x > 5 THEN y = a\n"), "--json").out)
    assert report["decisions"] == {"y": {"exclusive": True, "complete": False}}
    assert report["findings"][0].items() >= {"code": "gap", "line": 1, "example": {"x": 5}}.items()


def test_check_json_with_syntax_errors(cli, write):
    result = cli("check", write("IF x <== 5 THEN y = a\n"), "--json")
    assert result.code == 1
    assert [each["code"] for each in json.loads(result.out)["findings"]] == ["syntax"]


def test_text_from_the_file_cannot_steer_the_terminal(cli, write):
    path = write('DECIDE y BY UNIQUE\n"r\\u001b": IF c != "\\u001b[2J" THEN y = a\nIF c != b THEN y = b\n')
    assert "\x1b" not in cli("check", path).out + cli("diff", path, write(GOOD, "g.rules")).out


@pytest.mark.parametrize("command", [["check"], ["diff", "m.model.json"], ["simplify"]])
def test_a_scoring_model_is_refused_clearly(cli, command):
    result = cli(*command, "m.model.json")
    assert result.code == 2 and "scoring model" in result.err


def test_watch_says_what_each_save_changed(cli, write, monkeypatch):
    path, data = write(GOOD), write("x,y\n4,a\n5,a\n6,a\n", "d.csv")
    saves = ["IF x > THEN y = a\n", GOOD.replace("5", "3.5")]

    def sleep(seconds):
        if not saves:
            raise KeyboardInterrupt
        write(saves.pop(0))

    monkeypatch.setattr(time, "sleep", sleep)
    result = cli("check", path, "--watch", "--data", data)
    assert result.code == 0 and "error[syntax]" in result.out
    assert "b -> a when 3.5 < x <= 5  [2 rows]" in result.out and "33.33% -> 100.00%" in result.out


def test_diff_exit_status(cli, write):
    old = write(GOOD)
    assert cli("diff", old, write("IF NOT x <= 5 THEN y = a\nDEFAULT y = b\n", "g.rules")).code == 0
    result = cli("diff", old, write(GOOD.replace(">", ">="), "g.rules"), "--json")
    assert result.code == 1 and json.loads(result.out)["changes"][0]["region"] == "x = 5"


def test_simplify_overwrites_nothing_unasked(cli, write):
    text = GOOD.replace("x > 5", "x > 5 AND x > 1")
    path, other = write(text), write("# mine\n", "g.rules")
    assert cli("simplify", path).out == GOOD
    assert cli("simplify", path, "-o", other).code == cli("simplify", path, "-o", path).code == 2
    assert (path.read_text(), other.read_text()) == (text, "# mine\n")
    assert cli("simplify", path, "--in-place").code == 0 and path.read_text() == GOOD


def test_diff_keeps_the_spelling_of_a_column_that_one_file_reads_as_categories(cli, tmp_path):
    numbers, categories, data = (tmp_path / name for name in ("a.rules", "b.rules", "d.csv"))
    numbers.write_text("IF x = 1 THEN y = a\nDEFAULT y = b\n")
    categories.write_text("INPUT x: {1, 2}\n" + numbers.read_text())
    data.write_text("x,z\n01,3\n1,3\n")
    for files in ((numbers, categories), (categories, numbers)):
        result = cli("diff", *files, "--data", data)
        assert (result.code, "changes on 1 of 2 rows" in result.out) == (1, True)
