"""A rate of data that fits in a cache is no headline: people mean that of the memory behind it."""

from warpsweep.analysis.outcome import Figure, PointOutcome
from warpsweep.report.findings.finding import Facts

_FITS = "fits_in_cache"


def fits(point: PointOutcome, figure: Figure) -> bool | None:
    """None where the program does not say."""
    said = (one for one in point.figures if one.metric == _FITS and one.device == figure.device)
    return next((one.summary.max > 0 for one in said), None)


def headline_figures(facts: Facts) -> list[tuple[PointOutcome, Figure]]:
    """The main metric's, without those of the cache if there are some beyond it."""
    figures = [(point, one) for point in facts.sweep.points for one in point.figures if one.metric == facts.main]
    has_beyond = any(fits(*pair) is False for pair in figures)
    return [pair for pair in figures if not (has_beyond and fits(*pair))]


def on_the_cache(point: PointOutcome, figure: Figure) -> str:
    """A sentence for a figure that is the cache's all the same."""
    return " That data fits in the cache." if fits(point, figure) else ""


def scope(facts: Facts, figures: list[tuple[PointOutcome, Figure]]) -> str:
    """What to add to the metric's name, where `headline_figures` has left some out."""
    measured = sum(one.metric == facts.main for point in facts.sweep.points for one in point.figures)
    return " beyond the cache" * (len(figures) < measured)
