"""Stores the files that a run's metrics come from, and reads its rows and series while all of its output is there."""

import os
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from warpsweep import templates
from warpsweep.locks import locked
from warpsweep.metrics.queries import JSON_LINES, queries_of
from warpsweep.metrics.tables.reading import Source
from warpsweep.model.run import MEASURED_KINDS
from warpsweep.runner.context import RunContext
from warpsweep.runner.launch.copies import overflow_file
from warpsweep.runner.observers.base import Observer
from warpsweep.runner.process.log import whole_output
from warpsweep.runner.process.supervisor import Outcome
from warpsweep.store.files import digest
from warpsweep.store.measurements.sources import Sources, client_folder, read_result_file
from warpsweep.text import readable

# Paths share lock files, so that a file for each point does not leave a lock for each.
_LOCK_NAME_LENGTH = 3


@dataclass(frozen=True)
class _Earlier:
    """A file that was there before the program started."""

    stamp: tuple[int, int, int]
    content: bytes | str


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


class ResultFiles(Observer):
    def prepare(self, run: RunContext) -> None:
        self._paths = {file: _paths_of(run, file) for file in run.task.goal.files}
        shared = {path for paths in self._paths.values() for path in paths if not path.is_relative_to(run.folder)}
        # Another job's run would write the same file.
        for name in sorted({digest(str(path.absolute()), _LOCK_NAME_LENGTH) for path in shared}):
            run.job.results.locks.mkdir(parents=True, exist_ok=True)
            say = partial(print, "Waiting for another job's run, which writes the same result file.", flush=True)
            run.cleanup.enter_context(locked(run.job.results.locks / name, when_busy=say))

    def before_start(self, run: RunContext) -> None:
        self._earlier = {}
        for path in filter(os.path.isfile, (path for paths in self._paths.values() for path in paths)):
            status = path.stat()
            self._earlier[path] = _Earlier(_stamp(status), read_result_file(path))
            # Some file systems keep whole seconds, and would give the new file the time of the old one.
            tick_s = 0.02 if status.st_mtime_ns % 10**9 else 1.02
            time.sleep(min(tick_s, max(0, status.st_mtime + tick_s - time.time())))

    def add_results(self, run: RunContext, outcome: Outcome) -> None:
        record, goal = run.record, run.task.goal
        if record.kind not in MEASURED_KINDS:
            return
        for file, paths in self._paths.items():
            store_file(run, file, list(map(self._written, paths)))
        queries = queries_of(goal.metrics, goal.rows)
        for copy in range(record.process.copies) if any(not query.file for query in queries.of_texts) else ():
            output = Source(readable(whole_output(run.log(copy), overflow_file(run, copy))))
            for query in (query for query in queries.of_texts if not query.file):
                record.answers.setdefault(query.key, []).append(query.answer(output))
        sources = Sources(run.job.results, run.task.series, record)
        for query in (*queries.of_texts, *([queries.of_json_lines] if JSON_LINES in record.files else [])):
            record.answers[query.key] = sources.answers(query)

    def _written(self, path: Path) -> bytes | str:
        content, earlier = read_result_file(path), self._earlier.get(path)
        if earlier is None or isinstance(content, str):
            return content
        if _stamp(path.stat()) == earlier.stamp:
            return "the run has not written it. It was there before"
        old = earlier.content
        if isinstance(old, bytes) and old.endswith(b"\n") and content != old and content.startswith(old):
            return "the run has only added to what was there before. Have it write a new file, under {run_dir}"
        return content


def _paths_of(run: RunContext, file: str) -> list[Path]:
    clients = run.task.program.clients
    folders = (client_folder(run.folder, client, clients) for client in range(clients))
    filled = (templates.fill(file, run.point.values | {templates.RUN_DIR: str(folder)}) for folder in folders)
    return [Path(path).expanduser() for path in filled]


def store_file(run: RunContext, file: str, contents: list[bytes | str]) -> None:
    """Beside the run's logs, with which it is packed. A text says why a client has none."""
    slots = run.record.files[file] = []
    for content in contents:
        if isinstance(content, bytes):
            slot = len(run.record.slots)
            run.log(slot).write_bytes(content)
        slots.append(content if isinstance(content, str) else slot)
