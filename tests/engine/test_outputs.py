"""What `run` gives: OUTPUT, `only`, and the types of results in each library and format."""

import io
from datetime import date, datetime, time

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kb
from kb.cli.main import main

TEXT = """INPUT net: NUMBER
INPUT sent: DATE
INPUT band: {a, b}
DECIDE rate: NUMBER
  IF band = a THEN rate = 10%
LET price = round(net * (1 + rate), 2)
LET due = sent + 30
LET dear = net > 100
LET zones = {a}
DECIDE flags: {big, odd} BY ALL
  IF dear     THEN flags = big BECAUSE "Big"
  IF band = a THEN flags = odd BECAUSE "=Odd"
OUTPUT price, due, dear, flags, flags.reasons
DECIDE opens: TIME
  IF net > 0 THEN opens = 09:30
DECIDE ends: DATETIME
  IF net > 0 THEN ends = 2026-03-01T09:30
"""
CSV = "net,sent,band\n100.05,2026-01-31,a\n-5,2026-02-01,b\n"
NAMES = "price,due,dear,flags,flags.reasons,opens,ends"
MEANT = {
    "price": [110.06, None],
    "due": [date(2026, 3, 2), date(2026, 3, 3)],
    "dear": [True, False],
    "predicted_flags": [["big", "odd"], []],
    "flags.reasons": [["Big", "=Odd"], []],
    "predicted_opens": [time(9, 30), None],
    "predicted_ends": [datetime(2026, 3, 1, 9, 30), None],
    "note_rate": [None, "no decision: no rule fires"],
}
BASE, TABLE = kb.parse(TEXT), pd.read_csv(io.StringIO(CSV))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*options, rules=TEXT, table=CSV):
        (tmp_path / "a.rules").write_text(rules)
        (tmp_path / "a.csv").write_text(table)
        return main(["run", "a.rules", "a.csv", *options])

    return run


def test_output_chooses_the_columns_and_keeps_the_note_behind_a_let():
    flags = [f"{part}_flags" for part in ("predicted", "confidence", "rule", "note")]
    assert list(BASE.run(TABLE)) == ["price", "due", "dear", *flags, "flags.reasons", "note_rate"]


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.table])
def test_results_are_typed_in_every_library(library):
    assert pa.table(BASE.run(library(TABLE), only=NAMES)).select(list(MEANT)).to_pydict() == MEANT


def test_types_do_not_depend_on_the_rows():
    assert BASE.run(TABLE[:0], only=NAMES).dtypes.equals(BASE.run(TABLE, only=NAMES).dtypes)


def test_pandas_can_save_the_results_and_read_them_back(tmp_path):
    BASE.run(TABLE, only=NAMES).to_parquet(tmp_path / "a.parquet")
    assert list(pd.read_parquet(tmp_path / "a.parquet")["predicted_flags"][0]) == ["big", "odd"]


def test_files_get_lists_and_dates_in_their_own_way(run, capsys):
    for name in ("o.parquet", "o.xlsx", "o.csv"):
        assert run("--only", NAMES, "-o", name) == 0
    assert pq.read_table("o.parquet", columns=list(MEANT)).to_pydict() == MEANT
    cells = ["110.06", "2026-03-02", "true", "big; odd", "Big; =Odd", "09:30:00", "2026-03-01 09:30:00"]
    assert pd.read_csv("o.csv", dtype=str)[list(MEANT)[:-1]].iloc[0].tolist() == cells
    sheet = {
        title: first
        for title, first, _ in openpyxl.load_workbook("o.xlsx").active.iter_cols(values_only=True)
    }
    assert (sheet["predicted_flags"], sheet["due"], sheet["predicted_opens"]) == (
        "big; odd",
        datetime(2026, 3, 2),
        time(9, 30),
    )
    said = capsys.readouterr().err
    assert "flags: decided 2 of 2 rows (big: 1, odd: 1)" in said and "opens: decided 1 of 2 rows\n" in said
    assert "price: a value in 1 of 2 rows; see note_rate" in said


def test_a_column_with_an_output_s_name_steps_aside(run):
    assert run("--only", "dear", "-o", "o.csv", table="net,dear\n101,old\n") == 0
    assert pd.read_csv("o.csv").to_dict("records") == [{"net": 101, "previous_dear": "old", "dear": True}]
    with pytest.raises(kb.KbError, match="two results would be named 'rule_y'"):
        kb.parse("LET rule_y = x + 1\nIF x > 0 THEN y = a\nOUTPUT y, rule_y").run(pd.DataFrame({"x": [1]}))


