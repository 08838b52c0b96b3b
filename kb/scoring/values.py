"""Tables as the models see them: `values[input, row]` is a number, a category's position, or NaN.

A category that the model has never seen is NaN too: like a blank, it tells the model nothing.
"""

from collections.abc import Sequence

import numpy as np

from kb.arrays import Floats
from kb.engine.columns import Coded, Column
from kb.learners.dataset import Dataset, cost_factors
from kb.model import Domain, Input, Value

FAR = 1e12  # standard deviations; farther values are drawn in, so that their squares stay finite


def training_values(data: Dataset) -> Floats:
    values = np.empty(data.codes.shape)
    for row, codes, levels, size in zip(values, data.codes, data.levels, data.sizes, strict=True):
        by_code = np.append(levels if len(levels) else np.arange(size), np.nan)  # MISSING wraps to the last
        by_code.take(codes, out=row, mode="wrap")
    return values


def training_weights(data: Dataset) -> Floats:
    """Row weights with balancing, and without costs: those act on the decision, not the probabilities."""
    if data.costs is None or len(data.classes) < 2:
        return data.weights
    weights = data.weights / cost_factors(data.costs)[data.y]
    if np.allclose(weights / weights.sum(), data.row_weights / data.row_weights.sum(), rtol=1e-9, atol=0):
        return data.row_weights  # there was no balancing, and these are exact
    return np.asarray(weights * (data.row_weights.sum() / weights.sum()))


def category_totals(category: Input, values: Floats, weights: Floats) -> Floats:
    """The weight of each of an input's values."""
    size = len(category.domain.values)
    return np.asarray(np.bincount(positions(values, size), weights, size + 1)[:size], dtype=np.float64)


def fact_values(facts: Sequence[Value | None], domain: Domain) -> Floats:
    if domain.numeric:
        return np.array(facts, dtype=np.float64)
    rank: dict[object, int] = {value: number for number, value in enumerate(domain.values)}
    return np.array([rank.get(fact) for fact in facts], dtype=np.float64)


def column_values(column: Column, domain: Domain) -> Floats:
    return fact_values(column.values, domain)[column.codes] if isinstance(column, Coded) else column.floats()


def positions(values: Floats, blank: int = -1) -> np.typing.NDArray[np.intp]:
    """A category's values as indices."""
    return np.where(np.isnan(values), blank, values).astype(np.intp)


def spread(values: Floats, weights: Floats) -> tuple[float, float]:
    """The weighted mean and standard deviation of the known values; zeros if there are none."""
    known = np.isfinite(values)
    if not known.all():
        values, weights = values[known], weights[known]
    if not len(values) or values.min() == values.max():
        return (float(values[0]) if len(values) else 0.0), 0.0
    unit = 2.0 ** (np.frexp(np.abs(values).max())[1] - 1)  # squares must neither overflow nor vanish
    values = values / unit
    mean = np.average(values, weights=weights)
    return float(mean * unit), float(np.sqrt(np.average(np.square(values - mean), weights=weights)) * unit)


def standardised(values: Floats, centre: float | Floats, scale: float | Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(np.clip((values - centre) / scale, -FAR, FAR))
