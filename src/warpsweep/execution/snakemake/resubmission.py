"""Submits another job for a batch of points when the last one ends with work left."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from warpsweep.execution.slurm.submit import NOT_SUBMITTED
from warpsweep.execution.slurm.watchdog import FORGOTTEN, HELD, REFUSED
from warpsweep.metrics.infeasible import note_if_infeasible
from warpsweep.model.job import JobResult, JobSpec, Progress, SearchSpec, Task
from warpsweep.model.run import Event, Status, new_record_name
from warpsweep.planning.packing import Batch
from warpsweep.store.files import load
from warpsweep.store.folder import Results
from warpsweep.store.history import History
from warpsweep.store.job_folder import JobFolder
from warpsweep.tuning.search import SearchState
from warpsweep.tuning.states import states_of

# Jobs in a row that may end without finishing a run before their points are left for the next invocation.
MAX_JOBS_WITHOUT_PROGRESS = 3
_WHAT_HAPPENED = {
    "CANCELLED": "was cancelled",
    "TIMEOUT": "reached its time limit",
    "PREEMPTED": "was preempted",
    "NODE_FAIL": "lost its node",
    "OUT_OF_MEMORY": "ran out of memory",
    "COMPLETED": "ended",
    FORGOTTEN: "is no longer known to Slurm",
    HELD: "could not be launched on its node",
    NOT_SUBMITTED: "could not be submitted",
}


def _cause(result: JobResult, log_end: str) -> str:
    """Without cgroups, Slurm reports its own memory kill as a cancelled or failed job, and says why in the log."""
    was_killed = result.slurm_state in ("CANCELLED", "FAILED") and re.search(r"(?i)exceeded \w* ?memory limit", log_end)
    return "OUT_OF_MEMORY" if was_killed else result.slurm_state


@dataclass
class Resubmitter:
    results: Results
    batch: Batch
    specs: list[JobSpec]
    tell: Callable[[str], None]
    has_ended: bool = False
    _jobs_without_progress: int = 0
    _work_left: int | None = None

    @property
    def planned_runs(self) -> int:
        return sum(member.runs for member in self.batch.members)

    def write_spec(self) -> None:
        self.results.job(self.specs[-1].id).write_spec(self.specs[-1])

    def resubmit_if_needed(self, latency_wait_s: float) -> None:
        """Call once the last job has its result. Adds another job, or sets `has_ended`."""
        spec = self.specs[-1]
        folder = self.results.job(spec.id)
        result = load(folder.result, JobResult)
        folder.remove_secrets()
        self._wait_until_visible(result, latency_wait_s)
        if result.ended == "done":
            self.has_ended = True
            return
        in_flight = (folder.read_progress() or Progress()).series
        log_end = folder.log_end()
        state = _cause(result, log_end)
        if state == "OUT_OF_MEMORY":
            for task in (task for task in (*spec.tasks, *self._tried(spec)) if task.series == in_flight):
                self._record(task, "failed", "Slurm ended the job for using too much memory. Raise 'memory'.", log_end)
        left, searches = self._unfinished(spec), self._unfinished_searches(spec)
        description = self._describe(folder, result, state, log_end)
        # A cancelled job is not submitted again. A request that Slurm refuses would be refused again.
        is_final = not spec.adopts and (state in ("CANCELLED", NOT_SUBMITTED) or state.startswith(REFUSED))
        if (left or searches) and (is_final or self._jobs_without_progress >= MAX_JOBS_WITHOUT_PROGRESS):
            description += "" if is_final else f" {MAX_JOBS_WITHOUT_PROGRESS} jobs in a row finished no run."
            for task in left:
                self._record(task, "pending", f"{description} Run again to go on.", log_end)
            left, searches = [], []
        if result.ended == "cut off" and not spec.adopts:
            self.tell(description + (" Its work goes on in a new job." if left or searches else ""))
        self.has_ended = not (left or searches)
        if not self.has_ended:
            changes = {
                "id": f"{self.specs[0].id}.{len(self.specs) + 1}",
                "tasks": left,
                "searches": searches,
                "adopts": None,
                "starts_with": in_flight,
                "is_short_of_time": spec.is_short_of_time
                or (result.ended == "out of time" and self._jobs_without_progress > 0),
                # The whole time, in case a shortened request was too short.
                "request": self.batch.members[0].request,
            }
            self.specs.append(spec.model_copy(update=changes))
            self.write_spec()

    def _unfinished(self, spec: JobSpec) -> list[Task]:
        work = [
            len(History(self.results, task.series, task.goal).work_left(spec.invocation, task.held_profilers))
            for task in spec.tasks
        ]
        planned = sum(member.work for member in self.batch.members if not member.search)
        before, self._work_left = planned if self._work_left is None else self._work_left, sum(work)
        has_progressed = self._work_left < before or spec.adopts or self._has_searched(spec)
        self._jobs_without_progress = 0 if has_progressed else self._jobs_without_progress + 1
        left = {
            series
            for task, runs in zip(spec.tasks, work, strict=True)
            if runs
            for series in (task.series, *task.baselines)
        }
        return [task for task in spec.tasks if task.series in left]

    def _state_of(self, search: SearchSpec) -> SearchState:
        return states_of(self.results, search.sweep)[0]

    def _unfinished_searches(self, spec: JobSpec) -> list[SearchSpec]:
        return [search for search in spec.searches if self._state_of(search).has_work]

    def _tried(self, spec: JobSpec) -> list[Task]:
        """For each point of its searches, enough of a task to find its records and to add one."""
        return [
            search.example_tasks[0].model_copy(update={"series": trial.point.series, "goal": trial.point.goal})
            for search in spec.searches
            for trial in self._state_of(search).trials.values()
        ]

    def _has_searched(self, spec: JobSpec) -> bool:
        histories = (History(self.results, task.series, task.goal) for task in self._tried(spec))
        return any(run.job == spec.id and run.kind != "warmup" for history in histories for run in history.attempts)

    def _describe(self, folder: JobFolder, result: JobResult, state: str, log_end: str) -> str:
        job = (
            "A job"
            if state == NOT_SUBMITTED or not folder.slurm_id.exists()
            else f"Slurm job {folder.slurm_id.read_text()}"
        )
        if result.ended == "out of time":
            return f"{job} ran out of time."
        if state.startswith(REFUSED):
            return f"{job} could never have started {state.removeprefix(REFUSED).strip()}, and was cancelled."
        description = f"{job} {_WHAT_HAPPENED.get(state, f'ended as {state}')}"
        is_unexplained = log_end and state in ("FAILED", NOT_SUBMITTED)
        return f"{description}: {log_end.splitlines()[-1].rstrip('.')}." if is_unexplained else f"{description}."

    def _record(self, task: Task, status: Status, reason: str, log_end: str) -> None:
        spec, history = self.specs[-1], History(self.results, task.series, task.goal)
        event = Event(
            name=new_record_name("event", history.next_sequence),
            status=status,
            reason=reason,
            invocation=spec.invocation,
            job=spec.id,
            conditions=task.conditions,
        )
        if log_end:
            self.results.make_series_folder(task.series)
            self.results.log_path(task.series, event).write_text(log_end)
        note_if_infeasible(event, self.results.log_path(task.series, event))
        history.add(event)

    def _wait_until_visible(self, result: JobResult, patience_s: float) -> None:
        """A shared file system may show a job's result before the end of its journal."""
        give_up_at = time.monotonic() + patience_s
        while True:
            self.results.refresh()
            if all(self.results.bytes_read_of(name) >= size for name, size in result.journal_sizes.items()):
                return
            if time.monotonic() > give_up_at:
                job = self.specs[-1].id
                self.tell(f"Some runs of job {job} do not show here yet. `warpsweep report` will add them.")
                return
            time.sleep(0.5)
