import io
import json

import pandas as pd
import pytest

import kb

LOANS = """\
INPUT age: INTEGER FROM 18 TO 120
INPUT income: NUMBER FROM 0
INPUT debt: NUMBER FROM 0
INPUT housing: {own, rent}
LET burden = debt / income
DECIDE risk: {good, bad}
  young: IF age < 25 AND housing = rent THEN risk = bad  [good: 1, bad: 3]
  strained: IF burden > 0.4 THEN risk = bad
  DEFAULT risk = good
DECIDE action: {approve, refuse} BY POINTS
  ALWAYS action = approve WEIGHT 5
  risky: IF risk = bad THEN action = refuse WEIGHT 15
  settled: IF age >= 60 THEN action = approve WEIGHT 12
"""
RECORD = {"age": 22, "income": 3000, "debt": 0, "housing": "rent"}


@pytest.fixture
def path(tmp_path):
    (tmp_path / "loans.rules").write_text(LOANS)
    return tmp_path / "loans.rules"


def test_a_receipt_and_the_chain_down_to_the_inputs():
    text = str(kb.parse(LOANS).explain(RECORD))
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert lines[0] == "action = refuse, with confidence 66.7%."
    for expected in [
        "refuse +15 risky risk = bad (risk is bad)",
        "approve +5 ALWAYS",
        "young (line 7) is the first rule that fires. Its counts are [good: 1, bad: 3].",
        "age < 25 age is 22",
        "burden = debt / income = 0 / 3000 = 0",
        "settled (for approve) needs age >= 60, but age is 22.",
        "action is refuse whenever age < 25 AND housing = rent.",
        "If age were 25 instead of 22, action would be approve.",
    ]:
        assert expected in lines


def test_a_change_through_a_let_is_a_round_number():
    why = kb.parse(LOANS).explain(RECORD | {"age": 40, "debt": 1000}, fixed=["income", "age"])
    assert why.counterfactual == {"debt": 1300}


def test_the_rule_that_fired_is_not_the_whole_reason():
    why = kb.parse("IF x > 5 THEN y = a\nIF z > 0 THEN y = b\nDEFAULT y = a").explain({"x": 1, "z": 1})
    assert (why.sufficient, why.sufficient_condition) == (["x", "z"], "x <= 5 AND z > 0")


def test_nothing_helps():
    why = kb.parse(LOANS).explain(RECORD, fixed=["age", "housing"])
    assert why.counterfactual is None
    assert "No change inside the domains gives another decision while age and housing stay." in str(why)


def test_a_shared_record():
    text = "DECIDE y BY TREE\nIF x > 0 THEN y = a [a: 3]\nELSE y = b [b: 1]"
    assert "No leaf fires (x is blank)" in str(kb.parse(text).explain({"x": None}))


def test_rules_over_a_scoring_model(tmp_path):
    table = pd.DataFrame({"x": range(40), "y": ["a"] * 20 + ["b"] * 20})
    kb.learn(table, "y", "bayes").save(tmp_path / "m.model.json")
    text = (
        'MODEL m FROM "m.model.json"\nDECIDE y: {a, b}\nIF z = 1 AND m.b > 0.2 THEN y = b\nDEFAULT y FROM m'
    )
    base = kb.parse(text, folder=tmp_path)
    why = base.explain({"x": 1, "z": 1})
    assert (why.value, why.sufficient) == ("a", ["x"])
    assert base.decide({"z": 1} | why.counterfactual).value == "b"


def test_command_with_values_a_row_and_a_table(cli, path, tmp_path):
    pairs = [f"{name}={value}" for name, value in RECORD.items()]
    result = json.loads(cli("explain", path, *pairs, "--json", "--why-not", "approve", "--fixed", "age").out)
    assert (result["value"], result["counterfactual"]) == ("refuse", {"housing": "own"})
    assert result["tally"] == {"approve": 5, "refuse": 15}
    assert result["rivals"] == [{"rule": "settled", "value": "approve", "stopped_by": ["age >= 60"]}]
    data = tmp_path / "rows.csv"
    pd.DataFrame([RECORD | {"age": 70}, RECORD]).to_csv(data, index=False)
    assert cli("explain", path, "--data", data, "--row", 2).out == cli("explain", path, *pairs).out
    assert cli("explain", path, "age=30", "--data", data, "--row", 2).out.startswith("action = approve")
    table = pd.read_csv(io.StringIO(cli("explain", path, "--data", data).out))
    assert table.reason_action.tolist() == ["age >= 60", "age < 25 AND housing = rent"]
    lines = cli("explain", path, "--data", data, "--json").out.splitlines()
    assert [json.loads(line)["value"] for line in lines] == ["approve", "refuse"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["agee=3"], "did you mean 'age'?"),
        (["age=old"], "'age' needs a number"),
        (["age=30", "--why-not", "aprove"], "did you mean 'approve'?"),
        (["age=30", "--fixed", "dept"], "did you mean 'debt'?"),
        (["--row", "1"], "--row needs --data"),
        ([], "give a record"),
    ],
)
def test_bad_calls(cli, path, arguments, message):
    result = cli("explain", path, *arguments)
    assert result.code == 2
    assert message in result.err


def test_a_consultation(cli, path, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("why\n7\n22\nrnet\nrent\n"))
    result = cli("ask", path)
    assert "To decide risk, young (line 7) is tried: bad if age < 25 AND housing = rent." in result.out
    assert "below 18" in result.out
    assert "did you mean 'rent'?" in result.out
    assert "income" not in result.out
    assert result.out.endswith("action = refuse.\naction is refuse whenever age < 25 AND housing = rent.\n")
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    assert cli("ask", path).code == 2
    assert "action = approve" in cli("ask", path, "age=70").out


@pytest.mark.parametrize(
    ("declared", "value", "notes"),
    [
        ("", "falty", ("condition: no rule names 'falty'; did you mean 'faulty'?",)),
        ("", "opened", ()),
        ("", " Faulty", ()),
        ("", "1001", ()),
        (
            "INPUT condition: {faulty, 1000}",
            "falty",
            ("condition: new value 'falty'; did you mean 'faulty'?",),
        ),
        ("INPUT condition: {faulty, 1000}", "opened", ("condition: new value 'opened'",)),
    ],
)
def test_a_mistyped_value_gets_its_near_match(declared, value, notes):
    base = kb.parse(f"{declared}\nIF condition IN {{faulty, 1000}} THEN refund = yes\nDEFAULT refund = no")
    explanation = base.explain({"condition": value})
    assert explanation.notes == notes
    assert all(note in str(explanation) for note in notes)


def test_a_record_typed_another_way_gets_advice(cli, path):
    assert "write age=VALUE, with no spaces" in cli("explain", path, "age", "=", "22").err


def test_a_table_of_explanations_spells_numbers_as_a_run_does(cli, tmp_path):
    (tmp_path / "fee.rules").write_text("DEFAULT fee = price * 2")
    (tmp_path / "rows.csv").write_text("price\n4\n1.25\n")
    out = cli("explain", tmp_path / "fee.rules", "--data", tmp_path / "rows.csv").out
    assert [line.split(",")[1] for line in out.splitlines()[1:]] == ["8", "2.5"]
