"""Telling the columns that name a row from those that describe it."""

import math
import re
from typing import assert_never

import numpy as np
import pandas as pd

from kb.arrays import Codes
from kb.model import Kind
from kb.model.number import LONG
from kb.tables.blanks import NUMERAL
from kb.tables.clocks import is_clock_like
from kb.tables.columns import Column
from kb.tables.dates import is_date_like
from kb.tables.units import unit_in

_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_IDS = frozenset({"id", "uid", "uuid", "guid", "rowid", "unnamed"})
_SERIALS = frozenset({"no", "nr", "num", "number", "key", "row", "rownames", "code", "name"})
_QUANTITY = re.compile(r"-?\d[\d ]*([.,]\d{3})*[.,](\d+|-)")

# From how many values it is no accident that...
_MANY_IDS = 20  # most differ, under a name such as CustomerID; or that they are sentences
_MANY_ROWS = 50  # they count up by one
_ALL_DIFFERENT = 12  # words all differ
_MOSTLY_DIFFERENT = 30  # words mostly differ
_SAMPLE = 100
_LONG_COLUMN = 20_000


def reason_to_leave_out(name: str, column: Column, groups: Codes) -> str | None:
    """Why rules on this column would not carry over to new rows. `groups` is the target, as classes."""
    domain, codes = column.domain, column.codes
    present = int(np.count_nonzero(codes >= 0)) if domain.optional else len(codes)
    if not present:
        return "empty"
    match domain.kind:
        case Kind.INTEGER:
            return _reason_for_whole_numbers(name, column, present, groups)
        case Kind.NUMBER:  # such long numbers are all whole
            return (
                _reason_for_whole_numbers(name, column, present, groups) if column.levels[0] >= LONG else None
            )
        case Kind.SET | Kind.TEXT:
            return None if domain.ordered else _reason_for_words(name, column, present)
        case Kind.DATE | Kind.DATETIME | Kind.TIME:
            return None
        case _:
            assert_never(domain.kind)


def _words_in(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)] or [""]


def _is_called_id(name: str) -> bool:
    words = _words_in(name)
    return words[0] in _IDS or words[-1] in _IDS


def _is_called_serial(name: str) -> bool:
    words = _words_in(name)
    return (
        _is_called_id(name) or words[-1] in _SERIALS or words == ["index"] or name.strip() in ("", "#", "№")
    )


def _reason_for_whole_numbers(name: str, column: Column, present: int, groups: Codes) -> str | None:
    distinct = len(column.levels)
    if _is_called_id(name) and distinct > _MANY_IDS and 2 * distinct > present:
        return "an identifier"
    if _is_called_serial(name) and distinct == present > 2:
        return "an identifier"
    if distinct == len(column.codes) >= _MANY_ROWS and _counts_rows(column):
        # In a table sorted by class it gives the class away; so may a true quantity, x = 0, 1, 2...
        numbering = column.levels[0] == 1 and len(name) > 2
        return "a row number" if numbering or not _drifts(groups) else None
    return None


def _reason_for_words(name: str, column: Column, present: int) -> str | None:
    values = column.domain.values
    if 5 * len(values) <= present:  # too few differ for any of the reasons below
        return None
    used = np.flatnonzero(np.bincount(column.codes + 1)[1:])
    spaces = np.mean([values[each].count(" ") for each in used[:_SAMPLE]])
    if spaces >= 4 and len(used) > _MANY_IDS and 5 * len(used) > present:
        return "free text"
    unique = len(used) == present >= (3 if _is_called_serial(name) else _ALL_DIFFERENT)
    if not unique and (len(used) <= _MOSTLY_DIFFERENT or 2 * len(used) <= present):
        return None
    sample = values[:: len(values) // _SAMPLE + 1]
    if 2 * sum(map(is_quantity, sample)) > len(sample):
        return "amounts or dates that were read as text"
    return "an identifier" if unique else "nearly an identifier"


def is_quantity(word: str) -> bool:
    """Whether text is an amount, a date or a time, which mixed forms can keep from being read as one."""
    is_date = is_date_like(word) and not word.isdigit()
    return bool(_QUANTITY.fullmatch(word) or unit_in(word) or is_date or is_clock_like(word))


def is_plainly_identifier(series: pd.Series) -> bool:
    """A shortcut for long text columns: a sample so large would hold a repeat if many values had one."""
    if len(series) < _LONG_COLUMN or not isinstance(series.dtype, pd.StringDtype):
        return False
    rows = np.random.default_rng(0).choice(len(series), 20 * math.isqrt(len(series)), replace=False)
    sample = series.iloc[rows]
    if not sample.is_unique or sample.hasnans:
        return False
    return not any(NUMERAL.fullmatch(word) or is_quantity(word) for word in sample.iloc[:_SAMPLE])


def _counts_rows(column: Column) -> bool:
    levels = column.levels
    return bool(levels[-1] - levels[0] == len(levels) - 1 and (np.diff(column.codes) == 1).all())


def _drifts(groups: Codes) -> bool:
    """Whether the classes depend on the position in the table, by a chi-squared test on its tenths."""
    groups = np.unique(groups, return_inverse=True)[1].astype(np.int32)
    parts, classes = min(10, len(groups) // 5), int(groups.max()) + 1
    cells = np.arange(len(groups)) * parts // len(groups) * classes + groups
    seen = np.bincount(cells, minlength=parts * classes).reshape(parts, classes)
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / len(groups)
    freedom = (parts - 1) * (classes - 1)
    return bool(((seen - expected) ** 2 / expected).sum() > freedom + 2 * np.sqrt(2 * freedom))
