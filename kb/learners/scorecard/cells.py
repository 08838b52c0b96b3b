"""An input cut into cells: the small pieces of which its bins are made."""

import re
from typing import NamedTuple

import numpy as np

from kb.arrays import Codes, Floats
from kb.learners.dataset import Dataset
from kb.learners.points.binning import BLANK, Bins, frequency_bins, quantile_bins
from kb.model import Kind

_MOST_CELLS = 64  # of an ordered input; the time to join them grows with the cube
_MOST_CATEGORIES = 100  # the rarer ones share a cell

_MOST_NEGATIVE_CODES = 3
_FEWEST_CODE_ROWS = 5
_HIGH_CODE = re.compile(r"9+[6-9]")  # such as 99, 998 or 99999
_HIGH_CODE_GAP = 1.5  # times the next value
_HIGH_CODE_SHARE = 0.01  # of the rows; a rarer one may as well join the highest bin
_FEWEST_VALUES_FOR_SPIKE = 15
_SPIKE_SHARE = 0.05  # of the rows,
_SPIKE_HEIGHT = 5  # and so many times those of any other value


class Cells(NamedTuple):
    """Cell 0 has the blanks, and each special value has one of the next. The ordinary cells follow."""

    column: int
    ordered: bool
    special: list[int]  # codes
    of_code: Bins  # the last entry serves MISSING
    of_row: Bins

    @property
    def first_ordinary(self) -> int:
        return 1 + len(self.special)

    @property
    def size(self) -> int:
        return int(self.of_code.max()) + 1


def cells_of(data: Dataset, column: int, weights: Floats, directed: bool) -> Cells:
    """`weights` place the cuts. On an input with a direction, a spike keeps its place in the order."""
    codes, size, domain = data.codes[column], int(data.sizes[column]), data.inputs[column].domain
    ordered = domain.numeric or domain.ordered
    special = special_codes(data, column)
    if not directed:
        special = sorted({*special, *_spike(data, column, special)})
    ordinary = np.delete(np.arange(size), special)
    most = _MOST_CELLS if ordered else _MOST_CATEGORIES
    places = np.arange(len(ordinary))
    if len(ordinary) > most:
        totals = _by_code(codes, weights, size)[ordinary]
        places = quantile_bins(totals, most) if ordered else frequency_bins(totals, most)
    of_code = np.full(size + 1, BLANK, np.uint8)
    of_code[special] = 1 + np.arange(len(special))
    of_code[ordinary] = 1 + len(special) + places
    return Cells(column, ordered, special, of_code, of_code.take(codes))


def special_codes(data: Dataset, column: int) -> list[int]:
    """The codes of the values that stand for a remark and not for an amount, such as -9 or 999."""
    if data.inputs[column].domain.kind not in (Kind.NUMBER, Kind.INTEGER):
        return []
    levels = data.levels[column]
    negative = levels[levels < 0]
    found: list[int] = []
    # A few whole negatives that do not just carry on below 0, as the -2 and -1 of a rating do.
    few = len(negative) <= _MOST_NEGATIVE_CODES and len(levels) > 2 * len(negative)
    if few and (negative % 1 == 0).all() and (negative != np.arange(-len(negative), 0)).any():
        found += range(len(negative))
    high = len(levels) > 2 and _HIGH_CODE.fullmatch(f"{levels[-1]:.15g}")
    if high and levels[-1] > _HIGH_CODE_GAP * levels[-2]:
        share = np.average(data.codes[column] == len(levels) - 1, weights=data.row_weights)
        found += [len(levels) - 1] if share >= _HIGH_CODE_SHARE else []
    return [code for code in found if data.row_weights[data.codes[column] == code].sum() >= _FEWEST_CODE_ROWS]


def _spike(data: Dataset, column: int, special: list[int]) -> list[int]:
    """The code of 0 or of the least value, if that is far commoner than all others."""
    levels = data.levels[column]
    if len(levels) < _FEWEST_VALUES_FOR_SPIKE:
        return []
    rows = _by_code(data.codes[column], data.row_weights, len(levels))
    rows[special] = 0
    code, next_most = int(rows.argmax()), np.partition(rows, -2)[-2]
    stands_out = rows[code] >= max(_SPIKE_SHARE * data.row_weights.sum(), _SPIKE_HEIGHT * next_most)
    return [code] if stands_out and (code == 0 or levels[code] == 0) else []


def _by_code(codes: Codes, weights: Floats, size: int) -> Floats:
    return np.bincount(codes + 1, weights, size + 1)[1:].astype(np.float64)
