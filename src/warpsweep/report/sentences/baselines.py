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
from warpsweep.report.sentences.phrases import Sentence, compared, on_rivals, opening, sentence, tolerance_of
from warpsweep.report.sentences.traces.causes import on_cause
from warpsweep.report.wording import amount, listed
from warpsweep.units import plural

_PLOT, _UNNAMED = "change", "the baseline"


@sentence.register
def _beats_baseline(finding: BeatsBaseline) -> Sentence:
    gain = finding.gain
    is_best = f" is the best{_among(finding)}: it" if finding.is_best else ""
    text = f"{gain.subject}{is_best} {compared(gain.ratio, gain.series, finding.baseline or _UNNAMED)}."
    return _of_group(finding, text + on_cause(finding.cause) + on_rivals(gain.subject, finding.rivals))


@sentence.register
def _same_as_baseline(finding: SameAsBaseline) -> Sentence:
    settings = f"each{_among(finding)}" if finding.among else "every setting"
    within = f"within {tolerance_of(finding.tolerance)} of {finding.baseline or _UNNAMED}"
    return _of_group(finding, f"{finding.metric} stays {within} in {settings}.")


@sentence.register
def _none_beats_baseline(finding: NoneBeatsBaseline) -> Sentence:
    worst, rank = finding.worst, finding.rank
    text = (
        f"{'no' if any(finding.where) else 'No'} setting{_among(finding)} is shown to be better than "
        f"{finding.baseline or _UNNAMED} in {finding.metric}."
    )
    text += _on_rank(rank) if rank else ""
    text += f" {worst.subject} {compared(worst.ratio, worst.series)}." if worst else ""
    return _of_group(finding, text + (_on_undecided(rank) if rank else ""))


@sentence.register
def _frequent_winner(finding: FrequentWinner) -> Sentence:
    gain = finding.gain
    text = (
        f"{gain.subject} leads, and surely beats the baseline, in {finding.wins:,} of {finding.groups:,} groups. "
        f"With {finding.where}{', a typical one' * (finding.wins > 2)}, it "
        f"{compared(gain.ratio, gain.series, finding.baseline or _UNNAMED)}."
    )
    text += _on_device(finding.other_device) + on_cause(finding.cause)
    return Sentence(text + _left_out(finding.without_result), _PLOT)


@sentence.register
def _no_group_gains(finding: NoGroupGains) -> Sentence:
    text = (
        f"In none of {finding.groups:,} groups is a setting shown to be better than "
        f"{finding.baseline or _UNNAMED} in {finding.metric}."
    )
    return Sentence(text + _left_out(finding.without_result), _PLOT)


def _of_group(finding: GroupFinding, text: str) -> Sentence:
    if unranked := finding.unranked:
        median = amount(unranked.series.summary.median, unranked.series.unit)
        text += f" {unranked.setting} has a better median, {median}, but no ratio: a value is not above zero."
    return Sentence(opening(listed(finding.where), text + _on_device(finding.other_device)), _PLOT)


def _among(finding: GroupFinding) -> str:
    return f" of the {finding.among:,} that have a result" if finding.among else ""


def _left_out(count: int) -> str:
    return f" That leaves out {plural(count, 'point')} with no result to compare." if count else ""


def _on_device(other: OtherDevice | None) -> str:
    if other is None:
        return ""
    return (
        f" But {listed(other.settings)} ran on {other.device}, and the baseline on {other.baseline_device}: "
        "that may be the cause."
    )


def _on_rank(rank: BaselineRank) -> str:
    within = f"within {tolerance_of(rank.tolerance)}"
    if rank.close or rank.undecided:
        text = f" It is {within} of {listed(rank.same)}." if rank.same else ""
        return text + (f" It is not shown to differ from {listed(rank.close)}." if rank.close else "")
    if not rank.same:
        return " It is the best."
    return f" It ties for best with {listed(rank.same)}, which {'is' if len(rank.same) == 1 else 'are'} {within} of it."


def _on_undecided(rank: BaselineRank) -> str:
    if not rank.undecided:
        return ""
    text = f" {plural(rank.undecided, 'other setting')} could not be judged"
    if (farthest := rank.farthest_undecided) is None:
        return f"{text}."
    looks = compared(Estimate(farthest.ratio.value), farthest.series, verb="looks")
    return f"{text}, though {farthest.subject} {looks}."
