"""Generalises one input to a box of inputs that all do the same, made as wide as it can be."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

from kb.analysis.prover.circuit import Circuit, Literal
from kb.analysis.prover.variables import Variable, within
from kb.analysis.regions.to_condition import mask_condition
from kb.engine.bitsets import Mask, bit_range, bits_of, bitset, highest_bit, lowest_bit
from kb.engine.cells import Cells
from kb.engine.spans import inhabited
from kb.model import Condition, Domain, all_of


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


def widen(
    circuit: Circuit, region: Region, claim: Literal, deadline: int, *, stay_unusual: bool = False
) -> Region | None:
    """Grows a region for as long as the claim holds throughout it. None if that is not proved at the start.

    Free variables count as able to do anything, so the result is always proved. With `stay_unusual`, a region
    that needs a blank, or failing that a new category, goes on needing it, and any other gains no blank.
    """
    widening = _Widening(circuit, region, claim, deadline)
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
            wide[axis] = widening.grow(axis, region[axis], may_gain_blanks)
    return wide


class _Widening:
    def __init__(self, circuit: Circuit, region: Region, claim: Literal, deadline: int) -> None:
        self.circuit = circuit
        self.claim = claim
        self.deadline = deadline
        self.literals = {axis: axis.literals(mask) for axis, mask in region.items()}  # of the region so far

    def holds(self, changed: Axis | None = None, instead: Sequence[Literal] = ()) -> bool:
        """Whether the claim is proved of the region, with other literals or none for one axis."""
        others = [literal for axis, own in self.literals.items() if axis is not changed for literal in own]
        return self.circuit.solve([-self.claim, *others, *instead], self.deadline) is False

    def drop_needless_axes(self) -> None:
        """It must follow a `holds` that succeeded."""
        self._keep_core()
        for axis in reversed(list(self.literals)):
            if axis in self.literals and self.holds(axis):
                self._keep_core()

    def _keep_core(self) -> None:
        """Drops the axes that the last proof did not use."""
        core = self.circuit.core()
        self.literals = {axis: own for axis, own in self.literals.items() if not core.isdisjoint(own)}

    def grow(self, axis: Axis, mask: Mask, may_gain_blank: bool) -> Mask:
        outside = list(bits_of(axis.filled & ~mask))
        if axis.domain.numeric:
            mask = self._grow_range(axis, mask, outside)
        else:
            mask |= self._admissible(axis, outside)
        if may_gain_blank and axis.possible & axis.cells.blank & ~mask:
            mask |= self._admissible(axis, [axis.cells.missing])
        self.literals[axis] = axis.literals(mask)
        return mask

    def _admissible(self, axis: Axis, cells: list[int]) -> Mask:
        """Those of some cells that the region can take in, found by halving."""
        mask = bitset(cells)
        if not mask or self.holds(axis, axis.literals(mask)):
            return mask
        if len(cells) == 1 or self.circuit.work.spent >= self.deadline:
            return 0
        half = len(cells) // 2
        return self._admissible(axis, cells[:half]) | self._admissible(axis, cells[half:])

    def _grow_range(self, axis: Axis, mask: Mask, outside: list[int]) -> Mask:
        if numbers := mask & axis.cells.present:
            split = bisect_left(outside, highest_bit(numbers))
            mask = self._stretch(axis, mask, outside[:split][::-1])
            return self._stretch(axis, mask, outside[split:])
        for from_end in (outside, outside[::-1]):  # a blank may be joined by the numbers at either end
            if from_end and self.holds(axis, axis.literals(1 << from_end[0])):
                return self._stretch(axis, mask | (1 << from_end[0]), from_end[1:])
        return mask

    def _stretch(self, axis: Axis, mask: Mask, outward: list[int]) -> Mask:
        """The mask, taken as far along a row of numeric cells as it can go, by bisection."""

        def reaching(cell: int) -> Mask:
            ends = (mask & axis.cells.present) | (1 << cell)
            return bit_range(lowest_bit(ends), highest_bit(ends) + 1)

        gained = bisect_left(
            outward, True, key=lambda cell: not self.holds(axis, axis.literals(reaching(cell)))
        )
        return mask | reaching(outward[gained - 1]) if gained else mask
