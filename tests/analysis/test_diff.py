import json

import pandas as pd
import pytest

import kb
from kb.model import KbError

TREE = """DECIDE y: {a, b} BY TREE
  IF x <= 5:
    IF z <= 1 THEN y = a  [a: 9, b: 1]
    ELSE y = b  [a: 2, b: 4]
  ELSE:
    IF w = p THEN y = b  [b: 7]
    ELSE y = a  [a: 3, b: 1]
"""


def diff(old, new, **options):
    return kb.diff(kb.parse(old), kb.parse(new), **options)


def regions(old, new):
    return {(each.old, each.new, each.region, each.needs) for each in diff(old, new).changes}


def test_a_tree_spelled_another_way_is_equivalent():
    assert diff(TREE, TREE.replace("  ELSE:", "  IF x > 5:"), work_limit=5_000).equivalent


def test_a_moved_threshold_in_a_tree_gives_its_regions():
    found = regions(TREE, TREE.replace("x <= 5", "x <= 6"))
    assert {each[:3] for each in found if not each[3]} == {
        ("b", "a", "5 < x <= 6 AND z <= 1 AND w = p"),
        ("a", "b", "5 < x <= 6 AND z > 1 AND w != p"),
    }
    assert all("IS MISSING" in region for _, _, region, needs in found if needs)


def test_a_change_that_needs_a_blank_is_listed_apart():
    old = "IF x > 5 THEN y = a\nDEFAULT y = b\n"
    assert regions(old, "IF x <= 5 THEN y = b\nDEFAULT y = a\n") == {("b", "a", "x IS MISSING", "blank")}


def test_a_change_outside_the_declared_types_is_listed_apart():
    old = "INPUT n: INTEGER\nIF n <= 3 THEN y = a\nDEFAULT y = b\n"
    assert regions(old, old.replace("<= 3", "< 4")) == {("b", "a", "3 < n < 4", "undeclared")}


def test_arithmetic_written_another_way():
    old = "LET d = a - b\nIF d > 0 THEN y = p\nDEFAULT y = q\n"
    assert diff(old, "LET e = b - a\nIF e < 0 THEN y = p\nDEFAULT y = q\n").equivalent
    assert regions(old, old.replace("a - b", "a + b")) >= {
        ("q", "p", '"d (old)" <= 0 AND "d (new)" > 0', None)
    }


def test_letter_case_is_forgiven_as_in_a_run():
    old = "IF c = red THEN y = a\nDEFAULT y = b\n"
    assert diff(old, old.replace("red", "Red")).equivalent


def test_an_input_that_one_file_reads_as_categories():
    rules = "IF n = 1 THEN y = a\nDEFAULT y = b\n"
    assert {
        each[2] for each in regions(rules, "INPUT n: {1, 2} OPTIONAL\n" + rules.replace("= 1", "= 2"))
    } == {
        "n = 1",
        "n = 2",
    }
    with pytest.raises(KbError, match="a number in one file and a date"):
        diff(rules, rules.replace("= 1", "= 2020-01-01"))


@pytest.mark.parametrize(
    ("test", "values", "cell"),
    [
        ("n = 1", "1, 2", "01"),
        ("n = -1", "-1, 2", "-01"),
        ("n = 1", "1, 01", "01"),
        ("n IS MISSING", "NA, 1", "NA"),
        ("n = 2020-01-01", "2020-01-01", "2020-01-01T00:00"),
    ],
)
def test_a_spelling_that_only_categories_tell_apart(test, values, cell):
    rules = f"IF {test} THEN y = a\nDEFAULT y = b\n"
    kind = "DATE" if "2020" in test else "NUMBER"
    old, new = (kb.parse(f"INPUT n: {each}\n{rules}") for each in (kind, f"{{{values}}}"))
    for result in (kb.diff(old, new), kb.diff(new, old)):
        [change] = result.changes
        assert result.equivalent is False
        assert old.decide(change.example).value != new.decide(change.example).value
    assert "changes on 1 of 1 row" in str(kb.diff(old, new, pd.DataFrame({"n": [cell]})))


