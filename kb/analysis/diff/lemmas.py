"""Shortcuts for comparing two versions of a decision: wherever their parts act alike, they decide alike.

The solver could find this out for itself only route by route, or vote by vote.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from fractions import Fraction
from itertools import takewhile
from typing import NamedTuple, assert_never

from kb.analysis.prover.circuit import NO, YES, Literal
from kb.analysis.prover.policies import (
    FirstVerdict,
    ListVerdict,
    TotalVerdict,
    TreeVerdict,
    UniqueVerdict,
    Verdict,
    VoteVerdict,
)
from kb.analysis.prover.policies.tree import Branch
from kb.engine.policies.vote import Ballots

_DIGITS = 12  # weights and shares that agree to so many are far closer than the engine's margin for a tie


def add_lemmas(old: Verdict, new: Verdict) -> Literal:
    """Tells the solver where the two agree. The result holds wherever two TREE blends might not."""
    if old.decision.classes != new.decision.classes:  # ties would go differently
        return YES
    match old:
        case TreeVerdict():
            if isinstance(new, TreeVerdict):
                return _link_trees(old, new)
        case VoteVerdict():
            if isinstance(new, VoteVerdict):
                _agree_unless(old, new, _ballots_may_differ(old, new))
        case FirstVerdict():
            if isinstance(new, FirstVerdict):
                _link_orders(old, new)
        case UniqueVerdict() | ListVerdict() | TotalVerdict():  # their gates are simple enough
            pass
        case _:
            assert_never(old)
    return YES


def unshared(old: Sequence[object], new: Sequence[object]) -> tuple[range, range]:
    """The indices into each that are left without the start and the end that the two share."""

    def shared(pairs: Iterable[tuple[object, object]]) -> int:
        return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))

    start = shared(zip(old, new, strict=False))
    end = shared(zip(reversed(old[start:]), reversed(new[start:]), strict=False))
    return range(start, len(old) - end), range(start, len(new) - end)


def _link_orders(old: FirstVerdict, new: FirstVerdict) -> None:
    ranked = [
        [(each.fires[at], each.decision.rules[at].conclusion) for at in each.judge.ranked]
        for each in (old, new)
    ]
    edited = [
        rules[at][0] for rules, indices in zip(ranked, unshared(*ranked), strict=True) for at in indices
    ]
    _agree_unless(old, new, old.circuit.any(edited))


def _agree_unless(old: Verdict, new: Verdict, may_differ: Literal) -> None:
    before, after = old.by_rules(), new.by_rules()
    for value in before | after:
        one, other = before.get(value, NO), after.get(value, NO)
        old.circuit.require([may_differ, -one, other])
        old.circuit.require([may_differ, one, -other])


def _ballots_may_differ(old: VoteVerdict, new: VoteVerdict) -> Literal:
    """Holds wherever the rules that fire in the two versions might not cast the same ballots."""
    same_kind = old.decision.traits.scorecard == new.decision.traits.scorecard
    if not same_kind or _head_starts(old.judge.ballots) != _head_starts(new.judge.ballots):
        return YES
    # For each ballot, the rules that cast it in one version only.
    removed: dict[Hashable, list[Literal]] = defaultdict(list)
    added: dict[Hashable, list[Literal]] = defaultdict(list)
    for ballot, fires in _voters(old):
        removed[ballot].append(fires)
    for ballot, fires in _voters(new):
        if fires in removed[ballot]:
            removed[ballot].remove(fires)
        else:
            added[ballot].append(fires)
    circuit, cases = old.circuit, []
    for ballot, gone in removed.items():  # which has every ballot by now
        cases.append(circuit.differ(circuit.any(gone), circuit.any(added[ballot])))
        cases += [circuit.several(gone), circuit.several(added[ballot])]
    return circuit.any(cases)


def _head_starts(ballots: Ballots) -> list[Fraction]:
    """What each class starts with, compared with the first."""
    return [Fraction(start - ballots.start[0], ballots.scale) for start in ballots.start]


def _voters(verdict: VoteVerdict) -> Iterator[tuple[Hashable, Literal]]:
    """For each rule, its ballot in a form that two versions can compare, and that it fires."""
    ballots = verdict.judge.ballots
    for fires, concluded, votes in zip(verdict.fires, ballots.concluded, ballots.votes, strict=True):
        amounts = frozenset((rank, Fraction(amount, ballots.scale)) for rank, amount in votes)
        yield (concluded, amounts), fires


def _link_trees(old: TreeVerdict, new: TreeVerdict) -> Literal:
    if NO in (old.blended, new.blended):
        return YES
    may_differ = _Trees(old, new).may_differ(old.root, new.root)
    for name in old.decision.classes:
        same_blend = [-old.blend.equals(name), new.blend.equals(name)]
        old.circuit.require([-old.blended, -new.blended, may_differ, *same_blend])
    return may_differ


class _Counterparts(NamedTuple):
    """Branches of an old and a new fork that play the same part."""

    old: list[Branch]
    new: list[Branch]

    def weigh_alike(self, scale: float) -> bool:
        return math.isclose(scale * _weight(self.old), _weight(self.new), rel_tol=10**-_DIGITS)


class _Trees:
    """Walks down two trees side by side."""

    def __init__(self, old: TreeVerdict, new: TreeVerdict) -> None:
        self.circuit = old.circuit
        # For each branch, the shares that all its leaves give; None if they give different ones.
        self._common_shares: dict[Branch, Hashable | None] = {}
        self._survey(old.root)
        self._survey(new.root)

    def _survey(self, branch: Branch) -> Hashable | None:
        common: Hashable | None
        if branch.is_leaf:
            common = tuple((value, f"{share:.{_DIGITS}g}") for value, share in branch.shares)
        else:
            below = {self._survey(child) for child in branch.below}
            common = below.pop() if len(below) == 1 else None
        self._common_shares[branch] = common
        return common

    def may_differ(self, old: Branch, new: Branch) -> Literal:
        """Holds wherever a row that comes to both branches might get two different blends from them."""
        circuit, shares = self.circuit, self._common_shares[old]
        if old.signature == new.signature:
            return NO
        if shares is not None and shares == self._common_shares[new]:
            return circuit.any([*self._gaps(old), *self._gaps(new)])
        if not old.below or not new.below:
            return YES
        pairs = list(self._counterparts(old.below, new.below))
        scale = _common_scale(old, new, pairs)
        cases, taken, reweighed = [], [], []
        for pair in pairs:
            old_taken, new_taken = self._any_taken(pair.old), self._any_taken(pair.new)
            taken.append(old_taken)
            cases.append(circuit.differ(old_taken, new_taken))
            if len(pair.old) == len(pair.new) == 1:
                cases.append(circuit.all([old_taken, self.may_differ(pair.old[0], pair.new[0])]))
            else:
                cases += [gap for branch in (*pair.old, *pair.new) for gap in self._gaps(branch)]
            reweighed.append(self._may_weigh_otherwise(pair, scale))
        # Weights matter where the row is split, and only then.
        cases.append(circuit.all([circuit.several(taken), circuit.any(reweighed)]))
        return circuit.any(cases)

    def _any_taken(self, branches: list[Branch]) -> Literal:
        return self.circuit.any([branch.taken for branch in branches])

    def _may_weigh_otherwise(self, pair: _Counterparts, scale: float) -> Literal:
        old, new = (sorted((branch.taken, branch.weight) for branch in side) for side in pair)
        if old == new and scale == 1:
            return NO
        circuit, taken = self.circuit, [branch.taken for branch in (*pair.old, *pair.new)]
        some_taken = circuit.any(taken)
        if not pair.weigh_alike(scale):
            return some_taken
        return circuit.all([some_taken, -circuit.all(taken)])

    def _counterparts(self, old: list[Branch], new: list[Branch]) -> Iterator[_Counterparts]:
        """Branches whose leaves all give the same go together; others pair by condition, then by order."""
        groups: dict[Hashable, _Counterparts] = defaultdict(lambda: _Counterparts([], []))
        for branch in old:
            groups[self._common_shares[branch] or branch.true].old.append(branch)
        for branch in new:
            groups[self._common_shares[branch] or branch.true].new.append(branch)
        spare = _Counterparts([], [])
        for key, group in groups.items():
            by_shares = isinstance(key, tuple)
            if by_shares or len(group.old) == len(group.new) == 1:
                yield group
            else:
                spare.old.extend(group.old)
                spare.new.extend(group.new)
        for at in range(max(len(spare.old), len(spare.new))):
            yield _Counterparts(spare.old[at : at + 1], spare.new[at : at + 1])

    def _gaps(self, branch: Branch) -> Iterator[Literal]:
        """For each fork from here down, that a row gets there and no branch takes it."""
        if not branch.is_leaf:
            yield self.circuit.all([branch.reached, *(-child.taken for child in branch.below)])
        for child in branch.below:
            yield from self._gaps(child)


def _weight(branches: list[Branch]) -> float:
    return sum(branch.weight for branch in branches)


def _common_scale(old: Branch, new: Branch, pairs: list[_Counterparts]) -> float:
    """The factor by which all of a fork's weights have grown, which changes no blend; 1 if there is none."""
    before, after = _weight(old.below), _weight(new.below)
    scale = after / before if before and after else 1.0
    return scale if all(pair.weigh_alike(scale) for pair in pairs) else 1.0
