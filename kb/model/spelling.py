"""How numbers, dates, blanks and names are spelled, and which misspellings are forgiven."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from kb.model.number import LONG, fits_float, from_float, nearest_number

# Text that stands for a missing value, in any letter case, unless a rule file names it as a value.
BLANKS = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null"})

# How tables spell the members of `{true, false}`, in any letter case.
TRUTHS = dict.fromkeys(["yes", "y", "1", "1.0"], "true") | dict.fromkeys(["no", "n", "0", "0.0"], "false")

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_CODE = re.compile(r"[+-]?0\d")
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
# What may follow a date. It suits both Python's and Arrow's regular expressions.
TIME_OF_DAY = (
    r"(?:[Tt]|,? +|:)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)? ?"
    r"(?P<half>[AaPp][Mm])? ?"
    r"(?:[Zz]|UTC|GMT)?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
)
_TIME_OF_DAY = re.compile(TIME_OF_DAY, re.ASCII)
_PLAIN_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]([01]\d|2[0-3]):\d\d(:\d\d)?", re.ASCII)  # read in one step
_MIDNIGHT = datetime(1970, 1, 1)
_EPOCH = _MIDNIGHT.toordinal()
DAY = 86_400  # seconds


def read_number(text: str) -> float | None:
    """The finite number that plain decimal text spells, if any."""
    if not _NUMBER.fullmatch(text):
        return None
    number = float(text) + 0.0  # adding zero turns -0 into 0
    if LONG <= abs(number) < math.inf:
        number = nearest_number(Decimal(text))
    return number if math.isfinite(number) else None


def read_amount(text: str) -> float | None:
    """A number, or a percentage: `12%` is 0.12."""
    if not text.endswith("%"):
        return read_number(text)
    digits = text[:-1].rstrip()
    number = read_number(digits)
    return number and nearest_number(Decimal(digits).scaleb(-2))


def is_code(text: str) -> bool:
    """Leading zeros mark digits as a code, such as 007, and not a quantity."""
    return bool(_CODE.match(text))


def spell_number(number: float) -> str:
    """The shortest text that reads back as exactly this number."""
    spelled = repr(float(number) + 0.0).removesuffix(".0")
    if not LONG <= abs(number) < math.inf:
        return spelled
    digits = str(from_float(float(number)) if isinstance(number, float) else int(number))
    return spelled if len(spelled) < len(digits) and fits_float(number) else digits


def read_date(text: str) -> float | None:
    """Days since 1970 for an ISO date, if the text is one."""
    try:
        return float(date.fromisoformat(text).toordinal() - _EPOCH) if _DATE.fullmatch(text) else None
    except ValueError:
        return None


def read_day(text: str) -> float | None:
    """The day of an ISO date, or of a moment that starts with one. An offset converts the moment to UTC."""
    day = read_date(text[:10])
    if day is None or len(text) == 10:
        return day
    found = _TIME_OF_DAY.match(text, 10)
    if found is None or int(found["hour"]) > 24 or int(found["minute"]) > 59:  # 24:00 ends a day
        return None
    return day + _seconds_in_utc(found) // DAY


def read_moment(text: str) -> float | None:
    """Whole seconds since 1970 for an ISO date with or without a time. An offset converts it to UTC."""
    if _PLAIN_MOMENT.fullmatch(text):
        try:
            return (datetime.fromisoformat(text) - _MIDNIGHT).total_seconds()
        except ValueError:
            pass
    day = read_date(text[:10])
    if day is None or len(text) == 10:
        return day and day * DAY
    found = _TIME_OF_DAY.match(text, 10)
    return day * DAY + _seconds_in_utc(found) if found and _on_the_clock(found) else None


def read_time(text: str) -> float | None:
    """Whole seconds since midnight. An offset converts the time to UTC."""
    found = _TIME_OF_DAY.match(f"T{text}")
    return float(_seconds_in_utc(found) % DAY) if found and _on_the_clock(found) else None


def _on_the_clock(found: re.Match[str]) -> bool:
    return int(found["hour"]) < 24 and int(found["minute"]) < 60 and int(found["second"] or 0) < 60


def _seconds_in_utc(found: re.Match[str]) -> int:
    """Since the midnight that starts the written day."""
    parts = found.groupdict("0")
    hour, minute, hours, minutes = (int(parts[name]) for name in ("hour", "minute", "hours", "minutes"))
    half, west = parts["half"].lower(), parts["sign"] == "-"
    in_utc: int = minutes_in_utc(hour, minute, half == "am", half == "pm", west, 60 * hours + minutes)
    return 60 * in_utc + min(int(parts["second"]), 59)


def minutes_in_utc(hour: Any, minute: Any, am: Any, pm: Any, west: Any, offset: Any) -> Any:
    """A time of day in UTC, given its offset in minutes; it may fall on another day. It takes arrays too."""
    hour = hour + 12 * (pm & (hour < 12)) - 12 * (am & (hour == 12))
    return 60 * hour + minute + (2 * west - 1) * offset


def day_number(day: date) -> float:
    """Days since 1970. Databases keep only the instant of a moment with a time zone, so its day is UTC's."""
    if isinstance(day, datetime) and day.utcoffset():
        day = day.astimezone(UTC)
    return float(day.toordinal() - _EPOCH)


