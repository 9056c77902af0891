"""Divides a sweep's candidates into groups. Within one, only the axes of `over` differ."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from warpsweep.config import axes
from warpsweep.config.file import Place
from warpsweep.config.schema import Sweep
from warpsweep.errors import suggest
from warpsweep.masking import mask_value
from warpsweep.model.study import label_of
from warpsweep.planning.points.grid import MAX_COMBINATIONS, Grid, Matcher, Params, Point
from warpsweep.planning.searches.candidates import ABSENT, Candidates, Numbers, keys_of, positions_of
from warpsweep.store.files import digest
from warpsweep.units import Value, as_text, numeric

MAX_GROUPS = 1000
# One job serves a whole search.
REQUEST_AXES = ("gpus", "gpu_type", "mig", "cpus", "memory", "ranks", "nodes", "node", "gpu_index")
_MOST_SAMPLED_VALUES = 32


class Space:
    def __init__(self, sweep: Sweep, place: Place) -> None:
        assert sweep.tune is not None
        self._sweep, self._tune, self._place = sweep, sweep.tune, place
        self.grid = Grid(sweep, place)
        if self.grid.size > MAX_COMBINATIONS:
            raise place.at("grid").error(
                f"this has {self.grid.size:,} combinations; the limit is {MAX_COMBINATIONS:,}."
            )
        listed = [
            *([axes.CASE] if sweep.cases else []),
            *sweep.grid,
            *(axis for entry in sweep.include for axis in entry),
        ]
        self.candidates = Candidates(self.grid, list(dict.fromkeys(listed)))
        columns = zip(self.candidates.axes, self.candidates.table.T, strict=True)
        self.varied = [axis for axis, column in columns if column.min() < column.max()]
        self.over = self._over()
        self.others = [axis for axis in self.candidates.axes if axis not in self.over]

    def _over(self) -> list[str]:
        tune, listed = self._tune, self.candidates.axes
        place = self._place.at("tune", "largest" if tune.largest else "over")
        named = [tune.largest] if tune.largest else tune.over or list(filter(axes.is_own, self.varied))
        if not named:
            raise self._place.at("tune").error("no axis of your own varies here. Name the axes to search in 'over'.")
        for axis in (axis for axis in named if axis not in listed):
            raise place.error(f"'{axis}' is not an axis of the grid. {suggest(axis, listed)}".strip())
        over = list(
            dict.fromkeys([*named, *(axis for group in self._sweep.zip if {*group} & {*named} for axis in group)])
        )
        for axis in (axis for axis in over if axis in REQUEST_AXES):
            raise place.error(
                f"'{axis}' changes what a job asks Slurm for, and a search stays in one job. "
                "Leave it out: each of its values then gets a search of its own."
            )
        for value in self.candidates.values[tune.largest] if tune.largest else ():
            if numeric(value) is None:
                raise place.error(f"'{tune.largest}' needs numbers, and '{value}' is none.")
        return over

    @cached_property
    def groups(self) -> list["Group"]:
        """In the config's order."""
        _, firsts, numbers = np.unique(keys_of(self.candidates.columns(self.others)), True, True)
        if len(firsts) > MAX_GROUPS:
            raise self._place.at("tune").error(
                f"the axes that are not searched make {len(firsts):,} groups; the limit is {MAX_GROUPS:,}."
            )
        order = np.argsort(numbers, kind="stable")
        by_number = np.split(order, np.cumsum(np.bincount(numbers))[:-1])
        return [Group(self, self._in_order(by_number[number])) for number in np.argsort(firsts)]

    def _in_order(self, rows: Numbers) -> Numbers:
        if not (axis := self._tune.largest):
            return rows
        amounts = np.array(list(map(numeric, self.candidates.values[axis])), float)
        return rows[np.argsort(amounts[self.candidates.columns([axis])[rows, 0]], kind="stable")]

    @cached_property
    def settings(self) -> NDArray[np.int32]:
        return self.candidates.columns(self.over)

    @cached_property
    def positions(self) -> list[Mapping[str, int]]:
        """For each axis of `over`, by the text of a value as it is stored."""
        values = self.candidates.values
        return [positions_of([mask_value(axis, value) for value in values[axis]]) for axis in self.over]

    @cached_property
    def overridden(self) -> list[NDArray[np.bool_]]:
        return [self.candidates.matching(where) for where in self.grid.wheres]

    @cached_property
    def _is_baseline(self) -> NDArray[np.bool_]:
        place, named = self._place.at("baseline"), self._sweep.baseline
        found = self.candidates.matching(Matcher({axis: [typed] for axis, typed in named.items()}, place))
        if self._tune.largest:
            raise place.error("a search for the largest value compares nothing with a baseline.")
        for axis in (axis for axis in named if axis in self.varied and axis not in self.over):
            raise place.error(f"each group has a baseline of its own, so '{axis}' must be in 'over', or not here.")
        if not found.any():
            raise place.error("this matches no candidate. 'include' adds one that 'constraints' or 'exclude' remove.")
        return found

    def baseline_of(self, group: "Group") -> int | None:
        if not self._sweep.baseline:
            return None
        found = np.flatnonzero(self._is_baseline[group.rows])
        if len(found) > 1:
            where = label_of(group.values, self.varied)
            raise self._place.at("baseline").error(
                f"this matches several candidates{f' with {where}' if where else ''}. Name each axis that is searched."
            )
        return int(found[0]) if len(found) else None


