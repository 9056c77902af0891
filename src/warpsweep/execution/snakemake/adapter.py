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

from warpsweep.config.file import DEFAULT_CONFIG
from warpsweep.errors import InputError, suggest
from warpsweep.planning.planner import Options
from warpsweep.workflow import OPTIONS_VARIABLE

_CONFIG_KEYS = ("sweeps", "retry", "results")
# The sbatch wrapper adds the account, and memory is left out only where Slurm does not schedule it.
_MISLEADING = ("No SLURM account given", "Unable to guess SLURM account", "No job memory information")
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

    def options_at_parse_time(self) -> Options:
        workflow = self._workflow
        if not workflow.is_main_process:
            raise InputError("this workflow runs on this machine or under the slurm profile, with no other executor.")
        given = json.loads(os.environ.pop(OPTIONS_VARIABLE, "{}")) | dict(workflow.config_settings.config)
        config = given.pop("configfile", None)
        for key in given:
            if key not in _CONFIG_KEYS:
                raise InputError(
                    f"--config has no key '{key}'; a study is set in its config file. {suggest(key, _CONFIG_KEYS)}"
                )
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
        force = workflow.dag_settings.forceall or "measure" in workflow.dag_settings.forcerun
        return replace(options, under_slurm=self._is_under_slurm(), force=force)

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

    def forget_killed_run(self, report: Path) -> None:
        """Call while holding the results folder: any lock of Snakemake's on its report is then stale."""
        persistence = self._workflow.persistence
        for lock in Path(persistence.path, "locks").glob("*.lock"):
            if str(report) in lock.read_text().splitlines():
                lock.unlink()
                persistence.cleanup_metadata(self._workflow.get_rule("report").output[0])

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
            if submitted := _SUBMITTED.match(str(record.msg)):
                record.msg = f"Slurm job {submitted[1]} logs to {jobs_folder}/{submitted[2]}/job.log"
            before_each_message()
            return True

        logging.getLogger("snakemake.logging").addFilter(keep)


def _as_short_as_possible(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
