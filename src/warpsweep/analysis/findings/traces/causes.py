"""Why one point is faster than another, from their traces or from the program's own times."""

from collections.abc import Sequence
from dataclasses import dataclass

from warpsweep.analysis.dataset import PointOutcome
from warpsweep.analysis.findings.facts import Facts
from warpsweep.analysis.findings.finding import Finding, Setting
from warpsweep.analysis.findings.traces.profiles import Part, has_own_breakdown, part_of
from warpsweep.analysis.metric_names import is_gpu_busy
from warpsweep.analysis.trace_gaps import Gap
from warpsweep.analysis.traces import Traced
from warpsweep.model.measurement import PROFILERS_PREFIXES, WALL_TIME

_NOTICEABLE, _NOTABLE, _MOST = 0.01, 0.25, 0.5
_START_UP = ("cuda_start", "mpi_start")


@dataclass(frozen=True)
class PartChange:
    part: Part
    before_s: float
    after_s: float
    # Each rank's count before and after, where the part is MPI and the count has changed.
    mpi_calls: tuple[float, float] | None


@dataclass(frozen=True)
class InOwnTime:
    metric: str


@dataclass(frozen=True)
class InTracePart:
    change: PartChange


@dataclass(frozen=True)
class InNvtxRange:
    name: str
    before_s: float
    after_s: float
    # At most one of these is set. The count is each rank's, before and after.
    part: PartChange | None
    mpi_calls: tuple[float, float] | None


@dataclass(frozen=True)
class InBreakdown:
    gap: Gap


# Where most of a gap between two points lies.
GapCause = InOwnTime | InTracePart | InNvtxRange | InBreakdown


@dataclass(frozen=True)
class TradeOff(Finding):
    """A setting saves much in one part of its trace, but another part grows, and it does not beat its baseline."""

    setting: Setting
    saved: PartChange
    grown: PartChange


def cause_of_gap(facts: Facts, points: Sequence[PointOutcome], metric: str) -> GapCause | None:
    """The part of the time that is most of what the second point saves."""
    if not points:
        return None
    traces = [trace for point in points for trace in facts.traces if trace.point.point.id == point.point.id]
    as_a_whole = _in_traces(traces)
    if isinstance(as_a_whole, InNvtxRange):
        return as_a_whole
    return _in_breakdowns(traces, metric) or as_a_whole or (_in_own_times(points) if metric == WALL_TIME else None)


def _in_breakdowns(traces: Sequence[Traced], metric: str) -> InBreakdown | None:
    """Only where the traces show a saving too, and it can account for the metric's."""
    if len(traces) != 2 or not all(map(has_own_breakdown, traces)) or (gap := traces[1].gap_from(traces[0])) is None:
        return None
    saved_s, steps = -gap.seconds.value, gap.before.steps
    if saved_s < _NOTICEABLE * gap.before.seconds or (gap.seconds.high or -1) > 0:
        return None
    if metric == WALL_TIME:
        slow, fast = ({own.metric: own.summary.median for own in trace.point.metric_series} for trace in traces)
        is_most = saved_s * (steps.steady_count if steps else 1) >= _MOST * (slow.get(metric, 0) - fast.get(metric, 0))
        return InBreakdown(gap) if is_most else None
    # Start-up varies much from run to run, and a program's own metrics seldom hold it.
    return InBreakdown(gap) if gap.changes[0].part not in (*_START_UP, "start_up", "exit") else None


def _in_own_times(points: Sequence[PointOutcome]) -> InOwnTime | None:
    """Only wall_s is known to hold all of a program's own times. Of those that explain the gap, the shortest."""
    slow, fast = (
        {series.metric: series.summary for series in point.metric_series if series.unit == "s"} for point in points
    )
    gap = slow[WALL_TIME].median - fast[WALL_TIME].median if WALL_TIME in slow.keys() & fast.keys() else 0
    explaining = [
        name
        for name in slow
        if name in fast and name != WALL_TIME and not (name.startswith(PROFILERS_PREFIXES) or is_gpu_busy(name))
        if slow[name].min > fast[name].max and slow[name].median - fast[name].median > _MOST * gap > 0
    ]
    return InOwnTime(min(explaining, key=lambda name: slow[name].median)) if explaining else None


