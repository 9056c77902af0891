"""What the page says of each point: its command, its evidence, its machine and its files."""

import os
import shlex
from dataclasses import dataclass, replace

from warpsweep.analysis.dataset import PointOutcome
from warpsweep.model.machine import Fingerprint, GpuTelemetry
from warpsweep.model.run import SERVICE, Attempt, Evidence, Run
from warpsweep.store.logs import end_of, read_end
from warpsweep.templates import ENV_PREFIX
from warpsweep.units import as_text, format_size

_MOST_FILES = 8


@dataclass(frozen=True)
class Details:
    point: PointOutcome
    command: str
    # What the command lacks in order to run the point.
    command_lacks: list[str]
    printed_nothing: bool
    evidence: list[Evidence]
    nodes: list[Fingerprint]
    # For each GPU.
    telemetry: list[str]
    # By name, relative to the results folder.
    files: dict[str, str]
    # The command that prints the log, where that is packed.
    log_command: str


@dataclass(frozen=True)
class LogEnd:
    text: str
    # From the results folder. None where the log is packed, and `command` prints it.
    path: str | None
    command: str
    # Otherwise it is the part that names the cause, which lies before the end.
    is_end: bool = True


def details_of(point: PointOutcome) -> Details:
    """The command, the telemetry and the log are those of the run that went wrong, or else of the last timed one."""
    history, folder = point.history, f"points/{point.point.series}"
    attempts = [*history.good("check"), *point.timed, *filter(None, [point.problem])] or history.attempts
    last, results = attempts[-1], history.results
    copies = last.process.copies
    logs = ((copy, results.log_path(history.series, last, copy)) for copy in range(min(copies, _MOST_FILES)))
    files = {f"log {copy}" if copies > 1 else "log": f"{folder}/{log.name}" for copy, log in logs if log.exists()}
    for run in point.profiles:
        reports = sorted(results.run_dir(history.series, run.name).glob(f"*.{run.kind}-rep"))
        files |= {report.name: f"{folder}/{run.name}/{report.name}" for report in reports[:_MOST_FILES]}
    evidence = {(seen.label, seen.verdict): seen for run in attempts for seen in run.evidence}
    nodes = {machine_key(run.fingerprint): run.fingerprint for run in attempts if run.fingerprint}
    gpus = last.telemetry.gpus if isinstance(last, Run) and last.telemetry else []
    telemetry = list(filter(None, map(_readings, gpus)))
    return Details(
        point,
        *_command(point, last),
        printed_nothing(point, last),
        list(evidence.values()),
        list(nodes.values()),
        telemetry,
        files,
        log_command(point) if results.has_packed_log(history.series, last) else "",
    )


def _command(point: PointOutcome, last: Attempt) -> tuple[str, list[str]]:
    """The stored script. Where no record has one, the bare command and what it lacks."""
    scripts = [attempt for attempt in point.history.attempts if attempt.process.script]
    if scripts:
        return next((own for own in scripts if own.job == last.job), scripts[-1]).process.script, []
    if not last.process.command:
        return "", []
    record, params = point.history.results.point_record(point.point.series), point.point.params
    parts = record.revision_parts if record else {}
    has_shell = "setup" in parts or "pipefail" in last.process.command
    lacking = {
        "the point's variables": any(has_shell or axis.startswith(ENV_PREFIX) for axis in params),
        "'setup'": "setup" in parts,
        "the working folder": "workdir" in parts,
        "'before'": "before" in parts,
        "the service": "service" in parts or any(seen.label == SERVICE for seen in last.evidence),
        "the MPS daemon": as_text(params.get("mps", "off")) not in ("off", "false"),
        "the other clients": last.process.clients > 1,
    }
    return shlex.join(last.process.command), [what for what, is_lacking in lacking.items() if is_lacking]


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


def log_command(point: PointOutcome) -> str:
    return f"warpsweep log {point.point.id}"


def log_end(point: PointOutcome, attempt: Attempt) -> LogEnd | None:
    end, cause = _end_of_log(point, attempt), point.cause if attempt is point.problem else None
    if end and cause and "\n".join(cause.excerpt.split("\n")[-3:]) not in end.text:
        return replace(end, text=cause.excerpt, is_end=False)
    return end


def _end_of_log(point: PointOutcome, attempt: Attempt) -> LogEnd | None:
    results, series = point.history.results, point.point.series
    if results.has_packed_log(series, attempt):
        end = end_of(results.read_log(series, attempt) or b"")
        return LogEnd(end, None, f"{log_command(point)} --run {attempt.name}") if end else None
    path = results.log_path(series, attempt)
    return LogEnd(end, os.path.relpath(path, results.root), log_command(point)) if (end := read_end(path)) else None


def printed_nothing(point: PointOutcome, attempt: Attempt | None) -> bool:
    """Whether its program has run, and there is no output of it."""
    if not isinstance(attempt, Run) or not attempt.process.command:
        return False
    # These outlive a log that has been removed.
    was_read = attempt.cause or any(not isinstance(match, str) for own in attempt.matches.values() for match in own)
    return not (was_read or point.history.results.has_output(point.point.series, attempt))
