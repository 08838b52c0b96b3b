"""UNIQUE: the rule that fires. If several do and disagree, there is no decision."""

from functools import cached_property
from typing import final

from kb.analysis.prover.circuit import Circuit, Literal
from kb.analysis.prover.policies.base import ByPosition, Cases, Conclusions, any_by_value, by_value
from kb.analysis.prover.policies.flat import FlatVerdict
from kb.engine.policies import UniqueJudge


def if_they_agree(circuit: Circuit, concluded: Conclusions) -> Conclusions:
    """The decision, given for each value that some rule which fires concludes it."""
    disagree = circuit.several(
        sorted(concluded.values())
    )  # so that the rules' order does not change the gates
    agreed = {value: circuit.all([literal, -disagree]) for value, literal in concluded.items()}
    return {None: disagree, **agreed}


def first_of_agreeing(circuit: Circuit, fires: list[Literal], disagree: Literal) -> ByPosition:
    """The first speaks for rules that agree."""
    return {position: circuit.all([first, -disagree]) for position, first in enumerate(circuit.firsts(fires))}


@final
class UniqueVerdict(FlatVerdict[UniqueJudge]):
    def by_rules(self) -> Conclusions:
        return if_they_agree(self.circuit, self._concluded)

    def _lone_rules(self) -> ByPosition:
        return first_of_agreeing(self.circuit, self.fires, self.by_rules()[None])

    def matters(self, position: int) -> list[Literal]:
        conclusion = self.decision.rules[position].conclusion
        decides, no_stand_in = self.decides(position), -self._concluded_twice[conclusion]
        no_lasting_conflict, not_alone = -self._three_conclusions, self._overlap
        if conclusion == self.default_conclusion:  # alone, it says only what DEFAULT would
            return [decides, no_stand_in, no_lasting_conflict, not_alone]
        return [decides, no_stand_in, no_lasting_conflict]

    @cached_property
    def _cases(self) -> Cases:
        return [(rule.conclusion, fires) for rule, fires in zip(self.decision.rules, self.fires, strict=True)]

    @cached_property
    def _concluded(self) -> Conclusions:
        return any_by_value(self.circuit, self._cases)

    @cached_property
    def _concluded_twice(self) -> Conclusions:
        return {value: self.circuit.several(fires) for value, fires in by_value(self._cases).items()}

    @cached_property
    def _three_conclusions(self) -> Literal:
        """That rules disagree even without any one of them."""
        return self.circuit.several(self.circuit.repeats(list(self._concluded.values())))

    @cached_property
    def _overlap(self) -> Literal:
        return self.circuit.several(self.fires)
