"""Styles, intervals, single runs and reference lines, for plots of lines and of rows."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from warpsweep.report.drawing.scales import short
from warpsweep.report.drawing.theme import PALETTE, gradient
from warpsweep.report.marks import CLEAR_LINES, Chart, Mark

Style = dict[str, Any]
MOST_MARKERS = 30
_MARKERS = "osD^vPX*"
ALONE: Style = {"linewidth": 1.5, "linestyle": "-", "markersize": 6}
# In the order of ALONE.
_LAYERS = ((2.8, "-", 9), (2.4, "-", 8), (1.3, "--", 5), (1.3, "-.", 6), (1.3, ":", 4))
_MOST_RUNS_SHOWN, _MOST_BARS = 1000, 200


def styles_for(count: int, places: Sequence[int] | None = None) -> list[Style]:
    """Later lines are thinner and dashed, with smaller markers, so that two that coincide both show.

    `places` choose the colours and markers, for no more than CLEAR_LINES.
    """
    # Many lines are the ordered values of one axis, which a ramp shows better than ten hues.
    palette = PALETTE if count <= CLEAR_LINES else gradient(count)
    is_layered = 1 < count <= len(_LAYERS)
    return [
        {"color": palette[place], "marker": _MARKERS[place % len(_MARKERS)], "markeredgewidth": 0}
        | (dict(zip(ALONE, _LAYERS[rank], strict=True)) if is_layered else ALONE)
        for rank, place in enumerate(places or range(count))
    ]


def shows_runs(chart: Chart) -> bool:
    count = len(chart.marks)
    return count < _MOST_RUNS_SHOWN and count < sum(len(mark.runs) for mark in chart.marks) <= _MOST_RUNS_SHOWN


def draw_spread(
    axes: Axes, chart: Chart, marks: Sequence[Mark], places: Sequence[float], colour: Any, *, upright: bool
) -> None:
    """The intervals, and the single runs."""
    bounded = [(place, mark.low, mark.high) for place, mark in zip(places, marks, strict=True) if mark.low is not None]
    has_bars = not upright or (len(marks) <= MOST_MARKERS and len(chart.marks) <= _MOST_BARS)
    # Beside a fitted curve, a band of straight pieces would look like a second fit.
    if upright and len(bounded) > 1 and (not has_bars or (len(bounded) == len(marks) and not chart.models)):
        xs, lows, highs = zip(*bounded, strict=True)
        axes.fill_between(xs, lows, highs, color=colour, linewidth=0, alpha=0.15)
    if bounded and has_bars:
        (axes.vlines if upright else axes.hlines)(*zip(*bounded, strict=True), color=colour, linewidth=4, alpha=0.35)
    if shows_runs(chart):
        runs = [(place, value) for place, mark in zip(places, marks, strict=True) for value in mark.runs]
        along, across = zip(*runs, strict=True)
        axes.plot(*((along, across) if upright else (across, along)), ".", color=colour, markersize=3, alpha=0.6)


def draw_references(axes: Axes, chart: Chart, *, upright: bool) -> None:
    for name, value in (*chart.references, *chart.bounds):
        (axes.axhline if upright else axes.axvline)(value, color="#888888", linewidth=1, linestyle="--", zorder=1)
        # Outside the frame, where no mark can be.
        axes.annotate(
            f"{short(name, 16)} {value:.3g}",
            (1, value) if upright else (value, 1),
            xycoords=axes.get_yaxis_transform() if upright else axes.get_xaxis_transform(),
            xytext=(3, 0) if upright else (0, 3),
            textcoords="offset points",
            ha="left" if upright else "center",
            va="center" if upright else "bottom",
            color="#666666",
        )
