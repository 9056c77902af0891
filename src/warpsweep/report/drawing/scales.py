"""The axes of a plot: linear or logarithmic, their ticks and their titles."""

import math
import re
import textwrap
from collections.abc import Sequence
from itertools import pairwise

from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from warpsweep import units
from warpsweep.report.marks import Chart, Mark, Quantity

# Values that span this factor or more get a log axis.
_LOG_X_SPAN, LOG_Y_SPAN = 8, 20
# Values closer than this share of the largest would hide each other on an axis from zero.
_CLOSE = 0.03
# A sequence or a close-up is drawn to show gaps of a few percent.
_CLOSE_FOR_SMALL_GAPS = 0.5
_MOST_LABELLED_TICKS = 10
# From which size on, the divisor, and the suffix.
_SUFFIXES = ((1e12, 1e12, "T"), (1e9, 1e9, "G"), (1e6, 1e6, "M"), (1e4, 1e3, "k"), (0, 1, ""))
# As a share of a panel's width.
_CHARACTER_WIDTH = 0.024
_BETWEEN_SETTINGS = re.compile(r"(?<=,) | (?=[\w.]+=|\()")


def short(label: str, width: int = 60) -> str:
    printable = "".join(character if character.isprintable() else " " for character in label)
    return printable if len(printable) <= width else f"{printable[: width // 2]}…{printable[-width // 2 :]}"


def wrapped(label: str, width: int, most_lines: int = 3) -> str:
    """It breaks between two settings where it can, so that a value stays beside its name."""
    lines: list[str] = []
    for part in _BETWEEN_SETTINGS.split(short(label, (width - 4) * most_lines)):
        if lines and len(lines[-1]) + len(part) < width:
            lines[-1] += f" {part}"
        else:
            lines += textwrap.wrap(part, width, break_on_hyphens=False)
    return "\n".join(lines)


def extremes(chart: Chart) -> list[float]:
    if chart.is_stacked:
        rows = {mark.x_label for mark in chart.marks}
        return [0, *(sum(mark.value for mark in chart.marks if mark.x_label == row) for row in rows)]
    shown = [
        value
        for mark in chart.marks
        for value in (mark.value, min(mark.runs or [mark.value]), max(mark.runs or [mark.value]))
    ]
    return shown + [y for _, y in (*chart.ideal, *chart.references, *chart.bounds)]


def is_zoomed(chart: Chart) -> bool:
    """Otherwise an axis starts at zero, so that a small difference looks small."""
    values, close = extremes(chart), _CLOSE_FOR_SMALL_GAPS if chart.is_close_up or chart.steps is not None else _CLOSE
    return len(chart.marks) > 1 and 0 < max(values) - min(values) < close * max(values)


def value_title(chart: Chart, width: int = 36) -> str:
    says_unit = chart.unit in ("", "s") or chart.y_title.lower().endswith(chart.unit.lower())
    return wrapped(chart.y_title if says_unit else f"{chart.y_title} ({chart.unit})", width)


def wants_log(values: Sequence[float], span: float) -> bool:
    return min(values) > 0 and max(values) / min(values) >= span


def scale_x(axes: Axes, chart: Chart) -> None:
    if chart.is_over_time:
        axes.set_xlim(left=0)
        axes.xaxis.set_major_formatter(lambda x, _: f"{x:,g} s")
        return
    if chart.steps is not None:
        _label_sequence(axes, chart)
        return
    whole = {1.0: "100%"} if chart.ideal and math.isclose(chart.ideal[-1][0], 1) else {}
    whole |= dict([chart.limit] if chart.limit else [])
    labels = dict(sorted((whole | {mark.x or 0: mark.x_label for mark in chart.marks}).items()))
    xs = list(labels)
    gaps = [after - before for before, after in pairwise(xs)]
    evenly_spaced = len(gaps) > 1 and max(gaps) < 2 * min(gaps)
    is_linear = evenly_spaced or chart.has_even_grid
    positive = [x for x in xs if x > 0]
    if xs[0] >= 0 and len(positive) > 1 and wants_log(positive, _LOG_X_SPAN) and not is_linear:
        if xs[0] > 0:
            axes.set_xscale("log")
        else:
            # The zero stands one step to the left of the logarithmic part.
            axes.set_xscale("symlog", linthresh=positive[0])
            axes.set_xlim(-0.3 * positive[0], 1.5 * xs[-1])
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    # Ticks at measured values, as many as have room.
    places = axes.xaxis.get_transform().transform(xs)
    ticks, taken_until = [], -math.inf
    for x, place in zip(xs, places, strict=True):
        half_width = (len(labels[x]) + 2) / 2 * _CHARACTER_WIDTH * (places[-1] - places[0])
        if place - half_width >= taken_until:
            ticks.append(x)
            taken_until = place + half_width
    if evenly_spaced and len(xs) > _MOST_LABELLED_TICKS:
        axes.xaxis.set_major_formatter(lambda x, _: tick(x, size=xs[-1] - xs[0]))
    else:
        axes.set_xticks(ticks, [labels[x] for x in ticks])


