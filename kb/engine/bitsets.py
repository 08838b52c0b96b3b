"""Python's integers as sets. A mask is a set of one name's cells, and a bitset is a set of rules or terms."""

from collections.abc import Iterable, Iterator

Mask = int
Bitset = int
MaskKey = tuple[int, Mask]


def key_of(mask: Mask) -> MaskKey:
    """For a dict. Python hashes an integer modulo 2**61 - 1, so all runs from one end have 61 hashes."""
    return mask.bit_count(), mask


def bits_of(bits: int) -> Iterator[int]:
    """The members, lowest first."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def bitset(members: Iterable[int]) -> int:
    bits = 0
    for member in members:
        bits |= 1 << member
    return bits


def has_bit(bits: int, member: int) -> bool:
    return bool(bits >> member & 1)


def lowest_bit(bits: int) -> int:
    """The lowest member; -1 for the empty set."""
    return (bits & -bits).bit_length() - 1


def highest_bit(bits: int) -> int:
    """The highest member; -1 for the empty set."""
    return bits.bit_length() - 1


def bit_range(start: int, stop: int) -> int:
    """The set of `range(start, stop)`, where start <= stop."""
    return (1 << stop) - (1 << start)


def run_edges(bits: int) -> Iterator[int]:
    """For each run of members, its first and then the one just past its last."""
    return bits_of(bits ^ (bits << 1))
