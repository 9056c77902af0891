"""The first GPU or the CPU, behind one interface: its memory, its cache and its clock."""

import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import psutil
import torch

from warpsweep import sdk
from warpsweep.sdk import format_size, parse_size, plural

# For the libraries' workspaces, and what the allocator rounds up.
_GPU_RESERVE = 64 * 2**20
# The clock of the fastest GPUs. On a slower one, a pause only lasts longer.
_CYCLES_PER_S = 3e9
_CPU_CACHES = Path("/sys/devices/system/cpu/cpu0/cache")


class Device(ABC):
    name: str
    torch_device: torch.device
    cache_name: str
    cache_bytes: int | None
    # None for the CPU.
    capability: tuple[int, int] | None = None
    budget: int | None = None

    @property
    def is_gpu(self) -> bool:
        return self.capability is not None

    @abstractmethod
    def memory(self) -> tuple[int, int]:
        """The free and the total bytes."""

    @abstractmethod
    def mark(self) -> Any:
        """A timestamp for the end of the work that has been queued so far."""

    @abstractmethod
    def seconds_between(self, earlier: Any, later: Any) -> float:
        """Waits for `later`."""

    def pause(self, seconds: float) -> None:  # noqa: B027
        """Delays the work that is queued next. It does nothing on a CPU."""

    def require(self, needed: int) -> None:
        """Skips the point if the GPU is too small. Fails it if the memory is only in use, so that it is retried."""
        needed += _GPU_RESERVE if self.is_gpu else 0
        free, total = self.memory()
        need = f"It needs {format_size(needed)} of memory"
        if needed > total:
            raise sdk.SkippedError(f"{need}, and {self.name} has {format_size(total)}. Choose a smaller size.")
        if self.budget and needed > self.budget:
            raise sdk.SkippedError(f"{need}, and 'gpu_memory' allows {format_size(self.budget)}.")
        if needed > free:
            raise MemoryError(f"{need}, and only {format_size(free)} of {format_size(total)} is free on {self.name}.")

    def room(self) -> int:
        """The most that `require` grants to each of the run's clients."""
        share = self.memory()[0] // sdk.clients()
        return min(share, self.budget or share) - (_GPU_RESERVE if self.is_gpu else 0)

    def note_if_cached(self, touched: int) -> bool | None:
        """None where the cache's size is unknown."""
        if not self.cache_bytes:
            return None
        if fits := touched <= self.cache_bytes:
            sdk.report_note(
                f"The data fits in the {self.cache_name} of {format_size(self.cache_bytes)}, "
                "so the result says little about the memory."
            )
        return fits

    def report_budget(self) -> None:
        if self.budget:
            peak = torch.cuda.max_memory_reserved(self.torch_device)
            label, detail = f"gpu_memory: {format_size(self.budget)}", f"torch held at most {format_size(peak)}."
            sdk.report_evidence(sdk.Evidence.of(label, peak <= self.budget, detail))


class Cpu(Device):
    def __init__(self) -> None:
        self.name, self.torch_device, self.cache_name = "the host", torch.device("cpu"), "CPU's cache"
        sizes = (parse_size(path.read_text().strip()) for path in _CPU_CACHES.glob("index*/size"))
        self.cache_bytes = max(sizes, default=None)

    def memory(self) -> tuple[int, int]:
        memory = psutil.virtual_memory()
        return memory.available, memory.total

    def mark(self) -> float:
        return time.perf_counter()

    def seconds_between(self, earlier: float, later: float) -> float:
        return later - earlier


class Gpu(Device):
    def __init__(self, index: int, budget: int | None) -> None:
        properties = torch.cuda.get_device_properties(index)
        self.name, self.torch_device, self.budget = f"the {properties.name}", torch.device("cuda", index), budget
        self.cache_name, self.cache_bytes = "L2 cache", properties.L2_cache_size
        self.capability = (properties.major, properties.minor)
        if budget:
            # cuDNN's search for its best kernel takes whatever it can get.
            torch.cuda.set_per_process_memory_fraction(min(1.0, budget / properties.total_memory), index)

    def memory(self) -> tuple[int, int]:
        free, total = torch.cuda.mem_get_info(self.torch_device.index)
        return free, total

    def mark(self) -> torch.cuda.Event:
        event = torch.cuda.Event(enable_timing=True)
        event.record(torch.cuda.current_stream(self.torch_device))
        return event

    def seconds_between(self, earlier: torch.cuda.Event, later: torch.cuda.Event) -> float:
        later.synchronize()
        return float(earlier.elapsed_time(later)) / 1000

    def pause(self, seconds: float) -> None:
        torch.cuda._sleep(int(seconds * _CYCLES_PER_S))


def open_device(devices: sdk.Devices) -> Device:
    torch.manual_seed(0)
    if not devices.gpus:
        threads = plural(torch.get_num_threads(), "thread")
        sdk.report_note(f"It runs on the CPU, with {threads} and torch {torch.__version__}.")
        return Cpu()
    if not torch.backends.cuda.is_built():
        raise sdk.SkippedError(
            f"torch {torch.__version__} was built without CUDA. Install warpsweep with its cuda12 or cuda13 extra."
        )
    # Its error names the cause, such as too old a driver.
    torch.cuda.init()
    if (visible := torch.cuda.device_count()) < devices.gpus:
        raise sdk.SkippedError(f"It needs {devices.gpus} GPUs, and torch sees {visible}.")
    sdk.report_note(f"It runs with torch {torch.__version__} and CUDA {torch.version.cuda}.")
    return Gpu(0, devices.gpu_memory)
