"""Which words are blanks, and which look like numbers, in a column that no rule file describes."""

import re
import shlex
from collections.abc import Collection

from kb.model.spelling import BLANKS
from kb.tables.units import CURRENCY

# A number, a date or a time in any common spelling. It is loose: it tells them from words, and reads nothing.
NUMERAL = re.compile(
    rf"[-+−(]?({CURRENCY}\s?-?)?[.,]?\d[\d.,'’/\s]*([eE][-+]?\d+)?[-–]{{0,2}}(\s?({CURRENCY}|%))?\)?"
    r"|\d{4}-\d\d-\d\d|\d\d?[- ]?[A-Za-z]{3}[- ]?\d\d(\d\d)?"
    r"|(\d[-\d./]{5,9}[T ]|-?\d+ days?,? \+?)?\d+:\d\d[-+\d:.,Z]*( ?[AaPp][Mm])?"
)

_REGIONS = frozenset({"EU", "EMEA", "APAC", "LATAM"})


def blank_words(words: Collection[str]) -> set[str]:
    """Those of a column's distinct words that mean "missing". NA among codes such as EU and AS does not."""
    blanks = {word for word in words if word.strip().lower() in BLANKS}
    if "NA" in blanks:
        others = [word for word in words if word not in blanks]
        codes = sum(len(word) == 2 and word.isalpha() and word.isupper() for word in others)
        if 2 * codes > len(others) or not _REGIONS.isdisjoint(others):
            blanks.remove("NA")
    return blanks


def blank_advice(cell: str) -> str:
    """The end of a message about a cell that is no number or date. Empty for a typo, which has digits."""
    if any(map(str.isdigit, cell)) or not cell.isprintable():
        return ""
    joint = "=" if cell.startswith("-") and cell != "-" else " "  # or it would pass for an option
    return f"; if it stands for a blank, give --blank{joint}{shlex.quote(cell)}"
