"""A date that a formula moves out of the years 1 to 9999 is blank, for the engines and the prover alike."""

from datetime import date

import pandas as pd
import pytest

import kb
from kb.language.printer import print_file

DUE = "INPUT start: DATE\nINPUT n: NUMBER\nDECIDE due: DATE\n  DEFAULT due = start + n\n"
CASES = [
    ("9999-12-30", 1, date.max),
    ("9999-12-30", 1.5, date.max),
    ("9999-12-30", 2, None),
    ("0001-01-02", -1, date.min),
    ("0001-01-02", -1.5, None),
    ("2026-03-01", 1e300, None),
    ("2026-03-01", 0.1 + 0.2, date(2026, 3, 1)),
]


@pytest.mark.parametrize("cases", [CASES[:1] + CASES[2:4], CASES])
def test_both_engines_give_no_date(cases):
    base, rows = kb.parse(DUE), pd.DataFrame([each[:2] for each in cases], columns=["start", "n"])
    expected = [due for _, _, due in cases]
    assert [base.decide(row).value for row in rows.to_dict("records")] == expected
    assert [None if pd.isna(each) else each for each in base.predict(rows)] == expected


def test_the_file_prints_and_explains_as_written():
    base = kb.parse(DUE.replace("start + n", "start + n - 1"))
    assert "start + n - 1" in print_file(base.file)
    explained = str(base.explain({"start": "2026-03-01", "n": 3}))
    assert "2026-03-01 + 3 - 1" in explained and "2026-03-03" in explained and "within" not in explained


def test_check_tells_of_it_unless_the_ranges_rule_it_out():
    [finding] = kb.parse(DUE).check().findings
    assert (finding.code, finding.severity) == ("gap", "info") and "years 1 to 9999" in finding.message
    assert kb.parse(DUE).decide(finding.example).value is None
    bounded = DUE.replace(
        "DATE\nINPUT n: NUMBER", "DATE FROM 2000-01-01 TO 2100-01-01\nINPUT n: NUMBER FROM 0 TO 99"
    )
    assert not kb.parse(bounded).check().findings


def test_a_division_by_zero_is_told_of_first():
    [finding] = kb.parse(DUE.replace("+ n", "+ floor(30 / n)")).check().findings
    assert finding.severity == "warning" and "divides by zero" in finding.message


def test_diff_sees_where_a_date_is_lost():
    old = kb.parse("INPUT start: DATE\nLET later = start + 5\nDECIDE due: DATE\n  DEFAULT due = later - 5\n")
    [change, *_] = kb.diff(
        old, kb.parse("INPUT start: DATE\nDECIDE due: DATE\n  DEFAULT due = start\n")
    ).changes
    assert change.old is None and change.example["start"] > "9999-12-26"
