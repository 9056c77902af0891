"""Runs a site's own benchmark, one copy for each rank, and reports what a reader makes of its output."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TextIO, TypeVar

from warpsweep import sdk
from warpsweep.sdk import InputError, open_text, quoted, readable
from warpsweep.sdk.reader import Reading, by_priority
from warpsweep.workloads.cuda_watcher import CudaWatcher
from warpsweep.workloads.site_params import VisibleGpus

_Read = TypeVar("_Read")
# A shared file system may take a while to show one node's file to another.
_INPUT_TIMEOUT_S = 120
# A helper that the program leaves behind may hold its output open.
_OUTPUT_TIMEOUT_S = 5
_END_BYTES = 4000
_ERROR_LINE = re.compile(r"error|out of memory|cannot|can't|fail|not found|illegal", re.IGNORECASE)
# Open MPI's report of a crash. Only its line on the signal says what happened.
_CRASH_REPORT = re.compile(
    r"\*\*\* (Process received signal|End of error message) \*\*\*"
    r"|^\[\S+:\d+\] (Signal code:|Failing at address:|Associated errno:|\[ ?\d+\] )"
)


def folder() -> Path:
    """Started by hand, it must not overwrite the input files in the user's own folder."""
    return sdk.run_dir().absolute() if "WARPSWEEP_RUN_DIR" in os.environ else sdk.scratch_dir()


def write_input(path: Path, text: str) -> None:
    """Rank 0 writes it, and the others wait for it."""
    if sdk.rank() == 0:
        draft = path.with_name(f".{path.name}")
        draft.write_text(text)
        draft.replace(path)
    give_up_at = time.monotonic() + _INPUT_TIMEOUT_S
    # By the listing, since NFS remembers for a while that a name was missing.
    while path not in path.parent.iterdir():
        if time.monotonic() > give_up_at:
            raise InputError(f"Rank {sdk.rank()} does not see {path}. All nodes must share the results folder.")
        time.sleep(0.05)


def read(path: Path, reader: Callable[[TextIO], _Read]) -> _Read:
    with open_text(path) as file:
        return reader(file)


@dataclass(frozen=True)
class Finished:
    name: str
    exit_code: int
    wall_s: float
    output: Path

    def result(self, reader: Callable[[TextIO], Reading], files: Iterable[Path] = ()) -> tuple[Reading, Path]:
        """The good result in the program's files or its output, and where it stands. Raises where there is none."""
        found = [(read(path, reader), path) for path in (*filter(Path.is_file, files), self.output)]
        reading, path = min(found, key=lambda pair: by_priority(pair[0]))
        if reading.status == "invalid":
            raise sdk.WrongAnswerError(reading.reason)
        self.refuse_failure()
        if reading.status == "failed":
            raise InputError(f"{reading.reason}{self._last_error()}")
        return reading, path

    def refuse_failure(self) -> None:
        code = self.exit_code
        if code in (-signal.SIGKILL, 128 + signal.SIGKILL):
            raise InputError(f"{self.name} was killed (SIGKILL), as happens when memory runs out.")
        if code:
            how = f"exited with code {code}" if code > 0 else f"was ended by signal {-code} ({signal.strsignal(-code)})"
            raise InputError(f"{self.name} {how}.{self._last_error()}")

    def _last_error(self) -> str:
        with self.output.open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _END_BYTES))
            lines = [line for line in readable(file.read()).split("\n") if re.search(r"\w", line)]
        lines = [line for line in lines if not _CRASH_REPORT.search(line)] or lines
        causes = (
            [line for line in lines if ">>> " in line]
            or list(filter(_ERROR_LINE.search, lines))
            or [line for line in lines if "] Signal: " in line]
            or lines
        )
        return f" It said {quoted(causes[-1])}." if causes else " It printed nothing."


@contextmanager
def run(argv: Sequence[str], cwd: Path | None, gpus: int, visible: VisibleGpus) -> Iterator[Finished | None]:
    """Yields None on ranks other than 0, which have nothing to read."""
    variables, container = dict(os.environ), shlex.split(os.environ.get("WARPSWEEP_CONTAINER", ""))
    program = argv[0] if container else _found(argv[0])
    if visible == "node" and (of_node := variables.get("WARPSWEEP_NODE_GPUS")):
        variables["CUDA_VISIBLE_DEVICES"] = of_node
    watcher = CudaWatcher() if gpus and sdk.rank() == 0 else None
    with tempfile.NamedTemporaryFile(prefix="warpsweep-output-", buffering=0) as copy:
        reader, writer = os.pipe()
        copier = threading.Thread(target=_tee, args=(reader, copy), daemon=True)
        copier.start()
        started = time.perf_counter()
        try:
            # MPI_Init may need a descriptor that the launcher has left open.
            process = subprocess.Popen(
                [*container, program, *argv[1:]], stdout=writer, stderr=writer, cwd=cwd, env=variables, close_fds=False
            )
        except OSError as error:
            raise InputError(f"{program} cannot start: {error.strerror}. Is it made for this node?") from None
        finally:
            os.close(writer)
        if watcher:
            watcher.start()
        finished = Finished(Path(program).name, process.wait(), time.perf_counter() - started, Path(copy.name))
        copier.join(_OUTPUT_TIMEOUT_S)
        if sdk.rank() != 0:
            finished.refuse_failure()
            yield None
            return
        yield finished
    sdk.report_wall_time(finished.wall_s)
    if watcher:
        sdk.report_evidence(watcher.evidence())


def report(reading: Reading, names: Iterable[str]) -> None:
    for name in names:
        measurement = reading.metrics[name]
        sdk.report_metric(name, measurement.value, measurement.unit, measurement.better)


def report_setting(label: str, holds: bool | None, detail: str) -> None:
    """`holds` is None where the program does not say. A program may ignore its input file, and say nothing of that."""
    unsure = sdk.Evidence(label, "unverified", "The program's output does not say.")
    sdk.report_evidence(unsure if holds is None else sdk.Evidence.of(label, holds, detail))


def _found(name: str) -> str:
    path = os.path.expanduser(name)  # noqa: PTH111 - keeps a leading ./
    if program := shutil.which(path):
        return str(Path(program).absolute())
    if "/" not in path:
        raise InputError(f"{name} is not on the node's PATH. Give its path, or load its module in 'setup'.")
    problem = "is not an executable file" if Path(path).exists() else "does not exist on the node"
    raise InputError(f"{Path(path).absolute()} {problem}.")


def _tee(reader: int, copy: IO[bytes]) -> None:
    """To the run's log as it comes, so that a run that is ended leaves its output."""
    with open(reader, "rb", buffering=0) as output:
        while (chunk := output.read(2**16)) and not copy.closed:
            copy.write(chunk)
            while chunk:
                chunk = chunk[os.write(sys.stdout.fileno(), chunk) :]
