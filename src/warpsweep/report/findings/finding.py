"""One sentence about a sweep, and what the rules that write such sentences are given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from warpsweep.analysis.findings import Analysis
from warpsweep.analysis.fleet import Fleet
from warpsweep.analysis.outcome import MetricSeries, PointOutcome, SweepOutcome
from warpsweep.analysis.traces import Traced
from warpsweep.model.study import label_of
from warpsweep.units import Value


@dataclass(frozen=True)
class Finding:
    text: str
    # The name of the plot or table that shows it. A metric's plot has the metric's name.
    shown_in: str
    # Those that it names. Their traces are drawn first.
    points: Sequence[PointOutcome] = ()


@dataclass(frozen=True)
class Facts:
    sweep: SweepOutcome
    analysis: Analysis
    fleet: Fleet
    traces: list[Traced]

    @property
    def main(self) -> str:
        return next(iter(self.sweep.metrics), "")

    @cached_property
    def _has_models(self) -> bool:
        return len({series.gpu_model for point in self.sweep.points for series in point.metric_series} - {""}) > 1

    def label(self, point: PointOutcome) -> str:
        return label_of(point.point.params, self.sweep.axes_with_results)

    def where(self, params: Mapping[str, Value], series: MetricSeries, but: Sequence[str] = ()) -> str:
        """What tells a group of points from the sweep's other groups."""
        label = label_of(dict(params), [axis for axis in self.sweep.axes_with_results if axis not in but])
        is_told = {"gpu_type", "mig"} & set(self.sweep.axes_with_results)
        return f"{label} {series.gpu_model if self._has_models and not is_told else ''}".strip()
