"""Orders a job's runs: shuffled rounds, so that drift falls on all points alike, and then the traces."""

import random
import sys
import time
from collections.abc import Sequence
from itertools import zip_longest

from warpsweep.model.job import Progress, Task
from warpsweep.model.run import RunKind
from warpsweep.runner.clock import OutOfTimeError
from warpsweep.runner.context import JobContext
from warpsweep.runner.environment.parallel_builds import build_ahead
from warpsweep.runner.point import PointRunner
from warpsweep.runner.stopping import end_precise_repeats
from warpsweep.store.files import save

# A run starts only if it would still fit when it took this much longer than the longest so far.
_SLOWER = 1.25
# The points of one service get round numbers of their own, since they are paired with no others.
_ROUNDS_A_SERVICE = 100_000
_PROGRESS_EVERY_S = 0.2
_NO_WARM_UP = "This job had no time for a warm-up before the run."


class Rounds:
    def __init__(self, job: JobContext) -> None:
        self._job = job
        self._folder = job.results.job(job.spec.id)
        self._warmed: set[str] = set()
        self._runs_done = 0
        self._progress_due = 0.0
        self._services_started = 0
        # A point may take part in several steps of a search, and each step's rounds need numbers of their own.
        self._earlier_rounds = self._latest_round = 0
        self._last: PointRunner | None = None

    def measure_tasks(self, tasks: Sequence[Task]) -> None:
        """Raises OutOfTimeError. A service that points share is left running."""
        runners = [PointRunner(self._job, task) for task in tasks]
        self._earlier_rounds = self._latest_round
        try:
            build_ahead(self._job, [runner.task for runner in runners if runner.work])
            self._timed_rounds(runners)
            self._profile(self._interrupted_first(runners))
        finally:
            self._switch_to(None)
            for runner in runners:
                self._job.results.remove_empty_folders(runner.task.series)

    def finish(self) -> None:
        self._save_progress(None)

    def _interrupted_first(self, runners: list[PointRunner]) -> list[PointRunner]:
        first = self._job.spec.starts_with if self._job.clock.is_fresh else None
        return sorted(runners, key=lambda runner: runner.task.series != first)

    def _timed_rounds(self, runners: list[PointRunner], rounds_before: int = 0) -> None:
        shuffler = random.Random(self._job.spec.id)
        while unfinished := self._unfinished(runners):
            # Points that are behind catch up first, so a round that was cut short is finished before the next.
            counts = [self._timed_count(runner) for runner in unfinished]
            lowest = min(counts)
            members = [runner for runner, count in zip(unfinished, counts, strict=True) if count == lowest]
            # A baseline runs in every round of a point that is compared with it, however many runs it has.
            needed = {series for runner in members for series in runner.task.baselines}
            taken = needed | {runner.task.series for runner in members}
            members = [runner for runner in runners if runner.task.series in taken]
            shuffler.shuffle(members)
            for runner in self._interrupted_first(members):
                if runner.task.service and not rounds_before:
                    self._run_with_service(runner, runners)
                else:
                    self._latest_round = max(self._latest_round, number := self._earlier_rounds + lowest + 1)
                    self._run_in_round(runner, rounds_before + number, is_needed=runner.task.series in needed)

    def _unfinished(self, runners: list[PointRunner]) -> list[PointRunner]:
        end_precise_repeats(runners)
        return [runner for runner in runners if (work := runner.work).check or work.timed]

    def _run_with_service(self, runner: PointRunner, runners: list[PointRunner]) -> None:
        """A server stays warm for the points that share it, and no other point may share the GPU with it."""
        key = runner.service_key
        sharing = [other for other in runners if other is runner or (key and other.service_key == key)]
        self._services_started += 1
        if len(sharing) > 1:
            self._timed_rounds(sharing, self._services_started * _ROUNDS_A_SERVICE)
        while self._unfinished([runner]):
            self._run_in_round(runner, None)
        self._profile(sharing)

    def _profile(self, runners: list[PointRunner]) -> None:
        """In rounds too, so that drift falls on all points' traces alike."""
        for profilers in zip_longest(*(runner.work.profilers for runner in runners)):
            for runner, profiler in zip(runners, profilers, strict=True):
                if profiler and profiler in runner.work.profilers:
                    self._run(runner, profiler)

    def _switch_to(self, runner: PointRunner | None) -> None:
        if self._last and self._last is not runner:
            self._last.stop_observers()
        self._last = runner
        if runner:
            self._job.services.end_unless(runner.service_key)

    def _timed_count(self, runner: PointRunner) -> int:
        return len(runner.history.counted) + runner.history.failed_in(self._job.spec.invocation)

    def _run_in_round(self, runner: PointRunner, round_number: int | None, *, is_needed: bool = False) -> None:
        def wants_a_run() -> bool:
            return bool(runner.work.timed) or (is_needed and runner.can_go_on)

        if runner.work.check:
            self._run(runner, "check")
        note = None
        # A service that has been ended starts cold.
        if runner.task.series not in self._warmed or (runner.task.service and not runner.has_service):
            warm_ups = self._warm_ups_for(runner)
            note = _NO_WARM_UP if warm_ups < runner.task.warmup else None
            for left in range(warm_ups, 0, -1):
                if wants_a_run():
                    self._run(runner, "warmup", runs_to_fit=left + 1)
            self._warmed |= {runner.task.series} if runner.task.warmup else set()
        if runner.task.service and runner.task.warmup and not (note or runner.has_service):
            return  # The warm-up has failed, and taken the service with it.
        if wants_a_run():
            self._run(runner, runner.task.goal.kind, round_number, note)

    def _warm_ups_for(self, runner: PointRunner) -> int:
        """Each job warms a point up anew, unless that would leave no job the time for a run."""
        warm_ups, longest_s = runner.task.warmup, runner.history.longest_run_s() or 0
        was_warmed = any(run.invocation == self._job.spec.invocation for run in runner.history.good("warmup"))
        fits = (warm_ups + 1) * longest_s * _SLOWER <= self._job.clock.total_s
        return 0 if was_warmed and (self._job.spec.is_short_of_time or not fits) else warm_ups

    def _run(
        self,
        runner: PointRunner,
        kind: RunKind,
        round_number: int | None = None,
        note: str | None = None,
        runs_to_fit: int = 1,
    ) -> None:
        job = self._job
        if job.spec.request is None and not job.spec.snakemake_is_alive():
            sys.exit("Stopped, since the Snakemake that started this job has gone.")
        longest_s = runner.history.longest_run_s()
        # Saving it before each of many short runs would take a tenth of their time.
        if longest_s is None or time.monotonic() + longest_s >= self._progress_due:
            self._save_progress(runner)
        needed_s = runs_to_fit * (longest_s or 0) * _SLOWER
        if not job.clock.is_fresh and needed_s >= job.clock.left_s:
            raise OutOfTimeError
        self._switch_to(runner)
        runner.run(kind, round_number, note)
        job.clock.is_fresh = False
        self._runs_done += 1

    def _save_progress(self, runner: PointRunner | None) -> None:
        progress = Progress(runs_done=self._runs_done)
        if runner:
            progress.series, progress.label = runner.task.series, runner.task.label
        save(self._folder.progress, progress, durable=False)
        self._progress_due = time.monotonic() + _PROGRESS_EVERY_S
