"""What a trace adds up to."""

from dataclasses import dataclass, field

from warpsweep.model.breakdown import Breakdown, LeadingLaunches, NoSteps, Peer
from warpsweep.model.profile import Kernel, Lane

# Kinds of records. If one of these has no times, the trace does not show when a GPU was idle.
COMPUTING = frozenset(("kernels", "graphs"))
GPU_WORK = COMPUTING | {"copies", "memsets"}


@dataclass(frozen=True)
class Total:
    """Durations are summed, so those that overlap count twice."""

    count: int
    seconds: float


@dataclass(frozen=True)
class Transfers(Total):
    bytes: int

    @property
    def gb_per_s(self) -> float | None:
        return self.bytes / self.seconds / 1e9 if self.bytes and self.seconds else None


@dataclass(frozen=True)
class GpuUse:
    """`busy_s`, `transfer_s` and `idle_s` add up to the traced time."""

    number: int
    name: str | None
    busy_s: float
    # Copies and memsets, while no kernel or graph ran.
    transfer_s: float
    # None where some of the GPUs' work has no times.
    idle_s: float | None
    first_kernel_s: float | None


@dataclass(frozen=True)
class Rank:
    """A process that called MPI."""

    number: int | None
    calls: dict[str, Total]
    # None where some kernels or graphs have no times.
    gpu_busy_s: float | None


@dataclass(frozen=True)
class Explanation:
    # None without kernels, with work that has no times, or for a long trace without steps.
    breakdown: Breakdown | None = None
    why_no_steps: NoSteps | None = None
    peers: list[Peer] = field(default_factory=list)
    leading: LeadingLaunches | None = None


@dataclass(frozen=True)
class Trace:
    # From the first recorded event to the last.
    traced_s: float
    # Each moment of `traced_s` belongs to the first of these parts that was under way.
    breakdown_s: dict[str, float]
    kernels: list[Kernel]
    graphs: Total
    gpus: list[GpuUse]
    # The time in which a kernel or a graph ran, summed over GPUs.
    gpu_busy_s: float
    # The time in which a copy ran, and the part of it in which a kernel or graph ran on the same GPU.
    copy_s: float
    copy_overlap_s: float
    copies: dict[str, Transfers]
    memsets: Transfers
    api: dict[str, Total]
    # Time in synchronising calls while one of the process's GPUs worked, and while none did. Summed over processes.
    # None where some of the GPUs' work has no times.
    wait_busy_s: float | None
    wait_idle_s: float | None
    nvtx: dict[str, Total]
    ranks: list[Rank]
    timeline: list[Lane]
    # Records without usable times, by kind. They are in no other count or sum.
    untimed: dict[str, int]
    # Of the first recorded event, in nanoseconds since 1970.
    started_ns: int | None
    # NAME=value, from each process environment that nsys has copied into the trace.
    variables: frozenset[str]
    explanation: Explanation
    kind: str = "nsys"

    @property
    def kernel_s(self) -> float:
        return sum(kernel.total_s for kernel in self.kernels)

    @property
    def api_s(self) -> dict[str, float]:
        return {name: total.seconds for name, total in self.api.items()}
