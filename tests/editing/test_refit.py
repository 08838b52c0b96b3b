import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import kb
from kb.language.printer import print_file
from kb.model import written_rules
from tests.reference.generate import random_text, records

HAND = """\
# Screening, by hand.
input age : integer from 0
input income: number optional

decide risk : {good,bad}
    young:   if age<+30 then risk=bad [ bad : 999 ]   # was 21
    if 5000 >= income > 0   # the poverty line
       then risk = bad
    default risk = good"""


@pytest.fixture(scope="module")
def people():
    chance = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": chance.integers(18, 70, 600),
            "income": chance.integers(0, 100, 600) * 200.0 + 100,
            "housing": chance.choice(["own", "rent", "for free"], 600),
        }
    )
    return table.assign(risk=np.where((table.age < 25) | (table.income < 8000), "bad", "good"))


def accuracy(base, table):
    return (base.predict(table) == table[base.target]).mean()


def test_recounting_changes_only_the_counts():
    table = pd.DataFrame(
        {
            "age": [20, 22, 50, 50, 50],
            "income": [1, None, 1, None, 9e4],
            "risk": ["bad", "good", "bad", "good", None],
        }
    )
    expected = (
        HAND.replace("[ bad : 999 ]", "[good: 1, bad: 1]")
        .replace("risk = bad", "risk = bad  [bad: 1]")
        .replace("risk = good", "risk = good  [good: 1]")
    )
    for ending in ("\n", "\r\n", "\r"):
        new = kb.refit(kb.parse(HAND.replace("\n", ending)), table)
        assert str(new) == expected.replace("\n", ending)
        assert str(kb.refit(new, table)) == str(new)


@pytest.mark.parametrize("policy", ["ORDER", "CLASS", "UNIQUE", "TREE", "VOTE", "COUNTS", "POINTS"])
@pytest.mark.parametrize("seed", range(6))
def test_random_files(policy, seed):
    base = kb.parse(random_text(seed, policy, chain=seed % 3 == 0))
    chance = random.Random(seed)
    rows = chance.choices(records(base.file, outside=policy != "TREE"), k=80)
    table = pd.DataFrame(rows).assign(y=chance.choices(base.file.goal.classes, k=80))
    counted = kb.refit(base, table)
    assert counted.file.goal.conditions == base.file.goal.conditions
    if policy != "TREE":  # counted again, a record at a time
        seen = Counter()
        for row, label in zip(rows, table.y, strict=True):
            outcome = counted.decide(row)
            seen.update((title, label) for title in outcome.rules if outcome.value is not None)
        rules = [rule for rule in written_rules(counted.file.goal.body) if rule.role != "ALWAYS"]
        assert {(rule.title, name): n for rule in rules for name, n in rule.counts or () if n} == seen
    assert str(kb.refit(counted, table)) == str(counted)

    tuned = kb.refit(base, table, tune=True)
    assert [rule.condition for rule in tuned.file.goal.overrides] == [
        rule.condition for rule in base.file.goal.overrides
    ]
    assert (
        kb.refit(kb.parse(print_file(base.file)), table, tune=True).file == tuned.file
    )  # patched or printed
    if policy in ("ORDER", "CLASS", "UNIQUE", "VOTE"):
        assert (tuned.predict(table) == table.y).sum() >= (base.predict(table) == table.y).sum()


@pytest.mark.parametrize("method", ["c45", "ripper", "cn2-unordered"])
def test_a_learned_file_is_already_counted(shared, method):
    table = kb.read_table(shared / "accuracy" / "vote.parquet")
    base = kb.learn(table, target=table.columns[-1], method=method)
    assert str(kb.refit(base, table)) == str(base)


def test_a_tree_shares_blank_rows_as_the_known_ones_divide():
    base = kb.parse("DECIDE y BY TREE\n IF x <= 0 THEN y = a [a: 1]\n IF x > 0 THEN y = b [b: 99]\n")
    table = pd.DataFrame({"x": [0, 0, 0, 1, None, None], "y": list("aaabaa")})
    assert [dict(rule.counts) for rule in kb.refit(base, table).file.goal.rules] == [
        {"a": 4.5},
        {"a": 0.5, "b": 1},
    ]


