"""Keeps a server and all that it starts, apart from the measured programs, until its own input ends.

So the server also ends when the measuring process is killed. The first line of input says what to run. The only
output is how the server has ended.
"""

import errno
import json
import os
import select
import signal
import subprocess
import sys
import threading
from pathlib import Path

from warpsweep.masking import remember
from warpsweep.runner.process.descendants import adopt_orphans, end_descendants
from warpsweep.runner.process.log import CappedLog
from warpsweep.runner.process.supervisor import Outcome

_POLL_S = 0.2
# A server may have a GPU's memory to give back.
_GRACE_S = 10.0


def _open_output() -> tuple[int, int]:
    """On a terminal, a program writes each line at once. Into a pipe it may hold back the one that says it is ready."""
    try:
        return os.openpty()
    except OSError:
        return os.pipe()


def _drain(reader: int, log: CappedLog) -> None:
    try:
        while chunk := os.read(reader, 2**16):
            log.write(chunk)
            log.save_start()
    except OSError as error:
        if error.errno != errno.EIO:  # The end of a terminal's output.
            raise


def _wait(server: subprocess.Popen[bytes]) -> str:
    """A server that exits with 0 may have left a daemon, which then stands for it."""
    while not select.select([sys.stdin], [], [], _POLL_S)[0]:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return "exited"
        if pid == server.pid:
            server.returncode = os.waitstatus_to_exitcode(status)
            if failure := Outcome(server.returncode, 0).failure:
                return failure
    return "was stopped"


def main() -> None:
    job = json.loads(sys.stdin.readline())
    remember(job["secrets"])
    # Slurm signals the server itself, and the measuring process then closes our input.
    signal.signal(signal.SIGTERM, lambda *_: None)
    adopt_orphans()
    reader, writer = _open_output()
    log = CappedLog(Path(job["log"]))
    drainer = threading.Thread(target=_drain, args=(reader, log), daemon=True)
    drainer.start()
    try:
        streams = {"stdin": subprocess.DEVNULL, "stdout": writer, "stderr": writer}
        ending = _wait(subprocess.Popen(job["argv"], env=job["environment"], cwd=job["cwd"], **streams))  # type: ignore[call-overload]
    except OSError as error:
        ending = f"could not start: {error.filename or job['argv'][0]}: {error.strerror}"
    finally:
        end_descendants(_GRACE_S)
        os.close(writer)
        drainer.join(_POLL_S * 10)
        log.close()
    print(ending, flush=True)


main()
