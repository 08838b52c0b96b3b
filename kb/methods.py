"""The list of learning methods. A method's learner is imported only when it is used."""

from collections.abc import Callable, Collection, Mapping
from importlib import import_module
from typing import Any, NamedTuple

from kb.calls import refuse_unknown
from kb.learners import options as rules
from kb.model import OptionError
from kb.model.spelling import unknown_choice
from kb.options import Option, Options, declared_options
from kb.scoring import options as scoring


class Method(NamedTuple):
    options: type[Options]
    function: str  # as module:name; it is called as `function(data, options)`
    summary: str
    numeric_target: bool | None = False  # None: either
    scoring: bool = False  # it makes a scoring model, not a rule file
    companion: bool = False  # its rule file needs a scoring model beside it
    two_classes: bool = False  # it takes no other target
    trends: str | None = None  # a function like `function`, for the EXPECT lines that its options ask for


_METHODS = (
    Method(rules.RipperOptions, "kb.learners.ripper.learner:learn", "a short ordered list of rules"),
    Method(
        rules.PointsOptions,
        "kb.learners.points:learn",
        "short rules with whole-number points",
        trends="kb.learners.points:trends",
    ),
    Method(
        rules.ScorecardOptions,
        "kb.learners.scorecard:learn",
        "a few bins for each input, with points; for two classes",
        trends="kb.learners.scorecard:trends",
        two_classes=True,
    ),
    Method(rules.C45Options, "kb.learners.trees.c45:learn", "a C4.5 tree"),
    Method(rules.ID3Options, "kb.learners.trees.id3:learn", "an unpruned tree by information gain"),
    Method(
        rules.CartOptions,
        "kb.learners.trees.cart:learn",
        "a binary tree, for classes or a number",
        numeric_target=None,
    ),
    Method(rules.C45RulesOptions, "kb.learners.c45rules.learner:learn", "rules simplified from a C4.5 tree"),
    Method(rules.CN2Options, "kb.learners.cn2.learner:learn", "ordered rules by beam search"),
    Method(
        rules.CN2UnorderedOptions, "kb.learners.cn2.learner:learn_unordered", "voting rules by beam search"
    ),
    Method(
        rules.AQOptions,
        "kb.learners.aq.learner:learn",
        "rules that fit the table exactly, from seeds and stars",
    ),
    Method(
        rules.RiseOptions,
        "kb.scoring.nearest_rule:learn",
        "rules generalised from rows, with a nearest-rule model",
        companion=True,
    ),
    Method(scoring.BayesOptions, "kb.scoring.bayes:learn", "naive Bayes", scoring=True),
    Method(scoring.BayesNetOptions, "kb.scoring.bayesnet:learn", "a Bayesian network", scoring=True),
    Method(scoring.LogisticOptions, "kb.scoring.logistic:learn", "logistic regression", scoring=True),
    Method(
        scoring.LinearOptions,
        "kb.scoring.linear:learn",
        "linear regression, for a number",
        numeric_target=True,
        scoring=True,
    ),
    Method(scoring.KNNOptions, "kb.scoring.knn:learn", "nearest neighbours", scoring=True),
    Method(scoring.SVMOptions, "kb.scoring.svm:learn", "a support vector machine", scoring=True),
    Method(scoring.MLPOptions, "kb.scoring.mlp:learn", "a small neural network", scoring=True),
)
METHODS = {method.options.method: method for method in _METHODS}
DEFAULT_METHOD = "ripper"


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise OptionError(unknown_choice("method", name, METHODS))
    return METHODS[name]


def learner(method: str) -> Callable[..., Any]:
    return imported(method_named(method).function)


def imported(path: str) -> Callable[..., Any]:
    module, _, name = path.partition(":")
    function: Callable[..., Any] = getattr(import_module(module), name)
    return function


def options_of(method: str) -> Mapping[str, Option]:
    return declared_options(method_named(method).options)


def make_options(method: str, given: Mapping[str, Any], shared: Collection[str] = ()) -> Options:
    """The method's options, from those given that are not among `shared`. One that it lacks is an error."""
    own = {name: value for name, value in given.items() if name not in shared}
    refuse_unknown(method, own, [*options_of(method), *shared])
    return method_named(method).options(**own)


def checked_options(method: str, given: Mapping[str, Any], shared: Collection[str] = ()) -> dict[str, Any]:
    """As `make_options`, but only those that were given, by name."""
    options = make_options(method, given, shared)
    return {name: getattr(options, name) for name in given if name not in shared}
