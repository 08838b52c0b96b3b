"""Scores that rank a table's inputs: filters look at one input at a time, embedded ways at a fitted model."""

import warnings
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from kb.arrays import Floats
from kb.engine.columns import Integers
from kb.evaluation.statistics import quantile_bins
from kb.evaluation.study import narrowed
from kb.learners.dataset import Dataset
from kb.scoring import linear, logistic
from kb.scoring.design import Design
from kb.scoring.options import LinearOptions, LogisticOptions
from kb.scoring.values import spread, standardised, training_values

Ranking = dict[str, float]  # each input's score, best first

_MOST_BINS = 10
_LEAST_WITHIN = 1e-9  # of the variance; an input that parts the classes perfectly would score infinity
_ELIMINATION_STEP = 10  # each round drops one input in so many
_LEAST_SCALE = 1e-6  # a constant column stays at 0
_PENALTY_SHARES = np.geomspace(0.999, 0.002, 60)  # the Lasso path


def _ranked(data: Dataset, scores: Iterable[float], lowest_first: bool = False) -> Ranking:
    pairs = [(each.name, float(score)) for each, score in zip(data.inputs, scores, strict=True)]
    return dict(sorted(pairs, key=lambda pair: pair[1], reverse=not lowest_first))


def _bin_count(data: Dataset) -> int:
    """A small table gets fewer bins, so that each has rows enough."""
    return int(np.clip(np.sqrt(data.rows) // 2, 2, _MOST_BINS))


def _classes(data: Dataset) -> Integers:
    return quantile_bins(data.numbers, _bin_count(data)) if data.domain.numeric else data.y


def _contingency_table(data: Dataset, column: int, y: Integers) -> Floats:
    """[value, class]. A blank is one more value, and a number's values are equally full bins."""
    values = data.codes[column].astype(np.intp) + 1  # a blank becomes 0
    if len(data.levels[column]) > _bin_count(data):
        known = values > 0
        values[known] = 1 + quantile_bins(values[known].astype(np.float64), _bin_count(data))
    classes = int(y.max()) + 1
    cells = np.bincount(values * classes + y, data.weights, (values.max() + 1) * classes)
    table = cells.reshape(-1, classes)
    return np.asarray(table[table.any(axis=1)], dtype=np.float64)


def _by_impurity(data: Dataset, impurity: Callable[[Floats], Floats]) -> Ranking:
    """By the impurity of the classes among the rows that share a value, averaged over the values."""
    y, scores = _classes(data), []
    for column in range(len(data.inputs)):
        table = _contingency_table(data, column, y)
        rows = table.sum(axis=1)
        scores.append(np.average(impurity(table / rows[:, None]), weights=rows))
    return _ranked(data, scores, lowest_first=True)


def gini(data: Dataset) -> Ranking:
    return _by_impurity(data, lambda shares: 1 - np.square(shares).sum(axis=1))


def entropy(data: Dataset) -> Ranking:
    return _by_impurity(data, lambda shares: (shares * np.log2(1 / _ones_for_zeros(shares))).sum(axis=1))


def _ones_for_zeros(divisors: Floats) -> Floats:
    return np.where(divisors, divisors, 1)


def fisher(data: Dataset) -> Ranking:
    """The variance between the classes over that within them."""
    y, scores = _classes(data), []
    for column, values in enumerate(training_values(data)):
        if data.numeric[column]:
            between, total = _number_variances(values, y, data.weights)
        else:
            between, total = _category_variances(_contingency_table(data, column, y) / data.weights.sum())
        scores.append(max(between, 0) / max(total - between, _LEAST_WITHIN))
    return _ranked(data, scores)


def _number_variances(values: Floats, y: Integers, weights: Floats) -> tuple[float, float]:
    """The variance between the classes and the total, once the values are standardised."""
    known = ~np.isnan(values)
    centre, scale = spread(values, weights)
    class_sums = np.bincount(y[known], weights[known] * standardised(values[known], centre, scale or 1))
    class_weights = np.bincount(y[known], weights[known]).astype(np.float64)
    between = (np.square(class_sums) / _ones_for_zeros(class_weights)).sum() / class_weights.sum()
    return between, float(scale > 0)


def _category_variances(shares: Floats) -> tuple[float, float]:
    """The same, summed over a 0/1 column for each value. `shares` is [value, class], and sums to 1."""
    squared_means = np.square(shares.sum(axis=1)).sum()
    between = (np.square(shares) / _ones_for_zeros(shares.sum(axis=0))).sum() - squared_means
    return between, 1 - squared_means


def coefficients(data: Dataset) -> Ranking:
    """How much each input moves the score of a ridge regression: its standardised coefficient."""
    values = training_values(data)
    if data.domain.numeric:
        return _ranked(data, linear.learn(data, LinearOptions()).influences(values))
    return _ranked(data, logistic.learn(data, LogisticOptions()).influences(values))


def recursive_elimination(data: Dataset) -> Ranking:
    """Drops the weakest inputs and fits again. An input's score is its coefficient when it was dropped."""
    dropped: Ranking = {}
    while data.inputs:
        ranking = coefficients(data)
        names = list(ranking)
        kept = len(names) - max(len(names) // _ELIMINATION_STEP, 1)
        dropped = {name: ranking[name] for name in names[kept:]} | dropped
        data = narrowed(data, names[:kept])
    return dropped


def lasso(data: Dataset) -> Ranking:
    """Where each input enters the Lasso path, as a share of the penalty at which the first one does.

    Classes are fitted as one 0/1 target each, with a penalty that they share.
    """
    from sklearn.linear_model import lasso_path

    values, weights = training_values(data), data.weights
    design = Design.learned(data.inputs, values, weights)
    labels = data.numbers[:, None] if data.domain.numeric else data.y[:, None] == np.unique(data.y)
    # Centred, and scaled so that plain least squares is the weighted fit.
    matrix, targets = (
        (columns - np.average(columns, axis=0, weights=weights)) * np.sqrt(weights / weights.mean())[:, None]
        for columns in (design.dense(values), labels)
    )
    matrix /= np.maximum(np.sqrt(np.square(matrix).mean(axis=0)), _LEAST_SCALE)  # so that categories compete
    first_entry = np.linalg.norm(matrix.T @ targets, axis=1).max() / data.rows
    if not first_entry > 0:
        return {each.name: 0.0 for each in data.inputs}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn")  # the order of entry needs no exact fit
        penalties = first_entry * _PENALTY_SHARES
        _, path, _ = lasso_path(np.asfortranarray(matrix), targets, alphas=penalties, tol=1e-3, max_iter=100)
    sizes = np.add.reduceat(np.abs(path).sum(axis=0), design.starts[:-1])  # [input, penalty]
    enters = sizes.sum(axis=1) > 0
    entry_step = (sizes > 0).argmax(axis=1)
    entry_size = sizes[np.arange(len(sizes)), entry_step]
    scores = np.where(enters, _PENALTY_SHARES[entry_step], 0.0)
    order = np.lexsort((-entry_size, -scores))  # of those that enter together, the largest comes first
    return {data.inputs[column].name: float(scores[column]) for column in order}


class Ranker(NamedTuple):
    rank: Callable[[Dataset], Ranking]
    heading: str  # of its scores


RANKINGS = {
    "entropy": Ranker(entropy, "entropy left"),
    "gini": Ranker(gini, "Gini index"),
    "fisher": Ranker(fisher, "Fisher score"),
    "coefficients": Ranker(coefficients, "coefficient"),
    "lasso": Ranker(lasso, "enters at"),
    "rfe": Ranker(recursive_elimination, "last coefficient"),
}
