"""Findings on a fleet: its slow cards, and its GPU models."""

from warpsweep.analysis.comparisons import rule
from warpsweep.analysis.fleet import FEWEST_CARDS, GpuModel, Standing, once_each
from warpsweep.analysis.metrics import direction
from warpsweep.analysis.outcome import Figure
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
    if not (dead := list(dict.fromkeys(card.name for card in facts.fleet.dead))):
        return _slow(facts) or _none_slow(facts)
    text = f"{facts.main} was zero or less in a run of {listed(dead)}, which cannot be compared with the other cards."
    return [Finding(text, "points"), *_slow(facts)]


def _slow(facts: Facts) -> list[Finding]:
    standings = facts.fleet.standings
    slow = once_each(one for one in standings if one.verdict == "worse")
    named = {one.card.name for one in slow}
    limit = 1 - max(_GROSS, facts.sweep.sweep.tolerance)
    suspects = once_each(one for one in standings if one.speed <= limit and one.card.name not in named)
    if slow:
        first, *rest = slow
        text = f"{first.card.name} {compared(ratio_of(first), first.card.figure, _peers(first))}."
        text += f" Also slow: {listed([f'{one.card.name} ({1 - one.speed:.0%})' for one in rest], 4)}." * bool(rest)
        # Peers show how runs usually scatter, but not how bad a rare one is.
        text += " One bad run could cause that: repeat it." * (first.card.figure.summary.runs < FEWEST_RUNS)
    elif suspects:
        first, *suspects = suspects
        is_constant = first.card.figure.summary.runs >= FEWEST_RUNS and len(set(first.card.figure.values)) == 1
        text = (
            f"{first.card.name} has only {percent(first.speed)} of the speed of {_peers(first)} in {facts.main}, "
            f"but the runs {'never vary, so it is not' if is_constant else 'are too few to be'} sure."
        )
    else:
        return []
    others = [f"{one.card.name} ({percent(one.speed)} of the speed)" for one in suspects]
    text += f" Perhaps slow too: {listed(others)}." * bool(others)
    return [Finding(opening(first.card.setting, text), "cards")]


def _peers(one: Standing) -> str:
    model = one.card.figure.gpu_model or "CPU"
    return f"its {one.peers:,} {model} peers" if one.peers > 1 else f"its {model} peer"


def _none_slow(facts: Facts) -> list[Finding]:
    standings = facts.fleet.standings
    if not standings or not all(one.interval for one in standings):
        return []
    text = (
        f"None of {plural(len(once_each(standings)), 'card')} is shown to be slower than its peers in {facts.main}. "
        f"The slowest, {standings[0].card.name}, has {standings[0].speed:.1%} of their speed."
    )
    return [Finding(text, "cards")]


def models(facts: Facts) -> list[Finding]:
    """In the setting with the most models, and of those the best result beyond the cache."""
    settings: dict[str, list[GpuModel]] = {}
    for model in facts.fleet.models:
        settings.setdefault(model.setting, []).append(model)
    if not settings:
        return []
    sign = 1 if direction(facts.fleet.models[0].figure.better, facts.fleet.models[0].figure.unit) == "higher" else -1

    def merit(group: list[GpuModel]) -> tuple[bool, int, float]:
        is_cached = any(fits(model.members[0].point, model.figure) for model in group)
        return not is_cached, len(group), max(sign * model.figure.summary.median for model in group)

    group = max(settings.values(), key=merit)
    group = sorted(group, key=lambda model: -sign * model.figure.summary.median)
    fastest = _fastest(facts, group)
    found = [
        fastest and fastest + on_the_cache(group[0].members[0].point, group[0].figure),
        _leader(facts, [(one, one.per_watt) for one in group if one.per_watt], "watt"),
        _leader(facts, [(one, one.per_cost) for one in group if one.per_cost], "unit of cost"),
    ]
    names = ("models", "per-watt", "per-cost")
    return [Finding(opening(group[0].setting, text), name) for text, name in zip(found, names, strict=True) if text]


def _gives(model: GpuModel, figure: Figure, per: str = "") -> str:
    if figure.summary.ci_low is not None:
        return f"{model.name} gives {stated(figure)}{per}{f', over {model.cards:,} cards' * (model.cards > 1)}."
    behind = f" ({model.cards} cards)" if model.cards >= FEWEST_CARDS else runs_behind([figure])
    return f"{model.name} gives {amount(figure.summary.median, figure.unit)}{per}{behind}."


def _fastest(facts: Facts, group: list[GpuModel]) -> str | None:
    first = group[0]
    if len(group) > 1:
        (ruling,) = rule([(first.figure, group[1].figure)], facts.sweep.sweep.tolerance, looks=len(group) - 1)
        is_sure = ruling.verdict == "better"
        return f"{first.name} {compared(ratio_of(ruling), first.figure, group[1].name)}." if is_sure else None
    # The median of a few cards may be a figure that none of them gives.
    if first.cards > 1 and (first.cards < FEWEST_CARDS or first.figure.summary.ci_low is None):
        figures = [card.figure for card in first.members]
        medians = extent([figure.summary.median for figure in figures], first.figure.unit)
        return f"{first.cards} cards of {first.name} give {medians}{runs_behind(figures)}."
    return _gives(first, first.figure)


def _leader(facts: Facts, figures: list[tuple[GpuModel, Figure]], what: str) -> str | None:
    if not figures:
        return None
    (model, figure), *rest = sorted(figures, key=lambda pair: -pair[1].summary.median)
    if not rest:
        return _gives(model, figure, f" for each {what}")
    (ruling,) = rule([(figure, rest[0][1])], facts.sweep.sweep.tolerance, looks=len(rest))
    if ruling.verdict != "better":
        return None
    ratio = with_interval(ratio_of(ruling), times)
    return f"{model.name} gives {ratio} the {facts.main} of {rest[0][0].name} for each {what}."
