"""How a decision with two classes ranks the rows. Rows with the same outcome are taken together."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from kb.arrays import Floats
from kb.evaluation.events import Events
from kb.evaluation.statistics import area_under_curve
from kb.workbench.trial import Trial


class Ranking(NamedTuple):
    """The arrays have an entry for each outcome with each of the two true classes."""

    events: Events
    probabilities: Floats  # of the positive class; NaN without a decision
    points: dict[float, float]  # on a scorecard, by probability

    @classmethod
    def of(cls, trial: Trial, positive: str | None) -> Ranking | None:
        """None unless rows of both classes are labelled. By default the positive class is the rarer."""
        classes, decided = trial.decision.classes, trial.decided[trial.decision.name]
        if trial.actual is None or len(classes) != 2:
            return None
        known = trial.actual >= 0
        pairs = decided.numbers[known].astype(np.intp) * 2 + trial.actual[known].astype(np.intp)
        weights = np.bincount(pairs, minlength=2 * len(decided.outcomes)).astype(np.float64)
        if not (weights[::2].any() and weights[1::2].any()):
            return None
        actual = np.arange(len(weights)) % 2
        events = Events.of(actual, classes, 2, weights, positive if positive in classes else None)
        rank = classes.index(events.name)
        shares = [each.shares[rank] if each.shares else np.nan for each in decided.outcomes]
        pairs_of_scores = zip(shares, decided.outcomes, strict=True)
        points = {share: each.points for share, each in pairs_of_scores if each.points is not None}
        return cls(events, np.repeat(shares, 2), points)

    @property
    def graded(self) -> bool:
        """Whether there is more to it than yes and no."""
        return bool(((self.probabilities > 0) & (self.probabilities < 1) & (self.events.weights > 0)).any())

    @property
    def auc(self) -> float | None:
        used = (self.events.weights > 0) & ~np.isnan(self.probabilities)
        return area_under_curve(
            self.events.positive[used], self.probabilities[used], self.events.weights[used]
        )
