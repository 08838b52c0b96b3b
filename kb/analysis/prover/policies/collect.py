"""ALL, SUM, MIN and MAX: every rule that fires is part of the result."""

from fractions import Fraction
from functools import cached_property
from typing import TypeVar, final

from kb.analysis.prover.circuit import NO, YES, Literal
from kb.analysis.prover.comparisons import differ, less
from kb.analysis.prover.policies.base import ByPosition, Conclusions
from kb.analysis.prover.policies.flat import FlatVerdict
from kb.analysis.prover.variables import Listing, Number, Variable
from kb.engine.policies import ListJudge, TotalJudge
from kb.model import Function

CollectorT = TypeVar("CollectorT", ListJudge, TotalJudge)


class _CollectingVerdict(FlatVerdict[CollectorT]):
    """Its value is none of its conclusions, so `values` has only None."""

    def by_rules(self) -> Conclusions:
        return {}

    @cached_property
    def uses_default(self) -> Literal:
        return NO if self.decision.always else super().uses_default

    @cached_property
    def values(self) -> Conclusions:
        return {None: self.variable.missing}

    def _joint_rules(self) -> ByPosition:
        return dict(enumerate(self.fires))

    @cached_property
    def parts(self) -> dict[int, Literal]:
        return dict(sorted((super().parts | dict.fromkeys(self.judge.always_places, self.to_rules)).items()))


@final
class ListVerdict(_CollectingVerdict[ListJudge]):
    @cached_property
    def variable(self) -> Listing:
        items = [(literal, str(self.judge.written[place].value)) for place, literal in self.parts.items()]
        return Listing(self.circuit, items, missing=self.blocked)

    def matters(self, position: int) -> list[Literal]:
        if self.decision.rules[position].conclusion == self.default_conclusion:
            return [self.decides(position), self.circuit.several(self.fires)]
        return [self.decides(position)]

    def has(self, value: str) -> Literal:
        return self.circuit.any([literal for literal, word in self.variable.items if word == value])

    def count(self) -> Number:
        ones = [(literal, Fraction(1)) for literal, _ in self.variable.items]
        return self.pool.arithmetic.total(ones, self.blocked)


@final
class TotalVerdict(_CollectingVerdict[TotalJudge]):
    @cached_property
    def variable(self) -> Variable:
        circuit, arithmetic = self.circuit, self.pool.arithmetic
        missing = circuit.any([-circuit.any(self.parts.values()), *self.formula_fails.values()])
        if self._adds:
            return arithmetic.total(
                [(part, self.number_at(place)) for place, part in self.parts.items()], missing
            )
        # The constants are ranked here and now. Each formula then takes on the best so far.
        constants = [place for place in self.parts if place not in self.formula_fails]
        constants.sort(key=lambda place: self.judge.written[place].value, reverse=self._takes_greatest)
        firsts = circuit.firsts([self.parts[place] for place in constants])
        cases = list(zip(firsts, map(self.number_at, constants), strict=True))
        for place in self.formula_fails:
            number, unset = self.number_at(place), -circuit.any([literal for literal, _ in cases])
            best = arithmetic.choice(cases, unset)
            wins = circuit.all([self.parts[place], circuit.any([unset, self._beats(number, best)])])
            cases = [(wins, number), (circuit.all([-wins, -unset]), best)]
        return arithmetic.choice(cases, missing)

    def matters(self, position: int) -> list[Literal]:
        circuit, place = self.circuit, self.judge.rule_places[position]
        number = self.number_at(place)
        others = {at: self.parts[at] for at in self.judge.always_places}
        others |= {
            at: fires for at, fires in zip(self.judge.rule_places, self.fires, strict=True) if at != place
        }
        if self._adds:
            stand_ins = [circuit.all([number.equals(0.0), circuit.any(others.values())])]
        else:
            stand_ins = [
                circuit.all([part, -number.missing, -self._beats(number, self.number_at(at))])
                for at, part in others.items()
            ]
        if self.judge.written[place].conclusion == self.default_conclusion and not self.decision.always:
            stand_ins.append(-circuit.any(others.values()))
        return [self.decides(position), -circuit.any(stand_ins)]

    def _prevails(self, place: int) -> Literal:
        return YES if self._adds else -differ(self.pool, self.number_at(place), self.variable)

    @property
    def _adds(self) -> bool:
        return self.decision.traits.combines is Function.ADD

    @property
    def _takes_greatest(self) -> bool:
        return self.decision.traits.combines is Function.MAX

    def _beats(self, number: Number, rival: Number) -> Literal:
        return less(self.pool, rival, number) if self._takes_greatest else less(self.pool, number, rival)
