"""Finding the table among what people put around it: titles, units and empty rows."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import dropwhile, pairwise
from operator import not_
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from kb.model import DataError, Domain
from kb.model.spelling import Vocabulary, plural, spell_label
from kb.progress import log
from kb.tables.blanks import NUMERAL
from kb.tables.cells import is_text
from kb.tables.names import by_column, quoted
from kb.tables.source import Options
from kb.tables.units import is_known_unit

HEAD_ROWS = 200
ENOUGH_COLUMNS = 100  # to judge a row by
Row = Sequence[str]
_DIGIT = re.compile(r"\d")


class Layout(NamedTuple):
    names: list[str]
    start: int  # how many rows stand above the first row of data


class _Evidence(NamedTuple):
    """How many of a row's cells stand in each relation to the cells below them."""

    recurring: int = 0  # a word that is among them
    like_numbers: int = 0  # a number of the same form as some of them
    other_numbers: int = 0
    over_numbers: int = 0  # a word over numbers
    over_unlike_words: int = 0  # a new word over words that repeat, or over sentences
    other_words: int = 0

    @property
    def alike(self) -> int:
        return self.recurring + self.like_numbers


def find_layout(head: Sequence[Row], options: Options, domains: Mapping[str, Domain]) -> Layout:
    """The column names and the start of the data. `domains` holds the inputs of a rule file, if any."""
    rows, header = [[cell.strip() for cell in row] for row in head], options.header
    used = [number for number, row in enumerate(rows) if any(row) and not is_fence(row)]
    if not used:
        raise DataError("the file is empty")
    if header == 0:
        return Layout([f"column{n + 1}" for n in range(len(rows[used[0]]))], used[0])
    if header is not None and header - 1 not in used:
        raise DataError(f"row {header} holds no column names")
    at = _header_row(rows, used, options) if header is None else header - 1
    below = [rows[number] for number in used if number > at]
    if header is None:
        if not any(map(Vocabulary(rows[at]).find, domains)) and _is_record(rows[at], below, options):
            raise DataError(
                f"row {at + 1} looks like data, not column names; "
                f"give --header 0 if the table has none, or --header {at + 1} if these are the names"
            )
        if at > used[0]:
            log.info("skipped %s above the column names", plural(at, "row"))
    names, start = _names(rows[at], below, options), at + 1
    has_units = options.units
    if has_units is None and below:
        has_units = not _is_worded(below[0], names, domains) and _is_units(below[0], below[1:], options)
    if below and has_units:
        units = quoted(list(filter(None, below[0])))
        log.warning("skipped the row of units under the column names: %s", units)
        start = used[used.index(at) + 1] + 1
    return Layout(names, start)


def is_fence(row: Row) -> bool:
    """Whether the row is what Markdown puts around a pasted table."""
    return len(row) == 1 and row[0].startswith("```")


def _header_row(rows: Sequence[Row], used: list[int], options: Options) -> int:
    """The first row, unless a fuller one that is no record shows it to be a title or a heading of groups."""
    filled = {number: sum(map(bool, rows[number])) for number in used}
    usual = max(Counter(filled.values()).items(), key=lambda pair: pair[::-1])[0]
    needed = min(max(usual, 2), max(filled.values()))
    remarks = {number for number in used if rows[number][0].startswith("# ")}
    full = next((number for number in used if filled[number] >= needed and number not in remarks), used[0])
    width = max(place for place, cell in enumerate(rows[full], 1) if cell)

    def is_title(number: int) -> bool:
        # pandas leaves the levels of its index unnamed
        indexed = not rows[number][0] and len(rows[number]) >= width and all(dropwhile(not_, rows[number]))
        return number in remarks or (2 * filled[number] <= needed and not indexed)

    # A line with fewer cells than the table has is no part of it, and nor is a title with a gap under it.
    above = [n for n in used if n < full and len(rows[n]) >= width and (n + 1 in filled or not is_title(n))]
    at, *later = [*above, full]
    for number in later:
        if filled[number] > filled[at] or at in remarks:
            found = _evidence(rows[number], [rows[n] for n in used if n > number], options)
            if found.over_numbers > found.alike or (is_title(at) and not found.alike):
                at = number
    return full if filled[at] < min(2, needed - 1) and is_title(at) else at


def _column(rows: Sequence[Row], number: int, options: Options) -> list[str]:
    return options.without_blanks([row[number] for row in rows if number < len(row)])


def _evidence(row: Row, below: Sequence[Row], options: Options) -> _Evidence:
    found: Counter[str] = Counter()
    for number, cell in enumerate(row[:ENOUGH_COLUMNS]):
        column = _column(below, number, options)
        if options.is_blank(cell) or not column:
            continue
        if NUMERAL.fullmatch(cell):
            found["like_numbers" if _form(cell) in map(_form, column) else "other_numbers"] += 1
        elif cell in column and any(each != row for each in below if cell in each):
            found["recurring"] += 1
        elif are_numerals(column):
            found["over_numbers"] += 1
        elif cell in column:  # only in copies of the whole row
            found["recurring"] += 1
        else:
            over_sentences = " " not in cell and 2 * sum(each.count(" ") > 1 for each in column) > len(column)
            found["over_unlike_words" if repeats(column) or over_sentences else "other_words"] += 1
    return _Evidence(**found)


