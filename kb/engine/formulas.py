"""Formulas for one record, made once into nested closures. They give what `exact_value` gives, sooner."""

import math
import operator
from collections.abc import Callable, Container, Mapping
from datetime import date
from typing import Any, assert_never

from kb.engine.keys import key
from kb.model import CalendarCall, Call, Expression, Function
from kb.model.expression import applied, exact_value, names_in
from kb.model.functions import DAYS_IN_CALENDAR_MONTH, FIRST_DAY, LAST_DAY
from kb.model.number import Ratio, number_of, ratio_of
from kb.model.spelling import as_date

Facts = Mapping[str, Any]
RatioWorker = Callable[[Facts], Ratio | None]
_EPOCH = as_date(0).toordinal()


def number_worker(formula: Expression, moments: Container[str] = ()) -> Callable[[Facts], float | None]:
    """`moments` are the names whose values are whole days or seconds within the calendar."""
    if isinstance(formula, CalendarCall) and (plain := _calendar_worker(formula, moments)):
        return plain
    work = ratio_worker(formula, moments)
    return lambda facts: None if (ratio := work(facts)) is None else number_of(ratio)


def ratio_worker(expression: Expression, moments: Container[str] = ()) -> RatioWorker:
    if isinstance(expression, str):
        return _named(key(expression))
    if not isinstance(expression, Call | CalendarCall) or not any(True for _ in names_in(expression)):
        ratio = _constant(expression)
        return lambda _: ratio
    if isinstance(expression, CalendarCall):
        if plain := _calendar_worker(expression, moments):
            return lambda facts: None if (number := plain(facts)) is None else (int(number), 1)
        expression = expression.meaning
    function, apply = expression.function, expression.function.signature.apply
    parts = [ratio_worker(each, moments) for each in expression.arguments]
    if function is Function.COALESCE or len(parts) > 2:
        return lambda facts: applied(function, [part(facts) for part in parts])
    first, last = parts[0], parts[-1]
    if len(parts) == 1:
        return lambda facts: (x := first(facts)) and apply(x)
    if not any(True for _ in names_in(expression.arguments[1])) and (fixed := last({})):
        return lambda facts: (x := first(facts)) and apply(x, fixed)
    return lambda facts: (x := first(facts)) and (y := last(facts)) and apply(x, y)


def _constant(expression: Expression) -> Ratio | None:
    """In lowest terms, since small integers are the quickest."""
    ratio = exact_value(expression, lambda _: None)
    return ratio and (ratio[0] // math.gcd(*ratio), ratio[1] // math.gcd(*ratio))


def _named(name: str) -> RatioWorker:
    def work(facts: Facts) -> Ratio | None:
        number = facts[name]
        if type(number) is float and -1e11 < number < 1e11:  # with its cents, it has under 15 digits
            if number.is_integer():
                return int(number), 1
            if (cents := round(number * 100)) / 100 == number:
                return cents, 100
        return None if number is None or abs(number) == math.inf else ratio_of(number)

    return work


def _calendar_worker(call: CalendarCall, moments: Container[str]) -> Callable[[Facts], float | None] | None:
    """On plain dates and times the calendar needs only small whole numbers, which floats hold exactly."""
    names = [key(each) for each in call.arguments if isinstance(each, str) and each in moments]
    if len(names) < len(call.arguments):
        return None
    work, first, last = _in_floats(call.meaning), names[0], names[-1]
    return lambda facts: None if facts[first] is None or facts[last] is None else work(facts) + 0.0


def _calendar_day(days: float) -> int:
    day = date.fromordinal(int(days) + _EPOCH) if FIRST_DAY <= days <= LAST_DAY else as_date(days)
    return (12 * day.year + day.month - 1) * DAYS_IN_CALENDAR_MONTH + day.day - 1


_IN_FLOATS: dict[Function, Callable[..., float]] = {
    Function.ADD: operator.add,
    Function.SUBTRACT: operator.sub,
    Function.MULTIPLY: operator.mul,
    Function.DIVIDE: operator.truediv,  # always rounded to a whole number next
    Function.MODULO: operator.mod,
    Function.FLOOR: math.floor,
    Function.TRUNCATE: math.trunc,
    Function.CALENDAR: _calendar_day,
}


def _in_floats(expression: Expression) -> Callable[[Facts], float]:
    match expression:
        case str():
            return operator.itemgetter(key(expression))
        case float() | int():
            return lambda _: expression
        case CalendarCall():
            return _in_floats(expression.meaning)
        case Call(function, arguments):
            apply, first, last = _IN_FLOATS[function], _in_floats(arguments[0]), arguments[-1]
            if len(arguments) == 1:
                return lambda facts: apply(first(facts))
            if isinstance(last, float):
                return lambda facts: apply(first(facts), last)
            second = _in_floats(last)
            return lambda facts: apply(first(facts), second(facts))
        case _:
            assert_never(expression)
