"""Builds a point's program, unless an earlier build has used the same files, programs and values."""

import os
import shlex
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from warpsweep import templates
from warpsweep.hardware.inventory import Gpu
from warpsweep.locks import locked
from warpsweep.model.commits import Checkout
from warpsweep.model.job import BuildSpec, JobSpec, Task
from warpsweep.provenance import files
from warpsweep.provenance.builds import Build, BuildRecord, made_to_look_old
from warpsweep.provenance.file_use import Command, FileUse
from warpsweep.provenance.locations import is_within
from warpsweep.provenance.sorting import Subject
from warpsweep.provenance.tracking import Tracker
from warpsweep.provenance.variables import overridden_by
from warpsweep.provenance.watching import access_logs
from warpsweep.provenance.watching.listener import Listener
from warpsweep.provenance.watching.scan import Scan
from warpsweep.runner.environment import program_env
from warpsweep.runner.environment.checkouts import check_out
from warpsweep.runner.environment.fingerprint import cpu_model
from warpsweep.runner.errors import EndedError
from warpsweep.runner.process.supervisor import Launch
from warpsweep.store.files import CorruptError, digest, load_if_present, save
from warpsweep.store.folder import SOURCE_SUFFIX


@dataclass(frozen=True)
class Built:
    folder: Path
    record: BuildRecord


@dataclass(frozen=True)
class WantedBuild:
    spec: BuildSpec
    build: Build
    key: str
    # How to start it for a folder, and the same without its container.
    launch: Callable[[Path], Launch]
    command: Command
    checkout: Checkout


def source_of(folder: Path) -> Path:
    """The checkout that belongs to a build's folder. The build may write into it."""
    return folder.with_suffix(SOURCE_SUFFIX)


def subject_of(task: Task, commands: Sequence[Command], tracker: Tracker) -> Subject:
    values, setup = task.program.values, "\n".join(task.environment.setup)
    overridden = {*program_env.of_axes(values), *overridden_by(setup), *task.environment.setup_values}
    overridden.update(program_env.THREAD_VARIABLES if task.hardware.cpus else ())
    overridden.update([*values, *templates.PLACEHOLDERS] if task.program.step.shell is not None else ())
    overridden.update([templates.SOURCE_DIR] if task.environment.checkout else ())
    return Subject(commands, tracker.ignored(task.inputs.ignored), overridden, setup=setup)


