import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import kb
from kb.editing.labels import Labelled
from kb.editing.suggest.evidence import chance_of_difference
from kb.editing.suggest.holdout import Holdout
from kb.editing.suggest.result import Effect
from kb.tables.weighting import Weighting

ROOT = Path(__file__).parents[2]
RIGHT = """\
decide risk: {good, bad}
    # The young.
    young: if age < 25 and housing = rent   # see the memo
             then risk = bad
    poor:  if income <= 4000 then risk = bad
    default risk = good
"""


@pytest.fixture(scope="module")
def people():
    chance = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "age": chance.integers(18, 45, 900),
            "income": chance.integers(0, 20, 900) * 1000 + 500,
            "housing": chance.choice(["own", "rent"], 900),
            "pets": chance.integers(0, 3, 900),
        }
    )
    return table.assign(risk=kb.parse(RIGHT).predict(table))


def right_on(base, table):
    return (base.predict(table) == table[base.target]).mean()


@pytest.mark.parametrize(
    ("right", "spoiled", "kind", "mended"),
    [
        ("age < 25", "age < 35", "move-threshold", "age < 25"),
        (" and housing = rent", "", "add-condition", " and housing != own"),
        ("age < 25 and", "pets = 1 and age < 25 and", "drop-condition", "age < 25 and"),
        ("    default", "    if pets = 1 then risk = bad\n    default", "remove-rule", "    default"),
        ("poor:  if income <= 4000 then risk = bad", "", "add-rule", None),
    ],
)
def test_the_first_suggestion_mends_the_fault_and_nothing_else(people, right, spoiled, kind, mended):
    found = kb.suggest(kb.parse(RIGHT.replace(right, spoiled)), people)
    assert found[0].kind == kind and found[0].effect.after == 1 == right_on(found.apply(1), people)
    if mended:
        assert found.apply(1).text.replace("= rent", "!= own") == RIGHT.replace("= rent", "!= own")


def test_a_right_file_gets_no_suggestion(people):
    found = kb.suggest(kb.parse(RIGHT), people)
    assert not found and str(found).startswith("No edit clearly helps.")
    with pytest.raises(kb.OptionError, match="no suggestion to apply"):
        found.apply(1)


def test_the_held_out_labels_play_no_part_in_finding_an_edit(people, monkeypatch):
    base = kb.parse(RIGHT.replace("25", "35"))
    held = np.arange(len(people)) % 2.0
    monkeypatch.setattr(Holdout, "of", lambda rows, *_: Holdout(rows, 1 - held, held, True))
    other = kb.parse(RIGHT.replace("25", "30")).predict(people)
    [edit] = kb.suggest(base, people.assign(risk=people.risk.mask(held > 0, other)), on="age", top=1)
    assert "age < 25" in edit.base.text and edit.effect.after < 1


def test_the_chance_of_a_difference_is_that_of_the_chi_squared_test():
    labels = np.repeat(["a", "b", "a", "b"] * 2, [30, 10, 15, 25, 22, 18, 14, 26])
    group, held = np.tile(np.repeat([True, False], 40), 2), np.repeat([0.0, 1.0], 80)
    table = pd.DataFrame({"y": labels})
    rows = Labelled.of(kb.parse("DECIDE y: {a, b}\nDEFAULT y = a").file.goal, table, "y", Weighting.of(table))
    squared = stats.chi2_contingency([[22, 18], [14, 26]], correction=False).statistic * 79 / 80
    chance = chance_of_difference([group, ~group], Holdout(rows, 1 - held, held, True))
    assert chance == pytest.approx(stats.chi2.sf(squared, 1) / 2)


@pytest.mark.parametrize("start", ["DEFAULT risk = good", "DECIDE risk: {good, bad} BY TREE"])
def test_a_whole_tree_grows_from_nothing(people, start):
    base = kb.parse(start)
    for _ in range(8):
        splits = [edit for edit in kb.suggest(base, people) if edit.kind == "split"]
        base = splits[0].base if splits else base
    assert right_on(base, people) == 1 and base.file.goal.nested


