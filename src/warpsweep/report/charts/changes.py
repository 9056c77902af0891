"""The main metric over a sweep's commits, and over its points' revisions."""

import math

from warpsweep.analysis.changes.revisions import RevisionLine
from warpsweep.analysis.dataset import MetricSeries
from warpsweep.analysis.findings import Facts
from warpsweep.metrics.units import direction
from warpsweep.model.commits import COMMIT
from warpsweep.model.labels import Labels
from warpsweep.report.charts.names import setting_name, which_is_better
from warpsweep.report.marks import Chart, Mark, within_limits
from warpsweep.report.sentences.changes import history_name


def commit_charts(facts: Facts) -> list[Chart]:
    lines = [line for line in facts.commit_lines if line.series.metric == facts.main and len(line.members) > 1]
    if not lines:
        return []
    marks = [
        _mark(
            setting_name(facts.sweep, dict(group.values), dict(group.values), group.gpu_model),
            member.position,
            member.commit.short,
            member.series,
        )
        for line in sorted(lines, key=lambda line: not line.changes)
        for group in [facts.where(line.others, line.series, [COMMIT])]
        for member in line.members
        if line.series.unit == lines[0].series.unit
    ]
    # Where there is no room for every label, the largest changes get theirs.
    changes = (change for line in lines for change in line.changes or ())
    largest_first = sorted(changes, key=lambda change: -abs(math.log(change.change.ratio.value)))
    steps = {change.at.position: change.at.commit.short for change in largest_first}
    return [_chart(facts.sweep.labels, "commits", "commit", lines[0].series, marks, steps)]


def history_charts(facts: Facts) -> list[Chart]:
    by_name: dict[str, list[RevisionLine]] = {}
    for line in facts.revision_lines:
        by_name.setdefault(history_name(line.series.metric), []).append(line)
    return [chart for name, lines in by_name.items() for chart in _history_chart(facts.sweep.labels, name, lines)]


def _history_chart(labels: Labels, name: str, lines: list[RevisionLine]) -> list[Chart]:
    """A place on the x axis is one invocation, so that the points of one night stand above each other."""
    first = lines[0].series
    lines = [line for line in lines if (line.series.metric, line.series.unit) == (first.metric, first.unit)]
    starts: dict[str, str] = {}
    every = sorted((revision for line in lines for revision in line.revisions), key=lambda revision: revision.started)
    is_one_day = every[0].started.date() == every[-1].started.date()
    for revision in every:
        starts.setdefault(revision.runs[0].invocation, f"{revision.started:{'%H:%M' if is_one_day else '%b %d'}}")
    # One invocation has measured several revisions where sweeps share a point. They are no sequence.
    if len(starts) == 1:
        return []
    places = {invocation: place for place, invocation in enumerate(starts)}
    marks = [
        _mark(line.label, places[invocation], starts[invocation], revision.series)
        for line in sorted(lines, key=lambda line: not line.changes)
        for revision in line.revisions
        for invocation in [revision.runs[0].invocation]
    ]
    changed = (change.at.runs[0].invocation for line in lines for change in line.changes or ())
    steps = {places[invocation]: starts[invocation] for invocation in changed}
    return [_chart(labels, name, "revision", lines[0].series, marks, steps)]


def _mark(line: str, place: int, label: str, series: MetricSeries) -> Mark:
    summary = series.summary
    return Mark("", line, place, label, summary.median, summary.ci_low, summary.ci_high, series.values)


def _chart(
    labels: Labels, name: str, x_title: str, series: MetricSeries, marks: list[Mark], steps: dict[int, str]
) -> Chart:
    better = direction(series.better, series.unit)
    heading, metric = labels.heading(series.metric), labels.of(series.metric)
    title = f"{heading} by {x_title}{which_is_better(better)}"
    shown = within_limits(marks, None, has_rows=False)
    left_out = len(marks) - len(shown)
    return Chart(name, title, x_title.capitalize(), heading, series.unit, shown, left_out, steps=steps, metric=metric)
