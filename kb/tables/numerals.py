"""Numbers as people write them: decimal commas, thousands separators, and accountants' negatives."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kb.tables.cells import characters
from kb.tables.columns import BadCell
from kb.tables.source import Mark

Marks = Callable[[], set[Mark]]

_CURRENCY = "[$€£¥]"
_TIDYING = (
    (rf"^([-+(]?){_CURRENCY} ?| ?{_CURRENCY}$", r"\1"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([^-]*)-$", r"-\1"),
)


class Ambiguous(BadCell):
    """A cell that can be read in two ways."""


def _pattern(mark: str, group: str) -> str:
    grouped = "|".join(rf"[1-9]\d{{0,2}}([{each}]\d{{3}})+" for each in (group, " ", "'’"))
    lakhs = rf"[1-9]\d?([{group}]\d\d)+[{group}]\d{{3}}"
    return rf"^[-+]?((\d+|{grouped}|{lakhs})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


_PATTERNS: dict[Mark, str] = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_GROUPS = {".": "[, '’]", ",": "[. '’]"}


def tidied(text: pa.Array) -> pa.Array:
    """The cells with plain digits and spaces, the sign in front, and no currency symbol."""
    if pc.all(pc.match_substring_regex(text, r"^-?[0-9.,]*$"), min_count=0).as_py():
        return text
    # NFKC would also turn the 2 of 10² into a digit.
    plain = pc.if_else(pc.match_substring_regex(text, r"\p{No}"), text, pc.utf8_normalize(text, "NFKC"))
    plain = pc.replace_substring_regex(plain, "^[−–]", "-")
    symbols = sum(bool(pc.any(pc.match_substring(plain, each)).as_py()) for each in _CURRENCY[1:-1])
    for pattern, replacement in _TIDYING[0 if symbols == 1 else 1 :]:
        plain = pc.replace_substring_regex(plain, pattern, replacement)
    return plain


def fitting_marks(text: pa.Array) -> list[Mark]:
    """The decimal marks under which every cell is a number."""
    plain = tidied(text)
    return [mark for mark in _PATTERNS if first_false(pc.match_substring_regex(plain, _PATTERNS[mark])) < 0]


def are_numbers(text: pa.Array) -> bool:
    return _cast(text) is not None or bool(fitting_marks(text))


def first_false(flags: pa.Array) -> int:
    return int(pc.index(flags, False).as_py()) if flags.false_count else -1


def narrowed(numbers: pa.Array, text: pa.Array) -> pa.Array:
    """Integers, if that is what the text spells."""
    values = numbers.to_numpy(zero_copy_only=False)
    if (np.floor(values) < values).any():
        return numbers
    rounded = (np.abs(values) >= 2**53).any()  # and then only the text has all the digits
    for exact in (text, numbers) if rounded else (numbers,):
        with suppress(pa.ArrowInvalid):
            return exact.cast(pa.int64())
    return numbers


class NumberReader:
    """Reads one column, batch after batch, with one decimal mark throughout."""

    def __init__(self, mark: Mark | None, semicolons: bool = False) -> None:
        self.mark = mark
        self.semicolons = semicolons

    def read(self, text: pa.Array, elsewhere: Marks | None = None) -> pa.Array:
        """Floats for trimmed text with nulls for blanks. `elsewhere` finds the marks of the other columns."""
        numbers = None if self.mark == "," else _cast(text)
        if numbers is not None and self.mark is None:
            self._settle(text, None, elsewhere)
        if numbers is None or self.mark == ",":
            plain = tidied(text)
            fits = {mark: pc.match_substring_regex(plain, _PATTERNS[mark]) for mark in self._candidates()}
            faults = {mark: first_false(flags) for mark, flags in fits.items()}
            marks = [mark for mark, position in faults.items() if position < 0]
            if not marks:
                raise self._misfit(text, max(faults.values()))
            if self.mark is None:
                self._settle(plain, marks, elsewhere)
            plain = pc.replace_substring_regex(plain, _GROUPS[self.mark or "."], "")
            numbers = pc.cast(pc.replace_substring(plain, ",", "."), pa.float64())
        if (position := first_false(pc.is_finite(numbers))) >= 0:
            raise BadCell(f"{text[position].as_py()!r} is no finite number", position)
        return numbers

    def _candidates(self) -> list[Mark]:
        return [self.mark] if self.mark else list(_PATTERNS)

    def _settle(self, text: pa.Array, marks: list[Mark] | None, elsewhere: Marks | None) -> None:
        """Fix the mark, unless no cell has one yet. Only cells such as 1,234 and 1.234 leave it in doubt."""
        if marks is None:  # the cells are plain numbers, and one of the first usually proves it
            if not (np.asarray(characters(text)) == ord(".")).any():
                return
            if any(cell and not re.match(_PATTERNS[","], cell) for cell in text[:8].to_pylist()):
                self.mark = "."
                return
        marked = pc.match_substring(text, ".")
        if marks is not None:
            marked = pc.or_(marked, pc.match_substring(text, ","))
        position = pc.index(marked, True).as_py()
        if position < 0:
            return
        if marks is None:
            marks = fitting_marks(text.slice(position, 50))
            marks = fitting_marks(text) if len(marks) > 1 else ["."]
        if len(marks) > 1:
            cell, others = text[position].as_py(), elsewhere() if elsewhere else set()
            if self.semicolons or "," in cell:
                marks = list(others)
            elif others != {","}:
                marks = ["."]
            if len(marks) != 1:
                raise Ambiguous(
                    f"{cell!r} may be a fraction or thousands; give the decimal mark with --decimal . "
                    "or --decimal ,",
                    position,
                )
        self.mark = marks[0]

    def _misfit(self, text: pa.Array, position: int) -> BadCell:
        cell = text[position].as_py()
        if marks := fitting_marks(text.slice(position, 1)):
            other = "." if marks[0] == "," else ","
            problem = (
                f"{cell!r} is no number where the decimal mark is {other!r}; correct it, or see --decimal"
            )
            return BadCell(problem, position)
        if cell.endswith("%") and are_numbers(pa.array([cell[:-1].strip()])):
            return BadCell(
                f"{cell!r} is no number: 12% may stand for 12 or for 0.12, so write the one meant", position
            )
        return BadCell(f"{cell!r} is no number", position)


def _cast(text: pa.Array) -> pa.Array | None:
    try:
        if len(text) > 1000:
            pc.cast(text.slice(0, 50), pa.float64())  # a cast that fails is slow, so try a few first
        return pc.cast(text, pa.float64())
    except pa.ArrowInvalid:
        return None
