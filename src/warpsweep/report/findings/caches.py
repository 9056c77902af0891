"""A rate of data that fits in a cache is no headline: people mean that of the memory behind it."""

from warpsweep.analysis.outcome import MetricSeries, PointOutcome
from warpsweep.report.findings.finding import Facts

_FITS = "fits_in_cache"


def fits(point: PointOutcome, series: MetricSeries) -> bool | None:
    """None where the program does not say."""
    said = (one for one in point.metric_series if one.metric == _FITS and one.device == series.device)
    return next((one.summary.max > 0 for one in said), None)


def headline_series(facts: Facts) -> list[tuple[PointOutcome, MetricSeries]]:
    """The main metric's, without those of the cache if there are some beyond it."""
    metric_series = [
        (point, one) for point in facts.sweep.points for one in point.metric_series if one.metric == facts.main
    ]
    has_beyond = any(fits(*pair) is False for pair in metric_series)
    return [pair for pair in metric_series if not (has_beyond and fits(*pair))]


def on_the_cache(point: PointOutcome, series: MetricSeries) -> str:
    """A sentence for a figure that is the cache's all the same."""
    return " That data fits in the cache." if fits(point, series) else ""


def scope(facts: Facts, metric_series: list[tuple[PointOutcome, MetricSeries]]) -> str:
    """What to add to the metric's name, where `headline_series` has left some out."""
    measured = sum(one.metric == facts.main for point in facts.sweep.points for one in point.metric_series)
    return " beyond the cache" * (len(metric_series) < measured)
