"""What a point's records add up to: its status, and the work that is left."""

from dataclasses import dataclass

from warpsweep.metrics.infeasible import judge_failure
from warpsweep.model.measurement import WALL_TIME
from warpsweep.model.point import Goal
from warpsweep.model.profile import Profiler
from warpsweep.model.run import MEASURED_KINDS, Conditions, Event, Record, Run, RunKind, Status, StopRecord, sequence_of
from warpsweep.store.folder import Results
from warpsweep.store.measurements.readings import with_metrics, with_readings
from warpsweep.store.measurements.sources import Sources

# A point that fails this many times in a row stops, and does not use up its repeats.
FAILURES_TO_STOP = 2
# A profiled run that goes wrong says nothing about the point.
_POINT_KINDS = (*MEASURED_KINDS, "check", "event")


@dataclass(frozen=True)
class Work:
    check: bool = False
    timed: int = 0
    profilers: tuple[Profiler, ...] = ()

    def __len__(self) -> int:
        return self.check + self.timed + len(self.profilers)


class History:
    """The records of one series, with the metrics of `goal`."""

    def __init__(self, results: Results, series: str, goal: Goal) -> None:
        self.results = results
        self.series = series
        self.goal = goal
        # Runs and events, in their order.
        self.attempts: list[Run | Event] = []
        self.runs: list[Run] = []
        self.stops: list[StopRecord] = []
        self.next_sequence = 1
        for record in results.records(series):
            self._append(self._read(record))

    def add(self, record: Record) -> None:
        """Stores it. The logs of a good run are packed."""
        read = self._read(record)
        is_good = isinstance(read, Run) and read.status == "ok"
        # A good warm-up is no measurement, so it reaches the disk with the record after it.
        is_warm_up = isinstance(read, Run) and read.kind == "warmup"
        self.results.add_record(self.series, record, packs_logs=is_good, durable=not (is_good and is_warm_up))
        self._append(read)

    def _append(self, record: Record) -> None:
        self.next_sequence = sequence_of(record) + 1
        if isinstance(record, StopRecord):
            self.stops.append(record)
            return
        self.attempts.append(record)
        if isinstance(record, Run):
            self.runs.append(record)

    def _read(self, record: Record) -> Record:
        if isinstance(record, StopRecord):
            return record
        read, infeasible = record, self.goal.infeasible
        if isinstance(record, Run) and (self.goal.metrics or self.goal.rows or record.files):
            read = with_metrics(record, self.goal, Sources(self.results, self.series, record))
        # The job has judged neither by patterns that came later, nor a run that only lacks a metric.
        is_judged = record.status == "failed" and record.conditions.infeasible == infeasible
        if read.status == "failed" and infeasible and not is_judged:
            read = read.model_copy(update={"conditions": read.conditions.model_copy(update={"infeasible": infeasible})})
            judge_failure(read, self.results.read_log(self.series, record) or b"")
        return read

    def store_readings(self) -> None:
        """Stores the numbers that so far come from the logs and the result files, before those are removed."""
        for run in self.results.records(self.series):
            if isinstance(run, Run) and run.status == "ok":
                kept = with_readings(run, self.goal, Sources(self.results, self.series, run))
                if kept != run:
                    self.results.add_record(self.series, kept)

    def good(self, kind: RunKind) -> list[Run]:
        return [run for run in self.runs if run.status == "ok" and self._is_wanted(run, kind)]

    @property
    def counted(self) -> list[Run]:
        """The good runs that count toward the goal's `repeats`."""
        return self.good(self.goal.kind)

    def _since_the_goal(self) -> list[Run | Event]:
        own = [attempt for attempt in self.attempts if attempt.kind in _POINT_KINDS]
        return [attempt for attempt in own if sequence_of(attempt) >= self.goal.since] if self.goal.since else own

    def latest(self, kind: RunKind) -> Run | None:
        return next((run for run in reversed(self.runs) if self._is_wanted(run, kind)), None)

    def _is_wanted(self, run: Run, kind: RunKind) -> bool:
        """A trace that was taken with other options is not the one that the goal asks for."""
        if kind == self.goal.kind and self.goal.since and sequence_of(run) < self.goal.since:
            return False
        return run.kind == kind and run.profile.options == self.goal.profiling_for(kind)

    def wall_times(self) -> list[float]:
        return [found.value for run in self.runs for found in run.measurements if found.metric == WALL_TIME]

    def longest_run_s(self) -> float | None:
        return max(self.wall_times(), default=None)

    def wrong_answer(self) -> Run | Event | None:
        """The first run with a wrong answer, which voids the series. A contradicted label voids only its own run."""
        invalid = (attempt for attempt in self.attempts if attempt.status == "invalid" and attempt.kind in _POINT_KINDS)
        return next(
            (found for found in invalid if all(seen.verdict != "contradicted" for seen in found.evidence)), None
        )

    @property
    def needs_no_extra_repeats(self) -> bool:
        """Whether no more than the goal's `repeats` are wanted."""
        wanted = self.goal.adaptive
        return wanted is None or len(self.counted) >= wanted.most or self.has_stop_record

    @property
    def has_stop_record(self) -> bool:
        if (wanted := self.goal.adaptive) is None:
            return False
        stops = (stop for stop in self.stops if stop.goal.metric == wanted.metric)
        return any(
            stop.goal == wanted or (stop.reached is not None and stop.reached <= wanted.precision) for stop in stops
        )

    def failed_in(self, invocation: str) -> int:
        """How many runs of the counted kind have failed in it. They use up repeats."""
        failed = (run for run in self.runs if run.invocation == invocation and run.status != "ok")
        return sum(self._is_wanted(run, self.goal.kind) for run in failed)

    def has_given_up(self, invocation: str) -> bool:
        own = [attempt for attempt in self._since_the_goal() if attempt.invocation == invocation]
        problems = (attempt for attempt in own if attempt.status != "ok")
        if any(problem.status != "failed" or problem.kind in ("check", "event") for problem in problems):
            return True
        return [attempt.status for attempt in own[-FAILURES_TO_STOP:]] == ["failed"] * FAILURES_TO_STOP

    @property
    def is_complete(self) -> bool:
        is_checked = not self.goal.check or bool(self.good("check"))
        has_runs = len(self.counted) >= self.goal.repeats and self.needs_no_extra_repeats
        return has_runs and is_checked and not self.wrong_answer()

    def problem(self) -> Run | Event | None:
        """The record that explains why the point is not complete, if the last invocation left one."""
        own = self._since_the_goal()
        if not own or self.is_complete:
            return None
        if wrong := self.wrong_answer():
            return wrong
        latest = (attempt for attempt in reversed(own) if attempt.invocation == own[-1].invocation)
        return next((attempt for attempt in latest if attempt.status != "ok"), None)

    def status(self) -> Status:
        if problem := self.problem():
            return problem.status
        return "ok" if self.is_complete else "pending"

    def work_left(self, invocation: str, held_profilers: tuple[str, ...] = ()) -> Work:
        """What `invocation` should still run. It gives up on what has gone wrong in it."""
        if self.has_given_up(invocation):
            return Work()
        own = [run for run in self.runs if run.invocation == invocation]
        adaptive = self.goal.adaptive
        wanted = adaptive.most if adaptive and not self.needs_no_extra_repeats else self.goal.repeats
        timed = max(0, wanted - len(self.counted) - self.failed_in(invocation))
        failed = {run.kind for run in own if run.status != "ok"} | set(held_profilers)
        # nsys comes first, since its trace tells ncu which kernels matter.
        names = sorted((name for name in self.goal.profilers if name not in failed), key=lambda name: name != "nsys")
        profilers = tuple(name for name in names for _ in range(self.goal.runs_under(name) - len(self.good(name))))
        return Work(
            check=self.goal.check and not self.good("check"),
            timed=timed,
            profilers=profilers if timed or self.counted else (),
        )


def is_worth_retrying(problem: Run | Event, now: Conditions) -> bool:
    """Whether something has changed that bears on how `problem` ended."""
    then = problem.conditions
    if problem.status in ("failed", "pending"):
        return True
    if problem.status == "infeasible":
        return now.infeasible != then.infeasible
    if problem.status == "timeout":
        return now.timeout_s > then.timeout_s or (now.job_time_s or 0) > (then.job_time_s or 0)
    if problem.kind not in _POINT_KINDS:
        return now.profilers_found != then.profilers_found
    if problem.status == "skipped" and then.packages not in ("", now.packages):
        return True
    return now.hardware != then.hardware
