"""Findings on one rank that holds up the others."""

import statistics
from dataclasses import replace

from warpsweep.analysis.comparisons import compare_pairs
from warpsweep.analysis.metrics import is_time
from warpsweep.analysis.outcome import MetricSeries, PointOutcome
from warpsweep.model.measurement import WALL_TIME
from warpsweep.report.findings.finding import Facts, Finding
from warpsweep.report.findings.profiles import in_the_trace
from warpsweep.report.wording import amount, compared, opening, ratio_of
from warpsweep.stats.contrast import paired

# Of two ranks, one is always the slower, and the other's waiting would make it look slow too.
_FEWEST_RANKS = 3
# Of the traced time, and of the next slowest rank's time.
_NOTICEABLE = 0.1


def slow_ranks(facts: Facts) -> list[Finding]:
    return _in_traces(facts)[:1] + _in_timed_runs(facts)[:1]


def _in_traces(facts: Facts) -> list[Finding]:
    """The others wait for it in MPI, so it is the one that hardly does."""
    found = []
    for trace in facts.traces:
        seconds, traced_s = trace.mpi_by_rank, trace.get("traced_s")
        if len(seconds) < 2 or not traced_s:
            continue
        least, *others = sorted(seconds)
        if others[0] > 2 * least and (gap := (others[0] - least) / traced_s) >= _NOTICEABLE:
            text = (
                f"{in_the_trace(facts, trace.point)}, rank {seconds.index(least)} holds up the rest: it spends "
                f"{amount(least, 's')} in MPI calls, and the others {amount(statistics.median(others), 's')}."
            )
            found.append((gap, Finding(text, "mpi-ranks", [trace.point])))
    return [finding for _, finding in sorted(found, key=lambda pair: -pair[0])]


def _in_timed_runs(facts: Facts) -> list[Finding]:
    candidates = [
        (point, *slowest)
        for point in facts.sweep.points
        for series in point.metric_series
        if is_time(series.unit) and series.metric in facts.sweep.metrics and series.metric != WALL_TIME
        if (slowest := _two_slowest(point, series))
    ]
    comparisons = compare_pairs(
        [(slow, next_) for _, _, _, slow, next_ in candidates],
        _NOTICEABLE,
        lambda slow, next_: paired(slow.values, next_.values),
        looks=max((count for _, _, count, _, _ in candidates), default=1),
    )
    found = []
    for (point, rank, _, slow, _), comparison in zip(candidates, comparisons, strict=True):
        if comparison.verdict == "worse":
            text = f"rank {rank} {compared(ratio_of(comparison), slow, 'the next slowest')}."
            where = facts.label(point)
            found.append(
                (ratio_of(comparison).value, Finding(opening(where, text) if where else "R" + text[1:], "ranks"))
            )
    return [finding for _, finding in sorted(found, key=lambda pair: -pair[0])]


def _two_slowest(point: PointOutcome, series: MetricSeries) -> tuple[int, int, MetricSeries, MetricSeries] | None:
    """The slowest rank, the count of ranks, and the runs of that rank and of the next slowest."""
    runs = [
        metric.each
        for run in point.timed
        if (run.process.ranks or 0) >= _FEWEST_RANKS and (metric := run.metrics.get(series.metric))
        if len(metric.each) == run.process.ranks
    ]
    if not runs:
        return None
    by_rank = [list(values) for values in zip(*runs, strict=True)]
    *_, next_, slow = sorted(range(len(by_rank)), key=lambda rank: statistics.median(by_rank[rank]))
    return slow, len(by_rank), replace(series, values=by_rank[slow]), replace(series, values=by_rank[next_])
