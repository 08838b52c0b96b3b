"""Interval arithmetic: a quick way to refute the spans that an assignment gives to the numbers of LETs."""

import math
from collections.abc import Sequence
from itertools import product
from typing import assert_never

from kb.analysis.prover.arithmetic import Arithmetic, Bound
from kb.analysis.prover.circuit import YES
from kb.analysis.prover.variables import Number
from kb.engine.arithmetic import operate
from kb.engine.spans import EVERY_NUMBER, Span
from kb.model import Function
from kb.model.number import LARGEST

_STEPS_PER_BOUND = 50
_SCORE_SLACK = 1e-6  # how far from 1 the rounded probabilities of a model may add up


def contradiction(arithmetic: Arithmetic, bounds: list[Bound]) -> list[Bound] | None:
    """Some of the bounds that cannot hold together, with none to spare; None if intervals do not show any."""
    if _consistent(arithmetic, bounds):
        return None
    needed = bounds
    for bound in bounds:
        if bound.literal != YES:
            fewer = [other for other in needed if other is not bound]
            if not _consistent(arithmetic, fewer):
                needed = fewer
    return needed


def _consistent(arithmetic: Arithmetic, bounds: list[Bound]) -> bool:
    """Whether every number has a value left, once each result is narrowed to what its arguments allow."""
    arithmetic.circuit.work.spent += _STEPS_PER_BOUND * len(bounds)
    spans: dict[Number, Span] = {}
    for number, upper, value, _ in bounds:
        low, high = spans.get(number, EVERY_NUMBER)
        spans[number] = (low, value) if upper else (value, high)
    for result, (function, arguments) in arithmetic.steps.items():
        argument_spans = [spans[argument] for argument in arguments if argument in spans]
        if len(argument_spans) == len(arguments):
            least, most = _result_span(function, argument_spans)
            low, high = spans.get(result, EVERY_NUMBER)
            low, high = spans[result] = max(low, least), min(high, most)
            if low > high:
                return False
    for scores in arithmetic.distributions:
        lows, highs = zip(*(spans.get(score, (0.0, 1.0)) for score in scores), strict=True)
        if sum(lows) > 1 + _SCORE_SLACK or sum(highs) < 1 - _SCORE_SLACK:
            return False
    return True


def _result_span(function: Function, arguments: Sequence[Span]) -> Span:
    """A span that holds every result which the engine can get from arguments in these spans."""
    match function:
        case Function.ADD | Function.SUBTRACT | Function.MULTIPLY:
            return _span_of_corners(function, arguments)
        case Function.DIVIDE:
            _, (lowest_divisor, highest_divisor) = arguments
            if lowest_divisor <= 0 <= highest_divisor:
                return EVERY_NUMBER
            return _span_of_corners(function, arguments)
        case _:
            assert_never(function)


def _span_of_corners(function: Function, arguments: Sequence[Span]) -> Span:
    """For a function that is monotonic in each argument. Rounding keeps order, so it stays monotonic."""
    results = []
    for corner in product(*arguments):
        result = operate(function, corner)
        if math.isnan(result):  # an overflow, whose sign floats keep
            result = math.copysign(LARGEST, function.signature.apply(*map(float, corner)))
        results.append(result)
    return min(results), max(results)
