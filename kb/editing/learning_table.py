"""A table as a rule file sees it, so that rules learned from it speak the file's own words."""

from dataclasses import replace
from typing import assert_never

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.extensions import ExtensionArray

from kb.arrays import Floats
from kb.editing.labels import Labelled
from kb.editing.limits import is_protected
from kb.engine.columns import Coded, Column, read_column
from kb.engine.facts import bind
from kb.engine.percentages import PERCENTAGES
from kb.engine.table import Batch
from kb.learners.dataset import Dataset
from kb.model import Domain, Input, Kind, Let, RuleFile
from kb.tables.names import NOT_INPUTS, find_columns

_Values = ExtensionArray | NDArray[np.generic]


def learning_table(batch: Batch, rows: Labelled, not_inputs: list[str]) -> pd.DataFrame:
    """The rows with the file's names and its spelling of values, the batch's LETs, and the labels.

    Nothing that is PROTECTED is in it.
    """
    file, table = batch.engine.file, rows.table.rename(columns=str)
    headings = list(table.columns)
    computed = [name for name in file.domains if name not in file.inputs]
    # A column named as something that the file works out could not become an input.
    clashing = bind(computed, headings, file.inputs, required=False).values()
    dropped = {*find_columns(not_inputs, headings), *clashing, *file.derived}
    input_names = {heading: name for name, heading in bind(file.inputs, headings, required=False).items()}
    dropped |= {heading for heading, name in input_names.items() if file.inputs[name].protected}
    declares_inputs = any(each.declared for each in file.inputs.values())
    columns: dict[str, _Values] = {}
    for heading, series in table.items():
        if heading in dropped:
            continue
        if (name := input_names.get(heading)) is not None:
            columns[name] = _values(read_column(series, batch.engine.readers[name]), file.domains[name])
        elif isinstance(series.dtype, pd.CategoricalDtype) and not declares_inputs:
            columns[str(heading)] = series.cat.as_unordered().array  # only an INPUT line can give an order
        else:
            columns[str(heading)] = series.array
    for name, column in batch.columns.items():
        if name in file.lets and is_learnable(file.lets[name], file):
            columns[name] = _values(column, file.domains[name])
    decision = file.decisions[rows.decision_name]
    if decision.domain.numeric:
        columns[decision.name] = rows.numbers
    else:
        columns[decision.name] = pd.Categorical.from_codes(rows.classes, pd.Index(decision.classes))
    result = pd.DataFrame(columns)
    for mark in (NOT_INPUTS, PERCENTAGES):
        result.attrs[mark] = [input_names.get(each, each) for each in table.attrs.get(mark, ())]
    return result


def with_clocks(data: Dataset, file: RuleFile) -> Dataset:
    """The learning table holds times as seconds. With their kinds back, thresholds fall on round times."""

    def restored(each: Input) -> Input:
        own = file.domains.get(each.name, each.domain)
        return replace(each, domain=own) if own.kind in (Kind.DATETIME, Kind.TIME) else each

    return replace(data, inputs=tuple(map(restored, data.inputs)))


def is_learnable(let: Let, file: RuleFile) -> bool:
    """Whether new rules may test it: it has a name, varies from row to row, and reads nothing PROTECTED."""
    varies = not file.needs(let.name).isdisjoint(file.inputs)
    return varies and not let.hidden and not is_protected(let.name, file)


def _values(column: Column, domain: Domain) -> _Values:
    match domain.kind:
        case Kind.NUMBER | Kind.INTEGER | Kind.DATETIME | Kind.TIME:
            return _finite(column)
        case Kind.DATE:
            return _finite(column).astype("datetime64[D]").astype("datetime64[s]")
        case Kind.SET | Kind.TEXT:
            assert isinstance(column, Coded)
            return _categories(column, domain)
        case _:
            assert_never(domain.kind)


def _finite(column: Column) -> Floats:
    numbers = column.floats()
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _categories(column: Coded, domain: Domain) -> ExtensionArray:
    """A value outside a declared set becomes a blank."""
    categories = domain.values or sorted({value for value in column.values if isinstance(value, str)})
    codes = pd.Index(categories, dtype=object).get_indexer(pd.Index(column.values, dtype=object))
    return pd.Categorical.from_codes(codes[column.codes], pd.Index(categories), domain.ordered)
