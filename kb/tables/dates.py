"""Dates as people write them. A time of day may follow, and its offset converts the moment to UTC."""

import re
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kb.model.spelling import DAY, TIME_OF_DAY
from kb.tables.blanks import blank_advice
from kb.tables.cells import only_figures
from kb.tables.clocks import seconds_in_utc
from kb.tables.columns import BadCell
from kb.tables.numerals import Ambiguous
from kb.tables.source import DateOrder

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, 4, None)}
_IN_FIGURES = re.compile(r"(\d{1,4})([-/. ]) ?(\d\d?)\2 ?(\d{1,4})\.?", re.ASCII)
_YEAR_FIRST = re.compile(r"(\d{4})(\d\d)(\d\d)|(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]", re.ASCII)
_DECORATION = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(?<=\d)(st|nd|rd|th)\b")
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
_FINE = (pa.timestamp("us"), pa.timestamp("us", "UTC"))
_ISO = (pa.date32(), pa.timestamp("s"), pa.timestamp("s", "UTC"), *_FINE)


class DateReader:
    """Reads one column, batch after batch, with one order of day and month throughout."""

    def __init__(self, order: DateOrder | None, century: int | None) -> None:
        self.order = order
        self.century = century

    def read(self, text: pa.Array) -> pa.Array:
        """Moments in whole seconds, for trimmed text with nulls for blanks. A date is its midnight."""
        return self._moments(text, strict=True).cast(pa.timestamp("ms"))

    def read_days(self, text: pa.Array) -> pa.Array:
        """Only the days, so that a time such as 24:00 does no harm."""
        return self._moments(text, strict=False).cast(pa.date32())

    def _moments(self, text: pa.Array, strict: bool) -> pa.Array:
        for iso in _ISO:
            with suppress(pa.ArrowInvalid):
                pc.cast(text.slice(0, 50), iso)  # a cast that fails is slow, so try a few first
                moments = pc.cast(text, iso)
                return pc.floor_temporal(moments, unit="second") if iso in _FINE else moments
        days = self._days(pc.replace_substring_regex(text, TIME_OF_DAY, "").dictionary_encode())
        if only_figures(text):
            return days
        seconds, on_the_clock = seconds_in_utc(text)
        if strict and not on_the_clock.all():
            position = int(on_the_clock.argmin())
            raise BadCell(
                f"{text[position].as_py()!r} has a time that is not from 00:00 to 23:59:59", position
            )
        seconds = np.where(on_the_clock, seconds, seconds.clip(max=DAY - 1))
        return pc.add(days.cast(pa.timestamp("s")), pa.array(seconds, pa.duration("s")))

    def _days(self, coded: pa.DictionaryArray) -> pa.Array:
        def row(number: int) -> int:
            return int(pc.index(coded.indices, number).as_py())

        orders = [self.order] if self.order else list(_ORDERS)
        words, readings = coded.dictionary.to_pylist(), []
        for number, word in enumerate(words):
            readings.append(self._readings(word, self.order))
            orders = [order for order in orders if order in readings[-1]]
            if not orders:
                raise BadCell(self._misfit(word), row(number))
        if "dmy" in orders and any("." in word and len(_fields(word, None)) == 2 for word in words):
            orders = ["dmy"]  # nobody writes the month first with points, unless a cell proves it
        for number, (word, days) in enumerate(zip(words, readings, strict=True)):
            if self.century is None and len(_fields(word, orders[0])[orders[0]][0]) == 2:
                raise Ambiguous(century_advice(word, days[orders[0]]), row(number))
            if len({days[order] for order in orders}) > 1:
                raise Ambiguous(
                    f"{word!r} may be {' or '.join(dict.fromkeys(str(days[order]) for order in orders))}; "
                    f"say which with {' or '.join(f'--date-order {order}' for order in orders)}",
                    row(number),
                )
        if len(orders) == 1:
            self.order = orders[0]
        return pa.array([days[orders[0]] for days in readings], pa.date32()).take(coded.indices)

    def _readings(self, word: str, order: DateOrder | None) -> dict[DateOrder, date]:
        """The date that the word spells under each order that it fits."""
        days = {}
        for each, (year, month, day) in _fields(word, order).items():
            if len(year) in (2, 4) and len(month) <= 2 and len(day) <= 2:
                full = int(year) if len(year) == 4 else year_within(int(year), self.century or 2000)
                with suppress(ValueError):
                    days[each] = date(full, int(month), int(day))
        return days

    def _misfit(self, word: str) -> str:
        if self._readings(word, None) or self._readings(word, "ymd"):
            return f"{word!r} does not have day and month in the order of the others; see --date-order"
        if re.fullmatch(r"\d{5}(\.\d+)?", word):
            return f"{word!r} is no date; if it is a spreadsheet's day number, format the column as dates"
        return f"{word!r} is no date, such as 2024-01-31{blank_advice(word)}"


def is_date_like(cell: str) -> bool:
    """Whether the cell has the form of a date, valid or not."""
    return bool(_fields(re.sub(TIME_OF_DAY, "", cell), None))


def year_within(year: int, century: int) -> int:
    """The year with the same last two digits among the hundred that start at `century`."""
    return century + (year - century) % 100


def century_advice(word: str, day: date) -> str:
    return (
        f"{word!r} does not say its century; give --century 2000 if it is 20{day:%y-%m-%d}, "
        "or another first year, such as --century 1950 for 1950 to 2049"
    )


def _fields(word: str, order: DateOrder | None) -> dict[DateOrder, tuple[str, ...]]:
    """The year, month and day under each order that the word's form allows."""
    if found := _YEAR_FIRST.fullmatch(word):
        return dict.fromkeys(_ORDERS, tuple(filter(None, found.groups())))
    if found := _IN_FIGURES.fullmatch(word):
        first, mark, second, third = found.groups()
        if len(first) == 4:
            return dict.fromkeys(_ORDERS, (first, second, third))
        fields: dict[DateOrder, tuple[str, ...]] = {
            "dmy": (third, second, first),
            "mdy": (third, first, second),
        }
        if order == "ymd" or (mark == "-" and len(third) == 2):  # 23-01-18 may be a shortened ISO date
            fields["ymd"] = (first, second, third)
        return fields
    parts = re.findall(r"[0-9]+|[a-z]+|[^-/., ]", _DECORATION.sub("", word.lower()))
    months = [part for part in parts[:2] if part in _MONTHS]
    figures = [part for part in parts if part.isascii() and part.isdigit()]
    if (len(parts), len(months), len(figures)) != (3, 1, 2):
        return {}
    year_first = len(figures[0]) == 4 or (order == "ymd" and len(figures[1]) != 4)
    year, day = figures if year_first else figures[::-1]
    return dict.fromkeys(_ORDERS, (year, str(_MONTHS[months[0]]), day))
