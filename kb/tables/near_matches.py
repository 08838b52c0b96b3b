"""Typos in the values of inputs that have no declared set, found by comparing the rules with the rows."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pandas as pd

from kb.engine.facts import bind
from kb.model import DataError, Kind, Pattern, RuleFile, Value, constants, tests
from kb.model.number import Written
from kb.model.spelling import Vocabulary, fold, nearest, spell_label

_KEPT = 10_000  # values of a column to compare with; more would let memory grow with the table
_TRUTHS = {"true": "1", "false": "0"}


class NearMatch(NamedTuple):
    name: str
    value: str  # which a rule tests and no row holds
    match: str  # which rows hold

    def __str__(self) -> str:
        return f"no row has {self.name} = {self.value!r}; did you mean {self.match!r}?"


Words = dict[str, set[str]]  # for each of some names


def _tested(file: RuleFile) -> Iterator[tuple[str, Value]]:
    for test in (test for condition in file.conditions for test in tests(condition)):
        if file.domains[test.name].kind is Kind.TEXT:
            yield from ((test.name, value) for value in constants(test))


def bare_words(file: RuleFile) -> Words:
    """For each TEXT input, the unquoted words that it is compared with. They may be meant as names."""
    words: Words = {}
    patterns = [let.definition for let in file.lets.values() if isinstance(let.definition, Pattern)]
    for name, value in [*_tested(file), *((each.name, text) for each in patterns for text in each.texts)]:
        if name in file.inputs and not isinstance(value, Written) and value not in file.domains:
            words.setdefault(name, set()).add(str(value))
    return words


class ColumnWords:
    """The bare words that name a column of a table, and that no cell has held so far."""

    def __init__(self, words: Words, columns: Iterable[object]) -> None:
        names = set(map(str, columns)) if words else set()
        self.unseen = {name: both for name, each in words.items() if (both := each & names)}
        self._shown: set[str] = set()  # the inputs of which some rows have been seen

    def see(self, table: pd.DataFrame) -> None:
        for name, column in (
            bind(self.unseen, list(table.columns), required=False).items() if len(table) else ()
        ):
            self._shown.add(name)
            held = {fold(spell_label(cell)) for cell in table[column].dropna().unique().tolist()}
            self.unseen[name] = {word for word in self.unseen[name] if fold(word) not in held}

    @property
    def question(self) -> str | None:
        for name in sorted(self._shown):
            for word in sorted(self.unseen[name]):
                return (
                    f"the rules compare {name!r} with {word}, which is a column of the table and is in no "
                    f"cell of {name!r}; which is meant? For the column, give both an INPUT line; "
                    f'for the text, write "{word}" in quotes'
                )
        return None


def refuse_column_words(words: Words, table: pd.DataFrame, columns: Iterable[object]) -> None:
    """For a whole table."""
    if words:
        column_words = ColumnWords(words, columns)
        column_words.see(table)
        if question := column_words.question:
            raise DataError(question)


class NearMatches:
    """Show it the table, whole or in batches, and then iterate over it."""

    def __init__(self, file: RuleFile) -> None:
        self._tested: Words = {}
        for name, value in _tested(file):
            self._tested.setdefault(name, set()).add(str(value))
        self._unseen = {name: set(values) for name, values in self._tested.items()}
        self._others: Words = {name: set() for name in self._tested}

    def see(self, table: pd.DataFrame) -> None:
        columns = Vocabulary(map(str, table.columns))
        for name, unseen in self._unseen.items():
            column = columns.find(name)
            if unseen and column is not None:
                tested = Vocabulary(self._tested[name])
                for word in map(spell_label, table[column].dropna().unique().tolist()):
                    if (found := tested.find(word)) is not None:
                        unseen.discard(found)
                    elif len(self._others[name]) < _KEPT:
                        self._others[name].add(word)

    def __iter__(self) -> Iterator[NearMatch]:
        for name, unseen in self._unseen.items():
            others = sorted(self._others[name])
            for value in sorted(unseen):
                if (digit := _TRUTHS.get(fold(value))) and others and set(others) <= {"0", "1"}:
                    yield NearMatch(name, value, digit)
                # Numbers that are spelled alike are no typos of each other.
                elif not fold(value).replace(".", "").isdigit() and (match := nearest(value, others)):
                    yield NearMatch(name, value, match)
