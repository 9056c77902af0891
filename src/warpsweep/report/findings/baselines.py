"""Findings against a sweep's baseline."""

from collections import Counter
from dataclasses import replace

from warpsweep.analysis.baseline import BaselineComparison, best_of, groups_of, unranked_ahead
from warpsweep.analysis.estimates import Estimate
from warpsweep.model.study import label_of
from warpsweep.report.findings.causes import cause_of_gap
from warpsweep.report.findings.finding import Facts, Finding
from warpsweep.report.wording import amount, compared, is_narrow, listed, opening, ratio_of, ties
from warpsweep.units import plural

_FEW_GROUPS, _MOST_WINNERS = 4, 2


def against_baseline(facts: Facts) -> list[Finding]:
    """The largest gain first. Groups with the same result share a sentence."""
    groups = groups_of(facts.analysis.against_baseline, facts.main)
    measured = {id(one.point) for group in groups for one in group}
    lacking = Counter(
        point.point.baseline for point in facts.sweep.points if point.point.baseline and id(point) not in measured
    )
    if len(groups) > _FEW_GROUPS:
        return _of_many(facts, groups, lacking.total())
    found = filter(None, (_of_group(facts, group, lacking[group[0].baseline.point.id]) for group in groups))
    alike: dict[str, tuple[Finding, list[str]]] = {}
    for _, where, finding in sorted(found, key=lambda one: -one[0]):
        alike.setdefault(finding.text, (finding, []))[1].append(where)
    return [replace(finding, text=opening(listed(wheres), text)) for text, (finding, wheres) in alike.items()]


def _moving(facts: Facts, group: list[BaselineComparison]) -> list[str]:
    params = [one.point.point.params for one in group]
    return [axis for axis in facts.sweep.sweep.varied if len({one.get(axis) for one in params}) > 1]


