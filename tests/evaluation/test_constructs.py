"""Measuring files with cut-offs, scales, lists, totals, formulas and dates."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import kb
from kb.estimators.rule_files import RuleFileClassifier
from tests.evaluation.test_scores import BAD, CARD, TABLE
from tests.reference.business import business_records, business_text

SCALED = CARD.replace("BY POINTS", "BY POINTS SCALE 600 AT 50 DOUBLING 20").replace("WEIGHT 25", "WEIGHT 530")
FLAGS = """
DECIDE flags: {risky, slow} BY ALL
  IF risk.bad > 30% THEN flags = risky
  IF late >= 1      THEN flags = slow
"""


@pytest.mark.parametrize("miss", [0, 1, 5, 1000])
@pytest.mark.parametrize(
    "text",
    [
        CARD,
        SCALED + "OUTPUT risk.points\n",
        "IF late > 0 THEN risk = bad [bad: 3]\nIF x > 0 THEN risk = good [good: 3]\n"
        "IF x > -1 THEN risk = good [good: 4, bad: 1]\n",
    ],
    ids=["card", "output", "bare"],
)
def test_a_pasted_cut_off_costs_what_was_claimed(text, miss):
    base, costs = kb.parse(text), {"bad": {"good": miss}}
    table = TABLE.assign(x=TABLE.x.mask(TABLE.index < 9))
    cutoff = kb.evaluate(base, table, costs=costs).cutoff
    heading = "".join(re.findall(r"above the other rules: (.*\n)", cutoff.rules))
    pasted = kb.parse(f"{heading}{text}\n{cutoff.rules}")
    assert kb.evaluate(pasted, table, target="risk", costs=costs).cost == pytest.approx(cutoff.cost)
    actions = pasted.run(table).predicted_action
    assert actions.isna().equals(base.predict(table).isna())
    assert (actions.dropna() == "bad").mean() == pytest.approx(cutoff.selected)
    assert pasted.predict_proba(table, "risk").equals(base.predict_proba(table))


@pytest.mark.parametrize(
    "labels", [(0, 1), ("0", "1"), (False, True), ("<=50K", 'so "bad"'), ("a", "points")]
)
@pytest.mark.parametrize("method", ["c45", "bayes"])
def test_a_cut_off_for_any_labels_and_for_a_model(labels, method, tmp_path):
    table = TABLE[["x", "late"]].assign(
        **{"the risk": BAD.map(dict(zip((False, True), labels, strict=True)))}
    )
    model, costs = kb.learn(table, "the risk", method), {labels[1]: {labels[0]: 5}}
    path = tmp_path / ("m.rules" if method == "c45" else "m.model.json")
    model.save(path)
    cutoff = kb.evaluate(path, table, costs=costs).cutoff
    (tmp_path / "p.rules").write_text((str(model) if method == "c45" else "") + cutoff.rules)
    assert kb.evaluate(tmp_path / "p.rules", table, target="the risk", costs=costs).cost == cutoff.cost


def test_a_used_card_with_bands_of_points(tmp_path):
    (tmp_path / "card.rules").write_text(SCALED)
    (tmp_path / "policy.rules").write_text(
        'USE "card.rules"\nDECIDE grade: {A, B}\n'
        "  IF risk.points >= 520 THEN grade = A\n  DEFAULT grade = B\n"
    )
    points = kb.parse(SCALED + "OUTPUT risk.points").run(TABLE)["risk.points"]
    result = kb.evaluate(tmp_path / "policy.rules", TABLE)
    assert result.outcome_rates[0]["A"].rate == pytest.approx(BAD[points >= 520].mean())
    assert [band.rows for band in result.gains.bands] == [
        points.between(*b.points).sum() for b in result.gains.bands
    ]
    assert {rule.file for rule in result.rules} == {"card.rules"} and "card.rules line 8" in str(result)


def test_a_list_has_outcome_rates_and_no_accuracy():
    base = kb.parse(CARD + FLAGS)
    risky, slow = base.predict_proba(TABLE, "risk").bad > 0.3, TABLE.late >= 1
    result = kb.evaluate(base, TABLE, by_group="sex")
    expected = {"risky": BAD[risky].mean(), "slow": BAD[slow].mean(), "(none)": BAD[~risky & ~slow].mean()}
    assert result.outcome_rates[0].to_frame().rate.to_dict() == pytest.approx(expected)
    assert result.groups["F"].selection["flags"]["slow"].rate == pytest.approx(slow[TABLE.sex == "F"].mean())
    alone = kb.parse("DECIDE flags BY ALL\n  IF late >= 1 THEN flags = slow")
    rates = kb.evaluate(alone, TABLE, target="risk", positive="bad").outcome_rates[0]
    assert rates["slow"].rate == pytest.approx(expected["slow"])
    for refused, message in [
        (lambda: kb.evaluate(alone, TABLE.assign(flags="slow")), "gives a list"),
        (lambda: kb.learn(TABLE, mimic=alone), "can be imitated"),
        (lambda: RuleFileClassifier(alone).predict(TABLE), "is neither"),
    ]:
        with pytest.raises(kb.OptionError, match=message):
            refused()


@pytest.mark.parametrize(
    ("policy", "values", "decides"),
    [
        ("SUM", [99, 5, 3, 9, 19], [1, 1, 1, 2]),
        ("MIN", [99, 5, -8, 4, 5], [1, 2, 1, 1]),
        ("MAX", [99, 5, 6, 5, 14], [1, 2, 0, 2]),
    ],
)
def test_each_row_of_a_total_counts_for_one_rule(policy, values, decides):
    base = kb.parse(f"""DECIDE fee: NUMBER BY {policy}
      OVERRIDE IF x = 0 THEN fee = 99
      ALWAYS fee = 5
      IF x = 3 THEN fee = -8
      IF x >= 2 THEN fee = 2 * x""")
    table = pd.DataFrame({"x": [0, 1, 3, 2, 7], "fee": values})
    result = kb.evaluate(base, table)
    assert result.mae == 0 and [rule.decides for rule in result.rules] == decides
    assert [rule.conclusion for rule in result.rules] == [99, 5, -8, "2 * x"]


def test_a_dates_errors_are_in_days():
    base = kb.parse(
        "INPUT sent: DATE\nDECIDE due: DATE\n"
        "  IF sent < 2026-01-01 THEN due = 2026-01-31\n  DEFAULT due = sent + 30"
    )
    table = pd.DataFrame(
        {"sent": ["2025-05-05", "2026-03-01", None], "due": ["2026-02-03", "2026-03-30", "2026-01-01"]}
    )
    result = kb.evaluate(base, table)
    assert (result.mae, result.undecided) == (2, 1) and "The errors are in days." in result.notes
    assert [rule.conclusion for rule in result.rules] == ["2026-01-31", "sent + 30"]


def test_the_bins_of_formulas_read_as_the_rules_do():
    base = kb.parse("IF x > late THEN risk = good\nIF abs(x) > 1 THEN risk = bad\nDEFAULT risk = good")
    bins = kb.evaluate(base, TABLE, bins=True).evidence.to_frame().set_index("condition").rows.to_dict()
    above, far = (TABLE.x > TABLE.late).sum(), (TABLE.x.abs() > 1).sum()
    assert bins == {"x > late": above, "x <= late": 600 - above, "abs(x) > 1": far, "abs(x) <= 1": 600 - far}


@pytest.mark.parametrize("seed", range(25))
def test_every_decision_agrees_with_its_own_answers(seed):
    base = kb.parse(business_text(seed))
    table = pd.DataFrame(business_records(base.file, seed, 30))
    for name, decision in base.file.decisions.items():
        answers = base.predict(table, name)
        if decision.classes:
            outcomes = ["u", "v", "v"] * 10
            banded = kb.evaluate(base, table, decision=name, target=outcomes, positive="u", bins=True)
            assert banded.target == name and sum(each.rows for each in banded.outcome_rates[0].classes) >= 30
            assert all(sum(bin.rows for bin in each.bins) == 30 for each in banded.evidence.inputs)
        if decision.traits.gives_list or answers.isna().all():
            continue
        result = kb.evaluate(base, table, decision=name, target=answers.rename("truth"))
        assert result.accuracy == 1 or result.mae == pytest.approx(0)
        assert np.sum([rule.decides for rule in result.rules]) == result.rows == answers.notna().sum()
        assert json.dumps(result.to_json(), allow_nan=False) and str(result)
