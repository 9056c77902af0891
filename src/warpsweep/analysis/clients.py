"""Joins the metrics of a run's clients."""

from collections.abc import Mapping

from warpsweep.model.measurement import WALL_TIME, Metric

THROUGHPUT = "runs_per_s"
TOTAL = "_total"


def over_clients(metrics: Mapping[str, Metric], clients: int) -> dict[str, Metric]:
    """Each metric is that of the worst client, or the mean where no way is better. Rates also get their sum."""
    joined, totals = {}, {}
    for name, metric in metrics.items():
        each = metric.each or [metric.value]
        value = max(each) if metric.better == "lower" else min(each) if metric.better == "higher" else metric.value
        joined[name] = Metric(value=value, unit=metric.unit, better=metric.better)
        if metric.unit.endswith("/s"):
            totals[name + TOTAL] = Metric(value=sum(each), unit=metric.unit, better=metric.better)
    if WALL_TIME in metrics:
        totals[THROUGHPUT] = Metric(value=clients / metrics[WALL_TIME].value, unit="1/s", better="higher")
    return joined | {name: total for name, total in totals.items() if name not in joined}
