"""A name's value as literals. They are made when first asked for and belong to no one file."""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from kb.analysis.prover.circuit import NO, YES, Assignment, Circuit, Literal
from kb.analysis.regions.examples import new_category, round_value
from kb.engine.bitsets import Mask, bits_of, has_bit, run_edges
from kb.engine.cells import Cells
from kb.engine.outcome import Listed
from kb.engine.spans import Span, clip, domain_span, inhabited
from kb.model import Domain, Kind, Value, is_number
from kb.model.number import LARGEST, Rounded, above, below, excess, ratio_of

# The values that something can have, with None for missing, and for each the literal that says it does.
Values = dict[Value | None, Literal]


def exact(number: float) -> Fraction:
    return Fraction(*ratio_of(number))


class Threshold(NamedTuple):
    """What a bound means exactly. A formula can land between two floats, so `> t` is not `>= above(t)`."""

    value: Fraction
    strict: bool

    def met_by(self, number: Fraction) -> bool:
        return number > self.value if self.strict else number >= self.value


class Number:
    """A number or date in the order encoding: a literal for each bound `x >= cut`, implying those below."""

    def __init__(
        self,
        circuit: Circuit,
        domain: Domain,
        missing: Literal | None = None,
        tie: Callable[[Threshold], Literal] | None = None,
    ) -> None:
        """`tie` gives the gate that says whether it reaches a threshold, if gates can work it out."""
        self.tie = tie
        self.circuit = circuit
        self.domain = domain
        if missing is None:
            missing = circuit.fresh() if domain.optional else NO
        self.missing = missing
        self.whole = domain.whole
        self.lowest, self.highest = domain_span(domain)
        self._cuts = [self.lowest]  # in rising order
        self._bounds = [-missing]  # for each cut; a blank meets none
        self._strict: set[float] = set()  # the cuts that stand for `> below(cut)`

    def at_least(self, cut: float, strict: bool = False) -> Literal:
        if cut > self.highest:
            return NO
        if self.whole:
            cut = -(-cut // 1)  # the ceiling
        at = bisect_left(self._cuts, cut)
        if at == 0 or (at < len(self._cuts) and self._cuts[at] == cut):
            return self._bounds[at]
        bound = self.circuit.fresh()
        self.circuit.imply([-bound, self._bounds[at - 1]])
        if at < len(self._cuts):
            self.circuit.imply([bound, -self._bounds[at]])
        self._cuts.insert(at, cut)
        self._bounds.insert(at, bound)
        self.circuit.bounds[bound] = self, cut
        if strict and not self.whole:
            self._strict.add(cut)
        if self.tie is not None:
            gate = self.circuit.all([-self.missing, self.tie(self.threshold(cut))])
            self.circuit.imply([-bound, gate])
            self.circuit.imply([bound, -gate])
        return bound

    def threshold(self, cut: float) -> Threshold:
        strict = cut in self._strict
        return Threshold(exact(below(cut) if strict else cut), strict)

    @property
    def bounds(self) -> dict[float, Literal]:
        """The literals made so far, by their cuts."""
        return dict(zip(self._cuts, self._bounds, strict=True))

    def at_most(self, limit: float) -> Literal:
        """This holds for a blank too."""
        return -self.at_least(above(limit), strict=True)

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
        if cell == cells.missing:
            return NO
        cut = cells.cuts[cell - 1]
        return self.at_least(cut, strict=cells.bounds[cut][0] == ">")

    def span(self, assignment: Assignment) -> Span | None:
        """The numbers that fit an assignment; None for a blank."""
        if self.missing in assignment:
            return None
        first_unmet = bisect_left(self._bounds, True, key=lambda bound: bound not in assignment)
        high = below(self._cuts[first_unmet]) if first_unmet < len(self._cuts) else self.highest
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
        if isinstance(value, Rounded) and (off := excess(value)):  # it may have been rounded past a cut
            if (
                off < 0
                and first_unmet > 1
                and self._cuts[first_unmet - 1] == value
                and value not in self._strict
            ):
                first_unmet -= 1
            elif off > 0 and above(value) in self._strict:
                first_unmet += 1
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


Item = tuple[Literal, str]  # a word, and that a list has it at this place


class Listing(Category):
    """A list. Rules ask only whether it is missing.

    If it is `opaque`, its items are not its words, but all that those depend on.
    """

    def __init__(
        self, circuit: Circuit, items: Sequence[Item], missing: Literal, opaque: bool = False
    ) -> None:
        super().__init__(circuit, Domain(Kind.TEXT, optional=True), {None: missing})
        self.closed = False
        self.items = items
        self.opaque = opaque

    def equals(self, value: Value | None) -> Literal:
        if not isinstance(value, Listed):
            return self.literals.get(value, NO)
        assert not self.opaque
        same = same_items(self.circuit, self.items, [(YES, word) for word in value.items])
        return self.circuit.all([-self.missing, same])

    def pinned(self, value: Value | None) -> list[Literal]:
        return [self.missing if value is None else -self.missing]


def same_items(circuit: Circuit, first: Sequence[Item], second: Sequence[Item]) -> Literal:
    """That two lists come to the same words, in the same order."""
    ours, theirs = ([item for item in items if item[0] != NO] for items in (first, second))
    for _ in range(2):  # what they share at either end makes no difference
        while ours and theirs and ours[-1] == theirs[-1]:
            del ours[-1], theirs[-1]
        ours, theirs = ours[::-1], theirs[::-1]
    # For each j, that our items so far say the same as the first j of theirs.
    same = circuit.none_before([literal for literal, _ in theirs])
    for has, word in ours:
        row = [circuit.all([-has, same[0]])]
        for j, (they_have, their_word) in enumerate(theirs):
            matched = circuit.choose(they_have, same[j] if word == their_word else NO, row[j])
            row.append(circuit.choose(has, matched, same[j + 1]))
        same = row
    return same[-1]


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
    if isinstance(variable, Listing):  # no test tells one list from another
        sides = (cells.present, -variable.missing), (cells.blank, variable.missing)
        return [variable.circuit.any([literal for side, literal in sides if mask & side])]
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
