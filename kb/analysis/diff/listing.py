"""Lists the regions in which one decision changes.

It finds a row that changes, widens it to a region, and looks again outside the regions so far. Rows with
declared values come first, then those with other values, and last those with blanks.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

from kb.analysis.diff.axes import NEW, has_declared_values
from kb.analysis.diff.pair import BaseContrast
from kb.analysis.diff.result import Change, Needs
from kb.analysis.diff.type_changes import find_misread_row, read_two_ways
from kb.analysis.prover.circuit import NO, YES, Literal
from kb.analysis.prover.generalise import Axis, Region, exclude, region_condition, region_literals, widen
from kb.analysis.prover.solver import Example
from kb.analysis.regions.boxes import EVERY_CELL
from kb.engine.bitsets import Mask, highest_bit, lowest_bit
from kb.language.printer import print_condition
from kb.model import TRUE, Compare, Domain, Kind, Missing, all_of

MOST_REGIONS = 1_000  # of each kind, for one decision
MOST_BLENDS = 20  # a tree's blend changes route by route, so these regions are small and countless
MOST_WITHHELD = 20  # nearly every edit changes which blanks withhold a decision, and few care where
FEW_REGIONS = 3  # so many read well without a scope above them
_MOST_AROUND_ROWS = 12
_SOME_UNUSUAL = 5  # regions of each unusual kind, once the ordinary ones have been cut short

# Shares of the work limit.
_VERDICT_SHARE = 0.3  # for whether the decision changes at all
_REGION_SHARE = 0.03  # for finding one region, and for widening it
_FURTHER_BLEND_SHARE = 0.002  # for finding another in which a tree shares rows: the search may never end
# The longer a list is, the less likely to end or to be read. From so many regions on, it stops at this share.
_LIST_SHARES = {1: 0.12, 30: 0.03, 100: 0.015}
_UNUSUAL_LIST_SHARES = {1: 0.03, _SOME_UNUSUAL: 0.003}
# In a vote or a scorecard, regions that take so many names beside the edit's own come in countless numbers.
_INTRICATE_NAMES, _INTRICATE_SHARES = 8, {12: 0.002}
_SCOPE_SHARE = 0.003  # for each axis
_QUIET_SHARE = 0.0002  # for each end of an axis, when only a scope is wanted

_AS_GIVEN = Domain(Kind.SET)  # a value of this prints as it was spelled


class Found(NamedTuple):
    change: Change
    region: Region
    new_value: Literal  # that the new version decides as it does in the region


class Listing:
    def __init__(self, contrast: BaseContrast) -> None:
        self.contrast = contrast
        self.solver = contrast.solver
        self.name = str(contrast.names[NEW])
        self.found: list[Found] = []
        self.unlisted: list[Needs] = []  # the lists that were cut short
        self.undecided = ""  # the reason, if a question was left open
        self.scope: Region = {}  # it holds every change to a row with declared values
        self._first: Example | None = None
        self._intricate = 0  # how many of those found
        self._elsewhere = self.solver.circuit.fresh()  # that the input is in no region found so far

    def differs(self) -> bool:
        answer = self.contrast.find(share=_VERDICT_SHARE)
        self.undecided, self._first = answer.reason, answer.example
        return answer.possible is True

    def list_regions(self, rows: Iterable[Region]) -> None:
        """Those around the cells of some changed rows come first, in case the list is cut short."""
        contrast, circuit = self.contrast, self.solver.circuit
        declared, filled = self._declared, self._filled
        too_long = self._allowance(_LIST_SHARES, MOST_REGIONS)
        decisions = (each for version in self.solver.encodings for each in version.file.decisions.values())
        votes = any(decision.traits.voting for decision in decisions)
        too_intricate = self._allowance(_INTRICATE_SHARES if votes else {}, MOST_REGIONS)

        def enough(count: int) -> bool:
            return too_long(count) or too_intricate(self._intricate)

        for point in rows:
            if enough(len(self.found)) or not self._add_around(point):
                break
        self._list(None, among=declared, listed_before=NO, enough=enough)
        if len(ordinary := [found for found in self.found if found.change.needs is None]) > FEW_REGIONS:
            self.scope = self._proved_scope(ordinary, declared)
        self._list_unusual("undeclared", among=filled, listed_before=declared)
        withheld = circuit.any(contrast.withheld)
        self._list_unusual("blank", among=-withheld, listed_before=filled)
        if withheld != NO and "blank" not in self.unlisted:
            self._list_unusual("blank", among=withheld, listed_before=filled, most=MOST_WITHHELD)
        if not self.found and self._first:  # the work ran out in between
            self._add(self._first, self._region_around(self._first), _seems_to_need(self._first))

    def list_around(self, rows: Iterable[Region]) -> None:
        """Regions that hold all of a table's changed rows; or none, if a few will not do."""
        for point in rows:
            if len(self.found) == _MOST_AROUND_ROWS or not self._add_around(point):
                self.found.clear()
                return

    def _add_around(self, point: Region) -> bool:
        """Whether it found a region for the cells of a row."""
        contrast = self.contrast
        example = contrast.find(*region_literals(point), share=_REGION_SHARE).example
        if example is None:
            return False
        region = self._region_around(example)
        kinds: dict[Needs, Literal] = {None: self._declared, "undeclared": self._filled}
        # The row may have a blank or a new category that is beside the point.
        for needs, among in kinds.items():
            if plainest := contrast.find(among, *region_literals(region), share=_REGION_SHARE).example:
                self._add(plainest, region, needs)
                break
        else:
            self._add(example, region, _seems_to_need(example))
        return True

    @cached_property
    def _declared(self) -> Literal:
        return has_declared_values(self.solver)

    @cached_property
    def _filled(self) -> Literal:
        return self.solver.circuit.all(self.solver.no_blanks())

    def changes_elsewhere(self) -> bool:
        """Whether an input outside the regions so far changes too."""
        answer = self.contrast.find(self._elsewhere, share=_REGION_SHARE)
        self.undecided = answer.reason
        return answer.possible is True

    def find_scope(self, changing: Region) -> None:
        """A scope without any regions: each axis, less the stretches in which nothing changes.

        `changing` has the cells that are known to hold changes.
        """
        circuit, work = self.solver.circuit, self.solver.work
        declared = self._declared
        unchanged = circuit.any([-self.contrast.changed, -declared])
        for axis, taken in changing.items():
            quiet = 0
            for stretch, end in _stretches(axis, taken):
                claim = [-unchanged, *axis.literals(stretch)]
                if not taken or circuit.solve(claim, work.deadline(_SCOPE_SHARE)) is not False:
                    wide = widen(circuit, {axis: 1 << end}, unchanged, work.deadline(_QUIET_SHARE))
                    stretch = (wide or {}).get(axis, 0)
                # That nothing changes outside the declared range goes without saying.
                inside = [declared, *axis.literals(stretch)]
                if stretch and circuit.solve(inside, work.deadline(_QUIET_SHARE)) is not False:
                    quiet |= stretch
            if quiet and axis.filled & ~quiet & ~axis.cells.undeclared:
                self.scope[axis] = axis.filled & ~quiet

    def _allowance(self, shares: Mapping[int, float], most: int) -> Callable[[int], bool]:
        """For a list that starts now, tells by its length whether it must stop."""
        work = self.solver.work
        deadlines = {length: work.deadline(share) for length, share in shares.items()}
        return lambda count: (
            count >= most
            or any(count >= length and work.spent >= deadline for length, deadline in deadlines.items())
        )

    def _list_unusual(
        self, needs: Needs, *, among: Literal, listed_before: Literal, most: int = MOST_REGIONS
    ) -> None:
        if self.solver.pool.has_blends:
            most = MOST_BLENDS
        enough = self._allowance(_UNUSUAL_LIST_SHARES, _SOME_UNUSUAL if None in self.unlisted else most)
        self._list(needs, among=among, listed_before=listed_before, enough=enough)

    def _list(
        self, needs: Needs, *, among: Literal, listed_before: Literal, enough: Callable[[int], bool]
    ) -> None:
        """The regions among some inputs, leaving aside the inputs of the lists before."""
        for count in itertools.count(0 if needs else len(self.found)):
            share = _FURTHER_BLEND_SHARE if needs and count and self.solver.pool.has_blends else _REGION_SHARE
            possible, example, reason = self.contrast.find(
                self._elsewhere, among, -listed_before, share=share
            )
            if possible is False:
                return
            if example is None or enough(count):
                if count == 0:
                    self.undecided = self.undecided or reason
                self.unlisted.append(needs)
                return
            region = self._region_around(example, among)
            if not self._belongs_to_a_cut_list(region, listed_before):
                self._add(example, region, needs)

    def _region_around(self, example: Example, among: Literal = YES) -> Region:
        """A region that changes as the example does. Later questions leave it out."""
        solver, contrast = self.solver, self.contrast
        solver.learn_blends(example)
        point = contrast.axes.point(example)
        claim, deadline = contrast.changes_like(example), solver.work.deadline(_REGION_SHARE)
        if contrast.varies:  # its regions may take in inputs that do not change
            claim = solver.circuit.any([claim, -among])
        wide = widen(
            solver.circuit,
            point,
            claim,
            deadline,
            stay_unusual=True,
            grouping=contrast.grouping,
            fence=contrast.fence,
        )
        # The regions of a value that varies need only hold its changes.
        unproved = {} if contrast.varies else point
        region = unproved if wide is None else wide
        exclude(solver.circuit, region, self._elsewhere)
        return region

    def _belongs_to_a_cut_list(self, region: Region, listed_before: Literal) -> bool:
        """If an earlier list was cut short, a region of this one may turn out to reach into it."""
        if not self.unlisted or listed_before == NO:
            return False
        solver = self.solver
        return bool(solver.circuit.solve([listed_before, *region_literals(region)], solver.work.deadline()))

    def _add(self, example: Example, region: Region, needs: Needs) -> None:
        change = self._change(example, spell_region(region), needs)
        self._intricate += len(region.keys() - self.contrast.fence) >= _INTRICATE_NAMES
        self.found.append(Found(change, region, self.contrast.decides_like(NEW, example)))

    def _change(self, example: Example, region: str | None, needs: Needs) -> Change:
        old, new = self.contrast.outcomes(example)
        inputs_read = {name for engine in self.solver.engines for name in engine.plan().inputs}
        return Change(
            decision=self.name,
            old=old.value,
            new=new.value,
            region=region,
            example={name: value for name, value in example.record.items() if name in inputs_read},
            needs=needs,
            old_rules=old.rules,
            new_rules=new.rules,
            blanks=tuple(dict.fromkeys(old.blanks + new.blanks)),
            varies=self.contrast.varies,
        )

    def _proved_scope(self, found: Sequence[Found], among: Literal) -> Region:
        """Those sides of the hull around some regions that are proved to hold every change."""
        circuit, work, scope = self.solver.circuit, self.solver.work, {}
        for axis, mask in hull(found).items():
            outside = -circuit.all(axis.literals(mask))
            if circuit.solve([self.contrast.changed, among, outside], work.deadline(_SCOPE_SHARE)) is False:
                scope[axis] = mask
        return scope

    def change_by_spelling(self) -> Change | None:
        """Where no region changes: one row that changes because of how a cell is spelled."""
        old, new = (engine.file for engine in self.solver.engines)
        if self.found or self.undecided or not read_two_ways(old, new):
            return None
        answer = find_misread_row(old, new, self.contrast.names, self.solver.work)
        self.undecided = answer.reason
        if answer.example is None:
            return None
        self.unlisted.append("undeclared")
        change = self._change(answer.example, None, "undeclared")
        row = all_of(
            Missing(name) if value is None else Compare(name, "=", str(value))
            for name, value in change.example.items()
        )
        return replace(change, region=print_condition(row, dict.fromkeys(change.example, _AS_GIVEN)))


