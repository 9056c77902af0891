"""One run of a point's program."""

import secrets
import time
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field, FiniteFloat

from warpsweep.model.machine import Fingerprint, Telemetry
from warpsweep.model.measurement import ENERGY, WALL_TIME, Metric, Reference
from warpsweep.model.point import Adaptive
from warpsweep.model.profile import Kernel, KernelCounters, Lane, Profiling
from warpsweep.model.stored import Stored
from warpsweep.units import Value

Status = Literal["ok", "failed", "timeout", "invalid", "skipped", "pending"]
# An `event` is something that befell a point outside a run: a failed build, a cancelled job. `settled` ends adaptive
# repeats.
RunKind = Literal["warmup", "timed", "check", "nsys", "ncu", "event", "settled"]
Verdict = Literal["verified", "unverified", "contradicted"]
# The label of a service's evidence.
SERVICE = "the service"


class Evidence(BaseModel):
    """What was seen when a label, such as `cache: cold`, was checked."""

    label: str
    verdict: Verdict
    detail: str
    data: dict[str, Value | None] = {}


class Conditions(BaseModel, frozen=True):
    """What a run was tried under. A timeout, an invalid run or a skip is tried again once these change."""

    timeout_s: float
    job_time_s: float | None = None
    hardware: str = ""
    profilers_found: tuple[str, ...] = ()


class Settlement(BaseModel):
    goal: Adaptive
    reached: float | None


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


def new_run_name(kind: RunKind, sequence: int) -> str:
    """Sorts in the order of the runs even where nodes' clocks differ; two writers never share one."""
    return f"{sequence:05d}-{kind}-{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{secrets.token_hex(2)}"
