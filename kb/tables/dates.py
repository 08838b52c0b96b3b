"""Dates as people write them. Rules know only days, so a time of day is dropped."""

import re
from datetime import date, datetime

import pyarrow as pa
import pyarrow.compute as pc

from kb.tables.columns import BadCell
from kb.tables.numerals import Ambiguous
from kb.tables.source import DateOrder

_TIME = r"(T|,? +)\d\d?:\d\d(:\d\d([.,]\d+)?)? ?([AaPp][Mm])? ?(Z|UTC|[-+]\d\d(:?\d\d)?)?$"
_CLEAR = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_FORMATS: dict[DateOrder, str] = {"dmy": "%d %m %Y", "mdy": "%m %d %Y"}
_SHAPE = re.compile(r"\w+([-/. ]) ?\w+(\1|, ) ?\d+\.?")


class DateReader:
    """Reads one column, batch after batch, with one order of day and month throughout."""

    def __init__(self, order: DateOrder | None) -> None:
        self.order = order

    def read(self, text: pa.Array) -> pa.Array:
        """Dates for trimmed text with nulls for blanks."""
        try:
            pc.cast(text.slice(0, 50), pa.date32())  # a cast that fails is slow, so try a few first
            return pc.cast(text, pa.date32())
        except pa.ArrowInvalid:
            coded = pc.replace_substring_regex(text, _TIME, "").dictionary_encode()
        orders = [self.order] if self.order else list(_FORMATS)
        words, readings = coded.dictionary.to_pylist(), []
        for number, word in enumerate(words):
            readings.append(_readings(word, self.order))
            orders = [order for order in orders if order in readings[-1]]
            if not orders:
                raise BadCell(_misfit(word), pc.index(coded.indices, number).as_py())
        if len(orders) == 1:
            self.order = orders[0]
        for number, days in enumerate(readings if self.order is None else ()):
            if days["dmy"] != days["mdy"]:
                raise Ambiguous(
                    f"{words[number]!r} may be {days['dmy']} or {days['mdy']}; "
                    "say which with --date-order dmy or --date-order mdy",
                    pc.index(coded.indices, number).as_py(),
                )
        return pa.array([days[orders[0]] for days in readings], pa.date32()).take(coded.indices)


def _readings(word: str, order: DateOrder | None) -> dict[DateOrder, date]:
    """The date that the word spells under each order that it fits."""
    if not _SHAPE.fullmatch(word):
        return {}
    spaced = re.sub(r"[-/., ]+", " ", word).strip()
    # Nobody writes the month first with points, as in 31.01.2024.
    orders: list[DateOrder] = ["dmy"] if "." in word and order is None else list(_FORMATS)
    days = {each: day for each in orders if (day := _parsed(spaced, _FORMATS[each]))}
    clear = None if days else next(filter(None, (_parsed(spaced, form) for form in _CLEAR)), None)
    return dict.fromkeys(_FORMATS, clear) if clear else days


def _parsed(text: str, form: str) -> date | None:
    try:
        return datetime.strptime(text, form).date()
    except ValueError:
        return None


def _misfit(word: str) -> str:
    if _readings(word, None):
        return f"{word!r} does not have day and month in the order of the others; see --date-order"
    if re.fullmatch(r"\d\d?\W\w+\W\d\d", word):
        return f"{word!r} does not say its century; write the year with four digits"
    if re.fullmatch(r"\d{5}(\.\d+)?", word):
        return f"{word!r} is no date; if it is a spreadsheet's day number, format the column as dates"
    return f"{word!r} is no date, such as 2024-01-31"
