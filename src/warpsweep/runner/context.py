"""What a job's points share, what a point's runs share, and what one run consists of."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from warpsweep.model.job import JobSpec, Task
from warpsweep.model.machine import Fingerprint
from warpsweep.model.measurement import Reference
from warpsweep.model.run import MEASURED_KINDS, Run
from warpsweep.provenance.builds import BuildRecord
from warpsweep.provenance.tracking import Tracker
from warpsweep.provenance.watching.listener import Listener
from warpsweep.provenance.watching.preloaded import Imported
from warpsweep.runner.clock import JobClock, OutOfTimeError
from warpsweep.runner.environment.builder import Builder
from warpsweep.runner.environment.devices import Devices
from warpsweep.runner.errors import PAUSED, EndedError, RepeatError, failed
from warpsweep.runner.preload.pool import Parents
from warpsweep.runner.process.running_service import KeptService
from warpsweep.runner.process.supervisor import Launch, Outcome, Supervisor
from warpsweep.store.folder import Results
from warpsweep.units import format_time

# Checking an answer or tracing takes longer than the run itself.
_EXTRA_RUN_FACTOR = 2
_EXTRA_RUN_S = 60


@dataclass(frozen=True)
class JobContext:
    spec: JobSpec
    results: Results
    supervisor: Supervisor
    builder: Builder
    tracker: Tracker
    clock: JobClock
    scratch: Path
    parents: Parents
    services: KeptService = field(default_factory=KeptService)


@dataclass
class PointContext:
    """A point that is ready to run. An observer's `start` may add to `variables` and `values`."""

    job: JobContext
    task: Task
    variables: dict[str, str]
    # For the placeholders.
    values: dict[str, str]
    devices: Devices
    fingerprint: Fingerprint
    # What `cache` acts on.
    files: Sequence[str]
    references: Sequence[Reference]
    build: BuildRecord | None = None
    # Under `cache: cold`, the data files that its runs were seen to read.
    data_read: set[str] = field(default_factory=set)
    # Asked while a program runs, which is ended once this is false.
    may_go_on: Callable[[], bool] = lambda: True


@dataclass
class RunContext:
    point: PointContext
    record: Run
    # Whether the middle of an output that is too long for its log is kept until the run is over.
    keeps_whole_output: bool = False
    # For each client: the config's `before`, and the program. An observer's `prepare` may replace them.
    befores: list[Launch] = field(default_factory=list)
    programs: list[Launch] = field(default_factory=list)
    # What watches the program, in the run that records its files.
    listener: Listener | None = None
    # What the parent of each forked client has imported.
    imported: list[Imported] = field(default_factory=list)
    # Closed when the run is over, however it ends.
    cleanup: ExitStack = field(default_factory=ExitStack)

    @property
    def task(self) -> Task:
        return self.point.task

    @property
    def job(self) -> JobContext:
        return self.point.job

    @cached_property
    def folder(self) -> Path:
        return self.job.results.run_dir(self.task.series, self.record.name)

    def log(self, copy: int = 0) -> Path:
        return self.job.results.log_path(self.task.series, self.record, copy)

    def timeout_s(self, at_least_s: float = 0) -> float:
        timeout_s = max(self.task.conditions.timeout_s, at_least_s)
        is_extra = self.record.kind not in MEASURED_KINDS
        return _EXTRA_RUN_FACTOR * timeout_s + _EXTRA_RUN_S if is_extra else timeout_s

    def supervise(self, launches: Sequence[Launch], at_least_s: float = 0) -> Outcome:
        limit_s = min(self.timeout_s(at_least_s), self.job.clock.left_s)
        outcome = self.job.supervisor.run_together(launches, limit_s, self.point.may_go_on)
        if outcome.was_paused:
            raise RepeatError(PAUSED)
        return outcome

    def refuse_timeout(self, outcome: Outcome, at_least_s: float = 0, detail: str = "") -> None:
        if (limit_s := outcome.timed_out_after_s) is None:
            return
        if limit_s == self.timeout_s(at_least_s):
            raise EndedError("timeout", f"No end within the timeout of {format_time(limit_s)}. {detail}".strip())
        if not self.job.clock.is_fresh:
            raise OutOfTimeError
        raise EndedError(
            "timeout",
            f"No end within the {format_time(round(limit_s))} that a whole job has. "
            f"Raise 'timeout' or 'job_time', or use a partition with a longer limit. {detail}".strip(),
        )

    def run_untimed(self, what: str, launch: Launch, at_least_s: float = 0) -> str:
        """Returns its output, which stays in the run's log only if it fails: patterns must not see it."""
        log = self.log()
        outcome = self.supervise([replace(launch, log=log)], at_least_s)
        self.refuse_timeout(outcome, at_least_s)
        if outcome.failure:
            raise failed(f"{what} {outcome.failure}.")
        output = log.read_text(errors="replace") if log.exists() else ""
        log.unlink(missing_ok=True)
        return output
