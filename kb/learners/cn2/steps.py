"""CN2's working: in each round of a search, the best rule so far and the beam."""

from collections.abc import Sequence
from typing import NamedTuple, assert_never

import numpy as np

from kb.arrays import Codes
from kb.learners.cn2 import beam
from kb.learners.covering.rows import Rows, covered
from kb.learners.covering.searches import SearchSteps
from kb.learners.covering.selectors import Complex
from kb.learners.options import CN2Options, RuleQuality
from kb.learners.steps.parts import Amount, Line, Table, Worked
from kb.learners.steps.recorder import Recorder
from kb.learners.steps.words import fraction, more, written


class Offer(NamedTuple):
    selectors: Complex
    label: int  # among the classes that the search sees
    quality: float


class CN2Steps(SearchSteps):
    def __init__(self, recorder: Recorder, options: CN2Options) -> None:
        super().__init__(recorder)
        self.introduction = (
            "Each round adds one condition, in every way, to each rule in the beam. The beam keeps the "
            f"{options.beam_width} best that could still be improved. A rule's quality is "
            f"{_quality(options.criterion)}. To be taken, it must beat the default, and its likelihood "
            "ratio, which measures how far its classes are from chance, must reach the critical value."
        )

    def must_beat(self, quality: float, critical_value: float) -> None:
        if self.showing:
            self.parts.append(
                f"The default has quality {written(quality)}. "
                f"The critical value is {written(critical_value)}."
            )

    def round(
        self,
        search: beam.Search,
        y: Codes,
        rows: Rows,
        best: Offer | None,
        best_untested: Offer | None,
        star: Sequence[Offer],
    ) -> None:
        """`best_untested` would have been the best, were there no test of significance."""
        remarks: dict[Offer, list[str]] = {}
        if best_untested and best_untested != best:
            remarks[best_untested] = ["not significant"]
        if best:
            remarks[best] = ["best so far"]
        for offer in star[: self.recorder.most]:
            remarks.setdefault(offer, []).append("beam")
        lines = [
            {**self._line(search, y, rows, offer), "remark": ", ".join(remarks[offer])}
            for offer in sorted(remarks, key=lambda offer: -offer.quality)
        ]
        self.parts += [
            f"Round {self.rounds}:" if lines else f"Round {self.rounds} finds nothing better.",
            Table("beam", lines),
            more(len(star) - self.recorder.most, "rule"),
        ]

    def _line(self, search: beam.Search, y: Codes, rows: Rows, offer: Offer) -> Line:
        inside, test = covered(self.data, offer.selectors, rows), search.significance
        counts = np.bincount(y[inside], self.data.weights[inside], len(test.table_shares)).astype(np.float64)
        cover, labels = float(counts.sum()), np.arange(len(counts))
        quality = Worked(offer.quality)
        if search.evaluator.criterion == beam.LAPLACE:
            quality = fraction(quality, counts[offer.label] + 1, cover + search.evaluator.classes)
        label = offer.label if self.label is None else self.label
        return {
            "if": self.complex(offer.selectors),
            "then": self.data.classes[label],
            "right": Amount(counts[offer.label]),
            "rows": Amount(cover),
            "quality": quality,
            "ratio": float(beam.likelihood_ratio(test, counts, cover, labels)),  # runs uncompiled
        }


def _quality(criterion: RuleQuality) -> str:
    match criterion:
        case "entropy":
            return "the entropy of its rows, with a minus sign"
        case "laplace":
            return "Laplace's estimate, (right + 1) / (rows + classes)"
        case "m-estimate":
            return "the m-estimate, (right + m x prior) / (rows + m)"
        case "wracc":
            return "its weighted relative accuracy, (right - rows x prior) / all rows in the search"
        case _:
            assert_never(criterion)