def _in_traces(traces: Sequence[Traced]) -> GapCause | None:
    savings = _savings(*traces) if len(traces) == 2 else {}
    if sum(savings.values()) <= 0:
        return None
    before, after = traces
    part, saved = max(savings.items(), key=lambda pair: pair[1])
    all_saved = sum(seconds for seconds in savings.values() if seconds > 0)
    is_most = saved >= _NOTABLE * before.parts[part] and saved >= _MOST * all_saved
    change = _change(part_of(part, before), before, after)
    if (name := _range_of_gap(before, after, sum(savings.values()))) is None:
        return InTracePart(change) if is_most else None
    before_s, after_s = (trace.each("nvtx_s").get(name, 0) for trace in traces)
    # That the host works or waits says no more than the range does.
    if is_most and part not in ("host", "wait"):
        return InNvtxRange(name, before_s, after_s, change, None)
    has_fewer_calls = after.mpi_calls < _MOST * before.mpi_calls
    return InNvtxRange(name, before_s, after_s, None, (before.mpi_calls, after.mpi_calls) if has_fewer_calls else None)


def _range_of_gap(before: Traced, after: Traced, gap_s: float) -> str | None:
    """Ranges nest, so of those that hold most of the gap, the shortest. One around all the others explains nothing."""
    old, new = before.each("nvtx_s"), after.each("nvtx_s")
    savings = {name: seconds - new[name] for name, seconds in old.items() if name in new}
    most_s = _MOST * max([gap_s, *savings.values()])
    name = min((name for name in savings if savings[name] > most_s), key=old.__getitem__, default=None)
    if name is None or len(savings) == 1:
        return None
    is_around = name == next(iter(old)) and sum(savings.values()) - savings[name] > most_s
    return None if is_around else name


def gaps_to_baselines(facts: Facts) -> list[tuple[PointOutcome, Gap]]:
    """For each traced point whose baseline is traced too. The largest change comes first."""
    traces = {trace.point.point.id: trace for trace in facts.traces}
    compared = [*facts.views[0].analysis.against_baseline, *(choice.against_baseline for choice in facts.choices)]
    pairs = {own.point.point.id: own.baseline.point.id for own in compared if own and not own.is_baseline}
    found = [
        (traces[point].point, gap)
        for point, baseline in pairs.items()
        if point in traces and baseline in traces and (gap := traces[point].gap_from(traces[baseline]))
    ]
    return sorted(found, key=lambda pair: -abs(pair[1].seconds.value) / pair[1].before.seconds)


def trade_offs(facts: Facts) -> list[Finding]:
    """Only the largest."""
    traces = {id(trace.point): trace for trace in facts.traces}
    found: list[tuple[float, Finding]] = []
    for comparison in facts.analysis.against_baseline:
        if comparison.series.metric != facts.main or comparison.verdict == "better":
            continue
        before, after = traces.get(id(comparison.baseline)), traces.get(id(comparison.point))
        if not (before and after and (savings := _savings(before, after))):
            continue
        grown, saved = (choose(savings, key=savings.__getitem__) for choose in (min, max))
        size = min(savings[saved], -savings[grown]) / sum(_working_parts(before).values())
        if size >= _NOTABLE:
            changes = _change(part_of(saved, before), before, after), _change(part_of(grown, after), before, after)
            found.append((size, TradeOff(facts.setting(after.point), *changes, points=(before.point, after.point))))
    return [max(found, key=lambda pair: pair[0])[1]] if found else []


def _working_parts(trace: Traced) -> dict[str, float]:
    parts = {} if trace.lacks_gpu_work else trace.parts
    return {name: seconds for name, seconds in parts.items() if name not in _START_UP}


def _savings(before: Traced, after: Traced) -> dict[str, float]:
    old, new = _working_parts(before), _working_parts(after)
    return {name: old.get(name, 0) - new.get(name, 0) for name in old | new} if old and new else {}


def _change(part: Part, before: Traced, after: Traced) -> PartChange:
    has_calls = part.name == "mpi" and round(before.mpi_calls) != round(after.mpi_calls)
    calls = (before.mpi_calls, after.mpi_calls) if has_calls else None
    return PartChange(part, before.parts.get(part.name, 0), after.parts.get(part.name, 0), calls)
