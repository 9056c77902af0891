"""Makes the dataset from a results folder."""

from collections.abc import Mapping
from dataclasses import replace

from warpsweep.analysis.dataset.points import PointOutcome
from warpsweep.analysis.dataset.shifts import mark_shifts
from warpsweep.analysis.dataset.sweeps import StudyOutcome, SweepOutcome
from warpsweep.analysis.dataset.units import spread_varying_units, unify_units
from warpsweep.model.forks import fork_prefixes
from warpsweep.model.labels import Labels, notations_of
from warpsweep.model.study import Study, StudySweep
from warpsweep.store.folder import Results
from warpsweep.store.measurements.observations import RowKey
from warpsweep.tuning.agreement import agreement_in
from warpsweep.tuning.search import SearchState
from warpsweep.tuning.states import states_of

_Prefixes = Mapping[frozenset[str], str]


def read_outcome(
    results: Results, study: Study, *, shows_earlier_series: bool = True, prefixes: _Prefixes | None = None
) -> StudyOutcome:
    """Without `shows_earlier_series`, each point has what its latest attempt gave, and nothing else.

    `prefixes` gives each preload's metric prefix, such as `forked2_`. By default, each sweep numbers its own preloads.
    """
    study = results.with_proposals(study)
    sweeps = [_read_sweep(results, sweep, prefixes) for sweep in study.sweeps]
    points = [point for sweep in sweeps for point in sweep.points]
    spread_varying_units(points)
    mark_shifts(points)
    return StudyOutcome(study, list(map(with_earlier_series, sweeps)) if shows_earlier_series else sweeps)


def _read_sweep(results: Results, sweep: StudySweep, prefixes: _Prefixes | None = None) -> SweepOutcome:
    searches = states_of(results, sweep)
    shown = [point for search in searches for point in search.shown_points()] if searches else sweep.points
    points = [PointOutcome(results, sweep, point) for point in shown]
    notation = Labels(size_axes=sweep.size_axes, notations=notations_of(point.params for point in shown))
    for outcome in points:
        outcome.notation = notation
    _mark_forks(points, prefixes)
    unify_units(points)
    objections, problem_axes = _agreement(sweep, points, searches) if sweep.agreements else ({}, {})
    for point in (point for point in points if objections.get(point.point.id)):
        point.reject(objections[point.point.id])
    if sweep.commits:
        return SweepOutcome(sweep, points, bisections=searches, problem_axes=problem_axes)
    return SweepOutcome(sweep, points, searches, problem_axes=problem_axes)


def _mark_forks(points: list[PointOutcome], prefixes: _Prefixes | None = None) -> None:
    """It renames metrics, so it comes before all that reads them."""
    if prefixes is None:
        prefixes = fork_prefixes(frozenset(point.preloaded) for point in points if point.timed)
    for point in points:
        point.set_fork_prefix(prefixes.get(frozenset(point.preloaded), ""))


def with_earlier_series(sweep: SweepOutcome) -> SweepOutcome:
    """As the tables show it: a point's earlier good runs stay until its latest attempt has better ones."""
    if (tuning := sweep.sweep.tuning) and any(search.earlier for search in tuning.searches):
        tuning = tuning.model_copy(update={"searches": [search.earlier or search for search in tuning.searches]})
        return _read_sweep(sweep.searches[0].results, sweep.sweep.model_copy(update={"tuning": tuning}))
    points = list(map(_latest_or_earlier, sweep.points))
    if points == sweep.points:
        return sweep
    shown = replace(sweep, points=points)
    _mark_forks(points)
    unify_units(points)
    mark_shifts([point for point in points if point.newer and not point.shift])
    return shown


def _latest_or_earlier(latest: PointOutcome) -> PointOutcome:
    point, results = latest.point, latest.history.results
    if latest.newer or (series := point.earlier_series) is None or latest.status in ("ok", "invalid"):
        return latest
    record = results.point_record(series)
    update = {"series": series, "revision": record.revision if record else point.revision, "skip_reason": None}
    earlier = PointOutcome(results, latest.sweep, point.model_copy(update=update), newer=latest)
    earlier.notation = latest.notation
    return earlier if earlier.status == "ok" or len(earlier.timed) > len(latest.timed) else latest


def _agreement(
    sweep: StudySweep, points: list[PointOutcome], searches: list[SearchState]
) -> tuple[dict[str, str], dict[str, str]]:
    """By id, why a point's answer is wrong, and the sweep's `problem_axes`."""
    if searches:
        return {key: search.objection_to(trial) for search in searches for key, trial in search.trials.items()}, {}
    values: dict[tuple[str, RowKey], dict[str, list[float]]] = {}
    for point in points:
        for row, metric_series in [(frozenset(), point.metric_series), *point.row_series.items()]:
            for series in (series for series in metric_series if series.metric in sweep.agreements):
                values.setdefault((series.metric, row), {}).setdefault(point.point.id, []).extend(series.values)
    objections: dict[str, str] = {}
    problem_axes: dict[str, str] = {}
    for (metric, _), own in values.items():
        found = agreement_in(sweep, metric, own)
        objections |= found.objections
        problem_axes |= dict.fromkeys(found.problem_axes, metric)
    return objections, problem_axes
