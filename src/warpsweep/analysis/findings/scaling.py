"""Findings on how a cost grows with the work, and falls with the workers."""

from dataclasses import dataclass, replace
from itertools import islice

from warpsweep.analysis.dataset import MetricSeries, PointOutcome
from warpsweep.analysis.estimates import Estimate
from warpsweep.analysis.findings.facts import Facts
from warpsweep.analysis.findings.finding import Finding, Setting, is_narrow
from warpsweep.analysis.findings.traces.profiles import Sharing, gpus_of, sharing_of
from warpsweep.analysis.metric_names import details_among
from warpsweep.analysis.scaling import Line, Member, ScalingRatio
from warpsweep.model.measurement import WALL_TIME

# A time is most of a fixed cost if it stays between these shares of it at every point.
_MOST_OF_IT = (0.6, 1.2)
_MOST_LINES = 2
# Over the measured range, as a share of the fixed cost.
_LEAST_GROWTH = 0.1


@dataclass(frozen=True)
class AlongAxis(Finding):
    where: Setting
    axis: str
    series: MetricSeries


@dataclass(frozen=True)
class Crossover(AlongAxis):
    """Below `crossover`, the fixed cost outweighs the rest."""

    fixed: Estimate
    crossover: Estimate
    # The program's own time that is most of the fixed cost.
    mostly: str | None
    # That of another group of points, whose interval overlaps this one's.
    alike: "Crossover | None" = None


@dataclass(frozen=True)
class MostlyFixedCost(AlongAxis):
    fixed: Estimate
    largest_x: float
    mostly: str | None


@dataclass(frozen=True)
class CostPerUnit(AlongAxis):
    per_unit: Estimate


@dataclass(frozen=True)
class Speedup(AlongAxis):
    most: Setting
    fewest: Setting
    speedup: Estimate
    is_weak_scaling: bool
    # Where more ranks got no more GPUs, an efficiency would mean nothing, and there is only `sharing`.
    efficiency: float | None
    sharing: Sharing | None

    @property
    def differs(self) -> bool:
        return not (self.speedup.low or 0) <= 1 <= (self.speedup.high or 0)


@dataclass(frozen=True)
class SliceSlowdown(AlongAxis):
    setting: Setting
    share: float
    slowdown: Estimate
    efficiency: float


def fixed_costs(facts: Facts) -> list[Finding]:
    if facts.fleet.has_gpu_axes:
        return []
    lines = [line for line in facts.analysis.scaling.lines if line.group.axis not in facts.sweep.sweep.baseline_axes]
    found = (
        _of_line(facts, line) for name in facts.sweep.key_metrics for line in lines if line.group.series.metric == name
    )
    match kept := list(islice(filter(None, found), _MOST_LINES)):
        case [Crossover() as first, Crossover() as second] if _are_alike(first, second):
            return [replace(first, alike=second, points=first.points + second.points)]
    return kept


def _are_alike(first: Crossover, second: Crossover) -> bool:
    def overlap(one: Estimate, other: Estimate) -> bool:
        return (one.low or one.value) <= (other.high or other.value) and (other.low or other.value) <= (
            one.high or one.value
        )

    is_along_one = (first.axis, first.series.metric) == (second.axis, second.series.metric)
    return is_along_one and overlap(first.crossover, second.crossover) and overlap(first.fixed, second.fixed)


def _of_line(facts: Facts, line: Line) -> Finding | None:
    fit, group, xs = line.fit, line.group, line.group.xs
    if fit.fixed is None or fit.per_unit is None or not fit.per_unit.is_above_zero:
        return None
    # Among many lines, one may well rise a little by chance.
    if (fit.per_unit.low or 0) * (max(xs) - min(xs)) < _LEAST_GROWTH * fit.fixed.value:
        return None
    along = facts.where(group.others, group.series), group.axis, group.series
    points = tuple(member.point for member in group.members)
    # A fork's time lacks the imports, which are most of a fixed cost.
    if group.series.metric != facts.main and any(_lacks_imports(point, group.series.metric) for point in points):
        return None
    if fit.crossover and line.shows_its_crossover:
        return Crossover(*along, fit.fixed, fit.crossover, _own_time_like(facts, line, fit.fixed), points=points)
    if group.series.metric != facts.main:
        return None
    if fit.crossover and fit.crossover.value > max(xs):
        return MostlyFixedCost(*along, fit.fixed, max(xs), _own_time_like(facts, line, fit.fixed), points=points)
    return CostPerUnit(*along, fit.per_unit, points=points)


def _lacks_imports(point: PointOutcome, metric: str) -> bool:
    return bool(point.preloaded) and point.point.goal.includes_imports(metric)


def _own_time_like(facts: Facts, line: Line, fixed: Estimate) -> str | None:
    """The program's own time that is about as long as the fixed cost, however much work there is."""
    metrics = facts.sweep.metrics
    if line.group.series.metric != WALL_TIME:
        return None
    low, high = (share * fixed.value for share in _MOST_OF_IT)
    aside = {WALL_TIME, *details_among(metrics)}
    all_series = [series for member in line.group.members for series in member.point.metric_series]
    for name in (name for name, unit in metrics.items() if unit == "s" and name not in aside):
        medians = [series.summary.median for series in all_series if series.metric == name]
        if medians and all(low <= median <= high for median in medians):
            return name
    return None


def speedups(facts: Facts) -> list[Finding]:
    """Of each group's largest count, the best group first."""
    own = (ratio for ratio in facts.analysis.scaling.speedups if ratio.group.series.metric == facts.main)
    last = {id(ratio.group): ratio for ratio in own if ratio.quantities["speedup"].low is not None}
    found: list[Speedup] = []
    for ratio in sorted(last.values(), key=lambda ratio: -ratio.quantities["speedup"].value):
        finding = _speedup(facts, ratio)
        is_repeated = finding.sharing and any(finding.sharing == earlier.sharing for earlier in found)
        if (finding.is_weak_scaling or finding.differs or is_narrow(finding.speedup)) and not is_repeated:
            found.append(finding)
    return [*found]


def _speedup(facts: Facts, ratio: ScalingRatio) -> Speedup:
    group, point = ratio.group, ratio.member.point
    is_crowded = group.axis == "ranks" and gpus_of(point) <= gpus_of(ratio.reference.point)
    sharing = sharing_of(point) if is_crowded else None
    return Speedup(
        facts.where(group.others, group.series),
        group.axis,
        group.series,
        most=_setting(ratio.member, group.axis),
        fewest=_setting(ratio.reference, group.axis),
        speedup=ratio.quantities["speedup"],
        is_weak_scaling=group.is_weak,
        efficiency=None if sharing else ratio.quantities["efficiency"].value,
        sharing=sharing,
    )


def slices(facts: Facts) -> list[Finding]:
    """The smallest share first."""
    own = (ratio for ratio in facts.analysis.scaling.slices if ratio.group.series.metric == facts.main)
    return [
        SliceSlowdown(
            facts.where(ratio.group.others, ratio.group.series, but=("mig", "mps")),
            ratio.group.axis,
            ratio.group.series,
            setting=_setting(ratio.member, ratio.group.axis),
            share=ratio.quantities["share"].value,
            slowdown=ratio.quantities["slowdown"],
            efficiency=ratio.quantities["efficiency"].value,
        )
        for ratio in sorted(own, key=lambda ratio: ratio.quantities["share"].value)
        if ratio.quantities["slowdown"].low is not None
    ]


def _setting(member: Member, axis: str) -> Setting:
    return Setting.of(member.point.point.params, [axis])
