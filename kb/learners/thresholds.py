"""Thresholds that a person can read."""

import math
from decimal import Decimal
from functools import lru_cache

from kb.model import Domain, Kind
from kb.model.number import as_written
from kb.model.spelling import DAY, spell_number
from kb.tables.columns import Unit

_MOST_PLACES = 330  # more than the smallest float, 5e-324, has
_FEWEST_PLACES = -308  # rounding to this many or fewer could overflow
_ROUND_TIMES = (DAY, 3600, 1800, 900, 300, 60)  # in seconds


def readable_threshold(below: float, above: float, domain: Domain, unit: Unit | None = None) -> float:
    """A t with below <= t < above that is round for its kind of value."""
    if unit == "seconds" or domain.kind in (Kind.DATETIME, Kind.TIME):
        for step in _ROUND_TIMES:
            if below < (rounded := float(round((below / 2 + above / 2) / step) * step)) < above:
                return rounded
        if below % 60 == above % 60 == 0:  # a minute apart, where nobody counts seconds
            return below
    return in_unit(short_threshold(below, above, domain.whole), unit)


def in_unit(number: float, unit: Unit | None) -> float:
    """A constant for a rule: `15%` where the column held percentages."""
    if unit != "percent":
        return number
    return as_written(number, f"{Decimal(spell_number(number)).scaleb(2):f}%")


@lru_cache(maxsize=1 << 16)
def short_threshold(below: float, above: float, whole: bool = False) -> float:
    """The shortest decimal t near the midpoint with below <= t < above; a whole one for whole inputs."""
    # Each is divided first, so that the largest floats cannot overflow.
    middle = below / 2 + above / 2
    tolerance = above / 4 - below / 4  # t stays in the middle half of the gap
    if whole and above - below <= 2:
        return float(math.floor(middle)) if middle < above else below
    if tolerance <= 0:
        return below
    # Only one number with this few places can be within the tolerance, so no shorter one is passed over.
    fewest = -math.floor(math.log10(2 * tolerance)) - 1
    for places in range(fewest, _MOST_PLACES):
        rounded = round(middle, places) if places > _FEWEST_PLACES else 0.0
        if abs(rounded - middle) <= tolerance and below <= rounded < above:
            return rounded + 0.0  # never -0.0
        if rounded == middle:
            break
    return below
