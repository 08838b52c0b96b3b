"""Proposes a better place for each threshold."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from kb.arrays import Floats
from kb.editing.suggest.proposal import Allowed, Proposal, Search
from kb.editing.threshold_search import CutSearch
from kb.editing.thresholds import Span, Threshold, movable_thresholds
from kb.engine.columns import Integers
from kb.model import FALSE, TRUE, Condition, Role, Test, map_tests, tests


def moves(search: Search) -> Iterator[Proposal]:
    @cache
    def ranked(name: str) -> tuple[Floats, Integers]:
        return np.unique(search.firing.columns[name].floats(), return_inverse=True)

    for threshold in movable_thresholds(search.decision, search.file):
        paths = [(*threshold.path, at) for at in threshold.statements]
        site = search.site
        under_else = site and site.item.role is Role.ELSE and site.level.path == threshold.path
        if search.on in (None, threshold.name) and (under_else or any(map(search.includes, paths))):
            room = threshold.room(search.file)
            places = (
                _best_place(search, threshold, room, *ranked(threshold.name), up) for up in (False, True)
            )
            gain, cut = max(places)
            if gain > 0:
                yield _move(search, threshold, cut, gain)


def _best_place(
    search: Search, threshold: Threshold, room: Span, levels: Floats, ranks: Integers, upwards: bool
) -> tuple[float, float]:
    """The gain and the cut of the best move in one direction."""
    level = search.firing.sites[*threshold.path, threshold.statements[0]].level

    def passed(test: Test) -> Condition:
        """As it is once the cut has passed every value."""
        if not threshold.is_made_by(test):
            return test
        return TRUE if test.is_upper_bound == upwards else FALSE

    conditions = {at: map_tests(level.body[at].condition, passed) for at in threshold.statements}
    gains = search.gains(level, conditions)
    by_level = np.bincount(ranks[gains.rows], gains.amounts, len(levels))
    first, stop = np.searchsorted(levels, room, "right")
    stop = min(stop, np.searchsorted(levels, math.inf))  # blanks come last
    steps = (first + np.flatnonzero(by_level[first:stop]))[:: 1 if upwards else -1]
    if not len(steps):
        return 0, threshold.cut
    totals = by_level[steps].cumsum()
    best = int(totals.argmax())
    if best + 1 < len(steps):  # the cut goes midway to the next row that cares
        beyond = steps[best + 1]
    else:
        end = room.high if upwards else room.low
        if search.decision.traits.exclusive and math.isfinite(end):
            return float(totals[best]), end  # it meets its neighbour, and leaves neither gap nor overlap
        beyond = steps[best] + (1 if upwards else -1)
        if not first <= beyond < stop:
            return 0, threshold.cut  # that is to drop the test, or the rule
    below, above = sorted(levels[[steps[best], beyond]].tolist())
    return float(totals[best]), threshold.cut_between(below, above)


def _move(search: Search, threshold: Threshold, cut: float, gain: float) -> Proposal:
    site = search.firing.sites[*threshold.path, threshold.statements[0]]
    old = next(filter(threshold.is_made_by, tests(site.item.condition)))
    new = threshold.moved_test(old, cut)

    def restrained(allowed: Allowed) -> Proposal | None:
        rows = search.found.take(search.searched)
        columns = rows.run(search.file, voters=False).columns
        limit = CutSearch(search.file, rows, threshold, columns, allowed).best_allowed_cut()
        return None if limit == threshold.cut else _move(search, threshold, limit, gain)

    summary = f"In {site.title}, move {search.spell(old)} to {search.spell(new)}"
    decision = threshold.moved(search.file, cut).decisions[threshold.decision]
    return Proposal("move-threshold", site.title, summary, decision, gain, restrained=restrained)
