"""The layout of a results folder.

A series is the runs of one point under one revision: points/<id>/<revision>. `--forceall` starts
another, <revision>.2 and so on, and only the latest counts.
"""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from warpsweep.errors import InputError
from warpsweep.locks import locked
from warpsweep.model.point import PointRecord
from warpsweep.model.run import Run
from warpsweep.model.study import Study
from warpsweep.store.files import CorruptError, load, load_if_present, save
from warpsweep.text import readable

_POINT_FILE = "point.json"
_LOG_END_BYTES = 2000
_LOG_END_LINES = 15
_SET_ASIDE = ".corrupt"


def read_end(log: Path) -> str:
    """The last lines of a log. A program that printed nothing has none."""
    if not log.exists():
        return ""
    with log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_END_BYTES))
        return "\n".join(readable(file.read()).replace("\0", "").strip("\n").split("\n")[-_LOG_END_LINES:])


def _load_run(path: str, name: str) -> Run:
    run = load(path, Run)
    if run.name != name:
        raise CorruptError(f"{path} is damaged: it holds a run of another name.")
    return run


def _share_repeated_parts(runs: list[Run]) -> None:
    """Most runs have the last one's machine and evidence. Their copies would be half of a large report's memory."""
    for last, run in pairwise(runs):
        own, earlier = vars(run), vars(last)
        own |= {
            name: earlier[name]
            for name in ("fingerprint", "conditions", "evidence", "command")
            if own[name] == earlier[name]
        }


class Results:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.points = root / "points"
        self.jobs = root / "jobs"
        self.builds = root / "cache" / "builds"
        self.prepared = root / "cache" / "prepared"
        self.study_file = root / "study.json"
        self.report = root / "report.html"
        self.report_stamp = root / ".report-stamp"
        self.findings_file = root / ".findings"
        self.lock_file = root / ".lock"
        # Damaged records that were met while reading, with what is wrong with each.
        self.damaged: dict[Path, str] = {}

    def study(self) -> Study:
        study = load_if_present(self.study_file, Study)
        if study is None:
            raise InputError(
                f"{self.root} holds no results. Run the workflow first, or name the folder with --results."
            )
        return study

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

    def job(self, job_id: str) -> "JobFolder":
        return JobFolder(self.jobs / job_id)

    def stop_file(self, invocation: str) -> Path:
        """Exists once an invocation wants no more of its jobs submitted."""
        return self.jobs / f"{invocation}.stopped"

    def _names_in(self, folder: str) -> list[str]:
        """`folder` is relative to points/."""
        try:
            return sorted(os.listdir(f"{self.points}/{folder}"))  # noqa: PTH208 - several times faster than iterdir
        except FileNotFoundError:
            return []

    def all_series(self, point_id: str) -> list[str]:
        return [f"{point_id}/{name}" for name in self._names_in(point_id) if not name.startswith(".")]

    def current_series(self, point_id: str, revision: str, *, anew: bool = False) -> str:
        """A series without a run does not count, so an interrupted --forceall hides nothing that it has not redone."""
        first = f"{point_id}/{revision}"
        own = [series for series in self.all_series(point_id) if series.startswith(first)]
        if own == [first] and not anew:
            return first
        suffixes = (series.removeprefix(first) for series in own if self.run_names(series))
        latest = max((int(suffix[1:]) if suffix[1:].isdecimal() else 1 for suffix in suffixes), default=0)
        number = latest + 1 if anew else latest
        return f"{first}.{number}" if number > 1 else first

    def open_series(self, series: str, point: PointRecord) -> None:
        (self.points / series).mkdir(parents=True, exist_ok=True)
        if self.point_record(series) is None:
            save(self.points / series / _POINT_FILE, point, durable=False)

    def point_record(self, series: str) -> PointRecord | None:
        path = self.points / series / _POINT_FILE
        try:
            return load_if_present(path, PointRecord)
        except CorruptError as error:
            self.damaged[path] = str(error)
            return None

    def run_file(self, series: str, run_name: str) -> Path:
        return self.points / series / f"{run_name}.json"

    def log_file(self, series: str, run_name: str) -> Path:
        return self.points / series / f"{run_name}.log"

    def log_of(self, series: str, run: Run, copy: int) -> Path:
        """The first client's or rank's log is the run's."""
        return self.log_file(series, f"{run.name}.{'rank' if run.ranks else 'client'}{copy}" if copy else run.name)

    def run_dir(self, series: str, run_name: str) -> Path:
        return self.points / series / run_name

    def run_names(self, series: str) -> list[str]:
        names = self._names_in(series)
        return [name.removesuffix(".json") for name in names if name.endswith(".json") and name[0].isdecimal()]

    def runs(self, series: str) -> list[Run]:
        runs = []
        for name in self.run_names(series):
            path = f"{self.points}/{series}/{name}.json"
            try:
                runs.append(_load_run(path, name))
            except CorruptError as error:
                self.damaged[Path(path)] = str(error)
        _share_repeated_parts(runs)
        return runs

    def save_run(self, series: str, run: Run) -> None:
        save(self.run_file(series, run.name), run)

    def set_damaged_aside(self) -> list[str]:
        """Rename the damaged records met so far, and say what was done."""
        said = []
        for path, problem in self.damaged.items():
            path.rename(path.with_name(path.name + _SET_ASIDE))
            said.append(f"{problem} It is set aside as {path.name}{_SET_ASIDE}, and what it held is made again.")
        self.damaged.clear()
        return said


class JobFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.spec = path / "spec.json"
        self.receipt = path / "receipt.json"
        self.progress = path / "progress.json"
        self.log = path / "job.log"
        self.script = path / "warpsweep-job.sh"
        self.slurm_id = path / "slurm_id"

    def log_end(self) -> str:
        return read_end(self.log).strip()

    @property
    def results(self) -> Results:
        return Results(self.path.parent.parent)