def moment_number(moment: date) -> float:
    """Whole seconds since 1970, in UTC if the moment has a time zone. A date is its midnight."""
    return day_number(moment) * DAY + (time_number(moment) if isinstance(moment, datetime) else 0)


def time_number(clock: time | datetime) -> float:
    """Whole seconds since midnight, in UTC if it has a time zone."""
    offset = clock.utcoffset() or timedelta()
    return (3600 * clock.hour + 60 * clock.minute + clock.second - offset.total_seconds()) % DAY


def as_date(days: float) -> date:
    """No fact lies outside the calendar, but a bound or an estimate may: it gets the first or last day."""
    return date.fromordinal(min(max(math.floor(days) + _EPOCH, 1), date.max.toordinal()))


def as_time(seconds: float) -> time:
    minutes, second = divmod(math.floor(seconds) % DAY, 60)
    return time(*divmod(minutes, 60), second)


def as_moment(seconds: float) -> datetime:
    return datetime.combine(as_date(seconds // DAY), as_time(seconds))


def spell_date(days: float) -> str:
    return as_date(days).isoformat()


def spell_time(seconds: float) -> str:
    return as_time(seconds).isoformat().removesuffix(":00")


def spell_moment(seconds: float) -> str:
    return f"{spell_date(seconds // DAY)}T{spell_time(seconds)}"


def python_value(cell: Any) -> Any:
    """A NumPy scalar as Python's own. A float32 stands for its shortest decimal, as in a CSV file."""
    dtype = getattr(cell, "dtype", None)
    if dtype is None or cell.ndim:
        return cell
    return float(str(cell)) if dtype.kind == "f" else cell.item()


def spell_label(label: object) -> str:
    """The category that a cell of any type stands for: 3.0 is `3` and True is `true`."""
    if isinstance(label, str):
        return unicodedata.normalize("NFC", label)
    label = python_value(label)
    if isinstance(label, bool):
        return "true" if label else "false"
    return spell_number(label) if isinstance(label, float) else str(label)


def fold(text: str) -> str:
    """What is left of text when letter case and outer spaces are forgiven."""
    return unicodedata.normalize("NFC", text).strip().lower()


class Vocabulary:
    """Finds the known word that some text means: an exact match, or else the only forgiving one."""

    def __init__(self, words: Iterable[str]) -> None:
        self._exact = {unicodedata.normalize("NFC", word): word for word in words}
        self._folded: dict[str, str | None] = {}
        for word in self._exact.values():
            key = fold(word)
            self._folded[key] = None if key in self._folded else word

    def find(self, text: str) -> str | None:
        word = self._exact.get(unicodedata.normalize("NFC", text))
        return self._folded.get(fold(text)) if word is None else word


def nearest(word: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The known word that `word` is most likely a typo of."""
    from difflib import get_close_matches

    folded = {fold(each): each for each in known}
    matches = get_close_matches(fold(word), folded, n=1, cutoff=cutoff)
    return folded[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown word; empty when nothing is close."""
    match = nearest(word, known)
    return "" if match is None else f"; did you mean {match!r}?"


def unknown_choice(noun: str, word: object, known: Collection[str]) -> str:
    """The message for a word that is none of a few choices."""
    advice = did_you_mean(str(word), known) or f"; choose from {', '.join(known)}"
    return f"unknown {noun} {word!r}{advice}"


def printable(text: str) -> str:
    """Text with its control characters escaped, so that it cannot steer a terminal or break a line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or unicodedata.category(c) == "Zs" else ascii(c)[1:-1] for c in text)


def plural(count: float, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"


def listed(words: Sequence[str], most: int = 6, joint: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`, or the first few and how many more."""
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