def test_a_split_on_a_chosen_input_is_shown_though_it_gains_nothing(people):
    [edit] = kb.suggest(kb.parse("DEFAULT risk = good"), people, on="Pets")
    assert edit.summary == "Split the rows on pets" and not edit.effect.clear


def test_a_split_leaf_passes_on_its_name_and_its_wording(people):
    base = kb.parse(
        'DECIDE risk BY TREE\n\tr: IF age < 25 THEN risk = bad BECAUSE "Young"  # why\n\tELSE risk = good'
    )
    people = people[people.income > 4000]
    assert kb.suggest(base, people, rule="r", on="housing").apply(1).text.splitlines()[1:5] == [
        "\tIF age < 25:  # why",
        "\t\tr_a: IF housing = own  THEN risk = good",
        '\t\tr_b: IF housing = rent THEN risk = bad  BECAUSE "Young"',
        "\tELSE risk = good",
    ]


def test_a_missing_branch_of_a_tree_becomes_an_else(people):
    base = kb.parse("DECIDE risk: {good, bad} BY TREE\n  IF income > 4000 THEN risk = good\n")
    assert kb.suggest(base, people).apply(1).text.endswith("  ELSE risk = bad\n")


@pytest.mark.parametrize("policy", ["ORDER", "CLASS", "VOTE"])
def test_a_missing_default_is_added(people, policy):
    text = RIGHT.replace("bad}", "bad} BY " + policy).partition("    default")[0]
    assert kb.suggest(kb.parse(text), people).apply(1).text == text + "    DEFAULT risk = good\n"


@pytest.mark.parametrize("rule", ["young", "YOUNG", 3, "line 3"])
def test_a_rule_is_named_or_given_by_its_line(people, rule):
    found = kb.suggest(kb.parse(RIGHT.replace("25", "35").replace("4000", "9000")), people, rule=rule)
    assert found[0].rule == "young" and all("9000" in edit.base.text for edit in found)


@pytest.mark.parametrize(
    "line", ["OVERRIDE IF age < 35 THEN risk = bad", "IF age < 35 THEN risk = bad  # kb: keep"]
)
@pytest.mark.parametrize("policy", ["ORDER", "CLASS", "UNIQUE", "TREE"])
def test_a_guarded_rule_keeps_its_text_and_its_rows(people, line, policy):
    base = kb.parse(f"DECIDE risk: {{good, bad}} BY {policy}\n  {line}\n  DEFAULT risk = good")
    found = kb.suggest(base, people, top=20)
    assert found
    for edit in found:
        assert line in edit.base.text and set(edit.base.predict(people[people.age < 35])) == {"bad"}


def test_a_threshold_moves_as_far_as_an_expect_lets_it(people):
    claim = "EXPECT risk = bad WHEN age < 29 AND housing = rent"
    found = kb.suggest(kb.parse(RIGHT.replace("25", "40") + claim), people)
    assert found.apply(1).decide({"age": 29, "housing": "rent", "income": 9000}).value == "good"
    assert not any(edit.base.check().errors for edit in found) and claim in found.notes[-1]


def test_nothing_protected_is_tested(people):
    base = kb.parse(
        "INPUT Age: INTEGER PROTECTED\nLET twice = Age * 2\nDECIDE risk: {good, bad}\nDEFAULT risk = good"
    )
    found = kb.suggest(base, people, top=20)
    assert found and {name for edit in found for name in edit.base.file.goal.names} <= {"income", "housing"}
    for name in ("age", "twice"):
        with pytest.raises(kb.OptionError, match="PROTECTED"):
            kb.suggest(base, people, on=name)


def test_an_input_cannot_be_both_chosen_and_ignored(people):
    for name in ("age", "pets"):  # one that the rules test, and one that they do not
        with pytest.raises(kb.OptionError, match=r"both on \(--on\) and ignore"):
            kb.suggest(kb.parse(RIGHT), people, on=name.title(), ignore=[name])


