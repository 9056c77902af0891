"""Sentences on a search, and on the bounds of `subject_to`."""

from warpsweep.analysis.findings.searches import (
    AxesThatMatter,
    BrokenBounds,
    CommonSetting,
    LargestValue,
    NoWinner,
    SearchFinding,
    Winner,
)
from warpsweep.report.sentences.phrases import Sentence, capitalised_opening, compared, on_rivals, sentence, stated
from warpsweep.report.sentences.traces.causes import on_cause
from warpsweep.report.wording import listed, percent, times
from warpsweep.units import plural

_MOST_GROUPS = 6


@sentence.register
def _winner(finding: Winner) -> Sentence:
    series, which = finding.best.series, "the best setting found" + " within the bounds" * finding.is_bounded
    setting = f"the baseline, {finding.best.setting}" if finding.is_baseline else finding.best.setting
    text = f"{which} is {setting}: {series.metric} is {stated(series)} in fresh runs."
    if gain := finding.gain:
        text += f" It {compared(gain.ratio, series, f'the baseline {finding.baseline}')}"
        text += "." if finding.is_sure else ", which may be noise."
    text += on_cause(finding.cause) + on_rivals("It", finding.rivals)
    return Sentence(capitalised_opening(finding.where, text) + _seen(finding), "finalists")


@sentence.register
def _largest(finding: LargestValue) -> Sentence:
    series, keeps = finding.best.series, " and keeps the bounds" * finding.is_bounded
    text = f"the largest value that runs{keeps} is {finding.best.setting}: {series.metric} is {stated(series)}."
    text += f" At {finding.next_one}: {finding.why_not_next}" if finding.next_one else " The grid has no larger one."
    return Sentence(capitalised_opening(finding.where, text) + _seen(finding), series.metric)


@sentence.register
def _no_winner(finding: NoWinner) -> Sentence:
    text = f"there is no winner{'' if finding.is_finished else ' yet'}. {finding.why}"
    return Sentence(capitalised_opening(finding.where, text) + _seen(finding), "points")


def _seen(finding: SearchFinding) -> str:
    if not finding.tried:
        return ""
    if finding.tried == finding.candidates:
        return " Every candidate was tried."
    share = percent(finding.tried / finding.candidates)
    return f" The search has tried {finding.tried:,} of {plural(finding.candidates, 'candidate')} ({share})."


@sentence.register
def _common_setting(finding: CommonSetting) -> Sentence:
    worst_first = sorted(finding.losses, key=lambda pair: -pair[1])
    losses = [f"{f'{loss:.1%}' if loss else 'nothing'} with {group}" for group, loss in worst_first]
    return Sentence(
        f"One setting for all groups, {finding.setting}, would lose {listed(losses, _MOST_GROUPS)} "
        f"in {finding.metric}. It is the best of the {finding.among:,} that all have tried, some by a single run.",
        "points",
    )


@sentence.register
def _axes_that_matter(finding: AxesThatMatter) -> Sentence:
    first, *rest = finding.weights
    others = listed([f"{weight.axis} by {times(weight.factor)}" for weight in rest], 4)
    return Sentence(
        f"In screening, a change of {first.axis} alone typically moved {finding.metric} by {times(first.factor)}; "
        f"{others}.",
        "axes",
    )


@sentence.register
def _broken_bounds(finding: BrokenBounds) -> Sentence:
    if len(finding.settings) == finding.among:
        return Sentence(
            f"No point keeps the bounds, so none is the best. In the first, {finding.first_reason}", "points"
        )
    return Sentence(f"Outside the bounds, and so not among the best: {listed(finding.settings)}.", "points")
