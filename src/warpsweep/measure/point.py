"""Carries out single runs of one point, and saves each as it ends."""

import shutil
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from warpsweep import templates
from warpsweep.errors import InputError, describe_os_error
from warpsweep.formats.nsys import read_trace
from warpsweep.formats.output import last_match
from warpsweep.hardware.gpus import read_inventory
from warpsweep.hardware.selection import UnavailableError
from warpsweep.measure import devices, environment, nsys, pagecache
from warpsweep.measure.clock import JobClock, OutOfTimeError
from warpsweep.measure.fingerprint import take_fingerprint
from warpsweep.measure.process import Outcome, Supervisor
from warpsweep.measure.reported import read_reported
from warpsweep.measure.workshop import PreparationError, Workshop
from warpsweep.store.folder import Results
from warpsweep.store.identity import identify
from warpsweep.store.jobs import JobSpec, Step, Task
from warpsweep.store.records import WALL_TIME, Fingerprint, Metric, Run, RunKind, Status, new_run_name
from warpsweep.store.state import History, Work, read_log
from warpsweep.units import format_time

# Checking an answer or tracing takes longer than the run itself.
_EXTRA_RUN_FACTOR = 2
_EXTRA_RUN_S = 60
_TRIES_WHEN_PAUSED = 3
_PAUSED = "The job was suspended during each try of a run, so none could be timed."


@dataclass(frozen=True)
class Bench:
    """What all points of a job share."""

    spec: JobSpec
    results: Results
    supervisor: Supervisor
    workshop: Workshop
    clock: JobClock
    scratch: Path


