"""Tells a row's axes from a point's, where the config names either."""

import difflib
from collections.abc import Collection, Mapping, Sequence

from warpsweep.config import axes
from warpsweep.config.document import Scalar
from warpsweep.config.file import Place
from warpsweep.config.schema import Sweep
from warpsweep.errors import suggest
from warpsweep.metrics.formulas import ROW_PREFIX
from warpsweep.metrics.tables.cells import label_in
from warpsweep.planning.points.cases import Case
from warpsweep.planning.wanted import IF_REPORTED
from warpsweep.units import Value

_NEAR = 0.75


class RowAxes:
    def __init__(self, sweep: Sweep, cases: Sequence[Case]) -> None:
        self._of_points = {axes.CASE, *sweep.grid, *(axis for entry in sweep.include for axis in entry)}
        self._of_points.update(axis for case in cases for axis in (*case.program.params, *case.defaults))
        self._of_points.update(axis for override in sweep.overrides for axis in override.params)
        self._known = {axis for case in cases for axis in case.wanted.row_axes}
        self._metrics = {name for case in cases for name in case.wanted.metric_names}
        # A main metric that the config does not describe comes from JSON lines.
        is_reported = sweep.metric not in (None, *self._metrics) and not any(case.workload for case in cases)
        self._may_have_others = is_reported or any(case.wanted.has_unknown_axes for case in cases)
        self._may_have_metrics = any(case.program.rows and not case.program.rows.pattern for case in cases)

    def has(self, name: str) -> bool:
        if name in self._of_points:
            return False
        return name.removeprefix(ROW_PREFIX) in self._known or (self._may_have_others and self._is_new(name))

    def _is_new(self, name: str) -> bool:
        """Not a built-in axis, and not a misspelling of a name that the config has."""
        near = difflib.get_close_matches(name, {*self._of_points, *self._known, *self._metrics}, 1, _NEAR)
        return name.startswith(ROW_PREFIX) or not (name in axes.COMMON_AXES or set(near) & self._of_points)

    def labels(self, typed: Mapping[str, Sequence[Scalar | None]], place: Place) -> dict[str, list[Value]]:
        """Of those that are a row's axes."""
        try:
            return {
                name.removeprefix(ROW_PREFIX): [label_in(value and str(value), name) for value in values]
                for name, values in typed.items()
                if self.has(name)
            }
        except ValueError as error:
            raise place.error(f"{error}.") from None

    def check(self, name: str, point_axes: Collection[str], place: Place, *, or_metric: bool = False) -> None:
        is_metric = name in self._metrics or (self._may_have_metrics and self._is_new(name))
        if not (name in point_axes or self.has(name) or (or_metric and is_metric)):
            known = [*point_axes, *self._known, *(self._metrics if or_metric else ())]
            raise place.error(
                f"'{name}' is not an axis{' or a metric' * or_metric}. {suggest(name, known)} {IF_REPORTED}"
            )
