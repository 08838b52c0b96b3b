"""What linear and logistic regression share: a score with one term for each input, in the user's units."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, assert_never

import numpy as np
import pandas as pd

from kb.arrays import Floats
from kb.display import figure
from kb.learners.dataset import Dataset
from kb.model import DataError, Input, Kind
from kb.scoring.base import ScoringModel
from kb.scoring.design import Coding, Design
from kb.scoring.explanation import spelled
from kb.scoring.header import Amount, Part, require, shaped
from kb.scoring.options import Penalty, RegressionOptions
from kb.scoring.values import category_totals, positions


class Slope(Part, frozen=True, tag="slope"):
    """Each list has an entry for each class, or one for a numeric target."""

    mean: float
    per_unit: list[float]
    blank: list[float]


class Effects(Part, frozen=True, tag="effects"):
    reference: str  # the commonest value; its effect is 0
    effects: dict[str, list[float]]
    blank: list[float]  # a new value has this effect too


class Parameters(Part, frozen=True):
    penalty: Penalty
    strength: Amount
    typical: list[float]  # the score when every input is at its mean or its reference
    terms: dict[str, Slope | Effects]


class Contribution(NamedTuple):
    """What one input of a record adds to the typical score."""

    name: str
    value: str
    typical: str
    per_unit: Floats | None
    amount: Floats


def design_for(data: Dataset, values: Floats, weights: Floats, penalty: Penalty) -> Design:
    """Ridge treats all of an input's categories alike. The others need the commonest left out."""
    left_out = 0 if penalty == "ridge" else 1
    return Design.learned(data.inputs, values, weights, kept=slice(left_out, None))


def in_user_units(
    design: Design,
    values: Floats,
    weights: Floats,
    *,
    intercepts: Floats,
    coefficients: Floats,
    options: RegressionOptions,
) -> Parameters:
    """A model's parameters, from the `coefficients[column of the design, output]` fitted to these rows."""
    typical, terms = intercepts.copy(), dict[str, Slope | Effects]()
    for column, (variable, coding) in enumerate(zip(design.inputs, design.codings, strict=True)):
        own = coefficients[design.starts[column] : design.starts[column + 1]] + 0.0  # no -0.0 in the file
        if variable.domain.numeric:
            terms[variable.name] = _slope(variable, coding, own)
        else:
            totals = category_totals(variable, values[column], weights)
            terms[variable.name], reference_effect = _effects(variable, coding, own, totals)
            typical += reference_effect
    return Parameters(options.penalty, float(options.strength), typical.tolist(), terms)


def _slope(variable: Input, coding: Coding, coefficients: Floats) -> Slope:
    per_unit = [number / coding.scale for number in coefficients[0].tolist()]
    if not np.isfinite(per_unit).all():
        raise DataError(f"the values of {variable.name!r} are too small for a slope; give it another unit")
    blank = coefficients[-1] if coding.blank else np.zeros(len(per_unit))
    return Slope(coding.centre, per_unit, blank.tolist())


def _effects(variable: Input, coding: Coding, coefficients: Floats, totals: Floats) -> tuple[Effects, Floats]:
    """A category's effects against its commonest value, and what that value itself adds."""
    effects = np.zeros((len(totals), coefficients.shape[1]))
    effects[list(coding.values)] = coefficients[: len(coding.values)]
    average = totals @ effects / (totals.sum() or 1)
    effects[totals == 0] = average  # what is unseen is average
    blank = coefficients[-1] if coding.blank else average
    reference, names = int(totals.argmax()), variable.domain.values
    relative = dict(zip(names, (effects - effects[reference]).tolist(), strict=True))
    return Effects(names[reference], relative, (blank - effects[reference]).tolist()), effects[reference]


