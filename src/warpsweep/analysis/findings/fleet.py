"""Findings on a fleet: its slow GPUs, and its GPU models."""

from dataclasses import dataclass, field, replace
from typing import Literal

from warpsweep.analysis.comparisons.family import compare_pairs
from warpsweep.analysis.comparisons.fleet import (
    FEWEST_GPUS,
    GPU_AXES,
    STILL_SUSPECT,
    FleetGpu,
    GpuModel,
    PeerComparison,
    once_each,
)
from warpsweep.analysis.dataset import MetricSeries
from warpsweep.analysis.estimates import Estimate
from warpsweep.analysis.findings.facts import Facts, fits_in_cache
from warpsweep.analysis.findings.finding import Finding, Setting, ratio_of
from warpsweep.metrics.units import direction
from warpsweep.stats.contrast import FEWEST_RUNS

# A GPU that lacks this share of its peers' speed is worth a look, however few the runs.
_GROSS = 0.1

Per = Literal["watt", "cost"] | None


@dataclass(frozen=True)
class DeadGpus(Finding):
    """Their metric was zero or less in a run, so no ratio can compare them."""

    metric: str
    gpus: tuple[Setting, ...]


@dataclass(frozen=True)
class SlowGpus(Finding):
    """Each list has the slowest first."""

    where: Setting
    slow: tuple[PeerComparison, ...]
    suspects: tuple[PeerComparison, ...]


@dataclass(frozen=True)
class SuspectGpus(Finding):
    """They lie far behind their peers, but no test confirms it."""

    where: Setting
    suspects: tuple[PeerComparison, ...]
    # Whether the first has enough runs, but all with one value.
    is_constant: bool


@dataclass(frozen=True)
class NoSlowGpu(Finding):
    gpu_count: int
    slowest: PeerComparison


@dataclass(frozen=True, kw_only=True)
class ModelFinding(Finding):
    model: GpuModel
    where: Setting = field(default_factory=Setting)
    per: Per = None
    fits_in_cache: bool = False


@dataclass(frozen=True)
class ModelResult(ModelFinding):
    series: MetricSeries


@dataclass(frozen=True)
class ModelRange(ModelFinding):
    """The median of a few GPUs may be a value that none of them gives."""


@dataclass(frozen=True)
class BestModel(ModelFinding):
    runner_up: GpuModel
    ratio: Estimate


def slow_gpus(facts: Facts) -> list[Finding]:
    if dead := tuple(dict.fromkeys(Setting.of(gpu.point.params, GPU_AXES) for gpu in facts.fleet.dead)):
        return [DeadGpus(facts.main, dead), *_slow(facts)]
    return _slow(facts) or _none_slow(facts)


def _slow(facts: Facts) -> list[Finding]:
    comparisons = facts.fleet.peer_comparisons
    slow = once_each(comparison for comparison in comparisons if comparison.verdict == "worse")
    named = {comparison.gpu.name for comparison in slow}
    gap = max(STILL_SUSPECT, facts.sweep.sweep.tolerance)
    limit = 1 - max(_GROSS, facts.sweep.sweep.tolerance)
    suspects = once_each(
        comparison
        for comparison in comparisons
        if comparison.gpu.name not in named
        and (comparison.speed <= limit or (comparison.has_few_runs and comparison.is_suspect(gap)))
    )
    if slow:
        return [SlowGpus(_where(facts, slow[0].gpu), tuple(slow), tuple(suspects))]
    if not suspects:
        return []
    values = suspects[0].gpu.series.values
    is_constant = len(values) >= FEWEST_RUNS and len(set(values)) == 1
    return [SuspectGpus(_where(facts, suspects[0].gpu), tuple(suspects), is_constant)]


def _where(facts: Facts, gpu: FleetGpu) -> Setting:
    axes = (axis for axis in facts.sweep.axes_with_results if axis not in (*GPU_AXES, "gpu_type"))
    return Setting.of(gpu.point.params, axes)


def _none_slow(facts: Facts) -> list[Finding]:
    comparisons = facts.fleet.peer_comparisons
    if not comparisons:
        return []
    return [NoSlowGpu(len(once_each(comparisons)), comparisons[0])]


def models(facts: Facts) -> list[Finding]:
    """In the setting with the most models, and of those the one with the best result beyond the cache."""
    by_setting: dict[str, list[GpuModel]] = {}
    for model in facts.fleet.models:
        by_setting.setdefault(model.setting, []).append(model)
    if not by_setting:
        return []
    series = facts.fleet.models[0].series
    sign = 1 if direction(series.better, series.unit) == "higher" else -1

    def merit(group: list[GpuModel]) -> tuple[bool, int, float]:
        return not any(map(_is_cached, group)), len(group), max(sign * model.series.summary.median for model in group)

    group = sorted(max(by_setting.values(), key=merit), key=lambda model: -sign * model.series.summary.median)
    found = [
        _fastest(facts, group),
        _leader(facts, [(model, model.per_watt) for model in group if model.per_watt], "watt"),
        _leader(facts, [(model, model.per_cost) for model in group if model.per_cost], "cost"),
    ]
    return [replace(finding, where=_where(facts, group[0].members[0])) for finding in found if finding]


def _is_cached(model: GpuModel) -> bool:
    return bool(fits_in_cache(model.members[0].point, model.series))


def _fastest(facts: Facts, group: list[GpuModel]) -> ModelFinding | None:
    first, is_cached = group[0], _is_cached(group[0])
    if len(group) > 1:
        ratio = _sure_lead(facts, [model.series for model in group])
        return BestModel(group[1], ratio, model=first, fits_in_cache=is_cached) if ratio else None
    if first.gpu_count > 1 and (first.gpu_count < FEWEST_GPUS or first.series.summary.ci_low is None):
        return ModelRange(model=first, fits_in_cache=is_cached)
    return ModelResult(first.series, model=first, fits_in_cache=is_cached)


def _leader(facts: Facts, rates: list[tuple[GpuModel, MetricSeries]], per: Per) -> ModelFinding | None:
    if not rates:
        return None
    ranked = sorted(rates, key=lambda pair: -pair[1].summary.median)
    model, series = ranked[0]
    if len(ranked) == 1:
        return ModelResult(series, model=model, per=per)
    ratio = _sure_lead(facts, [series for _, series in ranked])
    return BestModel(ranked[1][0], ratio, model=model, per=per) if ratio else None


def _sure_lead(facts: Facts, ranked: list[MetricSeries]) -> Estimate | None:
    """The ratio of the first to the second, if the first is surely better."""
    (comparison,) = compare_pairs([(ranked[0], ranked[1])], facts.sweep.sweep.tolerance, looks=len(ranked) - 1)
    return ratio_of(comparison) if comparison.verdict == "better" else None
