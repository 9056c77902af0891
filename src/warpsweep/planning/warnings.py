"""Likely mistakes that have honest uses, and so are warnings: one command under two labels does show the noise."""

import difflib
from collections.abc import Collection, Iterable, Iterator, Sequence

from warpsweep.config import axes
from warpsweep.config.file import ConfigFile
from warpsweep.model.commits import COMMIT
from warpsweep.model.measurement import WALL_TIME
from warpsweep.planning.points.grid import Point
from warpsweep.planning.tasks.maker import PlacedTask
from warpsweep.planning.tasks.settings import DEFAULT_TIMEOUT_S
from warpsweep.units import format_time, parse_time

_NEAR = 0.8


def config_warnings(
    file: ConfigFile, name: str, points: Sequence[Point], tasks: Sequence[PlacedTask], varied: Sequence[str]
) -> Iterator[str]:
    sweep, cases = file.config.sweeps[name], {point.case.name: point.case for point in points}.values()
    named = {*sweep.grid, *(axis for case in cases for axis in case.program.params)}
    unused = [
        axis for axis in sorted({*varied, *named}) if not any(case.uses(axis, file.config.setup) for case in cases)
    ]
    unused = [axis for axis in unused if not (sweep.git and axis == COMMIT)]
    for axis in (axis for axis in unused if axis in varied):
        yield f"Sweep {name} varies '{axis}', but its commands never mention it."
    yield from _near_misses(f"Sweep {name} has the axis", unused, axes.COMMON_AXES)
    for axis in sorted(frozenset.intersection(*(point.ignored for point in points)) & named):
        yield f"Sweep {name} sets '{axis}', which means nothing to any of its points."
    if any(case.workload and case.program.files and not case.workload.starts_container for case in cases):
        yield f"Sweep {name} lists 'files', which its workload does not read. Name its input under 'params'."

    # Only a run shows which metrics there are.
    known = {metric for case in cases for metric in case.wanted.metric_names}
    for used in {case.workload for case in cases if case.workload}:
        known.add(used.main_metric([point.params for point in points if point.case.workload is used]))
    wanted = {expected.metric for placed in tasks for expected in placed.expect} | {sweep.metric or WALL_TIME}
    yield from _near_misses(f"Sweep {name} names the metric", sorted(wanted - known), known)

    for point, placed in zip(points, tasks, strict=True):
        workload, timeout_s = point.case.workload, placed.task.conditions.timeout_s
        duration = workload and workload.duration_param and point.params.get(workload.duration_param)
        if duration and parse_time(str(duration)) >= timeout_s:
            yield f"Sweep {name} has a duration of {duration}, so it will pass its timeout of {format_time(timeout_s)}."
            break

    limits = (placed.task.conditions for placed in tasks if placed.task.conditions.timeout_s != DEFAULT_TIMEOUT_S)
    if short := {limit.job_time_s for limit in limits if limit.job_time_s and limit.timeout_s > limit.job_time_s}:
        yield f"The partition ends a job of sweep {name} after {format_time(min(short))}, before its timeout."


def _near_misses(start: str, names: Iterable[str], known: Collection[str]) -> Iterator[str]:
    for name in names:
        for near in difflib.get_close_matches(name.lower(), known, n=1, cutoff=_NEAR):
            yield f"{start} '{name}'. Did you mean '{near}'?"
