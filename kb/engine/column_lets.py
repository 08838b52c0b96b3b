"""The value of a LET for whole columns."""

from collections.abc import Callable, Mapping
from typing import assert_never

import numpy as np

from kb.arrays import Flags
from kb.engine.amounts import Estimates
from kb.engine.column_arithmetic import Calculator, combined
from kb.engine.column_reasons import reasons_column
from kb.engine.columns import Coded, Column, Numbers
from kb.engine.decided import Decided
from kb.engine.index import Index
from kb.engine.lets import ORDER, Facts, Trace
from kb.engine.matching import Matcher
from kb.engine.record import Engine
from kb.engine.texts import Texts, same_text
from kb.engine.worked import Recipe
from kb.model import (
    CalendarCall,
    Call,
    Comparison,
    Count,
    Function,
    Has,
    Holds,
    Items,
    Let,
    Pattern,
    Points,
    Reasons,
    SameText,
    Share,
    Text,
    Value,
)
from kb.model.definition import names_read

_TRUTHS = ("false", "true", None)
_UNKNOWN = _TRUTHS.index(None)


def let_column(
    let: Let, engine: Engine, calculator: Calculator, decided: Mapping[str, Decided], rows: int
) -> Column:
    columns, worker = calculator.columns, engine.workers[let.name]

    def work(facts: Facts) -> Value | None:
        return worker(Trace(facts, {}, {}))

    def for_each_value(name: str) -> Coded:
        column = _coded(columns[name])
        return Coded(column.codes, [work({name: value}) for value in column.values])

    if not names_read(let.definition):
        return Coded(np.zeros(rows, np.uint8), [work({})])
    match definition := let.definition:
        case str():
            return columns[definition]
        case Call() | CalendarCall():
            return calculator.column(definition)
        case Holds(condition):
            index = Index([engine.space.term(condition, negated=negated) for negated in (False, True)])
            first = Matcher(index, engine.space, columns, rows).lowest()
            return Coded(np.minimum(first, _UNKNOWN), ["true", "false", None])
        case Comparison():
            return _compared(definition, calculator, work)
        case SameText(left, right):
            same = same_text(_coded(columns[left]), _coded(columns[right]))
            return _truths(same, columns[left].missing() | columns[right].missing())
        case Pattern(name):
            text = columns[name]
            return (
                _truths(text.fits(definition), text.missing())
                if isinstance(text, Texts)
                else for_each_value(name)
            )
        case Has(decision) | Count(decision):
            return for_each_value(decision)
        case Share(decision) | Points(decision):
            outcomes = decided[decision].outcomes
            return Coded(decided[decision].numbers, [worker(Trace({}, {}, {decision: o})) for o in outcomes])
        case Reasons(decision):
            return reasons_column(engine.judges[decision], decided[decision], columns)
        case float() | int() | Text() | Items():
            raise ValueError(f"{let.name} reads no name")
        case _:
            assert_never(definition)


def _coded(column: Column) -> Coded:
    assert isinstance(column, Coded)
    return column


def _truths(true: Flags, missing: Flags) -> Coded:
    return Coded(np.maximum(true.view(np.uint8), missing.view(np.uint8) * np.uint8(_UNKNOWN)), _TRUTHS)


def _compared(comparison: Comparison, calculator: Calculator, work: Callable[[Facts], Value | None]) -> Coded:
    sides, holds = (comparison.left, comparison.right), ORDER[comparison.op]
    left, right = (calculator.columns[side] if isinstance(side, str) else None for side in sides)
    if type(left) is type(right) is Numbers and left.values.dtype == right.values.dtype != object:
        x, y = left.values, right.values  # floats are in the order of their shortest decimals
        return _truths(holds(x, y), ~(np.isfinite(x) & np.isfinite(y)))
    gap = combined(Function.SUBTRACT, list(map(calculator.amounts, sides)))
    signed = gap[0]
    column = _truths(holds(signed, 0), signed != signed)
    if isinstance(gap, Estimates):
        near = np.flatnonzero(~(np.abs(signed) > gap.errors) & (gap.errors != 0) & (signed == signed))
        redone = Recipe({name: calculator.columns[name] for name in names_read(comparison)}, work).redo(near)
        column.codes[near] = np.array(list(map(_TRUTHS.index, redone.values)), np.uint8)[redone.codes]
    return column
