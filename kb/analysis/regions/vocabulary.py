"""The words that rules name decide how cells are read: `Mb` is taken for `MB`; `NA` is blank unless named.

A proof must read words as running does, and an edit that drops a word may change the reading.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import assert_never

from kb.engine.facts import Reader
from kb.engine.record import Engine
from kb.model import Compare, Condition, Kind, Member, Missing, Test, Value, constants, map_tests, tests
from kb.model.spelling import BLANKS, fold, read_number

Word = tuple[str, Value]  # an input's name, and a value of it
_UNNAMED = object()  # what a reader makes of text that is neither blank nor a word that it knows


def as_read(condition: Condition, readers: Mapping[str, Reader]) -> Condition:
    """The condition with each word as a cell that holds it would be read. Words read as blanks stay."""

    def read_word(name: str, value: Value) -> Value:
        if name in readers and isinstance(value, str):
            return readers[name].read(value) or value
        return value

    def read_test(test: Test) -> Test:
        match test:
            case Compare():
                return replace(test, value=read_word(test.name, test.value))
            case Member():
                return replace(test, values=tuple(read_word(test.name, value) for value in test.values))
            case Missing():
                return test
            case _:
                assert_never(test)

    return map_tests(condition, read_test)


def blank_words(condition: Condition, readers: Mapping[str, Reader]) -> list[Word]:
    """The words of a condition that no value can equal, because a cell that holds one is blank."""
    return [
        (name, value)
        for name, value in words_in([condition])
        if name in readers and isinstance(value, str) and readers[name].read(value) is None
    ]


def words_in(conditions: Iterable[Condition]) -> Iterator[Word]:
    for condition in conditions:
        for test in tests(condition):
            for value in constants(test):
                yield test.name, value


def words_that_change_reading(engine: Engine) -> Counter[Word]:
    """How often the rules mention each word whose mere mention decides how a cell is read.

    Those are values of TEXT inputs such as `NA`, or `M` beside `m`.
    """
    found: set[Word] = set()
    for name, reader in engine.readers.items():
        if reader.domain.kind is Kind.TEXT:
            alike = Counter(map(_forgiven_form, reader.known))
            found |= {
                (name, word)
                for word in reader.known
                if fold(word) in BLANKS or alike[_forgiven_form(word)] > 1
            }
    if not found:
        return Counter()
    conditions = (
        condition for decision in engine.file.decisions.values() for condition in decision.conditions
    )
    return Counter(word for word in words_in(conditions) if word in found)


def _forgiven_form(word: str) -> Value:
    """The same for words that a reader would take for each other."""
    number = read_number(word.strip())
    return fold(word) if number is None else number


def distinct_spellings(readers: Sequence[Reader]) -> list[str]:
    """Every word that some reader knows, and a spelling for each further way in which they can disagree.

    One that knows only `MB` takes `Mb` for it; one that also knows `mb` cannot.
    """
    known = sorted({word for reader in readers for word in reader.known})
    if len({(reader.known, bool(reader.domain.aliases), reader.domain.verbatim) for reader in readers}) < 2:
        return known

    def readings(text: str) -> tuple[object, ...]:
        return tuple(_reading(reader, text) for reader in readers)

    all_blank, all_unnamed = (None,) * len(readers), (_UNNAMED,) * len(readers)
    seen = {all_blank, all_unnamed, *map(readings, known)}
    further = []
    for word in known:
        aliases = [text for each in readers for text, meant in each.domain.aliases.items() if meant == word]
        for text in [*_variants(word), *aliases]:
            if (reading := readings(text)) not in seen:
                seen.add(reading)
                further.append(text)
    return known + further


def _reading(reader: Reader, text: str) -> object:
    value = reader.read(text)
    return value if value is None or value in reader.known else _UNNAMED


def _variants(word: str) -> list[str]:
    """Other spellings that a reader may forgive: by letter case, outer space, or as the same value."""
    cases = [word.title(), word.lower(), word.upper(), word.title().swapcase()]
    return [*cases, f"{word} ", *(f"{word}.{zeros}" for zeros in ("0", "00", "000", "0000"))]
