"""CN2's beam search for one rule."""

import math
from typing import assert_never

import numpy as np
from scipy.special import chdtri

from kb.arrays import Codes, Floats
from kb.learners.cn2 import beam
from kb.learners.cn2.beam import ANY_CLASS, TIE, Beam, Evaluator, Examples, Search, SignificanceTest, StarRows
from kb.learners.cn2.steps import CN2Steps, Offer
from kb.learners.covering.rows import Rows
from kb.learners.covering.selectors import CodedRule, Complex, Selector
from kb.learners.dataset import Dataset
from kb.learners.jit import as_limit
from kb.learners.options import CN2Options, RuleQuality

_DEFAULT_M = 8.0  # as the option's help says


class RuleSearch:
    """Finds rules for the classes `y`, whose weights in the whole table are `totals`."""

    def __init__(
        self,
        data: Dataset,
        options: CN2Options,
        y: Codes,
        totals: Floats,
        target: int,
        steps: CN2Steps | None,
    ) -> None:
        self.data, self.options, self.target, self.steps = data, options, target, steps
        self.examples = Examples(data.codes, data.sizes, data.ordered, y, data.weights)
        self.work = beam.workspace(self.examples, len(totals))
        self.table_shares = totals / totals.sum()
        self.critical_value = float(chdtri(np.count_nonzero(totals) - 1, options.alpha))

    def best_rule(self, rows: Rows, totals: Floats) -> CodedRule | None:
        """The best significant rule, if it beats a default for these rows. `totals` weighs their classes."""
        if np.count_nonzero(totals) < 2:
            return None
        search = self._search_among(totals)
        best_rule, to_beat = None, self._quality_of_default(search.evaluator, totals)
        if self.steps:
            self.steps.must_beat(to_beat, self.critical_value)
        max_conditions = as_limit(self.options.max_rule_conditions)
        lines = np.empty((1 + self.options.beam_width, beam.FIELDS))
        star: list[Complex] = [()]
        star_rows = StarRows(rows, edges=np.array([0, len(rows)]))
        while True:
            lines.fill(-math.inf)
            offers = Beam(best=lines[:1], star=lines[1:], to_beat=to_beat)
            beam.specialise(self.examples, search, star_rows, offers, self.work)
            best = offers.best[0].tolist()
            if best[beam.QUALITY] > to_beat:
                best_rule = CodedRule(_complex(star, best), int(best[beam.LABEL]))
                to_beat = best[beam.QUALITY]
            kept = offers.star.compress(offers.star[:, beam.OPTIMISTIC_QUALITY] > to_beat + TIE, axis=0)
            if self.steps and self.steps.next_round():
                untested = self._best_untested(search, star_rows, offers.to_beat)
                rivals = _offer(star, best), _offer(star, untested)
                in_beam = [offer for line in kept.tolist() if (offer := _offer(star, line))]
                self.steps.round(search, self.examples.y, rows, *rivals, in_beam)
            star = [_complex(star, line) for line in kept.tolist()]
            if not star or len(star[0]) == max_conditions:
                return best_rule
            star_rows = StarRows(*beam.rows_of(kept, star_rows, self.data.codes))

    def _best_untested(self, search: Search, star_rows: StarRows, to_beat: float) -> list[float]:
        """For the steps: the line that would be best without the test of significance."""
        search = search._replace(significance=search.significance._replace(critical_value=0.0))
        lines = np.full((2, beam.FIELDS), -math.inf)
        beam.specialise(self.examples, search, star_rows, Beam(lines[1:], lines[:1], to_beat), self.work)
        best: list[float] = lines[0].tolist()
        return best

    def _search_among(self, totals: Floats) -> Search:
        options, weight = self.options, float(totals.sum())
        shares, criterion = totals / weight, _criterion_code(options.criterion)
        prior = shares if criterion == beam.WRACC else self.table_shares  # WRAcc is the gain over a default
        evaluator = Evaluator(
            criterion,
            self.target,
            prior=prior,
            m=_DEFAULT_M if options.m is None else float(options.m),
            classes=float(len(self.data.classes)),
            uncovered=weight,
        )
        significance = SignificanceTest(self.critical_value, self.table_shares, uncovered_shares=shares)
        return Search(evaluator, significance, float(as_limit(options.min_cover)), options.cuts == "all")

    def _quality_of_default(self, evaluator: Evaluator, totals: Floats) -> float:
        label = self.target
        if label == ANY_CLASS:
            label = int((totals >= totals.max() * (1 - TIE)).argmax())  # the first of the commonest
        return float(beam.quality(evaluator, totals, evaluator.uncovered, label, label))  # runs uncompiled


def _complex(parents: list[Complex], line: list[float]) -> Complex:
    parent, column, low, high, negated = map(int, line[beam.PARENT :])
    return *parents[parent], Selector(column, low, high, bool(negated))


def _offer(parents: list[Complex], line: list[float]) -> Offer | None:
    """None for a line that is not in use."""
    if line[beam.QUALITY] == -math.inf:
        return None
    return Offer(_complex(parents, line), int(line[beam.LABEL]), line[beam.QUALITY])


def _criterion_code(criterion: RuleQuality) -> int:
    match criterion:
        case "entropy":
            return beam.ENTROPY
        case "laplace":
            return beam.LAPLACE
        case "m-estimate":
            return beam.M_ESTIMATE
        case "wracc":
            return beam.WRACC
        case _:
            assert_never(criterion)
