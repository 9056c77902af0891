"""The backward pass of a table-batched embedding, fused with row-wise Adagrad."""

from dataclasses import dataclass, fields
from typing import Any, Literal

from warpsweep import sdk
from warpsweep.sdk import format_size
from warpsweep.workloads import _fleet

LEARNING_RATE = 0.1
EPSILON = 0.1
# A run is all uses of one row. From this length on, it gets blocks instead of a warp.
LONG_RUN = 32
_LARGEST_DIM = 1024
# Both are counted in 32 bits.
_MOST_ROWS, _MOST_INDICES = 2 * 10**9, 10**9
# While a table's indices are drawn, and while the reference sorts them.
_HOST_BYTES_AN_INDEX = 48


def check_dim(dim: int) -> None:
    if dim % 4 or not 4 <= dim <= _LARGEST_DIM:
        raise ValueError(f"the kernels serve a dim that is a multiple of 4, from 4 to {_LARGEST_DIM:,}")


@dataclass(frozen=True)
class Params:
    engine: Literal["builtin", "torch"] = "builtin"
    tables: int = sdk.param(8, ge=1, le=10**4)
    rows: int = sdk.param(100_000, ge=1)
    dim: int = sdk.param(256, check=check_dim)
    batch: int = sdk.param(16_384, ge=1)
    bag: int = sdk.param(20, ge=1)
    alpha: float = sdk.param(1.15, ge=0, le=10)
    precision: Literal["fp32", "fp16"] = "fp32"
    segment_length: int = sdk.param(1024, ge=LONG_RUN, le=_MOST_INDICES)
    deterministic: bool = False

    @property
    def all_rows(self) -> int:
        return self.tables * self.rows

    @property
    def all_bags(self) -> int:
        return self.tables * self.batch

    @property
    def all_indices(self) -> int:
        return self.all_bags * self.bag

    @property
    def row_bytes(self) -> int:
        """Of weights, and of gradients."""
        return self.dim * (4 if self.precision == "fp32" else 2)

    @property
    def longest_segment(self) -> int:
        return _MOST_INDICES if self.deterministic else self.segment_length


def why_skipped(params: Params, gpus: int) -> str | None:
    if gpus > 1:
        return f"It would use only 1 of its {gpus} GPUs. Set gpus: 1, and 'gpu_index: all' to measure each GPU."
    if params.engine == "builtin" and not gpus:
        return "The builtin engine is CUDA kernels, and the point has gpus: 0. 'engine: torch' runs on the CPU."
    if params.all_rows > _MOST_ROWS:
        return (
            f"The tables are too large: {params.all_rows:,} rows in {format_size(params.all_rows * params.row_bytes)}, "
            f"and the limit is {_MOST_ROWS:,} rows. Use fewer 'tables' or 'rows'."
        )
    if params.all_indices > _MOST_INDICES:
        return f"tables x batch x bag is {params.all_indices:,} indices, and the limit is {_MOST_INDICES:,}."
    # With a GPU, planning reports a missing package through `gpu_packages`.
    return None if gpus or _fleet.has_torch() else _fleet.NO_TORCH


def _own(point: sdk.Values) -> Params:
    values: dict[str, Any] = {field.name: point[field.name] for field in fields(Params) if field.name in point}
    return Params(**values)


def _memory_bytes(point: sdk.Values) -> int:
    params, gpus = _own(point), int(point["gpus"])
    if why_skipped(params, gpus):
        return 0
    # On the CPU, torch holds the tables and their dense gradient, and the bags' output and its gradient.
    tensors = 0 if gpus else 2 * (params.all_rows + params.all_bags) * params.row_bytes
    return tensors + _HOST_BYTES_AN_INDEX * params.batch * params.bag


def _preload(point: sdk.Values) -> tuple[str, ...]:
    if point["engine"] == "torch":
        return "torch", "scipy.sparse", f"{__name__}.torch_engine"
    return "cupy", f"{__name__}.builtin"


_LABELS = {
    "backward_s": "backward time",
    "backward.sort_s": "sort time",
    "backward.update_s": "update time",
    "gb_per_s": "bandwidth",
    "update_gb_per_s": "update bandwidth",
    "split_share": "share of split indices",
    "workspace_bytes": "workspace",
    "torch_dense_s": "dense backward time",
    "torch_sparse_s": "sparse backward time",
    "engine": "engine",
    "engine=builtin": "the built-in engine",
    "engine=torch": "torch",
    "tables": "tables",
    "rows": "rows",
    "dim": "dimension",
    "batch": "batch size",
    "bag": "bag size",
    "alpha": "Zipf exponent",
    "precision": "precision",
    "precision=fp32": "FP32",
    "precision=fp16": "FP16",
    "segment_length": "segment length",
    "deterministic": "deterministic mode",
}
WORKLOAD = sdk.Workload(
    version=1,
    params=Params,
    main_metric=lambda _: "backward_s",
    gpu_packages=lambda point: ("torch",) if point["engine"] == "torch" else ("cupy",),
    preload=_preload,
    why_skipped=lambda point: why_skipped(_own(point), int(point["gpus"])),
    ignored=lambda point: ("segment_length", "deterministic") if point["engine"] == "torch" else (),
    memory_bytes=_memory_bytes,
    labels=_LABELS,
)