def test_the_log_loss_is_that_of_evaluate_where_a_class_is_ruled_out(people):
    base = kb.parse(
        "DECIDE risk: {good, bad} BY POINTS\n OVERRIDE IF age > 42 THEN risk = good\n"
        " IF income < 2000 THEN risk = bad WEIGHT 40"
    )
    found = kb.suggest(base, people)
    measured = kb.evaluate(base, people[found.held_out > 0])
    assert "probability 0" in measured.notes[0]
    assert found[0].effect.before == pytest.approx(measured.log_loss)


def test_a_new_input_is_declared_and_a_let_may_be_tested(people):
    base = kb.parse(
        "INPUT income: NUMBER\nLET half = income / 2\nDECIDE risk: {good, bad}\n DEFAULT risk = good"
    )
    assert "IF half <= 2000 THEN" in kb.suggest(base, people, on="half").apply(1).text
    assert "NUMBER\nINPUT age: INTEGER\nLET" in kb.suggest(base, people, on="age").apply(1).text
    assert all("age" not in edit.base.text for edit in kb.suggest(base, people, ignore=["age"]))


def test_a_used_file_is_left_alone(people, tmp_path):
    (tmp_path / "part.rules").write_text(
        "INPUT income: NUMBER\nIF income <= 9000 THEN risk = bad\nDEFAULT risk = good"
    )
    (tmp_path / "top.rules").write_text(
        'USE "part.rules"\nDECIDE call: {good, bad}\n  IF risk = bad THEN call = bad\n'
    )
    found = kb.suggest(tmp_path / "top.rules", people, decision="risk")
    assert not found and "it belongs to part.rules" in str(found)
    edited = kb.suggest(tmp_path / "top.rules", people, target="risk", on="age").apply(1)
    assert edited.text.startswith('USE "part.rules"\nINPUT age: INTEGER\nDECIDE call')


def test_a_list_has_nothing_to_suggest(people):
    found = kb.suggest(kb.parse("DECIDE risk BY ALL\n  IF age < 30 THEN risk = bad"), people)
    assert not found and "BY ALL gives a list" in str(found)


def test_a_sum_gets_the_amount_that_it_lacks(people):
    text = "DECIDE fee: NUMBER BY SUM\n  ALWAYS fee = income * 1%\n  IF age < 25 THEN fee = 7.5\n"
    table = people.drop(columns="risk").assign(fee=kb.parse(text).predict(people))
    assert kb.suggest(kb.parse(text.partition("  IF")[0]), table).apply(1).text == text.replace(
        "< 25", "<= 24"
    )


@pytest.mark.parametrize("policy", ["ORDER", "SUM", "MIN", "MAX"])
def test_a_threshold_moves_between_formulas(people, policy):
    text = f"DECIDE fee: NUMBER BY {policy}\n IF age * 2 < 60 THEN fee = income\n IF age > 0 THEN fee = 9000"
    table = people.assign(fee=kb.parse(text).predict(people))
    assert right_on(kb.suggest(kb.parse(text.replace("60", "80")), table).apply(1), table) == 1


def test_a_new_rule_on_a_card_is_weighed_on_its_scale():
    chance = np.random.default_rng(0)
    late = chance.integers(0, 2, 6000)
    table = pd.DataFrame(
        {"late": late, "risk": np.where(chance.random(6000) < 0.2 + 0.3 * late, "bad", "good")}
    )
    base = kb.parse(
        "DECIDE risk: {good, bad} BY POINTS SCALE 600 AT 4 DOUBLING 50\n  ALWAYS risk = good WEIGHT 600"
    )
    [rule] = kb.suggest(base, table).apply(1).file.goal.rules
    assert rule.conclusion == "bad" and float(rule.weight) == pytest.approx(
        100, abs=10
    )  # odds of 4 to odds of 1


