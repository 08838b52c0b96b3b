"""The functions that every formula comes down to, and what each gives, exactly.

The prover and the exports match on `Function`, to the last case. `kb.model.calendar` writes the functions of
dates and times in terms of these.
"""

from collections.abc import Callable
from datetime import date
from enum import StrEnum
from typing import NamedTuple, assert_never

from kb.model.number import Ratio
from kb.model.spelling import as_date, day_number

DAYS_IN_CALENDAR_MONTH = 31
FIRST_DAY, LAST_DAY = day_number(date.min), day_number(date.max)


class Signature(NamedTuple):
    apply: Callable[..., Ratio | None]  # to the ratios of arguments that are not missing; None is missing
    precedence: int  # of an operator, where a higher one binds tighter; 0 for `name(arguments)`
    commutative: bool
    keeps_whole: bool  # whole arguments give a whole result
    makes_whole: bool  # any arguments do


class Function(StrEnum):
    """Those that a rule file can name have their spelling. Apart from COALESCE, missing gives missing."""

    ADD = "+"
    SUBTRACT = "-"
    MULTIPLY = "*"
    DIVIDE = "/"  # missing for a divisor of 0
    MIN = "min"  # of two or more
    MAX = "max"
    COALESCE = "coalesce"  # the first of two or more that is not missing
    ABS = "abs"
    ROUND = "round"  # halves away from zero; a second argument is the digits, a whole constant
    FLOOR = "floor"
    CEIL = "ceil"
    # The calendar needs four more.
    TRUNCATE = "truncate"  # towards zero
    MODULO = "modulo"  # by a positive whole constant; the result is never negative
    # A date as (12 * year + month - 1) * 31 + day - 1. It rises with the date, and all its months are alike.
    CALENDAR = "calendar"
    # Its argument, if that is a day of the years 1 to 9999. The parser puts it around a date plus some days.
    WITHIN = "within"

    @property
    def signature(self) -> Signature:
        return _SIGNATURES[self]


def _add(left: Ratio, right: Ratio) -> Ratio:
    (a, b), (c, d) = left, right
    return (a + c, b) if b == d else (a * d + c * b, b * d)


def _subtract(left: Ratio, right: Ratio) -> Ratio:
    (a, b), (c, d) = left, right
    return (a - c, b) if b == d else (a * d - c * b, b * d)


def _multiply(left: Ratio, right: Ratio) -> Ratio:
    return left[0] * right[0], left[1] * right[1]


def _divide(left: Ratio, right: Ratio) -> Ratio | None:
    (a, b), (c, d) = left, right
    if not c:
        return None
    return (a * d, b * c) if c > 0 else (-a * d, -b * c)


def _least(least: Ratio, *others: Ratio) -> Ratio:
    for other in others:
        if other[0] * least[1] < least[0] * other[1]:
            least = other
    return least


def _greatest(greatest: Ratio, *others: Ratio) -> Ratio:
    for other in others:
        if other[0] * greatest[1] > greatest[0] * other[1]:
            greatest = other
    return greatest


def _first(*ratios: Ratio) -> Ratio:
    return ratios[0]


def _absolute(ratio: Ratio) -> Ratio:
    return abs(ratio[0]), ratio[1]


def _round(ratio: Ratio, digits: Ratio = (0, 1)) -> Ratio:
    (numerator, denominator), places = ratio, digits[0]
    finer, coarser = (10**places, 1) if places >= 0 else (1, 10**-places)
    steps = (2 * abs(numerator) * finer + denominator * coarser) // (2 * denominator * coarser)
    return (steps if numerator >= 0 else -steps) * coarser, finer


def _floor(ratio: Ratio) -> Ratio:
    return ratio[0] // ratio[1], 1


def _ceil(ratio: Ratio) -> Ratio:
    return -(-ratio[0] // ratio[1]), 1


def _truncate(ratio: Ratio) -> Ratio:
    return _floor(ratio) if ratio[0] >= 0 else _ceil(ratio)


def _modulo(ratio: Ratio, modulus: Ratio) -> Ratio:
    return ratio[0] % (modulus[0] * ratio[1]), ratio[1]


def _calendar(days: Ratio) -> Ratio:
    day = as_date(days[0] // days[1])
    return (12 * day.year + day.month - 1) * DAYS_IN_CALENDAR_MONTH + day.day - 1, 1


def _within(days: Ratio) -> Ratio | None:
    return days if FIRST_DAY <= days[0] // days[1] <= LAST_DAY else None


def _signature(function: Function) -> Signature:
    def operator(apply: Callable[..., Ratio | None], precedence: int, commutative: bool) -> Signature:
        return Signature(apply, precedence, commutative, keeps_whole=True, makes_whole=False)

    def named(
        apply: Callable[..., Ratio | None], commutative: bool = False, whole: bool = False
    ) -> Signature:
        return Signature(apply, 0, commutative, keeps_whole=True, makes_whole=whole)

    match function:
        case Function.ADD:
            return operator(_add, 1, commutative=True)
        case Function.SUBTRACT:
            return operator(_subtract, 1, commutative=False)
        case Function.MULTIPLY:
            return operator(_multiply, 2, commutative=True)
        case Function.DIVIDE:
            return operator(_divide, 2, commutative=False)._replace(keeps_whole=False)
        case Function.MIN:
            return named(_least, commutative=True)
        case Function.MAX:
            return named(_greatest, commutative=True)
        case Function.COALESCE:
            return named(_first)
        case Function.ABS:
            return named(_absolute)
        case Function.ROUND:
            return named(_round)
        case Function.FLOOR:
            return named(_floor, whole=True)
        case Function.CEIL:
            return named(_ceil, whole=True)
        case Function.TRUNCATE:
            return named(_truncate, whole=True)
        case Function.MODULO:
            return named(_modulo)
        case Function.CALENDAR:
            return named(_calendar, whole=True)
        case Function.WITHIN:
            return named(_within)
        case _:
            assert_never(function)


_SIGNATURES = {function: _signature(function) for function in Function}