def _label_sequence(axes: Axes, chart: Chart) -> None:
    """The places of the changes get their labels first, and then as many others as have room."""
    labels = {int(mark.x or 0): mark.x_label for mark in chart.marks}
    first, last = min(labels), max(labels)
    width = (max(map(len, labels.values())) + 1) * _CHARACTER_WIDTH * (last - first)
    ticks: list[int] = []
    for place in (*(chart.steps or ()), first, last, *sorted(labels)):
        if place in labels and all(abs(place - other) > width for other in ticks):
            ticks.append(place)
    axes.set_xticks(ticks, [labels[place] for place in ticks])


def scale_values(axes: Axes, axis: Axis, chart: Chart) -> None:
    values = extremes(chart)
    upright = axis is axes.yaxis
    if chart.level is not None:
        (axes.axhline if upright else axes.axvline)(chart.level, color="#888888", linewidth=1, zorder=1)
    if chart.level == 1:
        # So that half and double lie equally far from it.
        (axes.set_yscale if upright else axes.set_xscale)("log")
        span = max(values) / min(values)
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if span < 100 else (1,), numticks=7))
        axis.set_minor_locator(ticker.NullLocator())
        axis.set_major_formatter(lambda value, _: f"{tick(value, size=value)}x")
    elif chart.level is not None:
        axis.set_major_formatter(lambda value, _: f"{value:+.6g}" if value else "0")
    elif wants_log(values, LOG_Y_SPAN):
        (axes.set_yscale if upright else axes.set_xscale)("log")
        is_narrow = max(values) / min(values) < (300 if upright else 100)
        axis.set_major_locator(ticker.LogLocator(subs=(1, 3) if is_narrow else (1,), numticks=9 if upright else 6))
        axis.set_minor_locator(ticker.NullLocator())
        axis.set_major_formatter(lambda value, _: tick(value, chart.unit, size=value))
    else:
        _linear_ticks(axis, chart, values, 6 if upright else 5)
        if min(values) >= 0 and max(values) > 0 and not is_zoomed(chart):
            (axes.set_ylim if upright else axes.set_xlim)(0, 1.08 * max(values))


def scale_quantity(
    axes: Axes, axis: Axis, quantity: Quantity, values: Sequence[float], *, from_zero: bool = True
) -> None:
    """An axis and its title, for a plot that has no marks."""
    ends = [Mark("", "", None, "", end(values)) for end in (min, max)]
    chart = Chart("", "", None, quantity.heading, quantity.unit, ends, 0)
    scale_values(axes, axis, chart)
    axis.set_label_text(value_title(chart))
    if not from_zero:
        axes.autoscale(axis="y" if axis is axes.yaxis else "x")


def _linear_ticks(axis: Axis, chart: Chart, values: Sequence[float], count: int) -> None:
    largest = max(map(abs, values))
    if chart.unit == "B" and min(values) >= 0 and 1024 <= largest < 1e15 and not is_zoomed(chart):
        axis.set_major_locator(ticker.MultipleLocator(2 ** math.ceil(math.log2(largest / count))))
        axis.set_major_formatter(lambda value, _: units.format_size(round(value)) if value > 0 else "0")
        return
    size = max(values) - min(values) if is_zoomed(chart) and chart.unit != "s" else largest
    axis.set_major_locator(ticker.MaxNLocator(count, steps=(1, 2, 2.5, 5, 10)))
    axis.set_major_formatter(lambda value, _: tick(value, chart.unit, size))


def tick(value: float, unit: str = "", size: float = 1) -> str:
    """In the unit that suits `size`, so that an axis has one notation."""
    if unit == "s":
        scale, name = (1, "s") if size >= 1 else (1e3, "ms") if size >= 1e-3 else (1e6, "µs")
        return f"{value * scale:.6g} {name}"
    if not value or not 1000 <= max(size, abs(value)) < 1e15:
        return f"{value:.6g}"
    _, divisor, suffix = next(row for row in _SUFFIXES if size >= row[0])
    return f"{value / divisor:,.12g}{suffix}"
