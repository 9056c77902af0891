"""Plots of nsys traces: where the time went, when, and which rank waited."""

from collections.abc import Mapping, Sequence

from warpsweep.analysis.dataset import PointOutcome
from warpsweep.analysis.findings import Facts
from warpsweep.analysis.findings.traces.causes import gaps_to_baselines
from warpsweep.analysis.findings.traces.profiles import sharing_of
from warpsweep.analysis.findings.traces.steps import worst_trace
from warpsweep.analysis.traces import Traced
from warpsweep.report.charts.names import in_a_title, point_name
from warpsweep.report.charts.steps import gap_chart, roofline_chart, step_chart, timeline_caption
from warpsweep.report.marks import HUES, MAX_ROWS, AnyChart, Chart, Mark, RooflinePlot, Timeline
from warpsweep.report.wording import PARTS, WAITS_MAYBE_SHARED

_MOST_CALLS = 4
_MOST_TIMELINES, _MOST_LANES = 4, 64
_MOST_RANKS = 16


def trace_charts(facts: Facts, named: Sequence[PointOutcome]) -> list[AnyChart]:
    """Where there is no room for all, the points that the findings name come first, and then the longest traces."""
    places = {id(point): place for place, point in reversed(list(enumerate(named)))}
    by_priority = sorted(
        facts.traces, key=lambda trace: (places.get(id(trace.point), len(named)), -(trace.get("traced_s") or 0))
    )
    breakdowns = {point_name(facts.sweep, trace.point): trace.breakdown for trace in facts.traces if trace.breakdown}
    worst = worst_trace(facts)
    charts = [
        step_chart(breakdowns, worst.breakdown if worst else None),
        *(gap_chart(gap, _against_its_baseline(facts, point)) for point, gap in gaps_to_baselines(facts)[:1]),
        _breakdown(facts, by_priority),
        _mpi(facts, by_priority),
        _timeline(facts, by_priority),
        _roofline(facts, places),
    ]
    return [chart for chart in charts if chart]


def _against_its_baseline(facts: Facts, point: PointOutcome) -> str:
    sweep = facts.sweep
    baselines = (other.params for other in sweep.points if other.key == point.baseline_key)
    name = in_a_title(sweep, next(baselines, {}), sweep.sweep.baseline_axes)
    own = in_a_title(sweep, point.params, sweep.axes_with_results)
    return f"The trace with {own} against its baseline" + f", {name}" * bool(name)


def _roofline(facts: Facts, places: Mapping[int, int]) -> RooflinePlot | None:
    points = sorted(facts.sweep.points, key=lambda point: places.get(id(point), len(facts.sweep.points)))
    charts = (
        roofline_chart(run.profile.counters, point_name(facts.sweep, point))
        for point in points
        for run in point.profiles
    )
    return next(filter(None, charts), None)


def _breakdown(facts: Facts, by_priority: Sequence[Traced]) -> Chart | None:
    with_parts = [id(trace) for trace in by_priority if trace.parts]
    chosen = set(with_parts[:MAX_ROWS])
    traces = [
        (point_name(facts.sweep, trace.point) or "the trace", trace.parts)
        for trace in facts.traces
        if id(trace) in chosen
    ]
    names = list(dict.fromkeys([*HUES, *(name for _, parts in traces for name in parts)]))
    is_shared = any(sharing_of(trace.point) for trace in facts.traces)
    titles = PARTS | ({"wait": WAITS_MAYBE_SHARED} if is_shared else {})
    marks = [
        Mark("", titles.get(name, name), None, label, parts.get(name, 0))
        for name in names
        if any(name in parts for _, parts in traces)
        for label, parts in traces
    ]
    caption = "One traced run of each point. Time in which both the GPU and the host work counts as the GPU's."
    caption += " The bars are means over the ranks." * any((trace.run.process.ranks or 1) > 1 for trace in facts.traces)
    chart = Chart(
        "trace-parts",
        "Where the traced time went",
        None,
        "Traced time",
        "s",
        marks,
        len(with_parts) - len(traces),
        is_stacked=True,
        hues={titles[name]: hue for name, hue in HUES.items()},
        caption=caption,
    )
    return chart if marks else None


def _mpi(facts: Facts, by_priority: Sequence[Traced]) -> Chart | None:
    chosen: list[Traced] = []
    for trace in (trace for trace in by_priority if len(trace.mpi_by_rank) > 1):
        if not chosen or sum(len(other.mpi_by_rank) for other in (*chosen, trace)) <= _MOST_RANKS:
            chosen.append(trace)
    if not chosen:
        return None
    calls = list(dict.fromkeys(call for trace in chosen for call in trace.mpi_by_call))[:_MOST_CALLS]
    marks, left_out = [], 0
    for trace in (trace for trace in facts.traces if any(trace is other for other in chosen)):
        by_call, totals = trace.mpi_by_call, trace.mpi_by_rank
        # Of very many ranks, those that wait least are the ones to look at.
        ranks = sorted(sorted(range(len(totals)), key=totals.__getitem__)[:MAX_ROWS])
        left_out += len(totals) - len(ranks)
        for rank in ranks:
            row = ", ".join(filter(None, [point_name(facts.sweep, trace.point), f"rank {rank}"]))
            marks += [Mark("", call, None, row, by_call[call][rank] if call in by_call else 0) for call in calls]
            if rest := [seconds[rank] for call, seconds in by_call.items() if call not in calls]:
                marks.append(Mark("", "other calls", None, row, sum(rest)))
    caption = (
        "One traced run, without MPI's start and end. A rank with a short bar may be the one that the others wait for."
    )
    return Chart(
        "mpi-ranks",
        "Each rank's time in MPI",
        None,
        "Time in MPI",
        "s",
        marks,
        left_out,
        is_stacked=True,
        caption=caption,
    )


def _timeline(facts: Facts, by_priority: Sequence[Traced]) -> Timeline | None:
    drawn = [trace for trace in by_priority if trace.run.profile.timeline]
    chosen: list[Traced] = []
    for trace in drawn:
        lanes = sum(len(other.run.profile.timeline) for other in (*chosen, trace))
        if not chosen or (len(chosen) < _MOST_TIMELINES and lanes <= _MOST_LANES):
            chosen.append(trace)
    panels = {
        point_name(facts.sweep, trace.point): trace.run.profile.timeline
        for trace in facts.traces
        if any(trace is other for other in chosen)
    }
    caption = timeline_caption([lane for lanes in panels.values() for lane in lanes])
    caption += f" Of {len(drawn):,} traced points, {len(chosen)} are shown." * (len(chosen) < len(drawn))
    return Timeline("timeline", "Timeline of each GPU and rank", caption, panels) if panels else None
