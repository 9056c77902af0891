"""Runs one program at a time, or several copies of one, times that, and leaves nothing of it behind."""

import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from warpsweep.runner.process.descendants import (
    GRACE_AFTER_TERM_S,
    adopt_orphans,
    descendants,
    end_descendants,
    signal_all,
    wait_for_descendants,
)
from warpsweep.runner.process.log import CappedLog

# A helper such as `tee` may need a moment to finish after the program has.
_GRACE_FOR_HELPERS_S = 0.2
# Slurm signals every process of a job, and may reach the program before it reaches us.
_GRACE_FOR_OUR_SIGNAL_S = 0.5
# Masking and saving this much of a log takes about a millisecond.
_SAVED_AT_A_TIME = 2**15
_SAVE_EVERY_S = 1.0
_FATAL_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL, signal.SIGHUP)
# Reads lines of process groups. If its input ends while some are running, we were killed, and it ends them.
_GUARDIAN = 'exec 3<&0; { while read -r ids; do groups=$ids; done; [ -z "$groups" ] || kill -s KILL -- $groups; } <&3 &'


class Child(Protocol):
    pid: int
    returncode: int | None


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    environment: Mapping[str, str]
    log: Path
    cwd: str | None = None
    overflow: Path | None = None
    popen: Callable[..., Child] = subprocess.Popen


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    wall_s: float
    # The limit, if the program was ended at it.
    timed_out_after_s: float | None = None
    disk_read_bytes: int = 0
    left_running: int = 0
    omitted_bytes: int = 0
    was_paused: bool = False
    start_error: str | None = None
    failed_launch: int = 0
    # Of each rank, where there are ranks.
    each_wall_s: Sequence[float] = ()

    @property
    def timed_out(self) -> bool:
        return self.timed_out_after_s is not None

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
        adopt_orphans()

    def run(
        self,
        argv: Sequence[str],
        environment: Mapping[str, str],
        log_path: Path,
        limit_s: float,
        cwd: str | None = None,
    ) -> Outcome:
        return self.run_together([Launch(argv, environment, log_path, cwd)], limit_s)

    def run_together(
        self, launches: Sequence[Launch], limit_s: float, may_go_on: Callable[[], bool] = lambda: True
    ) -> Outcome:
        """Times them until the last has ended. The first to fail ends the others."""
        pipes = [os.pipe() for _ in launches]
        logs = {
            reader: CappedLog(launch.log, launch.overflow) for (reader, _), launch in zip(pipes, launches, strict=True)
        }
        watcher = _Watcher(logs, limit_s, may_go_on)
        self._was_continued = False
        with ExitStack() as afterwards:
            for reader, log in logs.items():
                afterwards.callback(log.close)
                afterwards.callback(os.close, reader)
            watcher.start()
            afterwards.callback(watcher.finish)
            for _, writer in pipes:
                afterwards.callback(os.close, writer)
            afterwards.callback(self._tell_guardian, [])
            afterwards.callback(end_descendants)
            afterwards.callback(watcher.disarm)
            outcome = self._time(launches, [writer for _, writer in pipes], watcher)
        if any(outcome.exit_code in (-number, 128 + number) for number in _FATAL_SIGNALS) and not watcher.timed_out:
            time.sleep(_GRACE_FOR_OUR_SIGNAL_S)
        omitted_bytes = sum(log.omitted_bytes for log in logs.values())
        return replace(
            outcome,
            timed_out_after_s=limit_s if watcher.timed_out else None,
            omitted_bytes=omitted_bytes,
            was_paused=self._was_continued,
        )

    def _time(self, launches: Sequence[Launch], outputs: Sequence[int], watcher: "_Watcher") -> Outcome:
        stamp = {"WARPSWEEP_STARTED": repr(time.time())}
        environments = [{**launch.environment, **stamp} for launch in launches]
        running: dict[int, tuple[int, Child]] = {}
        started = time.perf_counter()
        for number, (launch, output) in enumerate(zip(launches, outputs, strict=True)):
            try:
                process = launch.popen(
                    launch.argv,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    env=environments[number],
                    cwd=launch.cwd,
                    start_new_session=True,
                )
            except OSError as error:
                return Outcome(127, 0.0, start_error=f"{error.filename or launch.argv[0]}: {error.strerror}")
            running[process.pid] = (number, process)
            self._tell_guardian(running)
        exit_code = failed_launch = read_blocks = 0
        while running:
            pid, status, usage = os.wait4(-1, 0)
            if pid in running:
                number, process = running.pop(pid)
                process.returncode = os.waitstatus_to_exitcode(status)
                read_blocks += usage.ru_inblock
                if process.returncode and not exit_code:
                    exit_code, failed_launch = process.returncode, number
                    if running:
                        watcher.give_up()
        wall_s = time.perf_counter() - started
        watcher.disarm()
        left_running = 0 if wait_for_descendants(_GRACE_FOR_HELPERS_S) else len(descendants())
        read_bytes = read_blocks * 512
        return Outcome(exit_code, wall_s, None, read_bytes, left_running, failed_launch=failed_launch)

    def _note_continuation(self, _number: int, _frame: object) -> None:
        """Ctrl-Z, or Slurm's suspend, has stopped us for a while, and the clock has run on."""
        self._was_continued = True

    def _tell_guardian(self, groups: Iterable[int]) -> None:
        with suppress(BrokenPipeError):  # Slurm ends the guardian along with the job.
            os.write(self._guardian, f"{' '.join(f'-{group}' for group in groups)}\n".encode())


