"""Adds launches up, for each kernel and for the whole profile."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from statistics import fmean

from warpsweep.model.profile import KernelCounters, Roofline
from warpsweep.sdk.reader import Measurement, Reader, Reading, duration, measured
from warpsweep.text import Text, quoted
from warpsweep.traces.ncu.layouts import Launches
from warpsweep.traces.ncu.numbers import Locale
from warpsweep.traces.ncu.quantities import (
    DURATION,
    PERCENTAGES,
    REGISTERS,
    named_metrics,
    quantities_of,
    roofline_counters,
    what_limits,
)
from warpsweep.traces.ncu.roofline import joined, roofline_of

_MARKS = ("==PROF==", "ERR_NVGPUCTRPERM", "Kernel Name")


@dataclass
class KernelProfile:
    count: int = 0
    registers: int | None = None
    # For each resource, the launches whose occupancy it limits.
    limited: Counter[str] = field(default_factory=Counter)
    roofline: Roofline | None = None
    # By name and unit: the values of the metrics that were asked for.
    named: dict[tuple[str, str], list[float]] = field(default_factory=dict)
    _durations_s: float = 0
    _timed: int = 0
    # For each percentage and way to weigh it: the weighted sum, and the sum of the weights.
    _sums: dict[tuple[str, str], tuple[float, float]] = field(default_factory=dict)

    def add(self, count: int, quantities: dict[str, float]) -> None:
        duration_s = quantities.get(DURATION, 0) * count
        self.count += count
        self._timed += count * (DURATION in quantities)
        self._durations_s += duration_s
        if REGISTERS in quantities:
            self.registers = max(self.registers or 0, round(quantities[REGISTERS]))
        self.limited.update(dict.fromkeys(what_limits(quantities), count))
        for name in quantities.keys() & PERCENTAGES:
            for way, weight in (("time", duration_s), ("count", count)):
                total, weights = self._sums.get((name, way), (0, 0))
                self._sums[name, way] = total + weight * quantities[name], weights + weight

    @property
    def total_s(self) -> float | None:
        return self._durations_s if self._timed == self.count else None

    @property
    def percentages(self) -> dict[str, float]:
        """Means, weighted by duration where every launch has one."""
        sums = {name: self._sums.get((name, "time" if self.total_s else "count"), (0, 0)) for name in PERCENTAGES}
        return {name: round(total / weights, 6) for name, (total, weights) in sums.items() if weights}


@dataclass(frozen=True)
class Profile(Reading):
    kernels: dict[str, KernelProfile] = field(default_factory=dict)

    @property
    def counters(self) -> list[KernelCounters]:
        return [
            KernelCounters(
                name=name,
                launches=kernel.count,
                total_s=kernel.total_s,
                registers=kernel.registers,
                percentages=kernel.percentages,
                limited_by=[resource for resource, _ in kernel.limited.most_common()],
                roofline=kernel.roofline,
                metrics={metric: fmean(values) for (metric, _), values in kernel.named.items()},
            )
            for name, kernel in self.kernels.items()
        ]


def read_ncu(text: Text, metrics: Collection[str] = ()) -> Profile:
    """`metrics` are names of ncu's own, to be read beside the usual ones."""
    launches, locale, whole = Launches(text), Locale(), KernelProfile()
    kernels: dict[str, KernelProfile] = defaultdict(KernelProfile)
    try:
        for launch in launches:
            quantities = quantities_of(launch, locale)
            whole.add(launch.count, quantities)
            (kernel := kernels[launch.kernel]).add(launch.count, quantities)
            if found := roofline_of(roofline_counters(launch, locale), quantities.get(DURATION, 0)):
                kernel.roofline = joined(kernel.roofline, found) if kernel.roofline else found
            for key, value in named_metrics(launch, locale, metrics).items():
                for profile in (whole, kernel):
                    profile.named.setdefault(key, []).append(value)
    except ValueError as error:
        return Profile("failed", str(error))
    if not kernels:
        return Profile("failed", _why_none(launches))
    notes = [f"ncu said {quoted(launches.error_line)}."] if launches.error_line else []
    if whole.total_s is None:
        notes.append("Not every launch has a duration, so the kernels' time is unknown.")
    given = {name for metric, _ in whole.named for name in (metric, metric.rpartition(".")[0])}
    notes += [f"ncu gave no number for the metric {quoted(name)}." for name in metrics if name not in given]
    longest_first = sorted(kernels.items(), key=lambda item: -(item[1].total_s or 0))
    return Profile("ok", measurements=_measurements(whole), notes=notes, kernels=dict(longest_first))


def _measurements(whole: KernelProfile) -> list[Measurement]:
    found = [measured("kernel_count", whole.count)]
    if whole.total_s is not None:
        found.append(duration("kernel_s", round(whole.total_s, 12)))
    found += [measured(name, value, "%", "higher") for name, value in whole.percentages.items()]
    if whole.registers is not None:
        found.append(measured(REGISTERS, whole.registers))
    found += [measured(name, fmean(values), unit) for (name, unit), values in whole.named.items()]
    return found + [measured(f"limited_count.{name}", count) for name, count in whole.limited.most_common()]


def _why_none(launches: Launches) -> str:
    if "ERR_NVGPUCTRPERM" in launches.error_line:
        return "ncu may not read the GPU's counters (ERR_NVGPUCTRPERM). An administrator has to allow that."
    if launches.error_line:
        return f"ncu profiled no kernel, and said {quoted(launches.error_line)}."
    if launches.has_header:
        return "ncu's table has no rows: the file is cut short, or another program has rewritten its first column."
    return "The output holds no table of ncu. It is cut short, its header was edited, or ncu ran without --csv."


READER = Reader(read_ncu, _MARKS, files=("*.csv", "*.txt", "*.log"))
