"""One invocation of Snakemake: its plan, and what happens before and after the rules."""

import atexit
import logging
import os
import secrets
import signal
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from warpsweep.analysis.dataset import StudyOutcome, read_outcome
from warpsweep.errors import EXIT_FAILED, InputError, describe_os_error, exiting_on_errors
from warpsweep.execution.slurm.commands import SlurmError
from warpsweep.execution.slurm.plugin_start import ready_for_plugin
from warpsweep.execution.snakemake.adapter import SnakemakeAdapter
from warpsweep.execution.snakemake.cleanup import remove_secrets_of_ended_jobs, stop_local_jobs
from warpsweep.execution.snakemake.polling import Pause
from warpsweep.execution.snakemake.progress import ProgressDisplay, count_runs
from warpsweep.execution.snakemake.resubmission import Resubmitter
from warpsweep.execution.snakemake.suspects import confirming_batches, sweeps_to_check
from warpsweep.execution.snakemake.wrappers import cancel_jobs, wrappers_on_path
from warpsweep.garbage_collection import collect_garbage_rarely
from warpsweep.model.study import Study
from warpsweep.planning.jobs import job_specs
from warpsweep.planning.packing import describe_members
from warpsweep.planning.planner import Plan, make_plan
from warpsweep.report.stamp import is_current
from warpsweep.report.terminal import describe_sweeps
from warpsweep.runner.environment.program_env import remember_users_own
from warpsweep.store.folder import Results
from warpsweep.store.identity import expand
from warpsweep.store.masked import masked_study
from warpsweep.text import printable
from warpsweep.units import plural

# By the id of the workflow object, which each keeps alive.
_INVOCATIONS: dict[int, tuple[Mapping[str, Any], "Invocation"]] = {}


def invocation_of(workflow: Any, config: Mapping[str, Any]) -> "Invocation":
    """Each `use rule` reads a module again, and all must share one plan."""
    if id(workflow) not in _INVOCATIONS:
        _INVOCATIONS[id(workflow)] = config, Invocation(workflow, config)
    first_config, invocation = _INVOCATIONS[id(workflow)]
    if config != first_config:
        with exiting_on_errors():
            raise InputError("a workflow can import warpsweep with one config only. Put all sweeps into that one.")
    return invocation


