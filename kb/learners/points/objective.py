"""What a card minimises: the log loss, a penalty for each condition, and a ridge on the points."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from kb.arrays import Codes, Floats
from kb.learners.dataset import Dataset
from kb.learners.points.augmentation import augment
from kb.learners.points.binning import BINS, BinnedTable, Offsets, Tests
from kb.learners.points.ensemble import CLEAN, Ensemble
from kb.learners.points.requirements import Directions
from kb.learners.points.shape import Shape
from kb.learners.sampling import merged, written_out

Points = TypeVar("Points", float, Floats)

# Tuned. The fewer the observations, the more help their labels need.
_SMALL_TABLE = 2000  # up to this many, synthetic rows are added
_LARGE_TABLE = 10_000  # from this many, the labels stand as they are; in between they are smoothed
# The ensemble's time grows with both of these, so a table beyond either does without it.
_MOST_ROWS_BY_CLASSES = 200_000
_MOST_CELLS = 3_000_000
_LEAST_LABEL_SHARE = 0.5  # of a smoothed target; the rest is the ensemble's probability

# A condition's penalty is counted in observations, between these bounds, and grows with their logarithm, as
# in the BIC. The factors are tuned.
_FEWEST_OBSERVATIONS, _MOST_OBSERVATIONS = 10, 1e9
_PENALTY_PER_LOG = 0.25
_SMOOTHED_PENALTY_PER_LOG = 0.08
_AUGMENTED_PENALTY = 0.088  # times their cube root
# On a huge or heavily weighted table almost anything is significant, so a condition must also matter.
_LEAST_PENALTY_PER_OBSERVATION = 3e-5
_LEAST_PENALTY_PER_ROW_WEIGHT = 0.1
# The more inputs there are, the more the luckiest of them gains, as in the extended BIC. Synthetic rows guard
# against that already.
_FREE_INPUTS = 100
_CHOICE_PENALTY_PER_WIDTH, _SMOOTHED_PENALTY_PER_WIDTH = 0.2, 0.5
_MOST_DISCOUNT = 0.6
_TAIL = 25  # the larger, the longer the shrinkage goes on as a ridge


class Penalties(NamedTuple):
    """In nats of log loss. The *choice* of a test is the log of how many like it its column offers."""

    condition: float  # for any condition
    per_choice: float  # and for each nat of its choice
    free_choice: float  # beyond this many
    ridge: float  # times half the square of a rule's points, while they are few
    noise_ridge: float = 0.0  # what the ridge gains where the inputs explain nothing
    discount: float = 0.0  # the share of `condition` that a rule's first one is spared
    noise_discount: float = 0.9  # what that would be where the inputs explain nothing, but for its cap

    def given_noise(self, unexplained: float) -> "Penalties":
        """Where the inputs explain little, true effects are many, small and mostly of one input alone."""
        noise = round(unexplained**2, 3)
        discount = min(self.noise_discount * noise, _MOST_DISCOUNT)
        return self._replace(ridge=self.ridge + self.noise_ridge * noise, discount=discount)

    def for_rule(self, tests: Tests) -> float:
        return sum(test.penalty for test in tests) - (self.discount * self.condition if tests else 0)

    def shrinkage(self, points: Floats) -> float:
        """A Student's t prior on the points: it reins in weak rules, and leaves a strong one its strength."""
        return _TAIL / 2 * float(np.log1p(self.ridge * points**2 / _TAIL).sum())

    def ridge_at(self, points: Points) -> Points:
        """The ridge with the shrinkage's slope at these points. A step that lowers it lowers both."""
        return self.ridge / (1 + self.ridge * points**2 / _TAIL)


class Holdout(NamedTuple):
    """Rows by which to judge the size of a card that was fitted without them."""

    rows: Offsets
    labels: Codes  # as they were given, not smoothed


@dataclass(frozen=True)
class Objective:
    table: BinnedTable
    targets: Floats  # [class, row]: 0 or 1 for a real row, and probabilities for a synthetic one
    weights: Floats
    penalties: Penalties
    shape: Shape
    holdout: Holdout | None = None

    @cached_property
    def weighted_targets(self) -> Floats:
        return self.targets * self.weights

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    def unexplained(self, loss: float) -> float:
        """A log loss as a share of that of the class frequencies."""
        return min(loss / (self._frequency_loss + 1e-9), 1.0)

    @cached_property
    def _frequency_loss(self) -> float:
        totals = self.weighted_targets.sum(axis=1)
        return abs(float(totals @ np.log(totals / self.total_weight + 1e-12)))


