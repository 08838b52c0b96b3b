"""A sufficient reason: a minimal set of a record's facts that forces its decision, widened to ranges.

Each fact in turn is dropped if the decision stands without it. Each that is left is then widened.
"""

from bisect import bisect_left
from collections.abc import Collection
from typing import NamedTuple

from kb.analysis.regions.to_condition import mask_condition
from kb.engine.bitsets import Mask, bit_range, bits_of
from kb.engine.record import Facts
from kb.explain.inquiry import Inquiry
from kb.model import Compare, Condition, Missing, Value


class Reason(NamedTuple):
    ranges: dict[str, Condition]  # for each input or stand-in that matters, where it may lie
    minimal: bool  # False if the work limit or a free variable kept a fact that may not be needed


def sufficient_reason(
    inquiry: Inquiry, facts: Facts, value: Value | None, preferred: Collection[str] = ()
) -> Reason:
    """`facts` must force the decision to `value`. The `preferred` inputs are the last to be dropped."""
    inquiry.begin()
    search = _Search(inquiry, facts, value)
    replaceable = {
        name for each in search.held if each in inquiry.stand_ins for name in inquiry.engine.file.uses[each]
    }
    preferred_first = sorted(search.held, key=lambda name: (name in replaceable, name not in preferred))
    for name in reversed(preferred_first):
        if search.stands(name, instead=None):
            del search.held[name]
    minimal = search.all_decided
    ranges = {name: search.widen(name) for name in list(search.held)}
    if inquiry.precedents:
        inquiry.precedents.add(search.held, value)
    return Reason(ranges, minimal)


class _Search:
    def __init__(self, inquiry: Inquiry, facts: Facts, value: Value | None) -> None:
        self.inquiry = inquiry
        self.facts = facts
        self._decides_otherwise = -inquiry.gives(value)
        self._original = {name: inquiry.fact(name, facts[name]) for name in inquiry.inputs if name in facts}
        for name in inquiry.stand_ins:
            is_known = all(each in facts for each in inquiry.engine.plan(name).inputs)
            if is_known and facts.get(name) is not None:
                self._original[name] = inquiry.in_cell_of(name, facts[name])
        self._value = value
        # The reason so far, as cells and as literals. A literal may hold a number to one value in its cell.
        self.held = {name: 1 << inquiry.cells(name).cell(facts[name]) for name in self._original}
        self._literals = dict(self._original)
        self.all_decided = True  # no question has been left open

    def stands(self, name: str, instead: Mask | None) -> bool:
        """Whether the decision is still forced when one fact gives way to another, or to none."""
        box = {**self.held, name: instead or 0}
        if instead is None:
            del box[name]
        precedents = self.inquiry.precedents
        if precedents and (known := precedents.forces(box, self._value)) is not None:
            return known
        held = {other: self._literals[other] for other in box}
        if instead is not None:
            held[name] = self.inquiry.within(name, instead)
        unchanged = {other for other, literal in held.items() if literal == self._original[other]}
        outputs = self.inquiry.model_outputs(self.facts, unchanged)
        answer = self.inquiry.possible([self._decides_otherwise, *held.values(), *outputs], near=self.facts)
        self.all_decided &= answer.possible is not None
        return answer.possible is False

    def widen(self, name: str) -> Condition:
        """Widens one fact of the reason as far as the others allow, and words it."""
        value, outputs = self.facts[name], self.inquiry.model_outputs
        if value is None:
            return Missing(name)
        if outputs(self.facts, self.held) != outputs(self.facts, self.held.keys() - {name}):
            return Compare(name, "=", value)  # a model's score is known at this value only
        return (
            self._widen_category(name, value) if isinstance(value, str) else self._widen_number(name, value)
        )

    def _widen_category(self, name: str, value: str) -> Condition:
        """Tries the other categories all at once, and halves a group that does not do."""
        inquiry, cells = self.inquiry, self.inquiry.cells(name)
        if name in inquiry.outside:
            return Compare(name, "=", value)
        mask, usable = 1 << cells.cell(value), inquiry.declared_cells[name] & cells.present
        if name in inquiry.computed_on and not self.stands(name, mask):
            return Compare(name, "=", value)
        waiting = [inquiry.alike(name, usable & ~mask)]
        while waiting:
            group = waiting.pop()
            if not group or self.stands(name, sum(group)):
                mask |= sum(group)
            elif half := len(group) // 2:
                waiting += [group[:half], group[half:]]
        return self._hold(name, mask, usable)

    def _widen_number(self, name: str, value: float) -> Condition:
        """Finds the lowest cell by bisection, and then the highest."""
        inquiry, cells = self.inquiry, self.inquiry.cells(name)
        own = cells.cell(value)
        usable = (inquiry.declared_cells[name] & cells.present) | (1 << own)

        def stands_between(first: int, last: int) -> bool:
            return self.stands(name, bit_range(first, last + 1))

        if name in inquiry.computed_on and not stands_between(own, own):
            return Compare(name, "=", value)
        row = list(bits_of(usable))
        at = row.index(own)
        lowest = row[bisect_left(row[:at], True, key=lambda cell: stands_between(cell, own))]
        gained = bisect_left(row[at + 1 :], True, key=lambda cell: not stands_between(lowest, cell))
        return self._hold(name, bit_range(lowest, row[at + gained] + 1), usable)

    def _hold(self, name: str, mask: Mask, usable: Mask) -> Condition:
        """Puts a mask of the usable cells in place of a fact, and words it."""
        inquiry, cells = self.inquiry, self.inquiry.cells(name)
        self.held[name], self._literals[name] = mask, inquiry.within(name, mask)
        domain = inquiry.solver.pool.domains.get(name, cells.domain)
        return mask_condition(name, cells, mask, domain, usable | cells.blank)
