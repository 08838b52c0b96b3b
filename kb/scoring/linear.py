"""Linear regression, for a numeric target. scikit-learn fits it.

Hoerl and Kennard (1970). Ridge regression: biased estimation for nonorthogonal problems. Technometrics 12(1).
Tibshirani (1996). Regression shrinkage and selection via the lasso. J. Royal Statistical Society B 58(1).
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, assert_never

import numpy as np

from kb.arrays import Floats
from kb.display import figure, grid
from kb.learners.dataset import Dataset
from kb.model import OptionError
from kb.scoring.additive import Additive, design_for, in_user_units
from kb.scoring.explanation import Reasons
from kb.scoring.fitting import fit
from kb.scoring.header import Header
from kb.scoring.options import LinearOptions, Penalty
from kb.scoring.values import spread, standardised, training_values

if TYPE_CHECKING:
    from kb.views.picture import Picture


def learn(data: Dataset, options: LinearOptions) -> LinearRegression:
    penalty, strength = options.penalty, options.strength
    if not data.domain.numeric:
        raise OptionError(f"linear predicts a number; for the classes of {data.target!r}, use logistic")
    values, weights = training_values(data), data.weights
    design = design_for(data, values, weights, penalty)
    centre, scale = spread(data.numbers, weights)  # so that the penalty does not depend on the target's unit
    solver = _solver(penalty, strength, weights.sum())
    advice = "a stronger penalty settles sooner" if penalty == "lasso" else None
    targets = standardised(data.numbers, centre, scale or 1)
    solver = fit(solver, design.compact(values), targets, weights, advice=advice)
    parameters = in_user_units(
        design,
        values,
        weights,
        intercepts=np.array([centre + scale * solver.intercept_]),
        coefficients=scale * solver.coef_[:, None],
        options=options,
    )
    return LinearRegression(Header.of(data), parameters)


def _solver(penalty: Penalty, strength: float, rows: float) -> Any:
    from sklearn import linear_model

    match penalty:
        case "lasso":  # it averages the loss, where Ridge sums it
            return linear_model.Lasso(strength / rows, max_iter=10_000)
        case "ridge":
            return linear_model.Ridge(strength, tol=1e-8)
        case "none":
            return linear_model.LinearRegression(tol=1e-10)
        case _:
            assert_never(penalty)


class LinearRegression(Additive):
    kind = "linear"
    title = "linear regression"
    numeric = True

    def score(self, values: Floats) -> Floats:
        return self.sums(values).T

    def reasons(self, values: Floats) -> Reasons:
        rows = [["input", "value", "typical", "per unit", "adds"]]
        rows.append(["typical row", "", "", "", figure(self.typical[0])])
        terms = []
        for part in sorted(self.contributions(values), key=lambda part: -abs(part.amount[0])):
            amount = float(part.amount[0])
            slope = None if part.per_unit is None else float(part.per_unit[0])
            signed = f"{'-' if amount < 0 else '+'} {figure(abs(amount))}"
            rows.append([part.name, part.value, part.typical, "" if slope is None else figure(slope), signed])
            terms.append({"input": part.name, "adds": amount, "per_unit": slope})
        rows.append(["this row", "", "", "", f"= {figure(self.sums(values[:, None])[0, 0])}"])
        text = (
            f"The prediction starts from a typical row's, and each input adds to it.\n{grid(rows, range(3))}"
        )
        return Reasons(text, {"typical": float(self.typical[0]), "terms": terms})

    def draw(self) -> Picture:
        from kb.scoring.drawing import Card, draw_cards

        rows = [[str(name), figure(number)] for name, number in self.coefficients.iloc[:, 0].items()]
        note = "Per unit of a number; a category is compared with the commonest one."
        card = Card("coefficients", [["", self.target], *rows])
        return draw_cards([card], f"{self.target}: {self.title}", note)
