"""One column of a DataFrame, whatever its dtype, as a domain and exact ranks."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from numbers import Real
from typing import Any, Literal, NamedTuple, assert_never

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kb.arrays import Codes, Floats
from kb.engine.columns import widened
from kb.engine.percentages import PERCENTAGES
from kb.engine.written import with_spelling
from kb.model import DataError, Domain, Kind
from kb.model.number import LONG
from kb.model.spelling import (
    DAY,
    day_number,
    is_code,
    moment_number,
    python_value,
    read_amount,
    read_day,
    read_moment,
    read_time,
    spell_label,
    time_number,
)
from kb.tables.blanks import NUMERAL, blank_advice, blank_words
from kb.tables.units import is_currency, unit_in

Unit = Literal["percent", "seconds"]
MISSING = -1
_ON_CLOCKS = (Kind.DATE, Kind.DATETIME, Kind.TIME)
_PLACEHOLDER = re.compile(r"[-–—.*_]+|#[A-Z/0]+[!?]")  # a dash, a point, or a spreadsheet's error


class Column(NamedTuple):
    domain: Domain
    codes: Codes  # the rank among `levels`, the position in the domain's set, or MISSING
    levels: Floats  # a number's distinct values, ascending; empty for a category
    text: bool = False  # its values were text
    unit: Unit | None = None  # of numbers that were percentages or durations

    def numbers(self) -> Floats:
        return np.append(self.levels, np.nan)[self.codes]


class BadCell(DataError):
    """A cell that its column's type cannot hold. The caller knows the column and how its rows count."""

    def __init__(self, problem: str, position: int) -> None:
        super().__init__(problem)
        self.position = position


def encode_column(
    series: "pd.Series[Any]", kind: Kind | None = None, whole: "pd.Series[Any] | None" = None
) -> Column:
    """The column as the given kind, or as the kind that its cells suggest. It may be cut from `whole`."""
    column = _encoded(with_spelling(series) if kind in (Kind.SET, Kind.TEXT) else series, kind)
    if column.domain.quantity and series.name in series.attrs.get(PERCENTAGES, ()):
        return _with_unit(column, "percent", kind)
    if kind is None and _merges_codes(series, column):
        return encode_column(series, Kind.SET)
    if kind is None and whole is not None and _was_made_text(column, whole):
        return _encoded(series, Kind.INTEGER)
    return column


def _with_unit(column: Column, unit: Unit, kind: Kind | None) -> Column:
    """Such numbers are whole only by chance."""
    domain = column.domain if kind else replace(column.domain, kind=Kind.NUMBER)
    return column._replace(domain=domain, unit=unit)


def _was_made_text(column: Column, whole: "pd.Series[Any]") -> bool:
    """Whether these digits are text only because of a word in a row that was cut, such as a footer."""
    if len(whole) == len(column.codes) or not isinstance(whole.dtype, pd.StringDtype):
        return False
    plain = all(word.isdecimal() and len(word) < 16 and not is_code(word) for word in column.domain.values)
    return plain and not whole.dropna().str.isdecimal().all()


def _merges_codes(series: "pd.Series[Any]", column: Column) -> bool:
    """Whether floats fail to tell the column's long whole numbers apart, more often than by chance."""
    levels = column.levels
    if not len(levels) or max(-levels[0], levels[-1]) < LONG or series.dtype.kind == "f":
        return False
    long = np.abs(levels) >= LONG
    return bool(series[np.append(long, False)[column.codes]].nunique() > 1.01 * long.sum())


