"""Usage: python_peer.py cart|logistic|cn2|wittgenstein STEM...

Prints accuracy, rules, conditions and fit seconds per stem.
"""

import sys
import time
import warnings

import pandas as pd


def cart(train, test):
    """scikit-learn's unpruned tree on one-hot columns."""
    from sklearn.tree import DecisionTreeClassifier

    x_train, x_test = (pd.get_dummies(part.iloc[:, :-1]).to_numpy("float32") for part in (train, test))
    start = time.perf_counter()
    model = DecisionTreeClassifier(random_state=0).fit(x_train, train.iloc[:, -1].cat.codes)
    seconds = time.perf_counter() - start
    depths = model.tree_.compute_node_depths()[model.tree_.children_left < 0] - 1
    return model.score(x_test, test.iloc[:, -1].cat.codes), len(depths), depths.sum(), seconds


def logistic(train, test):
    """scikit-learn's default solver, given time to settle, on standardised numbers and one-hot columns."""
    from sklearn.linear_model import LogisticRegression

    numbers = train.iloc[:, :-1].select_dtypes("number")

    def matrix(part):
        scaled = (part[numbers.columns] - numbers.mean()) / numbers.std()
        return pd.get_dummies(part.iloc[:, :-1].assign(**scaled.fillna(0))).to_numpy(float)

    x_train, x_test = matrix(train), matrix(test)
    start = time.perf_counter()
    model = LogisticRegression(max_iter=1000).fit(x_train, train.iloc[:, -1].cat.codes)
    seconds = time.perf_counter() - start
    return model.score(x_test, test.iloc[:, -1].cat.codes), 0, 0, seconds


def cn2(train, test):
    """Orange's ordered CN2 with its defaults."""
    import Orange
    from Orange.data.pandas_compat import table_from_frame

    whole = table_from_frame(pd.concat([train, test], ignore_index=True))
    *inputs, target = whole.domain.attributes
    whole = whole.transform(Orange.data.Domain(inputs, target))
    start = time.perf_counter()
    model = Orange.classification.CN2Learner()(whole[: len(train)])
    seconds = time.perf_counter() - start
    held = whole[len(train) :]
    rules = [rule for rule in model.rule_list if rule.selectors]
    return (model(held) == held.Y).mean(), len(rules), sum(len(r.selectors) for r in rules), seconds


def wittgenstein(train, test):
    """wittgenstein's RIPPER: two classes only, so the rarest class against the rest."""
    from wittgenstein import RIPPER

    target = train.columns[-1]
    rarest = train[target].value_counts().index[-1]
    plain = dict.fromkeys(train.select_dtypes("category"), object)
    train, test = train.astype(plain), test.astype(plain)
    model = RIPPER(random_state=0)
    start = time.perf_counter()
    model.fit(train, class_feat=target, pos_class=rarest)
    seconds = time.perf_counter() - start
    accuracy = (model.predict(test.drop(columns=target)) == (test[target] == rarest).to_numpy()).mean()
    return accuracy, len(model.ruleset_.rules), model.ruleset_.count_conds(), seconds


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    peer = {"cart": cart, "logistic": logistic, "cn2": cn2, "wittgenstein": wittgenstein}[sys.argv[1]]
    for stem in sys.argv[2:]:
        print(*peer(pd.read_parquet(f"{stem}.train.parquet"), pd.read_parquet(f"{stem}.test.parquet")))
