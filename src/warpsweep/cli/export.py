"""`warpsweep export`: every run, with its machine's fingerprint."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from warpsweep.analysis.outcome import SweepOutcome, read_outcome
from warpsweep.export.runs import FINGERPRINT_COLUMNS, RUN_COLUMNS, ListedRun, axes_of, fingerprint_cells, runs_of
from warpsweep.export.tables import cell_text
from warpsweep.store.folder import Results
from warpsweep.text import printable
from warpsweep.units import as_text


def export_runs(root: Path, *, as_json: bool) -> None:
    results = Results(root)
    sweeps = read_outcome(results, results.study()).sweeps
    for problem in results.damaged.values():
        print(f"warpsweep: {printable(problem)} Its run is left out.", file=sys.stderr)
    # UTF-8, whatever the locale.
    sys.stdout.buffer.writelines(line.encode() for line in (_json_lines if as_json else _csv_lines)(sweeps))
    sys.stdout.buffer.flush()


def _json_lines(sweeps: Sequence[SweepOutcome]) -> Iterator[str]:
    yield "["
    for number, one in enumerate(runs_of(sweeps)):
        yield f"{',' if number else ''}\n{json.dumps(_as_object(one))}"
    yield "\n]\n"


def _as_object(one: ListedRun) -> dict[str, object]:
    point = one.point
    own = {"name", "kind", "started", "status", "reason", "notes", "evidence", "telemetry", "fingerprint"}
    return {
        "sweep": point.sweep.name,
        "point": point.point.id,
        "params": point.point.params,
        "revision": point.point.revision,
        "point_status": point.status,
        "run": one.number,
        "job": one.job,
        "command": one.run.process.command,
        "metrics": {
            name: metric.model_dump(include={"value", "unit", "better"}) for name, metric in one.metrics.items()
        },
        **one.run.model_dump(mode="json", include=own),
    }


def _csv_lines(sweeps: Sequence[SweepOutcome]) -> Iterator[str]:
    axes = axes_of(sweeps)
    yield _joined(("sweep", "point", *axes, *RUN_COLUMNS, "metric", "unit", "value", *FINGERPRINT_COLUMNS)) + "\n"
    for one in runs_of(sweeps):
        point = one.point.point
        start = _joined((one.point.sweep.name, point.id, *map(point.params.get, axes), *one.cells()))
        end = _joined(fingerprint_cells(one.run.fingerprint))
        measured = [_joined((name, metric.unit, metric.value)) for name, metric in one.metrics.items()]
        yield from (f"{start},{cells},{end}\n" for cells in measured or [",,"])


def _joined(values: Iterable[object]) -> str:
    """As the TSVs' cells, with quotes also around what spreadsheets split a CSV at."""
    cells = (cell_text(as_text(value) if isinstance(value, bool) else value) for value in values)
    return ",".join(f'"{cell}"' if ("," in cell or ";" in cell) and cell[0] != '"' else cell for cell in cells)
