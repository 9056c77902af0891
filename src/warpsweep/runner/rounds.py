"""Orders a job's runs: shuffled rounds, so that drift falls on all points alike, and then the traces."""

import random
import sys

from warpsweep.model.job import JobResult, Progress
from warpsweep.model.run import RunKind
from warpsweep.runner.clock import OutOfTimeError
from warpsweep.runner.context import JobContext
from warpsweep.runner.point import PointRunner
from warpsweep.runner.stopping import settle
from warpsweep.store.files import save

# A run starts only if it would still fit when it took this much longer than the longest so far.
_SLOWER = 1.25
_NO_WARM_UP = "This job had no time for a warm-up before the run."


class Rounds:
    def __init__(self, bench: JobContext) -> None:
        self._bench = bench
        self._folder = bench.results.job(bench.spec.id)
        self._runners = [PointRunner(bench, task) for task in bench.spec.tasks]
        self._warmed: set[str] = set()
        self._runs_done = 0
        self._last: PointRunner | None = None

    def measure(self) -> JobResult:
        try:
            self._timed_rounds()
            for runner in self._first_things_first(self._runners):
                self._profile(runner)
        except OutOfTimeError:
            return self._receipt(JobResult(ended="out of time"))
        finally:
            self._hand_over(None)
        self._say(None)
        return self._receipt(JobResult(ended="done"))

    def _receipt(self, receipt: JobResult) -> JobResult:
        receipt.last_runs = {one.task.series: one.history.runs[-1].name for one in self._runners if one.history.runs}
        return receipt

    def _first_things_first(self, runners: list[PointRunner]) -> list[PointRunner]:
        first = self._bench.spec.starts_with if self._bench.clock.is_fresh else None
        return sorted(runners, key=lambda runner: runner.task.series != first)

    def _timed_rounds(self) -> None:
        shuffler = random.Random(self._bench.spec.id)
        while unfinished := self._unfinished(self._runners):
            # Points that are behind catch up first, so a round that was cut short is finished before the next.
            levels = [self._level(runner) for runner in unfinished]
            lowest = min(levels)
            members = [runner for runner, level in zip(unfinished, levels, strict=True) if level == lowest]
            # A baseline runs in every round of a point that is compared with it, however many runs it has.
            needed = {series for runner in members for series in runner.task.baselines}
            taken = needed | {runner.task.series for runner in members}
            members = [runner for runner in self._runners if runner.task.series in taken]
            shuffler.shuffle(members)
            for runner in self._first_things_first(members):
                if runner.task.service:
                    self._take_all_turns(runner)
                else:
                    self._take_turn(runner, lowest + 1, is_needed=runner.task.series in needed)

    def _unfinished(self, runners: list[PointRunner]) -> list[PointRunner]:
        settle(runners)
        return [runner for runner in runners if (work := runner.work).check or work.timed]

    def _take_all_turns(self, runner: PointRunner) -> None:
        """A server stays warm for its point's life, and no other point may share the GPU with it."""
        while self._unfinished([runner]):
            self._take_turn(runner, None)
        self._profile(runner)

    def _profile(self, runner: PointRunner) -> None:
        for profiler in runner.work.profilers:
            self._run(runner, profiler)

    def _hand_over(self, runner: PointRunner | None) -> None:
        if self._last and self._last is not runner:
            self._last.step_aside()
        self._last = runner

    def _level(self, runner: PointRunner) -> int:
        invocation = self._bench.spec.invocation
        return sum(
            run.kind == "timed" and (run.status == "ok" or run.invocation == invocation) for run in runner.history.runs
        )

    def _take_turn(self, runner: PointRunner, round_number: int | None, *, is_needed: bool = False) -> None:
        def wants_a_run() -> bool:
            return bool(runner.work.timed) or (is_needed and runner.can_go_on)

        if runner.work.check:
            self._run(runner, "check")
        note = None
        # A service that has been ended starts cold.
        if runner.task.series not in self._warmed or (runner.task.service and not runner.has_company):
            warm_ups = self._warm_ups_for(runner)
            note = _NO_WARM_UP if warm_ups < runner.task.warmup else None
            for left in range(warm_ups, 0, -1):
                if wants_a_run():
                    self._run(runner, "warmup", runs_to_fit=left + 1)
            self._warmed.add(runner.task.series)
        if runner.task.service and runner.task.warmup and not (note or runner.has_company):
            return  # The warm-up has failed, and taken the service with it.
        if wants_a_run():
            self._run(runner, "timed", round_number, note)

    def _warm_ups_for(self, runner: PointRunner) -> int:
        """Each job warms a point up anew, unless that would leave no job the time for a run."""
        warm_ups, longest_s = runner.task.warmup, runner.history.longest_run_s() or 0
        was_warmed = any(run.invocation == self._bench.spec.invocation for run in runner.history.good("warmup"))
        fits = (warm_ups + 1) * longest_s * _SLOWER <= self._bench.clock.total_s
        return 0 if was_warmed and (self._bench.spec.is_short_of_time or not fits) else warm_ups

    def _run(
        self,
        runner: PointRunner,
        kind: RunKind,
        round_number: int | None = None,
        note: str | None = None,
        runs_to_fit: int = 1,
    ) -> None:
        bench = self._bench
        if bench.spec.request is None and not bench.spec.snakemake_is_alive():
            sys.exit("Stopped, since the Snakemake that started this job has gone.")
        self._say(runner)
        needed_s = runs_to_fit * (runner.history.longest_run_s() or 0) * _SLOWER
        if not bench.clock.is_fresh and needed_s >= bench.clock.left_s:
            raise OutOfTimeError
        self._hand_over(runner)
        runner.run(kind, round_number, note)
        bench.clock.is_fresh = False
        self._runs_done += 1

    def _say(self, runner: PointRunner | None) -> None:
        progress = Progress(runs_done=self._runs_done)
        if runner:
            progress.series, progress.label = runner.task.series, runner.task.label
        save(self._folder.progress, progress, durable=False)
