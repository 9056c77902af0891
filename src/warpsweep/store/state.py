"""What a point's runs add up to: its status, and the work that is left."""

import statistics
from dataclasses import dataclass
from functools import cache

from warpsweep.metrics.patterns import last_match, no_match
from warpsweep.model.measurement import WALL_TIME, Metric
from warpsweep.model.point import Goal
from warpsweep.model.profile import Profiler
from warpsweep.model.run import Conditions, Run, RunKind, Status
from warpsweep.store.folder import Results
from warpsweep.text import readable

# A point that fails this many times in a row stops, and does not use up its repeats.
FAILURES_TO_STOP = 2
_POINT_KINDS = ("warmup", "timed", "check", "event")


@dataclass(frozen=True)
class Work:
    check: bool = False
    timed: int = 0
    profilers: tuple[Profiler, ...] = ()

    def __len__(self) -> int:
        return self.check + self.timed + len(self.profilers)


class History:
    """The runs of one series, read with the patterns of `goal`."""

    def __init__(self, results: Results, series: str, goal: Goal) -> None:
        self.results = results
        self.series = series
        self.goal = goal
        self.runs = [self._with_patterns(run) for run in results.runs(series)]

    def add(self, run: Run) -> Run:
        self.results.save_run(self.series, run)
        self.runs.append(self._with_patterns(run))
        return self.runs[-1]

    @property
    def next_sequence(self) -> int:
        return int(self.runs[-1].name.partition("-")[0]) + 1 if self.runs else 1

    def good(self, kind: RunKind) -> list[Run]:
        return [run for run in self.runs if run.status == "ok" and self._is_wanted(run, kind)]

    def latest(self, kind: RunKind) -> Run | None:
        return next((run for run in reversed(self.runs) if self._is_wanted(run, kind)), None)

    def _is_wanted(self, run: Run, kind: RunKind) -> bool:
        """A trace that was taken with other options is not the one that the goal asks for."""
        return run.kind == kind and (kind in _POINT_KINDS or run.profiling == self.goal.profiling_for(kind))

    def longest_run_s(self) -> float | None:
        return max((run.metrics[WALL_TIME].value for run in self.runs if WALL_TIME in run.metrics), default=None)

    def wrong_answer(self) -> Run | None:
        """It discredits the whole series. A contradicted label does not: every other run has its own evidence."""
        invalid = (run for run in self.runs if run.status == "invalid" and run.kind in _POINT_KINDS)
        return next((run for run in invalid if all(one.verdict != "contradicted" for one in run.evidence)), None)

    @property
    def is_settled(self) -> bool:
        """Whether no more than the goal's `repeats` are wanted."""
        wanted = self.goal.adaptive
        return wanted is None or len(self.good("timed")) >= wanted.most or self.has_settlement

    @property
    def has_settlement(self) -> bool:
        if (wanted := self.goal.adaptive) is None:
            return False
        ends = [run.settlement for run in self.runs if run.settlement and run.settlement.goal.metric == wanted.metric]
        return any(end.goal == wanted or (end.reached is not None and end.reached <= wanted.precision) for end in ends)

    def has_stopped(self, invocation: str) -> bool:
        return _has_stopped([run for run in self.runs if run.invocation == invocation and run.kind in _POINT_KINDS])

    @property
    def is_complete(self) -> bool:
        is_checked = not self.goal.check or bool(self.good("check"))
        has_runs = len(self.good("timed")) >= self.goal.repeats and self.is_settled
        return has_runs and is_checked and not self.wrong_answer()

    def problem(self) -> Run | None:
        """The record that explains why the point is not complete, if the last attempt left one."""
        own = [run for run in self.runs if run.kind in _POINT_KINDS]
        if not own or self.is_complete:
            return None
        if wrong := self.wrong_answer():
            return wrong
        attempt = (run for run in reversed(own) if run.invocation == own[-1].invocation)
        return next((run for run in attempt if run.status != "ok"), None)

    def status(self) -> Status:
        if problem := self.problem():
            return problem.status
        return "ok" if self.is_complete else "pending"

    def work_left(self, invocation: str, held_profilers: tuple[str, ...] = ()) -> Work:
        """What `invocation` should still run. It gives up on what has gone wrong in it."""
        attempt = [run for run in self.runs if run.invocation == invocation]
        if self.has_stopped(invocation):
            return Work()
        spent = sum(run.kind == "timed" and run.status != "ok" for run in attempt)
        wanted = self.goal.adaptive.most if self.goal.adaptive and not self.is_settled else self.goal.repeats
        timed = max(0, wanted - len(self.good("timed")) - spent)
        tried = {run.kind for run in attempt} | set(held_profilers)
        profilers = tuple(name for name in self.goal.profilers if name not in tried and not self.good(name))
        return Work(
            check=self.goal.check and not self.good("check"),
            timed=timed,
            profilers=profilers if timed or self.good("timed") else (),
        )

    def _with_patterns(self, run: Run) -> Run:
        if not self.goal.patterns or run.status != "ok" or run.kind not in ("warmup", "timed"):
            return run
        metrics = dict(run.metrics)
        outputs = cache(lambda: [_read_log(self.results, self.series, run, copy) for copy in range(run.copies)])
        for name, pattern in self.goal.patterns:
            stored = run.matches.get(pattern)
            found = [last_match(pattern, output) for output in outputs()] if stored is None else [stored]
            # Every client must print it, but often only one rank does.
            absent = no_match(pattern)
            given = {copy: one for copy, one in enumerate(found) if one != absent or not run.ranks} or {0: absent}
            for copy, why in ((copy, one) for copy, one in given.items() if isinstance(one, str)):
                whose = f" of rank {copy}" if run.ranks and why != absent else ""
                return run.model_copy(update={"status": "failed", "reason": f"No metric '{name}'{whose}: {why}."})
            each = list(map(float, given.values()))
            metrics[name] = Metric(value=statistics.fmean(each), each=each if run.copies > 1 else [])
        return run.model_copy(update={"metrics": metrics})


def _read_log(results: Results, series: str, run: Run, copy: int) -> str:
    try:
        return readable(results.log_of(series, run, copy).read_bytes())
    except FileNotFoundError:  # A run that prints nothing leaves no log.
        return ""


def _has_stopped(attempt: list[Run]) -> bool:
    problems = (run for run in attempt if run.status != "ok")
    if any(run.status != "failed" or run.kind in ("check", "event") for run in problems):
        return True
    return [run.status for run in attempt[-FAILURES_TO_STOP:]] == ["failed"] * FAILURES_TO_STOP


def is_worth_retrying(problem: Run, now: Conditions) -> bool:
    """Whether something has changed that bears on how `problem` ended."""
    then = problem.conditions
    if problem.status in ("failed", "pending"):
        return True
    if problem.status == "timeout":
        return now.timeout_s > then.timeout_s or (now.job_time_s or 0) > (then.job_time_s or 0)
    if problem.kind not in _POINT_KINDS:
        return now.profilers_found != then.profilers_found
    return now.hardware != then.hardware
