"""The index at work on whole columns: bitsets as rows of machine words, a chunk of rows at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from random import Random
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kb.engine.cells import Cells, Space
from kb.engine.columns import Coded, Column, Integers, Numbers, Rows
from kb.engine.index import Index, Lookup
from kb.engine.policies import Judge
from kb.engine.threads import in_threads
from kb.engine.tree import Fork
from kb.model import Policy

Words = NDArray[np.unsignedinteger[Any]]
MANY_ROWS = 100_000  # from here, threads pay
_CHUNK_BYTES = 1 << 19  # a chunk's bitsets should stay in the processor's cache
_DIRECT_SPAN = 1 << 17  # integers in a range up to this size index a table directly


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
            run_of_code = runs[column.code_cells(cells)]
            if len(run_of_code) * self.words <= _DIRECT_SPAN:
                return table[run_of_code], lambda rows: column.codes[rows]
            return table, lambda rows: run_of_code[column.codes[rows]]
        if column.values.dtype.kind == "i" and self.rows > 10_000:
            low, high = int(column.values.min()), int(column.values.max())
            low = 0 if 0 < low < 1000 else low
            if high - low < _DIRECT_SPAN and max(-low, high) < 2**53:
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
            result[rows] = np.bitwise_count(~word & (word - self.word.type(1))) + np.int32(size) * first

        in_threads(work, self.chunks, self.rows >= MANY_ROWS)
        return result

    def patterns(self) -> tuple[Integers, list[int]]:
        """A number for each row, and the bitset that each number stands for."""
        numbers = np.empty(self.rows, np.int32)
        seen: dict[bytes, int] = {}
        for rows in self.chunks:
            bits = self.bits(rows)
            codes, firsts = group_rows(list(bits.T))
            keys = _keys(bits[firsts])
            numbers[rows] = np.array([seen.setdefault(key, len(seen)) for key in keys])[codes]
        return numbers, [int.from_bytes(key, "little") for key in seen]

    def tallies(self, judge: Judge) -> tuple[Integers, list[int]]:
        """As `patterns`, but rows whose votes add up alike share a number, and one of their bitsets."""
        tables = _fingerprints(judge)
        prints = np.zeros(self.rows, np.uint64)

        def work(rows: slice) -> None:
            octets = self.bits(rows).view(np.uint8)
            for number, table in enumerate(tables):
                prints[rows] += table.take(octets[:, number])

        in_threads(work, self.chunks, self.rows >= MANY_ROWS)
        numbers, holders = group_rows([prints])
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


def _fingerprints(judge: Judge) -> Words:
    """For each byte of a bitset, what its 256 values add to a 64-bit fingerprint of the tally.

    A rule adds its weight times a random number for its class, so equal tallies get equal fingerprints.
    Where the sum is not all that matters, a bit adds a random number of its own.
    """
    random, ballots = Random(0), judge.ballots
    by_class = [random.getrandbits(64) for _ in ballots.start]
    small = sum(abs(amount) for votes in ballots.votes for _, amount in votes) < 2**20
    summed = small and judge.decision.policy is not Policy.COUNTS  # a large weight could lose random bits
    adds = [random.getrandbits(64) for _ in range(judge.override_bits)]
    for votes in ballots.votes:
        adds.append(sum(by_class[n] * amount for n, amount in votes) if summed else random.getrandbits(64))
    padded = np.array([each % 2**64 for each in adds] + [0] * (-len(adds) % 8), np.uint64).reshape(-1, 8)
    flags = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0, bitorder="little")
    return padded @ flags.astype(np.uint64)


def group_rows(keys: Sequence[Integers]) -> tuple[Integers, Integers]:
    """Numbers the distinct combinations of some columns, and gives one row that holds each."""
    codes, uniques = pd.factorize(keys[0])
    for key in keys[1:]:
        more, others = pd.factorize(key)
        if len(others) > 1:
            codes, uniques = pd.factorize(codes * len(others) + more)
    holders = np.empty(len(uniques), np.intp)
    holders[codes] = np.arange(len(codes))
    return codes, holders


def tree_signatures(tree: Fork, cells: Mapping[str, Integers], rows: int) -> Words:
    """A 64-bit fingerprint of the routes that each row takes. Rows that share one are decided alike."""
    signatures = np.zeros(rows, np.uint64)
    random = np.random.default_rng(0).bit_generator
    waiting = [(tree, np.arange(rows))]
    while waiting:
        fork, here = waiting.pop()
        below: dict[Fork, list[NDArray[np.intp]]] = {}
        for bits, group in _split(fork.index, cells, here):
            taken, true = fork.route(bits)
            forks = [target for target, _ in taken if isinstance(target, Fork)]
            for target in forks:
                below.setdefault(target, []).append(group)
            if not (true and len(forks) == len(taken) == 1):  # a plain step shows in where the row ends
                signatures[group] += np.uint64(random.random_raw())
        waiting += [(target, np.concatenate(groups)) for target, groups in below.items()]
    return signatures


def _split(index: Index, cells: Mapping[str, Integers], rows: NDArray[np.intp]) -> list[tuple[int, Any]]:
    """The rows grouped by the bitset that the index gives them."""
    groups = [rows]
    if len(index.lookups) == 1 and len(index.lookups[0].edges) <= 6:
        name, edges, _ = index.lookups[0]
        found = cells[name].take(rows)
        groups = []
        for edge in edges:
            lower = found < edge
            if lower.all():
                break
            groups.append(rows.compress(lower))
            rows, found = rows.compress(~lower), found.compress(~lower)
        groups.append(rows)
    elif index.lookups:
        runs = [np.searchsorted(edges, cells[name].take(rows), "right") for name, edges, _ in index.lookups]
        codes = group_rows(runs)[0]
        order = np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")
        groups = np.split(rows[order], np.cumsum(np.bincount(codes))[:-1])
    by_bits: dict[int, list[Any]] = {}
    for group in filter(len, groups):
        bits = index.match({each.name: int(cells[each.name][group[0]]) for each in index.lookups})
        by_bits.setdefault(bits, []).append(group)
    return [(bits, parts[0] if len(parts) == 1 else np.concatenate(parts)) for bits, parts in by_bits.items()]
