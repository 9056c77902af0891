"""The forward pass of scaled dot-product attention."""

from dataclasses import dataclass
from typing import Literal

from warpsweep import sdk
from warpsweep.workloads import _fleet


@dataclass(frozen=True)
class Params:
    precision: _fleet.FloatPrecision = "bf16"
    size: int | None = sdk.param(None, ge=16, le=10**7)
    batch: int = sdk.param(1, ge=1, le=10**6)
    heads: int = sdk.param(16, ge=1, le=10**4)
    head_size: int = sdk.param(128, ge=8, le=4096, multiple_of=8)
    causal: bool = False
    backend: Literal["auto", "cudnn", "flash", "efficient", "math"] = "auto"
    iterations: int | None = _fleet.iterations()


def _why_skipped(params: sdk.Values) -> str | None:
    backend = params["backend"]
    if not params["gpus"] and backend in ("cudnn", "efficient"):
        return f"The {backend} backend needs a GPU, and the point has gpus: 0."
    if params["precision"] == "tf32" and backend not in ("auto", "math"):
        return f"The {backend} backend has no tf32. Only math has."
    return None


_LABELS = {
    "size": "sequence length",
    "heads": "heads",
    "head_size": "head size",
    "causal": "causal mask",
    "causal=true": "a causal mask",
    "causal=false": "no mask",
    "backend": "backend",
    "backend=auto": "torch's own choice",
    "backend=cudnn": "the cuDNN backend",
    "backend=flash": "the flash backend",
    "backend=efficient": "the efficient backend",
    "backend=math": "the math backend",
}
WORKLOAD = _fleet.workload(version=1, params=Params, metric="tflops", labels=_LABELS, why_skipped=_why_skipped)
