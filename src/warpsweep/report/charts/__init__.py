"""Decides which plots a sweep gets, and what is in each."""

import re
import statistics
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import count

from warpsweep.analysis.dataset import Key, SweepOutcome
from warpsweep.analysis.findings import Facts, Finding
from warpsweep.analysis.metric_names import details_among, is_gpu_busy, parts_of
from warpsweep.analysis.scaling import Line, telling_lines
from warpsweep.model.measurement import WALL_TIME
from warpsweep.report.charts.changes import commit_charts, history_charts
from warpsweep.report.charts.fleet import fleet_charts
from warpsweep.report.charts.frontier import frontier_chart
from warpsweep.report.charts.heatmap import heat_map
from warpsweep.report.charts.layout import Layout
from warpsweep.report.charts.samples import sample_charts
from warpsweep.report.charts.searches import search_charts
from warpsweep.report.charts.speedup import speedup_charts
from warpsweep.report.charts.telemetry import telemetry_charts
from warpsweep.report.charts.traces import trace_charts
from warpsweep.report.marks import MAX_LINES, AnyChart, Chart
from warpsweep.report.sentences import sentence

_MAX_OWN_TIMES = 3
_MAX_OTHER_METRICS = 2
_MAX_OTHER_VIEWS = 3
_FEW_METRICS = 6
_VISIBLY, _CLEARLY = 0.02, 0.25


def charts_for(facts: Facts, findings: Sequence[Finding] = ()) -> list[AnyChart]:
    """Those that the findings point to come first."""
    of_telemetry = [chart for chart in telemetry_charts(facts) if chart.marks]
    if not facts.main:
        return [*of_telemetry]
    wanted = list(dict.fromkeys(sentence(finding).shown_in for finding in findings))
    named = {point.key for finding in findings for point in finding.points}
    first, *others = facts.views
    shown: list[AnyChart] = [
        *([] if facts.sweep.searches else frontier_chart(first)),
        *_of_view(first, wanted, named),
        *sample_charts(first),
    ]
    for view in (view for view in others[:_MAX_OTHER_VIEWS] if view.main != WALL_TIME):
        shown += [*_of_view(view, wanted, named)[:1], *sample_charts(view)[:1]]
    shown += [*history_charts(facts), *of_telemetry]
    shown += trace_charts(facts, [point for finding in findings for point in finding.points])
    return sorted(shown, key=lambda chart: wanted.index(chart.name) if chart.name in wanted else len(wanted))


def _of_view(facts: Facts, wanted: Sequence[str], named: Collection[Key]) -> list[Chart]:
    sweep = facts.sweep
    charts = search_charts(facts) if sweep.searches else fleet_charts(facts)
    if not (sweep.searches or facts.compares_commits or (facts.fleet.has_gpu_axes and charts)):
        charts += _of_the_grid(facts, Layout(sweep, sweep.sweep.x, named), wanted, named)
    return list(filter(_has_several_values, [*commit_charts(facts), *charts]))


def _has_several_values(chart: Chart) -> bool:
    return sum(max(1, len(mark.runs)) for mark in chart.marks) + len(chart.references) * bool(chart.marks) > 1


def _of_the_grid(facts: Facts, layout: Layout, wanted: Sequence[str], named: Collection[Key]) -> list[Chart]:
    sweep, main, scaling = facts.sweep, facts.main, facts.analysis.scaling
    fitting = [line for line in telling_lines(sweep, scaling) if line.fit.fixed and line.group.axis == layout.x]
    first = layout.chart(main, [main], sweep.metrics[main], fitting)
    changes = layout.changes(
        [change for change in facts.analysis.against_baseline if change.series.metric == main and change.ratio]
    )
    charts = [first, changes]
    is_clear = len({(mark.panel, mark.line) for mark in first.marks}) <= MAX_LINES and not first.left_out
    if heat := heat_map(facts, named):
        # It takes the place of the plot that has its name, unless that one is easy to read.
        heat = replace(heat, name=f"{main}-map") if heat.name == main and is_clear else heat
        charts = [heat, *(chart for chart in charts if chart.name != heat.name)]
    charts += speedup_charts(sweep, scaling, main)
    if main != WALL_TIME and WALL_TIME in wanted:
        charts.append(layout.chart(WALL_TIME, [WALL_TIME], "s", fitting))
    bounded = [bound.metric for bound in sweep.sweep.subject_to if bound.metric in sweep.metrics.keys() - {main}]
    charts += [layout.chart(name, [name], sweep.metrics[name]) for name in bounded]
    # Where the main plot is crowded already, more like it are of no use.
    others = _of_other_metrics(sweep, layout, fitting) if is_clear else []
    return charts + [chart for chart in others if chart.name not in bounded]


