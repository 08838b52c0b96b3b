"""A test without the name that it is about, for a branch or a row that stands under that name."""

from typing import assert_never

from kb.model import And, Compare, Condition, Domain, Member, Missing, Not, Operator, Or, Value, constants
from kb.model.condition import MIRRORED
from kb.model.number import Written
from kb.model.spelling import printable
from kb.views.phrases import is_test

_SIGNS: dict[Operator, str] = {"=": "=", "!=": "≠", "<": "<", "<=": "≤", ">": ">", ">=": "≥"}


def without_name(condition: Condition, domain: Domain) -> str | None:
    """Such as `≤ 75`, if the condition has such a short form."""
    match condition:
        case Compare(name, op) if is_test(name):
            return "yes" if ("true" in constants(condition)) == (op == "=") else "no"
        case Compare(_, "!=", "true") if domain.boolean:
            return "= false"
        case Compare(_, op, value):
            return f"{_SIGNS[op]} {_value_text(value, domain)}"
        case Member(_, values, negated):
            members = ", ".join(_value_text(value, domain) for value in values)
            return f"{'not in' if negated else 'in'} {{{members}}}"
        case Missing(name, negated) if is_test(name):
            return "yes or no" if negated else "unknown"
        case Missing(_, negated):
            return "not blank" if negated else "blank"
        case And(parts):
            return _range_text(parts, domain)
        case Or(parts):
            shorts = [without_name(part, domain) for part in parts]
            return None if None in shorts else "\nor ".join(map(str, shorts))
        case Not():
            return None
        case _:
            assert_never(condition)


def _range_text(parts: tuple[Condition, ...], domain: Domain) -> str | None:
    """`2 < … ≤ 5`, if the parts are a range."""
    match parts:
        case (Compare() as low, Compare() as high) if low.is_lower_bound and high.is_upper_bound:
            start, end = _value_text(low.value, domain), _value_text(high.value, domain)
            return f"{start} {_SIGNS[MIRRORED[low.op]]} … {_SIGNS[high.op]} {end}"
    return None


def _value_text(value: Value, domain: Domain) -> str:
    """A value as the data spells it, in quotes if it could be read as part of the test."""
    if isinstance(value, Written) and (value.names or value.text.endswith("%")):
        return printable(value.text)
    word = printable(domain.spell(value))
    return f"“{word}”" if not word or word != word.strip() or set(word) & set(",<>={}") else word
