"""Interval arithmetic: a quick way to refute the spans that an assignment gives to a step's numbers."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import assert_never

from kb.analysis.prover.arithmetic import Arithmetic
from kb.analysis.prover.circuit import YES, Assignment, Literal
from kb.analysis.prover.steps import (
    Choice,
    Curve,
    Floor,
    Interval,
    Product,
    Quotient,
    Step,
    Sum,
    interval_of,
    result_interval,
)
from kb.analysis.prover.variables import Number

_STEPS_PER_STEP = 1_000
_End = tuple[Number, bool]  # of a span; True for the upper one


def contradictions(arithmetic: Arithmetic, assignment: Assignment) -> Iterator[list[Literal]]:
    """Sets of literals that hold in the assignment, and cannot hold together."""
    for result, step in arithmetic.steps.items():
        operands = _operands(step)
        if operands and result.missing not in assignment and len(result.bounds) > 1:
            arithmetic.circuit.work.spent += _STEPS_PER_STEP
            literals = {
                end: each for number in (result, *operands) for end, each in _ends(number, assignment)
            }
            values = {end: _value(end[0], each) for end, each in literals.items()}
            if _refuted(result, step, values):
                for spare in literals:
                    if _refuted(result, step, fewer := {end: v for end, v in values.items() if end != spare}):
                        values = fewer
                yield [*(literals[end] for end in values), *(-each.missing for each in (result, *operands))]


def _operands(step: Step) -> list[Number]:
    """Empty for a step that is left to Z3."""
    match step:
        case Sum(terms):
            return [number for (_, number), _ in terms if number]
        case Product(left, right) | Quotient(left, right):
            return [left, right]
        case Floor(argument):
            return [argument]
        case Choice() | Curve():
            return []
        case _:
            assert_never(step)


def _ends(number: Number, assignment: Assignment) -> Iterator[tuple[_End, Literal]]:
    for literal in number.pinned(number.any_value(assignment)):
        if abs(literal) not in (YES, abs(number.missing)):
            yield (number, literal < 0), literal


def _value(number: Number, literal: Literal) -> Fraction:
    _, cut = number.circuit.bounds[abs(literal)]
    return number.threshold(cut).value


def _refuted(result: Number, step: Step, ends: Mapping[_End, Fraction]) -> bool:
    def interval(number: Number | Fraction | None) -> Interval:
        low, high = interval_of(number)
        if not isinstance(number, Number):
            return low, high
        return ends.get((number, False), low), ends.get((number, True), high)

    (least, most), (low, high) = result_interval(step, interval), interval(result)
    return least > high or most < low
