"""What the results folder knows of a sweep's candidates: from this group, other groups, other GPUs and older code."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from warpsweep.masking import mask
from warpsweep.model.point import Goal, PointRecord
from warpsweep.model.study import StudyPoint, StudySweep
from warpsweep.planning.searches.space import Group
from warpsweep.store.folder import Results
from warpsweep.tuning.trials import Trial
from warpsweep.tuning.units import CommonUnits
from warpsweep.units import Value

_MOST_RANKINGS = 5
_BEST_OF_EACH = 5

_Stored = list[tuple[str, PointRecord]]


class Knowledge:
    def __init__(self, results: Results, sweep: StudySweep, programs: set[str], over: list[str], goal: Goal) -> None:
        self._results = results
        self._sweep = sweep
        self._programs = set(map(mask, programs))
        self._over = over
        self._goal = goal
        self._rankings: dict[object, list[Mapping[str, Value]]] = {}

    @cached_property
    def _by_conditions(self) -> dict[tuple[frozenset[tuple[str, Value]], str], _Stored]:
        """By all that is not searched, and the site. Of a point's series there, the latest comes last."""
        found: dict[tuple[frozenset[tuple[str, Value]], str], _Stored] = {}
        for series in (series for point in self._results.point_ids() for series in self._results.all_series(point)):
            record = self._results.point_record(series)
            if record and (record.program in self._programs or record.sweep == self._sweep.name):
                others = frozenset(item for item in record.params.items() if item[0] not in self._over)
                found.setdefault((others, record.site), []).append((series, record))
        return found

    def stored(self, values: Mapping[str, Value]) -> Iterator[PointRecord]:
        """The points that may belong to the group that has these values."""
        for (others, _), stored in self._by_conditions.items():
            if all(values.get(axis, value) == value for axis, value in others):
                yield from (record for _, record in stored)

    def best_elsewhere(self, group: Group, params: Mapping[str, Value]) -> list[list[int]]:
        """The best candidates under each of the conditions that are most like `params`."""
        closest = sorted(self._by_conditions, key=lambda conditions: -len(conditions[0] & params.items()))
        rankings = []
        for conditions in closest[: 2 * _MOST_RANKINGS]:
            found = (group.find(setting) for setting in self._ranking(conditions))
            rankings.append([candidate for candidate in found if candidate is not None][:_BEST_OF_EACH])
        return list(filter(None, rankings))[:_MOST_RANKINGS]

    def _ranking(self, conditions: tuple[frozenset[tuple[str, Value]], str]) -> list[Mapping[str, Value]]:
        if conditions not in self._rankings:
            costs, units = {}, CommonUnits()
            for series, record in self._by_conditions[conditions]:
                point = StudyPoint(
                    id=record.id, revision=record.revision, series=series, params=record.params, goal=self._goal
                )
                screening = Trial(self._results, self._sweep, point, 0, 0, units).screening
                if screening.cost is not None and screening.keeps_bounds:
                    costs[record.id] = (screening.cost, record.params)
            self._rankings[conditions] = [params for _, params in sorted(costs.values(), key=lambda pair: pair[0])]
        return self._rankings[conditions]
