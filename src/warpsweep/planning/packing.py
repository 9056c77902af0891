"""Packs unfinished points into jobs. Points in one job share a GPU, its drift, and the wait in the queue."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from warpsweep.model.job import JOB_MARGIN_S, Request, SearchSpec, Task
from warpsweep.units import plural

POINTS_WITHOUT_TIMINGS = 100
# Bounds the size of a job's spec, and the memory of the process that measures it.
MAX_POINTS_A_JOB = 1000
# Earlier timings leave out set-up and slow days, so they fill only this share of a job.
_FILL = 0.8
# Shares that add up to exactly one job must fit, despite rounding.
_WHOLE_JOB = 1 + 1e-9
_OVERHEAD_A_RUN_S = 0.05
# For `setup`, a build, and profilers' exports.
_UNTIMED_S = 240


@dataclass(frozen=True)
class Pending:
    task: Task
    request: Request | None
    # Runs that the point lacks, and the warm-ups before them.
    work: int
    warm_ups: int
    earlier_run_s: float | None
    points_per_job: int | None = None
    sweep: str = ""
    # Those of `work` that are timed, and the runs that it takes as the baseline of others.
    timed: int = 0
    beside: int = 0
    # For a search, `task` is a candidate's that stands for all, and `work` is an estimate.
    search: SearchSpec | None = None

    @property
    def key(self) -> str:
        return self.search.id if self.search else self.task.series

    @property
    def runs(self) -> int:
        return self.work + self.warm_ups + max(0, self.beside - self.timed)

    @property
    def hardware(self) -> object:
        return self.request or self.task.conditions.hardware

    @property
    def has_untimed_work(self) -> bool:
        """Whether it has work with no time limit, such as a workload's preparing its input files."""
        task = self.task
        return bool(
            self.search
            or task.environment.build
            or task.environment.checkout
            or task.program.before
            or task.inputs.cache
            or task.service
            or task.mps
            or (task.program.is_workload and task.inputs.watched)
        )

    @property
    def expected_s(self) -> float | None:
        return None if self.earlier_run_s is None else self.runs * (self.earlier_run_s + _OVERHEAD_A_RUN_S)

    @property
    def share_of_a_job(self) -> float:
        points = max(1, self.work // (self.task.goal.repeats + self.task.warmup)) if self.search else 1
        if self.points_per_job:
            return points * max(1 / self.points_per_job, 1 / MAX_POINTS_A_JOB)
        if self.request is None or self.expected_s is None:
            return points / POINTS_WITHOUT_TIMINGS
        return max(self.expected_s / (_FILL * self.request.time_s), 1 / MAX_POINTS_A_JOB)


@dataclass
class Batch:
    members: list[Pending] = field(default_factory=list)
    load: float = 0.0
    adopts: str | None = None

    @property
    def request(self) -> Request | None:
        """The members' request, shortened where even their timeouts need less: short jobs start sooner."""
        request = self.members[0].request
        if request is None or any(member.has_untimed_work for member in self.members):
            return request
        longest_s = (
            sum(member.runs * member.task.conditions.timeout_s for member in self.members) + _UNTIMED_S + JOB_MARGIN_S
        )
        return request.model_copy(update={"time_s": min(request.time_s, 60 * math.ceil(longest_s / 60))})


def describe_members(members: Sequence[Pending]) -> str:
    searches = sum(member.search is not None for member in members)
    parts = [plural(len(members) - searches, "point")] if len(members) > searches else []
    return " and ".join(parts + [f"{searches:,} search{'es' * (searches > 1)}"] * bool(searches))


def pack(pending: Iterable[Pending]) -> list[Batch]:
    """Keeps the config's order, and a sweep in one job where it fits into one: its points get compared."""
    groups: dict[tuple[object, str], list[list[Pending]]] = {}
    for unit in _inseparable(list(pending)):
        groups.setdefault(((unit[0].hardware, unit[0].points_per_job), unit[0].sweep), []).append(unit)
    batches: list[Batch] = []
    filling: dict[object, Batch] = {}
    for (kind, _), units in groups.items():
        loads = [sum(member.share_of_a_job for member in unit) for unit in units]
        if kind in filling and sum(loads) <= _WHOLE_JOB < filling[kind].load + sum(loads):
            del filling[kind]
        for unit, load in zip(units, loads, strict=True):
            if kind not in filling or filling[kind].load + load > _WHOLE_JOB:
                filling[kind] = Batch()
                batches.append(filling[kind])
            filling[kind].members += unit
            filling[kind].load += load
    return batches


def _inseparable(pending: list[Pending]) -> list[list[Pending]]:
    """A baseline with all its points, even if they overfill a job: the rest is then resubmitted."""
    leader = {point.task.series: point.task.series for point in pending}

    def root(series: str) -> str:
        while leader[series] != series:
            series = leader[series]
        return series

    for point in pending:
        for baseline in (series for series in point.task.baselines if series in leader):
            leader[root(point.task.series)] = root(baseline)
    units: dict[object, list[Pending]] = {}
    joined = {
        series for point in pending if point.task.baselines for series in (point.task.series, *point.task.baselines)
    }
    for number, point in enumerate(pending):
        units.setdefault(root(point.key) if point.key in joined else number, []).append(point)
    return list(units.values())
