"""A LET as a formula. Patterns, and what a decision shows besides its value, are left to each writer."""

from typing import assert_never

from kb.exchange.lowering.arithmetic import Calculator
from kb.exchange.lowering.formulas import Choice, Formula, Named
from kb.exchange.plain import Plain
from kb.model import CalendarCall, Call, Comparison, Condition, Expression, Holds, Let, Missing, Text

Calculated = Expression | Text | Holds | Comparison  # the definitions that are formulas


def let_formula(let: Let, definition: Calculated, calculator: Calculator, plain: Plain) -> Formula:
    calculator.subject = let.name
    match definition:
        case Text(value):
            return value
        case Holds(condition):
            return _truth(plain.of(condition), plain.of(condition, negated=True))
        case Comparison():
            test = calculator.compared(definition)
            return _truth(test, Missing(test.name, negated=True))
        case str():
            if let.domain.numeric:
                calculator.keep(let.name, calculator.number(definition))
            return Named(definition)
        case Call():
            return calculator.keep(let.name, calculator.finite(calculator.number(definition)))
        case int() | float() | CalendarCall():
            return calculator.keep(let.name, calculator.number(definition))
        case _:
            assert_never(definition)


def _truth(true: Condition, or_else_false: Condition) -> Choice:
    return Choice(((true, "true"), (or_else_false, "false")), None)
