"""Conditions in a form that every format reads alike, made from the engine's terms.

A plain condition has no NOT and no order on categories, and it names a blank wherever it accepts one. So it
does not matter whether a format takes a test on a blank as unknown or as false.
"""

from collections.abc import Iterable
from typing import NoReturn

from kb.analysis.regions.to_condition import mask_condition
from kb.engine.bitsets import Mask, bits_of
from kb.engine.cells import Cells
from kb.engine.terms import Sense, Space, Term
from kb.model import (
    FALSE,
    TRUE,
    Compare,
    Condition,
    Domain,
    Kind,
    Missing,
    Not,
    all_of,
    any_of,
    one_of,
    tests,
)


def both(parts: Iterable[Condition]) -> Condition:
    """As `all_of`, but FALSE if a part is."""
    kept = list(parts)
    return FALSE if FALSE in kept else all_of(kept)


def either(parts: Iterable[Condition]) -> Condition:
    """As `any_of`, but TRUE if a part is."""
    kept = list(parts)
    return TRUE if TRUE in kept else any_of(kept)


def not_plain(condition: Not) -> NoReturn:
    """For the one class of condition that a writer never meets."""
    raise AssertionError(f"a plain condition has no NOT: {condition}")


class Plain:
    """Writes the terms and masks of a space as plain conditions."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._by_mask: dict[tuple[str, Mask], Condition] = {}

    def of(self, condition: Condition, sense: Sense = Sense.TRUE, negated: bool = False) -> Condition:
        """The arguments are those of `Space.term`."""
        return self.term(self.space.term(condition, sense, negated))

    def not_true(self, condition: Condition) -> Condition:
        """The rows for which a condition is false or unknown."""
        return self.of(condition, Sense.POSSIBLE, negated=True)

    def term(self, term: Term) -> Condition:
        parts = [self.mask(name, mask) for name, mask in term.box.items()]
        return both(parts + [either(map(self.term, choice)) for choice in term.choices])

    def mask(self, name: str, mask: Mask) -> Condition:
        condition = self._by_mask.get((name, mask))
        if condition is None:
            condition = self._by_mask[name, mask] = _mask_condition(name, self.space.cells[name], mask)
        return condition


def _mask_condition(name: str, cells: Cells, mask: Mask) -> Condition:
    any_value = Domain(Kind.NUMBER if cells.domain.numeric else Kind.TEXT, optional=True)
    condition = mask_condition(name, cells, mask, any_value, cells.everything)
    if cells.domain.ordered and any(isinstance(test, Compare) and test.is_bound for test in tests(condition)):
        listed = one_of(name, [cells.values[cell] for cell in bits_of(mask & cells.present)])
        return any_of([listed, Missing(name)]) if mask & cells.blank else listed
    return condition
