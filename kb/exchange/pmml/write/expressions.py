"""Plain conditions and formulas as PMML's predicates and expressions."""

import re
from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import assert_never
from xml.etree.ElementTree import Element

from kb.exchange.lowering.formulas import (
    Apply,
    Choice,
    Coalesce,
    Concat,
    Constant,
    Formula,
    Named,
    Operation,
    Product,
    Quotient,
    Sum,
)
from kb.exchange.markup import element
from kb.exchange.plain import not_plain
from kb.exchange.pmml.vocabulary import OPERATOR_WORDS
from kb.model import FALSE, And, Compare, Condition, Member, Missing, Not, Or, Value, all_of, any_of
from kb.model.number import LARGEST
from kb.model.spelling import TRUTHS, spell_number

FieldOf = Callable[[str], str]  # the field that holds a name's value
Derive = Callable[[Element], str]  # makes a derived field of an expression, and gives its name

_ARRAY_WORD = re.compile(r'[^\s"\\]+( [^\s"\\]+)*')  # what every reader of an Array takes alike
_FEW_CASES = 4  # more are taken by halves, or `if` would nest as deep as the cases are many
_FUNCTIONS = {  # CALENDAR is refused
    Operation.ADD: "+",
    Operation.SUBTRACT: "-",
    Operation.MULTIPLY: "*",
    Operation.DIVIDE: "/",
    Operation.POWER: "pow",
    Operation.LEAST: "min",
    Operation.GREATEST: "max",
    Operation.ABS: "abs",
    Operation.NEAREST: "rint",
    Operation.LOG10: "log10",
}

_OPERATORS = (Operation.ADD, Operation.SUBTRACT, Operation.MULTIPLY, Operation.DIVIDE)


def apply(function: str, *arguments: Element, **attributes: str) -> Element:
    return element("Apply", arguments, function=function, **attributes)


def field_ref(field: str) -> Element:
    return element("FieldRef", field=field)


def double(number: float) -> Element:
    return element("Constant", text=spell_number(float(number)), dataType="double")


def replaced(text: Element, pattern: str, replacement: str) -> Element:
    constants = [element("Constant", text=word, dataType="string") for word in (pattern, replacement)]
    return apply("replace", text, *constants)


def as_truth(name: str) -> Element:
    """A `{true, false}` input, with `yes` and `1` read as the rules read them. Other text stays."""
    text = field_ref(name)
    for truth in ("true", "false"):
        words = [truth, *(re.escape(word) for word, meaning in TRUTHS.items() if meaning == truth)]
        text = replaced(text, f"(?i)^(?:{'|'.join(words)})$", truth)
    return apply("if", apply("isNotMissing", field_ref(name)), text)


def spelled(value: Value) -> str:
    return value if isinstance(value, str) else spell_number(value)


def predicate(plain: Condition, field_of: FieldOf, inputs: Container[str]) -> Element:
    """Only `inputs` are tested against an Array, since a decision's field has the type of its labels."""
    if isinstance(plain, Compare):
        word, value = OPERATOR_WORDS[plain.op], spelled(plain.value)
        return element("SimplePredicate", field=field_of(plain.name), operator=word, value=value)
    if isinstance(plain, And | Or):
        if not plain.parts:
            return element("True" if isinstance(plain, And) else "False")
        parts = [predicate(part, field_of, inputs) for part in plain.parts]
        return element("CompoundPredicate", parts, booleanOperator=_connective(plain))
    if isinstance(plain, Missing):
        return element("SimplePredicate", field=field_of(plain.name), operator=_missing_word(plain))
    if isinstance(plain, Member):
        all_words = all(isinstance(value, str) and _ARRAY_WORD.fullmatch(value) for value in plain.values)
        if plain.name in inputs and all_words:
            return _set_predicate(plain, field_of(plain.name))
        return predicate(_one_by_one(plain), field_of, inputs)
    if isinstance(plain, Not):
        not_plain(plain)
    assert_never(plain)


def _set_predicate(test: Member, field: str) -> Element:
    words = " ".join(f'"{value}"' for value in test.values)
    array = element("Array", text=words, type="string", n=len(test.values))
    word = "isNotIn" if test.negated else "isIn"
    return element("SimpleSetPredicate", [array], field=field, booleanOperator=word)


