"""Choosing the rules of an ordered list that earn their place."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from kb.learners.covering.rows import Complex, Rows, all_rows, covered
from kb.learners.dataset import Dataset


class Labelled(Protocol):
    @property
    def selectors(self) -> Complex: ...

    @property
    def label(self) -> int: ...


def trim(data: Dataset, rules: Sequence[Labelled], default: int, limit: int) -> list[int]:
    """The positions of the rules to keep. Each changes the decision for some training row.

    Past the limit, the rules whose loss costs least go too.
    """
    rows = all_rows(data)
    covers = [covered(data, rule.selectors, rows) for rule in rules]
    labels = np.array([*(rule.label for rule in rules), default])
    kept = _active(data, list(range(len(rules))), covers, labels)
    while len(kept) > limit:
        first, second = _first_two(data, kept, covers)
        gains = data.weights * ((labels[first] == data.y) * 1 - (labels[second] == data.y))
        worth = np.bincount(first, gains, len(labels)).round(9).tolist()
        # Two rules may each look useless because of the other, so only a few go at a time.
        spare = set(sorted(kept, key=lambda rule: (worth[rule], -rule))[: 1 + (len(kept) - limit) // 16])
        kept = _active(data, [each for each in kept if each not in spare], covers, labels)
    return kept


def _active(data: Dataset, kept: list[int], covers: list[Rows], labels: Rows) -> list[int]:
    """Without the rules whose rows would get the same class from those after them."""
    first = np.full(data.rows, len(covers))
    for rule in reversed(kept):
        first[covers[rule]] = rule
    active, otherwise = [], np.full(data.rows, labels[-1])
    for rule in reversed(kept):
        rows = covers[rule]
        if np.count_nonzero(otherwise[rows[first[rows] == rule]] != labels[rule]):
            active.append(rule)
            otherwise[rows] = labels[rule]
    return active[::-1]


def _first_two(data: Dataset, kept: list[int], covers: list[Rows]) -> tuple[Rows, Rows]:
    """For each row, the rule that decides it and the one that would otherwise. The default comes last."""
    first, second = np.full((2, data.rows), len(covers))
    for rule in reversed(kept):
        rows = covers[rule]
        second[rows] = first[rows]
        first[rows] = rule
    return first, second
