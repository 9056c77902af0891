"""Findings on the best point of a sweep without a baseline."""

from dataclasses import replace

from warpsweep.analysis.comparisons import compare_pairs
from warpsweep.analysis.metrics import direction
from warpsweep.analysis.outcome import MetricSeries, PointOutcome
from warpsweep.analysis.scaling import amounts_of
from warpsweep.model.study import label_of
from warpsweep.report.findings.caches import headline_series, on_the_cache, scope
from warpsweep.report.findings.finding import Facts, Finding
from warpsweep.report.findings.settings import choices_of
from warpsweep.report.wording import opening, stated, ties
from warpsweep.units import numeric

_PointSeries = list[tuple[PointOutcome, MetricSeries]]


def best_choice(facts: Facts) -> list[Finding]:
    """Among three or more names. Other axes may change the work, so they stay at their last values."""
    choices, metric_series = choices_of(facts), headline_series(facts)
    if not choices or not metric_series:
        return []
    # An axis that only follows the names, as a case's own does, is no other setting.
    planned = [point for point in facts.sweep.points if point.status != "skipped"]
    is_named = len({label_of(point.point.params, choices) for point in planned}) == len(planned)
    others = [] if is_named else [axis for axis in facts.sweep.axes_with_results if axis not in choices]
    setting = label_of(metric_series[-1][0].point.params, others)
    rivals = [pair for pair in metric_series if label_of(pair[0].point.params, others) == setting]
    lacking = (label_of(point.point.params, others) for point in facts.sweep.points if not point.metric_series)
    found = _best_of(facts, rivals, scope(facts, metric_series), others, lacks_some=setting in lacking)
    return [replace(one, text=opening(setting, one.text)) for one in found]


def best_point(facts: Facts) -> list[Finding]:
    """Of a sweep over numbers. Not where it is just the one with the least work."""
    sweep, amounts, metric_series = facts.sweep, amounts_of(facts.sweep), headline_series(facts)
    if not amounts or not metric_series:
        return []
    point, lowest = min(metric_series, key=lambda pair: pair[1].summary.median)
    least = {axis: min(numeric(one.params.get(axis)) or 0 for one in sweep.sweep.points) for axis in amounts}
    is_least = all(numeric(point.point.params.get(axis)) == least[axis] for axis in amounts)
    if is_least and direction(lowest.better, lowest.unit) == "lower":
        return []
    return _best_of(
        facts,
        metric_series,
        scope(facts, metric_series),
        [],
        lacks_some=not all(one.metric_series for one in sweep.points),
    )


def _best_of(
    facts: Facts, metric_series: _PointSeries, beyond: str, fixed: list[str], *, lacks_some: bool
) -> list[Finding]:
    way = direction(metric_series[0][1].better, metric_series[0][1].unit) if len(metric_series) > 2 else None
    if not way or facts.sweep.sweep.baseline_axes or facts.fleet.has_gpu_axes:
        return []
    (point, best), *rest = sorted(metric_series, key=lambda pair: pair[1].summary.median, reverse=way == "higher")
    comparisons = compare_pairs(
        [(series, best) for _, series in rest], facts.sweep.sweep.tolerance, looks=len(metric_series) / 2
    )
    rivals = [
        (facts.where(one.point.params, series, but=fixed), series)
        for (one, series), comparison in zip(rest, comparisons, strict=True)
        if comparison.verdict != "worse"
    ]
    # Where most points tie, the winner is luck.
    if 2 * len(rivals) > len(rest):
        return []
    among = f", of the {len(metric_series):,}{' there' * bool(beyond)} that have a result"
    text = (
        f"{facts.main}{beyond} is {'highest' if way == 'higher' else 'lowest'} with "
        f"{facts.where(point.point.params, best, but=fixed)}"
        f"{among * lacks_some}: {stated(best)}."
    )
    text += ties("It", best, rivals, 2) + on_the_cache(point, best)
    return [Finding(text, facts.main, [point])]
