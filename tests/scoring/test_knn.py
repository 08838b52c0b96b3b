import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import kb
from kb.scoring import neighbours
from tests.scoring.samples import numbers


@pytest.mark.parametrize("distance", ["mixed", "euclidean", "mahalanobis"])
@pytest.mark.parametrize(("weighting", "power"), [("equal", 0), ("1/d", 1), ("1/d2", 2)])
def test_numbers_match_scikit_learn(distance, weighting, power):
    table, y = numbers(400)
    train, test, y = table[:300], table[300:], y[:300]
    scaled = (MinMaxScaler if distance == "mixed" else StandardScaler)().fit(train).transform
    metric = {"metric": distance, "metric_params": {"V": np.cov(scaled(train).T)}, "algorithm": "ball_tree"}
    theirs = KNeighborsClassifier(
        6, weights=lambda d: d**-power, **(metric if distance == "mahalanobis" else {})
    )
    ours = kb.learn(train.assign(y=y), "y", "knn", k=6, distance=distance, weighting=weighting)
    assert np.allclose(
        ours.predict_proba(test), theirs.fit(scaled(train), y).predict_proba(scaled(test)), atol=1e-7
    )


def textbook(train, record, k):
    """The mixed distance to every row; rows that tie for the last places share them."""
    squares = np.zeros(len(train))
    for name, value in record.items():
        column = train[name]
        if column.dtype.kind in "if":
            mine = column.mean() if pd.isna(value) else value
            squares += ((column.fillna(column.mean()) - mine) / (column.max() - column.min())) ** 2
            squares += column.isna() != pd.isna(value)
        else:
            squares += column.notna() if pd.isna(value) else column != value
    last = np.sort(squares)[k - 1]
    tied = np.isclose(squares, last, rtol=1e-9, atol=0)
    inside = (squares < last) & ~tied
    return np.bincount(train.y, inside + tied * (k - inside.sum()) / tied.sum(), 3) / k


@pytest.mark.parametrize(("cities", "indexed"), [(3, False), (3, True), (70, False)])
@pytest.mark.parametrize("k", [1, 4, 30])
def test_mixed_tables_full_of_ties_match_the_textbook(cities, indexed, k, monkeypatch):
    monkeypatch.setattr(neighbours, "_TREE_PAIRS", 0 if indexed else 10**18)
    random, rows = np.random.default_rng(k), 1525
    table = pd.DataFrame(
        {
            "a": random.integers(0, 30, rows) * 0.1,
            "b": random.integers(0, 4, rows) + 1e9,
            "city": [f"c{n}" for n in random.integers(0, cities, rows)],
        }
    ).mask(random.random((rows, 3)) < 0.05)
    train, test = table[:1500].assign(y=random.integers(0, 3, 1500)), table[1500:].copy()
    test.iloc[0, 0] = 1e3
    model = kb.learn(train, "y", "knn", k=k)
    expected = [textbook(train, record, k) for record in test.to_dict("records")]
    assert np.allclose(model.predict_proba(test), expected, atol=1e-7)
    assert ("_tree" in vars(model.neighbours)) == indexed


def test_batches_that_lack_most_values_match_the_textbook(monkeypatch):
    monkeypatch.setattr(neighbours, "_MOST_SCAN_QUERIES", 4)
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.choice(list("abcdefghijkl"), 340) for name in "pqr"})
    table["x"] = random.random(340)
    train, test = table[:300].assign(y=random.integers(0, 3, 300)), table.iloc[[*range(300, 340), 305, 301]]
    expected = [textbook(train, record, 5) for record in test.to_dict("records")]
    assert np.allclose(kb.learn(train, "y", "knn", k=5).predict_proba(test), expected, atol=1e-7)


def test_of_two_neighbours_the_nearer_wins_whatever_the_labels_or_order():
    for near, far in itertools.permutations("ab"):
        for rows in itertools.permutations([(1.1, near), (3.0, far), (50.0, far)]):
            model = kb.learn(pd.DataFrame(rows, columns=["x", "y"]), "y", "knn", k=2)
            assert model.decide({"x": 1.9})[:4] == (near, pytest.approx(0.5), ("knn",), ())
            assert "tie between" in model.decide({"x": 2.05}).notes[0]


@pytest.mark.parametrize(
    "pair", [(16777216, 16777217), (1.0000000000000002, 1.0000000000000004), (2e-9, 6e-9)]
)
@pytest.mark.parametrize("scale", [True, False])
def test_close_values_stay_apart(pair, scale):
    table = pd.DataFrame({"x": pair * 5, "y": ["a", "b"] * 5})
    assert kb.learn(table, "y", "knn", k=3, scale=scale).predict(table).tolist() == table.y.tolist()


def test_an_exact_match_takes_the_whole_weighted_vote():
    table = pd.DataFrame({"x": [1, 2, 3], "y": list("abb")})
    assert kb.learn(table, "y", "knn", k=3, weighting="1/d").decide({"x": 1}).shares == (1, 0)


def test_k_is_the_best_by_leave_one_out():
    table, y = numbers(36, classes=2, seed=4)
    scaled = MinMaxScaler().fit_transform(table)
    scores = {
        k: cross_val_score(KNeighborsClassifier(k), scaled, y, cv=LeaveOneOut()).sum()
        for k in (1, 3, 5, 7, 9, 13, 17)
    }
    assert scores[kb.learn(table.assign(y=y), "y", "knn").parameters.k] == max(scores.values()) > scores[1]


def test_it_explains_with_the_neighbours():
    table = pd.DataFrame({"x": [0, 3, 3, 30], "z": [0, 4, 4, 40], "y": list("abba")})
    why = kb.learn(table, "y", "knn", k=3, scale=False).explain({"x": 0, "z": 0})
    found = [
        (each["class"], each["distance"], each["rows"], each["values"])
        for each in why.to_json()["neighbours"]
    ]
    assert found == [("a", 0, 1, {"x": 0, "z": 0}), ("b", 5, 2, {"x": 3, "z": 4})]
    assert "66.7%  b (2 rows)" in str(why)


def test_class_means_match_the_nearest_centroid_and_with_mahalanobis_lda():
    table, y = numbers()
    for options, theirs in (
        ({"distance": "euclidean", "scale": False}, NearestCentroid()),
        ({"distance": "mahalanobis"}, LinearDiscriminantAnalysis()),
    ):
        model = kb.learn(table.assign(y=y), "y", "knn", class_means=True, **options)
        assert (model.predict(table) == theirs.fit(table, y).predict(table)).all()
