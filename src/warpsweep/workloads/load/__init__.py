"""Loads a model's safetensors files into torch tensors, on GPUs or in host memory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from warpsweep import sdk
from warpsweep.sdk import ENV_PREFIX, Column, DetailTable, ReferenceExemption, Traits, identity_of
from warpsweep.workloads.load import model

GENERATED = "generated"
_PAGE = 4096
_OF_KVIKIO = ("gds_compat", "threads", "task_size", "direct")
# Many points name one model, whose headers are read once.
_checked: set[str] = set()


def _whole_pages(size: int) -> None:
    if size % _PAGE:
        raise ValueError("it must be a multiple of 4KiB, as 4MiB is")


@dataclass(frozen=True)
class Params:
    file: str = GENERATED
    size: int = sdk.size_param(2 * 2**30, ge=2**20, le=2**42)
    loader: Literal["mmap", "pread", "kvikio"] = "mmap"
    gds_compat: Literal["ON", "AUTO", "OFF"] = "ON"
    threads: int = sdk.param(16, ge=1, le=256)
    task_size: int = sdk.size_param(4 * 2**20, check=_whole_pages, ge=_PAGE, le=2**30)
    direct: bool = False

    @property
    def kvikio_variables(self) -> dict[str, str]:
        """kvikio reads them once, when it is first used."""
        return {
            "KVIKIO_COMPAT_MODE": self.gds_compat,
            "KVIKIO_NTHREADS": str(self.threads),
            "KVIKIO_NUM_THREADS": str(self.threads),
            "KVIKIO_TASK_SIZE": str(self.task_size),
            # A task fills one pinned buffer. Larger ones only take longer to pin.
            "KVIKIO_BOUNCE_BUFFER_SIZE": str(self.task_size),
            # Otherwise small reads would bypass cuFile, whatever the label.
            "KVIKIO_GDS_THRESHOLD": "0",
            "KVIKIO_AUTO_DIRECT_IO_READ": str(int(self.direct)),
            "KVIKIO_AUTO_DIRECT_IO_READ_OVERREAD": str(int(self.direct)),
        }


def _input_files(params: sdk.Values) -> list[str]:
    if params["file"] == GENERATED:
        return []
    found = model.find(Path(str(params["file"])).expanduser())
    files = [path for path in (*found.shards, found.index) if path]
    if (identity := str(identity_of(files))) not in _checked:
        model.check(found)
        _checked.add(identity)
    return list(map(str, files))


def _why_skipped(params: sdk.Values) -> str | None:
    if params["loader"] != "kvikio":
        return None
    if params["gds_compat"] == "OFF" and not params["gpus"]:
        return "GPUDirect Storage reads into a GPU, so 'gds_compat: OFF' cannot go with gpus: 0."
    if taken := [name for name in Params().kvikio_variables if ENV_PREFIX + name in params]:
        return f"The loader sets {taken[0]} itself. Use {', '.join(_OF_KVIKIO)}."
    return None


def _ignored(params: sdk.Values) -> list[str]:
    # cuFile's own reads are always direct.
    of_loader = _OF_KVIKIO if params["loader"] != "kvikio" else ["direct"] if params["gds_compat"] == "OFF" else []
    return [*of_loader, *([] if params["file"] == GENERATED else ["size"])]


def _memory_bytes(params: sdk.Values) -> int:
    """Room for a generated file in the page cache, and for the tensors of a load into host memory."""
    generated = int(params.get("size", 0))
    on_disk = generated + sum(Path(path).stat().st_size for path in _input_files(params))
    return generated + (0 if params["gpus"] else on_disk)


_TABLE = DetailTable(
    name="loading",
    title="Loading",
    caption="Times of load_s, and the median rate.",
    columns=(
        Column("tensors", "tensors"),
        Column("size", "bytes"),
        Column("min", "load_s", "min"),
        Column("mean", "load_s", "mean"),
        Column("max", "load_s", "max"),
    ),
    headline="gb_per_s",
    evidence="path",
)
# The disk is no limit to a warm file, unless that is read past the cache.
_WARM_FILE = ReferenceExemption("disk", "cache", "warm", unless_most=("disk_bytes", "bytes"))

_LABELS = {
    "gb_per_s": "loading rate",
    "load_s": "loading time",
    "cpu_s": "CPU time",
    "tensors": "tensors",
    "bytes": "model size",
    "host_extra_bytes": "extra host memory",
    "gpu_extra_bytes": "extra GPU memory",
    "disk_bytes": "data read from disk",
    "startup.import_s": "import time",
    "startup.context_s": "CUDA start-up",
    "startup.loader_s": "loader start-up",
    "file": "file",
    "size": "file size",
    "loader": "loader",
    "loader=mmap": "mmap",
    "loader=pread": "pread",
    "loader=kvikio": "kvikio",
    "gds_compat": "compatibility mode",
    "threads": "threads",
    "task_size": "task size",
    "direct": "direct I/O",
    "direct=true": "direct I/O",
    "direct=false": "buffered I/O",
}
WORKLOAD = sdk.Workload(
    version=1,
    params=Params,
    main_metric=lambda _: "gb_per_s",
    gpu_packages=lambda params: ("torch", "kvikio") if params["loader"] == "kvikio" else ("torch",),
    # Not kvikio, which reads its settings when it is imported.
    preload=lambda _: ("torch", "warpsweep.sdk"),
    input_files=_input_files,
    why_skipped=_why_skipped,
    ignored=_ignored,
    memory_bytes=_memory_bytes,
    traits=Traits(tables=(_TABLE,), reference_exemptions=(_WARM_FILE,)),
    labels=_LABELS,
)
