"""A metric against another, as latency against throughput."""

from warpsweep.analysis.findings import Facts
from warpsweep.analysis.frontier import frontier_of
from warpsweep.report.charts.names import setting_name
from warpsweep.report.marks import CLEAR_LINES, Quantity, Scatter, Spot
from warpsweep.units import numeric


def frontier_chart(facts: Facts) -> list[Scatter]:
    """A line follows the numeric axis with the most values, which is the load in most such sweeps."""
    if (frontier := frontier_of(facts.sweep)) is None:
        return []
    positions, varied = frontier.positions, facts.sweep.axes_with_results
    values = {axis: {numeric(position.point.params.get(axis)) for position in positions} for axis in varied}
    numbers = [axis for axis in varied if None not in values[axis]]
    along = sorted(numbers, key=lambda axis: len(values[axis]))[-1:]
    groups = (facts.where(position.point.params, position.x, but=along) for position in positions)
    lines = [setting_name(facts.sweep, dict(own.values), dict(own.values), own.gpu_model) for own in groups]
    has_lines, unbeaten = len(set(lines)) <= CLEAR_LINES, set(map(id, frontier.unbeaten or ()))
    spots = [
        Spot(
            line if has_lines else "",
            setting_name(facts.sweep, position.point.params, along if has_lines else varied),
            position.x.summary,
            position.y.summary,
            id(position) in unbeaten,
        )
        for line, position in sorted(
            zip(lines, positions, strict=True),
            key=lambda pair: [numeric(pair[1].point.params[axis]) or 0 for axis in along],
        )
    ]
    x, y, labels = positions[0].x, positions[0].y, facts.sweep.labels
    caption = "Medians, with 95% intervals where there are enough runs."
    caption += f" A line follows {labels.of(along[0])}." if along and has_lines else ""
    caption += (
        " No other point's medians are better in both than those of a ringed one."
        if unbeaten
        else " To see which points no other beats, give both metrics a 'better'."
    )
    title = f"{labels.heading(y.metric)} against {labels.of(x.metric)}"
    return [
        Scatter(
            "frontier",
            title,
            caption,
            Quantity(labels.of(x.metric), labels.heading(x.metric), x.unit),
            Quantity(labels.of(y.metric), labels.heading(y.metric), y.unit),
            spots,
            has_lines and bool(along),
        )
    ]