def test_a_class_that_the_file_lacks_is_counted_or_refused():
    table = pd.DataFrame({"x": [1, 1], "y": ["a", "b"], "w": [1, 3]})
    assert kb.refit(kb.parse("IF x > 0 THEN y = a"), table, counts="w").decide({"x": 1}).confidence == 0.25
    with pytest.raises(kb.DataError, match="'b' in 1 row"):
        kb.refit(kb.parse("DECIDE y: {a, c}\nIF x > 0 THEN y = a"), table)
    with pytest.raises(kb.DataError, match="no column 'y'"):
        kb.refit(kb.parse("IF x > 0 THEN y = a"), table[["x"]])


def test_tuning_finds_the_true_thresholds_and_keeps_the_layout(people):
    tuned = kb.refit(kb.parse(HAND), people, tune=True)
    assert "if age<25 then" in str(tuned) and "if 8000 >= income > 0   # the poverty line" in str(tuned)
    assert accuracy(tuned, people) == 1


def test_tuning_leaves_kept_rules(people):
    tuned = kb.refit(kb.parse(HAND.replace("was 21", "kb: keep")), people, tune=True)
    assert "age<+30" in str(tuned) and "8000 >= income" in str(tuned)


def test_the_sides_of_a_cut_move_together(people):
    text = (
        "INPUT age: INTEGER\nINPUT income: NUMBER\nDECIDE risk BY UNIQUE\n  IF age <= 40 THEN risk = bad\n"
        "  IF age >= 41:\n    IF income < 100.5 THEN risk = bad\n    IF income >= 100.5 THEN risk = good\n"
    )
    tuned = str(kb.refit(kb.parse(text), people, tune=True))
    assert all(test in tuned for test in ("age <= 24", "age >= 25", "income < 8000", "income >= 8000"))


def test_dates_lets_and_numeric_decisions_are_tuned():
    table = pd.DataFrame(
        {"d": pd.date_range("2024-01-01", periods=20), "x": range(20), "y": [1] * 5 + [9] * 15}
    )
    rules = "DECIDE y: NUMBER\nIF {} THEN y = 1\nDEFAULT y = 9\n"
    assert "d < 2024-01-06" in str(kb.refit(kb.parse(rules.format("d < 2024-01-15")), table, tune=True))
    assert "k <= 9 " in str(kb.refit(kb.parse("LET k = x * 2\n" + rules.format("k <= 30")), table, tune=True))


def test_points_are_fitted_to_the_odds():
    text = "DECIDE y: {a, b} BY POINTS\nALWAYS y = a WEIGHT 0  # kb: keep\n"
    text += "IF x = p THEN y = b\nIF x = q THEN y = b WEIGHT +5\n"
    table = pd.DataFrame({"x": list("ppqq"), "y": list("abab"), "w": [1000, 4000, 2000, 1000]})
    tuned = kb.refit(kb.parse(text), table, tune=True, counts="w").file.goal
    assert [rule.weight for rule in tuned.always + tuned.rules] == [0, 20, -10]


def test_votes_are_fitted():
    text = "DECIDE y: {a, b} BY VOTE\nIF p = 1 THEN y = a WEIGHT 3  # kb: keep\nIF q = 1 THEN y = b\n"
    table = pd.DataFrame({"p": [1, 1, 0], "q": [0, 1, 1], "y": list("abb")})
    assert [rule.weight for rule in kb.refit(kb.parse(text), table, tune=True).file.goal.rules] == [3, 4]


@pytest.mark.parametrize("policy", ["ORDER", "CLASS", "UNIQUE", "TREE", "VOTE", "COUNTS"])
@pytest.mark.parametrize("inputs", ["", 'INPUT housing: {own, rent, "for free"}\nINPUT age: INTEGER\n'])
@pytest.mark.parametrize("default", ["", "   DEFAULT risk = good\n", "   DEFAULT risk = bad\n"])
def test_extending_adds_rules_only_for_the_rows_left(people, policy, inputs, default):
    rule = "   r1: IF housing = own AND age > 60 THEN risk = good"
    base = kb.parse(f"{inputs}DECIDE risk BY {policy}\n   # ours\n{rule} [good: 1]\n{default}")
    new = kb.refit(base, people, extend=True)
    ours = (people.housing == "own") & (people.age > 60)
    assert f"   # ours\n{rule} [" in str(new) and default.rstrip() in str(new)
    assert set(new.run(people[ours]).rule_risk) == {"r1"}
    assert accuracy(new, people[~ours]) > 0.98
    assert str(kb.refit(new, people)) == str(new)


