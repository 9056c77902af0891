"""Copies to, from, within and between GPUs, and the STREAM kernels."""

from dataclasses import dataclass
from typing import Literal

from warpsweep import sdk
from warpsweep.workloads import _fleet

_WITH_HOST = ("host_to_device", "device_to_host")
BETWEEN_DEVICES = "between_devices"


@dataclass(frozen=True)
class Params:
    operation: Literal["copy", "scale", "add", "triad", "host_to_device", "device_to_host", "between_devices"] = "copy"
    size: int | None = sdk.size_param(None, ge=8, le=2**50, multiple_of=8)
    pinned: bool = True
    iterations: int | None = _fleet.iterations()


def _why_skipped(params: sdk.Values) -> str | None:
    operation, gpus = params["operation"], params["gpus"]
    if operation == BETWEEN_DEVICES and gpus != 2:
        return f"{operation} needs gpus: 2, and the point has gpus: {gpus}."
    if operation in _WITH_HOST and not gpus:
        return f"{operation} needs a GPU, and the point has gpus: 0."
    return None


_LABELS = {
    "gb_per_s": "bandwidth",
    "fits_in_cache": "fits in the cache",
    "operation": "operation",
    "operation=copy": "the copy kernel",
    "operation=scale": "the scale kernel",
    "operation=add": "the add kernel",
    "operation=triad": "the triad kernel",
    "operation=host_to_device": "copies to the GPU",
    "operation=device_to_host": "copies from the GPU",
    "operation=between_devices": "copies between GPUs",
    "size": "buffer size",
    "pinned": "pinned memory",
    "pinned=true": "pinned memory",
    "pinned=false": "pageable memory",
}
WORKLOAD = _fleet.workload(
    version=1,
    params=Params,
    metric="gb_per_s",
    labels=_LABELS,
    most_gpus=lambda params: 2 if params["operation"] == BETWEEN_DEVICES else 1,
    why_skipped=_why_skipped,
    ignored=lambda params: () if params["operation"] in _WITH_HOST else ("pinned",),
)
