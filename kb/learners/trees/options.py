"""The options that the tree learners share, and their checks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from kb.model import OptionError

Criterion = Annotated[
    Literal["error", "gini", "gain", "gain-ratio"],
    "how tests are ranked: error rate, Gini (variance, for a number), information gain or gain ratio",
]
Categories = Annotated[
    Literal["each", "groups", "one"],
    "how a category splits: a branch for each value, the best two groups, or one value against the rest",
]
Bins = Annotated[int | None, "cut numbers only between this many parts of equal weight"]
FewValues = Annotated[int | None, "give a number with at most this many values a branch for each"]
MinLeaf = Annotated[int, "the fewest rows that two branches of a test must each have"]
MinConfidence = Annotated[float, "stop where the majority class has at least this share"]
MaxDepth = Annotated[int | None, "the most tests on a path"]
Prune = Annotated[
    Literal["error-based", "reduced-error", "mdl", "cost-complexity", "none"], "how the tree is cut back"
]
ConfidenceFactor = Annotated[float | None, "for error-based pruning (0.25 if not given); lower prunes more"]
Validation = Annotated[
    float | None, "for reduced-error pruning: the share of rows held out (1/3 if not given)"
]
Alpha = Annotated[
    float | None,
    "for cost-complexity pruning: the error that a leaf must save (cross-validated if not given)",
]
MaxRules = Annotated[int | None, "the most rules"]
MaxRuleConditions = Annotated[int | None, "the most conditions in a rule"]
MaxConditions = Annotated[int | None, "the most conditions in all"]
Flat = Annotated[bool, "write one rule for each path, not nested blocks"]
Seed = Annotated[int, "for choosing the rows that pruning holds out"]


@dataclass(frozen=True, kw_only=True)
class Options:
    criterion: Criterion
    categories: Categories
    min_leaf: MinLeaf
    prune: Prune
    bins: Bins = None
    few_values: FewValues = None
    min_confidence: MinConfidence = 1.0
    max_depth: MaxDepth = None
    confidence_factor: ConfidenceFactor = None
    validation: Validation = None
    alpha: Alpha = None
    max_rules: MaxRules = None
    max_rule_conditions: MaxRuleConditions = None
    max_conditions: MaxConditions = None
    flat: Flat = False
    seed: Seed = 0
    cautious: bool = False  # C4.5's guards against chance: see `splits.Demands`

    @classmethod
    def among(cls, arguments: Mapping[str, Any], **fixed: Any) -> "Options":
        """The options among a `learn` function's arguments."""
        return cls(**{name: value for name, value in arguments.items() if name != "data"}, **fixed)

    def __post_init__(self) -> None:
        check_least(**{name: getattr(self, name) for name in _AT_LEAST})
        if not 0 < self.min_confidence <= 1:
            raise OptionError(f"min_confidence must be above 0 and at most 1, not {self.min_confidence}")
        for name in ("confidence_factor", "validation"):
            if (value := getattr(self, name)) is not None and not 0 < value < 1:
                raise OptionError(f"{name} must lie between 0 and 1, not {value}")
        for name, prune in _BELONGS_TO.items():
            if getattr(self, name) is not None and self.prune != prune:
                raise OptionError(f"{name} is for {prune} pruning, but prune is {self.prune}")

    @property
    def depth(self) -> float:
        limits = (self.max_depth, self.max_rule_conditions)
        return min((limit for limit in limits if limit is not None), default=math.inf)


def check_least(**options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not _AT_LEAST[name] <= value < math.inf:
            raise OptionError(f"{name} must be {_AT_LEAST[name]} or more, not {value}")


_AT_LEAST = {
    "min_leaf": 1,
    "bins": 2,
    "few_values": 2,
    "max_depth": 1,
    "alpha": 0,
    "max_rules": 1,
    "max_rule_conditions": 1,
    "max_conditions": 1,
    "seed": 0,
}
_BELONGS_TO = {"confidence_factor": "error-based", "validation": "reduced-error", "alpha": "cost-complexity"}
