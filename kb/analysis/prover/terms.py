"""The tests of one file as literals."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from functools import cached_property

from kb.analysis.prover.circuit import YES, Literal
from kb.analysis.prover.comparisons import differ
from kb.analysis.prover.pool import Pool
from kb.analysis.prover.variables import Number, Variable, exact, within
from kb.engine.bitsets import Mask, MaskKey, key_of
from kb.engine.record import Engine
from kb.engine.terms import WIDEST_CACHED, Sense, Term
from kb.model import Condition, Scorer, Value
from kb.model.number import Rounded, excess


class TermEncoding(ABC):
    """The part of an `Encoding` that the policies build on. Masks and terms are those of `engine.space`."""

    def __init__(self, pool: Pool, engine: Engine, twins: Mapping[str, str]) -> None:
        self.twins = twins  # for each input in which its record differs from the first, the pool's name
        self.pool = pool
        self.circuit = pool.circuit
        self.engine = engine
        self.file = engine.file
        self._masks: dict[tuple[str, MaskKey], list[Literal]] = {}

    @abstractmethod
    def variable(self, name: str) -> Variable:
        """The variable of an input, LET, score or decision."""

    def equals(self, name: str, value: Value | None) -> Literal:
        """That a name has exactly this value. A LET needs this of its inputs; a test needs only the cell."""
        variable, arithmetic = self.variable(name), self.pool.arithmetic
        if isinstance(variable, Number) and isinstance(value, Rounded) and excess(value):
            return -differ(self.pool, variable, arithmetic.constant(exact(value)))
        return variable.equals(value)

    def twins_read(self, scorer: Scorer) -> Hashable:
        return tuple(each.name for each in scorer.inputs if each.name in self.twins)

    def within(self, name: str, mask: Mask) -> Literal:
        """That a name lies in a mask of its cells."""
        return self.circuit.all(self._mask_literals(name, mask))

    def true(self, condition: Condition, sense: Sense = Sense.TRUE) -> Literal:
        """For a condition whose constants the engine knows: one of the file's, or one of its `extra`."""
        return self.holds(self.engine.space.term(condition, sense))

    def holds(self, term: Term) -> Literal:
        return self.circuit.all(self.conjuncts(term))

    def conjuncts(self, term: Term) -> list[Literal]:
        """Literals that all hold exactly where a term does. As assumptions they need no gate to join them."""
        literals = [
            literal
            for name, mask in term.box.items()
            for literal in self._mask_literals(name, mask)
            if literal != YES
        ]
        return literals + [self.circuit.any(map(self.holds, choice)) for choice in term.choices]

    def _mask_literals(self, name: str, mask: Mask) -> list[Literal]:
        literals = self._masks.get(key := (name, key_of(mask)))
        if literals is None:
            variable, cells = self.variable(name), self.engine.space.cells[name]
            literals = within(variable, cells, mask & cells.everything, self._aliases.get(name))
            if cells.missing < WIDEST_CACHED:
                self._masks[key] = literals
        return literals

    @cached_property
    def _aliases(self) -> dict[str, dict[str, int]]:
        """Words that this file does not name, but forgives or reads as a blank, each with its cell."""
        cells, readers = self.engine.space.cells, self.engine.readers
        return {
            name: {
                word: cells[name].cell(read) for word in words if (read := readers[name].read(word)) != word
            }
            for name, words in self.pool.spellings.items()
        }
