"""Arithmetic on whole columns, in float64, that knows how far it can be trusted.

Amounts such as prices are `Ratios` of whole numbers, and stay exact. Numbers with many digits, and ratios
that outgrow a float, are `Estimates` with a bound on the error. NaN is missing, and a scalar is a constant.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kb.arrays import Floats
from kb.model.number import Ratio

ROOMY = 2**52  # whole numbers up to here add, multiply and floor-divide exactly
SLACK = 2.0**-51  # four times the relative error of one rounding
_DIGITS = 10**15  # a decimal with fewer digits is the shortest one for its float
_MOST_PLACES = 9
_SAMPLE = 200  # rows from which a column's decimal places are guessed
_TINY, _HUGE = 1e-100, 1e100  # with errors between these, no step can underflow or overflow


class Ratios(NamedTuple):
    top: Any  # whole numbers
    bottom: Any  # positive whole numbers; an int if all rows share it
    top_size: int  # no top is further from zero
    bottom_size: int

    @property
    def values(self) -> Any:
        """The nearest floats."""
        return self.top if self.bottom_size == 1 else self.top / self.bottom

    @property
    def short_decimals(self) -> bool:
        """Whether each of `values` stands for exactly its ratio."""
        if not isinstance(self.bottom, int):
            return False
        places = next((n for n in range(_MOST_PLACES + 1) if not 10**n % self.bottom), None)
        return places is not None and self.top_size * 10**places < _DIGITS * self.bottom


class Estimates(NamedTuple):
    values: Any
    errors: Any  # infinite where nothing is known, not even whether the row has a value


Amounts = Ratios | Estimates


def constant(ratio: Ratio | None) -> Amounts:
    if ratio is None:
        return Ratios(np.float64(np.nan), 1, 0, 1)
    top, bottom = (each // math.gcd(*ratio) for each in ratio)
    if max(abs(top), bottom) <= ROOMY:
        return Ratios(np.float64(top), bottom, abs(top), bottom)
    if abs(top.bit_length() - bottom.bit_length()) > math.log2(_HUGE):
        return Estimates(np.float64(0), np.float64(np.inf))
    return estimates(np.float64(top / bottom))


def decimals(numbers: Floats, whole: bool = False) -> Amounts:
    """Floats that stand for their shortest decimals. An infinite one is as a missing one."""
    size = size_of(numbers)
    if size == math.inf:
        return decimals(np.where(np.isinf(numbers), np.nan, numbers), whole)
    if whole and size < _DIGITS:
        return Ratios(numbers, 1, int(size), 1)
    untested = numbers[:: len(numbers) // _SAMPLE + 1]
    for scale in (10**places for places in range(_MOST_PLACES + 1) if size * 10**places < _DIGITS):
        if not _finer(untested, scale)[1].any():
            top, finer = _finer(numbers, scale)
            if not finer.any():
                return Ratios(top, scale, math.ceil(size * scale), scale)
            untested = numbers[finer]
    return estimates(numbers)


def _finer(numbers: Floats, scale: int) -> tuple[Floats, NDArray[np.bool_]]:
    """The numbers in whole units of 1/scale, and where that loses digits."""
    top = np.rint(numbers * scale if scale > 1 else numbers)
    return top, ((top / scale if scale > 1 else top) != numbers) & (numbers == numbers)


def size_of(numbers: Any) -> float:
    return float(max(np.fmax.reduce(numbers, None, initial=0), -np.fmin.reduce(numbers, None, initial=0)))


def estimates(values: Any, errors: Any = None) -> Estimates:
    """Values that have just been rounded to floats, and had these errors before."""
    bound = np.abs(values)
    bound *= SLACK
    if errors is not None:
        bound += errors * (1 + 4 * SLACK)
    # The bound is at least in proportion to the value, so it also tells which values are out of range.
    usual = (bound < _HUGE) & ((bound > _TINY) | (bound == 0) & (values == 0)) | (values != values)
    return unknown_at(~usual, Estimates(values, bound))


def unknown_at(rows: Any, amounts: Estimates) -> Estimates:
    if not rows.any():
        return amounts
    values, errors = estimated(amounts)
    return Estimates(np.where(rows, 0.0, values), np.where(rows, np.inf, errors))


def estimated(amounts: Amounts) -> Estimates:
    if isinstance(amounts, Estimates):
        return amounts
    values = amounts.values
    return Estimates(values, np.abs(values) * SLACK)


def taken(amounts: Amounts, rows: Any) -> Amounts:
    if isinstance(amounts, Estimates):
        return Estimates(amounts.values[rows], amounts.errors[rows])
    bottom = amounts.bottom if isinstance(amounts.bottom, int) else amounts.bottom[rows]
    return amounts._replace(top=amounts.top[rows], bottom=bottom)


def mapped(amounts: Amounts, change: Callable[[Any], Any]) -> Amounts:
    """With a change that moves no value further from zero or from another, such as dropping the sign."""
    if isinstance(amounts, Estimates):
        return amounts._replace(values=change(amounts.values))
    return amounts._replace(top=change(amounts.top))


def _aligned(left: Amounts, right: Amounts) -> tuple[Ratios, Ratios] | None:
    """Both over one denominator, if there is room for that and for their sum."""
    if isinstance(left, Estimates) or isinstance(right, Estimates):
        return None
    shared = _common_factor(left.bottom, right.bottom)
    left_size = left.top_size * (right.bottom_size // shared)
    right_size = right.top_size * (left.bottom_size // shared)
    bottom_size = left.bottom_size * right.bottom_size // shared
    if max(left_size + right_size, bottom_size) > ROOMY:
        return None
    to_left, to_right = _without(right.bottom, shared), _without(left.bottom, shared)
    bottom = _times(left.bottom, to_left)
    return (
        Ratios(_times(left.top, to_left), bottom, left_size, bottom_size),
        Ratios(_times(right.top, to_right), bottom, right_size, bottom_size),
    )


def _common_factor(first: Any, second: Any) -> int:
    return math.gcd(first, second) if isinstance(first, int) and isinstance(second, int) else 1


def _without(number: Any, factor: int) -> Any:
    return number if factor == 1 else number // factor


def _times(numbers: Any, factor: Any) -> Any:
    return numbers if isinstance(factor, int) and factor == 1 else numbers * factor


def added(left: Amounts, right: Amounts, add: Callable[[Any, Any], Any] = np.add) -> Amounts:
    """`add` may also subtract."""
    if pair := _aligned(left, right):
        first, second = pair
        return first._replace(top=add(first.top, second.top), top_size=first.top_size + second.top_size)
    (x, dx), (y, dy) = estimated(left), estimated(right)
    return estimates(add(x, y), dx + dy)


def chosen(left: Amounts, right: Amounts, choose: Callable[[Any, Any], Any]) -> Amounts:
    """`choose` gives one of its two arguments, or NaN."""
    if pair := _aligned(left, right):
        first, second = pair
        size = max(first.top_size, second.top_size)
        return first._replace(top=choose(first.top, second.top), top_size=size)
    (x, dx), (y, dy) = estimated(left), estimated(right)
    return Estimates(choose(x, y), np.fmax(dx, dy))


def first_present(first: Any, second: Any) -> Any:
    return np.where(first == first, first, second)


def multiplied(left: Amounts, right: Amounts) -> Amounts:
    if isinstance(left, Ratios) and isinstance(right, Ratios):
        left, right = _cancelled(left, right)
        right, left = _cancelled(right, left)
        sizes = left.top_size * right.top_size, left.bottom_size * right.bottom_size
        if max(sizes) <= ROOMY:
            top = left.top if np.ndim(right.top) == 0 and right.top == 1 else left.top * right.top
            return Ratios(top, _times(left.bottom, right.bottom), *sizes)
    (x, dx), (y, dy) = estimated(left), estimated(right)
    return estimates(x * y, np.abs(x) * dy + (np.abs(y) + dy) * dx)


def _cancelled(left: Ratios, right: Ratios) -> tuple[Ratios, Ratios]:
    """Two factors, without what a constant on the right shares with the left's denominator."""
    if (
        np.ndim(right.top)
        or not right.top_size
        or (shared := _common_factor(left.bottom, right.top_size)) == 1
    ):
        return left, right
    return (
        Ratios(left.top, left.bottom // shared, left.top_size, left.bottom // shared),
        Ratios(right.top / shared, right.bottom, right.top_size // shared, right.bottom_size),
    )


def divided(left: Amounts, right: Amounts) -> Amounts:
    if isinstance(right, Ratios):
        if np.ndim(right.top) == 0:
            divisor = int(right.top) if right.top_size else 0
            return multiplied(left, constant((right.bottom * divisor, divisor**2) if divisor else None))
        usable = np.abs(right.top) > 0
        top = np.where(usable, np.copysign(right.bottom, right.top), np.nan)
        bottom = np.where(usable, np.abs(right.top), 1.0)
        return multiplied(left, Ratios(top, bottom, right.bottom_size, max(right.top_size, 1)))
    (x, dx), (y, dy) = estimated(left), right
    least = np.abs(y) - dy
    small = least <= dy
    values = x / (np.where(small, np.nan, y) if small.any() else y)
    maybe_zero = small & (dy > 0) & (x == x)
    return unknown_at(maybe_zero, estimates(values, (dx + np.abs(values) * dy) / least))


def half_away(values: Any) -> Any:
    """Rounds to whole numbers. The difference is exact, as adding a half would not be."""
    whole = np.trunc(values)
    return whole + np.trunc(2 * (values - whole))
