"""Moves each threshold to where it fits the rows best, one at a time, keeping the shape of the rules.

With all else fixed, a row has just two possible losses: one with the threshold below its value, and one with
it above. Two runs of the engine give both, under any policy, and a running sum finds the best place.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from kb.arrays import Flags, Floats
from kb.editing.labels import Labelled
from kb.editing.thresholds import Span, Threshold, cut_of, movable_thresholds, thresholds_in
from kb.engine.columns import Column
from kb.engine.index import Index
from kb.engine.matching import Matcher
from kb.engine.terms import Sense, Space
from kb.learners.thresholds import readable_threshold
from kb.model import RuleFile, tests
from kb.progress import progress

_MOST_PASSES = 5
_EDGE = 0.02  # the share of a gap between two rows that counts as its edge
_TIE = 1e-9  # losses this close, relatively, are equal


def tuned_thresholds(file: RuleFile, rows: Labelled, allowed: Callable[[RuleFile], bool]) -> RuleFile:
    """Each move is the best of those that leave a file which is `allowed`."""
    thresholds = list(movable_thresholds(file.decisions[rows.decision_name], file))
    columns = rows.run(file, voters=False).columns
    for number in range(1, _MOST_PASSES + 1):
        before = file
        with progress(f"tuning, pass {number}", len(thresholds), "thresholds") as advance:
            for at, threshold in enumerate(thresholds):
                cut = CutSearch(file, rows, threshold, columns, allowed).best_allowed_cut()
                if cut != threshold.cut:
                    file = threshold.moved(file, cut)
                    thresholds[at] = replace(threshold, cut=cut)
                advance(1)
        if file is before:
            break
    return file


@dataclass(frozen=True)
class CutSearch:
    """The search for one threshold's place."""

    file: RuleFile
    rows: Labelled
    threshold: Threshold
    columns: Mapping[str, Column]  # of these rows, for each name that the decision tests
    allowed: Callable[[RuleFile], bool]

    @cached_property
    def values(self) -> Floats:
        return self.columns[self.threshold.name].floats()

    @cached_property
    def _in_scope(self) -> Flags:
        """The rows whose loss may depend on the cut. Deep in a tree they are few."""
        scope = self.threshold.scope(self.file)
        space = Space({test.name: self.file.domains[test.name] for test in tests(scope)}, [scope])
        matcher = Matcher(Index([space.term(scope, Sense.SHARED)]), space, self.columns, len(self.values))
        return np.concatenate([truths[:, 0] for _, truths in matcher.truths()])

    def best_allowed_cut(self) -> float:
        """The best cut is tried first. While that is not allowed, the span shrinks to what is."""
        present, span = self.threshold.cut, self.threshold.room(self.file)
        limits: list[float] = []
        while (cut := self._best_cut(span)) != present and not self._allows(cut):
            limits += self._furthest_allowed(cut)
            span = Span(limits[-1], span.high) if cut < present else Span(span.low, limits[-1])
        if not limits:
            return cut
        # Of those that fit equally well, the present cut comes first, and then the one of fewest digits.
        spell = self.threshold.domain.spell
        by_digits = sorted([*reversed(limits), cut], key=lambda each: len(spell(each)))
        by_loss = sorted([present, *by_digits], key=lambda each: self.rows.total_loss(self._at(each)))
        return next(each for each in by_loss if each == present or self._allows(each))

    def _at(self, cut: float) -> RuleFile:
        return self.threshold.moved(self.file, cut)

    def _allows(self, cut: float) -> bool:
        return self.allowed(self._at(cut))

    def _best_cut(self, span: Span) -> float:
        """The present cut, unless one within the span is strictly better."""
        present, whole, values = self.threshold.cut, self.threshold.domain.whole, self.values
        below_end = values <= span.high if whole else values < span.high
        affected = (values > span.low) & below_end & np.isfinite(values)
        levels, affected = np.unique(values[affected]), affected & self._in_scope
        if len(levels) < 2 or not affected.any():
            return present
        rows, ranks = self.rows.take(affected), np.searchsorted(levels, values[affected])
        least, most = float(levels[0]), float(levels[-1])
        under_all = math.ceil(least) - 1 if whole else math.nextafter(least, span.low)
        over_all = math.ceil(most) if whole else math.nextafter(most, span.high)
        if_above_cut, if_below_cut = rows.losses(self._at(under_all)), rows.losses(self._at(over_all))
        # losses[i] is the loss with the cut in gap i, which is just above levels[i].
        losses = (
            if_above_cut.sum() + np.bincount(ranks, if_below_cut - if_above_cut, len(levels)).cumsum()[:-1]
        )
        margin = _TIE * (1 + losses.min())

        present_gap = int(np.searchsorted(levels, present, "right")) - 1
        on_a_level = not whole and present in levels  # `<` and `<=` differ there
        in_a_gap = 0 <= present_gap < len(losses) and not on_a_level
        to_beat = (losses[present_gap] if in_a_gap else rows.total_loss(self.file)) - margin
        if losses.min() >= to_beat:
            return present
        best_gaps = np.flatnonzero(losses <= losses.min() + margin)
        gap = best_gaps[np.abs(best_gaps - present_gap).argmin()]
        cut = self.threshold.cut_between(float(levels[gap]), float(levels[gap + 1]))
        confirmed = rows.total_loss(self._at(cut)) < to_beat
        return cut if confirmed and span.low < cut < span.high else present

    def _furthest_allowed(self, goal: float) -> list[float]:
        """The last allowed cut on the way to `goal`, after two nearer ones that may fit as well, rounder.

        An input that breaks an EXPECT once the threshold has passed it goes on doing so further out. So the
        allowed cuts form a range around the present one, and bisection finds where that ends.
        """
        cuts = [self.threshold.cut, *self._cuts_towards(goal)]
        first_refused = bisect_left(cuts, True, lo=1, key=lambda cut: not self._allows(cut))
        allowed = cuts[:first_refused]
        limit = allowed[-1]
        low, high = sorted((self.threshold.cut, limit))
        passed = self.values[(low < self.values) & (self.values < high)].tolist()
        last_row = min(passed, key=lambda value: abs(value - limit), default=self.threshold.cut)
        rounder = readable_threshold(min(last_row, limit), max(last_row, limit), self.threshold.domain)
        return [*allowed[-2:-1], rounder, limit] if len(allowed) > 1 else allowed

    def _cuts_towards(self, goal: float) -> list[float]:
        """The cuts worth trying on the way there: on and between the rows, and at the file's constants."""
        threshold, values, whole = self.threshold, self.values, self.threshold.domain.whole
        low, high = sorted((threshold.cut, goal))
        levels = np.unique(values[(low < values) & (values < high)]).tolist()
        cuts: set[float] = set()
        for below, above in pairwise([low, *levels, high]):
            edge = (above - below) * _EDGE  # a limit that comes through a LET can lie anywhere in the gap
            parts = (below, below + edge), (below, above), (above - edge, above)
            cuts.update(readable_threshold(start, end, threshold.domain) for start, end in parts)
        cuts.update(map(math.floor, levels) if whole else levels)
        conditions = [*self.file.conditions, *(trend.when for trend in self.file.trends)]
        conditions += [part for expect in self.file.expectations for part in (expect.when, expect.conclusion)]
        bounds = (test for condition in conditions for test in thresholds_in(condition))
        cuts.update(cut_of(test, threshold.domain) for test in bounds if test.name == threshold.name)
        return sorted((cut for cut in cuts if low < cut < high), reverse=goal < threshold.cut)
