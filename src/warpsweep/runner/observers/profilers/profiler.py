"""What nsys and ncu share: finding the tool, and keeping the user's variables out of its reports."""

import json
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from warpsweep.masking import mask_value
from warpsweep.model.profile import Profiler as Name
from warpsweep.model.run import Run
from warpsweep.runner.context import RunContext
from warpsweep.runner.environment import program_env
from warpsweep.runner.errors import EndedError, failed
from warpsweep.runner.observers.base import Observer
from warpsweep.runner.process.supervisor import Outcome
from warpsweep.store.masked import masked_argv

# A report holds its profiler's whole environment in clear text, so that sees only these and the point's `env.` axes.
SHOWN_VARIABLES = ("CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES", "HOME", "LD_LIBRARY_PATH", "PATH", "TMPDIR")
# Python sets LC_CTYPE in the helpers, and a shell script that stands for the profiler sets the others.
_SET_ANYWAY = ("LC_CTYPE", "PWD", "SHLVL", "_")
_SANDBOX = Path(__file__).with_name("sandbox.py")
_EXPORT_S = 60


class Profiler(Observer, ABC):
    """It acts on runs of its own kind alone."""

    name: ClassVar[Name]
    # Patterns of all that it may leave in the run's folder.
    files: tuple[str, ...]

    @abstractmethod
    def around(self, argv: Sequence[str], rank: int | None) -> Sequence[str]:
        """The command that runs the program, or one rank of it, under the profiler."""

    @abstractmethod
    def read_into(self, run: Run) -> None:
        """Raises EndedError where there is no report to read."""

    def wrap(self, run: RunContext, argv: Sequence[str], copy: int) -> Sequence[str]:
        has_ranks = bool(run.record.process.ranks)
        if run.record.kind != self.name or (copy and not has_ranks):
            return argv
        if copy == 0:
            self._begin(run)
        return self.around(argv, copy if has_ranks else None)

    def add_results(self, run: RunContext, outcome: Outcome) -> None:
        if run.record.kind == self.name:
            self.read_into(run.record)

    def _begin(self, run: RunContext) -> None:
        task, variables = run.task, run.point.variables
        program = shutil.which(self.name, path=variables.get("PATH"))
        if program is None:
            raise EndedError(
                "skipped", f"{self.name} is not on the node's PATH. Put it on PATH before you start the workflow."
            )
        self.program = program
        self._task, self._job, self._run_dir = task, run.job, run.folder
        self._searched: set[Path] = set()
        self._options = task.goal.profiling_for(self.name)
        of_axes = program_env.of_axes(task.program.values)
        self._shown_names = [
            *SHOWN_VARIABLES,
            *(name for name, value in of_axes.items() if mask_value(name, value) == value),
        ]
        self._shown = {name: value for name, value in variables.items() if name in self._shown_names}
        self._hidden = as_recorded({name: value for name, value in variables.items() if name not in self._shown})
        self._has_secret_argument = masked_argv(run.record.process.command) != run.record.process.command
        run.cleanup.callback(self._remove_unsearched)

    def _remove_unsearched(self) -> None:
        """A report that was not searched may hold tokens."""
        for path in {path for pattern in self.files for path in self._run_dir.glob(pattern)} - self._searched:
            path.unlink()

    def _has_written(self, report: Path) -> bool:
        """By the listing, since a shared file system may remember that a name was missing."""
        return self._run_dir.is_dir() and report in list(self._run_dir.iterdir())

    def _flags(self, defaults: Mapping[str, str]) -> list[str]:
        """The config's, and each default that they leave alone."""
        own = self._options.flags if self._options else ()
        taken = {flag.partition("=")[0] for flag in own}
        return [*(f"{name}={value}" for name, value in defaults.items() if name not in taken), *own]

    def _sandboxed(self, profiler: Sequence[str], program: Sequence[str], **how: object) -> list[str]:
        job = {"profiler": profiler, "program": program, "shown": self._shown_names, **how}
        return [sys.executable, "-I", "-S", str(_SANDBOX), json.dumps(job)]

    def _export(self, argv: Sequence[str], variables: Mapping[str, str] | None = None) -> None:
        job, log = self._job, self._job.scratch / "export.log"
        log.unlink(missing_ok=True)
        limit_s = min(self._task.conditions.timeout_s + _EXPORT_S, job.clock.left_s)
        if failure := job.supervisor.run(argv, {**self._shown, **(variables or {})}, log, limit_s).failure:
            raise failed(f"Reading the report, {self.name} {failure}.", log)

    def _keep(self, report: Path, run: Run, variables: Collection[str]) -> None:
        """`variables` are those that were found in the report, as NAME=value."""
        if self._options and not self._options.keep:
            return
        note = None
        if self._has_secret_argument:
            note = f"The raw report was not kept, since {self.name} records the command, which holds a secret."
        elif any(mask_value(name, value) != value for name, _, value in (text.partition("=") for text in variables)):
            note = f"The raw report was not kept: this node could not keep a secret variable from {self.name}."
        else:
            self._searched.add(report)
            if not self._hidden.isdisjoint(variables):
                report.chmod(0o600)
                note = (
                    f"The raw report holds environment variables: this node could not keep them from {self.name}. "
                    f"Do not share the {report.suffix}."
                )
        if note and note not in run.notes:
            run.notes.append(note)


def as_recorded(hidden: Mapping[str, str]) -> set[str]:
    return {f"{name}={value}" for name, value in hidden.items() if name not in _SET_ANYWAY}
