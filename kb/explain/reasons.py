"""A sufficient reason: a minimal set of a record's facts that forces its decision, widened to ranges."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from kb.engine.cells import bits_of
from kb.engine.record import Facts
from kb.explain.inquiry import Inquiry
from kb.model import Compare, Condition, Kind, Missing, Value, all_of, negate, one_of


class Reason(NamedTuple):
    ranges: dict[str, Condition]  # for each input that matters, where it may lie
    minimal: bool  # False if the work limit or a free value kept a fact that may not be needed


def sufficient_reason(
    inquiry: Inquiry, facts: Facts, value: Value | None, keep: Sequence[str] = ()
) -> Reason:
    """`facts` must force the decision to `value`. The inputs in `keep` are the last to be let go."""
    inquiry.begin()
    search = _Search(inquiry, facts, value)
    given = [name for name in inquiry.inputs if name in facts]
    given.sort(key=lambda name: name not in keep)
    for name in reversed(given):
        if search.forced(name, None):
            del search.held[name]
    minimal = search.exact
    return Reason({name: search.widen(name) for name in list(search.held)}, minimal)


class _Search:
    def __init__(self, inquiry: Inquiry, facts: Facts, value: Value | None) -> None:
        self.inquiry = inquiry
        self.facts = facts
        self.other = -inquiry.verdict.value(value)
        self.held = {name: inquiry.fact(name, facts[name]) for name in inquiry.inputs if name in facts}
        self.original = dict(self.held)
        self.exact = True

    def forced(self, name: str, literal: int | None) -> bool:
        """Whether the decision stands when one fact gives way to a wider one, or to none."""
        held = {each: old if each != name else literal for each, old in self.held.items()}
        scores = self.inquiry.scores(self.facts, (n for n, each in held.items() if each == self.original[n]))
        answer = self.inquiry.possible([self.other, *filter(None, held.values()), *scores], self.facts)
        self.exact &= answer.possible is not None
        return answer.possible is False

    def widen(self, name: str) -> Condition:
        value = self.facts[name]
        if value is None:
            return Missing(name)
        if self.inquiry.scores(self.facts, self.held) != self.inquiry.scores(
            self.facts, {*self.held} - {name}
        ):
            return Compare(name, "=", value)  # a model's score is known at this value only
        return self._categories(name, value) if isinstance(value, str) else self._range(name, value)

    def _categories(self, name: str, value: str) -> Condition:
        inquiry, cells = self.inquiry, self.inquiry.cells(name)
        own = cells.cell(value)
        present = inquiry.inside[name] & cells.present
        mask, waiting = 1 << own, [list(bits_of(present & ~(1 << own)))]
        while waiting and name not in inquiry.outside:
            group = waiting.pop()
            more = sum(1 << cell for cell in group)
            if not group or self.forced(name, inquiry.within(name, more)):
                mask |= more
            elif len(group) > 1:
                waiting += [group[: len(group) // 2], group[len(group) // 2 :]]
        if name in inquiry.outside:
            return Compare(name, "=", value)
        self.held[name] = inquiry.within(name, mask)
        if mask == present:
            return Missing(name, negated=True)
        negated = bool(mask >> cells.other & 1)
        if cells.domain.kind is Kind.SET and mask.bit_count() > max(3, (present & ~mask).bit_count()):
            negated = True
        return one_of(
            name, [cells.values[cell] for cell in bits_of(present & ~mask if negated else mask)], negated
        )

    def _range(self, name: str, value: float) -> Condition:
        inquiry, cells = self.inquiry, self.inquiry.cells(name)
        own = cells.cell(value)
        usable = list(bits_of(inquiry.inside[name] & cells.present | 1 << own))
        at = usable.index(own)

        def between(first: int, last: int) -> int:
            return inquiry.within(name, (2 << last) - (1 << first))

        if name in inquiry.computed and not self.forced(name, between(own, own)):
            return Compare(name, "=", value)
        low = usable[bisect_left(usable[:at], True, key=lambda cell: self.forced(name, between(cell, own)))]
        above = usable[at + 1 :]
        high = usable[
            at + bisect_left(above, True, key=lambda cell: not self.forced(name, between(low, cell)))
        ]
        self.held[name] = between(low, high)
        bounds: list[Condition] = []
        if low != usable[0]:
            bounds.append(Compare(name, *cells.bounds[cells.cuts[low - 1]]))
        if high != usable[-1]:
            bounds.append(negate(Compare(name, *cells.bounds[cells.cuts[high]])))
        if low == high and inquiry.span(name, own) == (value, value):
            return Compare(name, "=", value)
        return all_of(bounds) if bounds else Missing(name, negated=True)
