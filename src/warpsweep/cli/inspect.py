"""`warpsweep inspect`: summarises files that other programs made."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from warpsweep.cli.summaries import by_row, describe_ranks, describe_reading, describe_trace
from warpsweep.errors import InputError
from warpsweep.metrics.files import read_file
from warpsweep.sdk.reader import Measurement, Reading
from warpsweep.text import legible, printable
from warpsweep.traces.nsys import Trace
from warpsweep.traces.nsys.metrics import imbalance_metrics, reading_of


def inspect_files(paths: Sequence[Path], *, as_json: bool) -> None:
    try:
        contents = [read_file(path) for path in paths]
    except InputError as error:
        raise InputError(legible(str(error))) from None
    readings = [reading_of(content) if isinstance(content, Trace) else content for content in contents]
    ranks = [rank for content in contents if isinstance(content, Trace) for rank in content.ranks]
    if not as_json:
        sections = [
            _describe(*found) for found in zip(paths, contents, readings, strict=True) if found[2].status != "failed"
        ]
        if sections:
            print("\n\n".join("\n".join(lines) for lines in [*sections, describe_ranks(ranks)] if lines))
    elif len(paths) == 1:
        print(json.dumps(_as_json(readings[0]), indent=2))
    else:
        files = [{"file": str(path), **_as_json(reading)} for path, reading in zip(paths, readings, strict=True)]
        print(json.dumps({"files": files, "metrics": _values(imbalance_metrics(ranks))}, indent=2))
    if failed := [(path, one) for path, one in zip(paths, readings, strict=True) if one.status == "failed"]:
        raise InputError("\n".join(printable(f"{path}: {one.kind}, failed. {one.reason}") for path, one in failed))


def _describe(path: Path, content: Trace | Reading, reading: Reading) -> list[str]:
    head = [f"{path}: {reading.kind}, {reading.status}", *filter(None, [reading.reason]), *reading.notes]
    body = describe_trace(content) if isinstance(content, Trace) else describe_reading(reading)
    return [*map(printable, head), *body]


def _as_json(reading: Reading) -> dict[str, object]:
    reason = {"reason": reading.reason} if reading.status != "ok" else {}
    rows = [{"at": same[0].row, "metrics": _values(same)} for same in by_row(reading.measurements)]
    metrics: dict[str, object] = {"metrics": _values(reading.metrics.values()), **({"rows": rows} if rows else {})}
    return {"kind": reading.kind, "status": reading.status, **reason, **metrics}


def _values(measurements: Iterable[Measurement]) -> dict[str, float]:
    """Counts and bytes are printed as whole numbers."""
    return {
        found.metric: int(found.value) if found.unit in ("", "B") and found.value.is_integer() else found.value
        for found in measurements
    }
