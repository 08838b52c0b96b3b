"""TREE: as UNIQUE, but a row that fires no leaf is shared among the leaves that it may reach."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import final

from kb.engine.bitsets import Bitset
from kb.engine.forks import Fork
from kb.engine.outcome import Outcome, Parts, leaf_shares
from kb.engine.policies.base import BaseJudge, leaders
from kb.engine.terms import Space
from kb.model import Decision
from kb.model.number import from_float


@final
class TreeJudge(BaseJudge):
    def __init__(self, decision: Decision, space: Space) -> None:
        super().__init__(decision, space)
        self.tree = Fork(decision.body, space, count())
        self._leaf_shares: dict[int, list[tuple[int, float]]] = {}

    @cached_property
    def ranked(self) -> Sequence[int]:
        """No rule is in the index: a row descends the tree instead."""
        return ()

    def by_rules(self, fired: Bitset) -> Outcome:
        return self.fallback

    def decide(self, cells: Mapping[str, int]) -> Outcome:
        if overridden := self.by_overrides(self.index.match(cells)):
            return overridden
        fired, reached = self.tree.descend(cells)
        if fired:
            return self._if_they_agree(fired)
        if not reached:
            return self.fallback
        whole = sum([part for _, part in reached])  # below 1 if some branch ends in a gap
        parts = tuple([(place, part / whole) for place, part in reached])
        return self._number_from(parts) if self.decision.domain.numeric else self._blend(parts)

    def combined(self, numbers: Sequence[float], parts: Parts) -> float:
        if len(numbers) == 1:
            return numbers[0]
        values = list(map(float, numbers))
        mean = math.fsum(value * part for value, (_, part) in zip(values, parts, strict=True))
        return from_float(
            min(max(mean, min(values)), max(values))
        )  # rounding must not leave the leaves' range

    def _blend(self, parts: Parts) -> Outcome:
        shares = [0.0] * len(self.decision.classes)
        for place, part in parts:
            if place not in self._leaf_shares:
                own = leaf_shares(self.written[place], self.decision)
                self._leaf_shares[place] = [(number, share) for number, share in enumerate(own) if share]
            for number, share in self._leaf_shares[place]:
                shares[number] += part * share
        outcome = self._won(leaders(shares), shares, parts)
        counted = any(self.written[place].counts is not None for place, _ in parts)
        return outcome if counted else outcome._replace(confidence=None)
