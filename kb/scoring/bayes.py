"""Naive Bayes: categories by their counts, numbers by a Gaussian for each class.

John and Langley (1995). Estimating continuous distributions in Bayesian classifiers. UAI. This is their
baseline, without the kernel estimates.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from kb.arrays import Floats
from kb.display import decimal, figure, grid
from kb.learners.dataset import Dataset
from kb.learners.softmax import softmax
from kb.learners.steps.parts import Worked
from kb.learners.steps.recorder import claim_recorder
from kb.learners.steps.words import fraction
from kb.model import Input
from kb.scoring.base import ScoringModel
from kb.scoring.bayes_steps import show_counting
from kb.scoring.explanation import Reasons, spelled
from kb.scoring.header import Amount, Header, Part, Positive, require, shaped
from kb.scoring.options import BayesOptions
from kb.scoring.values import positions, spread, standardised, training_values, training_weights

if TYPE_CHECKING:
    from kb.views.picture import Picture

_DEVIATIONS_PER_STEP = 6  # the narrowest Gaussian has three on either side within one step of its column
_MOST_CARDS_ACROSS = 6  # in a picture; more are drawn down the page


class Counts(Part, frozen=True, tag="counts"):
    counts: dict[str, list[Amount]]  # for each value, the rows of each class

    def table(self, variable: Input, classes: int) -> Floats:
        values = variable.domain.values
        require(values and set(self.counts) == set(values), f"{variable.name!r} needs counts for each value")
        return shaped(
            [self.counts[v] for v in values], f"the counts of {variable.name!r}", len(values), classes
        )


class Gaussian(Part, frozen=True, tag="gaussian"):
    means: list[float]
    deviations: list[Positive]


class Parameters(Part, frozen=True):
    smoothing: Amount
    counts: list[Amount]  # rows by class
    factors: dict[str, Counts | Gaussian]


def learn(data: Dataset, options: BayesOptions) -> NaiveBayes:
    weights, classes = training_weights(data), len(data.classes)
    members = [np.flatnonzero(data.y == number) for number in range(classes)]
    factors: dict[str, Counts | Gaussian] = {}
    for variable, values, levels in zip(data.inputs, training_values(data), data.levels, strict=True):
        if variable.domain.numeric:
            factors[variable.name] = _gaussian(values, levels, weights, members)
        else:
            factors[variable.name] = _counts(variable, values, weights, data)
    totals = np.bincount(data.y, weights, classes).tolist()
    model = NaiveBayes(Header.of(data), Parameters(float(options.smoothing), totals, factors))
    if recorder := claim_recorder(replace(data, weights=weights)):
        show_counting(recorder, model)
    return model


def _counts(variable: Input, values: Floats, weights: Floats, data: Dataset) -> Counts:
    size, classes = len(variable.domain.values), len(data.classes)
    cells = positions(values, blank=size) * classes + data.y
    table = np.bincount(cells, weights, (size + 1) * classes).reshape(-1, classes)
    return Counts(dict(zip(variable.domain.values, table[:size].tolist(), strict=True)))


def _gaussian(
    values: Floats, levels: Floats, weights: Floats, members: list[np.typing.NDArray[np.intp]]
) -> Gaussian:
    # A class is known no more finely than the column is recorded, so a constant one still has a width.
    steps = np.diff(levels / _DEVIATIONS_PER_STEP)
    usual = float(np.median(steps)) if len(steps) else 0.0
    least = usual or 1.0
    means, deviations = [], []
    for rows in members:
        always_blank = np.isnan(values[rows]).all()
        mean, deviation = spread(values, weights) if always_blank else spread(values[rows], weights[rows])
        means.append(mean)
        deviations.append(max(deviation, least))
    return Gaussian(means, deviations)


class NaiveBayes(ScoringModel):
    kind = "bayes"
    title = "naive Bayes model"
    parameters: Parameters
    Parameters = Parameters

    def prepare(self) -> None:
        classes, factors = len(self.classes), self.parameters.factors
        counts = shaped(self.parameters.counts, "counts", classes)
        require(counts.any(), "every class has a count of 0")
        require(set(factors) == {variable.name for variable in self.inputs}, "each input needs one factor")
        self.priors = counts / counts.sum()
        self.tables: list[Floats] = []  # [value, class]; for a number, the means and the deviations
        self._smoothed: dict[int, Floats] = {}  # by category, the counts that its table comes from
        for column, variable in enumerate(self.inputs):
            factor = factors[variable.name]
            if isinstance(factor, Gaussian):
                require(
                    variable.domain.numeric, f"{variable.name!r} is no number, and cannot have a Gaussian"
                )
                self.tables.append(shaped([factor.means, factor.deviations], repr(variable.name), 2, classes))
            else:
                smoothed = factor.table(variable, classes) + self.parameters.smoothing
                smoothed[:, ~smoothed.any(axis=0)] = 1  # always blank in that class: no value is likelier
                self.tables.append(smoothed / smoothed.sum(axis=0))
                self._smoothed[column] = smoothed

    def prior_fractions(self) -> list[Worked]:
        counts = self.parameters.counts
        return [fraction(prior, count, sum(counts)) for prior, count in zip(self.priors, counts, strict=True)]

    def fractions(self, column: int, code: int) -> list[Worked]:
        """P(value | class) for one value of a category, with the counts that give it."""
        counts = self._smoothed[column]
        return list(map(fraction, self.tables[column][code], counts[code], counts.sum(axis=0)))

    def _log_factor(self, column: int, values: Floats) -> Floats:
        """log P(value | class) by [class, row]; 0 where the value is unknown."""
        table = self.tables[column]
        if not self.inputs[column].domain.numeric:
            logs = np.vstack([np.log(table), np.zeros(len(self.classes))])
            return np.asarray(logs.T.take(positions(values), axis=1))
        means, deviations = table[:, :, None]
        logs = -0.5 * np.square(standardised(values, means, deviations))
        logs -= np.log(deviations) + math.log(2 * math.pi) / 2
        logs[:, np.isnan(values)] = 0
        return logs

    def _products(self, values: Floats) -> tuple[Floats, Floats]:
        """By [class, row]: how many factors are zero, and the log of the product of the others."""
        logs = np.tile(np.log(self.priors)[:, None], values.shape[1])
        zeros = np.where(np.isinf(logs), np.inf, 0)  # a class without rows never wins
        for column, row in enumerate(values):
            factor = self._log_factor(column, row)
            if self.inputs[column].domain.numeric:
                factor -= factor.max(axis=0)  # what the classes share must not swamp the other factors
            elif not self.tables[column].all():
                zeros += np.isinf(factor)
                factor[np.isinf(factor)] = 0
            logs += factor
        return zeros, logs

    def impossible(self, values: Floats) -> np.typing.NDArray[np.bool_]:
        if self.parameters.smoothing:
            return super().impossible(values)
        return np.asarray(self._products(values)[0].all(axis=0))

    def score(self, values: Floats) -> Floats:
        zeros, logs = self._products(values)
        # If every class has a factor of zero, those with the fewest such factors stay in the running.
        return softmax(np.where(zeros > zeros.min(axis=0), -np.inf, logs), axis=0).T

    def reasons(self, values: Floats) -> Reasons:
        known = np.flatnonzero(~np.isnan(values)).tolist()
        logs = {column: self._log_factor(column, values[column : column + 1])[:, 0] for column in known}
        factors = {column: np.exp(log) for column, log in logs.items()}
        likelihoods = np.exp(sum(logs.values(), np.zeros(len(self.classes))))
        counted = {n: self.fractions(n, int(values[n])) for n in known if n in self._smoothed}
        lines: list[tuple[str, Iterable[float]]] = [
            ("prior", self.prior_fractions()),
            *(
                (f"{self.inputs[n].name} = {spelled(self.inputs[n], values[n])}", counted.get(n, factors[n]))
                for n in known
            ),
            ("likelihood", likelihoods),
            ("prior x likelihood", self.priors * likelihoods),
            ("probability", self.score(values[:, None])[0]),
        ]
        rows = [["", *self.classes], *([name, *map(_with_fraction, numbers)] for name, numbers in lines)]
        text = ["Each value's factor is P(value | class); the likelihood is their product.", grid(rows)]
        if counted and (smoothing := self.parameters.smoothing):
            text.append(f"Smoothing has added {smoothing:g} to the count of each value.")
        if any(self.inputs[column].domain.numeric for column in known):
            text.append("A number's factor is a density, which may exceed 1.")
        if len(known) < len(values):
            text.append("Blank and new values are left out.")
        if self.impossible(values[:, None])[0]:
            text.append("Every product is 0, so the classes with the fewest zeros are compared without them.")

        facts = {
            "priors": self.by_class(self.priors),
            "factors": {self.inputs[column].name: self.by_class(factors[column]) for column in known},
            "fractions": {
                self.inputs[n].name: {
                    name: each.working or None for name, each in zip(self.classes, row, strict=True)
                }
                for n, row in counted.items()
            },
            "likelihoods": self.by_class(likelihoods),
            "products": self.by_class(self.priors * likelihoods),
        }
        return Reasons("\n".join(text), facts)

    def details(self) -> str:
        return f"smoothing {self.parameters.smoothing:g}"

    def draw(self) -> Picture:
        from kb.scoring.drawing import Card, draw_cards

        cards = [Card(self.target, [self.classes, list(map(decimal, self.priors))], labels=0, marked=True)]
        for variable, table in zip(self.inputs, self.tables, strict=True):
            names = ("mean", "deviation") if variable.domain.numeric else variable.domain.values
            show = figure if variable.domain.numeric else decimal
            rows = [[name, *map(show, row)] for name, row in zip(names, table, strict=True)]
            cards.append(Card(variable.name, [["", *self.classes], *rows], parents=(0,)))
        note = "The target's table gives the priors; the others give P(value | class), or a Gaussian."
        return draw_cards(
            cards, f"{self.target}: {self.title}", note, sideways=len(cards) > _MOST_CARDS_ACROSS
        )


def _with_fraction(number: float) -> str:
    working = number.working if isinstance(number, Worked) else ""
    return f"{working} = {decimal(number)}" if working else decimal(number)
