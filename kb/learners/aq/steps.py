"""AQ's working: the seed, and its star against one negative after another."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kb.learners.covering.searches import SearchSteps
from kb.learners.covering.selectors import CodedRule, Complex
from kb.learners.steps.parts import Amount, Table
from kb.learners.steps.words import more
from kb.model.spelling import listed

_INTRODUCTION = (
    "The seed is an uncovered row, picked at random. Each round takes the nearest row of another class that "
    "the star still covers, and narrows the star's rules in every way that keeps the seed and excludes that "
    "row. p counts a rule's uncovered rows of the class, and n its rows of other classes. A rule is finished "
    "when n is 0, and the best has the highest p - n. The star keeps the most promising of the rest that "
    "could still beat it."
)


class Offer(NamedTuple):
    selectors: Complex
    positives: float
    negatives: float


class AQSteps(SearchSteps):
    introduction = _INTRODUCTION
    _seed = 0

    def seed_chosen(self, seed: int) -> None:
        self._seed = seed
        if self.showing:
            self.parts.append(f"Seed: {self._values(seed, range(len(self.data.inputs)))}.")

    def round(self, negative: int, offers: Sequence[Offer], star: Sequence[Complex], best: Complex) -> None:
        remarks = dict.fromkeys(star, "star") | {best: "best so far"}
        kept_first = sorted(offers, key=lambda offer: offer.selectors not in remarks)
        shown = set(kept_first[: self.recorder.most])
        lines = [
            {
                "rule": self.complex(offer.selectors),
                "p": Amount(offer.positives),
                "n": Amount(offer.negatives),
                "remark": remarks.get(offer.selectors),
            }
            for offer in offers
            if offer in shown
        ]
        differing = np.flatnonzero(self.data.codes[:, negative] != self.data.codes[:, self._seed]).tolist()
        label = self.data.classes[self.data.y[negative]]
        differences = self._values(negative, differing)
        self.parts += [
            f"Round {self.rounds}, against a row of {label} that differs by {differences}:",
            Table("star", lines),
            more(len(offers) - len(lines), "rule"),
        ]

    def sifted(self, rules: Sequence[CodedRule], kept: Sequence[CodedRule]) -> None:
        if len(kept) < len(rules):
            staying = set(kept)
            dropped = [rule for rule in rules if rule not in staying]
            self.recorder.section(
                "Dropping weak rules", "These cover fewer rows than min_cover, or more rows of another class."
            )
            lines = [{"rule": self.rule(*rule)} for rule in dropped[: self.recorder.most]]
            self.recorder.add("sifting", "", Table("dropped", lines), more(len(dropped) - len(lines), "rule"))

    def _values(self, row: int, columns: Sequence[int]) -> str:
        inputs, codes = self.data.inputs, self.data.codes[:, row]
        facts = [
            f"{inputs[column].name} = {self.recorder.value(column, codes[column])}" for column in columns
        ]
        return listed(facts, max(self.recorder.most, 2)) or "a row with no inputs"
