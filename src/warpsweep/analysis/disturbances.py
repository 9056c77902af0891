"""Signs that something other than the point has moved its numbers. No run is ever dropped for them."""

import math
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from warpsweep.analysis.dataset import PointOutcome
from warpsweep.model.machine import Telemetry
from warpsweep.stats.contrast import MAD_TO_DEVIATION

# Shares of a run's samples, and of the machine's CPUs.
_THROTTLED, _BUSY = 0.1, 0.4
# A second's worth. An idle GPU reports its power cap for a moment when work starts.
_FEWEST_THROTTLED_SAMPLES = 4
# An outlier is this many robust standard deviations from the median, and this share of it.
_FAR, _NOTICEABLE = 10, 0.05
_FEWEST_RUNS, _MOST_FOR_DRIFT = 5, 200
# One steady point in about 200 passes this by chance, and must then have moved by the share too.
_DRIFT_Z, _DRIFT_SHARE = 2.8, 0.02


@dataclass(frozen=True)
class Disturbance:
    """It holds no measured values, so that the points that have it can be counted."""


@dataclass(frozen=True)
class Throttled(Disturbance):
    cause: str


class OtherGpuProcess(Disturbance):
    pass


class BusyCpus(Disturbance):
    pass


@dataclass(frozen=True)
class BadFirstRun(Disturbance):
    metric: str


@dataclass(frozen=True)
class Outliers(Disturbance):
    metric: str


@dataclass(frozen=True)
class Drift(Disturbance):
    metric: str


def disturbances_of(point: PointOutcome, metric: str) -> list[Disturbance]:
    of_runs = [run.telemetry for run in point.timed if run.telemetry]
    found = [*_throttling(of_runs), *(sign for telemetry in of_runs for sign in _other_work(telemetry))]
    return list(dict.fromkeys([*found, *disturbances_in_values(point, metric)]))


def disturbances_in_values(point: PointOutcome, metric: str) -> Iterator[Disturbance]:
    for series in (series for series in point.metric_series if series.metric == metric):
        yield from _in_values(series.values, metric, higher_is_better=series.better == "higher")


def _throttling(of_runs: Sequence[Telemetry]) -> Iterator[Disturbance]:
    """Each GPU's samples are added up over the runs. A few suffice where they are most of all."""
    throttled, samples = Counter[tuple[int, str]](), Counter[int]()
    for telemetry in of_runs:
        for index, gpu in enumerate(telemetry.gpus):
            samples[index] += gpu.samples
            for cause, share in gpu.throttled.items():
                throttled[index, cause] += round(share * gpu.samples) if share >= _THROTTLED else 0
    for (index, cause), count in throttled.items():
        if count >= _FEWEST_THROTTLED_SAMPLES or count > max(1, samples[index] / 2):
            yield Throttled(cause)


def _other_work(telemetry: Telemetry) -> Iterator[Disturbance]:
    if any(gpu.other_processes for gpu in telemetry.gpus):
        yield OtherGpuProcess()
    if (telemetry.other_cpu_load or 0) >= _BUSY:
        yield BusyCpus()


def _in_values(values: Sequence[float], metric: str, *, higher_is_better: bool) -> Iterator[Disturbance]:
    if len(values) < _FEWEST_RUNS:
        return
    median = statistics.median(values)
    deviation = MAD_TO_DEVIATION * statistics.median(abs(value - median) for value in values)
    limit = max(_FAR * deviation, _NOTICEABLE * abs(median))
    far = [run for run, value in enumerate(values) if abs(value - median) > limit]
    if far[:1] == [0] and (values[0] < median) == higher_is_better:
        yield BadFirstRun(metric)
        far = far[1:]
    if far:
        yield Outliers(metric)
    if _drifts(values):
        yield Drift(metric)


def _drifts(values: Sequence[float]) -> bool:
    """Mann and Kendall's test, on an even sample of a long series."""
    sample = values[:: math.ceil(len(values) / _MOST_FOR_DRIFT)]
    count, third = len(sample), max(2, len(sample) // 3)
    trend = sum((later > earlier) - (later < earlier) for earlier, later in combinations(sample, 2))
    is_steady = abs(trend) / math.sqrt(count * (count - 1) * (2 * count + 5) / 18) > _DRIFT_Z
    first, last = statistics.median(sample[:third]), statistics.median(sample[-third:])
    return is_steady and abs(last - first) > _DRIFT_SHARE * abs(first)
