"""FEEL expressions as the conditions, constants and formulas of rules."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from lark import Token, Tree

from kb.exchange.building import Budget
from kb.exchange.dmn import dates, truths
from kb.exchange.dmn.feel import Constant, read_value
from kb.exchange.dmn.functions import OF_ONE, OF_SEVERAL, OF_TWO, call, chained, whole_constant
from kb.exchange.dmn.syntax import Syntax, function_of, parts, path_of, words
from kb.exchange.dmn.tables import Column, FeelType, Read, Result, as_class, as_value, type_of
from kb.exchange.dmn.truths import Truth, all_true, any_true, constant_truth, name_of
from kb.exchange.plain import both
from kb.language.conditions import OPERATORS
from kb.language.printer import print_name, print_word
from kb.model import (
    FALSE,
    TRUE,
    Compare,
    Computed,
    Condition,
    Count,
    Domain,
    Expression,
    Function,
    Has,
    KbError,
    Missing,
    Operator,
    as_number,
    negate,
    one_of,
)
from kb.model.condition import MIRRORED
from kb.model.definition import formula
from kb.model.domain import BOOLEAN
from kb.model.statements import LET_DOMAIN

Case = tuple[Condition, Result]

_TESTS = ("disjunction", "conjunction", "negation", "comparison", "between", "within")
_HIGHEST_POWER = 8


class Known(NamedTuple):
    """What a name stands for."""

    column: Column
    values: Sequence[Constant] | None = None  # all that it can be, for a decision among constants
    is_list: bool = False


class Scope(Protocol):
    is_camunda: bool

    def look_up(self, path: str) -> Known: ...

    def decide(self, cases: Sequence[Case], feel_type: FeelType | None) -> str:
        """Adds a decision in which the first case that holds counts, and gives its name."""


class Translator:
    """`reads` gathers the names that were used, with the constants that they met."""

    def __init__(self, scope: Scope, budget: Budget) -> None:
        self.scope = scope
        self.budget = budget
        self.reads: list[Read] = []
        self.formula_types: dict[Result, FeelType] = {}

    def cases(self, tree: Syntax, *, in_order: bool) -> list[Case]:
        """What an expression comes to. One case always holds; if not `in_order`, only one."""
        if tree.data == "choice":
            test, then, otherwise = parts(tree)
            truth = self.truth(test)
            sides = (truth.true, then), (TRUE if in_order else truth.not_true, otherwise)
            cases = [
                (self.budget.spend(both([guard, when])), result)
                for guard, side in sides
                for when, result in self.cases(side, in_order=in_order)
            ]
            return [case for case in cases if case[0] != FALSE]
        if _is_constant(tree):
            return [(TRUE, _constant(tree))]
        feel_type = self.type_of(tree)
        if feel_type is FeelType.BOOLEAN:
            truth = self.truth(tree)
            null = TRUE if in_order else both([truth.not_true, truth.not_false])
            return [(truth.true, True), (truth.false, False), (null, None)]
        if feel_type is FeelType.STRING:
            name, values = self._name(tree, feel_type), self.scope.look_up(path_of(tree)).values
            if values is None:
                raise KbError(f"{name!r} is any text, and a rule concludes a class that it names")
            return [
                *((Compare(name, "=", as_value(value)), value) for value in values),
                (Missing(name), None),
            ]
        feel_type = feel_type or FeelType.NUMBER
        value = self._quantity(tree, feel_type)
        if isinstance(value, float | int):
            return [(TRUE, value)]
        result = Computed(name_of(value, feel_type.domain))
        self.formula_types[result] = feel_type
        return [(TRUE, result)]

    def type_of(self, tree: Syntax) -> FeelType | None:
        if _is_constant(tree):
            return type_of(_constant(tree))
        if tree.data == "name":
            return self.scope.look_up(path_of(tree)).column.feel_type
        if tree.data == "choice":
            return next(filter(None, map(self.type_of, parts(tree)[1:])), None)
        if tree.data in _TESTS or function_of(tree) == "list contains":
            return FeelType.BOOLEAN
        return FeelType.DATE if dates.shift_of(tree) else FeelType.NUMBER

    def passes(self, subject: Syntax, test: Syntax) -> Truth:
        """Whether the subject passes one of FEEL's unary tests, or any of a list of them."""
        inner = parts(test)
        if test.data in ("tests", "items"):
            listed = [_constant(each) for each in inner if _is_constant(each)]
            if (
                len(listed) == len(inner) > 1
                and all(isinstance(each, str) for each in listed)
                and subject.data == "name"
            ):
                name = self._name(subject, FeelType.STRING, *listed)
                return truths.false_if_blank(one_of(name, dict.fromkeys(map(as_value, listed))), name)
            return any_true([self.passes(subject, each) for each in inner])
        if test.data == "bound":
            return self._compare(subject, OPERATORS[words(test)[0]], inner[0])
        if test.data == "range":
            opening, _, closing = words(test)
            low = self._compare(subject, ">=" if opening == "[" else ">", inner[0])
            return all_true([low, self._compare(subject, "<=" if closing == "]" else "<", inner[1])])
        if any(test.find_data("subject")):
            return self.truth(_about(subject, test))
        if test.data in _TESTS and self.type_of(subject) is not FeelType.BOOLEAN:
            if not self.scope.is_camunda:  # Drools asks if the subject equals the test's truth value
                raise KbError(
                    "engines differ on a comparison that leaves out `?`; give it a column of its own"
                )
            return self.truth(test)
        if test.data == "name" and self.scope.look_up(path_of(test)).is_list:
            return self._has(test, subject)
        return self._compare(subject, "=", test)

    def truth(self, tree: Syntax) -> Truth:
        truth = self._truth(tree)
        self.budget.spend(truth.not_true)
        return truth

    def _truth(self, tree: Syntax) -> Truth:
        inner = parts(tree)
        match tree.data:
            case "conjunction":
                return all_true(list(map(self.truth, inner)))
            case "disjunction":
                return any_true(list(map(self.truth, inner)))
            case "negation":
                return self.truth(inner[0]).negated
            case "choice":
                return truths.chosen(*map(self.truth, inner))
            case "comparison":
                return self._compare(inner[0], OPERATORS[words(tree)[0]], inner[1])
            case "between":
                return all_true(
                    [self._compare(inner[0], ">=", inner[1]), self._compare(inner[0], "<=", inner[2])]
                )
            case "within":
                return self.passes(*inner)
            case "name":
                name = self._name(tree, FeelType.BOOLEAN)
                return truths.null_if_blank(Compare(name, "=", "true"), Missing(name))
            case "literal" if (value := _constant(tree)) is None or isinstance(value, bool):
                return truths.NULL if value is None else constant_truth(value)
            case "call" if function_of(tree) == "list contains" and len(inner) == 2:
                return self.passes(inner[1], inner[0]) if inner[0].data == "items" else self._has(*inner)
            case _:
                raise _not_kept(tree, "a test")

    def _compare(self, left: Syntax, op: Operator, right: Syntax) -> Truth:
        if op == "!=":
            return self._compare(left, "=", right).negated
        if (span := dates.duration_of(right)) and not span.months and dates.is_difference(left):
            return _bounded(dates.part_of(left, "days", self._day), op, span.days)
        for day, sign, other in (left, op, right), (right, MIRRORED[op], left):
            if (shift := dates.shift_of(other)) and shift.months and op != "=":
                start = self._day(parts(other)[0])
                return _bounded(*dates.against_months(self._day(day), sign, start, shift.months))
        if _is_constant(left) and not _is_constant(right):
            return self._compare(right, MIRRORED[op], left)
        feel_type = self.type_of(left) or self.type_of(right)
        if _is_constant(right) and not _is_constant(left):
            return self._with_constant(left, op, _constant(right), feel_type)
        if feel_type is FeelType.BOOLEAN and op == "=":
            first, second = self.truth(left), self.truth(right)
            return any_true([all_true([_is(first, each), _is(second, each)]) for each in (True, False, None)])
        if feel_type in (FeelType.STRING, FeelType.BOOLEAN) or (feel_type is None and op == "="):
            raise KbError("rules compare two texts without regard to case, and FEEL does not")
        feel_type = feel_type or FeelType.NUMBER
        sides = self._quantity(left, feel_type), self._quantity(right, feel_type)
        return truths.two_formulas(sides[0], op, sides[1], feel_type.domain)

    def _with_constant(
        self, left: Syntax, op: Operator, value: Constant, feel_type: FeelType | None
    ) -> Truth:
        if op != "=" and (value is None or isinstance(value, str | bool)):
            raise KbError(f"{value!r} is no number or date to compare")
        if feel_type is not None and type_of(value) not in (None, feel_type) and left.data != "name":
            raise KbError(f"{value!r} is compared with {feel_type.value}")
        if feel_type is FeelType.BOOLEAN and (value is None or isinstance(value, bool)):
            return _is(self.truth(left), value)
        if left.data == "name":
            name = self._name(left, feel_type, value)
        elif feel_type is FeelType.STRING:
            name = self.scope.decide(self.cases(left, in_order=True), feel_type)
            self.reads.append(Read(Column(name, "", feel_type), value))
        else:
            feel_type = feel_type or FeelType.NUMBER
            name = name_of(self._quantity(left, feel_type), feel_type.domain)
        if value is None:
            return truths.never_null(Missing(name), Missing(name, negated=True))
        return truths.compared(name, op, as_value(value))

    def _has(self, listing: Syntax, item: Syntax) -> Truth:
        known = self._list(listing)
        if not _is_constant(item):
            raise KbError(f"rules look only for a constant in the list {known.column.name!r}")
        if _constant(item) not in (known.values or ()):
            return constant_truth(False)
        name, value = known.column.name, as_class(_constant(item))
        text = f"{print_name(name)} HAS {print_word(value)}"
        test = Compare(formula(text, Has(name, value), BOOLEAN, f"NOT {text}"), "=", "true")
        return truths.never_null(test, negate(test))

    def _list(self, tree: Syntax) -> Known:
        if tree.data != "name" or not (known := self.scope.look_up(path_of(tree))).is_list:
            raise KbError("rules know only the lists that a decision table collects")
        return known

    def _name(self, tree: Syntax, feel_type: FeelType | None, *constants: Constant) -> str:
        column, _, is_list = self.scope.look_up(path_of(tree))
        if is_list:
            raise KbError(f"{column.name!r} is a list; rules can ask `list contains` and `count` of it")
        if feel_type and column.feel_type not in (None, feel_type):
            raise KbError(
                f"{column.name!r} is {column.feel_type.value}, and {feel_type.value} is needed here"
            )
        typed = replace(column, feel_type=column.feel_type or feel_type)
        self.reads += [Read(typed, each) for each in constants or [None]]
        return column.name

    def _day(self, tree: Syntax) -> Expression:
        return self._quantity(tree, FeelType.DATE)

    def _quantity(self, tree: Syntax, feel_type: FeelType = FeelType.NUMBER) -> Expression:
        """A number, date or time. Times are not calculated with."""
        inner = parts(tree)
        if tree.data == "name":
            return self._name(tree, feel_type)
        if tree.data == "choice":
            return self.scope.decide(self.cases(tree, in_order=True), feel_type)
        if feel_type is FeelType.DATE and (shift := dates.shift_of(tree)):
            if shift.months:
                raise KbError("rules can only ask if a date plus months or years is before or after another")
            return dates.moved(self._day(inner[0]), shift.days)
        if feel_type is not FeelType.NUMBER:
            raise _not_kept(tree, feel_type.value)
        match tree.data:
            case "literal" if type_of(_constant(tree)) is FeelType.NUMBER:
                return as_number(as_value(_constant(tree)))
            case "negative":
                return call(Function.SUBTRACT, 0.0, self._quantity(inner[0]))
            case "arithmetic":
                return call(Function(words(tree)[0]), *map(self._quantity, inner))
            case "raised":
                power = whole_constant(self._quantity(inner[1]), 1, _HIGHEST_POWER, "a power")
                return chained(Function.MULTIPLY, [self._quantity(inner[0])] * power)
            case "call":
                return self._called(tree)
            case "part":
                return dates.part_of(inner[0], words(tree)[0], self._day)
            case _:
                raise _not_kept(tree, feel_type.value)

    def _called(self, tree: Syntax) -> Expression:
        name, inner = function_of(tree), parts(tree)
        if name == "count" and len(inner) == 1:
            counted = self._list(inner[0]).column.name
            return formula(
                f"count({print_name(counted)})", Count(counted), Domain(LET_DOMAIN.kind, optional=True)
            )
        if name in OF_SEVERAL and inner:
            if [each.data for each in inner] == ["name"] and self.type_of(inner[0]) is None:
                raise KbError(f"{name}() takes {path_of(inner[0])!r} as a list, and rules test single values")
            numbers = list(
                map(self._quantity, parts(inner[0]) if inner[0].data == "items" and not inner[1:] else inner)
            )
            total = chained(OF_SEVERAL[name], numbers)
            return call(Function.DIVIDE, total, float(len(numbers))) if name == "mean" else total
        if name in OF_ONE and len(inner) == 1:
            return call(OF_ONE[name], self._quantity(inner[0]))
        if name in OF_TWO and len(inner) == 2:
            return OF_TWO[name](*map(self._quantity, inner))
        raise _not_kept(tree, FeelType.NUMBER.value)


