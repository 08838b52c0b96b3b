"""Fitting each input's bins in turn to what the others leave. Scores are log odds of the second class."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from kb.arrays import Floats
from kb.learners.dataset import Dataset
from kb.learners.jit import kernel
from kb.learners.points.binning import Bins, Offsets
from kb.learners.points.objective import observed_weights, width_of
from kb.learners.scorecard.cells import Cells
from kb.learners.scorecard.partition import best_partition

# Tuned. Penalties are in nats.
_PENALTY_PER_LOG = 0.09  # of a bin, for each nat of the observations
_LEAST_PENALTY_PER_OBSERVATION = (
    2e-4  # in a large table almost anything is significant; a bin must also matter
)
_PENALTY_PER_WIDTH = 0.36  # of an input, for each nat of its cuts: among very many, some are lucky
_TURN_PENALTY = 2.0  # in bins
_LEAST_TURNING_SHARE = 0.08  # of the rows, in the bin at a peak or trough; a narrower one would be a jump
_STAGES = (4, 2, 1, 1, 1, 1)  # times the penalty, so that the strong inputs settle first
_RIDGE = 0.7
_DOUBT = 7  # an input's points are halved if its chi-square is this much for each degree of freedom
_LIMIT_RISE = 1.15  # of the penalty, while there are too many bins

_LONGEST_STEP = 3  # nats, in a cell
_MOST_SWEEPS = 30
_TOLERANCE = 0.05  # nats; a sweep that saves less is the last
_SURE = 1e-9  # no probability counts as nearer to 0 or 1


@dataclass
class Term:
    """One input's part of the score."""

    cells: Cells
    sizes: Floats  # the rows in each cell
    observed: Floats  # the second class's weight in each
    rising: bool | None  # whether the scores must rise or fall
    penalty: float  # for using the input at all
    scores: Floats  # by cell
    bins: Offsets | None = None  # by cell; None while the input is not used

    @property
    def bin_count(self) -> int:
        return 0 if self.bins is None else len(np.unique(self.bins[self.sizes > 0]))


