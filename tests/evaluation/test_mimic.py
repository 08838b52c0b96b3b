import re

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import kb
from tests.scoring.samples import mixed, numbers


def agreements(base):
    head = " ".join(line[2:] for line in base.file.head)
    return [float(each) / 100 for each in re.findall(r"([\d.]+)%", head)[:2]]


def test_the_stated_agreement_is_what_happens():
    table, unseen = mixed(400), mixed(3000, seed=1)
    model = kb.learn(table, "y", "logistic", ignore=["day"])
    base = kb.learn(table.drop(columns="y"), mimic=model)
    seen, held_out = agreements(base)
    assert seen == pytest.approx((base.predict(table) == model.predict(table)).mean(), abs=6e-4)
    assert held_out == pytest.approx((base.predict(unseen) == model.predict(unseen)).mean(), abs=0.04)
    assert set(base.file.inputs) == {"size", "soil", "count"}


def test_rules_that_memorise_noise_do_not_claim_agreement():
    table = numbers(300)[0]
    model = KNeighborsClassifier(1).fit(table, np.random.default_rng(0).choice(["a", "b"], 300))
    seen, held_out = agreements(kb.learn(table, mimic=model, method="id3"))
    assert seen == 1 and held_out < 0.7


@pytest.mark.parametrize("named", [True, False])
def test_any_fitted_classifier_and_never_the_true_label(named):
    table, y = numbers(classes=2)
    model = DecisionTreeClassifier(max_depth=1).fit(table if named else table.to_numpy(), y)
    base = kb.learn(table.assign(y=y), target="y", mimic=model)
    assert base.size == (1, 1) and base.target == "y"
    assert base.predict(table).tolist() == model.predict(table if named else table.to_numpy()).tolist()
    if not named:
        with pytest.raises(kb.DataError, match="reads 3 columns, and the table has 4"):
            kb.learn(table.assign(y=y), mimic=model)


def test_a_model_of_a_number():
    table = numbers()[0]
    model = LinearRegression().fit(table[["x0"]], table.x1)
    assert "(RMSE)" in str(kb.learn(table, mimic=model, method="cart", max_depth=2))
    with pytest.raises(kb.OptionError, match="with the method cart"):
        kb.learn(table, mimic=model)


def test_what_cannot_be_imitated():
    table = mixed()
    with pytest.raises(kb.OptionError, match="needs a fitted model"):
        kb.learn(table, mimic=3)
    with pytest.raises(kb.OptionError, match="bayes makes no rules"):
        kb.learn(table, mimic=kb.learn(table, "y", "knn"), method="bayes")
    with pytest.raises(kb.OptionError, match="cannot predict"):
        kb.learn(table, mimic=DecisionTreeClassifier())


def test_the_command(cli, tmp_path):
    data, model = tmp_path / "t.csv", tmp_path / "m.model.json"
    mixed().to_csv(data, index=False)
    cli("learn", data, "-t", "y", "-m", "svm", "-o", model)
    result = cli("learn", data, "--mimic", model, "--max-rules", "2")
    assert result.out.startswith("# These rules imitate a support vector machine")
    assert kb.parse(result.out).size.rules <= 2 and "on rows held out" in result.err
