"""VOTE, COUNTS and POINTS: every rule that fires adds to the classes, and the largest total wins.

Lists about classes go by rank.
"""

from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import final

from kb.analysis.prover.adders import Binary, at_least, plus, total
from kb.analysis.prover.arithmetic import Part
from kb.analysis.prover.circuit import NO, YES, Literal
from kb.analysis.prover.policies.base import ByPosition, Conclusions, any_by_value
from kb.analysis.prover.policies.flat import FlatVerdict
from kb.analysis.prover.steps import Curve
from kb.analysis.prover.variables import Listing, Number, exact
from kb.engine.policies import VoteJudge
from kb.engine.reasons import accounts
from kb.model.statements import SCORE_DOMAIN


@final
class VoteVerdict(FlatVerdict[VoteJudge]):
    def by_rules(self) -> Conclusions:
        return self._winner(self._leaders)

    @cached_property
    def uses_default(self) -> Literal:
        return NO if self.decision.traits.scorecard else super().uses_default

    @cached_property
    def tie(self) -> Literal:
        """That the vote is held, and several classes lead."""
        return self.circuit.all([self.passes_overrides, self.circuit.several(self._leaders)])

    def matters(self, position: int) -> list[Literal]:
        circuit, without = self.circuit, self._decision_without(position)
        same = [circuit.all([wins, without[name]]) for name, wins in self.by_rules().items()]
        return [self.decides(position), -circuit.any(same)]

    def _joint_rules(self) -> ByPosition:
        return dict(enumerate(self.fires))

    def lead(self, rank: int) -> Number:
        """On a scorecard with two classes, by how many units one leads. The first wins from 0 on."""
        return self.pool.arithmetic.total(self._lead_parts(rank, Fraction(1)), NO)

    @cached_property
    def points(self) -> Number:
        ballots = self.judge.ballots
        parts = [
            *self._lead_parts(0, Fraction(1, ballots.scale)),
            (YES, Fraction(ballots.handicap, ballots.scale)),
        ]
        return self.pool.arithmetic.total(parts, -self.to_rules)

    def _lead_parts(self, rank: int, unit: Fraction) -> list[Part]:
        """What makes up the lead of one of two classes over the other."""
        ballots = self.judge.ballots
        votes = [(YES, list(enumerate(ballots.start))), *zip(self.fires, ballots.votes, strict=True)]
        return [(each, unit * (n if at == rank else -n)) for each, amounts in votes for at, n in amounts]

    def _joint_shares(self, name: str) -> list[Part]:
        decision, ballots, arithmetic = self.decision, self.judge.ballots, self.pool.arithmetic
        rank, held = decision.rank[name], self.circuit.all([self.to_rules, -self.uses_default])
        shape = decision.policy, decision.scale, ballots.scale, ballots.handicap, rank
        if decision.traits.scorecard and len(decision.classes) == 2:

            def share_at(lead: int) -> Fraction:
                totals = (lead, 0) if rank == 0 else (0, lead)
                return exact((self.judge.shares(totals, max(totals)) or ())[rank])

            return [(held, arithmetic.result(Curve(self.lead(rank), shape, share_at), NO))]
        votes = tuple(zip(self.fires, map(tuple, ballots.votes), ballots.concluded, strict=True))
        self._free_shares[rank] = self.pool.free_number((shape, tuple(ballots.start), votes), SCORE_DOMAIN)
        return [(held, self._free_shares[rank])]

    @cached_property
    def _free_shares(self) -> dict[int, Number]:
        return {}

    def learn_route(self, cells: Mapping[str, int]) -> None:
        if self._free_shares:
            fired = self.judge.index.match(cells) >> self.judge.override_bits
            outcome = self.judge.by_rules(fired)
            otherwise = [-each if fired >> at & 1 else each for at, each in enumerate(self.fires)]
            for rank, share in self._free_shares.items():
                if outcome is not self.judge.fallback and outcome.shares:
                    self.pool.add_lemma((*otherwise, share.equals(outcome.shares[rank])))

    def reasons(self) -> Listing:
        if not self.decision.traits.scorecard:
            return super().reasons()
        true, overrides = self.encoding.true, zip(self.override_decides, self.decision.overrides, strict=True)
        items = [(decides, repr(rule.because)) for decides, rule in overrides]
        for account in accounts(self.judge):
            items.append((YES, repr((account.start, account.usual_wording))))
            items += [
                (true(condition), repr(each)) for condition, each in (*account.charges, *account.wordings)
            ]
        return Listing(self.circuit, items, self.variable.missing, opaque=True)

    def _decision_without(self, position: int) -> Conclusions:
        """For rows on which the rule fires."""
        circuit, votes = self.circuit, dict(self.judge.ballots.votes[position])
        most = max(0, *votes.values())
        # Adders cannot subtract. Giving every class what it did not get from the rule has the same effect.
        totals = [plus(circuit, old, most - votes.get(rank, 0)) for rank, old in enumerate(self._totals)]
        fires = self.fires.copy()
        fires[position] = NO
        winner = self._winner(self._leading(totals, fires))
        if self.decision.traits.scorecard:
            return winner
        return any_by_value(circuit, [*winner.items(), (self.decision.default_value, -circuit.any(fires))])

    @cached_property
    def _totals(self) -> list[Binary]:
        """Each class's sum, all raised by one amount so that none is negative."""
        circuit, ballots = self.circuit, self.judge.ballots
        starts = ballots.start.copy()
        addends: list[list[tuple[Literal, int]]] = [[] for _ in starts]
        for fires, votes in zip(self.fires, ballots.votes, strict=True):
            for rank, amount in votes:
                if amount > 0:
                    addends[rank].append((fires, amount))
                else:  # a penalty is paid in advance, and paid back when its rule does not fire
                    starts[rank] += amount
                    addends[rank].append((-fires, -amount))
        lowest = min(starts, default=0)
        pairs = zip(addends, starts, strict=True)
        return [plus(circuit, total(circuit, own), start - lowest) for own, start in pairs]

    @cached_property
    def _leaders(self) -> list[Literal]:
        return self._leading(self._totals, self.fires)

    def _leading(self, totals: list[Binary], fires: list[Literal]) -> list[Literal]:
        """For each class, that it is a candidate and no other candidate has more."""
        circuit, ranks, backers = self.circuit, range(len(totals)), self.judge.ballots.backers
        if backers is None:
            candidate = [YES] * len(totals)
        else:
            candidate = [circuit.any([fires[position] for position in positions]) for positions in backers]

        def not_beaten(rank: int, rival: int) -> Literal:
            if rank == rival or NO in (candidate[rank], candidate[rival]):
                return YES
            return circuit.any([-candidate[rival], at_least(circuit, totals[rank], totals[rival])])

        return [
            circuit.all([candidate[rank], *(not_beaten(rank, rival) for rival in ranks)]) for rank in ranks
        ]

    def _winner(self, leaders: list[Literal]) -> Conclusions:
        """A tie goes to the class declared first."""
        return dict(zip(self.decision.classes, self.circuit.firsts(leaders), strict=True))
