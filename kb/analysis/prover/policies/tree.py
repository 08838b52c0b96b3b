"""TREE: as UNIQUE, but a row that fires no leaf is shared among the leaves that it may reach.

The route of a row is encoded exactly. The blend of the leaves that share it is a free variable, held by a few
general bounds at first, and made exact route by route as examples are run.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from heapq import heappop, heappush
from itertools import count
from typing import final

from kb.analysis.prover.arithmetic import Part
from kb.analysis.prover.circuit import NO, YES, Literal
from kb.analysis.prover.policies.base import BaseVerdict, ByPosition, Conclusions, any_by_value
from kb.analysis.prover.policies.unique import first_of_agreeing, if_they_agree
from kb.analysis.prover.variables import Category, Number, Values
from kb.engine.forks import Fork
from kb.engine.outcome import leaf_shares
from kb.engine.policies import TreeJudge
from kb.engine.terms import Sense
from kb.model import Computed, Conclusion, Domain, Kind, Value, branches, is_number
from kb.model.statements import SCORE_DOMAIN

_CLEAR_LEAD = 1e-6  # far above the engine's margin for a tie

Shares = tuple[tuple[Conclusion, float], ...]  # what a leaf gives to a blend: its classes, or its one number


@dataclass(slots=True, eq=False)
class Branch:
    """One branch of a fork, or the root."""

    target: Fork | int  # the fork that it leads to, or the place of its leaf
    weight: float
    true: Literal  # its own condition is true
    taken: Literal  # a row that comes to its fork gives it a part
    reached: Literal  # it is taken, and so is every branch above it
    fires: Literal  # its whole path is true
    below: list["Branch"] = field(default_factory=list)
    shares: Shares = ()  # of a leaf
    signature: int = 0  # equal for two branches that give every row the same blend
    _least_leads: dict[Value | None, float] = field(default_factory=dict)

    @property
    def is_leaf(self) -> bool:
        return isinstance(self.target, int)

    def leaves(self) -> Iterator["Branch"]:
        if self.is_leaf:
            yield self
        for branch in self.below:
            yield from branch.leaves()

    def least_lead(self, value: Value | None) -> float:
        """What a row that comes here adds, at the least, to the lead of a class over any other."""
        if value not in self._least_leads:
            if self.is_leaf:
                rival = max([share for other, share in self.shares if other != value], default=0.0)
                least = sum([share for own, share in self.shares if own == value]) - rival
            else:  # a row that meets a gap adds nothing
                least = min([0.0, *(branch.least_lead(value) for branch in self.below)])
            self._least_leads[value] = least
        return self._least_leads[value]


@final
class TreeVerdict(BaseVerdict[TreeJudge]):
    @cached_property
    def root(self) -> Branch:
        root = Branch(self.judge.tree, weight=1.0, true=YES, taken=YES, reached=YES, fires=YES)
        self._grow(root)
        return root

    def _grow(self, branch: Branch) -> None:
        """Fills in what lies below a branch, and its signature."""
        if isinstance(branch.target, int):
            branch.shares = self._shares(branch.target)
            is_formula = isinstance(self.judge.written[branch.target].conclusion, Computed)
            branch.signature = self.pool.signature(
                self.number_at(branch.target) if is_formula else branch.shares
            )
            return
        for child in self._children(branch, branch.target):
            self._grow(child)
            branch.below.append(child)
        children = sorted((child.taken, child.weight, child.signature) for child in branch.below)
        branch.signature = self.pool.signature(tuple(children))

    def _children(self, parent: Branch, fork: Fork) -> Iterator[Branch]:
        """Restates `Fork.route`: the true branches are open, or if there are none, the unknown ones."""
        circuit, encoding = self.circuit, self.encoding
        conditions = [condition for condition, _ in branches(fork.body)]
        trues = [encoding.true(condition) for condition in conditions]
        any_true = circuit.any(trues)
        opens = [
            circuit.choose(any_true, true, encoding.true(condition, Sense.SHARED))
            for true, condition in zip(trues, conditions, strict=True)
        ]
        # A branch that weighs nothing gets a part only if no open branch weighs anything.
        any_weighs = NO
        if not all(fork.weights):
            any_weighs = circuit.any(
                [is_open for is_open, weight in zip(opens, fork.weights, strict=True) if weight]
            )
        for target, weight, true, is_open in zip(fork.targets, fork.weights, trues, opens, strict=True):
            taken = is_open if weight else circuit.all([is_open, -any_weighs])
            reached, fires = circuit.all([parent.reached, taken]), circuit.all([parent.fires, true])
            yield Branch(target, weight, true, taken, reached, fires)

    def _shares(self, place: int) -> Shares:
        rule = self.judge.written[place]
        if self.decision.domain.numeric:
            return ((rule.conclusion, 1.0),)
        pairs = zip(self.decision.classes, leaf_shares(rule, self.decision), strict=True)
        return tuple([(name, share) for name, share in pairs if share])

    @cached_property
    def _leaves(self) -> list[Branch]:
        return list(self.root.leaves())

    @cached_property
    def fires(self) -> list[Literal]:
        return [leaf.fires for leaf in self._leaves]

    @cached_property
    def blended(self) -> Literal:
        """That no rule fires, and leaves share the row."""
        any_reached = self.circuit.any([leaf.reached for leaf in self._leaves])
        return self.circuit.all([any_reached, -self.circuit.any(self.fires)])

    @cached_property
    def covered(self) -> Literal:
        return self.circuit.any([self.blended, self.circuit.any(self.fires)])

    def _consults_unknown_rule(self) -> Literal:
        """A tree shares the row instead."""
        return NO

    @cached_property
    def averaged(self) -> Literal:
        """That the decision is a mean of several numbers, and so none of `values`."""
        if not self.decision.domain.numeric:
            return NO
        return self.circuit.all([self.passes_overrides, self.blended, self._mixed])

    def value(self, value: Value | None) -> Literal:
        variable = self.encoding.variable(self.decision.name)
        return (
            super().value(value) if self.averaged == NO or self.decision.computed else variable.equals(value)
        )

    def by_rules(self) -> Conclusions:
        return any_by_value(self.circuit, [*self._by_firing().items(), *self._by_blend().items()])

    def _by_firing(self) -> Conclusions:
        conclusions = [rule.conclusion for rule in self.decision.rules]
        return if_they_agree(
            self.circuit, any_by_value(self.circuit, zip(conclusions, self.fires, strict=True))
        )

    def _lone_rules(self) -> ByPosition:
        return first_of_agreeing(self.circuit, self.fires, self._by_firing()[None])

    def _joint_rules(self) -> ByPosition:
        return {at: self.circuit.all([self.blended, leaf.reached]) for at, leaf in enumerate(self._leaves)}

    def _joint_shares(self, name: str) -> list[Part]:
        if self.blended == NO:
            return []
        self._free_shares[name] = self.pool.free_number((self.root.signature, name), SCORE_DOMAIN)
        return [(self.circuit.all([self.to_rules, self.blended]), self._free_shares[name])]

    @cached_property
    def _free_shares(self) -> dict[str, Number]:
        return {}

    def _means(self) -> list[Part]:
        if self.averaged == NO:
            return []
        return [(self.averaged, self.pool.free_number(self.root.signature, Domain(Kind.NUMBER)))]

    def _by_blend(self) -> Conclusions:
        """The decision for a row that leaves share. For a number, only where they all agree."""
        circuit, blended = self.circuit, self.blended
        if blended == NO:
            return {}
        self.pool.has_blends = True
        if self.decision.domain.numeric:
            favoured = self._favoured
            return {value: circuit.all([blended, -self._mixed, favoured[value]]) for value in favoured}
        return {name: circuit.all([blended, self.blend.equals(name)]) for name in self.decision.classes}

    @cached_property
    def _favoured(self) -> Conclusions:
        """For each value, that a leaf which clearly favours it is reached; None stands for a close leaf."""
        return any_by_value(self.circuit, [(_favourite(leaf.shares), leaf.reached) for leaf in self._leaves])

    @cached_property
    def _mixed(self) -> Literal:
        """That the leaves reached favour different values. With formulas any two count: a mean is rounded."""
        reached = [leaf.reached for leaf in self._leaves]
        return self.circuit.several(reached if self.decision.computed else list(self._favoured.values()))

    @cached_property
    def blend(self) -> Category:
        """The class that a shared row gets."""
        circuit, classes = self.circuit, self.decision.classes
        blend = self.pool.blend(self.root.signature, classes)
        supporters: dict[Conclusion, list[Literal]] = {name: [] for name in classes}
        for leaf in self._leaves:
            for name, _ in leaf.shares:
                supporters[name].append(leaf.reached)
        for name in classes:
            # A class wins only if it gets a share, and it does win if every leaf reached favours it.
            circuit.require([-self.blended, -blend.equals(name), *supporters[name]])
            circuit.require([-self.blended, self._mixed, -self._favoured.get(name, NO), blend.equals(name)])
        return blend

    def _as_number(self, domain: Domain, values: Values) -> Number:
        if self.averaged == NO:
            return super()._as_number(domain, values)
        mean = self.pool.decided_number(domain, values, self.root.signature, self.averaged)
        # A mean is at least a leaf's value if no lower leaf is reached, and likewise from above.
        rising = sorted(filter(is_number, self._favoured))
        for numbers, bound in ((rising, mean.at_least), (rising[::-1], mean.at_most)):
            none_beyond = self.circuit.none_before([self._favoured[number] for number in numbers])
            for number, is_extreme in zip(numbers, none_beyond, strict=False):
                self.circuit.require([-self.averaged, -is_extreme, bound(number)])
        return mean

    def learn_route(self, cells: Mapping[str, int]) -> None:
        """If leaves share this row, adds the lemma that every row with its route gets the same decision."""
        fired, reached = self.judge.tree.descend(cells)
        overridden = self.judge.index.match(cells)
        if fired or overridden or not reached or self.decision.computed:
            return
        outcome = self.judge.decide(cells)
        needs_every_leaf = self.decision.domain.numeric or self._free_shares
        route = self._route(cells, winner=None if needs_every_leaf else outcome.fact)
        otherwise = [-premise for premise in (self.blended, self.passes_overrides, *route)]
        self.pool.add_lemma((*otherwise, self.value(outcome.fact)))
        for name, share in self._free_shares.items():
            self.pool.add_lemma((*otherwise, share.equals((outcome.shares or ())[self.decision.rank[name]])))

    def _route(self, cells: Mapping[str, int], winner: Value | None) -> Iterator[Literal]:
        """The branches that a row takes and leaves, fork by fork, beginning with its largest parts.

        It stops once a `winner` leads by more than the other parts could take away, wherever they went.
        """
        order = count()
        waiting, lead = [(-1.0, next(order), self.root)], self.root.least_lead(winner)
        while waiting and lead <= _CLEAR_LEAD:
            negated, _, branch = heappop(waiting)
            if isinstance(fork := branch.target, Fork):
                parts = dict(fork.route(fork.index.match(cells))[0])
                lead += negated * branch.least_lead(winner)
                for child in branch.below:
                    if part := parts.get(child.target):
                        lead -= negated * part * child.least_lead(winner)
                        heappush(waiting, (negated * part, next(order), child))
                    yield child.taken if part else -child.taken


def _favourite(shares: Shares) -> Conclusion | None:
    """The value with the largest share, if it has a clear lead."""
    (value, largest), *rest = sorted(shares, key=lambda pair: -pair[1])
    return value if not rest or largest - rest[0][1] > _CLEAR_LEAD else None
