"""What a decision may come to in a region of its inputs, worked out without visiting the region's rows.

The judge's index has a bit for each term. Over a region, each term holds in no row, in some or in all, and
the policy turns that into the outcomes that are possible. The list may be too long, but never too short,
except under a policy that collects: of its many outcomes, only enough are given to show that they differ.
"""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import reduce
from operator import and_, or_
from typing import NamedTuple, assert_never

from kb.analysis.regions.to_condition import runs
from kb.engine.bitsets import Bitset, Mask, bit_range, bits_of, has_bit, lowest_bit
from kb.engine.outcome import Outcome
from kb.engine.policies import FirstJudge, Judge, ListJudge, TotalJudge, TreeJudge, UniqueJudge, VoteJudge
from kb.language.printer import print_expression
from kb.model import Computed, FromModel, Function, Policy, Value, is_number

Region = Mapping[str, Mask]  # for each name that the rules test, some of its cells
# Those that have every rule in their index.
IndexedJudge = FirstJudge | UniqueJudge | VoteJudge | ListJudge | TotalJudge


class Matches(NamedTuple):
    """The terms of the index that hold in some of a set of rows, and those that hold in all."""

    may: Bitset
    must: Bitset

    @property
    def unsure(self) -> Bitset:
        return self.may & ~self.must


class Possibilities(NamedTuple):
    """What is known of the decision in a region."""

    outcomes: list[Outcome]
    in_play: Bitset  # the rules and overrides that could still change it; none once it is settled
    matches: Matches


