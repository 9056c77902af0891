"""A machine's GPUs and MIG instances."""

import re

from pydantic import BaseModel

_MIG_PROFILE = re.compile(r"(?<![0-9])(?:[0-9]+c\.)?[0-9]+g\.[0-9]+gb(?:[+-][a-z.]+)?", re.IGNORECASE)
# Every other GPU with MIG has 7.
_SLICES = {"A30": 4, "RTX PRO 6000": 4, "RTX PRO 5000": 2}


class Gpu(BaseModel, frozen=True):
    """A physical GPU, or one MIG instance of one. `index` counts the GPUs that this job may use, as CUDA does."""

    index: int
    model: str
    uuid: str
    memory_bytes: int | None = None
    pci_bus_id: str | None = None
    mig: str | None = None
    # MIG-GPU-<uuid>/1/0, the older way to name an instance in CUDA_VISIBLE_DEVICES.
    mig_path: str | None = None

    @property
    def name(self) -> str:
        return f"{self.model} MIG {self.mig}" if self.mig else self.model


class Inventory(BaseModel, frozen=True):
    gpus: tuple[Gpu, ...] = ()
    driver: str | None = None
    cuda: str | None = None
    problem: str | None = None
    # The indices of GPUs that the driver can no longer reach.
    lost: tuple[int, ...] = ()


def mig_profile_in(name: str) -> str | None:
    """The MIG profile inside a device's or a GRES type's name."""
    match = _MIG_PROFILE.search(name)
    return match[0].lower() if match else None


def rounded_down(profile: str) -> str:
    """Slurm's other name for a profile: it may round the memory down where the driver rounds up."""
    return re.sub(r"[0-9]+(?=gb)", lambda size: str(int(size[0]) - 1), profile, count=1)


def mig_share(profile: str, model: str) -> float | None:
    """Of the GPU's compute slices, which the first number counts. Its share of the memory may be larger."""
    slices = next((count for name, count in _SLICES.items() if re.search(rf"\b{name}\b", model)), 7)
    taken = re.match(r"[0-9]+", profile)
    return int(taken[0]) / slices if taken and int(taken[0]) <= slices else None
