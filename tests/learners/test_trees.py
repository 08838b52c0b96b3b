"""What id3, c45, cart and c45rules have in common, and the options of the one grower."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import kb
from kb.engine.record import Engine
from kb.learners import jit
from kb.learners.trees import levels
from kb.model import KbError, OptionError, written_rules
from kb.model import tests as conditions_in
from tests.reference.counts import recount
from tests.reference.tree_tables import leaves, mixed_table, saved, wrong

METHODS = ["id3", "c45", "cart", "c45rules"]
PRUNINGS = ["error-based", "reduced-error", "mdl", "cost-complexity"]
SETTINGS = [
    *[(method, {}) for method in METHODS],
    *[("c45", {"prune": prune}) for prune in PRUNINGS[1:]],
    ("c45", {"flat": True}),
    ("c45", {"categories": "groups", "balanced": True}),
    ("cart", {"prune": "error-based", "categories": "one", "bins": 4}),
    ("cart", {"flat": True, "criterion": "error", "max_rules": 9}),
    ("id3", {"few_values": 6, "max_depth": 3, "costs": {"k0": {"k1": 5}}}),
    ("c45rules", {"order": "confidence", "balanced": True}),
]


@pytest.mark.parametrize("blanks", [0, 0.1])
@pytest.mark.parametrize(("method", "options"), SETTINGS)
def test_counts_are_what_the_engine_counts_in_the_saved_file(method, options, blanks):
    table, weights = mixed_table(1, 400, blanks), np.arange(400) % 3 + 1.0
    base = saved(table, method, counts=weights, **options)
    recounted = recount(Engine(base.file), table, weights=weights)
    assert base.size.rules > 2
    for ours, theirs in zip(written_rules(base.file.goal.body), written_rules(recounted.body), strict=True):
        ours, theirs = ([dict(r.counts).get(name, 0) for name in recounted.classes] for r in (ours, theirs))
        assert ours == pytest.approx(theirs, abs=0.05 if blanks else 0)


@pytest.mark.parametrize(("method", "options"), [each for each in SETTINGS if each[0] != "c45rules"])
def test_every_input_fires_exactly_one_rule(method, options):
    table = mixed_table(2, 200)
    base = saved(table, method, **options)
    grid = product([-9, -0.3, 0.4, 9], range(-1, 7), *(table[name].cat.categories for name in "cde"))
    engine = Engine(base.file)
    outcomes = [engine.decide(dict(zip("abcde", row, strict=True))) for row in grid]
    assert {(len(each.rules), each.value is None) for each in outcomes} == {(1, False)}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "pair", [(16777216, 16777217), (1.0000000000000002, 1.0000000000000004), (2e-9, 6e-9)]
)
def test_separates_close_numbers(method, pair):
    table = pd.DataFrame({"x": np.repeat(pair, 5), "y": list("aaaaabbbbb")})
    assert wrong(saved(table, method), table) == 0


@pytest.mark.parametrize("method", METHODS)
def test_values_that_look_like_syntax(method):
    values = ["red, dark", "THEN", "# 4", '5" pipe', "<0", "1<=X<4", "end\\", "温度"]
    table = pd.DataFrame({"R&D <5%": values * 9, "y": ["if", "a-b"] * 36})
    assert wrong(saved(table, method), table) == 0


DEGENERATE = {
    "one class": {"x": [1, 2, 3], "y": ["a"] * 3},
    "one row": {"x": [1], "y": ["a"]},
    "one column": {"y": ["a", "b", "a"]},
    "same rows": {"x": [1, 1, 1], "y": ["a", "b", "a"]},
    "empty column": {"x": [np.nan] * 3, "y": ["a", "b", "a"]},
}


@pytest.mark.parametrize("name", DEGENERATE)
@pytest.mark.parametrize(("method", "options"), [*SETTINGS[:8], ("id3", {"max_rules": 1})])
def test_degenerate_tables_give_a_default(method, options, name):
    table = pd.DataFrame(DEGENERATE[name])
    base = saved(table, method, **options)
    assert (base.size.rules, set(base.predict(table))) == (0, {"a"})


@pytest.mark.parametrize("method", METHODS)
def test_weights_and_costs_choose_the_class(method):
    table = pd.DataFrame({"x": [1, 1, 1], "w": [1, 1, 5], "y": list("aab")})
    assert set(saved(table, method, counts="w").predict(table)) == {"b"}
    base = saved(table, method, ignore=["w"], costs={"b": {"a": 3}})
    assert (set(base.predict(table)), leaves(base)) == ({"b"}, [{"a": 2, "b": 1}])


@pytest.mark.parametrize("method", METHODS)
def test_the_cheapest_class_need_not_be_the_commonest(method):
    table = pd.DataFrame({"x": 1, "y": list("aaaabbbbc")})
    assert set(saved(table, method, costs={"a": {"b": 9}, "b": {"a": 9}, "c": {"a": 1}}).predict(table)) == {
        "c"
    }


@pytest.mark.parametrize("method", ["id3", "c45", "c45rules"])
def test_a_weight_is_so_many_rows_and_small_ones_are_scaled_up(method):
    table, times = mixed_table(3, 200), np.arange(200) % 3 + 1
    repeated = table.loc[table.index.repeat(times)]
    assert leaves(saved(table, method, counts=times)) == leaves(saved(repeated, method))
    assert saved(table, method, counts=np.full(200, 1 / 256)).size == saved(table, method).size


@pytest.mark.parametrize("method", METHODS)
def test_limits_hold(method):
    table = mixed_table(4, 600, 0.03)
    for limit in (2, 3, 7):
        assert 0 < saved(table, method, max_rules=limit).size.rules <= limit
        assert 0 < saved(table, method, max_conditions=3 * limit).size.conditions <= 3 * limit
    both = saved(table, method, max_rules=6, max_conditions=12).size
    assert both.rules <= 6 and 0 < both.conditions <= 12
    table = pd.DataFrame(list(product([False, True], repeat=3)) * 20, columns=list("pqr"))
    base = saved(table.assign(y=table.all(axis=1)), method, max_rule_conditions=2, balanced=True)
    assert 0 < max(len(list(conditions_in(rule.condition))) for rule in base.file.goal.rules) <= 2


def subtrees(item):
    """(leaves, errors) for each way to prune a written tree, and its counts."""
    if not hasattr(item, "body"):
        counts = pd.Series(dict(item.counts))
        return {(1, counts.sum() - counts.max())}, counts
    (left, a), (right, b) = map(subtrees, item.body)
    counts = a.add(b, fill_value=0)
    return {(1, counts.sum() - counts.max()), *((n + m, e + f) for n, e in left for m, f in right)}, counts


@pytest.mark.parametrize("limit", [2, 5, 9, 14])
def test_a_limit_keeps_the_best_subtree(limit):
    table = mixed_table(5)
    ways, _ = subtrees(saved(table, "cart", prune="none").file.goal)
    base = saved(table, "cart", prune="none", max_rules=limit)
    assert (wrong(base, table), base.size.rules) == min((e, n) for n, e in ways if n <= limit)


@pytest.mark.parametrize("prune", PRUNINGS)
def test_pruning_removes_noise_and_keeps_the_signal(prune):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(100, size=(4000, 3)), columns=list("abc"))
    table["y"] = (table.a > 50) & (table.b > 30)
    noisy = table.assign(y=table.y ^ (rng.random(4000) < 0.1))
    base = saved(noisy, "cart", prune=prune)
    assert 3 <= base.size.rules < saved(noisy, "cart", prune="none").size.rules / 10
    assert wrong(base, table) < 60


def test_each_criterion_has_its_own_favourite():
    y = np.repeat(["a", "b"], 400)
    splits = {"errors": (301, 100), "pure": (400, 200)}
    table = pd.DataFrame(
        {name: np.r_[np.arange(400) < a, np.arange(400) < b] for name, (a, b) in splits.items()}
    )
    table["many"] = np.where(table.pure, "p", "q") + pd.Series(np.arange(800) % 7).astype(str)
    table = table[["errors", "many", "pure"]].assign(y=y)

    def root(criterion):
        return saved(table, "id3", criterion=criterion, max_depth=1).file.goal.body[0].condition.name

    assert [root(each) for each in ("error", "gini", "gain", "gain-ratio")] == [
        "errors",
        "many",
        "many",
        "pure",
    ]


def test_stopping():
    table = mixed_table(6, 500)
    assert min(sum(leaf.values()) for leaf in leaves(saved(table, "cart", prune="none", min_leaf=20))) >= 20
    shares = [max(n.values()) / sum(n.values()) for n in leaves(saved(table, "id3", min_confidence=0.8))]
    assert 0.8 <= min(shares) < 0.85


def test_numbers_at_equal_depths_or_by_value():
    table = pd.DataFrame({"x": range(100), "y": np.arange(100) < 30})
    assert "IF x <= 24 THEN" in str(saved(table, "id3", bins=4, max_depth=1))
    table = pd.DataFrame({"x": [1, 2, 5] * 3, "y": list("abc") * 3})
    text = " ".join(str(saved(table, "id3", few_values=3)).split())
    assert "IF x = 5 THEN y = c [c: 3] IF x NOT IN {1, 2, 5} THEN y = a [a: 0]" in text


def test_learns_exclusive_or():
    table = pd.DataFrame(list(product("ft", repeat=2)) * 10, columns=list("pq"))
    table["y"] = table.p != table.q
    assert [wrong(saved(table, method), table) for method in METHODS] == [0] * 4


@pytest.mark.parametrize("method", METHODS)
def test_threads_and_batches_do_not_change_the_file(method, monkeypatch):
    table = mixed_table(7, 300, 0.1)
    table.insert(1, "twin", table.a)
    monkeypatch.setattr(jit, "_WORTH_THREADS", 0)
    first = str(kb.learn(table, "y", method))
    monkeypatch.setattr(jit, "cores", lambda: 1)
    assert str(kb.learn(table, "y", method)) == first
    assert "twin <" not in first
    monkeypatch.setattr(levels, "_BATCH_TESTS", 30)
    assert str(kb.learn(table, "y", method)) == first


@pytest.mark.parametrize(
    "option",
    [
        {"min_leaf": 0},
        {"max_rules": 0},
        {"bins": 1},
        {"min_confidence": 1.5},
        {"confidence_factor": 1.0},
        {"alpha": 0.1},
        {"validation": 0.2},
        {"seed": -1},
    ],
)
def test_options_out_of_range_or_of_no_use_are_refused(option):
    with pytest.raises(OptionError, match=next(iter(option))):
        saved(mixed_table(0), "c45", **option)


@pytest.mark.parametrize("method", ["id3", "c45", "c45rules"])
def test_a_numeric_target_is_sent_to_cart(method):
    with pytest.raises(KbError, match="cart"):
        saved(pd.DataFrame({"x": range(50), "y": np.arange(50) / 7}), method, numeric_target=True)
