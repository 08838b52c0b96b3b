"""A table's columns as facts: arrays of numbers, or codes into a short list of values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, time
from functools import lru_cache
from types import NoneType
from typing import Any, assert_never

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from kb.arrays import Flags
from kb.engine.cells import Cells
from kb.engine.facts import Reader, bind
from kb.engine.percentages import PERCENTAGES
from kb.engine.written import with_spelling
from kb.model import DataError, Domain, Input, Kind, Value, as_number
from kb.model.number import LONG, from_float, nearest_number
from kb.model.spelling import DAY

Integers = NDArray[np.integer[Any]]
Notes = tuple[Integers, list[str | None]]  # a code for each row, and the note of each code
Rows = slice | Integers
EVERY_ROW = slice(None)
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}  # only dates have another unit: days
_FEW_CUTS = 48  # up to here, a comparison for each cut beats a binary search


@dataclass(frozen=True)
class Numbers:
    values: NDArray[Any]  # integers; floats of any width, with NaN for missing; or Python's own numbers

    def floats(self) -> NDArray[np.float64]:
        return widened(self.values)

    def facts(self) -> list[Value | None]:
        """Each row's value as the record engine has it."""
        if self.values.dtype.kind in "iu":
            return list(map(nearest_number, self.values.tolist()))
        numbers = (self.values if self.values.dtype == object else self.floats()).tolist()
        return [None if n != n else from_float(n) if isinstance(n, float) else n for n in numbers]

    def take(self, rows: Integers) -> "Numbers":
        return Numbers(self.values[rows])

    def missing(self) -> Flags:
        return np.asarray(self.values != self.values)

    def cells(self, cells: Cells, rows: Rows = EVERY_ROW) -> Integers:
        values = self.values[rows]
        cuts = _cuts_for(cells, values.dtype)
        found: Integers
        if len(cuts) > _FEW_CUTS:
            found = np.searchsorted(cuts, values, side="right")
        else:
            found = np.zeros(len(values), np.min_scalar_type(cells.missing))
            with np.errstate(invalid="ignore"):
                for cut in cuts:
                    found += (values >= cut).view(np.uint8)
        if values.dtype.kind not in "iu":
            found[values != values] = cells.missing
        return found


@lru_cache(maxsize=1024)
def _cuts_for(cells: Cells, dtype: np.dtype[Any]) -> NDArray[Any]:
    """For each cut, the least value of a dtype that reaches it. So a column is compared as it is stored."""
    if dtype.kind == "O":
        return np.array(cells.cuts, object)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        return np.array([max(math.ceil(cut), limits.min) for cut in cells.cuts if cut <= limits.max], dtype)
    with np.errstate(over="ignore"):
        nearest = np.array(cells.cuts, np.float64).astype(dtype)
        short = [
            as_number(fact) < cut for fact, cut in zip(Numbers(nearest).facts(), cells.cuts, strict=True)
        ]
        return np.where(short, np.nextafter(nearest, dtype.type(np.inf)), nearest)


def widened(values: NDArray[Any]) -> NDArray[np.float64]:
    """As float64. A narrower float stands for its shortest decimal, as it would in a CSV file."""
    if values.dtype == np.float32:  # Arrow spells them ten times as fast as NumPy
        return np.array(pa.array(values).cast(pa.string()).cast(pa.float64()))
    return (values.astype(str) if values.dtype == np.float16 else values).astype(np.float64, copy=False)


@dataclass(frozen=True)
class Coded:
    codes: Integers  # -1 picks the last value
    values: Sequence[Value | None]

    def floats(self) -> NDArray[np.float64]:
        return np.array(self.values, dtype=np.float64)[self.codes]

    def facts(self) -> list[Value | None]:
        return [self.values[code] for code in self.codes.tolist()]

    def take(self, rows: Integers) -> "Coded":
        return Coded(self.codes[rows], self.values)

    def missing(self) -> Flags:
        blank = [code for code in range(-1, len(self.values)) if self.values and self.values[code] is None]
        return np.isin(self.codes, blank, kind="sort")

    def coarse(self, cells: Cells | None = None) -> "Coded":
        """A column with the same notes and the same cells, which may have fewer values."""
        return self

    def code_cells(self, cells: Cells) -> Integers:
        return np.array([cells.cell(value) for value in self.values], dtype=np.int32)

    def cells(self, cells: Cells, rows: Rows = EVERY_ROW) -> Integers:
        return self.code_cells(cells)[self.codes[rows]]


Column = Numbers | Coded


def plain_values(column: Column, domain: Domain) -> NDArray[Any]:
    """The column as a user would give it."""
    if isinstance(column, Coded):
        return np.array([domain.plain(value) for value in column.values], object)[column.codes]
    match domain.kind:
        case Kind.DATE:
            return column.values.astype("datetime64[D]")
        case Kind.DATETIME | Kind.TIME:
            return np.array([domain.plain(value) for value in column.facts()], object)
        case Kind.NUMBER | Kind.INTEGER | Kind.TEXT | Kind.SET:
            return column.values
        case _:
            assert_never(domain.kind)