class _Watcher(threading.Thread):
    """Drains the output and enforces the limit, so that the timing thread does nothing but wait."""

    def __init__(self, logs: Mapping[int, CappedLog], limit_s: float, may_go_on: Callable[[], bool]) -> None:
        super().__init__(daemon=True)
        self._logs = dict(logs)
        self._may_go_on = may_go_on
        self._signal_at = time.monotonic() + limit_s
        self._save_at = time.monotonic() + _SAVE_EVERY_S
        self._armed = True
        self._has_given_up = False
        self._has_signalled = False
        self._stop_reading_at: float | None = None
        self._error: OSError | None = None
        self.timed_out = False

    def disarm(self) -> None:
        self._armed = False

    def give_up(self) -> None:
        """Ends what still runs, within a second. That is no timeout."""
        self._has_given_up = True

    def finish(self) -> None:
        # Output ends by itself, unless a process that cannot be killed still holds the pipe.
        self._stop_reading_at = time.monotonic() + GRACE_AFTER_TERM_S
        self.join()
        if self._error:
            raise self._error

    def run(self) -> None:
        while self._logs and (self._stop_reading_at is None or time.monotonic() < self._stop_reading_at):
            left_s = self._signal_at - time.monotonic() if self._armed else 1.0
            is_pointless = self._armed and not self._has_signalled and (self._has_given_up or not self._may_go_on())
            if left_s <= 0 or is_pointless:
                self.timed_out |= not (self._has_signalled or is_pointless)
                signal_all(signal.SIGKILL if self._has_signalled else signal.SIGTERM)
                self._has_signalled = True
                self._signal_at = time.monotonic() + GRACE_AFTER_TERM_S
                continue
            for reader in select.select(list(self._logs), [], [], min(left_s, 1.0))[0]:
                if chunk := os.read(reader, 2**20):
                    self._logs[reader].write(chunk)
                else:
                    del self._logs[reader]
            if time.monotonic() >= self._save_at:
                self._save_logs()

    def _save_logs(self) -> None:
        self._save_at = time.monotonic() + _SAVE_EVERY_S
        try:
            for log in self._logs.values():
                log.save_start(_SAVED_AT_A_TIME)
        except OSError as error:  # The disk is full: the run cannot be saved either, so it ends now.
            self._error = error
            self.give_up()
