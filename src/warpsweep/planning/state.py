"""What the results folder already has of a point, and whether the next run measures it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from warpsweep.model.run import TIMED_KINDS
from warpsweep.model.study import StudySweep
from warpsweep.planning.packing import Pending
from warpsweep.planning.revision import changed_parts
from warpsweep.planning.tasks.maker import PlacedTask
from warpsweep.provenance.series import Present
from warpsweep.store.folder import Results, series_number
from warpsweep.store.history import History, Work, is_worth_retrying
from warpsweep.store.masked import masked_point
from warpsweep.units import plural

_MOST_NAMED = 8


@dataclass(frozen=True)
class PointState:
    """A series before this run: `state` is one word, `why` says more."""

    state: str
    why: str = ""
    pending: Pending | None = None
    # See StudyPoint.earlier_series.
    earlier_series: str | None = None


class StateFinder:
    def __init__(self, results: Results, present: Present, *, force: bool, retry_all: bool) -> None:
        self._results = results
        self._present = present
        self._force = force
        self._retry_all = retry_all
        self._all_series = lru_cache(maxsize=1)(results.all_series)

    def look_up(self, placed: PlacedTask) -> tuple[PlacedTask, PointState]:
        """The task with the series that it adds to, and that series' state."""
        history = self._choose_series(placed)
        if history.series != placed.task.series:
            placed = replace(placed, task=placed.task.model_copy(update={"series": history.series}))
        state = self._state_of(placed, history)
        return placed, state if history.is_complete else replace(state, earlier_series=self._stand_in(placed, history))

    def _changes_since(self, placed: PlacedTask, history: History) -> list[str]:
        """What the series' runs used, beyond their revision, that is no longer the same."""
        if not placed.task.program.preload and any(
            run.process.preloaded for run in history.runs if run.kind in TIMED_KINDS and run.status == "ok"
        ):
            return ["the start-up now counts, so the runs are no longer forks"]
        revision, number = history.series.partition(".")[0], series_number(history.series)
        same_revision = (series for series in self._all_series(placed.record.id) if series.startswith(revision))
        later = (series for series in same_revision if series_number(series) > number)
        # What only a failed attempt has used says nothing about good runs.
        later = (series for series in later if History(self._results, series, history.goal).good("timed"))
        return self._present.changes_since(history.series, later, placed.task.inputs.ignored)

    def _choose_series(self, placed: PlacedTask) -> History:
        """The latest series of the point's revision whose runs still count, or else a new one."""
        first, goal = placed.task.series, placed.task.goal
        stored = (series for series in self._all_series(placed.record.id) if series.startswith(first))
        newest_first = sorted(stored, key=series_number, reverse=True)
        histories = (History(self._results, series, goal) for series in ([] if self._force else newest_first))
        valid = [history for history in histories if not self._changes_since(placed, history)]
        # A --forceall that gave no result leaves the earlier one in place.
        is_void = valid and not (_has_a_result(valid[0]) or valid[0].wrong_answer() or _is_infeasible(valid[0]))
        chosen = next(filter(_has_a_result, valid), valid[0]) if is_void else next(iter(valid), None)
        # A point that gave a wrong answer is tried again in a new series, so that none of the old runs count.
        wrong = chosen and chosen.wrong_answer()
        is_retried = (
            wrong and not placed.skip_reason and (self._retry_all or is_worth_retrying(wrong, placed.task.conditions))
        )
        if chosen and not is_retried:
            return chosen
        return History(self._results, f"{first}.{series_number(newest_first[0]) + 1}" if newest_first else first, goal)

    def _stand_in(self, placed: PlacedTask, own: History) -> str | None:
        """The best other series of the same code: one from before --forceall, or from another site."""
        others = [series for series in self._all_series(placed.record.id) if series != own.series]
        same_code = (series for series in reversed(others) if set(self._changed_parts(placed, series)) <= {"site"})
        histories = (History(self._results, series, own.goal) for series in same_code)
        good = (history for history in histories if _has_a_result(history) and not self._changes_since(placed, history))
        best = max(good, key=lambda history: min(len(history.good("timed")), own.goal.repeats), default=None)
        return best.series if best else None

    def _changed_parts(self, placed: PlacedTask, series: str) -> list[str]:
        """A stored record has its secrets masked."""
        if series.startswith(f"{placed.record.id}/{placed.record.revision}"):
            return []
        old = self._results.point_record(series)
        changed = old and changed_parts(old.revision_parts, masked_point(placed.record).revision_parts)
        return changed or ["its revision"]

    def _state_of(self, placed: PlacedTask, history: History) -> PointState:
        task = placed.task
        attempts = ((name, history.latest(name)) for name in task.goal.profilers)
        held = tuple(
            name
            for name, run in attempts
            if run and run.status != "ok" and not self._retry_all and not is_worth_retrying(run, task.conditions)
        )
        work = history.work_left(invocation="", held_profilers=held)
        problem = history.problem()
        if (not work and not problem) or (placed.skip_reason and history.is_complete):
            return PointState("done")
        if placed.skip_reason:
            return PointState("skipped", placed.skip_reason)
        if problem and not self._retry_all and not is_worth_retrying(problem, task.conditions):
            return PointState(problem.status, f"{problem.reason} To try it again: --config retry=all")
        others = [] if history.attempts else self._all_series(placed.record.id)
        earlier = History(self._results, others[-1], task.goal) if others else None
        pending = pending_of(placed, work, (earlier or history).longest_run_s(), held)
        if problem and problem.status != "pending":
            return PointState("retry", f"{problem.status}: {problem.reason}", pending)
        if history.attempts:
            runs = ("" if history.needs_no_extra_repeats else "up to ") + plural(work.timed, "run")
            lacking = [runs] * bool(work.timed) + ["the check"] * work.check + list(dict.fromkeys(work.profilers))
            return PointState("partial", f"lacks {', '.join(lacking)}", pending)
        if earlier:
            changes = self._changed_parts(placed, earlier.series) or self._changes_since(placed, earlier)
            why = f"changed: {_listed(changes)}" if changes else "measured anew on request"
            return PointState("stale", why, pending)
        return PointState("new", pending=pending)


