"""What `warpsweep.load` gives: the tables as DataFrames, with a type for each column."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from warpsweep.analysis.dataset import SweepOutcome, read_outcome
from warpsweep.analysis.findings import analyse
from warpsweep.errors import InputError, suggest
from warpsweep.export.rows import Row, row_of
from warpsweep.export.runs import axes_of, fingerprint_cells, run_cells, runs_of
from warpsweep.export.tables import all_tables_of, joined
from warpsweep.model.tables import RESULT_TABLES, TABLES, Columns, axis_column, place_of_axes
from warpsweep.store.folder import Results
from warpsweep.units import as_text

_DTYPES: dict[type, Any] = {str: "string", int: "Int64", bool: "boolean", float: "float64"}
# Above this, a float no longer tells neighbouring whole numbers apart.
_LARGEST_EXACT = 2**53


@dataclass(frozen=True, repr=False)
class Frames:
    summary: pd.DataFrame
    timings: pd.DataFrame
    kernels: pd.DataFrame
    counters: pd.DataFrame
    ranks: pd.DataFrame
    scaling: pd.DataFrame
    changes: pd.DataFrame
    runs: pd.DataFrame

    def __repr__(self) -> str:
        return f"Frames({', '.join(f'{name}: {len(frame):,} rows' for name, frame in vars(self).items())})"


def load_frames(root: str | PathLike[str], sweep: str | None) -> Frames:
    results = Results(Path(root).expanduser())
    if not results.root.is_dir():
        raise InputError(f"{root} is not a folder. Give the results folder, which holds study.json.")
    study = results.study()
    names = [listed.name for listed in study.sweeps]
    if sweep is not None and sweep not in names:
        raise InputError(f"{root} has no sweep '{sweep}'. {suggest(str(sweep), names)}")
    # All are read, since the test for shifts allows for the whole study.
    sweeps = [outcome for outcome in read_outcome(results, study).sweeps if sweep in (None, outcome.sweep.name)]
    for problem in results.damaged.values():
        warnings.warn(f"{problem} Its run is left out.", stacklevel=3)
    axes = {axis: _kind_of(axis, sweeps) for axis in axes_of(sweeps)}
    analyses = list(map(analyse, sweeps))
    views = [*sweeps, *(own.sweep for analysis in analyses for own in analysis.of_rows)]
    with_rows = {axis: _kind_of(axis, views) for axis in axes_of(views)}
    tables = list(map(all_tables_of, analyses))
    frames = {name: _frame(TABLES[name], with_rows, joined(name, tables).rows) for name in RESULT_TABLES}
    return Frames(**frames, runs=_runs(sweeps, axes))


def _kind_of(axis: str, sweeps: Sequence[SweepOutcome]) -> type:
    values = [point.params[axis] for sweep in sweeps for point in sweep.points if axis in point.params]
    kinds = {str if isinstance(value, int) and abs(value) > _LARGEST_EXACT else type(value) for value in values}
    return float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else str


def _frame(columns: Columns, axes: Mapping[str, type], rows: Sequence[Row]) -> pd.DataFrame:
    own = [
        (name, pd.Series([row.cells[place] for row in rows], dtype=_DTYPES[kind]))
        for place, (name, kind) in enumerate(columns.items())
    ]
    of_axes = []
    for axis, kind in axes.items():
        values = [as_text(params[axis]) if kind is str and axis in params else params.get(axis) for params, _ in rows]
        of_axes.append((axis_column(axis, columns), pd.Series(values, dtype=_DTYPES[kind])))
    place = place_of_axes(columns)
    return pd.DataFrame(dict(own[:place] + of_axes + own[place:]))


def _runs(sweeps: Sequence[SweepOutcome], axes: Mapping[str, type]) -> pd.DataFrame:
    columns = TABLES["runs"]
    rows = [
        row_of(columns, point.params, run_cells(point, observation) | fingerprint_cells(observation.run.fingerprint))
        for point, observation in runs_of(sweeps)
    ]
    frame = _frame(columns, axes, rows)
    frame["run.started"] = pd.to_datetime(frame["run.started"], format="ISO8601", utc=True)
    return frame
