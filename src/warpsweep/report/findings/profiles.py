"""Findings from nsys and ncu. A profile is one run, so they have no interval, and need a wide margin instead."""

from warpsweep.analysis.outcome import PointOutcome
from warpsweep.analysis.traces import Traced
from warpsweep.model.measurement import WALL_TIME
from warpsweep.report.findings.finding import Facts, Finding
from warpsweep.report.findings.sharing import sharing
from warpsweep.report.wording import PARTS, amount, listed, percent

# Shares of the traced time.
_NOTABLE, _MOST = 0.25, 0.5
# A share of the waits.
_BUSY = 0.9
_LONGEST_NAME = 48


def in_the_trace(facts: Facts, point: PointOutcome, noun: str = "trace") -> str:
    return f"In the {noun} of {label}" if (label := facts.label(point)) else f"In the {noun}"


def part_name(part: str, trace: Traced) -> str:
    """A shared GPU only looks idle: a trace has one process's work."""
    return "waits for the shared GPU" if part == "wait" and sharing(trace.point) else PARTS.get(part, part)


def _length_s(trace: Traced) -> float:
    """Older records do not have the traced time."""
    untraced = (series.summary.median for series in trace.point.metric_series if series.metric == WALL_TIME)
    return trace.get("traced_s") or next(untraced, 0)


def waits(facts: Facts) -> list[Finding]:
    """Of the trace that waits longest, among those that wait much."""
    waiting = (trace for trace in facts.traces if trace.waits_s >= _NOTABLE * _length_s(trace) > 0)
    if (trace := max(waiting, key=lambda trace: trace.waits_s, default=None)) is None:
        return []
    busy, traced_s = (trace.get("wait_busy_s") or 0) / trace.waits_s, trace.get("traced_s")
    # Several threads' waits can add up to more than the time.
    is_a_share = traced_s and trace.waits_s <= traced_s
    how_long = f"{percent(trace.waits_s / _length_s(trace))} of the time" if is_a_share else amount(trace.waits_s, "s")
    start = f"{in_the_trace(facts, trace.point)}, the host waits {how_long}"
    if busy >= _BUSY:
        text = f"{start}, but the GPU is {percent(busy)} busy meanwhile: MPS is unlikely to help."
    elif busy <= _MOST and (shared := sharing(trace.point)):
        text = f"{start}. The {shared}, and a trace sees neither the others' work nor the switching between them."
    elif busy <= _MOST:
        text = f"{start}, and its work on the GPU fills only {percent(busy)} of those waits."
    else:
        return []
    return [Finding(text, "trace-parts" if trace.parts else "traces")]


def largest_part(facts: Facts) -> list[Finding]:
    """Of the longest trace."""
    trace = max((trace for trace in facts.traces if trace.parts), key=_length_s, default=None)
    if trace is None:
        return []
    part, seconds = max(trace.parts.items(), key=lambda pair: pair[1])
    if len(trace.parts) < 2 or seconds < _MOST * _length_s(trace):
        return []
    said = f"goes to {part_name(part, trace)}"
    if part == "host" and trace.first_kernel_s > _MOST * seconds:
        seconds, said = trace.first_kernel_s, "is start-up, before the first kernel"
        if seconds < _MOST * _length_s(trace):
            return []
    share = f"{percent(seconds / _length_s(trace))} of {amount(_length_s(trace), 's')}"
    text = f"{in_the_trace(facts, trace.point)}, {share} {said}."
    if part == "kernels" and (all_s := sum(kernel.total_s for kernel in trace.run.profile.kernels)):
        longest = max(trace.run.profile.kernels, key=lambda kernel: kernel.total_s)
        text += f" {_short(longest.name)} takes {percent(longest.total_s / all_s)} of their time."
    return [Finding(text, "trace-parts")]


def counters(facts: Facts) -> list[Finding]:
    """Of the kernel that ran longest under ncu."""
    kernels = (
        (point, kernel) for point in facts.sweep.points for run in point.profiles for kernel in run.profile.counters
    )
    if (longest := max(kernels, key=lambda pair: pair[1].total_s or 0, default=None)) is None:
        return []
    point, kernel = longest
    seen = kernel.percentages
    if not {"compute_pct", "memory_pct"} <= seen.keys():
        return []
    text = (
        f"{in_the_trace(facts, point, 'ncu profile')}, {_short(kernel.name)} reaches {seen['compute_pct']:.0f}% of "
        f"the peak in compute, and {seen['memory_pct']:.0f}% in memory."
    )
    if {"occupancy_pct", "occupancy_possible_pct"} <= seen.keys():
        text += f" Its occupancy is {seen['occupancy_pct']:.0f}% of a possible {seen['occupancy_possible_pct']:.0f}%"
        text += f", limited by {listed(kernel.limited_by).replace('_', ' ')}." if kernel.limited_by else "."
    return [Finding(text, "counters")]


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "…"
