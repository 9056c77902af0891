"""How long the two parts of the builtin engine's step take, by CUDA events."""

import statistics
import time
from dataclasses import dataclass
from itertools import pairwise

import cupy

from warpsweep import sdk
from warpsweep.workloads.embedding.gpu import Tables

_STEPS_A_BATCH = 10
_FEWEST_BATCHES = 5
# The clients of a run must overlap for their times to show the sharing.
_SHORTEST_S, _SHORTEST_WITH_CLIENTS_S = 0.1, 1.0
_LONGEST_HOLD_S = 0.02


@dataclass(frozen=True)
class Step:
    sort_s: float
    update_s: float

    @property
    def total_s(self) -> float:
        return self.sort_s + self.update_s


def _mean(steps: list[Step]) -> Step:
    return Step(statistics.fmean(step.sort_s for step in steps), statistics.fmean(step.update_s for step in steps))


def _time_batch(tables: Tables, hold_s: float) -> tuple[Step, float]:
    """The mean step, and the seconds that the host took to queue the batch."""
    events = [cupy.cuda.Event() for _ in range(2 * _STEPS_A_BATCH + 1)]
    if hold_s:
        tables.hold(hold_s)
    began = time.perf_counter()
    events[0].record()
    for part, ended in zip((tables.sort, tables.update) * _STEPS_A_BATCH, events[1:], strict=True):
        part()
        ended.record()
    queueing_s = time.perf_counter() - began
    events[-1].synchronize()
    seconds = [cupy.cuda.get_elapsed_time(*ends) / 1000 for ends in pairwise(events)]
    return Step(statistics.fmean(seconds[0::2]), statistics.fmean(seconds[1::2])), queueing_s


def time_step(tables: Tables) -> Step:
    """Each batch is queued while the GPU is held, since Python is slower than the kernels of a small problem."""
    _, queueing_s = _time_batch(tables, 0)
    is_alone = sdk.clients() == 1
    earliest_end = sdk.start_together() + (_SHORTEST_S if is_alone else _SHORTEST_WITH_CLIENTS_S)
    batches: list[Step] = []
    while len(batches) < _FEWEST_BATCHES or time.monotonic() < earliest_end:
        batch, queueing_s = _time_batch(tables, min(_LONGEST_HOLD_S, 2 * queueing_s) if is_alone else 0)
        batches.append(batch)
    # With clients it is the mean, since a median would hide the time in which the others had the GPU.
    return sorted(batches, key=lambda step: step.total_s)[len(batches) // 2] if is_alone else _mean(batches)
