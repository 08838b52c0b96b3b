"""VOTE, COUNTS and POINTS: every rule that fires adds to the classes, and the largest total wins."""

import math
from collections.abc import Iterable, Sequence
from decimal import Context, Decimal
from fractions import Fraction
from functools import cached_property
from typing import final

from kb.engine.bitsets import Bitset, bits_of
from kb.engine.outcome import Outcome
from kb.engine.policies.base import BaseJudge
from kb.engine.terms import Space
from kb.model import Decision, PointScale, Rule
from kb.model.decision import PLAIN_SCALE
from kb.model.number import number_of

_MOST_CACHED = 20_000  # tallies


class Ballots:
    """What each rule adds to the classes, exactly, in whole units of 1/`scale`.

    Rules go by their position in `decision.rules`, and classes by their rank. The largest total wins, so
    under a SCALE the second class starts with a `handicap`: the lead at which the odds are even.
    """

    def __init__(self, decision: Decision) -> None:
        rank = decision.rank

        def exact(rule: Rule) -> list[tuple[int, Fraction]]:
            if decision.traits.votes_with_counts:
                return [(rank[name], Fraction(repr(float(amount)))) for name, amount in rule.counts or ()]
            return [(rank[rule.value], Fraction(rule.vote))]

        votes = [exact(rule) for rule in decision.rules]
        always = [vote for rule in decision.always for vote in exact(rule)]
        self.scale = math.lcm(*(amount.denominator for each in [*votes, always] for _, amount in each))
        self.handicap = 0
        if decision.scale != PLAIN_SCALE:
            self.scale, self.handicap = _even_odds(decision.scale, self.scale)
        self.votes = [[(number, int(amount * self.scale)) for number, amount in each] for each in votes]
        self.concluded = [rank[rule.value] for rule in decision.rules]
        self.start = [0] * len(rank)
        for number, amount in always:
            self.start[number] += int(amount * self.scale)
        if self.handicap:
            self.start[1] += self.handicap
        # Who may win: for each class, the rules of which one must fire; None if it needs none.
        self.backers: list[list[int]] | None = None
        if not decision.traits.scorecard:
            self.backers = [[] for _ in rank]
            for position, number in enumerate(self.concluded):
                self.backers[number].append(position)

    @property
    def largest_total(self) -> int:
        """A bound on the size of any sum of totals."""
        return sum(map(abs, self.start)) + sum(abs(amount) for each in self.votes for _, amount in each)

    def totals(self, fired: Iterable[int]) -> list[int]:
        totals = self.start.copy()
        for position in fired:
            for number, amount in self.votes[position]:
                totals[number] += amount
        return totals

    def lead(self, totals: Sequence[int]) -> int:
        """The first class's points less the second's, without the handicap."""
        return totals[0] - totals[1] + self.handicap

    def candidates(self, fired: Iterable[int]) -> Sequence[int]:
        """The classes that may win when these rules fire."""
        if self.backers is None:
            return range(len(self.start))
        return tuple(sorted({self.concluded[position] for position in fired}))


def _even_odds(scale: PointScale, units: int) -> tuple[int, int]:
    """How many units make a point, and in those a lead that parts the winners as even odds do.

    Even odds mostly lie at an irrational lead. That is put halfway between two leads that rules can give.
    """
    points, odds, doubling = map(Fraction, scale)
    doublings = round(math.log2(odds))
    if Fraction(2) ** doublings == odds:
        even = points - doubling * doublings
        units = math.lcm(units, even.denominator)
        return units, int(even * units)
    exact = Context(prec=120)
    even = points - doubling * Fraction(exact.divide(exact.ln(scale.odds), exact.ln(Decimal(2))))
    return 2 * units, 2 * math.floor(even * units) + 1


@final
class VoteJudge(BaseJudge):
    def __init__(self, decision: Decision, space: Space) -> None:
        super().__init__(decision, space)
        self._tallies: dict[object, Outcome] = {}
        self.rule_titles = [self.titles[place] for place in self.rule_places]
        self._rule_parts = [(place, 1.0) for place in self.rule_places]

    @cached_property
    def ballots(self) -> Ballots:
        return Ballots(self.decision)

    def by_rules(self, fired: Bitset) -> Outcome:
        positions = list(bits_of(fired))
        won = self._tally(positions)
        if won is self.fallback:
            return won
        titles = tuple([self.rule_titles[position] for position in positions])
        parts = tuple([self._rule_parts[position] for position in positions])
        return Outcome(
            won.value, won.confidence, titles, won.notes, won.shares, won.fact, parts, points=won.points
        )

    def resolve_unnamed(self, bits: Bitset) -> Outcome:
        """As `resolve`, but it does not list the rules that voted, so rows with equal totals can share it."""
        return self.by_overrides(bits) or self._tally(list(bits_of(bits >> self.override_bits)))

    def _tally(self, fired: Sequence[int]) -> Outcome:
        candidates = self.ballots.candidates(fired)
        if not candidates:
            return self.fallback
        totals = tuple(self.ballots.totals(fired))
        outcome = self._tallies.get((totals, candidates))
        if outcome is None:
            best = max([totals[number] for number in candidates])
            outcome = self._won([n for n in candidates if totals[n] == best], self.shares(totals, best))
            if self.decision.traits.scorecard and len(totals) == 2:
                outcome = outcome._replace(points=number_of((self.ballots.lead(totals), self.ballots.scale)))
            if len(self._tallies) < _MOST_CACHED:
                self._tallies[totals, candidates] = outcome
        return outcome

    def shares(self, totals: Sequence[int], best: int) -> list[float] | None:
        odds: Sequence[float] = totals
        scale, units = self.decision.scale, self.ballots.scale
        if scale != PLAIN_SCALE:
            doublings = (Fraction(self.ballots.lead(totals), units) - Fraction(scale.points)) / Fraction(
                scale.doubling
            )
            odds = [float(scale.odds) * 2 ** min(float(doublings), 0), 2 ** min(-float(doublings), 0)]
        elif self.decision.traits.scorecard:
            odds = [2 ** ((total - best) / (int(scale.doubling) * units)) for total in totals]
        whole = sum(odds)
        return [each / whole for each in odds] if whole else None
