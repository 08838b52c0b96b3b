"""Prices, lists, scores and wordings as people read them. The figures were worked out by hand."""

import io
import json
from datetime import date

import pandas as pd
import pytest

import kb

MOTOR = "rules/motor.rules"
PRICED = {"born": "2003-05-04", "start": "2026-03-10", "claims": 1, "value": 12000, "group": 12}
PRICED |= {"use": "commute", "miles": 8000, "postcode": "E1 6AN"}
QUOTE = PRICED | {"licensed": "2025-09-01", "last_claim": "2025-06-01", "conviction": "none"}
QUOTE |= {"quoted": "2026-03-01T03:10", "book_value": 11000, "garaged": False, "email": "a@example.com"}
QUOTE |= {"card_country": "FR", "home_country": "GB"}
CARD = """\
INPUT age: INTEGER FIXED
INPUT sex: {F, M} PROTECTED
INPUT late: INTEGER FROM 0
INPUT used: NUMBER FROM 0 TO 1
DECIDE risk: {good, bad} BY POINTS SCALE 600 AT 50 DOUBLING 20
  ALWAYS risk = good WEIGHT 470
  IF age >= 30 THEN risk = good WEIGHT 25
  IF sex = F THEN risk = good WEIGHT 20
  IF late = 0 THEN risk = good WEIGHT 60 BECAUSE "Late payments"
  IF used > 80% THEN risk = bad WEIGHT 10 BECAUSE "Cards near their limit"
"""
APPLICANT = {"age": 29, "sex": "M", "late": 2, "used": "90%"}


@pytest.fixture(scope="module")
def motor():
    return kb.load(MOTOR)


def lines_of(explanation):
    return [" ".join(line.split()) for line in str(explanation).splitlines()]


def test_a_price_shows_its_working(motor):
    why = motor.explain(PRICED, decision="premium")
    assert why.value == 1257.98
    assert {
        "= round(max(250, 468 * 2.4) * (1 + 12%), 2)",
        "= round(1123.2 * 1.12, 2) (max takes base * loading)",
        "= 1257.98 (rounded down)",
        "base = 180 + value * 1.8% + group * 6 = 180 + 12000 * 1.8% + 12 * 6 = 180 + 216 + 72 = 468",
        "70% line 26 21 <= age < 25 (age is 22)",
        "25% line 32 claims >= 1 (claims is 1)",
        "= 2.4",
    } <= set(lines_of(why))
    result = why.to_json()
    assert [part["value"] for part in result["chain"][0]["parts"]] == [1, 0.7, 0.45, 0.25]
    assert result["working"]["age"] == ["years(born, start)", "years(2003-05-04, 2026-03-10)", "22"]


def test_the_greatest_part_is_named(motor):
    assert "= 1400 from line 42" in lines_of(motor.explain(QUOTE | {"value": 70120}, decision="excess"))


def test_a_refusal_has_its_wording_and_the_first_day_that_helps(motor):
    why = motor.explain(QUOTE | {"born": "2009-03-20"})
    assert why.reasons == ["The driver is under 17"]
    assert (why.sufficient_condition, why.sufficient) == ("age < 17", ["born", "start"])
    assert why.counterfactual == {"start": "2026-03-20"}


def test_a_change_to_a_text_is_told_by_its_pattern(motor):
    why = motor.explain(QUOTE, decision="flags", why_not="throwaway_mail")
    assert 'so that email ENDS WITH {"@mailinator.com", "@yopmail.com"}' in why.advice
    assert motor.decide(QUOTE | why.counterfactual).outputs["flags"] == ["throwaway_mail", "abroad", "night"]


def test_a_scorecard_on_its_scale_with_ranked_reasons():
    why = kb.parse(CARD).explain(APPLICANT)
    assert "The score is 470 - 10 = 460 points: good 28.1%, bad 71.9%." in lines_of(why)  # odds of 50 / 2^7
    assert {"1. Late payments", "2. Points lost on age", "4. Cards near their limit"} <= set(lines_of(why))
    assert (why.to_json()["tally"], why.to_json()["points"]) == ({"good": 470, "bad": 10}, 460)


def test_fixed_and_protected_inputs_never_change():
    base = kb.parse(CARD)
    nearly = APPLICANT | {"used": 0}  # a year of age would do, and so would the other sex
    assert base.explain(nearly).counterfactual == {"late": 0}
    assert base.explain(nearly, fixed="late").advice.endswith("while late, age and sex stay.")


def test_a_date_is_worked_out_and_a_formula_may_have_no_value():
    base = kb.parse(
        "INPUT start: DATE\nINPUT n: NUMBER\nLET grace = 30\n"
        "DECIDE due: DATE\nDEFAULT due = max(start + grace, 2026-03-01) - floor(1 / n)"
    )
    why = base.explain({"start": "2026-02-10", "n": 0.3})
    assert (why.value, why.to_json()["value"]) == (date(2026, 3, 9), "2026-03-09")
    assert "= max(2026-03-12, 2026-03-01) - floor(3.3333333...)" in lines_of(why)
    assert "its formula has no value" in str(base.explain({"start": "2026-02-10", "n": 0}))


def test_a_rule_from_another_file_names_it(tmp_path):
    (tmp_path / "part.rules").write_text("young: IF age < 25 THEN risk = high\nDEFAULT risk = low\n")
    base = kb.parse('USE "part.rules"\nIF risk = high THEN y = refer', folder=tmp_path)
    assert "young (part.rules line 1) is the first rule that fires." in lines_of(base.explain({"age": 20}))


def test_tables(cli, tmp_path):
    pd.DataFrame([PRICED, PRICED | {"claims": 0}]).to_csv(tmp_path / "quotes.csv", index=False)
    call = ["explain", MOTOR, "--data", tmp_path / "quotes.csv", "--decision", "premium"]
    assert pd.read_csv(io.StringIO(cli(*call).out)).predicted_premium.tolist() == [1257.98, 969.7]
    assert [json.loads(line)["value"] for line in cli(*call, "--json").out.splitlines()] == [1257.98, 969.7]
    assert "did you mean 'premium'" in cli(*call[:-1], "premum").err
    table = kb.parse(CARD).explain_table(pd.DataFrame([APPLICANT | {"used": 0.5, "age": 40, "sex": "F"}]))
    assert table.because_risk.tolist() == ["Late payments"]


def test_a_consultation_takes_times_and_percentages_and_ends_with_the_outputs(cli, tmp_path, monkeypatch):
    (tmp_path / "fee.rules").write_text(
        "INPUT at: TIME\nINPUT rate: NUMBER\nINPUT spare: NUMBER\nDECIDE flags: {late} BY ALL\n"
        'IF at >= 22:00 THEN flags = late BECAUSE "After ten"\n'
        "IF at < 06:00 AND spare > 1 THEN flags = late\n"
        "LET fee = 200 * rate + count(flags)\nOUTPUT flags, flags.reasons, fee\n"
    )
    monkeypatch.setattr("sys.stdin", io.StringIO("25:00\n10:30 pm\n12.5%\n"))
    out = cli("ask", tmp_path / "fee.rules").out
    assert "at (a time such as 09:30)?" in out
    assert "spare" not in out
    assert out.endswith('flags = [late].\nflags.reasons = ["After ten"].\nfee = 26.\n')
