"""A blank in a required input never decides a row by making a test fail: the decision is withheld.

Rows are first decided as if the blank were allowed. Only those with such a blank then come here.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property

from kb.engine.bitsets import lowest_bit
from kb.engine.index import Index
from kb.engine.outcome import NO_DECISION, Outcome
from kb.engine.policies import Judge
from kb.engine.terms import Sense, Term, conjoin
from kb.model import Computed, Role, Value, tests
from kb.model.spelling import listed

# For each source that is blank in a row (see `RuleFile.blank_sources`), the required inputs behind it.
Blanks = Mapping[str, tuple[str, ...]]


class Withholding:
    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.sources = judge.space.blank_sources_of([*judge.decision.names, *judge.decision.computed])
        # The rules that the policy consults, in its order. A tree shares the row instead.
        self.places = [judge.rule_places[position] for position in judge.ranked]

    @cached_property
    def terms(self) -> list[Term]:
        """For each of `places`, where it ends the search for a rule that a blank leaves unknown."""
        term, rules = self.judge.space.term, self.judge.decision.written_out
        conditions = [rules[place].condition for place in self.places]
        if self.judge.decision.traits.ordered:  # the first rule that fires ends it too
            return [term(each, Sense.COULD_FIRE) for each in conditions]
        return [
            conjoin([term(each, Sense.COULD_FIRE), term(each, Sense.POSSIBLE, negated=True)])
            for each in conditions
        ]

    @cached_property
    def index(self) -> Index:
        return Index(self.terms)

    def sources_of(self, place: int) -> tuple[str, ...]:
        condition = self.judge.decision.written_out[place].condition
        return self.judge.space.blank_sources_of(test.name for test in tests(condition))

    def applied(self, outcome: Outcome, cells: Mapping[str, int], blanks: Blanks) -> Outcome:
        """What is left of a record's outcome."""
        if blanks.keys().isdisjoint(self.sources):
            return outcome
        bits = self.index.match(cells)
        place = self.unknown_rule(outcome, lowest_bit(bits))
        return outcome if place is None else self.withheld(place, blanks)

    def unknown_rule(self, outcome: Outcome, first: int) -> int | None:
        """The place of the rule that stands in the way, given the first of `terms` that holds, if any."""
        deciding = outcome.parts[0][0] if outcome.parts else None
        if deciding is not None and self.judge.written[deciding].role is Role.OVERRIDE:
            return None if outcome.made else deciding
        if 0 <= first < len(self.places) and self.places[first] != deciding:
            return self.places[first]
        return None

    def withheld(self, place: int, blanks: Blanks) -> Outcome:
        inputs = _inputs_behind(self.sources_of(place), blanks)
        if self.judge.written[place].role is Role.OVERRIDE:
            return self.judge.blocked_by(place)._replace(blanks=inputs)
        return self._for_want_of(inputs, place)

    def valued(self, outcome: Outcome, facts: Mapping[str, Value | None], blanks: Blanks) -> Outcome:
        """As the judge's `valued`, but it withholds where a required input leaves a formula missing."""
        for place, _ in outcome.parts if blanks else ():
            conclusion = self.judge.written[place].conclusion
            if isinstance(conclusion, Computed) and facts[conclusion.name] is None:
                sources = self.judge.space.blank_sources_of([conclusion.name])
                if inputs := _inputs_behind(sources, blanks):
                    return self._for_want_of(inputs, place)
        return self.judge.valued(outcome, facts)

    def _for_want_of(self, inputs: tuple[str, ...], place: int) -> Outcome:
        title = self.judge.titles[place]
        cause = f"a blank in {listed(inputs)} leaves {title} unknown"
        note = f"{NO_DECISION}{cause} (OPTIONAL would let it through)"
        return Outcome(rules=(title,), notes=(note,), parts=((place, 0.0),), blanks=inputs)


def _inputs_behind(sources: Iterable[str], blanks: Blanks) -> tuple[str, ...]:
    return tuple({name: None for source in sources for name in blanks.get(source, ())})
