"""Each point over its revisions, in a results folder that is run again and again."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime

from warpsweep.analysis.changes.sequences import Change, changes_in, has_ratios
from warpsweep.analysis.dataset import MetricSeries, PointOutcome, SweepOutcome, read_outcome
from warpsweep.analysis.dataset.rows import row_views
from warpsweep.model.commits import COMMIT
from warpsweep.model.forks import is_named, without_fork_prefix
from warpsweep.model.machine import Fingerprint
from warpsweep.model.manifest import Manifest
from warpsweep.model.point import PointRecord
from warpsweep.model.run import Run
from warpsweep.model.study import Study, StudyPoint, StudySweep, show_value
from warpsweep.provenance.comparison import differences
from warpsweep.store.folder import Results
from warpsweep.units import as_text

# As for `compare`, whose two sides are not interleaved either.
DEFAULT_THRESHOLD = 0.05
MOST_REVISIONS = 365
_MACHINE = {"gpu_model": "GPU", "driver": "driver", "cuda": "CUDA", "cpu": "CPU", "kernel": "kernel", "host": "host"}


@dataclass(frozen=True)
class Revision:
    point: PointOutcome
    series: MetricSeries
    runs: list[Run]

    @property
    def started(self) -> datetime:
        return min(run.started for run in self.runs)

    @property
    def machine(self) -> Fingerprint | None:
        return self.runs[0].fingerprint

    @property
    def commit(self) -> str:
        """That of the sweep's `git`, or else that of the study's folder, with a + for uncommitted changes."""
        if self.point.sweep.commits:
            return show_value(COMMIT, self.point.params[COMMIT])
        machine = self.machine
        return show_value(COMMIT, machine.git_commit or "") + "+" * bool(machine.git_dirty) if machine else ""


@dataclass(frozen=True)
class RevisionChange:
    change: Change
    # The last revision that is surely at the old level, the likeliest first at the new one, and the first sure one.
    after: Revision
    at: Revision
    until: Revision
    # Between `after` and `until`, such as "driver (550.54, then 570.86)".
    differences: list[str]


@dataclass(frozen=True)
class RevisionLine:
    """One metric of one point, the oldest revision first."""

    label: str
    revisions: list[Revision]
    # None where the runs are too few to tell.
    changes: list[RevisionChange] | None

    @property
    def series(self) -> MetricSeries:
        return self.revisions[-1].series


def revision_lines(
    sweep: SweepOutcome, metrics: Collection[str] = (), threshold: float = DEFAULT_THRESHOLD
) -> list[RevisionLine]:
    """For the points with several revisions. Without `metrics`, of the sweep's main metric."""
    if not sweep.points:
        return []
    by_point = _outcomes(sweep)
    lines = []
    for metric in metrics or _main_metric(sweep.sweep, [point for points in by_point for point in points]):
        sequences = [revisions for points in by_point if len(revisions := _revisions(points, metric)) > 1]
        for revisions in sequences:
            sequence = [revision.series for revision in revisions]
            found = changes_in(sequence, threshold, threshold, len(sequences), in_rounds=False)
            changes = None if found is None else [_explained(change, revisions) for change in found]
            lines.append(RevisionLine(revisions[-1].point.label, revisions, changes))
    return lines


def _main_metric(sweep: StudySweep, points: list[PointOutcome]) -> list[str]:
    if any(is_named(series.metric, sweep.metric) for point in points for series in point.metric_series):
        return [sweep.metric or ""]
    runs = [run for point in points for run in point.timed]
    return [max(runs, key=lambda run: run.started).first_own_metric] if runs else []


def _outcomes(today: SweepOutcome) -> list[list[PointOutcome]]:
    """For each point, or row of a point, an outcome for each stored series."""
    results, sweep = today.points[0].history.results, today.sweep
    stored = {point.id: own for point, own in _stored_series(results, sweep) if len(own) > 1}
    owner = {point.series: point_id for point_id, own in stored.items() for point in own}
    # An outcome has each point once, so the n-th series of all points are read as one sweep.
    generations = [
        sweep.model_copy(
            update={"tuning": None, "points": [own[number] for own in stored.values() if number < len(own)]}
        )
        for number in range(max(map(len, stored.values()), default=0))
    ]
    study = Study(under_slurm=False, configs={}, selected=[], sweeps=generations)
    # A preload keeps the number that it has in the rest of the report.
    prefixes = {frozenset(point.preloaded): point.fork_prefix for point in today.points if point.timed}
    outcomes = read_outcome(results, study, prefixes=prefixes).sweeps
    found: dict[object, list[PointOutcome]] = {}
    views = (view for outcome in outcomes for view in (outcome, *row_views(outcome)))
    for point in (point for view in views for point in view.points if point.metric_series):
        found.setdefault((owner[point.point.series], point.key[1]), []).append(point)
    return list(found.values())


