"""The value of a LET for one record."""

import operator
from collections.abc import Callable, Mapping
from typing import NamedTuple, assert_never

from kb.engine.outcome import Listed, Outcome
from kb.engine.policies import Judge
from kb.engine.reasons import Reasoner
from kb.engine.terms import Space
from kb.model import (
    CalendarCall,
    Call,
    Comparison,
    Count,
    Definition,
    Has,
    Holds,
    Items,
    Pattern,
    Points,
    Position,
    Reasons,
    SameText,
    Share,
    Text,
    Value,
)
from kb.model.expression import exact_value
from kb.model.number import number_of
from kb.model.spelling import fold

Facts = dict[str, Value | None]


class Trace(NamedTuple):
    """Everything that running one record worked out."""

    facts: Facts  # inputs, LETs, model scores and decisions
    cells: dict[str, int]
    outcomes: dict[str, Outcome]


Worker = Callable[[Trace], Value | None]  # from all that the LET reads, to its value
_TRUTH = {True: "true", False: "false"}
_ORDER = {"=": operator.eq, "<": operator.lt, ">": operator.gt}


def worker_for(definition: Definition, space: Space, judges: Mapping[str, Judge]) -> Worker:
    match definition:
        case float() | int() | Text():
            constant = definition.value if isinstance(definition, Text) else definition + 0
            return lambda _: constant
        case str():
            return lambda trace: trace.facts[definition]
        case Call() | CalendarCall():
            return lambda trace: _number(definition, trace.facts)
        case Items():
            return lambda _: None
        case Holds(condition):
            true, false = space.term(condition), space.term(condition, negated=True)
            return lambda trace: (
                "true" if true.holds(trace.cells) else "false" if false.holds(trace.cells) else None
            )
        case Comparison():
            return lambda trace: _compared(definition, trace.facts)
        case SameText(left, right):
            return lambda trace: _same_text(trace.facts[left], trace.facts[right])
        case Pattern(name):
            matches = matcher(definition)
            return lambda trace: None if (text := trace.facts[name]) is None else _TRUTH[matches(str(text))]
        case Has(decision, value):
            return lambda trace: (
                _TRUTH[value in fact.items] if isinstance(fact := trace.facts[decision], Listed) else None
            )
        case Count(decision):
            return lambda trace: (
                float(len(fact.items)) if isinstance(fact := trace.facts[decision], Listed) else None
            )
        case Share(decision, value):
            rank = judges[decision].decision.rank[value]
            return lambda trace: shares[rank] if (shares := trace.outcomes[decision].shares) else None
        case Points(decision):
            return lambda trace: trace.outcomes[decision].points
        case Reasons(decision):
            reasoner = Reasoner(judges[decision])
            return lambda trace: reasoner.reasons(trace.outcomes[decision], trace.cells, trace.facts)
        case _:
            assert_never(definition)


def matcher(pattern: Pattern) -> Callable[[str], bool]:
    """Whether a text or category fits a pattern."""
    texts = tuple(text.lower() for text in pattern.texts)
    match pattern.position:
        case Position.START:
            return lambda text: fold(text).startswith(texts)
        case Position.END:
            return lambda text: fold(text).endswith(texts)
        case Position.ANYWHERE:
            return lambda text: any(map(fold(text).__contains__, texts))
        case _:
            assert_never(pattern.position)


def _number(formula: Call | CalendarCall, facts: Facts) -> float | None:
    ratio = exact_value(formula, facts.__getitem__)
    return None if ratio is None else number_of(ratio)


def _compared(comparison: Comparison, facts: Facts) -> str | None:
    left, right = (exact_value(side, facts.__getitem__) for side in (comparison.left, comparison.right))
    if left is None or right is None:
        return None
    return _TRUTH[_ORDER[comparison.op](left[0] * right[1], right[0] * left[1])]


def _same_text(left: Value | None, right: Value | None) -> str | None:
    return None if left is None or right is None else _TRUTH[fold(str(left)) == fold(str(right))]
