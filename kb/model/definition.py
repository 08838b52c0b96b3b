"""What a LET can stand for, and the hidden LETs behind the formulas in rules.

A rule only ever tests a name against constants, and concludes a constant or a name. Whatever else is written
there, such as `hour(quoted)`, `a > b` or `risk.bad`, becomes a `Formula`: a name that is its own text, and
carries its definition. So cells, bitsets and all that is built on them know nothing of formulas.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, assert_never

from kb.model.condition import Condition, Member, NamedList, constants, tests
from kb.model.decision import Decision
from kb.model.domain import Domain, Kind
from kb.model.expression import CalendarCall, Call, Expression, names_in, numbers_in
from kb.model.functions import Function
from kb.model.number import Written


@dataclass(frozen=True, slots=True)
class Text:
    value: str


@dataclass(frozen=True, slots=True)
class Items:
    """A list, as words. A test that names it reads them by its own domain, so nothing works this LET out."""

    words: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Holds:
    """`true`, `false` or missing, as the condition is true, false or unknown."""

    condition: Condition


@dataclass(frozen=True, slots=True)
class Comparison:
    """Of two formulas, exactly. `<=`, `>=` and `!=` are tests that it is false."""

    left: Expression
    op: Literal["=", "<", ">"]
    right: Expression


@dataclass(frozen=True, slots=True)
class SameText:
    """Whether two names hold the same text or category, letter case and outer spaces aside."""

    left: str
    right: str


class Position(StrEnum):
    START = "STARTS WITH"
    END = "ENDS WITH"
    ANYWHERE = "CONTAINS"


@dataclass(frozen=True, slots=True)
class Pattern:
    """Whether a name's text, after `fold`, has any of the texts, in lower case, at that position."""

    name: str
    position: Position
    texts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Has:
    """Whether the list of a decision BY ALL holds a class."""

    decision: str
    value: str


@dataclass(frozen=True, slots=True)
class Count:
    """The length of that list. A class that two rules give counts twice."""

    decision: str


@dataclass(frozen=True, slots=True)
class Share:
    """`risk.bad`: a class's probability, as `predict_proba` gives it."""

    decision: str
    value: str


@dataclass(frozen=True, slots=True)
class Points:
    """`risk.points`: the first class's total less the second's. It is missing where an OVERRIDE decides."""

    decision: str


@dataclass(frozen=True, slots=True)
class Reasons:
    """`risk.reasons`, a list that only OUTPUT can name."""

    decision: str


Facet = Has | Count | Share | Points | Reasons  # each is missing where its decision is not made
Definition = Expression | Text | Items | Holds | Comparison | SameText | Pattern | Facet


class Formula(str):
    """The name of a hidden LET. It prints as it is, without quotes."""

    definition: Definition
    domain: Domain
    denial: str | None = None  # for one that is a whole test, such as `a > b`, the text of the opposite test


def formula(text: str, definition: Definition, domain: Domain, denial: str | None = None) -> Formula:
    name = Formula(text)
    name.definition, name.domain, name.denial = definition, domain, denial
    return name


PROBABILITY = Domain(Kind.NUMBER, low=0.0, high=1.0, optional=True)


def facet(name: str, decisions: Mapping[str, Decision]) -> tuple[Share | Points | Reasons, Domain] | None:
    """What a dotted name stands for. A class wins over `points` and `reasons`."""
    for decision in decisions.values() if "." in name else ():
        if name.startswith(f"{decision.name}.") and name in dotted_names(decision):
            part = name[len(decision.name) + 1 :]
            if part in decision.classes and not decision.traits.gives_list:
                return Share(decision.name, part), PROBABILITY
            if part == "points":
                return Points(decision.name), Domain(Kind.NUMBER, optional=True)
            return Reasons(decision.name), Domain(Kind.TEXT, optional=True)
    return None


def dotted_names(decision: Decision) -> list[str]:
    shares = () if decision.traits.gives_list else decision.classes
    points = ["points"] if decision.traits.scorecard and len(decision.classes) == 2 else []
    return [f"{decision.name}.{part}" for part in dict.fromkeys([*shares, *points, "reasons"])]


def names_read(definition: Definition) -> list[str]:
    match definition:
        case float() | int() | str() | Call() | CalendarCall():
            return list(names_in(definition))
        case Text() | Items():
            return []
        case Holds(condition):
            return [test.name for test in tests(condition)]
        case Comparison(left, _, right):
            return [*names_in(left), *names_in(right)]
        case SameText(left, right):
            return [left, right]
        case Pattern(name):
            return [name]
        case Has() | Count() | Share() | Points() | Reasons():
            return [definition.decision]
        case _:
            assert_never(definition)


def expressions_in(definition: Definition) -> tuple[Expression, ...]:
    """Its arithmetic."""
    if isinstance(definition, Comparison):
        return definition.left, definition.right
    return (definition,) if isinstance(definition, float | int | str | Call | CalendarCall) else ()


def tolerates_blanks(definition: Definition) -> bool:
    """Whether it can have a value though a name that it reads is missing."""
    return isinstance(definition, Holds) or any(True for _ in _coalesce_calls(definition))


def coalesced(definition: Definition) -> Iterator[str]:
    """The names for whose being missing a `coalesce` has a later argument."""
    return (
        name
        for call in _coalesce_calls(definition)
        for each in call.arguments[:-1]
        for name in names_in(each)
    )


def _coalesce_calls(definition: Definition) -> Iterator[Call]:
    waiting = list(expressions_in(definition))
    while waiting:
        if isinstance(call := waiting.pop(), Call | CalendarCall):
            waiting += call.arguments
            if isinstance(call, Call) and call.function is Function.COALESCE:
                yield call


def constants_named(definition: Definition) -> Iterator[str]:
    """The constants and lists that it names. Their values stand in it, so it does not read them."""
    values: list[object] = [number for each in expressions_in(definition) for number in numbers_in(each)]
    if isinstance(definition, Holds):
        for test in tests(definition.condition):
            values += [test.values, *test.values] if isinstance(test, Member) else constants(test)
    elif isinstance(definition, Pattern):
        values += [definition.texts, *definition.texts]
    for value in values:
        if isinstance(value, NamedList):
            yield value.name
        elif isinstance(value, Written):
            yield from value.names
