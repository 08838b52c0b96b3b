"""No tool makes a file that breaks an EXPECT which held."""

import itertools
import random

import numpy as np
import pandas as pd
import pytest

import kb
from kb.analysis.check.claims import Claims
from tests.reference.generate import POLICIES, random_text, records
from tests.reference.interpreter import decide

AGES = pd.DataFrame({"age": range(10, 40)}).assign(y=lambda t: np.where(t.age < 15, "no", "yes"))
MINORS = "IF age < {} THEN y = no\nDEFAULT y = yes\nEXPECT y = no WHEN age < 18\n"


def holds(base):
    return base.check().proved == len(base.file.expectations)


def spelled(value):
    return f'"{value}"' if " " in str(value) else value


def right(base, table):
    return (base.predict(table) == table.y).sum()


@pytest.mark.parametrize("declared", ["", "INPUT age: INTEGER\n"])
@pytest.mark.parametrize("start", [18, 30])
def test_a_threshold_stops_where_the_expectation_starts(cli, tmp_path, declared, start):
    rules, data = tmp_path / "f.rules", tmp_path / "t.csv"
    rules.write_text(declared + MINORS.format(start))
    AGES.to_csv(data, index=False)
    assert cli("refit", rules, data, "--tune", "--write").code == 0
    assert "IF age < 18 THEN" in rules.read_text() and holds(kb.load(rules))


@pytest.mark.parametrize("seed", range(24))
def test_the_move_is_the_best_of_those_that_keep_it(seed):
    chance = random.Random(seed)
    upper = seed % 2
    test, when = (chance.choice(["<", "<="] if upper else [">", ">="]) for _ in range(2))
    limit, start, liked = (20, 37, 8) if upper else (20, 3, 32)
    claim = (
        f"EXPECT y = a WHEN x {when} {limit}" if seed % 3 else f"LET z = x * 2\nEXPECT y = a WHEN z {when} 41"
    )
    text = f"IF x {test} {{}} THEN y = a\nDEFAULT y = b\n{claim}\n"
    xs = chance.sample(range(41), 25)
    labels = ["a" if ((x < liked) == upper) != (chance.random() < 0.15) else "b" for x in xs]
    table = pd.DataFrame({"x": xs, "y": labels})
    tuned = kb.refit(kb.parse(text.format(start)), table, tune=True)
    tried = (kb.parse(text.format(cut)) for cut in np.arange(min(xs) + 0.5, max(xs), 0.5))
    assert holds(tuned)
    assert right(tuned, table) >= max(right(each, table) for each in tried if holds(each))


def test_an_expectation_that_was_false_does_not_hold_tuning_back():
    assert "age < 15" in str(kb.refit(kb.parse(MINORS.format(17)), AGES, tune=True))


def test_an_expectation_about_a_later_decision_is_kept():
    text = "DECIDE y\nIF age < 30 THEN y = no\nDEFAULT y = yes\n"
    text += "DECIDE z\nIF y = no THEN z = stop\nDEFAULT z = go\nEXPECT z = stop WHEN age < 18\n"
    assert "IF age < 18 THEN" in str(kb.refit(kb.parse(text), AGES, tune=True))


def test_points_are_the_best_that_keep_it():
    text = (
        "DECIDE y: {{a, b}} BY POINTS\nIF p = 1 THEN y = a WEIGHT {}\nIF q = 1 THEN y = b WEIGHT {}\n"
        "EXPECT y = a WHEN p = 1\n"
    )
    table = pd.DataFrame({"p": [1, 1, 0, 0], "q": [0, 0, 1, 1], "y": list("abab"), "n": [600, 300, 100, 800]})
    tuned = kb.refit(kb.parse(text.format(3, 1)), table, tune=True, counts="n")

    def loss(p, q):
        return table.n @ np.log1p(2 ** (np.array([-p, p, q, -q]) / 10))

    best = min(
        (pair for pair in itertools.product(range(40), repeat=2) if pair[0] >= pair[1]),
        key=lambda pair: loss(*pair),
    )
    assert holds(tuned) and tuple(rule.weight for rule in tuned.file.goal.rules) == best


def test_votes_move_as_far_as_it_allows():
    text = "DECIDE y: {a, b} BY VOTE\nIF p = 1 THEN y = a WEIGHT 9  # kb: keep\n"
    text += "IF r = 1 THEN y = a WEIGHT 4  # kb: keep\nIF q = 1 THEN y = b\nEXPECT y = a WHEN p = 1\n"
    table = pd.DataFrame({"p": [1, 0], "r": [0, 1], "q": 1, "y": "b"})
    tuned = kb.refit(kb.parse(text), table, tune=True)
    assert holds(tuned) and tuned.predict(table).tolist() == ["a", "b"]


