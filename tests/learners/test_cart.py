from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import kb
from kb.learners.trees import levels, sketches
from kb.learners.trees.grower import grow
from kb.learners.trees.guards import Guards
from kb.model import OptionError
from kb.training import prepare
from tests.reference.tree_tables import leaves, saved


def numbers(seed, rows=1500):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({name: rng.permutation(rows) / 8 for name in "abcd"})
    signal = np.sin(table.a / 30) + table.b / 100 + rng.normal(size=rows) * 0.4
    return table, signal, rng.uniform(1, 2, rows)  # uneven weights leave no ties


def same_groups(base, tree, table):
    pairs = set(zip(base.run(table).rule_y, tree.apply(table.to_numpy()), strict=True))
    return len(pairs) == base.size.rules == tree.get_n_leaves()


@pytest.mark.parametrize(("ours", "theirs"), [("gini", "gini"), ("gain", "entropy")])
@pytest.mark.parametrize("seed", range(3))
def test_splits_as_scikit_learn_does(seed, ours, theirs):
    table, signal, weights = numbers(seed)
    y = np.digitize(signal, [0.5, 1.2, 1.8][: seed + 1])
    base = saved(table.assign(y=y), "cart", prune="none", criterion=ours, counts=weights)
    # With uneven weights, rounding would have it split pure nodes.
    tree = DecisionTreeClassifier(criterion=theirs, min_impurity_decrease=1e-12).fit(
        table.to_numpy(), y, weights
    )
    assert same_groups(base, tree, table)


@pytest.mark.parametrize(
    ("ours", "theirs"), [({"prune": "none"}, {}), ({"alpha": 0.002}, {"ccp_alpha": 0.002})]
)
def test_regression_as_scikit_learn_does(ours, theirs):
    table, y, _ = numbers(0)
    base = saved(table.assign(y=y), "cart", min_leaf=5, **ours)
    tree = DecisionTreeRegressor(min_samples_leaf=5, **theirs).fit(table.to_numpy(), y)
    assert same_groups(base, tree, table)
    assert base.predict(table).to_numpy(float) == pytest.approx(tree.predict(table.to_numpy()), abs=0.005)
    assert sum(leaf["rows"] for leaf in leaves(base)) == len(table)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_an_unpruned_regression_tree_gives_back_its_rows_at_any_scale(scale):
    table = pd.DataFrame({"x": range(40), "y": np.r_[1e9, np.arange(39) * 1e-3] * scale})
    assert saved(table, "cart", prune="none", numeric_target=True).predict(table).tolist() == table.y.tolist()


def test_leaf_values_are_short():
    table = pd.DataFrame({"x": [0, 0, 0, 1, 1, 1], "y": [1.0, 2.0, 2.0, 1e5, 2e5, 2e5]})
    base = saved(table, "cart", prune="none", numeric_target=True)
    assert [rule.conclusion for rule in base.file.goal.rules] == [1.667, 166700]


def gini(parts):
    return sum(sum(part) - sum(n * n for n in part) / sum(part) for part in parts)


@pytest.mark.parametrize(("values", "classes"), [(3, 2), (12, 2), (6, 3), (10, 4)])
def test_finds_the_best_two_groups(values, classes):
    counts = np.random.default_rng(values).integers(1, 30, size=(values, classes))
    rows = [(f"v{v}", f"k{k}") for (v, k), n in np.ndenumerate(counts) for _ in range(n)]
    table = pd.DataFrame(rows, columns=["x", "y"])
    for categories, largest in ("groups", values - 1), ("one", 1):
        sides = [counts[list(s)].sum(0) for n in range(largest) for s in combinations(range(values), n + 1)]
        found = leaves(saved(table, "cart", prune="none", max_depth=1, categories=categories))
        best = min(gini([side, counts.sum(0) - side]) for side in sides)
        assert gini([list(leaf.values()) for leaf in found]) == pytest.approx(best)


def test_groups_many_values_among_many_classes():
    codes = np.arange(3000) % 300
    table = pd.DataFrame({"x": [f"v{code}" for code in codes], "y": [f"k{code % 12}" for code in codes]})
    assert [len(leaf) for leaf in leaves(saved(table, "cart", prune="none"))] == [1] * 12


@pytest.mark.parametrize("option", [{"criterion": "gain"}, {"prune": "mdl"}, {"min_confidence": 0.9}])
def test_refuses_for_a_number_what_needs_classes(option):
    table, y, _ = numbers(0, 50)
    with pytest.raises(OptionError, match="is for classes"):
        saved(table.assign(y=y), "cart", **option)


def noisy(seed):
    """A little signal and much noise, in columns of every sort. Some have blanks or uneven weights."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({f"x{n}": rng.normal(size=2500).round(n % 4) for n in range(12)})
    table["kind"] = rng.choice(list("abcde"), len(table))
    y = np.where(rng.random(len(table)) < 0.1, rng.integers(2 + seed % 2, size=len(table)), table.x1 > 1)
    if seed % 3 == 0:
        table["x2"] = table.x2.mask(rng.random(len(table)) < 0.1)
    options = {"counts": rng.uniform(0.5, 3, len(table)), "min_leaf": 3} if seed >= 3 else {}
    return table.assign(y=y), options


@pytest.mark.parametrize("seed", range(6))
def test_sketches_rule_out_columns_and_change_no_tree(seed, monkeypatch):
    table, options = noisy(seed)
    ruled_out = []

    def hand_down(*arguments):
        made = sketches.hand_down(*arguments)
        ruled_out.append(made.ruled_out.sum())
        return made

    monkeypatch.setattr(levels, "hand_down", hand_down)
    sketched = str(kb.learn(table, "y", "cart", prune="none", **options))
    assert sum(ruled_out) > 10
    monkeypatch.setattr(sketches, "_HEIR_SHARE", 2)
    assert str(kb.learn(table, "y", "cart", prune="none", **options)) == sketched


@pytest.mark.parametrize("seed", range(6))
def test_growing_at_a_price_leaves_out_only_what_pruning_cuts(seed):
    table, options = noisy(seed)
    data, own = prepare(table, "y", "cart", options)
    whole = grow(data, own, Guards(), data.weights)
    for price in 0.7, 2, 9:
        part = grow(data, own, Guards(), data.weights, price=price)
        assert len(part.nodes) < len(whole.nodes)
        assert least_cost(part.nodes, 0, price) == pytest.approx(least_cost(whole.nodes, 0, price))


def least_cost(nodes, index, price):
    first, count = nodes["first_child"][index], nodes["child_count"][index]
    below = sum(least_cost(nodes, child, price) for child in range(first, first + count))
    return min(nodes["errors"][index] + price, below or np.inf)
