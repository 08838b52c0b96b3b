"""The value of a decision whose rules conclude formulas, for whole columns."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kb.engine.amounts import (
    Amounts,
    Ratios,
    chosen,
    estimated,
    first_present,
    mapped,
    multiplied,
    unknown_at,
)
from kb.engine.column_arithmetic import Calculator, combined
from kb.engine.columns import Coded, Integers
from kb.engine.lets import Facts
from kb.engine.outcome import Outcome
from kb.engine.policies import Judge
from kb.engine.worked import Recipe, Worked, amounts_of, worked
from kb.model import Computed, Function, Value, as_number

_OF_THOSE_PRESENT: dict[Function | None, Callable[[Any, Any], Any]] = {
    None: first_present,  # only one rule has a part
    Function.MIN: np.fmin,
    Function.MAX: np.fmax,
}


def concluded_column(
    judge: Judge, numbers: Integers, outcomes: list[Outcome], calculator: Calculator
) -> Worked:
    """Each formula of a row's pending outcome must have a value."""
    decision, function = judge.decision, judge.decision.traits.combines
    constants = [_constant_part(judge, outcome) for outcome in outcomes]
    formulas = [_formulas(judge, outcome) for outcome in outcomes]
    # What `combined` makes of a blend or an overflow is left to the judge.
    odd = [
        each.pending
        and (len(each.parts) > 1 if function is None else len(each.parts) > named.total() and fixed is None)
        for each, named, fixed in zip(outcomes, formulas, constants, strict=True)
    ]
    if function is Function.ADD:
        constants = [0.0 if c is None and o.pending else c for c, o in zip(constants, outcomes, strict=True)]
    total = amounts_of(Coded(numbers, constants))
    for name in decision.computed:
        times = np.array([each[name] for each in formulas], np.float64)
        if not times.any():
            continue
        otherwise = 0.0 if function is Function.ADD else np.nan
        part = mapped(calculator.amounts(name), partial(_kept, (times > 0)[numbers], otherwise))
        if function is Function.ADD:
            total = combined(function, [total, _repeated(part, times, numbers)])
        else:
            total = chosen(total, part, _OF_THOSE_PRESENT[function])
    if any(odd):
        total = unknown_at(np.array(odd)[numbers], estimated(total))
    key, kept = f"{decision.name}\0outcome", list(outcomes)  # no name has that character

    def work(facts: Facts) -> Value | None:
        outcome = kept[int(as_number(facts[key]))]
        return (judge.valued(outcome, facts) if outcome.pending else outcome).fact

    sources = {name: calculator.columns[name] for name in decision.computed}
    return worked(total, Recipe({key: Coded(numbers.copy(), range(len(kept))), **sources}, work))


def _kept(rows: Any, otherwise: float, values: Any) -> Any:
    return np.where(rows, values, otherwise)


def _repeated(part: Amounts, times: Any, numbers: Integers) -> Amounts:
    most = int(times.max())
    return part if most == 1 else multiplied(part, Ratios(times[numbers], 1, most, 1))


def _formulas(judge: Judge, outcome: Outcome) -> Counter[str]:
    conclusions = (judge.written[place].conclusion for place, _ in outcome.parts if outcome.pending)
    return Counter(each.name for each in conclusions if isinstance(each, Computed))


def _constant_part(judge: Judge, outcome: Outcome) -> Value | None:
    """What the outcome would be without the rules that conclude formulas."""
    if not outcome.pending:
        return outcome.fact
    parts = tuple(
        each for each in outcome.parts if not isinstance(judge.written[each[0]].conclusion, Computed)
    )
    return judge.valued(outcome._replace(parts=parts), {}).fact if parts else None
