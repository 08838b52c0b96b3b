"""The search for one conjunction, on histograms of a quadratic model of the loss.

A row whose score rises by u saves `residual * u - curvature * u * u / 2`. The *gain* of a set of rows is what
the best u saves on them, when the class's intercept is free to move too. A rule's *sign* is 1 if it speaks
for its class and -1 if against. A histogram is by [bin of any column, RESIDUAL or CURVATURE].
"""

import math
from typing import NamedTuple

import numpy as np

from kb.learners.dataset import Codes, Floats
from kb.learners.jit import inner, kernel
from kb.learners.points.binning import BINS, BLANK, Bins, BinTest, Flags, Offsets, Tests
from kb.learners.points.objective import Objective
from kb.learners.points.shape import Blocks

# As in likelihood.py and shape.py; a kernel's cache would not see a change made there.
RESIDUAL, CURVATURE = 0, 1
FALLS, RISES = 0, 1

# Tuned.
_FIRST_TESTS = 2  # tried for each sign, each on its own column
_LOOKAHEAD = 2  # tests added past the last one that paid

LEAST_SAVING = 1e-3  # nats; a change must save this, so that rounding cannot make changes go round for ever
_NO_COLUMNS = np.empty(0, dtype=np.int64)
_NO_STEPS = np.empty((0, 4), dtype=np.int64)
_NO_ACCEPTS = np.empty((0, BINS), dtype=np.bool_)


class QuadraticModel(NamedTuple):
    rows: Codes  # a sample
    derivatives: Floats  # [row, RESIDUAL or CURVATURE]; the residuals of the sample sum to zero
    total_curvature: float


class _Candidate(NamedTuple):
    tests: Tests
    sign: float
    net_gain: float  # less the penalties


class _GainTerms(NamedTuple):
    """What `_scan_columns` needs to judge a test, beside its sign."""

    total_curvature: float
    ridge: float
    penalty_per_choice: float
    free_choice: float


class Search:
    def __init__(
        self,
        objective: Objective,
        model: QuadraticModel,
        blocks: Blocks,
        ridge: float,
        most_tests: int,
        penalty_scale: float,
    ) -> None:
        """`blocks` are those of the card's other rules."""
        self.shape, self._blocks = objective.shape, blocks
        self.table, self.penalties, self.model = objective.table, objective.penalties, model
        self.most_tests, self.penalty_scale = most_tests, penalty_scale
        self._all_columns = np.ones(self.table.inputs, dtype=np.bool_)
        self._terms = _GainTerms(
            total_curvature=model.total_curvature,
            ridge=ridge,
            penalty_per_choice=self.penalties.per_choice * penalty_scale,
            free_choice=self.penalties.free_choice,
        )

    def new_rule(self) -> Tests:
        """The best conjunction grown from a few first tests, for or against the class. It may be empty."""
        candidates, histogram = [], self._histogram(self.model.rows)
        for sign in (1.0, -1.0):
            columns = self._all_columns.copy()
            for _ in range(_FIRST_TESTS):
                gain, first = self._best_test(histogram, sign, columns, _NO_STEPS)
                if first is None:
                    break
                columns[first.column] = False
                candidates.append(self._extend(first, gain, sign))
        if not candidates:
            return ()
        # Of gains that differ only by rounding, the first wins.
        best = max(candidates, key=lambda candidate: round(candidate.net_gain, 6))
        return self.improve(best.tests, best.sign)

    def improve(self, tests: Tests, sign: float) -> Tests:
        """Hill climbing, for a bounded number of moves. If none pays, it returns `tests` itself."""
        for _ in range(2 * len(tests) + 2):
            better = self._best_move(tests, sign)
            if better is None:
                break
            tests = better
        return tests

    def _best_move(self, tests: Tests, sign: float) -> Tests | None:
        """The tests with one dropped, replaced or added, if any of that pays."""
        table, model, scale = self.table, self.model, self.penalty_scale
        columns = np.array([test.column for test in tests])
        accepts = np.array([test.accepts for test in tests])
        histograms = _histograms(table.by_row, table.offsets, model.rows, model.derivatives, columns, accepts)
        ridge = self._terms.ridge
        gains = _whole_gains(histograms, table.offsets[1], model.total_curvature, ridge, sign)

        best_gain, best = gains[-1] + LEAST_SAVING, None
        steps = np.array(self.shape.steps(tests, sign))
        for place, old in enumerate(tests):
            before, after = tests[:place], tests[place + 1 :]
            if len(tests) > 1 and (net_gain := gains[place] + old.penalty * scale) > best_gain:
                best_gain, best = net_gain, before + after
            gain, new = self._best_test(histograms[place], sign, self._all_columns, steps, replaced=place)
            if new and (net_gain := gain + (old.penalty - new.penalty) * scale) > best_gain:
                best_gain, best = net_gain, (*before, new, *after)
        if len(tests) < self.most_tests:
            gain, new = self._best_test(histograms[-1], sign, self._all_columns, steps)
            if new and gain - new.penalty * scale > best_gain:
                best = (*tests, new)
        return best

    def _extend(self, first: BinTest, gain: float, sign: float) -> _Candidate:
        """Adds tests greedily, a little past the point where they pay, and returns the best prefix."""
        tests: Tests = (first,)
        rows, penalty = self.model.rows, first.penalty * self.penalty_scale
        best = _Candidate(tests, sign, gain - penalty)
        while len(tests) < min(self.most_tests, len(best.tests) + _LOOKAHEAD):
            rows = self.table.cover(tests[-1:], rows)
            steps = np.array(self.shape.steps(tests, sign))
            new_gain, test = self._best_test(self._histogram(rows), sign, self._all_columns, steps)
            if test is None or new_gain <= gain:
                break
            tests, gain = (*tests, test), new_gain
            penalty += test.penalty * self.penalty_scale
            if gain - penalty > best.net_gain:
                best = _Candidate(tests, sign, gain - penalty)
        return best

    def _histogram(self, rows: Codes) -> Floats:
        table, derivatives = self.table, self.model.derivatives
        only: Floats = _histograms(table.by_row, table.offsets, rows, derivatives, _NO_COLUMNS, _NO_ACCEPTS)[
            0
        ]
        return only

    def _best_test(
        self, histogram: Floats, sign: float, columns: Flags, steps: Offsets, replaced: int = -1
    ) -> tuple[float, BinTest | None]:
        """The gain of the best test on these columns, and the test if there is one.

        `steps` are those of the rule's tests so far, and the new test may take the place of one.
        """
        table, penalties = self.table, self.penalties
        accepts = np.zeros(BINS, dtype=np.bool_)
        column, cut, gain, choice = _scan_columns(
            histogram,
            table.offsets,
            table.ordered,
            columns,
            self._blocks,
            steps,
            replaced,
            sign,
            *self._terms,
            accepts,
        )
        if column < 0:
            return 0.0, None
        return gain, BinTest(column, accepts, penalties.condition + penalties.per_choice * choice, cut)


