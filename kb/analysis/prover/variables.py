"""A name's value as literals. They are made when first asked for and belong to no one file."""

import math
from bisect import bisect_left
from collections.abc import Mapping

from kb.analysis.prover.circuit import NO, YES, Assignment, Circuit, Literal
from kb.analysis.regions.examples import new_category, round_value
from kb.engine.bitsets import Mask, bits_of, has_bit, run_edges
from kb.engine.cells import Cells
from kb.engine.spans import Span, clip, domain_span, inhabited
from kb.model import Domain, Kind, Value, is_number
from kb.model.number import LARGEST, above, below

# The values that something can have, with None for missing, and for each the literal that says it does.
Values = dict[Value | None, Literal]


class Number:
    """A number or date in the order encoding: a literal for each bound `x >= cut`, implying those below."""

    def __init__(self, circuit: Circuit, domain: Domain, missing: Literal | None = None) -> None:
        self.circuit = circuit
        self.domain = domain
        if missing is None:
            missing = circuit.fresh() if domain.optional else NO
        self.missing = missing
        self.whole = domain.whole
        lowest, self._highest = domain_span(domain)
        self._cuts = [lowest]  # in rising order
        self._bounds = [-missing]  # for each cut; a blank meets none

    def at_least(self, cut: float) -> Literal:
        if cut > self._highest:
            return NO
        if self.whole:
            cut = -(-cut // 1)  # the ceiling
        at = bisect_left(self._cuts, cut)
        if at == 0 or (at < len(self._cuts) and self._cuts[at] == cut):
            return self._bounds[at]
        bound = self.circuit.fresh()
        self.circuit.require([-bound, self._bounds[at - 1]])
        if at < len(self._cuts):
            self.circuit.require([bound, -self._bounds[at]])
        self._cuts.insert(at, cut)
        self._bounds.insert(at, bound)
        return bound

    def at_most(self, limit: float) -> Literal:
        """This holds for a blank too."""
        return -self.at_least(above(limit))

    def equals(self, value: Value | None) -> Literal:
        if value is None:
            return self.missing
        if isinstance(value, str):  # another file reads this input as categories
            number = self.domain.scale.read_constant(value)
            return NO if number is None or self.domain.spell(number) != value else self.equals(number)
        return self.circuit.all([self.at_least(value), self.at_most(value)])

    def within(self, cells: Cells, mask: Mask) -> list[Literal]:
        """Literals that all hold exactly when the value lies in the mask."""
        if mask & cells.blank and self.missing != NO:
            return [-self.circuit.all(self.within(cells, cells.everything & ~mask))]
        edges = [self._from_cell(cells, cell) for cell in run_edges(mask & cells.present)]
        if len(edges) == 2:  # one run needs no gate
            return [edges[0], -edges[1]]
        runs = zip(edges[::2], edges[1::2], strict=True)
        return [self.circuit.any([self.circuit.all([start, -stop]) for start, stop in runs])]

    def _from_cell(self, cells: Cells, cell: int) -> Literal:
        """That the value is a number in this cell or a higher one."""
        if cell == 0:
            return -self.missing
        return NO if cell == cells.missing else self.at_least(cells.cuts[cell - 1])

    def span(self, assignment: Assignment) -> Span | None:
        """The numbers that fit an assignment; None for a blank."""
        if self.missing in assignment:
            return None
        first_unmet = bisect_left(self._bounds, True, key=lambda bound: bound not in assignment)
        high = below(self._cuts[first_unmet]) if first_unmet < len(self._cuts) else self._highest
        return self._cuts[first_unmet - 1], high // 1 if self.whole else high

    def any_value(self, assignment: Assignment) -> Value | None:
        """A value that fits an assignment, round or not."""
        span = self.span(assignment)
        return None if span is None else span[0]

    def example_value(self, assignment: Assignment, declared: Domain, near: Value | None) -> Value | None:
        """A value that fits an assignment: `near` itself, or a round one, if possible a declared one."""
        span = self.span(assignment)
        if span is None:
            return None
        near = near if is_number(near) else None
        if near is not None and self._holds(span, near):
            return near
        if declared.numeric and (declared_part := clip(span, declared)):
            return round_value(declared_part, declared, near)
        return round_value(span, self.domain, near)

    def _holds(self, span: Span, number: float) -> bool:
        if math.isinf(number):  # a record may have one; no test tells it from the largest number
            return math.copysign(LARGEST, number) in span
        return span[0] <= number <= span[1] and not (self.whole and number % 1)

    def pinned(self, value: Value | None) -> list[Literal]:
        """The existing literals that fix the value as closely as any question can tell."""
        if value is None or isinstance(value, str):
            return [self.missing]
        first_unmet = max(1, bisect_left(self._cuts, above(value)))
        if first_unmet == len(self._cuts):
            return [self._bounds[-1]]
        return [self._bounds[first_unmet - 1], -self._bounds[first_unmet]]


class Category:
    """A category: a literal for each value asked about, None among them. At most one holds.

    If none does, the value is one that nobody has named. `given` lists all the values, with their literals.
    """

    def __init__(self, circuit: Circuit, domain: Domain, given: Values | None = None) -> None:
        self.circuit = circuit
        self.domain = domain
        self.literals: Values = dict(given or {})
        self.closed = given is not None  # it has no value but those in `literals`
        self._any_named = NO
        if not domain.optional:
            self.literals[None] = NO
        self.missing = self.equals(None)
        if domain.kind is Kind.SET and not self.closed:
            circuit.require([self.missing, *map(self.equals, domain.values)])
            self.closed = True

    def equals(self, value: Value | None) -> Literal:
        literal = self.literals.get(value)
        if literal is None:
            if self.closed:
                return NO
            literal = self.literals[value] = self.circuit.fresh()
            self.circuit.require([-literal, -self._any_named])
            self._any_named = self.circuit.any([self._any_named, literal])
        return literal

    def any_value(self, assignment: Assignment) -> Value | None:
        return self.example_value(assignment, self.domain, None)

    def example_value(self, assignment: Assignment, declared: Domain, near: Value | None) -> Value | None:
        """The value that an assignment names, or else an unnamed one: `near` or a declared one if it can."""
        for value, literal in self.literals.items():
            if literal in assignment:
                return value
        for value in (near, *declared.values):
            if value is not None and value not in self.literals:
                return value
        return new_category(str(value) for value in self.literals)

    def pinned(self, value: Value | None) -> list[Literal]:
        """The existing literals that fix the value as closely as any question can tell."""
        if value in self.literals:
            return [self.literals[value]]
        return [NO if self.closed else -self._any_named]


Variable = Number | Category


def within(
    variable: Variable, cells: Cells, mask: Mask, aliases: Mapping[str, int] | None = None
) -> list[Literal]:
    """Literals that all hold exactly when the variable lies in the mask.

    `aliases` gives the cell of each further spelling that the file reads as one of its own, or as a blank.
    """
    if mask == cells.everything:
        return [YES]
    if isinstance(variable, Number) and cells.domain.numeric:
        return variable.within(cells, mask)
    if isinstance(variable, Category) and variable.closed:
        # The shorter side is listed, so that masks which hold the same values get one gate.
        possible = inhabited(cells, variable.domain)
        inverted = 2 * (mask & possible).bit_count() > possible.bit_count()
    else:
        # The cell `other` has no literal, so the side without it is listed.
        possible, inverted = cells.everything, has_bit(mask, cells.other)
    listed = possible & (~mask if inverted else mask)
    values = [None if cell == cells.missing else cells.values[cell] for cell in bits_of(listed)]
    values += [word for word, cell in (aliases or {}).items() if has_bit(listed, cell)]
    is_listed = variable.circuit.any([variable.equals(value) for value in values])
    return [-is_listed if inverted else is_listed]
