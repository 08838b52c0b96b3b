"""Formulas in fractions, and the calendar by Python's own. It shares nothing with the engine."""

import math
import operator
from datetime import UTC, date, datetime, time, timedelta
from fractions import Fraction

from kb.model import CalendarCall, Call

OPS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
OPS |= {">=": operator.ge, "+": operator.add, "-": operator.sub, "*": operator.mul}
START = datetime(1970, 1, 1)
SECONDS = {"days": 86400, "hours": 3600, "minutes": 60}


def rounded(number, digits=0):
    step = Fraction(10) ** -int(digits)
    return (1 if number >= 0 else -1) * math.floor(abs(number) / step + Fraction(1, 2)) * step


FUNCTIONS = OPS | {
    "min": min,
    "max": max,
    "abs": abs,
    "floor": math.floor,
    "ceil": math.ceil,
    "round": rounded,
}
FUNCTIONS["/"] = lambda left, right: left / right if right else None


def within(days):
    try:
        START + timedelta(days=math.floor(days))
    except OverflowError:
        return None
    return days


FUNCTIONS["within"] = within


def exact(number):
    """A float stands for its shortest decimal."""
    return Fraction(repr(float(number))) if isinstance(number, float) else Fraction(int(number))


def read_moment(text, kind):
    """Days for a date, and seconds for the others."""
    if kind == "DATE":
        return Fraction((date.fromisoformat(text) - START.date()).days)
    moment = (
        datetime.combine(START, time.fromisoformat(text)) if kind == "TIME" else datetime.fromisoformat(text)
    )
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return Fraction((moment - START) // timedelta(seconds=1))


def calculate(expression, value_of, domains):
    if isinstance(expression, str):
        return value_of(expression)
    if not isinstance(expression, Call | CalendarCall):
        return exact(expression)
    values = [calculate(each, value_of, domains) for each in expression.arguments]
    if isinstance(expression, Call) and expression.function == "coalesce":
        return next((each for each in values if each is not None), None)
    if None in values:
        return None
    if isinstance(expression, Call):
        result = FUNCTIONS[expression.function](*values)
    else:
        units = [86400 if is_date(each, domains) else 1 for each in expression.arguments]
        moments = [
            START + timedelta(seconds=int(value * unit)) for value, unit in zip(values, units, strict=True)
        ]
        result = by_calendar(expression.name, *moments)
    return None if result is None else Fraction(result)


def is_date(expression, domains):
    """For an argument of a calendar function, which is a date or else counts seconds."""
    if isinstance(expression, Call):
        return any(is_date(each, domains) for each in expression.arguments)
    if isinstance(expression, str):
        return domains[expression].kind == "DATE"
    text = getattr(expression, "text", "")
    return is_date(text, domains) if text in domains else text.count("-") == 2 and ":" not in text


def by_calendar(name, start, end=None):
    if name == "time":
        return 3600 * start.hour + 60 * start.minute + start.second
    if end is None:
        return start.isoweekday() if name == "weekday" else getattr(start, name)
    if end < start:
        return -by_calendar(name, end, start)
    if name in SECONDS:
        return (end - start) // timedelta(seconds=SECONDS[name])
    months = 12 * (end.year - start.year) + end.month - start.month
    months -= (end.day, end.time()) < (start.day, start.time())
    return {"months": months, "years": months // 12}[name]
