"""The tables that a workload declares in its traits."""

from warpsweep.analysis.dataset import MetricSeries, PointOutcome, SweepOutcome
from warpsweep.analysis.references import references_of
from warpsweep.model.study import label_of
from warpsweep.model.traits import Column, DetailTable
from warpsweep.report.tables.cells import (
    BLANK,
    Cell,
    Table,
    point_cell,
    quantity_cell,
    series_cell,
    share_cell,
    table_of,
    text_cell,
)
from warpsweep.report.tables.points import series_by_device


def declared_tables(sweep: SweepOutcome) -> list[Table]:
    return [_table(sweep, declared) for declared in sweep.sweep.traits.tables]


def _table(sweep: SweepOutcome, declared: DetailTable) -> Table:
    entries = [
        (point, by_metric, references_of(point, by_metric[declared.headline]))
        for point in sweep.points
        for by_metric in series_by_device(point)
        if declared.metrics <= by_metric.keys()
    ]
    names = list(dict.fromkeys(name for *_, references in entries for name in references))
    unit = sweep.metrics.get(declared.headline, "")
    head = [
        *map(text_cell, ("point", declared.evidence or "")),
        *(Cell(column.heading, unit=sweep.metrics.get(column.metric, "")) for column in declared.columns),
        Cell(unit or declared.headline, unit=unit, exact=declared.headline * bool(unit)),
        *(Cell(f"of the {name}", unit="%") for name in names),
    ]
    rows = [
        [
            point_cell(label_of(point.params, sweep.axes_with_results) or sweep.sweep.name, point.params),
            _evidence(point, declared.evidence) if declared.evidence else BLANK,
            *(_statistic(by_metric[column.metric], column) for column in declared.columns),
            series_cell(by_metric[declared.headline]),
            *(_share(by_metric[declared.headline], references.get(name)) for name in names),
        ]
        for point, by_metric, references in entries
    ]
    caption = declared.caption + " Under each share is the reference that its job measured." * bool(names)
    return table_of(declared.name, declared.title, head, rows, caption)


def _evidence(point: PointOutcome, name: str) -> Cell:
    prefix = f"{name}: "
    values = dict.fromkeys(
        evidence.label.removeprefix(prefix) + ("" if evidence.verdict == "verified" else f" ({evidence.verdict})")
        for run in point.timed
        for evidence in run.evidence
        if evidence.label.startswith(prefix)
    )
    return text_cell(", ".join(values))


def _statistic(series: MetricSeries, column: Column) -> Cell:
    return quantity_cell(getattr(series.summary, column.statistic), series.unit)


def _share(series: MetricSeries, reference: float | None) -> Cell:
    if reference is None:
        return BLANK
    return share_cell(series.summary.median / reference, note=f"{reference:.3g} {series.unit}".strip())
