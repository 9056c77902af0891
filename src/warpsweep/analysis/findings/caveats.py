"""What a reader must know about the numbers behind a sweep's findings. These are never cut for lack of room."""

import math
from collections import Counter
from dataclasses import dataclass

from warpsweep.analysis.dataset import MetricSeries, PointOutcome
from warpsweep.analysis.dataset.machines import machine_values
from warpsweep.analysis.findings.facts import Facts, name_in_sweep
from warpsweep.analysis.findings.finding import Finding, Setting
from warpsweep.model.measurement import WALL_TIME, Measurement, PatternMatch
from warpsweep.model.run import Run, Status
from warpsweep.provenance.comparison import differences

_WORTH_SAVING_S = 20


@dataclass(frozen=True)
class Caveat(Finding):
    pass


@dataclass(frozen=True)
class EarlierRuns(Caveat):
    """These points show an earlier series, since their latest attempt has no complete result."""

    settings: tuple[Setting, ...]
    latest: tuple[Status, ...]


@dataclass(frozen=True)
class UnseenChange(Caveat):
    """These points' later runs surely differ from their earlier ones. The other fields are the first point's."""

    settings: tuple[Setting, ...]
    before: MetricSeries
    after: MetricSeries
    # In the two sides' manifests and fingerprints.
    differences: tuple[str, ...]


@dataclass(frozen=True)
class AgreementNotChecked(Caveat):
    """Without a baseline, these axes were taken to choose the problem."""

    metrics: tuple[str, ...]
    axes: tuple[str, ...]


@dataclass(frozen=True)
class LastMatchUsed(Caveat):
    """A pattern matched several different values. `used` is the first such run's, at `setting`."""

    metrics: tuple[str, ...]
    setting: Setting
    used: Measurement


@dataclass(frozen=True)
class NotComparable(Caveat):
    """These points give the main metric in `other_units`, which were not converted to the `unit` of the rest."""

    metric: str
    settings: tuple[Setting, ...]
    other_units: tuple[str, ...]
    unit: str


@dataclass(frozen=True)
class CorrectedRuns(Caveat):
    """Runs of format 1 that held part of a number, or one in another unit. The other fields are the first one's."""

    run_count: int
    setting: Setting
    stored: float
    corrected: Measurement


@dataclass(frozen=True)
class UntimedRecords(Caveat):
    """Records of traces that have no usable times."""

    record_count: int
    settings: tuple[Setting, ...]
    hides_gpu_work: bool


@dataclass(frozen=True)
class ImportsLeftOut(Caveat):
    """The runs are forks, and the main metric would have had their imports in it."""

    metric: str
    modules: tuple[str, ...]


@dataclass(frozen=True)
class ForksBesideFresh(Caveat):
    forked: tuple[Setting, ...]


@dataclass(frozen=True)
class PreloadsDiffer(Caveat):
    # For each list of modules, in the order of the numbers in the metrics' names.
    preloads: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class MostlyImports(Caveat):
    """`share` is of the timed runs' wall time, estimated from the files that the warm-ups opened."""

    share: float
    total_s: float
    packages: tuple[str, ...]


def caveats_of(facts: Facts) -> list[Finding]:
    return [
        *_unseen_changes(facts),
        *_other_units(facts.views[0]),
        *_earlier_runs(facts),
        *_unchecked_agreement(facts),
        *_forks(facts),
        *_imports(facts),
        *_corrected_runs(facts),
        *_last_matches(facts),
        *_untimed_records(facts),
    ]


def _unseen_changes(facts: Facts) -> list[Caveat]:
    shifted = [(point, point.shift) for point in facts.sweep.points if point.shift]
    if not shifted:
        return []
    shifted.sort(key=lambda pair: pair[1].is_of_wall_time_alone)
    first, shift = shifted[0]
    sides = [[run for run in first.timed if run.invocation in side.invocations] for side in (shift.before, shift.after)]
    ids = ({name for run in runs for name in run.manifests} for runs in sides)
    old_manifests, new_manifests = (filter(None, map(first.history.results.manifest, names)) for names in ids)
    old, new = map(machine_values, sides)
    of_machines = (
        f"{name} ({' or '.join(sorted(old[name]))}, then {' or '.join(sorted(new[name]))})"
        for name in old
        if old[name] and new[name] and old[name] != new[name]
    )
    settings = tuple(name_in_sweep(point) for point, _ in shifted)
    return [
        UnseenChange(settings, shift.before, shift.after, (*differences(old_manifests, new_manifests), *of_machines))
    ]


def _other_units(facts: Facts) -> list[Caveat]:
    found = [
        (name_in_sweep(point), series.unit)
        for point in facts.sweep.points
        for series in point.in_other_units.get(point.key[1], ())
        if series.metric == facts.main
    ]
    if not found:
        return []
    settings, units = (tuple(dict.fromkeys(own)) for own in zip(*found, strict=True))
    return [NotComparable(facts.main, settings, units, facts.sweep.metrics[facts.main])]


