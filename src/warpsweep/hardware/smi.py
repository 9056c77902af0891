"""Reads what nvidia-smi prints, for nodes on which NVML cannot be loaded or does not name a MIG profile."""

import re
import subprocess
from xml.etree import ElementTree

from warpsweep.hardware.inventory import Gpu, Inventory

_GPU_LINE = re.compile(r"GPU [0-9]+: (.+?) \(UUID: ([^)\s]+)\)")
_MIG_LINE = re.compile(r"MIG (\S+)\s+Device\s+([0-9]+): \(UUID: ([^)\s]+)\)")
_TIMEOUT_S = 60


def read_smi() -> Inventory | None:
    """None where there is no working nvidia-smi."""
    listing = _call("-L")
    inventory = parse_smi(listing, _call("-q", "-x")) if listing else None
    return inventory if inventory and inventory.gpus else None


def _call(*flags: str) -> str | None:
    try:
        done = subprocess.run(["nvidia-smi", *flags], capture_output=True, errors="replace", timeout=_TIMEOUT_S)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else done.stdout


def parse_smi(listing: str, query: str | None) -> Inventory:
    """Only `nvidia-smi -L` names the profiles. `-q -x` adds the driver and the memory, where it can be read."""
    try:
        root = ElementTree.fromstring(query or "<none/>")
    except ElementTree.ParseError:
        root = ElementTree.Element("none")
    details = {physical.findtext("uuid"): physical for physical in root.iter("gpu")}
    gpus: list[Gpu] = []
    physical_gpus = list(_GPU_LINE.finditer(listing))
    for index, physical in enumerate(physical_gpus):
        model, uuid = physical.groups()
        known = details.get(uuid, ElementTree.Element("none"))
        whole = Gpu(
            index=index,
            model=model,
            uuid=uuid,
            memory_bytes=_memory(known),
            pci_bus_id=known.findtext("pci/pci_bus_id"),
        )
        end = physical_gpus[index + 1].start() if physical_gpus[index + 1 :] else len(listing)
        instances = [_instance(whole, known, *found) for found in _MIG_LINE.findall(listing, physical.end(), end)]
        # A GPU in MIG mode runs nothing itself, even before it has instances.
        gpus += instances or ([] if known.findtext("mig_mode/current_mig") == "Enabled" else [whole])
    return Inventory(gpus=tuple(gpus), driver=root.findtext("driver_version"), cuda=root.findtext("cuda_version"))


def _instance(physical: Gpu, known: ElementTree.Element, profile: str, number: str, uuid: str) -> Gpu:
    device = next((element for element in known.iter("mig_device") if element.findtext("index") == number), None)
    ids = [] if device is None else [device.findtext(f"{kind}_instance_id", "") for kind in ("gpu", "compute")]
    own = {"uuid": uuid, "mig": profile.lower(), "memory_bytes": None if device is None else _memory(device)}
    return physical.model_copy(update=own | {"mig_path": "/".join([f"MIG-{physical.uuid}", *ids]) if ids else None})


def _memory(device: ElementTree.Element) -> int | None:
    total = re.fullmatch(r"([0-9]+) MiB", device.findtext("fb_memory_usage/total", ""))
    return int(total[1]) * 2**20 if total else None
