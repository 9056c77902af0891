"""Every series in a results folder, also those that the tables no longer show."""

from collections.abc import Iterator, Sequence

from warpsweep.analysis.dataset.points import PointOutcome
from warpsweep.analysis.dataset.sweeps import SweepOutcome
from warpsweep.model.point import Goal, PointRecord
from warpsweep.model.run import Run
from warpsweep.model.study import Study, StudyPoint, StudySweep
from warpsweep.model.wanted import WantedMetric
from warpsweep.store.folder import Results


def series_not_shown(results: Results, study: Study, shown: Sequence[SweepOutcome]) -> Iterator[SweepOutcome]:
    """Each as a sweep of one point: older revisions, other sites, other configs, and points that have left a config."""
    seen = {point.point.series for sweep in shown for point in sweep.points}
    sweeps = {(sweep.config, sweep.name): sweep for sweep in (*study.replaced, *study.sweeps)}
    # Format 1 does not name a series' config.
    sweeps |= {("", sweep.name): sweep for sweep in study.sweeps}
    goals = {(*key, point.id): point.goal for key, sweep in sweeps.items() for point in sweep.points}
    for point_id in results.point_ids():
        for series in (series for series in results.all_series(point_id) if series not in seen):
            record = results.point_record(series) or _unknown(series)
            point = _as_measured(results, series, record)
            if (sweep := sweeps.get((record.config, record.sweep))) and sweep.points:
                goal = goals.get((record.config, record.sweep, point_id), sweep.points[0].goal)
                point = _as_planned(results, point, sweep, goal)
            yield SweepOutcome(point.sweep, [point])


def _unknown(series: str) -> PointRecord:
    """For runs whose point's record is damaged."""
    point_id, _, name = series.partition("/")
    return PointRecord(id=point_id, revision=name.partition(".")[0], sweep="", program="", params={}, revision_parts={})


def _as_measured(results: Results, series: str, record: PointRecord) -> PointOutcome:
    # Format 1 stored each pattern's number without the metric's name, so the pattern stands for that.
    old_runs = (run for run in results.records(series) if isinstance(run, Run) and run.is_format_1)
    patterns = dict.fromkeys(pattern for run in old_runs for pattern in run.matches)
    unnamed = tuple(WantedMetric(name=pattern, pattern=pattern) for pattern in patterns)
    goal = Goal(repeats=1, metrics=record.metrics or unnamed, rows=record.rows)
    # A search has screened most of its points, and no more.
    kinds = {run.kind for run in results.records(series) if isinstance(run, Run)}
    goal = goal.model_copy(update={"kind": "screen"}) if "screen" in kinds and "timed" not in kinds else goal
    point = StudyPoint(id=record.id, revision=record.revision, series=series, params=record.params, goal=goal)
    sweep = StudySweep(
        name=record.sweep, config=record.config, program=record.program, axes=list(record.params), varied=[], points=[]
    )
    return PointOutcome(results, sweep, point)


def _as_planned(results: Results, measured: PointOutcome, sweep: StudySweep, goal: Goal) -> PointOutcome:
    """With its sweep's present metrics, which may have been corrected, unless its runs lack them."""
    goal = goal.model_copy(update={"repeats": 1, "adaptive": None, "check": False, "kind": measured.point.goal.kind})
    planned = PointOutcome(
        results,
        sweep.model_copy(update={"axes": measured.sweep.axes}),
        measured.point.model_copy(update={"goal": goal}),
    )
    return planned if len(planned.timed) >= len(measured.timed) else measured
