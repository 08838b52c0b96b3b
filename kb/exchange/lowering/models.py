"""A scoring model as sums: each class's probability is in proportion to the exponential of its score."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from kb.exchange.refusals import refusal
from kb.model import NamedModel, Scorer

if TYPE_CHECKING:
    from kb.scoring.bayes import NaiveBayes
    from kb.scoring.logistic import LogisticRegression

ByClass = Sequence[float]


class Slope(NamedTuple):
    name: str
    mean: float  # where it adds nothing
    per_unit: ByClass
    blank: ByClass


class Effects(NamedTuple):
    """The model reads the category afresh, and forgives spellings by its own words."""

    name: str
    by_word: Mapping[str, ByClass]
    unknown: ByClass  # for a blank or any other word


class Bell(NamedTuple):
    """The log of a Gaussian's density, less the largest among the classes. A blank adds nothing."""

    name: str
    means: ByClass
    deviations: ByClass
    farthest: float  # in deviations; a value beyond is drawn in


Term = Slope | Effects | Bell


class Sums(NamedTuple):
    start: ByClass
    terms: Sequence[Term]


class LoweredModel(NamedTuple):
    scores: Sums
    vetoes: Sums | None  # a class with more than the fewest has no chance


def lower_model(model: NamedModel, target: str) -> LoweredModel:
    from kb.scoring.bayes import NaiveBayes
    from kb.scoring.logistic import LogisticRegression

    if isinstance(model.scorer, LogisticRegression):
        return _logistic(model.scorer)
    if isinstance(model.scorer, NaiveBayes):
        return _bayes(model.scorer)
    reason = f"only a logistic or naive Bayes model runs in {target}"
    raise refusal(model, f"{reason}; `kb learn --mimic` turns any other into rules")


def gains(model: Scorer) -> list[list[float]] | None:
    """[predicted][actual]: times the probabilities, they give each class's merit. None without costs."""
    if model.costs is None:
        return None
    dearest = max(map(max, model.costs)) or 1.0
    return [[-cost / dearest + 0.0 for cost in costs] for costs in zip(*model.costs, strict=True)]


def _logistic(model: LogisticRegression) -> LoweredModel:
    from kb.scoring import additive

    terms: list[Term] = []
    for variable in model.inputs:
        term = model.parameters.terms[variable.name]
        if isinstance(term, additive.Slope):
            terms.append(Slope(variable.name, term.mean, term.per_unit, term.blank))
        else:
            terms.append(Effects(variable.name, term.effects, term.blank))
    return LoweredModel(Sums(model.parameters.typical, terms), None)


def _bayes(model: NaiveBayes) -> LoweredModel:
    from kb.scoring.values import FAR

    def logs(factors: ByClass) -> ByClass:
        return [math.log(each) if each else 0.0 for each in factors]

    def zeros(factors: ByClass, count: float = 1.0) -> ByClass:
        return [0.0 if each else count for each in factors]

    terms: list[Term] = []
    vetoes: list[Term] = []
    nothing, priors = [0.0] * len(model.classes), model.priors.tolist()
    for variable, table in zip(model.inputs, model.tables, strict=True):
        name, rows = variable.name, table.tolist()
        if variable.domain.numeric:
            terms.append(Bell(name, rows[0], rows[1], FAR))
            continue
        by_word = dict(zip(variable.domain.values, rows, strict=True))
        terms.append(Effects(name, {word: logs(row) for word, row in by_word.items()}, nothing))
        if not table.all():
            vetoes.append(Effects(name, {word: zeros(row) for word, row in by_word.items()}, nothing))
    never = zeros(priors, len(vetoes) + 1.0)  # a class without rows never wins
    return LoweredModel(Sums(logs(priors), terms), Sums(never, vetoes) if vetoes or any(never) else None)
