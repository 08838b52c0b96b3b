"""The few kinds of step that all arithmetic comes down to, and the interval in which each result lies.

A missing number has some value all the same, which nothing reads. So a step need not speak of blanks.
"""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import product
from typing import assert_never

from kb.analysis.prover.circuit import YES, Literal
from kb.analysis.prover.variables import Number, exact
from kb.model import Function
from kb.model.number import LARGEST

Addend = tuple[Literal, Number | None]  # a number, or None for 1, that counts only where the literal holds
ONE: Addend = (YES, None)
Interval = tuple[Fraction | float, Fraction | float]  # a float is an infinity
Intervals = Callable[[Number | Fraction | None], Interval]
_UNBOUNDED: Interval = (-math.inf, math.inf)


@dataclass(frozen=True, slots=True)
class Sum:
    terms: tuple[tuple[Addend, Fraction], ...]  # each with its coefficient

    @property
    def is_tally(self) -> bool:
        """Whether it adds up only constants."""
        return all(number is None for (_, number), _ in self.terms)


@dataclass(frozen=True, slots=True)
class Product:
    left: Number
    right: Number


@dataclass(frozen=True, slots=True)
class Quotient:
    dividend: Number
    divisor: Number


@dataclass(frozen=True, slots=True)
class Floor:
    argument: Number


@dataclass(frozen=True, slots=True)
class Choice:
    cases: tuple[tuple[Literal, Number | Fraction | None], ...]  # at most one holds; None is any number


@dataclass(frozen=True, slots=True)
class Curve:
    """A function of a whole number that never falls, and is known only by calling it."""

    argument: Number
    shape: Hashable  # equal for equal functions
    at: Callable[[int], Fraction] = field(compare=False)

    def first_reaching(self, value: Fraction, strictly: bool = False) -> int:
        """The least argument that gets to a value, or past it. If none does, one more than the greatest."""
        low, high = (int(end) for end in interval_of(self.argument))
        while low <= high:
            middle = (low + high) // 2
            if self.at(middle) > value or (self.at(middle) == value and not strictly):
                high = middle - 1
            else:
                low = middle + 1
        return low


Step = Sum | Product | Quotient | Floor | Choice | Curve


def calendar_at(day: int) -> Fraction:
    ratio = Function.CALENDAR.signature.apply((day, 1))
    assert ratio is not None
    return Fraction(*ratio)


def interval_of(number: Number | Fraction | None) -> Interval:
    if not isinstance(number, Number):
        return _UNBOUNDED if number is None else (number, number)
    low, high = number.lowest, number.highest
    return -math.inf if low <= -LARGEST else exact(low), math.inf if high >= LARGEST else exact(high)


def result_interval(step: Step, interval: Intervals = interval_of) -> Interval:
    match step:
        case Sum(terms):
            parts = [_addend_interval(addend, coefficient, interval) for addend, coefficient in terms]
            return _total([low for low, _ in parts]), _total([high for _, high in parts])
        case Product(left, right):
            low, high = _times(interval(left), interval(right))
            return max(low, Fraction(0)) if left is right else low, high
        case Quotient(dividend, divisor):
            low, high = interval(divisor)
            if low <= 0 <= high:
                return _UNBOUNDED
            return _times(interval(dividend), (_inverse(high), _inverse(low)))
        case Floor(argument):
            low, high = (end if isinstance(end, float) else Fraction(end // 1) for end in interval(argument))
            return low, high
        case Choice(cases):
            ends = [end for _, value in cases for end in interval(value)] or [Fraction(0)]
            return min(ends), max(ends)
        case Curve(argument):
            low, high = (step.at(int(max(-LARGEST, min(end, LARGEST)))) for end in interval(argument))
            return low, high
        case _:
            assert_never(step)


def is_whole(step: Step) -> bool:
    def whole(value: Number | Fraction | None) -> bool:
        return value.whole if isinstance(value, Number) else value is not None and value.denominator == 1

    match step:
        case Sum(terms):
            return all(whole(factor) and (number is None or number.whole) for (_, number), factor in terms)
        case Product(left, right):
            return left.whole and right.whole
        case Quotient():
            return False
        case Floor():
            return True
        case Choice(cases):
            return all(whole(value) for _, value in cases)
        case Curve():
            return step.shape is Function.CALENDAR
        case _:
            assert_never(step)


def _addend_interval(addend: Addend, coefficient: Fraction, interval: Intervals) -> Interval:
    literal, number = addend
    low, high = _times(interval(number or Fraction(1)), (coefficient, coefficient))
    return (low, high) if literal == YES else (min(low, Fraction(0)), max(high, Fraction(0)))


def _total(ends: list[Fraction | float]) -> Fraction | float:
    infinite = [end for end in ends if isinstance(end, float)]
    return infinite[0] if infinite else sum(ends, Fraction(0))


def _times(first: Interval, second: Interval) -> Interval:
    def corner(one: Fraction | float, other: Fraction | float) -> Fraction | float:
        if isinstance(one, float) or isinstance(other, float):
            return Fraction(0) if 0 in (one, other) else math.inf if (one > 0) == (other > 0) else -math.inf
        return one * other

    corners = [corner(*pair) for pair in product(first, second)]
    return min(corners), max(corners)


def _inverse(end: Fraction | float) -> Fraction:
    return Fraction(0) if isinstance(end, float) else 1 / end
