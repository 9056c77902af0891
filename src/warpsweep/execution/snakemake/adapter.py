"""How a run reads the state of Snakemake's workflow object, and all that it changes in it."""

import logging
import re
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from snakemake.io import IOFile

from warpsweep.errors import InputError
from warpsweep.execution.slurm.submit import FIRST_PLACEHOLDER_ID
from warpsweep.execution.snakemake import result_files
from warpsweep.execution.snakemake.made_files import MadeFiles, users_rules
from warpsweep.execution.snakemake.options import OptionReader
from warpsweep.execution.snakemake.polling import Pause
from warpsweep.planning.planner import Options
from warpsweep.store.folder import Results
from warpsweep.store.job_folder import JobFolder
from warpsweep.text import printable

# The sbatch wrapper adds the account, and memory is left out only where Slurm does not schedule it.
_MISLEADING = ("No SLURM account given", "Unable to guess SLURM account", "No job memory information")
_ANY_SUBMITTED = re.compile(r"Job \S+ has been submitted with SLURM jobid (\d+)")
# The plugin names a log that the sbatch wrapper has moved into the job's folder.
_SUBMITTED = re.compile(
    r"Job \d+ has been submitted with SLURM jobid (\d+) \(log: .*/rule_\w+/(\d{8}T\d{6}_\w+-[0-9.]+)/"
)
# Snakemake's own bookkeeping, which would hide the progress. --verbose shows it.
_CHATTER = (
    *("Select jobs to execute", "Execute ", "DAG of jobs will be updated", "Updating checkpoint dependencies"),
    *("Touching output file", "Removing temporary output", "Cleaning up SLURM log files"),
)


