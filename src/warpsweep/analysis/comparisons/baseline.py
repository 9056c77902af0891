"""Each point against its sweep's baseline, and the best of each group."""

from collections.abc import Collection
from dataclasses import dataclass

from warpsweep.analysis.comparisons.family import Comparison, compare_pairs, contrast_of
from warpsweep.analysis.dataset import MetricSeries, PointOutcome, SweepOutcome
from warpsweep.metrics.units import direction
from warpsweep.stats.contrast import Contrast, between

_DEVICE_AXES = ("gpu_type", "mig", "node", "gpu_index")


@dataclass(frozen=True)
class BaselineComparison(Comparison):
    """`contrast` is None for the baseline itself too."""

    point: PointOutcome
    series: MetricSeries
    baseline: PointOutcome
    reference: MetricSeries

    @property
    def is_baseline(self) -> bool:
        return self.series is self.reference

    @property
    def ratio(self) -> float | None:
        return 1.0 if self.is_baseline else self.contrast.ratio if self.contrast else None

    @property
    def stray_devices(self) -> tuple[str, str] | None:
        """Its GPU and its baseline's, where they differ though no axis asked for that."""
        own, other = self.point.params, self.baseline.params
        if self.series.device == self.reference.device or any(
            own.get(axis) != other.get(axis) for axis in _DEVICE_AXES
        ):
            return None
        if (own.get("gpus") == 0) != (other.get("gpus") == 0):
            return None
        if self.series.gpu_model != self.reference.gpu_model:
            return self.series.gpu_model or "no GPU", self.reference.gpu_model or "no GPU"
        return (f"driver {self.series.driver}", f"driver {self.reference.driver}") if self.series.gpu_model else None


@dataclass(frozen=True)
class Best:
    winner: BaselineComparison
    # Those that are not shown to be worse.
    ties: list[BaselineComparison]


def counterpart(series: MetricSeries, point: PointOutcome) -> MetricSeries | None:
    """On the same device if there is one; else the one with the most runs."""
    alike = (
        candidate
        for candidate in point.metric_series
        if (candidate.metric, candidate.unit) == (series.metric, series.unit)
    )
    return max(alike, key=lambda other: (other.device == series.device, len(other.values)), default=None)


def compare_with_baselines(sweep: SweepOutcome, metrics: Collection[str] | None = None) -> list[BaselineComparison]:
    """Each metric is a family of its own."""
    by_key = {point.key: point for point in sweep.points}
    families: dict[str, list[BaselineComparison]] = {}
    for point in sweep.points:
        if point.baseline_key is None or (baseline := by_key.get(point.baseline_key)) is None:
            continue
        for series in (series for series in point.metric_series if metrics is None or series.metric in metrics):
            if (reference := counterpart(series, baseline)) and reference.other_site == series.other_site:
                families.setdefault(series.metric, []).append(BaselineComparison(point, series, baseline, reference))
    return [comparison for family in families.values() for comparison in _compared(family, sweep.sweep.tolerance)]


def _compared(family: list[BaselineComparison], tolerance: float) -> list[BaselineComparison]:
    comparisons = iter(
        compare_pairs(
            [(comparison.series, comparison.reference) for comparison in family if not comparison.is_baseline],
            tolerance,
        )
    )
    return [
        comparison if comparison.is_baseline else BaselineComparison(**vars(comparison) | vars(next(comparisons)))
        for comparison in family
    ]


def groups_of(against_baseline: list[BaselineComparison], metric: str) -> list[list[BaselineComparison]]:
    groups: dict[int, list[BaselineComparison]] = {}
    for comparison in (comparison for comparison in against_baseline if comparison.series.metric == metric):
        groups.setdefault(id(comparison.reference), []).append(comparison)
    return [group for group in groups.values() if len(group) > 1]


def _against(one: BaselineComparison, other: BaselineComparison) -> Contrast | None:
    direct = contrast_of(one.series, other.series)
    if direct and not direct.is_paired and one.contrast and other.contrast:
        # Their own runs would show the drift between their jobs. Their ratios to the baseline do not.
        return between(one.contrast, other.contrast) if one.contrast.is_paired and other.contrast.is_paired else direct
    return direct


def unranked_ahead(group: list[BaselineComparison], leader: BaselineComparison) -> list[BaselineComparison]:
    """Those without a ratio, as with a value of zero, whose median is better than the leader's. The best first."""
    sign = 1 if direction(leader.series.better, leader.series.unit) == "higher" else -1
    ahead = (
        comparison
        for comparison in group
        if not comparison.ratio and sign * comparison.series.summary.median > sign * leader.series.summary.median
    )
    return sorted(ahead, key=lambda comparison: -sign * comparison.series.summary.median)


def best_of(group: list[BaselineComparison], tolerance: float) -> Best | None:
    """Of those that have a ratio: see `unranked_ahead`."""
    way = direction(group[0].series.better, group[0].series.unit)
    ranked = sorted(
        (comparison for comparison in group if comparison.ratio),
        key=lambda comparison: comparison.ratio or 0,
        reverse=way == "higher",
    )
    if way is None or len(ranked) < 2:
        return None
    winner, *rest = ranked
    by_series = {id(comparison.series): comparison for comparison in rest}
    comparisons = compare_pairs(
        [(comparison.series, winner.series) for comparison in rest],
        tolerance,
        lambda series, _: _against(by_series[id(series)], winner),
        # The data have chosen the winner, so every pair counts as a comparison.
        looks=len(ranked) / 2,
    )
    return Best(
        winner, [comparison for comparison, found in zip(rest, comparisons, strict=True) if found.verdict != "worse"]
    )
