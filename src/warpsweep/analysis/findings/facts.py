"""All that is worked out from a sweep's runs, once for the findings, the tables and the plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from warpsweep.analysis.baseline import BaselineComparison, compare_with_baselines
from warpsweep.analysis.findings.finding import Setting
from warpsweep.analysis.fleet import Fleet, fleet_of
from warpsweep.analysis.outcome import MetricSeries, PointOutcome, SweepOutcome
from warpsweep.analysis.scaling import Scaling, scaling_of
from warpsweep.analysis.traces import Traced, traces_of
from warpsweep.units import Value

# Any program may report this metric: 1 where its data fits in a cache, and else 0.
_FITS_IN_CACHE = "fits_in_cache"


@dataclass(frozen=True)
class Analysis:
    scaling: Scaling
    against_baseline: list[BaselineComparison]


def analyse(sweep: SweepOutcome) -> Analysis:
    return Analysis(scaling_of(sweep), compare_with_baselines(sweep))


@dataclass(frozen=True)
class Facts:
    """What every rule is given."""

    sweep: SweepOutcome
    analysis: Analysis
    fleet: Fleet
    traces: list[Traced]

    @property
    def main(self) -> str:
        return next(iter(self.sweep.metrics), "")

    @cached_property
    def main_series(self) -> list[tuple[PointOutcome, MetricSeries]]:
        main = self.main
        return [
            (point, series) for point in self.sweep.points for series in point.metric_series if series.metric == main
        ]

    @cached_property
    def headline_series(self) -> list[tuple[PointOutcome, MetricSeries]]:
        """Without the points that fit in a cache, if others do not: people mean the rate of the memory behind it."""
        has_beyond = any(fits_in_cache(*pair) is False for pair in self.main_series)
        return [pair for pair in self.main_series if not (has_beyond and fits_in_cache(*pair))]

    @property
    def is_beyond_cache(self) -> bool:
        """Whether `headline_series` leaves some points out."""
        return len(self.headline_series) < len(self.main_series)

    @cached_property
    def _names_models(self) -> bool:
        models = {series.gpu_model for point in self.sweep.points for series in point.metric_series} - {""}
        return len(models) > 1 and not {"gpu_type", "mig"} & set(self.sweep.axes_with_results)

    def setting(self, point: PointOutcome) -> Setting:
        """What tells the point from the others that have a result."""
        return Setting.of(point.point.params, self.sweep.axes_with_results)

    def label(self, point: PointOutcome) -> str:
        return str(self.setting(point))

    def where(self, params: Mapping[str, Value], series: MetricSeries, but: Sequence[str] = ()) -> Setting:
        """What tells a group of points from the sweep's other groups."""
        axes = (axis for axis in self.sweep.axes_with_results if axis not in but)
        return Setting.of(params, axes, series.gpu_model if self._names_models else "")


def facts_of(sweep: SweepOutcome, prices: Mapping[str, float], analysis: Analysis | None = None) -> Facts:
    """Without an analysis of every metric, only the metrics that findings are about get one."""
    keys = sweep.key_metrics
    analysis = analysis or Analysis(scaling_of(sweep, keys), compare_with_baselines(sweep, keys))
    return Facts(sweep, analysis, fleet_of(sweep, prices), traces_of(sweep))


def fits_in_cache(point: PointOutcome, series: MetricSeries) -> bool | None:
    """None where the program does not say."""
    flags = (flag for flag in point.metric_series if flag.metric == _FITS_IN_CACHE and flag.device == series.device)
    return next((flag.summary.max > 0 for flag in flags), None)
