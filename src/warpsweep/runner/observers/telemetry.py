"""Watches the GPUs and the CPUs while a program runs."""

import os
import resource
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from types import TracebackType

import psutil

from warpsweep.hardware.inventory import Gpu
from warpsweep.hardware.sensors import Sensors, sensors_of
from warpsweep.model.machine import GpuTelemetry, Telemetry
from warpsweep.model.measurement import ENERGY, Measurement
from warpsweep.model.run import Run
from warpsweep.runner.context import RunContext
from warpsweep.runner.observers.base import Observer
from warpsweep.runner.observers.telemetry_summary import TelemetrySummary
from warpsweep.runner.process.supervisor import Outcome

INTERVAL_S = 0.25
# The energy counter moves ten times a second, and the kernel counts CPU time in hundredths.
_SHORTEST_FOR_ENERGY_S, _SHORTEST_FOR_LOAD_S = 0.5, 0.1


def _cpu_seconds() -> tuple[float, float]:
    """The whole machine's, and that of this process and its finished children."""
    times = psutil.cpu_times()
    busy = sum(getattr(times, name, 0) for name in ("user", "nice", "system", "irq", "softirq", "steal"))
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return busy, sum(usage.ru_utime + usage.ru_stime for usage in usages)


def _is_foreign(pid: int, mark: str | None) -> bool:
    """In a container NVML gives the host's numbers, which mean nothing here. Those are taken for our own."""
    with suppress(psutil.Error):
        parents = psutil.Process(pid).parents()
        is_marked = mark and any(word.startswith(mark) for parent in parents for word in parent.cmdline())
        return os.getpid() not in (parent.pid for parent in parents) and pid > 1 and not is_marked
    return False


class _GpuSampler:
    """One GPU."""

    def __init__(self, sensors: Sensors, mark: str | None, *, is_alone: bool) -> None:
        self._is_foreign = partial(_is_foreign, mark=mark)
        self.sensors = sensors
        self._summary = TelemetrySummary()
        self._known = set(sensors.pids())
        self._foreign = set(self._known) if is_alone else set(filter(self._is_foreign, self._known))

    def sample(self, at_s: float) -> None:
        self._summary.add(sample := self.sensors.sample(), at_s)
        self._foreign.update(filter(self._is_foreign, sample.pids - self._known))
        self._known |= sample.pids

    def summary(self) -> GpuTelemetry:
        return self._summary.summary(len(self._foreign))


class Sampler:
    """`is_alone` says that no service or daemon of ours runs, so whatever was there before is someone else's.

    With a `mark`, the program need not be our child: its processes have a parent with an argument that starts so.
    """

    def __init__(self, gpus: Sequence[Gpu], *, is_alone: bool, mark: str | None = None) -> None:
        self._gpus = [_GpuSampler(sensors, mark, is_alone=is_alone) for gpu in gpus if (sensors := sensors_of(gpu))]
        self._sees_all = len(self._gpus) == len(gpus) > 0
        self._counts_own_cpu = is_alone and mark is None
        self._has_ended = threading.Event()
        self._sampler = threading.Thread(target=self._sample, daemon=True)

    def _sample(self) -> None:
        while not self._has_ended.wait(INTERVAL_S):
            for gpu in self._gpus:
                gpu.sample(time.monotonic() - self._began[-1])

    def _energy_j(self) -> float | None:
        counters = [gpu.sensors.energy_j() for gpu in self._gpus]
        return sum(filter(None, counters)) if self._sees_all and None not in counters else None

    def __enter__(self) -> "Sampler":
        self._began = (self._energy_j(), *_cpu_seconds(), time.monotonic())
        if self._gpus:
            self._sampler.start()
        return self

    def __exit__(self, _kind: object, _error: BaseException | None, _trace: TracebackType | None) -> None:
        self._has_ended.set()
        # A short run has no use for the CPU times.
        is_long = time.monotonic() - self._began[-1] >= _SHORTEST_FOR_LOAD_S
        self._ended = (self._energy_j(), *(_cpu_seconds() if is_long else self._began[1:3]), time.monotonic())
        if self._gpus:
            self._sampler.join()

    def add_to(self, run: Run, wall_s: float, *, has_energy: bool = True) -> None:
        (energy, busy, own, began), (later_energy, later_busy, later_own, ended) = self._began, self._ended
        other_load = None
        if self._counts_own_cpu and wall_s >= _SHORTEST_FOR_LOAD_S:
            other_load = max(0, (later_busy - busy) - (later_own - own)) / (ended - began) / (os.cpu_count() or 1)
        run.telemetry = Telemetry(gpus=[gpu.summary() for gpu in self._gpus], other_cpu_load=other_load)
        # Time spent waiting for what a program has left behind is not the program's.
        is_tight = ended - began < 1.1 * wall_s and has_energy
        if (
            run.measurements
            and ENERGY not in run.metrics
            and energy
            and later_energy
            and wall_s >= _SHORTEST_FOR_ENERGY_S
            and is_tight
        ):
            run.measurements.append(Measurement(metric=ENERGY, value=later_energy - energy, unit="J", better="lower"))


class TelemetryObserver(Observer):
    def before_start(self, run: RunContext) -> None:
        # srun's ranks are no children of ours, but all of them name the run's folder.
        mark = str(run.folder) if run.record.process.ranks else None
        sampler = Sampler(run.point.devices.gpus, is_alone=not (run.task.service or run.task.mps), mark=mark)
        self._sampling = run.cleanup.enter_context(ExitStack())
        self._sampler = self._sampling.enter_context(sampler)

    def after_finish(self, run: RunContext, outcome: Outcome) -> None:
        self._sampling.close()

    def add_results(self, run: RunContext, outcome: Outcome) -> None:
        # A profiled run has the profiler's measurements alone.
        has_energy = run.task.hardware.nodes == 1 and not run.record.is_profiled
        self._sampler.add_to(run.record, outcome.wall_s, has_energy=has_energy)
