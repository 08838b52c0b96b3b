"""The one place where the exports learn how each policy decides."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import compress
from typing import assert_never

from kb.engine.outcome import leaf_shares
from kb.engine.policies import (
    FirstJudge,
    Judge,
    ListJudge,
    TotalJudge,
    TreeJudge,
    UniqueJudge,
    VoteJudge,
    judge_for,
)
from kb.engine.policies.base import TIE_MARGIN
from kb.engine.reasons import Account, accounts
from kb.engine.withholding import Withholding
from kb.exchange.lowering.clauses import MOST_PAIRS, Clause, Override, conflicts
from kb.exchange.lowering.form import (
    Blend,
    Candidate,
    Eligible,
    FirstHit,
    Listing,
    Lowered,
    Mean,
    OnlyHit,
    Scorecard,
    Selection,
    Tally,
    Total,
    Tree,
    Vote,
    Wording,
)
from kb.exchange.lowering.splits import Splits
from kb.exchange.lowering.withholding import Withheld
from kb.exchange.overlaps import Overlaps
from kb.exchange.plain import Plain
from kb.model import Decision, Function, Role, RuleFile, Value

_FEW_PAIRS = 200  # of clauses that may disagree; an export has a guard or a row for each


def lower(file: RuleFile, decision: Decision, plain: Plain, *, current: bool = True) -> Lowered:
    """The space of `plain` must know the decision's conditions and the file's blank sources.

    A default that asks a scoring model has no conclusion. A writer refuses it, or uses `lowering.models`.
    See `kb.exchange.embedded` for `current`.
    """
    judge = judge_for(decision, plain.space)
    clauses = [
        Override(rule, place, plain) if rule.role is Role.OVERRIDE else Clause(rule, place, plain)
        for place, rule in enumerate(decision.written_out)
    ]
    return Lowered(
        decision=decision,
        clauses=clauses,
        overrides=[clause for clause in clauses if isinstance(clause, Override)],
        withheld=Withheld(file, Withholding(judge), clauses, plain),
        selection=_selection(judge, clauses, plain, current),
        default=next((clause for clause in clauses if clause.rule.role is Role.DEFAULT), None),
        wording=_wording(decision),
        current=current,
    )


def _wording(decision: Decision) -> Wording:
    traits = decision.traits
    if traits.scorecard:
        return Wording.LOSSES
    competes = traits.combines in (Function.MIN, Function.MAX) or traits.voting
    return Wording.AGREEING if competes or (traits.shares_rows and decision.classes) else Wording.INVOLVED


def _selection(judge: Judge, clauses: Sequence[Clause], plain: Plain, current: bool) -> Selection:
    by_position = [clauses[place] for place in judge.rule_places]
    match judge:
        case FirstJudge():
            return FirstHit([by_position[position] for position in judge.ranked])
        case UniqueJudge():
            return _only_hit(judge.decision, by_position, Overlaps(plain.space), current)
        case TreeJudge():
            overlaps = Overlaps(plain.space)
            leaves = _only_hit(judge.decision, by_position, overlaps, current)
            return _tree(judge, leaves, Splits(judge, clauses, plain, overlaps, current))
        case VoteJudge():
            return _tally(judge, by_position, plain)
        case ListJudge():
            return Listing(by_position, may_be_empty=judge.decision.default is None)
        case TotalJudge():
            function, places = judge.decision.traits.combines, [*judge.always_places, *judge.rule_places]
            assert function is not None
            return Total([clauses[place] for place in sorted(places)], function)
        case _:
            assert_never(judge)


def _only_hit(decision: Decision, clauses: Sequence[Clause], overlaps: Overlaps, current: bool) -> OnlyHit:
    # Formulas with one value disagree all the same, so for them there is nothing but the pairs.
    most = len(clauses) + _FEW_PAIRS if current and not decision.computed else MOST_PAIRS
    return OnlyHit(clauses, cache(partial(conflicts, clauses, overlaps, most)))


def _tally(judge: VoteJudge, clauses: Sequence[Clause], plain: Plain) -> Tally:
    ballots, classes, traits = judge.ballots, judge.decision.classes, judge.decision.traits
    backers: list[list[Clause]]
    if ballots.backers is None:
        eligible, backers = Eligible.ANY, [[] for _ in classes]
    else:
        # Here a WEIGHT is positive and goes to the rule's own class. Counts may be zero, and go to any class.
        eligible = Eligible.POSITIVE if traits.weighted else Eligible.BACKED
        backers = [[clauses[position] for position in positions] for positions in ballots.backers]

    def evaluate(cells: Mapping[str, int]) -> Value | None:
        bits = judge.index.match(cells)
        outcome = judge.resolve_unnamed(bits)
        return None if outcome is judge.fallback or judge.by_overrides(bits) else outcome.fact

    return Tally(
        clauses=clauses,
        votes=[
            Vote(clause, classes[rank], amount)
            for clause, votes in zip(clauses, ballots.votes, strict=True)
            for rank, amount in votes
        ],
        candidates=list(map(Candidate, classes, ballots.start, backers)),
        eligible=eligible,
        scale=ballots.scale,
        largest_total=ballots.largest_total,
        scorecard=_scorecard(judge, plain) if traits.scorecard else None,
        evaluate=evaluate,
    )


def _scorecard(judge: VoteJudge, plain: Plain) -> Scorecard:
    def plain_accounts() -> list[Account]:
        return [
            each._replace(
                charges=[(plain.of(condition), amount) for condition, amount in each.charges],
                wordings=[(plain.of(condition), text) for condition, text in each.wordings],
            )
            for each in accounts(judge)
        ]

    return Scorecard(judge.decision.scale, judge.ballots.scale, judge.ballots.handicap, plain_accounts)


def _tree(judge: TreeJudge, leaves: OnlyHit, splits: Splits) -> Tree:
    def evaluate(cells: Mapping[str, int]) -> Value | None:
        fired, reached = judge.tree.descend(cells)
        if fired or not reached or judge.by_overrides(judge.index.match(cells)):
            return None
        return judge.decide(cells).fact

    return Tree(
        root=splits.root,
        definitions=splits.definitions,
        leaves=leaves,
        exclusive=splits.exclusive,
        sharing=_sharing(judge.decision, leaves.clauses) if splits.shared else None,
        evaluate=evaluate,
    )


def _sharing(decision: Decision, leaves: Sequence[Clause]) -> Blend | Mean:
    if decision.domain.numeric:
        return Mean({leaf.place: leaf.expression for leaf in leaves})
    shares: dict[str, dict[int, float]] = {name: {} for name in decision.classes}
    for leaf in leaves:
        own = leaf_shares(leaf.rule, decision)
        for name, share in compress(zip(decision.classes, own, strict=True), own):
            shares[name][leaf.place] = share
    counted = [leaf.place for leaf in leaves if leaf.rule.counts is not None]
    return Blend(shares, TIE_MARGIN, counted=None if len(counted) == len(leaves) else counted)
