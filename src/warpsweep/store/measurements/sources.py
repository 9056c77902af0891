"""The texts that a stored run's metrics are read from: its output, and its result files."""

from functools import cached_property
from pathlib import Path

import webencodings

from warpsweep import templates
from warpsweep.masking import mask_output
from warpsweep.metrics.patterns import is_cut
from warpsweep.metrics.queries import Query
from warpsweep.metrics.tables.reading import LARGEST_FILE, Source
from warpsweep.model.measurement import Answer
from warpsweep.model.run import READING_VERSION, Run
from warpsweep.store.folder import Results
from warpsweep.text import readable
from warpsweep.units import format_size

IN_RUN_DIR = f"{{{templates.RUN_DIR}}}/"
_HEAD_BYTES = 1024
_NOT_TEXT = "it is not text in UTF-8, or in UTF-16 with a byte-order mark. In a spreadsheet, save it as CSV UTF-8"
_NOT_KEPT = "it is not stored with this run"


def client_folder(run_dir: Path, client: int, clients: int) -> Path:
    return run_dir / f"client{client}" if clients > 1 else run_dir


def read_result_file(path: Path) -> bytes | str:
    """In UTF-8 and without secrets, or why there is none."""
    try:
        if not path.is_file():
            return "it is not a file" if path.exists() else "the run has not written it"
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except OSError as error:
        return f"it cannot be read ({error.strerror})"
    if len(content) > LARGEST_FILE:
        return f"it is larger than the limit of {format_size(LARGEST_FILE)}"
    try:
        content = webencodings.decode(content, "utf-8", errors="strict")[0].encode()
    except UnicodeDecodeError:
        return _NOT_TEXT
    if b"\0" in content[:_HEAD_BYTES]:
        return _NOT_TEXT
    return mask_output(content) or "it is empty"


class Sources:
    """Each text is loaded when it is first needed."""

    def __init__(self, results: Results, series: str, run: Run) -> None:
        self._results, self._series, self._run = results, series, run
        self._files: dict[str, list[Source | str]] = {}

    @cached_property
    def outputs(self) -> list[str | None]:
        """Of each client or rank. None where it printed nothing, or its log is gone."""
        logs = (self._results.read_log(self._series, self._run, copy) for copy in range(self._run.process.copies))
        return [readable(log) if log else None for log in logs]

    def answers(self, query: Query) -> list[Answer]:
        """For each client or rank. Ranks share their files."""
        stored = self._run.answers.get(query.key)
        if stored is not None and not (self._run.has_old_readings and self.is_whole(query.file)):
            return stored
        sources = self._file(query.file) if query.file else [Source(output or "") for output in self.outputs]
        return [Answer(problem=source) if isinstance(source, str) else query.answer(source) for source in sources]

    def is_whole(self, file: str | None = None) -> bool:
        """Whether all of the file, or of the output, is still there."""
        if file:
            return not any(isinstance(source, str) for source in self._file(file))
        return any(self.outputs) and not any(is_cut(output or "") for output in self.outputs)

    def as_stored(self) -> "Sources":
        """Gives the stored answers, however old."""
        return Sources(self._results, self._series, self._run.model_copy(update={"reading_version": READING_VERSION}))

    def _file(self, file: str) -> list[Source | str]:
        if file not in self._files:
            contents = self._contents(file)
            self._files[file] = [Source(readable(found)) if isinstance(found, bytes) else found for found in contents]
        return self._files[file]

    def _contents(self, file: str) -> list[bytes | str]:
        run, results = self._run, self._results
        if file in run.files:
            return [
                slot if isinstance(slot, str) else results.read_log(self._series, run, slot) or _NOT_KEPT
                for slot in run.files[file]
            ]
        if not file.startswith(IN_RUN_DIR) or templates.names(file)[1:]:
            return [_NOT_KEPT]
        # The config has named it only since, but the run's folder may still have it.
        run_dir, clients = results.run_dir(self._series, run.name), run.process.clients
        folders = (client_folder(run_dir, client, clients) for client in range(clients))
        return [read_result_file(Path(templates.fill(file, {templates.RUN_DIR: str(folder)}))) for folder in folders]
