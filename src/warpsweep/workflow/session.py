"""One invocation of Snakemake: what the rules ask, and what happens before and after them."""

import os
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from warpsweep.analysis.outcome import read_outcome
from warpsweep.errors import EXIT_FAILED, InputError, describe_os_error, exiting_on_errors
from warpsweep.measure.environment import remember_users_own
from warpsweep.plan.planner import Plan, make_plan
from warpsweep.report.stamp import is_current
from warpsweep.report.terminal import describe_sweeps, printable
from warpsweep.slurm.commands import SlurmError
from warpsweep.slurm.submit import minutes
from warpsweep.store.files import save
from warpsweep.store.folder import Results
from warpsweep.store.jobs import CondaEnvironment, JobSpec
from warpsweep.units import plural
from warpsweep.workflow.chains import Chain, read_progress
from warpsweep.workflow.host import Host
from warpsweep.workflow.progress import Headway, ProgressDisplay
from warpsweep.workflow.wrappers import cancel_jobs, wrappers_on_path

_EXIT_INTERRUPTED = 130


class Session:
    def __init__(self, workflow: Any) -> None:
        self._host = Host(workflow)
        with exiting_on_errors():
            self._options = self._host.options_at_parse_time()
        self._results = Results(self._options.results.absolute())
        self.invocation = f"{time.strftime('%Y%m%dT%H%M%S')}_{secrets.token_hex(2)}"
        self._held = ExitStack()
        self._display = ProgressDisplay(self._headway)
        self.python = f"{shlex.quote(sys.executable)} -P"
        self.results = str(self._options.results)
        self.report = str(self._options.results / self._results.report.name)
        self.jobs = str(self._options.results / self._results.jobs.name)
        # Job ids are unique to an invocation, so Snakemake never takes an old receipt for a new one.
        self.job_pattern = rf"{self.invocation}-[0-9.]+"

    @cached_property
    def _plan(self) -> Plan:
        with exiting_on_errors():
            options = self._host.complete(self._options)
            if self._host.executes:
                try:
                    self._held.enter_context(self._results.claimed())
                except OSError as error:
                    raise InputError(f"cannot write to the results folder: {describe_os_error(error)}.") from None
                self._host.forget_killed_run(Path(self.report))
            plan = make_plan(options, self._results)
        for warning in plan.warnings:
            self._say(warning)
        return plan

    @cached_property
    def _chains(self) -> dict[str, Chain]:
        commit, is_dirty = _git_state() if self._plan.batches else (None, None)
        chains = {}
        for number, batch in enumerate(self._plan.batches, start=1):
            spec = JobSpec(
                id=f"{self.invocation}-{number}",
                invocation=self.invocation,
                study_dir=str(Path.cwd()),
                tasks=[member.task for member in batch.members],
                request=batch.request,
                git_commit=commit,
                git_dirty=is_dirty,
                adopts=batch.adopts,
                snakemake_pid=os.getpid(),
            )
            chains[spec.id] = Chain(self._results, batch, [spec], self._notice)
        return chains

    @cached_property
    def _has_work(self) -> bool:
        """With nothing to do, Snakemake runs no handler, so the study's standing is told here."""
        plan = self._plan
        if plan.batches or self._results.damaged or not is_current(self._results, plan.study):
            return True
        if self._host.executes:
            self._conclude()
        return False

    def targets(self, wildcards: Any) -> list[str]:
        if self._has_work:
            # Named beside the report: Snakemake makes no missing input of an output that exists.
            return [self.report, *self.finished_chains(wildcards)]
        return [str(self._options.results / self._results.study_file.name)]

    def finished_chains(self, _wildcards: Any) -> list[str]:
        return [f"{self.jobs}/{job}/finished" for job in self._chains] + [f"{self.jobs}/{self.invocation}.planned"]

    def receipts(self, wildcards: Any, once_ended: Callable[..., Any]) -> list[str]:
        """`once_ended` is the checkpoint's get(): it raises, for Snakemake, while a job is still to end."""
        chain = self._chains[wildcards.job]
        while not chain.has_ended:
            once_ended(job=chain.specs[-1].id)
            with exiting_on_errors():
                chain.go_on(self._host.latency_wait_s)
        return [f"{self.jobs}/{spec.id}/receipt.json" for spec in chain.specs]

    def _spec(self, job: str) -> JobSpec:
        return next(spec for spec in self._chains[job.partition(".")[0]].specs if spec.id == job)

    def conda_markers(self, wildcards: Any) -> list[str]:
        keys = {task.conda.key for task in self._spec(wildcards.job).tasks if task.conda}
        return [f"{self.jobs}/{self.invocation}.conda-{key}" for key in sorted(keys)]

    def conda_environment(self, wildcards: Any) -> CondaEnvironment:
        tasks = (task for chain in self._chains.values() for task in chain.specs[0].tasks)
        return next(task.conda for task in tasks if task.conda and task.conda.key == wildcards.key)

    def threads(self, wildcards: Any) -> int:
        """A local job takes all cores, so that Snakemake runs nothing beside it."""
        return 1 if self._spec(wildcards.job).request else sys.maxsize

    def resource(self, name: str) -> Callable[[Any], object]:
        """None leaves a flag out. The sbatch wrapper adds the account, `extra`, and the GRES type as spelt."""

        def value(wildcards: Any) -> object:
            request = self._spec(wildcards.job).request
            # Snakemake refuses None for these two; the plugin leaves out a 0.
            unset = 0 if name in ("memory_mib", "minutes") else None
            if request is None:
                return unset
            gres = request.gres and "".join(
                letter if letter.isalnum() or letter in ":._" else "_" for letter in request.gres
            )
            return (request.model_dump() | {"gres": gres, "nodes": 1, "minutes": minutes(request)})[name] or unset

        return value

    def start(self) -> None:
        plan, results = self._plan, self._results
        with exiting_on_errors():
            for said in results.set_damaged_aside():
                self._say(said)
                plan.study.notices.append(said)
            for chain in self._chains.values():
                for task in chain.specs[0].tasks:
                    results.open_series(task.series, plan.records[task.series])
                chain.write_spec()
            save(results.study_file, plan.study)
            if plan.study.under_slurm:
                self._held.enter_context(wrappers_on_path(results, self.invocation))
                signal.signal(signal.SIGINT, self._interrupt_slurm)
        remember_users_own()
        self._host.watch_log(self.jobs, self._display.make_way)
        if plan.batches:
            points = sum(len(batch.members) for batch in plan.batches)
            self._say(
                f"Measuring {points:,} of {plural(len(plan.standings), 'point')} in {plural(len(plan.batches), 'job')}."
            )
            for batch in (batch for batch in plan.batches if batch.adopts):
                self._say(f"Waiting for Slurm job {batch.adopts}, which an earlier run left at work.")
            self._display.start()

    def finish(self) -> None:
        self._display.stop()
        self._host.end_timers()
        self._conclude()

    def fail(self) -> None:
        """A rule failed, or the user interrupted. The report is still written."""
        self._display.stop()
        with exiting_on_errors():
            if self._plan.study.under_slurm:
                self._results.stop_file(self.invocation).touch()
                try:
                    cancel_jobs(self.invocation, {batch.adopts for batch in self._plan.batches if batch.adopts})
                except SlurmError as error:
                    self._say(f"Some jobs may still be in the queue. {error}")
            else:
                self._tell_why_local_jobs_ended()
            # Imported late, since seaborn takes a second.
            from warpsweep.report.build import build_report

            build_report(self._results)
        self._conclude(has_failed=True)

    def _tell_why_local_jobs_ended(self) -> None:
        for folder in (self._results.job(job) for job in self._chains):
            if (
                not folder.receipt.exists()
                and folder.log.exists()
                and (said := folder.log.read_text(errors="replace").strip())
            ):
                self._notice(f"A job ended early. {said.splitlines()[-1].removeprefix('warpsweep: ')}")

    def _interrupt_slurm(self, _number: int, _frame: object) -> None:
        """The plugin can miss jobs when it cancels, and then sleeps for up to three minutes before it ends."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        self._display.stop()
        try:
            self._notice("The run was interrupted, and its jobs were cancelled.")
            self.fail()
        except SystemExit:
            self._host.forget_killed_run(Path(self.report))
            sys.stdout.flush()
            os._exit(_EXIT_INTERRUPTED)

    def _conclude(self, *, has_failed: bool = False) -> None:
        with exiting_on_errors(), self._held:
            outcome = read_outcome(self._results, self._plan.study)
            problem = outcome.why_not_a_success()
            print(
                f"\n{describe_sweeps(outcome.selected)}\n\n{problem + ' ' if problem else ''}Report: {self.report}",
                flush=True,
            )
        if problem or has_failed:
            sys.exit(EXIT_FAILED)

    def _say(self, message: str) -> None:
        self._display.make_way()
        print(f"warpsweep: {printable(message)}", file=sys.stderr, flush=True)

    def _notice(self, message: str) -> None:
        """Say it, and keep it for the report."""
        self._say(message)
        self._plan.study.notices.append(message)
        save(self._results.study_file, self._plan.study)

    def _headway(self) -> Headway:
        done, running, waiting = 0, [], 0
        for chain in self._chains.values():
            if chain.has_ended:
                done += chain.planned_runs
                continue
            reports = [read_progress(self._results.job(spec.id)) for spec in list(chain.specs)]
            done += min(chain.planned_runs, sum(report.runs_done for report in reports if report))
            waiting += reports[-1] is None
            running += [reports[-1].label] if reports[-1] and reports[-1].label else []
        return Headway(done, sum(chain.planned_runs for chain in self._chains.values()), running, waiting)


def _git_state() -> tuple[str | None, bool | None]:
    if shutil.which("git") is None:
        return None, None
    head = subprocess.run(["git", "rev-parse", "HEAD"], capture_output=True, text=True)
    if head.returncode:
        return None, None
    changes = subprocess.run(
        ["git", "--no-optional-locks", "status", "--porcelain", "--untracked-files=no"], capture_output=True
    )
    return head.stdout.strip(), bool(changes.stdout)
