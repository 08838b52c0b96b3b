"""The values that an input or a decision can take."""

import math
from dataclasses import dataclass
from enum import StrEnum

from kb.model.spelling import read_date, read_number, spell_date, spell_number

# Inside the package a number or date (days since 1970) is a float and a category is a str.
# None stands for a missing value.
Value = float | str


class Kind(StrEnum):
    NUMBER = "NUMBER"
    INTEGER = "INTEGER"
    DATE = "DATE"
    TEXT = "TEXT"
    SET = "SET"


@dataclass(frozen=True, slots=True)
class Domain:
    kind: Kind
    values: tuple[str, ...] = ()  # the members of a SET, in declared order
    ordered: bool = False
    low: float = -math.inf  # both bounds are inclusive
    high: float = math.inf
    optional: bool = False

    @property
    def numeric(self) -> bool:
        """Whether its values are floats."""
        return self.kind is not Kind.TEXT and self.kind is not Kind.SET

    @property
    def whole(self) -> bool:
        return self.kind is Kind.INTEGER or self.kind is Kind.DATE

    @property
    def wanted(self) -> str:
        """For a message about text that `read` refuses."""
        return "a date such as 2020-01-31" if self.kind is Kind.DATE else "a number"

    def read(self, text: str) -> float | None:
        """For a numeric domain: the number or date that text spells, if any."""
        return read_date(text) if self.kind is Kind.DATE else read_number(text)

    def spell(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        return spell_date(value) if self.kind is Kind.DATE else spell_number(value)

    def plain(self, value: Value | None) -> int | float | str | None:
        """The value as a user would put it in a record or in JSON."""
        if value is None or isinstance(value, str):
            return value
        if self.kind is Kind.DATE:
            return spell_date(value)
        return int(value) if float(value).is_integer() and abs(value) < 2**53 else float(value)