def _of_many(facts: Facts, groups: list[list[BaselineComparison]], lacking: int) -> list[Finding]:
    """The largest of many gains is partly luck. So each setting that often wins is told by its middle one."""
    wins: dict[str, list[BaselineComparison]] = {}
    left_out = f" That leaves out {plural(lacking, 'point')} with no result to compare." * bool(lacking)
    for group in groups:
        winner = max((one for one in group if one.verdict == "better"), key=lambda one: one.gap, default=None)
        if winner and not unranked_ahead(group, winner):
            wins.setdefault(label_of(winner.point.point.params, _moving(facts, group)), []).append(winner)
    baseline = label_of(groups[0][0].baseline.point.params, facts.sweep.sweep.baseline_axes) or "the baseline"
    if not wins:
        text = f"In none of {len(groups):,} groups is a setting shown to be better than {baseline} in {facts.main}."
        against_baseline = [one for group in groups for one in group if one.interval]
        return (
            [Finding(text + left_out, "change")]
            if against_baseline and all(one.verdict != "better" for one in against_baseline)
            else []
        )
    found: list[Finding] = []
    for name, won in sorted(wins.items(), key=lambda pair: -len(pair[1]))[:_MOST_WINNERS]:
        middle = sorted(won, key=lambda one: one.gap)[(len(won) - 1) // 2]
        where = facts.where(middle.point.point.params, middle.series, but=facts.sweep.sweep.baseline_axes)
        text = (
            f"{name} leads, and surely beats the baseline, in {len(won):,} of {len(groups):,} groups. "
            f"With {where}{', a typical one' * (len(won) > 2)}, it "
            f"{compared(ratio_of(middle), middle.series, baseline)}."
        )
        text += _on_devices(won, facts.sweep.axes_with_results) or _cause(facts, middle)
        found.append(Finding(text + left_out * (not found), "change", (middle.baseline, middle.point)))
    return found


def _cause(facts: Facts, one: BaselineComparison) -> str:
    return cause_of_gap(facts, (one.baseline, one.point), facts.main)


def _names(some: list[BaselineComparison], axes: list[str]) -> str:
    return listed([label_of(one.point.point.params, axes) for one in some])


def _on_devices(some: list[BaselineComparison], axes: list[str]) -> str:
    if (devices := next(filter(None, (one.stray_devices for one in some)), None)) is None:
        return ""
    names = _names([one for one in some if one.stray_devices == devices], axes)
    return f" But {names} ran on {devices[0]}, and the baseline on {devices[1]}: that may be the cause."


def _of_group(facts: Facts, group: list[BaselineComparison], lacking: int) -> tuple[float, str, Finding] | None:
    """The gain, which group it is, and what to say of it."""
    tolerance = facts.sweep.sweep.tolerance
    best = best_of(group, tolerance)
    if best is None or not any(one.interval for one in group):
        return None
    winner, moving = best.winner, _moving(facts, group)
    stray, ahead = _on_devices(group, moving), unranked_ahead(group, winner)
    where = facts.where(
        winner.point.point.params, replace(winner.series, gpu_model="") if stray else winner.series, moving
    )
    baseline = label_of(winner.baseline.point.params, moving) or "the baseline"
    among = f" of the {len({id(one.point) for one in group}):,} that have a result" * bool(lacking)
    can_rank = len(group) > 2 and not (stray or ahead)
    if winner.verdict == "better":
        name = _names([winner], moving)
        rivals = [(_names([one], moving), one.series) for one in best.ties if one.ratio and not one.is_baseline]
        text = f"{name}{f' is the best{among}: it' * can_rank} {compared(ratio_of(winner), winner.series, baseline)}."
        text += "" if stray else _cause(facts, winner) + ties(name, winner.series, rivals)
    elif all(one.verdict == "same" for one in group if not one.is_baseline):
        settings = f"each{among}" if among else "every setting"
        text = f"{facts.main} stays within {100 * tolerance:g}% of {baseline} in {settings}."
    elif sure := [one for one in group if one.verdict == "better"]:
        text = f"{_names(sure[:1], moving)} {compared(ratio_of(sure[0]), sure[0].series, baseline)}."
    else:
        text = f"{'no' if where else 'No'} setting{among} is shown to be better than {baseline} in {facts.main}."
        if worse := [one for one in group if one.verdict == "worse"]:
            worst = max(worse, key=lambda one: one.gap)
            text += _beside_the_baseline(group, moving, tolerance) * can_rank
            text += f" {_names([worst], moving)} {compared(ratio_of(worst), worst.series)}."
            text += _on_the_unclear(group, moving) * can_rank
    if ahead:
        median = amount(ahead[0].series.summary.median, ahead[0].series.unit)
        text += f" {_names(ahead[:1], moving)} has a better median, {median}, but no ratio: a value is not above zero."
    gain = winner.gap if winner.verdict == "better" else 0
    return gain, where, Finding(text + stray, "change", (winner.baseline, winner.point) if gain else ())


def _beside_the_baseline(group: list[BaselineComparison], moving: list[str], tolerance: float) -> str:
    """Where none beats it, and some are worse."""
    same, unclear = ([one for one in group if one.verdict == verdict] for verdict in ("same", "unclear"))
    within = f"within {100 * tolerance:g}% of it"
    if not unclear:
        verb = "is" if len(same) == 1 else "are"
        return f" It ties for best with {_names(same, moving)}, which {verb} {within}." if same else " It is the best."
    text = f" It is within {100 * tolerance:g}% of {_names(same, moving)}." * bool(same)
    close = list(filter(_is_close, unclear))
    return text + f" It is not shown to differ from {_names(close, moving)}." * bool(close)


def _is_close(one: BaselineComparison) -> bool:
    return one.interval is not None and one.interval[0] <= 1 <= one.interval[1] and is_narrow(ratio_of(one))


def _on_the_unclear(group: list[BaselineComparison], moving: list[str]) -> str:
    """They may hide a setting that is half as fast."""
    if not (others := [one for one in group if one.verdict == "unclear" and not _is_close(one)]):
        return ""
    text = f" {plural(len(others), 'other setting')} could not be judged"
    if (farthest := max((one for one in others if one.contrast), key=lambda one: one.gap, default=None)) is None:
        return f"{text}."
    seems = compared(Estimate(farthest.ratio or 1), farthest.series).replace("is", "looks", 1)
    return f"{text}, though {_names([farthest], moving)} {seems}."
