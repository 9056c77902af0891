"""What `warpsweep.load` gives: the tables as DataFrames, with a type for each column."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from warpsweep.analysis.findings import analyse
from warpsweep.analysis.outcome import SweepOutcome, read_outcome
from warpsweep.errors import InputError, suggest
from warpsweep.export import typed
from warpsweep.export.runs import FINGERPRINT_COLUMNS, RUN_COLUMNS, axes_of, fingerprint_cells, runs_of
from warpsweep.export.tables import scaling_column
from warpsweep.store.folder import Results
from warpsweep.units import Value, as_text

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
    runs: pd.DataFrame

    def __repr__(self) -> str:
        return f"Frames({', '.join(f'{name}: {len(frame):,} rows' for name, frame in vars(self).items())})"


def load_frames(root: str | PathLike[str], sweep: str | None) -> Frames:
    results = Results(Path(root).expanduser())
    if not results.root.is_dir():
        raise InputError(f"{root} is not a folder. Give the results folder, which holds study.json.")
    study = results.study()
    names = [one.name for one in study.sweeps]
    if sweep is not None and sweep not in names:
        raise InputError(f"{root} has no sweep '{sweep}'. {suggest(str(sweep), names)}")
    wanted = study.model_copy(update={"sweeps": [one for one in study.sweeps if sweep in (None, one.name)]})
    sweeps = read_outcome(results, wanted).sweeps
    for problem in results.damaged.values():
        warnings.warn(f"{problem} Its run is left out.", stacklevel=3)
    axes = {axis: _kind_of(axis, sweeps) for axis in axes_of(sweeps)}
    parts = [table for one in sweeps for table in typed.tables_of(one, analyse(one))]

    def frame(name: str, column_of: Callable[[str], str] = str) -> pd.DataFrame:
        own, kinds = [table for table in parts if table.name == name], typed.COLUMNS[name]
        cells = {column: [cell for table in own for cell in table.columns[column]] for column in kinds}
        return _frame(kinds, cells, axes, [params for table in own for params in table.params], column_of)

    scaling = frame("scaling", scaling_column)
    summary, timings, kernels, counters, ranks = map(frame, ("summary", "timings", "kernels", "counters", "ranks"))
    return Frames(summary, timings, kernels, counters, ranks, scaling, _runs(sweeps, axes))


def _kind_of(axis: str, sweeps: Sequence[SweepOutcome]) -> type:
    values = [point.params[axis] for one in sweeps for point in one.sweep.points if axis in point.params]
    kinds = {str if isinstance(value, int) and abs(value) > _LARGEST_EXACT else type(value) for value in values}
    return float if kinds == {int, float} else kinds.pop() if len(kinds) == 1 else str


def _frame(
    kinds: Mapping[str, type],
    cells: Mapping[str, Sequence[object]],
    axes: Mapping[str, type],
    params: Sequence[Mapping[str, Value]],
    column_of: Callable[[str], str] = str,
) -> pd.DataFrame:
    """The axes stand where the TSVs have them: after `point`, or else after `x`."""
    columns = [(name, pd.Series(cells[name], dtype=_DTYPES[kind])) for name, kind in kinds.items()]
    of_axes = []
    for axis, kind in axes.items():
        values = [as_text(one[axis]) if kind is str and axis in one else one.get(axis) for one in params]
        of_axes.append((column_of(axis), pd.Series(values, dtype=_DTYPES[kind])))
    place = list(kinds).index("point" if "point" in kinds else "x") + 1
    return pd.DataFrame(dict(columns[:place] + of_axes + columns[place:]))


def _runs(sweeps: Sequence[SweepOutcome], axes: Mapping[str, type]) -> pd.DataFrame:
    listed = list(runs_of(sweeps))
    kinds = {"sweep": str, "point": str, **RUN_COLUMNS, **FINGERPRINT_COLUMNS}
    rows = [
        (one.point.sweep.name, one.point.point.id, *one.cells(), *fingerprint_cells(one.run.fingerprint))
        for one in listed
    ]
    cells = {name: [row[place] for row in rows] for place, name in enumerate(kinds)}
    frame = _frame(kinds, cells, axes, [one.point.point.params for one in listed])
    frame["run.started"] = pd.to_datetime(frame["run.started"], format="ISO8601", utc=True)
    return frame
