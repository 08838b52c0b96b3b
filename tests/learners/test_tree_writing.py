import numpy as np
import pandas as pd
import pytest

from kb.model import Block
from tests.reference.tree_tables import mixed_table, saved, wrong


def words(base):
    return " ".join(str(base).split())


@pytest.mark.parametrize("method", ["id3", "c45", "cart"])
def test_flat_rules_decide_complete_rows_as_the_tree_does(method):
    table, fresh = mixed_table(0, 300, 0.05), mixed_table(1, 1000)
    nested, flat = saved(table, method), saved(table, method, flat=True)
    assert flat.predict(fresh).equals(nested.predict(fresh))
    assert [rule.name for rule in flat.file.goal.body] == [f"r{n + 1}" for n in range(nested.size.rules)]
    assert flat.predict(mixed_table(2, 100, 0.5)).notna().all()


def test_flat_rules_merge_their_bounds():
    table = pd.DataFrame({"x": range(0, 80, 2), "y": np.repeat(list("abcd"), 10)})
    assert "r3: IF 39 < x <= 59 THEN y = c [c: 10]" in words(saved(table, "id3", flat=True))


@pytest.mark.parametrize(("others", "line"), [(3, "x IN {w0, w1, w2}"), (40, "x NOT IN {u, v}")])
def test_values_without_rows_share_one_line(others, line):
    rows = [("p", "u", "a")] * 200 + [("p", "v", "b")] * 100
    rows += [("q", x, "c") for x in ["u", "v"] * 150 + [f"w{n}" for n in range(others)]]
    base = saved(pd.DataFrame(rows, columns=["k", "x", "y"]), "c45")
    assert f"IF {line} THEN y = a [a: 0]" in words(base)
    assert base.decide({"k": "p", "x": "w1"}).value == "a"


@pytest.mark.parametrize(("method", "options"), [("cart", {}), ("cart", {"flat": True}), ("c45rules", {})])
def test_ordered_categories_are_cut_in_their_order(method, options):
    grades = ["low", "fair", "good", "top"]
    table = pd.DataFrame({"x": pd.Categorical(grades * 20, grades, ordered=True), "y": list("abbc") * 20})
    base = saved(table, method, **options)
    assert wrong(base, table) == 0
    assert ("x IN {fair, good}" if options else "x <= ") in words(base)


@pytest.mark.parametrize("flat", [False, True])
def test_a_tree_deeper_than_the_language_nests_still_loads(flat):
    table = pd.DataFrame({"x": np.arange(1300) / 4, "y": np.arange(1300) % 2})
    base = saved(table, "cart", prune="none", flat=flat)
    assert (base.size.rules, wrong(base, table)) == (1300, 0)
    assert any(isinstance(item, Block) for item in base.file.goal.body) != flat
