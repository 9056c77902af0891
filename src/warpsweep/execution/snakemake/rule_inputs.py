"""The paths, inputs and resources of the rules in workflow/rules."""

import re
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from snakemake.io import ancient
from snakemake.ioflags import before_update

from warpsweep.analysis.comparisons.fleet import RUNS_OF_A_SUSPECT
from warpsweep.errors import exiting_on_errors
from warpsweep.execution.slurm.submit import minutes
from warpsweep.execution.snakemake import result_files
from warpsweep.execution.snakemake.invocation import Invocation
from warpsweep.model.job import CondaEnvironment, JobSpec
from warpsweep.report.stamp import read_stamp
from warpsweep.store.folder import Results


class RuleInputs:
    def __init__(self, invocation: Invocation, checkpoints: Any, mark_for_report: Callable[..., Any]) -> None:
        """A checkpoint's get() raises until its job has ended. Snakemake then calls the input function again."""
        self._checkpoints = checkpoints
        self._mark_for_report = mark_for_report
        self._invocation = invocation
        self._results = Results(invocation.options.results)
        self.python = f"{shlex.quote(sys.executable)} -P"
        self.result_file = str(self._results.root / "{result_file}")
        self.result_pattern = result_files.PATTERN
        self.report = str(self._results.report)
        self.jobs = str(self._results.jobs)
        # Ids are unique to an invocation, so Snakemake never takes an old result for a new one.
        self.job_pattern = rf"{invocation.id}-[0-9.]+"
        self.markers = f"{self.jobs}/{invocation.id}"
        self.reported = f"{self.markers}.reported"
        self.inputs_ready = str(self._results.inputs_ready)

    def made_inputs(self, _wildcards: Any) -> list[str]:
        return sorted(set(self._invocation.made_inputs.values()))

    def inputs_of_job(self, wildcards: Any) -> list[str]:
        """Those that a rule makes."""
        if not (made := self._invocation.made_inputs):
            return []
        spec = self._spec(wildcards.job)
        watched = [file for task in spec.tasks for file in task.inputs.watched]
        watched += [file for search in spec.searches for file in search.watched]
        return sorted({made[file.path] for file in watched if file.path in made})

    def _wait_for_inputs(self) -> None:
        invocation = self._invocation
        if invocation.made_inputs:
            if invocation.lacks_inputs or not Path(self.inputs_ready).exists():
                invocation.snakemake.force(self.inputs_ready)
            self._checkpoints.sweep_inputs.get()
            invocation.plan_with_inputs()

    def current_results(self, wildcards: Any) -> list[str]:
        """Waits for the checkpoint that writes the results. After it, nothing is left to make."""
        invocation = self._invocation
        if invocation.snakemake.is_in_a_job:
            return []
        if invocation.snakemake.only_reports:
            return self._files_to_report()
        with exiting_on_errors():
            result_files.refuse_unplanned(self._results.root, wildcards.result_file, invocation.study)
        self._wait_for_inputs()
        if invocation.has_work:
            invocation.snakemake.force(self.reported)
            self._checkpoints.report.get()
        invocation.snakemake.reconsider_readers(self._results.root)
        with exiting_on_errors():
            result_files.refuse_unwritten(self._results.root, wildcards.result_file)
        return self._files_to_report() if invocation.snakemake.reports else []

    def _files_to_report(self) -> list[Any]:
        """For `snakemake --report`: the page, and each sweep's summary and plots, as they are."""
        with exiting_on_errors():
            self._results.study()
        marked = []
        for file in map(Path, read_stamp(self._results).files):
            if file.suffix in (".html", ".svg") or file.match("sweeps/*/summary.tsv") or file.name == "best.tsv":
                path = ancient(before_update(str(self._results.root / file)))
                marked.append(
                    self._mark_for_report(path, category="warpsweep", subcategory=file.parent.name or "Report")
                )
        return marked

    def finished_batches(self, _wildcards: Any) -> list[str]:
        self._wait_for_inputs()
        return [f"{self.jobs}/{job}/finished" for job in self._invocation.planned_jobs]

    def results_of_batch(self, wildcards: Any) -> list[str]:
        resubmitter = self._invocation.resubmitters[wildcards.job]
        while not resubmitter.has_ended:
            self._checkpoints.measure.get(job=resubmitter.specs[-1].id)
            with exiting_on_errors():
                resubmitter.resubmit_if_needed(self._invocation.snakemake.latency_wait_s)
        return [str(self._results.job(spec.id).result) for spec in resubmitter.specs]

    def before_fleet_check(self, wildcards: Any) -> list[str]:
        stage, invocation = int(wildcards.stage), self._invocation
        jobs = invocation.confirming_jobs(stage - 1) if stage else invocation.planned_jobs
        return [f"{self.jobs}/{job}/finished" for job in jobs]

    def confirmed_suspects(self, _wildcards: Any) -> list[str]:
        self._wait_for_inputs()
        finished = []
        for stage in range(len(RUNS_OF_A_SUSPECT) if self._invocation.checks_fleets else 0):
            self._checkpoints.check_fleets.get(stage=stage)
            with exiting_on_errors():
                jobs = self._invocation.confirming_jobs(stage)
            if not jobs:
                break
            finished += [f"{self.jobs}/{job}/finished" for job in jobs]
        return finished

    def conda_markers(self, wildcards: Any) -> list[str]:
        keys = {conda.key for task in self._spec(wildcards.job).known_tasks if (conda := task.environment.conda)}
        return [f"{self.markers}.conda-{key}" for key in sorted(keys)]

    def conda_environment(self, wildcards: Any) -> CondaEnvironment:
        tasks = (
            task for resubmitter in self._invocation.resubmitters.values() for task in resubmitter.specs[0].known_tasks
        )
        return next(conda for task in tasks if (conda := task.environment.conda) and conda.key == wildcards.key)

    def threads(self, wildcards: Any) -> int:
        """A local job takes all cores, so that Snakemake runs nothing beside it."""
        return 1 if self._spec(wildcards.job).request else sys.maxsize

    def resource(self, name: str) -> Callable[[Any], object]:
        """The sbatch wrapper adds the account, `extra`, and the GRES type with the signs that the plugin refuses."""
        # The plugin leaves a flag out for None or 0, but Snakemake refuses None for a size or a time.
        unset = 0 if name in ("memory_mib", "minutes") else None

        def value(wildcards: Any) -> object:
            request = self._spec(wildcards.job).request
            if request is None:
                return unset
            gres = re.sub(r"[^A-Za-z0-9:.]", "_", request.gres or "")
            return (request.model_dump() | {"gres": gres, "nodes": 1, "minutes": minutes(request)})[name] or unset

        return value

    def _spec(self, job: str) -> JobSpec:
        return next(spec for spec in self._invocation.resubmitters[job.partition(".")[0]].specs if spec.id == job)
