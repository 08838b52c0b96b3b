"""Class scores as probabilities, and the loss of those."""

import numpy as np

from kb.arrays import Floats

LEAST_PROBABILITY = float(np.finfo(np.float64).eps)  # keeps a log loss finite; it is scikit-learn's


def softmax(scores: Floats, axis: int) -> Floats:
    """`axis` runs over the classes. SciPy has the same, but running a saved model need not load it."""
    odds = np.exp(scores - scores.max(axis=axis, keepdims=True))
    probabilities: Floats = odds / odds.sum(axis=axis, keepdims=True)
    return probabilities


def log_losses(probabilities: Floats) -> Floats:
    """For the probabilities that rows were given of their own classes. NaN counts as 0."""
    return -np.log(np.fmax(probabilities, LEAST_PROBABILITY)) + 0.0  # never -0.0
