"""Numbers as people write them: decimal commas, thousands, units, percentages, accountants' negatives."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kb.model.number import LONG
from kb.model.spelling import read_amount
from kb.tables.blanks import blank_advice
from kb.tables.cells import has_any, only_figures, starts_with, with_byte
from kb.tables.columns import BadCell
from kb.tables.source import Mark
from kb.tables.units import is_currency, is_known_unit, takes_point, unit_in

Marks = Callable[[], set[Mark]]

_TIDYING = (  # the marks that call for each step, and what it replaces
    ("−–", "^[−–]", "-"),
    ("-–—", r"([.,])[-–—]+(\)?)$", r"\10\2"),  # the dash of the price 25,- means "and no cents"
    ("(", r"^\((.*)\)$", r"-\1"),
    ("-", r"^([^-]*)-$", r"-\1"),
)


class Ambiguous(BadCell):
    """A cell that can be read in two ways."""


def _pattern(mark: str, group: str) -> str:
    grouped = "|".join(rf"[1-9]\d{{0,2}}([{each}]\d{{3}})+" for each in (group, " ", "'’"))
    lakhs = rf"[1-9]\d?([{group}]\d\d)+[{group}]\d{{3}}"
    return rf"^[-+]?((\d+|{grouped}|{lakhs})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?$"


_PATTERNS: dict[Mark, str] = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_GROUPS = {".": ", '’", ",": ". '’"}


def tidied(text: pa.Array, unit: str | None) -> pa.Array:
    """The cells with plain digits and spaces, the sign in front, and no unit."""
    if _are_tidy(text):
        return text
    if unit and (bare := _unit_cut_off(text, unit)) is not None and _are_tidy(bare):
        return bare
    if unit:
        word = rf"(?i:\Q{unit.rstrip('.')}\E)" if is_currency(unit) else rf"\Q{unit}\E"
        word += r"\.?" if takes_point(unit) else ""
        before = rf"^([-+−–(]?){word}\pZ?" if is_currency(unit) else "^()$"
        text = pc.replace_substring_regex(text, rf"{before}|\pZ?{word}(\)?)$", r"\1\2")
    if pc.string_is_ascii(text).false_count:  # NFKC would also turn the 2 of 10² into a digit
        text = pc.if_else(pc.match_substring_regex(text, r"\p{No}"), text, pc.utf8_normalize(text, "NFKC"))
    for marks, pattern, replacement in _TIDYING:
        if has_any(text, marks):
            text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _unit_cut_off(text: pa.Array, unit: str) -> pa.Array | None:
    """A short cut for a unit that is written alike in every cell."""
    if is_currency(unit) and not pc.starts_with(text, unit).false_count:
        leaves_point = takes_point(unit) and pc.starts_with(text, f"{unit}.").true_count
        return None if leaves_point else pc.utf8_replace_slice(text, 0, len(unit), "")
    for end in (f" {unit}", unit):
        if not pc.ends_with(text, end).false_count:
            return pc.utf8_slice_codeunits(text, 0, -len(end))
    return None


def _are_tidy(text: pa.Array) -> bool:
    return only_figures(text) and not pc.ends_with(text, "-").true_count


def _unit_of(text: pa.Array) -> str | None:
    """The first unit in the column. A word that is not a known unit must follow every number."""
    if only_figures(text):
        return None
    first = first_false(pc.match_substring_regex(text, r"^[-+−–—()\d.,'’\pZ]*([eE][-+]?\d+)?$"))
    unit = unit_in(text[first].as_py()) if first >= 0 else None
    return unit if unit and (is_known_unit(unit) or first_false(pc.ends_with(text, unit)) < 0) else None


def fitting_marks(text: pa.Array) -> list[Mark]:
    """The decimal marks under which every cell is a number."""
    if starts_with(text, lambda cell: cell[:1].isalpha() and not unit_in(cell)):
        return []
    plain = tidied(text, _unit_of(text))
    return [mark for mark in _PATTERNS if _first_misfit(plain, mark) < 0]


def _first_misfit(plain: pa.Array, mark: Mark) -> int:
    for some in (plain[:50], plain) if len(plain) > 1000 else (plain,):  # the wrong mark fails at once
        if (position := first_false(pc.match_substring_regex(some, _PATTERNS[mark]))) >= 0:
            break
    return position


def are_numbers(text: pa.Array) -> bool:
    return _cast(text) is not None or bool(fitting_marks(text))


def first_false(flags: pa.Array) -> int:
    return int(pc.index(flags, False).as_py()) if flags.false_count else -1


def narrowed(numbers: pa.Array) -> pa.Array:
    """Integers in place of floats that are all whole."""
    if numbers.type == pa.float64():
        values = numbers.to_numpy(zero_copy_only=False)
        if not any((np.floor(some) < some).any() for some in (values[:100], values)):
            with suppress(pa.ArrowInvalid):
                return numbers.cast(pa.int64())
    return numbers


def unrounded(numbers: pa.Array, plain: pa.Array) -> pa.Array:
    """The floats, unless they round a whole number in the plain text; then integers, or else that text."""
    values = numbers.to_numpy(zero_copy_only=False)
    if max(-np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)) < LONG:
        return numbers
    digits = pc.replace_substring_regex(plain, r"^\+|\.0*$", "")
    long = digits.filter(pc.greater_equal(pc.abs(numbers), float(LONG)))
    if not pc.any(pc.match_substring_regex(long, r"^-?\d+$")).as_py():
        return numbers
    try:
        return digits.cast(pa.int64())
    except pa.ArrowInvalid:
        return digits


class NumberReader:
    """Reads one column, batch after batch, with one decimal mark and one unit throughout."""

    def __init__(self, mark: Mark | None, semicolons: bool = False) -> None:
        self.mark = mark
        self.semicolons = semicolons
        self.unit: str | None = None

    def read(self, text: pa.Array, elsewhere: Marks | None = None) -> pa.Array:
        """`unrounded` numbers for trimmed text with nulls. `elsewhere` finds the other columns' marks."""
        plain = self._with_point(text)
        numbers = None if plain is None else _cast(plain)
        if numbers is None:
            plain = self._as_programs_write(text, elsewhere)
            numbers = pc.cast(plain, pa.float64())
        elif self.mark is None:
            self._settle_for_plain_numbers(text, elsewhere)
            if self.mark == ",":  # so the points were between thousands
                return self.read(text)
        if (position := first_false(pc.is_finite(numbers))) >= 0:
            raise BadCell(f"{text[position].as_py()!r} is no finite number", position)
        if self.unit == "%":
            return _percentages(text, plain, numbers)
        return unrounded(numbers, plain)

    def _with_point(self, text: pa.Array) -> pa.Array | None:
        """The cells with a decimal point, in the hope that they need nothing else."""
        if self.mark is None and has_any(first := text[:50], ",") and fitting_marks(first) == [","]:
            self.mark = ","
        if self.mark != ",":
            return text
        return with_byte(text, ",", ".") if only_figures(text) and not has_any(text, ".") else None

    def _as_programs_write(self, text: pa.Array, elsewhere: Marks | None) -> pa.Array:
        self.unit = self.unit or _unit_of(text)
        plain = tidied(text, self.unit)
        faults = {mark: _first_misfit(plain, mark) for mark in self._candidates()}
        marks = [mark for mark, position in faults.items() if position < 0]
        if not marks:
            raise self._misfit(text, max(faults.values()))
        if self.mark is None:
            self._settle(plain, marks, elsewhere)
        for group in _GROUPS[self.mark or "."]:
            if has_any(plain, group):
                plain = pc.replace_substring(plain, group, "")
        return with_byte(plain, ",", ".") if has_any(plain, ",") else plain

    def _candidates(self) -> list[Mark]:
        return [self.mark] if self.mark else list(_PATTERNS)

    def _settle_for_plain_numbers(self, text: pa.Array, elsewhere: Marks | None) -> None:
        """They have no comma, so the point is the mark, unless they are all like 1.234."""
        if any(cell and "." in cell and not re.match(_PATTERNS[","], cell) for cell in text[:8].to_pylist()):
            self.mark = "."  # one of the first cells usually proves it
            return
        if not has_any(text, "."):
            return
        position = pc.index(pc.match_substring(text, "."), True).as_py()
        if position >= 0:
            in_doubt = len(fitting_marks(text.slice(position, 50))) > 1
            self._settle(text, fitting_marks(text) if in_doubt else ["."], elsewhere)

    def _settle(self, text: pa.Array, marks: list[Mark], elsewhere: Marks | None) -> None:
        """Fix the mark among those that fit, unless no cell has one yet."""
        marked = pc.or_(pc.match_substring(text, "."), pc.match_substring(text, ","))
        position = pc.index(marked, True).as_py()
        if position < 0:
            return
        cell = text[position].as_py()
        if len(marks) > 1:
            marks = self._likely_marks(cell, elsewhere() if elsewhere else set())
        if len(marks) != 1:
            raise Ambiguous(
                f"{cell!r} may be a fraction or thousands; give the decimal mark with --decimal . "
                "or --decimal ,",
                position,
            )
        self.mark = marks[0]

    def _likely_marks(self, cell: str, in_other_columns: set[Mark]) -> list[Mark]:
        """For a column of cells such as 1,234 or 1.234."""
        # Prices seldom have three decimals, so 1.500 € is in doubt as well.
        price = self.unit is not None and is_currency(self.unit) and self.unit not in ("$", "£")
        if self.semicolons or price or "," in cell:
            return list(in_other_columns)
        return list(_PATTERNS) if in_other_columns == {","} else ["."]

    def _misfit(self, text: pa.Array, position: int) -> BadCell:
        cell = text[position].as_py()
        if (unit := unit_in(cell)) and unit != self.unit:
            others = f"has amounts in {self.unit}" if self.unit else "has other units, or none"
            return BadCell(f"{cell!r} is no number where the column {others}; keep to one unit", position)
        if marks := fitting_marks(text.slice(position, 1)):
            other = "." if marks[0] == "," else ","
            problem = (
                f"{cell!r} is no number where the decimal mark is {other!r}; correct it, or see --decimal"
            )
            return BadCell(problem, position)
        return BadCell(f"{cell!r} is no number{blank_advice(cell)}", position)


def _percentages(text: pa.Array, plain: pa.Array, numbers: pa.Array) -> pa.Array:
    """A hundredth of each number that has a percent sign. `plain` spells the numbers."""
    signed = pc.match_substring(text, "%")
    if (position := first_false(pc.or_(signed, pc.less(pc.abs(numbers), 1)))) >= 0:
        cell = text[position].as_py()
        raise Ambiguous(
            f"{cell!r} has no percent sign, as others in the column have; write {cell}% if that is meant, "
            "or else the percentage that it stands for",
            position,
        )
    # The point is moved in the text, because 1.1 / 100 is not the float 0.011.
    hundredths = _cast(pc.replace_substring_regex(plain, "^(.+)$", r"\1e-2"))
    if hundredths is None:  # some have an exponent already
        hundredths = pa.array([cell and read_amount(f"{cell}%") for cell in plain.to_pylist()], pa.float64())
    return pc.if_else(signed, hundredths, numbers)


def _cast(text: pa.Array) -> pa.Array | None:
    try:
        if len(text) > 1000:
            pc.cast(text.slice(0, 50), pa.float64())  # a cast that fails is slow, so try a few first
        return pc.cast(text, pa.float64())
    except pa.ArrowInvalid:
        return None
