"""The reasons that were proved for earlier rows of a table. They answer most questions about later ones."""

from collections import defaultdict
from collections.abc import Mapping

from kb.analysis.regions.boxes import Box
from kb.engine.bitsets import Bitset, Mask, bits_of
from kb.model import Value

_MOST_KEPT = 20_000  # with more, asking them would take longer than asking the solver


class Precedents:
    """Boxes that force a value, each with a bit. They serve where only an input's cell matters."""

    def __init__(self, declared: Mapping[str, Mask]) -> None:
        self._declared = declared
        self._all: Bitset = 0
        self._forcing = defaultdict[Value | None, Bitset](int)
        self._free = dict.fromkeys(declared, 0)  # the boxes that leave a name out
        self._having = {name: [0] * mask.bit_length() for name, mask in declared.items()}  # by cell
        self._known: dict[tuple[str, Mask], tuple[Bitset, Bitset]] = {}

    def add(self, box: Box, value: Value | None) -> None:
        if self._all.bit_length() == _MOST_KEPT or self.forces(box, value):
            return
        bit = self._all + 1
        self._all |= bit
        self._forcing[value] |= bit
        self._known.clear()
        for name, having in self._having.items():
            if name not in box:
                self._free[name] |= bit
            for cell in bits_of(box.get(name, 0) & self._declared[name]):
                having[cell] |= bit

    def forces(self, box: Box, value: Value | None) -> bool | None:
        """Yes if it lies within a box of that value, and no if it meets one of another; else unknown."""
        around, meeting = self._forcing[value], self._all & ~self._forcing[value]
        for name, free in self._free.items():
            if name in box:
                every, some = self._with_cells(name, box[name])
                around &= every
                meeting &= some
            else:
                around &= free
        return True if around else False if meeting else None

    def _with_cells(self, name: str, mask: Mask) -> tuple[Bitset, Bitset]:
        """The boxes that have all of these cells, and those that have some."""
        if (name, mask) not in self._known:
            every, some, having = self._all, 0, self._having[name]
            for cell in bits_of(mask & self._declared[name]):
                every &= having[cell]
                some |= having[cell]
            self._known[name, mask] = every | self._free[name], some | self._free[name]
        return self._known[name, mask]
