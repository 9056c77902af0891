"""One metric against another."""

import statistics
from collections.abc import Mapping

from matplotlib.figure import Figure

from warpsweep.report.drawing.scales import scale_quantity, short
from warpsweep.report.drawing.styles import Style
from warpsweep.report.marks import Scatter

_MOST_LABELS, _MOST_INTERVALS = 10, 200


def scatter_figure(chart: Scatter, by_series: Mapping[str, Style]) -> tuple[Figure, dict[str, Style]]:
    figure = Figure((5.4, 3.7), layout="constrained")
    axes, lines = figure.add_subplot(), list(dict.fromkeys(spot.line for spot in chart.spots))
    thin: Style = {"linewidth": 1.3, "markersize": 6, "linestyle": "-" if chart.is_joined else ""}
    styles = {line: by_series[line] | thin for line in lines}
    for line, style in styles.items():
        spots = [spot for spot in chart.spots if spot.line == line]
        axes.plot([spot.x.median for spot in spots], [spot.y.median for spot in spots], **style)
        for spot in spots if len(chart.spots) <= _MOST_INTERVALS else ():
            if spot.x.ci_low is not None and spot.y.ci_low is not None:
                xs = [spot.x.ci_low, spot.x.ci_high, float("nan"), spot.x.median, spot.x.median]
                ys = [spot.y.median, spot.y.median, float("nan"), spot.y.ci_low, spot.y.ci_high]
                axes.plot(xs, ys, color=style["color"], linewidth=3, alpha=0.35)  # type: ignore[arg-type]
    ringed = [spot for spot in chart.spots if spot.is_ringed]
    places = [(spot.x.median, spot.y.median) for spot in ringed]
    middle = statistics.median(spot.x.median for spot in chart.spots)
    if places:
        axes.plot(*zip(*places, strict=True), "o", markersize=12, markerfacecolor="none", markeredgecolor="#333333")
    for spot, place in zip(ringed, places, strict=True) if len(ringed) <= _MOST_LABELS else ():
        # On the side that has room, and readable where a line passes behind it.
        is_left = spot.x.median <= middle
        axes.annotate(
            short(spot.label, 30),
            place,
            xytext=(9 if is_left else -9, 0),
            textcoords="offset points",
            ha="left" if is_left else "right",
            va="center",
            fontsize=8,
            bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1},
        )
    scale_quantity(axes, axes.xaxis, chart.x, [spot.x.median for spot in chart.spots])
    scale_quantity(axes, axes.yaxis, chart.y, [spot.y.median for spot in chart.spots])
    return figure, styles
