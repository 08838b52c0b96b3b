"""Mixed inputs as a matrix: standardised numbers, a column for each category, and one for blanks."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kb.arrays import Floats
from kb.model import Input
from kb.scoring.header import Part, Position, Positive, require
from kb.scoring.values import category_totals, positions, spread, standardised

MOST_DENSE = 100  # categories of one input that get a column in a dense matrix
# A matrix is sparse if it has more columns than both of these allow. They affect speed and the last digits.
_DENSE_COLUMNS, _DENSE_COLUMNS_PER_INPUT = 20, 3


class Coding(Part, frozen=True):
    """An input's columns: its standardised number or its categories, and then perhaps one for blanks."""

    centre: float = 0.0
    scale: Positive = 1.0
    values: tuple[Position, ...] = ()  # the categories that have a column, commonest first
    blank: bool = False


class Design:
    """A design matrix. Input n has the columns from `starts[n]` up to `starts[n + 1]`."""

    def __init__(self, inputs: Sequence[Input], codings: Sequence[Coding]) -> None:
        require(len(codings) == len(inputs), "each input needs one coding")
        self.inputs, self.codings = inputs, list(codings)
        widths = []
        for variable, coding in zip(inputs, codings, strict=True):
            fits = all(value < len(variable.domain.values) for value in coding.values)
            require(fits, f"the coding of {variable.name!r} has a value that it lacks")
            widths.append(int(variable.domain.numeric) + len(coding.values) + int(coding.blank))
        self.starts: list[int] = np.cumsum([0, *widths]).tolist()
        self.width = max(self.starts[-1], 1)  # the libraries need a column, even one of zeros

    @classmethod
    def learned(
        cls, inputs: Sequence[Input], values: Floats, weights: Floats, kept: slice = slice(MOST_DENSE)
    ) -> "Design":
        """`kept` picks the categories that get a column, from those of an input in order of frequency."""
        codings = []
        for variable, row in zip(inputs, values, strict=True):
            blank = bool(np.isnan(row).any())
            if variable.domain.numeric:
                centre, scale = spread(row, weights)
                codings.append(Coding(centre, scale or 1.0, blank=blank))
            else:
                totals = category_totals(variable, row, weights)
                commonest = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
                codings.append(Coding(values=tuple(commonest[kept].tolist()), blank=blank))
        return cls(inputs, codings)

    def _entries(self, column: int, values: Floats) -> tuple[np.typing.NDArray[np.intp], Floats]:
        """An input fills at most one cell of a row: its place, and its amount."""
        coding, domain = self.codings[column], self.inputs[column].domain
        start, last = self.starts[column], self.starts[column + 1] - 1
        if domain.numeric:
            blank = np.isnan(values)
            amounts = standardised(values, coding.centre, coding.scale)
            return np.where(blank, last, start), np.where(blank, float(coding.blank), amounts)
        places = np.full(len(domain.values) + 1, -1)
        places[list(coding.values)] = start + np.arange(len(coding.values))
        places[-1] = last if coding.blank else -1
        places = places[positions(values)]
        return np.maximum(places, 0), (places >= 0).astype(np.float64)

    def dense(self, values: Floats) -> Floats:
        matrix, rows = np.zeros((values.shape[1], self.width)), np.arange(values.shape[1])
        for column, row in enumerate(values):
            if self.inputs[column].domain.numeric and not np.isnan(row).any():
                coding = self.codings[column]
                matrix[:, self.starts[column]] = standardised(row, coding.centre, coding.scale)
            else:
                places, amounts = self._entries(column, row)
                matrix[rows, places] += amounts
        return matrix

    def compact(self, values: Floats) -> Any:
        """The same matrix, sparse if most of it is zeros."""
        inputs, rows = values.shape
        if self.width <= max(_DENSE_COLUMNS_PER_INPUT * inputs, _DENSE_COLUMNS):
            return self.dense(values)
        from scipy.sparse import csr_array

        places, amounts = np.empty((rows, inputs), np.int32), np.empty((rows, inputs))
        for column, row in enumerate(values):
            places[:, column], amounts[:, column] = self._entries(column, row)
        starts = np.arange(rows + 1, dtype=np.int32) * inputs
        matrix = csr_array((amounts.ravel(), places.ravel(), starts), (rows, self.width))
        matrix.eliminate_zeros()
        return matrix
