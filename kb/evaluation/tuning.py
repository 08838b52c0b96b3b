"""Choosing a method's options on rows that are set aside within the training part."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from kb.evaluation.study import Candidate, Fold, Study


class Grid(NamedTuple):
    """The option that matters most for a method, and the values to try. The first wins a tie."""

    option: str
    values: Sequence[float | None]


_STRENGTHS = Grid("strength", (1.0, 10.0, 0.1, 100.0, 0.01))
_COVERS = Grid("min_cover", (1, 2, 5, 10))
GRIDS = {
    "ripper": Grid("min_cover", (2, 5, 10, 20)),
    "points": Grid("max_conditions", (None, 10, 20, 40, 80)),
    "scorecard": Grid("max_rules", (None, 10, 20, 30)),
    "c45": Grid("min_leaf", (2, 5, 10, 20)),
    "id3": Grid("min_leaf", (1, 2, 5, 10, 20)),
    "cart": Grid("min_leaf", (1, 5, 10, 20)),
    "c45rules": Grid("confidence_factor", (0.25, 0.1, 0.02, 0.5)),
    "cn2": _COVERS,
    "cn2-unordered": _COVERS,
    "aq": _COVERS,
    "bayes": Grid("smoothing", (1.0, 0.1, 0.01, 5.0)),
    "bayesnet": Grid("bins", (6, 3, 10, 20)),
    "logistic": _STRENGTHS,
    "linear": _STRENGTHS,
    "knn": Grid("k", (5, 3, 1, 9, 15, 25)),
    "svm": Grid("strength", (1.0, 10.0, 0.1, 0.01)),
    "mlp": Grid("strength", (1.0, 10.0, 0.1)),
}


def tuned_options(study: Study, candidate: Candidate, folds: Sequence[Fold]) -> Mapping[str, float]:
    """The value of the method's grid that does best on the folds; nothing if there is no choice to make."""
    grid, given = GRIDS.get(candidate.method), candidate.options
    has_no_effect = given.get("class_means") or given.get("penalty") == "none"
    if grid is None or grid.option in given or has_no_effect:
        return {}
    values = grid.values
    if grid.option == "k":  # there cannot be more neighbours than rows
        fewest_rows = min(fold.train.rows for fold in folds)
        values = [k for k in values if k is not None and k <= fewest_rows]
    weights = study.judging_weights(np.concatenate([fold.test for fold in folds]))

    def loss(value: float | None) -> float:
        variant = candidate.with_options({grid.option: value})
        losses = [study.objective(study.losses(variant.learn(fold.train), fold.test)) for fold in folds]
        return float(np.nan_to_num(np.concatenate(losses)) @ weights)  # a fold of one class has no AUC

    best = min(values, key=loss)
    return {} if best is None else {grid.option: best}
