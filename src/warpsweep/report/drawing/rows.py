"""A row for each point: dots with intervals, or stacked bars."""

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from warpsweep.report.drawing.scales import scale_values, value_title, wrapped
from warpsweep.report.drawing.styles import Style, draw_references, draw_spread
from warpsweep.report.marks import Chart

_LABEL_WIDTH = 32


def rows_figure(chart: Chart, styles: dict[str, Style]) -> Figure:
    rows = list(dict.fromkeys(mark.x_label for mark in chart.marks))
    labels = [wrapped(row, _LABEL_WIDTH) for row in rows]
    is_shared = len({(mark.x_label, mark.line) for mark in chart.marks}) > len(rows)
    for_label = 0.07 + 0.16 * max(label.count("\n") + 1 for label in labels)
    for_marks = (0.22 if len(rows) > 6 else 0.34) + (0 if chart.is_stacked else 0.1 * (len(styles) - 1) * is_shared)
    title = value_title(chart)
    stacked = dict.fromkeys(rows, 0.0)
    figure = Figure((5.4, 1.0 + 0.16 * title.count("\n") + max(for_label, for_marks) * len(rows)), layout="constrained")
    axes = figure.add_subplot()
    # Bands show which marks belong to one row.
    for place in range(1, len(rows), 2) if is_shared and not chart.is_stacked else ():
        axes.axhspan(place - 0.5, place + 0.5, color="#f4f6f8", linewidth=0, zorder=0)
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
    axes.set_xlabel(title)
    axes.grid(visible=False, axis="y")
    scale_values(axes, axes.xaxis, chart)
    # Long labels leave the axis half the width.
    has_little_room = any(len(line) > _LABEL_WIDTH * 2 / 3 for label in labels for line in label.split("\n"))
    if has_little_room and isinstance(axes.xaxis.get_major_locator(), MaxNLocator):
        axes.locator_params(axis="x", nbins=4)
    return figure
