"""The job's side of one parent process, and of its forks."""

import json
import os
import re
import select
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from warpsweep.planning.python_command import PythonCommand
from warpsweep.provenance.watching.listener import Listener
from warpsweep.provenance.watching.preloaded import Imported
from warpsweep.runner.errors import EndedError, failed
from warpsweep.runner.process import descendants
from warpsweep.runner.process.log import CappedLog
from warpsweep.runner.process.supervisor import Outcome
from warpsweep.units import format_time

# These differ from run to run, and no library reads them when it is imported.
OF_EACH_RUN = re.compile(r"WARPSWEEP_\w+|CUDA_MPS_\w+")
_PATIENCE_S = 60


@dataclass(frozen=True)
class ParentSpec:
    """All that an import can depend on. Runs share parents only where it is the same."""

    # The container's command, if any, and then Python with its options.
    argv: tuple[str, ...]
    modules: tuple[str, ...]
    # What Python would put first on sys.path.
    first_on_path: str
    variables: tuple[tuple[str, str], ...]
    cwd: str
    cpus: tuple[int, ...] | None


class ParentLostError(EndedError):
    def __init__(self, why: str = "has ended") -> None:
        super().__init__("failed", f"The process that holds the modules of 'preload' {why}.")


def _send(channel: socket.socket, message: Mapping[str, object], descriptors: Sequence[int] = ()) -> None:
    line = json.dumps(message).encode() + b"\n"
    sent = socket.send_fds(channel, [line], descriptors) if descriptors else 0
    if sent < len(line):
        channel.sendall(line[sent:])


def _receive(channel: socket.socket) -> Any:
    """None where the other side has ended."""
    with suppress(ConnectionError), channel.makefile("rb") as reader:
        return json.loads(line) if (line := reader.readline()).endswith(b"\n") else None
    return None


class Fork:
    """A child of the job that waits to become a run. Forking takes time, so it is done before the clock starts."""

    def __init__(self, pid: int, channel: socket.socket) -> None:
        self.pid = pid
        self.returncode: int | None = None
        self._channel = channel
        descendants.spared.add(pid)

    def popen(self, command: PythonCommand, watch: Listener | None, _argv: object, **options: Any) -> "Fork":
        """Stands in for subprocess.Popen, once the first two arguments are given."""
        folder = Path(options["cwd"] or ".").resolve(strict=True)
        start = {
            "mode": command.mode,
            "target": command.target,
            "argv": [command.target if command.mode == "script" else command.mode, *command.arguments],
            "variables": {name: value for name, value in options["env"].items() if OF_EACH_RUN.fullmatch(name)},
            "cwd": str(folder),
            "seccomp": watch and watch.filter_description(),
        }
        _send(self._channel, start, [options["stdout"], *([watch.inbox.fileno()] if watch else [])])
        self.close()
        return self

    def close(self) -> None:
        """One that was never started ends by itself."""
        descendants.spared.discard(self.pid)
        self._channel.close()


class Parent:
    """It starts to import at once. Call `wait_until_ready` before anything else."""

    def __init__(
        self, spec: ParentSpec, server: Path, name: str, popen: Callable[..., "subprocess.Popen[bytes]"]
    ) -> None:
        """`name` is sys.argv[0] during the imports."""
        self.spec = spec
        # The series that it has forked a timed run of.
        self.timed: set[str] = set()
        self.memory_bytes = 0
        self._started_ns = time.time_ns()
        self._control, theirs = socket.socketpair()
        self._control.settimeout(_PATIENCE_S)
        with theirs:
            try:
                self._process = popen(
                    [*spec.argv, str(server)],
                    stdin=theirs,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    env=dict(spec.variables),
                    cwd=spec.cwd,
                    start_new_session=True,
                )
            except OSError as error:
                self._control.close()
                raise failed(f"The program could not start: {error.filename}: {error.strerror}.") from None
            _send(self._control, {"modules": spec.modules, "first_on_path": spec.first_on_path, "name": name})
        descendants.spared.add(self._process.pid)

    def wait_until_ready(self, log: Path, limit_s: float) -> None:
        """Its output goes to `log`."""
        if not self._keep_output(log, limit_s):
            raise EndedError("timeout", f"'preload' did not end within {format_time(round(limit_s, 1))}.", log)
        if (answer := _receive(self._control)) is None:
            ending = Outcome(self._process.wait(), 0).failure or "exited"
            raise failed(f"During the imports of 'preload', Python {ending}.", log)
        if answer["refusal"]:
            raise failed(f"'preload' cannot be used, since {answer['refusal'].rstrip('.')}.", log)
        self.imported = Imported(answer["files"], self._started_ns)
        with suppress(psutil.Error):  # It has ended, which the first fork shows.
            tree = [process := psutil.Process(self._process.pid), *process.children(recursive=True)]
            self.memory_bytes = sum((used := member.memory_info()).rss - used.shared for member in tree)

    def _keep_output(self, path: Path, limit_s: float) -> bool:
        """Until it answers or ends. False if that takes too long."""
        give_up_at, log, output = time.monotonic() + limit_s, CappedLog(path), self._process.stdout
        assert output is not None
        waited_for = [output.fileno(), self._control.fileno()]
        try:
            while ready := select.select(waited_for, [], [], max(0, give_up_at - time.monotonic()))[0]:
                if output.fileno() not in ready:
                    return True
                if chunk := os.read(output.fileno(), 2**16):
                    log.write(chunk)
                else:
                    waited_for.remove(output.fileno())
                if time.monotonic() > give_up_at:
                    break
            return False
        finally:
            log.close()

    def fork(self) -> Fork:
        ours, theirs = socket.socketpair()
        ours.settimeout(_PATIENCE_S)
        try:
            with theirs:
                _send(self._control, {}, [theirs.fileno()])
            if _receive(self._control) is None or (answer := _receive(ours)) is None:
                raise ParentLostError
            if psutil.Process(answer["pid"]).ppid() != os.getpid():
                raise ParentLostError("runs where warpsweep cannot time its forks")
        except (OSError, psutil.Error) as error:
            ours.close()
            raise ParentLostError("does not answer" if isinstance(error, TimeoutError) else "has ended") from None
        return Fork(answer["pid"], ours)

    @property
    def is_alive(self) -> bool:
        """It sends nothing unasked, so its socket is readable only once it has closed."""
        return not select.select([self._control], [], [], 0)[0]

    def stop(self) -> None:
        self._control.close()
        if self._process.poll() is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        if self._process.stdout:
            self._process.stdout.close()
        descendants.spared.discard(self._process.pid)
