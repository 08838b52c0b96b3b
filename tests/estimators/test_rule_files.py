import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.utils.validation import check_is_fitted

import kb
from kb.estimators.rule_files import RuleFileClassifier, RuleFileRegressor

RULES = """
INPUT late: INTEGER
DECIDE risk: {good, bad}
  IF late > 1 THEN risk = bad  [good: 1, bad: 3]
  DEFAULT risk = good  [good: 9, bad: 1]
DECIDE fee: NUMBER
  IF risk = bad THEN fee = 20
  DEFAULT fee = 5
"""
X = pd.DataFrame({"other": range(24), "late": [0, 1, 2, 3, 0, 2] * 4})
Y = pd.Series(["good", "good", "bad", "bad", "bad", "good"] * 4)


@pytest.fixture
def model(tmp_path):
    (tmp_path / "r.rules").write_text(RULES)
    return RuleFileClassifier(tmp_path / "r.rules", "risk")


def test_it_is_fitted_from_the_start(model):
    check_is_fitted(model)
    base, measured = kb.parse(RULES), kb.evaluate(kb.parse(RULES), X, decision="risk", target=Y)
    assert model.classes_.tolist() == ["bad", "good"] and model.feature_names_in_.tolist() == ["late"]
    assert model.predict(pl.from_pandas(X)).tolist() == base.predict(X, "risk").tolist()
    assert np.array_equal(model.predict_proba(X), base.predict_proba(X, "risk")[["bad", "good"]])
    assert model.score(X, Y) == pytest.approx(measured.accuracy)
    assert get_scorer("roc_auc")(model, X, Y) == pytest.approx(measured.auc)
    assert pickle.loads(pickle.dumps(model)).predict(pd.DataFrame({"late": [None]})).tolist() == ["good"]


def test_scikit_learns_tools_leave_the_rules_alone(model):
    assert cross_val_score(model, X, Y, cv=2).mean() == pytest.approx(model.score(X, Y))
    assert np.array_equal(
        cross_val_predict(model, X, Y, cv=2, method="predict_proba"), model.predict_proba(X)
    )
    assert np.array_equal(VotingClassifier([("rules", model)]).fit(X, Y).predict(X), model.predict(X))
    calibrated = CalibratedClassifierCV(FrozenEstimator(model), method="isotonic").fit(X, Y)
    assert calibrated.predict_proba(X)[:, 0] == pytest.approx(np.where(X.late > 1, 2 / 3, 1 / 3))
    other, late = permutation_importance(model, X, Y, random_state=0).importances_mean
    assert other == 0 < late and clone(model).fit(X, Y).rule_base_.text == RULES


def test_new_rules_replace_the_old(model):
    assert model.predict(X)[1] == "good"
    assert model.set_params(rules=kb.parse(RULES.replace("> 1", "> 0"))).predict(X)[1] == "bad"


def test_labels_are_spelled_as_y_spells_them():
    model = RuleFileClassifier(kb.parse("IF x1 > 0 THEN y = 1\nDEFAULT y = 0"))
    rows = np.array([[9, 0], [0, 9]])
    assert model.predict(rows).tolist() == [0, 1]
    assert model.fit(rows, ["0", "1"]).predict(rows).tolist() == ["0", "1"]


def test_a_number():
    assert RuleFileRegressor(kb.parse(RULES)).predict(X).tolist() == np.where(X.late > 1, 20, 5).tolist()


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda model: model.predict(X.to_numpy()), "read columns by name"),
        (lambda model: model.fit(X, ["u", "v"] * 12), "are not the classes"),
        (lambda model: model.set_params(decision=None).predict(X), "use RuleFileRegressor"),
        (lambda model: RuleFileRegressor(model.rules, "risk").predict(X), "use RuleFileClassifier"),
        (
            lambda model: RuleFileClassifier(kb.parse("IF late = 0 THEN y = a")).predict(X),
            "row 2: .* no decision",
        ),
        (lambda model: RuleFileClassifier("absent.rules").predict(X), "absent.rules"),
    ],
)
def test_bad_uses(model, use, message):
    with pytest.raises(kb.KbError, match=message):
        use(model)
