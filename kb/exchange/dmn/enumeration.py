"""A table can neither add votes nor share a row, so those outcomes are worked out for every kind of row."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from kb.engine.bitsets import Bitset, Mask, highest_bit
from kb.engine.index import Index
from kb.engine.terms import Sense, Space
from kb.exchange.lowering.form import Evaluate
from kb.model import Decision, Value, tests

Box = dict[str, Mask]
_MOST_KINDS = 2_000  # of row; past that, sums in FEEL are shorter than a table


class Region(NamedTuple):
    masks: tuple[tuple[str, Mask], ...]  # a box, in a form that can be hashed
    value: Value


def enumerate_regions(decision: Decision, space: Space, evaluate: Evaluate) -> list[Region] | None:
    """Boxes that never overlap, around the rows that get a value. None if there are too many kinds of row."""
    groups: dict[str, list[Mask]] = {}
    for name in decision.names:
        groups[name] = _cell_groups(name, decision, space)
        if math.prod(map(len, groups.values())) > _MOST_KINDS:
            return None
    cells: dict[str, int] = {}

    def regions(names: Sequence[str]) -> list[Region]:
        """Over these names, with the others as they stand in `cells`."""
        if not names:
            value = evaluate(cells)
            return [] if value is None else [Region((), value)]
        name = names[0]
        merged: dict[Region, Mask] = {}  # for each region over the later names, the cells that have it
        for group in groups[name]:
            cells[name] = highest_bit(group)
            for region in regions(names[1:]):
                merged[region] = merged.get(region, 0) | group
        everything = space.cells[name].everything
        return [
            region if mask == everything else Region(((name, mask), *region.masks), region.value)
            for region, mask in merged.items()
        ]

    return regions(decision.names)


def _cell_groups(name: str, decision: Decision, space: Space) -> list[Mask]:
    """The cells of a name, in groups that no test tells apart. The blank is a group of its own."""
    cells = space.cells[name]
    used = {test: None for condition in decision.conditions for test in tests(condition) if test.name == name}
    index = Index([space.term(test, sense) for test in used for sense in (Sense.TRUE, Sense.SHARED)])
    groups: dict[Bitset, Mask] = {}
    for cell in range(cells.missing):
        answers = index.match({name: cell})
        groups[answers] = groups.get(answers, 0) | 1 << cell
    return [*groups.values(), cells.blank]