def test_numbers_and_categories_are_equivalent_where_no_spelling_matters():
    rules = "IF n IS MISSING THEN y = a\nDEFAULT y = b\n"
    assert diff("INPUT n: NUMBER\n" + rules, "INPUT n: {1, 2}\n" + rules).equivalent


def test_a_renamed_decision_is_mentioned():
    result = diff("IF x > 1 THEN y = a", "IF x > 1 THEN z = a")
    assert (result.equivalent, result.to_json()["renamed"]) == (True, {"y": "z"})
    assert str(result).startswith("y is now named z.")


def test_one_row_in_many_is_not_none_of_them():
    table = pd.DataFrame({"x": [0] * 9_999 + [2]})
    assert "(0.1%)" in str(diff("IF x > 1 THEN y = a", "IF x > 1 THEN y = b", data=table))


def test_numeric_trees():
    old = "DECIDE p: NUMBER BY TREE\n  IF x <= 1 THEN p = 10  [rows: 3]\n  ELSE p = 30  [rows: 1]\n"
    assert diff(old, old).equivalent
    assert diff(old, old.replace("rows: 3", "rows: 6").replace("rows: 1", "rows: 2")).equivalent
    assert regions(old, old.replace("rows: 3", "rows: 1")) == {(15, 20, "x IS MISSING", "blank")}
    assert regions(old, old.replace("x <= 1", "x <= 2")) == {(30, 10, "1 < x <= 2", None)}


def test_a_decision_that_only_one_file_makes():
    old = "DECIDE y\nIF x > 1 THEN y = a\n"
    result = diff(old, old + "DECIDE z\nIF y = a THEN z = b\n")
    assert (result.equivalent, result.added, result.changes) == (False, ("z",), ())


def test_no_work_gives_undecided():
    result = diff("IF x > 1 THEN y = a\n", "IF x > 2 THEN y = a\n", work_limit=0)
    assert result.equivalent is None and "work limit" in str(result)


def test_rows_accuracy_and_cost():
    table = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6], "y": ["b", "b", "a", "b", "a", None]})
    old = "big: IF x > 4 THEN y = a\nDEFAULT y = b\n"
    result = diff(old, old.replace("4", "2"), data=table, costs={"a": {"b": 5}})
    effect = result.effects["y"]
    [flip] = effect.flips
    assert (flip.old, flip.new, flip.old_rules, flip.new_rules, flip.rows) == (
        "b",
        "a",
        ("DEFAULT",),
        ("big",),
        (3, 4),
    )
    assert (effect.accuracy, effect.cost, result.changes[0].rows) == ((0.8, 0.8), (5, 1), 2)
    assert json.loads(json.dumps(result.to_json()))["effects"]["y"]["flipped"] == 2


def test_what_many_regions_share_is_said_once():
    rules = "".join(f"IF x > 5 AND z = {n} THEN y = c{n}\n" for n in range(5)) + "DEFAULT y = d\n"
    result = diff(rules.replace("x > 5", "x > 7"), rules)
    assert result.scopes["y"].startswith("5 < x <= 7")
    assert str(result).count("5 < x <= 7") == 1 and "d -> c3 when z = 3" in str(result)


def test_a_new_override_is_said_once_however_many_rules_it_cuts():
    old = "IF x > 5 AND z > 1 THEN y = a\nIF w > 2 AND v > 0 THEN y = a\nDEFAULT y = b\n"
    result = diff(old, "OVERRIDE IF age < 21 THEN y = a\n" + old)
    assert len(result.changes) > 8
    assert "  now no decision when age IS MISSING, in place of" in str(result)
    assert "  now a when age < 21, in place of b" in str(result)
    assert str(result).count("example:") == 2
