"""Telling a last row of totals from a record, by its sums.

Evidence is counted in bits: each one halves the chance that a record would look so by accident. 3 under 1
and 2 is worth next to nothing, and 1,801 under 1,234 and 567 a good deal.
"""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kb.arrays import Floats
from kb.model import DataError, Domain
from kb.model.spelling import Vocabulary
from kb.tables.blanks import NUMERAL
from kb.tables.cells import cell_text, is_text
from kb.tables.cleaning import trimmed_numerals, without_words
from kb.tables.columns import BadCell
from kb.tables.layout import ENOUGH_COLUMNS, are_numerals, repeats
from kb.tables.names import by_column, quoted
from kb.tables.numerals import NumberReader
from kb.tables.source import Mark, Options

SAMPLE = 200  # rows above the last
_MOST_PLACES = 6  # decimal places that are told apart
# Set so that 60 under 10, 20 and 30 is in doubt, and is a total beside a label that no record would have.
_DOUBT, _SURE = 5.5, 9
_SURE_BESIDE_A_NAME = 12  # where nothing but one sum sets the row apart
_FURTHER_TERM = 3  # for each term of a sum after the second
_ODD_CELL = 4  # for a label or a blank that is unlike the cells above it
_HINTING_LABEL = 3
_ORDINARY_CELL = -3  # for a cell that is neither a sum nor the label
# A word never drops a row. It settles only a short table whose sums hold, but could hold by chance.
TOTAL_WORD = re.compile(
    r"(grand )?(total[est]?|totaal|sum(m?a|me)?|gesamt|celkem|součet|spolu|razem|итого):?", re.IGNORECASE
)
_HINT = re.compile(r"\b(all|overall|totals?|sum)\b", re.IGNORECASE)  # within a label, such as All regions


@dataclass
class Sum:
    total: float = 0
    terms: int = 0  # those that are not zero
    largest: float = 0
    cells: int = 0

    def add(self, numbers: Floats) -> None:
        self.total += float(np.nansum(numbers))
        self.terms += int(np.count_nonzero(np.abs(numbers) > 0))
        self.cells += int(np.count_nonzero(~np.isnan(numbers)))
        self.largest = max(self.largest, float(np.nanmax(np.abs(numbers), initial=0)))


def add_up(sums: dict[str, Sum], batch: pa.Table, options: Options) -> None:
    for name in batch.column_names[:ENOUGH_COLUMNS]:
        if (numbers := _numbers(batch[name], options)) is not None:
            sums[name].add(numbers)


