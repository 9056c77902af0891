"""The page's small tables of fitted lines, speed-ups, slices and effects, as text."""

from collections.abc import Sequence
from dataclasses import replace

from warpsweep.analysis.dataset import SweepOutcome
from warpsweep.analysis.scaling import Group, Line, Scaling, ScalingRatio, effects, telling_lines
from warpsweep.report.charts.names import setting_name
from warpsweep.report.tables.cells import (
    BLANK,
    Cell,
    Table,
    metric_head,
    name_cell,
    number_cell,
    point_cell,
    prose_cell,
    share_cell,
    table_of,
    text_cell,
)
from warpsweep.report.wording import rounded, times, with_unit

_SHARES = ("share", "efficiency")
_INTERVALS = " Under a figure is its 95% interval."


def scaling_tables(sweep: SweepOutcome, scaling: Scaling, metrics: Sequence[str]) -> list[Table]:
    """`metrics` are the few that matter most."""

    def chosen(comparisons: list[ScalingRatio], names: Sequence[str]) -> list[ScalingRatio]:
        return [
            ratio
            for name in names
            for ratio in comparisons
            if ratio.group.series.metric == name and ratio.member is not ratio.reference
        ]

    writer = _ScalingTables(sweep)
    sliced = {(ratio.group.axis, ratio.member.point) for ratio in scaling.slices}
    # A sweep with a baseline has said what it wants compared.
    plain = [] if sweep.sweep.baseline_axes else effects(sweep, metrics)
    # The wall time beside a program's own metric is worth a fit only where it has a crossover.
    lines = [
        line
        for line in telling_lines(sweep, scaling)
        if line.group.series.metric in metrics[:1] or line.shows_its_crossover
    ]
    others = [ratio for ratio in plain if (ratio.group.axis, ratio.member.point) not in sliced]
    tables = [
        writer.lines([line for metric in metrics for line in lines if line.group.series.metric == metric]),
        writer.comparisons(
            "Speed-up", chosen(scaling.speedups, metrics), "The efficiency is the speed-up as a share of the ideal one."
        ),
        writer.comparisons(
            "Slices of a GPU",
            chosen(scaling.slices, metrics[:1]),
            "The share is of the multiprocessors for MPS, and of the compute slices for MIG. "
            "At 100% efficiency, a slice is as fast as its share.",
        ),
        writer.effects(others, metrics),
    ]
    return [table for table in tables if table.rows]


def _percent(value: float) -> str:
    return f"{value:.0%}"


class _ScalingTables:
    def __init__(self, sweep: SweepOutcome) -> None:
        self._sweep, self._labels = sweep, sweep.labels
        self._varied = sweep.axes_with_results
        devices = {series.device for point in sweep.points for series in point.metric_series}
        self._names_devices = len(devices) > 1 and not {"mig", "gpu_type", "gpus"} & set(self._varied)

    def _where(self, group: Group) -> Cell:
        device = f" on {group.series.gpu_model or 'the CPU'}" if self._names_devices else ""
        return point_cell((setting_name(self._sweep, group.others, self._varied) + device).strip(), group.others)

    def _pair(self, ratio: ScalingRatio) -> list[Cell]:
        point, reference = (
            setting_name(self._sweep, member.point.params, [ratio.group.axis])
            for member in (ratio.member, ratio.reference)
        )
        apart = "" if ratio.is_paired else "not in the same rounds"
        return [point_cell(point, ratio.member.point.params), prose_cell(reference, apart), self._where(ratio.group)]

    def lines(self, lines: list[Line]) -> Table:
        head = [
            *map(text_cell, ("metric", "against", "where")),
            *map(Cell, ("fixed cost", "for each unit", "crossover")),
            Cell("largest misfit", unit="%"),
        ]
        rows = [
            [
                name_cell(line.group.series.metric, self._labels),
                name_cell(line.group.axis, self._labels),
                self._where(line.group),
                *_fitted(line),
            ]
            for line in lines
        ]
        caption = "A line is fitted to each metric. Below the crossover, its fixed cost outweighs the rest."
        return _table("Fixed cost and crossover", head, rows, caption)

    def comparisons(self, title: str, comparisons: list[ScalingRatio], caption: str) -> Table:
        names = list(comparisons[0].quantities) if comparisons else []
        head = [*map(text_cell, ("point", "against", "where", "metric"))]
        head += [Cell(name, unit="%" if name in _SHARES else "ratio") for name in names]
        rows = [
            [
                *self._pair(ratio),
                name_cell(ratio.group.series.metric, self._labels),
                *(
                    number_cell(ratio.quantities[name], _percent, 100)
                    if name in _SHARES
                    else number_cell(ratio.quantities[name], times)
                    for name in names
                ),
            ]
            for ratio in comparisons
        ]
        return _table(title, head, rows, caption)

    def effects(self, comparisons: list[ScalingRatio], metrics: Sequence[str]) -> Table:
        ratios: dict[tuple[Cell, ...], dict[str, Cell]] = {}
        for ratio in comparisons:
            ratios.setdefault(tuple(self._pair(ratio)), {})[ratio.group.series.metric] = number_cell(
                ratio.quantities["ratio"], times
            )
        head = [*map(text_cell, ("point", "against", "where"))]
        head += [replace(metric_head(metric, "", self._labels), unit="ratio") for metric in metrics]
        rows = [[*pair, *(cells.get(metric, BLANK) for metric in metrics)] for pair, cells in ratios.items()]
        caption = "Each figure is the point's value as a multiple of the one that it is set against."
        if any(cell.interval for row in rows for cell in row):
            caption += " The intervals do not allow for the number of comparisons."
        return _table("Effects", head, rows, caption)


def _fitted(line: Line) -> list[Cell]:
    fit, unit = line.fit, line.group.series.unit
    if fit.is_falling:
        return [prose_cell("A fixed cost and a cost for each unit do not fit: more units cost less.", span=4)]
    if fit.fixed is None or fit.per_unit is None:
        return [
            prose_cell(
                f"A fixed cost and a cost for each unit do not fit: the line misses by up to {fit.misfit:.0%}.", span=4
            )
        ]
    costs = [
        replace(number_cell(cost, lambda value: with_unit(value, unit)), unit=unit)
        for cost in (fit.fixed, fit.per_unit)
    ]
    misfit = share_cell(fit.misfit, "{:.1%}".format)
    if fit.crossover is None:
        return [*costs, Cell("none", "one of the costs may be zero"), misfit]
    crossover = number_cell(fit.crossover, rounded)
    beyond = "" if line.shows_its_crossover else "outside the measured range"
    return [*costs, replace(crossover, note=beyond), misfit]


def _table(title: str, head: list[Cell], rows: list[list[Cell]], caption: str) -> Table:
    name = title.split()[0].lower()
    caption += _INTERVALS * any(cell.interval for row in rows for cell in row)
    return table_of(name, title, head, rows, caption, files=[] if name == "effects" else ["scaling.tsv"])
