"""A comparison as a plot of accuracy against size."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter
from matplotlib.transforms import Bbox

from kb.evaluation.standings import Comparison, Standing
from kb.files import StrPath, replacing
from kb.model import OptionError
from kb.model.spelling import printable

FORMATS = ("svg", "png", "pdf")
_KINDS = (("rules: conditions", "o", "#0072b2"), ("scoring models: numbers held", "s", "#d55e00"))
_OFFSETS = ((7, 0), (6, 9), (6, -9), (12, 22), (12, -22), (12, 35), (12, -35), (12, 48), (12, -48))
_PLACES = [(side * gap, rise) for gap, rise in _OFFSETS for side in (1, -1)]  # points


def format_of(path: StrPath) -> str:
    format = Path(path).suffix.lower()[1:]
    if format not in FORMATS:
        raise OptionError(f"cannot draw {path}: a plot's name must end in .svg, .png or .pdf")
    return format


def plot(comparison: Comparison, path: StrPath | None = None) -> Figure:
    figure = Figure(figsize=(8, 5), dpi=130, layout="constrained")
    axes = figure.subplots()
    for scoring, (label, marker, colour) in enumerate(_KINDS):
        if these := [each for each in comparison.methods if (each.numbers is not None) == scoring]:
            sizes = list(map(_size, these))
            axes.vlines(
                sizes, *zip(*(each.interval for each in these), strict=True), color=colour, alpha=0.35
            )
            axes.scatter(
                sizes, [each.score for each in these], marker=marker, color=colour, label=label, zorder=3
            )
    numeric, baseline = comparison.ranked_by == "rmse", comparison.baseline.score
    words = f"baseline: {baseline:.4g}" if numeric else f"baseline: {baseline:.1%}"
    low, high = axes.get_ylim()
    if abs(baseline - (low + high) / 2) < high - low:  # a distant one would squash the rest
        axes.axhline(baseline, color="#7b8794", linestyle="--", linewidth=1, label=words)
    else:
        axes.plot([], [], " ", label=words)
    axes.set_xscale("log")
    axes.set_xlim(min(map(_size, comparison.methods)) / 3, max(map(_size, comparison.methods)) * 4)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    if not numeric:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel("size (log scale)")
    axes.set_ylabel(f"{'RMSE' if numeric else 'accuracy'}, with its 95% interval")
    axes.set_title(
        printable(f"{comparison.target[:40]}: {comparison.estimate}"), loc="left", parse_math=False
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    FigureCanvasAgg(figure).draw()  # type: ignore[no-untyped-call]
    _name_points(axes, comparison.methods)
    if path is not None:
        format = format_of(path)
        with replacing(path) as scratch:
            figure.savefig(scratch, format=format)
    return figure


def _size(standing: Standing) -> float:
    return max(standing.numbers or standing.conditions or 0, 1)


def _name_points(axes: Axes, standings: tuple[Standing, ...]) -> None:
    """Each name takes the first place around its point that covers no other name or point."""
    points = [(_size(each), each.score) for each in standings]
    taken = [Bbox([centre, centre]).padded(6) for centre in axes.transData.transform(points)]
    for standing, point in zip(standings, points, strict=True):
        name = axes.annotate(
            printable(standing.method), point, _PLACES[0], textcoords="offset points", size=9
        )
        name.set(parse_math=False, in_layout=False, verticalalignment="center")
        for place in [*_PLACES, _PLACES[0]]:
            name.set(position=place, horizontalalignment="left" if place[0] > 0 else "right")
            box = name.get_window_extent()
            if not box.count_overlaps(taken) and axes.bbox.x0 < box.x0 and box.x1 < axes.bbox.x1:
                break
        taken.append(box)
        name.set_bbox({"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.5})
        if abs(place[1]) > 10:
            line = {"arrowstyle": "-", "color": "#7b8794", "linewidth": 0.6}
            axes.annotate("", point, place, textcoords="offset points", arrowprops=line).set_in_layout(False)
