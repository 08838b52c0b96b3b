"""What a table file looks like before its columns have types, and the options for reading one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from kb.model import OptionError

Mark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class Options:
    """What a file does not say for itself. None leaves each to be worked out."""

    separator: str | None = None
    decimal: Mark | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    date_order: DateOrder | None = None
    header: int | None = None

    def __post_init__(self) -> None:
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        mark = self.separator
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise OptionError(f"the separator must be one character, such as ; or tab, not {mark!r}")
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"the decimal mark must be '.' or ',', not {self.decimal!r}")
        if self.date_order not in (None, "dmy", "mdy"):
            raise OptionError(f"the date order must be dmy or mdy, not {self.date_order!r}")
        if self.header is not None and self.header < 0:
            raise OptionError("header is the row that holds the column names, from 1, or 0 if none does")


@dataclass(frozen=True)
class Source:
    """A table's cells as they came, in at least one batch. All batches have the same columns."""

    batches: Iterator[pa.Table]
    typed: bool = False  # the file declares its types, so its text is text
    semicolons: bool = False  # as written where the comma is the decimal mark
    rows: int | None = None  # where the file says
