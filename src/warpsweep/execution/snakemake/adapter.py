"""All that warpsweep reads from Snakemake's workflow object, or changes in it."""

import json
import logging
import os
import re
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from snakemake.io import IOFile

from warpsweep.config.file import DEFAULT_CONFIG
from warpsweep.config.schema import Config
from warpsweep.errors import InputError, suggest
from warpsweep.execution.slurm.submit import FIRST_PLACEHOLDER_ID
from warpsweep.execution.snakemake import result_files
from warpsweep.execution.snakemake.made_files import MadeFiles, users_rules
from warpsweep.planning.planner import Options
from warpsweep.store.folder import Results
from warpsweep.store.job_folder import JobFolder
from warpsweep.text import printable
from warpsweep.workflow import OPTIONS_VARIABLE

_CONFIG_KEYS = ("sweeps", "retry", "results")
# The sbatch wrapper adds the account, and memory is left out only where Slurm does not schedule it.
_MISLEADING = ("No SLURM account given", "Unable to guess SLURM account", "No job memory information")
_ANY_SUBMITTED = re.compile(r"Job \S+ has been submitted with SLURM jobid (\d+)")
# The plugin names a log that the sbatch wrapper has moved into the job's folder.
_SUBMITTED = re.compile(r"Job \d+ has been submitted with SLURM jobid (\d+) \(log: .*/rule_measure/([^/]+)/")
# Snakemake's own bookkeeping, which would hide the progress. --verbose shows it.
_CHATTER = (
    *("Select jobs to execute", "Execute ", "DAG of jobs will be updated", "Updating checkpoint dependencies"),
    *("Touching output file", "Removing temporary output", "Cleaning up SLURM log files"),
)


class SnakemakeAdapter:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        # With those of the user's own rules.
        self.slurm_ids: set[str] = set()
        self._other_keys: list[str] = []
        self._has_reconsidered = False
        self.has_started = False

    def options_at_parse_time(self) -> Options:
        workflow = self._workflow
        given = json.loads(os.environ.pop(OPTIONS_VARIABLE, "{}")) | dict(workflow.config_settings.config)
        config = given.pop("configfile", None)
        self._other_keys = [key for key in given if key not in _CONFIG_KEYS]
        if given.get("retry", "all") != "all":
            raise InputError(f"--config retry takes only 'all', not '{given['retry']}'.")
        if len(workflow.overwrite_configfiles) > 1:
            raise InputError("give one --configfile: warpsweep does not merge configs.")
        sweeps = given.get("sweeps", [])
        names = sweeps if isinstance(sweeps, list) else str(sweeps).split(",")
        results = Path(str(given.get("results", "results"))).expanduser()
        if set("{}\n") & set(str(results)):
            raise InputError(
                f"Snakemake cannot write to '{results}': a results path cannot hold braces or a line break."
            )
        return Options(
            config=_as_short_as_possible(Path(next(iter(workflow.overwrite_configfiles), config or DEFAULT_CONFIG))),
            results=results,
            sweeps=[str(name).strip() for name in names if str(name).strip()],
            retry_all="retry" in given,
        )

    def complete(self, options: Options) -> Options:
        """The executor and --forceall are known only once Snakemake builds its graph."""
        workflow = self._workflow
        for key in self._other_keys:
            # Any other key may be meant for the user's own rules.
            if key in Config.model_fields or not self.users_rules(options.results):
                raise InputError(
                    f"--config has no key '{key}'; a study is set in its config file. {suggest(key, _CONFIG_KEYS)}"
                )
        force = workflow.dag_settings.forceall or "measure" in workflow.dag_settings.forcerun
        made_as = MadeFiles(self.users_rules(options.results)).name_of
        return replace(options, under_slurm=self._is_under_slurm(), force=force, made_as=made_as)

    def _is_under_slurm(self) -> bool:
        workflow = self._workflow
        if workflow.executor_plugin is None:
            return False
        if not self.executes:
            # -n swaps the executor, but only after this was set for the remote one that was asked for.
            return bool(workflow.execution_settings.use_threads)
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

    def users_rules(self, results: Path) -> list[Any]:
        return users_rules(self._workflow, results)

    def force(self, output: str) -> None:
        """As --forcerun. Snakemake makes no missing input of a file that exists, such as an outdated table."""
        self._workflow.dag.forcefiles.add(output)

    def reconsider_readers(self, results: Path) -> None:
        """Snakemake has marked all that follows a table to run. Without the mark, it goes by the files that changed."""
        if self._has_reconsidered or not self.has_started:
            return
        dag, self._has_reconsidered = self._workflow.dag, True
        tables = [job for job in dag.jobs if any(result_files.is_one(results, file) for file in job.output)]
        for job in dag.bfs(dag.depending, *tables):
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

    def end_timers(self) -> None:
        """The scheduler leaves one-second timers running, which Python would wait for at exit."""
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()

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


def _as_short_as_possible(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
