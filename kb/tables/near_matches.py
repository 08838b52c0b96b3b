"""Typos in the values of inputs that have no declared set, found by comparing the rules with the rows."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pandas as pd

from kb.model import Kind, RuleFile, constants, tests
from kb.model.spelling import Vocabulary, fold, nearest, spell_label

_KEPT = 10_000  # values of a column to compare with; more would let memory grow with the table
_TRUTHS = {"true": "1", "false": "0"}


class NearMatch(NamedTuple):
    name: str
    value: str  # which a rule tests and no row holds
    match: str | None  # which rows hold; None if the value is the name of another column

    def __str__(self) -> str:
        advice = f"did you mean {self.match!r}?"
        if self.match is None:
            advice = "it is read as text; to compare the two columns, test their difference in a LET"
        return f"no row has {self.name} = {self.value!r}; {advice}"


class NearMatches:
    """Show it the table, whole or in batches, and then iterate over it."""

    def __init__(self, file: RuleFile) -> None:
        self._tested: dict[str, set[str]] = {}
        for test in (t for d in file.decisions.values() for c in d.conditions for t in tests(c)):
            if file.domains[test.name].kind is Kind.TEXT and (values := constants(test)):
                self._tested.setdefault(test.name, set()).update(map(str, values))
        self._unseen = {name: set(values) for name, values in self._tested.items()}
        self._others: dict[str, set[str]] = {name: set() for name in self._tested}
        self._columns: set[str] = set()

    def see(self, table: pd.DataFrame, other_columns: Iterable[str] = ()) -> None:
        columns = Vocabulary(map(str, table.columns))
        self._columns.update(map(str, (*table.columns, *other_columns)))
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
                if value in self._columns and value != name:
                    yield NearMatch(name, value, None)
                elif (digit := _TRUTHS.get(fold(value))) and others and set(others) <= {"0", "1"}:
                    yield NearMatch(name, value, digit)
                # Numbers that are spelled alike are no typos of each other.
                elif not fold(value).replace(".", "").isdigit() and (match := nearest(value, others)):
                    yield NearMatch(name, value, match)