def test_only_is_a_rule_base_whose_text_is_what_runs():
    narrow = BASE.only(["opens.reasons", "dear"])
    assert narrow is BASE.only(("opens.reasons", "dear"))
    assert kb.parse(narrow.text).file.outputs == narrow.file.outputs == ("opens.reasons", "dear")
    assert kb.parse(narrow.only("due").text).file.outputs == ("due",)
    assert kb.parse(narrow.text).decide({"net": 1}).rules == BASE.decide({"net": 1}).rules
    assert BASE.decide({"net": 1}, only="dear, rate.reasons").outputs == {"dear": False, "rate.reasons": None}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("prize", "did you mean 'price'"),
        ("flags.reason", "did you mean 'flags.reasons'"),
        ("net", "is an input"),
        ("zones", "is a list of constants"),
        ([], "at least one"),
        (3, "a list of names"),
    ],
)
def test_only_refuses_what_is_no_output(names, message):
    with pytest.raises(kb.OptionError, match=message):
        BASE.only(names)


def test_predictions_of_lists_and_times():
    assert BASE.predict(TABLE, "flags").tolist() == [["big", "odd"], []]
    assert BASE.predict_proba(TABLE, "flags").to_dict("list") == {"big": [1, 0], "odd": [1, 0]}
    with pytest.raises(kb.OptionError, match="is a TIME"):
        BASE.predict_proba(TABLE, "opens")


def test_a_long_whole_number_keeps_its_digits(run, capsys):
    rules = "LET next = id + 1\nIF id > 0 THEN y = a\nOUTPUT next"
    assert run(rules=rules, table="id\n9007199254740994\n1\n") == 0
    assert capsys.readouterr().out == "id,next\n9007199254740994,9007199254740995\n1,2\n"


ABROAD = "IF card != home THEN y = abroad\nDEFAULT y = local"
COUNTRIES = pd.DataFrame({"card": ["SK", "CZ"], "home": ["SK", "SK"]})


def test_a_bare_word_that_is_a_column_stops_the_run(run, capsys):
    base = kb.parse(ABROAD)
    for job, table in [(base.run, COUNTRIES), (base.run, pl.from_pandas(COUNTRIES)), (base.check, COUNTRIES)]:
        with pytest.raises(kb.DataError, match="which is meant"):
            job(table)
    assert run(rules=ABROAD, table=COUNTRIES.to_csv(index=False)) != 0
    said = capsys.readouterr()
    assert not said.out and "which is meant" in said.err


def test_either_answer_lets_it_run():
    def decided(text, table=COUNTRIES):
        return kb.parse(text).run(table)["predicted_y"].tolist()

    assert decided(ABROAD.replace("home", '"home"')) == ["abroad", "abroad"]
    assert decided("INPUT card: TEXT\nINPUT home: TEXT\n" + ABROAD) == ["local", "abroad"]
    assert decided(ABROAD, COUNTRIES.assign(card=["SK", "Home"])) == ["abroad", "local"]


def test_the_word_may_first_be_met_in_the_last_batch(run):
    table = "card,home\n" + f"SK,{'x' * 200}\n" * 60_000 + "home,SK\n"
    assert run("-o", "o.csv", rules=ABROAD, table=table) == 0
    assert len(pd.read_csv("o.csv")) == 60_001


def test_percentages_are_not_compared_with_plain_numbers_above_1():
    marked = pd.DataFrame({"share": [0.45]})
    marked.attrs["percentages"] = ["share"]
    wrong = kb.parse("IF share > 40 THEN y = high")
    for job, given in [
        (wrong.run, marked),
        (wrong.predict, pd.DataFrame({"share": ["45%"]})),
        (wrong.decide, {"share": "45 %"}),
        (wrong.decide, marked.iloc[0]),
    ]:
        with pytest.raises(kb.DataError, match=r"'share' .* compare it with 40; .* write 40%"):
            job(given)
    for limit in ("40%", "0.4", "1", "140%", "cap"):
        base = kb.parse(f"LET cap = 150%\nIF share < {limit} OR share > 0 THEN y = high")
        assert base.decide({"share": "45%"}).value == base.predict(marked)[0] == "high"
