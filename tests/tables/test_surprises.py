"""Tables that could be misread without a word."""

import pandas as pd

import kb


def write(folder, **files):
    for name, text in files.items():
        (folder / name.replace("_", ".")).write_text(text)
    return [folder / name.replace("_", ".") for name in files]


def test_a_numbering_does_not_give_away_a_sorted_class():
    table = pd.DataFrame({"patient": range(1, 151), "noise": [0, 1] * 75, "y": ["a"] * 75 + ["b"] * 75})
    assert "patient" not in str(kb.learn(table, "y", "c45"))


def test_a_bare_total_row_changes_nothing(cli, tmp_path):
    rows = "x,y\n" + "".join(f"{n % 5},{'ab'[n % 5 > 2]}\n" for n in range(60))
    [data] = write(tmp_path, t_csv=rows)
    clean = cli("learn", data, "-t", "y").out
    data.write_text(rows + "Total,\n")
    assert cli("learn", data, "-t", "y")[:2] == (0, clean)


def test_an_unlabelled_row_is_not_scored(cli, tmp_path):
    [data] = write(
        tmp_path, t_csv="x,y\nunknown,\n" + "".join(f"{n % 15},{'ab'[n % 15 > 7]}\n" for n in range(60))
    )
    assert "Training accuracy 100.0% on 60 rows" in cli("learn", data, "-t", "y").err


def test_a_value_that_no_row_holds_is_pointed_out(cli, tmp_path):
    rules, data = write(tmp_path, f_rules="IF a = true THEN y = p\nDEFAULT y = q", t_csv="a,b\n1,1\n0,0\n")
    assert "did you mean '1'?" in cli("run", rules, data).err
    assert "did you mean '1'?" in cli("check", rules, "--data", data).out


def test_notes_on_what_learning_assumes(caplog):
    hours = pd.timedelta_range(0, periods=200, freq="h")
    table = pd.DataFrame({"at": hours, "grams": [n % 50 for n in range(200)]})
    with caplog.at_level("INFO", "kb"):
        kb.learn(table, "grams", "c45")
    for words in ("rules count in seconds", "taken as 50 classes"):
        assert words in caplog.text


def test_a_workbook_is_not_replaced_unasked_and_empty_rows_are_counted(cli, tmp_path):
    rules, data, book = write(
        tmp_path, f_rules="DEFAULT y = q", t_csv="a,b,c\n1,2,3\n,,\n4,5,6\n", t_xlsx="mine"
    )
    assert (cli("run", rules, data, "-o", book).code, book.read_text()) == (2, "mine")
    assert "skipped 1 row with every cell empty" in cli("run", rules, data, "-o", book, "--force").err
    assert len(kb.read_table(book)) == 2
