"""GPUs against their peers, and GPU models side by side. docs/reference/fleet.md has the rules."""

import math
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from warpsweep.analysis.comparisons.family import Comparison, compare_pairs, unpaired_contrast
from warpsweep.analysis.dataset import MetricSeries, PointOutcome, SweepOutcome
from warpsweep.hardware.inventory import Gpu
from warpsweep.hardware.selection import is_of_type
from warpsweep.metrics.units import direction
from warpsweep.model.measurement import ENERGY, WALL_TIME
from warpsweep.model.point import Goal
from warpsweep.model.study import label_of
from warpsweep.stats.contrast import FEWEST_RUNS, Contrast, against_peers, least_gap

GPU_AXES = ("node", "gpu_index")
# From here on, a model's metric series is of its GPUs' medians.
FEWEST_GPUS = 3
# Sound GPUs of one model differ by a little.
GPUS_DIFFER_BY = 0.03
# The runs that a suspect has after each stage of confirming it. It leaves as soon as it is decided.
RUNS_OF_A_SUSPECT = (5, 12, 30)
# After the first stage, a suspect must look this much slower to be worth more runs.
STILL_SUSPECT = 0.05
# The share of a run that must be the timed work, for its energy to be that work's.
_MOSTLY = 0.75


@dataclass(frozen=True)
class FleetGpu:
    point: PointOutcome
    series: MetricSeries
    # The point's other axes.
    setting: str

    @property
    def name(self) -> str:
        return label_of(self.point.params, GPU_AXES)

    @property
    def has_extra_runs(self) -> bool:
        """Whether it has more than its `repeats`, as a suspect or as the reference of one."""
        goal = self.point.point.goal
        return bool(stages_for(goal)) and len(self.series.values) > max(goal.repeats, FEWEST_RUNS - 1)

    @property
    def devices(self) -> list[Gpu]:
        nodes = filter(None, (run.fingerprint for run in self.point.timed))
        return next((node.gpus for node in nodes if node.gpu_model == self.series.gpu_model), [])


@dataclass(frozen=True)
class PeerComparison(Comparison):
    """A GPU against the median one of its model, in one setting."""

    gpu: FleetGpu
    peers: int

    @property
    def speed(self) -> float:
        ratio, series = self.contrast.ratio if self.contrast else 1, self.gpu.series
        return ratio if direction(series.better, series.unit) == "higher" else 1 / ratio

    def is_suspect(self, gap: float) -> bool:
        """Whether it looks slower by more than that share, and no test has decided it."""
        return self.verdict == "unclear" and self.speed * (1 + gap) < 1

    @property
    def has_few_runs(self) -> bool:
        return len(self.gpu.series.values) < FEWEST_RUNS


@dataclass(frozen=True)
class GpuModel:
    """In one setting. The series' values are its GPUs' medians, or the runs where there are few GPUs."""

    name: str
    setting: str
    members: list[FleetGpu]
    series: MetricSeries
    per_watt: MetricSeries | None
    per_cost: MetricSeries | None

    @property
    def gpu_count(self) -> int:
        return len(self.members)


@dataclass(frozen=True)
class Fleet:
    peer_comparisons: list[PeerComparison]
    models: list[GpuModel]
    # Whether the sweep goes over nodes or GPUs.
    has_gpu_axes: bool = False
    # With a value of zero or less, where others have none: no ratio can compare them.
    dead: Sequence[FleetGpu] = ()


def fleet_of(sweep: SweepOutcome, prices: Mapping[str, float]) -> Fleet:
    main, varied = next(iter(sweep.metrics), None), sweep.axes_with_results
    others = [axis for axis in varied if axis not in (*GPU_AXES, "gpu_type")]
    gpus = [
        FleetGpu(point, series, label_of(point.params, others))
        for point in sweep.points
        for series in point.metric_series
        if series.metric == main and direction(series.better, series.unit)
    ]
    has_gpu_axes = bool(set(GPU_AXES) & set(varied))
    models = _models([gpu for gpu in gpus if gpu.series.gpu_model], prices)
    is_of_use = any(model.per_watt or model.per_cost for model in models) or len({m.setting for m in models}) < len(
        models
    )
    alive = [gpu for gpu in gpus if min(gpu.series.values) > 0]
    settings = {gpu.setting for gpu in alive} if has_gpu_axes else set()
    return Fleet(
        _peer_comparisons(alive, max(sweep.sweep.tolerance, GPUS_DIFFER_BY)) if has_gpu_axes else [],
        models if has_gpu_axes or is_of_use else [],
        has_gpu_axes,
        [gpu for gpu in gpus if min(gpu.series.values) <= 0 and gpu.setting in settings],
    )


