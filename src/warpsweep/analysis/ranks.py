"""Joins the metrics of a run's ranks."""

import statistics
from collections.abc import Callable, Sequence

from warpsweep.analysis.metrics import direction
from warpsweep.model.measurement import Measurement, Reduction

_WAYS: dict[Reduction, Callable[[Sequence[float]], float]] = {
    "max": max,
    "min": min,
    "mean": statistics.fmean,
    "sum": sum,
}


def over_ranks(metric: Measurement, way: Reduction | None) -> Measurement:
    """By default the worst rank counts, since all wait for it. Where no way is better, the mean does."""
    if not metric.each:
        return metric
    better = direction(metric.better, metric.unit)
    worst: Reduction = "max" if better == "lower" else "min" if better == "higher" else "mean"
    return metric.model_copy(update={"value": _WAYS[way or worst](metric.each)})
