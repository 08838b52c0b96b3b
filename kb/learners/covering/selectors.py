"""Rules as the searches see them: tests on the codes of a Dataset, not yet on names and values."""

from collections.abc import Iterable
from typing import NamedTuple

from kb.arrays import Flags
from kb.learners.dataset import MISSING


class Selector(NamedTuple):
    """A test on one input: low <= code <= high, or, when negated, any other code but MISSING.

    An upper bound has low = 0, and a lower bound has the input's last code as `high`.
    """

    column: int
    low: int
    high: int
    negated: bool = False

    @classmethod
    def missing(cls, column: int, negated: bool = False) -> "Selector":
        return cls(column, MISSING, MISSING, negated)


Complex = tuple[Selector, ...]  # a conjunction


class CodedRule(NamedTuple):
    selectors: Complex
    label: int  # the class that it concludes


def tightened(selectors: Iterable[Selector], ordered: Flags) -> Complex:
    """The selectors without the bounds that a later one replaces. The searches only add tighter bounds."""
    latest: dict[tuple[int, bool] | Selector, Selector] = {}
    for selector in selectors:
        if ordered[selector.column] and selector.low != MISSING:
            is_upper = selector.low == 0
            latest[selector.column, is_upper] = selector
        else:
            latest[selector] = selector
    return tuple(latest.values())
