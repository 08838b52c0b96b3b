"""How each database must be given a number so that it reads exactly that double."""

import math
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

from kb.model.number import LONG
from kb.model.spelling import spell_number

_MANTISSA_BITS = 53
_EXACT_PLACES = 15  # a power of ten up to 10^15 is below 2^53, so SQLite reads it exactly
_SHIFT = 62  # 2^62 is the largest power of two that is a 64-bit integer


class Numerals(NamedTuple):
    compared: Callable[[float], str]  # a constant that stands beside a double, and takes its type
    exact: Callable[[float], str]  # one that is a double by itself
    approximate: Callable[[float], str]  # the same, where its last bit does not matter


def _with_exponent(number: float) -> str:
    """Without an exponent it would be a decimal."""
    spelled = spell_number(float(number))
    return spelled if "e" in spelled else f"{spelled}e0"


def _with_suffix(number: float) -> str:
    return f"{spell_number(float(number))}d"


def _cast(number: float) -> str:
    return f"CAST({spell_number(number)} AS DOUBLE PRECISION)"


def _from_whole_numbers(number: float) -> str:
    """SQLite can misread a decimal by its last bit, but it multiplies and divides whole numbers correctly."""
    number = float(number)
    decimal = Decimal(repr(number))
    places = max(0, -int(decimal.as_tuple().exponent))
    digits = int(decimal.scaleb(places))
    if abs(digits) < LONG and places <= _EXACT_PLACES:
        return repr(number) if decimal == number else f"({digits} / {10**places}.0)"
    fraction, exponent = math.frexp(number)
    mantissa, power = int(fraction * 2**_MANTISSA_BITS), exponent - _MANTISSA_BITS
    full_shifts, last_shift = divmod(abs(power), _SHIFT)
    factors = [str(2**shift) for shift in [_SHIFT] * full_shifts + [last_shift]]
    operator = " * " if power > 0 else " / "
    return f"({operator.join([f'CAST({mantissa} AS REAL)', *factors])})"


WITH_EXPONENT = Numerals(compared=_with_exponent, exact=_with_exponent, approximate=_with_exponent)
WITH_SUFFIX = Numerals(compared=_with_suffix, exact=_with_suffix, approximate=_with_suffix)
WITH_CAST = Numerals(compared=spell_number, exact=_cast, approximate=_cast)
FROM_WHOLE_NUMBERS = Numerals(compared=_from_whole_numbers, exact=_from_whole_numbers, approximate=repr)
