"""Finds known obstacles to GPUDirect Storage. Only a read through cuFile can prove that it works."""

import json
import os
import re
from pathlib import Path
from typing import Any

from warpsweep.errors import InputError
from warpsweep.hardware.filesystems import IN_MEMORY, file_system

_DRIVER = Path("/proc/driver/nvidia-fs")
_UDEV = Path("/run/udev")
_WITHOUT_DMA = (*IN_MEMORY, "btrfs", "overlay", "zfs")


def site_settings() -> dict[str, Any]:
    """The cufile.json that cuFile would read, which may hold comments."""
    path = Path(os.environ.get("CUFILE_ENV_PATH_JSON") or "/etc/cufile.json")
    if not path.exists():
        return {}
    text = path.read_text("utf-8-sig", errors="replace")
    bare = re.sub(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', lambda found: found[1] or "", text, flags=re.DOTALL)
    try:
        settings = json.loads(re.sub(r",(\s*[}\]])", r"\1", bare))
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}.") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} is not a JSON object.")
    return settings


def why_no_dma(path: Path) -> list[str]:
    """Each cause, with what an administrator would change."""
    causes = []
    if not _DRIVER.exists() and not site_settings().get("properties", {}).get("use_pci_p2pdma"):
        causes.append(
            "The nvidia-fs module is not loaded, and cufile.json does not turn on use_pci_p2pdma: "
            "an administrator would install nvidia-gds, or set up P2PDMA for the NVMe drives."
        )
    if not os.access(_UDEV, os.R_OK):
        causes.append(f"cuFile needs {_UDEV}, which cannot be read: a container must have it mounted.")
    if (system := file_system(path)) in _WITHOUT_DMA:
        causes.append(f"The file is on {system}: GDS needs ext4 or XFS on NVMe, or a network file system with RDMA.")
    return causes
