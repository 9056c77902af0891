"""The ways to ask sbatch for the same memory and GPUs. Some sites take only one."""

from itertools import product
from typing import get_args

from warpsweep.config.schema import Slurm
from warpsweep.model.job import GpuFlag, MemoryFlag, Request

_KEYS = ("memory_flag", "gpu_flag")


def in_style(request: Request, memory_flag: MemoryFlag, gpu_flag: GpuFlag) -> Request:
    if memory_flag == "mem-per-gpu" and (request.gres is None or gpu_flag == "none"):
        memory_flag = "mem"
    update = {
        "memory_flag": memory_flag if request.memory_mib else "mem",
        "gpu_flag": gpu_flag if request.gres else "gres",
    }
    return request.model_copy(update=update)


def alternatives(request: Request) -> list[Request]:
    """Those that leave the least out come first, and among them those that change the least."""
    styles = product(get_args(MemoryFlag), get_args(GpuFlag))
    others = [other for other in dict.fromkeys(in_style(request, *style) for style in styles) if other != request]
    return sorted(
        others, key=lambda other: (list(_changes(request, other).values()).count("none"), len(_changes(request, other)))
    )


def needs_consent(request: Request, other: Request, slurm: Slurm) -> str:
    """The keys that the user must write for `other`. Empty if it asks for the same, and overrules no key."""
    changes = _changes(request, other)
    if any(value == "none" or getattr(slurm, key) for key, value in changes.items()):
        return " and ".join(f"'{key}: {value}'" for key, value in changes.items())
    return ""


def _changes(request: Request, other: Request) -> dict[str, str]:
    return {key: getattr(other, key) for key in _KEYS if getattr(other, key) != getattr(request, key)}
