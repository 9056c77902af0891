"""A GPU's clock, throttling, temperature and power through one long run."""

from warpsweep.analysis.dataset import PointOutcome, SweepOutcome
from warpsweep.analysis.findings import Facts
from warpsweep.model.machine import GpuTelemetry
from warpsweep.model.run import Run
from warpsweep.report.charts.names import setting_name
from warpsweep.report.marks import CLEAR_LINES, Chart, Mark

# For each reading: its plot's name, what it is, its unit, and the factor to that unit.
_READINGS = {
    "clock_mhz": ("clock", "The GPU's clock", "MHz", 1),
    "throttled": ("throttling", "Throttling", "% of the time", 100),
    "temperature_c": ("temperature", "The GPU's temperature", "°C", 1),
    "power_w": ("power", "The GPU's power", "W", 1),
}


def telemetry_charts(facts: Facts) -> list[Chart]:
    """All four where the workload declares them as results. Elsewhere, the clock of a GPU that was throttled."""
    gpus = [gpu for point in facts.sweep.points for gpu in _gpus_of(facts.sweep, point)]
    if facts.sweep.sweep.traits.plots_telemetry:
        return [_chart(reading, gpus) for reading in _READINGS]
    return [_chart("clock_mhz", [(name, gpu) for name, gpu in gpus if gpu.throttled])]


def _gpus_of(sweep: SweepOutcome, point: PointOutcome) -> list[tuple[str, GpuTelemetry]]:
    """Of the run that went wrong, since heat may be why, or else of the last one."""
    run = point.problem or next(reversed(point.timed), None)
    gpus = run.telemetry.gpus if isinstance(run, Run) and run.telemetry else []
    label = setting_name(sweep, point.params, sweep.varied)
    names = (f"{label} GPU {number}".strip() if len(gpus) > 1 else label for number in range(len(gpus)))
    return [(name, gpu) for name, gpu in zip(names, gpus, strict=True) if gpu.time_series]


def _chart(reading: str, gpus: list[tuple[str, GpuTelemetry]]) -> Chart:
    name, subject, unit, factor = _READINGS[reading]
    slowest = sorted(
        gpus, key=lambda pair: sum(bucket.clock_mhz or 0 for bucket in pair[1].time_series) / len(pair[1].time_series)
    )
    shown = {line for line, _ in slowest[:CLEAR_LINES]}
    marks = [
        Mark("", line, bucket.until_s, "", factor * value)
        for line, gpu in gpus
        if line in shown
        for bucket in gpu.time_series
        if (value := getattr(bucket, reading)) is not None
    ]
    caption = "One run, start-up included. Each mark is the mean since the one before."
    caption += f" Of {len(gpus):,}, the {len(shown)} with the lowest clocks are shown." * (len(shown) < len(gpus))
    title = f"{subject} over time"
    return Chart(
        f"{name}-over-time", title, "Time", name.capitalize(), unit, marks, 0, is_over_time=True, caption=caption
    )
