"""Findings on which value is better, along axes that have no baseline."""

from dataclasses import dataclass

from warpsweep.analysis.comparisons.family import Comparison, compare_pairs
from warpsweep.analysis.comparisons.fleet import GPU_AXES
from warpsweep.analysis.dataset import PointOutcome
from warpsweep.analysis.estimates import Estimate
from warpsweep.analysis.findings.facts import Facts
from warpsweep.analysis.findings.finding import Difference, Finding, Setting, is_narrow, ratio_of
from warpsweep.analysis.findings.traces.causes import GapCause, cause_of_gap
from warpsweep.analysis.scaling import Group, Member, amounts_of, groups_along, workers_of
from warpsweep.units import numeric


@dataclass(frozen=True)
class OtherGroup:
    """The same two values, at the setting of the other axes where their ratio is most unlike."""

    where: Setting
    ratio: Estimate
    differs: bool
    # The tolerance, where they are shown to be within it.
    within: float | None


@dataclass(frozen=True)
class AxisEffect(Finding):
    """The largest of `groups` differences between two values of an axis."""

    where: Setting
    difference: Difference
    reference: Setting
    cause: GapCause | None
    groups: int
    other_group: OtherGroup | None


@dataclass(frozen=True)
class NoAxisEffect(Finding):
    """`where` and `difference` are those of the first of the groups."""

    where: Setting
    difference: Difference
    reference: Setting
    groups: int


@dataclass(frozen=True)
class _Effect:
    group: Group
    member: Member
    comparison: Comparison

    @property
    def sides(self) -> tuple[Setting, ...]:
        members = (self.member, self.group.members[0])
        return tuple(Setting.of(member.point.point.params, [self.group.axis]) for member in members)

    @property
    def points(self) -> tuple[PointOutcome, ...]:
        return self.group.members[0].point, self.member.point

    @property
    def metric(self) -> str:
        return self.group.series.metric

    @property
    def ratio(self) -> Estimate:
        return ratio_of(self.comparison)

    @property
    def difference(self) -> Difference:
        return Difference(self.sides[0], self.ratio, self.member.series)

    def where(self, facts: Facts) -> Setting:
        return facts.where(self.group.others, self.group.series)


def _axes_of_other_rules(facts: Facts) -> set[str]:
    taken = {
        *amounts_of(facts.sweep),
        *workers_of(facts.sweep),
        *GPU_AXES,
        "gpu_type",
        "seed",
        *facts.sweep.sweep.baseline_axes,
    }
    return taken | {ratio.group.axis for ratio in facts.analysis.scaling.slices}


def _is_numeric(facts: Facts, axis: str) -> bool:
    return all(numeric(point.params[axis]) is not None for point in facts.sweep.sweep.points if axis in point.params)


def named_axes(facts: Facts) -> list[str]:
    """The axes whose values are names."""
    taken = _axes_of_other_rules(facts)
    return [axis for axis in facts.sweep.axes_with_results if axis not in taken and not _is_numeric(facts, axis)]


def effects_of_axes(facts: Facts) -> list[Finding]:
    """Each value against the axis's first, along the axes that no other rule speaks of. The largest first."""
    sweep, taken = facts.sweep, _axes_of_other_rules(facts)
    axes = [] if facts.fleet.has_gpu_axes else [axis for axis in sweep.axes_with_results if axis not in taken]
    # It is obvious that more work takes longer, so two sizes are compared only where there is nothing else.
    choices = [axis for axis in axes if axis == "clients" or not _is_numeric(facts, axis)]
    if choices or sweep.sweep.baseline_axes or taken & set(sweep.axes_with_results):
        axes = choices
    headlines = {id(point) for point, _ in facts.headline_series}
    pairs = [
        (group, member)
        for axis in axes
        for group in groups_along(sweep, axis, sweep.key_metrics)
        # Points that fit in a cache make no headline, so neither does a gap between two of them.
        if any(id(member.point) in headlines for member in group.members)
        for member in group.members[1:]
    ]
    comparisons = compare_pairs([(member.series, group.series) for group, member in pairs], sweep.sweep.tolerance)
    by_sides: dict[tuple[Setting, ...], list[_Effect]] = {}
    for (group, member), comparison in zip(pairs, comparisons, strict=True):
        if comparison.interval:
            effect = _Effect(group, member, comparison)
            by_sides.setdefault(effect.sides, []).append(effect)
    found = filter(None, (_of_effects(facts, effects) for effects in by_sides.values()))
    ordered = sorted(found, key=lambda pair: -pair[0])
    # One finding of no difference is enough.
    return [finding for size, finding in ordered if size] + [finding for size, finding in ordered if not size][:1]


def _of_effects(facts: Facts, effects: list[_Effect]) -> tuple[float, Finding] | None:
    """By the main metric, or by wall_s where only that differs. With the size of the difference."""
    own = [effect for effect in effects if effect.metric == facts.main]
    differing = [effect for effect in own if effect.comparison.differs]
    if not differing and not (own and all(is_narrow(effect.ratio) for effect in own)):
        return None
    differing = differing or [effect for effect in effects if effect.comparison.differs]
    if not differing:
        first = own[0]
        return 0, NoAxisEffect(first.where(facts), first.difference, first.sides[1], len(own), points=first.points)
    largest = max(differing, key=lambda effect: effect.comparison.gap)
    pair = largest.points
    slow_then_fast = {"better": pair, "worse": pair[::-1]}.get(largest.comparison.verdict or "", ())
    others = [effect for effect in effects if effect.metric == largest.metric and effect is not largest]
    return largest.comparison.gap, AxisEffect(
        largest.where(facts),
        largest.difference,
        reference=largest.sides[1],
        cause=cause_of_gap(facts, slow_then_fast, largest.metric),
        groups=len(others) + 1,
        other_group=_most_unlike(facts, largest, others) if others else None,
        points=slow_then_fast or pair,
    )


def _most_unlike(facts: Facts, largest: _Effect, others: list[_Effect]) -> OtherGroup:
    top = largest.ratio.value
    other = max(others, key=lambda effect: max(effect.ratio.value / top, top / effect.ratio.value))
    within = facts.sweep.sweep.tolerance if other.comparison.verdict == "same" else None
    return OtherGroup(other.where(facts), other.ratio, other.comparison.differs, within)
