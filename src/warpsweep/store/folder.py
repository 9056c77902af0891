"""A results folder: its layout, and reading and adding records.

A series is the runs of one point under one revision, and is named <id>/<revision>. `--forceall`, or a change to what
the runs used, starts another: <revision>.2 and so on.
"""

import os
import socket
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from warpsweep.errors import InputError
from warpsweep.locks import locked
from warpsweep.masking import mask_output
from warpsweep.model.manifest import Manifest
from warpsweep.model.point import PointRecord
from warpsweep.model.run import Attempt, Record, Run
from warpsweep.model.searches.step import SEARCH_KEY, SearchStep
from warpsweep.model.stored import Stored
from warpsweep.model.study import Study, StudySweep
from warpsweep.store import format1
from warpsweep.store.files import load, save
from warpsweep.store.index import Index
from warpsweep.store.job_folder import JobFolder
from warpsweep.store.journal import SET_ASIDE, Entry, JournalWriter, Line, read_packed_log
from warpsweep.store.masked import masked_point, masked_record, masked_step, masked_study

# Beside the folder of a commit's build lies its checkout, with this suffix.
SOURCE_SUFFIX = ".source"


def series_number(series: str) -> int:
    number = series.rpartition(".")[2]
    return int(number) if number.isdecimal() else 1


