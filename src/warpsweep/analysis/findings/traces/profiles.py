"""Findings on a trace as a whole, for those that steps.py cannot explain. They have no interval, but a wide margin."""

from dataclasses import dataclass
from typing import Literal

from warpsweep.analysis.dataset import PointOutcome
from warpsweep.analysis.findings.facts import Facts
from warpsweep.analysis.findings.finding import Finding, Setting
from warpsweep.analysis.traces import Traced
from warpsweep.model.measurement import WALL_TIME
from warpsweep.units import numeric

# Shares of the traced time.
_NOTABLE, _MOST = 0.25, 0.5
# A share of the waits.
_BUSY = 0.9


@dataclass(frozen=True)
class Sharing:
    """Processes that share a GPU wait for each other, which neither a speed-up nor a trace shows."""

    axis: Literal["ranks", "clients"]
    processes: int
    gpus: int


@dataclass(frozen=True)
class Part:
    """A key of `Traced.parts`. A shared GPU only looks idle, since a trace has one process's work."""

    name: str
    is_gpu_shared: bool = False


@dataclass(frozen=True)
class HostWaits(Finding):
    setting: Setting
    seconds: float
    # Of the traced time. None where that is unknown, or where several threads' waits add up to more.
    share: float | None
    # The share of the waits in which the GPU ran this process's work, and whether that is nearly all.
    busy_share: float
    is_busy: bool
    sharing: Sharing | None
    has_breakdown: bool


@dataclass(frozen=True)
class LargestPart(Finding):
    setting: Setting
    # None for the start-up, before the first kernel.
    part: Part | None
    share: float
    traced_s: float
    # Where the part is the kernels: the longest one's name, and its share of their time.
    longest_kernel: tuple[str, float] | None = None


def gpus_of(point: PointOutcome) -> int:
    """Over all its nodes. Without `gpus`, a command gets what is there, and only a trace shows that it used them."""
    params = point.point.params
    found = next((len(run.fingerprint.gpus) for run in point.traces if run.fingerprint and run.profile.kernels), 0)
    return int((numeric(params.get("gpus", found)) or 0) * (numeric(params.get("nodes", 1)) or 1))


def sharing_of(point: PointOutcome) -> Sharing | None:
    gpus = gpus_of(point)
    ranks, clients = (int(numeric(point.point.params.get(axis, 1)) or 1) for axis in ("ranks", "clients"))
    if 0 < gpus < ranks:
        return Sharing("ranks", ranks, gpus)
    return Sharing("clients", clients, gpus) if gpus and clients > 1 else None


def has_own_breakdown(trace: Traced) -> bool:
    """On a shared GPU, the other processes' work would pass for idle time."""
    return trace.breakdown is not None and sharing_of(trace.point) is None


def _unexplained(facts: Facts) -> list[Traced]:
    return [trace for trace in facts.traces if not has_own_breakdown(trace)]


def part_of(name: str, trace: Traced) -> Part:
    return Part(name, sharing_of(trace.point) is not None)


def _length_s(trace: Traced) -> float:
    """Older records do not have the traced time."""
    untraced = (series.summary.median for series in trace.point.metric_series if series.metric == WALL_TIME)
    return trace.get("traced_s") or next(untraced, 0)


def waits(facts: Facts) -> list[Finding]:
    """Of the trace that waits longest, among those that wait much."""
    waiting = (trace for trace in _unexplained(facts) if trace.waits_s >= _NOTABLE * _length_s(trace) > 0)
    if (trace := max(waiting, key=lambda trace: trace.waits_s, default=None)) is None:
        return []
    busy_share, traced_s = (trace.get("wait_busy_s") or 0) / trace.waits_s, trace.get("traced_s")
    if _MOST < busy_share < _BUSY:
        return []
    return [
        HostWaits(
            facts.setting(trace.point),
            trace.waits_s,
            share=trace.waits_s / traced_s if traced_s and trace.waits_s <= traced_s else None,
            busy_share=busy_share,
            is_busy=busy_share >= _BUSY,
            sharing=sharing_of(trace.point),
            has_breakdown=bool(trace.parts),
        )
    ]


def largest_part(facts: Facts) -> list[Finding]:
    """Of the longest trace."""
    trace = max(
        (trace for trace in _unexplained(facts) if trace.parts and not trace.lacks_gpu_work),
        key=_length_s,
        default=None,
    )
    if trace is None:
        return []
    name, seconds = max(trace.parts.items(), key=lambda pair: pair[1])
    length_s, kernels = _length_s(trace), trace.run.profile.kernels
    if len(trace.parts) < 2 or seconds < _MOST * length_s:
        return []
    if name == "host" and trace.first_kernel_s > _MOST * seconds:
        share = trace.first_kernel_s / length_s
        return [LargestPart(facts.setting(trace.point), None, share, length_s)] if share >= _MOST else []
    longest_kernel = None
    if name == "kernels" and (kernels_s := sum(kernel.total_s for kernel in kernels)):
        longest = max(kernels, key=lambda kernel: kernel.total_s)
        longest_kernel = longest.name, longest.total_s / kernels_s
    return [LargestPart(facts.setting(trace.point), part_of(name, trace), seconds / length_s, length_s, longest_kernel)]
