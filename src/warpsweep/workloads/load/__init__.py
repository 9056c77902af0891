"""Loads a model's safetensors files into torch tensors, on GPUs or in host memory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, cast

from warpsweep import sdk
from warpsweep.sdk import ENV_PREFIX, Column, DetailTable, ReferenceExemption, Traits, identity_of
from warpsweep.workloads.load import model

GENERATED = "generated"
_PAGE = 4096
_SETTINGS = ("gds_compat", "threads", "task_size", "read_size", "ring_size", "direct")
# Many points name one model, whose headers are read once.
_checked: set[str] = set()


def _whole_pages(size: int) -> None:
    if size % _PAGE:
        raise ValueError("it must be a multiple of 4KiB, as 4MiB is")


@dataclass(frozen=True)
class LoaderKind:
    label: str
    # MODULE:CLASS under loaders/.
    implementation: str
    # The parameters that mean something to it.
    settings: tuple[str, ...] = ()
    # What it imports, and what to give pip for that.
    package: str = "safetensors"
    requirement: str | None = None
    needs_gpu: bool = False


LOADERS = {
    "mmap": LoaderKind("mmap", "safetensors_own:SafetensorsLoader"),
    "pread": LoaderKind("pread", "safetensors_own:SafetensorsLoader"),
    "prefetch": LoaderKind(
        "prefetch", "safetensors_own:PrefetchLoader", ("threads",), requirement="safetensors>=0.9.0rc1", needs_gpu=True
    ),
    "pinned": LoaderKind(
        "the pinned loader", "pinned:PinnedLoader", ("threads", "read_size", "ring_size", "direct"), needs_gpu=True
    ),
    "kvikio": LoaderKind(
        "kvikio", "kvikio_loader:KvikioLoader", ("gds_compat", "threads", "task_size", "direct"), "kvikio"
    ),
    "instanttensor": LoaderKind(
        "InstantTensor",
        "third_party:InstantTensorLoader",
        ("threads", "direct"),
        "instanttensor",
        "instanttensor>=0.2.2",
        needs_gpu=True,
    ),
    "fastsafetensors": LoaderKind(
        "fastsafetensors",
        "third_party:FastSafetensorsLoader",
        ("threads", "task_size", "direct"),
        "fastsafetensors",
        "fastsafetensors>=0.5",
    ),
    "runai": LoaderKind(
        "Run:ai's streamer",
        "third_party:RunaiLoader",
        ("threads", "direct"),
        "runai_model_streamer",
        "runai-model-streamer>=0.18",
    ),
}


@dataclass(frozen=True)
class Params:
    file: str = GENERATED
    size: int = sdk.size_param(2 * 2**30, ge=2**20, le=2**42)
    loader: Literal["mmap", "pread", "prefetch", "pinned", "kvikio", "instanttensor", "fastsafetensors", "runai"] = (
        "mmap"
    )
    gds_compat: Literal["ON", "AUTO", "OFF"] = "ON"
    threads: int = sdk.param(16, ge=1, le=256)
    task_size: int = sdk.size_param(4 * 2**20, check=_whole_pages, ge=_PAGE, le=2**30)
    read_size: int = sdk.size_param(256 * 2**10, check=_whole_pages, ge=_PAGE, le=2**30)
    # A larger ring is no faster, and on some hosts it is much slower.
    ring_size: int = sdk.size_param(32 * 2**20, ge=_PAGE, le=2**34)
    direct: bool = False

    @property
    def loader_variables(self) -> dict[str, str]:
        """The settings of a loader that takes them from its environment."""
        threads, task_size, direct = str(self.threads), str(self.task_size), str(int(self.direct))
        return {
            "kvikio": {
                "KVIKIO_COMPAT_MODE": self.gds_compat,
                "KVIKIO_NTHREADS": threads,
                "KVIKIO_NUM_THREADS": threads,
                "KVIKIO_TASK_SIZE": task_size,
                # A task fills one pinned buffer. Larger ones only take longer to pin.
                "KVIKIO_BOUNCE_BUFFER_SIZE": task_size,
                # Otherwise small reads would bypass cuFile, whatever the label.
                "KVIKIO_GDS_THRESHOLD": "0",
                "KVIKIO_AUTO_DIRECT_IO_READ": direct,
                "KVIKIO_AUTO_DIRECT_IO_READ_OVERREAD": direct,
            },
            "instanttensor": {
                "INSTANTTENSOR_BACKEND": "URING,AIO" if self.direct else "MMAP",
                # By its own rule, four CPUs are left to its other threads.
                "INSTANTTENSOR_CONCURRENCY": "0" if self.direct else str(max(1, self.threads - 4)),
            },
            "fastsafetensors": {"FASTSAFETENSORS_ODIRECT": direct},
            "runai": {"RUNAI_STREAMER_FS_STRATEGY": "io_uring_direct,libaio_direct"}
            if self.direct
            else {"RUNAI_STREAMER_FS_STRATEGY": "sync_buffered", "RUNAI_STREAMER_CONCURRENCY": threads},
        }.get(self.loader, {})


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
    name = str(params["loader"])
    if LOADERS[name].needs_gpu and not params["gpus"]:
        return f"The {name} loader only loads onto a GPU, so it cannot go with gpus: 0."
    if name == "kvikio" and params["gds_compat"] == "OFF" and not params["gpus"]:
        return "GPUDirect Storage reads into a GPU, so 'gds_compat: OFF' cannot go with gpus: 0."
    if name == "pinned" and int(params["ring_size"]) < int(params["read_size"]):
        return "The ring must hold at least one read. Raise 'ring_size', or lower 'read_size'."
    own = Params(loader=cast("Any", name), direct=bool(params.get("direct"))).loader_variables
    if taken := [variable for variable in own if ENV_PREFIX + variable in params]:
        return f"The loader sets {taken[0]} itself. Use {', '.join(LOADERS[name].settings)}."
    return None


def _ignored(params: sdk.Values) -> list[str]:
    ignored = [name for name in _SETTINGS if name not in LOADERS[str(params["loader"])].settings]
    # cuFile's own reads are always direct.
    if params["loader"] == "kvikio" and params["gds_compat"] == "OFF":
        ignored.append("direct")
    # Their direct reads have a queue in place of threads.
    if params["loader"] in ("instanttensor", "runai") and params["direct"]:
        ignored.append("threads")
    return ignored if params["file"] == GENERATED else [*ignored, "size"]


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
    **{f"loader={name}": kind.label for name, kind in LOADERS.items()},
    "gds_compat": "compatibility mode",
    "threads": "threads",
    "task_size": "task size",
    "read_size": "read size",
    "ring_size": "ring size",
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
    preload=lambda _: ("torch", "warpsweep.sdk.machine"),
    input_files=_input_files,
    why_skipped=_why_skipped,
    ignored=_ignored,
    memory_bytes=_memory_bytes,
    traits=Traits(tables=(_TABLE,), reference_exemptions=(_WARM_FILE,)),
    labels=_LABELS,
)
