"""The GPUs, their driver, and what the driver allows."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from warpsweep.doctor.checks import Check, ProgramError, output_of
from warpsweep.hardware.inventory import Inventory, mig_profile_in
from warpsweep.hardware.selection import describe, visible_gpus

_EVERY_GPU_POINT = "Every point that needs a GPU, on this machine."
_OLDEST_CUDA = 12
_MPS_CONTROL = "nvidia-cuda-mps-control"
_DRIVER_SETTINGS = Path("/proc/driver/nvidia/params")
_OWN_STATUS = Path("/proc/self/status")
_CAP_SYS_ADMIN = 1 << 21
# Run in a separate process, since it may hang or crash. It creates no context, so it does not disturb a running job.
_START_CUDA = """
import ctypes, sys
driver, name = ctypes.CDLL("libcuda.so.1"), ctypes.c_char_p()
if code := driver.cuInit(0):
    driver.cuGetErrorName(code, ctypes.byref(name))
    sys.exit(f"cuInit gives {(name.value or b'an error').decode()}")
"""


@dataclass(frozen=True)
class Machine:
    inventory: Inventory
    # The GRES types of its cluster, if it has one.
    cluster_types: list[str]

    def unknown_without_gpu(self, name: str) -> Check | None:
        """For a check that only a node with a GPU can answer."""
        if self.inventory.gpus:
            return None
        if self.cluster_types:
            remedy = "Ask a node: srun --partition=NAME --gres=gpu:1 warpsweep doctor"
            return Check(name, "unknown", "This machine has no GPU, and the cluster's nodes do.", remedy=remedy)
        return Check(name, "unknown", "It takes a GPU to tell.")

    @property
    def is_login_node(self) -> bool:
        return bool(self.cluster_types) and not self.inventory.gpus


def gpus(machine: Machine) -> Check:
    inventory, variable = machine.inventory, os.environ.get("CUDA_VISIBLE_DEVICES")
    visible = visible_gpus(inventory, variable)
    data = {"gpus": [gpu.model_dump() for gpu in visible]}
    if visible:
        hidden = len(inventory.gpus) - len(visible)
        found = describe(visible, inventory) + (f". CUDA_VISIBLE_DEVICES hides {hidden} more" if hidden else "")
        return Check("gpus", "ok", f"{found}.", data=data)
    if inventory.gpus:
        found = f"CUDA_VISIBLE_DEVICES='{variable}' hides {describe(inventory.gpus, inventory)}."
        return Check("gpus", "gap", found, _EVERY_GPU_POINT, "Unset the variable, or ask Slurm for a GPU.", data)
    remedy = (
        "Run with `--profile slurm`: the cluster has GPUs."
        if machine.is_login_node
        else "Use a machine with an NVIDIA GPU. A container must be given it, and in MIG mode it needs instances."
    )
    return Check("gpus", "gap", f"This machine has {describe([], inventory)}.", _EVERY_GPU_POINT, remedy, data)


def driver(machine: Machine) -> Check:
    inventory = machine.inventory
    if inventory.driver:
        return Check("driver", "ok", inventory.driver, data={"version": inventory.driver})
    if inventory.gpus:
        return Check("driver", "unknown", "nvidia-smi lists GPUs, but does not say the driver's version.")
    if machine.is_login_node and (unknown := machine.unknown_without_gpu("driver")):
        return unknown
    remedy = "An administrator would install NVIDIA's driver, or restart the machine if it was just updated."
    return Check("driver", "gap", f"This machine has {inventory.problem or 'no driver'}.", _EVERY_GPU_POINT, remedy)


def cuda(machine: Machine) -> Check:
    if unknown := machine.unknown_without_gpu("cuda"):
        return unknown
    version = machine.inventory.cuda
    data = {"version": version}
    if version and int(version.partition(".")[0]) < _OLDEST_CUDA:
        found = f"The driver runs CUDA up to {version}, and warpsweep's GPU packages need {_OLDEST_CUDA}."
        remedy = "An administrator would update the driver."
        return Check("cuda", "gap", found, "The built-in workloads on a GPU.", remedy, data)
    try:
        output_of([sys.executable, "-I", "-S", "-c", _START_CUDA])
    except ProgramError as error:
        remedy = (
            "Check CUDA_VISIBLE_DEVICES, and that LD_LIBRARY_PATH has no other libcuda. Else an administrator would "
            "load nvidia-uvm, and start the fabric manager on a machine with NVSwitch."
        )
        return Check("cuda", "gap", f"CUDA does not start. {error}", _EVERY_GPU_POINT, remedy, data)
    return Check("cuda", "ok", "It starts." + (f" The driver runs CUDA up to {version}." if version else ""), data=data)


def mig(machine: Machine) -> Check:
    here = sorted({gpu.mig for gpu in machine.inventory.gpus if gpu.mig})
    in_cluster = sorted({profile for name in machine.cluster_types if (profile := mig_profile_in(name))})
    data = {"here": here, "cluster": in_cluster}
    places = {"On this machine": here, "In the cluster": in_cluster}
    if found := [f"{place}: {', '.join(profiles)}." for place, profiles in places.items() if profiles]:
        return Check("mig", "ok", " ".join(found), data=data)
    remedy = "An administrator would turn MIG on for a GPU that has it, and create instances."
    if machine.cluster_types:
        remedy += " If the cluster has instances under other names, map them with `slurm: gpu_types`."
    return Check("mig", "gap", "No MIG instance was found.", "The axis `mig`.", remedy, data)


def mps(machine: Machine) -> Check:
    if unknown := machine.unknown_without_gpu("mps"):
        return unknown
    if program := shutil.which(_MPS_CONTROL):
        return Check("mps", "ok", program, data={"path": program})
    remedy = "It comes with the driver's compute utilities. Put it on PATH, for example in `setup`."
    return Check("mps", "gap", f"{_MPS_CONTROL} is not on PATH.", "The axis `mps`, other than `off`.", remedy)


def ncu_permission(machine: Machine) -> Check:
    name = "ncu permission"
    if unknown := machine.unknown_without_gpu(name):
        return unknown
    setting = _value_in(_DRIVER_SETTINGS, "RmProfilingAdminOnly")
    if setting == "0":
        return Check(name, "ok", "The driver lets every user read the GPU's counters.")
    if int(_value_in(_OWN_STATUS, "CapEff") or "0", 16) & _CAP_SYS_ADMIN:
        return Check(name, "ok", "This user may read the GPU's counters, as an administrator.")
    if setting is None:
        return Check(name, "unknown", f"{_DRIVER_SETTINGS} does not say who may read the GPU's counters.")
    remedy = "An administrator would load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0."
    rules_out = "`profile: [ncu]`: Nsight Compute would say ERR_NVGPUCTRPERM. nsys is not affected."
    return Check(name, "gap", "The driver lets only administrators read the GPU's counters.", rules_out, remedy)


def _value_in(listing: Path, key: str) -> str | None:
    found = re.search(rf"^{key}:\s*(\w+)", listing.read_text(), re.MULTILINE) if os.access(listing, os.R_OK) else None
    return found[1] if found else None
