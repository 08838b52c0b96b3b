"""ALL, SUM, MIN and MAX: every rule that fires is part of the result."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Any, final

from kb.engine.bitsets import Bitset, bits_of
from kb.engine.outcome import Outcome, Parts, listed_fact
from kb.engine.policies.base import NO_RULE, BaseJudge
from kb.engine.terms import Space
from kb.model import Decision, Role
from kb.model.number import Ratio, number_of, ratio_of

_MOST_CACHED = 20_000  # sets of rules that fire


class _CollectingJudge(BaseJudge):
    def __init__(self, decision: Decision, space: Space) -> None:
        super().__init__(decision, space)
        self.always_places = self._places(Role.ALWAYS)
        self._by_fired: dict[Bitset, Outcome] = {}

    def by_rules(self, fired: Bitset) -> Outcome:
        outcome = self._by_fired.get(fired)
        if outcome is None:
            places = sorted([*self.always_places, *(self.rule_places[each] for each in bits_of(fired))])
            outcome = self._concluded(places) if places else self._without_rules()
            if len(self._by_fired) < _MOST_CACHED:
                self._by_fired[fired] = outcome
        return outcome

    def _without_rules(self) -> Outcome:
        return self.fallback


@final
class ListJudge(_CollectingJudge):
    def _concluded(self, places: Sequence[int]) -> Outcome:
        decision, classes = self.decision, [str(self.written[place].value) for place in places]
        return Outcome(
            value=[decision.labels[decision.rank[each]] for each in classes],
            rules=tuple([self.titles[place] for place in places]),
            fact=listed_fact(classes),
            parts=tuple([(place, 1.0) for place in places]),
        )

    def _without_rules(self) -> Outcome:
        return self._concluded([]) if self.fallback is NO_RULE else self.fallback


@final
class TotalJudge(_CollectingJudge):
    def combined(self, numbers: Sequence[float], parts: Parts) -> float | None:
        known = self._ratios
        ratios = [(type(each) is float and known.get(each)) or ratio_of(each) for each in numbers]
        return number_of(reduce(self._combine, ratios))

    @cached_property
    def _combine(self) -> Callable[..., Any]:
        function = self.decision.traits.combines
        assert function is not None
        return function.signature.apply

    @cached_property
    def _ratios(self) -> dict[float, Ratio]:
        """Of the rules' constants."""
        return {
            each: ratio_of(each)
            for each in self._conclusions
            if isinstance(each, float) and math.isfinite(each)
        }
