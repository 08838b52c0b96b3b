"""How well a method ranks the rows of two-class tables: AUC, log loss, size and time over five folds.

A method is one of kb's, or the peer lightgbm or optbinning, which must be installed where this runs.
"""

import argparse
import logging
import time
import warnings

import numpy as np
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from benchmarks.peers import geometric_mean, tables
from benchmarks.timing import header, row


def folds(table):
    return StratifiedKFold(5, shuffle=True, random_state=0).split(table, table.iloc[:, -1].astype(str))


def ours(method, train, y):
    """Size is the bins of a scorecard, and otherwise the conditions."""
    import kb

    learned = kb.learn(train.assign(y=y), "y", method)

    def predict(test):  # the peers predict a row even with a blank that training never had
        return kb.RuleBase(learned.file.with_optional_inputs()).predict_proba(test)[1]

    return predict, learned.size.rules if method == "scorecard" else learned.size.conditions


def lightgbm(_, train, y):
    """Boosted trees, stopped early on 15% of the rows. Size is the splits."""
    import lightgbm as lgb

    fit = np.random.default_rng(0).random(len(y)) < 0.85
    model = lgb.LGBMClassifier(n_estimators=1000, learning_rate=0.05, num_leaves=15, verbose=-1, n_jobs=1)
    stop = lgb.early_stopping(50, verbose=False)
    model.fit(train[fit], y[fit], eval_set=[(train[~fit], y[~fit])], callbacks=[stop])
    return lambda test: model.predict_proba(test)[:, 1], model.best_iteration_ * 14


def optbinning(_, train, y):
    """Optimal bins, inputs with an information value over 0.02, logistic regression. Size is the bins."""
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    words = dict.fromkeys(train.select_dtypes("category"), object)
    bins = BinningProcess(
        list(train), categorical_variables=list(words), selection_criteria={"iv": {"min": 0.02}}
    )
    card = Scorecard(bins, LogisticRegression(max_iter=1000))
    card.fit(train.astype(words), y, metric_missing="empirical", metric_special="empirical")
    return lambda test: card.predict_proba(test.astype(words))[:, 1], (
        card.table("detailed")["Count"] > 0
    ).sum()


def measure(method, table):
    """Means over the folds, but the median of the CPU seconds, which leaves out imports and compiling."""
    fit = {"lightgbm": lightgbm, "optbinning": optbinning}.get(method, ours)
    inputs = table.iloc[:, :-1].set_axis([f"x{i}" for i in range(table.shape[1] - 1)], axis=1)
    y, runs, seconds = table.iloc[:, -1].cat.codes.to_numpy(), [], []
    for train, test in folds(table):
        rows, start = inputs.iloc[train], time.process_time()
        predict, size = fit(method, rows, y[train])
        seconds.append(time.process_time() - start)
        chances = predict(inputs.iloc[test])
        runs.append([roc_auc_score(y[test], chances), log_loss(y[test], chances), size])
    return [*np.mean(runs, axis=0), np.median(seconds)]


def show(method, table, auc, loss, size, seconds):
    row(method, table, f"{auc:.4f}", f"{loss:.4f}", f"{size:.1f}", f"{1000 * seconds:.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="+")
    parser.add_argument("--tables", nargs="*")
    args = parser.parse_args()
    logging.getLogger("kb").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    header("Method", "Table", "AUC", "Log loss", "Size", "CPU ms")
    for method in args.methods:
        results = []
        for name, table in tables("risk", args.tables):
            results.append(measure(method, table))
            show(method, name, *results[-1])
        auc, loss, size, seconds = np.array(results).T
        means = auc.mean(), loss.mean(), geometric_mean(np.maximum(size, 1)), geometric_mean(seconds)
        show(method, f"all {len(results)}", *means)


if __name__ == "__main__":
    main()
