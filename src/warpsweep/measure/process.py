"""Runs one program at a time, times it, and leaves nothing of it behind."""

import ctypes
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from warpsweep.measure.log import CappedLog

_PR_SET_CHILD_SUBREAPER = 36
_GRACE_AFTER_TERM_S = 2.0
# A helper such as `tee` may need a moment to finish after the program has.
_GRACE_FOR_HELPERS_S = 0.2
# Slurm signals every process of a job, and may reach the program before it reaches us.
_GRACE_FOR_OUR_SIGNAL_S = 0.5
_FATAL_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL, signal.SIGHUP)
# Reads process group ids. If its input ends while one is running, we were killed, and it ends that group.
_GUARDIAN = 'exec 3<&0; { while read -r id; do group=$id; done; [ -z "$group" ] || kill -s KILL -- "-$group"; } <&3 &'


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    wall_s: float
    timed_out: bool = False
    disk_read_bytes: int = 0
    left_running: int = 0
    omitted_bytes: int = 0
    was_paused: bool = False
    start_error: str | None = None

    @property
    def failure(self) -> str | None:
        if self.start_error:
            return f"could not start: {self.start_error}"
        if self.timed_out:
            return "did not end in time"
        if self.exit_code == -signal.SIGKILL:
            return "was killed (SIGKILL), as happens when memory runs out"
        if self.exit_code < 0:
            return f"was ended by signal {-self.exit_code} ({signal.strsignal(-self.exit_code)})"
        return f"exited with code {self.exit_code}" if self.exit_code else None


class Supervisor:
    """Owns every child of this process: use one, and start no other process while it runs a program."""

    def __init__(self) -> None:
        reader, self._guardian = os.pipe()
        quiet = subprocess.DEVNULL
        subprocess.run(["/bin/sh", "-c", _GUARDIAN], stdin=reader, stdout=quiet, stderr=quiet, start_new_session=True)
        os.close(reader)
        self._was_continued = False
        signal.signal(signal.SIGCONT, self._note_continuation)
        if sys.platform == "linux":
            # Daemons that a program leaves become our children, not init's, so we can find them.
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    def run(
        self,
        words: Sequence[str],
        environment: Mapping[str, str],
        log_path: Path,
        limit_s: float,
        cwd: str | None = None,
    ) -> Outcome:
        reader, writer = os.pipe()
        log = CappedLog(log_path)
        watcher = _Watcher(reader, log, limit_s)
        watcher.start()
        self._was_continued = False
        try:
            stamped = {**environment, "WARPSWEEP_STARTED": repr(time.time())}
            started = time.perf_counter()
            try:
                process = subprocess.Popen(
                    words,
                    stdin=subprocess.DEVNULL,
                    stdout=writer,
                    stderr=writer,
                    env=stamped,
                    cwd=cwd,
                    start_new_session=True,
                )
            except OSError as error:
                return Outcome(exit_code=127, wall_s=0.0, start_error=f"{error.filename or words[0]}: {error.strerror}")
            self._tell_guardian(str(process.pid))
            _, status, usage = os.wait4(process.pid, 0)
            wall_s = time.perf_counter() - started
            process.returncode = os.waitstatus_to_exitcode(status)
            watcher.disarm()
            left_running = 0 if _wait_for_descendants(_GRACE_FOR_HELPERS_S) else len(_descendants())
        finally:
            watcher.disarm()
            end_descendants()
            self._tell_guardian("")
            os.close(writer)
            watcher.finish()
            os.close(reader)
            log.close()
        by_signal = any(process.returncode in (-number, 128 + number) for number in _FATAL_SIGNALS)
        if by_signal and not watcher.timed_out:
            time.sleep(_GRACE_FOR_OUR_SIGNAL_S)
        return Outcome(
            process.returncode,
            wall_s,
            watcher.timed_out,
            usage.ru_inblock * 512,
            left_running,
            log.omitted_bytes,
            self._was_continued,
        )

    def _note_continuation(self, _number: int, _frame: object) -> None:
        """Ctrl-Z, or Slurm's suspend, has stopped us for a while, and the clock has run on."""
        self._was_continued = True

    def _tell_guardian(self, group: str) -> None:
        with suppress(BrokenPipeError):  # Slurm ends the guardian along with the job.
            os.write(self._guardian, f"{group}\n".encode())


class _Watcher(threading.Thread):
    """Drains the output and enforces the limit, so that the timing thread does nothing but wait."""

    def __init__(self, reader: int, log: CappedLog, limit_s: float) -> None:
        super().__init__(daemon=True)
        self._reader = reader
        self._log = log
        self._signal_at = time.monotonic() + limit_s
        self._armed = True
        self._give_up_at: float | None = None
        self._error: OSError | None = None
        self.timed_out = False

    def disarm(self) -> None:
        self._armed = False

    def finish(self) -> None:
        # Output ends by itself, unless a process that cannot be killed still holds the pipe.
        self._give_up_at = time.monotonic() + _GRACE_AFTER_TERM_S
        self.join()
        if self._error:
            raise self._error

    def run(self) -> None:
        while self._give_up_at is None or time.monotonic() < self._give_up_at:
            left_s = self._signal_at - time.monotonic() if self._armed else 1.0
            if left_s <= 0:
                _signal_all(signal.SIGKILL if self.timed_out else signal.SIGTERM)
                self.timed_out = True
                self._signal_at = time.monotonic() + _GRACE_AFTER_TERM_S
            elif select.select([self._reader], [], [], min(left_s, 1.0))[0]:
                chunk = os.read(self._reader, 2**20)
                if not chunk:
                    return
                self._keep(chunk)

    def _keep(self, chunk: bytes) -> None:
        try:
            self._log.write(chunk)
        except OSError as error:  # The disk is full: the run cannot be saved either, so it ends now.
            self._error = error
            self._signal_at = min(self._signal_at, time.monotonic()) if not self.timed_out else self._signal_at


def _descendants() -> list[psutil.Process]:
    return psutil.Process().children(recursive=True)


def _signal_all(number: signal.Signals) -> None:
    for process in _descendants():
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):  # Gone already, or started through sudo.
            process.send_signal(number)


def _wait_for_descendants(patience_s: float) -> bool:
    """Reap them. True when none is left; that costs one system call after a program that leaves none."""
    give_up_at = time.monotonic() + patience_s
    while True:
        try:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
        except ChildProcessError:
            return True
        if time.monotonic() >= give_up_at:
            return False
        time.sleep(0.005)


def end_descendants() -> None:
    if _wait_for_descendants(0):
        return
    _signal_all(signal.SIGTERM)
    patience_s = _GRACE_AFTER_TERM_S
    # Repeated, since a process may fork between the listing and the signal.
    for _ in range(20):
        if _wait_for_descendants(patience_s):
            return
        _signal_all(signal.SIGKILL)
        patience_s = 0.25
