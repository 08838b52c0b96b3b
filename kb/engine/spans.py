"""Which values a domain or a cell holds."""

from typing import assert_never

from kb.engine.bitsets import Mask, bit_range, bitset
from kb.engine.cells import Cells
from kb.model import Domain, Kind
from kb.model.number import LARGEST, below

Span = tuple[float, float]  # the lowest and the highest number, both included
EVERY_NUMBER: Span = (-LARGEST, LARGEST)


def clip(span: Span, domain: Domain) -> Span | None:
    """The part of a span that lies in a numeric domain, if there is one."""
    scale = domain.scale
    low, high = max(span[0], domain.low, scale.least), min(span[1], domain.high, scale.most)
    if low <= high and domain.whole:
        low, high = 0 - (-low // 1), high // 1  # the ceiling and the floor; a float stays a float
    return (low, high) if low <= high else None


def domain_span(domain: Domain) -> Span:
    """The least and the greatest value of a numeric domain. Zero stands in if it has none."""
    return clip(EVERY_NUMBER, domain) or (0.0, 0.0)


def cell_span(cells: Cells, first: int, last: int) -> Span:
    """The numbers in a run of cells."""
    cuts = cells.cuts
    low = cuts[first - 1] if first else -LARGEST
    high = below(cuts[last]) if last < len(cuts) else LARGEST
    return low, high


def inhabited(cells: Cells, domain: Domain) -> Mask:
    """The cells that hold some value of a domain."""
    match domain.kind:
        case Kind.TEXT:
            mask = cells.present
        case Kind.SET:
            mask = cells.present & ~cells.undeclared
        case Kind.NUMBER | Kind.INTEGER | Kind.DATE | Kind.DATETIME | Kind.TIME if not domain.whole:
            first, last = cells.cell(max(domain.low, -LARGEST)), cells.cell(min(domain.high, LARGEST))
            mask = bit_range(first, last + 1)
        case (
            Kind.NUMBER | Kind.INTEGER | Kind.DATE | Kind.DATETIME | Kind.TIME
        ):  # a cell such as 3 < x < 4 holds none
            mask = bitset(cell for cell in range(cells.missing) if clip(cell_span(cells, cell, cell), domain))
        case _:
            assert_never(domain.kind)
    return mask | cells.blank if domain.optional else mask
