"""FEEL's functions of numbers, as the formulas of rules."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import islice

from kb.exchange.dmn.feel import SETTLED_PLACES
from kb.language.limits import MAX_ARITHMETIC, MAX_ROUNDING
from kb.model import Call, Expression, Function, KbError
from kb.model.expression import exact_value, names_in, operands
from kb.model.number import excess, number_of

OF_ONE = {"abs": Function.ABS, "floor": Function.FLOOR, "ceiling": Function.CEIL}
OF_SEVERAL = {"min": Function.MIN, "max": Function.MAX, "sum": Function.ADD, "mean": Function.ADD}
_LONGEST_FORMULA = 1_000  # operands, with powers and roundings written out


def call(function: Function, *arguments: Expression) -> Expression:
    """The constant that it comes to, if it names nothing and a number holds that."""
    formula = Call(function, arguments)
    if sum(1 for _ in islice(operands(formula), _LONGEST_FORMULA)) == _LONGEST_FORMULA:
        raise KbError("written out, this formula is too long for a rule")
    ratio = None if any(names_in(formula)) else exact_value(formula, lambda _: None)
    number = None if ratio is None else number_of(ratio)
    return formula if number is None or excess(number) else float(number)


def chained(function: Function, arguments: Sequence[Expression]) -> Expression:
    if len(arguments) > MAX_ARITHMETIC:
        raise KbError(f"a rule's formula has at most {MAX_ARITHMETIC} operators")
    return reduce(lambda left, right: call(function, left, right), arguments)


def whole_constant(number: Expression, least: int, most: int, what: str) -> int:
    if not isinstance(number, float | int) or number % 1 or not least <= number <= most:
        raise KbError(f"{what} must be a whole constant from {least} to {most}")
    return int(number)


def _digits(number: Expression) -> int:
    return whole_constant(number, -MAX_ROUNDING, MAX_ROUNDING, "the digits to round to")


def _half_even(number: Expression, digits: Expression) -> Expression:
    """FEEL rounds a half to the even side, as `floor(n / 2 + 1/4) + ceil(n / 2 - 1/4)` does."""
    if digits == SETTLED_PLACES:
        return number
    steps = float(f"1e{_digits(digits)}")
    half = call(Function.MULTIPLY, number, steps / 2)
    down, up = call(Function.ADD, half, 0.25), call(Function.SUBTRACT, half, 0.25)
    whole = call(Function.ADD, call(Function.FLOOR, down), call(Function.CEIL, up))
    return whole if steps == 1 else call(Function.DIVIDE, whole, steps)


def _modulo(number: Expression, divisor: Expression) -> Expression:
    times = call(Function.FLOOR, call(Function.DIVIDE, number, divisor))
    return call(Function.SUBTRACT, number, call(Function.MULTIPLY, divisor, times))


OF_TWO: dict[str, Callable[[Expression, Expression], Expression]] = {
    "decimal": _half_even,
    "modulo": _modulo,
    "round half up": lambda number, digits: call(Function.ROUND, number, float(_digits(digits))),
}
