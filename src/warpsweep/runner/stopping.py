"""Ends adaptive repeats. Points that share a baseline end together, so that their runs stay in pairs."""

import math
from collections.abc import Sequence

from warpsweep.model.measurement import WALL_TIME
from warpsweep.model.pairs import Round, in_same_rounds, round_of
from warpsweep.model.point import Adaptive
from warpsweep.model.run import Run, Settlement
from warpsweep.runner.point import PointRunner
from warpsweep.stats.stopping import precision_of_median, precision_of_ratio


def settle(runners: Sequence[PointRunner]) -> None:
    """Call between rounds."""
    by_series = {runner.task.series: runner for runner in runners}
    groups: dict[str, list[PointRunner]] = {}
    for runner in runners:
        if runner.task.goal.adaptive and not runner.history.has_settlement and runner.can_go_on:
            groups.setdefault(next(iter(runner.task.baselines), runner.task.series), []).append(runner)
    for series, members in groups.items():
        _settle_group(members, by_series.get(series))


def _settle_group(members: list[PointRunner], baseline: PointRunner | None) -> None:
    if any(one.work.timed and len(one.history.good("timed")) < one.task.goal.repeats for one in members):
        return
    baseline = baseline if baseline and baseline.can_go_on else None
    # A baseline's own median does not matter while others are compared with it.
    judged = [one for one in members if one is not baseline] or members
    reached = {one.task.series: _precision(one, None if one is baseline else baseline) for one in judged}
    is_precise = all(reached[one.task.series] <= _goal(one).precision for one in judged)
    if is_precise or any(map(_is_over_budget, members)) or not any(one.work.timed for one in judged):
        for one in members:
            precision = reached.get(one.task.series, max(reached.values()))
            one.settle(Settlement(goal=_goal(one), reached=precision if math.isfinite(precision) else None))


def _goal(runner: PointRunner) -> Adaptive:
    assert runner.task.goal.adaptive is not None
    return runner.task.goal.adaptive


def _is_over_budget(runner: PointRunner) -> bool:
    spent_s = sum(run.metrics[WALL_TIME].value for run in runner.history.good("timed"))
    return spent_s >= (_goal(runner).budget_s or math.inf)


def _precision(runner: PointRunner, baseline: PointRunner | None) -> float:
    runs = runner.history.good("timed")
    if not runs:
        return math.inf
    wanted = _goal(runner).metric
    metric = wanted if wanted in runs[0].metrics else runs[0].first_own_metric
    own = _values(runs, metric)
    pairs = in_same_rounds(own, _values(baseline.history.good("timed"), metric)) if baseline else ([], [])
    return precision_of_ratio(*pairs) if pairs[0] else precision_of_median([value for _, value in own])


def _values(runs: Sequence[Run], metric: str) -> list[tuple[Round | None, float]]:
    return [(round_of(run), run.metrics[metric].value) for run in runs if metric in run.metrics]
