"""Sentences on a search, and on the bounds of `subject_to`."""

import re
from collections.abc import Sequence

from warpsweep.analysis.dataset import MetricSeries
from warpsweep.analysis.findings.finding import Difference, differing_axes
from warpsweep.analysis.findings.searches import (
    AxesThatMatter,
    BrokenBounds,
    CommonSetting,
    LargestValue,
    NoWinner,
    SearchFinding,
    Winner,
)
from warpsweep.metrics.units import direction
from warpsweep.report.sentences.baselines import what_it_gains
from warpsweep.report.sentences.figures import notation_of_gaps, share, stated
from warpsweep.report.sentences.traces.causes import on_cause
from warpsweep.report.sentences.words import Sentence, Words, worded
from warpsweep.report.wording import listed, percent
from warpsweep.units import plural

_MOST_GROUPS = 6
# The metric's name in a reason such as "p99_ms is 104 ms, above its bound of 100 ms."
_BOUNDED_METRIC = re.compile(r"(?<!\S)(\S+) is (?=[^,]*(?:,\d[^,]*)*, (?:above|below) its bound)")


@worded.register
def _winner(finding: Winner, words: Words) -> Sentence:
    best, series = finding.best.setting, finding.best.series
    claim = f"the best setting found{' within the bounds' * finding.is_bounded} is "
    claim += f"{'the baseline, ' * finding.is_baseline}{words.setting(best)}."
    if finding.gain and not finding.is_sure and _is_a_loss(finding.gain):
        rival = words.setting(finding.baseline) or "the baseline"
        claim += f" It is not shown to beat {rival}, which did better in the fresh runs, though that may be noise."
    elif gain := finding.gain:
        claim += f" It {what_it_gains(gain, finding.baseline, words)}{', which may be noise' * (not finding.is_sure)}."
    claim += f" In fresh runs, {_figures([series, *finding.bounded], words)}.{_on_near_bounds(finding, words)}"
    claim += words.on_rivals(best, finding.rivals)
    return words.sentence(
        claim, "finalists", where=finding.where, detail=on_cause(finding.cause, words) + _seen(finding)
    )


def _is_a_loss(gain: Difference) -> bool:
    return (gain.ratio.value > 1) == (direction(gain.series.better, gain.series.unit) == "lower")


@worded.register
def _largest(finding: LargestValue, words: Words) -> Sentence:
    best, series = finding.best.setting, finding.best.series
    which = "within the bounds" if finding.is_bounded else "that runs"
    claim = f"the largest setting{'' if finding.is_pinned else ' found'} {which} is {words.setting(best)}. "
    claim += f"There, {_figures([*finding.bounded, series], words)}.{_on_near_bounds(finding, words)}"
    if finding.next_one:
        detail = _on_the_next(finding, words)
        if not finding.is_pinned:
            below = f", though below {words.condition(finding.past_the_limit)}" if finding.past_the_limit else ""
            claim += f" The limit itself is not known, and may be higher{below}."
    else:
        claim, detail = f"{claim} The grid has no larger one.", ""
    shown_in = finding.limited_by or (*finding.bounded, series)[0].metric
    return words.sentence(claim, shown_in, where=finding.where, detail=detail + _seen(finding))


def _figures(all_series: Sequence[MetricSeries], words: Words) -> str:
    return ", and ".join(f"{words.metric_that(series.metric, 'is')} {stated(series)}" for series in all_series)


def _on_near_bounds(finding: Winner | LargestValue, words: Words) -> str:
    if not finding.near_bounds:
        return ""
    metrics = listed([words.metric(metric) for metric in finding.near_bounds])
    return f" For {metrics}, the interval reaches past the bound, so this setting may not keep it."


