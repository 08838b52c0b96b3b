import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator
from threadpoolctl import threadpool_limits

import kb
from kb import estimators
from kb.estimators import C45Classifier, CartClassifier, CartRegressor, LogisticClassifier, RipperClassifier
from kb.methods import METHODS, options_of
from tests.reference.covering import synthetic

ALL = [getattr(estimators, name) for name in estimators.__all__ if not name.startswith("RuleFile")]
every_estimator = pytest.mark.parametrize("kind", ALL)


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On matrices this small, BLAS threads only wait for each other."""
    with threadpool_limits(1):
        yield


def task(kind, rows=200):
    table = synthetic(0, rows, noise=0.02)
    X, y = table.drop(columns="y"), table.y
    if METHODS[kind.method].two_classes:
        y = y.where(y == y[0], "other")
    return (X, y) if is_classifier(kind()) else (X, (y.str[1].astype(float) * 1.5).rename("y"))


@every_estimator
@pytest.mark.filterwarnings("ignore")
def test_passes_scikit_learns_checks(kind):
    check_estimator(kind())
    check_dataframe_column_names_consistency(kind.__name__, kind())


@pytest.mark.parametrize(
    "estimator",
    [
        CartClassifier(),
        CartClassifier(balanced=True),
        CartRegressor(),
        C45Classifier(prune="reduced-error"),
        estimators.KNNClassifier(),
        estimators.SVMClassifier(),
    ],
    ids=str,
)
def test_weights_are_repeated_rows_in_any_order(estimator):
    X, y = task(type(estimator))
    random = np.random.default_rng(0)
    weights = random.integers(1, 4, len(y))
    rows = random.permutation(np.repeat(np.arange(len(y)), weights))
    weighted, repeated = clone(estimator).fit(X, y, weights), clone(estimator).fit(X.iloc[rows], y.iloc[rows])
    answer = "predict_proba" if is_classifier(estimator) else "predict"
    unseen = synthetic(1, 200).drop(columns="y")
    assert getattr(weighted, answer)(unseen) == pytest.approx(getattr(repeated, answer)(unseen), abs=1e-3)


def test_every_method_has_an_estimator():
    assert {kind.method for kind in ALL} == set(METHODS)


@every_estimator
def test_parameters_are_the_methods_options(kind):
    shared = dict.fromkeys(["types", "protected", "fixed"])
    shared |= {"costs": None, "balanced": False} if is_classifier(kind()) else {}
    assert (
        kind().get_params() == {name: each.default for name, each in options_of(kind.method).items()} | shared
    )


@every_estimator
def test_is_kb_learn_on_a_raw_table(kind):
    X, y = task(kind)
    weights = np.arange(len(y)) % 3
    fitted = kind().fit(X, y, sample_weight=weights)
    numeric = not is_classifier(fitted)
    learned = kb.learn(X.assign(y=y), "y", kind.method, counts=weights, numeric_target=numeric)
    assert str(fitted.model_ if METHODS[kind.method].scoring else fitted.rule_base_) == str(learned)
    assert pickle.loads(pickle.dumps(fitted)).predict(X).tolist() == learned.predict(X).tolist()
    if not numeric:
        assert np.array_equal(fitted.predict_proba(X), learned.predict_proba(X)[fitted.classes_])


@every_estimator
def test_works_in_a_pipeline_and_a_grid_search(kind):
    X, y = task(kind)
    pipeline = Pipeline(
        [("choose", FunctionTransformer(lambda X: X.drop(columns="other"))), ("learn", kind())]
    )
    search = GridSearchCV(
        pipeline, {"learn__types": [None, {"coarse": "category"}]}, cv=2, error_score="raise"
    )
    assert search.fit(X, y).best_score_ > 0.4
    assert len(search.predict(X.assign(colour="new", fine=np.nan))) == len(X)


@every_estimator
def test_importances_find_the_input_that_matters(kind):
    X = pd.DataFrame(np.random.default_rng(0).random((200, 3)), columns=["a", "key", "b"])
    y = X["key"] > 0.5 if is_classifier(kind()) else 3 * X["key"]
    importances = kind().fit(X.assign(empty=np.nan), y).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances.argmax() == 1
    assert importances[3] == 0


@pytest.mark.parametrize("kind", [RipperClassifier, LogisticClassifier])
@pytest.mark.parametrize(
    "labels",
    [[2, 0], [True, False], ["007", "7"], ["NA", "None"], ["1", "0"], [-1.0, 1.0], ["M", "m"], ["", "x"]],
)
def test_returns_the_original_labels(kind, labels):
    X, y = np.repeat([[0.0], [1.0]], 10, axis=0), np.repeat(labels, 10)
    if "" in labels:
        with pytest.raises(kb.DataError, match="blank"):
            kind().fit(X, y)
        return
    predicted = kind().fit(X, y).predict(X)
    assert predicted.dtype == y.dtype
    assert predicted.tolist() == y.tolist()


def test_costs_go_by_label_and_x_may_hold_a_column_named_y():
    X, y = pd.DataFrame({"y": [1] * 10}, index=range(10, 0, -1)), pd.Series([0] * 7 + [1] * 3, name="y")
    assert set(RipperClassifier().fit(X, y).predict(X)) == {0}
    assert set(RipperClassifier(costs={1: {0: 5}}).fit(X, y).predict(X)) == {1}


def test_a_list_keeps_its_numbers_beside_its_words():
    X = [[float(n), "odd" if n % 2 else "even"] for n in range(20)]
    fitted = RipperClassifier().fit(X, [n < 8 for n in range(20)])
    assert fitted.predict([[2.5, "odd"], [15.5, "new"]]).tolist() == [True, False]


@pytest.mark.parametrize("flat", [False, True])
def test_trees_decide_blanks_and_new_values(flat):
    X, y = task(C45Classifier)
    shares = (
        C45Classifier(flat=flat).fit(X.dropna(), y[X.dropna().index]).predict_proba(X.assign(colour="new"))
    )
    assert shares.sum(axis=1) == pytest.approx(1)


def test_recursive_elimination_reads_the_importances():
    X = np.random.default_rng(0).random((200, 5))
    assert RFE(RipperClassifier(), n_features_to_select=1).fit(X, X[:, 3] > 0.6).support_.argmax() == 3


def test_a_bad_option_is_refused_at_fit():
    with pytest.raises(kb.OptionError, match="prune"):
        C45Classifier(prune="some").fit(*task(C45Classifier))


def test_fits_in_several_threads_agree():
    X, y = task(RipperClassifier)
    with ThreadPoolExecutor(3) as pool:
        texts = pool.map(lambda _: str(clone(RipperClassifier()).fit(X, y).rule_base_), range(6))
    assert len(set(texts)) == 1
