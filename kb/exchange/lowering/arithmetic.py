"""Arithmetic that gives the answer on paper, in a format that has only doubles.

Beside its value a formula works out its size: what it would come to if nothing in it cancelled. Rounding
errors are a tiny part of that, the slack. A value within its slack of a threshold, of a rounding step or of
a short decimal is taken to be on it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, assert_never

from kb.exchange.lowering.formulas import (
    Apply,
    Choice,
    Coalesce,
    Constant,
    Formula,
    Named,
    Operation,
    Sum,
    apply,
    minus,
    over,
    plus,
    times,
)
from kb.exchange.plain import both
from kb.model import (
    TRUE,
    CalendarCall,
    Call,
    Compare,
    Comparison,
    Condition,
    Domain,
    Expression,
    Function,
    Missing,
)
from kb.model.functions import FIRST_DAY, LAST_DAY

Define = Callable[[str, Formula], Named]  # gives a formula a name; the text says what it is a part of

_SLACK = 2e-15  # of the size: 18 times the error of one operation
_MOST_SLACK = 0.004  # so that however large two amounts are, a cent still parts them
_DIGITS = 13.0  # of a short decimal, after the first digit of the size
_MOST_PLACES = 22  # a higher power of ten is no double
_DEEPEST = 6  # operations in one formula; formats limit the depth


class Number(NamedTuple):
    value: Formula
    size: Formula | None = None  # None if `value` is the double nearest to the true one
    whole: bool = False

    @property
    def magnitude(self) -> Formula:
        if self.size is not None:
            return self.size
        return _absolute(self.value)


def constant(number: float) -> Number:
    return Number(Constant(float(number)), whole=not number % 1)


class Calculator:
    """Lowers formulas. `subject` is the name that is being worked out. See `embedded` for `current`."""

    def __init__(self, domains: Mapping[str, Domain], define: Define, *, current: bool = True) -> None:
        self.subject = ""
        self._current = current
        self._domains = domains
        self._define = define
        self._numbers: dict[str, Number] = {}
        self._names: dict[Formula, Named] = {}

    def number(self, expression: Expression) -> Number:
        match expression:
            case int() | float():
                return constant(expression)
            case str():
                return self._numbers.get(expression) or self._given(expression)
            case CalendarCall():
                return self.number(expression.meaning)
            case Call(Function.WITHIN, (days,)) if not self._current:
                return self.number(days)
            case Call(function, arguments):
                number = self._call(function, list(map(self.number, arguments)))
                return self._shared(number) if _depth(number.value) >= _DEEPEST else number
            case _:
                assert_never(expression)

    def keep(self, name: str, number: Number) -> Formula:
        """Notes a name's number for later formulas, and gives the value that rules test and users see."""
        value, size, _ = self._numbers[name] = self._shared(number)
        if size is None:
            return value
        least, most = 10.0 ** (_DIGITS - _MOST_PLACES), 10.0**_DIGITS
        decade = apply(Operation.FLOOR, apply(Operation.LOG10, _clamped(size, least, most)))
        scale = self.named(apply(Operation.POWER, 10.0, minus(_DIGITS, decade)))
        decimal = self.named(over(apply(Operation.NEAREST, times(value, scale)), scale))
        excess = self.named(minus(_absolute(minus(value, decimal)), _slack(size)))
        return Choice(((Compare(excess.name, "<=", 0.0), plus(decimal, 0.0)),), value)  # -0 becomes 0

    def finite(self, number: Number) -> Number:
        """Missing after an overflow."""
        return number._replace(value=apply(Operation.FINITE, number.value))

    def compared(self, comparison: Comparison) -> Compare:
        """A test that holds where the comparison does, of a name that is missing where it is unknown."""
        left, right = self._reusable(self.number(comparison.left)), self.number(comparison.right)
        right = self._reusable(right)
        difference = minus(left.value, right.value)
        if left.size is None and right.size is None:
            return Compare(self.named(difference).name, comparison.op, 0.0)
        slack = _slack(plus(left.magnitude, right.magnitude))
        match comparison.op:
            case "=":
                return Compare(self.named(minus(_absolute(difference), slack)).name, "<=", 0.0)
            case "<":
                return Compare(self.named(plus(difference, slack)).name, "<", 0.0)
            case ">":
                return Compare(self.named(minus(difference, slack)).name, ">", 0.0)
            case _:
                assert_never(comparison.op)

    def total(self, function: Function, parts: Sequence[tuple[Condition, Expression]]) -> Number:
        """The sum, least or greatest of the parts whose conditions hold. One must, and all have values."""
        whens, numbers = [when for when, _ in parts], [self.number(part) for _, part in parts]
        values, whole = [each.value for each in numbers], all(each.whole for each in numbers)

        def chosen(formulas: Sequence[Formula], otherwise: Formula) -> tuple[Formula, ...]:
            pairs = zip(whens, formulas, strict=True)
            return tuple(each if when == TRUE else Choice(((when, each),), otherwise) for when, each in pairs)

        if function is Function.ADD:
            size = None if whole else Sum(chosen([each.magnitude for each in numbers], 0.0))
            return Number(Sum(chosen(values, 0.0)), size, whole)
        any_one = values[whens.index(TRUE)] if TRUE in whens else self.named(_first_of(whens, values))
        return self._one_of(Apply(_EXTREMES[function], chosen(values, any_one)), numbers)

    def named(self, formula: Formula) -> Named:
        if isinstance(formula, Named):
            return formula
        if formula not in self._names:
            self._names[formula] = self._define(self.subject, formula)
        return self._names[formula]

    def _given(self, name: str) -> Number:
        """An INTEGER input may hold a fraction all the same. An infinite number is as a missing one."""
        if not self._domains[name].quantity:
            return Number(Named(name), whole=True)
        self._numbers[name] = Number(self._define(name, apply(Operation.FINITE, Named(name))))
        return self._numbers[name]

    def _shared(self, number: Number) -> Number:
        """The same, as names that can stand in many places."""
        value = number.value if isinstance(number.value, Constant) else self.named(number.value)
        return Number(value, None if number.size is None else self.named(number.size), number.whole)

    def _reusable(self, number: Number) -> Number:
        """The same, with a `magnitude` that does not repeat a long formula."""
        return self._shared(number) if number.size is None else number

    def _call(self, function: Function, arguments: list[Number]) -> Number:
        first = arguments[0]
        match function:
            case Function.ADD:
                return self._sum(Operation.ADD, *arguments)
            case Function.SUBTRACT:
                return self._sum(Operation.SUBTRACT, *arguments)
            case Function.MULTIPLY:
                return self._product(*arguments)
            case Function.DIVIDE:
                return self._quotient(*arguments)
            case Function.MIN | Function.MAX:
                values = [self._shared(each).value for each in arguments]
                present = both(Missing(each.name, negated=True) for each in values if isinstance(each, Named))
                return self._one_of(
                    Choice(((present, apply(_EXTREMES[function], *values)),), None), arguments
                )
            case Function.COALESCE:
                return self._one_of(Coalesce(tuple(each.value for each in arguments)), arguments)
            case Function.ABS:
                return first._replace(value=_absolute(first.value))
            case Function.FLOOR:
                return self._floor(first)
            case Function.CEIL:
                return _negated(self._floor(_negated(first)))
            case Function.TRUNCATE:
                return first if first.whole else self._by_sign(first, self._floor)
            case Function.ROUND:
                digits = arguments[1].value if arguments[1:] else Constant(0.0)
                assert isinstance(digits, Constant)
                return self._round(first, int(digits.number))
            case Function.MODULO:
                first, modulus = self._shared(first), arguments[1]
                multiple = self._product(self._floor(self._quotient(first, modulus)), modulus)
                return self._sum(Operation.SUBTRACT, first, multiple)
            case Function.CALENDAR:
                return Number(apply(Operation.CALENDAR, self.day(first)), whole=True)
            case Function.WITHIN:
                first = self._shared(first)
                day = self.day(first).name
                inside = both([Compare(day, ">=", FIRST_DAY), Compare(day, "<=", LAST_DAY)])
                return first._replace(value=Choice(((inside, first.value),), None))
            case _:
                assert_never(function)

    def day(self, number: Number) -> Named:
        """The day that a number of days falls on."""
        return self.named(self._floor(number).value)

    def _sum(self, operation: Operation, left: Number, right: Number) -> Number:
        if left.whole and right.whole:
            return Number(apply(operation, left.value, right.value), whole=True)
        left, right = self._reusable(left), self._reusable(right)
        return Number(apply(operation, left.value, right.value), plus(left.magnitude, right.magnitude))

    def _product(self, left: Number, right: Number) -> Number:
        if left.whole and right.whole:
            return Number(times(left.value, right.value), whole=True)
        if left.size is None or right.size is None:
            left, right = self._reusable(left), self._reusable(right)
            return Number(times(left.value, right.value), times(left.magnitude, right.magnitude))
        left, right = self._shared(left), self._shared(right)
        size = plus(
            times(left.magnitude, _absolute(right.value)), times(_absolute(left.value), right.magnitude)
        )
        return Number(times(left.value, right.value), size)

    def _quotient(self, dividend: Number, divisor: Number) -> Number:
        by = self._unless_zero(divisor)
        if dividend.whole and divisor.whole:
            return Number(over(dividend.value, by))
        dividend = self._reusable(dividend)
        if divisor.size is None:
            return Number(over(dividend.value, by), over(dividend.magnitude, _absolute(by)))
        quotient = self.named(over(dividend.value, by))
        size = plus(dividend.magnitude, times(_absolute(quotient), self.named(divisor.size)))
        return Number(quotient, over(size, _absolute(by)))

    def _unless_zero(self, number: Number) -> Formula:
        if isinstance(number.value, Constant) and number.value.number:
            return number.value
        value = self.named(number.value)
        is_not_zero = Compare(value.name, "!=", 0.0)
        if number.size is not None:
            excess = self.named(minus(_absolute(value), _slack(self.named(number.size))))
            is_not_zero = Compare(excess.name, ">", 0.0)
        return self.named(Choice(((is_not_zero, value),), None))

    def _one_of(self, value: Formula, numbers: Sequence[Number]) -> Number:
        """For a value that is one of the numbers."""
        sizes = [Coalesce((self.named(each.size), 0.0)) for each in numbers if each.size is not None]
        chosen = self.named(value)
        size = Sum((_absolute(chosen), *sizes)) if sizes else None
        return Number(chosen, size, all(each.whole for each in numbers))

    def _floor(self, number: Number) -> Number:
        if number.whole:
            return number
        nudged = number.value if number.size is None else plus(number.value, _slack(number.size))
        return Number(apply(Operation.FLOOR, nudged), whole=True)

    def _round(self, number: Number, digits: int) -> Number:
        if digits > _MOST_PLACES or (number.whole and digits >= 0):
            return number
        power = constant(10.0 ** min(abs(digits), 308))
        into, back = (self._product, self._quotient) if digits > 0 else (self._quotient, self._product)

        def rounded(positive: Number) -> Number:
            steps = self._sum(Operation.ADD, into(positive, power) if digits else positive, constant(0.5))
            return back(self._floor(steps), power) if digits else self._floor(steps)

        return self._by_sign(number, rounded)

    def _by_sign(self, number: Number, function: Callable[[Number], Number]) -> Number:
        """A function of a positive number, as one that keeps the sign."""
        value = self.named(number.value)
        result = self._shared(function(number._replace(value=_absolute(value))))
        signed = Choice(((Compare(value.name, "<", 0.0), _negated(result).value),), result.value)
        return result._replace(value=self.named(signed))


_EXTREMES = {Function.MIN: Operation.LEAST, Function.MAX: Operation.GREATEST}


def _first_of(whens: Sequence[Condition], values: Sequence[Formula]) -> Choice:
    return Choice(tuple(zip(whens, values, strict=True)), None)


def _slack(size: Formula) -> Formula:
    return apply(Operation.LEAST, times(_SLACK, size), _MOST_SLACK)


def _clamped(value: Formula, least: float, most: float) -> Formula:
    return apply(Operation.LEAST, apply(Operation.GREATEST, value, least), most)


def _absolute(value: Formula) -> Formula:
    return Constant(abs(value.number)) if isinstance(value, Constant) else apply(Operation.ABS, value)


def _negated(number: Number) -> Number:
    return number._replace(value=minus(0.0, number.value))


def _depth(formula: Formula) -> int:
    return 1 + max(map(_depth, formula.arguments)) if isinstance(formula, Apply) else 0
