import re
from pathlib import Path

import pandas as pd
import pytest

import kb
from kb.report.page import report
from kb.report.starting_case import starting_case
from tests.reference.business import business_text

EXAMPLES = Path(__file__).parents[2] / "rules"


@pytest.fixture(autouse=True)
def without_figures(monkeypatch):
    monkeypatch.setattr("kb.report.figures._inline", lambda picture: "")


def as_typed(base):
    case = starting_case(base.engine).items()
    return {name: "" if value is None else base.file.domains[name].spell(value) for name, value in case}


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.rules")), ids=lambda path: path.stem)
def test_each_example_starts_with_a_case_that_is_decided_without_a_note(path):
    base = kb.load(path)
    answer = base.decide(as_typed(base))
    assert answer.value is not None and not answer.notes


def test_the_first_driver_is_an_ordinary_one():
    base = kb.load(EXAMPLES / "motor.rules")
    case = as_typed(base)
    outputs = base.decide(case).outputs
    assert (outputs["outcome"], outputs["flags"]) == ("accept", [])
    assert case["born"] < case["licensed"] < case["quoted"] < case["start"]


@pytest.mark.parametrize("seed", range(20))
def test_a_starting_case_keeps_to_the_declared_types(seed):
    base = kb.parse(business_text(seed))
    facts = base.engine.read(case := as_typed(base), list(case))
    assert not base.engine.notes(facts, case)


def test_the_form_is_the_same_whatever_the_table():
    base = kb.parse("INPUT x: NUMBER\nINPUT town: TEXT\nIF x > 5 AND town != Ely THEN y = a\nDEFAULT y = b")
    pages = report(base), report(base, pd.DataFrame({"x": [7123], "town": ["Secret"], "y": ["b"]}), rows=True)
    bare, measured = (re.findall(r"<form.*</form>|<script.*", page.html, re.DOTALL) for page in pages)
    assert len(bare) == 2 and bare == measured


def test_a_file_that_cannot_be_exported_says_why(tmp_path):
    table = pd.DataFrame({"x": range(20), "y": ["a"] * 10 + ["b"] * 10})
    kb.learn(table, "y", "knn").save(tmp_path / "m.model.json")
    html = report(kb.parse('MODEL m FROM "m.model.json"\nDEFAULT y FROM m', folder=tmp_path)).html
    assert re.search(r"cannot run in a page \(line 1: cannot export MODEL .*naive Bayes", html)
    assert "<form" not in html and "tryCases" not in html
