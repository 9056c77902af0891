"""Finds points whose later runs surely differ from their earlier ones, though nothing that is watched has changed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING

from warpsweep.analysis.metric_names import details_among
from warpsweep.metrics.units import direction
from warpsweep.model.measurement import ENERGY, WALL_TIME
from warpsweep.stats import ALPHA
from warpsweep.stats.contrast import FEWEST_RUNS, Contrast, relative_difference, unpaired
from warpsweep.stats.verdicts import decide

if TYPE_CHECKING:
    from warpsweep.analysis.dataset.points import PointOutcome
    from warpsweep.analysis.dataset.series import MetricSeries

# A smaller change, or one within the sweep's tolerance, is taken for drift.
_LEAST_SHIFT = 0.05


@dataclass(frozen=True)
class Shift:
    """`before` and `after` are the two sets of runs that showed it."""

    before: MetricSeries
    after: MetricSeries
    earlier_invocations: frozenset[str]
    # The program's own metrics may well be steady while its start-up is not.
    is_of_wall_time_alone: bool

    def split(self, series: MetricSeries) -> MetricSeries:
        """The later runs, which hold the others as `earlier`."""
        own = set(series.invocations)
        earlier, later = own & self.earlier_invocations, own - self.earlier_invocations
        if not (earlier and later) or (self.is_of_wall_time_alone and series.metric not in (WALL_TIME, ENERGY)):
            return series
        return replace(series.of_invocations(later), earlier=series.of_invocations(earlier))


def mark_shifts(points: Sequence[PointOutcome]) -> None:
    """All the points' tests are one family."""
    candidates = [(point, shift) for point in points for shift in _candidates(point)]
    if not candidates:
        return
    tolerances = [max(_LEAST_SHIFT, point.sweep.tolerance) for point, _ in candidates]
    tests = decide([_contrast(shift) for _, shift in candidates], tolerances, ALPHA)
    sure = [pair for pair, test in zip(candidates, tests, strict=True) if test.change in ("higher", "lower")]
    # Of several, the latest one counts. The sort is stable, so a point's first metric then names it.
    sure.sort(key=lambda pair: (pair[1].is_of_wall_time_alone, -len(pair[1].earlier_invocations)))
    for point, shift in sure:
        if point.shift is None:
            point.shift = shift
            for own in (point.metric_series, *point.row_series.values()):
                own[:] = map(shift.split, own)


def _contrast(shift: Shift) -> Contrast:
    sides = shift.after.values, shift.before.values, (shift.after.resolution, shift.before.resolution)
    return unpaired(*sides) or relative_difference(*sides)


def _candidates(point: PointOutcome) -> Iterator[Shift]:
    """For each metric that matters, its latest runs against each earlier block of runs."""
    order = list(dict.fromkeys(run.invocation for run in point.timed))
    if len(order) < 2 or len(point.timed) < 2 * FEWEST_RUNS:
        return
    every = [series for own in (point.metric_series, *point.row_series.values()) for series in own]
    main = point.sweep.metric or point.timed[0].first_own_metric
    named = [(series.metric.removeprefix(point.fork_prefix), series) for series in every]
    details = details_among(name for name, _ in named) | {ENERGY}
    for name, series in sorted(named, key=lambda pair: pair[0] != main):
        if name == main or (direction(series.better, series.unit) and name not in details):
            latest, *others = _blocks(series.invocations) or [[]]
            for block in others:
                earlier = frozenset(order[: order.index(block[0]) + 1])
                before, after = series.of_invocations(block), series.of_invocations(latest)
                yield Shift(before, after, earlier, is_of_wall_time_alone=name == WALL_TIME != main)


def _blocks(invocations: Sequence[str]) -> list[list[str]]:
    """Whole invocations, joined until they have enough runs for a test. The latest comes first, throughout."""
    blocks, block, count = [], [], 0
    for invocation, runs in groupby(reversed(invocations)):
        block.append(invocation)
        if (count := count + len(list(runs))) >= FEWEST_RUNS:
            blocks.append(block)
            block, count = [], 0
    return blocks
