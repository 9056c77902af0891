"""Sentences on settings against their baseline."""

from warpsweep.analysis.estimates import Estimate
from warpsweep.analysis.findings.baselines import (
    BaselineRank,
    BeatsBaseline,
    FrequentWinner,
    GroupFinding,
    NoGroupGains,
    NoneBeatsBaseline,
    OtherDevice,
    SameAsBaseline,
)
from warpsweep.analysis.findings.finding import Difference, Setting
from warpsweep.report.sentences.figures import by_how_much, notation_of_gaps, quantity, tolerance_of
from warpsweep.report.sentences.traces.causes import on_cause
from warpsweep.report.sentences.words import Sentence, Words, worded
from warpsweep.units import plural

_PLOT, _UNNAMED = "change", "the baseline"


def what_it_gains(gain: Difference, baseline: Setting, words: Words) -> str:
    """`cuts the step time by 13% (10% to 16%), compared with 1`, for a setting that has been named."""
    against = words.compared_with(baseline or _UNNAMED, gain.subject)
    return f"{words.moves(gain.ratio, gain.series)} {words.change(gain.ratio, gain.series)}{against}"


@worded.register
def _beats_baseline(finding: BeatsBaseline, words: Words) -> Sentence:
    gain = finding.gain
    if finding.is_best:
        claim = f"the best {_of_those(finding) or 'setting'} is {words.setting(gain.subject)}. "
        claim += f"It {what_it_gains(gain, finding.baseline, words)}."
    else:
        claim = f"{words.effect(gain, finding.baseline or _UNNAMED)}."
    claim += words.on_rivals(gain.subject, finding.rivals)
    return _of_group(finding, words, claim, on_cause(finding.cause, words))


@worded.register
def _same_as_baseline(finding: SameAsBaseline, words: Words) -> Sentence:
    claim = (
        f"{_none(finding)} moves {words.metric(finding.metric)} by more than "
        f"{tolerance_of(finding.tolerance)}, compared with {words.setting(finding.baseline) or _UNNAMED}."
    )
    return _of_group(finding, words, claim)


@worded.register
def _none_beats_baseline(finding: NoneBeatsBaseline, words: Words) -> Sentence:
    worst, rank, baseline = finding.worst, finding.rank, words.setting(finding.baseline) or _UNNAMED
    is_sure = rank is not None and not (rank.close or rank.undecided)
    claim = f"{_none(finding)} {'beats' if is_sure else 'is shown to beat'} {baseline}"
    if worst and not rank:
        loss = words.effect(worst, finding.baseline or _UNNAMED)
        return _of_group(finding, words, f"{loss}.", f"{words.start(claim)}{' there' * any(finding.where)}.")
    claim += f" in {words.name(finding.metric)}"
    claim += f" by more than {tolerance_of(rank.tolerance)}." if rank and is_sure and rank.same else "."
    if worst and rank:
        loss = f" {words.start(words.effect(worst))}."
        return _of_group(finding, words, claim + _on_undecided(rank, words), _on_rank(rank, words) + loss)
    if finding.promising:
        claim += f" {words.start(_seeming(finding.promising, words))}, but more runs are needed to be sure."
    return _of_group(finding, words, claim)


