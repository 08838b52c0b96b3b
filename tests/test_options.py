import dataclasses
import subprocess
import sys

import numpy as np
import pytest

from kb import OptionError
from kb.learners.options import C45Options, CN2Options
from kb.methods import METHODS, make_options, options_of


@pytest.mark.parametrize("method", [name for name in METHODS if "seed" in options_of(name)])
def test_no_method_takes_a_negative_seed(method):
    with pytest.raises(OptionError, match=f"seed must be .* for {method}, not -1"):
        make_options(method, {"seed": -1})


@pytest.mark.parametrize("method", METHODS)
def test_every_number_has_a_range(method):
    options = options_of(method).values()  # one that takes text too is a label, not an amount
    assert all(each.range for each in options if {int, float} & {*each.types} and str not in each.types)


@pytest.mark.parametrize(
    ("kind", "given", "message"),
    [
        (C45Options, {"min_leaf": 0}, "min_leaf must be 1 or more for c45, not 0"),
        (C45Options, {"min_leaf": 1.5}, "a whole number"),
        (C45Options, {"min_leaf": True}, "a whole number"),
        (C45Options, {"min_leaf": None}, "a whole number"),
        (C45Options, {"flat": 1}, "true or false"),
        (C45Options, {"confidence_factor": 1}, "above 0 and below 1"),
        (C45Options, {"alpha": 0.1}, "alpha is for cost-complexity pruning"),
        (CN2Options, {"alpha": 0}, "above 0 and at most 1"),
        (CN2Options, {"alpha": float("nan")}, "a number"),
        (CN2Options, {"m": float("inf")}, "0 or more"),
        (CN2Options, {"beam_width": 10_001}, "from 1 to 10,000"),
        (CN2Options, {"cuts": "some"}, "mdl or all"),
    ],
)
def test_a_wrong_value_is_refused(kind, given, message):
    with pytest.raises(OptionError, match=message):
        kind(**given)


def test_options_are_frozen_plain_values():
    options = C45Options(min_leaf=np.int64(3), flat=np.True_)
    assert (type(options.min_leaf), type(options.flat)) == (int, bool)
    with pytest.raises(dataclasses.FrozenInstanceError):
        options.min_leaf = 0


def test_the_list_of_methods_loads_no_numpy():
    subprocess.run(
        [sys.executable, "-c", "import sys, kb.methods; assert 'numpy' not in sys.modules"], check=True
    )