def _is_constant(tree: Syntax) -> bool:
    return tree.data == "literal" or (tree.data == "negative" and parts(tree)[0].data == "literal")


def _constant(tree: Syntax) -> Constant:
    return read_value("".join(tree.scan_values(lambda each: isinstance(each, Token))))


def _about(subject: Syntax, tree: Syntax) -> Syntax:
    """With the subject in place of each `?`."""
    if tree.data == "subject":
        return subject
    return Tree(
        tree.data, [_about(subject, each) if isinstance(each, Tree) else each for each in tree.children]
    )


def _is(truth: Truth, value: bool | None) -> Truth:
    if value is None:
        return all_true([_is(truth, True).negated, _is(truth, False).negated])
    return truths.never_null(truth.true, truth.not_true) if value else _is(truth.negated, True)


def _bounded(count: Expression, op: Operator, bound: float) -> Truth:
    return truths.compared(name_of(count, FeelType.NUMBER.domain), op, float(bound))


def _not_kept(tree: Syntax, wanted: str) -> KbError:
    if tree.data == "call":
        return KbError(f"rules have nothing that gives what {function_of(tree)}() does here")
    if _is_constant(tree) and isinstance(_constant(tree), str):
        return KbError(f"{words(tree)[0]} is text, which rules cannot join or calculate with")
    what = repr(words(tree)[0]) if tree.data == "literal" else "this"
    return KbError(f"{what} cannot be kept: {wanted} is needed here")
