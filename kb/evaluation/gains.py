"""How well the probability of one class ranks the rows, and how true it is."""

from dataclasses import asdict, dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from kb.arrays import Floats
from kb.display import Readable, figure, grid, percent
from kb.evaluation.events import Events
from kb.evaluation.statistics import area_with_error
from kb.evaluation.wording import class_words, count, span, times
from kb.model import OptionError
from kb.model.spelling import read_number

USUAL_TOP = 0.1
_BANDS = 10
_CURVE_POINTS = 400  # more would not show in a plot


@dataclass(frozen=True)
class Band:
    """A line of the gains table: about a tenth of the rows. Rows of equal probability are never parted.

    Attributes:
        highest: The highest probability in it.
        lowest: The lowest.
        rows: How many rows it has.
        positives: How many of them have the positive class.
        predicted: Their mean probability.
        actual: The share of them that have the positive class.
        interval: The 95% interval of `actual`.
        top: The share of all rows that lie in this band or above it.
        caught: The share of all positive rows that do.
        lift: `caught` over `top`.
        points: On a scorecard with two classes, its lowest and highest points.
    """

    highest: float
    lowest: float
    rows: float
    positives: float
    predicted: float
    actual: float | None
    interval: tuple[float, float] | None
    top: float
    caught: float
    lift: float
    points: tuple[float, float] | None


@dataclass(frozen=True)
class Top:
    """The rows with the highest probabilities. Those that tie at its edge count in proportion.

    Attributes:
        share: Its share of the rows.
        rows: How many that is.
        positives: How many of them have the positive class.
        precision: Those as a share of its rows.
        caught: And as a share of all positive rows.
        lift: `caught` over `share`.
        lowest: The lowest probability that it reaches.
    """

    share: float
    rows: float
    positives: float
    precision: float
    caught: float
    lift: float
    lowest: float


@dataclass(frozen=True, repr=False)
class Gains(Readable):
    """The decided rows, ranked by their probability of the positive class.

    Attributes:
        positive: That class.
        auc: The chance that a row of that class is ranked above another row.
        auc_interval: Its 95% interval, by DeLong's method.
        ks: The Kolmogorov-Smirnov statistic: the widest gap between the shares of the positive rows and of
            the others that a cut-off takes.
        ks_at: The lowest probability that this cut-off takes.
        predicted: The mean probability.
        actual: The share of the rows that have the class.
        calibration_error: The mean gap between the two within a band.
        top: The top tenth, or the part that was asked for.
        bands: The gains table, highest probability first.
        curve: For cut-offs from high to low, the shares that they take of the other and the positive rows.
    """

    positive: str
    auc: float
    auc_interval: tuple[float, float]
    ks: float
    ks_at: float
    predicted: float
    actual: float
    calibration_error: float
    top: Top
    bands: tuple[Band, ...]
    curve: tuple[tuple[float, float], ...]

    def to_frame(self) -> pd.DataFrame:
        """A row for each band."""
        return pd.DataFrame(map(asdict, self.bands))

    def __str__(self) -> str:
        lines = [["probability", "rows", "predicted", "actual", "95% interval", "top", "caught", "lift"]]
        for band in self.bands:
            ends = " to ".join(dict.fromkeys(map(percent, (band.lowest, band.highest))))
            calibration = [percent(band.predicted), percent(band.actual), span(band.interval)]
            gains = [percent(band.top), percent(band.caught), times(band.lift)]
            lines.append([ends, count(band.rows), *calibration, *gains])
        if any(band.points for band in self.bands):
            points = [
                " to ".join(dict.fromkeys(map(figure, band.points or ()))) or "-" for band in self.bands
            ]
            lines = [[cell, *line] for cell, line in zip(["points", *points], lines, strict=True)]
        title = f"Gains and calibration, by the probability of {class_words(self.positive)}"
        return f"{title}\n{grid(lines, left=())}\nTop, caught and lift count the bands above too."


class Levels(NamedTuple):
    """The distinct probabilities, highest first; and from none of them to all, the rows that they hold."""

    probabilities: Floats
    rows: Floats
    positives: Floats
    negatives: Floats

    @classmethod
    def of(cls, events: Events, probabilities: Floats) -> "Levels":
        used = (events.weights > 0) & ~np.isnan(probabilities)
        negated, ranks = np.unique(-probabilities[used], return_inverse=True)
        weights, positive = events.weights[used], events.positive[used]
        positives, negatives = (
            np.append(0.0, np.bincount(ranks, weights * side).cumsum()) for side in (positive, ~positive)
        )
        return cls(0.0 - negated, positives + negatives, positives, negatives)