def _seems_to_need(example: Example) -> Needs:
    return "blank" if None in example.record.values() else None


def _stretches(axis: Axis, taken: Mask) -> Iterator[tuple[Mask, int]]:
    """The cells beside those taken, and the farthest of them: for a number, those below and those above."""
    free, taken = axis.filled & ~taken, taken & axis.filled
    if not axis.domain.numeric:
        if declared := free & ~axis.cells.undeclared:
            yield free, lowest_bit(declared)
        return
    if below := free & ((1 << lowest_bit(taken)) - 1 if taken else EVERY_CELL):
        yield below, lowest_bit(below)
    if above := free & (-(1 << highest_bit(taken)) if taken else EVERY_CELL):
        yield above, highest_bit(above)


def spell_region(region: Region) -> str | None:
    """The region as a condition in the language; None if it holds every input."""
    condition = region_condition(region)
    if condition == TRUE:
        return None
    return print_condition(condition, {axis.name: axis.cells.domain for axis in region})


def hull(found: Sequence[Found]) -> Region:
    """The smallest region around some others, without the axes on which it shuts out only a blank."""
    regions = [member.region for member in found]
    shared = [axis for axis in regions[0] if all(axis in region for region in regions)]
    masks = {axis: reduce(or_, [region[axis] for region in regions]) for axis in shared}
    return {axis: mask for axis, mask in masks.items() if axis.filled & ~mask}