class RegionJudge:
    """Judges regions as the engine's judge does rows. `steps` counts the bitset operations spent on it."""

    def __init__(self, judge: Judge) -> None:
        self.judge = _indexed(judge)
        self.index = self.judge.index
        self.cells = judge.space.cells
        self.lookups = {lookup.name: lookup for lookup in self.index.lookups}
        self.steps = 0
        self._overrides = bit_range(0, judge.override_bits)
        self._decisive = self._decisive_bits()
        self._default_model = judge.decision.default_model
        self._rule_places = set(judge.rule_places)
        self._known_matches: dict[tuple[str, Mask], Matches] = {}

    def _decisive_bits(self) -> Bitset:
        """The bits among which the first that is set decides alone."""
        match self.judge:
            case FirstJudge():
                return self.index.own_bits
            case UniqueJudge() | VoteJudge() | ListJudge() | TotalJudge():
                return self._overrides
            case _:
                assert_never(self.judge)

    def matches(self, name: str, mask: Mask) -> Matches:
        """The terms that accept some of these cells of one name, and those that accept them all."""
        known = self._known_matches.get((name, mask))
        if known is None:
            _, edges, accepted = self.lookups[name]
            by_run = [
                terms
                for first, last in runs(mask, self.cells[name].everything)
                for terms in accepted[bisect_right(edges, first) : bisect_right(edges, last) + 1]
            ]
            self.steps += len(by_run)
            known = self._known_matches[name, mask] = Matches(reduce(or_, by_run), reduce(and_, by_run))
        return known

    def accepted_cells(self, name: str, term: int) -> Mask:
        _, edges, accepted = self.lookups[name]
        starts = [0, *edges]
        stops = [*edges, max(self.cells[name].missing + 1, starts[-1])]
        self.steps += len(edges)
        spans = zip(starts, stops, accepted, strict=True)
        return sum(bit_range(start, stop) for start, stop, terms in spans if has_bit(terms, term))

    def possibilities(self, region: Region) -> Possibilities:
        matches = self._region_matches(region)
        possible, certain = matches.may & self.index.own_bits, matches.must & self.index.own_bits
        stopping = certain & self._decisive  # no row gets past the first of these
        if stopping:
            possible &= bit_range(0, lowest_bit(stopping) + 1)
        outcomes = [self.judge.resolve(1 << bit) for bit in bits_of(possible & self._decisive)]
        if not stopping:
            outcomes += self._remaining_outcomes(certain, unsure=possible & ~certain & ~self._decisive)
        self.steps += len(region) + 2 * len(self.index.gates) + possible.bit_count()
        settled = len(set(map(self.conclusion, outcomes))) == 1
        return Possibilities(outcomes, 0 if settled else possible & ~certain, matches)

    def _region_matches(self, region: Region) -> Matches:
        """`Index.match`, for many rows at once."""
        may = must = self.index.all_bits
        for name, mask in region.items():
            some, every = self.matches(name, mask)
            may &= some
            must &= every
        for owner, alternatives in self.index.gates:
            if not may & alternatives:
                may &= ~owner
            if not must & alternatives:
                must &= ~owner
        return Matches(may, must)

    def _remaining_outcomes(self, certain: Bitset, unsure: Bitset) -> list[Outcome]:
        """The outcomes of rows that no decisive bit stops. The first is where only the certain rules fire."""
        judge = self.judge
        outcome = judge.resolve(certain)
        if not unsure:
            return [outcome]
        match judge:
            case FirstJudge():  # all its rules are decisive
                return [outcome]
            case UniqueJudge():
                if certain and not outcome.made:  # they disagree already
                    return [outcome]
                # The certain rules agree, so the first can stand for them all.
                first = 1 << lowest_bit(certain) if certain else 0
                return [outcome, *(judge.resolve(first | 1 << bit) for bit in bits_of(unsure))]
            case VoteJudge():
                rivals = self._rivals(judge, certain, unsure, outcome.fact)
                return [outcome, *(Outcome(fact=judge.decision.classes[rival]) for rival in rivals)]
            case ListJudge() | TotalJudge():
                more = [unsure, *(1 << bit for bit in bits_of(unsure))]
                self.steps += len(more) * len(outcome.parts)
                return [outcome, *(judge.resolve(certain | bits) for bits in more)]
            case _:
                assert_never(judge)

    def _rivals(
        self, judge: VoteJudge, certain: Bitset, unsure: Bitset, leading: Value | None
    ) -> Iterable[int]:
        """The classes that would beat the leading one if every unsure rule went their way."""
        ballots = judge.ballots
        fired = list(bits_of(certain >> judge.override_bits))
        may_fire = list(bits_of(unsure >> judge.override_bits))
        candidates = ballots.candidates(fired + may_fire)
        if not certain and ballots.backers is not None:  # no class is in the vote yet
            return candidates
        leader = judge.decision.rank[leading]
        totals = ballots.totals(fired)
        leads = {rival: totals[leader] - totals[rival] for rival in candidates if rival != leader}
        self.steps += len(may_fire) * len(leads)
        for position in may_fire:
            votes = dict(ballots.votes[position])
            for rival in leads:
                leads[rival] += min(0, votes.get(leader, 0) - votes.get(rival, 0))
        # A tie goes to the class declared first.
        return [rival for rival, lead in leads.items() if lead < 0 or (lead == 0 and rival < leader)]

    def most_influential(self, in_play: Bitset) -> int:
        """The bit that does most to settle the decision: the first, or in a vote the heaviest rule's."""
        judge = self.judge
        if in_play & self._overrides:
            return lowest_bit(in_play)
        match judge:
            case FirstJudge() | UniqueJudge() | ListJudge() | TotalJudge():
                return lowest_bit(in_play)
            case VoteJudge():
                votes, first_rule = judge.ballots.votes, judge.override_bits
                return max(bits_of(in_play), key=lambda bit: sum(abs(n) for _, n in votes[bit - first_rule]))
            case _:
                assert_never(judge)

    def conclusion(self, outcome: Outcome) -> Value | FromModel | None:
        """What two outcomes must share to count as the same. None is no decision."""
        if outcome is self.judge.fallback and self._default_model is not None:
            return FromModel(self._default_model)
        return self._formula_text(outcome) if outcome.pending else outcome.fact

    def _formula_text(self, outcome: Outcome) -> str:
        """What the conclusions of its rules come to, with the constants among them taken together."""
        judge, decision = self.judge, self.judge.decision
        conclusions = [judge.written[place].conclusion for place, _ in outcome.parts]
        terms = [print_expression(each.name) for each in conclusions if isinstance(each, Computed)]
        constant = tuple(
            part for part, each in zip(outcome.parts, conclusions, strict=True) if is_number(each)
        )
        if constant:
            total = judge.valued(outcome._replace(parts=constant), {}).fact
            terms.insert(0, "too much" if total is None else decision.domain.spell(total))
        function = decision.traits.combines
        if len(terms) == 1 or function is Function.ADD:
            return " + ".join(terms)
        return f"{function}({', '.join(terms)})"

    def deciding_places(self, outcomes: list[Outcome]) -> tuple[int, ...]:
        """The rules behind these outcomes; none if one is a vote or a collection of many rules."""
        places = {place for outcome in outcomes for place, _ in outcome.parts}
        traits = self.judge.decision.traits
        if (traits.voting or traits.collects) and (
            places & self._rule_places or not all(outcome.parts for outcome in outcomes)
        ):
            return ()
        return tuple(sorted(places))


def _indexed(judge: Judge) -> IndexedJudge:
    match judge:
        case FirstJudge() | UniqueJudge() | VoteJudge() | ListJudge() | TotalJudge():
            return judge
        case TreeJudge():  # without blanks it decides as UNIQUE does
            return UniqueJudge(replace(judge.decision, policy=Policy.UNIQUE), judge.space)
        case _:
            assert_never(judge)
