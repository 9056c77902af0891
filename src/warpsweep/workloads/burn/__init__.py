"""A sustained load of matrix products, each compared with the first."""

from dataclasses import dataclass, replace

from warpsweep import sdk
from warpsweep.sdk import Traits, parse_time
from warpsweep.workloads import _fleet

_SHORTEST_S, _LONGEST_S = 0.1, 7 * 86400


def _is_a_duration(text: str) -> None:
    try:
        seconds = parse_time(text)
    except ValueError:
        raise ValueError("it should be a time with a unit, such as 90s or 10m") from None
    if not _SHORTEST_S <= seconds <= _LONGEST_S:
        raise ValueError("it should be from 100ms to 7d")


@dataclass(frozen=True)
class Params:
    duration: str = sdk.param("60s", check=_is_a_duration)
    precision: _fleet.Precision = "bf16"
    size: int | None = sdk.param(None, ge=32, le=10**7, multiple_of=16)


_LABELS = {
    "first_tflops": "throughput at the start",
    "last_tflops": "throughput at the end",
    "lowest_tflops": "lowest throughput",
    "duration": "duration",
    "size": "matrix size",
}
WORKLOAD = replace(
    _fleet.workload(version=1, params=Params, metric="tflops", labels=_LABELS),
    duration_param="duration",
    traits=Traits(work_time_param="duration", plots_telemetry=True),
)
