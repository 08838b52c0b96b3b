"""The index at work on whole columns: bitsets as rows of machine words, a chunk of rows at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kb.engine.bitsets import Bitset
from kb.engine.cells import Cells
from kb.engine.columns import Coded, Column, Integers, Numbers, Rows
from kb.engine.grouping import group_rows
from kb.engine.index import Index, Lookup
from kb.engine.terms import Space
from kb.engine.threads import in_threads
from kb.model.number import LONG

Words = NDArray[np.unsignedinteger[Any]]
MANY_ROWS = 100_000  # from here, threads pay
_CHUNK_BYTES = 1 << 19  # a chunk's bitsets should stay in the processor's cache
_DIRECT_SPAN = 1 << 17  # integers in a range up to this size index a table directly
_DIRECT_ROWS = 10_000  # from here, making that table pays


class Matcher:
    """Finds, for each row, the bitset of an index's terms that hold."""

    def __init__(self, index: Index, space: Space, columns: Mapping[str, Column], rows: int) -> None:
        self.index = index
        self.rows = rows
        self.word = np.dtype("<u4" if index.width < 32 else "<u8")
        words = index.width // (8 * self.word.itemsize) + 1  # always a spare bit, for "none"
        self.words = words if words > 4 else 1 << (words - 1).bit_length()  # NumPy copies these sizes fastest
        self.sources = in_threads(
            lambda lookup: self._source(lookup, space.cells[lookup.name], columns[lookup.name]),
            index.lookups,
            rows >= MANY_ROWS,
        )
        self.gates = [self._pack([owner, alternatives]) for owner, alternatives in index.gates]
        step = max(256, _CHUNK_BYTES // (self.words * self.word.itemsize))
        self.chunks = [slice(start, min(start + step, rows)) for start in range(0, rows, step)]

    def _pack(self, bitsets: Sequence[int]) -> Words:
        size = self.words * self.word.itemsize
        data = b"".join(bits.to_bytes(size, "little") for bits in bitsets)
        return np.frombuffer(data, self.word).reshape(-1, self.words)

    def _source(
        self, lookup: Lookup, cells: Cells, column: Column
    ) -> tuple[Words, Callable[[Rows], Integers]]:
        """A table of bitsets, and a function that gives the rows' positions in it."""
        table = self._pack(lookup.accepted)
        runs = np.searchsorted(lookup.edges, np.arange(cells.missing + 1), side="right")
        if isinstance(column, Coded):
            coded = column.coarse(cells)
            run_of_code = runs[coded.code_cells(cells)]
            if len(run_of_code) * self.words <= _DIRECT_SPAN:
                return table[run_of_code], lambda rows: coded.codes[rows]
            return table, lambda rows: run_of_code[coded.codes[rows]]
        if column.values.dtype.kind == "i" and self.rows > _DIRECT_ROWS:
            low, high = int(column.values.min()), int(column.values.max())
            low = 0 if 0 < low < 1000 else low  # a table that starts at 0 saves a subtraction for each row
            if high - low < _DIRECT_SPAN and max(-low, high) < LONG:
                run_of_value = runs[Numbers(np.arange(low, high + 1)).cells(cells)]

                def offsets(rows: Rows) -> Integers:
                    return column.values[rows] - np.int64(low) if low else column.values[rows]

                if (high - low) * self.words <= _DIRECT_SPAN:
                    return table[run_of_value], offsets
                return table, lambda rows: run_of_value.take(offsets(rows), mode="wrap")
        return table[runs], lambda rows: column.cells(cells, rows)

    def bits(self, rows: Rows) -> Words:
        count = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        bits = np.repeat(self._pack([self.index.all_bits]), count, axis=0)
        found = np.empty_like(bits)
        for table, positions in self.sources:
            bits &= table.take(positions(rows), axis=0, out=found, mode="wrap")
        for owner, alternatives in self.gates:
            used, word = np.flatnonzero(alternatives), int(owner.argmax())
            unmet = ~(bits[:, used] & alternatives[used]).any(axis=1)
            bits[:, word] &= ~(owner[word] * unmet)
        if self.gates:
            bits &= self._pack([self.index.own_bits])
        return bits

    def lowest(self) -> Integers:
        """Each row's lowest set bit; `index.width` where none is set."""
        size = 8 * self.word.itemsize
        spare_word, spare_bit = divmod(self.index.width, size)
        result = np.empty(self.rows, np.int32)

        def work(rows: slice) -> None:
            bits = self.bits(rows)
            bits[:, spare_word] |= self.word.type(1 << spare_bit)
            first = (bits != 0).argmax(axis=1) if spare_word else 0
            word = bits[np.arange(len(bits)), first] if spare_word else bits[:, 0]
            trailing_zeros = np.bitwise_count(~word & (word - self.word.type(1)))
            result[rows] = np.int32(size) * first + trailing_zeros

        in_threads(work, self.chunks, self.rows >= MANY_ROWS)
        return result

    def patterns(self) -> tuple[Integers, list[Bitset]]:
        """A number for each row, and the bitset that each number stands for."""
        numbers = np.empty(self.rows, np.int32)
        seen: dict[bytes, int] = {}
        for rows in self.chunks:
            bits = self.bits(rows)
            codes, firsts = group_rows(list(bits.T))
            keys = _keys(bits[firsts])
            numbers[rows] = np.array([seen.setdefault(key, len(seen)) for key in keys])[codes]
        return numbers, [int.from_bytes(key, "little") for key in seen]

    def sums(self, amounts: Sequence[int]) -> tuple[Integers, list[Bitset]]:
        """As `patterns`, but rows share a number if the `amounts` of their bits add up alike, modulo 2^64."""
        padded = [amount % 2**64 for amount in amounts] + [0] * (-len(amounts) % 8)
        bits_of_byte = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0, bitorder="little")
        # For each byte of a bitset, what each of its 256 values adds.
        tables = np.array(padded, np.uint64).reshape(-1, 8) @ bits_of_byte.astype(np.uint64)
        sums = np.zeros(self.rows, np.uint64)

        def work(rows: slice) -> None:
            octets = self.bits(rows).view(np.uint8)
            for number, table in enumerate(tables):
                sums[rows] += table.take(octets[:, number])

        in_threads(work, self.chunks, self.rows >= MANY_ROWS)
        numbers, holders = group_rows([sums])
        step = self.chunks[0].stop if self.chunks else 1
        packed = (self.bits(holders[start : start + step]) for start in range(0, len(holders), step))
        return numbers, [int.from_bytes(key, "little") for bits in packed for key in _keys(bits)]

    def truths(self) -> Iterator[tuple[slice, NDArray[np.bool_]]]:
        """For each chunk of rows, a row-by-term matrix."""
        terms = self.index.own_bits.bit_length()
        for rows in self.chunks:
            flags = np.unpackbits(self.bits(rows).view(np.uint8), axis=1, count=terms, bitorder="little")
            yield rows, flags.view(np.bool_)


def _keys(bits: Words) -> list[bytes]:
    keys: list[bytes] = bits.view(f"V{bits.shape[1] * bits.itemsize}").ravel().tolist()
    return keys
