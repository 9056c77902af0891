"""All that is worked out from a sweep's runs, once for the findings, the tables and the plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from warpsweep.analysis.changes.commits import CommitLine, commit_lines
from warpsweep.analysis.changes.revisions import RevisionLine, revision_lines
from warpsweep.analysis.comparisons.baseline import BaselineComparison, compare_with_baselines
from warpsweep.analysis.comparisons.best import Choice, choices_of
from warpsweep.analysis.comparisons.fleet import Fleet, fleet_of
from warpsweep.analysis.dataset import MetricSeries, PointOutcome, SweepOutcome
from warpsweep.analysis.dataset.rows import row_views
from warpsweep.analysis.findings.finding import Setting
from warpsweep.analysis.main_effects import MainEffects, of_searches
from warpsweep.analysis.scaling import Scaling, scaling_of
from warpsweep.analysis.traces import Traced, traces_of
from warpsweep.model.commits import COMMIT
from warpsweep.units import Value

# Any program may report this metric: 1 where its data fits in a cache, and else 0.
_FITS_IN_CACHE = "fits_in_cache"


@dataclass(frozen=True)
class Analysis:
    sweep: SweepOutcome
    scaling: Scaling
    against_baseline: list[BaselineComparison]
    # For each table that its runs give.
    of_rows: Sequence["Analysis"] = ()


def analyse(sweep: SweepOutcome, *, only_key_metrics: bool = False) -> Analysis:
    def of(view: SweepOutcome, of_rows: Sequence[Analysis] = ()) -> Analysis:
        metrics = view.key_metrics if only_key_metrics else None
        return Analysis(view, scaling_of(view, metrics), compare_with_baselines(view, metrics), of_rows)

    return of(sweep, list(map(of, row_views(sweep))))


@dataclass(frozen=True)
class Facts:
    """What every rule is given."""

    sweep: SweepOutcome
    analysis: Analysis
    fleet: Fleet
    traces: list[Traced]
    of_rows: Sequence["Facts"] = ()

    @cached_property
    def views(self) -> list["Facts"]:
        """The whole runs and each table of rows. The one that has the sweep's main metric comes first."""
        main, views = self.sweep.sweep.metric, [self, *self.of_rows]
        if self.sweep.searches:
            return views
        if not any(main in view.sweep.metrics for view in views):
            main = next((run.first_own_metric for point in self.sweep.points for run in point.timed), None)
        return sorted(views, key=lambda view: main not in view.sweep.metrics)

    @property
    def main(self) -> str:
        return next(iter(self.sweep.metrics), "")

    @cached_property
    def choices(self) -> list[Choice]:
        return choices_of(self.sweep, self.analysis.against_baseline)

    @cached_property
    def main_effects(self) -> MainEffects:
        return of_searches(self.sweep.searches)

    @cached_property
    def commit_lines(self) -> list[CommitLine]:
        return commit_lines(self.sweep, self.sweep.key_metrics)

    @cached_property
    def revision_lines(self) -> list[RevisionLine]:
        return revision_lines(self.sweep)

    @property
    def compares_commits(self) -> bool:
        """Whether that is all that the sweep asks. A baseline on another axis asks for more."""
        sweep = self.sweep
        has_several = sweep.sweep.commits is not None and COMMIT in sweep.axes_with_results
        return has_several and sweep.sweep.baseline_axes == [COMMIT]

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


def name_in_sweep(point: PointOutcome) -> Setting:
    """What tells the point from all others, also from those without a result."""
    return Setting.of(point.params, point.sweep.varied)


def facts_of(sweep: SweepOutcome, prices: Mapping[str, float], analysis: Analysis | None = None) -> Facts:
    """Without an analysis of every metric, only the metrics that findings are about get one."""
    analysis = analysis or analyse(sweep, only_key_metrics=True)
    of_rows = [Facts(own.sweep, own, fleet_of(own.sweep, prices), []) for own in analysis.of_rows]
    return Facts(sweep, analysis, fleet_of(sweep, prices), traces_of(sweep), of_rows)


def fits_in_cache(point: PointOutcome, series: MetricSeries) -> bool | None:
    """None where the program does not say."""
    flags = (flag for flag in point.metric_series if flag.metric == _FITS_IN_CACHE and flag.device == series.device)
    return next((flag.summary.max > 0 for flag in flags), None)
