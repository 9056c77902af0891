"""What a run ran on."""

import os
import platform
import re
import socket
from functools import cache
from pathlib import Path

from warpsweep import __version__
from warpsweep.hardware.gpus import read_inventory
from warpsweep.hardware.inventory import Gpu
from warpsweep.hardware.selection import usable_cpus
from warpsweep.model.job import JobSpec
from warpsweep.model.machine import Fingerprint


@cache
def cpu_model() -> str:
    listing = Path("/proc/cpuinfo")
    named = re.search(r"^model name\s*:\s*(.+)", listing.read_text(), re.MULTILINE) if listing.exists() else None
    return named[1] if named else platform.machine()


def take_fingerprint(spec: JobSpec, gpus: list[Gpu], cpus: list[int] | None) -> Fingerprint:
    inventory = read_inventory()
    return Fingerprint(
        host=(spec.request and os.environ.get("SLURMD_NODENAME")) or socket.gethostname(),
        gpus=gpus,
        driver=inventory.driver if gpus else None,
        cuda=inventory.cuda if gpus else None,
        cpu=cpu_model(),
        cpus=len(cpus or usable_cpus()),
        kernel=platform.release(),
        slurm_job=os.environ.get("SLURM_JOB_ID"),
        git_commit=spec.git_commit,
        git_dirty=spec.git_dirty,
        python=platform.python_version(),
        warpsweep=__version__,
    )
