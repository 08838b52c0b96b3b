"""Turns the syntax of arithmetic into expressions, and works out the type of each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from kb.language.grammar import Node
from kb.language.habits import foreign_function
from kb.language.limits import MAX_ROUNDING
from kb.language.printer import print_expression, print_name
from kb.language.scanner import Sentence
from kb.language.scope import Scope, as_typed, comparable, first_token, unknown
from kb.model import Call, Count, Domain, Expression, Function, Kind, as_number
from kb.model.calendar import CalendarFunction, calendar_call
from kb.model.definition import constants_named
from kb.model.expression import exact_value, names_in, unguarded
from kb.model.number import as_written, excess, number_of
from kb.model.spelling import listed, plural
from kb.model.statements import LET_DOMAIN

_WHOLE = Domain(Kind.INTEGER, optional=True)
_COUNT = replace(_WHOLE, low=0.0)
_SELECTING = (Function.MIN, Function.MAX, Function.COALESCE)  # each gives one of its arguments
_OF_A_NUMBER = (Function.ABS, Function.ROUND, Function.FLOOR, Function.CEIL)
FUNCTION_NAMES = (*map(str, (*_SELECTING, *_OF_A_NUMBER, *CalendarFunction)), "count")
ARITHMETIC = frozenset({"arithmetic", "minus", "call"})  # the kinds of tree that are read here


class Typed(NamedTuple):
    expression: Expression
    domain: Domain  # it is INTEGER only if it is whole whatever the inputs hold


@lru_cache(maxsize=1 << 14)
def literal(token: str) -> Typed | None:
    """The number, date or time that a bare word spells, if any."""
    for kind in (Kind.NUMBER, Kind.DATE, Kind.DATETIME, Kind.TIME):
        domain = Domain(kind, optional=True)
        number = domain.scale.read_constant(token)
        if number is not None:
            return Typed(as_typed(number, token, LET_DOMAIN), domain)
    return None


def describe(domain: Domain) -> str:
    if domain.numeric:
        return domain.scale.wanted.partition(" such as")[0]
    return "a condition" if domain.boolean else "text"


class FormulaReader:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def read(self, sentence: Sentence, tree: Node | int) -> Typed:
        match tree:
            case int():
                return self._operand(sentence, tree)
            case ("minus", at, operand):
                return self._arithmetic(sentence, at, Typed(0.0, _WHOLE), self.read(sentence, operand))
            case ("arithmetic", left, at, right):
                return self._arithmetic(sentence, at, self.read(sentence, left), self.read(sentence, right))
            case ("call", at, *arguments):
                return self._call(sentence, at, [each for each in arguments if each is not None])
        what = "a list" if tree[0] == "constants" else "a condition"
        raise sentence.error(first_token(tree), "type", f"a number is needed here, and this is {what}")

    def read_like(self, sentence: Sentence, tree: Node | int, name: str) -> Typed:
        """A formula of the same kind as a name."""
        typed, domain = self.read(sentence, tree), self.scope.domains[name]
        if comparable(typed.domain, domain):
            return typed
        message = f"{print_name(name)} is {describe(domain)}, and {_what_is(typed)}"
        if {domain.kind, typed.domain.kind} == {Kind.DATE, Kind.DATETIME}:
            message += "; compare them with days(from, to) or hours(from, to)"
        elif {domain.kind, typed.domain.kind} == {Kind.TIME, Kind.DATETIME}:
            message += "; time(...) gives the time of day"
        elif domain.kind is Kind.DATE:
            message += "; a date moves by whole days, as in start + floor(n / 2)"
        raise sentence.error(first_token(tree), "type", message)

    def name_of(self, typed: Typed) -> str:
        """The name by which a rule tests or concludes a formula."""
        expression, domain = typed
        if isinstance(expression, str):
            return expression
        return self.scope.hidden(print_expression(expression), expression, domain)

    def folded(self, typed: Typed) -> float | None:
        """The constant that a formula comes to, if it names nothing that varies and a number can hold it."""
        expression = typed.expression
        ratio = None if any(True for _ in names_in(expression)) else exact_value(expression, lambda _: None)
        number = None if ratio is None else number_of(ratio)
        if number is None or excess(number):
            return None
        return as_written(number + 0, print_expression(expression), tuple(constants_named(expression)))

    def _operand(self, sentence: Sentence, at: int) -> Typed:
        scope, token = self.scope, sentence.tokens[at]
        constant = literal(token)
        if constant and (constant.domain.quantity or token not in scope.domains):
            return constant
        name = scope.name(sentence, at)
        domain = scope.domains[name]
        if not domain.numeric:
            scope.refuse_numeral_classes(sentence, at, name)
            message = f"a formula needs numbers, dates or times, and {name!r} is {describe(domain)}"
            raise sentence.error(at, "type", message)
        if name in scope.constants:
            return Typed(as_written(as_number(scope.constants[name]), print_name(name), (name,)), domain)
        if name in scope.lets or name in scope.decisions or not domain.quantity:
            return Typed(name, Domain(domain.kind, optional=True, fractional=domain.fractional))
        return Typed(name, LET_DOMAIN)  # a cell of an INTEGER input may hold 1.5

    def _arithmetic(self, sentence: Sentence, at: int, left: Typed, right: Typed) -> Typed:
        function = Function(sentence.tokens[at])
        for each in (left, right):
            if each.domain.kind in (Kind.DATETIME, Kind.TIME):
                message = f"{function} does not apply to times; use days(from, to), hours or minutes"
                raise sentence.error(at, "type", message)
        whole = function.signature.keeps_whole and _is_whole(left) and _is_whole(right)
        call = Call(function, (left.expression, right.expression))
        dates = [each.domain.kind is Kind.DATE for each in (left, right)]
        # A date is its days, so that whole days later or earlier is a date, and anything else a number.
        if (function is Function.ADD and sum(dates) == 1) or (
            function is Function.SUBTRACT and dates == [True, False]
        ):
            days = right if dates[0] else left
            if _is_whole(days) or _keeps_whole(days.expression):
                run = Call(function, tuple(map(unguarded, call.arguments)))  # only its end must be a date
                return Typed(
                    Call(Function.WITHIN, (run,)), Domain(Kind.DATE, optional=True, fractional=not whole)
                )
        return Typed(call, _WHOLE if whole else LET_DOMAIN)

    def _call(self, sentence: Sentence, at: int, trees: Sequence[Node | int]) -> Typed:
        name = sentence.word(at).lower()
        if name not in FUNCTION_NAMES:
            advice = f"the functions are {listed(FUNCTION_NAMES, len(FUNCTION_NAMES))}"
            raise foreign_function(sentence, at) or unknown(
                sentence, at, "function", list(FUNCTION_NAMES), advice
            )
        if name == "count":
            _check_arity(sentence, at, len(trees), 1)
            return Typed(self.count_of(self.list_decision(sentence, trees[0], "count")), _COUNT)
        arguments = [self.read(sentence, tree) for tree in trees]
        if name in _SELECTING:
            return _selection(sentence, at, Function(name), arguments)
        if name in _OF_A_NUMBER:
            return self._of_a_number(sentence, at, Function(name), arguments)
        return _of_the_calendar(sentence, at, CalendarFunction(name), arguments)

    def _of_a_number(self, sentence: Sentence, at: int, function: Function, arguments: list[Typed]) -> Typed:
        expressions, whole = [each.expression for each in arguments], function.signature.makes_whole
        if function is Function.ROUND and len(arguments) == 2:
            digits = self.folded(arguments[1])
            if digits is None or digits % 1 or abs(digits) > MAX_ROUNDING:
                message = f"round's digits are a whole constant from -{MAX_ROUNDING} to {MAX_ROUNDING}"
                raise sentence.error(at, "type", message)
            expressions[1], whole = digits, digits <= 0
        else:
            _check_arity(sentence, at, len(arguments), 1)
            whole |= function is Function.ROUND
        if not arguments[0].domain.quantity:
            raise sentence.error(
                at, "type", f"{function} needs a number, not {describe(arguments[0].domain)}"
            )
        return Typed(
            Call(function, tuple(expressions)), _WHOLE if whole or _is_whole(arguments[0]) else LET_DOMAIN
        )

    def list_decision(self, sentence: Sentence, tree: Node | int, user: str) -> str:
        """The name of a decision BY ALL."""
        name = self.scope.name(sentence, tree) if isinstance(tree, int) else ""
        if name not in self.scope.decisions or not self.scope.decisions[name].traits.gives_list:
            advice = "; for text, write CONTAINS" if user == "HAS" else ""
            raise sentence.error(first_token(tree), "type", f"{user} needs a decision BY ALL{advice}")
        return name

    def count_of(self, decision: str) -> str:
        return self.scope.hidden(f"count({print_name(decision)})", Count(decision), _COUNT)


def _what_is(typed: Typed) -> str:
    return f"{print_expression(typed.expression)} is {describe(typed.domain)}"


def _keeps_whole(expression: Expression) -> bool:
    """Whether it is whole as long as the names in it are."""
    if isinstance(expression, Call) and not expression.function.signature.makes_whole:
        rounds_to_whole = expression.function is Function.ROUND and len(expression.arguments) == 1
        return rounds_to_whole or (
            expression.function.signature.keeps_whole and all(map(_keeps_whole, expression.arguments))
        )
    return not (isinstance(expression, float) and expression % 1)


def _is_whole(typed: Typed) -> bool:
    return typed.domain.whole or (isinstance(typed.expression, float | int) and not typed.expression % 1)


def _selection(sentence: Sentence, at: int, function: Function, arguments: list[Typed]) -> Typed:
    if len(arguments) < 2:
        raise sentence.error(at, "type", f"{function} takes two or more arguments, as in {function}(x, 0)")
    first, whole = arguments[0].domain, all(map(_is_whole, arguments))
    for _, domain in arguments:
        if not comparable(first, domain):
            message = f"{function} needs arguments of one kind, not {describe(first)} and {describe(domain)}"
            raise sentence.error(at, "type", message)
    call = Call(function, tuple(each.expression for each in arguments))
    if first.quantity:
        return Typed(call, _WHOLE if whole else LET_DOMAIN)
    return Typed(call, Domain(first.kind, optional=True, fractional=not whole))


def _of_the_calendar(
    sentence: Sentence, at: int, function: CalendarFunction, arguments: list[Typed]
) -> Typed:
    _check_arity(sentence, at, len(arguments), function.arity)
    kinds = [each.domain.kind for each in arguments]
    for each in arguments:
        if each.domain.kind not in function.kinds:
            wanted = listed([f"a {kind}" for kind in function.kinds], joint="or")
            message = f"{function} needs {wanted}, and {_what_is(each)}"
            raise sentence.error(at, "type", message)
    if Kind.TIME in kinds and len(set(kinds)) > 1:
        raise sentence.error(at, "type", f"a TIME has no day, so {function} needs two of them or none")
    domain = Domain(Kind.TIME, optional=True) if function is CalendarFunction.TIME else _WHOLE
    return Typed(calendar_call(function, [each.expression for each in arguments], kinds), domain)


def _check_arity(sentence: Sentence, at: int, given: int, wanted: int) -> None:
    if given != wanted:
        name = sentence.word(at).lower()
        example = f", as in {name}(from, to)" if wanted == 2 else ""
        raise sentence.error(at, "type", f"{name} takes {plural(wanted, 'argument')}{example}, not {given}")
