"""A heat map, with a panel for each setting of the further axes."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib import colormaps, colors, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from warpsweep.report.drawing.scales import LOG_Y_SPAN, short, tick, value_title, wants_log, wrapped
from warpsweep.report.drawing.theme import DIVERGING, text_colour_on
from warpsweep.report.marks import Chart, Mark
from warpsweep.report.wording import amount, rounded
from warpsweep.units import numeric

_MOST_LABELLED = (8, 14)  # Columns and rows.
_MOST_TICKS = 14
_SHORTEST_SIDE = 10  # In percent.
# More cells than this are drawn as one picture, which keeps the files small.
_MOST_SHAPES = 1000


def heat_figure(chart: Chart, *, is_narrow: bool) -> Figure:
    panels = list(dict.fromkeys(mark.panel for mark in chart.marks))
    columns, rows = _ordered(mark.x_label for mark in chart.marks), _ordered(mark.line for mark in chart.marks)
    across = 1 if is_narrow else 3 if len(panels) > 4 else min(2, len(panels))
    down = math.ceil(len(panels) / across)
    characters = 28 if across == 3 else 44
    room = max(2, characters // (2 + min(14, max(map(len, columns)))))
    # A number that has no label can be told from its neighbours, but a name cannot.
    is_slanted = len(columns) > room and None in map(numeric, columns)
    height = min(4.2 if down == 1 else 3, 1.3 + 0.4 * len(rows)) + 0.7 * is_slanted
    figure = Figure((5.4 if across == 1 else 10.8, down * height), layout="constrained")
    norm = _norm(chart)
    for place, panel in enumerate(panels):
        axes = figure.add_subplot(down, across, place + 1)
        mesh = _panel(axes, chart, [mark for mark in chart.marks if mark.panel == panel], columns, rows, norm)
        _ticks(axes.xaxis, columns, characters // 2 if is_slanted else room)
        for label in axes.get_xticklabels() if is_slanted else ():
            label.set(rotation=45, ha="right", rotation_mode="anchor")
        _ticks(axes.yaxis, rows if place % across == 0 else [], room=_MOST_TICKS)
        axes.set(
            xlabel=short(chart.x_title or ""), ylabel=wrapped(chart.rows_title or "", 24, 2) * (place % across == 0)
        )
        axes.set_title(short(panel, 40), fontsize=9.5)
    bar = figure.colorbar(mesh, ax=figure.axes, label=value_title(chart, 28), aspect=20 * down)
    size = max(abs(mark.value) for mark in chart.marks)
    is_log = isinstance(norm, colors.LogNorm)
    bar.formatter = ticker.FuncFormatter(lambda value, _: tick(value, chart.unit, value if is_log else size))
    if isinstance(norm, colors.TwoSlopeNorm):
        # Its two halves have different scales, so both ends need their figures.
        low, high = norm.inverse(0), norm.inverse(1)
        bar.set_ticks([low, low / 2, 0, high / 2, high])
        bar.formatter = ticker.FuncFormatter(lambda value, _: _cell(value, chart))
    bar.minorticks_off()
    bar.outline.set_visible(False)
    return figure


def _ordered(labels: Iterable[str]) -> list[str]:
    """By size if all are numbers, else as the config has them."""
    distinct = list(dict.fromkeys(labels))
    return distinct if None in map(numeric, distinct) else sorted(distinct, key=lambda label: numeric(label) or 0)


def _norm(chart: Chart) -> colors.Normalize:
    values = [mark.value for mark in chart.marks]
    if chart.level is not None:
        # Each side has its own scale, so that one very bad setting does not wash out the gains.
        # Neither is so short that a tiny gain looks as strong as a large loss.
        least = min(_SHORTEST_SIDE, max(1, *map(abs, values)))
        return colors.TwoSlopeNorm(0, min(-least, *values), max(least, *values))
    is_log = wants_log(values, LOG_Y_SPAN) and max(values) / min(values) < 1e100
    return (colors.LogNorm if is_log else colors.Normalize)(min(values), max(values))


def _panel(
    axes: Axes, chart: Chart, marks: Sequence[Mark], columns: list[str], rows: list[str], norm: colors.Normalize
) -> QuadMesh:
    column_of, row_of = ({label: place for place, label in enumerate(labels)} for labels in (columns, rows))
    cells = np.full((len(rows), len(columns)), np.nan)
    for mark in marks:
        cells[row_of[mark.line], column_of[mark.x_label]] = mark.value
    # Blue, or bright, is good.
    palette = colormaps["viridis"] if chart.level is None else DIVERGING
    palette = palette.reversed() if chart.better == "lower" else palette
    mesh = axes.pcolormesh(cells, cmap=palette, norm=norm, linewidth=0, rasterized=len(chart.marks) > _MOST_SHAPES)
    has_room = len(columns) <= _MOST_LABELLED[0] - 3 * (len({mark.panel for mark in chart.marks}) > 4)
    for mark in marks if has_room and len(rows) <= _MOST_LABELLED[1] else ():
        ink = text_colour_on(palette(norm(mark.value)))
        place = (column_of[mark.x_label] + 0.5, row_of[mark.line] + 0.5)
        axes.text(*place, _cell(mark.value, chart), color=ink, ha="center", va="center", fontsize=8, in_layout=False)
    if chart.better:
        best = (max if chart.better == "higher" else min)(marks, key=lambda mark: mark.value)
        corner = (column_of[best.x_label], row_of[best.line])
        axes.add_patch(Rectangle(corner, 1, 1, fill=False, edgecolor="black", linewidth=2, clip_on=False, zorder=3))
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)
    return mesh


def _cell(value: float, chart: Chart) -> str:
    if chart.level is not None:
        return f"{value:+.{1 if abs(value) < 100 else 0}f}" if value else "0"
    return amount(value, chart.unit) if chart.unit in ("s", "B") else rounded(value)


def _ticks(axis: Axis, labels: Sequence[str], room: int) -> None:
    places = range(0, len(labels), math.ceil(len(labels) / room) or 1)
    axis.set_ticks([place + 0.5 for place in places], [short(labels[place], 14) for place in places])
