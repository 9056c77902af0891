"""Decides which plots a sweep gets, and what is in each."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from warpsweep import units
from warpsweep.analysis.outcome import Figure, PointOutcome, SweepOutcome
from warpsweep.store.records import TRACE_PREFIX, WALL_TIME
from warpsweep.store.study import label_of, show_value
from warpsweep.units import Value

MAX_LINES = 16
# More lines than this go into panels, where there is a further axis to divide them by.
CLEAR_LINES = 8
MAX_PANELS = 6
MAX_ROWS = 40
_MAX_COLOURS_IN_A_ROW = 4
_MAX_TIMES = 5
_MAX_OTHER_METRICS = 2


@dataclass(frozen=True)
class Mark:
    """One point's figure. `x` is None where the chart has a row for each point instead."""

    panel: str
    line: str
    x: float | None
    x_label: str
    figure: Figure


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    x_title: str | None
    y_title: str
    unit: str
    marks: list[Mark]
    left_out: int
    without_result: int


def numeric(value: Value | None) -> float | None:
    """Also for values that stay text, such as 1.10 or 4GiB."""
    if value is None or isinstance(value, bool):
        return None
    if (number := units.parse_number(str(value))) is not None:
        return float(number)
    try:
        return float(units.parse_size(str(value)))
    except ValueError:
        return None


def timed_metrics(sweep: SweepOutcome) -> dict[str, str]:
    """Name and unit of each, the main one first."""
    found = {
        one.metric: one.unit
        for point in sweep.points
        for one in point.figures
        if not one.metric.startswith(TRACE_PREFIX)
    }
    own = [name for name in found if name != WALL_TIME]
    main = sweep.sweep.metric
    traced = {one.metric: one.unit for point in sweep.points for one in point.figures if one.metric == main}
    order = [*traced, *own, *found]
    return {name: (found | traced)[name] for name in order}


def charts_for(sweep: SweepOutcome) -> list[Chart]:
    points = [point for point in sweep.points if point.figures]
    metrics = timed_metrics(sweep)
    if not points or not metrics:
        return []
    main, *rest = metrics
    times = [name for name, unit in metrics.items() if unit == "s"][:_MAX_TIMES]
    groups = [[main]]
    # wall_s and one other time say little together: the table has both.
    groups += [times] if len(times) > 2 else []
    groups += [[name] for name in rest if metrics[name] != "s"][:_MAX_OTHER_METRICS]
    layout = _Layout(points, sweep.sweep.x, len(sweep.points) - len(points))
    charts, names = [], Counter[str]()
    for group in groups:
        name = (
            "times"
            if len(group) > 1
            else re.sub(r"[^\w.-]+", "_", group[0], flags=re.ASCII).strip("._")[:60] or "metric"
        )
        names[name] += 1
        charts.append(layout.chart(name if names[name] == 1 else f"{name}-{names[name]}", group, metrics[group[0]]))
    return charts


class _Layout:
    def __init__(self, points: Sequence[PointOutcome], chosen_x: str | None, without_result: int) -> None:
        self._without_result = without_result
        self._points = points
        values = {axis: {point.point.params.get(axis) for point in points} for axis in points[0].sweep.varied}
        varied = [axis for axis, seen in values.items() if len(seen) > 1]
        numbers = [axis for axis in varied if all(numeric(value) is not None for value in values[axis])]
        by_size = sorted(numbers, key=lambda axis: -len(values[axis]))
        self._x = (chosen_x if chosen_x in numbers else None) if chosen_x in varied else next(iter(by_size), None)
        self._varied = varied
        # An axis that is zipped with x would cut each line into single points.
        others = [axis for axis in varied if axis != self._x and not self._follows_x(axis)]
        self._others = sorted(others, key=lambda axis: len(values[axis]))
        # Without a numeric x, one axis names the rows, and the others are told apart by colour if they are few.
        self._row_axis = chosen_x if chosen_x in varied else max(varied, key=lambda axis: len(values[axis]), default="")
        self._colour_axes = [axis for axis in varied if axis != self._row_axis]
        if len({label_of(point.point.params, self._colour_axes) for point in points}) > _MAX_COLOURS_IN_A_ROW:
            self._colour_axes = []
        self._devices = len({(one.gpu_model, one.driver) for point in points for one in point.figures}) > 1
        self._drivers = len({one.driver for point in points for one in point.figures if one.driver}) > 1

    def _follows_x(self, axis: str) -> bool:
        pairs = {(point.point.params.get(self._x or ""), point.point.params.get(axis)) for point in self._points}
        return self._x is not None and len(pairs) == len({x for x, _ in pairs}) == len({other for _, other in pairs})

    def _device(self, figure: Figure) -> str:
        if not self._devices:
            return ""
        return (figure.gpu_model or "CPU") + (f", driver {figure.driver}" if self._drivers and figure.driver else "")

    def chart(self, name: str, metrics: Sequence[str], unit: str) -> Chart:
        lines = {label_of(point.point.params, self._others) for point in self._points}
        in_panels = self._others[:1] if len(lines) > CLEAR_LINES and len(self._others) > 1 else []
        marks = [
            self._mark(point, figure, in_panels, several_metrics=len(metrics) > 1)
            for metric in metrics
            for point in self._points
            for figure in point.figures
            if figure.metric == metric and figure.unit == unit
        ]
        panels = list(dict.fromkeys(mark.panel for mark in marks))[:MAX_PANELS]
        shown_lines = list(dict.fromkeys(mark.line for mark in marks))[:MAX_LINES]
        rows = list(dict.fromkeys(mark.x_label for mark in marks))[:MAX_ROWS]
        shown = [
            mark
            for mark in marks
            if mark.panel in panels and mark.line in shown_lines and (self._x or mark.x_label in rows)
        ]
        subject = "Times" if len(metrics) > 1 else metrics[0]
        better = {mark.figure.better for mark in shown} if len(metrics) == 1 else set()
        title = f"{subject} against {self._x}" if self._x else subject
        title += f" ({better.pop()} is better)" if len(better) == 1 and None not in better else ""
        return Chart(
            name,
            title,
            self._x,
            "time" if len(metrics) > 1 else metrics[0],
            unit,
            shown,
            len(marks) - len(shown),
            self._without_result,
        )

    def _mark(self, point: PointOutcome, figure: Figure, in_panels: list[str], *, several_metrics: bool) -> Mark:
        params = point.point.params

        def named(axes: Sequence[str]) -> str:
            return " ".join(part for part in (label_of(params, axes), self._device(figure)) if part)

        if self._x is None and self._colour_axes and not several_metrics:
            return Mark("", label_of(params, self._colour_axes), None, named([self._row_axis]), figure)
        if self._x is None:
            row = named(self._varied) or point.label or point.sweep.name
            return Mark("", figure.metric if several_metrics else "", None, row, figure)
        x, x_label = numeric(params[self._x]), show_value(self._x, params[self._x])
        if several_metrics:
            return Mark(named(self._others), figure.metric, x, x_label, figure)
        line = named([axis for axis in self._others if axis not in in_panels])
        return Mark(label_of(params, in_panels), line, x, x_label, figure)
