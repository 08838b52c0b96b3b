"""Candidate rules: the paths of the trees, less the conditions that they do not need."""

import hashlib
import math
import threading
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kb.learners.c45rules import bitsets
from kb.learners.c45rules.bitsets import Bits, Pool, Rows
from kb.learners.c45rules.paths import Clause, Path
from kb.learners.dataset import Dataset
from kb.learners.jit import parallel_map
from kb.progress import progress

# Paths are shortened in batches, because neighbours share most of their clauses. A long table gets smaller
# batches, to bound the memory that their clauses' rows take.
_BATCH_WORDS = 1 << 20
_SMALLEST_BATCH, _LARGEST_BATCH = 32, 256
_ERROR_DIGITS = 12  # errors that agree this far are equal but for rounding


class _Span(NamedTuple):
    low: int
    high: int


class _Candidate(NamedTuple):
    path: Path
    error: float
    bits: float
    covered: _Span  # in the _RowSets


class _RowSets:
    """Sets of rows, each held once and without its empty words. They are most of the memory used."""

    def __init__(self) -> None:
        self.words, self.masks = bytearray(), bytearray()
        self._size = 0
        self._spans: dict[bytes, _Span] = {}
        self._lock = threading.Lock()

    def add(self, rows: Bits) -> _Span:
        used = rows.nonzero()[0]
        words, masks = used.astype(np.int32).tobytes(), rows[used].tobytes()
        key = hashlib.sha256(words + masks).digest()
        with self._lock:
            if key not in self._spans:
                self._spans[key] = _Span(self._size, self._size + len(used))
                self._size += len(used)
                self.words += words
                self.masks += masks
            return self._spans[key]


def candidates(data: Dataset, rows: Rows, paths: list[Path], max_length: int) -> tuple[list[Path], Pool]:
    """The generalised paths that are of any use, most accurate first; and the same rules as a Pool."""
    batch_size = min(max(_BATCH_WORDS // len(rows.everything), _SMALLEST_BATCH), _LARGEST_BATCH)
    batches = [paths[start : start + batch_size] for start in range(0, len(paths), batch_size)]
    row_sets = _RowSets()
    with progress("shortening rules", len(paths), "rules") as advance:

        def shorten(batch: list[Path]) -> list[_Candidate]:
            shortened = list(_generalised(data, rows, batch, max_length, row_sets))
            advance(len(batch))
            return shortened

        found = [rule for shortened in parallel_map(shorten, batches) for rule in shortened]
    found.sort(key=lambda rule: (round(rule.error, _ERROR_DIGITS), rule.bits))
    shortest: dict[tuple[int, int], _Candidate] = {}  # of the rules with the same class and rows
    for rule in found:
        shortest.setdefault((rule.path.label, rule.covered.low), rule)
    kept = shortest.values()
    pool = Pool(
        lows=np.array([rule.covered.low for rule in kept], dtype=np.int64),
        highs=np.array([rule.covered.high for rule in kept], dtype=np.int64),
        words=np.frombuffer(row_sets.words, dtype=np.int32),
        masks=np.frombuffer(row_sets.masks, dtype=np.uint64),
        labels=np.array([rule.path.label for rule in kept], dtype=np.int32),
        bits=np.array([rule.bits for rule in kept]) + math.log2(len(data.classes)),
        lengths=np.array([len(rule.path.clauses) for rule in kept], dtype=np.int32),
    )
    return [rule.path for rule in kept], pool


def _generalised(
    data: Dataset, rows: Rows, paths: list[Path], max_length: int, row_sets: _RowSets
) -> Iterator[_Candidate]:
    clauses = list(dict.fromkeys(clause for path in paths for clause in path.clauses))
    index_of = {clause: index for index, clause in enumerate(clauses)}
    conditions = _conditions(data, rows, clauses)
    scratch, total = bitsets.Scratch.of(conditions), float(rows.class_weights.sum())
    seen: set[Path] = set()
    for path in paths:
        rule = np.array([index_of[clause] for clause in path.clauses], dtype=np.int32)
        length, error, bits = bitsets.generalise(
            rule, path.label, max_length, conditions, rows, total, scratch
        )
        shorter = Path(tuple([clauses[index] for index in rule[:length].tolist()]), path.label)
        if length and shorter not in seen:
            seen.add(shorter)
            yield _Candidate(shorter, error, bits, row_sets.add(scratch.covered))


def traced(data: Dataset, rows: Rows, path: Path, max_length: int) -> tuple[bitsets.Trace, bool]:
    """How one path is generalised, and whether the result is of any use."""
    conditions, rule = _conditions(data, rows, path.clauses), np.arange(len(path.clauses), dtype=np.int32)
    scratch, total = bitsets.Scratch.of(conditions, len(rule)), float(rows.class_weights.sum())
    length, _, _ = bitsets.generalise(rule, path.label, max_length, conditions, rows, total, scratch)
    return scratch.trace, length > 0


def _conditions(data: Dataset, rows: Rows, clauses: Sequence[Clause]) -> bitsets.Conditions:
    passed_by = np.empty((len(clauses), len(rows.everything)), dtype=np.uint64)
    for index, clause in enumerate(clauses):
        passed_by[index] = bitsets.pack(clause.passed_by(data))
    column_bits = math.log2(len(data.inputs))
    return bitsets.Conditions(passed_by, np.array([column_bits + clause.bits(data) for clause in clauses]))
