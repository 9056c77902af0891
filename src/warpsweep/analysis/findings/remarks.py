"""What a reader should know about a sweep's runs: evidence, notes and warnings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from warpsweep.analysis.comparisons.baseline import BaselineComparison, counterpart
from warpsweep.analysis.dataset import PointOutcome, SweepOutcome
from warpsweep.analysis.dataset.manifests import recorded_values, unwatched
from warpsweep.analysis.dataset.rows import row_views
from warpsweep.analysis.disturbances import Disturbance, disturbances_in_values, disturbances_of
from warpsweep.analysis.findings.caveats import has_unchecked_number
from warpsweep.analysis.samples import Unsettled, unsettled
from warpsweep.analysis.traces import Traced
from warpsweep.metrics.formulas import ROW_PREFIX
from warpsweep.model.forks import is_named
from warpsweep.model.manifest import NO_WARM_UP
from warpsweep.model.measurement import TOTAL, WALL_TIME
from warpsweep.model.run import MEASURED_KINDS, SERVICE, Verdict

# How many times as long as a timed run a traced one may take.
_HEAVY_TRACING = 2


@dataclass(frozen=True)
class Remark:
    """Points with equal remarks are listed together, so a remark holds no measured values."""

    @property
    def kind(self) -> str:
        """`warning`, `note`, or the verdict of a label."""
        return "warning"


class Note(Remark):
    """It explains the results, and casts no doubt on them."""

    @property
    def kind(self) -> str:
        return "note"


@dataclass(frozen=True)
class ProgramNote(Note):
    text: str


@dataclass(frozen=True)
class SeveralJobs(Note):
    jobs: int


@dataclass(frozen=True)
class SeveralClients(Note):
    has_totals: bool


@dataclass(frozen=True)
class Forked(Note):
    modules: tuple[str, ...]


class FirstClientTraced(Note):
    pass


@dataclass(frozen=True)
class Unwatched(Note):
    """A change to what the text names would not make the point stale."""

    text: str


class UncheckedStoredRuns(Note):
    """Format 1 may hold part of a number, and the log that would show it is gone."""


class NotInterleaved(Note):
    """A point with a service takes its runs in a row."""


@dataclass(frozen=True)
class CheckedLabel(Remark):
    label: str
    verdict: Verdict
    detail: str

    @property
    def kind(self) -> str:
        return self.verdict


@dataclass(frozen=True)
class Disturbed(Remark):
    disturbance: Disturbance


@dataclass(frozen=True)
class MissingMetric(Remark):
    metric: str


@dataclass(frozen=True)
class OtherUnit(Remark):
    metric: str
    unit: str


@dataclass(frozen=True)
class DifferentCpus(Remark):
    cpus: tuple[str, ...]


@dataclass(frozen=True)
class DifferentSystems(Remark):
    """By name, the values of each system file, node-only file or variable on which the runs disagree."""

    differences: tuple[tuple[str, tuple[str, ...]], ...]


@dataclass(frozen=True)
class NoBaseline(Remark):
    point_count: int


@dataclass(frozen=True)
class OtherDeviceThanBaseline(Remark):
    device: str
    baseline_device: str


class OtherSiteThanBaseline(Remark):
    pass


@dataclass(frozen=True)
class FailedProfile(Remark):
    profiler: str
    reason: str


@dataclass(frozen=True)
class ProfilerNote(Remark):
    text: str


class HeavyTracing(Remark):
    pass


class DifferentNotes(Remark):
    pass


class SomeRunsFailed(Remark):
    pass


@dataclass(frozen=True)
class PrecisionNotReached(Remark):
    precision: float
    has_budget: bool


@dataclass(frozen=True)
class NotSettled(Remark):
    metric: str
    how: Unsettled


class RowLacksRuns(Remark):
    pass


@dataclass(frozen=True)
class NoBaselineRow(Remark):
    row_count: int


@dataclass(frozen=True)
class MissingAxis(Remark):
    """The config names it, in the belief that a run would give it."""

    name: str


def remarks_of(sweep: SweepOutcome) -> dict[Remark, list[PointOutcome]]:
    """Each remark with the points that have it. One about the whole sweep has none."""
    views = row_views(sweep)
    found: dict[Remark, list[PointOutcome]] = {remark: [] for remark in _on_the_sweep(sweep, views)}
    main = next(iter(sweep.key_metrics), WALL_TIME)
    by_id = {point.point.id: point for point in sweep.points}
    for point in sweep.points:
        baseline = by_id.get(point.point.baseline or "")
        remarks = [*(_on_devices(point, baseline, main) if baseline else ()), *_on_profiles(point)]
        remarks += _on_runs(point, sweep, main) if point.metric_series else ()
        remarks += (OtherUnit(series.metric, series.unit) for own in point.in_other_units.values() for series in own)
        for remark in dict.fromkeys(remarks):
            found.setdefault(remark, []).append(point)
    for view in views:
        for row in (row for row in view.points if row.metric_series):
            for remark in dict.fromkeys(_on_row(row, sweep.sweep.metric or next(iter(views[0].metrics), main))):
                found.setdefault(remark, []).append(row)
    return found


def _on_row(row: PointOutcome, main: str) -> Iterator[Remark]:
    yield from _on_samples(row)
    yield from map(Disturbed, disturbances_in_values(row, main))
    if row.lacks_runs:
        yield RowLacksRuns()


def _on_samples(point: PointOutcome) -> Iterator[Remark]:
    names = (
        (name for name, metric in point.metrics_of(point.timed[-1]).items() if metric.samples) if point.timed else ()
    )
    return (NotSettled(name, how) for name in names if (how := unsettled(point, name)))


def _on_the_sweep(sweep: SweepOutcome, views: Sequence[SweepOutcome]) -> Iterator[Remark]:
    metrics, described = {name for view in (sweep, *views) for name in view.metrics}, sweep.sweep
    if metrics and (main := described.metric) and not any(is_named(name, main) for name in metrics):
        yield MissingMetric(main)
    known = {None, *metrics, *sweep.axes, *sweep.row_columns, *(ROW_PREFIX + axis for axis in sweep.row_columns)}
    named = (described.x, *described.row_baseline, *described.scaling) if metrics else ()
    yield from (MissingAxis(name) for name in named if name and name not in known)
    for view in (view for view in views if view.sweep.baseline_axes):
        keys, with_results = {row.key for row in view.points}, {row.key[0] for row in view.points if row.metric_series}
        wanted = (row.baseline_key for row in view.points if row.metric_series)
        if count := sum(key is not None and key[0] in with_results and key not in keys for key in wanted):
            yield NoBaselineRow(count)
    runs = [run for point in sweep.points for run in point.timed]
    if (jobs := len({run.job for run in runs})) > 1:
        yield SeveralJobs(jobs)
    if len(cpus := {run.fingerprint.cpu for run in runs if run.fingerprint}) > 1:
        yield DifferentCpus(tuple(sorted(cpus)))
    recorded = recorded_values(point for point in sweep.points if point.metric_series)
    if differences := tuple((name, tuple(sorted(seen))) for name, seen in sorted(recorded.items()) if len(seen) > 1):
        yield DifferentSystems(differences)
    is_grid_with_baseline = sweep.sweep.baseline_axes and not sweep.searches
    if is_grid_with_baseline and (count := sum(point.point.baseline is None for point in sweep.points)):
        yield NoBaseline(count)


def _on_devices(point: PointOutcome, baseline: PointOutcome, main: str) -> Iterator[Remark]:
    for series in (series for series in point.metric_series if series.metric == main):
        reference = counterpart(series, baseline)
        if reference and reference.other_site != series.other_site:
            yield OtherSiteThanBaseline()
        elif reference and (devices := BaselineComparison(point, series, baseline, reference).stray_devices):
            yield OtherDeviceThanBaseline(*devices)


def _on_profiles(point: PointOutcome) -> Iterator[Remark]:
    yield from (FailedProfile(run.kind, run.reason) for run in point.failed_profiles)
    yield from (ProfilerNote(note) for run in point.profiles for note in run.notes)
    for run in point.traces:
        if (Traced(point, run).get("overhead") or 0) > _HEAVY_TRACING:
            yield HeavyTracing()
        if run.process.clients > 1:
            yield FirstClientTraced()


def _on_runs(point: PointOutcome, sweep: SweepOutcome, main: str) -> Iterator[Remark]:
    history = point.history
    runs = point.timed + history.good("check")
    all_evidence = [evidence for run in runs for evidence in run.evidence]
    # Screening goes without warm-ups by design. A search's answer rests on its finalists, which get theirs later.
    needs_none = point.point.goal.kind == "screen" or history.good("warmup")
    yield from (Unwatched(text) for text in unwatched(point) if not (needs_none and NO_WARM_UP in text))
    yield from [Forked(point.preloaded)] if point.preloaded else ()
    yield from map(ProgramNote, dict.fromkeys(note for run in runs for note in run.notes))
    yield from (CheckedLabel(evidence.label, evidence.verdict, evidence.detail) for evidence in all_evidence)
    yield from _on_samples(point)
    yield from map(Disturbed, disturbances_of(point, main))
    if any(evidence.label == SERVICE for evidence in all_evidence) and len(sweep.points) > 1:
        yield NotInterleaved()
    if any(map(has_unchecked_number, point.timed)):
        yield UncheckedStoredRuns()
    if len({frozenset(run.notes) for run in point.timed}) > 1:
        yield DifferentNotes()
    if any(run.process.clients > 1 for run in runs):
        yield SeveralClients(has_totals=any(name.endswith(TOTAL) for name in sweep.metrics))
    if point.status == "ok" and any(run.kind in MEASURED_KINDS and run.status != "ok" for run in history.runs):
        yield SomeRunsFailed()
    if (goal := point.point.goal.adaptive) and history.stops:
        reached = history.stops[-1].reached
        if reached is None or reached > goal.precision:
            yield PrecisionNotReached(goal.precision, has_budget=bool(goal.budget_s))
