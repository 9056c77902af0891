"""Sums up one GPU's samples as they come, so that a run of days needs no more memory than one of seconds."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from warpsweep.hardware.sensors import Sample
from warpsweep.model.machine import Bucket, GpuTelemetry

_READINGS = ("clock_mhz", "temperature_c", "power_w")
_MOST_BUCKETS = 24
# A shorter run is mostly start-up.
_SHORTEST_FOR_A_TIME_SERIES_S = 10


@dataclass
class _Tally:
    until_s: float = 0
    counts: Counter[str] = field(default_factory=Counter)
    sums: Counter[str] = field(default_factory=Counter)

    def __add__(self, later: "_Tally") -> "_Tally":
        joined = _Tally(later.until_s, self.counts + later.counts, self.sums.copy())
        joined.sums.update(later.sums)
        return joined

    def bucket(self) -> Bucket:
        means = {name: round(self.sums[name] / self.counts[name], 1) for name in _READINGS if self.counts[name]}
        throttled = round(self.counts["throttled"] / self.counts["samples"], 3)
        return Bucket(until_s=round(self.until_s, 2), throttled=throttled, **means)


class TelemetrySummary:
    def __init__(self) -> None:
        self._throttles = Counter[str]()
        self._extremes: dict[str, float] = {}
        self._tallies: list[_Tally] = []
        self._samples_a_tally = 1

    def add(self, sample: Sample, at_s: float) -> None:
        self._throttles.update(sample.throttles)
        self._keep("lowest_clock_mhz", min, sample.clock_mhz)
        self._keep("highest_clock_mhz", max, sample.clock_mhz)
        self._keep("peak_temperature_c", max, sample.temperature_c)
        self._keep("peak_power_w", max, sample.power_w)
        self._keep("peak_memory_bytes", max, sample.memory_bytes)
        tally = self._open_tally()
        readings = {name: value for name in _READINGS if (value := getattr(sample, name)) is not None}
        tally.until_s = at_s
        tally.sums.update(readings)
        tally.counts.update(["samples", *readings, *["throttled"] * bool(sample.throttles)])

    def _keep(self, name: str, choose: Callable[[float, float], float], value: float | None) -> None:
        if value is not None:
            self._extremes[name] = choose(self._extremes.get(name, value), value)

    def _open_tally(self) -> _Tally:
        if not self._tallies or self._tallies[-1].counts["samples"] == self._samples_a_tally:
            if len(self._tallies) == _MOST_BUCKETS:
                self._tallies = [
                    earlier + later for earlier, later in zip(self._tallies[::2], self._tallies[1::2], strict=True)
                ]
                self._samples_a_tally *= 2
            self._tallies.append(_Tally())
        return self._tallies[-1]

    def summary(self, other_processes: int) -> GpuTelemetry:
        samples = sum(tally.counts["samples"] for tally in self._tallies)
        is_long = self._tallies and self._tallies[-1].until_s >= _SHORTEST_FOR_A_TIME_SERIES_S
        return GpuTelemetry.model_validate(
            {
                "samples": samples,
                "throttled": {name: count / samples for name, count in self._throttles.items()},
                "other_processes": other_processes,
                "time_series": [tally.bucket() for tally in self._tallies] if is_long else [],
                **self._extremes,
            }
        )
