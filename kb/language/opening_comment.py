"""What a learned file's opening comment says: how it was learned, and how many rows its counts are of."""

import re
from typing import NamedTuple

from kb.language.scanner import newline_of
from kb.model import RuleFile
from kb.model.spelling import plural

_RECOUNTED = re.compile(r"# Recounted on (\d[\d,]*) rows?\.\r?\n?")
_LEARNED = re.compile(
    r"Learned by \S+ (?:\((?P<options>.*?)\) )?from (?P<rows>\d[\d,]*) rows?(?: of (?P<origin>.+))?"
)


class Learned(NamedTuple):
    """`Learned by METHOD (OPTIONS) from N rows of ORIGIN`."""

    options: str  # as in `seed=1, weights=w`
    rows: int
    origin: (
        str  # the table's name and all that follows, since a name can hold anything; empty if there is none
    )

    def sets(self, option: str, value: str | None = None) -> bool:
        """Whether it gives an option at all, or gives it this value."""
        setting = "(?:=|,|$)" if value is None else f"={re.escape(value)}(?:,|$)"
        return bool(re.search(f"(?:^|, ){option}{setting}", self.options))


def learned(file: RuleFile) -> Learned | None:
    found = _LEARNED.search(head_text(file))
    return found and Learned(found["options"] or "", _number(found["rows"]), found["origin"] or "")


def _number(digits: str) -> int:
    return int(digits.replace(",", ""))


def rows_counted(file: RuleFile) -> int:
    """0 if the opening comment does not say. Where several rules count one row, only it can tell."""
    if recounted := _RECOUNTED.search("\n".join(file.head)):
        return _number(recounted[1])
    return at_first.rows if (at_first := learned(file)) else 0


def head_text(file: RuleFile) -> str:
    """The opening comment as one line."""
    return " ".join(line.lstrip("# ") for line in file.head)


def with_rows_counted(text: str, file: RuleFile, rows: int) -> str:
    """The file's text, corrected if its opening comment gives another number."""
    if rows_counted(file) in (0, rows):
        return text
    rest = _RECOUNTED.sub("", text.removeprefix("\ufeff"), count=1)
    return f"# Recounted on {plural(rows, 'row')}.{newline_of(text)}{rest}"
