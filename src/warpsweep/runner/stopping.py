"""Ends adaptive repeats. Points that share a baseline end together, so that their runs stay in pairs."""

import math
from collections.abc import Sequence

from warpsweep.model.measurement import WALL_TIME
from warpsweep.model.point import Adaptive
from warpsweep.model.run import Round, Run, in_same_rounds, round_of
from warpsweep.runner.point import PointRunner
from warpsweep.stats.stopping import precision_of_median, precision_of_ratio
from warpsweep.tuning.units import CommonUnits

_Values = list[tuple[Round | None, float]]


def end_precise_repeats(runners: Sequence[PointRunner]) -> None:
    """Call between rounds."""
    by_series = {runner.task.series: runner for runner in runners}
    groups: dict[str, list[PointRunner]] = {}
    for runner in runners:
        if runner.task.goal.adaptive and not runner.history.has_stop_record and runner.can_go_on:
            groups.setdefault(next(iter(runner.task.baselines), runner.task.series), []).append(runner)
    for series, members in groups.items():
        _end_group(members, by_series.get(series))


def _end_group(members: list[PointRunner], baseline: PointRunner | None) -> None:
    if any(runner.work.timed and len(runner.history.counted) < runner.task.goal.repeats for runner in members):
        return
    baseline = baseline if baseline and baseline.can_go_on else None
    # A baseline's own median does not matter while others are compared with it.
    compared = [runner for runner in members if runner is not baseline] or members
    reached = {runner.task.series: _precision(runner, None if runner is baseline else baseline) for runner in compared}
    is_precise = all(reached[runner.task.series] <= _goal(runner).precision for runner in compared)
    if is_precise or any(map(_is_over_budget, members)) or not any(runner.work.timed for runner in compared):
        for runner in members:
            precision = reached.get(runner.task.series, max(reached.values()))
            runner.end_repeats(_goal(runner), precision if math.isfinite(precision) else None)


def _goal(runner: PointRunner) -> Adaptive:
    assert runner.task.goal.adaptive is not None
    return runner.task.goal.adaptive


def _is_over_budget(runner: PointRunner) -> bool:
    spent_s = sum(run.metrics[WALL_TIME].value for run in runner.history.counted)
    return spent_s >= (_goal(runner).budget_s or math.inf)


def _precision(runner: PointRunner, baseline: PointRunner | None) -> float:
    runs = runner.history.counted
    if not runs:
        return math.inf
    wanted = _goal(runner).metric
    metric = next((found.metric for found in runs[0].measurements if found.metric == wanted), runs[0].first_own_metric)
    units = CommonUnits()
    of_baseline = _values(baseline.history.counted, metric, units) if baseline else {}
    # The least precise row decides.
    return max(_of_row(own, of_baseline.get(row, [])) for row, own in _values(runs, metric, units).items())


def _of_row(own: _Values, of_baseline: _Values) -> float:
    pairs = in_same_rounds(own, of_baseline)
    return precision_of_ratio(*pairs) if pairs[0] else precision_of_median([value for _, value in own])


def _values(runs: Sequence[Run], metric: str, units: CommonUnits) -> dict[object, _Values]:
    by_row: dict[object, _Values] = {}
    for run in runs:
        for found in (found for found in run.measurements if found.metric == metric):
            by_row.setdefault(found.key, []).append((round_of(run), units.convert(found).value))
    return by_row
