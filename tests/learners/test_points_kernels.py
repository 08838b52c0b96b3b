"""The kernels of the points learner against enumeration and a general optimiser."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from kb.learners.encode import encode
from kb.learners.points.binning import BINS, BinnedTable, BinTest
from kb.learners.points.card import INTERCEPT_RIDGE, Card, CardRule
from kb.learners.points.objective import Objective, Penalties
from kb.learners.points.requirements import Directions
from kb.learners.points.search import QuadraticModel, best_tests
from kb.learners.points.shape import Shape

RIDGE = 0.3


def some_objective(seed, rows=200):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "n": random.integers(0, 12, rows).astype(float),
            "m": random.integers(0, 5, rows),
            "c": random.choice(list("pqrs"), rows),
            "y": random.choice(list("abc"), rows),
        }
    )
    table.loc[random.random(rows) < 0.2, "n"] = np.nan
    targets = np.ascontiguousarray(random.dirichlet([0.3] * 3, rows).T)
    penalties = Penalties(condition=0.0, per_choice=0.0, free_choice=0.0, ridge=RIDGE)
    data = encode(table, "y")
    binned = BinnedTable.of(data)
    shape = Shape.of(binned, data, Directions(0, {}))
    return Objective(binned, targets, random.random(rows) + 0.5, penalties, shape)


def accepting(column, bins):
    return BinTest(column, np.isin(np.arange(BINS), bins), 0.0)


def every_test(table):
    for column, size in enumerate(np.diff(table.offsets)):
        known = range(1, size)
        if table.ordered[column]:
            sets = [part for cut in range(1, size) for part in (known[:cut], known[cut:])]
        else:
            sets = [part for count in known for part in itertools.combinations(known, count)]
        yield from (accepting(column, bins) for bins in [[0], *sets])


def loss(objective, intercepts, rules):
    scores = np.tile(intercepts, (len(objective.weights), 1))
    for label, cover, points in rules:
        scores[cover, label] += points
    fit = -(log_softmax(scores, axis=1) * objective.targets.T).sum(axis=1) @ objective.weights
    return fit + objective.penalties.shrinkage(np.array([points for *_, points in rules]))


def some_card(seed):
    card = Card(some_objective(seed))
    for label, tests in enumerate([[(0, [1, 2, 3])], [(1, [4, 5]), (2, [1, 3])], [(0, [0])]]):
        card.apply(card.try_swap(CardRule.empty(label), tuple(accepting(*test) for test in tests)))
    return card


@pytest.mark.parametrize("seed", range(10))
def test_the_best_single_test_is_that_of_trying_all(seed):
    objective, random = some_objective(seed), np.random.default_rng(seed)
    table, unit = objective.table, 2.0**-20
    derivatives, sampled = (
        np.column_stack([random.normal(size=200), random.random(200)]),
        random.random(200) < 0.9,
    )
    derivatives[:, 0] -= derivatives[sampled, 0].mean()
    whole = np.ceil(derivatives / unit).astype(np.int64) * sampled[:, None]
    derivatives = whole * unit
    total_curvature = derivatives[:, 1].sum()
    model = QuadraticModel((whole[:, 0] << 32) + whole[:, 1], unit, total_curvature / unit)

    def gain(tests):
        residual, curvature = derivatives[table.cover(tests)].sum(axis=0)
        return residual**2 / (curvature * (1 - curvature / total_curvature) + RIDGE) / 2

    def new_rule(most_tests):
        return best_tests(objective, model, objective.shape.given[0], (), 0.0, most_tests, penalty_scale=1.0)

    assert gain(new_rule(1)) == pytest.approx(max(gain((test,)) for test in every_test(table)))

    found = new_rule(2)
    sign = np.sign(derivatives[table.cover(found), 0].sum())
    neighbours = [(kept, test) for kept in found for test in every_test(table)]
    alike = [pair for pair in neighbours if sign * derivatives[table.cover(pair), 0].sum() > 0]
    assert gain(found) > max(map(gain, alike)) - 2e-3


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("drops", [False, True])
def test_refitting_reaches_the_least_loss(seed, drops):
    card = some_card(seed)
    card.refit(1e-7)
    card = card.without([1], 1e-7) if drops else card

    def penalised_loss(x):
        rules = [(rule.label, rule.cover, points) for rule, points in zip(card.rules, x[3:], strict=True)]
        return loss(card.objective, x[:3], rules) + INTERCEPT_RIDGE * (x[:3] ** 2).sum() / 2

    best = minimize(penalised_loss, np.zeros(6 - drops))
    assert card.loss == pytest.approx(best.fun, abs=1e-3)
    assert [rule.points for rule in card.rules] == pytest.approx(best.x[3:], abs=1e-2)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("tests", [(), (accepting(1, [3, 4, 5]),)])
def test_a_swap_saves_what_it_says(seed, tests):
    card = some_card(seed)

    def now():
        return loss(
            card.objective, card.intercepts, [(rule.label, rule.cover, rule.points) for rule in card.rules]
        )

    before, swap = now(), card.try_swap(card.rules[1], tests)
    card.apply(swap)
    assert before - now() == pytest.approx(swap.saved, abs=1e-2)
    probabilities = card.odds / card.totals
    card.refit(np.inf)
    assert probabilities == pytest.approx(card.odds)


@pytest.mark.parametrize("seed", range(4))
def test_the_parabolas_are_exact_with_and_without_a_rule(seed):
    card = some_card(seed)
    card._sampling_threshold = 1e-9  # every row is drawn
    objective, rule = card.objective, card.rules[1]
    model = card.model_without(rule)

    scores = np.log(card.odds / card.totals)
    steps = np.full(card.rows, rule.points)
    steps[rule.cover] *= -1
    moved = scores.copy()
    moved[rule.label] += steps
    rise = objective.weights * (objective.targets * (scores - log_softmax(moved, axis=0))).sum(axis=0)
    slope = objective.weights * (np.exp(scores) - objective.targets)[rule.label]
    curvatures = (model.pairs & 0xFFFFFFFF) * model.unit
    assert slope * steps + curvatures * steps**2 / 2 == pytest.approx(rise, abs=1e-6)
    assert (model.pairs >> 32).sum() * model.unit == pytest.approx(0, abs=1e-4)
