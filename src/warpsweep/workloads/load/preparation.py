"""What comes before a job's runs: the model's files, a look at whether it fits, and the references."""

import ctypes
import hashlib
import importlib.util
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from warpsweep import sdk
from warpsweep.sdk import Devices, SkippedError, format_size
from warpsweep.sdk.machine import memory_limit_bytes, visible_gpus
from warpsweep.workloads.load import GENERATED, LOADERS, Params, model


def model_of(params: Params) -> model.Model:
    if params.file != GENERATED:
        return model.find(Path(params.file).expanduser())
    from warpsweep.workloads.load.generated import generated_file

    return model.Model([generated_file(params.size)])


def refuse_missing_packages(params: Params) -> None:
    if importlib.util.find_spec("torch") is None:
        raise SkippedError("Loading needs torch. Install warpsweep with its cpu, cuda12 or cuda13 extra.")
    if params.loader == "kvikio" and not (importlib.util.find_spec("kvikio") and _has_cuda_driver()):
        raise SkippedError(
            "This loader needs kvikio, and that needs NVIDIA's driver even for host memory. "
            "On a machine with the driver, install warpsweep with its cuda12 or cuda13 extra."
        )
    if (wanted := LOADERS[params.loader].requirement) and not is_installed(wanted):
        raise SkippedError(f"The {params.loader} loader is not installed. Run: pip install '{wanted}'")


def is_installed(requirement: str) -> bool:
    from importlib import metadata

    from packaging.requirements import Requirement

    wanted = Requirement(requirement)
    try:
        return wanted.specifier.contains(metadata.version(wanted.name), prereleases=True)
    except metadata.PackageNotFoundError:
        return False


def _has_cuda_driver() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1"))
    except OSError:
        return False


def refuse_too_large(size: int, room: int, holder: str) -> None:
    if size > room:
        raise SkippedError(f"{format_size(size)} of the model do not fit into the {format_size(room)} of {holder}.")


def prepare(params: Params, devices: Devices) -> None:
    from warpsweep.workloads.load import references

    if params.file != GENERATED:
        model.check(model_of(params))
    size = params.size if params.file == GENERATED else sum(path.stat().st_size for path in model_of(params).shards)
    gpus = visible_gpus()[: devices.gpus]
    if not devices.gpus:
        refuse_too_large(size, memory_limit_bytes(), "the job's memory")
    elif all(gpu.memory_bytes for gpu in gpus):
        refuse_too_large(size, sum(gpu.memory_bytes or 0 for gpu in gpus), "GPU memory. Use more GPUs")
    if params.loader == "pinned":
        from warpsweep.workloads.load.loaders.ring import built_library

        built_library()
    shards = model_of(params).shards
    for shard in shards:
        sdk.report_input(shard)
    if disk := _once_in_a_job(["disk", *map(str, shards)], lambda: references.disk_rate(shards)):
        sdk.report_reference("disk", "gb_per_s", disk[0], f"Direct reads of 4 MiB, {disk[1]} at a time.")
    if devices.gpus:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        link = _once_in_a_job(["link", visible, devices.gpus], lambda: references.link_rate(devices.gpus))
        sdk.report_reference("link", "gb_per_s", link, "Copies from pinned host memory to the GPUs.")


def _once_in_a_job(key: Sequence[object], measure: Callable[[], Any]) -> Any:
    kept = sdk.scratch_dir() / f"reference-{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:16]}"
    if not kept.exists():
        kept.write_text(json.dumps(measure()))
    return json.loads(kept.read_text())
