"""Tells a row's axes from a point's, where the config names either."""

import difflib
import mmap
import os
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

from warpsweep.config import axes
from warpsweep.config.document import Scalar
from warpsweep.config.file import Place
from warpsweep.config.schema import Sweep
from warpsweep.errors import suggest
from warpsweep.metrics.formulas import ROW_PREFIX
from warpsweep.metrics.tables.cells import label_in
from warpsweep.planning.points.cases import Case
from warpsweep.planning.scripts import is_script, mentions
from warpsweep.planning.wanted import IF_REPORTED
from warpsweep.units import Value

_NEAR = 0.75


def _writes_json_lines(case: Case) -> bool:
    """Going by the scripts, programs and sources that the config names."""
    program = case.program
    steps = () if case.workload else (case.step({}), case.build)
    named = [path for step in steps for path in mentions(step, {}, program.workdir or "").reads]
    sources = [*program.depends, *(program.build.sources if program.build else ())]
    paths = (Path(path).expanduser() for path in (*filter(partial(is_script, may_be_built=False), named), *sources))
    files = (file for path in paths for file in (path.rglob("*") if path.is_dir() else [path]))
    return any(map(_names_json_lines, files))


def _names_json_lines(file: Path) -> bool:
    if not (file.is_file() and os.access(file, os.R_OK) and file.stat().st_size):
        return False
    with file.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(b"WARPSWEEP_METRICS") >= 0


class RowAxes:
    def __init__(self, sweep: Sweep, cases: Sequence[Case]) -> None:
        self._of_points = {axes.CASE, *sweep.grid, *(axis for entry in sweep.include for axis in entry)}
        self._of_points.update(axis for case in cases for axis in (*case.program.params, *case.defaults))
        self._of_points.update(axis for override in sweep.overrides for axis in override.params)
        self._known = {axis for case in cases for axis in case.wanted.row_axes}
        self._metrics = {name for case in cases for name in case.wanted.metric_names}
        # A main metric that the config does not describe comes from JSON lines.
        is_reported = sweep.metric not in (None, *self._metrics) and not any(case.workload for case in cases)
        self._is_said_to_have_others = is_reported or any(case.wanted.has_unknown_axes for case in cases)
        self._cases = cases
        self._may_have_metrics = any(case.program.rows and not case.program.rows.pattern for case in cases)

    def has(self, name: str) -> bool:
        if name in self._of_points:
            return False
        if name.removeprefix(ROW_PREFIX) in self._known or (name.startswith(ROW_PREFIX) and not self._known):
            return True
        return self._is_new(name) and self._may_have_others

    @cached_property
    def _may_have_others(self) -> bool:
        return self._is_said_to_have_others or any(map(_writes_json_lines, self._cases))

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