def as_observations(data: Dataset) -> Dataset:
    """A small table with one row for each observation, in an order that owes nothing to the table's."""
    if data.repeats.sum() > _LARGE_TABLE or (data.repeats != data.row_weights).any():
        return data
    observations, _ = written_out(merged(data))
    return observations


def observations_in(data: Dataset) -> float:
    """A row with a count of 3 is three rows, but shares of a whole do not make the table smaller."""
    return min(max(float(data.row_weights.sum()), data.rows), _MOST_OBSERVATIONS)


def observed_weights(data: Dataset) -> Floats:
    """The rows' weights in learning, scaled so that they add up to the observations."""
    weights: Floats = data.weights / data.weights.sum() * observations_in(data)
    return weights


def width_of(data: Dataset) -> float:
    """0 unless the table is wide, and then the log of how wide."""
    return math.log(max(len(data.inputs) / _FREE_INPUTS, 1))


def make_objective(
    data: Dataset, directions: Directions, seed: int, advance: Callable[[float], object]
) -> Objective:
    table, classes = BinnedTable.of(data), len(data.classes)
    observations, weights = observations_in(data), observed_weights(data)
    targets = (data.y == np.arange(classes)[:, None]).astype(np.float64)
    shape = Shape.of(table, data, directions)
    width = width_of(data)
    penalties = _plain_penalties(observations, data.rows, classes, width)
    plain = Objective(table, targets, weights, penalties, shape)
    affordable = data.rows * classes <= _MOST_ROWS_BY_CLASSES and 0 < data.codes.size <= _MOST_CELLS
    if observations >= _LARGE_TABLE or not affordable:
        return plain
    if observations <= _SMALL_TABLE:
        return Objective(
            *augment(table, targets, weights, seed, advance),
            _augmented_penalties(observations, classes),
            shape,
        )
    ensemble = Ensemble(table, targets, weights, np.random.default_rng(seed), advance)
    smooth, held = ensemble.boosted_trees().T, np.flatnonzero(ensemble.fold_of == 0)
    # Labels that the inputs all but determine have little noise to lose, and edges that smoothing would blur.
    loss = -float(weights @ np.log(smooth[data.y, table.all_rows] + 1e-12))
    if (unexplained := plain.unexplained(loss)) >= CLEAN:
        share = max(_LEAST_LABEL_SHARE, (1 - unexplained) ** 2)
        targets = np.ascontiguousarray(smooth + share * (targets - smooth))
    return Objective(
        table,
        targets,
        weights,
        _smoothed_penalties(observations, classes, width),
        shape,
        Holdout(held, data.y[held]),
    )


# The numbers in these three are tuned.


def _plain_penalties(observations: float, rows: int, classes: int, width: float) -> Penalties:
    condition = max(
        _PENALTY_PER_LOG * math.log(max(observations, _FEWEST_OBSERVATIONS)),
        _LEAST_PENALTY_PER_OBSERVATION * observations,
        _LEAST_PENALTY_PER_ROW_WEIGHT * observations / rows,
    )
    per_choice = 0.33 + _CHOICE_PENALTY_PER_WIDTH * width
    return Penalties(condition, per_choice, free_choice=0.0, ridge=0.4, noise_ridge=240 / classes**2)


def _smoothed_penalties(observations: float, classes: int, width: float) -> Penalties:
    """Smoothing exposes lucky cuts, so these are low, and only a choice among many sets costs more."""
    return Penalties(
        condition=_SMOOTHED_PENALTY_PER_LOG * math.log(observations) + _SMOOTHED_PENALTY_PER_WIDTH * width,
        per_choice=0.15,
        free_choice=math.log(BINS),
        ridge=0.4,
        noise_ridge=240 / classes**2,
        noise_discount=5,
    )


def _augmented_penalties(observations: float, classes: int) -> Penalties:
    """The smaller the table, the more of it is synthetic rows, which have little noise to guard against."""
    condition = _AUGMENTED_PENALTY * max(observations, _FEWEST_OBSERVATIONS) ** (1 / 3)
    noise_ridge = observations / classes**2 / 25
    return Penalties(
        condition, per_choice=0.3, free_choice=math.log(BINS), ridge=0.05, noise_ridge=noise_ridge
    )
