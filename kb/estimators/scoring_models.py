"""The estimators whose model is a scoring model, `model_`. Their parameters are the options of `kb.learn`."""

from kb.estimators.base import Classifier, Estimator, Regressor, parameters


@parameters
class NaiveBayesClassifier(Classifier):
    """Naive Bayes: categories by their counts, numbers by Gaussians."""

    method = "bayes"
    smoothing: float = 1.0


@parameters
class BayesNetClassifier(Classifier):
    """A Bayesian network."""

    method = "bayesnet"
    structure: str | None = None
    edges: str | None = None
    max_parents: int | None = None
    bins: int = 6
    smoothing: float = 0.5


@parameters
class _Penalised(Estimator):
    penalty: str = "ridge"
    strength: float = 1.0


@parameters
class LogisticClassifier(Classifier, _Penalised):
    """Logistic regression."""

    method = "logistic"


@parameters
class LinearRegressor(Regressor, _Penalised):
    """Linear regression."""

    method = "linear"


@parameters
class KNNClassifier(Classifier):
    """Nearest neighbours."""

    method = "knn"
    k: int | None = None
    distance: str = "mixed"
    weighting: str = "equal"
    scale: bool = True
    class_means: bool = False


@parameters
class SVMClassifier(Classifier):
    """A support vector machine."""

    method = "svm"
    strength: float = 1.0
    gamma: float | None = None


@parameters
class MLPClassifier(Classifier):
    """A small neural network."""

    method = "mlp"
    hidden: int = 32
    strength: float = 1.0
    max_iterations: int = 200
    seed: int = 0