def if_present(arguments: Sequence[Element], derive: Derive, call: Callable[..., Element]) -> Element:
    """A call that is missing if an argument is. Only PMML's operators may be given a missing value."""
    simple = [each if each.tag in ("Constant", "FieldRef") else field_ref(derive(each)) for each in arguments]
    present = [apply("isNotMissing", each) for each in simple if each.tag == "FieldRef"]
    if not present:
        return call(*simple)
    return apply("if", apply("and", *present) if present[1:] else present[0], call(*simple))


def expression(formula: Formula, field_of: FieldOf, derive: Derive | None) -> Element:
    """Without `derive`, no function may meet a missing value."""
    inner = partial(expression, field_of=field_of, derive=derive)
    match formula:
        case ((float() | int()) as number) | Constant(number):
            return double(number)
        case Named(name):
            return field_ref(field_of(name))
        case Choice():
            return _choice(formula, field_of, inner)
        case Sum(parts):
            return inner(parts[0]) if len(parts) == 1 else apply("sum", *map(inner, parts))
        case Product(left, right):
            return apply("*", inner(left), inner(right))
        case Quotient(dividend, divisor):
            return apply("/", inner(dividend), inner(divisor))
        case str():
            return element("Constant", text=formula, dataType="string")
        case Coalesce(parts):
            *others, value = map(inner, parts)
            for other in reversed(others):
                value = apply("if", apply("isNotMissing", other), other, value)
            return value
        case Apply(operation, arguments):
            if derive is None or operation in _OPERATORS:
                return _applied(operation, *map(inner, arguments))
            return if_present(list(map(inner, arguments)), derive, partial(_applied, operation))
        case Concat():
            raise AssertionError("it lists the rules of a shared row, which PMML does not name")
        case _:
            assert_never(formula)


def _applied(operation: Operation, *arguments: Element) -> Element:
    match operation:
        case Operation.FINITE:
            [value] = arguments
            return apply("if", apply("lessOrEqual", apply("abs", value), double(LARGEST)), value)
        case Operation.FLOOR:  # evaluators' own floor gives an integer of 32 or 64 bits
            [value] = arguments
            nearest = apply("rint", value)
            return apply("if", apply("greaterThan", nearest, value), apply("-", nearest, double(1)), nearest)
        case _:
            return apply(_FUNCTIONS[operation], *arguments, invalidValueTreatment="asMissing")


def _choice(choice: Choice, field_of: FieldOf, inner: Callable[[Formula], Element]) -> Element:
    cases, otherwise = choice.cases, choice.otherwise
    if len(cases) > _FEW_CASES:
        first, second = cases[: len(cases) // 2], cases[len(cases) // 2 :]
        in_first = any_of(when for when, _ in first)
        cases, otherwise = ((in_first, Choice(first, otherwise)),), Choice(second, otherwise)
    rest = [] if otherwise is None else [inner(otherwise)]
    for when, then in reversed(cases):
        rest = [apply("if", truth(when, field_of), inner(then), *rest)]
    return rest[0]


def truth(plain: Condition, field_of: FieldOf) -> Element:
    """A plain condition as an expression that is never missing."""
    if isinstance(plain, Compare):
        return _comparison(plain, field_of)
    if isinstance(plain, And | Or):
        if not plain.parts:
            return apply("equal", double(1), double(1 if isinstance(plain, And) else 0))
        return apply(_connective(plain), *(truth(part, field_of) for part in plain.parts))
    if isinstance(plain, Missing):
        return apply(_missing_word(plain), field_ref(field_of(plain.name)))
    if isinstance(plain, Member):
        return truth(_one_by_one(plain), field_of)
    if isinstance(plain, Not):
        not_plain(plain)
    assert_never(plain)


def _comparison(test: Compare, field_of: FieldOf) -> Element:
    field, word = field_of(test.name), OPERATOR_WORDS[test.op]
    if isinstance(test.value, str):  # as an attribute, since readers trim the text of a Constant
        fails_on_blank = 1 if test.op == "!=" else 0
        matches = element("NormDiscrete", field=field, value=test.value, mapMissingTo=fails_on_blank)
        return apply(word, matches, double(1))
    compared = apply(word, field_ref(field), double(test.value))
    return apply("if", apply("isNotMissing", field_ref(field)), compared, truth(FALSE, field_of))


def _connective(condition: And | Or) -> str:
    return "and" if isinstance(condition, And) else "or"


def _missing_word(test: Missing) -> str:
    return "isNotMissing" if test.negated else "isMissing"


def _one_by_one(test: Member) -> Condition:
    if test.negated:
        return all_of(Compare(test.name, "!=", value) for value in test.values)
    return any_of(Compare(test.name, "=", value) for value in test.values)
