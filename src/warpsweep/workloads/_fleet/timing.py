"""How long one call takes, by the device's own clock."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from warpsweep import sdk
from warpsweep.workloads._fleet.device import Device

_WARM_UP_CALLS = 3
_BATCHES = 5
# Short on purpose: under a longer load the power limit sets the rate, and `burn` measures that.
_BATCH_S = 0.004
# A batch must fit in the driver's queue of launches.
_LARGEST_BATCH = 200
# A CPU is noisier, and clients must overlap for their rates to add up.
_SHORTEST_ON_CPU_S, _SHORTEST_WITH_CLIENTS_S = 0.2, 1.0
_LONGEST_PAUSE_S = 0.02


@dataclass(frozen=True)
class _Batch:
    calls: int
    device_s: float
    launching_s: float


def _time_batch(device: Device, call: Callable[[], object], calls: int, pause_s: float = 0) -> _Batch:
    if pause_s:
        device.pause(pause_s)
    start, began = device.mark(), time.perf_counter()
    for _ in range(calls):
        call()
    launching_s = time.perf_counter() - began
    return _Batch(calls, device.seconds_between(start, device.mark()), launching_s)


def seconds_per_call(
    device: Device, call: Callable[[], object], iterations: int | None, *, hides_launches: bool = True
) -> float:
    """With `hides_launches`, each batch is queued while the GPU pauses: Python is slower than a small kernel."""
    # The first call loads the kernels, and may search for the best.
    _time_batch(device, call, 1)
    warm_up = _time_batch(device, call, _WARM_UP_CALLS)
    calls = min(_LARGEST_BATCH, max(1, round(_BATCH_S * warm_up.calls / warm_up.device_s)))
    is_alone = sdk.clients() == 1
    pause_s = min(_LONGEST_PAUSE_S, 2 * calls * warm_up.launching_s / warm_up.calls)
    pause_s = pause_s if hides_launches and is_alone else 0
    shortest_s = _SHORTEST_WITH_CLIENTS_S if not is_alone else 0 if device.is_gpu else _SHORTEST_ON_CPU_S

    earliest_end = sdk.start_together() + shortest_s
    batches: list[_Batch] = []
    if iterations:
        batches += (_time_batch(device, call, min(calls, left), pause_s) for left in range(iterations, 0, -calls))
    while not iterations and (len(batches) < _BATCHES or time.monotonic() < earliest_end):
        batches.append(_time_batch(device, call, calls, pause_s))
    if is_alone:
        return statistics.median(batch.device_s / batch.calls for batch in batches)
    # The mean, since a median would hide the time in which other clients had the GPU.
    return sum(batch.device_s for batch in batches) / sum(batch.calls for batch in batches)
