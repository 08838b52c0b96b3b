import json
import sys

import numpy as np
import pandas as pd
import pytest
import tqdm
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import kb
from kb.evaluation.resampling import ESTIMATES, Plan
from kb.evaluation.study import Candidate
from kb.evaluation.tuning import GRIDS
from kb.methods import METHODS, checked_options
from tests.scoring.samples import EXAMPLES, mixed, numbers

NEAREST = [("knn", {"k": 1})]


def noise(rows, columns):
    values = np.random.default_rng(0).normal(size=(rows, columns))
    return pd.DataFrame(values).add_prefix("x").assign(y=np.arange(rows) % 2)


@pytest.mark.parametrize("estimate", ESTIMATES)
def test_every_estimate_matches_its_formula(estimate):
    table, y = numbers(40, classes=2, seed=4)

    def right(train, test):
        fitted = make_pipeline(MinMaxScaler(), KNeighborsClassifier(1)).fit(table.iloc[train], y[train])
        return pd.Series(fitted.predict(table.iloc[test]) == y[test], test)

    repeats = None if estimate == "loo" else 3
    marks = pd.concat(right(train, test) for train, test, _ in Plan.checked(estimate, y, repeats=repeats))
    expected = marks.groupby(level=0).mean().mean()  # each row is averaged first
    if estimate == "632":
        expected = 0.632 * expected + 0.368 * right(table.index, table.index).mean()
    [found] = kb.compare(table.assign(y=y), "y", NEAREST, estimate=estimate, repeats=repeats).methods
    assert found.accuracy == pytest.approx(expected) and found.interval[0] < expected < found.interval[1]


def test_a_numeric_target():
    table = numbers(25)[0]
    result = kb.compare(table, "x2", [("linear", {"penalty": "none"})], estimate="loo")
    for found, theirs in ((result.methods[0], LinearRegression()), (result.baseline, DummyRegressor())):
        errors = cross_val_predict(theirs, table[["x0", "x1"]], table.x2, cv=LeaveOneOut()) - table.x2
        assert (found.rmse, found.mae) == pytest.approx((np.sqrt((errors**2).mean()), errors.abs().mean()))
    assert "RMSE" in str(result) and result.plot().axes[0].get_ylabel().startswith("RMSE")


@pytest.mark.parametrize("by", ["fisher", "lasso"])
def test_with_shuffled_labels_selection_reports_chance(by):
    table = noise(60, 300)
    honest = kb.compare(table, "y", ["bayes"], select=by, top=10, folds=5).methods[0]
    leaky = kb.compare(table, "y", ["bayes"], columns=kb.select(table, "y", by, top=10), folds=5).methods[0]
    assert honest.interval[0] < 0.5 < honest.interval[1] and leaky.interval[0] > 0.65


@pytest.mark.parametrize(
    "options", [{"estimate": "holdout"}, {"folds": 2, "tune": True, "select": "forward"}]
)
def test_nothing_that_learns_sees_a_test_row(options, monkeypatch):
    table, seen = noise(40, 2), []
    learn = Candidate.learn
    monkeypatch.setattr(Candidate, "learn", lambda self, data: seen.append(data) or learn(self, data))
    kb.compare(table.assign(x1=table.x0), "y", ["bayes"], jobs=1, **options)
    plan = Plan.checked(options.get("estimate", "stratified"), table.y.to_numpy(), options.get("folds"))
    allowed = [set(table.x0[split.train]) for split in plan]
    assert len(seen) > 5  # the first only warms up, and is thrown away
    assert all(any(set(data.levels[0]) <= each for each in allowed) for data in seen[1:])


def test_a_holdout_tunes_what_is_not_given():
    random = np.random.default_rng(0)
    x = random.uniform(size=400)
    table = pd.DataFrame({"x": x, "y": (x > 0.5) ^ (random.random(400) < 0.25)})
    result = kb.compare(table, "y", ["knn", *NEAREST], estimate="holdout")
    assert result["knn"].tuned["k"] > 3 and result["knn:k=1"].tuned == {}
    assert [each.method for each in result.methods] == ["knn", "knn:k=1"]


def test_the_grids_name_real_options():
    assert set(METHODS) - set(GRIDS) == {"rise"}
    for method, (name, values) in GRIDS.items():
        assert all(checked_options(method, {name: value}) for value in values)


