"""The search for one conjunction, on a quadratic model of each row's loss.

A row whose score rises by u saves `slope * u - curvature * u * u / 2`. The gain of a set of rows is what the
best u saves on them, when the class's starting points are free to move too.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kb.learners.dataset import Codes, Floats
from kb.learners.jit import inner, kernel
from kb.learners.scorecard.grid import WIDTH, Bins, Mask, Test, Tests
from kb.learners.scorecard.lesson import Lesson

OPENINGS = 2  # first tests tried, each on its own column
FORESIGHT = 2  # tests added past the last one that paid


@dataclass(frozen=True)
class Search:
    lesson: Lesson
    rows: Codes  # those that matter
    terms: Floats  # [row, (slope, curvature)]; the slopes sum to zero
    curvature: float  # of all the rows
    longest: int
    scale: float  # multiplies every price

    def fresh(self) -> Tests:
        """The best conjunction grown from a few first tests, for or against the class. It may be empty."""
        found = []
        for sign in (1.0, -1.0):
            closed = self._open.copy()
            for _ in range(OPENINGS):
                gain, first = self._best(self._root, sign, closed)
                if first is None:
                    break
                closed[first.column] = True
                found.append((*self._extend((first,), gain, sign), sign))
        if not found:
            return ()
        _, tests, sign = max(found, key=lambda each: round(each[0], 6))
        return self.improve(tests, sign)

    def improve(self, tests: Tests, sign: float) -> Tests:
        """Replaces, drops or adds one test at a time, while that pays."""
        grid = self.lesson.grid
        for _ in range(2 * len(tests) + 2):
            columns = np.array([test.column for test in tests])
            masks = np.array([test.accepts for test in tests])
            sums = _near_misses(grid.by_row, grid.starts, self.rows, self.terms, columns, masks)
            gains = _gains(sums, grid.starts[1], self.curvature, self.lesson.ridge, sign)
            best, move = gains[-1] + 1e-3, None
            for place, old in enumerate(tests):
                if len(tests) > 1 and gains[place] + old.price * self.scale > best:
                    best, move = gains[place] + old.price * self.scale, tests[:place] + tests[place + 1 :]
                gain, new = self._best(sums[place], sign, self._open)
                if new and (net := gain + (old.price - new.price) * self.scale) > best:
                    best, move = net, (*tests[:place], new, *tests[place + 1 :])
            if len(tests) < self.longest:
                gain, new = self._best(sums[-1], sign, self._open)
                if new and gain - new.price * self.scale > best:
                    move = (*tests, new)
            if move is None:
                break
            tests = move
        return tests

    def _extend(self, tests: Tests, gain: float, sign: float) -> tuple[float, Tests]:
        """Adds tests greedily, a little past the point where they pay, and returns the best prefix."""
        rows, spent = self.rows, tests[0].price * self.scale
        best = gain - spent, tests
        while len(tests) < min(self.longest, len(best[1]) + FORESIGHT):
            rows = self.lesson.grid.cover(tests[-1:], rows)
            more, test = self._best(self._histogram(rows), sign, self._open)
            if test is None or more <= gain:
                break
            tests, gain, spent = (*tests, test), more, spent + test.price * self.scale
            if gain - spent > best[0]:
                best = gain - spent, tests
        return best

    @cached_property
    def _open(self) -> Mask:
        return np.zeros(len(self.lesson.grid.ordered), dtype=np.bool_)

    @cached_property
    def _root(self) -> Floats:
        return self._histogram(self.rows)

    def _histogram(self, rows: Codes) -> Floats:
        grid = self.lesson.grid
        sums: Floats = _near_misses(grid.by_row, grid.starts, rows, self.terms, _NO_COLUMNS, _NO_MASKS)[0]
        return sums

    def _best(self, sums: Floats, sign: float, closed: Mask) -> tuple[float, Test | None]:
        lesson, grid, accepts = self.lesson, self.lesson.grid, np.zeros(WIDTH, dtype=np.bool_)
        terms = self.curvature, lesson.ridge, sign, lesson.choice_price * self.scale, lesson.free_choice
        column, gain, choice = _best_test(sums, grid.starts, grid.ordered, closed, *terms, accepts)
        if column < 0:
            return 0.0, None
        return gain, Test(column, accepts, lesson.price + lesson.choice_price * choice)


_NO_COLUMNS = np.empty(0, dtype=np.int64)
_NO_MASKS = np.empty((0, WIDTH), dtype=np.bool_)


@kernel
def _near_misses(
    bins: Bins, starts: NDArray[np.int64], rows: Codes, terms: Floats, columns: NDArray[np.int64], masks: Mask
) -> Floats:
    """[t, bin, term] over the rows that pass all tests but perhaps test t; last, those that pass all."""
    count = len(columns)
    sums = np.zeros((count + 1, starts[-1], 2))
    for signed in rows:
        row = np.uint32(signed)
        failed, place = 0, 0
        for test in range(count):
            fails = 1 - masks[test, bins[row, np.uint64(columns[test])]]
            failed += fails
            place += fails * test
        if failed < 2:
            into = np.uint64(place if failed else count)
            slope, curvature = terms[row, 0], terms[row, 1]
            for column in range(bins.shape[1]):
                cell = np.uint64(starts[column] + bins[row, column])
                sums[into, cell, 0] += slope
                sums[into, cell, 1] += curvature
    for test in range(count):
        for each in range(starts[-1]):
            sums[test, each, 0] += sums[count, each, 0]
            sums[test, each, 1] += sums[count, each, 1]
    return sums


@inner
def _gain(slope: float, curvature: float, whole: float, ridge: float) -> float:
    """Negative when the rows want to move the other way."""
    return slope * abs(slope) / (2 * (curvature * (1 - curvature / whole) + ridge))


@kernel
def _gains(sums: Floats, width: int, whole: float, ridge: float, sign: float) -> Floats:
    """The gain of all the rows in each histogram."""
    gains = np.zeros(len(sums))
    for each in range(len(sums)):
        slope = curvature = 0.0
        for cell in range(width):
            slope += sums[each, cell, 0]
            curvature += sums[each, cell, 1]
        gains[each] = _gain(sign * slope, curvature, whole, ridge)
    return gains


@kernel
def _best_test(
    sums: Floats,
    starts: NDArray[np.int64],
    ordered: Mask,
    closed: Mask,
    whole: float,
    ridge: float,
    sign: float,
    choice_price: float,
    free_choice: float,
    accepts: Mask,
) -> tuple[int, float, float]:
    """The column (or -1), gain and nats of choice of the best test, whose bins go into `accepts`."""
    best, best_column, best_gain, best_choice = -np.inf, -1, 0.0, 0.0
    cells = np.zeros(WIDTH, np.int64)
    slopes, curvatures, keys = np.zeros(WIDTH), np.zeros(WIDTH), np.zeros(WIDTH)
    for column in range(len(ordered)):
        if closed[column]:
            continue
        start, size = starts[column], starts[column + 1] - starts[column]
        # The occupied bins, in the order in which a cut may part them, and their running sums.
        used = 0
        for cell in range(1, size):
            cells[np.uint64(used)] = cell
            used += sums[np.uint64(start + cell), 1] > 0
        if not ordered[column]:
            for place in range(used):
                cell = cells[place]
                key = sums[start + cell, 0] / (sums[start + cell, 1] + ridge)
                while place > 0 and keys[place - 1] > key:
                    keys[place], cells[place] = keys[place - 1], cells[place - 1]
                    place -= 1
                keys[place], cells[place] = key, cell
        slope = curvature = 0.0
        for place in range(used):
            slope += sign * sums[np.uint64(start + cells[place]), 0]
            curvature += sums[np.uint64(start + cells[place]), 1]
            slopes[place], curvatures[place] = slope, curvature

        # A test accepts cells[low:high], or the blanks if that is empty.
        net, gain, choice, low, high = -np.inf, 0.0, 0.0, 0, 0
        if sums[start, 1] > 0 and used:
            blank = _gain(sign * sums[start, 0], sums[start, 1], whole, ridge)
            known = _gain(slope, curvature, whole, ridge)
            net = gain = max(blank, known)
            high = used if known > blank else 0
        nats = max(math.log(max(size - 2, 1)) - free_choice, 0.0)
        for cut in range(1, used):
            if not ordered[column] and size > 4:
                few = min(cut, used - cut)
                nats = math.lgamma(size) - math.lgamma(few + 1) - math.lgamma(size - few)
                nats = max(nats - free_choice, 0.0)
            below = _gain(slopes[cut - 1], curvatures[cut - 1], whole, ridge)
            above = _gain(slope - slopes[cut - 1], curvature - curvatures[cut - 1], whole, ridge)
            if max(below, above) - choice_price * nats > net:
                gain, choice = max(below, above), nats
                net = gain - choice_price * nats
                low, high = (0, cut) if below >= above else (cut, used)
        if gain <= 0 or net <= best + 1e-9:
            continue
        best, best_column, best_gain, best_choice = net, column, gain, choice
        # Bins without rows: a threshold goes halfway across them, and a set lists its shorter side.
        first, last = 1, WIDTH
        if ordered[column]:
            first = (cells[low - 1] + cells[low]) // 2 + 1 if low else first
            last = (cells[high - 1] + cells[high]) // 2 if 0 < high < used else last
        rest = high > 0 and (ordered[column] or 2 * (high - low) > used)
        for cell in range(WIDTH):
            accepts[cell] = rest and first <= cell <= last
        for place in range(used):
            accepts[cells[place]] = low <= place < high
        accepts[0] = high == 0
    return best_column, best_gain, best_choice