def _numbers(column: pa.ChunkedArray, options: Options) -> Floats | None:
    """The column's numbers, with NaN for blanks and stray words. None if it is no column of numbers."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return _floats(column)
    if not is_text(column):
        return None
    text = without_words(trimmed_numerals(column.combine_chunks()), options.blank)
    first = text.drop_null()[:5].to_pylist()
    if first and not any(NUMERAL.fullmatch(cell) or cell[0].isdigit() for cell in first):
        return None
    marks: list[Mark] = [options.decimal] if options.decimal else [".", ","]
    for strays in (False, True):
        if strays:
            text = pc.if_else(pc.match_substring_regex(text, r"\d"), text, None)
        for mark in marks:
            with suppress(BadCell):
                return _floats(NumberReader(mark).read(text))
    return None


def _floats(numbers: pa.Array | pa.ChunkedArray) -> Floats:
    floats: Floats = np.asarray(numbers.cast(pa.float64(), safe=False))
    return floats.clip(-1e100, 1e100)  # so that no sum overflows


@dataclass
class _LastRow:
    """How the cells of the last row compare with those above them."""

    numbers: dict[str, Floats] = field(default_factory=dict)  # the last rows, where it has a number
    labels: list[float] = field(default_factory=list)  # how odd each of its new words is
    blank: bool = False  # where no record has one
    ordinary: int = 0  # dates, and words that every row has
    category: bool = False  # a word that records above have
    named: bool = False  # a word that the rules know
    says_total: bool = False

    @property
    def oddness(self) -> float:
        """A blank counts beside an odd label, or none. Beside a name it is a gap in a record."""
        label = max(self.labels, default=0)
        return label + _ODD_CELL * (self.blank and (label > 0 or self.says_total or not self.labels))


def _last_row(tail: pa.Table, options: Options, domains: Mapping[str, Domain]) -> _LastRow:
    names = tail.column_names[:ENOUGH_COLUMNS]
    row, declared = _LastRow(), by_column(domains, names)
    for name in names:
        cell = cell_text(tail[name][-1].as_py()).strip()
        found = _numbers(tail[name], options) if any(map(str.isdigit, cell)) else None
        if found is not None and not np.isnan(found[-1]):
            row.numbers[name] = found
            continue
        cells = [cell_text(each).strip() for each in tail[name][:-1].to_pylist()]
        above = options.without_blanks(cells)
        if options.is_blank(cell):
            row.blank |= len(above) == len(cells)
        elif name in declared and Vocabulary(declared[name].words).find(cell):
            row.named = True
        elif NUMERAL.fullmatch(cell) or set(above) == {cell}:
            row.ordinary += 1
        elif cell in above and not _HINT.fullmatch(cell):  # subtotals may have such a label too
            row.category = True
        else:
            row.labels.append(_label_bits(cell, above))
            row.says_total |= bool(TOTAL_WORD.fullmatch(cell))
    return row


def is_totals(
    tail: pa.Table,
    all_sums: Callable[[], Mapping[str, Sum]],
    options: Options,
    domains: Mapping[str, Domain],
) -> bool:
    """Whether the last row of `tail` holds totals. Raises DataError if the evidence is unclear."""
    row = _last_row(tail, options, domains)
    if row.named or (row.category and not row.labels):
        return False
    odd = row.oddness > 0 or row.says_total
    candidates = sum(_may_be_sum(found, odd) for found in row.numbers.values())
    if not candidates or (not odd and 3 * candidates < len(row.numbers)):
        return False
    sums = all_sums()
    matches = {name: _sum_bits(found, sums[name], odd) for name, found in row.numbers.items()}
    summed = {name: bits for name, bits in matches.items() if bits}
    if not summed and row.says_total:  # a sum of one term, or one that comes to 0, is no evidence by itself
        summed = {name: 0 for name, bits in matches.items() if bits == 0 and sums[name].terms}
    if not summed:
        if odd:
            _refuse_subtotals(row, sums)
        return False
    others = [name for name, bits in matches.items() if bits is None]
    averages = [name for name in others if (odd or row.labels) and _is_average(row.numbers[name], sums[name])]
    ordinary = row.ordinary + row.category + len(row.labels[1:]) + len(others) - len(averages)
    bits = sum(summed.values()) + row.oddness + _ORDINARY_CELL * ordinary
    if row.says_total:
        sure = any(summed.values()) and (not ordinary or (bits >= _SURE and not row.category))
    elif bits < _DOUBT:
        return False
    else:
        alone = len(summed) == 1
        # A withdrawal of the whole balance is a sum too, but it has a number or a date of its own.
        like_an_entry = row.category or (alone and ordinary and row.oddness <= _ODD_CELL)
        needed = _SURE_BESIDE_A_NAME if alone and row.labels and not odd else _SURE
        sure = bits >= needed and not like_an_entry
    if not sure:
        raise DataError(
            f"the last row holds the sum of {quoted(list(summed))}, perhaps by chance; "
            "give --totals if it is a row of totals, or --no-totals if it is a record"
        )
    return True


def _refuse_subtotals(row: _LastRow, sums: Mapping[str, Sum]) -> None:
    """Under subtotals, which count every record once more, a grand total is half of its column's sum."""
    for name, found in row.numbers.items():
        half = replace(sums[name], total=sums[name].total / 2, terms=sums[name].terms // 2)
        bits = _sum_bits(found, half, rounded=False)
        if bits and abs(found[-1]) > half.largest and (row.says_total or bits >= _SURE):
            raise DataError(
                f"the table seems to hold subtotals, as the last row has half the sum of {name!r}; "
                "remove the rows that are no records, or give --no-totals if all of them are"
            )


def _label_bits(word: str, above: list[str]) -> float:
    if above and are_numerals(above):
        return 2 * _ODD_CELL
    lengths = set(map(len, above))
    unlike_codes = len(above) > 2 and len(lengths) == 1 and len(word) not in lengths
    if repeats(above) or unlike_codes:
        return _ODD_CELL
    return _HINTING_LABEL if _HINT.search(word) else 0


def _may_be_sum(numbers: Floats, odd_row: bool) -> bool:
    """A quick test on the last rows alone, which spares most tables the adding up."""
    above, last = np.nan_to_num(numbers[:-1]), abs(numbers[-1])
    if above.min() < 0 < above.max():
        return bool(odd_row or len(above) < SAMPLE or last > np.abs(above).max())
    least_share = 0.45 if odd_row else 0.9  # see `_refuse_subtotals`
    return bool(last and last >= least_share * abs(above.sum()))


def _places(numbers: Floats) -> int:
    known = numbers[~np.isnan(numbers)]
    return next((n for n in range(_MOST_PLACES) if (known.round(n) == known).all()), _MOST_PLACES)


def _is_average(numbers: Floats, whole: Sum) -> bool:
    mean = whole.total / max(whole.cells, 1)
    return bool(abs(numbers[-1] - mean) <= 0.5 / 10 ** _places(numbers[-1:]))


def _sum_bits(numbers: Floats, whole: Sum, rounded: bool) -> float | None:
    """How surprising it is that the last number is the column's sum. None if it is not the sum.

    Cells with decimals may be shown rounded, and then their sum is off by a little. So may whole numbers,
    if `rounded`.
    """
    last, known, places = numbers[-1], numbers[~np.isnan(numbers)], _places(numbers)
    # In units of the last place. Rounding errors grow as the root of their number.
    drift = min(max(whole.terms - 1, 0) // 2, math.isqrt(whole.terms)) if places or rounded else 0
    slack = 1e-12 * abs(last) + (drift + 0.1) / 10**places
    error = abs(whole.total - last)
    if error > slack or known.tolist() == [1, 2, 3]:  # these count the rows
        return None
    if whole.terms < 2 or not last:
        return 0
    step = math.gcd(*(round(each * 10**places) for each in known.tolist())) / 10**places
    bits = max(math.log2(max(abs(last), whole.largest) / max(step, 4 * error)), 0)
    return bits + (_FURTHER_TERM * (whole.terms - 2) if abs(last) > whole.largest else 0)
