"""Generalises one input to a box of inputs that all do the same, made as wide as it can be."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from kb.analysis.prover.circuit import Circuit, Literal
from kb.analysis.prover.variables import Variable, within
from kb.analysis.regions.boxes import EVERY_CELL
from kb.analysis.regions.to_condition import mask_condition
from kb.engine.bitsets import Mask, bit_range, bits_of, highest_bit, lowest_bit
from kb.engine.cells import Cells
from kb.engine.spans import inhabited
from kb.model import Condition, Domain, all_of

_FIRST_STEPS = 2  # taken one by one before bisecting, since few regions get further


@dataclass(eq=False)
class Axis:
    """One dimension of a region: a variable, its cells, and the domain that it ranges over."""

    name: str  # as the region's condition calls it
    variable: Variable
    cells: Cells
    domain: Domain
    possible: Mask = field(init=False)

    def __post_init__(self) -> None:
        self.possible = inhabited(self.cells, self.domain)

    @property
    def filled(self) -> Mask:
        """The possible cells, without the blank."""
        return self.possible & self.cells.present

    def literals(self, mask: Mask) -> list[Literal]:
        """Literals that all hold exactly when the variable lies in the mask."""
        return within(self.variable, self.cells, mask)


Region = dict[Axis, Mask]  # a box; an axis that it leaves out can have any value


def region_literals(region: Region) -> list[Literal]:
    return [literal for axis, mask in region.items() for literal in axis.literals(mask)]


def region_condition(region: Region) -> Condition:
    return all_of(
        mask_condition(axis.name, axis.cells, mask, axis.domain, axis.possible)
        for axis, mask in region.items()
    )


def exclude(circuit: Circuit, region: Region, switch: Literal) -> None:
    """From now on, a question that assumes `switch` gets no input from the region."""
    circuit.require([-switch, *(-literal for literal in region_literals(region))])


# Given a region, puts some cells of one axis into groups that the claim treats alike, in rising order.
Grouping = Callable[[Region, Axis, Mask], list[Mask]]


def each_alone(region: Region, axis: Axis, cells: Mask) -> list[Mask]:
    return [1 << cell for cell in bits_of(cells)]


def widen(
    circuit: Circuit,
    region: Region,
    claim: Literal,
    deadline: int,
    *,
    stay_unusual: bool = False,
    grouping: Grouping = each_alone,
    fence: Region | None = None,
) -> Region | None:
    """Grows a region for as long as the claim holds throughout it. None if that is not proved at the start.

    Free variables count as able to do anything, so the result is always proved. With `stay_unusual`, a region
    that needs a blank, or failing that a new category, goes on needing it, and any other gains no blank.
    No question is spent on the cells outside a `fence`.
    """
    widening = _Widening(circuit, claim, deadline, region, grouping, fence or {})
    if not widening.holds():
        return None
    widening.drop_needless_axes()
    axes = list(widening.literals)
    blank = next((axis for axis in axes if not region[axis] & axis.cells.present), None)
    unusual = blank or next((axis for axis in axes if not region[axis] & ~axis.cells.undeclared), None)
    may_gain_blanks = blank is not None or not stay_unusual
    wide = {axis: region[axis] for axis in axes}
    for axis in axes:
        if not (stay_unusual and axis is unusual):
            wide[axis] = widening.grow(wide, axis, may_gain_blanks)
    return wide


class _Widening:
    def __init__(
        self,
        circuit: Circuit,
        claim: Literal,
        deadline: int,
        region: Region,
        grouping: Grouping,
        fence: Region,
    ) -> None:
        self.fence = fence
        self.grouping = grouping
        self.circuit = circuit
        self.claim = claim
        self.deadline = deadline
        self.literals = {axis: axis.literals(mask) for axis, mask in region.items()}  # of the region so far

    def holds(self, changed: Axis | None = None, instead: Sequence[Literal] = ()) -> bool:
        """Whether the claim is proved of the region, with other literals or none for one axis."""
        return self._can_fail(changed, instead) is False

    def _can_fail(self, changed: Axis | None, instead: Sequence[Literal]) -> bool | None:
        others = [literal for axis, own in self.literals.items() if axis is not changed for literal in own]
        return self.circuit.solve([-self.claim, *others, *instead], self.deadline)

    def drop_needless_axes(self) -> None:
        """It must follow a `holds` that succeeded."""
        self._keep_core()
        for axis in reversed(list(self.literals)):
            if axis in self.literals and axis not in self.fence and self.holds(axis):
                self._keep_core()

    def _keep_core(self) -> None:
        """Drops the axes that the last proof did not use."""
        core = self.circuit.core()
        self.literals = {axis: own for axis, own in self.literals.items() if not core.isdisjoint(own)}

    def grow(self, region: Region, axis: Axis, may_gain_blank: bool) -> Mask:
        mask = region[axis]
        outside = axis.filled & self.fence.get(axis, EVERY_CELL) & ~mask
        if axis.domain.numeric:
            mask = self._grow_range(region, axis, outside)
        else:
            mask |= self._admissible(axis, self.grouping(region, axis, outside))
        if may_gain_blank and axis.possible & axis.cells.blank & ~mask:
            mask |= self._admissible(axis, [axis.cells.blank])
        self.literals[axis] = axis.literals(mask)
        return mask

    def _admissible(self, axis: Axis, groups: list[Mask]) -> Mask:
        """Those of some groups of cells that the region can take in. Each counterexample rules out one."""
        left = {group: self.circuit.all(axis.literals(group)) for group in groups}
        question = axis.literals(sum(groups))
        while left and (can_fail := self._can_fail(axis, question)) is not False:
            if can_fail is None:
                return 0
            assignment = self.circuit.assignment()
            failing = next((group for group, literal in left.items() if literal in assignment), None)
            if failing is None:
                return 0
            question = [*question, -left.pop(failing)]
        return sum(left)

    def _grow_range(self, region: Region, axis: Axis, outside: Mask) -> Mask:
        mask = region[axis]
        numbers = mask & axis.cells.present
        below = outside & bit_range(0, highest_bit(numbers)) if numbers else outside
        downward = [lowest_bit(group) for group in reversed(self.grouping(region, axis, below))]
        above = outside & ~below if numbers else outside
        upward = [highest_bit(group) for group in self.grouping(region, axis, above)]
        if numbers:
            return self._stretch(axis, self._stretch(axis, mask, downward), upward)
        for end, inward in ((lowest_bit(above), upward), (highest_bit(below), downward)):
            if inward and self.holds(axis, axis.literals(1 << end)):  # a blank may be joined from either end
                return self._stretch(axis, mask | (1 << end), inward)
        return mask

    def _stretch(self, axis: Axis, mask: Mask, outward: list[int]) -> Mask:
        """The mask, taken as far along a row of numeric cells as it can go, by bisection."""

        def reaching(cell: int) -> Mask:
            ends = (mask & axis.cells.present) | (1 << cell)
            return bit_range(lowest_bit(ends), highest_bit(ends) + 1)

        def too_far(cell: int) -> bool:
            return not self.holds(axis, axis.literals(reaching(cell)))

        for at, cell in enumerate(outward[:_FIRST_STEPS]):
            if too_far(cell):
                return mask | reaching(outward[at - 1]) if at else mask
        gained = bisect_left(outward, True, min(_FIRST_STEPS, len(outward)), key=too_far)
        return mask | reaching(outward[gained - 1]) if gained else mask
