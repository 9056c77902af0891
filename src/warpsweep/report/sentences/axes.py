"""Sentences on one value of an axis against another."""

from warpsweep.analysis.findings.axes import AxisEffect, NoAxisEffect, OtherGroup
from warpsweep.analysis.findings.finding import is_narrow
from warpsweep.report.sentences.figures import by_how_much, tolerance_of
from warpsweep.report.sentences.traces.causes import on_cause
from warpsweep.report.sentences.words import Sentence, Words, worded
from warpsweep.report.verdicts import show_interval


@worded.register
def _axis_effect(finding: AxisEffect, words: Words) -> Sentence:
    difference, series = finding.difference, finding.difference.series
    claim = f"{words.effect(difference, finding.reference)}."
    claim += f" That is the largest gap among {finding.groups:,} settings." * (finding.groups > 3)
    # Alone, the largest gap would mislead.
    if other := finding.other_group:
        claim += f" With {words.condition(other.where)}, {_in_other_group(other)}."
    group = f"With {words.condition(finding.where)}" if other else ""
    return words.sentence(claim, series.metric, where=finding.where, detail=on_cause(finding.cause, words, group))


def _in_other_group(other: OtherGroup) -> str:
    if other.within is not None:
        return f"the two are within {tolerance_of(other.within)}"
    if other.differs:
        return f"the {'rise' if other.ratio.value >= 1 else 'drop'} is {by_how_much(other.ratio).removeprefix('by ')}"
    # A wide interval may hide a large difference.
    return "no difference is shown" if is_narrow(other.ratio) else "the runs are too few to tell"


@worded.register
def _no_axis_effect(finding: NoAxisEffect, words: Words) -> Sentence:
    subject, ratio, metric = finding.difference.subject, finding.difference.ratio, finding.difference.series.metric
    claim = f"{words.setting_that(subject, 'makes')} no clear difference to {words.metric(metric)}"
    against = words.compared_with(finding.reference, subject)
    if finding.groups > 1:
        return words.sentence(f"{claim}{against}, in the {finding.groups:,} settings that have intervals.", metric)
    interval = show_interval((ratio.low or 1, ratio.high or 1))
    return words.sentence(f"{claim} ({interval}){against}.", metric, where=finding.where)
