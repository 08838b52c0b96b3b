import itertools
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import kb
from kb.learners.encode import encode
from kb.learners.points import size_curve
from kb.model import Compare, DataError, OptionError
from kb.model import tests as comparisons


def noisy(rows, seed=0, classes=3):
    """A synthetic table drawn from a known scorecard, and the true chance of each class."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "x": random.normal(size=rows),
            "age": random.integers(18, 90, rows),
            "soil": random.choice(["clay", "sand", "peat", "loam", "silt"], rows),
            "noise": random.random(rows),
        }
    )
    table.loc[random.random(rows) < 0.1, "x"] = np.nan
    scores = np.zeros((rows, 3))
    scores[:, 0] = 3 * ((table.x > 0) & (table.age > 40)) - 2 * table.x.isna()
    scores[:, 1] = 2.5 * table.soil.isin(["clay", "peat"])
    scores[:, 2] = 3 * (table.age <= 30)
    chances = np.exp(scores[:, :classes])
    chances /= chances.sum(axis=1, keepdims=True)
    drawn = (chances.cumsum(axis=1) < random.random((rows, 1))).sum(axis=1)
    return table.assign(y=np.array(["a", "b", "c"])[drawn]), chances


def learn(table, **options):
    return kb.parse(str(kb.learn(table, "y", "points", **options)))


def accuracy(base, table):
    return (base.predict(table) == table.y).mean()


@pytest.mark.parametrize(("rows", "error"), [(600, 0.07), (12_000, 0.015)])
def test_confidences_approach_the_true_chances(rows, error):
    base = learn(noisy(rows)[0])
    fresh, chances = noisy(3000, seed=1)
    assert np.abs(base.predict_proba(fresh)[["a", "b", "c"]].to_numpy() - chances).mean() < error
    assert base.size.conditions <= 25


@pytest.mark.parametrize("rows", [300, 8000])
def test_counts_are_those_of_the_rows_that_the_written_rule_covers(rows):
    table = noisy(rows)[0].assign(w=np.arange(rows) % 3 + 1)
    table["age"] = pd.qcut(table.age, 5, labels=["one", "two", "three", "four", "five"])
    base = learn(table, counts="w")
    fired = [base.decide(record).rules for record in table.drop(columns="y").to_dict("records")]
    assert base.size.rules >= 3
    for rule in base.file.goal.rules:
        covered = table[[rule.name in names for names in fired]]
        assert dict(rule.counts) == covered.groupby("y").w.sum().to_dict()


@pytest.mark.parametrize("classes", [2, 3])
def test_the_file_is_grouped_by_input_and_then_by_class(classes):
    decision = learn(noisy(800, classes=classes)[0]).file.goal
    tested = [{test.name for test in comparisons(rule.condition)} for rule in decision.rules]
    alone = [names for names in tested if len(names) == 1]
    assert alone and tested[: len(alone)] == alone
    assert len(list(itertools.groupby(alone))) == len(set().union(*alone))
    order = [(decision.classes.index(rule.conclusion), -rule.weight) for rule in decision.rules[len(alone) :]]
    assert order and order == sorted(order)
    assert [rule.name for rule in decision.rules] == [f"r{n + 1}" for n in range(len(tested))]
    assert all(rule.weight == int(rule.weight) != 0 for rule in decision.body)
    assert classes > 2 or all(rule.weight > 0 for rule in decision.body)


def test_a_threshold_is_exact_among_thousands_of_values():
    x = np.random.default_rng(0).permutation(20_000)
    base = learn(pd.DataFrame({"x": x / 4, "y": np.where(x > 12_345, "high", "low")}))
    [rule] = base.file.goal.rules
    assert isinstance(rule.condition, Compare)
    assert 12_345 / 4 <= rule.condition.value < 12_346 / 4


@pytest.mark.parametrize("rows", [1500, 6000, 30_000])
def test_a_card_does_not_jump_at_a_narrow_band_but_keeps_a_wide_one(rows):
    random = np.random.default_rng(0)
    x = random.random(rows)
    chances = np.select([np.abs(x - 0.2) < 0.01, np.abs(x - 0.7) < 0.1], [1.0, 0.8], 0.1)
    base = learn(pd.DataFrame({"x": x, "y": np.where(random.random(rows) < chances, "a", "b")}))
    curve = base.predict_proba(pd.DataFrame({"x": np.arange(0, 1, 0.005)}))["a"].to_numpy()
    assert (curve[3:-3] - np.maximum(curve[:-6], curve[6:])).max() <= 0
    assert curve[140] - max(curve[110], curve[170]) > 0.4


@pytest.mark.parametrize("rows", [1500, 5000, 20_000])
def test_a_rare_class_that_never_wins_is_still_ranked(rows):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 3)), columns=["p", "q", "noise"])
    chances = 0.3 / (1 + np.exp(2 - 1.5 * table.p - table.q))
    base = learn(table.assign(y=np.where(random.random(rows) < chances, "rare", "usual")))
    assert np.corrcoef(base.predict_proba(table)["rare"], chances)[0, 1] > 0.8


def test_a_strong_narrow_rule_keeps_its_strength_among_noise():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.random(12_000), "flag": np.arange(12_000) < 40})
    base = learn(table.assign(y=np.where(table.flag | (random.random(12_000) < table.x / 5), "a", "b")))
    assert base.predict_proba(table.head(40))["a"].mean() > 0.8


def test_a_rare_sharp_class_is_found():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((10_000, 3)), columns=["p", "q", "r"])
    table["y"] = np.where((table.p > 0.97) & (table.q < 0.1), "rare", "usual")
    base = learn(table)
    assert (accuracy(base, table), base.size.conditions) == (1, 2)


@pytest.mark.parametrize(
    "pair", [(16777216, 16777217), (1.0000000000000002, 1.0000000000000004), (2e-9, 6e-9)]
)
def test_close_values_are_separated(pair):
    table = pd.DataFrame({"x": np.repeat(pair, 5), "y": np.repeat(["a", "b"], 5)})
    assert accuracy(learn(table), table) == 1


def conjunction():
    table = pd.DataFrame(list(itertools.product(["no", "yes"], repeat=3)) * 20, columns=["p", "q", "r"])
    return table.assign(y=np.where((table == "yes").all(axis=1), "all", "some"))


def test_a_conjunction_takes_three_conditions():
    base = learn(conjunction())
    assert (accuracy(base, conjunction()), base.size.conditions) == (1, 3)


def test_a_pair_that_tells_nothing_apart_is_found():
    table = conjunction().assign(y=lambda t: np.where(t.p == t.q, "same", "other"))
    assert accuracy(learn(table), table) == 1


@pytest.mark.parametrize("table", [conjunction(), noisy(500)[0], noisy(7000)[0]])
@pytest.mark.parametrize(
    "limits",
    [
        {"max_rule_conditions": 1},
        {"max_rule_conditions": 2, "max_rules": 2},
        {"max_rules": 1},
        {"max_rules": 0},
        {"max_conditions": 0},
        {"max_conditions": 2},
        {"max_conditions": 5, "max_rules": 3},
    ],
)
def test_limits_hold(table, limits):
    base = learn(table, **limits)
    lengths = [len(list(comparisons(rule.condition))) for rule in base.file.goal.rules]
    assert sum(lengths) <= limits.get("max_conditions", 99)
    assert len(lengths) <= limits.get("max_rules", 99)
    assert max(lengths, default=0) <= limits.get("max_rule_conditions", 99)
    assert bool(lengths) == (0 not in limits.values())


@pytest.mark.parametrize("option", ["max_conditions", "max_rules", "max_rule_conditions", "seed"])
def test_a_negative_option_is_refused(option):
    with pytest.raises(OptionError, match=option):
        learn(conjunction(), **{option: -1})


@pytest.mark.parametrize("scale", [1, 1e-6, 1e12])
def test_weights_decide(scale):
    table = pd.DataFrame({"x": 1, "y": ["a", "a", "b"], "w": np.array([1, 1, 5]) * scale})
    assert learn(table, counts="w").decide({"x": 1}).value == "b"


def test_huge_counts_that_round_a_probability_to_one_still_give_a_file():
    table = noisy(200, seed=6)[0]
    assert accuracy(learn(table.assign(w=10**6), counts="w"), table) > 0.9


def test_a_weight_is_so_many_rows_in_any_order():
    table = noisy(200)[0].assign(w=np.arange(200) % 3 + 1)
    repeated = table.loc[table.index.repeat(table.w)].drop(columns="w").sample(frac=1, random_state=0)
    assert learn(table, counts="w").file == learn(repeated).file


def test_costs_and_balancing_favour_their_class():
    table = noisy(800)[0]
    rarest = table.y.value_counts().idxmin()
    costs = {rarest: {other: 6 for other in "abc" if other != rarest}}
    plain, balanced, costly = (
        (learn(table, **options).predict(table) == rarest).sum()
        for options in ({}, {"balanced": True}, {"costs": costs})
    )
    assert plain <= balanced < costly


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"x": [1, 2, 3], "y": "a"}),
        pd.DataFrame({"x": [1], "y": "a"}),
        pd.DataFrame({"y": ["a", "a", "b"]}),
        pd.DataFrame({"x": 1, "y": ["a", "b"]}),
        pd.DataFrame({"x": np.nan, "y": ["a", "a", "b"]}),
    ],
)
def test_a_table_with_nothing_to_learn_gives_a_file_that_runs(table):
    base = learn(table)
    assert base.size.rules == 0
    assert list(base.predict(table)) == ["a"] * len(table)


@pytest.mark.parametrize(("rows", "least_accuracy"), [(600, 0.93), (10_000, 0.998)])
def test_three_inputs_are_found_among_hundreds(rows, least_accuracy):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows + 1000, 400)).round(3)).add_prefix("x")
    table["y"] = np.where((table.x7 > 0.3) & (table.x250 < 0) | (table.x399 > 1), "a", "b")
    noisy_labels = table.y.mask(random.random(len(table)) < 0.05, table.y.map({"a": "b", "b": "a"}))
    base = learn(table.assign(y=noisy_labels).head(rows))
    assert accuracy(base, table.tail(1000)) > least_accuracy
    assert base.size.conditions < 50


def test_more_categories_than_bins():
    shop = np.random.default_rng(0).zipf(1.2, 9000) % 400
    table = pd.DataFrame(
        {"shop": [f"s{n}x" for n in shop], "y": np.where((shop % 2 == 0) & (shop < 30), "a", "b")}
    )
    assert accuracy(learn(table), table) == 1


@pytest.mark.parametrize("rows", [400, 25_000])
def test_files_are_the_same_in_another_process(tmp_path, rows):
    table = noisy(rows)[0].assign(twin=lambda t: t.age)
    table.to_parquet(tmp_path / "t.parquet")
    code = "import sys, kb, pandas; print(kb.learn(pandas.read_parquet(sys.argv[1]), 'y', 'points'), end='')"
    env = os.environ | {"PYTHONHASHSEED": "7", "NUMBA_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    here = str(kb.learn(table, "y", "points"))
    done = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "t.parquet"], env=env, capture_output=True, text=True
    )
    assert done.stdout == here


@pytest.mark.parametrize("rows", [1000, 8000])
def test_the_curve_foretells_the_accuracy_of_each_size(rows):
    table, fresh = noisy(rows)[0], noisy(5000, seed=1)[0]
    curve = dict(size_curve(encode(table, "y"), max_conditions=5))
    assert list(curve) == [0, 1, 2, 3, 5]
    for size in (0, 1, 5):
        assert curve[size] == pytest.approx(accuracy(learn(table, max_conditions=size), fresh), abs=0.06)
    assert curve[5] > curve[0] + 0.15


def test_the_curve_needs_rows_to_hold_out():
    with pytest.raises(DataError, match="at least 5 rows"):
        size_curve(encode(conjunction().head(3), "y"))
