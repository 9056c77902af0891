"""Starts a point's runs as forks of a process that has imported their modules."""

from dataclasses import replace
from functools import partial
from typing import Any

from warpsweep.model.run import TIMED_KINDS, Run
from warpsweep.runner.context import PointContext, RunContext
from warpsweep.runner.errors import EndedError
from warpsweep.runner.observers.base import Observer
from warpsweep.runner.preload.parent import Fork
from warpsweep.runner.preload.pool import Wanted, wanted_for
from warpsweep.runner.process.supervisor import Child, Launch


class PreloadObserver(Observer):
    """A profiled run is a fresh process, since a profiler must start the program itself."""

    def start(self, point: PointContext) -> None:
        self._timed = [
            run
            for run in point.job.results.records(point.task.series)
            if isinstance(run, Run) and run.kind in TIMED_KINDS and run.status == "ok"
        ]
        # A workload's series goes on as it has begun, so that forked and fresh runs are never pooled.
        self._is_optional = point.task.program.is_workload and not self._timed
        self._modules = self._timed[0].process.preloaded if self._timed else point.task.program.preload

    def prepare(self, run: RunContext) -> None:
        self._forks: dict[int, Fork] = {}
        self._wanted: list[Wanted] = []
        if self._modules and not run.record.is_profiled:
            point = run.point
            self._wanted = [
                wanted_for(launch.argv, launch.environment, launch.cwd, self._modules, point.values, point.devices.cpus)
                for launch in run.programs
            ]
            run.programs = [
                replace(launch, popen=partial(self._popen, run, client, launch))
                for client, launch in enumerate(run.programs)
            ]

    def before_start(self, run: RunContext) -> None:
        try:
            self._fork(run)
        except EndedError as error:
            if not self._is_optional:
                raise
            self._forks, self._modules = {}, ()
            print(f"{run.task.label}: each run is a fresh process. {error}", flush=True)
        run.record.process.preloaded = self._modules if self._forks else ()

    def _fork(self, run: RunContext) -> None:
        task, used = run.task, []
        runs_left = max(1, task.goal.repeats - sum(timed.kind == task.goal.kind for timed in self._timed))
        # The winner's own runs follow a confirmation, and their parents can import at the same time.
        runs_left += task.goal.repeats * (task.goal.kind == "confirm")
        for client, wanted in enumerate(self._wanted):
            used.append(parent := run.job.parents.get(wanted, task.series, run.timeout_s(), runs_left))
            self._forks[client] = parent.fork()
            run.cleanup.callback(self._forks[client].close)
        run.imported = [parent.imported for parent in used]
        if run.record.kind in TIMED_KINDS:
            self._timed.append(run.record)
            self._is_optional = False
            for parent in used:
                parent.timed.add(task.series)

    def _popen(self, run: RunContext, client: int, fresh: Launch, argv: list[str], **options: Any) -> Child:
        if client not in self._forks:
            return fresh.popen(argv, **options)
        return self._forks[client].popen(self._wanted[client].command, run.listener, argv, **options)
