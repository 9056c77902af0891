"""Which axis of a grid runs along a plot, and which make its lines, rows and panels."""

import math
import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from warpsweep.analysis.comparisons.baseline import BaselineComparison
from warpsweep.analysis.comparisons.fleet import GPU_AXES
from warpsweep.analysis.dataset import Key, MetricSeries, PointOutcome, SweepOutcome
from warpsweep.analysis.references import references_of
from warpsweep.analysis.scaling import Line
from warpsweep.metrics.units import direction
from warpsweep.model.study import StudySweep, label_of
from warpsweep.report.charts.names import baseline_name, setting_name, which_is_better
from warpsweep.report.marks import CLEAR_LINES, MAX_ROWS, Chart, Mark, Model, within_limits
from warpsweep.report.verdicts import wants_factors
from warpsweep.tuning.bounds import limits_in
from warpsweep.units import numeric

_MAX_COLOURS_IN_A_ROW = 4
_ALIKE = 1.2


class Layout:
    def __init__(
        self, sweep: SweepOutcome, chosen_x: str | None, named: Collection[Key] = (), *, keeps_x: bool = False
    ) -> None:
        """`named` are the points that the findings name. With `keeps_x`, even one value stands on an axis."""
        self._named_points = named
        self._sweep, self._labels = sweep, sweep.labels
        self._points = points = [point for point in sweep.points if point.metric_series]
        self._without_result = len(sweep.points) - len(points)
        values = {axis: {point.point.params.get(axis) for point in points} for axis in points[0].sweep.varied}
        varied = [axis for axis, seen in values.items() if len(seen) > 1 or (keeps_x and axis == chosen_x)]
        numbers = [axis for axis in varied if all(numeric(value) is not None for value in values[axis])]
        # Two values make no curve, and a GPU's number is a name.
        numbers = [axis for axis in numbers if axis == chosen_x or (len(values[axis]) > 2 and axis not in GPU_AXES)]
        by_size = sorted(numbers, key=lambda axis: -len(values[axis]))
        self.x = (chosen_x if chosen_x in numbers else None) if chosen_x in varied else next(iter(by_size), None)
        self._varied = varied
        # An axis that is zipped with x would cut each line into single points.
        others = [axis for axis in varied if axis != self.x and not self._follows_x(axis)]
        self._others = sorted(others, key=lambda axis: len(values[axis]))
        # Without a numeric x, one axis names the rows, and the others are told apart by colour if they are few.
        self._row_axis = chosen_x if chosen_x in varied else max(varied, key=lambda axis: len(values[axis]), default="")
        self._colour_axes = [axis for axis in varied if axis != self._row_axis]
        if len({label_of(point.point.params, self._colour_axes) for point in points}) > _MAX_COLOURS_IN_A_ROW:
            # One that all points have may still do, and the rest join the rows' names.
            few = (axis for axis in self._others if axis != self._row_axis and None not in values[axis])
            self._colour_axes = [axis for axis in few if len(values[axis]) <= _MAX_COLOURS_IN_A_ROW][:1]
        self._devices = len({series.device for point in points for series in point.metric_series}) > 1
        self._drivers = len({series.driver for point in points for series in point.metric_series if series.driver}) > 1

    def _follows_x(self, axis: str) -> bool:
        pairs = {(point.point.params.get(self.x or ""), point.point.params.get(axis)) for point in self._points}
        return self.x is not None and len(pairs) == len({x for x, _ in pairs}) == len({other for _, other in pairs})

    @property
    def _x_title(self) -> str | None:
        return self.x and self._labels.heading(self.x)

    @property
    def _has_even_grid(self) -> bool:
        """Points without a result count too. A search knows the place of each of its points in the grid."""
        axis, searches = self.x or "", self._sweep.searches
        if searches:
            places = {numeric(trial.point.params.get(axis)): trial.candidate for trial in searches[0].trials.values()}
        else:
            xs = {numeric(point.params.get(axis)) for point in self._sweep.points}
            places = {x: place for place, x in enumerate(sorted(x for x in xs if x is not None))}
        known = sorted((x, place) for x, place in places.items() if x is not None)
        steps = [(x - before) / abs(place - earlier) for (before, earlier), (x, place) in pairwise(known)]
        return len(steps) > 1 and math.isclose(min(steps), max(steps))

    def _device(self, series: MetricSeries) -> str:
        if not self._devices:
            return ""
        return (series.gpu_model or "CPU") + (f", driver {series.driver}" if self._drivers and series.driver else "")

    def chart(self, name: str, metrics: Sequence[str], unit: str, fitting: Sequence[Line] = ()) -> Chart:
        lines = {label_of(point.point.params, self._others) for point in self._points}
        in_panels = self._others[:1] if len(lines) > CLEAR_LINES and len(self._others) > 1 else []
        metric_series = self._metric_series(metrics, unit)
        marks = [
            self._mark(point, series, in_panels, several_metrics=len(metrics) > 1) for point, series in metric_series
        ]
        shown = self._within_limits(marks, [series for _, series in metric_series] if len(metrics) == 1 else [])
        subject = "Times" if len(metrics) > 1 else self._labels.heading(metrics[0])
        better = {direction(series.better, unit) for _, series in metric_series} if len(metrics) == 1 else set()
        title = f"{subject} against {self._labels.of(self.x)}" if self.x else subject
        title += which_is_better(better.pop() if len(better) == 1 else None)
        drawn = {(mark.panel, mark.line) for mark in shown}
        models = (self._model(line, in_panels) for line in fitting if [line.group.series.metric] == list(metrics))
        return Chart(
            name,
            title,
            self._x_title,
            "Time" if len(metrics) > 1 else subject,
            unit,
            shown,
            len(marks) - len(shown),
            self._without_result,
            [model for model in models if (model.panel, model.line) in drawn],
            references=_shared_references(metric_series) if len(metrics) == 1 else (),
            bounds=bounds_of(self._points[0].sweep, metrics[0], unit) if len(metrics) == 1 else (),
            metric=self._labels.of(metrics[0]),
            has_even_grid=self._has_even_grid,
        )

    def changes(self, against_baseline: Sequence[BaselineComparison]) -> Chart:
        as_factors = wants_factors(comparison.ratio or 1 for comparison in against_baseline)

        def shown_as(ratio: float) -> float:
            return ratio if as_factors else 100 * (ratio - 1)

        marks = []
        for comparison in against_baseline:
            low, high = map(shown_as, comparison.interval) if comparison.interval else (None, None)
            mark = self._mark(comparison.point, comparison.series, [], several_metrics=False)
            marks.append(replace(mark, value=shown_as(comparison.ratio or 1), low=low, high=high, runs=()))
        # A line of baselines alone would only lie on the zero.
        moving = {
            mark.line for mark, comparison in zip(marks, against_baseline, strict=True) if not comparison.is_baseline
        }
        marks = [mark for mark in marks if mark.line in moving]
        shown = self._within_limits(marks, [comparison.series for comparison in against_baseline])
        if not against_baseline:
            return Chart("change", "", None, "", "", [], 0)
        series, baseline = against_baseline[0].series, baseline_name(self._sweep, against_baseline)
        metric, heading = self._labels.of(series.metric), self._labels.heading(series.metric)
        title = f"{heading} as a multiple of {baseline}" if as_factors else f"Change in {metric} against {baseline}"
        return Chart(
            "change",
            title + which_is_better(direction(series.better, series.unit)),
            self._x_title,
            f"{heading} relative to the baseline" if as_factors else f"Change in {metric}",
            "" if as_factors else "%",
            shown,
            len(marks) - len(shown),
            level=1 if as_factors else 0,
            metric=metric,
            has_even_grid=self._has_even_grid,
        )

    def _within_limits(self, marks: list[Mark], of_metric: Sequence[MetricSeries]) -> list[Mark]:
        better = direction(of_metric[0].better, of_metric[0].unit) if of_metric else None
        return within_limits(marks, better, has_rows=not self.x)

    def stack(self, whole: str, parts: Mapping[str, str]) -> Chart:
        heading = self._labels.heading(whole)
        names = {metric: self._labels.get(metric) or name for metric, name in parts.items()}
        marks = [
            Mark("", names[series.metric], None, self._named(point, series, self._varied), series.summary.median)
            for point, series in self._metric_series(list(parts)[:CLEAR_LINES], "s")
        ]
        rows = list(dict.fromkeys(mark.x_label for mark in marks))[:MAX_ROWS]
        shown = [mark for mark in marks if mark.x_label in rows]
        name = f"{whole.removesuffix('_s')}-parts"
        title = f"The parts of {self._labels.of(whole)}"
        return Chart(name, title, None, heading, "s", shown, len(marks) - len(shown), is_stacked=True)

    def _metric_series(self, metrics: Sequence[str], unit: str) -> list[tuple[PointOutcome, MetricSeries]]:
        return [
            (point, series)
            for metric in metrics
            for point in self._points
            for series in point.metric_series
            if series.metric == metric and series.unit == unit
        ]

    def _model(self, line: Line, in_panels: list[str]) -> Model:
        first = line.group.members[0]
        mark = self._mark(first.point, first.series, in_panels, several_metrics=False)
        return Model(mark.panel, mark.line, line.fit)

    def _named(self, point: PointOutcome, series: MetricSeries, axes: Sequence[str]) -> str:
        return setting_name(self._sweep, point.point.params, axes, self._device(series))

    def _mark(self, point: PointOutcome, series: MetricSeries, in_panels: list[str], *, several_metrics: bool) -> Mark:
        params = point.point.params

        def named(axes: Sequence[str]) -> str:
            return self._named(point, series, axes)

        summary = series.summary
        values = (summary.median, summary.ci_low, summary.ci_high, series.values, point.key in self._named_points)

        if self.x is None and self._colour_axes and not several_metrics:
            row = named([axis for axis in self._varied if axis not in self._colour_axes])
            return Mark("", setting_name(self._sweep, params, self._colour_axes), None, row, *values)
        if self.x is None:
            row = named(self._varied) or setting_name(self._sweep, params, point.sweep.varied) or point.sweep.name
            return Mark("", self._labels.of(series.metric) if several_metrics else "", None, row, *values)
        x, x_label = numeric(params[self.x]), self._labels.shown(self.x, params[self.x])
        if several_metrics:
            return Mark(named(self._others), self._labels.of(series.metric), x, x_label, *values)
        line = named([axis for axis in self._others if axis not in in_panels])
        return Mark(setting_name(self._sweep, params, in_panels), line, x, x_label, *values)


def bounds_of(sweep: StudySweep, metric: str, unit: str) -> list[tuple[str, float]]:
    pairs = (limits_in(bound, unit) or (None, None) for bound in sweep.subject_to if bound.metric == metric)
    return [
        (word, limit) for pair in pairs for word, limit in zip(("min", "max"), pair, strict=True) if limit is not None
    ]


def _shared_references(metric_series: Sequence[tuple[PointOutcome, MetricSeries]]) -> list[tuple[str, float]]:
    """One line stands for a reference only where all points have about the same."""
    seen: dict[str, list[float]] = {}
    for point, series in metric_series:
        for name, value in references_of(point, series).items():
            seen.setdefault(name, []).append(value)
    return [(name, statistics.median(all_)) for name, all_ in seen.items() if max(all_) < _ALIKE * min(all_)]
