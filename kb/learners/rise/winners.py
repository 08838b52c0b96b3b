"""The rule that wins each training row. With that at hand, a changed rule is judged in one pass."""

from typing import NamedTuple

import numpy as np

from kb.arrays import Codes, Floats
from kb.learners.dataset import Dataset
from kb.learners.jit import lean_kernel

_NO_RULE = -1


class Challenger(NamedTuple):
    """A new or widened rule."""

    number: int
    label: int
    merit: float  # of rules equally near, the one with more wins
    distances: Floats  # to each row; inf for one that it may not win


class Winners(NamedTuple):
    """All by row."""

    y: Codes
    weights: Floats
    rule: Codes  # the winner's number
    distance: Floats
    merit: Floats
    correct: Floats  # 1 if the winner has the row's class, or else 0

    @classmethod
    def none_yet(cls, data: Dataset) -> "Winners":
        return cls(
            data.y,
            data.weights,
            rule=np.full(data.rows, _NO_RULE, dtype=np.int32),
            distance=np.full(data.rows, np.inf),
            merit=np.zeros(data.rows),
            correct=np.zeros(data.rows),
        )

    def gain_from(self, challenger: Challenger) -> float:
        """The weight of the rows that the rule would put right, less that of those it would put wrong."""
        return _contest(self, *challenger, False)

    def admit(self, challenger: Challenger) -> None:
        """Gives the rule the rows that it wins. It also keeps those that it won before it was widened."""
        _contest(self, *challenger, True)

    def hand_over(self, number: int, heir: int) -> None:
        np.putmask(self.rule, self.rule == number, heir)


@lean_kernel
def _contest(
    winners: Winners, number: int, label: int, merit: float, distances: Floats, record: bool
) -> float:
    gain = 0.0
    for row in range(len(winners.y)):
        distance = distances[row]
        if not (distance <= winners.distance[row] and distance < np.inf):
            continue
        loses_tie = distance == winners.distance[row] and merit <= winners.merit[row]
        if loses_tie and winners.rule[row] != number:
            continue
        correct = 1.0 if winners.y[row] == label else 0.0
        gain += winners.weights[row] * (correct - winners.correct[row])
        if record:
            winners.rule[row] = number
            winners.distance[row] = distance
            winners.merit[row] = merit
            winners.correct[row] = correct
    return gain
