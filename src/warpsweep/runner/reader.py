"""Takes a run's measurements from its output and its files, with the reader that the config names."""

from collections.abc import Sequence
from pathlib import Path

from warpsweep.model.run import Run
from warpsweep.plugins import READERS, PluginError, read_with
from warpsweep.runner.errors import EndedError
from warpsweep.sdk.reader import by_priority
from warpsweep.text import open_text


def read_into(run: Run, name: str, logs: Sequence[Path], run_dir: Path) -> None:
    try:
        reader = READERS.get(name)
    except PluginError as error:
        raise EndedError("failed", f"On the node, {error}") from None
    written = sorted({path for pattern in reader.value.files for path in run_dir.rglob(pattern)})
    readings = []
    for path in filter(Path.is_file, (*logs, *written)):
        with open_text(path) as file:
            readings.append(read_with(reader, file))
    if not readings:
        raise EndedError(
            "failed", f"There is no {name} result: the program printed nothing, and wrote no text to {{run_dir}}."
        )
    reading = min(readings, key=by_priority)
    if reading.status != "ok":
        raise EndedError(reading.status, reading.reason)
    others = [found for found in run.measurements if found.key not in {own.key for own in reading.measurements}]
    run.measurements = [*others, *reading.measurements]
    run.notes += reading.notes
