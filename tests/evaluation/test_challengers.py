"""Comparing by AUC and log loss, and against scikit-learn's estimators."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import kb
from kb.estimators.rule_files import RuleFileClassifier, RuleFileRegressor
from kb.evaluation.resampling import ESTIMATES, Plan
from kb.evaluation.statistics import area_by_row, area_with_error, weighted_mean
from tests.scoring.samples import mixed, numbers


def rare(rows=400):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    return table.assign(y=(random.random(rows) < 1 / (1 + np.exp(2.6 - table.a))).astype(int))


def splits(y, folds=4):
    return [(each.train, each.test) for each in Plan.checked("stratified", np.asarray(y), folds)]


@pytest.mark.parametrize("classes", [2, 3])
def test_auc_and_log_loss_match_scikit_learn(classes):
    table, y = numbers(120, classes=classes)
    model, cv = LogisticRegression(C=0.01), splits(y)
    result = kb.compare(table.assign(y=y), "y", [model], folds=4)
    found, scoring = result["LogisticRegression"], "roc_auc" if classes == 2 else "roc_auc_ovr"
    assert found.auc == pytest.approx(cross_val_score(model, table, y, cv=cv, scoring=scoring).mean())
    assert found.accuracy == pytest.approx(cross_val_score(model, table, y, cv=cv).mean())
    assert found.log_loss == pytest.approx(
        log_loss(y, cross_val_predict(model, table, y, cv=cv, method="predict_proba"))
    )
    assert result.baseline.auc == pytest.approx(0.5) and not hasattr(model, "classes_")


def test_a_methods_figures_are_those_of_its_estimator():
    result = kb.compare(rare(), "y", ["bayes", ("same", kb.estimators.NaiveBayesClassifier())], folds=4)
    assert (result["bayes"].auc, result["bayes"].log_loss) == pytest.approx(
        (result["same"].auc, result["same"].log_loss)
    )


def test_the_spread_of_the_rows_gives_delongs_error():
    table, ones = rare(2000), np.ones(2000)
    y, scores = table.y.to_numpy(), table.a.to_numpy()
    by_row = weighted_mean(area_by_row(y, np.column_stack([-scores, scores]), ones), ones)
    assert by_row == pytest.approx(area_with_error(y == 1, scores, ones, ones), rel=0.01)


def test_a_rare_class_earns_no_star_for_accuracy_alone():
    methods = [DummyClassifier(), "bayes"]
    result = kb.compare(rare(), "y", methods, folds=4)
    assert result.ranked_by == "auc" and "because class 1 has only" in str(result)
    assert [(each.method, each.near_best) for each in result.methods] == [
        ("bayes", True),
        ("DummyClassifier", False),
    ]
    by_accuracy = kb.compare(rare(), "y", methods, folds=4, rank_by="accuracy")
    dummy = by_accuracy["DummyClassifier"]
    assert dummy.accuracy >= by_accuracy["bayes"].accuracy - 0.005 and not dummy.near_best
    assert result.plot().axes[0].get_ylabel().startswith("AUC")


@pytest.mark.parametrize("estimate", ESTIMATES)
def test_every_estimate_ranks_a_rare_class(estimate):
    repeats = None if estimate == "loo" else 3
    result = kb.compare(rare(60), "y", ["bayes"], estimate=estimate, repeats=repeats, jobs=1)
    assert result.ranked_by == ("log_loss" if estimate == "loo" else "auc")
    assert result.baseline.auc == (None if estimate == "loo" else pytest.approx(0.5))
    assert json.dumps(result.to_json(), allow_nan=False)


def test_ranking_and_tuning_by_log_loss():
    sharp, blunt = DecisionTreeClassifier(), DecisionTreeClassifier(min_samples_leaf=60)
    result = kb.compare(rare(), "y", [sharp, blunt, "knn"], folds=3, rank_by="log-loss", tune=True)
    assert result.methods[-1].method == "DecisionTreeClassifier" and not result.methods[-1].near_best
    assert result["DecisionTreeClassifier (2)"].log_loss < 0.5 and result["knn"].tuned["k"] >= 15


def test_the_table_is_encoded_only_for_what_cannot_take_it():
    own = make_pipeline(make_column_transformer((StandardScaler(), ["count"])), LogisticRegression())
    methods = [("own", own), make_pipeline(StandardScaler(), LogisticRegression()), LinearSVC()]
    result = kb.compare(mixed(), "y", methods, folds=3)
    assert "For LogisticRegression and LinearSVC, categories are one-hot" in str(result)
    assert result["LinearSVC"].log_loss is None and result["LinearSVC"].auc > 0.7
    assert result["LogisticRegression"].accuracy > result.baseline.accuracy + 0.1


def test_weights_and_costs_reach_an_estimator():
    table = rare().assign(w=lambda rows: 1.5 + 9 * rows.y)
    X, y, cv = table[["a", "b"]], table.y, splits(table.y)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    params = {"logisticregression__sample_weight": table.w / table.w.mean()}
    right = cross_val_predict(model, X, y, cv=cv, params=params) == y
    [weighted] = kb.compare(table, "y", [model], weights="w", folds=4).methods
    assert weighted.accuracy == pytest.approx(np.average(right, weights=table.w))
    taken = cross_val_predict(model, X, y, cv=cv, method="predict_proba")[:, 1] > 1 / 6
    [costed] = kb.compare(table, "y", [model], ignore=["w"], costs={1: {0: 5}}, folds=4).methods
    assert costed.cost == pytest.approx(np.where(y, 5 * ~taken, taken).mean())


def test_a_regressor():
    table = numbers(25)[0]
    result = kb.compare(table, "x2", [LinearRegression(), ("linear", {"penalty": "none"})], folds=3)
    assert result.methods[0].rmse == pytest.approx(result.methods[1].rmse) and result.methods[0].auc is None


@pytest.mark.parametrize(
    ("methods", "options", "message"),
    [
        ([LogisticRegression], {}, r"not its class: LogisticRegression\(\)"),
        ([StandardScaler()], {}, "no scikit-learn classifier"),
        ([LinearRegression(), "bayes"], {}, "LinearRegression predicts a number and the others classes"),
        ([LogisticRegression(C=-1)], {}, "LogisticRegression: The 'C' parameter"),
        ([KNeighborsClassifier()], {"balanced": True}, "takes no sample_weight"),
        ([LinearSVC()], {"rank_by": "log_loss"}, "gives no probabilities"),
        (["bayes"], {"rank_by": "acu"}, "unknown measure"),
        (["bayes"], {"rank_by": "cost"}, "needs costs"),
        (["bayes"], {"rank_by": "rmse"}, "has classes"),
        (["bayes"], {"rank_by": "auc", "estimate": "loo"}, "rows of two classes"),
    ],
)
def test_bad_calls(methods, options, message):
    with pytest.raises(kb.OptionError, match=message):
        kb.compare(rare(60), "y", methods, **options)


def test_the_command(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rare().to_csv("t.csv", index=False)
    base = kb.parse("IF a > 1.5 THEN y = 1 [0: 2, 1: 3]\nDEFAULT y = 0 [0: 9, 1: 1]")
    base.save("mine.rules")
    start = "compare", "t.csv", "-t", "y", "--folds", "4", "--jobs", "1", "-m"
    tree = "DecisionTreeClassifier:max-depth=2:ccp_alpha=0.001:class_weight=None"
    result = cli(*start, f"mine.rules,sklearn.tree.{tree}", "--rank-by", "log-loss", "--json", "-o", "p.svg")
    found = {each["method"]: each for each in json.loads(result.out)["methods"]}
    assert set(found) == {"mine.rules", tree} and found["mine.rules"]["conditions"] == 1
    assert found["mine.rules"]["log_loss"] == pytest.approx(kb.evaluate(base, "t.csv").log_loss)
    assert "size unknown" in (tmp_path / "p.svg").read_text()
    assert "cannot load the estimator" in cli(*start, "sklearn.tree.Oak").err
    assert "is no scikit-learn estimator" in cli(*start, "math.sqrt").err
    assert "unexpected keyword argument 'deep'" in cli(*start, "sklearn.svm.SVC:deep=1").err


@pytest.mark.parametrize("least", [0, 99])
def test_a_rule_file_may_leave_rows_undecided(least):
    base, table = kb.parse(f"DECIDE y: {{0, 1}}\nIF a > {least} THEN y = 0 [0: 9, 1: 1]"), rare()
    [found] = kb.compare(table, "y", [RuleFileClassifier(base)], folds=4).methods
    assert found.undecided == pytest.approx((table.a <= least).mean())
    assert found.accuracy == pytest.approx(kb.evaluate(base, table).accuracy)
    amount = RuleFileRegressor(kb.parse(f"DECIDE b: NUMBER\nIF a > {least} THEN b = 1"))
    assert kb.compare(table, "b", [amount], folds=4).methods[0].undecided == pytest.approx(found.undecided)


def test_what_cannot_be_a_challenger_is_told_why(cli, tmp_path):
    model = RuleFileClassifier(kb.parse("IF a > 1 THEN y = 1\nDEFAULT y = 0"))
    with pytest.raises(kb.OptionError, match="reads 'a', which the table lacks or leaves out"):
        kb.compare(rare(), "y", [model], ignore=["a"])
    rare().to_csv(tmp_path / "t.csv", index=False)
    assert "is a saved model" in cli("compare", tmp_path / "t.csv", "-t", "y", "-m", "y.model.json").err
