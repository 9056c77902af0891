"""Findings on the best point of a sweep without a baseline, and on the plain range of its results."""

from dataclasses import dataclass

from warpsweep.analysis.comparisons.family import compare_pairs
from warpsweep.analysis.dataset import MetricSeries, PointOutcome
from warpsweep.analysis.findings.axes import named_axes
from warpsweep.analysis.findings.facts import Facts, fits_in_cache
from warpsweep.analysis.findings.finding import Finding, Result, Rivals, Setting
from warpsweep.analysis.scaling import amounts_of
from warpsweep.metrics.units import direction
from warpsweep.model.forks import without_fork_prefix
from warpsweep.model.measurement import WALL_TIME
from warpsweep.units import numeric

# The ends of a range are named from this factor on.
_WIDE = 1.5


@dataclass(frozen=True, kw_only=True)
class Headline(Finding):
    """A value of the main metric."""

    metric: str
    # Whether points that fit in a cache are left out.
    is_beyond_cache: bool
    fits_in_cache: bool


@dataclass(frozen=True)
class BestPoint(Headline):
    where: Setting
    best: Result
    is_highest: bool
    # How many of the compared points have a result, where some have none.
    among: int | None
    rivals: Rivals


@dataclass(frozen=True)
class OnlyResult(Headline):
    result: Result
    # The point, where the sweep has others without a result.
    only: Setting | None
    # Whether the others have no value of the metric at all, also in a unit that cannot be compared.
    is_alone: bool


@dataclass(frozen=True)
class WideRange(Headline):
    lowest: Result
    highest: Result
    series: tuple[MetricSeries, ...]


@dataclass(frozen=True)
class NarrowRange(Headline):
    """To name its ends would suggest that they differ."""

    point_count: int
    counts_rows: bool
    series: tuple[MetricSeries, ...]


def best_choice(facts: Facts) -> list[Finding]:
    """Among three or more names. Other axes may change the work, so they stay at their last values."""
    choices, measured = named_axes(facts), facts.headline_series
    if not choices or not measured:
        return []
    # An axis that only follows the names, as a case's own does, is no other setting.
    planned = [point for point in facts.sweep.points if point.status != "skipped"]
    is_named = len({Setting.of(point.point.params, choices) for point in planned}) == len(planned)
    others = [] if is_named else [axis for axis in facts.sweep.axes_with_results if axis not in choices]
    where = Setting.of(measured[-1][0].point.params, others)
    rivals = [(point, series) for point, series in measured if Setting.of(point.point.params, others) == where]
    lacking = (Setting.of(point.point.params, others) for point in facts.sweep.points if not point.metric_series)
    return _best_of(facts, rivals, where, others, lacks_some=where in lacking)


def best_point(facts: Facts) -> list[Finding]:
    """Of a sweep over numbers, unless it is just the point with the least work."""
    sweep, amounts, measured = facts.sweep, amounts_of(facts.sweep), facts.headline_series
    if not amounts or not measured:
        return []
    point, lowest = min(measured, key=lambda pair: pair[1].summary.median)
    least = {axis: min(numeric(other.params.get(axis)) or 0 for other in sweep.sweep.points) for axis in amounts}
    is_least = all(numeric(point.point.params.get(axis)) == least[axis] for axis in amounts)
    if is_least and direction(lowest.better, lowest.unit) == "lower":
        return []
    return _best_of(facts, measured, Setting(), [], lacks_some=not all(other.metric_series for other in sweep.points))


def _best_of(
    facts: Facts,
    measured: list[tuple[PointOutcome, MetricSeries]],
    where: Setting,
    fixed: list[str],
    *,
    lacks_some: bool,
) -> list[Finding]:
    measured = [pair for pair in measured if not pair[0].broken_bounds]
    better = direction(measured[0][1].better, measured[0][1].unit) if len(measured) > 2 else None
    if not better or facts.sweep.sweep.baseline_axes or facts.fleet.has_gpu_axes:
        return []
    (point, best), *rest = sorted(measured, key=lambda pair: pair[1].summary.median, reverse=better == "higher")
    pairs = [(series, best) for _, series in rest]
    comparisons = compare_pairs(pairs, facts.sweep.sweep.tolerance, looks=len(measured) / 2)
    rivals = [
        _result(facts, rival, series, fixed)
        for (rival, series), comparison in zip(rest, comparisons, strict=True)
        if comparison.verdict != "worse"
    ]
    # Where most points tie, the winner is luck.
    if 2 * len(rivals) > len(rest):
        return []
    return [
        BestPoint(
            where,
            _result(facts, point, best, fixed),
            is_highest=better == "higher",
            among=len(measured) if lacks_some else None,
            rivals=Rivals.of(best, rivals),
            metric=facts.main,
            is_beyond_cache=facts.is_beyond_cache,
            fits_in_cache=bool(fits_in_cache(point, best)),
            points=(point,),
        )
    ]


def plain_results(facts: Facts) -> list[Finding]:
    """For a sweep whose main metric no other rule speaks of."""
    if not (measured := facts.headline_series):
        return []
    (least, low), (most, high) = (end(measured, key=lambda pair: pair[1].summary.median) for end in (min, max))
    is_cached, all_series = bool(fits_in_cache(most, high)), tuple(series for _, series in measured)
    common = vars(Headline(metric=facts.main, is_beyond_cache=facts.is_beyond_cache, fits_in_cache=is_cached))
    if len(measured) == 1:
        only = Setting.of(least.point.params, facts.sweep.sweep.varied) if len(facts.sweep.points) > 1 else None
        others = (point for point in facts.sweep.points if point is not least)
        of_others = {without_fork_prefix(series.metric) for point in others for series in point.all_series}
        is_alone = without_fork_prefix(facts.main) not in of_others
        return [OnlyResult(_result(facts, least, low), only, bool(only) and is_alone, **common)]
    if 0 <= _WIDE * low.summary.median <= high.summary.median > 0:
        common["points"] = (least, most)
        return [WideRange(_result(facts, least, low), _result(facts, most, high), all_series, **common)]
    # A program's own metric is worth knowing as it is, but its wall time is not.
    if facts.main == WALL_TIME:
        return []
    return [NarrowRange(len({id(point) for point, _ in measured}), bool(least.key[1]), all_series, **common)]


def _result(facts: Facts, point: PointOutcome, series: MetricSeries, fixed: list[str] | None = None) -> Result:
    return Result(facts.where(point.point.params, series, but=fixed or ()), series)
