"""Arithmetic. A number is a constant, as a date or a time is too, and a str is a name."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from kb.model.domain import Value, is_number
from kb.model.functions import Function
from kb.model.number import Ratio, ratio_of


@dataclass(frozen=True, slots=True)
class Call:
    function: Function
    arguments: tuple["Expression", ...]


@dataclass(frozen=True, slots=True)
class CalendarCall:
    """Such as `years(born, start)`. Only the printer needs more than its `meaning`."""

    name: str
    arguments: tuple["Expression", ...]
    meaning: Call


Expression = float | str | Call | CalendarCall


def unguarded(expression: Expression) -> Expression:
    """A sum of a date and some days as it was written, without the test that it stays in the calendar."""
    if isinstance(expression, Call) and expression.function is Function.WITHIN:
        return expression.arguments[0]
    return expression


def operands(expression: Expression) -> Iterator[float | str]:
    """The constants and names in a formula as it is written, left to right."""
    if isinstance(expression, Call | CalendarCall):
        for argument in expression.arguments:
            yield from operands(argument)
    else:
        yield expression


def names_in(expression: Expression) -> Iterator[str]:
    return (each for each in operands(expression) if isinstance(each, str))


def numbers_in(expression: Expression) -> Iterator[float]:
    return (each for each in operands(expression) if not isinstance(each, str))


def applied(function: Function, arguments: Sequence[Ratio | None]) -> Ratio | None:
    """One call, exactly. None is missing."""
    present = [each for each in arguments if each is not None]
    enough = 1 if function is Function.COALESCE else len(arguments)
    return function.signature.apply(*present) if len(present) >= enough else None


def exact_value(expression: Expression, value_named: Callable[[str], Value | None]) -> Ratio | None:
    """A formula, exactly. An infinite number is as a missing one."""
    if isinstance(expression, CalendarCall):
        expression = expression.meaning
    if isinstance(expression, Call):
        return applied(expression.function, [exact_value(each, value_named) for each in expression.arguments])
    number = value_named(expression) if isinstance(expression, str) else expression
    return ratio_of(number) if is_number(number) and abs(number) != math.inf else None