@dataclass(frozen=True, eq=False)
class Group:
    """Its candidates are numbered from 0, and for `largest` in the order of their size."""

    space: Space
    rows: Numbers

    @cached_property
    def values(self) -> Params:
        """Of the axes that are not searched."""
        candidates = self.space.candidates
        cells = dict(zip(candidates.axes, candidates.table[self.rows[0]], strict=True))
        found = {axis: candidates.values[axis][cells[axis]] for axis in self.space.others}
        return {axis: value for axis, value in found.items() if value != ABSENT}

    @cached_property
    def settings(self) -> NDArray[np.int32]:
        return self.space.settings[self.rows]

    @property
    def digest(self) -> str:
        values = [list(map(as_text, self.space.candidates.values[axis])) for axis in self.space.over]
        return digest([values, zlib.crc32(np.ascontiguousarray(self.settings).data)])

    def point(self, candidate: int, place: Mapping[str, Value]) -> Point:
        """`place` has the one node and GPU, where the config names several."""
        case, params = self.space.candidates.params(int(self.rows[candidate]))
        return self.space.grid.point(case, {**params, **place})

    @cached_property
    def _by_key(self) -> tuple[NDArray[np.uint64], Numbers]:
        order = np.argsort(keys := keys_of(self.settings))
        return keys[order], order

    def find(self, params: Mapping[str, Value]) -> int | None:
        """The candidate that has these values of `over`. An axis that a workload ignores may have any."""
        cells = []
        for axis, positions in zip(self.space.over, self.space.positions, strict=True):
            cells.append(positions.get(as_text(params.get(axis, axes.COMMON_DEFAULTS.get(axis, ABSENT)))))
            if cells[-1] is None and axis in params:
                return None
        if None in cells:
            given = [column for column, cell in enumerate(cells) if cell is not None]
            fits = (self.settings[:, given] == [cells[column] for column in given]).all(axis=1)
            return int(fits.argmax()) if fits.any() else None
        (keys, order), key = self._by_key, keys_of(np.array([cells], np.int32))[0]
        place = int(np.searchsorted(keys, key))
        return int(order[place]) if place < len(keys) and keys[place] == key else None

    def samples(self) -> Iterator[int]:
        """A few candidates that between them have the values and the overrides, so that planning can check those."""
        yield from (0, len(self.rows) - 1)
        for column in self.settings.T:
            firsts = np.unique(column, return_index=True)[1]
            yield from firsts[:: -(-len(firsts) // _MOST_SAMPLED_VALUES)].tolist()
        for is_overridden in (mask[self.rows] for mask in self.space.overridden):
            yield from (int(is_overridden.argmax()), int(is_overridden.argmin()))
