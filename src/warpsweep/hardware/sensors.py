"""Reads a GPU's clocks, temperature, power, memory and processes through NVML."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import pynvml

from warpsweep.hardware.inventory import Gpu

# Clock event bits. Idling, and clocks that an administrator has set, are no throttling.
_THROTTLES = {"power cap": 0x4, "hardware slowdown": 0x8, "heat": 0x20 | 0x40, "power brake": 0x80}
_CLOCK_EVENTS = ("nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons")
_TEMPERATURE = ("nvmlDeviceGetTemperatureV", "nvmlDeviceGetTemperature")


@dataclass(frozen=True)
class Sample:
    """None where the GPU, or the job's permissions, give no answer."""

    clock_mhz: int | None
    throttles: tuple[str, ...]
    temperature_c: int | None
    power_w: float | None
    memory_bytes: int | None
    pids: frozenset[int]


def _query(query: Callable[..., Any], *arguments: object) -> Any:
    """None if NVML refuses the call: a missing sensor must not fail the run."""
    try:
        return query(*arguments)
    except pynvml.NVMLError:
        return None


def _query_first(names: tuple[str, ...], *arguments: object) -> Any:
    """Old drivers lack the newer call, and CUDA 14 removes the older."""
    answers = (_query(getattr(pynvml, name), *arguments) for name in names if hasattr(pynvml, name))
    return next((answer for answer in answers if answer is not None), None)


class Sensors:
    def __init__(self, device: object, physical: object) -> None:
        self._device = device
        self._physical = physical

    def energy_j(self) -> float | None:
        """Since the driver was loaded. A MIG instance has no counter of its own."""
        millijoules = (
            _query(pynvml.nvmlDeviceGetTotalEnergyConsumption, self._physical)
            if self._device is self._physical
            else None
        )
        return None if millijoules is None else millijoules / 1000

    def pids(self) -> frozenset[int]:
        return frozenset(
            process.pid for process in _query(pynvml.nvmlDeviceGetComputeRunningProcesses, self._device) or ()
        )

    def sample(self) -> Sample:
        reasons = _query_first(_CLOCK_EVENTS, self._physical) or 0
        milliwatts = _query(pynvml.nvmlDeviceGetPowerUsage, self._physical)
        memory = _query(pynvml.nvmlDeviceGetMemoryInfo, self._device)
        return Sample(
            clock_mhz=_query(pynvml.nvmlDeviceGetClockInfo, self._physical, pynvml.NVML_CLOCK_SM),
            throttles=tuple(name for name, bits in _THROTTLES.items() if reasons & bits),
            temperature_c=_query_first(_TEMPERATURE, self._physical, pynvml.NVML_TEMPERATURE_GPU),
            power_w=None if milliwatts is None else milliwatts / 1000,
            memory_bytes=memory.used if memory else None,
            pids=self.pids(),
        )


@cache
def sensors_of(gpu: Gpu) -> Sensors | None:
    """NVML stays open from here on."""
    try:
        pynvml.nvmlInit()
        device = pynvml.nvmlDeviceGetHandleByUUID(gpu.uuid)
        return Sensors(device, pynvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle(device) if gpu.mig else device)
    except pynvml.NVMLError:
        return None
