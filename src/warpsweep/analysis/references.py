"""What the hardware could have reached, as each point's own jobs measured it."""

import statistics

from warpsweep.analysis.dataset import MetricSeries, PointOutcome
from warpsweep.model.measurement import Reference
from warpsweep.model.run import Run


def _applies(reference: Reference, point: PointOutcome, run: Run) -> bool:
    values = {name: metric.value for name, metric in run.metrics.items()}
    return point.sweep.traits.reference_applies(reference.name, point.params, values)


def references_of(point: PointOutcome, series: MetricSeries) -> dict[str, float]:
    """By name. Over several jobs, the median."""
    seen: dict[str, list[float]] = {}
    for run in (run for run in point.timed if run.references):
        device = (run.fingerprint.gpu_model, run.fingerprint.driver or "") if run.fingerprint else ("", "")
        for reference in run.references:
            if reference.metric == series.metric and device == series.device and _applies(reference, point, run):
                seen.setdefault(reference.name, []).append(reference.value)
    return {name: statistics.median(values) for name, values in seen.items()}
