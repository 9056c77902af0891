"""What nsys and ncu share: finding the tool, and keeping the user's variables out of its reports."""

import json
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from warpsweep.model.job import Task
from warpsweep.model.profile import Profiler as Name
from warpsweep.model.run import Run
from warpsweep.runner.context import JobContext
from warpsweep.runner.environment import program_env
from warpsweep.runner.errors import EndedError, failed

# A report holds its profiler's whole environment in clear text, so that sees only these and the point's `env.` axes.
SHOWN_VARIABLES = ("CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES", "HOME", "LD_LIBRARY_PATH", "PATH", "TMPDIR")
# Python sets LC_CTYPE in the helpers, and a shell script that stands for the profiler sets the others.
_SET_ANYWAY = ("LC_CTYPE", "PWD", "SHLVL", "_")
_SHIELD = Path(__file__).with_name("sandbox.py")
_EXPORT_S = 60


class Profiler(ABC):
    name: Name
    # Patterns of all that it may leave in the run's folder.
    files: tuple[str, ...]

    def __init__(self, task: Task, variables: Mapping[str, str], run_dir: Path, bench: JobContext) -> None:
        program = shutil.which(self.name, path=variables.get("PATH"))
        if program is None:
            raise EndedError(
                "skipped", f"{self.name} is not on the node's PATH. Put it on PATH before you start the workflow."
            )
        self.program = program
        self._task = task
        self._run_dir = run_dir
        self._bench = bench
        self._searched: set[Path] = set()
        self._options = task.goal.profiling_for(self.name)
        self._shown_names = [*SHOWN_VARIABLES, *program_env.of_axes(task.values)]
        self._shown = {name: value for name, value in variables.items() if name in self._shown_names}
        self._secrets = secrets_in({name: value for name, value in variables.items() if name not in self._shown})

    @abstractmethod
    def around(self, words: Sequence[str], rank: int | None) -> Sequence[str]:
        """The words that run the program, or one rank of it, under the profiler."""

    @abstractmethod
    def read_into(self, run: Run) -> None:
        """Raises EndedError where there is no report to read."""

    def explain(self, log: Path) -> None:  # noqa: B027
        """Raises EndedError where the output says why this node cannot profile."""

    def tidy(self) -> None:
        """After the run, however it has ended. A report that was not searched may hold tokens."""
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

    def _shielded(self, profiler: Sequence[str], program: Sequence[str], **how: object) -> list[str]:
        job = {"profiler": profiler, "program": program, "shown": self._shown_names, **how}
        return [sys.executable, "-I", "-S", str(_SHIELD), json.dumps(job)]

    def _export(self, words: Sequence[str], variables: Mapping[str, str] | None = None) -> None:
        bench, log = self._bench, self._bench.scratch / "export.log"
        log.unlink(missing_ok=True)
        limit_s = min(self._task.conditions.timeout_s + _EXPORT_S, bench.clock.left_s)
        if failure := bench.supervisor.run(words, {**self._shown, **(variables or {})}, log, limit_s).failure:
            raise failed(f"Reading the report, {self.name} {failure}.", log)

    def _keep(self, report: Path, run: Run, *, has_leaked: bool) -> None:
        if self._options and not self._options.keep:
            return
        self._searched.add(report)
        if has_leaked:
            report.chmod(0o600)
            warning = (
                "The raw report holds environment variables, which may include tokens: this node could not keep "
                f"them from {self.name}. Do not share the {report.suffix}."
            )
            run.notes += [warning] if warning not in run.notes else []


def secrets_in(hidden: Mapping[str, str]) -> set[str]:
    return {f"{name}={value}" for name, value in hidden.items() if name not in _SET_ANYWAY}
