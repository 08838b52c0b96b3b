"""An evaluation as a page of plots: ROC, gains and calibration, and one for each further table."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from kb.display import decimal, percent
from kb.evaluation.cutoff import CutOff
from kb.evaluation.evidence import BinnedInput, Evidence
from kb.evaluation.gains import Gains
from kb.evaluation.groups import Groups
from kb.evaluation.outcome_rates import OutcomeRates
from kb.evaluation.plot import BLUE, GREY, ORANGE, NotebookFigure
from kb.evaluation.wording import class_words, span
from kb.model import OptionError
from kb.model.spelling import printable

_ACROSS = 3
_WIDTH, _HEIGHT = 4.6, 3.9  # inches, of a panel
_MOST_INPUTS = 9
_MOST_BARS = 20
_COLOURS = 10  # after so many they repeat, and a legend would mislead
_LONGEST_LABEL, _LONGEST_TITLE = 28, 44  # characters
# Users' names stay text, whatever dollar signs they hold.
_STYLE = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}


def panels(
    title: str,
    gains: Gains | None,
    cutoff: CutOff | None,
    outcome_rates: Sequence[OutcomeRates],
    evidence: Evidence | None,
    groups: Groups | None,
) -> Figure:
    drawers: list[Callable[[Axes], None]] = []
    if gains:
        drawers += [partial(_roc, gains), partial(_gains, gains, cutoff), partial(_calibration, gains)]
    drawers += [partial(_outcome_rates, rates) for rates in outcome_rates]
    if groups:
        drawers += [partial(_selection, groups, decision) for decision in groups.groups[0].selection]
    if evidence:
        drawers += [partial(_evidence, each, evidence.positive) for each in evidence.inputs[:_MOST_INPUTS]]
    if not drawers:
        raise OptionError(
            "a plot needs a class to rank by, and rows with and without it; name it with --positive"
        )
    across, down = min(len(drawers), _ACROSS), math.ceil(len(drawers) / _ACROSS)
    with style.context(["tableau-colorblind10", _STYLE]):
        figure = NotebookFigure(figsize=(across * _WIDTH, down * _HEIGHT), dpi=110, layout="constrained")
        figure.suptitle(_short(title, 2 * _LONGEST_TITLE), x=0.01, horizontalalignment="left", size=12)
        for number, draw in enumerate(drawers, 1):
            draw(figure.add_subplot(down, across, number))
    return figure


def _short(text: str, most: int = _LONGEST_LABEL) -> str:
    text = printable(text)
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _square(axes: Axes, title: str, across: str, up: str, end: float = 1) -> None:
    """Shares on both axes, and the diagonal."""
    axes.plot([0, end], [0, end], color=GREY, linestyle="--", linewidth=1)
    axes.set(xlabel=across, ylabel=up, xlim=(0, end * 1.02), ylim=(0, end * 1.02))
    axes.set_title(title, loc="left")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.2)


def _roc(gains: Gains, axes: Axes) -> None:
    _square(axes, "ROC", "false alarms, of the other rows", f"{_short(class_words(gains.positive))} caught")
    label = f"AUC {decimal(gains.auc)} ({span(gains.auc_interval, decimal)})"
    axes.plot(*zip(*gains.curve, strict=True), color=BLUE, label=label)
    false_alarms, caught = max(gains.curve, key=lambda point: abs(point[1] - point[0]))
    axes.vlines(false_alarms, false_alarms, caught, color=ORANGE, label=f"KS {decimal(gains.ks)}")
    axes.legend(loc="lower right", frameon=False)


def _gains(gains: Gains, cutoff: CutOff | None, axes: Axes) -> None:
    _square(
        axes,
        "Gains",
        "rows taken, highest probability first",
        f"{_short(class_words(gains.positive))} caught",
    )
    false_alarms, caught = np.transpose(gains.curve)
    axes.plot(
        [0, gains.actual, 1], [0, 1, 1], color=GREY, linestyle=":", linewidth=1, label="a perfect ranking"
    )
    axes.plot(gains.actual * caught + (1 - gains.actual) * false_alarms, caught, color=BLUE)
    top = gains.top
    label = f"the top {top.share * 100:.3g}% catches {percent(top.caught)}"
    axes.plot(top.share, top.caught, "o", color=ORANGE, label=label)
    if cutoff:
        label = f"the cheapest cut-off, {percent(cutoff.probability)}"
        axes.axvline(cutoff.selected, color=ORANGE, linewidth=1, label=label)
    axes.legend(loc="lower right", edgecolor="none")


def _calibration(gains: Gains, axes: Axes) -> None:
    predicted = [band.predicted for band in gains.bands]
    lows, highs = zip(*(band.interval or (0, 0) for band in gains.bands), strict=True)
    up = f"actual rate of {_short(class_words(gains.positive))}, with its 95% interval"
    _square(axes, "Calibration", "mean probability in a band", up, end=min(1.1 * max(*predicted, *highs), 1))
    axes.vlines(predicted, lows, highs, color=BLUE, alpha=0.35)
    axes.plot(
        predicted, [band.actual or 0 for band in gains.bands], "o-", color=BLUE, markersize=4, linewidth=1
    )


def _bar_rows(axes: Axes, title: str, across: str, names: Sequence[str]) -> range:
    """Names the rows of a bar chart from the top, and gives their places."""
    places = range(len(names))
    axes.set_yticks(places, [_short(name) for name in names])
    axes.set(xlabel=across, ylim=(max(len(names), 4) - 0.4, -0.6))
    axes.set_title(_short(title, _LONGEST_TITLE), loc="left")
    axes.grid(axis="x", alpha=0.2)
    return places


def _outcome_rates(rates: OutcomeRates, axes: Axes) -> None:
    shown = [each for each in rates.classes if each.rows][:_MOST_BARS]
    across = f"rate of {_short(class_words(rates.positive))}, with its 95% interval"
    places = _bar_rows(axes, f"Outcomes by {rates.decision}", across, [each.name for each in shown])
    axes.barh(places, [each.rate or 0 for each in shown], height=0.6, color=BLUE, alpha=0.75)
    axes.hlines(
        places, *zip(*(each.interval or (0, 0) for each in shown), strict=True), color="black", linewidth=1
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _selection(groups: Groups, decision: str, axes: Axes) -> None:
    shown = sorted(groups.groups, key=lambda group: -group.rows)[:_MOST_BARS]
    shown = [group for group in groups.groups if group in shown]
    places = _bar_rows(axes, f"{decision} by {groups.column}", "share of the group", [g.name for g in shown])
    starts, bars, names = np.zeros(len(shown)), [], list(shown[0].selection[decision])
    for number, name in enumerate(names):
        shares = [group.selection[decision][name].rate or 0 for group in shown]
        if decision in groups.lists:  # its classes overlap, so they stand side by side
            height = 0.8 / len(names)
            bars.append(axes.barh(np.add(places, number * height - 0.4), shares, height, align="edge"))
        else:
            bars.append(axes.barh(places, shares, height=0.6, left=starts))
            starts = starts + shares
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    if len(names) <= _COLOURS:
        axes.legend(
            bars, map(_short, names), loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3, frameon=False
        )


def _evidence(binned: BinnedInput, positive: str, axes: Axes) -> None:
    shown = [bin for bin in binned.bins if bin.rows][:_MOST_BARS]
    title = f"{_short(binned.name)}: IV {binned.iv:.3f}"
    across = f"weight of evidence; below 0, more {_short(class_words(positive))}"
    labels = [
        bin.condition.removeprefix(f"{binned.name} ").replace(f" {binned.name} ", " x ") for bin in shown
    ]
    places = _bar_rows(axes, title, across, labels)
    weights = [bin.woe or 0 for bin in shown]
    axes.barh(places, weights, height=0.6, color=[ORANGE if woe < 0 else BLUE for woe in weights])
    axes.axvline(0, color=GREY, linewidth=1)
