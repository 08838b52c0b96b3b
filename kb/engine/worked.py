"""Columns of worked-out numbers. Where a float cannot settle a question, the record engine redoes the row."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kb.arrays import Floats
from kb.engine.amounts import SLACK, Amounts, Estimates, Ratios, decimals, estimated, estimates, taken
from kb.engine.cells import Cells
from kb.engine.columns import EVERY_ROW, Coded, Column, Integers, Numbers, Rows
from kb.engine.grouping import group_rows
from kb.engine.lets import Facts
from kb.model import Value
from kb.model.number import Rounded, number_of


@dataclass(frozen=True, eq=False)
class Recipe:
    """How the record engine works out one row's value."""

    sources: Mapping[str, Column]
    work: Callable[[Facts], Value | None]

    def redo(self, rows: Integers) -> Coded:
        """The exact values of some rows. Those with the same facts are worked out once."""
        given, steps = self._unfolded()
        columns = [column.take(rows) for column in given.values()]
        codes, holders = group_rows([key for column in columns for key in _keys(column)])
        values = []
        for record in zip(*(column.take(holders).facts() for column in columns), strict=True):
            facts = dict(zip(given, record, strict=True))
            for name, recipe in steps.items():
                facts[name] = recipe.work(facts)
            values.append(self.work(facts))
        return Coded(codes, values)

    def _unfolded(self) -> tuple[dict[str, Column], dict[str, "Recipe"]]:
        """The exact columns behind it, and the estimated ones in working order. A chain may be very long."""
        given: dict[str, Column] = {}
        steps: dict[str, Recipe] = {}
        waiting = [(name, column, False) for name, column in self.sources.items()]
        while waiting:
            name, column, ready = waiting.pop()
            if not isinstance(column, Worked) or column.recipe is None:
                given[name] = column
            elif ready:
                steps[name] = column.recipe
            elif name not in steps:
                waiting += [(name, column, True), *((*each, False) for each in column.recipe.sources.items())]
        return given, steps


@dataclass(frozen=True)
class Worked(Numbers):
    """Its `values` are near enough to compute with, and each of its methods is exact."""

    amounts: Amounts
    recipe: Recipe | None = None  # for estimates
    rows: Integers | None = None  # of the recipe's sources, if it has only some of them

    def floats(self) -> Floats:
        floats: Floats = self.values + 0.0  # which turns -0 into 0
        if isinstance(self.amounts, Estimates):
            rows = np.flatnonzero((self.amounts.errors > 0) & (floats == floats))
            floats[rows] = self.exact(rows).floats()
        return floats

    def facts(self) -> list[Value | None]:
        return self.exact(np.arange(len(self.values))).facts()

    def take(self, rows: Integers) -> "Worked":
        return Worked(self.values[rows], taken(self.amounts, rows), self.recipe, self._in_sources(rows))

    def cells(self, cells: Cells, rows: Rows = EVERY_ROW) -> Integers:
        if not cells.cuts or (isinstance(self.amounts, Ratios) and self.amounts.short_decimals):
            return super().cells(cells, rows)
        values, errors = estimated(taken(self.amounts, rows))
        found = Numbers(values - 2 * errors).cells(cells)
        near = np.flatnonzero(found != Numbers(values + 2 * errors).cells(cells))
        if len(near):
            chosen = near + (rows.start or 0) if isinstance(rows, slice) else rows[near]
            found[near] = self.exact(chosen).cells(cells)
        return found

    def exact(self, rows: Integers) -> Coded:
        if self.recipe is not None:
            return self.recipe.redo(self._in_sources(rows))
        part = self.take(rows)
        codes, holders = group_rows(_keys(part))
        ratios = taken(part.amounts, holders)
        assert isinstance(ratios, Ratios)
        pairs = zip(ratios.top.tolist(), np.broadcast_to(ratios.bottom, len(holders)).tolist(), strict=True)
        return Coded(codes, [number_of((int(a), int(b))) if a == a else None for a, b in pairs])

    def _in_sources(self, rows: Integers) -> Integers:
        return rows if self.rows is None else self.rows[rows]


def worked(amounts: Amounts, recipe: Recipe) -> Worked:
    if isinstance(amounts, Ratios):
        return Worked(amounts.values, amounts)
    values, errors = amounts
    unknown = np.flatnonzero(~(errors < np.inf) & (values == values))
    if len(unknown):
        values, errors = values.copy(), errors.copy()
        values[unknown] = redone = recipe.redo(unknown).floats()
        errors[unknown] = np.abs(redone) * SLACK + np.finfo(np.float64).smallest_normal
    return Worked(values, Estimates(values, errors), recipe)


def amounts_of(column: Column) -> Amounts:
    if isinstance(column, Worked):
        return column.amounts if isinstance(column.amounts, Ratios) else estimates(*column.amounts)
    if isinstance(column, Numbers):
        return decimals(column.floats(), whole=column.values.dtype.kind in "iu")
    numbers = np.array(column.values, np.float64)
    rounded = any(isinstance(value, Rounded) for value in column.values)
    return taken(estimates(numbers) if rounded else decimals(numbers), column.codes)


def _keys(column: Column) -> list[Integers]:
    """Rows of an exact column that agree in these have the same value."""
    if isinstance(column, Coded):
        return [column.codes]
    parts: list[Any] = list(column.amounts[:2]) if isinstance(column, Worked) else [column.values]
    return [pd.factorize(part, use_na_sentinel=False)[0] for part in parts if np.ndim(part)]
