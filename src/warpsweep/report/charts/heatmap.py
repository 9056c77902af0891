"""A heat map, where two axes are tuned together."""

from collections.abc import Collection

from warpsweep.analysis.dataset import Key
from warpsweep.analysis.findings import Facts
from warpsweep.analysis.scaling import workers_of
from warpsweep.metrics.units import direction
from warpsweep.report.charts.names import baseline_name, setting_name, which_is_better
from warpsweep.report.marks import MAX_PANELS, Chart, Mark, limited
from warpsweep.units import numeric

_FEWEST_VALUES = 3


def _axes(facts: Facts) -> list[str]:
    """The baseline's two, or else two with several values. Lines say more about a cost that has a fit."""
    sweep = facts.sweep
    params = [point.point.params for point in sweep.points if point.metric_series]
    # An axis may apply to some points only, as a loader's settings do.
    counts = {axis: len({own[axis] for own in params if axis in own}) for axis in sweep.axes_with_results}
    tuned = [axis for axis in sweep.sweep.baseline_axes if axis in counts]
    if len(tuned) != 2:
        fitted = [axis for axis in counts if _is_fitted(facts, axis)]
        tuned = [
            axis
            for axis, count in counts.items()
            if count >= _FEWEST_VALUES and axis not in (*workers_of(sweep), *fitted)
        ]
    chosen = sorted(tuned, key=lambda axis: -counts[axis])[:2]
    cells = {tuple(own[axis] for axis in chosen) for own in params if own.keys() >= set(chosen)}
    # Zipped axes fill only a diagonal.
    return chosen if len(chosen) == 2 and 2 * len(cells) > counts[chosen[0]] * counts[chosen[1]] else []


def _is_fitted(facts: Facts, axis: str) -> bool:
    """Most of its lines must have a crossover, since one among many may have it by chance."""
    lines = facts.analysis.scaling.lines
    fits = [line.fit for line in lines if (line.group.axis, line.group.series.metric) == (axis, facts.main)]
    return 2 * sum(bool(fit.crossover) for fit in fits) >= len(fits) > 0


def heat_map(facts: Facts, named: Collection[Key]) -> Chart | None:
    """`named` are the points that the findings name."""
    if not (axes := _axes(facts)):
        return None
    sweep, main, (across, down) = facts.sweep, facts.main, axes
    changes = {
        id(change.series): 100 * (change.ratio - 1) for change in facts.analysis.against_baseline if change.ratio
    }
    with_a_value = [
        (point, series)
        for point in sweep.points
        for series in point.metric_series
        if series.metric == main and (not changes or id(series) in changes)
    ]
    metric_series = [(point, series) for point, series in with_a_value if {across, down} <= point.point.params.keys()]
    if not metric_series:
        return None
    has_devices = len({series.device for _, series in metric_series}) > 1
    others = [axis for axis in sweep.axes_with_results if axis not in axes]
    marks = [
        Mark(
            setting_name(sweep, point.params, others, " ".join(series.device).strip() * has_devices),
            sweep.labels.shown(down, point.params[down]),
            numeric(point.params[across]),
            sweep.labels.shown(across, point.params[across]),
            changes.get(id(series), series.summary.median),
            is_named=point.key in named,
        )
        for point, series in metric_series
    ]
    series = metric_series[0][1]
    better = direction(series.better, series.unit)
    shown = limited(marks, better, [(lambda mark: mark.panel, MAX_PANELS)])
    best = "Each panel's best" if len({mark.panel for mark in shown}) > 1 else "The best"
    labels = sweep.labels
    quantity = f"Change in {labels.of(main)}" if changes else labels.heading(main)
    over_axes = f"{quantity} over {labels.of(across)} and {labels.of(down)}"
    against = f"{quantity} against {baseline_name(sweep, facts.analysis.against_baseline)}"
    return Chart(
        "change" if changes else main,
        (against if changes else over_axes) + which_is_better(better),
        labels.heading(across),
        quantity,
        "%" if changes else series.unit,
        shown,
        len(with_a_value) - len(shown),
        level=0 if changes else None,
        rows_title=labels.heading(down),
        better=better,
        caption=("Changes in percent." if changes else "Medians.")
        + f" {best} is framed." * bool(better)
        + " The table has the intervals.",
    )
