"""The steps and the breakdown of a trace's busiest GPU."""

import statistics
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from warpsweep.model.breakdown import Breakdown, NoSteps, Peer, Steps, mean_of
from warpsweep.traces.kernel_names import is_communication
from warpsweep.traces.nsys import device
from warpsweep.traces.nsys.device import Device
from warpsweep.traces.nsys.export import Export
from warpsweep.traces.nsys.spans import Spans
from warpsweep.traces.nsys.trace import Explanation
from warpsweep.traces.steps import period
from warpsweep.traces.steps.causes import break_down
from warpsweep.traces.steps.events import Events, Operation, Window, is_computing
from warpsweep.traces.steps.leading import leading_launches

# Single records are read for about so many kernels of a process. Of a longer trace, those in the middle.
MOST_KERNELS = 60_000
# NVTX ranges mark the GPU's steps only if this much of its work is within them. The host may run far ahead.
_WITHIN_RANGES = 0.7
# Of the median. A GPU's first steps may be a little quicker, until its clocks settle.
_NEARLY_A_STEP = 0.8


@dataclass(frozen=True)
class Overview:
    """What the summary of the whole trace has already found."""

    traced: Window
    computing: Mapping[Device, Spans]
    launches: int
    kernel_names: Sequence[str]
    ranks: Mapping[int, int]


