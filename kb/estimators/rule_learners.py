"""The estimators whose model is a rule file, `rule_base_`. Their parameters are the options of `kb.learn`."""

from kb.estimators.base import Classifier, Regressor, parameters
from kb.learners import options


@parameters
class RipperClassifier(Classifier, options.RipperOptions):
    """RIPPER: a short ordered list of rules."""


@parameters
class PointsClassifier(Classifier, options.PointsOptions):
    """Short rules with whole-number points."""


@parameters
class ScorecardClassifier(Classifier, options.ScorecardOptions):
    """A few bins for each input, with whole-number points. For two classes."""


@parameters
class C45Classifier(Classifier, options.C45Options):
    """A C4.5 tree."""


@parameters
class ID3Classifier(Classifier, options.ID3Options):
    """An unpruned tree by information gain."""


@parameters
class CartClassifier(Classifier, options.CartOptions):
    """A binary tree."""


@parameters
class CartRegressor(Regressor, options.CartOptions):
    """A binary tree that predicts a number."""


@parameters
class C45RulesClassifier(Classifier, options.C45RulesOptions):
    """Rules simplified from a C4.5 tree."""


@parameters
class CN2Classifier(Classifier, options.CN2Options):
    """Ordered rules by beam search."""


@parameters
class CN2UnorderedClassifier(Classifier, options.CN2UnorderedOptions):
    """Voting rules by beam search."""


@parameters
class AQClassifier(Classifier, options.AQOptions):
    """Rules that fit the table exactly, from seeds and stars."""


@parameters
class RiseClassifier(Classifier, options.RiseOptions):
    """Rules generalised from rows; a row that none covers goes to the nearest."""
