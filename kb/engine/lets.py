"""The value of a LET for one record."""

import math
import operator
from collections.abc import Callable, Container, Mapping
from typing import Any, NamedTuple, assert_never

from kb.engine.formulas import number_worker, ratio_worker
from kb.engine.keys import key
from kb.engine.outcome import Listed, Outcome
from kb.engine.policies import Judge
from kb.engine.reasons import Reasoner
from kb.engine.terms import Space, Term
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
from kb.model.spelling import fold

Facts = dict[str, Value | None]


class Trace(NamedTuple):
    """Everything that running one record worked out."""

    facts: Facts  # inputs, LETs, model scores and decisions
    cells: dict[str, int]
    outcomes: dict[str, Outcome]


Worker = Callable[[Trace], Value | None]  # from all that the LET reads, to its value
_TRUTH = {True: "true", False: "false"}
ORDER: dict[str, Callable[[Any, Any], Any]] = {"=": operator.eq, "<": operator.lt, ">": operator.gt}


def worker_for(
    definition: Definition, space: Space, judges: Mapping[str, Judge], moments: Container[str] = ()
) -> Worker:
    """`moments` are as for `number_worker`."""
    match definition:
        case float() | int() | Text():
            constant = definition.value if isinstance(definition, Text) else definition + 0
            return lambda _: constant
        case str():
            return lambda trace: trace.facts[definition]
        case Call() | CalendarCall():
            number = number_worker(definition, moments)
            return lambda trace: number(trace.facts)
        case Items():
            return lambda _: None
        case Holds(condition):
            true, false = (_keyed(space.term(condition, negated=negated)) for negated in (False, True))
            return lambda trace: (
                "true" if true.holds(trace.cells) else "false" if false.holds(trace.cells) else None
            )
        case Comparison():
            return _comparer(definition, moments)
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


def _keyed(term: Term) -> Term:
    box = {key(name): mask for name, mask in term.box.items()}
    return Term(box, tuple(tuple(map(_keyed, choice)) for choice in term.choices))


def _comparer(comparison: Comparison, moments: Container[str]) -> Worker:
    holds, sides = ORDER[comparison.op], (comparison.left, comparison.right)
    left, right = (ratio_worker(side, moments) for side in sides)

    def exactly(trace: Trace) -> str | None:
        if (x := left(trace.facts)) is None or (y := right(trace.facts)) is None:
            return None
        return _TRUTH[holds(x[0] * y[1], y[0] * x[1])]

    first, second = sides
    if not (isinstance(first, str) and isinstance(second, str)):
        return exactly

    def of_names(trace: Trace) -> str | None:
        x, y = trace.facts[first], trace.facts[second]
        if type(x) is float and type(y) is float and math.isfinite(x - y):
            return _TRUTH[holds(x, y)]  # floats are in the order of their shortest decimals
        return exactly(trace)

    return of_names


def _same_text(left: Value | None, right: Value | None) -> str | None:
    if left is None or right is None:
        return None
    return _TRUTH[left == right or fold(str(left)) == fold(str(right))]
