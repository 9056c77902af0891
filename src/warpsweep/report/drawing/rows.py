"""A row for each point: dots with intervals, or stacked bars."""

import textwrap

from matplotlib.figure import Figure

from warpsweep.report.drawing.scales import scale_values, short, value_title
from warpsweep.report.drawing.styles import Style, draw_references, draw_spread
from warpsweep.report.marks import Chart


def rows_figure(chart: Chart, styles: dict[str, Style]) -> Figure:
    rows = list(dict.fromkeys(mark.x_label for mark in chart.marks))
    labels = [textwrap.fill(short(row, 64), 32) for row in rows]
    is_shared = len({(mark.x_label, mark.line) for mark in chart.marks}) > len(rows)
    row_height = (0.22 if len(rows) > 6 and not any("\n" in label for label in labels) else 0.34) + (
        0 if chart.is_stacked else 0.1 * (len(styles) - 1) * is_shared
    )
    stacked = dict.fromkeys(rows, 0.0)
    figure = Figure((5.4, 1.0 + row_height * len(rows) + (0.3 if len(styles) > 1 else 0)), layout="constrained")
    axes = figure.add_subplot()
    for place, (line, style) in enumerate(styles.items()):
        marks = [mark for mark in chart.marks if mark.line == line]
        if chart.is_stacked:
            places, starts = [rows.index(mark.x_label) for mark in marks], [stacked[mark.x_label] for mark in marks]
            axes.barh(places, [mark.value for mark in marks], 0.6, starts, color=style["color"], linewidth=0.5)
            for mark in marks:
                stacked[mark.x_label] += mark.value
            continue
        shift = 0.7 * ((place + 0.5) / len(styles) - 0.5) * is_shared
        ys = [rows.index(mark.x_label) + shift for mark in marks]
        medians = [mark.value for mark in marks]
        axes.scatter(
            medians,
            ys,
            45,
            color=style["color"],
            marker=style["marker"],
            edgecolor="white",
            linewidth=0.5,
            zorder=3,
            clip_on=False,
        )
        draw_spread(axes, chart, marks, ys, style["color"], upright=False)
    draw_references(axes, chart, upright=False)
    axes.set_yticks(range(len(rows)), labels)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel(value_title(chart))
    axes.grid(visible=False, axis="y")
    scale_values(axes, axes.xaxis, chart)
    return figure
