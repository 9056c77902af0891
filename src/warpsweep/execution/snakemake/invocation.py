"""One invocation of Snakemake: its plan, and what happens before and after the rules."""

import logging
import os
import secrets
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil

from warpsweep.analysis.outcome import read_outcome
from warpsweep.errors import EXIT_FAILED, InputError, describe_os_error, exiting_on_errors
from warpsweep.execution.slurm.commands import SlurmError
from warpsweep.execution.snakemake.adapter import Host
from warpsweep.execution.snakemake.kept_findings import kept_findings
from warpsweep.execution.snakemake.progress import Headway, ProgressDisplay
from warpsweep.execution.snakemake.resubmission import Chain, read_progress
from warpsweep.execution.snakemake.wrappers import cancel_jobs, wrappers_on_path
from warpsweep.model.job import JobSpec
from warpsweep.planning.planner import Plan, make_plan
from warpsweep.report.stamp import is_current
from warpsweep.report.terminal import describe_sweeps
from warpsweep.runner.environment.program_env import remember_users_own
from warpsweep.store.collector import skip_collecting_at_exit, without_collecting
from warpsweep.store.files import save
from warpsweep.store.folder import Results
from warpsweep.store.snapshot import Snapshot
from warpsweep.text import printable
from warpsweep.units import plural

_EXIT_INTERRUPTED = 130


class Invocation:
    def __init__(self, workflow: Any) -> None:
        self.host = Host(workflow)
        with exiting_on_errors():
            self.options = self.host.options_at_parse_time()
        self._results = Results(self.options.results.absolute())
        # As the rules spell it.
        self._report = Results(self.options.results).report
        self.id = f"{time.strftime('%Y%m%dT%H%M%S')}_{secrets.token_hex(2)}"
        self._held = ExitStack()
        self._display = ProgressDisplay(self._headway)
        skip_collecting_at_exit()

    @cached_property
    def _as_found(self) -> Snapshot:
        """With nothing to do, the plan, the report's stamp and the last words all come from one reading."""
        return Snapshot(self._results, keeps_runs=self.host.executes)

    @cached_property
    def _plan(self) -> Plan:
        with exiting_on_errors():
            options = self.host.complete(self.options)
            if self.host.executes:
                try:
                    self._held.enter_context(self._results.claimed())
                except OSError as error:
                    raise InputError(f"cannot write to the results folder: {describe_os_error(error)}.") from None
                self.host.forget_killed_run(self._report)
            plan = make_plan(options, self._as_found)
        for warning in plan.warnings:
            self._say(warning)
        return plan

    @cached_property
    def chains(self) -> dict[str, Chain]:
        commit, is_dirty = _git_state() if self._plan.batches else (None, None)
        chains = {}
        for number, batch in enumerate(self._plan.batches, start=1):
            spec = JobSpec(
                id=f"{self.id}-{number}",
                invocation=self.id,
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
    def has_work(self) -> bool:
        """With nothing to do, Snakemake runs no handler, so the study's standing is told here."""
        plan = self._plan
        if plan.batches and not self.host.executes:
            self._say(f"A run would measure {_describe(plan)}. `warpsweep.planning` lists them.")
        as_found = self._as_found
        # Its runs would take memory for as long as the jobs last.
        del self._as_found
        if plan.batches or self._results.damaged or not is_current(as_found, plan.study):
            return True
        if self.host.executes:
            self._conclude(as_found)
        return False

    def start(self) -> None:
        plan, results = self._plan, self._results
        with exiting_on_errors():
            for said in results.set_damaged_aside():
                self._say(said)
                plan.study.notices.append(said)
            for chain in self.chains.values():
                for task in chain.specs[0].tasks:
                    results.open_series(task.series, plan.records[task.series])
                chain.write_spec()
            save(results.study_file, plan.study)
            if plan.study.under_slurm:
                self._held.enter_context(wrappers_on_path(results, self.id))
        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
            signal.signal(signal.SIGINT, self._interrupt)
        remember_users_own()
        self.host.watch_log(str(Results(self.options.results).jobs), self._display.make_way)
        if plan.batches:
            self._say(f"Measuring {_describe(plan)}.")
            for batch in (batch for batch in plan.batches if batch.adopts):
                self._say(f"Waiting for Slurm job {batch.adopts}, which an earlier run left at work.")
            self._display.start()

    def finish(self) -> None:
        self._display.stop()
        self.host.end_timers()
        self._conclude(self._results)

    def fail(self) -> None:
        """A rule has failed. The report is still written."""
        self._display.stop()
        with exiting_on_errors():
            for folder in map(self._results.job, () if self._plan.study.under_slurm else self.chains):
                if not folder.receipt.exists() and (said := folder.log_end()):
                    self._notice(f"A job ended early. {said.splitlines()[-1].removeprefix('warpsweep: ')}")
            self._stop_jobs_and_report()
        self._conclude(self._results, has_failed=True)

    def _interrupt(self, _number: int, _frame: object) -> None:
        """Snakemake would show a crash, and its Slurm plugin can miss jobs and then sleep for three minutes."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        logging.disable()
        self._display.stop()
        with suppress(SystemExit), exiting_on_errors():
            self._notice("The run was interrupted, and its jobs were stopped.")
            self._stop_jobs_and_report()
            self.host.forget_killed_run(self._report)
            self._conclude(self._results)
        os._exit(_EXIT_INTERRUPTED)

    def _stop_jobs_and_report(self) -> None:
        if self._plan.study.under_slurm:
            self._results.stop_file(self.id).touch()
            try:
                cancel_jobs(self.id, {batch.adopts for batch in self._plan.batches if batch.adopts})
            except SlurmError as error:
                self._say(f"Some jobs may still be in the queue. {error}")
        else:
            _stop_local_jobs()
        # Imported late, since seaborn takes a second.
        from warpsweep.report.build import build_report

        build_report(self._results)

    def _conclude(self, results: Results, *, has_failed: bool = False) -> None:
        with exiting_on_errors(), self._held, without_collecting():
            outcome = read_outcome(results, self._plan.study)
            problem = outcome.why_not_a_success()
            standing = describe_sweeps(outcome.selected, kept_findings(results, outcome, self._say))
            print(f"\n{standing}\n\n{problem + ' ' if problem else ''}Report: {self._report}", flush=True)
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
        for chain in self.chains.values():
            if chain.has_ended:
                done += chain.planned_runs
                continue
            reports = [read_progress(self._results.job(spec.id)) for spec in list(chain.specs)]
            done += min(chain.planned_runs, sum(report.runs_done for report in reports if report))
            waiting += reports[-1] is None
            running += [reports[-1].label] if reports[-1] and reports[-1].label else []
        return Headway(done, sum(chain.planned_runs for chain in self.chains.values()), running, waiting)


def _stop_local_jobs() -> None:
    """A terminal's Ctrl-C has reached them already; a signal sent to Snakemake alone has not."""
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            child.terminate()
            while child.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.05)


def _describe(plan: Plan) -> str:
    points = sum(len(batch.members) for batch in plan.batches)
    return f"{points:,} of {plural(len(plan.standings), 'point')} in {plural(len(plan.batches), 'job')}"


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
