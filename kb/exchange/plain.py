"""Conditions in a form that every target reads alike, made from the engine's terms.

A plain condition has no NOT above a test and no order on categories, and it names a blank wherever it
accepts one. So it does not matter whether a target takes a test on a blank as unknown or as false.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from operator import or_

from kb.engine.cells import Cells, Sense, Space, Term, bits_of, conjoin
from kb.engine.index import Index
from kb.model import FALSE, TRUE, Compare, Condition, Domain, Missing, all_of, any_of, one_of

_MOST_STEPS = 2_000  # in proving two terms apart


def both(parts: Iterable[Condition]) -> Condition:
    kept = list(parts)
    return FALSE if FALSE in kept else all_of(kept)


def either(parts: Iterable[Condition]) -> Condition:
    kept = list(parts)
    return TRUE if TRUE in kept else any_of(kept)


class Plain:
    def __init__(self, space: Space) -> None:
        self.space = space
        self._masks: dict[tuple[str, int], Condition] = {}

    @classmethod
    def over(cls, domains: Mapping[str, Domain], conditions: Iterable[Condition]) -> "Plain":
        return cls(Space(domains, conditions))

    def true(self, condition: Condition) -> Condition:
        return self.term(self.space.term(condition))

    def false(self, condition: Condition) -> Condition:
        return self.term(self.space.term(condition, negated=True))

    def not_true(self, condition: Condition) -> Condition:
        return self.term(self.space.term(condition, Sense.POSSIBLE, negated=True))

    def not_false(self, condition: Condition) -> Condition:
        return self.term(self.space.term(condition, Sense.POSSIBLE))

    def term(self, term: Term) -> Condition:
        parts = [self.mask(name, mask) for name, mask in term.box.items()]
        return both(parts + [either(map(self.term, choice)) for choice in term.choices])

    def mask(self, name: str, mask: int) -> Condition:
        found = self._masks.get((name, mask))
        if found is None:
            found = self._masks[name, mask] = _condition(name, self.space.cells[name], mask)
        return found


def _condition(name: str, cells: Cells, mask: int) -> Condition:
    blank, present = mask >> cells.missing & 1, mask & cells.present
    if present == cells.present:
        return TRUE if blank else Missing(name, negated=True)
    parts: list[Condition] = []
    if cells.domain.numeric:
        parts = _numbers(name, cells, present)
    elif present:
        others = bool(present >> cells.other & 1)
        named = cells.present & ~present if others else present
        parts = [one_of(name, [cells.values[cell] for cell in bits_of(named)], negated=others)]
    return any_of([*parts, Missing(name)] if blank else parts)


def _numbers(name: str, cells: Cells, mask: int) -> list[Condition]:
    left_out = list(_spans(name, cells, cells.present & ~mask))
    if all(isinstance(span, float) for span in left_out):
        return [one_of(name, [span for span in left_out if isinstance(span, float)], negated=True)]
    spans = list(_spans(name, cells, mask))
    points = [span for span in spans if isinstance(span, float)]
    ranges = [span for span in spans if not isinstance(span, float)]
    return [one_of(name, points), *ranges] if points else ranges


def _spans(name: str, cells: Cells, mask: int) -> Iterator[Condition | float]:
    """Each run of cells, as its bounds or as the one number in it."""
    edges = bits_of(mask ^ mask << 1)
    for start, end in zip(edges, edges, strict=True):
        bounds = []
        if start:
            op, value = cells.bounds[cells.cuts[start - 1]]
            bounds.append(Compare(name, ">=" if op == ">=" else ">", value))
        if end <= len(cells.cuts):
            op, value = cells.bounds[cells.cuts[end - 1]]
            bounds.append(Compare(name, "<" if op == ">=" else "<=", value))
        point = len(bounds) == 2 and bounds[0].value == bounds[1].value
        yield float(bounds[0].value) if point else all_of(bounds)


def apart(*terms: Term) -> bool:
    """Whether no row meets all the terms. False too when that takes long to show."""
    waiting = [conjoin(terms)]
    for _ in range(_MOST_STEPS):
        if not waiting:
            return True
        term = waiting.pop()
        if all(term.box.values()):
            if not term.choices:
                return False
            rest = Term(term.box, term.choices[1:])
            waiting += [conjoin([option, rest]) for option in term.choices[0]]
    return False


def neighbours(terms: Sequence[Term]) -> list[int]:
    """For each term, the bitset of the others whose boxes meet its own."""
    lookups = {each.name: each for each in Index([Term(term.box) for term in terms]).lookups}
    meeting: dict[tuple[str, int], int] = {}
    found = []
    for number, term in enumerate(terms):
        bits = (1 << len(terms)) - 1 - (1 << number)
        for name, mask in term.box.items():
            if (name, mask) not in meeting:
                _, starts, accepted = lookups[name]
                edges = (bisect_right(starts, cell) for cell in bits_of(mask ^ mask << 1))
                runs = (bits for span in zip(edges, edges, strict=True) for bits in accepted[slice(*span)])
                meeting[name, mask] = reduce(or_, runs, 0)
            bits &= meeting[name, mask]
        found.append(bits)
    return found


def exclusive(terms: Sequence[Term]) -> bool:
    """Whether no row meets two of the terms. False too when that takes long to show."""
    near = neighbours(terms)
    if sum(bits.bit_count() for bits in near) > _MOST_STEPS:
        return False
    pairs = ((one, other) for one, bits in enumerate(near) for other in bits_of(bits) if other < one)
    return all(apart(terms[one], terms[other]) for one, other in pairs)
