"""How accuracy on unseen rows grows with the size of the card."""

from typing import Any

import numpy as np

from kb.learners.dataset import Dataset
from kb.learners.options import PointsOptions
from kb.learners.points.card import Card
from kb.learners.points.fitting import Fitter
from kb.learners.points.learner import limits_of, prepared
from kb.learners.points.newton import one_blas_thread
from kb.learners.points.objective import make_objective
from kb.learners.points.requirements import directions_of
from kb.learners.points.sizing import meet_limits
from kb.learners.points.writing import round_card
from kb.learners.sampling import written_out
from kb.model import DataError, PointScale
from kb.progress import progress

_FOLDS = 5
_MOST_CROSS_VALIDATED = 5000  # rows; of more, only one fold is held out
_ROUND_SIZES = (1, 1.5, 2, 3, 5, 7)  # times a power of ten
_LEAST_RATIO = 1.15  # of the largest size to the next; a closer one would tell nothing new


def size_curve(data: Dataset, **given: Any) -> list[tuple[int, float]]:
    """Values of `max_conditions`, ascending, each with its accuracy (0 to 1) on rows held out.

    A table of up to 5,000 rows is cross-validated in five folds; a larger one holds out a fifth once.
    It takes the options of `points`.
    """
    options = PointsOptions(**given)
    data, _ = written_out(prepared(data, options))
    seed, directions = options.seed, directions_of(data, options)
    if data.rows < _FOLDS:
        raise DataError(f"the size curve needs at least {_FOLDS} rows")
    by_class = np.lexsort((np.random.default_rng(seed).random(data.rows), data.y))
    fold_count = _FOLDS if data.rows <= _MOST_CROSS_VALIDATED else 1
    folds = [by_class[fold::_FOLDS] for fold in range(fold_count)]
    held_weight = float(data.row_weights[np.concatenate(folds)].sum())

    limits, curve = limits_of(options), []
    with one_blas_thread(), progress("Measuring sizes", unit="searches") as advance:
        training_sets = (data.take(np.setdiff1d(by_class, held)) for held in folds)
        cards = [
            Fitter(limits, advance).fit(make_objective(rows, directions, seed, advance))
            for rows in training_sets
        ]
        largest = int(min(max(card.conditions for card in cards), limits.conditions))
        for size in _sizes(largest):
            fitter = Fitter(limits._replace(conditions=size), advance)
            cards = [meet_limits(fitter, card) for card in cards]
            right = sum(_weight_right(card, data.take(held)) for card, held in zip(cards, folds, strict=True))
            curve.append((size, right / held_weight))
    return curve[::-1]


def _sizes(largest: int) -> list[int]:
    """`largest`, then round numbers down to 0."""
    round_sizes = (size * 10**power for power in range(len(str(largest))) for size in _ROUND_SIZES)
    smaller = {int(size) for size in round_sizes if size * _LEAST_RATIO < largest}
    return sorted({largest, *smaller, 0}, reverse=True)


def _weight_right(card: Card, held: Dataset) -> float:
    """The weight of the rows that the card, as it would be written, decides rightly."""
    table = card.objective.table.with_rows(held.codes)
    intercepts, rules = round_card(card, held, PointScale())
    scores = np.tile(intercepts, (held.rows, 1))
    for rule in rules:
        scores[table.cover(rule.tests), rule.label] += int(rule.points)
    return float(held.row_weights[scores.argmax(axis=1) == held.y].sum())
