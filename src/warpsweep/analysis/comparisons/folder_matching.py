"""Finds which point of one results folder is which point of another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from warpsweep.analysis.dataset import PointOutcome, StudyOutcome, SweepOutcome
from warpsweep.analysis.dataset.rows import row_views
from warpsweep.model.commits import COMMIT


@dataclass(frozen=True, eq=False)
class Listed:
    """A point in one of its sweeps. Sweeps that differ in their setup or build have points with the same id."""

    sweep: SweepOutcome
    point: PointOutcome


def listed_in(study: StudyOutcome) -> list[Listed]:
    """The points, and the rows that have a result."""
    points = [Listed(sweep, point) for sweep in study.sweeps for point in sweep.points]
    views = (view for sweep in study.sweeps for view in row_views(sweep))
    return points + [Listed(view, row) for view in views for row in view.points if row.all_series]


def matched_pairs(old: Sequence[Listed], new: Sequence[Listed]) -> list[tuple[Listed, Listed]]:
    found: dict[Listed, Listed] = {}

    def match(key: Callable[[PointOutcome], object]) -> None:
        taken, free = set(found.values()), dict[object, list[Listed]]()
        for listed in (listed for listed in reversed(old) if listed not in taken):
            free.setdefault(key(listed.point), []).append(listed)
        for listed in (listed for listed in new if listed not in found):
            if candidates := free.get(key(listed.point)):
                found[listed] = candidates.pop()

    match(lambda point: (point.sweep.name, point.key))
    match(_along_its_ref)
    # A sweep has a new name.
    match(lambda point: (point.point.revision, point.key))
    match(lambda point: point.key)
    # A sweep has a new command, and so new ids. Folders that share no id at all are of different studies.
    if found:
        match(lambda point: (point.sweep.name, frozenset(point.params.items())))
    return [(found[listed], listed) for listed in new if listed in found]


def unmatched(every: Sequence[Listed], matched: Sequence[Listed]) -> list[PointOutcome]:
    """Runs that two sweeps share need only one of them to be matched."""
    seen = {(listed.point.point.series, listed.point.key) for listed in matched}
    points = [listed.point for listed in every if (listed.point.point.series, listed.point.key) not in seen]
    # A point stands for its rows.
    whole = {point.point.series for point in points if not point.key[1]}
    return [point for point in points if not (point.key[1] and point.point.series in whole)]


def _along_its_ref(point: PointOutcome) -> object:
    """A sweep with one commit, such as a branch's tip, is the same sweep at another commit."""
    if (commits := point.sweep.commits) is None or len(commits.listed) > 1:
        return point.sweep.name, point.key
    return point.sweep.name, point.sweep.program, frozenset(item for item in point.params.items() if item[0] != COMMIT)
