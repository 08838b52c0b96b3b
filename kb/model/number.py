"""The numbers that rules know: floats below 2^53, and exact integers from there on.

Past 2^53 a float cannot tell neighbouring whole numbers apart, and an account number must keep every digit.
Python compares an int with a float exactly, so the two make one number line. Never pass a number of a rule
or a record through `float()`.
"""

import math
import sys
from decimal import Decimal
from fractions import Fraction

LONG = 2**53
LARGEST = sys.float_info.max

Ratio = tuple[int, int]  # a numerator and a positive denominator; many times faster than a Fraction
# Millionths of a number below a thousand million have 15 digits, so they are its shortest decimal.
_MILLION, _SHORT = 10**6, 1e9
_MOST_BITS = 3322  # 1,000 digits; without a limit, a chain of squares would fill memory


def nearest_number(exact: int | Decimal | Fraction) -> float:
    """The number nearest to an exact value; infinite past the largest float."""
    if -LONG < exact < LONG:
        return float(exact) + 0.0  # adding zero turns -0 into 0
    if -LARGEST <= exact <= LARGEST:
        return round(exact)
    return math.inf if exact > 0 else -math.inf


def from_float(number: float) -> float:
    """A float stands for its shortest decimal: `1e23` is 10^23, though no float is."""
    if -LONG < number < LONG or not math.isfinite(number):
        return number
    return int(Decimal(repr(number)))


def fits_float(number: float) -> bool:
    """Whether a float can stand for the number."""
    return from_float(float(number)) == number or isinstance(number, float)


def above(number: float) -> float:
    """The next number up."""
    if -LONG <= number < LONG or abs(number) == math.inf:
        return math.nextafter(number, math.inf)
    return int(number) + 1


def below(number: float) -> float:
    return 0 - above(-number)


def ratio_of(number: float) -> Ratio:
    """The exact value that a finite number stands for: its shortest decimal, unless it is `Rounded`."""
    if isinstance(number, Rounded):
        return number.ratio
    if isinstance(number, int) or (number.is_integer() and -LONG < number < LONG):
        return int(number), 1
    if -_SHORT < number < _SHORT and (millionths := round(number * _MILLION)) / _MILLION == number:
        return millionths, _MILLION
    return Decimal(float.__repr__(number)).as_integer_ratio()


def number_of(ratio: Ratio) -> float | None:
    """The number nearest to an exact value, which it remembers. None past the largest float."""
    numerator, denominator = ratio
    try:
        nearest = numerator / denominator + 0.0
    except OverflowError:
        return None
    if -_SHORT < nearest < _SHORT and not numerator * _MILLION % denominator:
        return nearest
    common = math.gcd(numerator, denominator)
    numerator, denominator = numerator // common, denominator // common
    if not -LONG < nearest < LONG:
        nearest = round(Fraction(numerator, denominator))
    if denominator == 1 or denominator.bit_length() > _MOST_BITS:
        return nearest
    rounded = _RoundedFloat(nearest) if isinstance(nearest, float) else _RoundedInteger(nearest)
    rounded.ratio = numerator, denominator
    return rounded


def excess(number: float) -> int:
    """Positive, zero or negative, as the exact value is above, at or below the number's shortest decimal."""
    (a, b), (c, d) = ratio_of(number), ratio_of(number + 0)
    return a * d - c * b


class Rounded:
    """A worked-out number that remembers its exact value, such as 1/3. Adding 0 gives the plain number."""

    ratio: Ratio


class Written:
    """A constant as its author typed it, such as 3.10, 12% or the name of a LET. Printing keeps that."""

    text: str
    names: tuple[str, ...] = ()  # the LETs that `text` names


class _RoundedFloat(float, Rounded):
    pass


class _RoundedInteger(int, Rounded):
    pass


class _WrittenFloat(float, Written):
    pass


class _WrittenInteger(int, Written):
    pass


def as_written(number: float, text: str, names: tuple[str, ...] = ()) -> float:
    written = _WrittenFloat(number) if isinstance(number, float) else _WrittenInteger(number)
    written.text, written.names = text, names
    return written