class Invocation:
    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self.snakemake = SnakemakeAdapter(workflow, config)
        with exiting_on_errors():
            self.options = self.snakemake.options_at_parse_time()
        self.snakemake.hide_notice_on_conda(self.options.results)
        # The path as it is written in the rules.
        self._report = Results(self.options.results).report
        self.id = f"{time.strftime('%Y%m%dT%H%M%S')}_{secrets.token_hex(2)}"
        self._results = Results(self.options.results.absolute(), writer=self.id)
        # Held to the end, so that no other run changes a table that a user's rule is reading.
        self._held = ExitStack()
        atexit.register(self._held.close)
        self._display = ProgressDisplay(lambda: count_runs(self._results, list(self.resubmitters.values())))
        self._confirming_jobs: dict[int, list[str]] = {}
        # Whether this invocation has work for the workflow, and whether that has got as far as its jobs.
        self._is_active = self._is_measuring = False
        self._has_inputs = False
        collect_garbage_rarely()

    @cached_property
    def _plan(self) -> Plan:
        with exiting_on_errors():
            self.options = options = self.snakemake.complete(self.options)
            if self.snakemake.executes:
                self.snakemake.add_handlers(self.start, self.finish, self.fail)
                try:
                    self._held.enter_context(self._results.claimed())
                except OSError as error:
                    raise InputError(f"cannot write to the results folder: {describe_os_error(error)}.") from None
                self.snakemake.forget_killed_run(self.options.results)
            plan = make_plan(options, self._results)
            if self.snakemake.executes and options.under_slurm:
                self._held.enter_context(ready_for_plugin())
        for warning in plan.warnings:
            self._say(warning)
        return plan

    @cached_property
    def made_inputs(self) -> Mapping[str, str]:
        """The files that the user's rules make, each with the output that gives it."""
        return self._plan.resolved.made_inputs

    @property
    def lacks_inputs(self) -> bool:
        return not self._has_inputs and not all(map(expand, self.made_inputs))

    def plan_with_inputs(self) -> None:
        """Call once the user's rules have made their files. The first plan has served only to find those."""
        if self._has_inputs:
            return
        self._has_inputs = True
        if self._is_active:
            first = self._plan
            with exiting_on_errors():
                self._plan = make_plan(replace(self.options, made_as=None), self._results)
            for warning in (warning for warning in self._plan.warnings if warning not in first.warnings):
                self._say(warning)
            if self.has_work:
                self._start_measuring()

    @property
    def study(self) -> Study:
        return self._plan.study

    @cached_property
    def resubmitters(self) -> dict[str, Resubmitter]:
        specs = job_specs(self._plan, self.id, is_forced=self.options.force)
        pairs = zip(self._plan.batches, specs, strict=True)
        return {spec.id: Resubmitter(self._results, batch, [spec], self._notice) for batch, spec in pairs}

    @cached_property
    def has_work(self) -> bool:
        """With nothing to do, Snakemake runs no handler, so the final summary is printed here."""
        plan = self._plan
        if plan.batches and not self.snakemake.executes:
            self._say(f"A run would measure {_describe(plan)}. `warpsweep plan` lists them.")
        if plan.batches or self._results.damaged or not is_current(self._results, plan.study):
            return True
        if self.snakemake.executes and not self._is_active:
            # Exit 1 must wait until the user's rules have run, and only a run with work has an end to wait for.
            if self.snakemake.users_rules(self.options.results) and self._outcome().why_not_a_success():
                return True
            self._conclude()
        return False

    @property
    def planned_jobs(self) -> list[str]:
        return list(self.resubmitters)[: len(self._plan.batches)]

    @cached_property
    def checks_fleets(self) -> bool:
        return bool(sweeps_to_check(self._plan))

    def confirming_jobs(self, stage: int) -> list[str]:
        """The jobs that give suspect GPUs more runs. The first call adds them, once all others have ended."""
        if stage not in self._confirming_jobs:
            self._results.refresh()
            first, jobs = next(iter(self.resubmitters.values())).specs[0], []
            batches = confirming_batches(self._plan, self._results, self.id, stage)
            for batch in batches:
                jobs.append(f"{self.id}-{len(self.resubmitters) + 1}")
                tasks = [member.task for member in batch.members]
                spec = first.model_copy(
                    update={"id": jobs[-1], "tasks": tasks, "searches": [], "request": batch.request, "adopts": None}
                )
                self.resubmitters[spec.id] = Resubmitter(self._results, batch, [spec], self._notice)
                self.resubmitters[spec.id].write_spec()
            if runs := sum(member.timed for batch in batches for member in batch.members):
                self._say(f"Some GPUs look slower than their peers. Taking {plural(runs, 'more run')} to be sure.")
            self._confirming_jobs[stage] = jobs
        return self._confirming_jobs[stage]

    def start(self) -> None:
        awaits_inputs = bool(self.made_inputs) and not self._has_inputs
        if not (awaits_inputs or self.has_work):
            return
        self._is_active = True
        if self._plan.study.under_slurm:
            with exiting_on_errors():
                self._held.enter_context(wrappers_on_path(self._results, self.id))
            self.snakemake.pause_between_polls(Pause(self._result_files))
            self.snakemake.submit_cpu_jobs_first()
        # Snakemake's own handler for SIGTERM would let the running job measure to its end.
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._interrupt)
        remember_users_own()
        self.snakemake.watch_log(str(Results(self.options.results).jobs), self._display.make_way)
        if not awaits_inputs:
            self._start_measuring()

    def _result_files(self) -> list[Path]:
        """Of the latest job of each batch. The executor's thread calls this, so it must not plan."""
        resubmitters = list(self.resubmitters.values()) if self._is_measuring else []
        return [self._results.job(resubmitter.specs[-1].id).result for resubmitter in resubmitters]

    def _start_measuring(self) -> None:
        plan, results = self._plan, self._results
        with exiting_on_errors():
            for said in results.set_damaged_aside():
                self._say(said)
                plan.study.notices.append(said)
            self._remove_secrets()
            for resubmitter in self.resubmitters.values():
                for task in resubmitter.specs[0].tasks:
                    results.open_series(task.series, plan.records[task.series])
                resubmitter.write_spec()
            results.save_study(plan.study)
        self._is_measuring = True
        if plan.batches:
            self._say(f"Measuring {_describe(plan)}.")
            for batch in (batch for batch in plan.batches if batch.adopts):
                self._say(f"Waiting for Slurm job {batch.adopts}, which an earlier run left at work.")
            self._display.start()

    def finish(self) -> None:
        if not self._is_active:
            return
        self._display.stop()
        self.snakemake.end_timers()
        self._conclude()

    def fail(self) -> None:
        """A rule has failed. The report is still written."""
        if not self._is_measuring:
            return
        self._display.stop()
        with exiting_on_errors():
            for folder in map(self._results.job, () if self._plan.study.under_slurm else self.resubmitters):
                if not folder.result.exists() and (said := folder.log_end()):
                    self._notice(f"A job ended early. {said.splitlines()[-1].removeprefix('warpsweep: ')}")
            self._stop_jobs()
            self._write_report()
        self._conclude(has_failed=True)

    def _interrupt(self, number: int, _frame: object) -> None:
        """Snakemake would show a crash, and its Slurm plugin can miss jobs and then sleep for three minutes."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        logging.disable()
        self._display.stop()
        with suppress(SystemExit), exiting_on_errors():
            (self._notice if self._is_measuring else self._say)("The run was interrupted, and its jobs were stopped.")
            self._stop_jobs()
            self.snakemake.forget_killed_run(self.options.results)
            if self._is_measuring:
                self._write_report()
                self._conclude()
        self._held.close()
        os._exit(128 + number)

    def _stop_jobs(self) -> None:
        if self._plan.study.under_slurm:
            self._results.jobs.mkdir(exist_ok=True)
            self._results.stop_file(self.id).touch()
            try:
                adopted = {batch.adopts for batch in self._plan.batches if batch.adopts}
                cancel_jobs(self.id, adopted | self.snakemake.slurm_ids)
            except SlurmError as error:
                self._say(f"Some jobs may still be in the queue. {error}")
        else:
            stop_local_jobs()
        self._remove_secrets()

    def _write_report(self) -> None:
        # Imported late, since matplotlib is slow to load.
        from warpsweep.report.build import build_report

        self._results.refresh()
        build_report(self._results)

    def _remove_secrets(self) -> None:
        try:
            remove_secrets_of_ended_jobs(self._results)
        except SlurmError as error:
            self._say(f"Some jobs may still need their private-spec.json, so those files stay. {error}")

    def _outcome(self) -> StudyOutcome:
        """Of this invocation's own sweeps and series, whatever else the tables show."""
        with exiting_on_errors():
            self._results.refresh()
            study = masked_study(self._plan.study)
            study.sweeps = [sweep for sweep in study.sweeps if sweep.name in study.selected]
            return read_outcome(self._results, study, shows_earlier_series=False)

    def _conclude(self, *, has_failed: bool = False) -> None:
        with exiting_on_errors():
            outcome = self._outcome()
            problem = outcome.why_not_a_success()
            summary = describe_sweeps(outcome.sweeps)
            print(f"\n{summary}\n\n{problem + ' ' if problem else ''}Report: {self._report}", flush=True)
        if problem or has_failed:
            sys.exit(EXIT_FAILED)

    def _say(self, message: str) -> None:
        self._display.make_way()
        print(f"warpsweep: {printable(message)}", file=sys.stderr, flush=True)

    def _notice(self, message: str) -> None:
        """Prints the notice, and keeps it for the report."""
        self._say(message)
        self._plan.study.notices.append(message)
        self._results.save_study(self._plan.study)


def _describe(plan: Plan) -> str:
    members = [member for batch in plan.batches for member in batch.members]
    is_grid = not any(member.search for member in members)
    what = f"{len(members):,} of {plural(len(plan.records), 'point')}" if is_grid else describe_members(members)
    return f"{what} in {plural(len(plan.batches), 'job')}"
