"""Which words are blanks, and which look like numbers, in a column that no rule file describes."""

import re
from collections.abc import Collection

from kb.model.spelling import BLANKS

# A number or a date in any common spelling. It is loose: it tells them from words, and reads nothing.
NUMERAL = re.compile(r"[-+−(]?[$€£¥]?[.,]?\d[\d.,'/\s]*([eE][-+]?\d+)?[-)$€£¥]?|\d{4}-\d\d-\d\d")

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