@pytest.mark.parametrize("tune", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "DECIDE y BY COUNTS\nIF age < 18 THEN y = no [no: 99]\nIF age > 0 THEN y = yes [yes: 9]\n"
        "EXPECT y = no WHEN age < 18",
        "INPUT age: NUMBER OPTIONAL\nDECIDE y BY TREE\nIF age < 15 THEN y = no [no: 99]\n"
        "IF age >= 15 THEN y = yes [yes: 9]\nEXPECT y = no WHEN age IS MISSING",
    ],
)
def test_counts_that_would_break_it_are_refused(cli, tmp_path, text, tune):
    rules, data = tmp_path / "f.rules", tmp_path / "t.csv"
    rules.write_text(text)
    AGES.to_csv(data, index=False)
    result = cli("refit", rules, data, "--write", *["--tune"] * tune)
    assert (result.code, rules.read_text()) == (2, text)
    assert "would break the EXPECT on line" in result.err and "example: age=" in result.err


def test_further_rules_that_would_break_it_are_refused_until_an_override_holds_it():
    text = "IF age > 35 THEN y = yes\nDEFAULT y = no\nEXPECT y = no WHEN age < 18\n"
    with pytest.raises(kb.KbError, match="further rules would break the EXPECT on line 3"):
        kb.refit(kb.parse(text), AGES, extend=True)
    with pytest.raises(kb.KbError, match="further rules would break"):
        kb.learn(AGES, keep=kb.parse(text))
    assert holds(kb.learn(AGES, keep=kb.parse("OVERRIDE IF age < 18 THEN y = no\n" + text)))


def test_another_policy_that_would_break_it_is_refused():
    base = kb.parse("IF age < 18 THEN y = no\nIF age > 0 THEN y = yes\nEXPECT y = no WHEN age < 18")
    assert holds(base.by("class"))
    with pytest.raises(kb.KbError, match="BY UNIQUE would break"):
        base.by("unique")


def test_simplifying_cannot_leave_it_with_nothing_to_test():
    text = "IF x > 0 THEN y = a\nIF x <= 0 THEN y = c\nIF x IS MISSING THEN y = b\nDEFAULT y = b\n"
    text += "EXPECT y != a WHEN y = b\n"
    with pytest.raises(kb.KbError, match="simplifying would break"):
        kb.parse(text).simplify()
    assert holds(kb.parse("INPUT x: NUMBER OPTIONAL\n" + text).simplify())


def test_undecided_counts_as_broken(monkeypatch):
    file = kb.parse(MINORS.format(18)).file
    claims = Claims(file)
    monkeypatch.setattr("kb.analysis.prover.budget.Work.deadline", lambda work, share=0.1: 0)
    assert claims.breach(file).code == "undecided"


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("seed", range(5))
def test_random_files_keep_what_they_claim(policy, seed):
    text, chance = random_text(seed, policy), random.Random(seed)
    file = kb.parse(text).file
    rows = records(file, outside=False)
    table = pd.DataFrame(chance.choices(rows, k=80)).assign(y=chance.choices(file.goal.classes, k=80))
    pinned = [
        (row, label) for row in chance.sample(rows, min(6, len(rows))) if (label := decide(file, row)[0])
    ]
    for row, label in pinned:
        tests = (
            f"{name} IS MISSING" if value is None else f"{name} = {spelled(value)}"
            for name, value in row.items()
        )
        text += f"\nEXPECT y = {label} WHEN {' AND '.join(tests)}"
    try:
        tuned = kb.refit(kb.parse(text), table, tune=True)
    except kb.KbError as error:
        assert policy in ("COUNTS", "TREE") and "the new counts would break" in str(error)
    else:
        assert [decide(tuned.file, row)[0] for row, _ in pinned] == [label for _, label in pinned]


@pytest.mark.parametrize(
    ("start", "claim", "end"),
    [("09:00", "y = a WHEN hour(at) = 15", "14:14"), ("23:00", "y = b WHEN hour(at) = 19", "20:00")],
)
def test_a_time_that_an_expectation_stops_is_round(start, claim, end):
    times = [f"{hour:02}:13:17" for hour in range(24)]
    table = pd.DataFrame({"at": times, "y": ["b"] * 18 + ["a"] * 6})
    base = kb.parse(f"INPUT at: TIME\nIF at > {start} THEN y = a\nDEFAULT y = b\nEXPECT {claim}")
    tuned = kb.refit(base, table, tune=True)
    assert f"at > {end} THEN" in tuned.text and holds(tuned)
