"""The LETs and conditions of a rule file as FEEL.

FEEL calculates in decimals of 34 digits, so only a division leaves an error. That is rounded away before a
result is compared or rounded. Engines report an error for a call on null, so none is ever made.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple, assert_never

from kb.engine.terms import Space
from kb.exchange.dmn.feel import SETTLED_PLACES, as_truth, write_value
from kb.exchange.dmn.names import Names
from kb.exchange.plain import Plain, not_plain
from kb.exchange.refusals import not_written, refusal
from kb.model import (
    And,
    CalendarCall,
    Call,
    Compare,
    Comparison,
    Condition,
    Count,
    Decision,
    Expression,
    Function,
    Has,
    Holds,
    Items,
    Kind,
    Let,
    Member,
    Missing,
    Not,
    Or,
    Pattern,
    Points,
    Position,
    Reasons,
    SameText,
    Share,
    Text,
)
from kb.model.definition import expressions_in
from kb.model.functions import DAYS_IN_CALENDAR_MONTH, FIRST_DAY, LAST_DAY
from kb.model.spelling import DAY, fold

_EPOCH, _FIRST_MOMENT = 'date("1970-01-01")', 'date and time("1970-01-01T00:00:00")'
_DAY, _SECOND = 'duration("P1D")', 'duration("PT1S")'
_DAYS_IN_400_YEARS = 146_097  # after which the calendar repeats
_POSITIONS = {Position.START: "starts with", Position.END: "ends with", Position.ANYWHERE: "contains"}
_ATOM = 3  # binds tighter than any operator
_MOST_NESTED = 6  # of `coalesce`, each of which repeats the text inside it


class _Number(NamedTuple):
    text: str
    null_if: tuple[str, ...] = ()  # tests, each of which may be made once those before it have failed
    inexact: bool = False
    binding: int = _ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"

    @property
    def settled(self) -> "_Number":
        return _Number(f"decimal({self.text}, {SETTLED_PLACES})", self.null_if) if self.inexact else self


def unless(tests: Iterable[str], value: str) -> str:
    """Null if one of the tests holds."""
    return "".join(f"if {test} then null else " for test in dict.fromkeys(tests)) + value


class Formulas:
    """It must be told of each step, in working order."""

    def __init__(self, names: Names, current: bool) -> None:
        self.names = names
        self._current = current
        self.domains = names.file.domains
        self._inexact: set[str] = set()

    def note(self, decision: Decision) -> None:
        if self._inexact.intersection(decision.computed) or (
            decision.traits.shares_rows and decision.domain.numeric
        ):
            self._inexact.add(decision.name)

    def tested(self, name: str) -> str:
        """A name's value, as a rule compares it."""
        if name not in self._inexact:
            return self._read(name)
        number = self._named(name).settled
        return f"({unless(number.null_if, number.text)})"

    def condition(self, plain: Condition) -> str:
        """It is true just where the condition is, and otherwise false or null."""
        if isinstance(plain, And | Or):
            word, neutral = (" and ", "true") if isinstance(plain, And) else (" or ", "false")
            return f"({word.join(map(self.condition, plain.parts))})" if plain.parts else neutral
        if isinstance(plain, Not):
            not_plain(plain)
        name, constant = self.names[plain.name], partial(self.names.constant, plain.name)
        if isinstance(plain, Missing):
            return f"{name} {'!=' if plain.negated else '='} null"
        if isinstance(plain, Compare):
            test = f"{self.tested(plain.name)} {plain.op} {constant(plain.value)}"
            if plain.op == "!=" and self.is_truth(plain.name):  # a new value is text, so `!=` would be null
                test = f"({self.tested(plain.name)} = {constant(plain.value)}) != true"
            return test if plain.op == "=" else f"({name} != null and {test})"
        if isinstance(plain, Member):
            test = f"list contains([{', '.join(map(constant, plain.values))}], {self.tested(plain.name)})"
            return f"({name} != null and not({test}))" if plain.negated else test
        assert_never(plain)

    def let(self, let: Let) -> str:
        if let.domain.fractional and not let.domain.quantity:
            raise not_written(let, "a date with a part of a day", "DMN")
        if any(_coalesces(each) > _MOST_NESTED for each in expressions_in(let.definition)):
            raise refusal(let, "too many coalesce stand one inside another; give some a LET")
        names = self.names
        match definition := let.definition:
            case str():
                self._inexact.update([let.name] if definition in self._inexact else [])
                return self._read(definition)
            case int() | float():
                return names.constant(let.name, definition)
            case Call() | CalendarCall():
                number = self._number(definition)
                self._inexact.update([let.name] if number.inexact else [])
                return unless(number.null_if, _as_kind(number, let.domain.kind, self._current))
            case Text(value):
                return write_value(value)
            case Holds(condition):
                plain = Plain(
                    Space({name: self.domains[name] for name in names.file.uses[let.name]}, [condition])
                )
                true, false = (self.condition(plain.of(condition, negated=each)) for each in (False, True))
                return f"if {true} then true else if {false} then false else null"
            case Comparison(left, op, right):
                first, second = self._number(left).settled, self._number(right).settled
                return unless([*first.null_if, *second.null_if], f"{first.text} {op} {second.text}")
            case SameText(left, right):
                members = [each for name in (left, right) for each in self.domains[name].values]
                if len(set(map(fold, members))) < len(set(members)):
                    raise not_written(let, "a comparison of sets whose members differ only in case", "DMN")
                return unless(self._blank(left, right), f"{self._folded(left)} = {self._folded(right)}")
            case Pattern(name, position, texts):
                tests = (
                    f"{_POSITIONS[position]}({self._folded(name)}, {write_value(text.lower())})"
                    for text in texts
                )
                return unless(self._blank(name), " or ".join(tests))
            case Has(name, value):
                return unless(
                    self._blank(name), f"list contains({names[name]}, {names.constant(name, value)})"
                )
            case Count(name):
                return unless(self._blank(name), f"count({names[name]})")
            case Items():
                raise AssertionError("a list is written where it is used")
            case Share() | Points() | Reasons():
                raise AssertionError("it is written with its decision")
            case _:
                assert_never(definition)

    def _read(self, name: str) -> str:
        return as_truth(self.names[name]) if self.is_truth(name) else self.names[name]

    def is_truth(self, name: str) -> bool:
        """Whether it is an input that is read by `as_truth`."""
        return name in self.names.file.inputs and self.domains[name].boolean

    def _blank(self, *names: str) -> tuple[str, ...]:
        return tuple(f"{self.names[name]} = null" for name in names)

    def _folded(self, name: str) -> str:
        text = self.names[name] if self.names.type_of(name) == "string" else f"string({self._read(name)})"
        return rf'lower case(replace({text}, "^\\s+|\\s+$", ""))'

    def _named(self, name: str) -> _Number:
        """As in rules, a date is its days since 1970, and a time its seconds."""
        spelled, null_if = self.names[name], self._blank(name)
        match kind := self.domains[name].kind:
            case Kind.NUMBER | Kind.INTEGER:
                return _Number(spelled, null_if, name in self._inexact)
            case Kind.DATE:
                return _Number(f"(({spelled} - {_EPOCH}) / {_DAY})", null_if)
            case Kind.DATETIME:
                return _Number(f"(({spelled} - {_FIRST_MOMENT}) / {_SECOND})", null_if)
            case Kind.TIME:
                return _Number(f"({spelled}.hour * 3600 + {spelled}.minute * 60 + {spelled}.second)", null_if)
            case Kind.TEXT | Kind.SET:
                raise AssertionError("a formula reads no text")
            case _:
                assert_never(kind)

    def _number(self, expression: Expression) -> _Number:
        match expression:
            case int() | float():
                return _Number(write_value(expression), binding=0 if expression < 0 else _ATOM)
            case str():
                return self._named(expression)
            case CalendarCall():
                return self._number(expression.meaning)
            case Call(Function.CALENDAR, (str() as name,)):
                return _Number(_calendar(self.names[name]), self._blank(name))
            case Call(Function.WITHIN, (days,)) if not self._current:
                return self._number(days)
            case Call(function, arguments):
                return _call(function, list(map(self._number, arguments)), arguments, self._current)
            case _:
                assert_never(expression)


