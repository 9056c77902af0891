"""What nsys and ncu saw of a run."""

from typing import Literal

from pydantic import BaseModel

from warpsweep.model.breakdown import Breakdown, LeadingLaunches, Peer

Profiler = Literal["nsys", "ncu"]


class Profiling(BaseModel, frozen=True):
    """A profiler's options, where they are not its defaults."""

    name: Profiler
    flags: tuple[str, ...]
    keep: bool


class Roofline(BaseModel, frozen=True):
    """A kernel's main kind of arithmetic and its memory traffic, with the GPU's peaks."""

    # Such as `fp32` or `tensor bf16`.
    pipe: str
    operations: float
    dram_bytes: float
    seconds: float
    peak_operations_per_s: float
    peak_bytes_per_s: float

    @property
    def intensity(self) -> float:
        """Operations for each byte."""
        return self.operations / self.dram_bytes

    @property
    def operations_per_s(self) -> float:
        return self.operations / self.seconds

    @property
    def is_under_memory_roof(self) -> bool:
        return self.intensity * self.peak_bytes_per_s < self.peak_operations_per_s

    @property
    def share_of_roof(self) -> float:
        return self.operations_per_s / min(self.peak_operations_per_s, self.intensity * self.peak_bytes_per_s)


class Coverage(BaseModel, frozen=True):
    """Which launches ncu has profiled: those after the first `skip` of some kernels."""

    kernels: Literal["all", "matching", "leading", "leading and steady"]
    skip: int


class KernelCounters(BaseModel):
    """What ncu saw of one kernel's launches."""

    name: str
    launches: int
    total_s: float | None
    registers: int | None
    percentages: dict[str, float]
    # What keeps the possible occupancy under 100%.
    limited_by: list[str]
    roofline: Roofline | None = None
    # Those that the config names: means over the launches.
    metrics: dict[str, float] = {}


class Kernel(BaseModel):
    name: str
    calls: int
    total_s: float
    min_s: float
    max_s: float


class Lane(BaseModel):
    """When one kind of work was under way, in equal steps from `start_s` to `end_s`."""

    # A GPU, or the host.
    place: str
    part: str
    rank: int | None = None
    start_s: float
    end_s: float
    # A digit for each step: the ninths of it that were taken, rounded up.
    shares: str


class Profile(BaseModel, frozen=True):
    """What a profiled run has beside its measurements."""

    # None for the profiler's defaults.
    options: Profiling | None = None
    kernels: list[Kernel] = []
    counters: list[KernelCounters] = []
    timeline: list[Lane] = []
    breakdown: Breakdown | None = None
    peers: list[Peer] = []
    leading: LeadingLaunches | None = None
    coverage: Coverage | None = None


NO_PROFILE = Profile()
