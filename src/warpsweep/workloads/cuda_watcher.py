"""Sees whether an outside program uses CUDA. A CPU-only build runs on a GPU node without any error."""

import threading
from contextlib import suppress
from pathlib import Path

import psutil

from warpsweep import sdk

# CUDA opens it. A program that only asks NVML does not.
_CUDA_DEVICE = "/dev/nvidia-uvm"


class CudaWatcher(threading.Thread):
    """Looks at this process's descendants, at growing intervals, until it has seen CUDA in use."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self._has_seen = False
        self._stopped = threading.Event()

    def run(self) -> None:
        pause_s = 0.05
        while not self._has_seen and not self._stopped.wait(pause_s):
            self._has_seen = any(_uses_cuda(child.pid) for child in psutil.Process().children(recursive=True))
            pause_s = min(1.3 * pause_s, 5)

    def evidence(self) -> sdk.Evidence:
        self._stopped.set()
        if self._has_seen:
            return sdk.Evidence("use of a GPU", "verified", "The program had CUDA open.")
        detail = "The program was never seen with CUDA open. If it is built for CPUs, set 'gpus: 0'."
        return sdk.Evidence("use of a GPU", "unverified", detail)


def _uses_cuda(pid: int) -> bool:
    with suppress(OSError):  # It has ended, or has just closed a file: the next look will tell.
        return any(str(link.readlink()) == _CUDA_DEVICE for link in Path(f"/proc/{pid}/fd").iterdir())
    return False
