"""What a workload may ask about the machine that it runs on. It is public, and loads pydantic and psutil."""

import os

from warpsweep.hardware import selection
from warpsweep.hardware.filesystems import IN_MEMORY, device_read_bytes, file_system
from warpsweep.hardware.gds import site_settings as cufile_settings
from warpsweep.hardware.gds import why_no_dma as why_no_gds
from warpsweep.hardware.inventory import Gpu
from warpsweep.hardware.memory import limit_bytes as memory_limit_bytes
from warpsweep.hardware.selection import usable_cpus

__all__ = [
    "IN_MEMORY",
    "Gpu",
    "cufile_settings",
    "device_read_bytes",
    "file_system",
    "memory_limit_bytes",
    "usable_cpus",
    "visible_gpus",
    "why_no_gds",
]


def visible_gpus() -> list[Gpu]:
    """The GPUs that this process may use. It starts no CUDA context."""
    # Imported late, since NVML adds to the start-up of every run.
    from warpsweep.hardware.gpus import read_inventory

    return selection.visible_gpus(read_inventory(), os.environ.get("CUDA_VISIBLE_DEVICES"))
