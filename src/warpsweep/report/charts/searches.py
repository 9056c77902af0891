"""The plots of a search: its finalists, its progress, how much each axis matters, and its bounds."""

import math
from dataclasses import replace

from warpsweep.analysis.findings import Facts
from warpsweep.metrics.units import convert, direction
from warpsweep.report.charts.layout import Layout, bounds_of
from warpsweep.report.charts.names import point_name, setting_name, which_is_better
from warpsweep.report.marks import MAX_LINES, MAX_ROWS, Chart, Mark
from warpsweep.report.verdicts import wants_factors
from warpsweep.tuning.best_setting import BestSetting
from warpsweep.tuning.largest import Largest
from warpsweep.units import numeric, show_quantity

# A baseline is not drawn if it is this many times as far from the finalists as they are from each other.
_FAR = 2


def search_charts(facts: Facts) -> list[Chart]:
    sweep, tuning = facts.sweep, facts.sweep.sweep.tuning
    assert tuning is not None
    bounded = [bound.metric for bound in sweep.sweep.subject_to if bound.metric in sweep.metrics]
    if len(tuning.over) == 1:
        layout = Layout(sweep, tuning.over[0], keeps_x=bool(tuning.largest))
        charts = [layout.chart(name, [name], sweep.metrics[name]) for name in dict.fromkeys([*bounded, facts.main])]
    else:
        charts = [_against_the_bound(facts, name) for name in bounded]
    if tuning.largest:
        return [replace(chart, limit=_limit(facts)) if chart.x_title else chart for chart in charts]
    return [_finalists(facts), _progress(facts), *charts, *([_axes(facts)] if facts.main_effects.effects else [])]


def _limit(facts: Facts) -> tuple[float, str] | None:
    """Only one that all groups share, and that has no result to plot."""
    searches = [search for search in facts.sweep.searches if isinstance(search, Largest)]
    axis, trials = searches[0].tuning.over[0], [search.first_past_the_limit for search in searches]
    value, *others = {trial.point.params[axis] if trial and not trial.final().is_complete else None for trial in trials}
    if others or value is None or (x := numeric(value)) is None:
        return None
    return x, facts.sweep.labels.shown(axis, value)


def _finalists(facts: Facts) -> Chart:
    marks, baselines, better = [], [], None
    choices = [choice for choice in facts.choices if choice.finalists]
    # Groups differ by far more than their finalists do.
    is_relative = len(choices) > 1 and all(choice.finalists[0][0].series.summary.median > 0 for choice in choices)
    for choice in choices:
        first = choice.finalists[0][0].series.summary.median
        for finalist, _ in choice.finalists:
            assert choice.search is not None
            name = setting_name(facts.sweep, finalist.point.params, [*choice.group, *choice.search.tuning.over])
            is_baseline = choice.search.search.baseline and choice.search.search.baseline[0] == finalist.point.point.id
            summary = finalist.series.summary
            values = (summary.median, summary.ci_low, summary.ci_high, finalist.series.values)
            is_winner = choice.winner and choice.winner.point.key == finalist.point.key
            roles = " and ".join(["winner"] * bool(is_winner) + ["baseline"] * bool(is_baseline))
            mark = Mark("", "", None, f"{name} ({roles})" if roles else name, *values)
            marks.append(_percent_of(mark, first) if is_relative else mark)
            baselines += marks[-1:] if roles == "baseline" else []
            better = direction(finalist.series.better, finalist.series.unit)
    far = _far_off(baselines, [mark for mark in marks if mark not in baselines])
    heading, unit = facts.sweep.labels.heading(facts.main), facts.sweep.metrics[facts.main]
    if is_relative:
        heading, unit = f"{heading} against the group's winner", "%"
    marks = [mark for mark in marks if mark not in far]
    shown = marks[:MAX_ROWS]
    return Chart(
        "finalists",
        "The finalists, in the rounds that chose the winner" + which_is_better(better),
        None,
        heading,
        unit,
        shown,
        len(marks) - len(shown),
        is_close_up=True,
        note=_where_they_are(far, unit),
    )


def _percent_of(mark: Mark, winner: float) -> Mark:
    def percent(value: float) -> float:
        return 100 * (value / winner - 1)

    low, high = (None if end is None else percent(end) for end in (mark.low, mark.high))
    return replace(mark, value=percent(mark.value), low=low, high=high, runs=list(map(percent, mark.runs)))


def _far_off(baselines: list[Mark], finalists: list[Mark]) -> list[Mark]:
    """Those that would squeeze the finalists together."""
    if len(finalists) < 2:
        return []
    values = [value for mark in finalists for value in (mark.value, *mark.runs)]
    low, high = min(values), max(values)
    return [mark for mark in baselines if max(low - mark.value, mark.value - high) > _FAR * (high - low) > 0]


def _where_they_are(baselines: list[Mark], unit: str) -> str:
    if not baselines:
        return ""
    values = (mark.value for mark in baselines)
    figures = ", ".join(show_quantity(value, unit) + f" {unit}" * (unit not in ("", "s", "B")) for value in values)
    return f"The {'baselines are' if baselines[1:] else 'baseline is'} off the axis, at {figures}."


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
                marks.append(Mark("", setting_name(facts.sweep, choice.group, choice.group), count, str(count), best))
    caption = "The best screening run so far. It flatters a setting, so the winner's figure comes from fresh runs."
    labels = facts.sweep.labels
    title, heading = f"The best {labels.of(facts.main)} against the points tried", labels.heading(facts.main)
    return Chart("progress", title, "Points tried", heading, unit, marks, 0, caption=caption, is_stepped=True)


def _against_the_bound(facts: Facts, metric: str) -> Chart:
    """The tried settings that are best in the main metric, whether or not they keep the bound."""
    trials = (trial for search in facts.sweep.searches for trial in search.trials.values())
    costs = {trial.point.id: cost for trial in trials if (cost := trial.screening.cost) is not None}
    points = [point for point in facts.sweep.points if point.metric_series and point.point.id in costs]
    best = sorted(points, key=lambda point: costs[point.point.id])[: MAX_ROWS // 3]
    marks = [
        Mark("", "", None, point_name(facts.sweep, point), summary.median, summary.ci_low, summary.ci_high)
        for point in best
        for summary in (series.summary for series in point.metric_series if series.metric == metric)
    ]
    unit, heading = facts.sweep.metrics[metric], facts.sweep.labels.heading(metric)
    title = f"{heading} of the best settings by {facts.sweep.labels.of(facts.main)}"
    return Chart(metric, title, None, heading, unit, marks, 0, bounds=bounds_of(facts.sweep.sweep, metric, unit))


def _axes(facts: Facts) -> Chart:
    labels, effects = facts.sweep.labels, facts.main_effects.effects
    as_factors = wants_factors(effect.high for effect in effects)
    marks = []
    for effect in effects:
        value, low, high = (one if as_factors else 100 * (one - 1) for one in (effect.factor, effect.low, effect.high))
        marks.append(Mark("", "", None, labels.of(effect.axis), value, low, high))
    caption = (
        "The gap between an axis's best and worst values of those tried, averaged over the other axes. "
        "A model of the screening runs estimates it, and the lines show its likely range."
    )
    if facts.main_effects.leave_much_unexplained:
        caption += " Much of what differs between the runs is noise, or comes from axes that act together."
    elif not facts.main_effects.leaders:
        caption += " The runs do not show for sure which axis matters most."
    gap, (unit, level) = f"Gap in {labels.of(facts.main)}", ("", 1) if as_factors else ("%", None)
    return Chart("axes", "How much each axis matters", None, gap, unit, marks, 0, level=level, caption=caption)
