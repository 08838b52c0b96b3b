"""One step of a formula on plain numbers, for the prover. NaN stands for missing."""

import math
from collections.abc import Sequence

from kb.model import Function, Value, is_number
from kb.model.expression import applied
from kb.model.number import number_of, ratio_of


def number_or_nan(value: Value | None) -> float:
    return value if is_number(value) else math.nan


def operate(function: Function, arguments: Sequence[float]) -> float:
    ratio = applied(function, [ratio_of(each) if abs(each) < math.inf else None for each in arguments])
    return number_or_nan(None if ratio is None else number_of(ratio))