class Results:
    """It shows the records as first read, until `refresh`. `writer` names the journal that it adds to."""

    def __init__(self, root: Path, *, writer: str = "records", only: Collection[str] | None = None) -> None:
        self.root = root
        self.points = root / "points"
        self.jobs = root / "jobs"
        # It exists once a rule of the user's has made an input.
        self.inputs_ready = self.jobs / "inputs-ready"
        self.builds = root / "cache" / "builds"
        self.checkouts = root / "cache" / "checkouts"
        self.prepared = root / "cache" / "prepared"
        self.images = root / "cache" / "images"
        self.locks = root / "cache" / "locks"
        self.study_file = root / "study.json"
        self.report = root / "report.html"
        self.report_stamp = root / ".report-stamp"
        self.lock_file = root / ".lock"
        self.journal = JournalWriter(self.points, writer)
        self._only = only

    @cached_property
    def _index(self) -> Index:
        index = Index(self.points, self._only)
        index.refresh()
        return index

    def refresh(self) -> None:
        self._index.refresh()

    def bytes_read_of(self, journal_name: str) -> int:
        reader = self._index.journals.get(journal_name)
        return reader.offset if reader else 0

    @property
    def damaged(self) -> dict[Path | Line, str]:
        """The damaged records that were met while reading, with what is wrong with each."""
        return self._index.damaged

    def study(self) -> Study:
        if not self.study_file.exists():
            raise InputError(
                f"{self.root} holds no results. Run the workflow first, or name the folder with --results."
            )
        if load(self.study_file, Stored).format == 1:
            return masked_study(format1.read_study(self.study_file))
        return self.with_proposals(load(self.study_file, Study))

    def with_proposals(self, study: Study) -> Study:
        """With the points that its searches have tried since it was planned."""
        return study.model_copy(update={"sweeps": list(map(self._with_proposals, study.sweeps))})

    def _with_proposals(self, sweep: StudySweep) -> StudySweep:
        if sweep.tuning is None:
            return sweep
        tuning, points = sweep.tuning.model_copy(deep=True), {point.id: point for point in sweep.points}
        for search in tuning.searches:
            for step in (step for step in self.search_steps(search.id) if step.number >= search.next_step):
                search.next_step = step.number + 1
                if step.proposal:
                    points.setdefault(step.proposal.point.id, step.proposal.point)
                    search.points.setdefault(step.proposal.point.id, step.proposal.candidate)
        tried = dict.fromkeys(point_id for search in tuning.searches for point_id in (search.earlier or search).points)
        return sweep.model_copy(update={"tuning": tuning, "points": [points[point_id] for point_id in tried]})

    def save_study(self, study: Study) -> None:
        save(self.study_file, masked_study(study))

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Only one command at a time may add to the folder, or remove from it."""

        def refuse() -> None:
            holder = self.lock_file.read_text().strip()
            raise InputError(
                f"another run is using {self.root} ({holder}). Wait for it, or use another results folder."
            )

        self.root.mkdir(parents=True, exist_ok=True)
        with locked(self.lock_file, when_busy=refuse) as file:
            file.truncate(0)
            print(f"process {os.getpid()} on {socket.gethostname()}", file=file, flush=True)
            try:
                yield
            finally:
                file.truncate(0)

    def job(self, job_id: str) -> JobFolder:
        return JobFolder(self.jobs / job_id)

    def stop_file(self, invocation: str) -> Path:
        """Exists once an invocation wants no more of its jobs submitted."""
        return self.jobs / f"{invocation}.stopped"

    def point_ids(self) -> list[str]:
        return self._index.point_ids()

    def all_series(self, point_id: str) -> list[str]:
        """Those that hold a record, the one that was added to last at the end."""
        filled = (series for series in self._index.series_of(point_id) if self._index.series(series).records)
        return sorted(filled, key=lambda series: (self._last_started(series), series))

    def _last_started(self, series: str) -> float:
        records = self._index.series(series).records.values()
        return max((record.started.timestamp() for record in records if isinstance(record, Attempt)), default=0)

    def point_record(self, series: str) -> PointRecord | None:
        return self._index.series(series).point

    def records(self, series: str) -> list[Record]:
        records = self._index.series(series).records
        return [records[name] for name in sorted(records)]

    def manifest(self, manifest_id: str) -> Manifest | None:
        return self._index.manifest(manifest_id)

    def manifests(self) -> list[Manifest]:
        return self._index.manifests()

    def search_steps(self, search_id: str) -> list[SearchStep]:
        return self._index.steps(SEARCH_KEY + search_id)

    def add_search_step(self, search_id: str, step: SearchStep) -> None:
        self._append(Entry(key=SEARCH_KEY + search_id, step=masked_step(step)), durable=True)

    def open_series(self, series: str, point: PointRecord) -> None:
        if self.point_record(series) is None:
            self._append(Entry(key=series, point=masked_point(point)), durable=False)

    def add_manifest(self, manifest: Manifest) -> None:
        """The record that names it follows, and is synced."""
        if self.manifest(manifest.id) is None:
            self._append(Entry(key=manifest.id, manifest=manifest), durable=False)

    def add_record(self, series: str, record: Record, *, packs_logs: bool = False, durable: bool = True) -> None:
        copies = record.slots if packs_logs and isinstance(record, Run) else ()
        paths = {copy: path for copy in copies if (path := self.log_path(series, record, copy)).exists()}  # type: ignore[arg-type]
        logs = {copy: path.read_bytes() for copy, path in paths.items()}
        self._append(Entry.of(series, masked_record(record)), logs, durable=durable)
        for path in paths.values():
            path.unlink()

    def _append(self, entry: Entry, logs: dict[int, bytes] | None = None, *, durable: bool) -> None:
        index = self._index
        self.journal.append(entry, logs, durable=durable)
        index.add(entry, self.journal.path)

    def series_folder(self, series: str) -> Path:
        """It exists only while it holds something: a failed run's log, or files that a run wrote."""
        return self.points / series

    def make_series_folder(self, series: str) -> None:
        try:
            self.series_folder(series).mkdir(parents=True, exist_ok=True)
        except FileNotFoundError:  # Another job has just removed the point's empty folder.
            self.series_folder(series).mkdir(parents=True, exist_ok=True)

    def remove_empty_folders(self, series: str) -> None:
        with suppress(OSError):  # It holds something.
            self.series_folder(series).rmdir()
            self.series_folder(series).parent.rmdir()

    def run_dir(self, series: str, run_name: str) -> Path:
        return self.points / series / run_name

    def log_path(self, series: str, attempt: Attempt, copy: int = 0) -> Path:
        """Where a log is while the program runs, and stays unless it is packed. The first copy's is the run's."""
        if copy >= attempt.process.copies:
            return self.points / f"{series}/{attempt.name}.file{copy - attempt.process.copies}"
        whose = f".{'rank' if attempt.process.ranks else 'client'}{copy}" if copy else ""
        return self.points / f"{series}/{attempt.name}{whose}.log"

    def has_packed_log(self, series: str, attempt: Attempt) -> bool:
        return attempt.name in self._index.series(series).packed_logs

    def has_output(self, series: str, attempt: Attempt) -> bool:
        """Of any of its clients or ranks."""
        _, places = self._index.series(series).packed_logs.get(attempt.name, (self.points, {}))
        copies = range(attempt.process.copies)
        return any(copy in places or self.log_path(series, attempt, copy).exists() for copy in copies)

    def read_log(self, series: str, attempt: Attempt, copy: int = 0) -> bytes | None:
        """None where the program printed nothing, or the log has been removed."""
        journal, places = self._index.series(series).packed_logs.get(attempt.name, (self.points, {}))
        if copy in places:
            return read_packed_log(journal, *places[copy])
        try:
            return mask_output(self.log_path(series, attempt, copy).read_bytes())
        except FileNotFoundError:
            return None

    def set_damaged_aside(self) -> list[str]:
        """A file is renamed. A journal is never changed, so its line is copied. Returns what was done."""
        said = []
        for damaged, problem in self.damaged.items():
            if isinstance(damaged, Line):
                aside = damaged.journal.with_name(damaged.journal.name + SET_ASIDE)
                with aside.open("ab") as file:
                    file.write(damaged.text + b"\n")
            else:
                aside = damaged.rename(damaged.with_name(damaged.name + SET_ASIDE))
            said.append(f"{problem} It is set aside as {aside.name}, and what it held is made again.")
        self.damaged.clear()
        return said