def _earlier_runs(facts: Facts) -> list[Caveat]:
    latest = [point.newer for point in facts.sweep.points if point.newer]
    settings = tuple(name_in_sweep(point) for point in latest)
    return [EarlierRuns(settings, tuple(dict.fromkeys(point.status for point in latest)))] if latest else []


def _unchecked_agreement(facts: Facts) -> list[Caveat]:
    axes = facts.sweep.problem_axes
    return [AgreementNotChecked(tuple(dict.fromkeys(axes.values())), tuple(axes))] if axes else []


def _forks(facts: Facts) -> list[Caveat]:
    forked = [point for point in facts.sweep.points if point.preloaded and point.metric_series]
    preloads = {point.fork_prefix: point.preloaded for point in facts.sweep.points if point.fork_prefix}
    if len(preloads) > 1:
        return [PreloadsDiffer(tuple(preloads.values()))]
    if forked and preloads:
        return [ForksBesideFresh(tuple(map(facts.setting, forked)))]
    main = facts.views[0].main
    return [ImportsLeftOut(main, forked[0].preloaded)] if forked and forked[0].point.goal.includes_imports(main) else []


def _imports(facts: Facts) -> list[Caveat]:
    imports_s, total_s, packages = 0.0, 0.0, Counter[tuple[str, ...]]()
    for point in facts.sweep.points:
        walls = [wall.value for run in point.timed if (wall := run.metrics.get(WALL_TIME))]
        total_s += sum(walls)
        watched = next((run for run in point.history.good("warmup") if run.process.imports), None)
        if watched and (imports := watched.process.imports):
            # A warm-up's imports may be slowed by a cold cache, so what counts is the time of the rest.
            rest_s = max(0, watched.metrics[WALL_TIME].value - imports.seconds)
            imports_s += sum(min(imports.seconds, max(0, wall - rest_s)) for wall in walls)
            packages[imports.packages] += 1
    if imports_s < max(total_s / 2, _WORTH_SAVING_S):
        return []
    return [MostlyImports(imports_s / total_s, total_s, packages.most_common(1)[0][0])]


def _last_matches(facts: Facts) -> list[Caveat]:
    found: dict[str, tuple[PointOutcome, Run]] = {}
    for point in (point for point in facts.sweep.points if point.metric_series):
        for metric in (
            metric for metric in point.point.goal.metrics if metric.is_last_match and metric.name not in found
        ):
            for run in point.timed:
                if any(match.has_other_values for match in _matches(run, metric.pattern)):
                    found.setdefault(metric.name, (point, run))
    if not found:
        return []
    names = sorted(found, key=lambda name: name != facts.main)
    point, run = found[names[0]]
    return [LastMatchUsed(tuple(names), facts.setting(point), run.metrics[names[0]])]


def _corrected_runs(facts: Facts) -> list[Caveat]:
    found = [
        (point, correction)
        for point in facts.sweep.points
        if point.metric_series
        for run, stored in _with_stored(point)
        if (correction := _correction(point, run, stored))
    ]
    if not found:
        return []
    point, correction = found[0]
    return [CorrectedRuns(len(found), facts.setting(point), *correction)]


def _with_stored(point: PointOutcome) -> list[tuple[Run, Run]]:
    """Each timed run of format 1, as it is read and as it is stored."""
    runs = {run.name: run for run in point.timed if run.is_format_1}
    records = point.history.results.records(point.history.series) if runs else []
    return [(runs[record.name], record) for record in records if isinstance(record, Run) and record.name in runs]


def _correction(point: PointOutcome, run: Run, stored: Run) -> tuple[float, Measurement] | None:
    for metric in point.point.goal.metrics:
        old = next(iter(_matches(stored, metric.pattern)), None) if metric.pattern else stored.metrics.get(metric.name)
        if old and (new := run.metrics.get(metric.name)) and not math.isclose(old.value, new.value):
            return old.value, new
    return None


def has_unchecked_number(run: Run) -> bool:
    """Whether a number of format 1 could not be read again, since its log is gone."""
    matches = (match for pattern in run.matches for match in _matches(run, pattern))
    return run.is_format_1 and any(match.resolution is None for match in matches)


def _matches(run: Run, pattern: str | None) -> list[PatternMatch]:
    return [match for match in run.matches.get(pattern or "", ()) if isinstance(match, PatternMatch)]


def _untimed_records(facts: Facts) -> list[Caveat]:
    if not (traces := [trace for trace in facts.traces if trace.untimed_records]):
        return []
    return [
        UntimedRecords(
            sum(trace.untimed_records for trace in traces),
            tuple(facts.setting(trace.point) for trace in traces),
            any(trace.lacks_gpu_work for trace in traces),
        )
    ]
