"""Plain values of a domain or a cell, to show in examples."""

from collections.abc import Iterable
from datetime import date
from decimal import ROUND_CEILING, Context, Decimal
from typing import assert_never

from kb.engine.cells import Cells
from kb.engine.spans import EVERY_NUMBER, Span, cell_span, clip, domain_span
from kb.model import Domain, Kind, Value
from kb.model.number import LARGEST, below, nearest_number
from kb.model.spelling import DAY, as_date, day_number, fold

_SOME_DAY = day_number(date(2020, 1, 1))  # for a date that nothing constrains
_NOON = DAY / 2
_EXACT = Context(prec=800, rounding=ROUND_CEILING)  # enough digits to hold any float
_MOST_PLACES = 400  # decimal places to try; the smallest float has 324


def accepted(domain: Domain) -> Domain:
    """The values that `run` accepts for an input: blanks, new categories and numbers out of range too."""
    match domain.kind:
        case Kind.NUMBER | Kind.INTEGER:
            return Domain(Kind.NUMBER, optional=True)
        case Kind.DATE | Kind.DATETIME | Kind.TIME:
            return Domain(domain.kind, optional=True, fractional=domain.fractional)
        case Kind.TEXT | Kind.SET:
            return Domain(Kind.TEXT, optional=True)
        case _:
            assert_never(domain.kind)


def any_value(domain: Domain) -> Value:
    """A plain value for an input that does not matter."""
    if domain.numeric:
        return round_value(domain_span(domain), domain)
    return domain.values[0] if domain.values else new_category(())


def value_in_cells(cells: Cells, first: int, last: int) -> Value:
    """A plain value of the declared domain from a run of cells."""
    domain = cells.domain
    if domain.numeric:
        return round_value(clip(cell_span(cells, first, last), domain) or (0.0, 0.0), domain)
    return new_category(cells.values) if first == cells.other else cells.values[first]


def new_category(known: Iterable[str]) -> str:
    """A value that cannot be taken for any known one."""
    taken, word = set(map(fold, known)), "other"
    while word in taken:
        word += "_"
    return word


def round_value(span: Span, domain: Domain, near: float | None = None) -> float:
    """A value that reads well, from a span that `clip` gave: close to `near`, or else to the span's end."""
    low, high = span
    if near is not None and low <= near <= high and not (domain.whole and near % 1):
        return near
    match domain.kind:
        case Kind.NUMBER | Kind.INTEGER:
            return _round_number(span, domain, near)
        case Kind.DATE:
            return _nearest_day(span, domain, near)
        case Kind.DATETIME | Kind.TIME:
            return _round_time(span, domain, near)
        case Kind.TEXT | Kind.SET:
            raise ValueError(f"{domain.kind} has no round values")
        case _:
            assert_never(domain.kind)


def _nearest_day(span: Span, domain: Domain, near: float | None) -> float:
    low, high = span
    if near is not None:
        return min(max(near, low), high)
    if span == (domain.low, domain.high):  # the ends of a declared range are seldom typical
        new_year = day_number(date(as_date((low + high) / 2).year, 1, 1))
        return max(new_year, low)
    if low > domain.scale.least:
        return low
    return high if high < domain.scale.most else _SOME_DAY


def _round_time(span: Span, domain: Domain, near: float | None) -> float:
    """On the hour if it can be, and else on the minute."""
    low, high = span
    if near is None:
        near = _NOON + (DAY * _SOME_DAY if domain.kind is Kind.DATETIME else 0)
    closest = min(max(near, low), high)
    for unit in (3600, 60):
        for value in (closest // unit * unit, -(-closest // unit) * unit):
            if low <= value <= high:
                return value
    return closest


def _round_number(span: Span, domain: Domain, near: float | None) -> float:
    """Rounds the low end up to ever more digits, until the result lies in the span."""
    low, high = span
    if span == EVERY_NUMBER:
        return 0.0
    if low == -LARGEST or (near is not None and near > high):  # start from the high end, by symmetry
        return 0 - round_value((-high, -low), domain, None if near is None else -near)
    threshold = min(low, below(low), key=lambda number: len(repr(number)))  # `x > 5` starts just above 5
    start = Decimal(repr(threshold)).normalize(_EXACT)
    # For `x > 75` the roundest number is 80. To stay near, keep the threshold's own precision: 76.
    coarsest = start.adjusted() if near is None else min(0, int(start.as_tuple().exponent))
    for exponent in range(coarsest, coarsest - _MOST_PLACES, -1):
        step = Decimal((0, (1,), exponent))
        multiple = start.quantize(step, context=_EXACT)
        for value in map(nearest_number, (multiple, _EXACT.add(multiple, step))):
            if low <= value <= high and not (domain.whole and value % 1):
                return value
    return low
