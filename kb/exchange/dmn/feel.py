"""The cells of a decision table: FEEL's literals and simple unary tests, read and written.

A spreadsheet's cells are read `loose`: words need no quotes there, and ranges no brackets.
"""

import json
import re
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from typing import NamedTuple, assert_never

from kb.exchange.plain import not_plain
from kb.language.conditions import OPERATORS
from kb.model import TRUE, And, Compare, Condition, KbError, Member, Missing, Not, Operator, Or, Value
from kb.model.spelling import (
    TRUTHS,
    as_moment,
    as_time,
    read_date,
    read_moment,
    read_number,
    read_time,
    spell_label,
    spell_number,
)


class Bare(str):
    """A word without quotes. A spreadsheet may have these; its column says what type they are."""


Constant = str | float | bool | date | time | None  # None is null

KEYWORDS = frozenset(
    "and or not if then else in between instance of for return some every satisfies function external "
    "true false null".split()
)
LITERAL = r'"(?:[^"\\]|\\.)*"|(?:date and time|date|time)\(\s*"[^"]*"\s*\)|@"[^"]*"'  # those with quotes
SETTLED_PLACES = 20  # rounding to so many decimals only removes the error of a division
NEGATION = re.compile(r"not\s*+\((.*)\)", re.DOTALL)

_UNQUOTED = r'(?!!=)(?:[^,()\[\]<>=≠≤≥".]|\.(?!\.))++'
_VALUE = f"{LITERAL}|{_UNQUOTED}"
_END = r"\s*+(?:,\s*+(?!$)|$)"  # of an item in a list
_RANGE = re.compile(
    rf"(?P<opening>[(\[\]]?)\s*+(?P<low>{_VALUE})\s*+\.\.\s*+(?P<high>{_VALUE})\s*+(?P<closing>[)\[\]]?){_END}",
    re.DOTALL,
)
_COMPARISON = re.compile(rf"(?P<sign><=|>=|!=|<>|==|[<>=≠≤≥]?)\s*+(?P<value>{_VALUE}){_END}", re.DOTALL)
_SIGNS: dict[str, Operator] = {"": "=", **OPERATORS}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'", "\\": "\\"}
_JSON_ONLY_ESCAPES = {r"\b": r"\u0008", r"\f": r"\u000c"}
_WORDS: dict[str, Constant] = {"true": True, "false": False, "null": None}
# Past these, a number is refused before Decimal is asked to read it.
_LONGEST_NUMBER, _LONGEST_EXPONENT = 400, 4
_QUOTED_IN_ERRORS = 80  # characters


class Comparison(NamedTuple):
    op: Operator
    value: Constant

    @property
    def is_bound(self) -> bool:
        return self.op not in ("=", "!=")


class Cell(NamedTuple):
    """It holds when one of its options does: one comparison, or the two of a range. With none it is `-`."""

    options: tuple[tuple[Comparison, ...], ...] = ()
    negated: bool = False

    @property
    def comparisons(self) -> list[Comparison]:
        return [comparison for option in self.options for comparison in option]

    @property
    def constants(self) -> list[Constant]:
        """Those that it names, other than null."""
        return [value for option in self.options for _, value in option if value is not None]

    @property
    def listed(self) -> list[Constant]:
        """Its constants, if it does nothing but list some."""
        only_lists = not self.negated and all(op == "=" for op, _ in self.comparisons)
        return self.constants if only_lists else []


def excerpt(text: str) -> str:
    """As much of a cell as an error quotes."""
    return text[:_QUOTED_IN_ERRORS]


def read_cell(text: str, loose: bool = False) -> Cell:
    text = whole = text.strip()
    if text in ("", "-") or (loose and text in ("*", "–", "—")):
        return Cell()
    if negation := re.fullmatch(NEGATION.pattern, text, re.DOTALL | (re.IGNORECASE if loose else 0)):
        text = negation[1].strip()
    options: list[tuple[Comparison, ...]] = []
    offset = 0
    while offset < len(text) or not options:
        item = _RANGE.match(text, offset)
        if item and _has_fitting_brackets(item, loose):
            options.append(_range(item, loose))
        elif item := _COMPARISON.match(text, offset):
            options.append((Comparison(_SIGNS[item["sign"]], _constant(item["value"], loose)),))
        else:
            advice = "; put text like this in double quotes" if loose else ""
            raise KbError(f"{excerpt(whole)!r} is not a list of values, comparisons and ranges{advice}")
        offset = item.end()
    cell = Cell(tuple(options), negated=negation is not None)
    if any(comparison.value is None and comparison.is_bound for comparison in cell.comparisons):
        raise KbError(f"{excerpt(whole)!r} compares with null, which has no order")
    return cell


def _has_fitting_brackets(item: re.Match[str], loose: bool) -> bool:
    brackets = len(item["opening"] + item["closing"])
    return brackets == 2 or (loose and brackets == 0)


def _range(item: re.Match[str], loose: bool) -> tuple[Comparison, Comparison]:
    return (
        Comparison(">=" if item["opening"] in ("[", "") else ">", _constant(item["low"], loose)),
        Comparison("<=" if item["closing"] in ("]", "") else "<", _constant(item["high"], loose)),
    )