def stages_for(goal: Goal) -> list[int]:
    """The runs that a suspect would have after each stage. Adaptive repeats have their own rule for stopping."""
    is_adaptive = goal.adaptive is not None and goal.repeats >= FEWEST_RUNS
    return [] if is_adaptive else [runs for runs in RUNS_OF_A_SUSPECT if runs > goal.repeats]


def runs_to_confirm(sweep: SweepOutcome, stage: int) -> dict[PointOutcome, int]:
    """The runs in all that suspects should have after this stage, and that their peers need as a reference."""
    comparisons = fleet_of(sweep, {}).peer_comparisons
    gap = max(sweep.sweep.tolerance, STILL_SUSPECT if stage else GPUS_DIFFER_BY)
    suspects = [
        (comparison.gpu, stages[stage])
        for comparison in comparisons
        if stage < len(stages := stages_for(comparison.gpu.point.point.goal))
        and comparison.is_suspect(gap)
        and not (comparison.has_few_runs and stage)
        # More runs would print the same digits again.
        and (comparison.has_few_runs or len(set(comparison.gpu.series.values)) > 1)
    ]
    of_groups = {_peer_group(gpu): runs for gpu, runs in suspects}
    wanted = {
        comparison.gpu.point: math.ceil(runs / comparison.peers)
        for comparison in comparisons
        if (runs := of_groups.get(_peer_group(comparison.gpu)))
    }
    wanted |= {gpu.point: runs for gpu, runs in suspects}
    return {point: count for point, count in wanted.items() if point.status == "ok" and count > len(point.timed)}


def _peer_group(gpu: FleetGpu) -> tuple[str, ...]:
    return gpu.setting, gpu.series.gpu_model, gpu.series.other_site


def once_each(peer_comparisons: Iterable[PeerComparison]) -> list[PeerComparison]:
    """Each GPU's first, which among the slowest first is its worst setting."""
    found: dict[str, PeerComparison] = {}
    for comparison in peer_comparisons:
        found.setdefault(comparison.gpu.name, comparison)
    return list(found.values())


def _grouped(gpus: Sequence[FleetGpu], key: Callable[[FleetGpu], object]) -> list[list[FleetGpu]]:
    groups: dict[object, list[FleetGpu]] = {}
    for gpu in gpus:
        groups.setdefault(key(gpu), []).append(gpu)
    return list(groups.values())