@kernel
def _histograms(
    bins: Bins, offsets: Offsets, rows: Codes, derivatives: Floats, columns: Offsets, accepts: Flags
) -> Floats:
    """For each test, the histogram of the rows that pass all the others; last, of those that pass all.

    Test t accepts the bins `accepts[t]` of `columns[t]`.
    """
    tests = len(columns)
    histograms = np.zeros((tests + 1, offsets[-1], 2))
    for signed in rows:
        row = np.uint32(signed)
        failures, failed_test = 0, 0  # the second means something only if the first is 1
        for test in range(tests):
            fails = 1 - accepts[test, bins[row, np.uint64(columns[test])]]
            failures += fails
            failed_test += fails * test
        if failures < 2:
            into = np.uint64(failed_test if failures else tests)
            residual, curvature = derivatives[row, RESIDUAL], derivatives[row, CURVATURE]
            for column in range(bins.shape[1]):
                cell = np.uint64(offsets[column] + bins[row, column])
                histograms[into, cell, RESIDUAL] += residual
                histograms[into, cell, CURVATURE] += curvature
    for test in range(tests):
        for bin_ in range(offsets[-1]):
            histograms[test, bin_, RESIDUAL] += histograms[tests, bin_, RESIDUAL]
            histograms[test, bin_, CURVATURE] += histograms[tests, bin_, CURVATURE]
    return histograms


@inner
def _gain(residual: float, curvature: float, total_curvature: float, ridge: float) -> float:
    """Negative when the rows want their scores to fall."""
    return residual * abs(residual) / (2 * (curvature * (1 - curvature / total_curvature) + ridge))


@kernel
def _whole_gains(
    histograms: Floats, first_column_bins: int, total_curvature: float, ridge: float, sign: float
) -> Floats:
    """The gain of all the rows in each histogram. Any one column's bins hold them all."""
    gains = np.zeros(len(histograms))
    for place in range(len(histograms)):
        residual = curvature = 0.0
        for bin_ in range(first_column_bins):
            residual += histograms[place, bin_, RESIDUAL]
            curvature += histograms[place, bin_, CURVATURE]
        gains[place] = _gain(sign * residual, curvature, total_curvature, ridge)
    return gains


