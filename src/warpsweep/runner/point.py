"""Carries out single runs of one point, and saves each as it ends."""

import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from warpsweep import templates
from warpsweep.hardware.gpus import read_inventory
from warpsweep.hardware.selection import UnavailableError
from warpsweep.metrics.json_lines import Reported
from warpsweep.model.job import Task
from warpsweep.model.machine import Fingerprint
from warpsweep.model.measurement import Reference
from warpsweep.model.run import Run, RunKind, Settlement, new_run_name
from warpsweep.runner.context import JobContext
from warpsweep.runner.environment import container, devices, program_env
from warpsweep.runner.environment.fingerprint import take_fingerprint
from warpsweep.runner.errors import EndedError, refuse_contradictions
from warpsweep.runner.observers import mps
from warpsweep.runner.observers.page_cache.all_nodes import turn_with_files
from warpsweep.runner.observers.sidecars import Sidecars
from warpsweep.runner.run import PAUSED, Trial, refuse_changed_files
from warpsweep.store.state import History, Work

_TRIES_WHEN_PAUSED = 3


@dataclass(frozen=True)
class _Ready:
    variables: dict[str, str]
    values: dict[str, str]
    devices: devices.Devices
    fingerprint: Fingerprint
    # What `cache` acts on.
    files: Sequence[str]
    references: Sequence[Reference]


class PointRunner:
    def __init__(self, bench: JobContext, task: Task) -> None:
        self._bench = bench
        self.task = task
        self.history = History(bench.results, task.series, task.goal)
        self._ready: _Ready | None = None
        self._company: Sidecars | None = None

    @property
    def work(self) -> Work:
        return self.history.work_left(self._bench.spec.invocation, self.task.held_profilers)

    @property
    def can_go_on(self) -> bool:
        return not self.history.has_stopped(self._bench.spec.invocation)

    @property
    def has_company(self) -> bool:
        return self._company is not None

    def settle(self, settlement: Settlement) -> None:
        self.history.add(self._new_run("settled").model_copy(update={"settlement": settlement}))

    def _new_run(self, kind: RunKind) -> Run:
        name, spec, task = new_run_name(kind, self.history.next_sequence), self._bench.spec, self.task
        known = {"invocation": spec.invocation, "job": spec.id, "conditions": task.conditions, "clients": task.clients}
        return Run(
            name=name,
            kind=kind,
            status="ok",
            ranks=task.hardware.ranks,
            profiling=task.goal.profiling_for(kind),
            **known,
        )

    def run(self, kind: RunKind, round_number: int | None = None, note: str | None = None) -> None:
        for tries_left in reversed(range(_TRIES_WHEN_PAUSED)):
            run = self._attempt(kind, round_number, note)
            if run.reason != PAUSED or not tries_left:
                self.history.add(run)
                return
            for copy in range(run.copies):
                self._log(run, copy).unlink(missing_ok=True)

    def step_aside(self) -> None:
        """Ends the point's service and its MPS daemon. Its next run starts them again."""
        company, self._company = self._company, None
        if company:
            company.leave()

    def _attempt(self, kind: RunKind, round_number: int | None, note: str | None) -> Run:
        run = self._new_run(kind)
        run.round, run.notes = round_number, [note] if note else []
        try:
            refuse_changed_files(self.task, "since the plan was made")
            ready = self._ready = self._ready or self._prepare(run)
            run.fingerprint, run.evidence = ready.fingerprint, list(ready.devices.evidence)
            run.references = list(ready.references)
            refuse_contradictions(run.evidence)
            Trial(self._bench, self.task, run, self._company_for(run, ready), ready.devices, ready.files).carry_out()
        except EndedError as ended:
            run.status, run.reason = ended.status, str(ended)
            if ended.log and ended.log.exists() and ended.log != self._log(run):
                shutil.copyfile(ended.log, self._log(run))
            if ended.status == "pending" or self._company is None or not self._company.has_started:
                run.kind = "event"
            # A server may still be working for a client that was ended.
            if run.reason != PAUSED:
                self.step_aside()
        return run

    def _prepare(self, run: Run) -> _Ready:
        bench, task = self._bench, self.task
        values = task.values | {templates.PYTHON: sys.executable}
        run.fingerprint = take_fingerprint(bench.spec, [], None)
        variables = dict(bench.workshop.environment_for(task))
        if task.hardware.cpus:
            threads = task.hardware.cpus // task.hardware.ranks_per_node
            variables |= dict.fromkeys(program_env.THREAD_VARIABLES, str(threads))
        variables |= program_env.of_axes(task.values)
        try:
            assigned = devices.assign(task.hardware, read_inventory(), variables, under_slurm=bool(bench.spec.request))
            if task.mps:
                mps.find_control(variables, assigned.gpus)
        except UnavailableError as error:
            raise EndedError("skipped", str(error)) from None
        variables |= assigned.environment | {"WARPSWEEP_CLIENTS": str(task.clients)}
        if "mps" in task.values:
            variables = mps.away_from_any_daemon(variables, bench.scratch)
        if task.hardware.ranks:
            variables["WARPSWEEP_RANKS"] = str(task.hardware.ranks)
        if task.container:
            command = shlex.join(container.command_for(task, task.container.image, variables, bench.results.root))
            if task.container.by_workload:
                variables["WARPSWEEP_CONTAINER"] = command
            else:
                values |= {program_env.CONTAINER: command, templates.PYTHON: container.PYTHON}
        if task.build:
            where = {name: values[name] for name in (templates.PYTHON, program_env.CONTAINER) if name in values}
            values[templates.BUILD_DIR] = str(bench.workshop.build_dir_for(task.build, where, variables, assigned.gpus))
        prepared = Reported()
        if task.is_workload:
            variables |= bench.workshop.workload_folders
            if all(one.verdict != "contradicted" for one in assigned.evidence):
                # It may read its inputs, which another job may be holding cold.
                inputs = [one.path for one in task.watched if task.cache and not one.by_content]
                with turn_with_files(inputs, bench.clock):
                    words = program_env.launch(task.program, values)[0]
                    prepared = bench.workshop.prepare_workload(words, variables, task.conditions.timeout_s)
        fingerprint = take_fingerprint(bench.spec, assigned.gpus, assigned.cpus)
        return _Ready(variables, values, assigned, fingerprint, [*task.files, *prepared.inputs], prepared.references)

    def _company_for(self, run: Run, ready: _Ready) -> Sidecars:
        if self._company is None:
            self._company = Sidecars(self._bench, self.task, ready.variables, ready.values)
            self._company.start(ready.devices, self._log(run).with_suffix(".service.log"))
        self._company.refuse_absence()
        return self._company

    def _log(self, run: Run, copy: int = 0) -> Path:
        return self._bench.results.log_of(self.task.series, run, copy)
