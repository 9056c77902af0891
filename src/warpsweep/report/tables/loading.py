"""The table of a sweep that loads tensors: what was loaded, by which path, and how near to the hardware's limits."""

from warpsweep.analysis.outcome import MetricSeries, PointOutcome, SweepOutcome
from warpsweep.analysis.references import references_of
from warpsweep.model.study import label_of
from warpsweep.report.tables.cells import BLANK, Cell, Table, quantity_cell, series_cell, table_of, text_cell

_NEEDED = ("gb_per_s", "load_s", "tensors", "bytes")
_PATH = "path: "


def loading_table(sweep: SweepOutcome) -> Table | None:
    loads = [
        (point, metric_series)
        for point in sweep.points
        for device in dict.fromkeys(series.device for series in point.metric_series)
        if set(_NEEDED)
        <= (metric_series := {one.metric: one for one in point.metric_series if one.device == device}).keys()
    ]
    if not loads:
        return None
    limits = [references_of(point, metric_series["gb_per_s"]) for point, metric_series in loads]
    names = list(dict.fromkeys(name for found in limits for name in found))
    head = [
        *map(text_cell, ("point", "path")),
        *map(Cell, ("tensors", "size", "min", "mean", "max", "GB/s", *(f"of the {name}" for name in names))),
    ]
    rows = [
        _row(point, metric_series, sweep.axes_with_results) + [_share(metric_series, found.get(name)) for name in names]
        for (point, metric_series), found in zip(loads, limits, strict=True)
    ]
    caption = "Times of load_s, and the median rate."
    if names:
        caption += " Under each share is the rate that its job measured."
    return table_of("loading", "Loading", head, rows, caption)


def _row(point: PointOutcome, metric_series: dict[str, MetricSeries], axes: list[str]) -> list[Cell]:
    times, tensors, size = (metric_series[name].summary for name in _NEEDED[1:])
    paths = dict.fromkeys(
        one.label.removeprefix(_PATH) + ("" if one.verdict == "verified" else f" ({one.verdict})")
        for run in point.timed
        for one in run.evidence
        if one.label.startswith(_PATH)
    )
    return [
        text_cell(label_of(point.point.params, axes) or point.sweep.name),
        text_cell(", ".join(paths)),
        quantity_cell(tensors.median, ""),
        quantity_cell(size.median, "B"),
        *(quantity_cell(seconds, "s") for seconds in (times.min, times.mean, times.max)),
        series_cell(metric_series["gb_per_s"]),
    ]


def _share(metric_series: dict[str, MetricSeries], limit: float | None) -> Cell:
    if limit is None:
        return BLANK
    share = metric_series["gb_per_s"].summary.median / limit
    return Cell(f"{share:.0%}", f"{limit:.3g} GB/s", plain=f"{share:.4g}")