def _stored_series(results: Results, sweep: StudySweep) -> Iterator[tuple[StudyPoint, list[StudyPoint]]]:
    """Where `git` names one commit, such as a branch's tip, the same point at earlier commits counts too."""
    follows_a_ref = sweep.commits is not None and len(sweep.commits.listed) == 1
    by_setting: dict[object, list[str]] = {}
    for series in (
        (series for id_ in results.point_ids() for series in results.all_series(id_)) if follows_a_ref else ()
    ):
        if (record := results.point_record(series)) and (record.config, record.sweep) == (sweep.config, sweep.name):
            by_setting.setdefault(_setting(record), []).append(series)
    for point in sweep.points:
        record = results.point_record(point.series) if follows_a_ref else None
        names = [*(by_setting.get(_setting(record), ()) if record else ()), *results.all_series(point.id)]
        if len(names) > 1:
            records = ((series, results.point_record(series)) for series in dict.fromkeys(names))
            yield point, [_as_stored(point, series, record) for series, record in records if record]


def _setting(record: PointRecord) -> object:
    others = frozenset((axis, as_text(value)) for axis, value in record.params.items() if axis != COMMIT)
    return record.program, COMMIT in record.params, others


def _as_stored(point: StudyPoint, series: str, record: PointRecord) -> StudyPoint:
    params = point.params | ({COMMIT: record.params[COMMIT]} if record.id != point.id else {})
    return StudyPoint(id=record.id, revision=record.revision, series=series, params=params, goal=point.goal)


def _revisions(points: list[PointOutcome], metric: str) -> list[Revision]:
    """A series that was measured on two drivers gives two. Only those that compare with the latest are kept."""
    found = [
        Revision(point, series, runs)
        for point in points
        for series in point.metric_series
        if is_named(series.metric, metric) and has_ratios(series)
        if (runs := [run for run in point.timed if _device(run) == series.device])
    ]
    found.sort(key=lambda revision: revision.started)
    if any(point.point.goal.includes_imports(without_fork_prefix(metric)) for point in points):
        found = [revision for revision in found if set(revision.point.preloaded) == set(found[-1].point.preloaded)]
    return [revision for revision in found if revision.series.unit == found[-1].series.unit][-MOST_REVISIONS:]


def _device(run: Run) -> tuple[str, str]:
    return (run.fingerprint.gpu_model, run.fingerprint.driver or "") if run.fingerprint else ("", "")


def _explained(change: Change, revisions: list[Revision]) -> RevisionChange:
    after, until = revisions[change.step.earliest - 1], revisions[change.step.latest]
    return RevisionChange(change, after, revisions[change.step.at], until, _differences(after, until))


def _differences(old: Revision, new: Revision) -> list[str]:
    pairs = {"commit": (old.commit, new.commit)}
    pairs |= {name: (getattr(old.machine, key, ""), getattr(new.machine, key, "")) for key, name in _MACHINE.items()}
    found = [f"{name} ({a or 'none'}, then {b or 'none'})" for name, (a, b) in pairs.items() if a != b]
    before, now = _revision_parts(old), _revision_parts(new)
    parts = sorted(
        name.removeprefix("file ") for name in before.keys() | now.keys() if before.get(name) != now.get(name)
    )
    used = differences(_manifests(old), _manifests(new))
    # Packages and variables come before files, of which there may be many.
    return list(dict.fromkeys([*found, *sorted(used, key=lambda text: ", then " not in text), *parts]))


def _revision_parts(revision: Revision) -> dict[str, str]:
    record = revision.point.history.results.point_record(revision.point.point.series)
    return record.revision_parts if record else {}


def _manifests(revision: Revision) -> list[Manifest]:
    ids = dict.fromkeys(name for run in revision.runs for name in run.manifests)
    return list(filter(None, map(revision.point.history.results.manifest, ids)))