def _call(
    function: Function, numbers: Sequence[_Number], arguments: Sequence[Expression], current: bool
) -> _Number:
    null_if = tuple(dict.fromkeys(test for each in numbers for test in each.null_if))
    inexact, first = any(each.inexact for each in numbers), numbers[0]
    match function:
        case Function.ADD | Function.SUBTRACT | Function.MULTIPLY | Function.DIVIDE:
            binding, second = function.signature.precedence, numbers[1]
            if function is Function.DIVIDE:
                inexact = True
                if not isinstance(arguments[1], float | int) or not arguments[1]:
                    null_if += (f"{second.settled.text} = 0",)
            return _Number(
                f"{first.within(binding)} {function} {second.within(binding + 1)}", null_if, inexact, binding
            )
        case Function.MIN | Function.MAX | Function.ABS:
            return _Number(f"{function}({', '.join(each.text for each in numbers)})", null_if, inexact)
        case Function.COALESCE:
            *others, last = numbers
            text, all_null = unless(last.null_if, last.text), last.null_if
            for each in reversed(others):
                text = "".join(f"if {test} then ({text}) else " for test in _as_one(each.null_if)) + each.text
                all_null = all_null and each.null_if
            return _Number(f"({text})", (f"({text}) = null",) if all_null else (), inexact)
        case Function.FLOOR:
            return _Number(f"floor({first.settled.text})", null_if)
        case Function.CEIL:
            return _Number(f"ceiling({first.settled.text})", null_if)
        case Function.TRUNCATE:
            return _Number(f"round down({first.settled.text}, 0)", null_if)
        case Function.ROUND:
            return _Number(
                f"round half up({first.settled.text}, {numbers[1].text if numbers[1:] else 0})", null_if
            )
        case Function.MODULO:
            return _Number(f"modulo({first.settled.text}, {numbers[1].text})", null_if)
        case Function.CALENDAR:
            return _Number(_calendar(f"({_as_kind(first, Kind.DATE, current)})"), null_if)
        case Function.WITHIN:
            days = first.settled.text
            return first._replace(
                null_if=(*null_if, f"{days} < {FIRST_DAY:.0f}", f"{days} >= {LAST_DAY + 1:.0f}")
            )
        case _:
            assert_never(function)


