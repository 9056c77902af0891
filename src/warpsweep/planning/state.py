"""What the results folder already has of a point, and whether the next run measures it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from warpsweep.model.study import StudySweep
from warpsweep.planning.packing import Pending
from warpsweep.planning.revision import changed_parts
from warpsweep.planning.tasks import PlacedTask
from warpsweep.store.folder import Results
from warpsweep.store.state import History, is_worth_retrying
from warpsweep.units import plural


@dataclass(frozen=True)
class Standing:
    """Where a series stands before this run: `state` is one word, `why` says more."""

    state: str
    why: str = ""
    pending: Pending | None = None


def look_up(placed: PlacedTask, results: Results, *, retry_all: bool) -> tuple[PlacedTask, Standing]:
    """A point that gave a wrong answer is tried again in a new series, so that none of the old runs count."""
    history = History(results, placed.task.series, placed.task.goal)
    wrong = history.wrong_answer()
    if wrong and not placed.skip_reason and (retry_all or is_worth_retrying(wrong, placed.task.conditions)):
        series = results.current_series(placed.record.id, placed.record.revision, anew=True)
        placed = replace(placed, task=placed.task.model_copy(update={"series": series}))
        history = History(results, series, placed.task.goal)
    return placed, _standing(placed, history, retry_all=retry_all)


def _standing(placed: PlacedTask, history: History, *, retry_all: bool) -> Standing:
    task, results = placed.task, history.results
    attempts = ((name, history.latest(name)) for name in task.goal.profilers)
    held = tuple(
        name for name, run in attempts if run and not retry_all and not is_worth_retrying(run, task.conditions)
    )
    work = history.work_left(invocation="", held_profilers=held)
    problem = history.problem()
    if (not work and not problem) or (placed.skip_reason and history.is_complete):
        return Standing("done")
    if placed.skip_reason:
        return Standing("skipped", placed.skip_reason)
    if problem and not retry_all and not is_worth_retrying(problem, task.conditions):
        return Standing(problem.status, f"{problem.reason} To try it again: --config retry=all")

    earlier = None if history.runs else _earlier_series(placed, results)
    earlier_run_s = (History(results, earlier, task.goal) if earlier else history).longest_run_s()
    pending = Pending(
        task=task.model_copy(update={"held_profilers": held}) if held else task,
        request=placed.placement.request,
        work=len(work),
        warm_ups=task.warmup if work.timed else 0,
        timed=work.timed,
        earlier_run_s=earlier_run_s,
        points_per_job=placed.points_per_job,
        sweep=placed.record.sweep,
    )
    if problem and problem.status != "pending":
        return Standing("retry", f"{problem.status}: {problem.reason}", pending)
    if history.runs:
        runs = ("" if history.is_settled else "up to ") + plural(work.timed, "run")
        lacking = [runs] * bool(work.timed) + ["the check"] * work.check + list(work.profilers)
        return Standing("partial", f"lacks {', '.join(lacking)}", pending)
    if earlier and (old := results.point_record(earlier)):
        changes = changed_parts(old.revision_parts, placed.record.revision_parts)
        return Standing("stale", f"changed: {', '.join(changes)}" if changes else "measured anew on request", pending)
    return Standing("new", pending=pending)


def with_baselines(
    sweeps: Sequence[StudySweep], placed: Mapping[str, PlacedTask], standings: Mapping[str, Standing]
) -> list[Pending]:
    """All pending work. A point that lacks runs takes its baseline along, where one job can serve both."""
    pending = {series: standing.pending for series, standing in standings.items() if standing.pending}
    for sweep in sweeps:
        series_of = {point.id: point.series for point in sweep.points}
        for point in (point for point in sweep.points if point.baseline not in (None, point.id)):
            series = series_of[point.baseline or ""]
            own, baseline = pending.get(point.series), placed[series]
            is_sound = series in pending or (standings[series].state == "done" and not baseline.skip_reason)
            if not (own and own.timed and is_sound) or own.task.service or baseline.task.service:
                continue
            beside = pending.get(series) or replace(
                own, task=baseline.task, request=baseline.placement.request, work=0, timed=0, beside=0
            )
            if beside.hardware == own.hardware:
                pending[series] = replace(beside, warm_ups=baseline.task.warmup, beside=max(beside.beside, own.timed))
                task = own.task.model_copy(update={"baselines": (*own.task.baselines, series)})
                pending[point.series] = replace(pending[point.series], task=task)
    return [pending[series] for series in standings if series in pending]


def _earlier_series(placed: PlacedTask, results: Results) -> str | None:
    others = (series for series in results.all_series(placed.record.id) if results.run_names(series))
    return max(others, key=lambda series: (results.points / series).stat().st_mtime, default=None)
