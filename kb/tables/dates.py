"""Dates as people write them. Rules know only days, so a time of day is dropped, after conversion to UTC."""

import re
from contextlib import suppress
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc

from kb.model.spelling import TIME_OF_DAY, minutes_in_utc
from kb.tables.blanks import blank_advice
from kb.tables.columns import BadCell
from kb.tables.numerals import Ambiguous
from kb.tables.source import DateOrder

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, 4, None)}
_IN_FIGURES = re.compile(r"(\d{1,4})([-/. ]) ?(\d\d?)\2 ?(\d{1,4})\.?", re.ASCII)
_YEAR_FIRST = re.compile(r"(\d{4})(\d\d)(\d\d)|(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]", re.ASCII)
_DECORATION = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? |(?<=\d)(st|nd|rd|th)\b")
_ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")


class DateReader:
    """Reads one column, batch after batch, with one order of day and month throughout."""

    def __init__(self, order: DateOrder | None, century: int | None) -> None:
        self.order = order
        self.century = century

    def read(self, text: pa.Array) -> pa.Array:
        """Dates for trimmed text with nulls for blanks."""
        for iso in (pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
            with suppress(pa.ArrowInvalid):
                pc.cast(text.slice(0, 50), iso)  # a cast that fails is slow, so try a few first
                return pc.cast(pc.cast(text, iso), pa.date32())
        days = self._days(pc.replace_substring_regex(text, TIME_OF_DAY, "").dictionary_encode())
        return _in_utc(days, text)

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


def _in_utc(days: pa.Array, text: pa.Array) -> pa.Array:
    """The days, each moved where its cell's offset puts the moment on another day in UTC."""
    if not pc.any(pc.match_substring_regex(text, r":\d\d.*[-+]")).as_py():
        return days
    time = pc.extract_regex(text, TIME_OF_DAY)

    def part(name: str) -> pa.Array:
        return pc.utf8_lower(pc.struct_field(time, name).fill_null(""))

    hour, minute, hours, minutes = (
        pc.utf8_lpad(part(name), 1, "0").cast(pa.int32()).to_numpy()
        for name in ("hour", "minute", "hours", "minutes")
    )
    am, pm, west = (
        pc.equal(part(name), word).to_numpy(zero_copy_only=False)
        for name, word in (("half", "am"), ("half", "pm"), ("sign", "-"))
    )
    shift = minutes_in_utc(hour, minute, am, pm, west, 60 * hours + minutes) // (24 * 60)
    return pc.add(days.cast(pa.int32()), pa.array(shift, pa.int32())).cast(pa.date32())
