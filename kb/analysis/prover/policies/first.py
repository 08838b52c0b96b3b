"""ORDER and CLASS: the first rule that fires, in the policy's ranking."""

from functools import cached_property
from typing import final

from kb.analysis.prover.circuit import Literal
from kb.analysis.prover.policies.base import ByPosition, Cases, Conclusions, any_by_value
from kb.analysis.prover.policies.flat import FlatVerdict
from kb.engine.policies import FirstJudge


@final
class FirstVerdict(FlatVerdict[FirstJudge]):
    def by_rules(self) -> Conclusions:
        return any_by_value(self.circuit, self._with_conclusions(self._fires_first))

    def _lone_rules(self) -> ByPosition:
        return self._fires_first

    def decides(self, position: int) -> Literal:
        return self.circuit.all([self.passes_overrides, self._fires_first[position]])

    def matters(self, position: int) -> list[Literal]:
        conclusion = self.decision.rules[position].conclusion
        return [self.decides(position), -self._runner_up[conclusion]]

    def changes_withholding(self, position: int) -> Literal:
        # A rule that decides also spares the policy from consulting the unknown rules after it.
        shields = self.circuit.all([self.decides(position), -self.withheld_by_rules, self._unknown_is_next])
        return self.circuit.any([super().changes_withholding(position), shields])

    @cached_property
    def _ranked_fires(self) -> list[Literal]:
        return [self.fires[position] for position in self.judge.ranked]

    @cached_property
    def _fires_first(self) -> ByPosition:
        return self._by_position(self.circuit.firsts(self._ranked_fires))

    @cached_property
    def _ranked_repeats(self) -> list[Literal]:
        """For each rule of the ranking, that it fires, and is not the first to."""
        return self.circuit.repeats(self._ranked_fires)

    @cached_property
    def _withholds(self) -> list[Literal]:
        consulted = self._by_position(self.circuit.none_before(self._ranked_fires))
        return [self.circuit.all([unknown, consulted[at]]) for at, unknown in enumerate(self._unknown)]

    @cached_property
    def _unknown_is_next(self) -> Literal:
        """That an unknown rule comes before the second rule that fires."""
        circuit = self.circuit
        before_second = self._by_position(circuit.none_before(self._ranked_repeats))
        return circuit.any([circuit.all([self._unknown[at], early]) for at, early in before_second.items()])

    @cached_property
    def _runner_up(self) -> Conclusions:
        """The decision if the first rule that fires were not there."""
        no_second = self.circuit.none_before(self._ranked_repeats)[-1]
        fires_second = self._by_position(self.circuit.firsts(self._ranked_repeats))
        cases = [*self._with_conclusions(fires_second), (self.default_conclusion, no_second)]
        return any_by_value(self.circuit, cases)

    def _by_position(self, ranked: list[Literal]) -> ByPosition:
        return dict(zip(self.judge.ranked, ranked, strict=False))

    def _with_conclusions(self, literals: ByPosition) -> Cases:
        rules = self.decision.rules
        return [(rules[position].conclusion, literal) for position, literal in literals.items()]
