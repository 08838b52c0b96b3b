"""Refitting files with formulas, scales, PROTECTED inputs and USE."""

import numpy as np
import pandas as pd
import pytest

import kb


@pytest.fixture(scope="module")
def people():
    chance = np.random.default_rng(0)
    table = pd.DataFrame({"debt": chance.integers(0, 20, 2000) * 5 + 2, "age": chance.integers(18, 70, 2000)})
    return table.assign(risk=np.where(table.debt > 40, "bad", "good"))


def tuned(text, table):
    """The tuned text, less its counts."""
    lines = kb.refit(kb.parse(text), table, tune=True).text.splitlines()
    return "\n".join(line.partition("  [")[0] for line in lines)


@pytest.mark.parametrize(
    ("written", "moved"),
    [
        ("debt / 100 > 80%", "debt / 100 > 40%"),
        ("160 < (debt + debt)", "80 < (debt + debt)"),
        ("NOT (80 >= max(debt, 0) > -1)", "NOT (40 >= max(debt, 0) > -1)"),
        ("(debt > 80) IS NOT MISSING AND debt > 80", "(debt > 80) IS NOT MISSING AND debt > 40"),
        ("debt > limit", "debt > limit"),
        ("debt > 2 * 40", "debt > 2 * 40"),
        ("debt > age + 30", "debt > age + 30"),
    ],
)
def test_only_a_plain_threshold_moves(people, written, moved):
    text = "LET limit = 80\nIF {} THEN risk = bad\nDEFAULT risk = good"
    assert tuned(text.format(written), people) == text.format(moved)


def test_counts_and_weights_find_their_places_around_because(people):
    text = 'DECIDE risk: {good, bad} BY POINTS\n IF debt > 40 THEN risk = bad BECAUSE "Debt"\n'
    text += ' IF debt <= 40 THEN risk = good WEIGHT 2 BECAUSE "None" [bad: 1]'
    bad, good = kb.refit(kb.parse(text), people, tune=True).file.goal.rules
    assert (bad.because, good.because) == ("Debt", "None") and min(bad.weight, good.weight) > 40
    assert dict(bad.counts + good.counts) == people.risk.value_counts().to_dict()


def test_weights_are_fitted_on_the_cards_own_scale():
    table = pd.DataFrame(
        {"late": [0, 0, 1, 1], "risk": ["good", "bad"] * 2, "n": [80_000, 10_000, 20_000, 10_000]}
    )
    text = "DECIDE risk: {good, bad} BY POINTS SCALE 600 AT 4 DOUBLING 20\n ALWAYS risk = good WEIGHT 500\n"
    new = kb.refit(kb.parse(text + " IF late = 0 THEN risk = good WEIGHT 5"), table, tune=True, counts="n")
    # Odds of 2 are one doubling below 600, and odds of 8 are two above that.
    assert (new.file.goal.always[0].weight, new.file.goal.rules[0].weight) == (580, 40)


def test_nothing_is_learned_from_a_protected_input(people):
    head = "INPUT debt: INTEGER PROTECTED\nLET half = debt / 2\nDECIDE risk: {good, bad} BY POINTS\n"
    text = head + " IF debt > 80 THEN risk = bad WEIGHT 3\n IF half > 45 THEN risk = bad WEIGHT 3"
    assert tuned(text, people) == text
    listed = kb.parse(head.replace("POINTS", "ORDER") + " IF half > 45 THEN risk = bad")
    assert kb.refit(listed, people, extend=True, method="c45").text.count("debt") == 2


def test_a_used_file_is_left_alone(people, tmp_path):
    (tmp_path / "part.rules").write_text(
        "INPUT age: INTEGER\nIF age > 60 THEN risk = bad\nDEFAULT risk = good"
    )
    (tmp_path / "top.rules").write_text('USE "part.rules"\nDECIDE call: {good, bad}\n  DEFAULT call = bad\n')
    new = kb.refit(tmp_path / "top.rules", people.assign(call=people.risk), tune=True, extend=True)
    assert new.text.startswith('USE "part.rules"\nINPUT debt: INTEGER\nDECIDE call')
    assert new.file.decisions["risk"] == kb.load(tmp_path / "part.rules").file.goal
    with pytest.raises(kb.OptionError, match=r"risk cannot be refitted: it belongs to part\.rules"):
        kb.refit(tmp_path / "top.rules", people)


@pytest.mark.parametrize("policy", ["SUM", "MIN", "MAX"])
def test_a_total_is_tuned_by_its_squared_error(people, policy):
    text = f"DECIDE fee: NUMBER BY {policy}\n ALWAYS fee = age\n IF debt > 40 THEN fee = debt / 2"
    table = people.assign(fee=kb.parse(text).predict(people))
    assert tuned(text.replace("40", "70"), table) == text


def test_a_list_cannot_be_refitted(people):
    with pytest.raises(kb.OptionError, match="BY ALL gives a list"):
        kb.refit(kb.parse("DECIDE risk BY ALL\n IF debt > 80 THEN risk = bad"), people)


@pytest.mark.parametrize(("kind", "day"), [("TIME", ""), ("DATETIME", "2026-03-01T")])
def test_thresholds_on_times_are_tuned_and_learned(kind, day):
    hours = np.arange(240) % 24
    table = pd.DataFrame({"at": [f"{day}{hour:02}:00" for hour in hours], "y": np.where(hours < 6, "a", "b")})
    head = f"INPUT at: {kind}\nDECIDE y: {{a, b}}\n"
    written = kb.parse(f"{head} IF at < {day}12:00 THEN y = a\n DEFAULT y = b")
    empty = kb.parse(f"{head} DEFAULT y = b")
    moved = kb.refit(written, table, tune=True)
    assert f"at < {day}05:30 THEN" in moved.text
    for base in (
        moved,
        kb.refit(empty, table, extend=True),
        kb.suggest(empty, table).apply(1),
    ):
        assert (base.predict(table) == table.y).all()


CARD = """\
INPUT late: INTEGER FROM 0 TO 3
DECIDE risk: {good, bad} BY POINTS SCALE 600 AT 1 DOUBLING 20
 ALWAYS risk = good WEIGHT 600
 IF late = 1 THEN risk = bad WEIGHT 1
 IF late = 2 THEN risk = bad WEIGHT 2
 IF late = 3 THEN risk = bad WEIGHT 3
EXPECT risk.bad RISES WITH late
"""
DIPPING = pd.DataFrame(
    {
        "late": [0, 0, 1, 1, 2, 2, 3, 3],
        "risk": ["good", "bad"] * 4,
        "n": [8000, 2000, 4000, 6000, 6000, 4000, 2000, 8000],
    }
)


def test_weights_are_the_best_that_keep_a_trend():
    """As in isotonic regression, the two bins that are out of order are pooled."""
    new = kb.refit(kb.parse(CARD), DIPPING, tune=True, counts="n")
    assert [rule.weight for rule in (*new.file.goal.always, *new.file.goal.rules)] == [640, 40, 40, 80]


def test_no_suggestion_breaks_a_trend():
    free, held = (
        kb.suggest(kb.parse(text), DIPPING, counts="n", top=9) for text in (CARD.partition("EXPECT")[0], CARD)
    )
    assert any(kb.parse(edit.base.text + CARD.splitlines()[-1]).check().errors for edit in free)
    assert held and not any(edit.base.check().errors for edit in held)
