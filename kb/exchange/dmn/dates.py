"""FEEL's arithmetic on dates, as formulas that count whole days, months and years."""

import re
from collections.abc import Callable
from typing import NamedTuple

from kb.exchange.dmn.syntax import Syntax, function_of, parts, words
from kb.model import Call, Expression, Function, KbError, Kind, Operator
from kb.model.calendar import CalendarFunction, calendar_call

PERIOD = "years and months duration"
PARTS_OF_A_DATE = (CalendarFunction.YEAR, CalendarFunction.MONTH, CalendarFunction.WEEKDAY)

_DURATION = re.compile(r'"(-?)P(?:(\d{1,6})D|(?=\d)(?:(\d{1,4})Y)?(?:(\d{1,5})M)?)"')


class Duration(NamedTuple):
    """At most one is not zero."""

    days: int
    months: int


def duration_of(tree: Syntax) -> Duration | None:
    """If the tree is a constant such as `duration("P30D")` or `@"P1Y6M"`."""
    if function_of(tree) == "duration" and [each.data for each in parts(tree)] == ["literal"]:
        text = words(parts(tree)[0])[0]
    elif tree.data == "literal" and words(tree)[0].startswith(('@"P', '@"-P')):
        text = words(tree)[0][1:]
    else:
        return None
    if (found := _DURATION.fullmatch(text)) is None:
        raise KbError(f"the duration {text} cannot be kept: rules add whole days, months or years to a date")
    days, years, months = (int(found[1] + (digits or "0")) for digits in found.groups()[1:])
    return Duration(days, 12 * years + months)


def shift_of(tree: Syntax) -> Duration | None:
    """How far the tree moves its first part, if it adds or subtracts a duration."""
    if tree.data != "arithmetic" or words(tree)[0] not in "+-" or not (span := duration_of(parts(tree)[1])):
        return None
    return span if words(tree) == ["+"] else Duration(-span.days, -span.months)


def is_difference(tree: Syntax) -> bool:
    return tree.data == "arithmetic" and words(tree) == ["-"]


def moved(day: Expression, days: int) -> Expression:
    return Call(Function.ADD if days > 0 else Function.SUBTRACT, (day, float(abs(days)))) if days else day


def part_of(whole: Syntax, part: str, day: Callable[[Syntax], Expression]) -> Expression:
    """Such as `start.year` or `(end - start).days`. `day` translates a date."""
    if part in PARTS_OF_A_DATE:
        return _count(CalendarFunction(part), day(whole))
    if part == "days" and is_difference(whole):
        return _count(CalendarFunction.DAYS, *map(day, reversed(parts(whole))))
    if part == "years" and function_of(whole) == PERIOD and len(parts(whole)) == 2:
        return _count(CalendarFunction.YEARS, *map(day, parts(whole)))
    raise KbError(f"rules have nothing that gives what .{part} does here")


def against_months(
    day: Expression, op: Operator, start: Expression, months: int
) -> tuple[Expression, Operator, float]:
    """`day op start + months` as a bound on a count of whole months. `op` is no equality.

    FEEL takes 31 January plus a month to be the last of February, where rules complete that month on 1 March.
    """
    is_after = op in (">", ">=")
    # Each of the four says whether `day + ahead` is after the sum.
    ahead = 1 if op in (">=", "<") else 0
    if months < 0:
        return _count(CalendarFunction.MONTHS, moved(day, ahead), start), "<" if is_after else ">=", -months
    # One count or the other steps over the end of a short month.
    counts = (
        _count(CalendarFunction.MONTHS, start, moved(day, ahead - 1)),
        _count(CalendarFunction.MONTHS, moved(start, 1), moved(day, ahead)),
    )
    return Call(Function.MAX, counts), ">=" if is_after else "<", months


def _count(function: CalendarFunction, *days: Expression) -> Expression:
    return calendar_call(function, days, [Kind.DATE] * len(days))
