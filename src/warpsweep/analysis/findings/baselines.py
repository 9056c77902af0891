"""Findings against a sweep's baseline."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace

from warpsweep.analysis.comparisons.baseline import BaselineComparison, best_of, groups_of, unranked_ahead
from warpsweep.analysis.findings.facts import Facts
from warpsweep.analysis.findings.finding import (
    Difference,
    Finding,
    Result,
    Rivals,
    Setting,
    differing_axes,
    is_narrow,
    ratio_of,
)
from warpsweep.analysis.findings.traces.causes import GapCause, cause_of_gap

_FEW_GROUPS, _MOST_WINNERS = 4, 2

_Group = list[BaselineComparison]


@dataclass(frozen=True)
class OtherDevice:
    """These settings ran on another GPU model or driver than their baseline, though no axis asked for that."""

    settings: tuple[Setting, ...]
    device: str
    baseline_device: str


@dataclass(frozen=True, kw_only=True)
class GroupFinding(Finding):
    """About the points that share a baseline."""

    # Several where groups have the same result.
    where: tuple[Setting, ...]
    metric: str
    baseline: Setting
    # How many of the group's points have a result, where some have none.
    among: int | None
    # A setting with a better median than the winner's, but no ratio.
    unranked: Result | None
    other_device: OtherDevice | None


@dataclass(frozen=True)
class BeatsBaseline(GroupFinding):
    gain: Difference
    is_best: bool = False
    cause: GapCause | None = None
    rivals: Rivals = field(default_factory=Rivals)


@dataclass(frozen=True)
class SameAsBaseline(GroupFinding):
    tolerance: float


@dataclass(frozen=True)
class BaselineRank:
    """How the settings that are not surely worse stand to the baseline."""

    tolerance: float
    same: tuple[Setting, ...]
    # Their intervals are narrow, and include no change.
    close: tuple[Setting, ...]
    # The count of the other unclear settings, which may hide one that is half as fast.
    undecided: int
    farthest_undecided: Difference | None


@dataclass(frozen=True)
class NoneBeatsBaseline(GroupFinding):
    worst: Difference | None
    rank: BaselineRank | None
    # Without `rank`, the setting that looks best, if its interval excludes no change and it is still not sure.
    promising: Difference | None = None


@dataclass(frozen=True)
class Losses:
    """In how many groups a setting is surely worse than the baseline, and the greatest of those losses."""

    groups: int
    where: Setting
    greatest: Difference


@dataclass(frozen=True)
class FrequentWinner(Finding):
    """The largest of many gains is partly luck, so `gain` is the setting's middle one, from the group `where`."""

    wins: int
    groups: int
    # The groups in which no setting is shown to beat the baseline. Only the first finding counts them.
    without_gain: int
    # Those that tell the groups apart.
    axes: tuple[str, ...]
    # The group and the ratio of its least gain, and of its greatest.
    ends: tuple[tuple[Setting, float], ...]
    where: Setting
    gain: Difference
    baseline: Setting
    cause: GapCause | None
    other_device: OtherDevice | None
    without_result: int
    losses: Losses | None


@dataclass(frozen=True)
class NoGroupGains(Finding):
    groups: int
    axes: tuple[str, ...]
    metric: str
    baseline: Setting
    without_result: int
    losses: Losses | None


def against_baseline(facts: Facts) -> list[Finding]:
    """The largest gain first, and then the largest loss, which other gains must not crowd out."""
    compared = facts.analysis.against_baseline
    groups = groups_of(
        [comparison for comparison in compared if comparison.is_baseline or not comparison.point.broken_bounds],
        facts.main,
    )
    measured = {id(comparison.point) for group in groups for comparison in group}
    lacking = Counter(
        point.baseline_key[0] for point in facts.sweep.points if point.baseline_key and id(point) not in measured
    )
    if len(groups) > _FEW_GROUPS:
        return _of_many_groups(facts, groups, lacking.total())
    found = filter(None, (_of_group(facts, group, lacking[group[0].baseline.point.id]) for group in groups))
    merged: list[GroupFinding] = []
    for _, finding in sorted(found, key=lambda pair: -pair[0]):
        for place, earlier in enumerate(merged):
            if replace(finding, where=earlier.where) == earlier:
                merged[place] = replace(earlier, where=earlier.where + finding.where)
                break
        else:
            merged.append(finding)
    if merged and isinstance(merged[0], BeatsBaseline) and _loss(worst := max(merged, key=_loss)):
        merged.remove(worst)
        merged.insert(1, worst)
    return [*merged]


