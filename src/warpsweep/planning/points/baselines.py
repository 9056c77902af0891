"""Finds each point's baseline: the point that has the baseline's values, and otherwise its own."""

from collections.abc import Sequence

from warpsweep.config import axes
from warpsweep.config.file import Place
from warpsweep.config.schema import Sweep
from warpsweep.model.study import label_of
from warpsweep.planning.points.grid import Matcher, Point
from warpsweep.units import as_text


def baselines_of(sweep: Sweep, points: Sequence[Point], place: Place) -> dict[str, str]:
    """By id. A baseline has itself; a point whose baseline is excluded has none."""
    wanted = {axis: [typed] for axis, typed in sweep.baseline.items() if not points[0].row_axes.has(axis)}
    if not wanted:
        return {}
    matcher = Matcher(wanted, place)
    matching = [point for point in points if matcher.matches(point.case, point.params)]
    matcher.require_match()
    if len(matching) == len(points):
        raise place.error("this matches every point, so none is left to compare. Name a value of an axis that varies.")
    moving = {*wanted, *(axis for group in sweep.zip if set(group) & set(wanted) for axis in group)}
    # Not all values: those that a case or an override sets follow from these.
    chosen = dict.fromkeys([axes.CASE, *sweep.grid, *(axis for entry in sweep.include for axis in entry)])
    shared = [axis for axis in chosen if axis not in moving]

    def key(point: Point, ignored: frozenset[str]) -> tuple[object, ...]:
        whole = axes.COMMON_DEFAULTS | point.params
        return (ignored, *(as_text(whole[axis]) if axis in whole else None for axis in shared if axis not in ignored))

    by_key: dict[object, str] = {}
    for point in matching:
        if by_key.setdefault(key(point, point.ignored), point.id) != point.id:
            where = label_of(point.params, shared)
            raise place.error(f"this matches several points{f' with {where}' if where else ''}. Name one more axis.")
    kinds = list(dict.fromkeys(point.ignored for point in matching))
    found = ((point, (by_key.get(key(point, ignored)) for ignored in kinds)) for point in points)
    others = {point.id: baseline for point, candidates in found if (baseline := next(filter(None, candidates), None))}
    return others | {point.id: point.id for point in matching}
