"""A formula worked out as on paper: the numbers are put in, and then it shrinks from the inside out."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from kb.engine.record import Engine, Facts
from kb.explain.phrases import number_phrase, value_phrase
from kb.language.formulas import literal
from kb.language.printer import print_expression
from kb.model import CalendarCall, Call, Domain, Expression, Function, Kind
from kb.model.expression import exact_value, unguarded
from kb.model.number import Written, as_written, number_of

_CHOICES = (Function.MIN, Function.MAX, Function.COALESCE)  # each gives one of its arguments
_MOST_STEPS = 10


class Step(NamedTuple):
    text: str
    remark: str = ""  # which argument a function took, or how it rounded


def working(engine: Engine, facts: Facts, formula: Expression, result: str | None = None) -> list[Step]:
    """From the formula as it is written to its value, which `result` spells if it is given."""
    sheet = _Sheet(engine, facts)
    steps = [Step(print_expression(formula))]
    last = _height(formula)
    for height in range(last + 1):
        text = result if result and height == last else print_expression(sheet.reduced(formula, height))
        remark = "; ".join(sheet.remarks(formula, height))
        if text != steps[-1].text:
            steps.append(Step(text, remark))
    return steps if len(steps) <= _MOST_STEPS else [*steps[:2], Step("..."), *steps[3 - _MOST_STEPS :]]


def _height(expression: Expression) -> int:
    """The step at which it is worked out. A run such as `a + b - c` takes one."""
    expression = unguarded(expression)
    if not isinstance(expression, Call | CalendarCall):
        return 0
    return 1 + max(map(_height, _terms(expression)))


def _terms(call: Call | CalendarCall) -> list[Expression]:
    first, *others = call.arguments
    return [*_terms(first), *others] if isinstance(first, Call) and _continues(call) else [first, *others]


def _continues(call: Call | CalendarCall) -> bool:
    """Whether it is an operator whose left side is one of the same rank."""
    first = call.arguments[0]
    if not isinstance(call, Call) or not isinstance(first, Call):
        return False
    return 0 < call.function.signature.precedence == first.function.signature.precedence


class _Sheet:
    def __init__(self, engine: Engine, facts: Facts) -> None:
        self.engine = engine
        self.facts = facts

    def reduced(self, expression: Expression, height: int, in_run: bool = False) -> Expression:
        """With each part that is worked out by this step replaced by its value."""
        if not isinstance(expression, Call | CalendarCall) or (_height(expression) <= height and not in_run):
            return as_written(0.0, self._spelled(expression))  # a constant that prints as this text
        first, *others = expression.arguments
        arguments = [self.reduced(first, height, _continues(expression))]
        return replace(expression, arguments=(*arguments, *(self.reduced(each, height) for each in others)))

    def remarks(self, expression: Expression, height: int) -> Iterator[str]:
        """About the calls that this step works out."""
        if not isinstance(expression, Call | CalendarCall):
            return
        for argument in expression.arguments:
            yield from self.remarks(argument, height)
        if not isinstance(expression, Call) or _height(expression) != height:
            return
        value, arguments = self._value(expression), expression.arguments
        if expression.function in _CHOICES and value is not None:
            taken = next(each for each in arguments if self._value(each) == value)
            yield f"{expression.function} takes {print_expression(taken)}"
        elif expression.function in (Function.ROUND, Function.FLOOR, Function.CEIL):
            before = self._value(arguments[0])
            if value is not None and before is not None and value != before:
                yield f"rounded {'up' if value > before else 'down'}"

    def _value(self, expression: Expression) -> float | None:
        ratio = exact_value(expression, self.facts.__getitem__)
        return None if ratio is None else number_of(ratio)

    def _spelled(self, expression: Expression) -> str:
        if isinstance(expression, str):
            return value_phrase(self.engine, expression, self.facts[expression], hedged=False)
        if isinstance(expression, Written):
            if not expression.names:
                return expression.text
            named = self.engine.file.lets.get(expression.text)
            if named and isinstance(named.definition, Written) and not named.definition.names:
                return named.definition.text  # such as 12%
        value = self._value(expression)
        return "blank" if value is None else number_phrase(value, Domain(self._kind(expression)))

    def _kind(self, expression: Expression) -> Kind:
        domains = self.engine.file.domains
        match expression:
            case str():
                return domains[expression].kind
            case Written(text=text):
                if text in domains:
                    return domains[text].kind
                if constant := literal(text):
                    return constant.domain.kind
            case Call(function, arguments):
                kinds = list(map(self._kind, arguments))
                dates = [kind is Kind.DATE for kind in kinds]
                if function in (*_CHOICES, Function.WITHIN):
                    return kinds[0]
                # Some days later or earlier.
                if sum(dates) == 1 and (
                    function is Function.ADD or (function is Function.SUBTRACT and dates[0])
                ):
                    return Kind.DATE
        return Kind.NUMBER
