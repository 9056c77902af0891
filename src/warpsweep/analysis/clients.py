"""Joins the metrics of a run's clients."""

from collections.abc import Mapping

from warpsweep.model.measurement import WALL_TIME, Measurement
from warpsweep.store.readings import THROUGHPUT, TOTAL


def over_clients(metrics: Mapping[str, Measurement], clients: int) -> dict[str, Measurement]:
    """Each metric is that of the worst client, or the mean where no way is better. Rates also get their sum."""
    joined, totals = {}, {}
    for name, metric in metrics.items():
        each = metric.each or [metric.value]
        value = max(each) if metric.better == "lower" else min(each) if metric.better == "higher" else metric.value
        joined[name] = metric.model_copy(update={"value": value, "each": ()})
        if metric.unit.endswith("/s"):
            totals[name + TOTAL] = joined[name].model_copy(update={"metric": name + TOTAL, "value": sum(each)})
    if WALL_TIME in metrics:
        totals[THROUGHPUT] = Measurement(
            metric=THROUGHPUT, value=clients / metrics[WALL_TIME].value, unit="1/s", better="higher"
        )
    return joined | {name: total for name, total in totals.items() if name not in joined}
