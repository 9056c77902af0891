"""`warpsweep export`: every run, with its machine's fingerprint."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from warpsweep.analysis.outcome import SweepOutcome, read_outcome
from warpsweep.export.rows import Cells, Row, row_of
from warpsweep.export.runs import axes_of, fingerprint_cells, run_cells, run_object, runs_of
from warpsweep.export.text import csv_lines
from warpsweep.model.tables import TABLES
from warpsweep.store.folder import Results
from warpsweep.text import printable


def export_runs(root: Path, *, as_json: bool) -> None:
    results = Results(root)
    sweeps = read_outcome(results, results.study()).sweeps
    for problem in results.damaged.values():
        print(f"warpsweep: {printable(problem)} Its run is left out.", file=sys.stderr)
    axes = list(dict.fromkeys([*axes_of(sweeps), *(axis for sweep in sweeps for axis in sweep.row_columns.values())]))
    lines = _json_lines(sweeps) if as_json else csv_lines(TABLES["export"], axes, _rows(sweeps))
    # UTF-8, whatever the locale.
    sys.stdout.buffer.writelines(line.encode() for line in lines)
    sys.stdout.buffer.flush()


def _json_lines(sweeps: Sequence[SweepOutcome]) -> Iterator[str]:
    yield "["
    for number, (point, observation) in enumerate(runs_of(sweeps)):
        yield f"{',' if number else ''}\n{json.dumps(run_object(point, observation))}"
    yield "\n]\n"


def _rows(sweeps: Sequence[SweepOutcome]) -> Iterator[Row]:
    for sweep in sweeps:
        for point, observation in runs_of([sweep]):
            start = run_cells(point, observation) | fingerprint_cells(observation.run.fingerprint)
            metrics = [metric for own in (observation.metrics, *observation.rows.values()) for metric in own.values()]
            if not metrics:
                yield row_of(TABLES["export"], point.params, start)
            for metric in metrics:
                params = point.params | {sweep.row_columns[axis]: label for axis, label in metric.row.items()}
                cells: Cells = {"metric": metric.metric, "unit": metric.unit, "value": metric.value}
                yield row_of(TABLES["export"], params, start | cells)
