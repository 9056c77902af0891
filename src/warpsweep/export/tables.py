"""The dataset as tables of typed cells, with the columns of model/tables.py. Every output is written from these."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from warpsweep.analysis.comparisons.baseline import BaselineComparison
from warpsweep.analysis.dataset import MetricSeries, PointOutcome, SweepOutcome
from warpsweep.analysis.estimates import Estimate
from warpsweep.analysis.findings import Analysis
from warpsweep.analysis.scaling import Group, Scaling
from warpsweep.export.changes import changes_table
from warpsweep.export.rows import Cells, Row, Table, row_of
from warpsweep.model.measurement import COUNTERS_PREFIX, WALL_TIME
from warpsweep.model.tables import TABLES
from warpsweep.traces.kernel_names import distinct_names, kind_of
from warpsweep.units import Value


def tables_of(
    sweep: SweepOutcome, against_baseline: Sequence[BaselineComparison], scaling: Scaling
) -> dict[str, Table]:
    """`summary` and `timings`, and each other table that the sweep has something for."""
    compared = {id(comparison.series): _against_baseline(comparison) for comparison in against_baseline}
    points = sweep.points
    cells_of = {"summary": lambda point: _summary(point, compared), "timings": _timings}
    if any(point.traces for point in points):
        cells_of["kernels"] = _kernels
    if any(run.profile.counters for point in points for run in point.profiles):
        cells_of["counters"] = _counters
    if any(run.process.ranks for point in points if point.metric_series for run in point.history.runs):
        cells_of["ranks"] = _ranks
    tables = {
        name: Table(name, sweep.axes, [row for point in points for row in _rows(name, point, cells(point))])
        for name, cells in cells_of.items()
    }
    tables |= {"counters": _with_ncu_metrics(tables["counters"], points)} if "counters" in tables else {}
    tables |= {"changes": changes_table(sweep)} if sweep.sweep.commits else {}
    return tables | ({"scaling": _scaling(sweep, scaling)} if scaling else {})


def all_tables_of(analysis: Analysis) -> dict[str, Table]:
    """Each point's whole runs, and then its rows."""
    sweep = analysis.sweep
    tables = tables_of(sweep, analysis.against_baseline, analysis.scaling)
    if not sweep.row_columns:
        return tables
    parts = [tables, *(tables_of(_measured(own.sweep), own.against_baseline, own.scaling) for own in analysis.of_rows)]
    places = {point.point.id: place for place, point in enumerate(sweep.points)}
    axes = [*sweep.axes, *sweep.row_columns.values()]
    for name in ("summary", "timings", "ranks"):
        if name in tables:
            rows = sorted(joined(name, parts).rows, key=lambda row: places[str(row.cells[1])])
            tables[name] = Table(name, axes, rows, sweep.row_columns)
    tables |= {"changes": joined("changes", parts)} if "changes" in tables else {}
    scaling = joined("scaling", parts)
    return tables | ({"scaling": scaling} if scaling.rows else {})


def _measured(rows: SweepOutcome) -> SweepOutcome:
    return SweepOutcome(rows.sweep, [row for row in rows.points if row.all_series])


def joined(name: str, sweeps: Iterable[Mapping[str, Table]]) -> Table:
    """One table for several sweeps."""
    parts = [tables[name] for tables in sweeps if name in tables]
    axes = dict.fromkeys(axis for part in parts for axis in part.axes)
    return Table(name, list(axes), [row for part in parts for row in part.rows])


def _rows(table: str, point: PointOutcome, rows: Iterable[Cells]) -> Iterator[Row]:
    start: Cells = {"sweep": point.sweep.name, "point": point.point.id}
    return (row_of(TABLES[table], point.params, start | cells) for cells in rows)


def _against_baseline(comparison: BaselineComparison) -> Cells:
    low, high = comparison.interval or (None, None)
    return {
        "ratio": comparison.ratio,
        "ratio_low": low,
        "ratio_high": high,
        "verdict": comparison.verdict,
        "paired": comparison.contrast.is_paired if comparison.contrast else None,
    }


def _device(series: MetricSeries) -> Cells:
    return {"gpu_model": series.gpu_model, "driver": series.driver}


def _summary(point: PointOutcome, compared: Mapping[int, Cells]) -> Iterator[Cells]:
    start: Cells = {"status": point.status, "reason": point.reason, "revision": point.point.revision}
    if not point.all_series:
        yield start
    for series in point.all_series:
        named: Cells = {"metric": series.metric, "unit": series.unit}
        yield start | named | _device(series) | vars(series.summary) | compared.get(id(series), {})


