"""What would change a decision: the fewest inputs, and then the smallest change to them."""

import math
from bisect import bisect_left
from collections.abc import Collection, Sequence
from typing import NamedTuple

from kb.analysis.prover.circuit import NO, YES, Literal
from kb.analysis.prover.policies import ListVerdict
from kb.analysis.prover.solver import Example
from kb.engine.bitsets import bitset
from kb.engine.record import Facts, Trace
from kb.engine.spans import cell_span
from kb.explain.distances import LEAST_DISTANCE, cell_distances
from kb.explain.inquiry import Inquiry
from kb.model import Kind, Value, is_number

_MINUTE = 60  # seconds
_MOST_ROUNDS = 60  # different sets of changes tried in search of a nearer one
# Distances are floats, so they are compared with margins, each smaller than the one before.
_NEARER_BY = LEAST_DISTANCE / 2  # for a total to count as an improvement
_JUST_PAST = LEAST_DISTANCE / 4  # turns "less than" into "at most"
_ROUNDING = LEAST_DISTANCE / 8


class Counterfactual(NamedTuple):
    facts: Facts | None  # the new value of each changed input; None if nothing was found
    trace: Trace | None  # what the record then gets
    proved: bool  # that no fewer inputs would do, or that nothing would


def counterfactual(
    inquiry: Inquiry, facts: Facts, why_not: Value | None, fixed: Collection[str]
) -> Counterfactual:
    """The nearest input that gives `why_not`, or any other value. Blanking an input is the last resort."""
    inquiry.begin()
    search = _Search(inquiry, facts, _wanted(inquiry, facts, why_not), fixed)
    example = search.fewest(search.none_blanked()) or search.fewest([])
    proved = search.all_decided
    if example is None:
        return Counterfactual(None, None, proved)
    example = search.nearest(example)
    changes = {name: example.trace.facts[name] for name in search.changed_in(example)}
    for name in changes:
        changes[name] = _nearest_moment(inquiry, facts, changes, name)
    return Counterfactual(changes, inquiry.replay(facts | changes), proved)


def _wanted(inquiry: Inquiry, facts: Facts, why_not: Value | None) -> Literal:
    if why_not is None:
        return inquiry.circuit.all([-inquiry.gives(facts[inquiry.goal]), -inquiry.gives(None)])
    is_decision = inquiry.goal in inquiry.engine.file.decisions
    if is_decision and isinstance(verdict := inquiry.encoding.verdict(inquiry.goal), ListVerdict):
        return inquiry.circuit.all([verdict.has(str(why_not)), -inquiry.gives(None)])
    return inquiry.gives(why_not)


def _nearest_moment(inquiry: Inquiry, facts: Facts, changes: Facts, name: str) -> Value | None:
    """Brings a date or time in a formula back towards the record's, for as long as the result stays."""
    old, new, domain = facts[name], changes[name], inquiry.domain(name)
    if name not in inquiry.computed_on or name in inquiry.outside or domain.quantity:
        return new
    if not is_number(old) or not is_number(new):
        return new
    step = math.copysign(1 if domain.kind is Kind.DATE else _MINUTE, new - old)
    result = inquiry.replay(facts | changes).facts[inquiry.goal]

    def is_enough(steps: int) -> bool:
        return inquiry.replay(facts | changes | {name: old + steps * step}).facts[inquiry.goal] == result

    nearer = range(math.ceil((new - old) / step))
    fewest = bisect_left(nearer, True, lo=1, key=is_enough)
    return old + fewest * step if fewest in nearer else new


