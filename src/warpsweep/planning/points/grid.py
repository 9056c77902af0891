"""Expands a sweep into its points."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product, starmap

from warpsweep.config import axes
from warpsweep.config.document import Scalar
from warpsweep.config.fields import Match
from warpsweep.config.file import Place
from warpsweep.config.ranges import Series, series_of
from warpsweep.config.schema import Override, Range, Sweep
from warpsweep.errors import ConfigError, suggest
from warpsweep.planning.placement.fleets import Fleet, expand, stands_for_several
from warpsweep.planning.points.cases import Case, cases_of
from warpsweep.planning.points.constraints import Constraint
from warpsweep.planning.row_axes import RowAxes
from warpsweep.store.files import digest
from warpsweep.units import Value, as_text

MAX_POINTS = 100_000
# The limit for a grid before its `constraints` are applied.
MAX_COMBINATIONS = 1_000_000

Params = dict[str, Value]


@dataclass(frozen=True)
class Point:
    id: str
    case: Case
    params: Params
    overrides: tuple[Override, ...]
    # Parameters of its workload that mean nothing to it, and that it has dropped.
    ignored: frozenset[str]
    row_axes: RowAxes


def point_id(case: Case, params: Mapping[str, Value]) -> str:
    defaults = axes.COMMON_DEFAULTS | case.defaults
    if axes.implies_a_gpu(params):
        defaults |= {"gpus": 1}
    differing = {axis: as_text(value) for axis, value in params.items() if defaults.get(axis) != value}
    return digest([case.identity, differing])


def with_fixed(case: Case, varied: Params, fixed: Params) -> Params:
    named: Params = {} if case.name is None else {axes.CASE: case.name}
    return named | varied | {axis: value for axis, value in fixed.items() if axis not in varied}


@dataclass(frozen=True)
class Block:
    """The product of one case. Each factor is an axis, or axes that are zipped, with their values."""

    case: Case
    fixed: Params
    factors: list[dict[str, list[Value]]]


class Grid:
    def __init__(self, sweep: Sweep, place: Place) -> None:
        self._sweep = sweep
        self._place = place
        self.cases = cases_of(sweep, place)
        self._values = {axis: self._values_of(axis) for axis in sweep.grid}
        self._groups = self._zipped_groups()
        self._check_axes()
        known = {*axes.COMMON_DEFAULTS, *self._values, *([axes.CASE] if sweep.cases else [])}
        known.update(axis for case in self.cases for axis in (*case.program.params, *case.defaults))
        self.constraints = [
            Constraint(text, place.at("constraints", i), known) for i, text in enumerate(sweep.constraints)
        ]
        self.excludes = [Matcher(match, place.at("exclude", i)) for i, match in enumerate(sweep.exclude)]
        self._row_axes = RowAxes(sweep, self.cases)
        self.wheres = [self._where(override, place.at("overrides", i)) for i, override in enumerate(sweep.overrides)]
        self._checked: set[object] = set()

    def _where(self, override: Override, place: Place) -> "Matcher":
        """It matches points. Any row axes that it names matter only to `expect`."""
        of_points = {axis: values for axis, values in override.where.items() if not self._row_axes.has(axis)}
        if of_points != override.where and override.given().keys() != {"where", "expect"}:
            name = next(axis for axis in override.where if axis not in of_points)
            raise place.at("where", name).error(
                f"'{name}' is no axis of the points. An override for some rows can only have 'expect'."
            )
        return Matcher(of_points, place.at("where"))

    @property
    def size(self) -> int:
        """The number of points before `exclude` and `constraints`, found without making any."""
        combinations = math.prod(self.length(group[0]) for group in self._groups)
        return combinations * len(self.cases) + len(self._sweep.include)

    def points(self, fleet: Fleet) -> list[Point]:
        rows = self._on(fleet, self._constrained() if self.constraints else self._product())
        # A list, not a generator: every exclude must see every point, to know whether it matches any.
        kept = [row for row in rows if not any([rule.matches(*row) for rule in self.excludes])]  # noqa: C419
        points: dict[str, Point] = {}
        for point in starmap(self.point, (*kept, *self._on(fleet, self.included()))):
            points.setdefault(point.id, point)
        for matcher in (*self.excludes, *self.wheres):
            matcher.require_match()
        if not points:
            raise self.nothing_left("exclude")
        return list(points.values())

    def nothing_left(self, key: str) -> ConfigError:
        return self._place.at(key).error("this leaves no point. To turn a sweep off, set 'enabled: false'.")

    def point(self, case: Case, params: Params) -> Point:
        """With its overrides and its defaults, which are added to `params`."""
        overrides = self._sweep.overrides
        hits = [i for i, where in enumerate(self.wheres) if where.matches(case, params)]
        for i in hits:
            place = self._place.at("overrides", i, "params")
            params |= (changed := self._read(case, overrides[i].params, place))
            if stands_for_several(changed):
                raise place.error("an override changes one point, so it takes one node and one gpu_index.")
        params |= {axis: value for axis, value in case.defaults.items() if axis not in params}
        if (case.name, *params) not in self._checked:
            self._checked.add((case.name, *params))
            case.check_placeholders(params)
        ignored = frozenset(case.workload.ignored(params) if case.workload else ())
        meant = {axis: value for axis, value in params.items() if axis not in ignored}
        return Point(point_id(case, meant), case, meant, tuple(overrides[i] for i in hits), ignored, self._row_axes)

    def _constrained(self) -> Iterator[tuple[Case, Params]]:
        kept = 0
        for case, params in self._product():
            whole = axes.COMMON_DEFAULTS | case.defaults | params
            if all(constraint.holds(whole) for constraint in self.constraints):
                if (kept := kept + 1) > MAX_POINTS:
                    raise self._place.at("constraints").error(
                        f"this leaves more than the limit of {MAX_POINTS:,} points."
                    )
                yield case, params
            else:
                # An exclude that matches only points which a constraint removed is not an error.
                for rule in self.excludes:
                    rule.matches(case, params)
        if not kept:
            raise self.nothing_left("constraints")

    def _on(self, fleet: Fleet, rows: Iterator[tuple[Case, Params]]) -> Iterator[tuple[Case, Params]]:
        expanded = ((case, placed) for case, params in rows for placed in expand(params, case.defaults, fleet))
        for count, row in enumerate(expanded):
            if count == MAX_POINTS:
                raise self._place.error(
                    f"its nodes and GPUs bring this sweep above the limit of {MAX_POINTS:,} points."
                )
            yield row

    def _values_of(self, axis: str) -> Series | list[Scalar | None]:
        values = self._sweep.grid[axis]
        of_sizes = any(axes.is_size(axis, case.own_params) for case in self.cases)
        try:
            return series_of(values, of_sizes=of_sizes) if isinstance(values, Range) else values
        except ValueError as error:
            raise self._place.at("grid", axis).error(str(error)) from None

    def length(self, axis: str) -> int:
        values = self._values[axis]
        return values.count if isinstance(values, Series) else len(values)

    def _zipped_groups(self) -> list[list[str]]:
        group_of: dict[str, list[str]] = {}
        for index, group in enumerate(self._sweep.zip):
            place = self._place.at("zip", index)
            for axis in group:
                if axis not in self._values:
                    raise place.error(f"'{axis}' is not an axis of the grid. {suggest(axis, self._values)}")
                if axis in group_of:
                    raise place.error(f"'{axis}' is zipped twice.")
                group_of[axis] = group
            if len({self.length(axis) for axis in group}) > 1:
                lengths = ", ".join(f"{axis} has {self.length(axis)}" for axis in group)
                raise place.error(f"zipped axes need the same number of values: {lengths}.")
        groups = (group_of.get(axis, [axis]) for axis in self._values)
        return [group for group, axis in zip(groups, self._values, strict=True) if group[0] == axis]

    def _check_axes(self) -> None:
        for case in self.cases:
            for axis in (*self._values, *case.program.params):
                place = self._place.at("grid", axis) if axis in self._values else case.place("params").at(axis)
                if axis == axes.CASE:
                    raise place.error("the axis 'case' comes from 'cases'. Give this one another name.")
                if axis in self._values and axis in case.program.params:
                    raise place.error(f"'{axis}' is both in 'grid' and in 'params'. Keep one.")
                case.check_axis(axis, place)

    def _read(self, case: Case, values: Mapping[str, Scalar | None], place: Place) -> Params:
        for axis in values:
            case.check_axis(axis, place.at(axis))
        return {axis: case.read(axis, typed, place.at(axis)) for axis, typed in values.items()}

    def blocks(self) -> Iterator[Block]:
        # Without a grid, the included points are all that there are, unless they only vary the sweep's `params`.
        included = {axis for entry in self._sweep.include for axis in entry} - {axes.CASE}
        for case in self.cases:
            if not self._values and not case.runs_without(included - case.program.params.keys()):
                continue
            fixed = self._read(case, case.program.params, case.place("params"))
            columns = {
                axis: [case.read(axis, typed, self._place.at("grid", axis)) for typed in values]
                for axis, values in self._values.items()
            }
            yield Block(case, fixed, [{axis: columns[axis] for axis in group} for group in self._groups])

    def _product(self) -> Iterator[tuple[Case, Params]]:
        for block in self.blocks():
            names = [axis for factor in block.factors for axis in factor]
            for picks in product(*(zip(*factor.values(), strict=True) for factor in block.factors)):
                varied = dict(zip(names, (value for pick in picks for value in pick), strict=True))
                yield block.case, with_fixed(block.case, varied, block.fixed)

    def included(self) -> Iterator[tuple[Case, Params]]:
        by_name = {case.name: case for case in self.cases}
        for index, entry in enumerate(self._sweep.include):
            place = self._place.at("include", index)
            needed = [*([axes.CASE] if self._sweep.cases else []), *self._values]
            if missing := [axis for axis in needed if axis not in entry]:
                raise place.error(f"an included point needs a value for every axis, and '{missing[0]}' has none.")
            name = entry.get(axes.CASE)
            if name not in by_name:
                raise place.error(f"there is no case '{name}'. {suggest(name or '', self._sweep.cases)}")
            case = by_name[name]
            fixed = self._read(case, case.program.params, case.place("params"))
            yield case, with_fixed(case, self._read(case, entry, place), fixed)


class Matcher:
    """A partial point. Each axis may list several values."""

    def __init__(self, match: Match, place: Place) -> None:
        self._match = match
        self._place = place
        self._wanted: dict[str | None, dict[str, set[str]]] = {}
        self._axes_seen: set[str] = set()
        self._matched = False

    def wanted(self, case: Case) -> dict[str, set[str]]:
        """The values of each axis, as text."""
        if case.name not in self._wanted:
            self._wanted[case.name] = {
                axis: {as_text(case.read(axis, typed, self._place.at(axis))) for typed in values}
                for axis, values in self._match.items()
            }
        return self._wanted[case.name]

    def matches(self, case: Case, params: Params) -> bool:
        whole = axes.COMMON_DEFAULTS | case.defaults | params
        self._axes_seen.update(whole)
        found = all(axis in whole and as_text(whole[axis]) in texts for axis, texts in self.wanted(case).items())
        self._matched |= found
        return found

    def require_match(self) -> None:
        for axis in self._match:
            if axis not in self._axes_seen:
                raise self._place.at(axis).error(
                    f"'{axis}' is not an axis of this sweep. {suggest(axis, self._axes_seen)}"
                )
        if not self._matched:
            raise self._place.error("this matches no point.")
