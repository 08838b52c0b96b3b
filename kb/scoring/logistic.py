"""Logistic regression for two or more classes, explained by odds ratios.

scikit-learn fits it, but for the case that `multinomial` is faster at.

Hastie, Tibshirani and Friedman (2009). The Elements of Statistical Learning, 2nd edition, section 4.4.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, assert_never

import numpy as np

from kb.arrays import Floats
from kb.display import figure, grid
from kb.learners.dataset import Dataset
from kb.learners.softmax import softmax
from kb.model.spelling import printable
from kb.progress import log
from kb.scoring.additive import Additive, design_for, in_user_units
from kb.scoring.explanation import Reasons
from kb.scoring.fitting import fit
from kb.scoring.header import Header
from kb.scoring.multinomial import Multinomial
from kb.scoring.options import LogisticOptions, Penalty
from kb.scoring.output_layer import OutputLayer
from kb.scoring.values import training_values, training_weights

if TYPE_CHECKING:
    from kb.views.picture import Picture

_LONG_LASSO = 10_000_000  # cells times classes, from which the fit runs in a process that Ctrl-C can end
_RUNAWAY = 10  # a standardised coefficient that only separation brings about
_MOST_FACTORED = 300  # coefficients; factoring the Hessian takes time with their cube
_MOST_NARROW = 64  # columns; `Multinomial` takes time with their square
_PLAIN_SLOPES = 0.005, 7  # between these, an odds ratio per unit is from about 1.005 to 1,000
_LARGEST_EXPONENT = 700  # exp overflows a little above it


def learn(data: Dataset, options: LogisticOptions) -> LogisticRegression:
    penalty = options.penalty
    values, weights = training_values(data), training_weights(data)
    design = design_for(data, values, weights, penalty)
    layer = OutputLayer(data, design.width)
    classes = len(layer.present)
    if classes > 1:
        narrow = penalty == "ridge" and classes > 2 and design.width <= _MOST_NARROW
        solver = fit(
            Multinomial(options.strength)
            if narrow
            else _solver(penalty, options.strength, design.width, classes),
            design.dense(values) if narrow else design.compact(values),
            data.y,
            weights,
            advice="a stronger penalty settles sooner",
            apart=penalty == "lasso" and values.size * classes > _LONG_LASSO,
        )
        layer.fill(solver.intercept_, solver.coef_.T)
    if penalty == "none" and np.abs(layer.coefficients).max() > _RUNAWAY:
        log.warning(
            "some inputs all but separate the classes, so their odds ratios mean little; use a penalty"
        )
    parameters = in_user_units(
        design, values, weights, intercepts=layer.intercepts, coefficients=layer.coefficients, options=options
    )
    return LogisticRegression(Header.of(data), parameters)


def _solver(penalty: Penalty, strength: float, width: int, classes: int) -> Any:
    from sklearn.linear_model import LogisticRegression as Solver

    match penalty:
        case "lasso" if classes == 2:  # the large scaling all but spares the intercept its penalty
            return Solver(
                C=1 / strength, l1_ratio=1, solver="liblinear", intercept_scaling=100, random_state=0
            )
        case "lasso":
            return Solver(C=1 / strength, l1_ratio=1, solver="saga", max_iter=1000, tol=1e-3, random_state=0)
        case "ridge":
            inverse_strength = 1 / strength
        case "none":
            inverse_strength = np.inf
        case _:
            assert_never(penalty)
    outputs = classes if classes > 2 else 1
    if width * outputs <= _MOST_FACTORED:
        return Solver(C=inverse_strength, solver="newton-cholesky", tol=1e-6, max_iter=200)
    return Solver(C=inverse_strength, solver="newton-cg", tol=1e-4, max_iter=200)


class LogisticRegression(Additive):
    kind = "logistic"
    title = "logistic regression"

    def score(self, values: Floats) -> Floats:
        return softmax(self.sums(values), axis=0).T

    def reasons(self, values: Floats) -> Reasons:
        if len(self.classes) == 1:
            return Reasons("There is only one class.")
        sums = self.sums(values[:, None])[:, 0]
        best, runner_up = np.argsort(-sums, kind="stable")[:2]

        def log_odds(scores: Floats) -> float:
            return float(scores[best] - scores[runner_up])

        rows = [["input", "value", "typical", "odds ratio", "odds"]]
        rows.append(["typical row", "", "", "", figure(_odds(log_odds(self.typical)))])
        factors = []
        for part in sorted(self.contributions(values), key=lambda part: -abs(log_odds(part.amount))):
            factor = _odds(log_odds(part.amount))
            ratio, per_unit = "", None
            if part.per_unit is not None:
                slope = log_odds(part.per_unit)
                ratio, per_unit = _per_step(slope), _odds(slope)
            rows.append([part.name, part.value, part.typical, ratio, f"x {figure(factor)}"])
            factors.append({"input": part.name, "factor": factor, "odds_ratio_per_unit": per_unit})
        rows.append(["this row", "", "", "", f"= {figure(_odds(log_odds(sums)))}"])
        start = printable(f"The odds of {self.classes[best]} against {self.classes[runner_up]}")
        text = f"{start} start from a typical row's, and each input multiplies them.\n{grid(rows, range(4))}"
        facts = {
            "odds_of": self.classes[best],
            "against": self.classes[runner_up],
            "typical_odds": _odds(log_odds(self.typical)),
            "factors": factors,
            "odds": _odds(log_odds(sums)),
        }
        return Reasons(text, facts)

    @np.errstate(all="ignore")
    def draw(self) -> Picture:
        from kb.scoring.drawing import Card, draw_cards

        coefficients = self._coefficients(centred=True).iloc[1:]  # without the intercept
        by_class = coefficients.to_numpy()
        against_first = by_class[:, 1:] - by_class[:, :1]
        rows = []
        for name, log_ratios in zip(coefficients.index, against_first, strict=True):
            is_slope = name in self.parameters.terms  # the other rows are named by a test
            rows.append([name, *(_per_step(n) if is_slope else figure(_odds(n)) for n in log_ratios)])
        card = Card(f"odds ratios against {self.classes[0]}", [["", *self.classes[1:]], *rows])
        note = "A category is compared with the commonest one, and a blank number with the mean."
        return draw_cards([card], f"{self.target}: {self.title}", note)


def _odds(exponent: float) -> float:
    return math.exp(min(exponent, _LARGEST_EXPONENT))


def _per_step(slope: float) -> str:
    """The odds ratio per unit, or per a power of ten of units where that would look like 1, 0 or infinity."""
    least, most = _PLAIN_SLOPES
    size, step = abs(slope), 1.0
    if not least <= size <= most and 1e-300 < size < 1e300:
        step = 10.0 ** math.floor(-math.log10(size))
    return f"{figure(_odds(slope * step))} per {figure(step)}"
