"""How many rows a learned file's counts are of. Where several rules count one row, only this can tell."""

import re

from kb.language.scanner import newline_of
from kb.model import RuleFile
from kb.model.spelling import plural

_RECOUNTED = re.compile(r"# Recounted on ([\d,]+) rows?\.\r?\n?")
_LEARNED = re.compile(r"Learned by .*?from ([\d,]+) row")


def rows_counted(file: RuleFile) -> int:
    """0 if the opening comment does not say."""
    found = _RECOUNTED.search("\n".join(file.head)) or _LEARNED.search(head_text(file))
    return int(found[1].replace(",", "")) if found else 0


def head_text(file: RuleFile) -> str:
    """The opening comment as one line."""
    return " ".join(line.lstrip("# ") for line in file.head)


def with_rows_counted(text: str, file: RuleFile, rows: int) -> str:
    """The file's text, corrected if its opening comment gives another number."""
    if rows_counted(file) in (0, rows):
        return text
    rest = _RECOUNTED.sub("", text.removeprefix("\ufeff"), count=1)
    return f"# Recounted on {plural(rows, 'row')}.{newline_of(text)}{rest}"
