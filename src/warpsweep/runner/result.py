"""Turns what a run's programs have done and said into the run's record."""

from pathlib import Path

from warpsweep.failures import MOST_LOGS, find_cause
from warpsweep.masking import mask_output
from warpsweep.metrics.joining import joined
from warpsweep.metrics.patterns import match_last
from warpsweep.metrics.queries import JSON_LINES
from warpsweep.model.job import Task
from warpsweep.model.measurement import WALL_TIME, Measurement
from warpsweep.model.run import MEASURED_KINDS, Evidence, Run
from warpsweep.runner import reader
from warpsweep.runner.context import RunContext
from warpsweep.runner.errors import EndedError, failed, raise_reported_status, refuse_contradictions
from warpsweep.runner.launch.copies import Finished, overflow_file
from warpsweep.runner.observers.result_files import store_file
from warpsweep.runner.process.log import whole_output
from warpsweep.text import readable
from warpsweep.units import format_size


def record_result(run: RunContext, finished: Finished) -> None:
    """Raises EndedError unless the run is good."""
    record, outcome, copies = run.record, finished.outcome, finished.reported
    record.process.exit_code = None if outcome.start_error else outcome.exit_code
    record.notes += dict.fromkeys(note for copy in copies for note in copy.notes if not record.is_profiled)
    if outcome.left_running:
        record.notes.append("The program left processes running, which warpsweep ended.")
    if outcome.omitted_bytes:
        record.notes.append("The log lacks the middle of the output, so a pattern that is added later cannot see that.")
    _refuse_failure(run, finished)
    record.evidence += {seen.model_dump_json(): seen for copy in copies for seen in copy.evidence}.values()
    record.evidence += finished.evidence
    record.references += copies[0].references
    refuse_contradictions(record.evidence)
    if record.kind in MEASURED_KINDS:
        _add_measurements(run, finished)


def _refuse_failure(run: RunContext, finished: Finished) -> None:
    for number, copy in enumerate(finished.reported):
        if copy.status:
            raise_reported_status(copy, run.log(number))
    if failure := finished.outcome.failure:
        around = f", or {run.record.kind} around it," if run.record.is_profiled else ""
        raise failed(f"{finished.subject}{around} {failure}.", run.log(finished.outcome.failed_launch))
    for number, copy in enumerate(finished.reported):
        if copy.problem:
            raise failed(copy.problem, run.log(number))


def record_cause(run: RunContext, ended: EndedError, failed_copy: int) -> None:
    """Later, a long log lacks its middle, and the first copy's log is replaced by that of the one that failed."""
    copies = list(dict.fromkeys([failed_copy, *range(run.record.process.copies)]))[:MOST_LOGS]
    logs = (whole_output(run.log(copy), overflow_file(run, copy)) for copy in copies)
    found = find_cause(ended.status, reason := str(ended), logs)
    run.record.cause = found.cause
    if run.record.process.ranks and found.cause and found.log:
        # A rank that takes long to clean up ends after those that have lost it.
        rank, ended.log = copies[found.log], run.log(copies[found.log])
        if found.is_peer_lost and reason.startswith("Rank "):
            ended.args = (f"Rank {rank} failed, and then rank {reason.removeprefix('Rank ')}",)
        elif not reason.startswith(f"Rank {rank} "):
            ended.args = (f"{reason} The error is in the log of rank {rank}.",)


def _add_measurements(run: RunContext, finished: Finished) -> None:
    record, program, outcome = run.record, run.task.program, finished.outcome
    wrapped_s = [copy.wrapped_s for copy in finished.reported if copy.wrapped_s and program.is_workload]
    each = () if wrapped_s else tuple(outcome.each_wall_s)
    wall = Measurement(
        metric=WALL_TIME, value=max(wrapped_s, default=outcome.wall_s), unit="s", better="lower", each=each
    )
    reported = [list(copy.metrics.values()) for copy in finished.reported]
    try:
        record.measurements = [wall, *joined(reported, of_all=not record.process.ranks)]
    except ValueError as error:
        raise failed(str(error)) from None
    if any(copy.has_series for copy in finished.reported):
        store_file(run, JSON_LINES, [mask_output(copy.raw) or b"\n" for copy in finished.reported])
    if program.reader:
        reader.read_into(
            record, program.reader, [_whole_log(run, copy) for copy in range(record.process.copies)], run.folder
        )
    for copy in range(record.process.copies) if run.task.goal.patterns else ():
        output = readable(whole_output(run.log(copy), overflow_file(run, copy)))
        for pattern in dict.fromkeys(run.task.goal.patterns):
            record.matches.setdefault(pattern, []).append(match_last(pattern, output))


def _whole_log(run: RunContext, copy: int) -> Path:
    log, overflow = run.log(copy), overflow_file(run, copy)
    if not overflow.exists():
        return log
    whole = overflow.with_suffix(".whole")
    run.cleanup.callback(whole.unlink, missing_ok=True)
    whole.write_bytes(whole_output(log, overflow))
    return whole


def note_unchecked_budget(record: Run, task: Task) -> None:
    budget = task.program.values.get("gpu_memory", "")
    if budget.isdecimal() and not task.mps and not any(seen.label.startswith("gpu_memory") for seen in record.evidence):
        detail = "Only MPS can hold a program to it, and the program has not said that it keeps to it."
        record.evidence.append(
            Evidence(label=f"gpu_memory: {format_size(int(budget))}", verdict="unverified", detail=detail)
        )