def explain(export: Export, overview: Overview, *, for_ncu: bool) -> Explanation:
    if not any(spans.length for spans in overview.computing.values()):
        return Explanation()
    gpu = max(overview.computing, key=lambda gpu: overview.computing[gpu].length)
    events, busy, traced = Events(export, gpu), overview.computing[gpu], overview.traced
    read = _window_to_read(busy, traced, overview.launches // len({key.process for key in overview.computing}))
    operations = events.operations(read)
    if not any(is_computing(operation.label) and operation.end > operation.start for operation in operations):
        return Explanation()
    name, edges, why_none = _edges(events, operations, busy, traced, is_whole=read == traced)
    steady = period.steady_range(edges) if edges else None
    disturbed = period.disturbed_steps(edges, steady) if steady else set()
    while steady and steady.start in disturbed:
        disturbed.remove(steady.start)
        steady = steady[1:]
    inner = [] if steady is None else edges[steady.start : steady.stop + 1]
    inner = inner[bisect_left(inner, read.start) : bisect_right(inner, read.end)]
    update: dict[str, object] = {"gpu": gpu.ordinal if len(overview.computing) > 1 else None}
    if steady is not None and inner[1:]:
        window, count = Window(inner[0], inner[-1]), len(inner) - 1
        update["steps"] = _steps(name, edges, steady, disturbed, traced)
        breakdown = _typical_step(events, operations, inner, {edges[place] for place in disturbed})
    elif read == traced:
        window, count = traced, None
        update["why_no_steps"] = "varying" if edges else why_none
        breakdown = break_down(events, operations, window, None)
    else:
        return Explanation(why_no_steps="varying" if edges and steady is None else why_none)
    breakdown = breakdown.model_copy(update=update)
    inside = [operation for operation in operations if window.start <= operation.start < window.end]
    leading = leading_launches(events, inside, count) if for_ncu else None
    at_work = window if count else Window(busy.starts[0], busy.ends[-1])
    return Explanation(breakdown, breakdown.why_no_steps, _peers(export, overview, at_work), leading)


def _typical_step(
    events: Events, operations: Sequence[Operation], edges: Sequence[int], left_out: set[int]
) -> Breakdown:
    """The mean of the steps between `edges`, but for those that start at a moment in `left_out`."""
    steps = list(pairwise(edges))
    runs = [list(run) for is_out, run in groupby(steps, lambda step: step[0] in left_out) if not is_out] or [steps]
    runs.sort(key=len, reverse=True)
    each = [break_down(events, operations, Window(run[0][0], run[-1][1]), len(run)) for run in runs]
    mean = mean_of(each, [len(run) for run in runs])
    assert mean
    return mean


def _window_to_read(busy: Spans, traced: Window, launches: int) -> Window:
    if launches <= MOST_KERNELS:
        return traced
    middle, half = len(busy) // 2, len(busy) * MOST_KERNELS // launches // 2
    if half:
        return Window(busy.starts[middle - half], busy.ends[middle + half - 1])
    # The kernels overlap so much that their spans are too few to count by.
    start = (busy.starts[middle] + busy.ends[middle]) // 2
    return Window(start, start + busy.length * MOST_KERNELS // launches)


def _edges(
    events: Events, operations: Sequence[Operation], busy: Spans, traced: Window, *, is_whole: bool
) -> tuple[str, list[int], NoSteps]:
    """The NVTX range that marks the steps, the moments between them, and the reason if there are none."""
    name, ranges = period.step_ranges(events.nvtx_ranges(traced, period.MAY_BE_A_STEP))
    if not ranges or busy.overlap(Spans([ranges[0].start], [ranges[-1].end])) < _WITHIN_RANGES * busy.length:
        return "", _marker_starts(events, operations, is_whole=is_whole), "none"
    if len(ranges) == 1:
        return "", [], "one"
    # A short range, such as an optimiser's, begins amid the GPU's work, at another kernel each time.
    if 2 * sum(found.end - found.start for found in ranges) < ranges[-1].end - ranges[0].start:
        starts = _marker_starts(events, operations, is_whole=is_whole)
        if len(starts) == len(ranges):
            return "", starts, "none"
    return name, period.edges_of(ranges), "none"


def _marker_starts(events: Events, operations: Sequence[Operation], *, is_whole: bool) -> list[int]:
    if (marker := period.find_marker(operations)) is None:
        return []
    starts = [op.start for op in operations if op.label == marker.label] if is_whole else events.starts_of(marker.label)
    return starts[:: marker.stride]


def _steps(name: str, edges: Sequence[int], steady: range, disturbed: set[int], traced: Window) -> Steps:
    inner = edges[steady.start : steady.stop + 1]
    lengths = [end - start for start, end in pairwise(edges)]
    median = statistics.median(lengths[steady.start : steady.stop])
    # Shorter intervals before the first step are the marker's launches during start-up.
    first = next((place for place in range(steady.start) if lengths[place] > _NEARLY_A_STEP * median), steady.start)
    moments = (traced.start, edges[first], inner[0], inner[-1], traced.end)
    phases = zip(("start_up", "slow_steps", "steady", "exit"), pairwise(moments), strict=True)
    return Steps(
        nvtx_range=name,
        slow_count=steady.start - first,
        steady_count=len(steady),
        median_s=median / 1e9,
        disturbed_count=len(disturbed),
        disturbed_s=sum(lengths[place] - median for place in disturbed) / 1e9,
        phases_s={phase: (end - start) / 1e9 for phase, (start, end) in phases},
    )


def _peers(export: Export, overview: Overview, window: Window) -> list[Peer]:
    """Empty where nothing communicates."""
    intervals = defaultdict[Device, list[tuple[int, int]]](list)
    if any(map(is_communication, overview.kernel_names)):
        table = device.KERNELS
        strings = export.rows("SELECT CAST(id AS INTEGER), CAST(value AS TEXT) FROM StringIds WHERE value NOT NULL")
        ids = ", ".join(str(string_id) for string_id, text in strings if is_communication(text))
        for process, ordinal, start, end in export.rows(
            f"""SELECT {export.process(table)}, {export.integer(table, "deviceId")}, CAST(start AS INTEGER),
                CAST("end" AS INTEGER) FROM {table} WHERE demangledName IN ({ids}) AND {window.condition}"""
        ):
            intervals[Device(process, ordinal)].append((start, end))
    peers, whole = [], Spans([window.start], [window.end])
    for gpu in sorted(overview.computing):
        own = intervals[gpu] + [(call.start, call.end) for call in Events(export, gpu).mpi_calls(window)]
        is_a_rank = gpu.process in overview.ranks and sum(key.process == gpu.process for key in overview.computing) == 1
        name = f"rank {overview.ranks[gpu.process]}" if is_a_rank else f"GPU {gpu.ordinal} of process {gpu.pid}"
        if own:
            share = Spans(*zip(*own, strict=True)).overlap(whole) / window.length
            peers.append(Peer(name=name, communicating_share=share))
    return peers