@worded.register
def _frequent_winner(finding: FrequentWinner, words: Words) -> Sentence:
    gain, groups = finding.gain, f"{finding.groups:,} {words.groups(finding.axes)}"
    count = f"all {groups}" if finding.wins == finding.groups else f"{finding.wins:,} of the {groups}"
    claim = (
        f"{words.setting(gain.subject)} is the best setting for {count}, and beats the baseline by more than noise. "
        f"{'In a typical case, with' if finding.wins > 2 else 'With'} {words.condition(finding.where)}, "
        f"it {what_it_gains(gain, finding.baseline, words)}."
    )
    size = notation_of_gaps([ratio for _, ratio in finding.ends])
    if finding.wins == 2 and len(finding.ends) == 2:
        where, ratio = finding.ends[1]
        claim += f" With {words.condition(where)}, the gain is {by_how_much(Estimate(ratio)).removeprefix('by ')}."
    elif len({size(ratio) for _, ratio in finding.ends}) > 1:
        least, greatest = (f"{size(ratio)} with {words.condition(where)}" for where, ratio in finding.ends)
        claim += f" The gain ranges from {least}{',' * (' and ' in least)} to {greatest}."
    if losses := finding.losses:
        worst, others = losses.greatest, "one other" if losses.groups == 1 else f"{losses.groups:,} others"
        claim += f" But it is worse than the baseline for {others}. "
        claim += f"{'With' if losses.groups == 1 else 'At worst, with'} {words.condition(losses.where)}, "
        claim += f"it {words.moves(worst.ratio, worst.series)} {words.change(worst.ratio, worst.series)}."
    elif rest := finding.without_gain:
        are_all = rest + finding.wins == finding.groups
        which = f"{rest:,} of the others" if not are_all else "the other one" if rest == 1 else f"the other {rest:,}"
        claim += f" For {which}, no setting is shown to beat the baseline."
    claim += _on_device(finding.other_device, words) + _left_out(finding.without_result)
    return words.sentence(claim, _PLOT, detail=on_cause(finding.cause, words))


@worded.register
def _no_group_gains(finding: NoGroupGains, words: Words) -> Sentence:
    claim = (
        f"no setting is shown to beat {words.setting(finding.baseline) or _UNNAMED} in {words.name(finding.metric)}, "
        f"for any of the {finding.groups:,} {words.groups(finding.axes)}."
    )
    if losses := finding.losses:
        claim += f" At worst, with {words.condition(losses.where)}, {words.effect(losses.greatest)}."
    return words.sentence(claim + _left_out(finding.without_result), _PLOT)


def _of_group(finding: GroupFinding, words: Words, claim: str, detail: str = "") -> Sentence:
    if unranked := finding.unranked:
        median = quantity(unranked.series.summary.median, unranked.series.unit)
        claim += f" {words.start(words.setting_that(unranked.setting, 'has'))} a better median, {median}, "
        claim += "but no ratio: a value is not above zero."
    return words.sentence(claim + _on_device(finding.other_device, words), _PLOT, where=finding.where, detail=detail)


def _of_those(finding: GroupFinding) -> str:
    return f"of the {finding.among:,} settings that have a result" if finding.among else ""


def _none(finding: GroupFinding) -> str:
    return "no setting that has a result" if finding.among else "no setting"


def _left_out(count: int) -> str:
    return f" That leaves out {plural(count, 'point')} with no result to compare." if count else ""


def _on_device(other: OtherDevice | None, words: Words) -> str:
    if other is None:
        return ""
    return (
        f" But {words.several(other.settings)} ran on {other.device}, and the baseline on {other.baseline_device}: "
        "that may be the cause."
    )


def _on_rank(rank: BaselineRank, words: Words) -> str:
    # Otherwise the claim has the tolerance.
    within = f", to within {tolerance_of(rank.tolerance)}" * bool(rank.close or rank.undecided)
    text = f"It ties with {words.several(rank.same)}{within}." if rank.same else ""
    return text + (f" It is not shown to differ from {words.several(rank.close)}." if rank.close else "")


def _on_undecided(rank: BaselineRank, words: Words) -> str:
    if not rank.undecided:
        return ""
    text = f" The runs leave {plural(rank.undecided, 'setting')} undecided"
    if (farthest := rank.farthest_undecided) is None:
        return f"{text}."
    return f"{text}, though {_seeming(farthest, words)}."


def _seeming(difference: Difference, words: Words) -> str:
    ratio = Estimate(difference.ratio.value)
    verb = words.moves(ratio, difference.series).removesuffix("s")
    return f"{words.setting_that(difference.subject, 'seems')} to {verb} {words.change(ratio, difference.series)}"
