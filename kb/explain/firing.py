"""What each rule made of a record: the tests that held, and the ones that stopped it."""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple, assert_never

from kb.engine.policies import FirstJudge, ListJudge, TotalJudge, TreeJudge, UniqueJudge, VoteJudge
from kb.engine.reasons import Reasoner
from kb.engine.record import Engine, Trace
from kb.engine.terms import Sense
from kb.model import (
    Compare,
    Computed,
    Condition,
    Or,
    Role,
    Rule,
    Value,
    all_of,
    conjuncts,
    merge_bounds,
    tests,
)

_reasoner = lru_cache(maxsize=8)(Reasoner)  # making one for a scorecard takes longer than asking it


class Rival(NamedTuple):
    """A rule that speaks against the decision: it concludes something else, or takes points from it."""

    rule: Rule
    stopped_by: tuple[Condition, ...]  # its clauses that are not true; none if it fired and lost


class Firing:
    """One decision on one record."""

    def __init__(self, engine: Engine, trace: Trace, name: str) -> None:
        self.engine = engine
        self.trace = trace
        self.judge = engine.judges[name]
        self.decision = self.judge.decision
        self.outcome = trace.outcomes[name]
        self.rules = self.decision.written_out  # by place
        # The rules behind the outcome, each with its part of the row.
        self.deciding = [(self.rules[place], part) for place, part in self.outcome.parts]
        self._truths: dict[Condition, bool | None] = {}

    def truth(self, condition: Condition) -> bool | None:
        """None if it is unknown."""
        if condition not in self._truths:
            term, cells = self.engine.space.term, self.trace.cells
            if term(condition).holds(cells):
                self._truths[condition] = True
            else:
                self._truths[condition] = None if term(condition, Sense.POSSIBLE).holds(cells) else False
        return self._truths[condition]

    def clauses(self, rule: Rule) -> list[Condition]:
        """What a rule joins with AND. A path's bounds on one name are merged into one clause."""
        clauses: list[Condition] = []
        for part in conjuncts(merge_bounds([rule.condition])):
            last = clauses[-1] if clauses else None
            if isinstance(part, Compare) and isinstance(last, Compare) and last.name == part.name:
                clauses[-1] = all_of([last, part])
            else:
                clauses.append(part)
        return clauses

    def names(self, clause: Condition) -> list[str]:
        """The names that settle a clause: for a true OR, those of its first true part."""
        if isinstance(clause, Or) and self.truth(clause):
            return self.names(next(part for part in clause.parts if self.truth(part)))
        return list(dict.fromkeys(test.name for test in tests(clause)))

    @property
    def by_policy(self) -> bool:
        """Whether the policy decided, and not an OVERRIDE or the DEFAULT."""
        return all(rule.role in (Role.IF, Role.ALWAYS) for rule, _ in self.deciding)

    def concluded(self, rule: Rule) -> Value | None:
        """Its constant, or its formula's value for the record."""
        return self.trace.facts[rule.conclusion.name] if isinstance(rule.conclusion, Computed) else rule.value

    def wordings(self) -> list[str]:
        """What `.reasons` gives."""
        reasons = _reasoner(self.judge).reasons(self.outcome, self.trace.cells, self.trace.facts)
        return [] if reasons is None else list(reasons.items)

    @property
    def shared(self) -> bool:
        """Whether a tree divided the record among its leaves."""
        return (
            self.outcome.fact is not None
            and self.by_policy
            and any(not self.truth(rule.condition) for rule, _ in self.deciding)
        )

    def rivals(self) -> Iterator[Rival]:
        """In file order. Rules that took part in the decision are left out."""
        took_part = {place for place, _ in self.outcome.parts}
        for place, rule in enumerate(self.rules):
            if (
                rule.role in (Role.IF, Role.OVERRIDE)
                and place not in took_part
                and self._speaks_against(rule)
            ):
                yield Rival(rule, tuple(clause for clause in self.clauses(rule) if not self.truth(clause)))

    def _speaks_against(self, rule: Rule) -> bool:
        if self.decision.traits.collects:  # any rule would have its part
            return True
        return rule.vote <= 0 if self.concluded(rule) == self.outcome.fact else rule.vote > 0

    def tally(self) -> dict[str, float] | None:
        """Each class's total, if a vote decided."""
        match self.judge:
            case VoteJudge():
                return self._totals(self.judge) if self.by_policy and self.outcome.fact is not None else None
            case FirstJudge() | UniqueJudge() | TreeJudge() | ListJudge() | TotalJudge():
                return None
            case _:
                assert_never(self.judge)

    def _totals(self, judge: VoteJudge) -> dict[str, float]:
        positions = {place: position for position, place in enumerate(judge.rule_places)}
        totals = judge.ballots.totals([positions[place] for place, _ in self.outcome.parts])
        if judge.ballots.handicap:  # no rule gave it
            totals[1] -= judge.ballots.handicap
        pairs = zip(self.decision.classes, totals, strict=True)
        return {name: float(Fraction(total, judge.ballots.scale)) for name, total in pairs}
