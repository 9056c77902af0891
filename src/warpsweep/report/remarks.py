"""A sweep's notes and warnings, as the page lists them."""

from collections import Counter
from dataclasses import dataclass

from warpsweep.analysis.dataset import SweepOutcome
from warpsweep.analysis.findings.remarks import remarks_of
from warpsweep.report.sentences.remarks import remark_text

# Of warnings, and of the other remarks.
_MOST_OF_EACH = 24
_HARMLESS = ("note", "verified")


@dataclass(frozen=True)
class ListedRemark:
    kind: str
    text: str
    # Empty where it holds for every point.
    points: list[str]

    @property
    def is_warning(self) -> bool:
        return self.kind not in _HARMLESS


def remarks_on(sweep: SweepOutcome) -> list[ListedRemark]:
    measured = sum(bool(point.metric_series) for point in sweep.points)
    axes = [*sweep.axes_with_results, *sweep.row_columns.values()]
    listed, counts = [], Counter[bool]()
    for remark, points in remarks_of(sweep).items():
        counts[is_harmless := remark.kind in _HARMLESS] += 1
        if counts[is_harmless] <= _MOST_OF_EACH:
            named = points if len(points) < measured or any(point.key[1] for point in points) else []
            labels = [sweep.labels.as_typed(point.params, axes) for point in named]
            listed.append(ListedRemark(remark.kind, remark_text(remark, sweep.labels), labels))
    if (more := counts[False] - _MOST_OF_EACH) > 0:
        listed.append(ListedRemark("warning", f"There are {more:,} more warnings. The points' records have them.", []))
    return listed
