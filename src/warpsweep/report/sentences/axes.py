"""Sentences on one value of an axis against another."""

from warpsweep.analysis.dataset import MetricSeries
from warpsweep.analysis.findings.axes import AxisEffect, NoAxisEffect, OtherGroup
from warpsweep.analysis.findings.finding import is_narrow
from warpsweep.report.sentences.phrases import Sentence, compared, opening, sentence, tolerance_of
from warpsweep.report.sentences.traces.causes import on_cause
from warpsweep.report.verdicts import show_interval


@sentence.register
def _axis_effect(finding: AxisEffect) -> Sentence:
    difference, series = finding.difference, finding.difference.series
    text = opening(finding.where, f"{difference.subject} {compared(difference.ratio, series, finding.reference)}.")
    text += on_cause(finding.cause)
    text += f" That gap is the largest of {finding.groups:,} settings." * (finding.groups > 3)
    if other := finding.other_group:
        text += f" With {other.where}, {_in_other_group(other, series)}."
    return Sentence(text, series.metric)


def _in_other_group(other: OtherGroup, series: MetricSeries) -> str:
    if other.within is not None:
        return f"they are within {tolerance_of(other.within)}"
    if other.differs:
        return f"it {compared(other.ratio, series)}"
    # A wide interval may hide a large difference.
    return "no difference is shown" if is_narrow(other.ratio) else "the runs are too few to tell"


@sentence.register
def _no_axis_effect(finding: NoAxisEffect) -> Sentence:
    ratio, metric = finding.difference.ratio, finding.difference.series.metric
    text = f"{finding.difference.subject} is not shown to differ from {finding.reference} in {metric}"
    if finding.groups > 1:
        return Sentence(f"{text}, in the {finding.groups:,} settings that have intervals.", metric)
    return Sentence(opening(finding.where, f"{text} ({show_interval((ratio.low or 1, ratio.high or 1))})."), metric)
