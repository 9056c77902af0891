"""What the hardware could have reached, as each point's own jobs measured it."""

import statistics

from warpsweep.analysis.outcome import MetricSeries, PointOutcome
from warpsweep.model.measurement import Reference
from warpsweep.model.run import Run


def _bears_on(reference: Reference, point: PointOutcome, run: Run) -> bool:
    """The disk is no limit to a warm file, unless that is read past the cache."""
    read, whole = run.metrics.get("disk_bytes"), run.metrics.get("bytes")
    is_direct = read and whole and read.value > whole.value / 2
    return reference.name != "disk" or point.point.params.get("cache") != "warm" or bool(is_direct)


def references_of(point: PointOutcome, series: MetricSeries) -> dict[str, float]:
    """By name. Over several jobs, the median."""
    seen: dict[str, list[float]] = {}
    for run in (run for run in point.timed if run.references):
        device = (run.fingerprint.gpu_model, run.fingerprint.driver or "") if run.fingerprint else ("", "")
        for reference in run.references:
            if reference.metric == series.metric and device == series.device and _bears_on(reference, point, run):
                seen.setdefault(reference.name, []).append(reference.value)
    return {name: statistics.median(values) for name, values in seen.items()}
