"""The plots of a search: its finalists, its progress, how much each axis matters, and its bounds."""

import math
from collections.abc import Sequence

from warpsweep.analysis.comparisons.best import Choice, axis_weights
from warpsweep.analysis.dataset import PointOutcome
from warpsweep.analysis.findings import Facts
from warpsweep.metrics.units import convert
from warpsweep.model.study import label_of
from warpsweep.report.charts.layout import Layout, bounds_of
from warpsweep.report.marks import MAX_LINES, MAX_ROWS, Chart, Mark
from warpsweep.tuning.best_setting import BestSetting


def search_charts(facts: Facts, points: Sequence[PointOutcome]) -> list[Chart]:
    """`points` are those with a result."""
    sweep, tuning = facts.sweep, facts.sweep.sweep.tuning
    assert tuning is not None
    bounded = [bound.metric for bound in sweep.sweep.subject_to if bound.metric in sweep.metrics]
    if len(tuning.over) == 1:
        layout = Layout(points, tuning.over[0], len(sweep.points) - len(points))
        charts = [layout.chart(name, [name], sweep.metrics[name]) for name in dict.fromkeys([*bounded, facts.main])]
    else:
        charts = [_against_the_bound(facts, name) for name in bounded]
    if tuning.largest:
        return charts
    return [_finalists(facts), _progress(facts), *charts, *([_axes(facts)] if len(tuning.over) > 1 else [])]


def _group(choice: Choice) -> str:
    return label_of(dict(choice.group), list(choice.group))


def _finalists(facts: Facts) -> Chart:
    marks = []
    for choice in facts.choices:
        for finalist, _ in choice.finalists:
            assert choice.search is not None
            name = label_of(finalist.point.params, [*choice.group, *choice.search.tuning.over])
            is_baseline = choice.search.search.baseline and choice.search.search.baseline[0] == finalist.point.point.id
            summary = finalist.series.summary
            values = (summary.median, summary.ci_low, summary.ci_high, finalist.series.values)
            marks.append(Mark("", "", None, f"{name} (baseline)" if is_baseline else name, *values))
    shown, unit = marks[:MAX_ROWS], facts.sweep.metrics[facts.main]
    return Chart(
        "finalists",
        "The finalists, in the rounds that chose the winner",
        None,
        facts.main,
        unit,
        shown,
        len(marks) - len(shown),
    )


def _progress(facts: Facts) -> Chart:
    marks, unit = [], facts.sweep.metrics[facts.main]
    for choice in facts.choices[:MAX_LINES]:
        search, best_cost, best = choice.search, math.inf, None
        assert isinstance(search, BestSetting)
        eligible = {trial.point.id for trial in search.ranking}
        for count, trial in enumerate(search.trials.values(), start=1):
            if trial.point.id in eligible and (cost := trial.screening.cost) is not None and cost < best_cost:
                stage, metric = trial.screening, trial.screening.objective
                best_cost, best = cost, convert(stage.median(metric), stage.unit(metric), unit)
            if best is not None:
                marks.append(Mark("", _group(choice), count, str(count), best))
    caption = "The best screening run so far. It flatters a setting, so the winner's figure comes from fresh runs."
    title = f"The best {facts.main} against the points tried"
    return Chart("progress", title, "points tried", facts.main, unit, marks, 0, caption=caption)


def _against_the_bound(facts: Facts, metric: str) -> Chart:
    """The tried settings that are best in the main metric, whether or not they keep the bound."""
    trials = (trial for search in facts.sweep.searches for trial in search.trials.values())
    costs = {trial.point.id: cost for trial in trials if (cost := trial.screening.cost) is not None}
    points = [point for point in facts.sweep.points if point.metric_series and point.point.id in costs]
    best = sorted(points, key=lambda point: costs[point.point.id])[: MAX_ROWS // 3]
    marks = [
        Mark("", "", None, point.label, series.summary.median, series.summary.ci_low, series.summary.ci_high)
        for point in best
        for series in point.metric_series
        if series.metric == metric
    ]
    unit = facts.sweep.metrics[metric]
    title, bounds = f"{metric} of the best settings by {facts.main}", bounds_of(facts.sweep.sweep, metric, unit)
    return Chart(metric, title, None, metric, unit, marks, 0, bounds=bounds)


def _axes(facts: Facts) -> Chart:
    marks = [
        Mark("", "", None, weight.axis, 100 * (weight.factor - 1)) for weight in axis_weights(facts.sweep.searches)
    ]
    caption = (
        "Among screened settings that differ in this axis alone: the median gap to the best of them. "
        "It includes the noise of single runs."
    )
    return Chart("axes", "How much each axis matters", None, f"gap in {facts.main}", "%", marks, 0, caption=caption)