class SnakemakeAdapter:
    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow = workflow
        self._options = OptionReader(workflow, config)
        # With those of the user's own rules.
        self.slurm_ids: set[str] = set()
        self._has_started = self._has_reconsidered = False

    def options_at_parse_time(self) -> Options:
        return self._options.at_parse_time()

    def complete(self, options: Options) -> Options:
        """The executor, --forceall and the user's rules are known only once Snakemake builds its graph."""
        settings = self._workflow.dag_settings
        # A module's rules may have other names.
        forced = (rule for rule in self._workflow.rules if rule.name in settings.forcerun)
        return replace(
            self._options.with_config(options),
            under_slurm=self._is_under_slurm(),
            force=settings.forceall
            or any(str(file).endswith("/{job}/result.json") for rule in forced for file in rule.output),
            made_as=MadeFiles(self.users_rules(options.results)).name_of,
        )

    def _is_under_slurm(self) -> bool:
        workflow = self._workflow
        if workflow.executor_plugin is None:
            return False
        if not self.executes:
            # -n swaps the executor. A remote one needs --jobs, and Snakemake gives it threads and default resources.
            resources = workflow.resource_settings
            return bool(workflow.execution_settings.use_threads and resources.nodes and resources.default_resources)
        if workflow.executor_plugin.name not in ("local", "slurm"):
            raise InputError(
                f"the executor '{workflow.executor_plugin.name}' is not supported: use the slurm profile, or none."
            )
        return bool(workflow.executor_plugin.name == "slurm")

    @property
    def executes(self) -> bool:
        """False for -n, --touch, --lint, --dag and the like."""
        workflow = self._workflow
        return workflow.executor_plugin is not None and not (workflow.dryrun or workflow.touch)

    @property
    def latency_wait_s(self) -> float:
        return float(self._workflow.execution_settings.latency_wait)

    @property
    def is_in_a_job(self) -> bool:
        """Snakemake reads the Snakefile again in the job of a user's rule."""
        return not self._workflow.is_main_process

    @property
    def reports(self) -> bool:
        """The workflow object does not tell --report from --dag."""
        return any(argument.startswith("--report") for argument in sys.argv)

    @property
    def only_reports(self) -> bool:
        return self.reports and self._workflow.executor_plugin is None

    def add_handlers(self, start: Callable[[], None], finish: Callable[[], None], fail: Callable[[], None]) -> None:
        """Beside the user's own. In the Snakefile, theirs would replace these, and a module's would be skipped."""
        workflow = self._workflow
        if workflow.execution_settings.no_hooks:
            raise InputError("--no-hooks would keep the jobs from starting. Leave it out.")
        users = {name: workflow.globals.get(name, lambda: None) for name in ("onstart", "onsuccess", "onerror")}

        def on_start(log: object) -> None:
            users["onstart"]()
            self._has_started = True
            start()

        def on_end(ours: Callable[[], None], name: str, log: object) -> None:
            try:
                ours()
            except SystemExit:
                users["onerror"]()
                raise
            users[name]()

        workflow.onstart(on_start)
        workflow.onsuccess(partial(on_end, finish, "onsuccess"))
        workflow.onerror(partial(on_end, fail, "onerror"))

    def users_rules(self, results: Path) -> list[Any]:
        return users_rules(self._workflow, results)

    def force(self, output: str) -> None:
        """As --forcerun. Snakemake makes no missing input of a file that exists, such as an outdated table."""
        self._workflow.dag.forcefiles.add(output)

    def reconsider_readers(self, results: Path) -> None:
        """Snakemake has marked all that follows a table to run. Without the mark, it goes by the files that changed."""
        if self._has_reconsidered or not self._has_started:
            return
        dag, self._has_reconsidered = self._workflow.dag, True
        tables = [job for job in dag.jobs if any(result_files.is_one(results, file) for file in job.output)]
        # A target such as `all` keeps its mark, so that Snakemake's count of steps ends at 100%.
        for job in (job for job in dag.bfs(dag.depending, *tables) if job.output):
            dag.reason(job).updated_input_run.clear()

    def forget_killed_run(self, results: Path) -> None:
        """Call while holding the results folder: any lock of Snakemake's on its files is then stale."""
        persistence, folder = self._workflow.persistence, Results(results)
        for lock in Path(persistence.path, "locks").glob("*.lock"):
            files = lock.read_text().splitlines()
            ours = [file for file in files if result_files.is_one(results, file)]
            if ours or any(file.startswith(f"{folder.jobs}/") for file in files):
                lock.unlink()
                for file in ours:
                    persistence.cleanup_metadata(IOFile(file))

    def pause_between_polls(self, pause: Pause) -> None:
        """In place of the executor's own sleep. After a short pause, the next ones grow from the start again."""
        executor = self._workflow.scheduler._executor
        first_s = self._workflow.executor_settings.init_seconds_before_status_checks

        async def sleep() -> None:
            if await pause.is_cut_short(executor.next_seconds_between_status_checks):
                executor.next_seconds_between_status_checks = first_s

        executor.sleep = sleep

    def submit_cpu_jobs_first(self) -> None:
        """Slurm may hold them behind jobs that wait for a GPU on the same nodes, although CPUs are free."""
        executor = self._workflow.scheduler._executor
        run_jobs = executor.run_jobs
        executor.run_jobs = lambda jobs: run_jobs(sorted(jobs, key=lambda job: bool(job.resources.get("gres"))))

    def end_timers(self) -> None:
        """The scheduler leaves one-second timers running, which Python would wait for at exit."""
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()

    def hide_notice_on_conda(self, results: Path) -> None:
        """Snakemake takes the rules' `conda:` function for an environment, even where that names none."""

        def keep(record: logging.LogRecord) -> bool:
            if record.msg != "Conda environments: ignored":
                return True
            return any(rule.conda_env for rule in self.users_rules(results))

        logging.getLogger("snakemake.logging").addFilter(keep)

    def watch_log(self, jobs_folder: str, before_each_message: Callable[[], None]) -> None:
        hidden = _MISLEADING + (() if self._workflow.output_settings.verbose else _CHATTER)

        def keep(record: logging.LogRecord) -> bool:
            if str(record.msg).startswith(hidden):
                return False
            if submitted := _ANY_SUBMITTED.match(str(record.msg)):
                self.slurm_ids.add(submitted[1])
            if submitted := _SUBMITTED.match(str(record.msg)):
                record.msg = f"Slurm job {submitted[1]} logs to {jobs_folder}/{submitted[2]}/job.log"
                if int(submitted[1]) >= FIRST_PLACEHOLDER_ID:
                    said = JobFolder(Path(jobs_folder, submitted[2])).log_end()
                    record.msg = f"A job could not be submitted. {printable(said)}"
            before_each_message()
            return True

        logging.getLogger("snakemake.logging").addFilter(keep)
