"""Findings on a fleet: its slow cards, and its GPU models."""

from warpsweep.analysis.comparisons import compare_pairs
from warpsweep.analysis.fleet import FEWEST_GPUS, GpuModel, PeerComparison, once_each
from warpsweep.analysis.metrics import direction
from warpsweep.analysis.outcome import MetricSeries
from warpsweep.report.findings.caches import fits, on_the_cache
from warpsweep.report.findings.finding import Facts, Finding
from warpsweep.report.wording import (
    amount,
    compared,
    extent,
    listed,
    opening,
    percent,
    ratio_of,
    runs_behind,
    stated,
    times,
    with_interval,
)
from warpsweep.stats.contrast import FEWEST_RUNS
from warpsweep.units import plural

# A card that lacks this share of its peers' speed is worth a look, however few the runs.
_GROSS = 0.1


def slow_cards(facts: Facts) -> list[Finding]:
    if not (dead := list(dict.fromkeys(gpu.name for gpu in facts.fleet.dead))):
        return _slow(facts) or _none_slow(facts)
    text = f"{facts.main} was zero or less in a run of {listed(dead)}, which cannot be compared with the other cards."
    return [Finding(text, "points"), *_slow(facts)]


def _slow(facts: Facts) -> list[Finding]:
    peer_comparisons = facts.fleet.peer_comparisons
    slow = once_each(one for one in peer_comparisons if one.verdict == "worse")
    named = {one.gpu.name for one in slow}
    limit = 1 - max(_GROSS, facts.sweep.sweep.tolerance)
    suspects = once_each(one for one in peer_comparisons if one.speed <= limit and one.gpu.name not in named)
    if slow:
        first, *rest = slow
        text = f"{first.gpu.name} {compared(ratio_of(first), first.gpu.series, _peers(first))}."
        text += f" Also slow: {listed([f'{one.gpu.name} ({1 - one.speed:.0%})' for one in rest], 4)}." * bool(rest)
        # Peers show how runs usually scatter, but not how bad a rare one is.
        text += " One bad run could cause that: repeat it." * (first.gpu.series.summary.runs < FEWEST_RUNS)
    elif suspects:
        first, *suspects = suspects
        is_constant = first.gpu.series.summary.runs >= FEWEST_RUNS and len(set(first.gpu.series.values)) == 1
        text = (
            f"{first.gpu.name} has only {percent(first.speed)} of the speed of {_peers(first)} in {facts.main}, "
            f"but the runs {'never vary, so it is not' if is_constant else 'are too few to be'} sure."
        )
    else:
        return []
    others = [f"{one.gpu.name} ({percent(one.speed)} of the speed)" for one in suspects]
    text += f" Perhaps slow too: {listed(others)}." * bool(others)
    return [Finding(opening(first.gpu.setting, text), "cards")]


def _peers(one: PeerComparison) -> str:
    model = one.gpu.series.gpu_model or "CPU"
    return f"its {one.peers:,} {model} peers" if one.peers > 1 else f"its {model} peer"


def _none_slow(facts: Facts) -> list[Finding]:
    peer_comparisons = facts.fleet.peer_comparisons
    if not peer_comparisons or not all(one.interval for one in peer_comparisons):
        return []
    text = (
        f"None of {plural(len(once_each(peer_comparisons)), 'card')} is shown to be slower "
        f"than its peers in {facts.main}. "
        f"The slowest, {peer_comparisons[0].gpu.name}, has {peer_comparisons[0].speed:.1%} of their speed."
    )
    return [Finding(text, "cards")]


def models(facts: Facts) -> list[Finding]:
    """In the setting with the most models, and of those the best result beyond the cache."""
    settings: dict[str, list[GpuModel]] = {}
    for model in facts.fleet.models:
        settings.setdefault(model.setting, []).append(model)
    if not settings:
        return []
    sign = 1 if direction(facts.fleet.models[0].series.better, facts.fleet.models[0].series.unit) == "higher" else -1

    def merit(group: list[GpuModel]) -> tuple[bool, int, float]:
        is_cached = any(fits(model.members[0].point, model.series) for model in group)
        return not is_cached, len(group), max(sign * model.series.summary.median for model in group)

    group = max(settings.values(), key=merit)
    group = sorted(group, key=lambda model: -sign * model.series.summary.median)
    fastest = _fastest(facts, group)
    found = [
        fastest and fastest + on_the_cache(group[0].members[0].point, group[0].series),
        _leader(facts, [(one, one.per_watt) for one in group if one.per_watt], "watt"),
        _leader(facts, [(one, one.per_cost) for one in group if one.per_cost], "unit of cost"),
    ]
    names = ("models", "per-watt", "per-cost")
    return [Finding(opening(group[0].setting, text), name) for text, name in zip(found, names, strict=True) if text]


def _gives(model: GpuModel, series: MetricSeries, per: str = "") -> str:
    if series.summary.ci_low is not None:
        return f"{model.name} gives {stated(series)}{per}{f', over {model.gpu_count:,} cards' * (model.gpu_count > 1)}."
    behind = f" ({model.gpu_count} cards)" if model.gpu_count >= FEWEST_GPUS else runs_behind([series])
    return f"{model.name} gives {amount(series.summary.median, series.unit)}{per}{behind}."


def _fastest(facts: Facts, group: list[GpuModel]) -> str | None:
    first = group[0]
    if len(group) > 1:
        (comparison,) = compare_pairs(
            [(first.series, group[1].series)], facts.sweep.sweep.tolerance, looks=len(group) - 1
        )
        is_sure = comparison.verdict == "better"
        return f"{first.name} {compared(ratio_of(comparison), first.series, group[1].name)}." if is_sure else None
    # The median of a few cards may be a figure that none of them gives.
    if first.gpu_count > 1 and (first.gpu_count < FEWEST_GPUS or first.series.summary.ci_low is None):
        metric_series = [gpu.series for gpu in first.members]
        medians = extent([series.summary.median for series in metric_series], first.series.unit)
        return f"{first.gpu_count} cards of {first.name} give {medians}{runs_behind(metric_series)}."
    return _gives(first, first.series)


def _leader(facts: Facts, metric_series: list[tuple[GpuModel, MetricSeries]], what: str) -> str | None:
    if not metric_series:
        return None
    (model, series), *rest = sorted(metric_series, key=lambda pair: -pair[1].summary.median)
    if not rest:
        return _gives(model, series, f" for each {what}")
    (comparison,) = compare_pairs([(series, rest[0][1])], facts.sweep.sweep.tolerance, looks=len(rest))
    if comparison.verdict != "better":
        return None
    ratio = with_interval(ratio_of(comparison), times)
    return f"{model.name} gives {ratio} the {facts.main} of {rest[0][0].name} for each {what}."