class Builds:
    """Each build has a folder of its own, with a record beside it once it has succeeded."""

    def __init__(self, job: JobSpec, root: Path, tracker: Tracker, run: Callable[[str, Launch], None]) -> None:
        """`run` raises EndedError if the step fails."""
        self._job = job
        self._root = root
        self._tracker = tracker
        self._run = run
        self._records: dict[Path, BuildRecord] = {}
        self._in_use: dict[str, list[Built]] = {}
        self._failures: dict[str, EndedError] = {}

    def get(self, wanted: WantedBuild) -> Built:
        in_use, name = self._in_use.setdefault(wanted.key, []), f"{wanted.key}-{digest(wanted.spec.values, 8)}"
        if name in self._failures:
            raise self._failures[name]
        if built := next((built for built in in_use if wanted.build.fits(built.record)), None):
            return built
        try:
            in_use.append(self._find_or_make(wanted, name))
        except EndedError as error:
            self._failures[name] = error
            raise
        return in_use[-1]

    def stored_names(self) -> set[Path]:
        return set(self._root.glob("*.json"))

    def made_since(self, stored_names: set[Path]) -> list[Built]:
        """Those of this job that are not among `stored_names`."""
        records = ((path, self._load(path)) for path in self.stored_names() - stored_names)
        return [
            Built(path.with_suffix(""), record) for path, record in records if record and record.job == self._job.id
        ]

    def forget(self, builds: Sequence[Built]) -> None:
        for built in builds:
            del self._records[path := built.folder.with_suffix(".json")]
            path.unlink()

    def wanted(
        self, task: Task, values: Mapping[str, str], variables: Mapping[str, str], gpus: Sequence[Gpu]
    ) -> WantedBuild:
        spec = task.environment.build
        assert spec is not None
        where = {name: values[name] for name in (templates.PYTHON, program_env.CONTAINER) if name in values}

        def launch(folder: Path) -> Launch:
            folders = {templates.BUILD_DIR: str(folder)}
            folders |= {templates.SOURCE_DIR: str(source_of(folder))} if task.environment.checkout else {}
            argv, own = program_env.launch(spec.step, {**spec.values, **where, **folders})
            return Launch(argv, {**variables, **own}, folder.with_suffix(".log"))

        # -march=native and -arch=native make a build fit one kind of node.
        node = [cpu_model(), sorted({gpu.model for gpu in gpus})]
        key = digest([spec.key, self._job.invocation if spec.in_place else node])
        example, around = launch(self._root / key), len(shlex.split(where.get(program_env.CONTAINER, "")))
        command = Command(example.argv[around:], example.environment, str(Path.cwd()), in_container=bool(around))
        subject = subject_of(task, [command], self._tracker)
        subject = replace(subject, overridden={*subject.overridden, *spec.values}, is_build=True)
        return WantedBuild(
            spec, Build(self._tracker, subject, spec.values), key, launch, command, task.environment.checkout
        )

    def _find_or_make(self, wanted: WantedBuild, name: str) -> Built:
        def say() -> None:
            print(f"Waiting for the build {wanted.key}.", flush=True)

        self._root.mkdir(parents=True, exist_ok=True)
        # Only a first build shows which axes matter, so the others wait for it.
        with locked(self._root / f"{wanted.key}.lock", when_busy=say):
            built = self._up_to_date(wanted, wanted.key) or self._make(wanted, name)
        if wanted.build.fits(built.record):
            return built
        with locked(self._root / f"{name}.lock", when_busy=say):
            return self._up_to_date(wanted, name) or self._make(wanted, name)

    def _up_to_date(self, wanted: WantedBuild, prefix: str) -> Built | None:
        """A stored build whose inputs have not changed. One that fits the point's values comes first."""
        paths = sorted(self._root.glob(f"{prefix}-*.json"))
        stored = [Built(path.with_suffix(""), record) for path in paths if (record := self._load(path))]
        stored.sort(key=lambda built: not wanted.build.fits(built.record))
        usable = (
            built
            for built in stored
            if built.folder.is_dir()
            and (source_of(built.folder).is_dir() or not wanted.checkout)
            and (built.record.invocation == self._job.invocation or not self._job.is_forced)
        )
        return next((built for built in usable if not wanted.build.changes_since(built.record)), None)

    def _load(self, path: Path) -> BuildRecord | None:
        if path not in self._records and (record := _read_record(path)):
            self._records[path] = record
        return self._records.get(path)

    def _make(self, wanted: WantedBuild, name: str) -> Built:
        folders = (self._root / f"{name}-{number}" for number in count(1))
        folder = next(folder for folder in folders if not folder.with_suffix(".json").exists())
        latest = self._root / f"in-place-{digest(wanted.spec.step.text)}-{digest(wanted.spec.values, 8)}.json"
        earlier = _read_record(latest) if wanted.spec.in_place else None
        with made_to_look_old(self._out_of_date(wanted, latest, earlier) if wanted.spec.in_place else ()):
            seen = self._listened(wanted, folder) or self._scanned(wanted, folder)
        record = wanted.build.record(seen, self._job, earlier)
        if wanted.checkout and record.own_files is not None:
            # Files in the results folder are not tracked, but a checkout's Makefile may read an axis.
            source = os.path.realpath(source_of(folder))
            read = (path for path in {*seen.read, *seen.executed} if is_within(os.path.realpath(path), source))
            record.own_files += sorted(map(self._tracker.locations.stored, read))
        for path in [folder.with_suffix(".json"), *[latest] * wanted.spec.in_place]:
            save(path, record)
        return Built(folder, record)

    def _out_of_date(self, wanted: WantedBuild, latest: Path, earlier: BuildRecord | None) -> set[str]:
        """Without a record of its own, it is what the same build has left for other values."""
        others = map(_read_record, self._root.glob(f"{latest.name.rpartition('-')[0]}-*.json"))
        records = (
            [earlier] if earlier else [other for other in others if other and other.invocation != self._job.invocation]
        )
        return {path for record in records for path in wanted.build.out_of_date(record, is_forced=self._job.is_forced)}

    def _listened(self, wanted: WantedBuild, folder: Path) -> FileUse | None:
        """None where the build must run without a listener."""
        if self._tracker.why_no_listener(wanted.spec.step):
            return None
        launch, listener, failure = self._afresh(wanted, folder), Listener(with_stats=True), None
        try:
            self._run("The build", replace(launch, popen=listener.popen))
        except EndedError as error:
            failure = error
        finally:
            access_log = listener.finish()
        if why := access_logs.why_disturbed([access_log], [launch.log] if failure else [], None):
            self._tracker.stop_listening_to(wanted.spec.step, why)
            return None
        if failure:
            raise failure
        seen = access_logs.file_use_in(access_log)
        seen.edited |= seen.undecided
        if seen.unwatched:
            seen.read |= Scan([wanted.command], self._tracker.locations).finish().read
        return seen

    def _scanned(self, wanted: WantedBuild, folder: Path) -> FileUse:
        launch = self._afresh(wanted, folder)
        scan = Scan([wanted.command], self._tracker.locations)
        self._run("The build", launch)
        seen = scan.finish()
        seen.written |= seen.undecided | set(filter(files.is_compiled, seen.edited))
        seen.unwatched.add(access_logs.only_named_files(self._tracker.why_no_listener(wanted.spec.step) or ""))
        return seen

    def _afresh(self, wanted: WantedBuild, folder: Path) -> Launch:
        if folder.exists():
            shutil.rmtree(folder)
        folder.mkdir()
        (launch := wanted.launch(folder)).log.unlink(missing_ok=True)
        if wanted.checkout:
            check_out(wanted.checkout, source_of(folder), launch.environment, self._run)
        return launch


def _read_record(path: Path) -> BuildRecord | None:
    try:
        return load_if_present(path, BuildRecord)
    except CorruptError as error:
        print(f"{error} The build is made again.", flush=True)
        return None
