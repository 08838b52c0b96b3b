"""How large a change to one input is. The whole range of a number counts 1, and so does another category."""

import math

from kb.engine.bitsets import bits_of
from kb.explain.inquiry import Inquiry, is_finite
from kb.model import Kind, Value
from kb.model.spelling import DAY

LEAST_DISTANCE = 1e-6  # of any change, however small
_YEAR = 365  # days
_GREATEST_DISTANCE = 1e9  # so that sums stay finite
_TO_UNNAMED_CATEGORY = 1.001  # a value that the file names is better advice than "anything else"


def cell_distances(inquiry: Inquiry, name: str, value: Value | None) -> dict[int, float]:
    """How far each cell of the declared domain is from a value."""
    cells, domain = inquiry.cells(name), inquiry.domain(name)
    distances = dict.fromkeys(bits_of(inquiry.declared_cells[name]), 1.0)
    if is_finite(value):
        unit = _range_of(inquiry, name, value)
        for cell in distances:
            if cell != cells.missing and (span := inquiry.span(name, cell)):
                low, high = span
                gap = max(low - value, value - high, 0)
                distances[cell] = min(gap / unit, _GREATEST_DISTANCE) + LEAST_DISTANCE
    elif domain.ordered and value in domain.values:
        own = cells.cell(value)
        distances |= {cell: abs(cell - own) / len(cells.values) for cell in range(len(domain.values))}
    elif not domain.numeric and cells.other in distances:
        distances[cells.other] = _TO_UNNAMED_CATEGORY
    return distances


def _range_of(inquiry: Inquiry, name: str, value: float) -> float:
    """A number's declared range, or without one, the size of its value and its thresholds, or a year."""
    domain = inquiry.domain(name)
    if 0 < (declared := domain.high - domain.low) < math.inf:
        return declared
    if not domain.quantity:
        return _YEAR if domain.kind is Kind.DATE else DAY if domain.kind is Kind.TIME else _YEAR * DAY
    marks = [value, *inquiry.original_engine.space.cells[name].cuts]
    return max(max(marks) - min(marks), *map(abs, marks)) or 1.0
