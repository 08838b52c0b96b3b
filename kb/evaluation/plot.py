"""A plot of how well methods do against their size."""

import math
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter, StrMethodFormatter
from matplotlib.transforms import Bbox

from kb.files import StrPath, replacing, require_folder
from kb.model import OptionError
from kb.model.spelling import printable

FORMATS = ("svg", "png", "pdf")
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#7b8794"
# Where a name may stand, in points across and up from its marker: the nearest first, on either side.
_OFFSETS = [
    (side * across, up)
    for across, up in ((7, 0), (6, 9), (6, -9), (12, 22), (12, -22), (12, 35), (12, -35), (12, 48), (12, -48))
    for side in (1, -1)
]
_FAR = 10  # points; a name further up or down gets a line to its marker
_MARKER_ROOM = 6  # pixels


class Point(NamedTuple):
    name: str
    size: float | None  # 1 or more, for the logarithmic axis; None if it is unknown
    score: float
    interval: tuple[float, float]
    is_rules: bool  # or else a scoring model


class NotebookFigure(Figure):
    """A notebook shows a plain `Figure` only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def format_of(path: StrPath) -> str:
    format = Path(path).suffix.lower()[1:]
    if format not in FORMATS:
        raise OptionError(f"cannot draw {path}: a plot's name must end in .svg, .png or .pdf")
    return format


def require_writable(path: StrPath) -> None:
    """Refuses a bad name before the work, not after it."""
    format_of(path)
    require_folder(path)


def save(figure: Figure, path: StrPath) -> None:
    format = format_of(path)
    with replacing(path) as scratch:
        figure.savefig(scratch, format=format)


def plot(points: Sequence[Point], baseline: float, title: str, measure: str, in_percent: bool) -> Figure:
    """Those of unknown size stand side by side on the right, past the end of the axis."""
    figure = NotebookFigure(figsize=(8, 5), dpi=130, layout="constrained")
    axes = figure.subplots()
    sizes = [point.size for point in points if point.size is not None]
    edge = max(sizes, default=1) * 4  # with room for the names
    rules = [point for point in points if point.size is not None and point.is_rules]
    models = [point for point in points if point.size is not None and not point.is_rules]
    unsized = [point for point in points if point.size is None]
    others = [point._replace(size=edge * 1.5**place) for place, point in enumerate(unsized, 1)]
    _draw_points(axes, rules, "rules: conditions", marker="o", colour=BLUE)
    _draw_points(axes, models, "scoring models: numbers held", marker="s", colour=ORANGE)
    _draw_points(axes, others, "estimators: size unknown", marker="D", colour="#009e73")
    _draw_baseline(axes, baseline, f"baseline: {baseline:.1%}" if in_percent else f"baseline: {baseline:.4g}")
    axes.set_xscale("log")
    if others:
        end = edge * 1.5 ** (len(others) + 1)
        axes.axvspan(edge, end, color=GREY, alpha=0.1, linewidth=0)
        axes.set_xticks([10**power for power in range(int(math.log10(edge)) + 1) if sizes])
        axes.minorticks_off()
    axes.set_xlim(min(sizes, default=1) / 3, end if others else edge)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    if in_percent:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel("size (log scale)")
    axes.set_ylabel(f"{measure}, with its 95% interval")
    axes.set_title(printable(title), loc="left", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    figure.legend(loc="outside lower center", ncols=2 if others else 3, frameon=False)
    # Names are placed by their pixels, which are known only once it is drawn.
    FigureCanvasAgg(figure).draw()  # type: ignore[no-untyped-call]
    _name_points(axes, [*rules, *models, *others])
    return figure


def _draw_points(axes: Axes, points: Sequence[Point], label: str, marker: str, colour: str) -> None:
    if not points:
        return
    sizes = [point.size or 1 for point in points]
    lows, highs = zip(*(point.interval for point in points), strict=True)
    axes.vlines(sizes, lows, highs, color=colour, alpha=0.35)
    axes.scatter(sizes, [point.score for point in points], marker=marker, color=colour, label=label, zorder=3)


def _draw_baseline(axes: Axes, baseline: float, label: str) -> None:
    """A distant one would squash the rest, so it is only named in the legend."""
    low, high = axes.get_ylim()
    if abs(baseline - (low + high) / 2) < high - low:
        axes.axhline(baseline, color=GREY, linestyle="--", linewidth=1, label=label)
    else:
        axes.plot([], [], " ", label=label)


def _name_points(axes: Axes, points: Sequence[Point]) -> None:
    """Each name takes the first offset at which it covers no other name or point; failing that, the first."""
    centres = [(point.size or 1, point.score) for point in points]
    taken = [Bbox([pixel, pixel]).padded(_MARKER_ROOM) for pixel in axes.transData.transform(centres)]
    for point, centre in zip(points, centres, strict=True):
        name = axes.annotate(printable(point.name), centre, _OFFSETS[0], textcoords="offset points", size=9)
        name.set(parse_math=False, in_layout=False, verticalalignment="center")
        for across, up in [*_OFFSETS, _OFFSETS[0]]:
            name.set(position=(across, up), horizontalalignment="left" if across > 0 else "right")
            box = name.get_window_extent()
            if not box.count_overlaps(taken) and axes.bbox.x0 < box.x0 and box.x1 < axes.bbox.x1:
                break
        taken.append(box)
        name.set_bbox({"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.5})
        if abs(up) > _FAR:
            style = {"arrowstyle": "-", "color": GREY, "linewidth": 0.6}
            line = axes.annotate("", centre, (across, up), textcoords="offset points", arrowprops=style)
            line.set_in_layout(False)
