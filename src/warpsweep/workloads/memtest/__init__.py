"""Writes patterns to a device's memory, and reads them back."""

from dataclasses import dataclass

from warpsweep import sdk
from warpsweep.workloads import _fleet


@dataclass(frozen=True)
class Params:
    size: int | None = sdk.size_param(None, ge=8, le=2**50, multiple_of=8)
    passes: int = sdk.param(1, ge=1, le=10**5)


_LABELS = {"tested_bytes": "tested memory", "size": "size", "passes": "passes"}
WORKLOAD = _fleet.workload(version=1, params=Params, metric="tested_bytes", labels=_LABELS)
