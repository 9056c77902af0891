"""A sweep's tables with numbers, truth values and gaps as such, for the database and for notebooks."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from warpsweep.analysis.findings import Analysis
from warpsweep.analysis.outcome import SweepOutcome
from warpsweep.export import tables
from warpsweep.export.tables import scaling_column
from warpsweep.model.study import (
    COUNTERS_COLUMNS,
    KERNELS_COLUMNS,
    RANKS_COLUMNS,
    SCALING_COLUMNS,
    SUMMARY_COLUMNS,
    TIMINGS_COLUMNS,
)
from warpsweep.units import Value, as_text

_KINDS: dict[str, type] = {
    **dict.fromkeys(("sweep", "point", "status", "reason", "metric", "unit", "verdict", "gpu_model", "driver"), str),
    **dict.fromkeys(
        ("cpu_model", "revision", "job", "host", "gpu", "kernel_name", "x", "quantity", "ncu.limited_by"), str
    ),
    **dict.fromkeys(("runs", "run", "calls", "mpi.rank", "ncu.registers"), int),
    **dict.fromkeys(("paired", "warmup"), bool),
}
# Each table's columns but for the axes. All that are not named above hold measured numbers.
COLUMNS = {
    table: {name: _KINDS.get(name, float) for name in names}
    for table, names in {
        "summary": ("sweep", "point", *SUMMARY_COLUMNS),
        "timings": ("sweep", "point", *TIMINGS_COLUMNS),
        "kernels": ("sweep", "point", *KERNELS_COLUMNS),
        "counters": ("sweep", "point", *COUNTERS_COLUMNS),
        "ranks": ("sweep", "point", *RANKS_COLUMNS),
        "scaling": ("sweep", "metric", "x", "gpu_model", "driver", *SCALING_COLUMNS),
    }.items()
}
_TRUTH = {"true": True, "false": False, None: None}


@dataclass(frozen=True)
class Table:
    name: str
    # For each of COLUMNS[name], its cells.
    columns: dict[str, list[object]]
    # For each row, its axes' values.
    params: list[dict[str, Value]]


def tables_of(sweep: SweepOutcome, analysis: Analysis, timings: pd.DataFrame | None = None) -> Iterator[Table]:
    """`timings` saves making the largest table twice."""
    by_point = {point.id: point.params for point in sweep.sweep.points}

    def of_points(name: str, frame: pd.DataFrame) -> Table:
        return Table(name, _typed(name, frame), [by_point[point] for point in frame["point"].tolist()])

    yield of_points("summary", tables.summary_table([sweep], analysis.against_baseline))
    yield of_points("timings", tables.timings_table(sweep) if timings is None else timings)
    yield of_points("kernels", tables.kernels_table(sweep))
    yield of_points("counters", tables.counters_table(sweep))
    yield of_points("ranks", tables.ranks_table(sweep))
    if analysis.scaling:
        frame = tables.scaling_table(sweep, analysis.scaling)
        yield Table("scaling", _typed("scaling", frame), _params_of_lines(sweep, frame))


def _typed(table: str, frame: pd.DataFrame) -> dict[str, list[object]]:
    def cells(name: str, kind: type) -> list[object]:
        given = frame[name].tolist() if name in frame else [None] * len(frame)
        if kind is bool:
            return [_TRUTH[cell] for cell in given]
        return [cell or None for cell in given] if kind is str else given

    return {name: cells(name, kind) for name, kind in COLUMNS[table].items()}


def _params_of_lines(sweep: SweepOutcome, frame: pd.DataFrame) -> list[dict[str, Value]]:
    """A row of the scaling table belongs to no one point, and holds its values as text."""
    values = {(axis, as_text(value)): value for point in sweep.sweep.points for axis, value in point.params.items()}
    texts = {axis: frame[scaling_column(axis)].tolist() for axis in sweep.sweep.axes if scaling_column(axis) in frame}
    return [
        {axis: values[axis, column[row]] for axis, column in texts.items() if column[row] is not None}
        for row in range(len(frame))
    ]
