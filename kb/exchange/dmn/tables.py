"""A decision table as it was read, from DMN or a spreadsheet. Each `where` places a message."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from enum import Enum, StrEnum
from typing import NamedTuple, assert_never

from kb.exchange.dmn.feel import Cell, Constant
from kb.model import TRUE, Computed, Condition, Domain, Kind, Value
from kb.model.spelling import day_number, moment_number, spell_label, spell_number, time_number

Result = Constant | Computed


class HitPolicy(StrEnum):
    UNIQUE = "UNIQUE"
    ANY = "ANY"
    FIRST = "FIRST"
    PRIORITY = "PRIORITY"
    COLLECT = "COLLECT"
    RULE_ORDER = "RULE ORDER"
    OUTPUT_ORDER = "OUTPUT ORDER"

    @property
    def collects(self) -> bool:
        return self in (HitPolicy.COLLECT, HitPolicy.RULE_ORDER, HitPolicy.OUTPUT_ORDER)


class Aggregation(StrEnum):
    SUM = "SUM"
    MIN = "MIN"
    MAX = "MAX"
    COUNT = "COUNT"


class FeelType(Enum):
    """Each has the words by which a message calls it."""

    STRING = "text"
    NUMBER = "a number"
    BOOLEAN = "a truth value"
    DATE = "a date"
    MOMENT = "a date and time"
    TIME = "a time"

    @property
    def domain(self) -> Domain:
        """For any but text and truth values."""
        kinds = {
            FeelType.NUMBER: Kind.NUMBER,
            FeelType.DATE: Kind.DATE,
            FeelType.MOMENT: Kind.DATETIME,
            FeelType.TIME: Kind.TIME,
        }
        return Domain(kinds[self])


@dataclass(frozen=True)
class Column:
    name: str
    where: str
    feel_type: FeelType | None = None  # None leaves it to the cells
    whole: bool = False
    allowed: Cell = field(default_factory=Cell)
    default: Constant = None


class Read(NamedTuple):
    """A name in an expression, and a constant that it is compared with."""

    column: Column
    constant: Constant


@dataclass(frozen=True)
class Row:
    name: str
    where: str
    cells: Sequence[Cell]
    values: Sequence[Result]
    remark: str = ""
    condition: Condition = TRUE  # what it tests besides its cells


@dataclass(frozen=True)
class Table:
    hit_policy: HitPolicy
    inputs: Sequence[Column]
    outputs: Sequence[Column]
    rows: Sequence[Row]
    reads: Sequence[Read] = ()
    aggregation: Aggregation | None = None

    @property
    def gives_list(self) -> bool:
        return self.hit_policy.collects and self.aggregation is None


def type_of(constant: Constant) -> FeelType | None:
    match constant:
        case None:
            return None
        case str():
            return FeelType.STRING
        case bool():
            return FeelType.BOOLEAN
        case float() | int():
            return FeelType.NUMBER
        case datetime():
            return FeelType.MOMENT
        case time():
            return FeelType.TIME
        case date():
            return FeelType.DATE
        case _:
            assert_never(constant)


def as_value(constant: Constant) -> Value:
    """A constant other than null, as rules hold it."""
    assert constant is not None
    if isinstance(constant, str | bool):
        return spell_label(constant)
    if isinstance(constant, datetime):
        return moment_number(constant)
    if isinstance(constant, time):
        return time_number(constant)
    return day_number(constant) if isinstance(constant, date) else constant


def as_class(constant: Constant) -> str:
    """A constant other than null, as an item of a list."""
    if isinstance(constant, date | time):
        return constant.isoformat()
    value = as_value(constant)
    return value if isinstance(value, str) else spell_number(value)
