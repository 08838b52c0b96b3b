"""The groups of a name's cells that some conditions do not tell apart."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from kb.engine.bitsets import Mask, lowest_bit
from kb.engine.terms import Space, Term
from kb.model import Condition


def tested_masks(space: Space, conditions: Iterable[Condition]) -> dict[str, set[Mask]]:
    """For any name, the masks that the conditions test."""
    masks = defaultdict(set)
    for condition in conditions:
        for name, mask in _masks(space.term(condition)):
            masks[name].add(mask)
    return masks


def _masks(term: Term) -> Iterator[tuple[str, Mask]]:
    yield from term.box.items()
    for choice in term.choices:
        for alternative in choice:
            yield from _masks(alternative)


def parted(parts: list[Mask], masks: Iterable[Mask]) -> list[Mask]:
    """The largest pieces of the parts that no mask divides, in the order of their cells."""
    for mask in masks:
        parts = [piece for part in parts for piece in (part & mask, part & ~mask) if piece]
    return sorted(filter(None, parts), key=lowest_bit)
