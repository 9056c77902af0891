"""Findings on which setting is better, along axes that have no baseline."""

from dataclasses import dataclass

from warpsweep.analysis.comparisons import Comparison, compare_pairs
from warpsweep.analysis.fleet import GPU_AXES
from warpsweep.analysis.scaling import WORKERS, Group, Member, amounts_of, groups_along
from warpsweep.model.study import label_of
from warpsweep.report.findings.caches import headline_series
from warpsweep.report.findings.causes import cause_of_gap
from warpsweep.report.findings.finding import Facts, Finding
from warpsweep.report.verdicts import show_interval
from warpsweep.report.wording import compared, is_narrow, opening, ratio_of
from warpsweep.units import numeric


@dataclass(frozen=True)
class _Effect:
    group: Group
    member: Member
    comparison: Comparison

    @property
    def sides(self) -> tuple[str, ...]:
        return tuple(
            label_of(one.point.point.params, [self.group.axis]) for one in (self.member, self.group.members[0])
        )


def _taken(facts: Facts) -> set[str]:
    """The axes that other rules speak of."""
    taken = {*amounts_of(facts.sweep), *WORKERS, *GPU_AXES, "gpu_type", "seed", *facts.sweep.sweep.baseline_axes}
    return taken | {one.group.axis for one in facts.analysis.scaling.slices}


def choices_of(facts: Facts) -> list[str]:
    """The axes whose values are names."""
    taken = _taken(facts)
    return [axis for axis in facts.sweep.axes_with_results if axis not in taken and not _is_numeric(facts, axis)]


def effects_of_axes(facts: Facts) -> list[Finding]:
    """Each value against the axis's first, along the axes that no other rule speaks of. The largest first."""
    sweep, taken = facts.sweep, _taken(facts)
    axes = [] if facts.fleet.has_gpu_axes else [axis for axis in sweep.axes_with_results if axis not in taken]
    # That more work takes longer is no news, so two sizes are compared only where there is nothing else.
    choices = [axis for axis in axes if axis == "clients" or not _is_numeric(facts, axis)]
    has_other_news = bool(choices or sweep.sweep.baseline_axes or taken & set(sweep.axes_with_results))
    groups = [g for axis in (choices if has_other_news else axes) for g in groups_along(sweep, axis, sweep.key_metrics)]
    headlines = {id(point) for point, _ in headline_series(facts)}
    # A gap between two rates of the cache is no more a headline than they are.
    groups = [group for group in groups if any(id(one.point) in headlines for one in group.members)]
    pairs = [(group, member) for group in groups for member in group.members[1:]]
    comparisons = compare_pairs([(member.series, group.series) for group, member in pairs], sweep.sweep.tolerance)
    by_sides: dict[tuple[str, ...], list[_Effect]] = {}
    for effect in (
        _Effect(*pair, comparison) for pair, comparison in zip(pairs, comparisons, strict=True) if comparison.interval
    ):
        by_sides.setdefault(effect.sides, []).append(effect)
    found = filter(None, (_of_effects(facts, effects) for effects in by_sides.values()))
    ordered = sorted(found, key=lambda pair: -pair[0])
    # One sentence about no difference is enough.
    return [finding for size, finding in ordered if size] + [finding for size, finding in ordered if not size][:1]


def _is_numeric(facts: Facts, axis: str) -> bool:
    return all(numeric(point.params[axis]) is not None for point in facts.sweep.sweep.points if axis in point.params)


def _of_effects(facts: Facts, effects: list[_Effect]) -> tuple[float, Finding] | None:
    """By the main metric, or by wall_s where only that differs. Of several groups, the two ends are told."""

    def where(effect: _Effect) -> str:
        return facts.where(effect.group.others, effect.group.series)

    own = [one for one in effects if one.group.series.metric == facts.main]
    differing = [one for one in own if one.comparison.differs]
    if not differing and not (own and all(is_narrow(ratio_of(one.comparison)) for one in own)):
        return None
    differing = differing or [one for one in effects if one.comparison.differs]
    if not differing:
        first = own[0]
        metric, (value, reference) = facts.main, first.sides
        text = f"{value} is not shown to differ from {reference} in {metric}"
        if len(own) > 1:
            return 0, Finding(f"{text}, in the {len(own):,} settings that have intervals.", metric)
        return 0, Finding(opening(where(first), f"{text} ({show_interval(first.comparison.interval)})."), metric)
    largest = max(differing, key=lambda one: one.comparison.gap)
    series, (value, reference) = largest.group.series, largest.sides
    text = opening(where(largest), f"{value} {compared(ratio_of(largest.comparison), series, reference)}.")
    pair = (largest.group.members[0].point, largest.member.point)
    ordered = {"better": pair, "worse": pair[::-1]}.get(largest.comparison.verdict or "", ())
    text += cause_of_gap(facts, ordered, series.metric)
    top = ratio_of(largest.comparison).value
    alike = [one for one in effects if one.group.series.metric == series.metric and one is not largest]
    text += f" That gap is the largest of {len(alike) + 1:,} settings." * (len(alike) > 2)
    if other := max(alike, key=lambda one: max(r := ratio_of(one.comparison).value / top, 1 / r), default=None):
        said = (
            f"it {compared(ratio_of(other.comparison), series)}"
            if other.comparison.differs
            else "no difference is shown"
        )
        is_same = other.comparison.verdict == "same"
        text += (
            f" With {where(other)}, {f'they are within {100 * facts.sweep.sweep.tolerance:g}%' if is_same else said}."
        )
    return largest.comparison.gap, Finding(text, series.metric, ordered)
