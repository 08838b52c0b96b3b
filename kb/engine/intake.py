"""Reading a record quickly. An ordinary value takes a short cut, and any other goes to its `Reader`."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

from kb.engine.cells import Cells
from kb.engine.facts import Reader
from kb.engine.lets import Trace
from kb.model import Kind, Value
from kb.model.number import LONG
from kb.model.spelling import BLANKS, fold

_MOST_CACHED = 40_000  # spellings of one input; the dates of a century


class Slot:
    """One input: how it is read, and the fact and cell of the spellings that have been met."""

    def __init__(self, reader: Reader, cells: Cells, declared: bool) -> None:
        domain = reader.domain
        self.reader, self.cells, self.declared = reader, cells, declared
        self.known: dict[object, tuple[Value | None, int]] = {}
        self.free = domain.kind is Kind.TEXT and not domain.words and not cells.values
        self.repeats = domain.kind is Kind.DATE or not (domain.numeric or self.free)
        # Between these, a number is its own fact and needs no note.
        self.low, self.high = math.inf, -math.inf
        if domain.quantity:
            self.low, self.high = max(domain.low, 1.0 - LONG), min(domain.high, LONG - 1.0)

    def read(self, given: Any, notes: list[str]) -> tuple[Value | None, int]:
        if self.free and type(given) is str and fold(given) not in BLANKS:
            return given, self.cells.other
        fact = self.reader.read(given)
        found = fact, self.cells.cell(fact)
        if self.declared and (note := self.reader.note(fact)):
            notes.append(note)
        elif given is None or (
            self.repeats and type(given) in (str, bool) and len(self.known) < _MOST_CACHED
        ):
            self.known[given] = found
        return found


class Intake:
    """Reads some of the inputs."""

    def __init__(self, slots: Sequence[Slot]) -> None:
        self.names = tuple(slot.reader.name for slot in slots)
        self._entries = [
            (name, slot.known, slot.low, slot.high, not slot.cells.domain.whole, slot.cells.cuts, slot.read)
            for name, slot in zip(self.names, slots, strict=True)
        ]

    def read(self, record: Mapping[str, Any], trace: Trace) -> list[str]:
        """Fills in the facts and cells, and gives the notes. Raises KeyError for an absent name."""
        facts, cells, _ = trace
        notes: list[str] = []
        for name, known, low, high, fractional, cuts, read in self._entries:
            given = record[name]
            kind = type(given)
            if kind is str:
                facts[name], cells[name] = known.get(given) or read(given, notes)
            elif kind is float and low <= given <= high and (fractional or given.is_integer()):
                facts[name], cells[name] = given, bisect_right(cuts, given)
            elif kind is int and low <= given <= high:
                number = float(given)
                facts[name], cells[name] = number, bisect_right(cuts, number)
            elif given is None or kind is bool:
                facts[name], cells[name] = known.get(given) or read(given, notes)
            else:
                facts[name], cells[name] = read(given, notes)
        return notes
