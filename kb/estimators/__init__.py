"""A scikit-learn estimator for each method."""

from kb.estimators.rule_files import RuleFileClassifier, RuleFileRegressor
from kb.estimators.rule_learners import (
    AQClassifier,
    C45Classifier,
    C45RulesClassifier,
    CartClassifier,
    CartRegressor,
    CN2Classifier,
    CN2UnorderedClassifier,
    ID3Classifier,
    PointsClassifier,
    RipperClassifier,
    RiseClassifier,
    ScorecardClassifier,
)
from kb.estimators.scoring_models import (
    BayesNetClassifier,
    KNNClassifier,
    LinearRegressor,
    LogisticClassifier,
    MLPClassifier,
    NaiveBayesClassifier,
    SVMClassifier,
)

__all__ = [
    "AQClassifier",
    "BayesNetClassifier",
    "C45Classifier",
    "C45RulesClassifier",
    "CN2Classifier",
    "CN2UnorderedClassifier",
    "CartClassifier",
    "CartRegressor",
    "ID3Classifier",
    "KNNClassifier",
    "LinearRegressor",
    "LogisticClassifier",
    "MLPClassifier",
    "NaiveBayesClassifier",
    "PointsClassifier",
    "RipperClassifier",
    "RiseClassifier",
    "RuleFileClassifier",
    "RuleFileRegressor",
    "SVMClassifier",
    "ScorecardClassifier",
]
