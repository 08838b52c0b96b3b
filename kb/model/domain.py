"""The values that an input or a decision can take."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, time
from enum import StrEnum
from typing import NamedTuple, TypeGuard, assert_never

from kb.model.number import LARGEST, LONG, fits_float
from kb.model.spelling import (
    DAY,
    TRUTHS,
    as_date,
    as_moment,
    as_time,
    day_number,
    fold,
    moment_number,
    read_amount,
    read_date,
    read_day,
    read_moment,
    read_time,
    spell_date,
    spell_moment,
    spell_number,
    spell_time,
)

# Inside the package a category is a str, and a number is as in `kb.model.number`. A date is its days since
# 1970, a moment its seconds since then, and a time its seconds since midnight. None is a missing value.
Value = float | str

_PAIRS_OF_TRUTHS = (("yes", "no"), ("y", "n"), ("t", "f"))


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, float | int)


def as_number(value: Value | None) -> float:
    """For a value that its domain says is a number. Unlike `float`, it keeps the digits of a long one."""
    assert is_number(value)
    return value


class Scale(NamedTuple):
    """How a kind of value lies on the number line."""

    whole: bool
    least: float
    most: float
    wanted: str  # for a message about text that cannot be read
    read_constant: Callable[[str], float | None]
    read_cell: Callable[[str], float | None]  # it may forgive more
    spell: Callable[[float], str]
    plain: Callable[[float], int | float | str]  # as a user would put the value in a record or in JSON
    result: Callable[[float], float | date | time]  # as Python gets it from a decision or a LET


class Kind(StrEnum):
    NUMBER = "NUMBER"
    INTEGER = "INTEGER"
    DATE = "DATE"
    DATETIME = "DATETIME"
    TIME = "TIME"
    TEXT = "TEXT"
    SET = "SET"

    @property
    def scale(self) -> Scale | None:
        """None for a kind whose values are text."""
        match self:
            case Kind.NUMBER:
                return _NUMBERS
            case Kind.INTEGER:
                return _INTEGERS
            case Kind.DATE:
                return _DATES
            case Kind.DATETIME:
                return _MOMENTS
            case Kind.TIME:
                return _TIMES
            case Kind.TEXT | Kind.SET:
                return None
            case _:
                assert_never(self)


def _plain_number(number: float) -> int | float:
    if abs(number) >= LONG and (isinstance(number, float) or "e" in spell_number(number)):
        return float(number)
    return float(number) if number % 1 else int(number)


def _resulting_number(number: float) -> float:
    """Adding zero leaves its spelling and its exact value behind."""
    return float(number) if fits_float(number) else number + 0


_NUMBERS = Scale(
    whole=False,
    least=-LARGEST,
    most=LARGEST,
    wanted="a number",
    read_constant=read_amount,
    read_cell=read_amount,
    spell=spell_number,
    plain=_plain_number,
    result=_resulting_number,
)
_INTEGERS = _NUMBERS._replace(whole=True)
_DATES = Scale(
    whole=True,
    least=day_number(date.min),
    most=day_number(date.max),
    wanted="a date such as 2020-01-31",
    read_constant=read_date,
    read_cell=read_day,
    spell=spell_date,
    plain=spell_date,
    result=as_date,
)
_MOMENTS = Scale(
    whole=True,
    least=moment_number(datetime.min),
    most=moment_number(datetime.max),
    wanted="a date and time such as 2026-03-01T09:30",
    read_constant=read_moment,
    read_cell=read_moment,
    spell=spell_moment,
    plain=spell_moment,
    result=as_moment,
)
_TIMES = Scale(
    whole=True,
    least=0.0,
    most=DAY - 1.0,
    wanted="a time such as 09:30",
    read_constant=read_time,
    read_cell=read_time,
    spell=spell_time,
    plain=spell_time,
    result=as_time,
)
_SCALES = {kind: kind.scale for kind in Kind}  # a look-up is quicker than the match


@dataclass(frozen=True, slots=True)
class Domain:
    kind: Kind
    values: tuple[str, ...] = ()  # the members of a SET, in declared order
    ordered: bool = False
    low: float = -math.inf  # both bounds are inclusive
    high: float = math.inf
    optional: bool = False
    fractional: bool = False  # for a DATE that is worked out: it may fall within a day, as `start + 0.5` does
    # For TEXT in `RuleFile.domains`: the words that rules test, which a reader of tables must take as values.
    tested: frozenset[str] = field(default=frozenset(), compare=False, repr=False)
    # Likewise: patterns or another name look at its cells, so `+44` and `44.0` are not forgiven as `44`.
    verbatim: bool = field(default=False, compare=False, repr=False)
    # Likewise for a number or date: codes that were blanks in training, and which a table must not pass off.
    blank_codes: tuple[str, ...] = field(default=(), compare=False, repr=False)

    @property
    def numeric(self) -> bool:
        """Whether its values are held as numbers, as dates are too."""
        return _SCALES[self.kind] is not None

    @property
    def scale(self) -> Scale:
        """For a numeric domain."""
        scale = _SCALES[self.kind]
        assert scale is not None
        return scale

    @property
    def words(self) -> frozenset[str]:
        """The categories that it knows."""
        return self.tested.union(self.values)

    @property
    def whole(self) -> bool:
        return self.numeric and self.scale.whole and not self.fractional

    @property
    def quantity(self) -> bool:
        """Whether its values are numbers to the user too, as dates and times are not."""
        return self.kind in (Kind.NUMBER, Kind.INTEGER)

    @property
    def boolean(self) -> bool:
        return sorted(self.values) == ["false", "true"]

    @property
    def aliases(self) -> dict[str, str]:
        """How tables spell the members of `{true, false}`, `{yes, no}` and the like, in lower case."""
        if self.boolean:
            return TRUTHS
        members = {fold(value): value for value in self.values} if len(self.values) == 2 else {}
        for true, false in _PAIRS_OF_TRUTHS:
            if members.keys() == {true, false}:
                meant = {"true": members[true], "false": members[false]}
                return meant | {word: meant[truth] for word, truth in TRUTHS.items()}
        return {}

    def spell(self, value: Value) -> str:
        return value if isinstance(value, str) else self.scale.spell(value)

    def plain(self, value: Value | None) -> int | float | str | None:
        """The value as a user would put it in a record or in JSON."""
        return value if value is None or isinstance(value, str) else self.scale.plain(value)


BOOLEAN = Domain(Kind.SET, ("true", "false"), optional=True)  # of a condition
