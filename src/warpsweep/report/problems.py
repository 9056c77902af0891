"""Groups the points that are not ok by their cause."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from warpsweep.analysis.dataset import PointOutcome
from warpsweep.failures import signature
from warpsweep.model.run import Attempt, Status
from warpsweep.report.details import log_end
from warpsweep.units import as_text

_WORST_FIRST: tuple[Status, ...] = ("invalid", "failed", "timeout", "pending", "ok", "infeasible", "skipped")
_NUMBER = re.compile(r"-?[0-9][0-9.,e+-]*")
_NEXT_STEPS = {
    "invalid": "Its numbers are no result. Fix the cause, and run with --config retry=all.",
    "failed": "Fix the cause, and run again: only what is missing is measured.",
    "gap": "These commits are left out. To build them again, run with --config retry=all.",
    "timeout": "Raise 'timeout' or make the point smaller, and run again.",
    "pending": "Wait for the run, or start it again: it goes on where it stopped.",
    "stale": "Run again to measure it anew. 'warpsweep plan' says what has changed. The old runs stay on disk.",
    "not as expected": "Unless a warning below explains it, look at the hardware, or at the limits in 'expect'.",
    "infeasible": "The config allows for this, so there is nothing to fix. To try again, run with --config retry=all.",
    "skipped": "Run these where the hardware and the programs are, or leave them out with 'exclude'.",
}
_STALE = "It was measured before its program, inputs or site changed, so those runs do not count."


@dataclass
class Problem:
    status: Status
    reason: str
    title: str
    points: list[PointOutcome] = field(default_factory=list)

    @property
    def cause(self) -> str:
        """The line of the first point's output that names it."""
        return cause.line if (cause := self.points[0].cause) else ""

    def what_differs(self, point: PointOutcome) -> str:
        """What is said of one of its points, unless that is what is said of the first."""
        if self.cause:
            return point.cause.line if point.cause and point.cause.line != self.cause else ""
        return point.reason if point.reason != self.reason and self.title != "stale" else ""

    @property
    def next_step(self) -> str:
        if self.status == "failed" and self.points[0].sweep.tuning:
            return (
                "If the search has no answer, fix the cause and run again. "
                "If it has one, these are tried again only with --config retry=all."
            )
        return _NEXT_STEPS[self.title]


def _is_stale(point: PointOutcome) -> bool:
    results = point.history.results
    is_new = point.status == "pending" and not point.history.attempts and not point.point.earlier_series
    return is_new and bool(results.all_series(point.point.id))


def group_problems(points: Iterable[PointOutcome]) -> list[Problem]:
    groups: dict[tuple[str, str], Problem] = {}
    for point in (point for point in points if point.status != "ok" or point.unmet):
        # A point that is ok is a problem only by `expect`.
        title: str = "not as expected" if point.status == "ok" else "stale" if _is_stale(point) else point.status
        title = "gap" if point.is_gap else title
        reason = _STALE if title == "stale" else point.reason
        groups.setdefault((title, _key(point, reason)), Problem(point.status, reason, title)).points.append(point)
    return sorted(groups.values(), key=lambda problem: _WORST_FIRST.index(problem.status))


def _key(point: PointOutcome, reason: str) -> str:
    """What points with the same cause have in common."""
    if point.cause:
        return signature(point.cause.line)
    if point.problem and point.status == "failed":
        return signature(reason) + (_last_words(point, point.problem) if "exited with code" in reason else "")
    # Where a reason only counts runs or states a figure, the numbers make no new cause.
    return reason if point.problem or point.status == "skipped" else _NUMBER.sub("", reason)


def _last_words(point: PointOutcome, problem: Attempt) -> str:
    """A program may word its failure in a way of its own. The values of its axes make no new cause."""
    end = log_end(point, problem)
    words = re.split(r"([\w.+-]*\w)", end.text.rpartition("\n")[2]) if end else []
    values = set(map(as_text, point.params.values()))
    return signature("".join(word for word in words if word not in values))


def status_of(point: PointOutcome) -> str:
    if point.status != "ok":
        return point.status
    return "not as expected" if point.unmet else "out of bounds" if point.broken_bounds else "ok"


def name_of(point: PointOutcome) -> str:
    return f"{point.sweep.name} {point.label}".strip()