@pytest.mark.parametrize("method", ["ripper", "c45", "cn2-unordered", "points"])
def test_learning_under_an_override(people, method):
    keep = kb.parse("OVERRIDE IF age >= 65 THEN risk = review  # policy\n")
    new = kb.learn(people, target="risk", method=method, keep=keep)
    assert set(new.predict(people[people.age >= 65])) == {"review"} and "# policy" in str(new)
    assert accuracy(new, people[people.age < 65]) > 0.95


def test_learning_around_rules_avoids_protected_inputs_and_keeps_the_claims(people):
    kept = (
        "input income: number protected\ninput age: integer fixed\nlet half = income / 2\n"
        "decide risk: {good < bad}\n  if age < 20 then risk = bad\nexpect risk falls with age\n"
    )
    new = kb.learn(people, keep=kb.parse(kept), method="c45", max_depth=1)
    assert len(new.file.goal.rules) > 1 and new.file.goal.names == ("age",)
    assert all(line in new.text for line in kept.splitlines())


@pytest.mark.parametrize(
    "head",
    [
        "",
        "LET half = income / 2\nIF age < 20 THEN risk = bad\n",
        "IF housing = boat THEN risk = bad\n",
        "input income: number\nLET half = income / 2\n",
        "INPUT income: NUMBER PROTECTED\n",
        'USE "part.rules"\n',
    ],
)
def test_learning_around_rules_writes_the_marks_that_are_asked_for(people, head, tmp_path):
    (tmp_path / "part.rules").write_text("INPUT income: NUMBER\nIF income > 9 THEN rich = yes")
    (tmp_path / "kept.rules").write_text(
        head + ("" if "THEN" in head else "DECIDE risk\n") + "DEFAULT risk = good  # by hand"
    )
    new = kb.learn(people, keep=tmp_path / "kept.rules", method="c45", protected=["income"], fixed=["age"])
    assert new.file.inputs["income"].protected and new.file.inputs["age"].fixed
    assert "income" not in new.file.needs("risk") and "# by hand" in new.text


def test_learning_around_rules_writes_the_trends_that_are_asked_for(people):
    keep = kb.parse("DECIDE risk: {good, bad}\n  OVERRIDE IF housing = boat THEN risk = bad")
    new = kb.learn(people, keep=keep, method="points", falls="age")
    assert [(each.input, each.rises) for each in new.file.trends] == [("age", False)]
    assert new.check().proved == 1


def test_rules_that_cannot_join_are_refused(people):
    keep = kb.parse("IF age < 20 THEN risk = bad")
    with pytest.raises(kb.OptionError, match="cannot join"):
        kb.learn(people, target="risk", method="cn2-unordered", keep=keep)
    with pytest.raises(kb.OptionError, match="decide 'risk', not 'housing'"):
        kb.learn(people, target="housing", keep=keep)


def test_the_command_shows_the_diff_and_writes_only_when_asked(cli, tmp_path, people):
    rules, data, other = tmp_path / "r.rules", tmp_path / "d.csv", tmp_path / "o.rules"
    rules.write_text(HAND)
    people.to_csv(data, index=False)
    shown = cli("refit", rules, data, "--tune")
    assert shown.code == 0 and "+    young:   if age<25" in shown.out and rules.read_text() == HAND
    assert cli("refit", rules, data, "--tune", "-o", other).code == 0 and rules.read_text() == HAND
    assert cli("refit", rules, data, "-o", other).code == 2
    assert cli("refit", rules, data, "--tune", "--write").out == shown.out
    assert rules.read_text() == other.read_text() != HAND
    assert "Nothing to change" in cli("refit", rules, data).err
