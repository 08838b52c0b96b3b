"""A LET as an expression. Arithmetic is that of `runtime/numbers.js`, on exact fractions."""

from collections.abc import Mapping
from typing import NamedTuple, assert_never

from kb.exchange.javascript.conditions import Conditions
from kb.exchange.javascript.syntax import fact, number, text, texts
from kb.model import (
    CalendarCall,
    Call,
    Comparison,
    Count,
    Decision,
    Definition,
    Expression,
    Function,
    Has,
    Holds,
    Items,
    Pattern,
    Points,
    Position,
    Reasons,
    SameText,
    Share,
    Text,
)

_COMPARERS = {"<": "isLess", "=": "isEqual", ">": "isGreater"}
_FINDERS = {Position.START: "startsWith", Position.END: "endsWith", Position.ANYWHERE: "includes"}


class Variables(NamedTuple):
    """What the code calls a decision's object and its outcome."""

    decision: Decision
    object: str
    outcome: str


def function_name(function: Function) -> str:
    """The runtime has one of this name for each."""
    return function.name.lower()


def let_value(definition: Definition, conditions: Conditions, decided: Mapping[str, Variables]) -> str:
    match definition:
        case float() | int() | str():
            return _formula(definition)
        case Call() | CalendarCall():
            return f"kept({_formula(definition)})"
        case Text(value):
            return text(value)
        case Items():  # the tests that name it hold its members
            return "undefined"
        case Holds(condition):
            true, false = (conditions.expression(condition, negated=negated) for negated in (False, True))
            return f'{true} ? "true"\n  : {false} ? "false" : undefined'
        case Comparison(left, op, right):
            return f"{_COMPARERS[op]}({_formula(left)}, {_formula(right)})"
        case SameText(left, right):
            return f"isSameText({fact(left)}, {fact(right)})"
        case Pattern(name, position, patterns):
            return f"fits({fact(name)}, {text(_FINDERS[position])}, {texts(map(str.lower, patterns))})"
        case Has(name, value):
            return f"{fact(name)}?.includes({text(value)}).toString()"
        case Count(name):
            return f"{fact(name)}?.length"
        case Share(name, value):
            each = decided[name]
            return f"probability({each.object}, {each.outcome}, {each.decision.rank[value]})"
        case Points(name):
            return f"{decided[name].outcome}.points"
        case Reasons(name):
            return f"reasons({decided[name].object}, {decided[name].outcome}, f)"
        case _:
            assert_never(definition)


def _formula(expression: Expression) -> str:
    match expression:
        case str():
            return fact(expression)
        case float() | int():
            return number(expression)
        case CalendarCall():
            return _formula(expression.meaning)
        case Call(function, arguments):
            return f"{function_name(function)}({', '.join(map(_formula, arguments))})"
        case _:
            assert_never(expression)