def _of_other_metrics(sweep: SweepOutcome, layout: Layout, fitting: Sequence[Line]) -> list[Chart]:
    metrics = sweep.metrics
    main, details, wholes = next(iter(metrics)), details_among(metrics), parts_of(metrics)
    rest = {name: unit for name, unit in metrics.items() if name not in details}
    charts = []
    times = [name for name, unit in rest.items() if unit == "s" and name not in (WALL_TIME, main)][:_MAX_OWN_TIMES]
    fitted = [line for line in fitting if line.group.series.metric in sweep.key_metrics]
    # wall_s and one other time say little together, and parts say more unless there is an amount to plot against.
    if len(times) > 1 and (fitted or not wholes) and any(_varies(sweep, name, _VISIBLY) for name in times):
        charts.append(
            layout.chart("times", times if metrics[main] == "s" and main != WALL_TIME else [*times, WALL_TIME], "s")
        )
    if len(busy := list(filter(is_gpu_busy, metrics))) > 1:
        charts.append(replace(layout.chart("busy", busy, "s"), title="Each GPU's busy time"))
    # A breakdown that is alike at all points is shown only where it explains a fixed cost.
    has_fixed_cost = any(line.fit.crossover for line in fitted) or not sweep.axes_with_results
    notable = [whole for whole in wholes if whole == main or has_fixed_cost or _varies(sweep, whole, _CLEARLY)]
    charts += [layout.stack(whole, wholes[whole]) for whole in notable[:_MAX_OTHER_METRICS]]
    # Of a program with many metrics, those that share a unit mostly vary together, and plain counts say little.
    has_many = len(rest) > _FEW_METRICS
    shown_units = {"s", "B", "J", *([metrics[main], "1/s", ""] if has_many else [])}
    others = []
    for name, unit in rest.items():
        if name != main and unit not in shown_units and _varies(sweep, name, _VISIBLY):
            others += [name] * _adds_information(sweep, name, layout)
            shown_units |= {unit} if has_many else set()
    return charts + [layout.chart(name, [name], metrics[name], fitting) for name in others[:_MAX_OTHER_METRICS]]


def _adds_information(sweep: SweepOutcome, metric: str, layout: Layout) -> bool:
    """Not a flag, and not the main metric in another form, as a rate is of a time."""
    main = next(iter(sweep.metrics))
    medians = {
        series.summary.median for point in sweep.points for series in point.metric_series if series.metric == metric
    }
    if medians <= {0, 1}:
        return False
    own, mains = (layout.chart(name, [name], sweep.metrics[name]).marks for name in (metric, main))
    by_place = {(mark.panel, mark.line, mark.x_label): mark.value for mark in mains}
    products: dict[tuple[str, str], list[float]] = {}
    for mark in own:
        product = mark.value * by_place.get((mark.panel, mark.line, mark.x_label), 0)
        products.setdefault((mark.panel, mark.line), []).append(product)
    return not all(len(line) > 1 and 0 < max(line) < (1 + _VISIBLY) * min(line) for line in products.values())


def _varies(sweep: SweepOutcome, metric: str, share: float) -> bool:
    """By that share, and by twice as much as a point's own runs do."""
    summaries = [series.summary for point in sweep.points for series in point.metric_series if series.metric == metric]
    medians, noise = (
        [summary.median for summary in summaries],
        statistics.median(summary.max - summary.min for summary in summaries),
    )
    return max(medians) - min(medians) > max(share * max(map(abs, medians)), 2 * noise)


def file_names(charts: Sequence[AnyChart], is_taken: Callable[[str], bool]) -> list[str]:
    """Without a suffix. A name that is taken gets a number. Some file systems ignore case."""
    names: dict[str, str] = {}
    for chart in charts:
        stem = re.sub(r"[^\w.-]+", "_", chart.name, flags=re.ASCII).strip("._")[:60] or "metric"
        numbered = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        name = next(name for name in numbered if name.lower() not in names and not is_taken(name))
        names[name.lower()] = name
    return list(names.values())
