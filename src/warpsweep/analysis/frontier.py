"""One metric against another, and the points that no other beats in both."""

import math
from dataclasses import dataclass

from warpsweep.analysis.dataset import MetricSeries, PointOutcome, SweepOutcome
from warpsweep.metrics.units import direction
from warpsweep.model.measurement import WALL_TIME


@dataclass(frozen=True)
class Position:
    point: PointOutcome
    x: MetricSeries
    y: MetricSeries


@dataclass(frozen=True)
class Frontier:
    positions: list[Position]
    # By their medians, along x. None unless both metrics have a direction.
    unbeaten: list[Position] | None


def frontier_of(sweep: SweepOutcome) -> Frontier | None:
    """Where the sweep's `x` is a metric."""
    x = sweep.sweep.x
    if x is None or x in sweep.axes or x not in sweep.metrics or (y := _other_metric(sweep, x)) is None:
        return None
    positions = [
        Position(point, along, up)
        for point in sweep.points
        for along in point.metric_series
        if (along.metric, along.unit) == (x, sweep.metrics[x])
        for up in point.metric_series
        if (up.metric, up.unit, up.device) == (y, sweep.metrics[y], along.device)
    ]
    return Frontier(positions, _unbeaten(positions)) if positions else None


def _other_metric(sweep: SweepOutcome, x: str) -> str | None:
    """The main metric. Failing that, a cost for a gain, or a gain for a cost."""
    ways = {
        series.metric: direction(series.better, series.unit) for point in sweep.points for series in point.metric_series
    }
    others = [name for name in sweep.metrics if name != x]
    if sweep.sweep.metric in others:
        return sweep.sweep.metric
    opposed = (name for name in others if name != WALL_TIME and ways[name] not in (None, ways[x]))
    return next(opposed, next(iter(others), None))


def _unbeaten(positions: list[Position]) -> list[Position] | None:
    ways = [direction(series.better, series.unit) for series in (positions[0].x, positions[0].y)]
    if None in ways:
        return None
    x_sign, y_sign = (1 if way == "lower" else -1 for way in ways)

    def costs(position: Position) -> tuple[float, float]:
        return x_sign * position.x.summary.median, y_sign * position.y.summary.median

    found, best = [], (math.inf, math.inf)
    for position in sorted(positions, key=costs):
        if (own := costs(position))[1] < best[1] or own == best:
            found.append(position)
            best = own
    return found[::x_sign]
