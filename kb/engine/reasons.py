"""`risk.reasons`: the wording of what decided, or on a scorecard of the inputs that lost most points."""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from kb.engine.bitsets import bits_of, has_bit
from kb.engine.outcome import Listed, Outcome, Parts, listed_fact
from kb.engine.policies import Judge, VoteJudge
from kb.engine.spans import inhabited
from kb.engine.terms import Term
from kb.model import Computed, Condition, Function, Role, Rule, Value, all_of, conjuncts, tests

MOST_REASONS = 4  # for a scorecard
_MOST_CACHED = 20_000  # outcomes


class Account(NamedTuple):
    """The points that one name can lose for the first class, in the units of `Ballots`."""

    name: str
    start: int  # the loss is this, plus each charge whose condition is true
    charges: list[tuple[Condition, int]]
    wordings: list[tuple[Condition, str]]  # of its rules; the first whose condition is true speaks for it
    usual_wording: str  # where none is


def accounts(judge: VoteJudge) -> list[Account]:
    """One for each name that a scorecard tests.

    The rules about that name alone lose what they fall short of their best total. A rule about several names
    that gives points loses them for each name whose tests fail; one that takes points, for all of its names.
    """
    decision, ballots = judge.decision, judge.ballots
    about: dict[str, list[int]] = {name: [] for name in decision.names}
    names = [dict.fromkeys(test.name for test in tests(rule.condition)) for rule in decision.rules]
    for position, tested in enumerate(names):
        for name in tested:
            about[name].append(position)
    gains = [sum(amount if number == 0 else -amount for number, amount in each) for each in ballots.votes]
    found = []
    for name, positions in about.items():
        alone = [(decision.rules[each].condition, gains[each]) for each in positions if len(names[each]) == 1]
        start, charges = _best(judge, name, alone), [(condition, -gain) for condition, gain in alone]
        for position in (each for each in positions if len(names[each]) > 1):
            condition, gain = decision.rules[position].condition, gains[position]
            if gain > 0:
                start += gain
                condition = all_of(
                    part for part in conjuncts(condition) if any(t.name == name for t in tests(part))
                )
            charges.append((condition, -gain))
        rules = [decision.rules[position] for position in positions]
        wordings = [(rule.condition, rule.because) for rule in rules if rule.because is not None]
        found.append(
            Account(name, start, charges, wordings, wordings[0][1] if wordings else f"Points lost on {name}")
        )
    return found


def _best(judge: VoteJudge, name: str, gains: list[tuple[Condition, int]]) -> int:
    cells = judge.space.cells[name]
    masks = [(judge.space.term(condition).box[name], gain) for condition, gain in gains]
    possible = bits_of(inhabited(cells, cells.domain))
    return max((sum(gain for mask, gain in masks if has_bit(mask, cell)) for cell in possible), default=0)


class Reasoner:
    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        traits = judge.decision.traits
        # Where rules compete, those that concluded something else did not decide.
        self.competing = traits.combines in (Function.MIN, Function.MAX) or not (
            traits.collects or judge.decision.domain.numeric
        )
        self._known: dict[tuple[Parts, Value], Listed] = {}

    def by_points(self, outcome: Outcome) -> bool:
        """Whether its reasons are the points that the record lost."""
        if outcome.fact is None or not self.judge.decision.traits.scorecard:
            return False
        return not (outcome.parts and self.judge.written[outcome.parts[0][0]].role is Role.OVERRIDE)

    def reasons(
        self, outcome: Outcome, cells: Mapping[str, int], facts: Mapping[str, Value | None]
    ) -> Listed | None:
        """Each wording once. None where there is no decision."""
        if outcome.fact is None:
            return None
        if (known := self._known.get((outcome.parts, outcome.fact))) is not None:
            return known
        if self.by_points(outcome):
            return listed_fact(list(dict.fromkeys(self._by_loss(cells)))[:MOST_REASONS])
        decision = self.judge.decision
        rules = [decision.written_out[place] for place, _ in outcome.parts]
        if self.competing:
            rules = [rule for rule in rules if _concluded(rule, facts) == outcome.fact or rule.from_model]
        found = listed_fact(dict.fromkeys(rule.because for rule in rules if rule.because is not None))
        if not decision.computed and len(self._known) < _MOST_CACHED:
            self._known[outcome.parts, outcome.fact] = found
        return found

    def _by_loss(self, cells: Mapping[str, int]) -> list[str]:
        """The wordings of the names that lost points: the most first, and then in file order."""
        losses = []
        for account, charges, wordings in self.accounts:
            loss = account.start + sum(amount for term, amount in charges if term.holds(cells))
            if loss > 0:
                losses.append(
                    (
                        loss,
                        next((text for term, text in wordings if term.holds(cells)), account.usual_wording),
                    )
                )
        return [text for _, text in sorted(losses, key=lambda pair: -pair[0])]

    @cached_property
    def accounts(self) -> list[tuple[Account, list[tuple[Term, int]], list[tuple[Term, str]]]]:
        assert isinstance(self.judge, VoteJudge)
        term = self.judge.space.term
        return [
            (
                each,
                [(term(c), amount) for c, amount in each.charges],
                [(term(c), text) for c, text in each.wordings],
            )
            for each in accounts(self.judge)
        ]


def _concluded(rule: Rule, facts: Mapping[str, Value | None]) -> object:
    return facts[rule.conclusion.name] if isinstance(rule.conclusion, Computed) else rule.conclusion