class Additive(ScoringModel):
    parameters: Parameters
    Parameters = Parameters

    def prepare(self) -> None:
        outputs, terms = len(self.classes) or 1, self.parameters.terms
        require(set(terms) == {variable.name for variable in self.inputs}, "each input needs one term")
        self.typical = shaped(self.parameters.typical, "typical", outputs)
        self._terms = [terms[variable.name] for variable in self.inputs]
        self._tables = []  # [the slope or each value, then a blank][output]
        for variable, term in zip(self.inputs, self._terms, strict=True):
            values = variable.domain.values
            if isinstance(term, Slope):
                require(variable.domain.numeric, f"{variable.name!r} is no number, and cannot have a slope")
                rows = [term.per_unit]
            else:
                complete = term.reference in values and set(term.effects) == set(values)
                require(
                    complete, f"{variable.name!r} needs an effect for each value, and one as its reference"
                )
                rows = [term.effects[value] for value in values]
            self._tables.append(shaped([*rows, term.blank], repr(variable.name), len(rows) + 1, outputs))

    def _amounts(self, column: int, values: Floats) -> Floats:
        """[output, row]: what one input adds."""
        term, table = self._terms[column], self._tables[column].T
        if isinstance(term, Effects):
            return np.asarray(table.take(positions(values), axis=1))
        amounts: Floats = table[:, :1] * (values - term.mean)
        amounts[:, np.isnan(values)] = table[:, 1:]
        return amounts

    def sums(self, values: Floats) -> Floats:
        """The scores by [output, row]."""
        sums = np.tile(self.typical[:, None], values.shape[1])
        for column, row in enumerate(values):
            sums += self._amounts(column, row)
        return sums

    def contributions(self, values: Floats) -> Iterator[Contribution]:
        for column, (variable, term) in enumerate(zip(self.inputs, self._terms, strict=True)):
            amount = self._amounts(column, values[column : column + 1])[:, 0]
            typical = term.reference if isinstance(term, Effects) else _mean_text(variable, term.mean)
            per_unit = None if isinstance(term, Effects) else self._tables[column][0]
            yield Contribution(variable.name, spelled(variable, values[column]), typical, per_unit, amount)

    @property
    def coefficients(self) -> pd.DataFrame:
        """In the user's units: per unit of a number, and for a category against its commonest value."""
        return self._coefficients(centred=False)

    @np.errstate(all="ignore")
    def _coefficients(self, centred: bool) -> pd.DataFrame:
        """The intercept and a blank number are relative to numbers at their means if `centred`, else at 0."""
        intercept, names, rows = self.typical.copy(), [], []
        for variable, term, table in zip(self.inputs, self._terms, self._tables, strict=True):
            at_mean = term.mean * table[0] if isinstance(term, Slope) and not centred else 0.0
            intercept -= at_mean
            names += [f"{variable.name} = {value}" for value in variable.domain.values] or [variable.name]
            rows += list(table[:-1])
            if variable.domain.optional:
                names.append(f"{variable.name} IS MISSING")
                rows.append(table[-1] + at_mean)
        columns = list(self.decision.labels) or [self.target]
        return pd.DataFrame(np.array([intercept, *rows]), index=["(intercept)", *names], columns=columns)

    def influences(self, values: Floats) -> Floats:
        """For each input, the standard deviation of what it adds over these rows."""
        spreads = [self._amounts(column, row).var(axis=1).sum() for column, row in enumerate(values)]
        return np.sqrt(np.array(spreads, dtype=np.float64))

    def details(self) -> str:
        penalty, unused = self.parameters.penalty, sum(not table.any() for table in self._tables)
        text = "no penalty" if penalty == "none" else f"{penalty} of strength {self.parameters.strength:g}"
        return f"{unused} of them unused, {text}" if unused else text


def _mean_text(variable: Input, mean: float) -> str:
    domain = variable.domain
    match domain.kind:
        case Kind.DATE | Kind.DATETIME | Kind.TIME:
            is_in_range = domain.scale.least <= mean <= domain.scale.most
            return domain.spell(float(round(mean))) if is_in_range else figure(mean)
        case Kind.NUMBER | Kind.INTEGER | Kind.SET | Kind.TEXT:
            return figure(mean)
        case _:
            assert_never(domain.kind)
