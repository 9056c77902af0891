"""What the page says of each point: its command, its evidence, its machine and its files."""

import os
import shlex
from dataclasses import dataclass

from warpsweep.analysis.outcome import PointOutcome
from warpsweep.model.machine import Fingerprint, GpuTelemetry
from warpsweep.model.run import Evidence, Run
from warpsweep.store.folder import Results, read_end
from warpsweep.units import format_size

_MOST_FILES = 8


@dataclass(frozen=True)
class Details:
    point: PointOutcome
    command: str
    evidence: list[Evidence]
    nodes: list[Fingerprint]
    # For each GPU.
    sensors: list[str]
    # By name, relative to the results folder.
    files: dict[str, str]


def details_of(point: PointOutcome) -> Details:
    """The command, the sensors and the log are those of the run that went wrong, or else of the last timed one."""
    history, folder = point.history, f"points/{point.point.series}"
    runs = [*history.good("check"), *point.timed, *filter(None, [point.problem])] or history.runs
    last, results = runs[-1], history.results
    logs = ((copy, results.log_of(history.series, last, copy)) for copy in range(min(last.copies, _MOST_FILES)))
    files = {"all records": f"{folder}/", "run": f"{folder}/{last.name}.json"}
    files |= {f"log {copy}" if last.copies > 1 else "log": f"{folder}/{log.name}" for copy, log in logs if log.exists()}
    for run in point.profiles:
        reports = sorted(results.run_dir(history.series, run.name).glob(f"*.{run.kind}-rep"))
        files |= {report.name: f"{folder}/{run.name}/{report.name}" for report in reports[:_MOST_FILES]}
    evidence = {(one.label, one.verdict): one for run in runs for one in run.evidence}
    nodes = {machine_key(run.fingerprint): run.fingerprint for run in runs if run.fingerprint}
    sensors = list(filter(None, map(_readings, last.telemetry.gpus if last.telemetry else [])))
    return Details(point, shlex.join(last.command), list(evidence.values()), list(nodes.values()), sensors, files)


def _readings(gpu: GpuTelemetry) -> str:
    clocks = dict.fromkeys(f"{clock:,}" for clock in (gpu.lowest_clock_mhz, gpu.highest_clock_mhz) if clock)
    peaks = [
        gpu.peak_temperature_c and f"{gpu.peak_temperature_c} °C",
        gpu.peak_power_w and f"{gpu.peak_power_w:,.0f} W",
        gpu.peak_memory_bytes and format_size(gpu.peak_memory_bytes),
    ]
    parts = [
        f"{' to '.join(clocks)} MHz" * bool(clocks),
        f"at most {', '.join(peak for peak in peaks if isinstance(peak, str))}" * any(peaks),
        *(f"throttled ({cause}) in {share:.0%} of the samples" for cause, share in gpu.throttled.items()),
    ]
    return "; ".join(filter(None, parts))


def machine_key(node: Fingerprint) -> object:
    return node.host, tuple(gpu.uuid for gpu in node.gpus), node.driver, node.kernel, node.git_commit


def log_end(results: Results, point: PointOutcome, run: Run) -> tuple[str, str] | None:
    """The log's path from the results folder, and its last lines."""
    path = results.log_file(point.point.series, run.name)
    return (os.path.relpath(path, results.root), end) if (end := read_end(path)) else None
