"""Finds and ends the processes that this one has started, however they have detached."""

import ctypes
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

GRACE_AFTER_TERM_S = 2.0
_PR_SET_CHILD_SUBREAPER = 36

# Children that outlive a run. Neither they nor their own descendants count here.
spared: set[int] = set()


def adopt_orphans() -> None:
    """Daemons that a program leaves become our children, not init's, so we can find them."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _has_only_spared_children() -> bool:
    """Quick, where psutil reads every process of the machine. False also where the kernel does not say."""
    own = str(os.getpid())
    try:
        # The main thread comes last, since it inherits the children of a thread that ends meanwhile.
        threads = [*(thread for thread in os.listdir("/proc/self/task") if thread != own), own]  # noqa: PTH208
        children = " ".join(Path(f"/proc/self/task/{thread}/children").read_text() for thread in threads)
    except OSError:
        return False
    return spared.issuperset(map(int, children.split()))


def descendants() -> list[psutil.Process]:
    if _has_only_spared_children():
        return []
    found = []
    for child in psutil.Process().children():
        if child.pid not in spared:
            with suppress(psutil.NoSuchProcess):
                found += [child, *child.children(recursive=True)]
    return found


def of_spared() -> list[psutil.Process]:
    """What the spared children have started."""
    found = []
    for pid in spared:
        with suppress(psutil.NoSuchProcess):
            found += psutil.Process(pid).children(recursive=True)
    return found


def signal_all(number: signal.Signals) -> None:
    for process in descendants():
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):  # Gone already, or started through sudo.
            process.send_signal(number)


def wait_for_descendants(patience_s: float) -> bool:
    """Reap them. True when none is left; that costs one system call after a program that leaves none."""
    give_up_at = time.monotonic() + patience_s
    while True:
        try:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
        except ChildProcessError:
            return True
        if spared and not descendants():
            return True
        if time.monotonic() >= give_up_at:
            return False
        time.sleep(0.005)


def end_descendants(patience_s: float = GRACE_AFTER_TERM_S) -> None:
    if wait_for_descendants(0):
        return
    signal_all(signal.SIGTERM)
    # Repeated, since a process may fork between the listing and the signal.
    for _ in range(20):
        if wait_for_descendants(patience_s):
            return
        signal_all(signal.SIGKILL)
        patience_s = 0.25
