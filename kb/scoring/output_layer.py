"""The class scores of logistic regression and of the neural network, as scikit-learn fits them."""

import numpy as np

from kb.arrays import Floats
from kb.learners.dataset import Dataset

_NO_ROWS_SCORE = -1e6  # of a class without rows; its probability rounds to 0


class OutputLayer:
    """Linear scores for every class of the target, though scikit-learn knows only those that have rows."""

    def __init__(self, data: Dataset, inputs: int) -> None:
        self.present = np.unique(data.y)
        self.intercepts = np.full(len(data.classes), _NO_ROWS_SCORE)
        self.intercepts[self.present] = 0
        self.coefficients = np.zeros((inputs, len(data.classes)))

    def fill(self, intercepts: Floats, coefficients: Floats) -> None:
        """Of two classes, scikit-learn scores only the second, and the first stays at 0."""
        scored = self.present[-len(intercepts) :]
        self.intercepts[scored], self.coefficients[:, scored] = intercepts, coefficients
