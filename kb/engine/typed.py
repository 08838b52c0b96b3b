"""Columns of facts as pandas arrays, whose type depends on the domain and not on the rows at hand."""

from collections.abc import Sequence
from typing import Any, assert_never

import numpy as np
import pandas as pd
import pyarrow as pa

from kb.engine.answer import let_result
from kb.engine.columns import Coded, Column, Integers
from kb.model import Domain, Kind, Label
from kb.model.number import LONG
from kb.model.spelling import DAY


def typed_column(column: Column, domain: Domain, lists: bool = False) -> Any:
    """The values of a LET or a dotted name."""
    if domain.numeric:
        return typed_numbers(column, domain)
    assert isinstance(column, Coded)
    values = [let_result(fact, domain) for fact in column.values]
    if lists:
        return typed_lists(values, column.codes, [""])
    dtype: Any = "boolean" if domain.boolean else "str"
    return pd.array(values, dtype=dtype).take(column.codes)


def typed_numbers(column: Column, domain: Domain) -> Any:
    floats, scale = column.floats(), domain.scale
    match domain.kind:
        case Kind.NUMBER | Kind.INTEGER:
            rows = np.flatnonzero(np.abs(floats) >= LONG)
            long = [let_result(fact, domain) for fact in column.take(rows).facts()]
            if not any(isinstance(number, int) for number in long):  # a number that no float holds
                return pd.array(floats + 0.0, dtype="float64", copy=False)
            numbers = np.where(floats == floats, floats.astype(object), None)  # type: ignore[call-overload]
            numbers[rows] = long
            return pd.array(numbers, dtype=object)
        case Kind.DATE:
            return _in_arrow(np.clip(np.floor(floats), scale.least, scale.most), pa.date32())
        case Kind.DATETIME:
            days, seconds = np.divmod(np.floor(floats), DAY)
            days = np.clip(days, scale.least // DAY, scale.most // DAY)
            return pd.array((days * DAY + seconds).astype("datetime64[s]"))
        case Kind.TIME:
            return _in_arrow(np.floor(floats) % DAY, pa.time32("s"))
        case Kind.TEXT | Kind.SET:
            raise ValueError(f"{domain.kind} is not held as numbers")
        case _:
            assert_never(domain.kind)


def _in_arrow(whole: Any, kind: pa.DataType) -> Any:
    return pd.arrays.ArrowExtensionArray(pa.array(whole, from_pandas=True).cast(pa.int32()).cast(kind))


def typed_lists(lists: Sequence[Any], codes: Integers, members: Sequence[Label]) -> Any:
    kind = pa.list_(pa.array(members[:1] or [""]).type)
    return pd.arrays.ArrowExtensionArray(pa.array(lists, kind)).take(codes)


def coded_texts(texts: list[str], codes: Integers) -> Any:
    """An empty text is NA."""
    return pd.array([text or None for text in texts], dtype="str").take(codes)
