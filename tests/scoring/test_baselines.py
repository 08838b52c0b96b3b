import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import kb
from kb.scoring.fitting import fit
from tests.scoring.samples import numbers


def test_svm_margins_match_scikit_learn():
    table, y = numbers(classes=2)
    shares = kb.learn(table.assign(y=y), "y", "svm", strength=0.5).probabilities(table)
    margins = SVC(C=2).fit(scale(table), y).decision_function(scale(table))
    assert np.allclose(np.log(shares[:, 1] / shares[:, 0]) / 2, margins, atol=5e-3)


def test_svm_with_several_classes_matches_where_one_class_wins_every_pair():
    table, y = numbers(classes=4)
    theirs = SVC().fit(scale(table), y)
    clear = theirs.decision_function(scale(table)).max(axis=1) > 2.6
    ours = kb.learn(table.assign(y=y), "y", "svm").predict(table)
    assert clear.mean() > 0.9 and (ours == theirs.predict(scale(table)))[clear].mean() > 0.98


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("classes", [2, 3])
def test_mlp_matches_scikit_learn(classes):
    table, y = numbers(classes=classes)
    ours = kb.learn(table.assign(y=y), "y", "mlp", hidden=5, max_iterations=10).probabilities(table)
    theirs = MLPClassifier((5,), solver="lbfgs", alpha=1, max_iter=10, random_state=0).fit(scale(table), y)
    assert np.allclose(ours, theirs.predict_proba(scale(table)), atol=1e-6)


def test_mlp_on_a_long_table():
    table, y = numbers(6000)
    plain, network = (kb.learn(table.assign(y=y), "y", each).predict(table) for each in ("bayes", "mlp"))
    assert (network == y).mean() >= (plain == y).mean()


def test_ctrl_c_is_not_taken_for_the_end_of_training(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPClassifier, "_backprop", interrupt)
    table, y = numbers(6000)
    with pytest.raises(KeyboardInterrupt):
        kb.learn(table.assign(y=y), "y", "mlp")


def test_fitting_in_another_process_gives_the_same():
    table, y = numbers()
    here, apart = (fit(SVC(), table, y, np.ones(len(y)), apart=each) for each in (False, True))
    assert np.array_equal(here.dual_coef_, apart.dual_coef_)