def test_weights_costs_blanks_and_a_class_of_one_row():
    table = mixed(60).assign(w=1.0)
    table.loc[0, "y"], table.loc[1, "y"], table.loc[2, "w"] = None, "rare", 0
    table.loc[table.y == "low", "w"] *= 10
    result = kb.compare(
        table, "y", ["bayes"], weights="w", costs={"rare": {"low": 2}}, balanced=True, folds=3
    )
    kept = table.dropna(subset="y")
    assert result.rows == 58 and result.ranked_by == "cost"
    assert result.baseline.accuracy == pytest.approx(kept.w[kept.y == "low"].sum() / kept.w.sum())
    assert result.baseline.balanced_accuracy == pytest.approx(1 / 4)
    assert result.baseline.cost == pytest.approx(1 - result.baseline.accuracy + 1 / kept.w.sum())


def test_a_word_among_numbers_in_one_row_keeps_the_column_a_category():
    table = pd.DataFrame({"x": ["1", "2"] * 5 + ["many"], "y": ["a", "b"] * 5 + ["a"]})
    assert (
        kb.compare(table, "y", ["bayes"], estimate="loo", types={"x": "category"}).methods[0].accuracy > 0.9
    )


def test_workers_give_the_same_figures():
    one, two = (kb.compare(mixed(), "y", ["bayes", "knn"], folds=4, jobs=jobs).to_frame() for jobs in (1, 2))
    assert one.drop(columns="seconds").equals(two.drop(columns="seconds"))


@pytest.mark.parametrize(
    ("methods", "options", "message"),
    [
        (["bayse"], {}, "did you mean 'bayes'"),
        (["bayes", "linear"], {}, "linear predicts a number and bayes classes"),
        ([("knn", {"k": 119})], {}, "knn:k=119: k must be"),
        (["bayes"], {"top": 2}, "top needs"),
        (["bayes"], {"select": "gin"}, "did you mean 'gini'"),
        (["bayes"], {"weight": "count"}, "did you mean 'weights'"),
    ],
)
def test_bad_calls(methods, options, message):
    with pytest.raises(kb.OptionError, match=message):
        kb.compare(mixed(), "y", methods, **options)


def test_the_command_and_its_plot(cli, tmp_path):
    mixed().rename(columns={"y": "$y_$"}).to_csv(tmp_path / "t.csv", index=False)
    start = "compare", tmp_path / "t.csv", "-t", "$y_$", "--folds", "3"
    result = cli(
        *start,
        "-m",
        "ripper,knn:k=3:scale=false",
        "-m",
        "knn:class-means",
        "--json",
        "-o",
        tmp_path / "p.svg",
    )
    found = {each["method"]: each for each in json.loads(result.out)["methods"]}
    assert set(found) == {"ripper", "knn:k=3:scale=False", "knn:class_means=True"}
    assert found["ripper"]["conditions"] >= found["ripper"]["rules"] > 0 < found["ripper"]["seconds"]
    assert found["ripper"]["near_best"] and not found["knn:k=3:scale=False"]["near_best"]
    assert "ripper" in (tmp_path / "p.svg").read_text()
    assert "must end in .svg" in cli(*start, "-o", tmp_path / "p.csv").err


def test_every_classifier_runs_on_the_fourteen_rows(cli):
    result = cli(
        "compare", EXAMPLES / "pocitac.csv", "-t", "kúpi počítač", "-m", "all", "--folds", "2", "--jobs", "1"
    )
    listed = {line.split()[0] for line in result.out.splitlines()}
    assert result.code == 0 and listed >= set(METHODS) - {"linear"}
    assert "no rules" not in result.err


def test_all_leaves_out_a_scorecard_for_three_classes(cli, tmp_path):
    table = noise(12, 1).assign(y=list("abc") * 4)
    table.to_csv(tmp_path / "t.csv", index=False)
    result = cli(
        "compare", tmp_path / "t.csv", "-t", "y", "-m", "all", "--folds", "2", "--jobs", "1", "--json"
    )
    assert {each["method"] for each in json.loads(result.out)["methods"]} == set(METHODS) - {
        "linear",
        "scorecard",
    }


def test_a_warning_about_the_table_is_not_repeated_for_its_folds(caplog):
    table = noise(30, 1).assign(colour=["red", "Red", "blue"] * 10)
    kb.compare(table, "y", ["bayes"], folds=3, jobs=1)
    assert caplog.text.count("holds both") == 1


def test_preparing_the_methods_shows_progress(cli, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(tqdm, "tqdm", lambda bar=tqdm.tqdm, **options: bar(**options | {"delay": 0}))
    shown = cli("compare", "examples/loans.csv", "-t", "loan", "-m", "bayes", "--folds", "2").err
    assert shown.index("Preparing") < shown.index("Comparing")
