"""Lists this machine's GPUs and MIG instances through NVML, or else through nvidia-smi."""

from collections.abc import Callable
from functools import cache
from typing import Any

import pynvml

from warpsweep.hardware.inventory import Gpu, Inventory, mig_profile_in
from warpsweep.hardware.smi import read_smi

_UNKNOWN_PROFILE = "unknown"


@cache
def read_inventory() -> Inventory:
    inventory = _read_nvml()
    if (
        inventory.problem
        or (inventory.lost and not inventory.gpus)
        or any(gpu.mig == _UNKNOWN_PROFILE for gpu in inventory.gpus)
    ):
        return read_smi() or inventory
    return inventory


def _read_nvml() -> Inventory:
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        return Inventory(problem=f"no working NVIDIA driver ({error})")
    try:
        cuda = pynvml.nvmlSystemGetCudaDriverVersion()
        gpus, lost = _read_gpus()
        return Inventory(
            gpus=tuple(gpus),
            lost=tuple(lost),
            driver=pynvml.nvmlSystemGetDriverVersion(),
            cuda=f"{cuda // 1000}.{cuda % 1000 // 10}",
        )
    except pynvml.NVMLError as error:
        return Inventory(problem=f"GPUs that NVML cannot list ({error})")
    finally:
        pynvml.nvmlShutdown()


def _read_gpus() -> tuple[list[Gpu], list[int]]:
    """A GPU that the job may not use has no index. A lost one keeps its own, as it does for Slurm."""
    gpus: list[Gpu] = []
    lost, index = [], 0
    for slot in range(pynvml.nvmlDeviceGetCount()):
        try:
            if (physical := _optional(pynvml.nvmlDeviceGetHandleByIndex, slot)) is None:
                continue
            gpus += _read_physical_gpu(index, physical)
        except (pynvml.NVMLError_GpuIsLost, pynvml.NVMLError_Unknown):
            lost.append(index)
        index += 1
    return gpus, lost


def _optional(query: Callable[..., Any], *arguments: object) -> Any:
    """None where the GPU, or the job's permissions, do not offer the answer."""
    try:
        return query(*arguments)
    except (pynvml.NVMLError_NotSupported, pynvml.NVMLError_NoPermission, pynvml.NVMLError_NotFound):
        return None


def _mig_path(physical: object, instance: object) -> str:
    ids = (
        _optional(query, instance)
        for query in (pynvml.nvmlDeviceGetGpuInstanceId, pynvml.nvmlDeviceGetComputeInstanceId)
    )
    return "/".join([f"MIG-{pynvml.nvmlDeviceGetUUID(physical)}", *map(str, ids)])


def _read_physical_gpu(index: int, physical: object) -> list[Gpu]:
    pci = _optional(pynvml.nvmlDeviceGetPciInfo, physical)

    def describe(device: object, mig: str | None) -> Gpu:
        memory = _optional(pynvml.nvmlDeviceGetMemoryInfo, device)
        return Gpu(
            index=index,
            model=pynvml.nvmlDeviceGetName(physical),
            uuid=pynvml.nvmlDeviceGetUUID(device),
            memory_bytes=memory.total if memory else None,
            pci_bus_id=pci.busId if pci else None,
            mig=mig,
            mig_path=_mig_path(physical, device) if mig else None,
        )

    mode = _optional(pynvml.nvmlDeviceGetMigMode, physical)
    if not mode or mode[0] != pynvml.NVML_DEVICE_MIG_ENABLE:
        return [describe(physical, None)]
    slots = range(pynvml.nvmlDeviceGetMaxMigDeviceCount(physical))
    instances = (_optional(pynvml.nvmlDeviceGetMigDeviceHandleByIndex, physical, slot) for slot in slots)
    return [
        describe(instance, mig_profile_in(pynvml.nvmlDeviceGetName(instance)) or _UNKNOWN_PROFILE)
        for instance in instances
        if instance is not None
    ]