def _on_the_next(finding: LargestValue, words: Words) -> str:
    setting, why = words.condition(finding.next_one), finding.why_not_next
    if _BOUNDED_METRIC.match(why):
        return f"With {setting}{_because(why, words)}"
    fate = "cannot run" if finding.is_next_infeasible else "fails"
    fate += "" if finding.is_pinned else ", but not in the way that 'infeasible' describes"
    return f"The next one, {setting}, {fate}: {why.removesuffix('.')}."


def _because(reason: str, words: Words) -> str:
    """A broken bound continues the sentence. Any other reason is quoted whole."""
    return f", {_with_labels(reason, words)}" if _BOUNDED_METRIC.match(reason) else f": {reason}"


def _with_labels(reason: str, words: Words) -> str:
    def in_words(found: re.Match[str]) -> str:
        text = f"{words.metric_that(found[1], 'is')} "
        return words.start(text) if reason[: found.start()].endswith(". ") else text

    return _BOUNDED_METRIC.sub(in_words, reason)


@worded.register
def _no_winner(finding: NoWinner, words: Words) -> Sentence:
    claim = f"there is no winner{'' if finding.is_finished else ' yet'}. {_with_labels(finding.why, words)}"
    return words.sentence(claim, "points", where=finding.where, detail=_seen(finding))


def _seen(finding: SearchFinding) -> str:
    if not finding.tried:
        return ""
    if finding.tried == finding.candidates:
        return " Every candidate was tried."
    if isinstance(finding, LargestValue):
        verb = "needed only" if finding.is_pinned else "tried"
        return f" Bisecting {verb} {finding.tried:,} of the {plural(finding.candidates, 'candidate')}."
    tried = percent(finding.tried / finding.candidates)
    return f" The search has tried {finding.tried:,} of {plural(finding.candidates, 'candidate')} ({tried})."


@worded.register
def _common_setting(finding: CommonSetting, words: Words) -> Sentence:
    worst_first = sorted(finding.losses, key=lambda pair: -pair[1])
    losses = [f"{share(loss) if loss else 'nothing'} with {words.condition(group)}" for group, loss in worst_first]
    groups = words.groups(differing_axes([group for group, _ in finding.losses]))
    claim = (
        f"if one setting must serve all {groups}, take {words.setting(finding.setting)}. "
        f"In {words.name(finding.metric)}, it loses {listed(losses, _MOST_GROUPS)}. "
        f"It is the best of the {finding.among:,} that were tried with all of them, some by a single run."
    )
    return words.sentence(claim, "points")


@worded.register
def _axes_that_matter(finding: AxesThatMatter, words: Words) -> Sentence:
    size = notation_of_gaps([effect.factor for effect in finding.leaders])
    axes = listed([words.metric(effect.axis) for effect in finding.leaders])
    first, *second = finding.leaders
    gap = f"the gap between its best and worst values is about {size(first.factor)}"
    if second:
        gap = f"the gap between the best and worst values is about {size(first.factor)} for the first"
        gap += f" and {size(second[0].factor)} for the second"
    claim = f"{words.metric_that(finding.metric, 'depends')} most on {axes}. Averaged over the other axes, {gap}."
    others = listed([f"{size(effect.factor)} for {words.metric(effect.axis)}" for effect in finding.others[:4]], 4)
    detail = f"It is about {others}. These are a model's estimates, for the values that the search has tried."
    return words.sentence(claim, "axes", detail=detail)


@worded.register
def _broken_bounds(finding: BrokenBounds, words: Words) -> Sentence:
    first, count = finding.settings[0], len(finding.settings)
    detail = f"{f'With {words.condition(first)}' if first else 'In the first'}{_because(finding.first_reason, words)}"
    if count == finding.among:
        return words.sentence("no setting keeps the bounds, so none is the best.", "points", detail=detail)
    claim = f"{count:,} of {finding.among:,} settings {'breaks' if count == 1 else 'break'} the bounds"
    return words.sentence(
        f"{claim}, and so cannot be the best: {words.several(finding.settings)}.", "points", detail=detail
    )
