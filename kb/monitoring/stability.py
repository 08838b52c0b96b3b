"""The population stability index, and how much of it chance explains.

Between two samples of one population, PSI / (1/n + 1/m) is about chi-squared with one degree fewer than there
are bins (Yurdakul, "Statistical Properties of Population Stability Index", 2018).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

_EMPTY = 0.5  # rows that an empty bin is taken to hold, or its term would be infinite
_FALSE_ALARMS = 0.001  # low, since a file has many measures and is watched every day

Tally = Mapping[str, float]  # rows, by the words for their bin


class Topic(StrEnum):
    DECISION = "decision"
    SCORE = "score"
    RULES = "rules"
    LET = "LET"
    INPUT = "input"


Tallies = dict[tuple[Topic, str], Tally]


class Bin(NamedTuple):
    name: str
    before: float  # shares of the rows
    now: float
    psi: float


@dataclass(frozen=True)
class Shift:
    """How far one thing has moved.

    Attributes:
        topic: "decision", "score", "rules", "LET" or "input".
        name: Which one.
        psi: The population stability index: the sum over its bins of (now - before) * ln(now / before).
        chance: The PSI that chance alone passes once in a thousand times, with this many rows.
        drifted: Whether the PSI is past both the threshold and `chance`.
        bins: Each with its `name`, its shares `before` and `now`, and its part of the `psi`.
    """

    topic: str
    name: str
    psi: float
    chance: float
    drifted: bool
    bins: tuple[Bin, ...]


def shifts(before: Tallies, now: Tallies, threshold: float) -> tuple[Shift, ...]:
    """For all that both have, worst first."""
    found = [_shift(*key, before[key], now[key], threshold) for key in now if key in before]
    return tuple(sorted(found, key=lambda shift: (not shift.drifted, -shift.psi)))


def _shift(topic: Topic, name: str, before: Tally, now: Tally, threshold: float) -> Shift:
    names = [each for each in {**before, **now} if before.get(each) or now.get(each)]
    counts = np.array([[tally.get(each, 0.0) for each in names] for tally in (before, now)], np.float64)
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / totals
    # In a small sample half a row can be more than the other's share, and would turn the sign.
    old, new = np.where(counts > 0, shares, np.minimum(_EMPTY / totals, shares[::-1]))
    terms = (new - old) * np.log(new / old)
    psi, chance = (
        float(terms.sum()),
        float(chdtri(max(len(names) - 1, 1), _FALSE_ALARMS) * (1 / totals).sum()),
    )
    bins = tuple(map(Bin, names, *shares.tolist(), terms.tolist()))
    return Shift(topic.value, str(name), psi, chance, psi > max(threshold, chance), bins)
