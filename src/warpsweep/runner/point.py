"""Carries out single runs of one point, and saves each as it ends."""

import shutil
from contextlib import ExitStack
from dataclasses import replace

from warpsweep.metrics.infeasible import note_if_infeasible
from warpsweep.model.job import Task
from warpsweep.model.point import Adaptive
from warpsweep.model.profile import NO_PROFILE, Profile
from warpsweep.model.run import (
    READING_VERSION,
    TIMED_KINDS,
    Attempt,
    Event,
    Process,
    Run,
    RunKind,
    StopRecord,
    new_record_name,
)
from warpsweep.runner.context import JobContext, PointContext, RunContext
from warpsweep.runner.environment.fingerprint import take_fingerprint
from warpsweep.runner.environment.preparation import prepare_point
from warpsweep.runner.errors import PAUSED, EndedError, RepeatError, refuse_contradictions
from warpsweep.runner.launch.script import script_for
from warpsweep.runner.observers.inputs import refuse_changed_files
from warpsweep.runner.observers.registry import observers_for
from warpsweep.runner.run import carry_out
from warpsweep.store.history import History, Work

_TRIES = 3


class PointRunner:
    def __init__(self, job: JobContext, task: Task) -> None:
        self._job = job
        self.task = task
        self.history = History(job.results, task.series, task.goal)
        self._observers = observers_for(task)
        self._prepared: PointContext | None = None
        # The point as its observers have last left it, also where one of them could not start.
        self._observed: PointContext | None = None
        self.is_started = False
        self._to_stop = ExitStack()
        self._has_stored_script = False

    @property
    def work(self) -> Work:
        return self.history.work_left(self._job.spec.invocation, self.task.held_profilers)

    @property
    def can_go_on(self) -> bool:
        return not self.history.has_given_up(self._job.spec.invocation)

    @property
    def service_key(self) -> str | None:
        return self.task.service.key if self.task.service else None

    @property
    def has_service(self) -> bool:
        """Whether its service is running, which another point may have started."""
        return self.is_started or self._job.services.has(self.service_key)

    def end_repeats(self, goal: Adaptive, reached: float | None) -> None:
        name = new_record_name("stop", self.history.next_sequence)
        self.history.add(StopRecord(name=name, goal=goal, reached=reached))

    def run(self, kind: RunKind, round_number: int | None = None, note: str | None = None) -> None:
        self._job.results.make_series_folder(self.task.series)
        for tries_left in reversed(range(_TRIES)):
            attempt: Run | Event = (run := self._new_run(kind, round_number, note))
            try:
                self._carry_out(run)
            except EndedError as ended:
                attempt = self._ended_early(run, ended)
                # A new service would need a new warm-up.
                is_cold = self.task.service and self.task.warmup and kind in TIMED_KINDS and not self.has_service
                if isinstance(ended, RepeatError) and tries_left and not is_cold:
                    for copy in range(run.process.copies):
                        self._job.results.log_path(self.task.series, run, copy).unlink(missing_ok=True)
                    continue
            self._add_script(attempt)
            attempt.spent_s = self._job.clock.take_spent_s()
            self.history.add(attempt)
            return

    def stop_observers(self) -> None:
        """Ends the point's service and its MPS daemon. Its next run starts them again."""
        self.is_started = False
        self._to_stop.close()

    def _new_run(self, kind: RunKind, round_number: int | None, note: str | None) -> Run:
        spec, task = self._job.spec, self.task
        return Run(
            name=new_record_name(kind, self.history.next_sequence),
            kind=kind,
            status="ok",
            invocation=spec.invocation,
            job=spec.id,
            round=round_number,
            reading_version=READING_VERSION,
            conditions=task.conditions,
            process=Process(clients=task.program.clients, ranks=task.hardware.ranks),
            notes=[note] if note else [],
            profile=Profile(options=task.goal.profiling_for(kind)) if kind in task.goal.profilers else NO_PROFILE,
        )

    def _carry_out(self, run: Run) -> None:
        refuse_changed_files(self.task, "since the plan was made")
        point = self._prepared = self._prepared or prepare_point(self._job, self.task)
        run.fingerprint, run.evidence = point.fingerprint, list(point.devices.evidence)
        run.references = list(point.references)
        refuse_contradictions(run.evidence)
        # Keeping it may slow a client that prints much, so without patterns that waits until a run has failed.
        has_failed = any(earlier.status == "failed" for earlier in self.history.runs[-1:])
        keeps_whole_output = self.task.reads_output or bool(run.process.ranks) or has_failed
        carry_out(RunContext(self._with_observers(point), run, keeps_whole_output), self._observers)

    def _with_observers(self, prepared: PointContext) -> PointContext:
        if self._observed and self.is_started:
            return self._observed
        point = self._observed = replace(prepared, variables=dict(prepared.variables), values=dict(prepared.values))
        for observer in self._observers:
            self._to_stop.callback(observer.stop)
            with self._job.clock.spending("service" if self.task.service or self.task.mps else "harness"):
                observer.start(point)
        self.is_started = True
        return point

    def _add_script(self, attempt: Attempt) -> None:
        if self._has_stored_script or self._observed is None:
            return
        try:
            attempt.process.script = script_for(self._observed)
        except Exception as error:  # noqa: BLE001 - the script is only shown, so the measurement is good without it
            print(f"{self.task.label}: no script for the report could be made: {error!r}", flush=True)
        self._has_stored_script = bool(attempt.process.script)

    def _ended_early(self, run: Run, ended: EndedError) -> Run | Event:
        run.status, run.reason = ended.status, str(ended)
        run.fingerprint = run.fingerprint or take_fingerprint(self._job.spec, [], None)
        log = self._job.results.log_path(self.task.series, run)
        if ended.log and ended.log.exists() and ended.log != log:
            shutil.copyfile(ended.log, log)
        note_if_infeasible(run, log)
        has_run = self.is_started and ended.status != "pending"
        # A server may still be working for a client that was ended.
        if run.reason != PAUSED:
            self.stop_observers()
            self._job.services.end_unless(None)
        return run if has_run else Event(**{name: getattr(run, name) for name in Attempt.model_fields})
