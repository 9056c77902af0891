"""Joins the metrics of a run's ranks or clients."""

import statistics
from collections.abc import Callable, Mapping, Sequence

from warpsweep.model.measurement import THROUGHPUT, TOTAL, WALL_TIME, Measurement, Reduction

_REDUCTIONS: dict[Reduction, Callable[[Sequence[float]], float]] = {
    "max": max,
    "min": min,
    "mean": statistics.fmean,
    "sum": sum,
}
# Fewer than `metrics.units` knows: stored runs must keep their values when a unit gains a direction.
_SLOWEST_RANK_UNITS = ("h", "min", "s", "ms", "us", "µs", "ns")


def over_ranks(metric: Measurement, reduction: Reduction | None) -> Measurement:
    """By default the worst rank counts, since all wait for it. Without `better` or a plain time, the mean does."""
    if not metric.each:
        return metric
    better = metric.better or ("lower" if metric.unit in _SLOWEST_RANK_UNITS else None)
    worst: Reduction = "max" if better == "lower" else "min" if better == "higher" else "mean"
    return _with_value(metric, _REDUCTIONS[reduction or worst](metric.each))


def _with_value(metric: Measurement, value: float, **changes: object) -> Measurement:
    """Where that is the value of one rank or client, the samples become those of the same one."""
    if own := next((own for own in metric.extremes if own.value == value), None):
        changes |= {name: getattr(own, name) for name in ("samples", "sample_step", "skipped", "source")}
    return metric.model_copy(update={"value": value, "extremes": (), **changes})


def over_clients(metrics: Mapping[str, Measurement], clients: int) -> dict[str, Measurement]:
    """Each metric is that of the worst client, or the mean without `better`. Rates also get their sum."""
    joined, totals = {}, {}
    for name, metric in metrics.items():
        each = metric.each or [metric.value]
        value = max(each) if metric.better == "lower" else min(each) if metric.better == "higher" else metric.value
        joined[name] = _with_value(metric, value, each=())
        if metric.unit.endswith("/s"):
            totals[name + TOTAL] = joined[name].model_copy(
                update={"metric": name + TOTAL, "value": sum(each), "source": None}
            )
    if WALL_TIME in metrics:
        totals[THROUGHPUT] = Measurement(
            metric=THROUGHPUT, value=clients / metrics[WALL_TIME].value, unit="1/s", better="higher"
        )
    return joined | {name: total for name, total in totals.items() if name not in joined}