def _encoded(series: "pd.Series[Any]", kind: Kind | None) -> Column:
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes, labels = series.array.codes, _labels(dtype.categories)
        if kind in (None, Kind.SET, Kind.TEXT):
            return _declared(codes, labels, bool(dtype.ordered))
        return _from_labels(codes, labels, kind)
    if dtype.kind in "iuf" and kind in (None, Kind.NUMBER, Kind.INTEGER):
        if isinstance(dtype, np.dtype):
            return _ranked(series.to_numpy(), kind)
        floats = getattr(dtype, "numpy_dtype", np.float64) if dtype.kind == "f" else np.float64
        return _ranked(series.to_numpy(floats, na_value=np.nan), kind)
    if dtype.kind == "M" and isinstance(dtype, np.dtype | pd.DatetimeTZDtype) and kind in (None, *_ON_CLOCKS):
        moments = series if isinstance(dtype, np.dtype) else series.dt.tz_convert(None)  # to UTC
        return _ranked_moments(_counted(moments.to_numpy().astype("datetime64[s]")), kind)
    if dtype.kind == "m" and isinstance(dtype, np.dtype) and kind in (None, Kind.NUMBER, Kind.INTEGER):
        seconds = _counted(series.to_numpy().astype("timedelta64[us]")) / 1e6
        return _with_unit(_ranked(seconds, kind), "seconds", kind)
    if isinstance(dtype, np.dtype) and dtype.kind == "b":
        return _from_labels(series.to_numpy().view(np.int8), [False, True], kind)
    try:
        codes, distinct = pd.factorize(series)
    except (TypeError, NotImplementedError):
        first = int(series.notna().to_numpy().argmax())
        raise BadCell("a cell holds several values, and not one number, date or word", first) from None
    return _from_labels(codes, _labels(distinct), kind)


def _counted(ticks: NDArray[Any]) -> Floats:
    """NumPy's moments or durations in their own unit."""
    return np.where(np.isnat(ticks), np.nan, ticks.view(np.int64))


