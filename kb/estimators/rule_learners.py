"""The estimators whose model is a rule file, `rule_base_`. Their parameters are the options of `kb.learn`."""

from kb.estimators.base import Classifier, Estimator, Regressor, parameters


@parameters
class _Limited(Estimator):
    max_rules: int | None = None
    max_rule_conditions: int | None = None


@parameters
class RipperClassifier(Classifier, _Limited):
    """RIPPER: a short ordered list of rules."""

    method = "ripper"
    optimisations: int = 2
    folds: int = 3
    min_cover: int = 2
    seed: int = 0


@parameters
class PointsClassifier(Classifier, _Limited):
    """A scorecard of rules with whole-number weights."""

    method = "points"
    max_conditions: int | None = None
    seed: int = 0


@parameters
class _Tree(_Limited):
    bins: int | None = None
    few_values: int | None = None
    min_confidence: float = 1.0
    max_depth: int | None = None
    confidence_factor: float | None = None
    validation: float | None = None
    alpha: float | None = None
    max_conditions: int | None = None
    flat: bool = False
    seed: int = 0


@parameters
class C45Classifier(Classifier, _Tree):
    """A C4.5 tree."""

    method = "c45"
    criterion: str = "gain-ratio"
    categories: str = "each"
    min_leaf: int = 2
    prune: str = "error-based"


@parameters
class ID3Classifier(Classifier, _Tree):
    """An unpruned tree by information gain."""

    method = "id3"
    criterion: str = "gain"
    categories: str = "each"
    min_leaf: int = 1
    prune: str = "none"


@parameters
class _Cart(_Tree):
    method = "cart"
    criterion: str = "gini"
    categories: str = "groups"
    min_leaf: int = 1
    prune: str = "cost-complexity"


@parameters
class CartClassifier(Classifier, _Cart):
    """A binary tree."""


@parameters
class CartRegressor(Regressor, _Cart):
    """A binary tree that predicts a number."""


@parameters
class C45RulesClassifier(Classifier, _Limited):
    """Rules simplified from a C4.5 tree."""

    method = "c45rules"
    order: str = "auto"
    min_leaf: int = 2
    confidence_factor: float = 0.25
    max_conditions: int | None = None


@parameters
class _CN2(Classifier, _Limited):
    criterion: str = "laplace"
    beam_width: int = 5
    alpha: float = 0.05
    m: float | None = None
    min_cover: int = 1
    cuts: str = "mdl"


class CN2Classifier(_CN2):
    """Ordered rules by beam search."""

    method = "cn2"


class CN2UnorderedClassifier(_CN2):
    """Voting rules by beam search."""

    method = "cn2-unordered"


@parameters
class AQClassifier(Classifier, _Limited):
    """Rules that fit the table exactly, from seeds and stars."""

    method = "aq"
    max_star: int = 5
    min_cover: int = 1
    seed: int = 0


class RiseClassifier(Classifier):
    """Rules generalised from rows; a row that none covers goes to the nearest."""

    method = "rise"
