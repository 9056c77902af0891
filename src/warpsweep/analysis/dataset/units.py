"""Brings each metric of a sweep to one unit, where its program chooses the unit from run to run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from warpsweep.metrics.joining import in_unit
from warpsweep.metrics.units import convert
from warpsweep.model.measurement import Measurement
from warpsweep.model.run import TIMED_KINDS, Run
from warpsweep.store.measurements.observations import printed_units, units_over_revisions

if TYPE_CHECKING:
    from warpsweep.analysis.dataset.points import PointOutcome
    from warpsweep.analysis.dataset.series import MetricSeries


def unify_units(points: Sequence[PointOutcome]) -> None:
    """What cannot be converted moves to `in_other_units`, where no comparison within the sweep sees it."""
    runs = [(point, run) for point in points for run in point.timed]
    unconverted = _with_several({item for point, run in runs for item in printed_units(point.point.goal, run).items()})
    stored = {(metric.metric, metric.unit) for _, run in runs for metric in run.measurements}
    if not (mixed := unconverted | _with_several(stored)):
        return
    counts: dict[str, Counter[str]] = {}
    for point, run, metrics in _measured(points):
        printed = printed_units(point.point.goal, run) if unconverted else {}
        for name in metrics.keys() & mixed:
            if name in unconverted and name in printed:
                metrics[name] = metrics[name].model_copy(update={"unit": printed[name]})
            counts.setdefault(name, Counter())[metrics[name].unit] += run.kind in TIMED_KINDS
    chosen = {name: _choose(seen, converts=name not in unconverted) for name, seen in counts.items()}
    for _, _, metrics in _measured(points):
        for name in metrics.keys() & (chosen.keys() - unconverted):
            metrics[name] = in_unit(metrics[name], chosen[name]) or metrics[name]
    varying = frozenset(name for name, seen in counts.items() if len(+seen) > 1)
    for point in points:
        point.varying_units = varying
        _set_aside(point, chosen)


def spread_varying_units(points: Sequence[PointOutcome]) -> None:
    """What changes its unit in one sweep may do so in another, whose runs only happen to agree."""
    varying = frozenset(name for point in points for name in point.varying_units)
    for point in points:
        point.varying_units = varying - {metric.name for metric in point.point.goal.metrics if metric.unit}


def has_one_unit(point: PointOutcome, metric: str) -> bool:
    """Also over the point's revisions: a limit of 500 was not meant for the 2.7 s that 400 ms have become."""
    if any(wanted.name == metric and wanted.unit for wanted in point.point.goal.metrics):
        return metric not in point.varying_units
    found = units_over_revisions(point.history.results, point.point, metric)
    return metric not in point.varying_units and len(found) < 2


def unit_of(point: PointOutcome, series: MetricSeries) -> str:
    """A metric without a unit is in the one that its program printed."""
    printed = (printed_units(point.point.goal, run).get(series.metric, "") for run in point.timed[-1:])
    return series.unit or next(printed, "")


def _with_several(names_and_units: Iterable[tuple[str, str]]) -> set[str]:
    return {name for name, count in Counter(name for name, _ in names_and_units).items() if count > 1}


def _measured(points: Sequence[PointOutcome]) -> Iterator[tuple[PointOutcome, Run, dict[str, Measurement]]]:
    for point in points:
        for observation in point.observations:
            if isinstance(run := observation.run, Run):
                yield from ((point, run, metrics) for metrics in (observation.metrics, *observation.rows.values()))


def _choose(seen: Counter[str], *, converts: bool) -> str:
    """The smallest of the commonest unit's kind, so that a few more runs do not change it."""
    ((commonest, _),) = seen.most_common(1)
    sizes = {unit: size for unit in +seen if converts and (size := convert(1, unit, commonest))}
    return min(sorted(sizes), key=sizes.__getitem__, default=commonest)


def _set_aside(point: PointOutcome, chosen: Mapping[str, str]) -> None:
    point.forget_series()
    point.in_other_units = {}
    for row, own in [(frozenset(), point.metric_series), *point.row_series.items()]:
        if others := [series for series in own if chosen.get(series.metric, series.unit) != series.unit]:
            point.in_other_units[row] = others
            own[:] = [series for series in own if series not in others]