def _listed(changes: Sequence[str]) -> str:
    more = len(changes) - _MOST_NAMED
    return ", ".join(changes[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")


def _is_infeasible(history: History) -> bool:
    return history.status() == "infeasible"


def _has_a_result(history: History) -> bool:
    return bool(history.good("timed") or history.good("screen")) and not history.wrong_answer()


def pending_of(placed: PlacedTask, work: Work, earlier_run_s: float | None, held: tuple[str, ...] = ()) -> Pending:
    task = placed.task
    return Pending(
        task=task.model_copy(update={"held_profilers": held}) if held else task,
        request=placed.placement.request,
        work=len(work),
        warm_ups=task.warmup if work.timed else 0,
        timed=work.timed,
        earlier_run_s=earlier_run_s,
        points_per_job=placed.points_per_job,
        sweep=placed.record.sweep,
    )


def with_baselines(
    sweeps: Sequence[StudySweep], placed: Mapping[str, PlacedTask], states: Mapping[str, PointState]
) -> list[Pending]:
    """All pending work. A point that lacks runs takes its baseline along, where one job can serve both."""
    pending = {series: state.pending for series, state in states.items() if state.pending}
    for sweep in sweeps:
        series_of = {point.id: point.series for point in sweep.points}
        for point in (point for point in sweep.points if point.baseline not in (None, point.id)):
            series = series_of[point.baseline or ""]
            own, baseline = pending.get(point.series), placed[series]
            is_sound = series in pending or (states[series].state == "done" and not baseline.skip_reason)
            if not (own and own.timed and is_sound) or own.task.service or baseline.task.service:
                continue
            beside = pending.get(series) or replace(
                own, task=baseline.task, request=baseline.placement.request, work=0, timed=0, beside=0
            )
            if beside.hardware == own.hardware:
                pending[series] = replace(beside, warm_ups=baseline.task.warmup, beside=max(beside.beside, own.timed))
                task = own.task.model_copy(update={"baselines": (*own.task.baselines, series)})
                pending[point.series] = replace(pending[point.series], task=task)
    return [pending[series] for series in states if series in pending]