def _timings(point: PointOutcome) -> Iterator[Cells]:
    for observation in (observation for observation in point.observations if observation.number):
        run = observation.run
        start: Cells = {"run": observation.number, "warmup": run.kind == "warmup", "status": run.status}
        start["run.kind"] = run.kind
        if node := run.fingerprint:
            start |= {"job": observation.job, "host": node.host, "gpu": ",".join(gpu.uuid for gpu in node.gpus)}
        if run.status != "ok":
            yield start | {"metric": WALL_TIME, "unit": "s"}
        for metric in observation.metrics.values():
            yield start | {"metric": metric.metric, "unit": metric.unit, "value": metric.value}


def _kernels(point: PointOutcome) -> Iterator[Cells]:
    for trace in point.traces:
        all_s = sum(kernel.total_s for kernel in trace.profile.kernels)
        labels = distinct_names(kernel.name for kernel in trace.profile.kernels)
        for kernel in trace.profile.kernels:
            yield kernel.model_dump(exclude={"name"}) | {
                "kernel_name": kernel.name,
                "mean_s": kernel.total_s / kernel.calls,
                "kernel_share": kernel.total_s / all_s if all_s else None,
                "kernel.label": labels[kernel.name],
                "kernel.kind": kind_of(kernel.name),
            }


def _counters(point: PointOutcome) -> Iterator[Cells]:
    for kernel in (kernel for run in point.profiles for kernel in run.profile.counters):
        own: Cells = {"registers": kernel.registers, "limited_by": ",".join(kernel.limited_by), **kernel.percentages}
        if roofline := kernel.roofline:
            own |= {"pipe": roofline.pipe, "flop_per_byte": roofline.intensity, "flop_per_s": roofline.operations_per_s}
            own["roof_pct"] = 100 * roofline.share_of_roof
        start: Cells = {"kernel_name": kernel.name, "calls": kernel.launches, "total_s": kernel.total_s}
        yield start | {COUNTERS_PREFIX + name: value for name, value in own.items()}


def _with_ncu_metrics(table: Table, points: Sequence[PointOutcome]) -> Table:
    """The metrics that the config names differ from sweep to sweep, so they become columns as axes do."""
    kernels = (kernel for point in points for run in point.profiles for kernel in run.profile.counters)
    named = [{COUNTERS_PREFIX + name: value for name, value in kernel.metrics.items()} for kernel in kernels]
    rows = [Row({**row.params, **own}, row.cells) for row, own in zip(table.rows, named, strict=True)]
    return Table(table.name, [*table.axes, *dict.fromkeys(name for own in named for name in own)], rows)


def _ranks(point: PointOutcome) -> Iterator[Cells]:
    for (name, unit), values in point.by_rank.items():
        for rank, value in enumerate(values):
            yield {"mpi.rank": rank, "metric": name, "unit": unit, "value": value}


def _scaling(sweep: SweepOutcome, scaling: Scaling) -> Table:
    """A fitted line's own axis has no value. The device is named only where it is not the same throughout."""
    devices = {line.group.series.device for line in scaling.lines}
    devices |= {ratio.member.series.device for ratio in (*scaling.speedups, *scaling.slices)}

    def rows_of(
        group: Group, series: MetricSeries, params: Mapping[str, Value], quantities: Mapping[str, Estimate | None]
    ) -> Iterator[Row]:
        ordered = {axis: params[axis] for axis in sweep.axes if axis in params}
        start: Cells = {"sweep": sweep.sweep.name, "metric": series.metric, "x": group.axis}
        start |= _device(series) if len(devices) > 1 else {}
        for name, estimate in quantities.items():
            if estimate:
                own: Cells = {"value": estimate.value, "ci_low": estimate.low, "ci_high": estimate.high}
                yield row_of(TABLES["scaling"], ordered, start | own | {"quantity": name})

    rows: list[Row] = []
    for line in scaling.lines:
        fit = line.fit
        costs = {"fixed": fit.fixed, "per_unit": fit.per_unit, "crossover": fit.crossover}
        costs["misfit" if fit.fixed else "no_fit"] = Estimate(fit.misfit)
        rows += rows_of(line.group, line.group.series, line.group.others, costs)
    for ratio in (*scaling.speedups, *scaling.slices):
        rows += rows_of(ratio.group, ratio.member.series, ratio.member.point.params, ratio.quantities)
    return Table("scaling", [axis for axis in sweep.axes if any(axis in row.params for row in rows)], rows)
