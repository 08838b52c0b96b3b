"""From a table to a scorecard."""

import math
from dataclasses import replace

import numpy as np

from kb.learners.dataset import Dataset
from kb.learners.options import ScorecardOptions, scale_of
from kb.learners.points import requirements
from kb.learners.points.layout import card_decision
from kb.learners.points.objective import observations_in
from kb.learners.scorecard.backfitting import Backfitter
from kb.learners.scorecard.cells import cells_of, special_codes
from kb.learners.scorecard.writing import to_decision
from kb.model import DataError, Decision, PointScale, Trend, one_of
from kb.progress import progress

_FEWEST_BIN_ROWS = 20  # unless that is more than
_MOST_DEMANDED_SHARE = 0.2  # of a small table


def learn(data: Dataset, options: ScorecardOptions) -> Decision:
    requirements.require_classes(data, options.method)
    if len(data.classes) > 2:
        raise DataError(
            f"a scorecard needs two classes, and {data.target!r} has {len(data.classes):,}; "
            "the method points takes any number"
        )
    if len(data.classes) < 2:
        return card_decision([0], [], data, PointScale())
    data = requirements.with_positive_last(data, options)
    directions = requirements.directions_of(data, options)
    balanced = data.weights / np.bincount(data.y, data.weights)[data.y]  # so that a rare class is cut finely
    inputs = [
        cells_of(data, column, balanced, column in directions.rising) for column in range(len(data.inputs))
    ]
    with progress("Learning a scorecard", unit="sweeps") as advance:
        fitter = Backfitter(data, inputs, _least_size(data, options), directions.rising, advance)
        fitter.fit(math.inf if options.max_rules is None else options.max_rules)
    return to_decision(fitter.intercept, fitter.used, data, scale_of(options))


def _least_size(data: Dataset, options: ScorecardOptions) -> float:
    share = max(options.min_bin, min(_FEWEST_BIN_ROWS / observations_in(data), _MOST_DEMANDED_SHARE))
    return (
        share * float(data.row_weights.sum()) * (1 - 1e-9)
    )  # a bin of just that size must not fail by rounding


def trends(data: Dataset, options: ScorecardOptions) -> list[Trend]:
    """A special code is no amount, so the direction of its input does not hold for it."""
    names, claims = [each.name for each in data.inputs], []
    for claim in requirements.trends(data, options):
        column = names.index(claim.input)
        codes = data.levels[column][special_codes(data, column)].tolist()
        claims.append(replace(claim, when=one_of(claim.input, codes, negated=True)) if codes else claim)
    return claims
