"""A judge at work on a table. Each policy has its own way to find the rows that it decides alike."""

from collections.abc import Mapping
from functools import cache
from random import Random
from typing import Any, assert_never

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from kb.engine.bitsets import bits_of
from kb.engine.columns import Column, Integers
from kb.engine.forks import Fork
from kb.engine.grouping import group_rows
from kb.engine.index import Index
from kb.engine.matching import MANY_ROWS, Matcher
from kb.engine.outcome import Outcome
from kb.engine.policies import FirstJudge, Judge, ListJudge, TotalJudge, TreeJudge, UniqueJudge, VoteJudge
from kb.engine.threads import in_threads

Judged = tuple[Integers, list[Outcome]]  # row i comes to outcomes[numbers[i]]
_FEW_EDGES = 6  # up to here, rows are parted by comparisons and not by sorting
_SMALL_TOTAL = 2**20  # a larger weight, times a random number, could lose too many of the random bits


def judge_rows(judge: Judge, columns: Mapping[str, Column], rows: int, name_voters: bool) -> Judged:
    matcher = Matcher(judge.index, judge.space, columns, rows)
    match judge:
        case FirstJudge():
            return _by_lowest_bit(judge, matcher)
        case TreeJudge():
            return _by_route(judge, matcher, columns)
        case VoteJudge() if not name_voters:
            numbers, patterns = matcher.sums(_tally_fingerprints(judge))
            return numbers, list(map(judge.resolve_unnamed, patterns))
        case UniqueJudge() | VoteJudge() | ListJudge() | TotalJudge():
            numbers, patterns = matcher.patterns()
            return numbers, list(map(judge.resolve, patterns))
        case _:
            assert_never(judge)


def voter_names(judge: VoteJudge, columns: Mapping[str, Column], rows: int) -> pa.ChunkedArray:
    """The rules that vote on each row, as `a, b`; null if none does.

    Most rows of a scorecard have their own voters, so the names are put together a byte of rules at a time.
    """
    matcher = Matcher(judge.index, judge.space, columns, rows)
    titles = [""] * judge.override_bits + judge.rule_titles

    @cache
    def in_byte(key: int) -> str:
        place, value = divmod(key, 256)
        return ", ".join([titles[8 * place + bit] for bit in bits_of(value)])

    def names(chunk: slice) -> pa.Array:
        octets = matcher.bits(chunk).view(np.uint8)
        counts, used = np.count_nonzero(octets, axis=1), np.flatnonzero(octets)
        keys = pa.array(used % octets.shape[1] * 256 + octets.take(used)).dictionary_encode()
        parts = pa.array(map(in_byte, keys.dictionary.to_pylist()), pa.large_string()).take(keys.indices)
        lists = pa.LargeListArray.from_arrays(
            np.append(0, counts.cumsum()), parts, mask=pa.array(counts == 0)
        )
        return pc.binary_join(lists, pa.scalar(", ", pa.large_string()))

    return pa.chunked_array(in_threads(names, matcher.chunks, rows >= MANY_ROWS), pa.large_string())


def _by_lowest_bit(judge: FirstJudge, matcher: Matcher) -> Judged:
    numbers = matcher.lowest()
    bits = range(judge.index.width + 1)
    if matcher.rows < len(bits):
        found, numbers = np.unique(numbers, return_inverse=True)
        bits = found.tolist()
    return numbers, [judge.resolve((1 << bit) & judge.index.own_bits) for bit in bits]


def _tally_fingerprints(judge: VoteJudge) -> list[int]:
    """What each bit of the index adds to a 64-bit fingerprint of a row's tally.

    A rule adds its weight times a random number for its class, so equal tallies get equal fingerprints.
    Where the totals are not all that matters, a bit adds a random number of its own.
    """
    random, ballots = Random(0), judge.ballots
    by_class = [random.getrandbits(64) for _ in ballots.start]
    if judge.decision.traits.scorecard:  # equal points for every class change nothing
        by_class[-1] = -sum(by_class[:-1])
    by_totals = ballots.largest_total < _SMALL_TOTAL and not judge.decision.traits.votes_with_counts
    amounts = [random.getrandbits(64) for _ in range(judge.override_bits)]
    for votes in ballots.votes:
        amounts.append(
            sum(by_class[n] * amount for n, amount in votes) if by_totals else random.getrandbits(64)
        )
    return amounts


def _by_route(judge: TreeJudge, matcher: Matcher, columns: Mapping[str, Column]) -> Judged:
    cells = {name: columns[name].cells(judge.space.cells[name]) for name in judge.decision.names}
    keys: list[Integers] = [_route_fingerprints(judge.tree, cells, matcher.rows)]
    if judge.override_bits:
        keys.append(matcher.lowest())
    numbers, holders = group_rows(keys)
    held = [column[holders].tolist() for column in cells.values()]
    records = zip(*held, strict=True) if held else [()] * len(holders)
    return numbers, [judge.decide(dict(zip(cells, record, strict=True))) for record in records]


def _route_fingerprints(tree: Fork, cells: Mapping[str, Integers], rows: int) -> NDArray[np.uint64]:
    """A 64-bit fingerprint of the routes that each row takes. Rows that share one are decided alike."""
    fingerprints = np.zeros(rows, np.uint64)
    random = np.random.default_rng(0).bit_generator
    waiting = [(tree, np.arange(rows))] if rows else []
    while waiting:
        fork, here = waiting.pop()
        below: dict[Fork, list[NDArray[np.intp]]] = {}
        for bits, group in _split(fork.index, cells, here):
            taken, true = fork.route(bits)
            forks = [target for target, _ in taken if isinstance(target, Fork)]
            for target in forks:
                below.setdefault(target, []).append(group)
            if not (true and len(forks) == len(taken) == 1):  # a plain step shows in where the row ends
                fingerprints[group] += np.uint64(random.random_raw())
        waiting += [(target, np.concatenate(groups)) for target, groups in below.items()]
    return fingerprints


def _split(index: Index, cells: Mapping[str, Integers], rows: NDArray[np.intp]) -> list[tuple[int, Any]]:
    """The rows grouped by the bitset that the index gives them."""
    groups = [rows]
    if len(index.lookups) == 1 and len(index.lookups[0].edges) <= _FEW_EDGES:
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