def _ranked_moments(seconds: Floats, kind: Kind | None) -> Column:
    """Moments that are all at midnight are dates."""
    if kind is Kind.TIME:
        return _ranked(seconds % DAY, kind)
    if kind is Kind.DATE or (kind is None and not (seconds % DAY > 0).any()):
        return _ranked(seconds // DAY, Kind.DATE)
    return _ranked(seconds, Kind.DATETIME)


def _labels(distinct: "pd.Index[Any]") -> list[Any]:
    return list(map(python_value, widened(distinct.to_numpy()) if distinct.dtype.kind == "f" else distinct))


def _ranked(values: NDArray[Any], kind: Kind | None) -> Column:
    low, high = float(values.min()), float(values.max())
    if np.isnan(low):
        present = ~np.isnan(values)
        codes = np.full(len(values), MISSING, dtype=np.int32)
        if not present.any():
            return Column(Domain(kind or Kind.NUMBER, optional=True), codes, np.empty(0))
        _refuse_infinity(values)
        known = _ranked(values[present], kind)
        codes[present] = known.codes
        return Column(Domain(known.domain.kind, optional=True), codes, known.levels)
    if np.isinf(low) or np.isinf(high):
        _refuse_infinity(values)
    exact = max(-low, high) < (2 ** (np.finfo(values.dtype).nmant + 1) if values.dtype.kind == "f" else LONG)
    dense = high - low <= 4 * len(values) + 1024  # then a table of every number costs less than a sort
    if exact and dense and low.is_integer() and high.is_integer():
        integers = values.astype(np.intp)
        if values.dtype.kind != "f" or (integers == values).all():
            return Column(Domain(kind or Kind.INTEGER), *_ranks_by_table(integers, int(low), int(high)))
    codes, levels = _sorted_ranks(values.astype(np.float64, copy=False))
    if values.dtype.kind == "f":
        levels = widened(levels.astype(values.dtype, copy=False))
    whole = max(-low, high) <= LONG and bool((np.floor(levels) == levels).all())
    if kind is None or kind not in _ON_CLOCKS:
        kind = Kind.INTEGER if whole and kind is not Kind.NUMBER else Kind.NUMBER
    return Column(Domain(kind), codes, levels + 0.0)


def _ranks_by_table(integers: NDArray[np.intp], low: int, high: int) -> tuple[Codes, Floats]:
    """It changes `integers`."""
    integers -= low
    seen = np.zeros(high - low + 1, dtype=np.bool_)
    seen[integers] = True
    places = np.flatnonzero(seen)
    ranks = np.empty(len(seen), dtype=np.int32)
    ranks[places] = np.arange(len(places))
    return ranks.take(integers), (places + low).astype(float)


def _sorted_ranks(values: Floats) -> tuple[Codes, Floats]:
    sample = values[:: len(values) // 1024 + 1]
    if len(values) > 4096 and len(np.unique(sample)) < 0.95 * len(sample):
        # Values repeat, so hashing them leaves little to sort.
        codes, distinct = pd.factorize(values)
        ranks, levels = _ranks_by_sorting(distinct)
        return ranks.take(codes), levels
    return _ranks_by_sorting(values)


def _ranks_by_sorting(values: Floats) -> tuple[Codes, Floats]:
    order = values.argsort()
    ascending = values.take(order)
    fresh = np.ones(len(values), dtype=np.bool_)
    np.not_equal(ascending[1:], ascending[:-1], out=fresh[1:])
    ranks = np.empty(len(values), dtype=np.int32)
    ranks[order] = fresh.cumsum(dtype=np.int32) - 1
    return ranks, ascending[fresh]


def _refuse_infinity(values: NDArray[Any]) -> None:
    infinite = np.isinf(values)
    if infinite.any():
        position = int(infinite.argmax())
        raise BadCell(f"{values[position]} is no finite number; make it a number or a blank", position)


def _declared(codes: NDArray[Any], labels: list[Any], ordered: bool) -> Column:
    """A categorical dtype declares its values, so all but the empty one stay, used or not."""
    words = [word if word.strip() else None for word in map(spell_label, labels)]
    values = list(dict.fromkeys(word for word in words if word is not None))
    return _categories(codes, words, values, any(isinstance(label, str) for label in labels), ordered)


def _categories(
    codes: NDArray[Any], words: Sequence[str | None], values: list[str], text: bool, ordered: bool = False
) -> Column:
    if words != values:
        place: dict[str | None, int] = {value: number for number, value in enumerate(values)}
        codes = np.array([*(place.get(word, MISSING) for word in words), MISSING], dtype=np.int32).take(codes)
    domain = Domain(Kind.SET, tuple(values), ordered and len(values) > 1, optional=bool(codes.min() < 0))
    return Column(domain, codes.astype(np.int32, copy=False), np.empty(0), text)


def _from_labels(codes: NDArray[Any], labels: list[Any], kind: Kind | None) -> Column:
    """A column given as its distinct cells and, for each row, which of them it holds."""
    blanks = blank_words([label for label in labels if isinstance(label, str)])
    cells = [None if label in blanks or label != label else label for label in labels]
    chosen = kind or _guess([cell for cell in cells if cell is not None], bool(blanks))
    match chosen:
        case Kind.DATE:
            return _ranked(_converted(codes, cells, _day, "date"), chosen)
        case Kind.DATETIME:
            return _ranked_moments(
                _converted(codes, cells, _moment, "date with a time from 00:00 to 23:59:59"), kind
            )
        case Kind.TIME:
            return _ranked(_converted(codes, cells, _time, "time of day"), chosen)
        case Kind.NUMBER | Kind.INTEGER:
            column = _ranked(_converted(codes, cells, _number, "number"), kind)
            unit = next(filter(None, map(_unit, cells)), None)
            return _with_unit(column, unit, kind) if unit else column
        case Kind.SET | Kind.TEXT:
            if kind is None:
                _refuse_strays(codes, cells)
            return _sorted_categories(codes, cells)
        case _:
            assert_never(chosen)


def _sorted_categories(codes: NDArray[Any], cells: list[Any]) -> Column:
    present = [cell for cell in cells if cell is not None]
    text = any(isinstance(cell, str) for cell in present)
    if any(isinstance(cell, datetime) for cell in present):
        cells = [c.isoformat().removesuffix("T00:00:00") if isinstance(c, datetime) else c for c in cells]
        present = [cell for cell in cells if cell is not None]
    in_order = sorted(present) if all(map(_is_number, present)) else sorted(map(spell_label, present))
    values = list(dict.fromkeys(map(spell_label, in_order)))
    return _categories(codes, [None if cell is None else spell_label(cell) for cell in cells], values, text)


def _guess(cells: list[Any], had_blank_words: bool) -> Kind:
    if cells and all(_day(cell) is not None for cell in cells):
        return Kind.DATETIME
    if cells and all(_time(cell) is not None for cell in cells):
        return Kind.TIME
    if cells and all(_number(cell) is not None for cell in cells):
        words = [cell.strip() for cell in cells if isinstance(cell, str)]
        # Digits kept as text are codes if they are few or of one length, unless a `?` made them text.
        digits = len(words) == len(cells) and not had_blank_words and all(map(str.isdigit, words))
        coded = digits and (len(words) <= 10 or len(set(map(len, words))) == 1)
        if not coded and not any(map(is_code, words)):
            return Kind.NUMBER
    return Kind.SET


def _refuse_strays(codes: NDArray[Any], cells: list[Any]) -> None:
    """A word or two among many numbers is a slip, and must not turn them all into categories."""
    words = {place: cell.strip() for place, cell in enumerate(cells) if isinstance(cell, str)}
    first_unit = next(filter(None, map(unit_in, islice(words.values(), 5))), None)
    strays = []
    for place, word in words.items():
        unit = first_unit and unit_in(word)
        if unit and unit == first_unit:
            continue
        if unit or not NUMERAL.fullmatch(word):
            strays.append(place)
            if len(strays) > max(3, len(cells) // 50):
                return
    placeholders = bool(strays) and all(_PLACEHOLDER.fullmatch(words[place]) for place in strays)
    if first_unit and not is_currency(first_unit) and any(re.search(r"\d", words[n]) for n in strays):
        return  # bands, such as 2 years, 3 years and 10+ years
    # Numbers that reading left as text, because they do not agree on what a comma means.
    strays = strays or [place for place, word in words.items() if "," in word][:1]
    if strays and sum(cell is not None for cell in cells) - len(strays) >= (3 if placeholders else 10):
        position = int(np.isin(codes, strays).argmax())
        word = words[codes[position]]
        raise BadCell(
            f"{word!r} does not fit the numbers or dates around it; "
            f"correct it, leave the column out, or give it the type category{blank_advice(word)}",
            position,
        )


def _converted(
    codes: NDArray[Any], cells: list[Any], read: Callable[[Any], float | None], noun: str
) -> Floats:
    values = [np.nan if cell is None else read(cell) for cell in cells]
    bad = np.array([*(value is None for value in values), False]).take(codes)
    if bad.any():
        position = int(bad.argmax())
        raise BadCell(f"{cells[codes[position]]!r} is no {noun}", position)
    return np.array([*values, np.nan], dtype=np.float64).take(codes)


def _is_number(cell: object) -> bool:
    return isinstance(cell, Real | Decimal) and not isinstance(cell, bool)


def _number(cell: Any) -> float | None:
    if isinstance(cell, str):
        return read_amount(cell.strip())
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    return float(cell) if _is_number(cell) else None


def _unit(cell: object) -> Unit | None:
    if isinstance(cell, str):
        return "percent" if "%" in cell else None
    return "seconds" if isinstance(cell, timedelta) else None


def _day(cell: object) -> float | None:
    if isinstance(cell, str):
        return read_day(cell.strip())
    return day_number(cell) if isinstance(cell, date) else None


def _moment(cell: object) -> float | None:
    if isinstance(cell, str):
        return read_moment(cell.strip())
    return moment_number(cell) if isinstance(cell, date) else None


def _time(cell: object) -> float | None:
    if isinstance(cell, str):
        return read_time(cell.strip())
    return time_number(cell) if isinstance(cell, time | datetime) else None
