"""Reading a record quickly. An ordinary value takes a short cut, and any other goes to its `Reader`."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

from kb.engine.cells import Cells
from kb.engine.facts import LONGEST_CACHED, Reader
from kb.engine.keys import key
from kb.engine.lets import Trace
from kb.model import Kind, Value
from kb.model.number import LONG
from kb.model.spelling import BLANKS, fold

_MOST_CACHED = 10_000  # spellings of one input
Read = tuple[Value | None, int]  # a fact and its cell


class Slot:
    """One input: how it is read, and the fact and cell of the spellings that have been met."""

    def __init__(self, reader: Reader, cells: Cells, declared: bool) -> None:
        domain = reader.domain
        self.reader, self.cells, self.declared = reader, cells, declared
        self.known: dict[object, Read] = {}
        # Between these, a number is its own fact and needs no note.
        self.low, self.high = max(domain.low, 1.0 - LONG), min(domain.high, LONG - 1.0)
        self.read_text = self.read
        if domain.kind is Kind.TEXT and not domain.words and not cells.values:
            self.read_text = self._read_free_text
        elif domain.numeric and not domain.quantity:
            self._parse = domain.scale.read_constant
            self.read_text = self._read_moment

    def _read_free_text(self, given: Any, notes: list[str]) -> Read:
        return self.read(given, notes) if fold(given) in BLANKS else (given, self.cells.other)

    def _read_moment(self, given: Any, notes: list[str]) -> Read:
        number = self._parse(given)
        if number is None or not self.low <= number <= self.high:
            return self.read(given, notes)
        return number, bisect_right(self.cells.cuts, number)

    def read(self, given: Any, notes: list[str]) -> Read:
        fact = self.reader.read(given)
        found = fact, self.cells.cell(fact)
        if self.declared and (note := self.reader.note(fact)):
            notes.append(note)
        elif given is None or (
            not self.reader.numeric
            and (type(given) is bool or (type(given) is str and len(given) <= LONGEST_CACHED))
            and len(self.known) < _MOST_CACHED
        ):
            self.known[given] = found
        return found


class Intake:
    """Reads some of the inputs."""

    def __init__(self, slots: Sequence[Slot]) -> None:
        self.names = tuple(key(slot.reader.name) for slot in slots)
        self._entries = []
        for slot in slots:
            domain = slot.reader.domain
            low = slot.low if domain.quantity else math.inf  # a date is never given as a number
            self._entries.append(
                (key(slot.reader.name), slot, slot.known, low, slot.high, not domain.whole, slot.cells.cuts)
            )

    def read(self, record: Mapping[str, Any], trace: Trace) -> list[str]:
        """Fills in the facts and cells, and gives the notes. Raises KeyError for an absent name."""
        facts, cells = trace.facts, trace.cells
        notes: list[str] = []
        for name, slot, known, low, high, fractional, cuts in self._entries:
            given = record[name]
            kind = type(given)
            if kind is str:
                facts[name], cells[name] = known.get(given) or slot.read_text(given, notes)
            elif kind is float and low <= given <= high and (fractional or given.is_integer()):
                facts[name], cells[name] = given, bisect_right(cuts, given)
            elif kind is int and low <= given <= high:
                number = float(given)
                facts[name], cells[name] = number, bisect_right(cuts, number)
            elif given is None or kind is bool:
                facts[name], cells[name] = known.get(given) or slot.read(given, notes)
            else:
                facts[name], cells[name] = slot.read(given, notes)
        return notes
