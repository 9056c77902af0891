"""What a reader must know about the numbers behind a sweep's findings. These are never cut for lack of room."""

import math
from dataclasses import dataclass

from warpsweep.analysis.findings.facts import Facts
from warpsweep.analysis.findings.finding import Finding, Setting
from warpsweep.analysis.outcome import PointOutcome
from warpsweep.model.measurement import Measurement, PatternMatch
from warpsweep.model.run import Run, Status


@dataclass(frozen=True)
class Caveat(Finding):
    pass


@dataclass(frozen=True)
class EarlierRuns(Caveat):
    """These points show an earlier series, since their latest attempt has no complete result."""

    labels: tuple[str, ...]
    latest: tuple[Status, ...]


@dataclass(frozen=True)
class LastMatchUsed(Caveat):
    """A pattern matched several different values. `used` is the first such run's, at `setting`."""

    metrics: tuple[str, ...]
    setting: Setting
    used: Measurement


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


def caveats_of(facts: Facts) -> list[Finding]:
    return [*_earlier_runs(facts), *_corrected_runs(facts), *_last_matches(facts), *_untimed_records(facts)]


def _earlier_runs(facts: Facts) -> list[Caveat]:
    latest = [point.newer for point in facts.sweep.points if point.newer]
    labels = tuple(point.label or point.sweep.name for point in latest)
    return [EarlierRuns(labels, tuple(dict.fromkeys(point.status for point in latest)))] if latest else []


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
