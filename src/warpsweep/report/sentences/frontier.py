"""The sentence on the points that no other beats in two metrics."""

from warpsweep.analysis.findings.frontier import Unbeaten
from warpsweep.analysis.frontier import Position
from warpsweep.report.sentences.figures import quantity
from warpsweep.report.sentences.words import Sentence, Words, worded


@worded.register
def _unbeaten(finding: Unbeaten, words: Words) -> Sentence:
    (first, start), (last, end) = finding.positions[0], finding.positions[-1]
    x, y = words.name(start.x.metric), words.name(start.y.metric)
    if start is end:
        claim = f"{words.setting_that(first, 'has')} the best median of both {x} and {y}: {_place(start)}."
        return words.sentence(claim, "frontier")
    claim = (
        f"the best trade-offs between {x} and {y} run from {words.setting(first)} ({_place(start)}) "
        f"to {words.beside(last, first)} ({_place(end)})."
    )
    detail = (
        f"By their medians, {len(finding.positions):,} of {finding.total:,} settings are beaten by no other in both."
    )
    return words.sentence(claim, "frontier", detail=detail)


def _place(position: Position) -> str:
    return " at ".join(quantity(series.summary.median, series.unit) for series in (position.x, position.y))