def _loss(finding: GroupFinding) -> float:
    worst = finding.worst if isinstance(finding, NoneBeatsBaseline) else None
    return abs(math.log(worst.ratio.value)) if worst and worst.ratio.value > 0 else 0


def _of_many_groups(facts: Facts, groups: list[_Group], lacking: int) -> list[Finding]:
    baseline_axes = facts.sweep.sweep.baseline_axes
    wins: dict[Setting, _Group] = {}
    for group in groups:
        winner = max(_with_verdict(group, "better"), key=lambda comparison: comparison.gap, default=None)
        if winner and not unranked_ahead(group, winner):
            wins.setdefault(_setting(winner, _varied_axes(facts, group)), []).append(winner)
    baseline = Setting.of(groups[0][0].baseline.point.params, baseline_axes)

    def where(comparison: BaselineComparison) -> Setting:
        return facts.where(comparison.point.point.params, comparison.series, but=baseline_axes)

    def losses(of: Setting | None) -> Losses | None:
        lost = [
            (own, setting)
            for group in groups
            for varied in [_varied_axes(facts, group)]
            for own in _with_verdict(group, "worse")
            for setting in [_setting(own, varied)]
            if own.contrast and not own.stray_devices and of in (None, setting)
        ]
        if not lost:
            return None
        worst, setting = max(lost, key=lambda pair: pair[0].gap)
        count = len({where(own) for own, _ in lost})
        return Losses(count, where(worst), Difference(setting, ratio_of(worst), worst.series))

    axes = differing_axes([where(group[0]) for group in groups])
    if not wins:
        tested = [comparison for group in groups for comparison in group if comparison.interval]
        is_known = tested and not _with_verdict(tested, "better")
        return [NoGroupGains(len(groups), axes, facts.main, baseline, lacking, losses(None))] if is_known else []
    found: list[Finding] = []
    for setting, won in sorted(wins.items(), key=lambda pair: -len(pair[1]))[:_MOST_WINNERS]:
        by_gain = sorted(won, key=lambda comparison: comparison.gap)
        middle, with_ratio = by_gain[(len(won) - 1) // 2], [own for own in by_gain if own.contrast]
        other_device = _other_device(won, facts.sweep.axes_with_results)
        pair = (middle.baseline, middle.point)
        found.append(
            FrequentWinner(
                wins=len(won),
                groups=len(groups),
                without_gain=0 if found else sum(not _with_verdict(group, "better") for group in groups),
                axes=axes,
                ends=tuple((where(own), ratio_of(own).value) for own in (*with_ratio[:1], *with_ratio[1:][-1:])),
                where=where(middle),
                gain=Difference(setting, ratio_of(middle), middle.series),
                baseline=baseline,
                cause=None if other_device else cause_of_gap(facts, pair, facts.main),
                other_device=other_device,
                without_result=0 if found else lacking,
                losses=losses(setting),
                points=pair,
            )
        )
    return found


def _of_group(facts: Facts, group: _Group, lacking: int) -> tuple[float, GroupFinding] | None:
    """With the size of its gain."""
    tolerance = facts.sweep.sweep.tolerance
    best = best_of(group, tolerance)
    if best is None or not any(comparison.interval for comparison in group):
        return None
    winner, axes = best.winner, _varied_axes(facts, group)
    other_device, ahead = _other_device(group, axes), unranked_ahead(group, winner)
    where = facts.where(winner.point.point.params, winner.series, axes)
    common = vars(
        GroupFinding(
            where=(replace(where, gpu_model="") if other_device else where,),
            metric=facts.main,
            baseline=Setting.of(winner.baseline.point.params, axes),
            among=len({id(comparison.point) for comparison in group}) if lacking else None,
            unranked=Result(_setting(ahead[0], axes), ahead[0].series) if ahead else None,
            other_device=other_device,
            points=(winner.baseline, winner.point) if winner.verdict == "better" else (),
        )
    )
    can_rank = len(group) > 2 and not (other_device or ahead)
    if winner.verdict == "better":
        finding = BeatsBaseline(_difference(winner, axes), can_rank, **common)
        if other_device:
            return winner.gap, finding
        rivals = [Result(_setting(tie, axes), tie.series) for tie in best.ties if tie.ratio and not tie.is_baseline]
        cause = cause_of_gap(facts, finding.points, facts.main)
        return winner.gap, replace(finding, cause=cause, rivals=Rivals.of(winner.series, rivals))
    if all(comparison.verdict == "same" for comparison in group if not comparison.is_baseline):
        return 0, SameAsBaseline(tolerance, **common)
    if better := _with_verdict(group, "better"):
        return 0, BeatsBaseline(_difference(better[0], axes), **common)
    losers = [comparison for comparison in _with_verdict(group, "worse") if comparison.contrast]
    worst = _farthest(losers, axes)
    common["points"] = (winner.baseline, *(own.point for own in losers if worst and own.series is worst.series))
    if worst and can_rank:
        return 0, NoneBeatsBaseline(worst, _rank(group, axes, tolerance), **common)
    low, high = winner.interval or (1, 1)
    is_promising = winner.verdict == "unclear" and winner.gap > tolerance and not low <= 1 <= high
    return 0, NoneBeatsBaseline(worst, None, _difference(winner, axes) if is_promising else None, **common)


def _rank(group: _Group, axes: list[str], tolerance: float) -> BaselineRank:
    unclear = _with_verdict(group, "unclear")
    undecided = [comparison for comparison in unclear if not _is_close(comparison)]
    return BaselineRank(
        tolerance,
        same=tuple(_setting(comparison, axes) for comparison in _with_verdict(group, "same")),
        close=tuple(_setting(comparison, axes) for comparison in unclear if _is_close(comparison)),
        undecided=len(undecided),
        farthest_undecided=_farthest(undecided, axes),
    )


def _is_close(comparison: BaselineComparison) -> bool:
    interval = comparison.interval
    return interval is not None and interval[0] <= 1 <= interval[1] and is_narrow(ratio_of(comparison))


def _farthest(comparisons: _Group, axes: list[str]) -> Difference | None:
    with_ratio = [comparison for comparison in comparisons if comparison.contrast]
    return _difference(max(with_ratio, key=lambda comparison: comparison.gap), axes) if with_ratio else None


def _other_device(comparisons: _Group, axes: list[str]) -> OtherDevice | None:
    if (devices := next(filter(None, (comparison.stray_devices for comparison in comparisons)), None)) is None:
        return None
    settings = (_setting(comparison, axes) for comparison in comparisons if comparison.stray_devices == devices)
    return OtherDevice(tuple(settings), *devices)


def _varied_axes(facts: Facts, group: _Group) -> list[str]:
    points = [comparison.point.point for comparison in group]
    return [axis for axis in facts.sweep.sweep.varied if len({point.params.get(axis) for point in points}) > 1]


def _with_verdict(group: _Group, verdict: str) -> _Group:
    return [comparison for comparison in group if comparison.verdict == verdict]


def _setting(comparison: BaselineComparison, axes: list[str]) -> Setting:
    return Setting.of(comparison.point.point.params, axes)


def _difference(comparison: BaselineComparison, axes: list[str]) -> Difference:
    return Difference(_setting(comparison, axes), ratio_of(comparison), comparison.series)