class _EndedError(Exception):
    """Ends a run early, with this status."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclass(frozen=True)
class _Ready:
    variables: dict[str, str]
    values: dict[str, str]
    devices: devices.Devices
    fingerprint: Fingerprint


class PointRunner:
    def __init__(self, bench: Bench, task: Task) -> None:
        self._bench = bench
        self.task = task
        self.history = History(bench.results, task.series, task.goal)
        self._ready: _Ready | None = None

    @property
    def work(self) -> Work:
        return self.history.work_left(self._bench.spec.invocation, self.task.held_profilers)

    def run(self, kind: RunKind, round_number: int | None = None, note: str | None = None) -> None:
        for tries_left in reversed(range(_TRIES_WHEN_PAUSED)):
            run = self._attempt(kind, round_number, note)
            if run.reason != _PAUSED or not tries_left:
                self.history.add(run)
                return
            self._log(run).unlink(missing_ok=True)

    def _attempt(self, kind: RunKind, round_number: int | None, note: str | None) -> Run:
        bench, series = self._bench, self.task.series
        run = Run(
            name=new_run_name(kind, self.history.next_sequence),
            kind=kind,
            status="ok",
            invocation=bench.spec.invocation,
            job=bench.spec.id,
            round=round_number,
            conditions=self.task.conditions,
            notes=[note] if note else [],
        )
        run_dir = bench.results.run_dir(series, run.name)
        try:
            self._refuse_changed_files("since the plan was made")
            ready = self._ready = self._ready or self._prepare(run)
            run.fingerprint, run.evidence = ready.fingerprint, list(ready.devices.evidence)
            _refuse_contradictions(run)
            run_dir.mkdir()
            self._carry_out(run, ready, run_dir)
        except _EndedError as ended:
            run.status, run.reason = ended.status, str(ended)
            if ended.status == "pending" or self._ready is None:
                run.kind = "event"
        finally:
            with suppress(OSError):  # It stays if the program has put files there.
                run_dir.rmdir()
        return run

    def _changed_file(self) -> str | None:
        try:
            watched = self.task.watched
            return next(
                (one.path for one in watched if identify(one.path, by_content=one.by_content) != one.identity), None
            )
        except OSError as error:
            raise _EndedError("failed", f"Cannot read {describe_os_error(error)}.") from None

    def _refuse_changed_files(self, when: str) -> None:
        if changed := self._changed_file():
            raise _EndedError("pending", f"{changed} has changed {when}. Run again to measure what it is now.")

    def _prepare(self, run: Run) -> _Ready:
        bench, task = self._bench, self.task
        values = task.values | {templates.PYTHON: sys.executable}
        run.fingerprint = take_fingerprint(bench.spec, [], None)
        try:
            variables = dict(bench.workshop.environment_for(task))
            if task.hardware.cpus:
                variables |= dict.fromkeys(environment.THREAD_VARIABLES, str(task.hardware.cpus))
            variables |= environment.of_axes(task.values)
            assigned = devices.assign(task.hardware, read_inventory(), variables, under_slurm=bool(bench.spec.request))
            variables |= assigned.environment
            if task.build:
                values[templates.BUILD_DIR] = str(bench.workshop.build_dir_for(task.build, variables, assigned.gpus))
        except UnavailableError as error:
            raise _EndedError("skipped", str(error)) from None
        except PreparationError as error:
            if error.log and error.log.exists():
                shutil.copyfile(error.log, self._log(run))
            raise _EndedError("failed", str(error)) from None
        return _Ready(variables, values, assigned, take_fingerprint(bench.spec, assigned.gpus, assigned.cpus))

    def _log(self, run: Run) -> Path:
        return self._bench.results.log_file(self.task.series, run.name)

    def _carry_out(self, run: Run, ready: _Ready, run_dir: Path) -> None:
        bench, task = self._bench, self.task
        values = ready.values | {templates.RUN_DIR: str(run_dir)}
        cwd = str(Path(templates.fill(task.workdir, values)).expanduser()) if task.workdir else None
        reported_file = bench.scratch / "metrics.jsonl"
        shared = ready.variables | {"WARPSWEEP_RUN_DIR": str(run_dir), "WARPSWEEP_RUN_KIND": run.kind}
        words, shell_variables = environment.launch(task.program, values)
        variables = shared | shell_variables | {"WARPSWEEP_METRICS": str(reported_file)}
        run.command = words
        tracer = None
        if run.kind == "nsys":
            tracer = nsys.find_nsys(variables, environment.of_axes(task.values))
            if tracer is None:
                raise _EndedError("skipped", nsys.NOT_FOUND)
            words, variables = tracer.profiling(words, run_dir, bench.scratch), tracer.variables
        if task.before:
            self._run_before(run, task.before, values, shared, cwd)
        if task.cache:
            try:
                run.evidence.append(pagecache.prepare(task.cache, task.files))
            except OSError as error:
                raise _EndedError(
                    "failed", f"Cannot make the files {task.cache}: {describe_os_error(error)}."
                ) from None
            _refuse_contradictions(run)

        reported_file.unlink(missing_ok=True)
        with devices.bound_to(ready.devices.cpus):
            outcome = self._supervise(run, words, variables, cwd)
        self._refuse_changed_files("while the program ran")
        self._judge(run, outcome, reported_file, "nsys, or the program," if tracer else "The program")
        if tracer:
            self._read_trace(run, tracer, run_dir)

    def _run_before(
        self, run: Run, step: Step, values: dict[str, str], shared: dict[str, str], cwd: str | None
    ) -> None:
        words, shell_variables = environment.launch(step, values)
        outcome = self._supervise(run, words, shared | shell_variables, cwd)
        if outcome.failure:
            raise _EndedError("failed", f"'before' {outcome.failure}.")
        if changed := self._changed_file():
            raise _EndedError("failed", f"'before' changes {changed}, so it cannot be one of the point's inputs.")
        # Patterns must see the program's output alone.
        self._log(run).unlink(missing_ok=True)

    def _supervise(self, run: Run, words: list[str], variables: dict[str, str], cwd: str | None) -> Outcome:
        bench, timeout_s = self._bench, self.task.conditions.timeout_s
        if run.kind in ("check", "nsys"):
            timeout_s = _EXTRA_RUN_FACTOR * timeout_s + _EXTRA_RUN_S
        limit_s = min(timeout_s, bench.clock.left_s)
        outcome = bench.supervisor.run(words, variables, self._log(run), limit_s, cwd)
        if outcome.was_paused:
            raise _EndedError("pending", _PAUSED)
        if not outcome.timed_out:
            return outcome
        if limit_s == timeout_s:
            raise _EndedError("timeout", f"No end within the timeout of {format_time(timeout_s)}.")
        if not bench.clock.is_fresh:
            raise OutOfTimeError
        raise _EndedError(
            "timeout",
            f"No end within the {format_time(round(limit_s))} that a whole job has. "
            "Raise 'timeout' or 'job_time', or use a partition with a longer limit.",
        )

    def _judge(self, run: Run, outcome: Outcome, reported_file: Path, subject: str) -> None:
        reported = read_reported(reported_file)
        run.exit_code = None if outcome.start_error else outcome.exit_code
        run.notes += reported.notes if run.kind != "nsys" else []
        if outcome.left_running:
            run.notes.append("The program left processes running, which warpsweep ended.")
        if outcome.omitted_bytes:
            run.notes.append("The log lacks the middle of the output, and patterns cannot see that part.")
        if self.task.cache:
            run.evidence[-1].data["program_read_bytes"] = outcome.disk_read_bytes
        if reported.status:
            raise _EndedError(reported.status.status, reported.status.reason)
        if outcome.failure:
            raise _EndedError("failed", f"{subject} {outcome.failure}.")
        if reported.problem:
            raise _EndedError("failed", reported.problem)
        if run.kind in ("warmup", "timed"):
            run.metrics = {WALL_TIME: Metric(value=outcome.wall_s, unit="s", better="lower")} | reported.metrics
            output = read_log(self._bench.results, self.task.series, run) if self.task.goal.patterns else ""
            run.matches = {pattern: last_match(pattern, output) for _, pattern in self.task.goal.patterns}

    def _read_trace(self, run: Run, tracer: nsys.Nsys, run_dir: Path) -> None:
        bench = self._bench
        if problem := nsys.why_no_report(run_dir):
            raise _EndedError("failed", problem)
        export, log = bench.scratch / "trace.sqlite", bench.scratch / "export.log"
        try:
            limit_s = min(self.task.conditions.timeout_s + _EXTRA_RUN_S, bench.clock.left_s)
            outcome = bench.supervisor.run(tracer.exporting(run_dir, export), tracer.variables, log, limit_s)
            if outcome.failure:
                if log.exists():
                    shutil.copyfile(log, self._log(run))
                raise _EndedError("failed", f"nsys export {outcome.failure}.")
            trace = read_trace(export)
        except InputError as error:
            raise _EndedError("failed", str(error)) from None
        finally:
            export.unlink(missing_ok=True)
            log.unlink(missing_ok=True)
        run.kernels, run.metrics = trace.kernels, nsys.metrics_of(trace)
        if tracer.has_leaked(trace):
            (run_dir / nsys.TRACE_FILE).chmod(0o600)
            run.notes.append(nsys.LEAK_WARNING)


def _refuse_contradictions(run: Run) -> None:
    for evidence in run.evidence:
        if evidence.verdict == "contradicted":
            raise _EndedError("invalid", evidence.detail)
