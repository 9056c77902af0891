"""The forward pass of a 3 x 3 convolution, with as many channels out as in."""

from dataclasses import dataclass

from warpsweep import sdk
from warpsweep.workloads import _fleet


@dataclass(frozen=True)
class Params:
    precision: _fleet.FloatPrecision = "bf16"
    size: int | None = sdk.param(None, ge=4, le=10**6)
    batch: int = sdk.param(1, ge=1, le=10**6)
    channels: int = sdk.param(256, ge=1, le=10**5)
    iterations: int | None = _fleet.iterations()


_LABELS = {"size": "image size", "channels": "channels"}
WORKLOAD = _fleet.workload(version=1, params=Params, metric="tflops", labels=_LABELS)
