"""The options of `learn` and its neighbours, as type checkers need them.

A test holds them to `kb.learners.options` and `kb.scoring.options`, which have the defaults, ranges and help.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from kb.learners.options import Categories, Criterion, Cuts, Pruning, RuleOrder, RuleQuality
from kb.scoring.options import Distance, Penalty, Structure, Weighting
from kb.tables.weighting import PerRow

RuleMethod = Literal[
    "ripper", "points", "scorecard", "c45", "id3", "cart", "c45rules", "cn2", "cn2-unordered", "aq", "rise"
]
ScoringMethod = Literal["bayes", "bayesnet", "logistic", "linear", "knn", "svm", "mlp"]
Costs = Mapping[Any, Mapping[Any, float]]  # {actual: {predicted: cost}}


class DataKeywords(TypedDict, total=False):
    """What every method takes: which rows and columns count, and how much."""

    weights: PerRow
    counts: PerRow
    costs: Costs | None
    balanced: bool
    ignore: Iterable[str] | None
    columns: Iterable[str] | None
    protected: Iterable[str] | None
    fixed: Iterable[str] | None
    types: Mapping[str, str] | None
    numeric_target: bool | None


class _CommonKeywords(DataKeywords, total=False):
    origin: str | None
    seed: int
    bins: int | None
    scale: str | bool | None  # of a card's points; for a scoring model, whether to scale the inputs


class RuleKeywords(_CommonKeywords, total=False):
    max_rules: int | None
    max_rule_conditions: int | None
    max_conditions: int | None
    optimisations: int
    folds: int
    min_cover: int
    criterion: Criterion | RuleQuality
    categories: Categories
    few_values: int | None
    min_leaf: int
    min_confidence: float
    max_depth: int | None
    prune: Pruning
    confidence_factor: float | None
    validation: float | None
    alpha: float | None
    flat: bool
    order: RuleOrder
    beam_width: int
    m: float | None
    cuts: Cuts
    max_star: int
    positive: str | int | None
    rises: str | Sequence[str] | None
    falls: str | Sequence[str] | None
    min_bin: float


class ScoringKeywords(_CommonKeywords, total=False):
    smoothing: float
    structure: Structure | None
    edges: str | None
    max_parents: int | None
    penalty: Penalty
    strength: float
    k: int | None
    distance: Distance
    weighting: Weighting
    class_means: bool
    gamma: float | None
    hidden: int
    max_iterations: int


class LearnKeywords(RuleKeywords, ScoringKeywords):
    pass
