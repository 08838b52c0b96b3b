"""A neural network with one hidden layer, as a baseline for comparison. scikit-learn fits it.

Rumelhart, Hinton and Williams (1986). Learning representations by back-propagating errors. Nature 323.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from kb.arrays import Floats
from kb.learners.dataset import Dataset
from kb.learners.softmax import softmax
from kb.model.spelling import plural
from kb.scoring.base import ScoringModel
from kb.scoring.design import Coding, Design
from kb.scoring.fitting import fit
from kb.scoring.header import Header, Part, shaped
from kb.scoring.options import MLPOptions
from kb.scoring.output_layer import OutputLayer
from kb.scoring.values import training_values, training_weights

_MANY_ROWS = 5_000  # past this, steps on small batches beat steps on the whole table
_BATCH = 256  # rows


class Layer(Part, frozen=True):
    biases: list[float]
    weights: list[list[float]]  # [from, to]


class Parameters(Part, frozen=True):
    codings: list[Coding]
    hidden: Layer
    output: Layer


def learn(data: Dataset, options: MLPOptions) -> Perceptron:
    values, weights = training_values(data), training_weights(data)
    design = Design.learned(data.inputs, values, weights)
    hidden = Layer([0.0] * options.hidden, [[0.0] * options.hidden] * design.width)
    last = OutputLayer(data, options.hidden)
    if len(last.present) > 1:
        network = fit(_solver(options, data.rows), design.dense(values), data.y, weights)
        hidden = Layer(network.intercepts_[0].tolist(), network.coefs_[0].tolist())
        last.fill(network.intercepts_[1], network.coefs_[1])
    output = Layer(last.intercepts.tolist(), last.coefficients.tolist())
    return Perceptron(Header.of(data), Parameters(design.codings, hidden, output))


def _solver(options: MLPOptions, rows: int) -> Any:
    from sklearn.neural_network import MLPClassifier

    network = MLPClassifier((options.hidden,), max_iter=options.max_iterations, random_state=options.seed)
    if rows <= _MANY_ROWS:
        return network.set_params(solver="lbfgs", alpha=options.strength)
    return network.set_params(
        batch_size=_BATCH,
        alpha=options.strength * _BATCH / rows,  # each batch bears the whole penalty, so it is scaled down
        # Longer steps and an earlier stop than scikit-learn's defaults.
        learning_rate_init=0.005,
        tol=1e-3,
        n_iter_no_change=4,
    )


class Perceptron(ScoringModel):
    kind = "mlp"
    title = "neural network"
    parameters: Parameters
    Parameters = Parameters

    def prepare(self) -> None:
        hidden, output = self.parameters.hidden, self.parameters.output
        self._design = Design(self.inputs, self.parameters.codings)
        units, classes = len(hidden.biases), len(self.classes)
        self._incoming = shaped(hidden.weights, "the hidden weights", self._design.width, units)
        self._outgoing = shaped(output.weights, "the output weights", units, classes)
        self._hidden_biases = np.array(hidden.biases)
        self._output_biases = shaped(output.biases, "the output biases", classes)

    def score(self, values: Floats) -> Floats:
        hidden = np.maximum(self._design.dense(values) @ self._incoming + self._hidden_biases, 0)
        return softmax(hidden @ self._outgoing + self._output_biases, axis=1)

    def details(self) -> str:
        return plural(len(self._outgoing), "hidden unit")
