"""What is recorded of a point: its runs, events outside a run, and the end of its adaptive repeats."""

import secrets
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal, get_args

from pydantic import BaseModel, Field

from warpsweep.model.machine import Fingerprint, Telemetry
from warpsweep.model.measurement import ENERGY, WALL_TIME, Answer, Measurement, PatternMatch, Reference
from warpsweep.model.point import Adaptive
from warpsweep.model.profile import NO_PROFILE, Profile, Profiler
from warpsweep.units import Value

Status = Literal["ok", "failed", "timeout", "invalid", "infeasible", "skipped", "pending"]
RunKind = Literal["warmup", "screen", "confirm", "timed", "check", "nsys", "ncu"]
Activity = Literal[
    "program", "setup", "checkout", "build", "inputs", "imports", "service", "before", "cache", "harness"
]
Verdict = Literal["verified", "unverified", "contradicted"]
# The runs that a search chooses by never count toward `repeats`.
TIMED_KINDS = ("screen", "confirm", "timed")
MEASURED_KINDS = ("warmup", *TIMED_KINDS)

# Raised whenever the same output may give another number, or none.
READING_VERSION = 3

# The label of a service's evidence.
SERVICE = "the service"
# Ends the reason of a point whose service did not get ready for an earlier point.
NOT_STARTED_AGAIN = "It was not started again for this point."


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
    # For a workload, a digest of the installed Python packages.
    packages: str = ""
    # A failed run whose output matches one of these is `infeasible`.
    infeasible: tuple[str, ...] = ()


class Imports(BaseModel):
    """What a watched run has spent on importing installed packages, with the time that the watching took."""

    seconds: float
    # The slowest first.
    packages: tuple[str, ...]


class Process(BaseModel):
    """How the program was started, and how it ended."""

    command: list[str] = []
    # Runs the point by hand, with all that surrounds the command. Only a point's first record in each job has it.
    script: str = ""
    clients: int = 1
    ranks: int | None = None
    exit_code: int | None = None
    # The modules that were imported before the run began. Empty for a fresh process.
    preloaded: tuple[str, ...] = ()
    # Only where `preload` could take them over.
    imports: Imports | None = None

    @property
    def copies(self) -> int:
        """Of the program, each with a log of its own."""
        return self.ranks or self.clients


class Cause(BaseModel):
    """The line of a failed run's output that says why, and the lines around it."""

    line: str
    excerpt: str


class Attempt(BaseModel):
    """What runs and events have in common."""

    name: str
    status: Status
    reason: str = ""
    # Found while the whole output was at hand. Where a record lacks it, its logs are searched.
    cause: Cause | None = None
    invocation: str
    job: str
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))
    conditions: Conditions
    fingerprint: Fingerprint | None = None
    process: Process = Field(default_factory=Process)
    evidence: list[Evidence] = []
    notes: list[str] = []
    # The ids of the manifests of what it used.
    manifests: tuple[str, ...] = ()
    # What the job has done since its record before this one.
    spent_s: dict[Activity, float] = {}


class Event(Attempt):
    """Something that kept a point from running, such as a failed build or a cancelled job."""

    kind: Literal["event"] = "event"


class Run(Attempt):
    kind: RunKind
    round: int | None = None
    measurements: list[Measurement] = []
    # For each pattern, and each client or rank: its number, or why there was none.
    matches: dict[str, list[PatternMatch | str]] = {}
    # For each query of its rows, series and files, and each client or rank.
    answers: dict[str, list[Answer]] = {}
    # For each result file, and each client: the slot of its stored copy, or why there is none.
    files: dict[str, list[int | str]] = {}
    references: list[Reference] = []
    telemetry: Telemetry | None = None
    profile: Profile = Field(default_factory=lambda: NO_PROFILE)
    # Format 1 accepted part of a number, and a run without a declared metric. Such runs are checked when read.
    is_format_1: bool = False
    # The READING_VERSION of its matches and answers. Those of an older one are read again.
    reading_version: int = 0

    @property
    def metrics(self) -> dict[str, Measurement]:
        """The measurements of the whole run, by name."""
        return {measurement.metric: measurement for measurement in self.measurements if not measurement.row}

    @property
    def slots(self) -> range:
        """What is stored beside it: a log for each client or rank, and then its result files."""
        stored = sum(isinstance(slot, int) for slots in self.files.values() for slot in slots)
        return range(self.process.copies + stored)

    @property
    def has_old_readings(self) -> bool:
        return self.reading_version < READING_VERSION

    @property
    def is_profiled(self) -> bool:
        return self.kind in get_args(Profiler)

    @property
    def first_own_metric(self) -> str:
        names = (measurement.metric for measurement in self.measurements)
        return next((name for name in names if name not in (WALL_TIME, ENERGY)), WALL_TIME)


class StopRecord(BaseModel):
    """Adaptive repeats have ended, at this precision."""

    name: str
    goal: Adaptive
    reached: float | None


Record = Run | Event | StopRecord


def sequence_of(record: Record) -> int:
    return int(record.name.partition("-")[0])


def new_record_name(kind: str, sequence: int) -> str:
    """Sorts in the order of the records even where nodes' clocks differ; two writers never share one."""
    return f"{sequence:05d}-{kind}-{time.strftime('%Y%m%dT%H%M%S', time.gmtime())}-{secrets.token_hex(2)}"


# A job and a round's number. Runs of one round shared the GPU and its drift, so they are compared in pairs.
Round = tuple[str, int]


def round_of(run: Run) -> Round | None:
    """A job numbers its confirming rounds and its timed rounds alike, and they are not the same rounds."""
    return None if run.round is None else (run.job, -run.round if run.kind == "confirm" else run.round)


def in_same_rounds(
    values: Iterable[tuple[Round | None, float]], references: Iterable[tuple[Round | None, float]]
) -> tuple[list[float], list[float]]:
    own, others = ({key: value for key, value in side if key} for side in (values, references))
    shared = [key for key in own if key in others]
    return [own[key] for key in shared], [others[key] for key in shared]
