"""A dense matrix product."""

from dataclasses import dataclass

from warpsweep import sdk
from warpsweep.workloads import _fleet


@dataclass(frozen=True)
class Params:
    precision: _fleet.Precision = "bf16"
    size: int | None = sdk.param(None, ge=16, le=10**7)
    batch: int = sdk.param(1, ge=1, le=10**6)
    iterations: int | None = _fleet.iterations()


def _why_skipped(params: sdk.Values) -> str | None:
    if params["gpus"] and params["precision"] in ("fp8", "int8") and "size" in params:
        size = int(params["size"])
        if size % 16 or size < 32:
            return f"{params['precision']} needs a size that is a multiple of 16, from 32 on. {size} is not."
    return None


_LABELS = {"size": "matrix size"}
WORKLOAD = _fleet.workload(version=1, params=Params, metric="tflops", labels=_LABELS, why_skipped=_why_skipped)