def checked_top(top: object) -> float:
    """A share if it is under 1, and else a number of rows."""
    number = float(top) if isinstance(top, Real) and not isinstance(top, bool) else None
    if isinstance(top, str):
        number = read_number(top.strip().removesuffix("%").strip())
        if number is not None and top.strip().endswith("%"):
            number = number / 100 if number < 100 else None
    if number is None or not (0 < number < 1 or (number >= 1 and number.is_integer())):
        raise OptionError(
            f"top must be a share under 100%, such as 10% or 0.1, or a number of rows, not {top!r}"
        )
    return number


def gains(events: Events, probabilities: Floats, top: float, points: Floats | None) -> Gains | None:
    """`probabilities` are NaN without a decision. None unless decided rows have the class and lack it."""
    used = (events.weights > 0) & ~np.isnan(probabilities)
    weights = events.weights[used]
    area = area_with_error(events.positive[used], probabilities[used], weights, events.repeats[used])
    if area is None:
        return None
    levels = Levels.of(events, probabilities)
    caught, false_alarms = levels.positives / levels.positives[-1], levels.negatives / levels.negatives[-1]
    gaps = np.abs(caught - false_alarms)
    widest = 1 + int(gaps[1:].argmax())
    bands = _bands(events, probabilities, points, levels)
    # Evenly along the curve, with both ends of each long step, and the point of the KS statistic.
    steps = np.searchsorted(caught + false_alarms, np.linspace(0, 2, _CURVE_POINTS // 2)[1:])
    shown = np.unique([*steps, *(steps - 1), 0, widest])
    return Gains(
        events.name,
        auc=area.value,
        auc_interval=area.share_interval,
        ks=float(gaps[widest]),
        ks_at=float(levels.probabilities[widest - 1]),
        predicted=float(np.average(probabilities[used], weights=weights)),
        actual=float(levels.positives[-1] / levels.rows[-1]),
        calibration_error=sum(abs(b.predicted * b.rows - b.positives) for b in bands) / float(weights.sum()),
        top=_top(levels, top),
        bands=bands,
        curve=tuple(zip(false_alarms[shown].tolist(), caught[shown].tolist(), strict=True)),
    )


def _top(levels: Levels, top: float) -> Top:
    total = float(levels.rows[-1])
    rows = top * total if top < 1 else min(top, total)
    positives = float(np.interp(rows, levels.rows, levels.positives))
    caught = positives / float(levels.positives[-1])
    lowest = float(levels.probabilities[np.searchsorted(levels.rows[1:], rows)])
    return Top(rows / total, rows, positives, positives / rows, caught, caught * total / rows, lowest)


def _bands(events: Events, probabilities: Floats, points: Floats | None, levels: Levels) -> tuple[Band, ...]:
    """Each probability goes to the tenth that holds the middle of its rows. A few get a band each."""
    tenths = np.arange(len(levels.probabilities))
    if len(tenths) > _BANDS:
        middles = (levels.rows[:-1] + levels.rows[1:]) / 2 / levels.rows[-1]
        tenths = np.minimum(middles * _BANDS, _BANDS - 1).astype(np.intp)
    starts = np.flatnonzero(np.diff(tenths, prepend=-1)).tolist()
    bands = []
    for start, stop in zip(starts, [*starts[1:], len(tenths)], strict=True):
        highest, lowest = float(levels.probabilities[start]), float(levels.probabilities[stop - 1])
        inside = (lowest <= probabilities) & (probabilities <= highest)
        seen = events.rate("", inside)
        top = float(levels.rows[stop] / levels.rows[-1])
        caught = float(levels.positives[stop] / levels.positives[-1])
        scored = np.empty(0) if points is None else points[inside & (events.weights > 0) & ~np.isnan(points)]
        bands.append(
            Band(
                highest,
                lowest,
                rows=seen.rows,
                positives=seen.positives,
                predicted=float(np.average(probabilities[inside], weights=events.weights[inside])),
                actual=seen.rate,
                interval=seen.interval,
                top=top,
                caught=caught,
                lift=caught / top,
                points=(float(scored.min()), float(scored.max())) if len(scored) else None,
            )
        )
    return tuple(bands)
