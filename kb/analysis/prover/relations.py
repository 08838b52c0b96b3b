"""What is not linear, told to Z3 a linear lemma at a time, where its model is wrong.

This is incremental linearisation (Cimatti, Griggio, Irfan, Roveri and Sebastiani, 2018). Z3's own nonlinear
solver can run for minutes without counting any work, so no limit on work would bound it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Context
from fractions import Fraction
from itertools import product as pairs_of

from kb.analysis.prover.steps import Curve, calendar_at
from kb.model.functions import DAYS_IN_CALENDAR_MONTH
from kb.model.spelling import as_date, day_number

Model = Callable[[str], Fraction]  # the value of a symbol

_DIGITS = (1, 2, 4, 8, 17)  # short numbers keep the solver quick
_FIRST_DAY, _LAST_DAY = int(day_number(date.min)), int(day_number(date.max))
# The calendar keeps this close to a straight line through 1 January 1970. 400 years have 146,097 days.
CALENDAR_SLOPE, CALENDAR_SLACK = Fraction(400 * 12 * DAYS_IN_CALENDAR_MONTH, 146_097), 4


def numeral(value: Fraction | int) -> str:
    size = f"{abs(value.numerator)}.0"
    if value.denominator != 1:
        size = f"(/ {size} {value.denominator}.0)"
    return f"(- {size})" if value < 0 else size


def shortened(value: Fraction, digits: int) -> Fraction:
    return Fraction(Context(prec=digits).divide(value.numerator, value.denominator))


@dataclass
class Multiplication:
    left: str
    right: str
    product: str
    left_points: list[Fraction]
    right_points: list[Fraction]
    whole: tuple[bool, bool]  # of each factor
    line: tuple[Fraction, Fraction] | None  # if right = slope * left + offset, those two

    def axioms(self, earlier: Sequence["Relation"]) -> list[str]:
        zero, one = Fraction(0), Fraction(1)
        points = [(each, zero) for each in (zero, one, -one, *self.left_points)]
        points += [(zero, each) for each in (one, -one, *self.right_points)]
        points += pairs_of(self.left_points[:2], self.right_points[:2])
        return [self._tangent(*point) for point in dict.fromkeys(points)]

    def holds(self, model: Model) -> bool:
        return model(self.left) * model(self.right) == model(self.product)

    def lemmas(self, model: Model, others: Sequence["Relation"]) -> Iterator[str]:
        x, y, product = model(self.left), model(self.right), model(self.product)
        for digits in _DIGITS:
            a, b = shortened(x, digits), shortened(y, digits)
            if _sign(product - (b * x + a * y - a * b)) != _sign((x - a) * (y - b)):
                yield self._tangent(a, b)
                break
        else:
            yield self._tangent(x, y)
        if self.line is not None:  # every value is a fraction, so none is the square root of 2
            roots = " ".join(f"(= {self.left} {numeral(root)})" for root in self._roots(product))
            yield f"(=> (= {self.product} {numeral(product)}) (or false {roots}))"
        for other in others:
            if isinstance(other, Multiplication) and other is not self:
                ours = self.left, self.right, self.product
                for theirs in (
                    (other.left, other.right, other.product),
                    (other.right, other.left, other.product),
                ):
                    yield from _monotonicity(ours, theirs, model)
                    yield from _monotonicity(theirs, ours, model)

    def pins(self, model: Model) -> Iterator[str]:
        """Conditions under which it is linear, and exact."""
        sides = (self.right, self.left, self.whole[1]), (self.left, self.right, self.whole[0])
        for root in self._roots(model(self.product)):
            yield f"(and (= {self.left} {numeral(root)}) (= {self.product} (* {numeral(root)} {self.right})))"
        for digits in (2, _DIGITS[-1]):
            for fixed, other, whole in sides:
                value = shortened(model(fixed), digits)
                constant = numeral(round(value) if whole else value)
                yield f"(and (= {fixed} {constant}) (= {self.product} (* {constant} {other})))"

    def _roots(self, product: Fraction) -> list[Fraction]:
        """Where both factors hang on one number: the fractions for the left that give this product."""
        if self.line is None:
            return []
        slope, offset = self.line
        square = offset**2 + 4 * slope * product
        root = Fraction(math.isqrt(max(square.numerator, 0)), math.isqrt(square.denominator))
        return [(sign * root - offset) / (2 * slope) for sign in (1, -1) if root**2 == square]

    def _tangent(self, a: Fraction, b: Fraction) -> str:
        """The product is off its tangent plane at (a, b) by (left - a) * (right - b), whose sign is known."""
        x, y = f"{self.left} {numeral(a)}", f"{self.right} {numeral(b)}"
        plane = (
            f"{self.product} (+ (* {numeral(b)} {self.left}) (* {numeral(a)} {self.right}) {numeral(-a * b)})"
        )
        return (
            f"(and (= (> {plane}) (or (and (> {x}) (> {y})) (and (< {x}) (< {y}))))"
            f" (= (< {plane}) (or (and (> {x}) (< {y})) (and (< {x}) (> {y})))))"
        )


def _sign(value: Fraction) -> int:
    return (value > 0) - (value < 0)


def _monotonicity(small: Sequence[str], large: Sequence[str], model: Model) -> Iterator[str]:
    """That smaller factors give a smaller product, if the model denies it."""

    def sizes(symbols: Sequence[str]) -> tuple[list[str], list[Fraction]]:
        first, second = (_sign(model(each)) or 1 for each in symbols[:2])
        signed = list(zip(symbols, (first, second, first * second), strict=True))
        return [s if sign > 0 else f"(- {s})" for s, sign in signed], [model(s) * sign for s, sign in signed]

    ((x1, y1, p1), (a1, b1, c1)), ((x2, y2, p2), (a2, b2, c2)) = sizes(small), sizes(large)
    if a1 <= a2 and b1 <= b2 and (c1 > c2 or (c1 == c2 and a1 * b1 < a2 * b2)):
        strictly = f"(or (and (< {x1} {x2}) (> {y2} 0.0)) (and (< {y1} {y2}) (> {x2} 0.0)))"
        in_order = f"(and (<= 0.0 {x1} {x2}) (<= 0.0 {y1} {y2}))"
        yield f"(=> {in_order} (ite {strictly} (< {p1} {p2}) (<= {p1} {p2})))"


@dataclass
class Rising:
    curve: Curve
    argument: str
    result: str
    result_points: list[Fraction]

    def axioms(self, earlier: Sequence["Relation"]) -> list[str]:
        axioms = [self._around(start) for value in self.result_points for start in self._starts(value)]
        for other in earlier:
            if isinstance(other, Rising) and other.curve.shape == self.curve.shape:
                axioms += [self._not_above(other), other._not_above(self)]
        return axioms

    def holds(self, model: Model) -> bool:
        return self.curve.at(int(model(self.argument))) == model(self.result)

    def lemmas(self, model: Model, others: Sequence["Relation"]) -> Iterator[str]:
        return map(self._around, self._arguments_near(model))

    def pins(self, model: Model) -> Iterator[str]:
        for argument in self._arguments_near(model):
            first, last = self._piece(argument)
            yield f"(and (<= {numeral(first)} {self.argument} {numeral(last)}) {self._around(argument)})"

    def _arguments_near(self, model: Model) -> list[int]:
        return [int(model(self.argument)), *self._starts(model(self.result))[:1]]

    def _starts(self, value: Fraction) -> list[int]:
        """Where the curve gets to a value, and past it."""
        return [self.curve.first_reaching(value), self.curve.first_reaching(value, strictly=True)]

    def _piece(self, argument: int) -> tuple[int, int]:
        """The ends of a stretch around an argument in which the curve rises by 1 at each step."""
        return argument, argument

    def _around(self, argument: int) -> str:
        (first, last), at, x, y = self._piece(argument), self.curve.at, self.argument, self.result
        return (
            f"(ite (<= {x} {numeral(first - 1)}) (<= {y} {numeral(at(first - 1))})"
            f" (ite (>= {x} {numeral(last + 1)}) (>= {y} {numeral(at(last + 1))})"
            f" (= {y} (+ {x} {numeral(at(first) - first)}))))"
        )

    def _not_above(self, other: "Rising") -> str:
        return f"(=> (<= {self.argument} {other.argument}) (<= {self.result} {other.result}))"


class Calendar(Rising):
    """Within a month it is linear. Before year 1 and after 9999, it is level."""

    def axioms(self, earlier: Sequence["Relation"]) -> list[str]:
        x, y, first, last = self.argument, self.result, numeral(_FIRST_DAY), numeral(_LAST_DAY)
        off_line = f"(- {y} (* {numeral(CALENDAR_SLOPE)} {x}) {numeral(calendar_at(0))})"
        return [
            f"(ite (< {x} {first}) (= {y} {numeral(calendar_at(_FIRST_DAY))})"
            f" (ite (> {x} {last}) (= {y} {numeral(calendar_at(_LAST_DAY))})"
            f" (<= {numeral(-CALENDAR_SLACK)} {off_line} {numeral(CALENDAR_SLACK)})))",
            *super().axioms(earlier),
        ]

    def _starts(self, value: Fraction) -> list[int]:
        year, month = divmod(math.floor(value) // DAYS_IN_CALENDAR_MONTH, 12)
        return [int(day_number(date(year, month + 1, 1)))]

    def _piece(self, argument: int) -> tuple[int, int]:
        if not _FIRST_DAY <= argument <= _LAST_DAY:
            return argument, argument
        first = argument - as_date(argument).day + 1
        in_next_month = first + DAYS_IN_CALENDAR_MONTH
        return first, _LAST_DAY if in_next_month > _LAST_DAY else in_next_month - as_date(in_next_month).day

    def _not_above(self, other: Rising) -> str:
        """It rises by 1 a day or more."""
        in_order = f"(<= {numeral(_FIRST_DAY)} {self.argument} {other.argument} {numeral(_LAST_DAY)})"
        steep = f"(<= (- {other.argument} {self.argument}) (- {other.result} {self.result}))"
        return f"(and {super()._not_above(other)} (=> {in_order} {steep}))"


Relation = Multiplication | Rising
