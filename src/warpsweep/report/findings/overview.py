"""The page's first screen: each sweep's leading findings, and one plot."""

from collections.abc import Sequence
from dataclasses import dataclass

from warpsweep.analysis.findings import Finding, is_urgent
from warpsweep.analysis.findings.changes import ChangeInHistory
from warpsweep.report.drawing import Plot
from warpsweep.report.findings.statements import Statement

# The first screen has room for about this many findings, and a sweep for no more than the second.
_ON_A_SCREEN, _OF_A_SWEEP = 6, 3


@dataclass(frozen=True)
class Entry(Statement):
    """A finding, and what shows it."""

    # "plot", "table" or "evidence", and the id of that in the page. Both are empty where nothing does.
    link_text: str
    anchor: str
    plot: Plot | None


def room_for_each(sweeps_with_findings: int) -> int:
    return max(1, min(_OF_A_SWEEP, _ON_A_SCREEN // max(1, sweeps_with_findings)))


def leading_plot(sweeps: Sequence[tuple[Sequence[Entry], Sequence[Plot]]]) -> tuple[int, Plot] | None:
    """With its sweep's place. Each sweep gives its findings on the first screen, and its plots.

    It is the plot of bad news, or else of the first finding that has one. A wide plot would be too small there.
    """
    claimed = [(place, entry) for place, (entries, _) in enumerate(sweeps) for entry in entries]
    claimed.sort(key=lambda pair: _rank(pair[1].finding))
    of_claims = [(place, entry.plot) for place, entry in claimed if entry.plot]
    others = [(place, plot) for place, (_, plots) in enumerate(sweeps) for plot in plots]
    return min(of_claims or others, key=lambda pair: pair[1].shape == "wide", default=None)


def _rank(finding: Finding) -> int:
    """A sweep of several points asks how they compare, so its answer comes before one point's history."""
    if isinstance(finding, ChangeInHistory) and finding.where:
        return 2
    return 0 if is_urgent(finding) else 1
