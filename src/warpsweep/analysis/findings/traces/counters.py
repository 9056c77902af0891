"""The finding from ncu."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from warpsweep.analysis.findings.facts import Facts
from warpsweep.analysis.findings.finding import Finding, Setting
from warpsweep.model.profile import Coverage, KernelCounters
from warpsweep.traces.kernel_names import short_name


@dataclass(frozen=True)
class LongestKernel(Finding):
    setting: Setting
    kernel: KernelCounters
    # None where that is not known.
    coverage: Coverage | None
    # Of all the profiled kernels.
    launches: int


def longest_kernel(facts: Facts) -> list[Finding]:
    """Of the point whose kernel ran longest under ncu."""
    profiled = [(point, run.profile) for point in facts.sweep.points for run in point.profiles if run.profile.counters]
    if not profiled:
        return []
    point, profile = max(profiled, key=lambda pair: max(kernel.total_s or 0 for kernel in pair[1].counters))
    traced = (trace.breakdown for trace in facts.traces if trace.point is point)
    leading = [kernel.name for breakdown in traced if breakdown for kernel in breakdown.kernels]
    found = of_counters(profile.counters, facts.setting(point), profile.coverage, leading)
    return [replace(finding, points=(point,)) for finding in found]


def of_counters(
    kernels: Sequence[KernelCounters], setting: Setting, coverage: Coverage | None = None, leading: Sequence[str] = ()
) -> list[Finding]:
    """The first of the `leading` kernels that ncu has seen, or else the longest. The two tools spell types apart."""
    places = {short_name(name): place for place, name in reversed(list(enumerate(leading)))}
    kernel = min(kernels, key=lambda own: (places.get(short_name(own.name), len(leading)), -(own.total_s or 0)))
    has_peaks = {"compute_pct", "memory_pct"} <= kernel.percentages.keys()
    return [LongestKernel(setting, kernel, coverage, sum(own.launches for own in kernels))] if has_peaks else []