class Backfitter:
    def __init__(
        self,
        data: Dataset,
        inputs: list[Cells],
        least_size: float,
        rising: Mapping[int, bool],
        advance: Callable[[float], object],
    ) -> None:
        """A bin of ordinary values has rows that count for at least `least_size`."""
        self.weights, self.least_size, self.advance = observed_weights(data), least_size, advance
        per_choice = _PENALTY_PER_WIDTH * width_of(data)
        positive = self.weights * data.y
        self.terms = [
            Term(
                cells,
                sizes=_by_cell(cells, data.row_weights),
                observed=_by_cell(cells, positive),
                rising=rising.get(cells.column),
                penalty=per_choice * math.log(max(cells.size - 2, 1)),
                scores=np.zeros(cells.size),
            )
            for cells in inputs
        ]
        totals = np.bincount(data.y, self.weights, 2) + _SURE
        self.intercept = math.log(totals[1] / totals[0])
        self.odds = np.full(data.rows, math.exp(self.intercept))

    def fit(self, most_bins: float) -> None:
        observations = float(self.weights.sum())
        penalty = max(
            _PENALTY_PER_LOG * math.log(observations + 1), _LEAST_PENALTY_PER_OBSERVATION * observations
        )
        self.terms.sort(key=lambda term: -round(self._best_bins(term, *self._parabolas(term), penalty)[0], 6))
        for scale in _STAGES:
            self._sweep(self.terms, penalty * scale)
        while sum(term.bin_count for term in self.terms) > most_bins:
            penalty *= _LIMIT_RISE
            self._sweep(self.used, penalty)
        for _ in range(_MOST_SWEEPS):
            if self._sweep(self.used, None) < _TOLERANCE:
                break

    @property
    def used(self) -> list[Term]:
        return [term for term in self.terms if term.bins is not None]

    def _sweep(self, terms: list[Term], penalty: float | None) -> float:
        """Refits each term, and estimates the loss saved. Without a penalty, bins can only merge."""
        saved = 0.0
        for term in terms:
            pulls, curvatures = self._parabolas(term)
            # The intercept takes the mean score, so that the ridge draws each bin towards the average row.
            shift = float(pulls.sum() / curvatures.sum())
            pulls -= shift * curvatures
            saving, bins = self._best_bins(term, pulls, curvatures, penalty)
            term.bins = bins if saving > (0 if penalty is None else term.penalty) else None
            scores = np.zeros(len(bins))
            if term.bins is not None:
                scores = (np.bincount(bins, pulls) / (np.bincount(bins, curvatures) + _RIDGE))[bins]
                # The weaker the evidence for an input, the more of it is luck (James and Stein).
                scores /= 1 + _DOUBT * (term.bin_count - 1) / (float(scores @ pulls) + _SURE)
            # What the ridge and the bins leave over goes to the intercept too.
            shift -= float(scores @ curvatures / curvatures.sum())
            steps = scores - term.scores + shift
            _multiply(self.odds, term.cells.of_row, np.exp(steps))
            term.scores, self.intercept = scores, self.intercept + shift
            saved += float(curvatures @ steps**2) / 2
        self.advance(1)
        return saved

    def _parabolas(self, term: Term) -> tuple[Floats, Floats]:
        """Each cell's pull and curvature, as if the term were not there."""
        expected, curvatures = _expectations(self.odds, self.weights, term.cells.of_row, len(term.scores))
        residuals = term.observed - expected
        curvatures = np.maximum(curvatures, np.abs(residuals) / _LONGEST_STEP + _SURE)
        return residuals + curvatures * term.scores, curvatures

    def _best_bins(
        self, term: Term, pulls: Floats, curvatures: Floats, penalty: float | None
    ) -> tuple[float, Offsets]:
        """The saving less the penalties, and each cell's bin. Blanks and special values stay apart."""
        first, ordered = term.cells.first_ordinary, term.cells.ordered
        if penalty is None:
            assert term.bins is not None
            pieces, penalty = term.bins[first:] - first, 0.0
            parts = [
                np.bincount(pieces, each[first:]).astype(np.float64)
                for each in (pulls, curvatures, term.sizes)
            ]
        else:
            pieces, parts = (
                np.arange(len(pulls) - first),
                [pulls[first:], curvatures[first:], term.sizes[first:]],
            )
        if not ordered:  # categories stand in line by the score that each would get alone, as in CART
            order = np.argsort((parts[0] / (parts[1] + _RIDGE)).round(9), kind="stable")
            pieces, parts = order.argsort()[pieces], [each[order] for each in parts]
        saving, bins = best_partition(
            parts[0],
            parts[1],
            parts[2],
            self.least_size,
            max(self.least_size, _LEAST_TURNING_SHARE * float(term.sizes.sum())),
            _RIDGE,
            bin_penalty=penalty,
            turn_penalty=penalty * _TURN_PENALTY,
            may_rise=term.rising is not False,
            may_fall=ordered and term.rising is not True,
        )
        apart = (pulls[:first] ** 2 / (curvatures[:first] + _RIDGE) / 2 - penalty)[term.sizes[:first] > 0]
        saving += float(apart.sum())
        if len(apart) + bins.max(initial=0) == 0:
            saving = 0.0
        return saving, np.concatenate([np.arange(first), first + bins[pieces]])


def _by_cell(cells: Cells, amounts: Floats) -> Floats:
    return np.bincount(cells.of_row, amounts, cells.size).astype(np.float64)


@kernel
def _expectations(odds: Floats, weights: Floats, cell_of: Bins, count: int) -> tuple[Floats, Floats]:
    """For each cell, the weight that the second class is expected to have, and the curvature of the loss."""
    expected, curvatures = np.zeros(count), np.zeros(count)
    for row in range(len(odds)):
        q = 1 / (1 + odds[row])
        expected[cell_of[row]] += weights[row] * (1 - q)
        curvatures[cell_of[row]] += weights[row] * (1 - q) * q
    return expected, curvatures


@kernel
def _multiply(odds: Floats, cell_of: Bins, factors: Floats) -> None:
    for row in range(len(odds)):
        odds[row] *= factors[cell_of[row]]
