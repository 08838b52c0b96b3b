"""What a test means. A file's constants cut each name's values into a few cells that no test tells apart.

The engines, the prover and the exports all work on masks of these cells, so the meaning of a test, blanks
included, is written here and nowhere else.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple, assert_never

from kb.engine.bitsets import Mask, bit_range, bitset
from kb.model import Compare, Domain, Kind, Member, Missing, Operator, Test, Value, as_number
from kb.model.number import Rounded, above, excess
from kb.model.spelling import spell_number


class Truth(NamedTuple):
    """The cells where a test is true and those where it is false. In the others it is unknown."""

    true: Mask
    false: Mask

    def negated(self) -> "Truth":
        return Truth(self.false, self.true)


class Cells:
    """The cells of one name. The last cell is the missing value.

    Numbers: cell i holds cuts[i - 1] <= x < cuts[i]. `x <= t` cuts at the number just above t.
    Categories: cell i holds values[i], and the cell `other` holds every value not named.
    """

    def __init__(self, domain: Domain, used: Iterable[Test]) -> None:
        self.domain = domain
        comparisons = [pair for test in used for pair in _comparisons(test)]
        # Each cut with the test that it came from, as the lower bound of the cell above it.
        self.bounds: dict[float, tuple[Operator, float]] = {}
        self.values = domain.values
        if domain.numeric:
            for op, value in comparisons:
                number = as_number(value)
                if op not in ("<=", ">"):
                    self.bounds[number] = (">=", number)
                if op not in ("<", ">="):
                    self.bounds.setdefault(above(number), (">", number))
        else:
            self.values = tuple(dict.fromkeys([*domain.values, *(str(value) for _, value in comparisons)]))
        self.cuts = sorted(self.bounds)
        self.position = {value: cell for cell, value in enumerate(self.values)}
        self.other = len(self.values)
        self.missing = (len(self.cuts) if domain.numeric else self.other) + 1
        self.present: Mask = bit_range(0, self.missing)
        self.blank: Mask = 1 << self.missing
        self.everything: Mask = self.present | self.blank

    def cell(self, value: Value | None) -> int:
        if type(value) is float:
            return bisect_right(self.cuts, value)
        if value is None:
            return self.missing
        if isinstance(value, str):
            return self.position.get(value, self.other)
        if isinstance(value, Rounded):  # it may have been rounded onto a threshold, from either side
            if self.bounds.get(value) == (">=", value) and excess(value) < 0:
                return bisect_left(self.cuts, value)
            if self.bounds.get(above(value)) == (">", value) and excess(value) > 0:
                return bisect_right(self.cuts, above(value))
        return bisect_right(self.cuts, value)

    def truth(self, test: Test) -> Truth:
        match test:
            case Compare(_, op, value):
                true = self._compared(op, self.cell(value))
                return Truth(true, self.present & ~true)
            case Member(_, values, negated):
                listed = bitset(map(self.cell, values))
                truth = Truth(listed, self.present & ~listed)
            case Missing(_, negated):
                truth = Truth(self.blank, self.present)
            case _:
                assert_never(test)
        return truth.negated() if negated else truth

    def rounded(self, number: float) -> str:
        """A worked-out number to six digits, or to as many more as keep it on its side of every threshold."""
        for digits in range(6, 17):
            if self.cell(float(text := f"{number:.{digits}g}")) == self.cell(number):
                return text
        return spell_number(number)

    @property
    def undeclared(self) -> Mask:
        """The cells of values outside a declared set."""
        return bit_range(len(self.domain.values), self.missing) if self.domain.kind is Kind.SET else 0

    def _compared(self, op: Operator, cell: int) -> Mask:
        """The cells that compare so with a constant's. A value outside an ordered set has no place in it."""
        end = self.missing if self.domain.numeric else len(self.domain.values)
        match op:
            case "=":
                return 1 << cell
            case "!=":
                return self.present & ~(1 << cell)
            case "<":
                return bit_range(0, cell)
            case "<=":
                return bit_range(0, cell + 1)
            case ">":
                return bit_range(cell + 1, end)
            case ">=":
                return bit_range(cell, end)
            case _:
                assert_never(op)


def _comparisons(test: Test) -> Iterator[tuple[Operator, Value]]:
    """What the cells must be fine enough to tell."""
    match test:
        case Compare(_, op, value):
            yield op, value
        case Member(_, values):
            yield from (("=", value) for value in values)
        case Missing():
            return
        case _:
            assert_never(test)
