"""`warpsweep export`: every run, with its machine's fingerprint."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from warpsweep.analysis.dataset import PointOutcome, SweepOutcome, read_outcome
from warpsweep.analysis.dataset.stored import series_not_shown
from warpsweep.export.rows import Cells, Row, row_of
from warpsweep.export.runs import axes_of, fingerprint_cells, run_cells, run_object, runs_of, series_cells
from warpsweep.export.text import csv_lines
from warpsweep.model.tables import SERIES, TABLES, Columns
from warpsweep.store.folder import Results
from warpsweep.text import printable


def export_runs(root: Path, *, as_json: bool, with_all: bool = False) -> None:
    results = Results(root)
    sweeps = read_outcome(results, study := results.study()).sweeps
    shown = {point for sweep in sweeps for point in sweep.points}
    sweeps = [*sweeps, *(series_not_shown(results, study, sweeps) if with_all else ())]
    columns = {**TABLES["export"], **(SERIES if with_all else {})}

    def more(point: PointOutcome) -> Cells:
        return series_cells(point, is_shown=point in shown) if with_all else {}

    for problem in results.damaged.values():
        print(f"warpsweep: {printable(problem)} Its run is left out.", file=sys.stderr)
    axes = list(dict.fromkeys([*axes_of(sweeps), *(axis for sweep in sweeps for axis in sweep.row_columns.values())]))
    lines = _json_lines(sweeps, more) if as_json else csv_lines(columns, axes, _rows(sweeps, columns, more))
    # UTF-8, whatever the locale.
    sys.stdout.buffer.writelines(line.encode() for line in lines)
    sys.stdout.buffer.flush()


def _json_lines(sweeps: Sequence[SweepOutcome], more: Callable[[PointOutcome], Cells]) -> Iterator[str]:
    yield "["
    for number, (point, observation) in enumerate(runs_of(sweeps)):
        added = {name.removeprefix("point."): cell for name, cell in more(point).items()}
        yield f"{',' if number else ''}\n{json.dumps(run_object(point, observation) | added)}"
    yield "\n]\n"


def _rows(sweeps: Sequence[SweepOutcome], columns: Columns, more: Callable[[PointOutcome], Cells]) -> Iterator[Row]:
    for sweep in sweeps:
        for point, observation in runs_of([sweep]):
            start = run_cells(point, observation) | fingerprint_cells(observation.run.fingerprint) | more(point)
            metrics = [metric for own in (observation.metrics, *observation.rows.values()) for metric in own.values()]
            if not metrics:
                yield row_of(columns, point.params, start)
            for metric in metrics:
                params = point.params | {sweep.row_columns[axis]: label for axis, label in metric.row.items()}
                cells: Cells = {"metric": metric.metric, "unit": metric.unit, "value": metric.value}
                yield row_of(columns, params, start | cells)
