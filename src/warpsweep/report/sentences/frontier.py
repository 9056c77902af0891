"""The sentence on the points that no other beats in two metrics."""

from warpsweep.analysis.findings.frontier import Unbeaten
from warpsweep.analysis.frontier import Position
from warpsweep.report.sentences.phrases import Sentence, sentence
from warpsweep.report.wording import amount


@sentence.register
def _unbeaten(finding: Unbeaten) -> Sentence:
    (first, start), (last, end) = finding.positions[0], finding.positions[-1]
    both = f"both {start.x.metric} and {start.y.metric}"
    if start is end:
        return Sentence(f"{first} has the best median of {both}: {_place(start)}.", "frontier")
    return Sentence(
        f"{len(finding.positions):,} of {finding.total:,} points are beaten by no other in {both}: "
        f"from {first} ({_place(start)}) to {last} ({_place(end)}).",
        "frontier",
    )


def _place(position: Position) -> str:
    return " at ".join(amount(series.summary.median, series.unit) for series in (position.x, position.y))
