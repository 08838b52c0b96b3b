"""A LET as a column. This is `kb.engine.arithmetic`, said in SQL."""

from typing import assert_never

from kb.exchange.sql.columns import Column, Columns, Nested
from kb.exchange.sql.dialects import Dialect
from kb.exchange.sql.syntax import case
from kb.model import Call, Expression, Function, Kind, Let

_DEEPEST_BRACKETS = 16  # a deeper part gets a column, since databases limit the depth


def let_column(let: Let, columns: Columns) -> Column:
    value = _expression(let.definition, let.name, columns).text
    if isinstance(let.definition, Call):
        return Column(_finite_column(value, let.name, columns), Kind.NUMBER)
    return Column(columns.steps.define(let.name, value), Kind.NUMBER)


def _expression(expression: Expression, hint: str, columns: Columns) -> Nested:
    match expression:
        case str():
            return Nested(_as_double(columns.of[expression], columns.sql), 0)
        case int() | float():
            return Nested(columns.sql.double(expression), 0)
        case Call():
            nested = _call(expression, hint, columns)
            if nested.depth < _DEEPEST_BRACKETS:
                return nested
            return Nested(columns.steps.define(hint, nested.text), 0)
        case _:
            assert_never(expression)


def _call(call: Call, hint: str, columns: Columns) -> Nested:
    arguments = [_expression(argument, hint, columns) for argument in call.arguments]
    match call.function:
        case Function.ADD | Function.SUBTRACT | Function.MULTIPLY:
            left, right = arguments
            return _infix(left, call.function, right)
        case Function.DIVIDE:
            dividend, divisor = arguments
            if isinstance(call.arguments[1], Call):  # anywhere else, an overflow carries on to the end
                divisor = Nested(_finite_column(divisor.text, hint, columns), 0)
            return _infix(dividend, "/", divisor._replace(text=f"NULLIF({divisor.text}, 0)"))
        case _:
            assert_never(call.function)


def _infix(left: Nested, operator: str, right: Nested) -> Nested:
    return Nested(f"({left.text} {operator} {right.text})", max(left.depth, right.depth) + 1)


def _as_double(column: Column, sql: Dialect) -> str:
    match column.kind:
        case Kind.NUMBER | Kind.INTEGER:
            return column.name
        case Kind.DATE:
            return sql.cast(sql.days.format(x=column.name), "DOUBLE")
        case Kind.TEXT | Kind.SET:
            raise AssertionError("the language allows no arithmetic on text")
        case _:
            assert_never(column.kind)


def _finite_column(value: str, hint: str, columns: Columns) -> str:
    """A column with the value, or NULL after an overflow."""
    column = columns.steps.define(hint, value)
    return columns.steps.define(hint, case([(columns.sql.is_finite.format(x=column), column)]))
