"""The functions of dates and times, written in terms of `Function`, so that nothing else need know them."""

from collections.abc import Sequence
from enum import StrEnum
from typing import assert_never

from kb.model.domain import Kind
from kb.model.expression import CalendarCall, Call, Expression
from kb.model.functions import DAYS_IN_CALENDAR_MONTH, Function
from kb.model.spelling import DAY

_CALENDAR_YEAR = 12 * DAYS_IN_CALENDAR_MONTH
_HOUR, _MINUTE = 3600, 60  # seconds
_FIRST_WEEKDAY = 3  # 1 January 1970 was a Thursday, three days after a Monday


class CalendarFunction(StrEnum):
    # Whole units completed from the first argument to the second; negative if the second is the earlier.
    YEARS = "years"
    MONTHS = "months"
    DAYS = "days"
    HOURS = "hours"
    MINUTES = "minutes"
    # A part of the one argument.
    YEAR = "year"
    MONTH = "month"
    WEEKDAY = "weekday"  # Monday is 1
    HOUR = "hour"
    TIME = "time"  # of day; the only one that gives no number

    @property
    def arity(self) -> int:
        return 2 if self.endswith("s") else 1

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """What its arguments may be, the usual kind first."""
        if self in (CalendarFunction.HOUR, CalendarFunction.TIME):
            return Kind.DATETIME, Kind.TIME
        if self in (CalendarFunction.HOURS, CalendarFunction.MINUTES):
            return Kind.DATETIME, Kind.DATE, Kind.TIME
        return Kind.DATE, Kind.DATETIME


def calendar_call(
    function: CalendarFunction, arguments: Sequence[Expression], kinds: Sequence[Kind]
) -> CalendarCall:
    return CalendarCall(
        function.value, tuple(arguments), _meaning(function, list(zip(arguments, kinds, strict=True)))
    )


_Typed = tuple[Expression, Kind]


def _meaning(function: CalendarFunction, arguments: Sequence[_Typed]) -> Call:
    first = arguments[0]
    match function:
        case CalendarFunction.YEARS:
            return _completed(arguments, _CALENDAR_YEAR * DAY, by_calendar=True)
        case CalendarFunction.MONTHS:
            return _completed(arguments, DAYS_IN_CALENDAR_MONTH * DAY, by_calendar=True)
        case CalendarFunction.DAYS:
            return _completed(arguments, DAY)
        case CalendarFunction.HOURS:
            return _completed(arguments, _HOUR)
        case CalendarFunction.MINUTES:
            return _completed(arguments, _MINUTE)
        case CalendarFunction.YEAR:
            return _quotient(_call(Function.CALENDAR, _day(*first)), _CALENDAR_YEAR)
        case CalendarFunction.MONTH:
            months = _quotient(_call(Function.CALENDAR, _day(*first)), DAYS_IN_CALENDAR_MONTH)
            return _call(Function.ADD, _call(Function.MODULO, months, 12), 1)
        case CalendarFunction.WEEKDAY:
            since_monday = _call(Function.ADD, _call(Function.FLOOR, _day(*first)), _FIRST_WEEKDAY)
            return _call(Function.ADD, _call(Function.MODULO, since_monday, 7), 1)
        case CalendarFunction.HOUR:
            return _quotient(_call(Function.MODULO, first[0], DAY), _HOUR)
        case CalendarFunction.TIME:
            return _call(Function.MODULO, first[0], DAY)
        case _:
            assert_never(function)


def _completed(arguments: Sequence[_Typed], seconds: int, by_calendar: bool = False) -> Call:
    """How many whole units of so many seconds lie between two arguments. A date is its midnight."""
    in_days = seconds >= DAY and all(kind is Kind.DATE for _, kind in arguments)

    def position(argument: Expression, kind: Kind) -> Expression:
        if kind is not Kind.DATE and not by_calendar:
            return argument
        day = _call(Function.CALENDAR, _day(argument, kind)) if by_calendar else argument
        if in_days:
            return day
        midnight = _call(Function.MULTIPLY, day, DAY)
        return (
            midnight
            if kind is Kind.DATE
            else _call(Function.ADD, midnight, _call(Function.MODULO, argument, DAY))
        )

    start, end = (position(*each) for each in arguments)
    between, unit = _call(Function.SUBTRACT, end, start), seconds // DAY if in_days else seconds
    return _call(Function.TRUNCATE, between if unit == 1 else _call(Function.DIVIDE, between, unit))


def _day(argument: Expression, kind: Kind) -> Expression:
    return argument if kind is Kind.DATE else _quotient(argument, DAY)


def _quotient(dividend: Expression, divisor: int) -> Call:
    return _call(Function.FLOOR, _call(Function.DIVIDE, dividend, divisor))


def _call(function: Function, *arguments: Expression) -> Call:
    return Call(function, tuple(float(each) if type(each) is int else each for each in arguments))
