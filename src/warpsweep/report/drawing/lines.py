"""Lines along a numeric axis, in panels."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from warpsweep import units
from warpsweep.analysis.estimates import Fit
from warpsweep.report.drawing.scales import scale_values, scale_x, value_title, wrapped
from warpsweep.report.drawing.styles import MOST_MARKERS, Style, draw_references, draw_spread
from warpsweep.report.marks import Chart, Mark

_MOST_LABELLED_CROSSOVERS = 1


def scaling_figure(chart: Chart, styles: dict[str, Style], *, is_narrow: bool) -> Figure:
    panels = list(dict.fromkeys(mark.panel for mark in chart.marks))
    columns = 1 if is_narrow else min(len(panels), 3 if len(panels) != 4 else 2)
    rows = math.ceil(len(panels) / columns)
    figure = Figure((max(5.4, 3.7 * columns), (2.6 if is_narrow else 3.1) * rows + 0.2), layout="constrained")
    first = None
    by_line: dict[tuple[str, str], list[Mark]] = {}
    for mark in sorted(chart.marks, key=lambda mark: mark.x or 0):
        by_line.setdefault((mark.panel, mark.line), []).append(mark)
    for place, panel in enumerate(panels):
        axes = figure.add_subplot(rows, columns, place + 1, sharex=first, sharey=first)
        first = first or axes
        for line, style in styles.items():
            if not (marks := by_line.get((panel, line))):
                continue
            xs = [mark.x or 0 for mark in marks]
            medians = [mark.value for mark in marks]
            looks = style if len(marks) <= MOST_MARKERS else style | {"marker": None}
            fits = [model.fit for model in chart.models if (model.panel, model.line) == (panel, line)]
            for fit in fits:
                _draw_fit(axes, fit, xs, style["color"], is_alone=len(chart.models) <= _MOST_LABELLED_CROSSOVERS)
            looks = looks | {"linestyle": ""} if fits and looks["marker"] else looks
            axes.plot(xs, medians, **looks)
            draw_spread(axes, chart, marks, xs, style["color"], upright=True)
        for place_of_step in chart.steps or ():
            axes.axvline(place_of_step - 0.5, color="#888888", linestyle="--", linewidth=1, zorder=1)
        if chart.limit:
            axes.axvline(chart.limit[0], color="#888888", linestyle="--", linewidth=1, zorder=1)
            foot: dict[str, Any] = {
                "xy": (chart.limit[0], 0),
                "xycoords": axes.get_xaxis_transform(),
                "textcoords": "offset points",
            }
            axes.annotate("does not run", xytext=(-4, 5), ha="right", color="#666666", **foot)
        if chart.ideal:
            axes.plot(*zip(*chart.ideal, strict=True), "--", color="#888888", linewidth=1, zorder=1)
        draw_references(axes, chart, upright=True)
        axes.set_title(wrapped(panel, 40, 2), fontsize=9.5)
        axes.set_xlabel(wrapped(chart.x_title or "", 44))
        axes.tick_params(labelleft=place % columns == 0)
        axes.set_ylabel(value_title(chart) if place % columns == 0 else "")
    assert first is not None
    scale_x(first, chart)
    scale_values(first, first.yaxis, chart)
    return figure


def _draw_fit(axes: Axes, fit: Fit, xs: Sequence[float], colour: Any, *, is_alone: bool) -> None:
    assert fit.fixed is not None
    assert fit.per_unit is not None
    smallest = min(x for x in xs if x > 0)
    along = np.unique(np.concatenate([xs[:1], np.geomspace(smallest, xs[-1], 60)]))
    axes.plot(along, fit.fixed.value + fit.per_unit.value * along, ":", color=colour, linewidth=1.5)
    if fit.crossover and xs[0] <= fit.crossover.value <= xs[-1]:
        place = (fit.crossover.value, 2 * fit.fixed.value)
        axes.plot(*place, "o", markersize=8, markerfacecolor="white", markeredgecolor=colour, markeredgewidth=1.5)
        if is_alone:
            label = f"crossover at {units.format_number(float(f'{place[0]:.3g}'))}"
            axes.annotate(label, place, xytext=(-8, 6), textcoords="offset points", ha="right", color=colour)
