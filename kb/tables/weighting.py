"""What each row of a table counts for. This is the one home of the meaning of `weights` and `counts`.

Weights are relative, as in C5.0: they are scaled to average 1, so their unit cannot matter. Counts are
repeats, as scikit-learn's `sample_weight` is: a count of 3 is three such rows.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from kb.arrays import Floats
from kb.model import DataError, Kind, OptionError
from kb.model.spelling import plural, spell_label, spell_number
from kb.tables.columns import BadCell, encode_column
from kb.tables.names import find_columns

PerRow = str | ArrayLike | None  # a column's name, or a number for each row

_MOST_COUNTED = 1e99  # the counts in a rule file are under 1e100
_WEIGHT_BITS = 32  # kept of a weight's ratio to the largest; a change of unit disturbs only the last few


@dataclass(frozen=True)
class Weighting:
    given: Floats  # a number for each row, 0 or more
    relative: bool = False  # they are weights, and not counts
    column: str | None = None  # that holds them, and so is no input

    @classmethod
    def of(cls, table: pd.DataFrame, weights: PerRow = None, counts: PerRow = None) -> "Weighting":
        if weights is not None and counts is not None:
            raise OptionError("give weights (how much a row matters) or counts (its repeats), not both")
        if weights is not None:
            return cls._read(table, weights, relative=True)
        if counts is None:
            return cls(np.ones(len(table)))
        counted = cls._read(table, counts, relative=False)
        if counted.given.max(initial=0) > _MOST_COUNTED or counted.given.sum() > _MOST_COUNTED:
            raise DataError(f"the counts add up to more than {_MOST_COUNTED:g}; scale them down")
        return counted

    @classmethod
    def _read(cls, table: pd.DataFrame, source: str | ArrayLike, relative: bool) -> "Weighting":
        noun, column = "weight" if relative else "count", None
        if isinstance(source, str):
            series = {spell_label(name): each for name, each in table.items()}
            [column] = find_columns([source], list(series))
            try:
                values = encode_column(series[column], Kind.NUMBER).numbers()
            except BadCell as bad:
                raise DataError(f"row {bad.position + 1}, column {column!r}: {bad}") from None
        else:
            try:
                values = np.array(source, dtype=np.float64)
            except (TypeError, ValueError):
                raise OptionError(f"{noun}s must be a column's name, or a number for each row") from None
        if values.shape != (len(table),):
            raise OptionError(f"there are {plural(values.size, noun)} for {plural(len(table), 'row')}")
        unusable = ~np.isfinite(values) | (values < 0)
        if unusable.any():
            row = int(unusable.argmax())
            shown = "blank" if np.isnan(values[row]) else spell_number(values[row])
            raise DataError(f"row {row + 1}: the {noun} is {shown}, and must be a number, 0 or more")
        return cls(values, relative, column)

    @property
    def option(self) -> dict[str, Any]:
        """The keyword that hands these numbers on with the same meaning."""
        return {"weights" if self.relative else "counts": self.given}

    def take(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Weighting":
        return replace(self, given=self.given[rows])

    def amounts(self, labelled: NDArray[np.bool_] | bool = True) -> Floats:
        """How many rows each row counts as, 0 without a label. Weights average 1 over the rows that count."""
        amounts = np.where(labelled, self.given, 0.0)
        used = amounts > 0
        if not used.any():
            raise DataError(f"the {'weight' if self.relative else 'count'} is 0 in every row with a label")
        if self.relative:
            fractions, exponents = np.frexp(np.maximum(amounts[used] / amounts.max(), 1 / _MOST_COUNTED))
            ratios = np.ldexp(np.ldexp(fractions, _WEIGHT_BITS).round(), exponents - _WEIGHT_BITS)
            amounts[used] = ratios / ratios.mean()
        return amounts


def repeats_in(amounts: Floats) -> Floats:
    """How many observations each row stands for: its amount if all are whole, or else one."""
    whole = amounts.sum() < 2**53 and not (amounts % 1).any()
    return amounts if whole else (amounts > 0).astype(np.float64)
