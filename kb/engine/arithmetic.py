"""The value of a LET, for one number or an array of them. NaN stands for missing."""

import math
import operator
from collections.abc import Callable
from typing import Any

from kb.model import Arithmetic, Expression

_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def calculate(expression: Expression, number_of: Callable[[str], Any]) -> Any:
    if not isinstance(expression, Arithmetic):
        return number_of(expression) if isinstance(expression, str) else expression
    left, right = calculate(expression.left, number_of), calculate(expression.right, number_of)
    try:
        result = _OPERATIONS[expression.op](left, right)
    except ZeroDivisionError:
        return math.nan
    return result + (result - result)  # infinity, from overflow or division by zero, becomes NaN
