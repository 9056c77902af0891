"""Two results folders, point by point."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from warpsweep.analysis.comparisons.family import Comparison, compare_pairs, unpaired_contrast
from warpsweep.analysis.comparisons.folder_differences import Difference, differences_between
from warpsweep.analysis.comparisons.folder_matching import Listed, listed_in, matched_pairs, unmatched
from warpsweep.analysis.dataset import MetricSeries, PointOutcome, StudyOutcome
from warpsweep.analysis.dataset.units import unit_of
from warpsweep.analysis.disturbances import disturbances_in_values, disturbances_of
from warpsweep.metrics.tables.cells import show_row
from warpsweep.metrics.units import direction
from warpsweep.model.forks import is_named, without_fork_prefix
from warpsweep.model.labels import Labels
from warpsweep.model.measurement import WALL_TIME
from warpsweep.model.study import Study, StudyPoint
from warpsweep.stats.contrast import Contrast, relative_difference

# A gate does not pass a result that looks this many times as bad, even where no test is sure of it.
_GROSS = 2


@dataclass(frozen=True)
class Change(Comparison):
    point: PointOutcome
    before: MetricSeries
    after: MetricSeries
    # Those of the point's sweep.
    labels: Labels

    @property
    def setting(self) -> str:
        return self.labels.as_typed(self.point.params, self.point.sweep.varied)

    @property
    def name(self) -> str:
        return f"{self.point.sweep.name} {self.setting}".strip()

    @property
    def size(self) -> float:
        """On logarithms. Without a ratio, it is that of the medians, and infinite where one is zero."""
        if self.contrast:
            return self.gap
        old, new = self.before.summary.median, self.after.summary.median
        if min(old, new) <= 0 <= max(old, new):
            return 0 if old == new else math.inf
        return abs(math.log(abs(new)) - math.log(abs(old)))

    @property
    def is_regression(self) -> bool:
        """Where no way is better, any sure change is one."""
        return self.differs and self.verdict != "better"

    @property
    def is_tested(self) -> bool:
        return self.test is not None and self.test.contrast.error is not None

    @property
    def looks_better(self) -> bool:
        way = "higher" if self.after.summary.median > self.before.summary.median else "lower"
        return way == direction(self.after.better, self.after.unit)


@dataclass(frozen=True)
class FolderComparison:
    threshold: float
    shared: int
    changes: list[Change]
    # As they are now.
    broken: list[PointOutcome]
    fixed: list[PointOutcome]
    # Metrics and rows that A has, and that B lacks or has in a unit that cannot be compared.
    lost: list[tuple[PointOutcome, str]]
    # Points whose runs, on either side, show a disturbance.
    disturbed: list[PointOutcome]
    only_before: list[PointOutcome]
    only_after: list[PointOutcome]
    differences: list[Difference]

    @property
    def has_regressed(self) -> bool:
        return bool(self.broken or self.lost) or any(change.is_regression for change in self.changes)

    @property
    def undecided(self) -> list[Change]:
        """Unclear changes beyond the threshold, the worst first."""
        found = (
            change
            for change in self.changes
            if change.verdict == "unclear" and change.size > math.log1p(self.threshold)
        )
        return sorted(found, key=lambda change: (change.looks_better, -change.size))

    @property
    def grossly_undecided(self) -> list[Change]:
        limit = math.log(_GROSS) - 1e-9
        return [change for change in self.undecided if not change.looks_better and change.size >= limit]


def with_takes_of(after: Study, before: Study) -> Study:
    """`before`, with the `skip` and `take` of `after`: another summary of the same samples is no change."""
    takes = {
        (sweep.name, point.id, metric.name): {"skip": metric.skip, "take": metric.take}
        for sweep in after.sweeps
        for point in sweep.points
        for metric in point.goal.metrics
    }

    def retaken(sweep: str, point: StudyPoint) -> StudyPoint:
        own = point.goal.metrics
        metrics = tuple(metric.model_copy(update=takes.get((sweep, point.id, metric.name))) for metric in own)
        if metrics == own:
            return point
        return point.model_copy(update={"goal": point.goal.model_copy(update={"metrics": metrics})})

    sweeps = [
        sweep.model_copy(update={"points": [retaken(sweep.name, point) for point in sweep.points]})
        for sweep in before.sweeps
    ]
    return before.model_copy(update={"sweeps": sweeps})


def _lost_tables(
    old: Sequence[Listed], measured: Sequence[tuple[Listed, Listed]], metrics: Sequence[str]
) -> list[tuple[PointOutcome, str]]:
    """A point that has no row left of a table has lost its metric."""
    wanted: dict[tuple[str, str], set[str]] = {}
    for row in (listed.point for listed in old if listed.point.key[1]):
        names = metrics or [row.sweep.metric or ""]
        wanted.setdefault((row.sweep.name, row.point.id), set()).update(name for name in names if _has(row, name))
    return [
        (now.point, metric)
        for then, now in measured
        if not now.point.key[1]
        for metric in sorted(wanted.get((then.point.sweep.name, then.point.point.id), ()))
        if not any(series.metric == metric for own in now.point.row_series.values() for series in own)
    ]


def _lost_rows(measured: Sequence[tuple[Listed, Listed]], metrics: Sequence[str]) -> list[tuple[PointOutcome, str]]:
    """As when the largest size runs out of memory. Where there is also a new row, one may only have a new name."""
    lost = []
    for then, now in ((then.point, now.point) for then, now in measured if not now.point.key[1]):
        if then.key == now.key and now.row_series and now.row_series.keys() < then.row_series.keys():
            gone = (row for row in then.row_series if row not in now.row_series)
            judged = (row for row in gone if not metrics or any(own.metric in metrics for own in then.row_series[row]))
            lost += [(now, f"the row {show_row(then.row_labels[row])}") for row in islice(judged, 1)]
    return lost


def compare_studies(
    before: StudyOutcome, after: StudyOutcome, threshold: float, metrics: Sequence[str]
) -> FolderComparison:
    old, new = listed_in(before), listed_in(after)
    matched = matched_pairs(old, new)
    shared = [(then.point, now.point) for then, now in matched if not now.point.key[1]]
    measured = [(then, now) for then, now in matched if then.point.all_series and now.point.all_series]
    changes: dict[object, Change] = {}
    lost, disturbed = _lost_tables(old, measured, metrics) + _lost_rows(measured, metrics), []
    for then, now in measured:
        asked = [_as_named_in(then.point, metric) for metric in metrics]
        wanted = list(asked or dict.fromkeys([*now.sweep.judged_metrics, *then.sweep.judged_metrics])) or [WALL_TIME]
        for metric in wanted:
            if _differs_in_imports(then.point, now.point, metric):
                # Where it is what was asked for, the gate must not pass for want of a comparison.
                lost += [(now.point, metric)] * (metric in (asked or wanted[:1]))
                continue
            own = _changes(then.point, now.point, metric, now.sweep.labels)
            for change in own:
                # Runs that two sweeps share count once.
                sides = [(tuple(series.values), series.better) for series in (change.before, change.after)]
                changes.setdefault((now.point.point.series, now.point.key, metric, *sides), change)
            is_required = metric in (asked or then.sweep.key_metrics) or _has(now.point, metric)
            series_count = max(1, sum(series.metric == metric for series in now.point.all_series))
            if len(own) < series_count and is_required and _has(then.point, metric):
                lost.append((now.point, metric))
        # What disturbs a whole run is told of its point, and not again of each row.
        signs_of = disturbances_in_values if now.point.key[1] else disturbances_of
        if any(sign for side in (then, now) for sign in signs_of(side.point, wanted[0])):
            disturbed.append(now.point)
    return FolderComparison(
        threshold=threshold,
        shared=len(shared),
        changes=_judged(list(changes.values()), threshold),
        broken=[now for then, now in shared if then.status == "ok" != now.status],
        fixed=[now for then, now in shared if then.status != "ok" == now.status],
        lost=lost,
        disturbed=disturbed,
        only_before=unmatched(old, [then for then, _ in matched]),
        only_after=unmatched(new, [now for _, now in matched]),
        differences=differences_between([then.point for then, _ in measured], [now.point for _, now in measured]),
    )


def _differs_in_imports(then: PointOutcome, now: PointOutcome, metric: str) -> bool:
    ways = {(frozenset(point.preloaded), point.fork_prefix) for point in (then, now)}
    name = without_fork_prefix(metric)
    return len(ways) > 1 and any(point.point.goal.includes_imports(name) for point in (then, now))


def _as_named_in(point: PointOutcome, metric: str) -> str:
    marked = (series.metric for series in point.all_series if is_named(series.metric, metric))
    return metric if _has(point, metric) else next(marked, metric)


def _has(point: PointOutcome, metric: str) -> bool:
    return any(series.metric == metric for series in point.all_series)


def _changes(then: PointOutcome, now: PointOutcome, metric: str, labels: Labels) -> list[Change]:
    """One for each GPU model and driver that B ran on, against A's runs on the same if there are any."""
    changes = []
    for after in (series for series in now.all_series if series.metric == metric):
        pairs = (_in_one_unit(then, before, now, after) for before in then.all_series if before.metric == metric)
        alike = [Change(now, *pair, labels) for pair in pairs if pair]
        alike.sort(key=lambda change: (change.before.device == change.after.device, len(change.before.values)))
        changes += alike[-1:]
    return changes


def _in_one_unit(
    then: PointOutcome, before: MetricSeries, now: PointOutcome, after: MetricSeries
) -> tuple[MetricSeries, MetricSeries] | None:
    """A metric without a unit is in the one that its program printed: 900ms must not pass for more than 2.7s."""
    old, new = unit_of(then, before), unit_of(now, after)
    if before.unit == after.unit and (old == new or not (old and new)):
        return before, after
    converted = replace(before, unit=old).in_unit(new)
    return (converted, replace(after, unit=new)) if converted else None


def _judged(changes: Sequence[Change], threshold: float) -> list[Change]:
    def contrast(after: MetricSeries, before: MetricSeries) -> Contrast:
        resolutions = after.resolution, before.resolution
        return unpaired_contrast(after, before) or relative_difference(after.values, before.values, resolutions)

    comparisons = compare_pairs([(change.after, change.before) for change in changes], threshold, contrast)
    judged = (replace(change, **vars(comparison)) for change, comparison in zip(changes, comparisons, strict=True))
    return [
        change
        if min(*change.before.values, *change.after.values) > 0
        else replace(change, contrast=None, interval=None)
        for change in judged
    ]
