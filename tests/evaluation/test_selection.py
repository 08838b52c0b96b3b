import json

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import RFE, f_classif
from sklearn.linear_model import LogisticRegression, lars_path
from sklearn.preprocessing import scale

import kb
from kb.evaluation.column_choice import WAYS
from tests.scoring.samples import EXAMPLES, mixed, numbers


def test_the_textbook_entropy_and_gini_index():
    table = kb.read_table(EXAMPLES / "pocitac.csv")
    entropy, gini = (kb.select(table, "kúpi počítač", by, top=2) for by in ("entropy", "gini"))
    assert entropy.columns == gini.columns == ["vek", "študent"]
    gains = [0.9403 - left for left in entropy.scores.values()]
    assert gains == pytest.approx([0.247, 0.152, 0.048, 0.029], abs=1e-3)
    assert gini.scores["vek"] == pytest.approx(2 * 5 / 14 * 12 / 25)


def test_the_fisher_score_is_the_f_statistic_without_its_degrees_of_freedom():
    table, y = numbers()
    table["flag"] = table.x0 > 0
    scores = kb.select(table.assign(y=y), "y", "fisher", top=1).scores
    assert [scores[name] for name in table] == pytest.approx(f_classif(table, y)[0] * 2 / (len(y) - 3))


def test_embedded_rankings_match_scikit_learn():
    table, y = numbers(200, 6, classes=2)
    scaled, labelled = scale(table), table.assign(y=y)
    sizes = np.abs(LogisticRegression(tol=1e-8).fit(scaled, y).coef_[0])
    scores = kb.select(labelled, "y", "coefficients", top=1).scores
    assert [scores[name] for name in table] == pytest.approx(sizes, abs=1e-3)
    ranks = RFE(LogisticRegression(tol=1e-8), n_features_to_select=1).fit(scaled, y).ranking_
    assert kb.select(labelled, "y", "rfe", top=6).columns == list(table.columns[np.argsort(ranks)])
    entering = lars_path(scaled, y - y.mean())[1][:3]
    assert kb.select(labelled, "y", "lasso", top=3).columns == list(table.columns[entering])


@pytest.mark.parametrize("by", WAYS)
@pytest.mark.parametrize("numeric", [False, True])
def test_every_way_finds_the_columns_that_matter(by, numeric):
    table = mixed(300, 2)
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(300, 3))).add_prefix("noise")
    if numeric:
        table["y"] = table["size"].fillna(50) / 10 + 2 * (table.soil == "clay") + np.sin(np.arange(300))
    chosen = kb.select(table.join(noise), "y", by, folds=3).columns
    assert set(chosen[:2]) == {"size", "soil"} and len(chosen) <= 3


def test_forward_selection_skips_a_copy_and_wraps_any_method():
    table = mixed(300, 2).eval("copy = size")
    chosen = kb.select(table, "y", "forward", method=("ripper", {"optimisations": 0}), folds=3, top=2)
    assert set(chosen) == {"size", "soil"} and "ripper:optimisations=0" in str(chosen)
    assert {each.name for each in kb.learn(table, "y", "bayes", columns=chosen).inputs} == set(chosen)


@pytest.mark.parametrize("by", WAYS)
def test_degenerate_tables(by):
    for y in (["a"] * 4, ["a", "a", "a", "b"]):
        table = pd.DataFrame({"c": "p", "x": [1.5, None, None, None], "y": y})
        chosen = kb.select(table, "y", by)
        assert len(chosen) == 1 and np.isfinite(list(chosen.scores.values())).all()
    with pytest.raises(kb.DataError, match="no column to choose from"):
        kb.select(table[["y"]], "y", by)


def test_the_command_feeds_kb_learn(cli, tmp_path):
    path = tmp_path / "t.csv"
    mixed(300, 2).to_csv(path, index=False)
    start = "select", path, "-t", "y"
    names = cli(*start, "--by", "forward", "-m", "knn", "--k", "9", "--top", "2", "--names").out.strip()
    assert "2 inputs" in cli("learn", path, "-t", "y", "-m", "bayes", "--columns", names).err
    assert set(json.loads(cli(*start, "--json").out)["columns"]) == set(names.split(",")) == {"size", "soil"}
    assert "--columns=soil\n" in cli(*start, "--top", "1").err
    assert "no use for a method" in cli(*start, "--top", "1", "-m", "knn").err


def test_a_column_that_only_rules_can_use_is_kept():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(-1, 1, (600, 3)), columns=["steady", "peaked", "noise"])
    table["y"] = np.where((table.steady > 0) & (table.peaked.abs() < 0.7), "a", "b")
    assert kb.select(table, "y", method="logistic").columns == ["steady"]
    chosen = kb.select(table, "y")
    assert (chosen.columns, chosen.judge) == (["steady", "peaked"], "ripper")