def bound_columns(
    table: pd.DataFrame, names: Sequence[str], taken: Sequence[str] = ()
) -> dict[str, pd.Series]:
    """The column for each name. Raises DataError naming those that are absent or repeated."""
    if not isinstance(table, pd.DataFrame):
        raise DataError(f"expected a DataFrame, not {type(table).__name__}; use decide() for one record")
    columns = {name: table[key] for name, key in bind(names, list(table.columns), taken).items()}
    for name, column in columns.items():
        if column.ndim > 1:
            raise DataError(f"the table has {column.shape[1]} columns named {name!r}; rename all but one")
    return columns


def read_inputs(table: pd.DataFrame, inputs: Sequence[Input]) -> dict[str, Column]:
    columns = bound_columns(table, [each.name for each in inputs])
    return {each.name: read_column(columns[each.name], Reader(each.name, each.domain)) for each in inputs}


def read_column(series: pd.Series, reader: Reader) -> Column:
    if not reader.numeric:
        series = with_spelling(series, reader)
    elif series.name in series.attrs.get(PERCENTAGES, ()):
        reader.accept_percentages()
    dtype, kind = series.dtype, reader.domain.kind
    if kind in (Kind.NUMBER, Kind.INTEGER) and dtype.kind in "iuf":
        stored: Any = getattr(dtype, "numpy_dtype", dtype)
        if isinstance(dtype, np.dtype) or not series.hasnans:
            return Numbers(series.to_numpy(stored))
        numbers = series.to_numpy(stored if dtype.kind == "f" else np.float64, na_value=np.nan)
        if dtype.kind == "f" or not (np.abs(numbers) >= LONG).any():
            return Numbers(numbers)
    if reader.numeric and (counted := _days_or_seconds(series, kind)) is not None:
        return Numbers(counted)
    if isinstance(dtype, pd.CategoricalDtype):
        codes, uniques = series.array.codes, dtype.categories
    else:
        try:
            codes, uniques = pd.factorize(series)
        except (TypeError, NotImplementedError):
            raise DataError(f"column {reader.name!r} holds lists or objects, not plain values") from None
    values: list[Value | None] = []
    floats = uniques.dtype.kind == "f"
    for code, given in enumerate((widened(np.asarray(uniques)) if floats else uniques).tolist()):
        try:
            values.append(reader.read(given))
        except DataError as error:
            holders = np.flatnonzero(codes == code)
            if len(holders):
                raise DataError(f"row {_row_number(series, int(holders[0])):,}: {error}") from None
            values.append(None)
    return Coded(codes, [*values, None])


def _days_or_seconds(series: pd.Series, kind: Kind) -> NDArray[Any] | None:
    """For a column whose type is one of dates, times or durations, and suits the kind."""
    dtype = series.dtype
    arrow = dtype.pyarrow_dtype if isinstance(dtype, pd.ArrowDtype) else pa.null()
    if dtype.kind == "O" and isinstance(dtype, np.dtype) and kind in (Kind.DATE, Kind.TIME) and len(series):
        plain = date if kind is Kind.DATE else time
        cells = series.to_numpy()
        if type(cells[0]) is plain and set(map(type, cells)) <= {plain, NoneType}:
            if kind is Kind.TIME and any(cell is not None and cell.tzinfo for cell in cells):
                return None
            arrow = pa.date32() if kind is Kind.DATE else pa.time64("us")
            series = pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells, arrow)))
    if kind is Kind.TIME and pa.types.is_time(arrow):
        ticks = pa.array(series).cast(pa.time64("ns")).cast(pa.int64())
        return np.floor(np.asarray(ticks.to_numpy(zero_copy_only=False)) / 1e9)  # type: ignore[no-any-return]
    if series.dtype.kind not in "mM" or (series.dtype.kind == "m") != (kind in (Kind.NUMBER, Kind.INTEGER)):
        return None
    native = isinstance(series.dtype, np.dtype)
    stored = series.to_numpy() if native else np.asarray(pa.array(series).to_numpy(zero_copy_only=False))
    blank = np.isnat(stored)
    per_second = _PER_SECOND.get(np.datetime_data(stored.dtype)[0])
    counts = stored.view(np.int64)
    numbers: NDArray[Any]
    if stored.dtype.kind == "m":  # to the microsecond, as `timedelta` has it
        numbers = counts // 1000 / 1e6 if per_second == 10**9 else counts / (per_second or 1)
    else:
        numbers = counts // per_second if per_second else counts * DAY
        numbers = numbers // DAY if kind is Kind.DATE else numbers % DAY if kind is Kind.TIME else numbers
    return np.where(blank, np.nan, numbers) if blank.any() else numbers


def _row_number(series: pd.Series, position: int) -> int:
    """Counts data rows from 1. A slice of a longer table keeps its numbers through its RangeIndex."""
    return (int(series.index[position]) if isinstance(series.index, pd.RangeIndex) else position) + 1


def column_notes(column: Column, reader: Reader) -> Notes | None:
    """Why rows lie outside the domain; None when none does."""
    if isinstance(column, Coded):
        column = column.coarse()
        notes = [reader.note(value) for value in column.values]
        flagged = np.array([note is not None for note in notes])
        if not flagged.any() or not flagged[column.codes].any():
            return None
        kept = [None, *filter(None, notes)]
        return (np.cumsum(flagged) * flagged)[column.codes], kept
    with np.errstate(invalid="ignore"):
        faults = [(note, rows) for note, rows in reader.faults(column.values) if rows.any()]
    if not faults:
        return None
    codes = np.select([rows for _, rows in faults], list(range(1, len(faults) + 1)))
    return codes, [None, *(note for note, _ in faults)]
