"""What is kept under points/: a record for each point and revision, and one for each run."""

import secrets
import time
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field, FiniteFloat

from warpsweep.formats.nsys import Kernel, Lane
from warpsweep.hardware.inventory import Gpu
from warpsweep.store.files import Stored
from warpsweep.units import Value

Status = Literal["ok", "failed", "timeout", "invalid", "skipped", "pending"]
Profiler = Literal["nsys", "ncu"]
Reader = Literal["hpl", "hpcg", "mlperf"]
Reduction = Literal["max", "min", "mean", "sum"]
# An `event` is something that befell a point outside a run: a failed build, a cancelled job. `settled` ends adaptive
# repeats.
RunKind = Literal["warmup", "timed", "check", "nsys", "ncu", "event", "settled"]
Better = Literal["lower", "higher"]
Verdict = Literal["verified", "unverified", "contradicted"]

WALL_TIME = "wall_s"
ENERGY = "energy_j"
TRACE_PREFIX = "nsys."
COUNTERS_PREFIX = "ncu."
PROFILERS_PREFIXES = (TRACE_PREFIX, COUNTERS_PREFIX)
# The label of a service's evidence.
SERVICE = "the service"


def is_reserved_metric(name: str) -> bool:
    return name == WALL_TIME or name.startswith(PROFILERS_PREFIXES)


class Metric(BaseModel):
    value: float = Field(allow_inf_nan=False)
    unit: str = ""
    better: Better | None = None
    # With several clients or ranks: the value of each that has one, and `value` is their mean. For wall_s, the longest.
    each: list[float] = []


class Evidence(BaseModel):
    """What was seen when a label, such as `cache: cold`, was checked."""

    label: str
    verdict: Verdict
    detail: str
    data: dict[str, Value | None] = {}


class Reference(BaseModel):
    """What the hardware can reach in a metric, measured once in the run's job."""

    name: str
    metric: str
    value: float = Field(gt=0, allow_inf_nan=False)
    detail: str = ""


class Fingerprint(BaseModel):
    host: str
    gpus: list[Gpu]
    driver: str | None
    cuda: str | None
    cpu: str
    cpus: int
    kernel: str
    slurm_job: str | None
    git_commit: str | None
    git_dirty: bool | None
    python: str
    warpsweep: str

    @property
    def gpu_model(self) -> str:
        return " + ".join(sorted({gpu.name for gpu in self.gpus}))


class Conditions(BaseModel, frozen=True):
    """What a run was tried under. A timeout, an invalid run or a skip is tried again once these change."""

    timeout_s: float
    job_time_s: float | None = None
    hardware: str = ""
    profilers_found: tuple[str, ...] = ()


class Stretch(BaseModel):
    """Means over a part of a run, which began where the one before ended."""

    until_s: float
    clock_mhz: float | None = None
    temperature_c: float | None = None
    power_w: float | None = None
    # The share of the samples, by any cause.
    throttled: float


class GpuTelemetry(BaseModel):
    """Under MIG, all but the memory and the processes are the whole card's."""

    samples: int
    lowest_clock_mhz: int | None = None
    highest_clock_mhz: int | None = None
    # For each cause, the share of the samples.
    throttled: dict[str, float]
    peak_temperature_c: int | None = None
    peak_power_w: float | None = None
    peak_memory_bytes: int | None = None
    other_processes: int
    # Empty for a short run.
    course: list[Stretch] = []


class Telemetry(BaseModel):
    gpus: list[GpuTelemetry] = []
    # The share of the machine's CPU time that went to other work.
    other_cpu_load: float | None = None


class Adaptive(BaseModel, frozen=True):
    """Repeats that go on until `metric` is known to `precision`, a share of it."""

    most: int
    precision: float
    budget_s: float | None = None
    metric: str | None = None


class Settlement(BaseModel):
    goal: Adaptive
    reached: float | None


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


class Run(Stored):
    name: str
    kind: RunKind
    status: Status
    reason: str = ""
    invocation: str
    job: str
    round: int | None = None
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))
    conditions: Conditions
    fingerprint: Fingerprint | None = None
    command: list[str] = []
    clients: int = 1
    ranks: int | None = None
    exit_code: int | None = None
    metrics: dict[str, Metric] = {}
    # For each pattern: its number, or why there was none.
    matches: dict[str, FiniteFloat | str] = {}
    evidence: list[Evidence] = []
    references: list[Reference] = []
    notes: list[str] = []
    kernels: list[Kernel] = []
    counters: list[KernelCounters] = []
    timeline: list[Lane] = []
    profiling: Profiling | None = None
    telemetry: Telemetry | None = None
    settlement: Settlement | None = None

    @property
    def copies(self) -> int:
        """Of the program, each with a log of its own."""
        return self.ranks or self.clients

    @property
    def first_own_metric(self) -> str:
        return next((name for name in self.metrics if name not in (WALL_TIME, ENERGY)), WALL_TIME)


class PointRecord(Stored):
    id: str
    revision: str
    # The sweep that it was first measured for.
    sweep: str
    program: str
    params: dict[str, Value]
    revision_parts: dict[str, str]


class Goal(BaseModel, frozen=True):
    """What a point needs in order to be done."""

    # With `adaptive`, the fewest.
    repeats: int
    adaptive: Adaptive | None = None
    patterns: tuple[tuple[str, str], ...] = ()  # (metric, pattern)
    check: bool = False
    profilers: tuple[Profiler, ...] = ()
    profiling: tuple[Profiling, ...] = ()

    def profiling_for(self, kind: RunKind) -> Profiling | None:
        return next((one for one in self.profiling if one.name == kind), None)


def new_run_name(kind: RunKind, sequence: int) -> str:
    """Sorts in the order of the runs even where nodes' clocks differ; two writers never share one."""
    return f"{sequence:05d}-{kind}-{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{secrets.token_hex(2)}"
