"""FEEL's true, false and null as conditions. A rule's test of a blank is unknown, so each is spelled out."""

from collections.abc import Sequence
from typing import NamedTuple

from kb.exchange.plain import both, either
from kb.language.printer import print_expression
from kb.model import (
    FALSE,
    TRUE,
    Compare,
    Comparison,
    Condition,
    Domain,
    Expression,
    Missing,
    Operator,
    Value,
    negate,
)
from kb.model.condition import OPPOSITE
from kb.model.definition import formula
from kb.model.domain import BOOLEAN


class Truth(NamedTuple):
    """The rows for which an expression is so."""

    true: Condition
    false: Condition
    not_true: Condition
    not_false: Condition

    @property
    def negated(self) -> "Truth":
        return Truth(self.false, self.true, self.not_false, self.not_true)


NULL = Truth(FALSE, FALSE, TRUE, TRUE)


def never_null(true: Condition, false: Condition) -> Truth:
    return Truth(true, false, false, true)


def constant_truth(value: bool) -> Truth:
    return never_null(TRUE, FALSE) if value else never_null(FALSE, TRUE)


def null_if_blank(test: Condition, blank: Condition) -> Truth:
    return Truth(test, negate(test), either([negate(test), blank]), either([test, blank]))


def false_if_blank(test: Condition, name: str) -> Truth:
    return never_null(test, either([negate(test), Missing(name)]))


def compared(name: str, op: Operator, value: Value) -> Truth:
    """`op` is not `!=`."""
    test = Compare(name, op, value)
    return false_if_blank(test, name) if op == "=" else null_if_blank(test, Missing(name))


def all_true(truths: Sequence[Truth]) -> Truth:
    true, false, not_true, not_false = zip(*truths, strict=True)
    return Truth(both(true), either(false), either(not_true), both(not_false))


def any_true(truths: Sequence[Truth]) -> Truth:
    return all_true([each.negated for each in truths]).negated


def chosen(test: Truth, then: Truth, otherwise: Truth) -> Truth:
    pairs = zip(then, otherwise, strict=True)
    return Truth(
        *(either([both([test.true, first]), both([test.not_true, second])]) for first, second in pairs)
    )


def name_of(expression: Expression, domain: Domain) -> str:
    """The name by which a rule tests or concludes a formula."""
    return (
        expression
        if isinstance(expression, str)
        else formula(print_expression(expression), expression, domain)
    )


def two_formulas(left: Expression, op: Operator, right: Expression, domain: Domain) -> Truth:
    """Neither is a constant. In FEEL, null equals null."""
    if op == "!=":
        return two_formulas(left, "=", right, domain).negated
    if op == "<=" or op == ">=":
        return two_formulas(left, OPPOSITE[op], right, domain).negated
    texts = [f"{print_expression(left)} {each} {print_expression(right)}" for each in (op, OPPOSITE[op])]
    test = Compare(formula(texts[0], Comparison(left, op, right), BOOLEAN, texts[1]), "=", "true")
    first, second = (Missing(name_of(each, domain)) for each in (left, right))
    if op != "=":
        return null_if_blank(test, either([first, second]))
    just_one = [both([first, negate(second)]), both([negate(first), second])]
    return never_null(either([test, both([first, second])]), either([negate(test), *just_one]))
