"""How a sweep's metrics change along its axes: fitted lines, speed-ups, slices' slowdowns, and plain ratios."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from warpsweep.analysis import estimates
from warpsweep.analysis.comparisons.family import contrast_of
from warpsweep.analysis.dataset import MetricSeries, PointOutcome, SweepOutcome
from warpsweep.analysis.estimates import FEWEST_FOR_A_LINE, Estimate, Fit
from warpsweep.analysis.metric_names import details_among
from warpsweep.hardware.inventory import mig_share
from warpsweep.metrics.units import direction, is_time
from warpsweep.units import Value, as_text, numeric, parse_percent

WORKERS = ("gpus", "ranks", "cpus")
# For each way to slice a GPU, the values that stand for a whole one, the best reference first.
_WHOLE = {"mig": ("none",), "mps": ("off", "on", "100%")}
# More of these is no more work.
_NO_AMOUNTS = (*WORKERS, "clients", "nodes", "memory", "gpu_memory", "node", "gpu_index", "seed")
_RATE_OR_SHARE = re.compile(r"/s$|ps$|%", re.IGNORECASE)


@dataclass(frozen=True)
class Member:
    point: PointOutcome
    series: MetricSeries
    value: Value


@dataclass(frozen=True)
class Group:
    """One metric of the points that differ in `axis` alone, on one kind of device."""

    axis: str
    members: list[Member] = field(default_factory=list)
    # Axes that change along with it, as the size of the work does in weak scaling.
    following: tuple[str, ...] = ()

    @property
    def series(self) -> MetricSeries:
        return self.members[0].series

    @property
    def others(self) -> dict[str, Value]:
        return {
            axis: value
            for axis, value in self.members[0].point.params.items()
            if axis not in (self.axis, *self.following)
        }

    @property
    def xs(self) -> list[float]:
        return [numeric(member.value) or 0 for member in self.members]

    @property
    def is_weak(self) -> bool:
        """Whether the metric is the time for work that grows with the workers."""
        declared = self.members[0].point.sweep.scaling.get(self.axis, self.others.get("scaling"))
        return declared == "weak" and is_time(self.series.unit)


@dataclass(frozen=True)
class Line:
    group: Group
    fit: Fit

    @property
    def shows_its_crossover(self) -> bool:
        """Whether that lies within the measured range."""
        return self.fit.crossover is not None and min(self.group.xs) <= self.fit.crossover.value <= max(self.group.xs)


@dataclass(frozen=True)
class ScalingRatio:
    group: Group
    member: Member
    reference: Member
    # By their names in scaling.tsv.
    quantities: dict[str, Estimate]

    @property
    def is_paired(self) -> bool:
        contrast = contrast_of(self.member.series, self.reference.series)
        return contrast is not None and contrast.is_paired


@dataclass(frozen=True)
class Scaling:
    lines: list[Line]
    speedups: list[ScalingRatio]
    slices: list[ScalingRatio]

    def __bool__(self) -> bool:
        return bool(self.lines or self.speedups or self.slices)


def scaling_of(sweep: SweepOutcome, only: Collection[str] | None = None) -> Scaling:
    # A search's points are no grid, and most have a single run.
    varied = [] if sweep.searches else sweep.varied
    names = {series.metric for point in sweep.points for series in point.metric_series}
    metrics = names - details_among(names) | {sweep.sweep.metric or ""} if only is None else only

    def along(axes: Collection[str]) -> Iterator[Group]:
        return (group for axis in varied if axis in axes for group in groups_along(sweep, axis, metrics))

    return Scaling(
        lines=[line for group in along(amounts_of(sweep)) if (line := _line(group))],
        speedups=[ratio for group in along(workers_of(sweep)) for ratio in _speedups(group)],
        slices=[ratio for group in along(_WHOLE) for ratio in _slices(group)],
    )


def telling_lines(sweep: SweepOutcome, scaling: Scaling) -> list[Line]:
    """Those worth showing. A knob that is being tuned is no amount of work, unless a crossover shows that it is."""
    return [
        line
        for line in scaling.lines
        if line.group.axis not in sweep.sweep.baseline_axes or line.shows_its_crossover
        if line.group.series.unit or line.group.series.metric in sweep.key_metrics
    ]


def effects(sweep: SweepOutcome, metrics: Collection[str]) -> list[ScalingRatio]:
    """Along each axis that is no amount of work or of workers: every value over the first."""
    amounts = amounts_of(sweep)
    found = []
    for axis in (axis for axis in sweep.varied if axis not in (*amounts, *workers_of(sweep))):
        for group in groups_along(sweep, axis, metrics):
            reference, *rest = group.members
            ratios = ((member, _ratio(member, reference)) for member in rest)
            found += [ScalingRatio(group, member, reference, {"ratio": ratio}) for member, ratio in ratios if ratio]
    return found


def workers_of(sweep: SweepOutcome) -> list[str]:
    return [*WORKERS, *sweep.sweep.scaling]


def amounts_of(sweep: SweepOutcome) -> list[str]:
    def numbers(axis: str) -> set[float | None]:
        return set(map(numeric, {point.params[axis] for point in sweep.points if axis in point.params}))

    candidates = ((axis, numbers(axis)) for axis in sweep.varied if axis not in (*_NO_AMOUNTS, *sweep.sweep.scaling))
    return [axis for axis, found in candidates if None not in found and len(found) >= FEWEST_FOR_A_LINE]


def groups_along(sweep: SweepOutcome, axis: str, metrics: Collection[str]) -> list[Group]:
    groups: dict[object, Group] = {}
    following = _following(sweep, axis) if axis in sweep.sweep.scaling else ()
    fixed = [other for other in sweep.varied if other not in (axis, *following)]
    for point in (point for point in sweep.points if axis in point.params):
        params = point.params
        others = tuple(as_text(params[other]) if other in params else None for other in fixed)
        for series in (series for series in point.metric_series if series.metric in metrics):
            # An axis that chooses the device must be free to compare different ones.
            device = {"gpu_type": "", "mig": series.gpu_model.partition(" MIG ")[0]}.get(axis, series.device)
            group = groups.setdefault(
                (series.metric, series.unit, others, device, series.other_site), Group(axis, following=following)
            )
            group.members.append(Member(point, series, params[axis]))
    return [group for group in groups.values() if len(group.members) > 1]


def _following(sweep: SweepOutcome, axis: str) -> tuple[str, ...]:
    """Those that have one value for each of its values."""
    params = [point.params for point in sweep.points if point.metric_series]
    count = len({own.get(axis) for own in params})
    others = (other for other in sweep.axes_with_results if other != axis)
    return tuple(other for other in others if len({(own.get(axis), own.get(other)) for own in params}) == count)


def _line(group: Group) -> Line | None:
    better = group.series.better
    if better == "higher" or (better is None and _RATE_OR_SHARE.search(group.series.unit)):
        return None
    fit = estimates.fit_line(group.xs, [member.series.values for member in group.members])
    return Line(group, fit) if fit else None


def _ratio(over: Member, under: Member) -> Estimate | None:
    contrast = contrast_of(over.series, under.series)
    return Estimate(contrast.ratio, *(contrast.interval(over.series.alpha) or ())) if contrast else None


def _speed(member: Member, reference: Member) -> Estimate | None:
    """How many times as fast `member` is."""
    series = member.series
    way = direction(series.better, series.unit)
    pair = (member, reference) if way == "higher" else (reference, member)
    return None if way is None or series.unit in ("B", "J") else _ratio(*pair)


def _speedups(group: Group) -> Iterator[ScalingRatio]:
    counted = sorted(
        ((count, member) for member in group.members if (count := numeric(member.value))), key=lambda pair: pair[0]
    )
    for count, member in counted if len(counted) > 1 else ():
        fewest, reference = counted[0]
        if speedup := _speed(member, reference):
            speedup = Estimate(1.0) if member is reference else speedup.scaled(count / fewest if group.is_weak else 1)
            yield ScalingRatio(
                group, member, reference, {"speedup": speedup, "efficiency": speedup.scaled(fewest / count)}
            )


def _slices(group: Group) -> Iterator[ScalingRatio]:
    by_value = {member.value: member for member in group.members}
    reference = next((by_value[value] for value in _WHOLE[group.axis] if value in by_value), None)
    # Several clients with a share each may well have the whole GPU between them.
    if reference is None or group.others.get("clients", 1) != 1:
        return
    for member in (member for member in group.members if member.value not in _WHOLE[group.axis]):
        share, slowdown, speed = _share(member, group.axis), _speed(reference, member), _speed(member, reference)
        if share and slowdown and speed:
            quantities = {"share": Estimate(share), "slowdown": slowdown, "efficiency": speed.scaled(1 / share)}
            yield ScalingRatio(group, member, reference, quantities)


def _share(member: Member, axis: str) -> float | None:
    if axis == "mig":
        return mig_share(str(member.value), member.series.gpu_model)
    for seen in (evidence.data for run in member.point.timed for evidence in run.evidence):
        if (got := numeric(seen.get("multiprocessors"))) and (whole := numeric(seen.get("of_multiprocessors"))):
            return got / whole
    return (parse_percent(str(member.value)) or 0) / 100
