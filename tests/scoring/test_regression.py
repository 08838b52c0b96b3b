import math

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler, scale

import kb
from tests.scoring.samples import mixed, numbers


def by_hand(table):
    """The design matrix of a mixed table, without its date."""
    size = (table["size"] - table["size"].mean()) / table["size"].std(ddof=0)
    soils = pd.get_dummies(table.soil, dummy_na=True)
    return np.column_stack([size.fillna(0), size.isna(), soils, scale(table["count"])]).astype(float)


@pytest.mark.parametrize("classes", [2, 3])
def test_ridge_logistic_matches_scikit_learn(classes):
    table = mixed(classes=classes).drop(columns="day")
    theirs = LogisticRegression(C=0.5, tol=1e-10, max_iter=1000).fit(by_hand(table), table.y)
    ours = kb.learn(table, "y", "logistic", strength=2).predict_proba(table)[theirs.classes_]
    assert np.allclose(ours, theirs.predict_proba(by_hand(table)), atol=1e-4)


@pytest.mark.parametrize("strength", [1e-12, 0.01, 1, 1e12])
def test_many_classes_with_outliers_and_weights_match_scikit_learn(strength):
    random = np.random.default_rng(0)
    matrix, counts = random.standard_t(2, size=(2000, 4)), random.integers(1, 1000, 2000)
    y = np.digitize(matrix[:, 0] + 2 * random.normal(size=2000), [-7, -2, 0, 1, 3, 6])
    table = pd.DataFrame(matrix).add_prefix("x").assign(twin=matrix[:, 1], y=y)
    ours = kb.learn(table, "y", "logistic", strength=strength, counts=counts).probabilities(table)
    scaled = StandardScaler().fit(table.iloc[:, :-1], sample_weight=counts).transform(table.iloc[:, :-1])
    theirs = LogisticRegression(C=1 / strength, solver="newton-cg", tol=1e-10).fit(scaled, y, counts)
    assert np.allclose(ours, theirs.predict_proba(scaled), atol=1e-3)


def test_many_categories_match_scikit_learn():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"c": random.integers(0, 40, 400).astype(str), "y": random.integers(0, 2, 400)})
    matrix = pd.get_dummies(table.c)
    theirs = LogisticRegression(tol=1e-10).fit(matrix, table.y).predict_proba(matrix)
    assert np.allclose(
        kb.learn(table, "y", "logistic", types={"c": "category"}).predict_proba(table), theirs, atol=1e-4
    )


def test_without_a_penalty_the_odds_ratio_is_that_of_the_counts():
    table = pd.DataFrame({"smokes": ["yes", "yes", "no", "no"], "ill": [1, 0, 1, 0], "n": [30, 10, 20, 60]})
    model = kb.learn(table, "ill", "logistic", penalty="none", counts="n")
    assert math.exp(model.coefficients.loc["smokes = yes", 1]) == pytest.approx(9, rel=1e-4)
    why = model.explain({"smokes": "yes"}).to_json()
    assert [why["typical_odds"], why["factors"][0]["factor"], why["odds"]] == pytest.approx(
        [1 / 3, 9, 3], rel=1e-4
    )


def test_separation_without_a_penalty_is_pointed_out(caplog):
    kb.learn(pd.DataFrame({"x": [1, 2, 3, 4], "y": list("aabb")}), "y", "logistic", penalty="none")
    assert "separate the classes" in caplog.text


@pytest.mark.parametrize("penalty", ["ridge", "lasso", "none"])
def test_metres_and_micrometres(penalty):
    table, y = numbers(classes=2)
    tiny = table.assign(x0=table.x0 * 1e6)
    metres, micro = (kb.learn(each.assign(y=y), "y", "logistic", penalty=penalty) for each in (table, tiny))
    assert np.allclose(metres.predict_proba(table), micro.predict_proba(tiny), atol=1e-6)
    slope = metres.coefficients.loc["x0", 1]
    assert slope == pytest.approx(1e6 * micro.coefficients.loc["x0", 1], rel=1e-4)
    before, after = (metres.decide({"x0": x}).shares for x in (0, 1))
    assert math.log(after[1] / after[0] * before[0] / before[1]) == pytest.approx(slope)
    assert "per 1,000,000" in str(micro.explain({"x0": 1})) or "per 100,000" in str(micro.explain({"x0": 1}))


def test_the_factors_multiply_to_the_odds():
    model = kb.learn(mixed(), "y", "logistic")
    for record in mixed(20, seed=1).to_dict("records"):
        why = model.explain(record).to_json()
        odds = why["typical_odds"] * math.prod(each["factor"] for each in why["factors"])
        assert odds == pytest.approx(
            why["probabilities"][why["odds_of"]] / why["probabilities"][why["against"]]
        )


@pytest.mark.parametrize("classes", [2, 3])
def test_lasso_drops_noise(classes):
    model = kb.learn(mixed(300, classes), "y", "logistic", penalty="lasso", strength=15)
    assert not model.coefficients.loc[["count", "day"]].any(axis=None)
    assert model.coefficients.loc["size"].any() and "2 of them unused" in model.summary()


def test_linear_recovers_a_formula_in_the_users_units():
    table = mixed().dropna()
    table["y"] = 7 + 0.5 * table["size"] - 2 * table["count"] + 3 * (table.soil == "clay")
    model = kb.learn(table, "y", "linear", penalty="none", ignore=["day"])
    found = model.coefficients.y
    assert found[["size", "count"]].tolist() == pytest.approx([0.5, -2])
    assert found["soil = clay"] - found["soil = sand"] == pytest.approx(3)
    assert found["(intercept)"] + found["soil = sand"] == pytest.approx(7)
    assert np.allclose(model.predict(table), table.y)
    why = model.explain({"size": 10, "count": 1, "soil": "clay"}).to_json()
    assert why["value"] == pytest.approx(13) == why["typical"] + sum(each["adds"] for each in why["terms"])
    assert "coefficients" in model.draw().source
    with pytest.raises(kb.OptionError, match="has no probabilities"):
        model.predict_proba(table)
    with pytest.raises(kb.DataError, match="'size' is infinite"):
        model.decide({"size": math.inf})


def test_ridge_matches_scikit_learn_and_lasso_its_soft_threshold():
    table = mixed().drop(columns="day").assign(y=np.random.default_rng(0).normal(1000, 50, 120))
    theirs = Ridge(20).fit(by_hand(table), table.y).predict(by_hand(table))
    assert np.allclose(kb.learn(table, "y", "linear", strength=20).predict(table), theirs)
    line = pd.DataFrame({"x": [-1.0, 1] * 5, "y": [-300.0, 300] * 5})
    slope = kb.learn(line, "y", "linear", penalty="lasso", strength=2).coefficients.y["x"]
    assert slope == pytest.approx(300 * (1 - 2 / 10))
