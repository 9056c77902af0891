"""The tidy tables. docs/results.md describes their columns."""

import re
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import pandas as pd

from warpsweep.analysis.baseline import BaselineComparison
from warpsweep.analysis.estimates import Estimate
from warpsweep.analysis.outcome import MetricSeries, PointOutcome, SweepOutcome
from warpsweep.analysis.scaling import Group, Scaling
from warpsweep.model.measurement import COUNTERS_PREFIX, WALL_TIME
from warpsweep.model.study import (
    COUNTERS_COLUMNS,
    KERNELS_COLUMNS,
    RANKS_COLUMNS,
    SCALING_COLUMNS,
    SUMMARY_COLUMNS,
    TIMINGS_COLUMNS,
)
from warpsweep.store.files import replacing
from warpsweep.units import Value, as_text

Row = dict[str, object]
# What a spreadsheet would compute or run. A plain flag such as -O3 is left as typed.
_FORMULA = re.compile(r"\s*(?:=|[-+@].*[(|!])", re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[\t\n\r"]')


def _frame(sweeps: Sequence[SweepOutcome], columns: Sequence[str], rows: Iterable[Row]) -> pd.DataFrame:
    axes = dict.fromkeys(axis for one in sweeps for axis in one.sweep.axes)
    names = ["sweep", "point", *axes, *columns]
    # As objects, so that a whole number beside an empty cell is not written as 7.0.
    return pd.DataFrame([list(map(row.get, names)) for row in rows], columns=names, dtype=object)


def _start(outcome: PointOutcome) -> Row:
    params = {axis: as_text(value) for axis, value in outcome.point.params.items()}
    return {"sweep": outcome.sweep.name, "point": outcome.point.id, **params}


def _against_baseline(one: BaselineComparison) -> Row:
    low, high = one.interval or (None, None)
    is_paired = as_text(one.contrast.is_paired) if one.contrast else None
    return {"ratio": one.ratio, "ratio_low": low, "ratio_high": high, "verdict": one.verdict, "paired": is_paired}


def summary_table(sweeps: Sequence[SweepOutcome], against_baseline: Sequence[BaselineComparison]) -> pd.DataFrame:
    compared = {id(one.series): _against_baseline(one) for one in against_baseline}

    def rows(outcome: PointOutcome) -> Iterator[Row]:
        start = _start(outcome) | {
            "status": outcome.status,
            "reason": outcome.reason,
            "revision": outcome.point.revision,
        }
        if not outcome.metric_series:
            yield start
        for series in outcome.metric_series:
            named = {
                "metric": series.metric,
                "unit": series.unit,
                "gpu_model": series.gpu_model,
                "driver": series.driver,
            }
            yield start | named | vars(series.summary) | compared.get(id(series), {})

    return _frame(sweeps, SUMMARY_COLUMNS, (row for one in sweeps for point in one.points for row in rows(point)))


def timings_table(sweep: SweepOutcome) -> pd.DataFrame:
    def rows(outcome: PointOutcome) -> Iterator[Row]:
        runs = (run for run in outcome.history.runs if run.kind in ("warmup", "timed"))
        of_the_point = _start(outcome)
        for number, run in enumerate(runs, start=1):
            start = of_the_point | {"run": number, "warmup": as_text(run.kind == "warmup"), "status": run.status}
            if node := run.fingerprint:
                gpus = ",".join(gpu.uuid for gpu in node.gpus)
                start |= {"job": node.slurm_job or run.job, "host": node.host, "gpu": gpus}
            if run.status != "ok":
                yield start | {"metric": WALL_TIME, "unit": "s"}
                continue
            for name, metric in outcome.metrics_of(run).items():
                yield start | {"metric": name, "unit": metric.unit, "value": metric.value}

    return _frame([sweep], TIMINGS_COLUMNS, (row for point in sweep.points for row in rows(point)))


def kernels_table(sweep: SweepOutcome) -> pd.DataFrame:
    def rows(outcome: PointOutcome) -> Iterator[Row]:
        for trace in outcome.traces:
            all_s = sum(kernel.total_s for kernel in trace.profile.kernels)
            for kernel in trace.profile.kernels:
                derived = {
                    "mean_s": kernel.total_s / kernel.calls,
                    "kernel_share": kernel.total_s / all_s if all_s else None,
                }
                yield (_start(outcome) | kernel.model_dump(exclude={"name"}) | {"kernel_name": kernel.name} | derived)

    return _frame([sweep], KERNELS_COLUMNS, (row for point in sweep.points for row in rows(point)))


def counters_table(sweep: SweepOutcome) -> pd.DataFrame:
    def rows(outcome: PointOutcome) -> Iterator[Row]:
        for kernel in (kernel for run in outcome.profiles for kernel in run.profile.counters):
            own = {"registers": kernel.registers, "limited_by": ",".join(kernel.limited_by), **kernel.percentages}
            start = {"kernel_name": kernel.name, "calls": kernel.launches, "total_s": kernel.total_s}
            yield _start(outcome) | start | {COUNTERS_PREFIX + name: value for name, value in own.items()}

    return _frame([sweep], COUNTERS_COLUMNS, (row for point in sweep.points for row in rows(point)))


def ranks_table(sweep: SweepOutcome) -> pd.DataFrame:
    def rows(outcome: PointOutcome) -> Iterator[Row]:
        for (name, unit), values in by_rank(outcome).items():
            for rank, value in enumerate(values):
                yield _start(outcome) | dict(zip(RANKS_COLUMNS, (rank, name, unit, value), strict=True))

    return _frame([sweep], RANKS_COLUMNS, (row for point in sweep.points for row in rows(point)))


def by_rank(outcome: PointOutcome) -> dict[tuple[str, str], list[float]]:
    """By name and unit, for the metrics that every rank has: each rank's median."""
    runs: dict[tuple[str, str], list[Sequence[float]]] = {}
    for run in outcome.timed + outcome.traces if outcome.metric_series else ():
        for name, metric in outcome.metrics_of(run).items():
            if len(values := metric.each or [metric.value]) == run.process.ranks:
                runs.setdefault((name, metric.unit), []).append(values)
    return {key: [statistics.median(rank) for rank in zip(*values, strict=True)] for key, values in runs.items()}


def scaling_table(sweep: SweepOutcome, scaling: Scaling) -> pd.DataFrame:
    """A fitted line's own axis has no value. The device gets columns only where it is not the same throughout."""

    def rows(
        group: Group, series: MetricSeries, params: Mapping[str, Value], quantities: Mapping[str, Estimate | None]
    ) -> Iterator[Row]:
        start: Row = {scaling_column(axis): as_text(value) for axis, value in params.items()}
        start |= {"sweep": sweep.sweep.name, "metric": group.series.metric, "x": group.axis}
        start |= {"gpu_model": series.gpu_model, "driver": series.driver}
        for name, found in quantities.items():
            if found:
                yield start | dict(zip(SCALING_COLUMNS, (name, found.value, found.low, found.high), strict=True))

    found: list[Row] = []
    for line in scaling.lines:
        fit = line.fit
        costs = {"fixed": fit.fixed, "per_unit": fit.per_unit, "crossover": fit.crossover}
        found += rows(
            line.group,
            line.group.series,
            line.group.others,
            costs | {"misfit" if fit.fixed else "no_fit": Estimate(fit.misfit)},
        )
    for one in (*scaling.speedups, *scaling.slices):
        found += rows(one.group, one.member.series, one.member.point.point.params, one.quantities)
    axes = [column for column in map(scaling_column, sweep.sweep.axes) if any(column in row for row in found)]
    device = ["gpu_model", "driver"] if len({(row["gpu_model"], row["driver"]) for row in found}) > 1 else []
    names = ["sweep", "metric", "x", *axes, *device, *SCALING_COLUMNS]
    return pd.DataFrame([[row.get(name) for name in names] for row in found], columns=names, dtype=object)


def scaling_column(axis: str) -> str:
    return "axis.x" if axis == "x" else axis


def write_tsv(table: pd.DataFrame, path: Path) -> None:
    """A cell with a tab, a quote or a line break is quoted, as pandas, R and spreadsheets expect."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.write("\t".join(map(cell_text, table.columns)) + "\n")
        # Most cells repeat a few texts.
        texts = lru_cache(maxsize=4096, typed=True)(cell_text)
        for row in table.itertuples(index=False, name=None):
            file.write("\t".join([str(cell) if type(cell) in (float, int) else texts(cell) for cell in row]) + "\n")


def cell_text(value: object) -> str:
    # Not to_csv: before Python 3.13 it leaves a carriage return unquoted, which splits the row.
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = f"'{value}" if _FORMULA.match(value) else value
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
