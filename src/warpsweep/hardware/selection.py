"""Matches what a point asks for with the devices that a process can see."""

import os
import re
import socket
from collections import Counter
from collections.abc import Sequence

import psutil
from pydantic import BaseModel

from warpsweep.hardware.inventory import Gpu, Inventory

# h100, a30, l40s, gh200: the part of a site's type name that NVML's model name must have too.
_MODEL_WORD = re.compile(r"(?:g[hb]|[abhlptv])[0-9]{1,3}s?")


class Hardware(BaseModel, frozen=True):
    """The hardware axes of a point. None means that the label claims nothing."""

    gpus: int | None = None
    gpu_type: str | None = None
    mig: str | None = None
    # It says `mig: none`, which is a claim even without `gpus`.
    whole_gpus: bool = False
    cpus: int | None = None
    memory_bytes: int | None = None
    # The index of its first GPU among the node's matching GPUs.
    gpu_index: int | None = None
    node: str | None = None
    nodes: int = 1
    ranks: int | None = None

    @property
    def ranks_per_node(self) -> int:
        return -(-(self.ranks or 1) // self.nodes)


class UnavailableError(Exception):
    """This hardware cannot run the point; the message is the reason for skipping it."""


def usable_cpus() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def visible_gpus(inventory: Inventory, cuda_visible_devices: str | None) -> list[Gpu]:
    """Apply CUDA_VISIBLE_DEVICES as CUDA does, with GPUs in PCI order: NVML itself ignores it."""
    if cuda_visible_devices is None:
        return list(inventory.gpus)
    visible: list[Gpu] = []
    for entry in map(str.strip, cuda_visible_devices.split(",")):
        if entry.isdecimal():
            found = [gpu for gpu in inventory.gpus if gpu.index == int(entry)]
        else:
            found = [gpu for gpu in inventory.gpus if entry and (gpu.uuid.startswith(entry) or gpu.mig_path == entry)]
        if not found:
            break
        visible += [gpu for gpu in found if gpu not in visible]
    return visible


def _name_parts(name: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", name.lower()))


def is_of_type(gpu: Gpu, gpu_type: str) -> bool | None:
    """None where the type is a site's own name, such as `ampere`, which cannot be checked."""
    wanted, actual = _name_parts(gpu_type), _name_parts(gpu.name)
    if wanted <= actual:
        return True
    models = [word for word in wanted - actual if _MODEL_WORD.fullmatch(word)]
    # Sites list a V100S as v100, and a GH200 as h100 or h200.
    related = actual | {word.removesuffix("s") for word in actual} | ({"h100", "h200"} if "gh200" in actual else set())
    return False if set(models) - related else None


def describe(gpus: Sequence[Gpu], inventory: Inventory) -> str:
    counts = Counter(gpu.name for gpu in gpus)
    found = ", ".join(f"{count} x {name}" for name, count in counts.items()) or inventory.problem or "no GPU"
    return found + "".join(f", and the driver has lost GPU {index}" for index in inventory.lost)


def this_node() -> str:
    return socket.gethostname().partition(".")[0]


def gpu_matches(gpu: Gpu, mig: str | None, gpu_type: str | None) -> bool:
    return gpu.mig == mig and (not gpu_type or bool(is_of_type(gpu, gpu_type)))


def choose(wanted: Hardware, inventory: Inventory, cuda_visible_devices: str | None) -> list[Gpu]:
    """Pick a point's GPUs on a machine without a scheduler."""
    if wanted.nodes > 1:
        raise UnavailableError(f"Needs {wanted.nodes} nodes, and so Slurm.")
    if wanted.node and wanted.node.partition(".")[0].lower() != this_node().lower():
        raise UnavailableError(f"Needs the node {wanted.node}, and so Slurm: this machine is {this_node()}.")
    if wanted.cpus and wanted.cpus > len(usable_cpus()):
        raise UnavailableError(f"Needs {wanted.cpus} CPUs; this machine has {len(usable_cpus())}.")
    if wanted.memory_bytes and wanted.memory_bytes > psutil.virtual_memory().total:
        raise UnavailableError("Needs more memory than this machine has.")
    visible = visible_gpus(inventory, cuda_visible_devices)
    if wanted.gpus is None:
        whole = [gpu for gpu in visible if not gpu.mig]
        if wanted.whole_gpus and visible and not whole:
            raise UnavailableError(f"Needs a GPU without MIG; this machine has {describe(visible, inventory)}.")
        return whole if wanted.whole_gpus else visible
    fitting = [gpu for gpu in visible if gpu_matches(gpu, wanted.mig, wanted.gpu_type)][wanted.gpu_index :]
    if len(fitting) < wanted.gpus:
        raise UnavailableError(f"Needs {describe_wanted(wanted)}; this machine has {describe(visible, inventory)}.")
    chosen = fitting[: wanted.gpus]
    if wanted.gpu_index is not None and chosen and any(index < chosen[-1].index for index in inventory.lost):
        raise UnavailableError(f"The driver has lost GPU {inventory.lost[0]}, so the later ones cannot be counted.")
    return chosen


def describe_wanted(wanted: Hardware) -> str:
    kind = f"{wanted.gpu_type} " if wanted.gpu_type else ""
    if wanted.mig:
        return f"a {kind}MIG instance of profile {wanted.mig}"
    count = 1 if wanted.gpus is None else wanted.gpus
    place = f" at index {wanted.gpu_index}" if wanted.gpu_index else ""
    return f"{count} {kind}GPU{'' if count == 1 else 's'}{place}"
