"""The cell-to-bitset index: one look-up and one AND for each name find every term that holds."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from operator import xor
from typing import NamedTuple

from kb.engine.bitsets import Bitset, MaskKey, bit_range, key_of, run_edges
from kb.engine.terms import Term


class Lookup(NamedTuple):
    """Neighbouring cells that the same terms accept form a run; `edges` holds where each later run starts."""

    name: str
    edges: list[int]
    accepted: list[Bitset]  # for each run, the bitset of the terms that accept it

    def by_cell(self, cells: int) -> list[Bitset]:
        return [self.accepted[bisect_right(self.edges, cell)] for cell in range(cells)]


class Index:
    """Bit i stands for the i-th term given. The alternatives of an OR get further bits, above those.

    A gate clears a term's bit when none of one choice's alternatives holds, so OR is never multiplied out.
    """

    def __init__(self, terms: Sequence[Term]) -> None:
        every = list(terms)
        self.gates: list[tuple[int, int]] = []  # (owner's bit, alternatives' bits), innermost first
        owners: dict[str, dict[MaskKey, Bitset]] = {}  # for each name, the terms that have each mask
        for number, term in enumerate(every):  # the list grows as alternatives are met
            for choice in term.choices:
                self.gates.append((1 << number, bit_range(len(every), len(every) + len(choice))))
                every += choice
            for name, mask in term.box.items():
                by_mask, key = owners.setdefault(name, {}), key_of(mask)
                by_mask[key] = by_mask.get(key, 0) | 1 << number
        self.gates.reverse()
        self.width = len(every)
        self.all_bits = bit_range(0, len(every))
        self.own_bits = bit_range(0, len(terms))
        self.lookups = [self._lookup(name, by_mask) for name, by_mask in owners.items()]

    def _lookup(self, name: str, by_mask: dict[MaskKey, Bitset]) -> Lookup:
        """Sweeps the cells: a term's bit flips wherever its mask starts or ends a run."""
        changes = {0: self.all_bits}
        for (_, mask), bits in by_mask.items():
            changes[0] ^= bits
            for cell in run_edges(mask):
                changes[cell] = changes.get(cell, 0) ^ bits
        edges = sorted(changes)
        return Lookup(name, edges[1:], list(accumulate((changes[edge] for edge in edges), xor)))

    def match(self, cells: Mapping[str, int]) -> Bitset:
        """The bitset of the given terms that hold."""
        bits = self.all_bits
        for name, edges, accepted in self.lookups:
            bits &= accepted[bisect_right(edges, cells[name])]
        return self.through_gates(bits)

    def through_gates(self, bits: Bitset) -> Bitset:
        """From the terms whose boxes hold, to the given terms that hold."""
        for owner, alternatives in self.gates:
            if not bits & alternatives:
                bits &= ~owner
        return bits & self.own_bits
