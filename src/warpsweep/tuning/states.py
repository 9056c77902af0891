"""The state of each search of a sweep."""

from collections.abc import Mapping

from warpsweep.model.searches.tuning import Search
from warpsweep.model.study import StudyPoint, StudySweep
from warpsweep.store.folder import Results
from warpsweep.tuning.best_setting import BestSetting
from warpsweep.tuning.commit_bisection import CommitBisection
from warpsweep.tuning.largest import Largest
from warpsweep.tuning.search import SearchState


def state_of(results: Results, sweep: StudySweep, search: Search, points: Mapping[str, StudyPoint]) -> SearchState:
    if sweep.commits:
        return CommitBisection(results, sweep, search, map(points.__getitem__, search.points))
    kind = Largest if sweep.tuning and sweep.tuning.largest else BestSetting
    return kind(results, sweep, search, map(points.__getitem__, search.points))


def states_of(results: Results, sweep: StudySweep) -> list[SearchState]:
    if sweep.tuning is None:
        return []
    points = {point.id: point for point in sweep.points}
    return [state_of(results, sweep, search, points) for search in sweep.tuning.searches]
