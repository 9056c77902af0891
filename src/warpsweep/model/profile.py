"""What nsys and ncu saw of a run."""

from typing import Literal

from pydantic import BaseModel

Profiler = Literal["nsys", "ncu"]


class Profiling(BaseModel, frozen=True):
    """A profiler's options, where they are not its defaults."""

    name: Profiler
    flags: tuple[str, ...]
    keep: bool


class KernelCounters(BaseModel):
    """What ncu saw of one kernel's launches."""

    name: str
    launches: int
    total_s: float | None
    registers: int | None
    percentages: dict[str, float]
    # What keeps the possible occupancy under 100%.
    limited_by: list[str]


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


NO_PROFILE = Profile()
