"""Times of day and durations as people and programs write them."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kb.model.spelling import DAY, TIME_OF_DAY, minutes_in_utc
from kb.tables.blanks import blank_advice
from kb.tables.columns import BadCell
from kb.tables.numerals import Ambiguous, first_false

Integers = NDArray[np.int64]

# As pandas, Python, PostgreSQL and spreadsheets write one: `1 days 02:30:00`, `26:30:00`.
_DURATION = (
    r"^(?:(?P<days>-?\d{1,6}) days?,? ?)?"
    r"(?:(?P<sign>[-+]?)(?P<hours>\d{1,7}):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d)"
    r"(?:[.,](?P<fraction>\d{1,6})\d*)?)?$"
)
_CLOCK_LIKE = re.compile(r"(-?\d+ days?,? )?[-+]?\d+:\d\d")
_MILLION = 10**6


def is_clock_like(cell: str) -> bool:
    """Whether the cell starts as a time or a duration does, valid or not."""
    return bool(_CLOCK_LIKE.match(cell))


def seconds_in_utc(text: pa.Array) -> tuple[Integers, NDArray[np.bool_]]:
    """For the time that ends each cell: its seconds from the written day's start, and whether clocks show it.

    A cell without one is at midnight.
    """
    found = pc.extract_regex(text, TIME_OF_DAY)
    hour, minute, second, hours, minutes = (
        _figures(found, name) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    am, pm, west = _says(found, "half", "am"), _says(found, "half", "pm"), _says(found, "sign", "-")
    seconds = 60 * minutes_in_utc(hour, minute, am, pm, west, 60 * hours + minutes) + second.clip(max=59)
    return seconds, (hour < 24) & (minute < 60) & (second < 60)


def read_times(text: pa.Array) -> pa.Array:
    """Times for trimmed text with nulls for blanks. An offset converts a time to UTC."""
    coded = text.dictionary_encode()
    marked = pc.utf8_replace_slice(coded.dictionary, 0, 0, "T")
    seconds, on_the_clock = seconds_in_utc(marked)
    fits = pc.and_(pc.match_substring_regex(marked, f"^{TIME_OF_DAY}"), pa.array(on_the_clock))
    if (position := first_false(fits.take(coded.indices))) >= 0:
        cell = text[position].as_py()
        raise BadCell(f"{cell!r} is no time from 00:00 to 23:59:59{blank_advice(cell)}", position)
    return pa.array((seconds % DAY).astype(np.int32), pa.time32("s")).take(coded.indices)


def read_durations(text: pa.Array) -> pa.Array:
    """Durations for trimmed text with nulls for blanks."""
    found = pc.extract_regex(text, _DURATION)
    if (position := first_false(pc.or_(found.is_valid(), text.is_null()))) >= 0:
        cell = text[position].as_py()
        if re.fullmatch(r"\d+:[0-5]\d", cell):
            raise Ambiguous(
                f"{cell!r} may be hours and minutes, or minutes and seconds; write a duration as H:MM:SS",
                position,
            )
        raise BadCell(f"{cell!r} is no duration, such as 1:30:00{blank_advice(cell)}", position)
    days, hours, minutes, seconds = (
        _figures(found, name) for name in ("days", "hours", "minutes", "seconds")
    )
    fraction = pc.utf8_rpad(_part(found, "fraction"), 6, "0").cast(pa.int64()).to_numpy()
    clock = (3600 * hours + 60 * minutes + seconds) * _MILLION + fraction
    micros = days * DAY * _MILLION + np.where(_says(found, "sign", "-"), -clock, clock)
    return pa.array(micros, pa.duration("us"), mask=np.asarray(text.is_null()))


def are_durations(text: pa.Array) -> bool:
    """Whether some cell is what no clock shows: it has days, a sign, or over 24 hours with their seconds."""
    return bool(pc.any(pc.match_substring_regex(text, r"^(-|\d+ day|(2[5-9]|[3-9]\d|\d{3,}):..:)")).as_py())


def in_seconds(durations: pa.Array) -> pa.Array:
    return pc.divide(durations.cast(pa.duration("us"), safe=False).cast(pa.int64()).cast("f8", False), 1e6)


def _part(found: pa.StructArray, name: str) -> pa.Array:
    return pc.struct_field(found, name).fill_null("")


def _figures(found: pa.StructArray, name: str) -> Integers:
    figures: Integers = pc.utf8_lpad(_part(found, name), 1, "0").cast(pa.int64()).to_numpy()
    return figures


def _says(found: pa.StructArray, name: str, word: str) -> NDArray[np.bool_]:
    return np.asarray(pc.equal(pc.ascii_lower(_part(found, name)), word))