def _peer_comparisons(gpus: Sequence[FleetGpu], tolerance: float) -> list[PeerComparison]:
    """The slowest first."""
    listed: list[tuple[FleetGpu, MetricSeries, int]] = []
    scatters: dict[int, list[float]] = {}
    for group in (group for group in _grouped(gpus, _peer_group) if len(group) > 1):
        metric_series = sorted((gpu.series for gpu in group), key=lambda series: series.summary.median)
        is_rate = direction(metric_series[0].better, metric_series[0].unit) == "higher"
        # Of two in the middle, the faster: half of the GPUs may be slow.
        typical = metric_series[(len(metric_series) - (not is_rate)) // 2]
        fewest_runs = min(len(series.values) for series in metric_series)
        medians = [series.summary.median for series in metric_series]
        for gpu in group:
            scatters[id(gpu.series)] = medians
            runs = len(gpu.series.values)
            has_more_runs = fewest_runs < FEWEST_RUNS <= runs or (gpu.has_extra_runs and fewest_runs < runs)
            listed.append((gpu, _first_runs_of_peers(gpu, group) if has_more_runs else typical, len(group) - 1))

    tested = [gpu for gpu, _, _ in listed if len(gpu.series.values) >= FEWEST_RUNS]
    # Suspects were picked from all GPUs by their first runs, and are tested again after each stage.
    goals = [gpu.point.point.goal for gpu in tested if gpu.has_extra_runs]
    stages = (len(stages_for(goal)) + (goal.repeats >= FEWEST_RUNS) for goal in goals)
    looks = max(stages) * len(listed) / len(tested) if goals else 1
    comparisons = _compared([(gpu.series, typical) for gpu, typical, _ in listed], scatters, tolerance, looks)
    peer_comparisons = (
        PeerComparison(gpu, peers, **vars(comparison))
        for (gpu, _, peers), comparison in zip(listed, comparisons, strict=True)
    )
    return sorted(peer_comparisons, key=lambda comparison: comparison.speed)


def _first_runs_of_peers(gpu: FleetGpu, group: Sequence[FleetGpu]) -> MetricSeries:
    """As many from each. Later runs were given to GPUs that looked slow, so they are no fair sample."""
    peers = [other.series for other in group if other is not gpu]
    count = min(len(series.values) for series in peers)
    values = [value for series in peers for value in series.values[:count]]
    return replace(peers[0], values=values, rounds=[None] * len(values))


def _compared(
    pairs: list[tuple[MetricSeries, MetricSeries]], scatters: dict[int, list[float]], tolerance: float, looks: float
) -> list[Comparison]:
    """By a GPU's own scatter, and by that of its peers: a faulty GPU is often erratic too, which hides it."""
    own = {id(series): unpaired_contrast(series, typical) for series, typical in pairs}

    def by_its_runs(series: MetricSeries, _: MetricSeries) -> Contrast | None:
        return own[id(series)]

    def by_its_peers(series: MetricSeries, typical: MetricSeries) -> Contrast | None:
        found = own[id(series)]
        if not (found and found.error):
            return None
        # The median itself would make too much of two unlucky runs in three.
        gap = replace(least_gap(series.summary, typical.summary.median), rounding=found.rounding)
        return against_peers(gap, scatters[id(series)])

    second = compare_pairs(pairs, tolerance, by_its_peers, looks=2 * looks)
    first = compare_pairs(
        pairs, tolerance, by_its_runs, looks=looks * (2 if any(other.interval for other in second) else 1)
    )
    # The interval stays the GPU's own, since its peers do not show how erratic it is.
    return [
        replace(comparison, verdict=other.verdict, test=other.test) if other.differs else comparison
        for comparison, other in zip(first, second, strict=True)
    ]


def _models(gpus: Sequence[FleetGpu], prices: Mapping[str, float]) -> list[GpuModel]:
    has_drivers = len({gpu.series.device for gpu in gpus}) > len({gpu.series.gpu_model for gpu in gpus})
    models = []
    for group in _grouped(gpus, lambda gpu: (gpu.setting, gpu.series.device)):
        first = group[0].series
        series = _joined(first, [gpu.series.values for gpu in group])
        per_watt = per_cost = None
        if first.better == "higher":
            if all(watts := [_per_watt(gpu) for gpu in group]):
                per_watt = _joined(first, watts)
            if price := _price(group[0].devices, prices):
                per_cost = replace(series, values=[value / price for value in series.values])
        name = first.gpu_model + f", driver {first.driver}" * has_drivers
        models.append(GpuModel(name, group[0].setting, group, series, per_watt, per_cost))
    return models


def _joined(like: MetricSeries, gpus: Sequence[list[float]]) -> MetricSeries:
    values = list(map(statistics.median, gpus)) if len(gpus) >= FEWEST_GPUS else [v for own in gpus for v in own]
    return replace(like, values=values, rounds=[None] * len(values))


def _per_watt(gpu: FleetGpu) -> list[float]:
    """Each run's work over all its energy. The workload must declare for how long it works."""
    point = gpu.point
    if (duration_s := point.sweep.traits.work_time_s(point.params)) is None:
        return []
    runs = (run for run in point.timed if run.fingerprint and run.process.clients == 1)
    alike = (run.metrics for run in runs if run.fingerprint and run.fingerprint.gpu_model == gpu.series.gpu_model)
    return [
        metrics[gpu.series.metric].value * duration_s / metrics[ENERGY].value
        for metrics in alike
        if {ENERGY, WALL_TIME, gpu.series.metric} <= metrics.keys()
        and metrics[ENERGY].value > 0
        and duration_s >= _MOSTLY * metrics[WALL_TIME].value
    ]


def _price(gpus: Sequence[Gpu], prices: Mapping[str, float]) -> float | None:
    """Of all the point's GPUs. The longest name that fits counts. A MIG instance has no price."""
    names = [max((name for name in prices if is_of_type(gpu, name)), key=len, default=None) for gpu in gpus]
    if None in names or any(gpu.mig for gpu in gpus):
        return None
    return math.fsum(prices[name] for name in names if name)
