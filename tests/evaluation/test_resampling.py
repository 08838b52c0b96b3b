import numpy as np
import pytest

import kb
from kb.evaluation.resampling import Plan

Y = np.repeat([0, 1, 2], [60, 37, 3])


@pytest.mark.parametrize(("estimate", "count"), [("stratified", 10), ("kfold", 10), ("loo", 100)])
def test_folds_test_every_row_once_and_never_learn_from_it(estimate, count):
    plan = Plan.checked(estimate, Y)
    assert len(plan) == len(list(plan)) == count
    assert sorted(np.concatenate([split.test for split in plan])) == list(range(100))
    assert all(sorted([*split.train, *split.test]) == list(range(100)) for split in plan)


def test_stratified_folds_spread_even_a_rare_class():
    counts = np.array([np.bincount(Y[split.test], minlength=3) for split in Plan.checked("stratified", Y)])
    assert np.ptp(counts, axis=0).max() <= 1


def test_a_holdout_has_three_stratified_parts():
    [(train, test, validation)] = Plan.checked("holdout", Y, parts=(3, 1, 1))
    assert (len(train), len(validation), len(test)) == (80, 20, 20)
    assert set(validation) <= set(train) and not set(test) & set(train)
    assert (Y[test] == 0).sum() == (Y[validation] == 0).sum() == 12


def test_bootstrap_samples_leave_out_about_a_third():
    splits = list(Plan.checked(".632", Y))
    assert all(len(train) == 100 and set(test) == set(range(100)) - set(train) for train, test, _ in splits)
    assert np.mean([len(split.test) for split in splits]) == pytest.approx(36.6, abs=1.5)


def test_the_seed_fixes_the_splits_and_repeats_differ():
    first, again, other = (
        [split.test.tolist() for split in Plan.checked("kfold", Y, 2, 2, seed=seed)] for seed in (0, 0, 1)
    )
    assert first == again != other and first[:2] != first[2:]


@pytest.mark.parametrize(
    ("estimate", "options", "message"),
    [
        ("kfol", {}, "did you mean 'kfold'"),
        ("kfold", {"folds": 101}, "from 2 to 100"),
        ("loo", {"folds": 5}, "no use for folds"),
        ("holdout", {"parts": (80, 20)}, "such as 50,25,25"),
        ("holdout", {"parts": (80, 20, float("nan"))}, "such as 50,25,25"),
        ("bootstrap", {"repeats": 0}, "repeats must be"),
    ],
)
def test_bad_plans(estimate, options, message):
    with pytest.raises(kb.OptionError, match=message):
        Plan.checked(estimate, Y, **options)
