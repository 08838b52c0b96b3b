"""RISE's search: passes that widen each rule towards the nearest row of its class."""

from typing import NamedTuple

import numpy as np

from kb.arrays import Codes, Floats
from kb.learners.covering.drafts import best_class
from kb.learners.covering.loop import warn_if_slow
from kb.learners.covering.rows import class_totals
from kb.learners.dataset import Dataset
from kb.learners.jit import lean_kernel
from kb.learners.rise.box import Box
from kb.learners.rise.distance import Space
from kb.learners.rise.steps import show_passes
from kb.learners.rise.winners import Challenger, Winners
from kb.learners.sampling import as_frequencies, merged
from kb.learners.steps.recorder import claim_recorder
from kb.progress import progress

MANY_ROWS = 10_000  # past this, it warns that it may be slow
_ROUNDING = 1e-9  # in a sum of weights
_NO_ROW = -1


class Learned(NamedTuple):
    boxes: list[Box]  # the best first
    totals: Floats  # [rule, class]: the weight that it covers
    scales: Floats  # these two are those of `Space`
    profiles: list[Floats]


class _Rule(NamedTuple):
    box: Box
    built_on: list[int]  # the row that it started as, and those that it was widened to reach
    merit: float
    nearest: int  # the nearest row of its class that it does not cover, or _NO_ROW


def generalise(data: Dataset) -> Learned:
    """The rules that win some row, once a pass no longer raises the leave-one-out accuracy."""
    data = merged(as_frequencies(data))
    warn_if_slow("rise", data.rows, MANY_ROWS, "use ripper or knn, or learn from a sample")
    space = Space(data)
    rule_set = _RuleSet(data, space)
    passes, gain = [], np.inf
    while gain > _ROUNDING:
        gain = rule_set.widen_each()
        passes.append((len(rule_set.rules), gain))

    boxes, totals = [], []
    for rule in sorted(rule_set.useful(), key=lambda rule: -rule.merit):
        box, rows = rule.box, np.flatnonzero(space.squared_distances(rule.box) == 0)
        boxes.append(box if data.costs is None else box._replace(label=best_class(data, rows, box.label)))
        totals.append(class_totals(data, rows, data.weights))
    if recorder := claim_recorder(data):
        show_passes(recorder, passes, len(boxes))
    return Learned(boxes, np.array(totals), space.scales, space.profiles)


class _RuleSet:
    """It starts with a rule for each row. A rule's number is the row that it started as."""

    def __init__(self, data: Dataset, space: Space) -> None:
        self.data, self.space, self.winners = data, space, Winners.none_yet(data)
        # A rule's merit is Laplace's accuracy to nine places. In the digits after, the commoner class wins.
        self.tie_breaks = [1e-10 * round(share, 4) for share in space.class_shares.tolist()]
        self.rules: dict[int, _Rule] = {}
        with progress("Measuring rows", data.rows, "rows") as advance:
            for row in range(data.rows):
                self.rules[row], challenger = self.rated(space.box_of(row), built_on=[row])
                self.winners.admit(challenger)
                advance(1)

    def widen_each(self) -> float:
        """Widens each rule to its nearest row, if that does no harm. Returns the weight put right in all."""
        total_gain = 0.0
        number_of = {_key(rule.box): number for number, rule in self.rules.items()}
        with progress("Widening rules", len(self.rules), "rules") as advance:
            for number, old in list(self.rules.items()):
                advance(1)
                if old.nearest == _NO_ROW:
                    continue
                wider = self.space.widened(old.box, old.nearest)
                new, challenger = self.rated(wider, built_on=[*old.built_on, old.nearest])
                gain = self.winners.gain_from(challenger)
                if gain < -_ROUNDING:
                    continue
                total_gain += gain
                self.winners.admit(challenger)
                number_of.pop(_key(old.box), None)
                first_alike = number_of.setdefault(_key(wider), number)
                if first_alike == number:
                    self.rules[number] = new
                else:
                    del self.rules[number]
                    self.winners.hand_over(number, first_alike)
        return total_gain

    def rated(self, box: Box, built_on: list[int]) -> tuple[_Rule, Challenger]:
        """The box as a rule, and as a rival for the rows.

        It may not win those that it was built on, since without them it would not be what it is. Otherwise
        each row soon has a rule of its own to guard it, and any widening passes for harmless.
        """
        distances = self.space.squared_distances(box)
        right, total, nearest = _survey(distances, self.data.y, self.data.weights, box.label)
        for row in built_on:
            distances[row] = np.inf
        laplace = (right + 1) / (total + len(self.data.classes))
        merit = round(laplace, 9) + self.tie_breaks[box.label]
        return _Rule(box, built_on, merit, nearest), Challenger(built_on[0], box.label, merit, distances)

    def useful(self) -> list[_Rule]:
        """The rules that win a row, or all of them if none does.

        A row that stands for several would have been won by its own rule, were they apart. So that rule stays
        too, if the row's winner is wrong.
        """
        repeated_and_wrong = np.flatnonzero((self.data.row_weights >= 2) & (self.winners.correct == 0))
        numbers = {*self.winners.rule.tolist(), *repeated_and_wrong.tolist()}
        useful = [rule for number, rule in self.rules.items() if number in numbers]
        return useful or list(self.rules.values())


def _key(box: Box) -> tuple[int, bytes, bytes]:
    return box.label, box.low.tobytes(), box.high.tobytes()


@lean_kernel
def _survey(distances: Floats, y: Codes, weights: Floats, label: int) -> tuple[float, float, int]:
    """The weight of the rows covered rightly, of all those covered, and the nearest row to cover next."""
    right = total = 0.0
    nearest, least = _NO_ROW, np.inf
    for row in range(len(y)):
        if distances[row] == 0:
            right += weights[row] * (y[row] == label)
            total += weights[row]
        elif distances[row] < least and y[row] == label:
            nearest, least = row, distances[row]
    return right, total, nearest
