"""The options of the methods that learn rules and trees. The command line and the estimators read these."""

import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Literal

from kb.model import OptionError, PointScale
from kb.model.spelling import spell_label
from kb.options import Options, Range, option, options_class

Criterion = Literal["error", "gini", "gain", "gain-ratio"]
Categories = Literal["each", "groups", "one"]
Pruning = Literal["error-based", "reduced-error", "mdl", "cost-complexity", "none"]
RuleQuality = Literal["entropy", "laplace", "m-estimate", "wracc"]
Cuts = Literal["mdl", "all"]
RuleOrder = Literal["auto", "class", "confidence"]

LONG_LIST = 50  # rules; past this, grouping by class helps no reader and costs accuracy
NAME_LISTS = ("rises", "falls")  # the options that list columns

_NUMBER = r"(-?[0-9]{1,9}(?:\.[0-9]{1,9})?)"
_SCALE = re.compile(
    rf"{_NUMBER}(?:\s*,\s*|\s+at\s+){_NUMBER}(?:\s*,\s*|\s+doubling\s+){_NUMBER}", re.IGNORECASE
)
_POSITIVE = Range(at_least=1)
_NOT_NEGATIVE = Range(at_least=0)
_PROPER_SHARE = Range(above=0, below=1)


@options_class
class SizeLimits(Options):
    max_rules: int | None = option(None, "the most rules, besides any default", _POSITIVE)
    max_rule_conditions: int | None = option(None, "the most conditions in a rule", _POSITIVE)


@options_class
class RipperOptions(SizeLimits):
    method = "ripper"
    optimisations: int = option(2, "passes that replace or revise each rule", _NOT_NEGATIVE)
    folds: int = option(3, "one row in this many is set aside for pruning", Range(at_least=2))
    min_cover: int = option(2, "the fewest rows that a rule may be grown on", _POSITIVE)
    seed: int = option(0, "seed of the random choices", _NOT_NEGATIVE)


@options_class
class CN2Options(SizeLimits):
    method = "cn2"
    criterion: RuleQuality = option("laplace", "the measure of a rule's quality")
    beam_width: int = option(
        5, "how many unfinished rules the search keeps", Range(at_least=1, at_most=10_000)
    )
    alpha: float = option(
        0.05,
        "level of the significance test that a rule must pass; 1 turns it off",
        Range(above=0, at_most=1),
    )
    m: float | None = option(
        None, "how many rows the prior counts for in the m-estimate; 8 unless given", _NOT_NEGATIVE
    )
    min_cover: int = option(1, "the fewest rows that a rule may cover", _POSITIVE)
    cuts: Cuts = option("mdl", "thresholds to try: those that pay in bits, or all class boundaries")

    def _check_together(self) -> None:
        if self.m is not None and self.criterion != "m-estimate":
            raise OptionError(f"m is for the m-estimate, but criterion is {self.criterion}")


class CN2UnorderedOptions(CN2Options):
    method = "cn2-unordered"


@options_class
class AQOptions(SizeLimits):
    method = "aq"
    max_star: int = option(5, "how many unfinished rules a star keeps", _POSITIVE)
    min_cover: int = option(1, "drop the rules that cover fewer rows of their class", _POSITIVE)
    seed: int = option(0, "seed of the random choices", _NOT_NEGATIVE)


class RiseOptions(Options):
    method = "rise"


@options_class
class CardOptions(Options):
    """What `points` and `scorecard` share."""

    positive: str | int | None = option(
        None, "the class whose chance is of interest; the rarest unless given"
    )
    rises: str | Sequence[str] | None = option(
        None, "inputs with which the chance of the positive class may only rise"
    )
    falls: str | Sequence[str] | None = option(
        None, "inputs with which the chance of the positive class may only fall"
    )
    scale: str | None = option(
        None, 'the points at some odds, and those that double the odds, as in "600 at 50 doubling 20"'
    )

    def __post_init__(self) -> None:
        """A class and a list of names become the text that the command line would give."""
        if self.positive is not None:
            object.__setattr__(self, "positive", spell_label(self.positive))
        for name in NAME_LISTS:
            if isinstance(names := getattr(self, name), Iterable) and not isinstance(names, str):
                object.__setattr__(self, name, ",".join(map(spell_label, names)) or None)
        super().__post_init__()

    def _check_together(self) -> None:
        scale_of(self)


