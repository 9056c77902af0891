"""Why one point is faster than another, from their traces or from the program's own times."""

from collections.abc import Sequence

from warpsweep.analysis.metrics import is_gpu_busy
from warpsweep.analysis.outcome import PointOutcome
from warpsweep.analysis.traces import Traced
from warpsweep.model.measurement import PROFILERS_PREFIXES, WALL_TIME
from warpsweep.report.findings.finding import Facts, Finding
from warpsweep.report.findings.profiles import in_the_trace, part_name
from warpsweep.report.wording import amount

_NOTABLE, _MOST = 0.25, 0.5
_START_UP = ("cuda_start", "mpi_start")


def _working_parts(trace: Traced) -> dict[str, float]:
    return {name: seconds for name, seconds in trace.parts.items() if name not in _START_UP}


def _change(part: str, before: Traced, after: Traced) -> str:
    text = f"from {amount(before.parts.get(part, 0), 's')} to {amount(after.parts.get(part, 0), 's')}"
    has_calls = part == "mpi" and round(before.mpi_calls) != round(after.mpi_calls)
    return text + f" ({before.mpi_calls:,.0f} calls a rank to {after.mpi_calls:,.0f})" * has_calls


def _savings(before: Traced, after: Traced) -> dict[str, float]:
    old, new = _working_parts(before), _working_parts(after)
    return {name: old.get(name, 0) - new.get(name, 0) for name in old | new} if old and new else {}


def cause_of_gap(facts: Facts, points: Sequence[PointOutcome], metric: str) -> str:
    """A sentence on the part of the time that is most of what the second point saves, or nothing."""
    if not points:
        return ""
    return _in_traces(facts, points) or (_in_own_times(points) if metric == WALL_TIME else "")


def _in_own_times(points: Sequence[PointOutcome]) -> str:
    """Only wall_s is known to hold all of a program's own times. Of those that explain the gap, the shortest."""
    slow, fast = ({one.metric: one.summary for one in point.metric_series if one.unit == "s"} for point in points)
    gap = slow[WALL_TIME].median - fast[WALL_TIME].median if WALL_TIME in slow.keys() & fast.keys() else 0
    explaining = [
        name
        for name in slow
        if name in fast and name != WALL_TIME and not (name.startswith(PROFILERS_PREFIXES) or is_gpu_busy(name))
        if slow[name].min > fast[name].max and slow[name].median - fast[name].median > _MOST * gap > 0
    ]
    if (name := min(explaining, key=lambda name: slow[name].median, default=None)) is None:
        return ""
    return f" Most of the gap is in {name}."


def _in_traces(facts: Facts, points: Sequence[PointOutcome]) -> str:
    traces = [trace for point in points for trace in facts.traces if trace.point is point]
    savings = _savings(*traces) if len(traces) == 2 else {}
    if sum(savings.values()) <= 0:
        return ""
    before, after = traces
    part, saved = max(savings.items(), key=lambda pair: pair[1])
    is_most = saved >= _NOTABLE * before.parts[part] and saved >= _MOST * sum(
        one for one in savings.values() if one > 0
    )
    in_the_part = f"{part_name(part, before)}: {_change(part, before, after)}"
    if (name := _range_of_gap(before, after, sum(savings.values()))) is None:
        return f" In their traces, most of the gap is in {in_the_part}." * is_most
    old, new = (amount(trace.each("nvtx_s").get(name, 0), "s") for trace in traces)
    text = f" In their traces, most of the gap is in the NVTX range {name}: from {old} to {new}."
    # That the host works or waits says no more than the range does.
    if is_most and part not in ("host", "wait"):
        return f"{text} By kind of work, it is in {in_the_part}."
    if after.mpi_calls < _MOST * before.mpi_calls:
        return f"{text} MPI calls fall from {before.mpi_calls:,.0f} a rank to {after.mpi_calls:,.0f}."
    return text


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


def trades(facts: Facts) -> list[Finding]:
    """A setting that is not shown to beat its baseline, though it saves much in one part: another part grows."""
    traces = {id(trace.point): trace for trace in facts.traces}
    found = []
    for one in (
        one for one in facts.analysis.against_baseline if one.series.metric == facts.main and one.verdict != "better"
    ):
        before, after = traces.get(id(one.baseline)), traces.get(id(one.point))
        if not (before and after and (savings := _savings(before, after))):
            continue
        grown, saved = (choose(savings, key=savings.__getitem__) for choose in (min, max))
        size = min(savings[saved], -savings[grown]) / sum(_working_parts(before).values())
        if size >= _NOTABLE:
            text = (
                f"{in_the_trace(facts, one.point)}, against its baseline's, the time in "
                f"{part_name(saved, before)} falls "
                f"{_change(saved, before, after)}, but that in {part_name(grown, after)} grows "
                f"{_change(grown, before, after)}."
            )
            found.append((size, Finding(text, "trace-parts", (one.baseline, one.point))))
    return [finding for _, finding in sorted(found, key=lambda pair: -pair[0])[:1]]
