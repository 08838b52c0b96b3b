"""Rules, with their three-valued conditions as plain ones. Each is worked out when a writer asks for it."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from kb.engine.bitsets import Bitset, bit_range
from kb.engine.outcome import own_confidence
from kb.engine.terms import Sense, Term
from kb.exchange.overlaps import Overlaps
from kb.exchange.plain import Plain
from kb.model import Computed, Condition, Rule, Value, as_number, tests

MOST_PAIRS = 50_000  # of clauses, that are tested for a conflict


class Clause:
    """A rule with its whole path. Its place is its number among all the written rules of its decision."""

    def __init__(self, rule: Rule, place: int, plain: Plain) -> None:
        self.rule = rule
        self.place = place
        self.title = rule.title
        self._plain = plain

    @property
    def conclusion(self) -> Value | Computed:
        """For any clause but a default that asks a model."""
        return self.rule.conclusion if isinstance(self.rule.conclusion, Computed) else self.rule.value

    @property
    def value(self) -> Value:
        """For a clause that is known to conclude a constant."""
        return self.rule.value

    @property
    def expression(self) -> float | str:
        """For a clause that concludes a number: the constant, or the name that holds it."""
        return self.conclusion.name if isinstance(self.conclusion, Computed) else as_number(self.conclusion)

    @property
    def formula_sources(self) -> tuple[str, ...]:
        """If its formula has no value and one of these names is missing, the decision counts as withheld."""
        return self._plain.space.blank_sources_of([str(self.expression)])

    @property
    def confidence(self) -> float | None:
        """That of a row which this clause decides by itself."""
        return own_confidence(self.rule)

    @cached_property
    def fires_term(self) -> Term:
        return self._plain.space.term(self.rule.condition)

    @cached_property
    def fires(self) -> Condition:
        return self._plain.term(self.fires_term)

    @cached_property
    def does_not_fire(self) -> Condition:
        return self._plain.not_true(self.rule.condition)


class Override(Clause):
    """It decides a row for which it `fires`. Any other row that it `stops` gets no decision."""

    @property
    def stops_term(self) -> Term:
        return self._plain.space.term(self.rule.condition, Sense.POSSIBLE)

    @property
    def stops(self) -> Condition:
        return self._plain.term(self.stops_term)

    @property
    def passes(self) -> Condition:
        """The rows that it does not stop."""
        return self._plain.of(self.rule.condition, negated=True)

    @property
    def blank_sources(self) -> tuple[str, ...]:
        """If it leaves a row undecided and one of these names is missing, the decision counts as withheld."""
        return self._plain.space.blank_sources_of(test.name for test in tests(self.rule.condition))


def conflicts(clauses: Sequence[Clause], overlaps: Overlaps, most: int) -> dict[Clause, list[Clause]] | None:
    """For each clause, those that may fire with it and disagree. None if that is over `most` pairs."""
    concluding: dict[Value | Computed, Bitset] = {}
    for position, clause in enumerate(clauses):
        concluding[clause.conclusion] = concluding.get(clause.conclusion, 0) | 1 << position
    boxes = overlaps.boxes([clause.rule.condition for clause in clauses])
    near = (
        (clauses[earlier], clause)
        for position, clause in enumerate(clauses)
        for earlier in boxes.meeting(
            clause.fires_term.box, bit_range(0, position) & ~concluding[clause.conclusion]
        )
    )
    pairs = list(islice(near, MOST_PAIRS + 1))
    if len(pairs) > MOST_PAIRS:
        return None
    found: dict[Clause, list[Clause]] = {clause: [] for clause in clauses}
    meeting = (pair for pair in pairs if overlaps.possible(*(each.fires_term for each in pair)))
    for number, (first, second) in enumerate(meeting, 1):
        if number > most:
            return None
        found[first].append(second)
        found[second].append(first)
    return found
