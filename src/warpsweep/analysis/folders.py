"""Two results folders, point by point."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from warpsweep.analysis.baseline import counterpart
from warpsweep.analysis.comparisons import Comparison, compare_pairs
from warpsweep.analysis.disturbances import disturbances_of
from warpsweep.analysis.metrics import direction
from warpsweep.analysis.outcome import MetricSeries, PointOutcome, StudyOutcome
from warpsweep.model.machine import Fingerprint
from warpsweep.model.measurement import WALL_TIME
from warpsweep.stats.contrast import crosses_zero, unpaired

_FINGERPRINT = {
    "gpu_model": "GPU",
    "driver": "driver",
    "cuda": "CUDA",
    "cpu": "CPU",
    "cpus": "CPUs",
    "kernel": "kernel",
    "host": "host",
    "python": "Python",
    "warpsweep": "warpsweep",
    "git_commit": "commit",
    "git_dirty": "uncommitted changes",
}


@dataclass(frozen=True)
class Change(Comparison):
    point: PointOutcome
    before: MetricSeries
    after: MetricSeries

    @property
    def size(self) -> float:
        """On logarithms. Without a ratio, it is that of the medians, and endless where one is zero."""
        if self.contrast:
            return self.gap
        old, new = self.before.summary.median, self.after.summary.median
        if min(old, new) <= 0 <= max(old, new):
            return 0 if old == new else math.inf
        return abs(math.log(abs(new)) - math.log(abs(old)))

    @property
    def looks_better(self) -> bool:
        way = "higher" if self.after.summary.median > self.before.summary.median else "lower"
        return way == direction(self.after.better, self.after.unit)


@dataclass(frozen=True)
class Difference:
    what: str
    before: list[str]
    after: list[str]


@dataclass(frozen=True)
class FolderComparison:
    threshold: float
    shared: int
    changes: list[Change]
    # As they are now.
    broken: list[PointOutcome]
    fixed: list[PointOutcome]
    # Metrics that A has, and that B lacks or has in another unit.
    lost: list[tuple[PointOutcome, str]]
    # Points whose runs, on either side, show a disturbance.
    disturbed: list[PointOutcome]
    only_before: list[PointOutcome]
    only_after: list[PointOutcome]
    differences: list[Difference]

    @property
    def has_regressed(self) -> bool:
        return bool(self.broken or self.lost) or any(change.verdict == "worse" for change in self.changes)

    @property
    def undecided(self) -> list[Change]:
        """Unclear changes beyond the threshold, the worst first."""
        found = (
            change
            for change in self.changes
            if change.verdict == "unclear" and change.size > math.log1p(self.threshold)
        )
        return sorted(found, key=lambda change: (change.looks_better, -change.size))


def _points(study: StudyOutcome, metrics: Sequence[str]) -> dict[str, tuple[PointOutcome, list[str]]]:
    """By id, with the metrics to judge. A point that two sweeps have counts once."""
    found: dict[str, tuple[PointOutcome, list[str]]] = {}
    for sweep in study.sweeps:
        wanted = list(metrics) or sweep.key_metrics
        for point in sweep.points:
            first, earlier = found.get(point.point.id, (point, []))
            found[point.point.id] = (first, list(dict.fromkeys([*earlier, *wanted])))
    return found


def compare_studies(
    before: StudyOutcome, after: StudyOutcome, threshold: float, metrics: Sequence[str]
) -> FolderComparison:
    old, new = _points(before, metrics), _points(after, metrics)
    shared = [
        (old[key][0], point, list(dict.fromkeys([*wanted, *old[key][1]])) or [WALL_TIME])
        for key, (point, wanted) in new.items()
        if key in old
    ]
    good = [(then, now, wanted) for then, now, wanted in shared if then.status == now.status == "ok"]
    pairs = [
        (now, *pair) for then, now, wanted in good for metric in wanted if (pair := _series_pair(then, now, metric))
    ]
    return FolderComparison(
        threshold=threshold,
        shared=len(shared),
        changes=_compared(pairs, threshold),
        broken=[now for then, now, _ in shared if then.status == "ok" != now.status],
        fixed=[now for then, now, _ in shared if then.status != "ok" == now.status],
        lost=[
            (now, metric)
            for then, now, wanted in good
            for metric in wanted
            if any(series.metric == metric for series in then.metric_series) and not _series_pair(then, now, metric)
        ],
        disturbed=[
            now for then, now, wanted in good if disturbances_of(then, wanted[0]) or disturbances_of(now, wanted[0])
        ],
        only_before=[point for key, (point, _) in old.items() if key not in new],
        only_after=[point for key, (point, _) in new.items() if key not in old],
        differences=_differences([then for then, _, _ in good], [now for _, now, _ in good]),
    )


def _series_pair(then: PointOutcome, now: PointOutcome, metric: str) -> tuple[MetricSeries, MetricSeries] | None:
    after = max(
        (series for series in now.metric_series if series.metric == metric),
        key=lambda series: len(series.values),
        default=None,
    )
    before = counterpart(after, then) if after else None
    return (before, after) if before and after else None


def _compared(pairs: list[tuple[PointOutcome, MetricSeries, MetricSeries]], threshold: float) -> list[Change]:
    metric_series = [(after, before) for _, before, after in pairs]
    comparisons = compare_pairs(metric_series, threshold, lambda after, before: unpaired(after.values, before.values))
    changes = (Change(*pair, **vars(comparison)) for pair, comparison in zip(pairs, comparisons, strict=True))
    return [change if change.contrast else _without_a_ratio(change) for change in changes]


def _without_a_ratio(change: Change) -> Change:
    after = change.after
    way, better = crosses_zero(after.values, change.before.values), direction(after.better, after.unit)
    return replace(change, verdict="better" if way == better else "worse") if way and better else change


def _differences(before: list[PointOutcome], after: list[PointOutcome]) -> list[Difference]:
    old, new = _circumstances(before), _circumstances(after)
    return [
        Difference(what, sorted(old.get(what, ())), sorted(new.get(what, ())))
        for what in old | new
        if old.get(what) != new.get(what)
    ]


def _circumstances(points: list[PointOutcome]) -> dict[str, set[str]]:
    """What the runs ran on, and the parts of their revisions."""
    found: dict[str, set[str]] = {}
    nodes: list[Fingerprint] = [run.fingerprint for point in points for run in point.timed if run.fingerprint]
    for field, name in _FINGERPRINT.items():
        found[name] = {str(value) for node in nodes if (value := getattr(node, field)) not in (None, "")}
    for record in filter(None, (point.history.results.point_record(point.point.series) for point in points)):
        for name, part in record.revision_parts.items():
            found.setdefault(name, set()).add(part)
    return found
