"""What the learner and the saved model have in common. Running that model must not load Numba."""

from typing import NamedTuple

from kb.arrays import Floats

# Added to the squared difference between two values of a category. Their class shares may be the same, and
# only a covered row may be at distance 0.
LEAST_DIFFERENCE = 1e-12


class Box(NamedTuple):
    """A rule. By input, a number has an interval, and a category has one position in both `low` and `high`.

    The position after the last value stands for a blank. An input that is not tested runs from -inf to inf.
    """

    label: int
    low: Floats
    high: Floats
