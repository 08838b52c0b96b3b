"""Formulas as variables, in exact arithmetic. Overflow is not taken into account.

To the SAT solver most results are free numbers, exact only about blanks and the interval that they lie in;
`z3_arithmetic` knows the rest. Sums of constants, as on a scorecard, are tied to the circuit exactly.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import partial, reduce
from typing import NamedTuple, assert_never

from kb.analysis.prover.adders import reaches
from kb.analysis.prover.circuit import NO, YES, Assignment, Circuit, Literal
from kb.analysis.prover.steps import (
    ONE,
    Addend,
    Choice,
    Curve,
    Floor,
    Product,
    Quotient,
    Step,
    Sum,
    calendar_at,
    is_whole,
    result_interval,
)
from kb.analysis.prover.variables import Number, Threshold, Variable, exact
from kb.model import CalendarCall, Call, Domain, Expression, Function, Kind
from kb.model.functions import FIRST_DAY, LAST_DAY
from kb.model.number import LARGEST, below, nearest_number, number_of

_MOST_BITS = 2_000  # of a constant factor that is multiplied out; a chain of squares would fill memory
_HALF = Fraction(1, 2)

Part = tuple[Literal, Number | Fraction]  # a number, and where it counts


class Order(NamedTuple):
    """How one number compares with another. None of these holds if either is missing."""

    less: Literal
    equal: Literal
    greater: Literal


class Arithmetic:
    """The formulas of all the files in one solver. Equal formulas get the same variable."""

    def __init__(self, circuit: Circuit) -> None:
        self.circuit = circuit
        self.steps: dict[Number, Step] = {}  # by result
        self.free: set[Number] = set()  # the results that the circuit does not work out
        self.distributions: list[list[Number]] = []  # probabilities that add up to 1
        self.within_calendar: list[Literal] = []  # for each date worked out, that it does not leave it
        self._results: dict[tuple[Step, Literal], Number] = {}
        self._named: dict[Number, None] = {}  # those that formulas name
        self._ranks: dict[Number | None, int] = {None: 0}  # an order that is the same in every run

    def variable(self, expression: Expression, variable_of: Callable[[str], Variable]) -> Number:
        if isinstance(expression, CalendarCall):
            expression = expression.meaning
        if isinstance(expression, Call):
            return self._call(
                expression.function, [self.variable(a, variable_of) for a in expression.arguments]
            )
        if isinstance(expression, str):
            variable = variable_of(expression)
            assert isinstance(variable, Number)  # the parser lets no other name into a formula
            self._named[variable] = None
            return variable
        return self.constant(exact(expression))

    def spans(self, assignment: Assignment) -> list[Literal]:
        """What an assignment says of every number that arithmetic touches."""
        numbers = [*self._named, *(each for each in self.steps if each in self.free)]
        numbers += [score for scores in self.distributions for score in scores]
        return [
            pin for number in dict.fromkeys(numbers) for pin in number.pinned(number.any_value(assignment))
        ]

    def constant(self, value: Fraction) -> Number:
        return self._sum([(ONE, value)], NO)

    def constant_of(self, variable: Variable) -> float | None:
        """Its value, if it always has the same."""
        value = self._plain(variable) if isinstance(variable, Number) and variable.missing == NO else None
        return number_of(value.as_integer_ratio()) if isinstance(value, Fraction) else None

    def total(self, parts: Iterable[Part], missing: Literal) -> Number:
        """The sum of the parts that count."""
        terms = [
            ((self.circuit.all([counts, literal]), number), coefficient)
            for counts, value in parts
            for (literal, number), coefficient in self._terms(value)
        ]
        return self._sum(terms, missing)

    def choice(self, parts: Iterable[Part], missing: Literal) -> Number:
        """The one part that counts."""
        cases = [(literal, self._plain(value)) for literal, value in parts if literal != NO]
        if len(cases) == 1 and isinstance(cases[0][1], Number):
            return self._sum(self._terms(cases[0][1]), missing)
        return self.result(Choice(tuple(cases)), missing)

    def decided(
        self, cases: Iterable[tuple[Literal, Fraction | None]], missing: Literal, domain: Domain
    ) -> Number:
        """A new number that is one of some constants, or for None any number. The caller ties it to them."""
        number = Number(self.circuit, domain, missing)
        self.steps[number] = Choice(tuple(cases))
        return number

    def order(self, left: Number, right: Number) -> Order:
        """`a < b`, `b > a` and `a - b < 0` all ask about one variable."""
        terms = self._collected([*self._terms(left), *self._terms(right, Fraction(-1))])
        flipped = bool(terms) and terms[-1][1] < 0
        missing = self.circuit.any([left.missing, right.missing])
        gap = self._sum([(addend, -factor if flipped else factor) for addend, factor in terms], missing)
        negative, positive = self.circuit.all([-missing, -gap.at_least(0.0)]), -gap.at_most(0.0)
        return Order(positive if flipped else negative, gap.equals(0.0), negative if flipped else positive)

    def line(self, x: Number, y: Number) -> tuple[Fraction, Fraction] | None:
        """The slope and offset, if y = slope * x + offset and neither is a constant."""
        ours, theirs = dict(self._terms(x)), dict(self._terms(y))
        x_offset, y_offset = ours.pop(ONE, Fraction(0)), theirs.pop(ONE, Fraction(0))
        slopes = {theirs[addend] / ours[addend] for addend in ours} if ours.keys() == theirs.keys() else set()
        return next(((slope, y_offset - slope * x_offset) for slope in slopes if len(slopes) == 1), None)

    def result(self, step: Step, missing: Literal) -> Number:
        if (step, missing) not in self._results:
            low, high = result_interval(step)
            kind = Kind.INTEGER if is_whole(step) else Kind.NUMBER
            domain = Domain(kind, low=_rounded_down(low), high=0 - _rounded_down(-high), optional=True)
            result = self._results[step, missing] = Number(self.circuit, domain, missing, self._tie(step))
            self.steps[result] = step
            if result.tie is None:
                self.free.add(result)
        return self._results[step, missing]

    def _tie(self, step: Step) -> Callable[[Threshold], Literal] | None:
        """How gates tell that the result reaches a threshold, where they can."""
        if isinstance(step, Sum) and step.is_tally:
            return partial(reaches, self.circuit, [(literal, weight) for (literal, _), weight in step.terms])
        if isinstance(step, Curve) and step.argument.tie is not None:
            return lambda threshold: step.argument.at_least(step.first_reaching(*threshold))
        if isinstance(step, Choice) and all(_is_tied(value) for _, value in step.cases):
            return lambda threshold: self.circuit.any(
                [self.circuit.all([literal, _reaches(value, threshold)]) for literal, value in step.cases]
            )
        return None

    def _call(self, function: Function, arguments: Sequence[Number]) -> Number:
        circuit, first, last = self.circuit, arguments[0], arguments[-1]
        missing = circuit.any([argument.missing for argument in arguments])
        match function:
            case Function.ADD:
                return self._sum([*self._terms(first), *self._terms(last)], missing)
            case Function.SUBTRACT:
                return self._sum([*self._terms(first), *self._terms(last, Fraction(-1))], missing)
            case Function.MULTIPLY:
                for factor, other in ((first, last), (last, first)):
                    if isinstance(value := self._plain(factor), Fraction):
                        return self._sum(self._terms(other, value), missing)
                return self.result(Product(*sorted(arguments, key=self._rank)), missing)
            case Function.DIVIDE:
                missing = circuit.any([missing, last.equals(0.0)])
                if isinstance(value := self._plain(last), Fraction) and value:
                    return self._sum(self._terms(first, 1 / value), missing)
                return self.result(Quotient(first, last), missing)
            case Function.MIN | Function.MAX:
                return reduce(partial(self._extreme, function), sorted(arguments, key=self._rank))
            case Function.COALESCE:
                present = [-argument.missing for argument in arguments]
                return self.choice(
                    zip(circuit.firsts(present), arguments, strict=True), -circuit.any(present)
                )
            case Function.ABS:
                return self._by_sign(first, first, self._negated(first))
            case Function.ROUND:
                digits = self._plain(last) if len(arguments) == 2 else Fraction(0)
                assert isinstance(digits, Fraction)
                unit = Fraction(10) ** -int(digits)
                return self._odd(
                    first, lambda size: self._scaled(self._floor(self._scaled(size, 1 / unit, _HALF)), unit)
                )
            case Function.FLOOR:
                return self._floor(first)
            case Function.CEIL:
                return self._negated(self._floor(self._negated(first)))
            case Function.TRUNCATE:
                return self._odd(first, self._floor)
            case Function.MODULO:
                modulus = self._plain(last)
                assert isinstance(modulus, Fraction)
                turns = self._floor(self._scaled(first, 1 / modulus))
                return self._sum([*self._terms(first), *self._terms(turns, -modulus)], missing)
            case Function.CALENDAR:
                return self.result(Curve(self._floor(first), function, calendar_at), missing)
            case Function.WITHIN:
                inside = circuit.all([first.at_least(FIRST_DAY), -first.at_least(LAST_DAY + 1)])
                self.within_calendar.append(circuit.any([missing, inside]))
                return self._sum(self._terms(first), -inside)
            case _:
                assert_never(function)

    def _extreme(self, function: Function, first: Number, second: Number) -> Number:
        order = self.order(first, second)
        wins = order.less if function is Function.MIN else order.greater
        missing = self.circuit.any([first.missing, second.missing])
        return self.choice([(wins, first), (-wins, second)], missing)

    def _odd(self, argument: Number, of_size: Callable[[Number], Number]) -> Number:
        """A function of a number's size, with the number's sign."""
        if argument.lowest >= 0:
            return of_size(argument)
        return self._by_sign(argument, of_size(argument), self._negated(of_size(self._negated(argument))))

    def _by_sign(self, argument: Number, from_zero: Number, below_zero: Number) -> Number:
        if argument.lowest >= 0 or from_zero is below_zero:
            return from_zero
        not_negative = argument.at_least(0.0)
        return self.choice([(not_negative, from_zero), (-not_negative, below_zero)], argument.missing)

    def _floor(self, argument: Number) -> Number:
        if isinstance(value := self._plain(argument), Fraction):
            return self._sum([(ONE, Fraction(math.floor(value)))], argument.missing)
        return argument if argument.whole else self.result(Floor(argument), argument.missing)

    def _negated(self, number: Number) -> Number:
        return self._scaled(number, Fraction(-1))

    def _scaled(self, number: Number, factor: Fraction, plus: Fraction = Fraction(0)) -> Number:
        return self._sum([*self._terms(number, factor), (ONE, plus)], number.missing)

    def _sum(self, terms: Iterable[tuple[Addend, Fraction]], missing: Literal) -> Number:
        match collected := self._collected(terms):
            case [((literal, Number() as number), 1)] if literal == YES and number.missing == missing:
                return number
        return self.result(Sum(tuple(collected)), missing)

    def _collected(self, terms: Iterable[tuple[Addend, Fraction]]) -> list[tuple[Addend, Fraction]]:
        """Like terms added up, in one order."""
        factors: defaultdict[Addend, Fraction] = defaultdict(Fraction)
        for addend, factor in terms:
            factors[addend] += factor
        kept = [(addend, factor) for addend, factor in factors.items() if factor and addend[0] != NO]
        return sorted(kept, key=lambda term: (self._rank(term[0][1]), abs(term[0][0]), term[0][0]))

    def _terms(
        self, value: Number | Fraction, factor: Fraction = Fraction(1)
    ) -> list[tuple[Addend, Fraction]]:
        if isinstance(value, Fraction):
            return [(ONE, value * factor)]
        if isinstance(step := self.steps.get(value), Sum):
            return [(addend, coefficient * factor) for addend, coefficient in step.terms]
        return [((YES, value), factor)]

    def _plain(self, value: Number | Fraction) -> Number | Fraction:
        """Its constant, if it is one."""
        terms = self._terms(value)
        if any(addend != ONE for addend, _ in terms):
            return value
        constant = sum((factor for _, factor in terms), Fraction(0))
        return constant if max(map(int.bit_length, constant.as_integer_ratio())) < _MOST_BITS else value

    def _rank(self, number: Number | None) -> int:
        return self._ranks.setdefault(number, len(self._ranks))


def _is_tied(value: Number | Fraction | None) -> bool:
    return isinstance(value, Fraction) or (value is not None and value.tie is not None)


def _reaches(value: Number | Fraction | None, threshold: Threshold) -> Literal:
    if isinstance(value, Fraction):
        return YES if threshold.met_by(value) else NO
    assert value is not None
    assert value.tie is not None
    return value.tie(threshold)


def _rounded_down(end: Fraction | float) -> float:
    if isinstance(end, float) or abs(end) >= LARGEST / 2:
        return -math.inf if end < 0 else LARGEST / 2
    nearest = nearest_number(end)
    return nearest if exact(nearest) <= end else below(nearest)
