"""AQ's search for one rule: the star of a seed."""

import math
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

import numpy as np

from kb.arrays import Floats
from kb.learners.aq.extension import NEGATIVES, POSITIVES, Inputs, distances_from, extend_against, selector_in
from kb.learners.aq.steps import AQSteps, Offer
from kb.learners.covering.rows import Rows, covered
from kb.learners.covering.selectors import CodedRule, Complex, tightened
from kb.learners.dataset import Dataset
from kb.learners.jit import as_limit
from kb.learners.options import AQOptions


class _Member(NamedTuple):
    """A complex of the star, the rows that it covers, and its negative that is nearest the seed."""

    selectors: Complex
    positives: Rows
    negatives: Rows
    nearest: int
    nearest_distance: float


class _Offer(NamedTuple):
    """A member with one more selector, or as it is, and the weights that it covers.

    Most offers are turned down, so their selectors and rows are worked out only on demand.
    """

    positives: float
    negatives: float
    member: _Member
    added: list[float] | None = None  # a line from `extend_against`

    @property
    def selectors(self) -> Complex:
        if self.added is None:
            return self.member.selectors
        return *self.member.selectors, selector_in(self.added)


class StarSearch:
    """Finds rules for one class."""

    def __init__(
        self, data: Dataset, options: AQOptions, label: int, random: Random, steps: AQSteps | None
    ) -> None:
        self.data, self.label, self.random, self.steps = data, label, random, steps
        self.inputs = Inputs(data.codes, data.sizes, data.ordered, data.weights)
        self.negatives = np.flatnonzero(data.y != label)
        self.max_star, self.max_conditions = options.max_star, as_limit(options.max_rule_conditions)

    def best_rule(self, positives: Rows) -> CodedRule:
        """Narrows the star of a random seed against one negative after another, and returns its best rule.

        A complex is finished once it covers no negative or may grow no longer. The best has the most
        positives less negatives.
        """
        seed = int(positives[int(self.random.random() * len(positives))])
        if self.steps:
            self.steps.seed_chosen(seed)
        distances = distances_from(self.inputs, seed)
        negatives = self.negatives[distances[self.negatives] > 0]  # no selector parts the seed from its equal
        if not len(negatives):
            return CodedRule((), self.label)
        all_positives = float(self.data.weights[positives].sum())
        all_negatives = float(self.data.weights[negatives].sum())

        def promise(offer: _Offer) -> float:
            return offer.positives / all_positives - offer.negatives / all_negatives

        star = [_Offer(all_positives, all_negatives, _member((), positives, negatives, distances))]
        best: Complex = ()
        best_score = -math.inf
        while star:
            _, negative = min((offer.member.nearest_distance, offer.member.nearest) for offer in star)
            unfinished: dict[tuple[float, float], _Offer] = {}  # those that cover alike count once
            offers = list(self._specialised(star, seed, negative))
            for offer in offers:
                if offer.negatives > 0 and not self._is_full(offer):
                    unfinished.setdefault((offer.positives, offer.negatives), offer)
                elif offer.positives - offer.negatives > best_score:
                    best, best_score = offer.selectors, offer.positives - offer.negatives
            could_win = [offer for offer in unfinished.values() if offer.positives > best_score]
            could_win.sort(key=promise, reverse=True)
            star = [self._accepted(offer, distances) for offer in could_win[: self.max_star]]
            if self.steps and self.steps.next_round():
                weighed = [Offer(offer.selectors, offer.positives, offer.negatives) for offer in offers]
                self.steps.round(negative, weighed, [offer.selectors for offer in star], best)
        return CodedRule(best, self.label)

    def _specialised(self, star: list[_Offer], seed: int, negative: int) -> Iterator[_Offer]:
        """A member that covers the negative gives way to all its specialisations that do not."""
        for offer in star:
            member = offer.member
            if member.nearest != negative:  # the negative is the star's nearest, so this member excludes it
                yield offer
                continue
            for line in extend_against(
                self.inputs, seed, negative, member.positives, member.negatives
            ).tolist():
                yield _Offer(line[POSITIVES], line[NEGATIVES], member, line)

    def _is_full(self, offer: _Offer) -> bool:
        """Whether it has as many conditions as a rule may."""
        if len(offer.member.selectors) + 1 < self.max_conditions:
            return False
        return len(tightened(offer.selectors, self.inputs.ordered)) >= self.max_conditions

    def _accepted(self, offer: _Offer, distances: Floats) -> _Offer:
        """The offer with its selector applied to its member."""
        if offer.added is None:
            return offer
        selectors = offer.selectors
        positives = covered(self.data, selectors[-1:], offer.member.positives)
        negatives = covered(self.data, selectors[-1:], offer.member.negatives)
        return _Offer(offer.positives, offer.negatives, _member(selectors, positives, negatives, distances))


def _member(selectors: Complex, positives: Rows, negatives: Rows, distances: Floats) -> _Member:
    nearest = int(negatives[distances.take(negatives).argmin()])
    return _Member(selectors, positives, negatives, nearest, float(distances[nearest]))
