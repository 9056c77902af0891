"""Findings on how a cost grows with the work, and falls with the workers."""

from itertools import islice

from warpsweep.analysis.metrics import details_among
from warpsweep.analysis.scaling import Line, ScalingRatio
from warpsweep.model.measurement import WALL_TIME
from warpsweep.model.study import label_of
from warpsweep.report.findings.finding import Facts, Finding
from warpsweep.report.findings.sharing import gpus_of, sharing
from warpsweep.report.wording import (
    amount,
    compared,
    inverse,
    is_narrow,
    opening,
    percent,
    rounded,
    times,
    with_interval,
)

# A time is most of a fixed cost if it stays between these shares of it at every point.
_MOST_OF_IT = (0.6, 1.2)
_MOST_LINES = 2
_GROWTH = 0.1


def fixed_costs(facts: Facts) -> list[Finding]:
    tuned = facts.sweep.sweep.baseline_axes
    lines = [line for line in facts.analysis.scaling.lines if line.group.axis not in tuned]
    found = (_of_line(facts, line) for name in facts.sweep.key_metrics for line in lines if _metric(line) == name)
    return [] if facts.fleet.has_gpu_axes else list(islice(filter(None, found), _MOST_LINES))


def _metric(line: Line) -> str:
    return line.group.series.metric


def _of_line(facts: Facts, line: Line) -> Finding | None:
    fit, group, metric = line.fit, line.group, _metric(line)
    if fit.fixed is None or fit.per_unit is None or not fit.per_unit.is_above_zero:
        return None

    def show(value: float) -> str:
        return amount(value, group.series.unit)

    xs = group.xs
    # Among many lines, one may well rise a little by chance.
    if (fit.per_unit.low or 0) * (max(xs) - min(xs)) < _GROWTH * fit.fixed.value:
        return None
    fixed = f"a fixed cost of {with_interval(fit.fixed, show)}"
    if fit.crossover and line.shows_its_crossover:
        text = (
            f"{fixed} outweighs the rest of {metric} below about {group.axis}={with_interval(fit.crossover, rounded)}."
        )
    elif metric != facts.main:
        return None
    elif fit.crossover and fit.crossover.value > max(xs):
        text = f"{fixed} is most of {metric}, even at {group.axis}={rounded(max(xs))}."
    else:
        text = f"{metric} grows by {with_interval(fit.per_unit, show)} for each unit of {group.axis}."
        return Finding(opening(facts.where(group.others, group.series), text), metric)
    where = facts.where(group.others, group.series)
    return Finding((opening(where, text) if where else "A" + text[1:]) + _its_name(facts, line), metric)


def _its_name(facts: Facts, line: Line) -> str:
    """The program's own time that is about as long as the fixed cost, however much work there is."""
    metrics = facts.sweep.metrics
    if _metric(line) != WALL_TIME or line.fit.fixed is None:
        return ""
    low, high = (share * line.fit.fixed.value for share in _MOST_OF_IT)
    aside = {WALL_TIME, *details_among(metrics)}
    for name in (name for name, unit in metrics.items() if unit == "s" and name not in aside):
        medians = [
            one.summary.median for each in line.group.members for one in each.point.metric_series if one.metric == name
        ]
        if medians and all(low <= median <= high for median in medians):
            return f" Most of it is {name}."
    return ""


def _sides(one: ScalingRatio) -> list[str]:
    return [label_of(member.point.point.params, [one.group.axis]) for member in (one.member, one.reference)]


def _shared(one: ScalingRatio) -> str:
    """Where more ranks got no more GPUs, an efficiency would mean nothing."""
    point = one.member.point
    is_crowded = one.group.axis == "ranks" and gpus_of(point) <= gpus_of(one.reference.point)
    return sharing(point) if is_crowded else ""


def speedups(facts: Facts) -> list[Finding]:
    """Of each group's largest count, the best group first."""
    own = (one for one in facts.analysis.scaling.speedups if one.group.series.metric == facts.main)
    last = {id(one.group): one for one in own if one.quantities["speedup"].low is not None}
    found, told = [], set()
    for one in sorted(last.values(), key=lambda one: -one.quantities["speedup"].value):
        speedup, (most, fewest) = one.quantities["speedup"], _sides(one)
        series = one.group.series
        if one.group.is_weak:
            said = f"does {with_interval(speedup, times)} as much work in a given time as {fewest}"
        elif not (speedup.low or 0) <= 1 <= (speedup.high or 0):
            said = compared(speedup if series.better == "higher" else inverse(speedup), series, fewest)
        elif is_narrow(speedup):
            said = f"is not shown to be faster than {fewest} in {series.metric}, at {with_interval(speedup, times)}"
        else:
            continue
        if not (shared := _shared(one)):
            text = f"{most} {said}: {percent(one.quantities['efficiency'].value)} efficiency."
        elif shared in told:
            continue
        else:
            text = f"{most} {said}. The {shared}, so this is no test of scaling."
            told.add(shared)
        found.append(
            Finding(opening(facts.where(one.group.others, one.group.series), text), f"speedup-{one.group.axis}")
        )
    return found


def slices(facts: Facts) -> list[Finding]:
    """The smallest share first."""
    own = (one for one in facts.analysis.scaling.slices if one.group.series.metric == facts.main)
    found = []
    for one in sorted(own, key=lambda one: one.quantities["share"].value):
        share, slowdown, efficiency = (one.quantities[name] for name in ("share", "slowdown", "efficiency"))
        if slowdown.low is not None:
            series = one.group.series
            said = compared(inverse(slowdown) if series.better == "higher" else slowdown, series, "the whole")
            text = (
                f"{_sides(one)[0]} has {percent(share.value)} of the GPU, and {said}: "
                f"{percent(efficiency.value)} efficiency."
            )
            where = facts.where(one.group.others, one.group.series, but=("mig", "mps"))
            found.append(Finding(opening(where, text), f"slowdown-{one.group.axis}"))
    return found
