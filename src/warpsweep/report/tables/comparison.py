"""The tables of the page that compares two results folders."""

from collections.abc import Sequence
from dataclasses import replace

from warpsweep.analysis.comparisons.folder_differences import Difference
from warpsweep.analysis.comparisons.folders import Change
from warpsweep.analysis.dataset import MetricSeries, PointOutcome
from warpsweep.analysis.findings.finding import ratio_of
from warpsweep.report.problems import name_of
from warpsweep.report.tables.cells import (
    BLANK,
    Cell,
    Table,
    number_cell,
    plain,
    point_cell,
    prose_cell,
    table_of,
    text_cell,
)
from warpsweep.report.verdicts import column_notation, explain
from warpsweep.report.wording import listed, with_unit
from warpsweep.units import plural

_MOST_CHANGES, _MOST_POINTS, _MOST_VALUES = 2000, 500, 10


def _point(point: PointOutcome, name: str) -> Cell:
    return point_cell(name, {"sweep": point.sweep.name, **point.params})


def _metric(change: Change) -> Cell:
    name = change.after.metric
    return text_cell(name, change.labels.get(name) or "")


def _median(series: MetricSeries) -> Cell:
    median, runs = series.summary.median, plural(series.summary.runs, "run")
    return Cell(with_unit(median, series.unit), runs, plain=plain(median), unit=series.unit)


def changes_table(changes: Sequence[Change]) -> Table:
    notation = column_notation(ratio_of(change).value for change in changes)
    rows = [
        [
            _point(change.point, change.name),
            _metric(change),
            *map(_median, (change.before, change.after)),
            number_cell(ratio_of(change), notation) if change.contrast else BLANK,
            Cell(change.verdict or "changed", explain(change.verdict, change.contrast, change.runs_needed), "status"),
        ]
        for change in changes[:_MOST_CHANGES]
    ]
    head = [*map(text_cell, ("point", "metric")), Cell("A"), Cell("B"), Cell("change", "from A to B", unit="ratio")]
    caption = (
        "The worst come first. A and B are medians. The change is that of trimmed geometric means, "
        "with its 95% interval."
    )
    table = table_of("changes", "Changes", [*head, text_cell("verdict")], rows, caption, len(rows))
    return replace(table, left_out=len(changes) - len(rows))


def listed_table(name: str, title: str, points: Sequence[PointOutcome]) -> Table:
    shown = points[:_MOST_POINTS]
    rows = [
        [_point(point, name_of(point)), Cell(point.status, kind="status"), prose_cell(point.reason_and_cause)]
        for point in shown
    ]
    table = table_of(name, title, list(map(text_cell, ("point", "status", "reason"))), rows, "", len(rows))
    return replace(table, left_out=len(points) - len(rows))


def differences_table(differences: Sequence[Difference]) -> Table:
    rows = [
        [
            prose_cell(found.what),
            *(prose_cell(listed(side, _MOST_VALUES) or "none") for side in (found.before, found.after)),
        ]
        for found in differences
    ]
    return table_of("differences", "What differs", list(map(text_cell, ("what", "A", "B"))), rows, "", _MOST_POINTS)
