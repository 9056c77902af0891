"""Kills what a killed rank has left: the processes whose environment holds an entry that only this rank has.

A rank's guardian starts this by its path, with the standard library only: NAME=VALUE
"""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

# A process shows no environment during an exec, so one empty search does not prove that none is left.
_QUIET_S = 0.2
_PATIENCE_S = 5


def kill_all_with(entry: bytes) -> None:
    """Searches repeatedly, since a process may fork between the listing and the signal."""
    started = last_found = time.monotonic()
    while time.monotonic() < min(last_found + _QUIET_S, started + _PATIENCE_S):
        for environ in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):  # It has ended, or is another user's.
                if entry in environ.read_bytes().split(b"\0"):
                    os.kill(int(environ.parent.name), signal.SIGKILL)
                    last_found = time.monotonic()
        time.sleep(0.01)


if __name__ == "__main__":
    kill_all_with(os.fsencode(sys.argv[1]))