class _Search:
    def __init__(self, inquiry: Inquiry, facts: Facts, wanted: Literal, fixed: Collection[str]) -> None:
        self.inquiry = inquiry
        self.circuit = inquiry.circuit
        self.facts = facts
        stays = {name: inquiry.fact(name, facts[name]) for name in inquiry.inputs}
        # For each input that is free to change, that it does.
        self.changes = {name: -literal for name, literal in stays.items() if name not in fixed}
        # Every question assumes these. The search adds to them as it narrows.
        self.required = [wanted, *(stays[name] for name in inquiry.inputs if name in fixed)]
        self.required += inquiry.model_outputs(facts, fixed)
        for name, value in inquiry.outside.items():
            if name in self.changes and is_number(value):
                self.required.append(self._stays_or_enters_range(name, value))
        self.all_decided = True  # no question has been left open
        self._distances: dict[str, dict[int, float]] = {}

    def _stays_or_enters_range(self, name: str, value: float) -> Literal:
        stays, in_range, domain = -self.changes[name], self.inquiry.in_range(name), self.inquiry.domain(name)
        if domain.low <= value <= domain.high:  # it is outside the domain only for not being whole
            return self.circuit.any([stays, in_range])
        # Its cell may reach into the range, and a move within the cell would not be counted as a change.
        return self.circuit.differ(stays, in_range)

    def changed_in(self, example: Example) -> list[str]:
        return [name for name in self.changes if example.trace.facts[name] != self.facts[name]]

    def none_blanked(self) -> list[Literal]:
        """For each input, that it does not change to a blank."""
        blanks = [self.inquiry.in_cell_of(name, None) for name in self.changes]
        pairs = zip(self.changes.values(), blanks, strict=True)
        return [-self.circuit.all([changes, blank]) for changes, blank in pairs]

    def fewest(self, limits: list[Literal]) -> Example | None:
        """An example with the fewest changes, which from then on is the most allowed."""
        unlimited = self.inquiry.find([*self.required, *limits], self.facts)
        if unlimited.possible is False:
            return None
        too_many = [YES] * (len(self.changes) + 1)
        for count in range(len(self.changes) + 1):
            too_many = self._one_more_change(too_many)
            outputs = self.inquiry.model_outputs(self.facts, unchanged=self.facts) if count == 0 else []
            if example := self._find([*limits, -too_many[-1], *outputs]):
                self.required += [*limits, -too_many[-1]]
                return example
        return unlimited.example

    def _one_more_change(self, at_least: list[Literal]) -> list[Literal]:
        """The next row of a sequential counter. Entry i says that so many of the first i inputs change."""
        more = [NO]
        for changes, enough_before in zip(self.changes.values(), at_least, strict=False):
            more.append(self.circuit.any([more[-1], self.circuit.all([changes, enough_before])]))
        return more

    def nearest(self, example: Example) -> Example:
        """Tightens an example, then looks for one that is not at least as far in every changed input."""
        best = self._rounded(example)
        count = len(self.changed_in(best))
        if count == 0:
            return best
        candidate: Example | None = best
        least, not_dominated = math.inf, []
        for _ in range(_MOST_ROUNDS):
            if candidate is None:
                break
            tight = self._tightened(candidate)
            distances = {name: self._distance(name, tight) for name in self.changed_in(tight)}
            if (total := sum(distances.values())) < least - _NEARER_BY:
                best, least = tight, total
            as_far = [self._moves_by(name, distance) for name, distance in distances.items()]
            not_dominated.append(-self.circuit.all(as_far))
            candidate = self._find([*not_dominated, *self._may_total_less(least, count)])
        return best

    def _may_total_less(self, total: float, count: int) -> list[Literal]:
        """For so many changes to add up to less, one must be below the mean, and all below the total."""
        below_mean = [
            self.circuit.all([changes, -self._moves_by(name, total / count)])
            for name, changes in self.changes.items()
        ]
        return [self.circuit.any(below_mean), *(-self._moves_by(name, total) for name in self.changes)]

    def _rounded(self, example: Example) -> Example:
        """Holds the numbers that are computed on to round ones, if those are enough."""
        inquiry, limits = self.inquiry, []
        for name in inquiry.computed_on:
            if name in self.changes and is_number(self.facts[name]):
                cells = inquiry.cells(name)
                spans = [cell_span(cells, cell, cell) for cell in range(cells.missing)]
                single_numbers = bitset(cell for cell, (low, high) in enumerate(spans) if low == high)
                limits.append(self.circuit.any([-self.changes[name], inquiry.within(name, single_numbers)]))
        if limits and (found := self._find(limits)):
            self.required += limits
            return found
        return example

    def _tightened(self, example: Example) -> Example:
        """The same inputs changed, each as little as the others allow."""
        changed = self.changed_in(example)
        others_stay = [-changes for name, changes in self.changes.items() if name not in changed]
        for name in changed:
            no_further = [self._moves_at_most(other, self._distance(other, example)) for other in changed]
            example = self._least_change(name, example, [*others_stay, *no_further])
        return example

    def _least_change(self, name: str, example: Example, limits: list[Literal]) -> Example:
        """Bisects the distances of one input. Each example that turns up is nearer than the one before."""
        current, found = self._distance(name, example), [example]

        def is_enough(distance: float) -> bool:
            if nearer := self._find([*limits, self._moves_at_most(name, distance)]):
                found.append(nearer)
            return nearer is not None

        shorter = {distance for distance in self._cell_distances(name).values() if distance < current}
        bisect_left(sorted(shorter), True, key=is_enough)
        return found[-1]

    def _find(self, literals: Sequence[Literal]) -> Example | None:
        answer = self.inquiry.find([*self.required, *literals], self.facts)
        self.all_decided &= answer.possible is not None
        return answer.example

    def _distance(self, name: str, example: Example) -> float:
        if example.trace.facts[name] == self.facts[name]:
            return 0.0
        return self._cell_distances(name).get(example.trace.cells[name], LEAST_DISTANCE)

    def _moves_by(self, name: str, distance: float) -> Literal:
        """That an input changes by this much or more."""
        far = bitset(cell for cell, own in self._cell_distances(name).items() if own >= distance - _ROUNDING)
        return self.circuit.all([self.changes[name], self.inquiry.within(name, far)])

    def _moves_at_most(self, name: str, distance: float) -> Literal:
        return -self._moves_by(name, distance + _JUST_PAST)

    def _cell_distances(self, name: str) -> dict[int, float]:
        if name not in self._distances:
            self._distances[name] = cell_distances(self.inquiry, name, self.facts[name])
        return self._distances[name]