def _as_one(tests: Sequence[str]) -> Sequence[str]:
    return ["(" + "".join(f"if {test} then true else " for test in tests) + "false)"] if tests[1:] else tests


def _coalesces(expression: Expression) -> int:
    """How many stand one inside another."""
    if not isinstance(expression, Call | CalendarCall):
        return 0
    is_one = isinstance(expression, Call) and expression.function is Function.COALESCE
    return is_one + max(map(_coalesces, expression.arguments))


def _calendar(day: str) -> str:
    return f"((12 * {day}.year + {day}.month - 1) * {DAYS_IN_CALENDAR_MONTH} + {day}.day - 1)"


def _after(start: str, unit: str, per_day: int, count: str) -> str:
    """So many units after the start. Drools overflows past 292 years of them, so whole cycles go first."""
    cycle = _DAYS_IN_400_YEARS * per_day
    cycles = f"floor(kb_units / {cycle} + 0.5)"
    moved = f'{start} + duration("P400Y") * {cycles} + {unit} * (kb_units - {cycle} * {cycles})'
    return f"(for kb_units in [{count}] return {moved})[1]"


def _as_kind(number: _Number, kind: Kind, current: bool) -> str:
    match kind:
        case Kind.NUMBER | Kind.INTEGER:
            return number.text
        case Kind.DATE:
            days = f"floor({number.settled.text})"
            return _after(_EPOCH, _DAY, 1, days) if current else f"{_EPOCH} + {_DAY} * {days}"
        case Kind.DATETIME:
            seconds = number.within(_ATOM)
            return (
                _after(_FIRST_MOMENT, _SECOND, DAY, seconds)
                if current
                else f"{_FIRST_MOMENT} + {_SECOND} * {seconds}"
            )
        case Kind.TIME:
            return f'time("00:00:00") + {_SECOND} * {number.within(_ATOM)}'
        case Kind.TEXT | Kind.SET:
            raise AssertionError("a formula gives no text")
        case _:
            assert_never(kind)
