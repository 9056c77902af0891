"""Findings on one rank that holds up the others."""

import statistics
from dataclasses import dataclass, replace

from warpsweep.analysis.comparisons.family import compare_pairs
from warpsweep.analysis.dataset import MetricSeries, PointOutcome
from warpsweep.analysis.estimates import Estimate
from warpsweep.analysis.findings.facts import Facts
from warpsweep.analysis.findings.finding import Finding, Setting, ratio_of
from warpsweep.analysis.findings.traces.profiles import has_own_breakdown
from warpsweep.metrics.units import is_time
from warpsweep.model.measurement import WALL_TIME
from warpsweep.stats.contrast import paired

# Of two ranks, one is always the slower, and the other's waiting would make it look slow too.
_FEWEST_RANKS = 3
# A share of the traced time, and of the next slowest rank's time.
_NOTICEABLE = 0.1


@dataclass(frozen=True)
class AwaitedRank(Finding):
    """In a trace, the others wait for it in MPI, so it is the rank that hardly waits."""

    setting: Setting
    rank: int
    mpi_s: float
    others_mpi_s: float


@dataclass(frozen=True)
class SlowRank(Finding):
    """In the timed runs. `ratio` is against the next slowest rank."""

    setting: Setting
    rank: int
    ratio: Estimate
    series: MetricSeries


@dataclass(frozen=True)
class _Candidate:
    setting: Setting
    rank: int
    rank_count: int
    slowest: MetricSeries
    next_slowest: MetricSeries


def slow_ranks(facts: Facts) -> list[Finding]:
    return _in_traces(facts)[:1] + _in_timed_runs(facts)[:1]


def _in_traces(facts: Facts) -> list[Finding]:
    found = []
    for trace in facts.traces:
        seconds, traced_s = trace.mpi_by_rank, trace.get("traced_s")
        if len(seconds) < 2 or not traced_s or has_own_breakdown(trace):
            continue
        least, *others = sorted(seconds)
        if others[0] > 2 * least and (gap := (others[0] - least) / traced_s) >= _NOTICEABLE:
            setting, rank = facts.setting(trace.point), seconds.index(least)
            found.append((gap, AwaitedRank(setting, rank, least, statistics.median(others), points=(trace.point,))))
    return [finding for _, finding in sorted(found, key=lambda pair: -pair[0])]


def _in_timed_runs(facts: Facts) -> list[Finding]:
    candidates = [
        candidate
        for view in facts.views
        for point in view.sweep.points
        for series in point.metric_series
        if is_time(series.unit) and series.metric in view.sweep.metrics and series.metric != WALL_TIME
        if (candidate := _candidate(view, point, series))
    ]
    comparisons = compare_pairs(
        [(candidate.slowest, candidate.next_slowest) for candidate in candidates],
        _NOTICEABLE,
        lambda slowest, next_slowest: paired(slowest.values, next_slowest.values),
        looks=max((candidate.rank_count for candidate in candidates), default=1),
    )
    found = [
        SlowRank(candidate.setting, candidate.rank, ratio_of(comparison), candidate.slowest)
        for candidate, comparison in zip(candidates, comparisons, strict=True)
        if comparison.verdict == "worse"
    ]
    return [*sorted(found, key=lambda finding: -finding.ratio.value)]


def _candidate(facts: Facts, point: PointOutcome, series: MetricSeries) -> _Candidate | None:
    runs = [
        metric.each
        for run in point.timed
        if (run.process.ranks or 0) >= _FEWEST_RANKS and (metric := point.metrics_of(run).get(series.metric))
        if len(metric.each) == run.process.ranks
    ]
    if not runs:
        return None
    by_rank = [list(values) for values in zip(*runs, strict=True)]
    *_, second, first = sorted(range(len(by_rank)), key=lambda rank: statistics.median(by_rank[rank]))
    slowest = (replace(series, values=by_rank[rank]) for rank in (first, second))
    return _Candidate(facts.setting(point), first, len(by_rank), *slowest)
