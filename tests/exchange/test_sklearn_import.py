import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

import kb
from kb.model import OptionError

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(300, 3)) * [1, 1e7, 1e-3], columns=["a", "b (mm)", "if"])
SCORE = TABLE["a"] + TABLE["b (mm)"] / 1e7 + RNG.normal(size=300)


def probes(tree):
    """Rows on either side of each threshold, as float64 and as float32 see it, and rows with blanks."""
    rows = [TABLE, TABLE.mask(np.random.default_rng(1).random(TABLE.shape) < 0.3)]
    reached = tree.decision_path(TABLE).toarray()
    for node in np.flatnonzero(
        (tree.tree_.feature >= 0) & np.isfinite(tree.tree_.threshold) & reached.any(0)
    ):
        threshold = tree.tree_.threshold[node]
        singles = np.nextafter(np.float32(threshold), np.float32([-np.inf, threshold, np.inf])).astype(float)
        edges = np.array([threshold, *(singles[1:] + singles[:-1]) / 2])
        values = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
        row = TABLE.iloc[[reached[:, node].argmax()] * len(values)]
        rows.append(row.assign(**{TABLE.columns[tree.tree_.feature[node]]: values}))
    return pd.concat(rows, ignore_index=True)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, ExtraTreeClassifier])
@pytest.mark.parametrize("labels", [[0, 1, 2], ["0", "1", "2"], [True, False, True], ["low", "THEN", "a, b"]])
def test_a_classifier_predicts_the_same(kind, labels):
    blanks = TABLE.mask((SCORE > 1).to_numpy()[:, None] & (np.arange(3) == 2))
    y = np.array(labels)[np.digitize(SCORE, [-0.5, 0.5])]
    tree = kind(min_samples_leaf=4, class_weight="balanced", random_state=0).fit(blanks, y)
    base, rows = kb.import_rules(tree, target="band"), probes(tree)
    assert base.predict(rows).tolist() == tree.predict(rows).tolist()
    assert base.predict_proba(rows).to_numpy() == pytest.approx(tree.predict_proba(rows))


def test_a_regressor_with_two_outputs_predicts_the_same():
    tree = DecisionTreeRegressor(max_depth=5, random_state=0).fit(TABLE, np.column_stack([SCORE, SCORE**2]))
    rows = probes(tree)
    results = kb.import_rules(tree).run(rows)
    assert (results[["predicted_y0", "predicted_y1"]].to_numpy() == tree.predict(rows)).all()


def test_a_tree_with_one_leaf_and_no_column_names():
    base = kb.import_rules(DecisionTreeClassifier().fit([[1], [2]], ["a", "a"]))
    assert list(base.file.inputs) == ["x0"]
    assert base.decide({}).value == "a"


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (DecisionTreeClassifier(), {}, "not fitted"),
        (RandomForestClassifier(), {}, "a RandomForestClassifier cannot be imported"),
        (DecisionTreeClassifier().fit([[1]], [1]), {"feature_names": ["y"]}, "all different"),
    ],
)
def test_what_is_no_usable_tree_is_refused(estimator, options, message):
    with pytest.raises(OptionError, match=message):
        kb.import_rules(estimator, **options)