def _form(numeral: str) -> str:
    return _DIGIT.sub("0", numeral)


def are_numerals(cells: Sequence[str]) -> bool:
    """Whether the cells are numbers or dates, but for a few slips."""
    sample = cells[:30]
    return 4 * sum(bool(NUMERAL.fullmatch(cell)) for cell in sample) > 3 * len(sample)


def repeats(cells: Sequence[str]) -> bool:
    """Whether the cells repeat so much that one more is unlikely to be new."""
    return 2 * len(set(cells)) <= len(cells)


def _is_record(row: Row, below: Sequence[Row], options: Options) -> bool:
    found = _evidence(row, below, options)
    numerals = [cell for cell in row if NUMERAL.fullmatch(cell)]
    if found.over_numbers or (_are_headings(numerals, len(row)) and not found.recurring):
        return False
    if found.like_numbers and not (len(numerals) == 1 and _is_year(numerals[0])):
        return True
    # pandas leaves its index unnamed, but a blank over numbers further on is likelier a gap in a record.
    named = list(dropwhile(lambda pair: not pair[1], enumerate(row[:ENOUGH_COLUMNS])))
    gaps = (_column(below, number, options) for number, cell in named if not cell)
    if not found.over_unlike_words and any(column and are_numerals(column) for column in gaps):
        return True
    only_numbers = found.other_numbers > 0 and not found.over_unlike_words and not found.other_words
    return only_numbers or found.alike > found.over_unlike_words


def _is_year(numeral: str) -> bool:
    return len(numeral) == 4 and numeral.isdecimal() and 1900 <= int(numeral) <= 2100


def _are_headings(numerals: Sequence[str], columns: int) -> bool:
    """Whether these number the columns, or are years that follow one another beside a column of names."""
    if len(numerals) < 2 or not all(cell.isdecimal() and len(cell) < 5 for cell in numerals):
        return False
    steps = {after - before for before, after in pairwise(map(int, numerals))}
    years = all(map(_is_year, numerals)) and len(numerals) < columns and max(map(abs, steps)) <= 10
    return years or steps == {1}


def _is_worded(row: Row, names: list[str], domains: Mapping[str, Domain]) -> bool:
    """Whether the row has a word in a column that the rules read as categories: L may be a size."""
    worded = {name for name, domain in by_column(domains, names).items() if not domain.numeric}
    return any(cell[:1].isalnum() and name in worded for name, cell in zip(names, row, strict=False))


def _is_units(row: Row, below: Sequence[Row], options: Options) -> bool:
    """Whether the row has units over the columns of numbers, and nothing of a record's."""
    words, elsewhere = [], 0
    for number, cell in enumerate(row):
        if NUMERAL.fullmatch(cell):
            return False
        if options.is_blank(cell):
            continue
        column = _column(below, number, options)
        if cell in column and cell != "-":
            return False
        if column and are_numerals(column):
            words.append(cell)
        elif cell[0] not in "([-":
            elsewhere += 1
    known = sum(is_known_unit(word.strip("()[]")) for word in words)
    if known > elsewhere or (not elsewhere and len({word for word in words if word[0] in "(["}) > 1):
        return True
    if not elsewhere and (len(set(words)) > 1 or words[1:2] == ["-"]):
        raise DataError(
            f"the row under the column names has words over numbers ({quoted(words)}); "
            "give --units if it holds units, or --no-units if it is a record"
        )
    return False


def _names(row: Row, below: Sequence[Row], options: Options) -> list[str]:
    width = len(row)
    while not row[width - 1] and not _column(below, width - 1, options):
        width -= 1
    return checked_names([cell or f"Unnamed: {number}" for number, cell in enumerate(row[:width])])


def checked_names(names: Sequence[str]) -> list[str]:
    spelled = list(map(spell_label, names))
    repeated = [name for name, count in Counter(spelled).items() if count > 1]
    if repeated:
        raise DataError(f"several columns are named {quoted(repeated)}; rename or remove all but one")
    return spelled


def without_empty_rows(batch: pa.Table) -> pa.Table:
    """In one or two columns, a row of blanks is as likely a record as a spacer, so it stays."""
    if batch.num_columns <= 2:
        return batch
    empty = None
    for column in batch.columns:
        blank = pc.equal(column, "").fill_null(True) if is_text(column) else column.is_null()
        empty = blank if empty is None else pc.and_(empty, blank)
        if not pc.any(empty).as_py():
            return batch
    log.info("skipped %s with every cell empty", plural(pc.sum(empty).as_py(), "row"))
    return batch.filter(pc.invert(empty))
