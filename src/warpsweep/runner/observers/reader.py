"""Takes a run's metrics from the output of a well-known benchmark."""

from collections.abc import Sequence
from pathlib import Path

from warpsweep.metrics.readers import hpcg, hpl, loadgen, mllog
from warpsweep.metrics.readers.files import READERS
from warpsweep.metrics.reading import most_telling
from warpsweep.model.measurement import Metric
from warpsweep.model.point import Reader
from warpsweep.model.run import Run
from warpsweep.runner.errors import EndedError

_KINDS: dict[Reader, tuple[str, ...]] = {"hpl": (hpl.KIND,), "hpcg": (hpcg.KIND,), "mlperf": (loadgen.KIND, mllog.KIND)}
_TEXT = (".txt", ".out", ".log", ".yaml")


def read_into(run: Run, reader: Reader, logs: Sequence[Path], run_dir: Path) -> None:
    """Some write their result to a file, which counts if it is in the run's folder."""
    written = sorted(path for path in run_dir.rglob("*") if path.suffix in _TEXT and "_detail" not in path.name)
    readings = []
    for path in filter(Path.is_file, (*logs, *written)):
        for kind in _KINDS[reader]:
            with path.open(encoding="utf-8", errors="replace") as file:
                readings.append(READERS[kind](file))
    if not readings:
        raise EndedError(
            "failed", f"There is no {reader} result: the program printed nothing, and wrote no text to {{run_dir}}."
        )
    reading = min(readings, key=most_telling)
    if reading.status != "ok":
        raise EndedError(reading.status, reading.reason)
    run.metrics |= {name: Metric(**vars(measure)) for name, measure in reading.metrics.items()}
    run.notes += reading.notes
