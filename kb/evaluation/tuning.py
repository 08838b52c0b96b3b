"""Choosing a method's options on rows that are set aside within the training part."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from kb.evaluation.resampling import Rows
from kb.evaluation.study import Entry, Study
from kb.learners.dataset import Dataset

_STRENGTHS = ("strength", (1.0, 10.0, 0.1, 100.0, 0.01))
_COVERS = ("min_cover", (1, 2, 5, 10))

# The option that matters most for each method, and the values to try. The first wins a tie.
GRIDS: dict[str, tuple[str, Sequence[Any]]] = {
    "ripper": ("min_cover", (2, 5, 10, 20)),
    "points": ("max_conditions", (None, 10, 20, 40, 80)),
    "c45": ("min_leaf", (2, 5, 10, 20)),
    "id3": ("min_leaf", (1, 2, 5, 10, 20)),
    "cart": ("min_leaf", (1, 5, 10, 20)),
    "c45rules": ("confidence_factor", (0.25, 0.1, 0.02, 0.5)),
    "cn2": _COVERS,
    "cn2-unordered": _COVERS,
    "aq": _COVERS,
    "bayes": ("smoothing", (1.0, 0.1, 0.01, 5.0)),
    "bayesnet": ("bins", (6, 3, 10, 20)),
    "logistic": _STRENGTHS,
    "linear": _STRENGTHS,
    "knn": ("k", (5, 3, 1, 9, 15, 25)),
    "svm": ("strength", (1.0, 10.0, 0.1, 0.01)),
    "mlp": ("strength", (1.0, 10.0, 0.1)),
}


def tuned(study: Study, entry: Entry, inner: Sequence[tuple[Dataset, Rows]]) -> Mapping[str, Any]:
    """The option that does best when learned on each dataset and judged on its rows; none if it is given."""
    name, values = GRIDS.get(entry.method, ("", ()))
    options = entry.options
    if not values or name in options or options.get("class_means") or options.get("penalty") == "none":
        return {}
    if name == "k":
        values = [k for k in values if k <= min(data.rows for data, _ in inner)]
    weights = study.judging_weights(np.concatenate([rows for _, rows in inner]))

    def loss(value: Any) -> float:
        trial = Entry(entry.method, {**options, name: value})
        losses = [study.aim(study.marks(trial.learn(data), rows)) for data, rows in inner]
        return float(np.concatenate(losses) @ weights)

    best = min(values, key=loss)
    return {} if best is None else {name: best}
