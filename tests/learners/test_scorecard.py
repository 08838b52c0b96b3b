import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import kb
from kb.learners.scorecard.partition import best_partition
from kb.model import DataError, Missing
from kb.model import tests as comparisons


def applicants(rows, seed=0):
    """A synthetic table drawn from a known scorecard, and each row's true chance of being bad."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": random.integers(18, 80, rows),
            "months": np.where(random.random(rows) < 0.1, -9, random.integers(0, 60, rows)),
            "debt": np.where(random.random(rows) < 0.3, 0, random.normal(50, 100, rows).round(1)),
            "job": random.choice(["clerk", "cook", "nurse", "pilot", "smith"], rows),
            "grade": pd.Categorical.from_codes(random.integers(4, size=rows), list("dcba"), ordered=True),
            "noise": random.random(rows),
        }
    )
    table["debt"] = table.debt.mask(random.random(rows) < 0.1)
    scores = (
        -2.5
        + 1.2 * ((table.age < 30) | (table.age > 65))
        + np.where(table.months == -9, -1, table.months < 20)
        + np.where(table.debt == 0, 1.2, table.debt > 100)
        - table.debt.isna()
        + table.job.isin(["cook", "smith"])
        - 0.8 * (table.grade >= "b")
    )
    chances = expit(scores.to_numpy(float))
    return table.assign(y=np.where(random.random(rows) < chances, "bad", "good")), chances


def learn(table, **options):
    return kb.parse(str(kb.learn(table, "y", "scorecard", **options)))


def bins_of(base):
    by_input = {}
    for rule in base.file.goal.rules:
        [name] = {test.name for test in comparisons(rule.condition)}
        by_input.setdefault(name, []).append(rule)
    return by_input


@pytest.fixture(scope="module")
def table():
    return applicants(8000)[0]


@pytest.fixture(scope="module")
def base(table):
    return learn(table)


def test_chances_approach_the_true_ones(base):
    fresh, chances = applicants(3000, seed=1)
    assert np.abs(base.predict_proba(fresh)["bad"] - chances).mean() < 0.03
    assert base.size.rules <= 26


def test_each_value_falls_in_one_bin_of_its_input_and_the_counts_are_true(base, table):
    by_input = bins_of(base)
    unseen = table.head(6).assign(months=[-99, -9, -3, 0, 59, 999], debt=[-1e6, -0.01, 0, 0.01, 1e6, None])
    for record in pd.concat([unseen, table.head(300)]).to_dict("records"):
        fired = set(base.decide(record).rules)
        assert [sum(rule.name in fired for rule in rules) for rules in by_input.values()] == [1] * len(
            by_input
        )
    assert kb.refit(base, table).file == base.file


def test_blanks_codes_and_spikes_stand_apart(base):
    for condition in ("months = -9", "debt = 0", "debt IS MISSING"):
        assert f"IF {condition}  " in base.text


def test_the_bins_of_an_input_stand_together_and_the_worst_has_no_points(base):
    by_input = bins_of(base)
    assert [rule for rules in by_input.values() for rule in rules] == list(base.file.goal.rules)
    assert all(min(rule.weight for rule in rules) == 0 for rules in by_input.values())
    assert all(rule.conclusion == "good" and rule.weight % 1 == 0 for rule in base.file.goal.body)


@pytest.mark.parametrize("share", [0.01, 0.15])
@pytest.mark.parametrize("seed", range(3))
def test_no_bin_is_tiny_and_a_number_turns_at_most_once(seed, share):
    random = np.random.default_rng(seed)
    x = random.random(5000)
    wavy = pd.DataFrame({"x": x, "y": random.random(5000) < expit(2 * np.sin(20 * x) + 4 * x - 3)})
    rules = learn(wavy, min_bin=share).file.goal.rules
    steps = np.sign(np.diff([int(rule.weight) for rule in rules]))
    assert len(rules) > 2 and np.count_nonzero(np.diff(steps[steps != 0])) <= 1
    assert min(rule.support for rule in rules) >= share * 5000


@pytest.mark.parametrize("most", [0, 1, 2, 7])
def test_the_limit_on_bins_holds(table, most):
    assert most - 3 <= learn(table, max_rules=most).size.rules <= most


def test_a_special_code_is_exempt_from_a_direction(table):
    base = learn(table, falls="months")
    assert "EXPECT y.bad FALLS WITH months WHEN months != -9" in base.text
    sweep = table.iloc[[0] * 3].assign(months=[-9, 0, 59])
    code, few, many = base.predict_proba(sweep)["bad"]
    assert code < many < few


def test_a_rating_that_runs_below_zero_has_no_codes():
    random = np.random.default_rng(0)
    rating = random.integers(-2, 9, 4000)
    base = learn(pd.DataFrame({"rating": rating, "y": random.random(4000) < expit(rating - 4)}))
    assert all(test.is_bound for rule in base.file.goal.rules for test in comparisons(rule.condition))


def test_an_input_that_matters_only_by_being_blank():
    x = np.random.default_rng(0).random(400)
    base = learn(pd.DataFrame({"x": np.where(x < 0.3, np.nan, x), "y": x < 0.3}))
    assert [rule.condition for rule in base.file.goal.rules] == [Missing("x", negated=True), Missing("x")]


def test_a_count_is_so_many_rows(table):
    counted = table.head(700).assign(n=np.arange(700) % 3 + 1)
    repeated = counted.loc[counted.index.repeat(counted.n)].drop(columns="n")
    assert learn(counted, counts="n").file == learn(repeated).file


@pytest.mark.parametrize(
    "columns", [{"x": 1}, {"x": np.nan}, {}, {"x": [1, None, None]}, {"x": ["p", "p", "p"]}]
)
def test_a_table_with_nothing_to_learn_gives_a_file_that_runs(columns):
    plain = pd.DataFrame({**columns, "y": ["a", "a", "b"]})
    assert learn(plain).predict_proba(plain)["b"].to_numpy() == pytest.approx(1 / 3, abs=0.01)


def test_three_classes_are_refused():
    with pytest.raises(DataError, match="has 3; the method points"):
        learn(pd.DataFrame({"x": [1, 2, 3], "y": list("abc")}))


@pytest.mark.parametrize(("may_rise", "may_fall"), [(True, True), (True, False), (False, True)])
@pytest.mark.parametrize("seed", range(12))
def test_the_best_partition_is_that_of_trying_all(seed, may_rise, may_fall):
    random = np.random.default_rng(seed)
    pulls, curvatures, sizes = random.normal(0, 3, 8), random.random(8) + 0.2, random.random(8)

    def saving(bins):
        pull, curvature, size = (np.bincount(bins, each) for each in (pulls, curvatures, sizes))
        scores = pull / (curvature + 0.5)
        rises = np.diff(scores) > 0
        turning = size[1:-1][np.diff(rises)]
        wrong_way = (rises.any() and not may_rise) or (not rises.all() and not may_fall)
        if size.min() < 0.6 or len(turning) > 1 or (turning < 1.1).any() or wrong_way:
            return -np.inf
        return pull @ scores / 2 - 0.3 * len(scores) - 0.7 * len(turning)

    best = max(saving(np.cumsum([0, *cuts])) for cuts in itertools.product([0, 1], repeat=7))
    found, bins = best_partition(pulls, curvatures, sizes, 0.6, 1.1, 0.5, 0.3, 0.7, may_rise, may_fall)
    assert found == pytest.approx(best) and saving(bins) == pytest.approx(best)


def test_few_of_a_thousand_useless_inputs_get_onto_the_card():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(20, size=(1000, 1000))).add_prefix("x")
    table["y"] = np.where(random.random(1000) < np.where(table.x0 > 9, 0.8, 0.2), "a", "b")
    rules = kb.learn(table, "y", "scorecard").file.goal.rules
    tested = [test.name for rule in rules for test in comparisons(rule.condition)]
    assert tested[0] == "x0"
    assert len(set(tested)) < 100