def test_counted_rows_are_divided_as_their_repeats_would_be(people):
    tallied = people.value_counts(["age", "housing", "risk"]).reset_index(name="n").query("age < 28")
    found = kb.suggest(kb.parse("DEFAULT risk = good"), tallied, counts="n")
    assert found[0].effect.clear and found.held_out.sum() == pytest.approx(0.4 * tallied.n.sum(), rel=0.2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "yung"}, "no rule 'yung'; did you mean 'young'"),
        ({"on": "incme"}, "no input 'incme' to test; did you mean 'income'"),
        ({"top": 0}, "top must be a whole number, 1 or more"),
        ({"decision": "rsk"}, "no decision 'rsk'"),
        ({"target": "nothing"}, "nothing"),
    ],
)
def test_a_wrong_option_is_named(people, options, message):
    with pytest.raises(kb.KbError, match=message):
        kb.suggest(kb.parse(RIGHT), people, **options)


def test_a_tables_text_stays_text(people):
    table = people.assign(pets=np.where(people.risk == "bad", "<b>\x1b[2J", "<i>"))
    found = kb.suggest(kb.parse("DEFAULT risk = good"), table, on="pets")
    assert (
        "&lt;b&gt;" in found._repr_html_() and "<i>" not in found._repr_html_() and "\x1b" not in str(found)
    )


def test_the_command_writes_only_when_asked(cli, people, tmp_path):
    file, data, out = tmp_path / "a.rules", tmp_path / "a.csv", tmp_path / "b.rules"
    file.write_text(spoiled := RIGHT.replace("25", "35"))
    people.to_csv(data, index=False)
    first = json.loads(cli("suggest", file, data, "--json").out)["suggestions"][0]
    assert (first["number"], first["kind"], first["text"]) == (1, "move-threshold", RIGHT)
    assert [(line["sign"], line["line"]) for line in first["patch"]] == [("-", 3), ("+", 3)]
    assert "no suggestion 9; choose" in cli("suggest", file, data, "--apply", 9).err
    assert cli("suggest", file, data, "--apply", 1, "-o", out).code == 0 and out.read_text() == RIGHT
    assert cli("suggest", file, data, "--apply", 1, "-o", out).code != 0 and file.read_text() == spoiled
    assert cli("suggest", file, data, "--apply", 1).code == 0 and file.read_text() == RIGHT


def test_a_list_of_identifiers_tells_no_held_out_rows_apart():
    base = kb.parse("IF income > 3000 THEN loan = refuse\nDEFAULT loan = approve")
    for seed in range(8):
        found = kb.suggest(base, ROOT / "examples/loans.csv", on="application", seed=seed)
        assert {edit.kind for edit in found} <= {"split"}  # which is shown because it was asked for


def test_the_log_loss_is_that_of_evaluate_where_rows_stay_undecided(people):
    base = kb.parse(
        "INPUT age: NUMBER\nDECIDE risk: {good, bad} BY POINTS\n IF age < 35 THEN risk = bad WEIGHT 9"
    )
    table = people.assign(age=people.age.mask(people.index % 5 == 0))
    found = kb.suggest(base, table)
    held = table[found.held_out > 0]
    assert kb.evaluate(base, held).undecided
    assert found[0].effect.before == pytest.approx(kb.evaluate(base, held).log_loss)
    assert found[0].effect.after == pytest.approx(kb.evaluate(found[0].base, held.dropna()).log_loss)


def test_a_file_that_ends_in_an_action_gets_edits_to_the_labelled_decision(people):
    action = "DECIDE action\n  IF risk = bad THEN action = refuse\n  DEFAULT action = accept\n"
    found = kb.suggest(kb.parse(RIGHT.replace("25", "35") + action), people)
    assert found.decision == "risk" and found.apply(1).text == RIGHT + action


def test_a_number_that_is_taken_for_a_class_is_told_how_to_say_so():
    table = pd.DataFrame({"x": range(200), "price": range(200)})
    with pytest.raises(kb.DataError, match="put DECIDE price: NUMBER above"):
        kb.suggest(kb.parse("DEFAULT price = 100"), table)
    assert kb.suggest(kb.parse("DECIDE price: NUMBER\nDEFAULT price = 100"), table)[0].kind == "split"


def test_better_probabilities_need_not_change_a_decision():
    assert str(Effect("log loss", 0.5, 0.4, 0, 0, True)) == "log loss 0.500 → 0.400 (no decision changes)"
