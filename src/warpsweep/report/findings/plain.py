"""For a sweep that no rule speaks of: its one result, or the range of its medians."""

from warpsweep.model.measurement import WALL_TIME
from warpsweep.report.findings.caches import headline_series, on_the_cache, scope
from warpsweep.report.findings.finding import Facts, Finding
from warpsweep.report.wording import amount, extent, listed, runs_behind, stated
from warpsweep.units import plural

_WIDE = 1.5


def plain_results(facts: Facts) -> list[Finding]:
    if not (metric_series := headline_series(facts)):
        return []
    (least, low), (most, high) = (end(metric_series, key=lambda pair: pair[1].summary.median) for end in (min, max))
    beyond, runs = scope(facts, metric_series), runs_behind([series for _, series in metric_series])
    metric = facts.main + beyond
    if len(metric_series) == 1 and beyond:
        text = f"{metric} is {stated(low)}, with {facts.where(least.point.params, low)}."
    elif len(metric_series) == 1:
        text = f"{metric} is {stated(low)}." + f" Only {least.label} has a result." * (len(facts.sweep.points) > 1)
    elif 0 < _WIDE * low.summary.median <= high.summary.median:
        ends = [
            f"{amount(series.summary.median, series.unit)} with {facts.where(point.point.params, series) or 'the CPU'}"
            for point, series in ((least, low), (most, high))
        ]
        subject = f"{metric} ranges" if runs else f"The medians of {metric} range"
        text = f"{subject} from {ends[0]} to {ends[1]}{runs}."
    elif facts.main != WALL_TIME:
        # A program's own figure is worth knowing as it is. To name the ends would suggest that they differ.
        medians = extent([low.summary.median, high.summary.median], low.unit)
        models = list(dict.fromkeys(series.gpu_model or "the CPU" for _, series in metric_series))
        over = plural(len({id(point) for point, _ in metric_series}), "point") + f" on {listed(models)}" * (
            len(models) > 1
        )
        text = f"{metric} is {medians} over {over}{runs}."
    else:
        return []
    return [Finding(text + on_the_cache(most, high), facts.main)]
