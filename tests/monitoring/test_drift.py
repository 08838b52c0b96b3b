"""Drift against sums done by hand, against chance, and on the faults that it is there to catch."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kb
from tests.reference.business import business_records, business_text

ROOT = Path(__file__).parents[2]
COUNTED = """\
INPUT x: NUMBER FROM 0 TO 100
low:  IF x < 10 THEN y = a [a: 450, b: 50]
high: IF x > 50 THEN y = a [a: 200]
DEFAULT y = b [a: 30, b: 270]
"""


@pytest.fixture(scope="module")
def loans():
    return pd.read_csv(ROOT / "examples/loans.csv").drop(columns="application")


def psi(before, now):
    return sum((n - b) * math.log(n / b) for b, n in zip(before, now, strict=True))


def by_name(result):
    return {(each.topic, each.name): each for each in result.shifts}


def test_against_the_files_counts():
    table = pd.DataFrame({"x": [5] * 20 + [70] * 20 + [30] * 60, "y": ["a"] * 10 + ["b"] * 80 + [None] * 10})
    result = kb.drift(kb.parse(COUNTED), table)
    shifts = by_name(result)
    assert list(shifts) == [("rules", "y"), ("decision", "y")]
    assert shifts["rules", "y"].psi == pytest.approx(psi([0.5, 0.2, 0.3], [0.2, 0.2, 0.6]))
    assert shifts["decision", "y"].psi == pytest.approx(psi([0.7, 0.3], [0.4, 0.6]))
    assert result.drifted and not kb.drift(kb.parse(COUNTED), table, threshold=0.5).drifted
    assert [(each.rule, each.rows, each.before, each.now) for each in result.accuracy] == [
        ("(all rows)", 90, 0.92, 60 / 90),
        ("low", 20, 0.9, 0.5),
        ("high", 20, 1.0, 0.0),
        ("DEFAULT", 50, 0.9, 1.0),
    ]
    assert by_name(kb.drift(kb.parse(COUNTED), table.assign(x=table.x * 100)))["input", "x"].drifted


def test_an_input_is_cut_at_the_tenths_of_the_baseline():
    old, new = (pd.DataFrame({"x": np.random.default_rng(m).normal(m / 2, 1, 2000)}) for m in (0, 1))
    edges = [-np.inf, *np.sort(old.x)[199:-1:200], np.inf]
    shares = [pd.cut(table.x, edges).value_counts(normalize=True, sort=False) for table in (old, new)]
    assert by_name(kb.drift(kb.parse(COUNTED), new, old))["input", "x"].psi == pytest.approx(psi(*shares))


def test_a_rare_value_is_told_from_a_common_one():
    old, new = (pd.DataFrame({"x": [0] * (1000 - n) + [1] * n}) for n in (50, 400))
    bins = by_name(kb.drift(kb.parse(COUNTED), new, old))["input", "x"].bins
    assert [(each.name, each.before, each.now) for each in bins] == [("0", 0.95, 0.6), ("1", 0.05, 0.4)]


def test_a_wrong_unit_is_remarked_where_most_values_are_zero():
    def gains(seed):
        rng = np.random.default_rng(seed)
        return pd.DataFrame({"x": np.where(rng.random(2000) < 0.08, rng.integers(100, 9000, 2000), 0)})

    assert by_name(kb.drift(kb.parse(COUNTED), gains(1) * 100, gains(0)))["input", "x"].drifted
    assert by_name(kb.drift(kb.parse(COUNTED), gains(1), gains(0)))["input", "x"].psi < 0.05


def test_groups_of_an_input_are_spelled_as_the_rules_read_them(loans):
    base = kb.parse("INPUT housing: {family, own, rent}\nIF housing = rent THEN y = a\nDEFAULT y = b")
    result = kb.drift(base, loans.assign(housing=loans.housing.str.upper()), loans, by_group="Housing")
    sizes = {name: group.baseline_rows for name, group in result.groups.items()}
    assert (sizes, result.drifted) == (dict(loans.housing.value_counts()), False)


def test_where_rules_share_rows_it_says_what_it_takes_their_number_from():
    card = "DECIDE y: {a, b} BY POINTS\nIF x > 1 THEN y = a WEIGHT 2 [a: 150]\nALWAYS y = b WEIGHT 1\n"
    table = pd.DataFrame({"x": [0, 2] * 100})
    result = kb.drift(kb.parse(f"# Learned by points from 300 rows.\n\n{card}"), table)
    assert not result.drifted and "taken to be of 300 rows, as the opening comment says" in str(result)
    for head in ("", "# Learned by points from 100 rows.\n\n"):
        with pytest.raises(kb.OptionError, match="do not tell how many rows there were; give --baseline"):
            kb.drift(kb.parse(head + card), table)


@pytest.mark.parametrize("method", ["ripper", "c45", "points"])
def test_its_own_rows_have_not_moved_and_a_wrong_unit_has(loans, method):
    base, wrong = kb.learn(loans, "loan", method), loans.assign(income=loans.income * 100)
    assert max(each.psi for each in kb.drift(base, loans).shifts) < 1e-4
    assert kb.drift(base, wrong).drifted
    result = kb.drift(base, wrong, loans)
    assert (result.shifts[0].name, by_name(result)["input", "debt"].psi) == ("income", 0)
    assert (("score", "loan.points") in by_name(result)) == (method == "points")
    assert result.accuracy[0].now == pytest.approx(kb.evaluate(base, wrong).accuracy)


def test_small_samples_of_one_population_seldom_raise_the_alarm(loans):
    base = kb.learn(loans, "loan", "cn2")
    results = [kb.drift(base, loans.sample(30, replace=True, random_state=seed), loans) for seed in range(40)]
    assert sum(each.shifts[0].psi > 0.25 for each in results) > 30
    assert sum(each.drifted for each in results) <= 2


@pytest.mark.parametrize("seed", range(12))
def test_the_whole_language(seed):
    base = kb.parse(business_text(seed))
    old, new = (pd.DataFrame(business_records(base.file, each, 150), dtype=object) for each in (0, 1))
    assert all(each.psi == 0 for each in kb.drift(base, old, old).shifts)
    result = kb.drift(base, new, old)
    for shift in result.shifts:
        assert sum(each.now for each in shift.bins) == pytest.approx(1)
        assert 0 <= shift.psi < math.inf
    assert json.dumps(result.to_json(), allow_nan=False) and "\0" not in str(result)
    values = [base.decide(record).value for record in business_records(base.file, 1, 150)]
    if base.file.goal.traits.gives_list:
        word, label = base.file.goal.classes[0], base.file.goal.labels[0]
        shares = {each.name: each.now for each in by_name(result)["decision", f"y HAS {word}"].bins}
        assert shares.get("true", 0) == pytest.approx(np.mean([label in (each or ()) for each in values]))
    else:
        shares = {each.name: each.now for each in by_name(result)["decision", "y"].bins}
        assert shares.get("(no decision)", 0) == pytest.approx(values.count(None) / 150)


def test_groups_and_the_command(loans, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kb.learn(loans, "loan").save("f.rules")
    loans.to_csv("old.csv", index=False)
    month = np.where(loans.index < 930, "May", "June")
    loans.assign(month=month, debt=loans.debt * np.where(month == "June", 100, 1)).to_csv(
        "new.csv", index=False
    )
    common = ["drift", "f.rules", "new.csv", "--baseline", "old.csv"]
    assert cli(*common).code == 0
    result = cli(*common, "--by-group", "month")
    assert (result.code, result.out.splitlines()[-1]) == (
        1,
        "Drifted, with a PSI past 0.25: where month is June.",
    )
    groups = json.loads(cli(*common, "--by-group", "housing", "--json").out)["groups"]
    assert {name: each["baseline_rows"] for name, each in groups.items()} == dict(
        loans.housing.value_counts()
    )


def test_what_is_refused(loans):
    with pytest.raises(kb.OptionError, match="no counts to compare with"):
        kb.drift(kb.parse("IF age < 18 THEN y = a"), loans)
    with pytest.raises(kb.DataError, match="in the baseline: the table has no column 'x'"):
        kb.drift(kb.parse(COUNTED), pd.DataFrame({"x": [1]}), loans)
    with pytest.raises(kb.DataError, match="has no rows"):
        kb.drift(kb.parse(COUNTED), pd.DataFrame({"x": []}))


def test_a_card_refitted_on_fewer_rows_does_not_drift_on_them():
    text = (
        "# Learned by points from 900 rows.\n\nDECIDE y: {a, b} BY POINTS\n  IF x > 1 THEN y = a WEIGHT 2\n"
    )
    table = pd.DataFrame({"x": [0, 2] * 100, "y": ["a", "b"] * 100})
    base = kb.refit(kb.refit(kb.parse(text), table.head(50)), table)
    assert base.text.startswith("# Recounted on 200 rows.\n# Learned by")
    assert not kb.drift(base, table).drifted
