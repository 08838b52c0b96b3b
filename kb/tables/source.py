"""What a table file looks like before its columns have types, and the options for reading one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pyarrow as pa

from kb.model import OptionError
from kb.model.spelling import BLANKS, fold, spell_label

Mark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]
SPACES = "space"  # the separator that is any run of spaces and tabs


@dataclass(frozen=True)
class Options:
    """What a file does not say for itself. None leaves each to be worked out."""

    separator: str | None = None
    decimal: Mark | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    date_order: DateOrder | None = None
    header: int | None = None
    century: int | None = None
    blank: Sequence[str] = ()
    units: bool | None = None
    totals: bool | None = None

    def __post_init__(self) -> None:
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        words = (
            self.blank
            if isinstance(self.blank, Iterable) and not isinstance(self.blank, str)
            else [self.blank]
        )
        object.__setattr__(self, "blank", tuple(fold(spell_label(w)) for w in words if w is not None))
        mark = self.separator
        if (
            mark is not None
            and mark != SPACES
            and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0')
        ):
            raise OptionError(f"the separator must be one character, tab or space, not {mark!r}")
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"the decimal mark must be '.' or ',', not {self.decimal!r}")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise OptionError(f"the date order must be dmy, mdy or ymd, not {self.date_order!r}")
        if self.header is not None and self.header < 0:
            raise OptionError("header is the row that holds the column names, from 1, or 0 if none does")
        if self.century is not None and self.century not in range(1000, 9900):
            raise OptionError(f"the century is given by its first year, such as 2000, not {self.century!r}")

    def is_blank(self, cell: str) -> bool:
        word = cell.strip().lower()
        return word in BLANKS or word in self.blank

    def without_blanks(self, cells: list[str]) -> list[str]:
        blanks = set(filter(self.is_blank, set(cells)))
        return [cell for cell in cells if cell not in blanks] if blanks else cells


class Lines(NamedTuple):
    """The text of a batch, with one row on each line."""

    data: bytes
    separator: str
    columns: int


@dataclass(frozen=True)
class Source:
    """A table's cells as they came, in at least one batch. All batches have the same columns."""

    batches: Iterator[pa.Table]
    typed: bool = False  # the file declares its types, so its text is text
    semicolons: bool = False  # as written where the comma is the decimal mark
    rows: int | None = None  # where the file says
    aside: Sequence[str] = ()  # the columns that the file marks as no inputs
    percentages: Sequence[str] = ()  # the columns of numbers that the file shows with percent signs
    lines_of: Callable[[pa.Table], Lines | None] = lambda batch: None  # for the batch just taken, if known
