"""Cuts a name's values into bins that suit the baseline."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from kb.arrays import Floats
from kb.engine.columns import Coded, Column, Integers
from kb.language.printer import print_word
from kb.model import Domain, Kind, Value

_BINS = 10
_RARE = 0.01  # a text with a smaller share of the baseline gets no bin of its own
_OTHER = "(another value)"


class Binning(NamedTuple):
    names: list[str]  # the last is that of the blanks
    codes: Callable[[Column], Integers]


def binning(baseline: Column, domain: Domain, blank: str) -> Binning:
    if domain.kind in (Kind.DATE, Kind.DATETIME):  # they move with the calendar, so only their blanks tell
        return Binning(["(any date)", blank], lambda column: column.missing().astype(np.intp))
    return _by_quantile(baseline, domain, blank) if domain.numeric else _by_word(baseline, domain, blank)


def _by_quantile(baseline: Column, domain: Domain, blank: str) -> Binning:
    """Tenths of the baseline. A value that fills a tenth has a bin to itself, as does what lies past it."""
    numbers = baseline.floats()
    numbers = numbers[np.isfinite(numbers)]
    tenths, alone = _tenths(numbers) if len(numbers) else (np.zeros(1), np.zeros(1))
    others = numbers[~np.isin(numbers, alone)]
    if 0 < len(others) < len(numbers) / 2:  # as where most are 0: one bin would hide any change of unit
        tenths, also_alone = _tenths(others)
        alone = np.union1d(alone, also_alone)
    values = np.union1d(tenths, alone)
    cuts = np.union1d(values, np.nextafter(alone, -np.inf))  # each ends a bin

    digits = next(n for n in range(6, 18) if len({f"{each:.{n}g}" for each in values}) == len(values))

    def spelled(number: float) -> str:
        return domain.spell(float(f"{number:.{digits}g}") if number % 1 else number)

    def name(low: float, high: float) -> str:
        if high in alone:
            return spelled(high)
        ends = [f"above {spelled(low)}"] if low > -np.inf else []
        if high < np.inf:
            above = np.nextafter(high, np.inf)
            ends.append(f"below {spelled(above)}" if above in alone else f"up to {spelled(high)}")
        return ", ".join(ends)

    def codes(column: Column) -> Integers:
        floats = column.floats()
        return np.where(np.isnan(floats), len(cuts) + 1, np.searchsorted(cuts, floats))

    return Binning([*(name(*ends) for ends in pairwise([-np.inf, *cuts.tolist(), np.inf])), blank], codes)


def _tenths(numbers: Floats) -> tuple[Floats, Floats]:
    """The nine values that part the tenths, and those that fill one."""
    ends = np.quantile(numbers, np.linspace(0, 1, _BINS + 1), method="lower")
    values, times = np.unique(ends, return_counts=True)
    return ends[1:-1], values[times > 1]


def _by_word(baseline: Column, domain: Domain, blank: str) -> Binning:
    words = list(domain.values)
    if domain.kind is Kind.TEXT:
        counts = Counter(baseline.facts())
        least = max(2, _RARE * counts.total())
        words = sorted({*domain.tested, *(str(w) for w, n in counts.items() if w is not None and n >= least)})
    places: dict[Value | None, int] = {word: place for place, word in enumerate(words)}
    places[None] = len(words) + 1

    def codes(column: Column) -> Integers:
        assert isinstance(column, Coded)
        return np.array([places.get(value, len(words)) for value in column.values], np.intp)[column.codes]

    return Binning([*map(print_word, words), _OTHER, blank], codes)
