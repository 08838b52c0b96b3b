"""Diff and simplify on files with formulas, lists and scores, against the interpreter."""

import json
import random
import re
from pathlib import Path

import pandas as pd
import pytest

import kb
from kb.analysis.prover.budget import WORK_LIMIT
from tests.reference.business import business_records, business_text
from tests.reference.interpreter import Interpreter

RULES = Path(__file__).parents[2] / "rules"
EDITS = [
    (" <= ", " < "),
    (" > ", " >= "),
    (" AND ", " OR "),
    ("min(", "max("),
    ("0.1", "0.2"),
    ("= a", "= b"),
]
EDITS += [("BY SUM", "BY MAX"), ("STARTS WITH", "CONTAINS"), ("WEIGHT 10", "WEIGHT 20"), ('"u"', '"v"')]


def values(file, record):
    interpreter = Interpreter(file, record)
    return {name: interpreter.value(name) for name in file.outputs}


def inside(base, region, records):
    """For each record, whether it lies in a region; True if the region names what only one file has."""
    try:
        file = kb.parse(f"{base.text}EXPECT {region}").file
    except kb.RuleError:
        return [True] * len(records)
    return [Interpreter(file, record).truth(file.expectations[0].conclusion) for record in records]


@pytest.mark.parametrize("seed", range(12))
def test_every_change_is_in_a_region_and_every_example_is_real(seed):
    text = business_text(seed)
    at, before, after = random.Random(seed).choice(
        [(found.start(), a, b) for a, b in EDITS for found in re.finditer(re.escape(a), text)]
    )
    old, new = kb.parse(text), kb.parse(text[:at] + after + text[at + len(before) :])
    records = business_records(old.file, seed, 60, blanks=False)
    records = [record for record in records if None not in record.values()]
    found = kb.diff(old, new, data=pd.DataFrame(records), work_limit=WORK_LIMIT // 20)
    assert json.dumps(found.to_json()) and str(found)
    for change in found.changes:
        was, now = (base.decide(change.example).outputs[change.decision] for base in (old, new))
        assert (was, now) == (change.old, change.new)
    results = [(values(old.file, record), values(new.file, record)) for record in records]
    for name in old.file.outputs:
        changed = [row for row, (was, now) in enumerate(results, 1) if was[name] != now[name]]
        assert sorted(row for flip in found.effects[name].flips for row in flip.rows) == changed
        if name not in found.undecided and (name, None) not in found.unlisted:
            regions = [change.region for change in found.changes if change.decision == name]
            holds = [inside(new, each, records) if each else [True] * len(records) for each in regions]
            assert all(any(each[row - 1] for each in holds) for row in changed), (name, regions)


def test_a_dearer_loading_is_told_as_one_region_of_the_premium():
    old = kb.load(RULES / "motor.rules")
    found = kb.diff(old, old.with_text(old.text.replace("loading = 140%", "loading = 150%")))
    [change] = [each for each in found.changes if each.decision == "premium" and each.needs is None]
    assert change.region.startswith("age < 21") and change.varies and change.new > change.old
    assert "excess" not in {each.decision for each in found.changes}


def test_another_spelling_of_a_formula_is_equivalent_and_another_output_is_not():
    text = "INPUT x: NUMBER\nLET price = {}\nIF x > 1 THEN y = a\nOUTPUT {}"
    old = kb.parse(text.format("x * 112%", "y, price"))
    assert kb.diff(old, kb.parse(text.format("x + x * 0.12", "y, price"))).equivalent
    assert kb.diff(old, kb.parse(text.format("x * 113%", "y, price"))).equivalent is False
    assert kb.diff(old, kb.parse(text.format("x * 112%", "y"))).removed == ("price",)


@pytest.mark.parametrize("seed", range(12, 20))
def test_simplify_keeps_every_output(seed):
    base = kb.parse(business_text(seed))
    smaller = base.simplify(work_limit=WORK_LIMIT // 20)
    for record in business_records(base.file, seed, 100):
        assert values(smaller.file, record) == values(base.file, record), (base.text, smaller.text, record)


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("DECIDE y: NUMBER BY MAX\nALWAYS y = 5\nIF x > 1 THEN y = 3\nIF x > 2 THEN y = 9", 1),
        ("DECIDE y: NUMBER BY SUM\nIF x > 1 THEN y = 3\nIF x > 1 THEN y = 3", 2),
        ("DECIDE y BY ALL\nIF x > 1 THEN y = a\nIF x < 0 THEN y = b\nIF x > 1 AND x < 0 THEN y = a", 2),
        ('IF x > 2 THEN y = a BECAUSE "Large"\nIF x > 1 THEN y = a BECAUSE "Middling"', 2),
        (
            "DECIDE y: {a, b} BY POINTS SCALE 0 AT 50 DOUBLING 20\nIF x > 1 THEN y = a",
            1,
        ),
    ],
)
def test_simplify_drops_only_what_no_result_shows(text, rules):
    assert kb.parse(text).simplify().size.rules == rules