def read_value(text: str, loose: bool = False) -> Constant:
    """An output cell. An empty one is null."""
    text = text.strip()
    if not text or text == "-":
        return None
    if re.fullmatch(_VALUE, text, re.DOTALL):
        return _constant(text, loose)
    if loose:
        return Bare(spell_label(text))
    raise KbError(f"{excerpt(text)!r} is not a constant")


def _constant(text: str, loose: bool) -> Constant:
    text = text.strip()
    if text.startswith('"'):
        return spell_label(_unescaped(text[1:-1]))
    if text.endswith(('"', ")")) and re.fullmatch(LITERAL, text):
        return _temporal(*text.split('"')[:2])
    if loose:
        return None if text in ("null", "MISSING") else Bare(spell_label(text))
    return _WORDS[text] if text in _WORDS else _number(text)


def _temporal(opening: str, text: str) -> date | time:
    """`opening` is `date(`, `date and time(`, `time(` or `@`."""
    if opening.startswith(("date(", "@")) and read_date(text) is not None:
        return date.fromisoformat(text)
    if "." not in text:  # rules count whole seconds
        if opening.startswith(("time", "@")) and (seconds := read_time(text)) is not None:
            return as_time(seconds)
        if opening.startswith(("date and", "@")) and (seconds := read_moment(text)) is not None:
            return as_moment(seconds)
    raise KbError(f"{excerpt(text)!r} is not a date or a time such as 2020-01-31T09:30:00")


def _number(text: str) -> float:
    digits = re.sub(r"^-\s+", "-", text)
    number = read_number(digits)
    if number is None:
        raise KbError(f"{excerpt(text)!r} is not a constant; text needs double quotes")
    too_long = len(text) > _LONGEST_NUMBER or len(text.lower().partition("e")[2]) > _LONGEST_EXPONENT
    if too_long or Decimal(spell_number(number)) != Decimal(digits):
        raise KbError(f"{excerpt(text)} has more digits than a rule's number holds")
    return number


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1] or escape[2]
        return chr(min(int(code, 16), 0x10FFFF)) if code else _ESCAPES.get(escape[3], escape[0])

    unescaped = re.sub(r"\\(?:u([0-9a-fA-F]{4})|U([0-9a-fA-F]{6})|(.))", character, text)
    try:  # a pair of escaped surrogates becomes one character
        return unescaped.encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        raise KbError(f"{excerpt(text)!r} holds half of a character") from None


def write_value(value: Constant) -> str:
    match value:
        case str():
            quoted = json.dumps(value, ensure_ascii=False)
            return re.sub(r"\\.", lambda escape: _JSON_ONLY_ESCAPES.get(escape[0], escape[0]), quoted)
        case None | bool():
            return json.dumps(value)
        case float() | int():
            return f"{Decimal(spell_label(value)):f}"  # without an exponent
        case datetime():
            return f'date and time("{value.isoformat()}")'
        case time():
            return f'time("{value.isoformat()}")'
        case date():
            return f'date("{value.isoformat()}")'
        case _:
            assert_never(value)


def as_truth(name: str) -> str:
    """A `{true, false}` input, with `yes` and `1` read as the rules read them. Other values stay."""
    steps = []
    for truth, number in ("true", "1"), ("false", "0"):
        words = [truth, *(word for word, meaning in TRUTHS.items() if meaning == truth)]
        spellings = {write_value(each): None for word in words for each in (word, word.title(), word.upper())}
        steps.append(f"if list contains([{', '.join([number, *spellings])}], {name}) then {truth} else ")
    return f"({''.join(steps)}{name})"


def write_cell(plain: Condition, constant: Callable[[Value], str]) -> str:
    """A plain condition on one name, as `Plain.mask` gives it."""
    if plain == TRUE:
        return "-"
    parts = plain.parts if isinstance(plain, Or) else (plain,)
    # All that can stand beside a negation is IS MISSING. In FEEL null equals no value, so `not(...)` accepts
    # it unless it is listed.
    null_if_barred = ["null"] if len(parts) == 1 else []
    options = []
    for part in parts:
        if isinstance(part, Compare):
            if part.op == "!=":
                return _none_of([constant(part.value), *null_if_barred])
            options.append(constant(part.value) if part.op == "=" else f"{part.op} {constant(part.value)}")
        elif isinstance(part, Missing):
            if part.negated:
                return _none_of(["null"])
            options.append("null")
        elif isinstance(part, Member):
            if part.negated:
                return _none_of([*map(constant, part.values), *null_if_barred])
            options += map(constant, part.values)
        elif isinstance(part, And | Or):
            options.append(_write_range(part, constant))
        elif isinstance(part, Not):
            not_plain(part)
        else:
            assert_never(part)
    return ", ".join(options)


def _none_of(options: list[str]) -> str:
    return f"not({', '.join(options)})"


def _write_range(bounds: And | Or, constant: Callable[[Value], str]) -> str:
    match bounds:
        case And((Compare() as low, Compare() as high)):
            opening = "[" if low.op == ">=" else "("
            closing = "]" if high.op == "<=" else ")"
            return f"{opening}{constant(low.value)}..{constant(high.value)}{closing}"
        case _:
            raise AssertionError(f"a mask is written as tests and ranges, not {bounds}")