def scale_of(options: CardOptions) -> PointScale:
    if options.scale is None:
        return PointScale()
    if found := _SCALE.fullmatch(options.scale.strip()):
        scale = PointScale(*map(Decimal, found.groups()))
        if scale.odds > 0 and scale.doubling > 0:
            return scale
    raise OptionError(
        f'write the scale as "600 at 50 doubling 20" or 600,50,20, with the last two numbers above 0, '
        f"not {options.scale!r}"
    )


@options_class
class PointsOptions(CardOptions, SizeLimits):
    """A card may have no rule at all, so its limits may be 0."""

    method = "points"
    max_rules: int | None = option(None, "the most rules", _NOT_NEGATIVE)
    max_conditions: int | None = option(None, "the most conditions in the whole file", _NOT_NEGATIVE)
    seed: int = option(0, "seed of the random choices", _NOT_NEGATIVE)


@options_class
class ScorecardOptions(CardOptions):
    method = "scorecard"
    scale: str | None = "600 at 50 doubling 20"
    max_rules: int | None = option(None, "the most bins in all", _NOT_NEGATIVE)
    min_bin: float = option(
        0.01, "the least share of the rows in a bin of ordinary values", Range(at_least=0, at_most=0.5)
    )


@options_class
class TreeOptions(SizeLimits):
    """The three tree learners differ in their defaults, and in C4.5's guards."""

    criterion: Criterion = option(
        "gain",
        "how tests are ranked: error rate, Gini (variance, for a number), information gain or gain ratio",
    )
    categories: Categories = option(
        "each",
        "how a category splits: a branch for each value, the best two groups, or one value against the rest",
    )
    bins: int | None = option(
        None, "cut numbers only between this many parts of equal weight", Range(at_least=2)
    )
    few_values: int | None = option(
        None, "give a number with at most this many values a branch for each", Range(at_least=2)
    )
    min_leaf: int = option(1, "the fewest rows that two branches of a test must each have", _POSITIVE)
    min_confidence: float = option(
        1.0, "stop where the majority class has at least this share", Range(above=0, at_most=1)
    )
    max_depth: int | None = option(None, "the most tests on a path", _POSITIVE)
    prune: Pruning = option("none", "how the tree is cut back")
    confidence_factor: float | None = option(
        None, "for error-based pruning (0.25 if not given); lower prunes more", _PROPER_SHARE
    )
    validation: float | None = option(
        None, "for reduced-error pruning: the share of rows held out (1/3 if not given)", _PROPER_SHARE
    )
    alpha: float | None = option(
        None,
        "for cost-complexity pruning: the error that a leaf must save (cross-validated if not given)",
        _NOT_NEGATIVE,
    )
    max_conditions: int | None = option(None, "the most conditions in all", _POSITIVE)
    flat: bool = option(False, "write one rule for each path, not nested blocks")
    seed: int = option(0, "for choosing the rows that pruning holds out", _NOT_NEGATIVE)

    def _check_together(self) -> None:
        prunings = {
            "confidence_factor": "error-based",
            "validation": "reduced-error",
            "alpha": "cost-complexity",
        }
        for name, pruning in prunings.items():
            if getattr(self, name) is not None and self.prune != pruning:
                raise OptionError(f"{name} is for {pruning} pruning, but prune is {self.prune}")


def depth_limit(options: TreeOptions) -> float:
    """The most tests on a path, which both `max_depth` and `max_rule_conditions` bound."""
    return min(options.max_depth or math.inf, options.max_rule_conditions or math.inf)


class ID3Options(TreeOptions):
    method = "id3"


@options_class
class C45Options(TreeOptions):
    method = "c45"
    criterion: Criterion = "gain-ratio"
    min_leaf: int = 2
    prune: Pruning = "error-based"


@options_class
class CartOptions(TreeOptions):
    method = "cart"
    criterion: Criterion = "gini"
    categories: Categories = "groups"
    prune: Pruning = "cost-complexity"


@options_class
class C45RulesOptions(SizeLimits):
    method = "c45rules"
    order: RuleOrder = option(
        "auto", f"how the rules are ordered; auto is by class, but by confidence for over {LONG_LIST} rules"
    )
    min_leaf: int = option(2, "the fewest rows that two branches of a test must each have", _POSITIVE)
    confidence_factor: float = option(0.25, "for pruning the trees; lower prunes more", _PROPER_SHARE)
    max_conditions: int | None = option(None, "the most conditions in all", _POSITIVE)
