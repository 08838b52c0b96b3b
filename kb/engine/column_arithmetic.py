"""Formulas on whole columns, with the answers that the record engine gives."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any, assert_never

import numpy as np

from kb.arrays import Floats
from kb.engine.amounts import (
    ROOMY,
    SLACK,
    Amounts,
    Estimates,
    Ratios,
    added,
    chosen,
    constant,
    divided,
    estimated,
    estimates,
    first_present,
    half_away,
    mapped,
    multiplied,
    size_of,
    unknown_at,
)
from kb.engine.columns import Column
from kb.engine.formulas import number_worker
from kb.engine.worked import Recipe, Worked, amounts_of, worked
from kb.model import CalendarCall, Call, Expression, Function, as_number
from kb.model.expression import exact_value, names_in
from kb.model.functions import DAYS_IN_CALENDAR_MONTH, FIRST_DAY, LAST_DAY

_MONTHS_TO_1970 = 12 * 1970


class Calculator:
    """Works on a table's columns, which may grow in number meanwhile."""

    def __init__(self, columns: Mapping[str, Column]) -> None:
        self.columns = columns
        self._named: dict[str, Amounts] = {}

    def column(self, formula: Call | CalendarCall) -> Worked:
        """For a formula that reads some name."""
        return worked(self.amounts(formula), self._recipe(formula))

    def _recipe(self, formula: Call | CalendarCall) -> Recipe:
        return Recipe({name: self.columns[name] for name in names_in(formula)}, number_worker(formula))

    def amounts(self, expression: Expression) -> Amounts:
        if isinstance(expression, CalendarCall):
            expression = expression.meaning
        if isinstance(expression, str):
            if expression not in self._named:
                self._named[expression] = amounts_of(self.columns[expression])
            return self._named[expression]
        if isinstance(expression, Call) and any(True for _ in names_in(expression)):
            return self._called(expression)
        return constant(exact_value(expression, lambda _: None))

    def _called(self, call: Call) -> Amounts:
        first, *others = call.arguments
        match function := call.function:
            case Function.ADD | Function.SUBTRACT | Function.MULTIPLY | Function.DIVIDE:
                return combined(function, list(map(self.amounts, call.arguments)))
            case Function.MIN | Function.MAX | Function.COALESCE:
                return combined(function, list(map(self.amounts, call.arguments)))
            case Function.ABS:
                return mapped(self.amounts(first), np.abs)
            case Function.ROUND if others:
                places = int(as_number(number_worker(others[0])({})))
                there, back = (Function.MULTIPLY, Function.DIVIDE)[:: 1 if places >= 0 else -1]
                steps = Call(function, (Call(there, (first, 10 ** abs(places))),))
                return self.amounts(Call(back, (steps, 10 ** abs(places))))
            case Function.ROUND:
                return self._whole(call, half_away)
            case Function.FLOOR:
                return self._whole(call, np.floor)
            case Function.CEIL:
                return self._whole(call, np.ceil)
            case Function.TRUNCATE:
                return self._whole(call, np.trunc)
            case Function.MODULO:
                dividend, quotient = self.amounts(first), Call(Function.DIVIDE, call.arguments)
                modulus = self.amounts(others[0])
                times = self._whole(Call(Function.FLOOR, (quotient,)), np.floor, divided(dividend, modulus))
                return added(dividend, multiplied(times, modulus), add=np.subtract)
            case Function.CALENDAR:
                return _calendar(self._whole(Call(Function.FLOOR, (first,)), np.floor))
            case Function.WITHIN:
                days = self.amounts(first)
                return _within(days, self._whole(Call(Function.FLOOR, (first,)), np.floor, days))
            case _:
                assert_never(function)

    def _whole(self, call: Call, step: Callable[[Any], Any], argument: Amounts | None = None) -> Amounts:
        """A call that rounds its one argument. The rows that lie too near a step are redone."""
        amounts = self.amounts(call.arguments[0]) if argument is None else argument
        if isinstance(amounts, Ratios):
            if amounts.bottom_size == 1:
                return Ratios(amounts.top, 1, amounts.top_size, 1)
            if 2 * amounts.top_size < ROOMY:  # so no quotient is rounded onto a step
                least = amounts.bottom if isinstance(amounts.bottom, int) else 1
                return Ratios(step(amounts.values), 1, amounts.top_size // least + 1, 1)
        values, errors = estimated(amounts)
        errors = errors + np.abs(values) * SLACK
        whole = step(values - errors)
        near = (whole != step(values + errors)) & (values == values)
        if len(rows := np.flatnonzero(near)):
            whole[rows] = self._recipe(call).redo(rows).floats()
            if (
                np.isnan(whole[rows]) & ~(errors[rows] < np.inf)
            ).any():  # it may be too large, and not missing
                return unknown_at(near, estimates(whole))
        size = size_of(whole)
        return Ratios(whole, 1, int(size), 1) if size <= ROOMY else estimates(whole)


def combined(function: Function, arguments: Sequence[Amounts]) -> Amounts:
    """For a function of two or more arguments, of which some are columns."""
    rows = np.broadcast_shapes(*(np.shape(each[0]) for each in arguments))
    first, *others = arguments
    if len(others) > 1 and not np.ndim(first[0]):  # so that each step has a column
        first = multiplied(Ratios(np.ones(rows), 1, 1, 1), first)
    return reduce(_BINARY[function], others, first)


_BINARY: dict[Function, Callable[[Amounts, Amounts], Amounts]] = {
    Function.ADD: added,
    Function.SUBTRACT: partial(added, add=np.subtract),
    Function.MULTIPLY: multiplied,
    Function.DIVIDE: divided,
    Function.MIN: partial(chosen, choose=np.minimum),
    Function.MAX: partial(chosen, choose=np.maximum),
    Function.COALESCE: partial(chosen, choose=first_present),
}


def _within(amounts: Amounts, days: Amounts) -> Amounts:
    """Missing where the whole days lie outside the calendar."""
    values, errors = estimated(days)
    outside = (values < FIRST_DAY) | (values > LAST_DAY)
    if not outside.any():
        return amounts
    kept = multiplied(amounts, Ratios(np.where(outside, np.nan, 1.0), 1, 1, 1))
    return unknown_at(np.isinf(errors), estimated(kept)) if isinstance(days, Estimates) else kept


def _calendar(days: Amounts) -> Amounts:
    """Of whole numbers. A table has far fewer dates than rows, so each date is worked out once."""
    values = np.clip(days.values, FIRST_DAY, LAST_DAY)
    first = np.fmin.reduce(values, initial=LAST_DAY)
    span = int(np.fmax.reduce(values, initial=first) - first) + 1
    if span < len(values):
        table = np.append(_calendar_days(first + np.arange(span)), np.nan)
        numbers = table.take(np.fmin(values - first, span).astype(np.intp))
    else:
        numbers = np.where(values == values, _calendar_days(np.fmax(values, first)), np.nan)
    ratios = Ratios(numbers, 1, 10_000 * 12 * DAYS_IN_CALENDAR_MONTH, 1)
    return unknown_at(np.isinf(days.errors), estimated(ratios)) if isinstance(days, Estimates) else ratios


def _calendar_days(days: Floats) -> Floats:
    dates = days.astype(np.int64).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    numbers = (months.astype(np.int64) + _MONTHS_TO_1970) * DAYS_IN_CALENDAR_MONTH
    return np.asarray(numbers + (dates - months).astype(np.int64), np.float64)
