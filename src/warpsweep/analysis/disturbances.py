"""Signs that something other than the point has moved its numbers. No run is ever dropped for them."""

import math
import statistics
from collections.abc import Sequence
from itertools import combinations

from warpsweep.analysis.outcome import PointOutcome
from warpsweep.model.machine import Telemetry
from warpsweep.stats.contrast import MAD_TO_DEVIATION

# Shares of a run's samples, and of the machine's CPUs.
_THROTTLED, _BUSY = 0.1, 0.4
# An outlier is this many robust standard deviations from the median, and this share of it.
_FAR, _NOTICEABLE = 10, 0.05
_FEWEST_RUNS, _MOST_FOR_DRIFT = 5, 200
# One steady point in about 200 passes this by chance, and must then have moved by the share too.
_DRIFT_Z, _DRIFT_SHARE = 2.8, 0.02

_ADVICE_FOR_THROTTLING = {
    "power cap": "That is normal under full load, but the speed then depends on the card and its limit.",
    "heat": "Try another node, and tell the administrators.",
}


def disturbances_of(point: PointOutcome, metric: str) -> list[str]:
    """Each says what was seen, and what to do. They hold no numbers, so that points can be counted by them."""
    runs = point.timed
    found = [sign for run in runs if run.telemetry for sign in _in_telemetry(run.telemetry)]
    for series in (series for series in point.metric_series if series.metric == metric):
        found += _in_values(series.values, metric, higher_is_better=series.better == "higher")
    return list(dict.fromkeys(found))


def _in_telemetry(telemetry: Telemetry) -> list[str]:
    found = []
    for gpu in telemetry.gpus:
        for cause in (cause for cause, share in gpu.throttled.items() if share >= _THROTTLED):
            advice = _ADVICE_FOR_THROTTLING.get(
                cause, "The card or its power supply may be faulty: tell the administrators."
            )
            found.append(f"The GPU was throttled ({cause}). {advice}")
        if gpu.other_processes:
            found.append("Another process was on the GPU. Measure again when it is free, or with 'exclusive: true'.")
    if (telemetry.other_cpu_load or 0) >= _BUSY:
        found.append("Other work kept much of the machine's CPUs busy. Use an idle one, or 'exclusive: true'.")
    return found


def _in_values(values: Sequence[float], metric: str, *, higher_is_better: bool) -> list[str]:
    if len(values) < _FEWEST_RUNS:
        return []
    median = statistics.median(values)
    deviation = MAD_TO_DEVIATION * statistics.median(abs(value - median) for value in values)
    far = [
        run
        for run, value in enumerate(values)
        if abs(value - median) > max(_FAR * deviation, _NOTICEABLE * abs(median))
    ]
    found = []
    if far[:1] == [0] and (values[0] < median) == higher_is_better:
        found.append(f"The first run's {metric} was much worse than the rest, as when a cache fills. Raise 'warmup'.")
        far = far[1:]
    if far:
        found.append(
            f"Some runs' {metric} lies far from the rest. They still count: medians resist that, "
            "but intervals widen. Look at timings.tsv, and add repeats."
        )
    if _drifts(values):
        found.append(
            f"{metric} drifted from run to run. Points in the same rounds share that; compare no others with "
            "this one. If the machine was warming up, raise 'warmup'."
        )
    return found


def _drifts(values: Sequence[float]) -> bool:
    """Mann and Kendall's test, on an even sample of a long series."""
    sample = values[:: math.ceil(len(values) / _MOST_FOR_DRIFT)]
    count, third = len(sample), max(2, len(sample) // 3)
    trend = sum((later > earlier) - (later < earlier) for earlier, later in combinations(sample, 2))
    is_steady = abs(trend) / math.sqrt(count * (count - 1) * (2 * count + 5) / 18) > _DRIFT_Z
    first, last = statistics.median(sample[:third]), statistics.median(sample[-third:])
    return is_steady and abs(last - first) > _DRIFT_SHARE * abs(first)
