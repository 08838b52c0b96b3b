"""What every policy shares: OVERRIDE comes first, DEFAULT comes last, and a tie goes to the first class."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from operator import mul
from typing import Any

from kb.engine.bitsets import Bitset, lowest_bit
from kb.engine.index import Index
from kb.engine.keys import key
from kb.engine.outcome import NO_DECISION, Outcome, Parts, Result, class_shares, own_confidence, tie_note
from kb.engine.terms import Sense, Space
from kb.model import Computed, Decision, Role, Scorer, Value, as_number, written_rules

TIE_MARGIN = 1e-9  # blended shares and probabilities this close are equal
NO_RULE = Outcome(notes=(f"{NO_DECISION}no rule fires",))


def leaders(merits: Sequence[float]) -> list[int]:
    """The positions of the largest merit, and of those that tie with it."""
    best = max(merits) - TIE_MARGIN
    return [number for number, merit in enumerate(merits) if merit >= best]


class BaseJudge(ABC):
    """Decides one decision from the cells of a row.

    In its index each OVERRIDE has two bits, "true" and "true or unknown", so the lowest set bit settles the
    overrides. The rules follow, in the order of `ranked`.
    """

    def __init__(self, decision: Decision, space: Space) -> None:
        self.decision = decision
        self.space = space
        self.written = tuple(written_rules(decision.body))  # by place
        self.titles = [rule.title for rule in self.written]
        self.override_places = self._places(Role.OVERRIDE)
        self.rule_places = self._places(Role.IF, Role.ELSE)  # by position in `decision.rules`
        self.override_bits = 2 * len(self.override_places)
        self._by_place: dict[int, Outcome] = {}

    @cached_property
    def ranked(self) -> Sequence[int]:
        """The positions of the rules that the policy consults, in its order."""
        return self.decision.ranking

    @abstractmethod
    def by_rules(self, fired: Bitset) -> Outcome:
        """The outcome of a row that passes the overrides. Bit i stands for the rule `ranked[i]`."""

    @cached_property
    def index(self) -> Index:
        term, decision = self.space.term, self.decision
        senses = Sense.TRUE, Sense.POSSIBLE
        terms = [term(rule.condition, sense) for rule in decision.overrides for sense in senses]
        return Index(terms + [term(decision.rules[position].condition) for position in self.ranked])

    @cached_property
    def fallback(self) -> Outcome:
        """The outcome when no rule fires. For `DEFAULT ... FROM`, `by_model` must replace it."""
        for place in self._places(Role.DEFAULT):
            if self.written[place].from_model:
                return Outcome(rules=(self.titles[place],), parts=((place, 1.0),))
            return self.by_rule(place)
        return NO_RULE

    def decide(self, cells: Mapping[str, int]) -> Outcome:
        index = self.index
        bits = index.all_bits
        for name, accepted in self._by_cell:
            bits &= accepted[cells[name]]
        if index.gates:
            bits = index.through_gates(bits)
        return self.resolve(bits) if self.override_bits else self.by_rules(bits)

    @cached_property
    def _by_cell(self) -> list[tuple[str, list[Bitset]]]:
        """The index, spread out so that a record needs no search."""
        cells = self.space.cells
        return [(key(each.name), each.by_cell(cells[each.name].missing + 1)) for each in self.index.lookups]

    def resolve(self, bits: Bitset) -> Outcome:
        """The outcome for a bitset from `index`."""
        return self.by_overrides(bits) or self.by_rules(bits >> self.override_bits)

    def by_overrides(self, bits: Bitset) -> Outcome | None:
        """None if every override is false."""
        if self.override_bits and 0 <= (first := lowest_bit(bits)) < self.override_bits:
            number, is_unknown = divmod(first, 2)
            place = self.override_places[number]
            return self.blocked_by(place) if is_unknown else self.by_rule(place)
        return None

    def blocked_by(self, place: int) -> Outcome:
        return self._no_decision(f"a blank leaves OVERRIDE {self.titles[place]} unknown", [place])

    def by_rule(self, place: int) -> Outcome:
        outcome = self._by_place.get(place)
        if outcome is None:
            outcome = self._by_place[place] = self._concluded([place])
        return outcome

    def _concluded(self, places: Sequence[int]) -> Outcome:
        """What the conclusions of some rules come to. Only a policy that collects gives more than one."""
        decision = self.decision
        if decision.domain.numeric:
            return self._number_from(tuple([(place, 1.0) for place in places]))
        [place] = places
        rule, value = self.written[place], str(self.written[place].value)
        label, shares = decision.labels[decision.rank[value]], class_shares(rule, decision)
        return Outcome(label, own_confidence(rule), (self.titles[place],), (), shares, value, ((place, 1.0),))

    def _number_from(self, parts: Parts) -> Outcome:
        titles = tuple([self.titles[place] for place, _ in parts])
        outcome = Outcome(rules=titles, parts=parts, pending=True)
        if any(isinstance(self.written[place].conclusion, Computed) for place, _ in parts):
            return outcome
        return self.valued(outcome, {})

    def valued(self, outcome: Outcome, facts: Mapping[str, Value | None]) -> Outcome:
        """A pending outcome, given the values of the names that its rules conclude."""
        numbers = []
        for place, _ in outcome.parts:
            number: Any = self._conclusions[place]
            if isinstance(number, str):
                number = facts[number]
            if number is None or abs(number) == math.inf:
                return self._no_decision(f"the formula of {self.titles[place]} has no value", [place])
            numbers.append(number)
        fact = self.combined(numbers, outcome.parts)
        if fact is None:
            return self._no_decision("the result is too large", [place for place, _ in outcome.parts])
        return Outcome(self._result(fact), None, outcome.rules, (), None, fact, outcome.parts)

    @cached_property
    def _result(self) -> Callable[[float], Result]:
        return self.decision.domain.scale.result

    @cached_property
    def _conclusions(self) -> list[Value]:
        """For a decision that is held as numbers: each rule's constant, or the name that it concludes."""
        return [
            key(rule.conclusion.name) if isinstance(rule.conclusion, Computed) else as_number(rule.value) + 0
            for rule in self.written
        ]

    def combined(self, numbers: Sequence[float], parts: Parts) -> float | None:
        """One value for the conclusions of the rules that have a part. None is an overflow."""
        [number] = numbers
        return number

    def by_model(self, model: Scorer, probabilities: Sequence[float]) -> Outcome:
        """The likeliest class, or with costs the cheapest."""
        merits = probabilities
        if model.costs is not None:
            dearest = max(map(max, model.costs)) or 1.0  # so that TIE_MARGIN does not depend on the unit
            by_predicted = zip(*model.costs, strict=True)
            merits = [-sum(map(mul, probabilities, costs)) / dearest for costs in by_predicted]
        tied = sorted(self.decision.rank[model.classes[number]] for number in leaders(merits))
        known = dict(zip(model.classes, probabilities, strict=True))
        shares = [known.get(name, 0.0) for name in self.decision.classes]
        return self._won(tied, shares, self.fallback.parts)

    def _if_they_agree(self, places: Sequence[int]) -> Outcome:
        if len(places) == 1 or len({self.written[place].conclusion for place in places}) == 1:
            return self.by_rule(places[0])
        return self._no_decision("rules disagree", places)

    def _won(self, tied: Sequence[int], shares: Sequence[float] | None, parts: Parts = ()) -> Outcome:
        """A tie goes to the class declared first, and is flagged."""
        winner, classes = tied[0], self.decision.classes
        return Outcome(
            value=self.decision.labels[winner],
            confidence=None if shares is None else shares[winner],
            rules=tuple([self.titles[place] for place, _ in parts]),
            notes=() if len(tied) == 1 else (tie_note(classes[number] for number in tied),),
            shares=tuple(shares or [float(number == winner) for number in range(len(classes))]),
            fact=classes[winner],
            parts=parts,
        )

    def _no_decision(self, reason: str, places: Sequence[int]) -> Outcome:
        titles = tuple(self.titles[place] for place in places)
        parts = tuple((place, 0.0) for place in places)
        return Outcome(rules=titles, notes=(NO_DECISION + reason,), parts=parts)

    def _places(self, *roles: Role) -> list[int]:
        return [place for place, rule in enumerate(self.written) if rule.role in roles]