@kernel
def _scan_columns(
    histogram: Floats,
    offsets: Offsets,
    ordered: Flags,
    allowed: Flags,
    blocks: Blocks,
    steps: Offsets,
    replaced: int,
    sign: float,
    total_curvature: float,
    ridge: float,
    penalty_per_choice: float,
    free_choice: float,
    accepts: Flags,
) -> tuple[int, int, float, float]:
    """The column (or -1), cut, gain and chargeable choice of the best test, whose bins go into `accepts`."""
    best_net_gain, best_column, best_cut, best_gain, best_choice = -np.inf, -1, BLANK, 0.0, 0.0
    _block(blocks, steps, replaced, 1)
    step_of_below, step_of_above = (FALLS, RISES) if sign > 0 else (RISES, FALLS)
    order, keys = np.zeros(BINS, np.int64), np.zeros(BINS)
    residuals, curvatures = np.zeros(BINS), np.zeros(BINS)  # running sums along `order`
    for column in range(len(ordered)):
        if not allowed[column]:
            continue
        start, size = offsets[column], offsets[column + 1] - offsets[column]
        occupied = _order_bins(histogram, start, size, ordered[column], ridge, order, keys)
        residual = curvature = 0.0
        for place in range(occupied):
            residual += sign * histogram[np.uint64(start + order[place]), RESIDUAL]
            curvature += histogram[np.uint64(start + order[place]), CURVATURE]
            residuals[place], curvatures[place] = residual, curvature

        # The column's best test accepts order[low:high], or the blanks if that is empty.
        net_gain, gain, choice, low, high = -np.inf, 0.0, 0.0, 0, 0
        blank_residual, blank_curvature = histogram[start, RESIDUAL], histogram[start, CURVATURE]
        if blank_curvature > 0 and occupied:
            blank = _gain(sign * blank_residual, blank_curvature, total_curvature, ridge)
            known = _gain(residual, curvature, total_curvature, ridge)
            net_gain = gain = max(blank, known)
            high = occupied if known > blank else 0
        values = size - 1
        cut_choice = max(math.log(max(values - 1, 1)) - free_choice, 0.0)
        for cut in range(1, occupied):
            if not ordered[column] and values > 3:  # the log of how many sets have as many values
                listed = min(cut, occupied - cut)
                log_sets = (
                    math.lgamma(values + 1) - math.lgamma(listed + 1) - math.lgamma(values - listed + 1)
                )
                cut_choice = max(log_sets - free_choice, 0.0)
            below = _gain(residuals[cut - 1], curvatures[cut - 1], total_curvature, ridge)
            above = _gain(
                residual - residuals[cut - 1], curvature - curvatures[cut - 1], total_curvature, ridge
            )
            if ordered[column]:
                at = np.uint64(start + (order[cut - 1] + order[cut]) // 2)
                below = -np.inf if blocks[step_of_below, at] else below
                above = -np.inf if blocks[step_of_above, at] else above
            if max(below, above) - penalty_per_choice * cut_choice > net_gain:
                gain, choice = max(below, above), cut_choice
                net_gain = gain - penalty_per_choice * cut_choice
                low, high = (0, cut) if below >= above else (cut, occupied)
        if gain <= 0 or net_gain <= best_net_gain + 1e-9:  # of columns alike but for rounding, the first wins
            continue
        best_net_gain, best_column, best_gain, best_choice = net_gain, column, gain, choice

        # Of bins without rows, a threshold goes halfway across them, and a set lists its shorter side.
        first, last, best_cut = 1, BINS, BLANK
        if ordered[column] and low > 0:
            best_cut = (order[low - 1] + order[low]) // 2
            first = best_cut + 1
        if ordered[column] and 0 < high < occupied:
            last = best_cut = (order[high - 1] + order[high]) // 2
        takes_empty_bins = high > 0 and (ordered[column] or 2 * (high - low) > occupied)
        for bin_ in range(BINS):
            accepts[bin_] = takes_empty_bins and first <= bin_ <= last
        for place in range(occupied):
            accepts[order[place]] = low <= place < high
        accepts[BLANK] = high == 0
    _block(blocks, steps, replaced, -1)
    return best_column, best_cut, best_gain, best_choice


@inner
def _block(blocks: Blocks, steps: Offsets, skipped: int, times: int) -> None:
    """`Shape.add` for a kernel, which leaves out one step."""
    for place in range(len(steps)):
        direction, at, first, end = steps[place]
        for cut in range(first, end if place != skipped else first):
            blocks[1 - direction, cut] += times * (cut != at)


@inner
def _order_bins(
    histogram: Floats, start: int, size: int, ordered: bool, ridge: float, order: Offsets, keys: Floats
) -> int:
    """Puts a column's occupied bins of values in `order`, as a cut may part them, and counts them.

    Categories are sorted by the points that each would get alone (as in CART). `keys` is working space.
    """
    occupied = 0
    for bin_ in range(1, size):
        order[np.uint64(occupied)] = bin_
        occupied += histogram[np.uint64(start + bin_), CURVATURE] > 0
    if not ordered:
        for place in range(occupied):  # an insertion sort, which compiles much sooner than NumPy's
            bin_ = order[place]
            key = histogram[start + bin_, RESIDUAL] / (histogram[start + bin_, CURVATURE] + ridge)
            while place > 0 and keys[place - 1] > key:
                keys[place], order[place] = keys[place - 1], order[place - 1]
                place -= 1
            keys[place], order[place] = key, bin_
    return occupied
