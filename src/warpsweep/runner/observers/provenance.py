"""Records what a point's runs use, and keeps a run from counting once any of that has changed."""

import json
import os
import shlex
import shutil
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from types import TracebackType

from warpsweep.model.manifest import NO_WARM_UP
from warpsweep.model.run import TIMED_KINDS, Evidence
from warpsweep.planning import python_command
from warpsweep.provenance import files
from warpsweep.provenance.file_use import Command, FileUse
from warpsweep.provenance.series import manifest_ids
from warpsweep.provenance.watching import access_logs, listener, processes
from warpsweep.provenance.watching.listener import AccessLog, Listener
from warpsweep.provenance.watching.scan import Scan
from warpsweep.runner.context import PointContext, RunContext
from warpsweep.runner.environment import program_env
from warpsweep.runner.environment.builds import subject_of
from warpsweep.runner.errors import EndedError, RepeatError, refuse_contradictions
from warpsweep.runner.observers.base import Observer
from warpsweep.runner.observers.imported_commit import wrong_import
from warpsweep.runner.observers.unjoined_ranks import unjoined_ranks
from warpsweep.runner.process import descendants
from warpsweep.runner.process.supervisor import Launch, Outcome

_UNTIMED = ("warmup", "check")


class ProvenanceObserver(Observer):
    """A listener watches the first good warm-up. Without one, the first run's command and sources are scanned."""

    def __init__(self) -> None:
        # The manifests that this job's runs name, and those of the series' earlier runs.
        self._own: dict[str, None] = {}
        self._earlier: list[str] | None = None
        self._is_recorded = False
        # Files that changed during the last run, which was timed. It is not known yet who changed them.
        self._undecided: set[str] = set()

    def start(self, point: PointContext) -> None:
        self._tracker = point.job.tracker
        self._ignored = self._tracker.ignored(point.task.inputs.ignored)
        self._started_ns = point.job.services.started_ns or time.time_ns()
        if self._earlier is None:
            self._earlier = manifest_ids(point.job.results, point.task.series)
            self._own = dict.fromkeys(self._tracker.store(point.build.manifests) if point.build else ())

    def prepare(self, run: RunContext) -> None:
        run.record.manifests = tuple(self._own)
        self._listeners: dict[str, Listener] = {}
        self._access_log_folder: Path | None = None
        self._scan: Scan | None = None
        self._seen = FileUse()
        self._contradictions: list[Evidence] = []
        self._is_watched = not self._is_recorded and run.record.kind in (*_UNTIMED, *TIMED_KINDS)
        if not self._is_watched:
            return
        run.cleanup.push(lambda *raised: self._on_exit(run, *raised))
        self._commands = [_command(run.point, launch) for launch in (*run.befores[:1], *run.programs[:1])]
        self._why_not = self._tracker.why_no_listener(run.task.program.step)
        if self._why_not is None:
            with self._never_failing():
                self._listen(run)

    def _listen(self, run: RunContext) -> None:
        def listened(name: str, launches: Sequence[Launch]) -> list[Launch]:
            watch = self._listeners[name] = Listener(with_stats=access_logs.names_a_build_tool(self._commands))
            return [replace(launch, popen=watch.popen) for launch in launches]

        if run.befores:
            run.befores = listened("before", run.befores)
        if run.record.kind in _UNTIMED and not run.record.process.ranks:
            run.programs = listened("program", run.programs)
            run.listener = self._listeners["program"]
        elif run.record.kind in _UNTIMED:
            self._access_log_folder = folder = run.folder.with_name(f"{run.folder.name}.opened")
            folder.mkdir(mode=0o700)
            run.cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            # Made here, since a shared file system may not show another node's new file for a minute.
            for rank in range(run.record.process.copies):
                (folder / str(rank)).touch()

    def wrap(self, run: RunContext, argv: Sequence[str], copy: int) -> Sequence[str]:
        """A listener does not reach through a launcher, so each rank gets its own."""
        if self._access_log_folder is None:
            return argv
        return [sys.executable, "-I", "-S", listener.__file__, str(self._access_log_folder / str(copy)), *argv]

    def before_start(self, run: RunContext) -> None:
        if self._is_watched:
            with self._never_failing():
                self._take(run, self._finished("before"))
                self._tracker.note_written(self._seen.written)
                self._begin_scan(run)
        self._refuse_changes(run, "since the point's earlier runs")

    def _begin_scan(self, run: RunContext) -> None:
        if "program" not in self._listeners and self._access_log_folder is None:
            self._tracker.recorder.note_caches(self._commands)
            driven = [replace(self._commands[-1], argv=[name]) for name in run.task.program.drives]
            own = self._commands if self._why_not else self._commands[-1:]
            self._scan = Scan([*own, *driven], self._tracker.locations)

    def after_finish(self, run: RunContext, outcome: Outcome) -> None:
        found: tuple[str, ...] = ()
        if self._is_watched:
            with self._never_failing():
                found = self._record(run, outcome)
        self._own |= dict.fromkeys(self._tracker.settle_outputs())
        if void := self._tracker.disown(self._undecided):
            run.record.manifests = void
            self._earlier = [*(self._earlier or ()), *void]
        self._refuse_changes(run, "while the program ran")
        if edited := sorted(path for path in self._seen.edited if self._tracker.is_unstable(found, path)):
            self._is_recorded = False
            raise RepeatError(_has_changed(self._tracker.locations.stored(edited[0]), "while the program ran"))
        is_unsure = self._scan and run.record.kind in TIMED_KINDS and not run.task.service
        self._undecided = self._seen.undecided if is_unsure else set()
        self._own |= dict.fromkeys(found)
        run.record.manifests = tuple(self._own)
        # A scan only guesses what is imported.
        if run.task.environment.checkout and self._is_watched and not self._scan:
            self._contradictions += wrong_import(run, self._seen)
        if self._contradictions:
            run.record.evidence += self._contradictions
            refuse_contradictions(run.record.evidence)

    def _record(self, run: RunContext, outcome: Outcome) -> tuple[str, ...]:
        seen, task = self._seen, run.task
        if self._scan:
            seen.add(self._scan.finish())
            why = self._why_not or f"{NO_WARM_UP} showed which others the program opens"
            seen.unwatched.add(access_logs.only_named_files(why))
            is_whole = True
        else:
            logs = map(run.log, range(run.record.process.copies)) if outcome.failure else ()
            found = self._finished("program") or self._access_logs_of_ranks(run)
            self._take(run, found, list(logs), outcome.timed_out_after_s)
            if self._access_log_folder and not outcome.failure:
                self._contradictions = unjoined_ranks(found, run.record.process.ranks or 1)
            if len(found) == 1 and found[0]["imports_s"] and _could_be_forked(run, self._commands[-1]):
                run.record.process.imports = access_logs.imports_in(found[0])
            is_whole = len(found) >= (run.record.process.ranks or 1) and not (seen.unwatched or outcome.failure)
        for imported in run.imported:
            seen.add(imported.seen)
            seen.edited |= imported.changed() - seen.written
        seen.read |= self._tracker.inputs_of_setup(task.environment)
        commands = self._commands
        if task.service:
            commands = [self._watch_service(run), *commands]
        built = run.point.build.products if run.point.build else ()
        subject = replace(subject_of(task, commands, self._tracker), declared=task.inputs.watched, built=built)
        self._is_recorded = is_whole and run.record.kind != "check"
        ids = self._tracker.record(seen, subject)
        if task.inputs.cache == "cold":
            run.point.data_read.update(self._tracker.data_among(seen))
        return ids

    def _watch_service(self, run: RunContext) -> Command:
        """A listener would stay on it for the timed runs, so it is only looked at from outside."""
        assert run.task.service is not None
        argv, variables = program_env.launch(run.task.service.step, run.point.values)
        cwd = run.programs[0].cwd if run.programs[0].cwd != str(run.folder) else None
        command = _command(run.point, Launch(argv, run.point.variables | variables, run.log(), cwd))
        named = Scan([command], self._tracker.locations).finish()
        seen = self._seen
        seen.add(named)
        seen.add(processes.in_use_by(descendants.of_spared()))
        # The service may have written these as it started, or have read them before an edit.
        recent = {
            path for path in seen.read if (status := files.status_of(path)) and status.st_mtime_ns >= self._started_ns
        }
        seen.edited |= set(filter(files.is_source, recent & named.read))
        seen.undecided |= recent - seen.edited
        seen.unwatched.add("A service's files are watched only if its sources name them, or it keeps them open.")
        return command

    def _finished(self, name: str) -> list[AccessLog]:
        return [self._listeners.pop(name).finish()] if name in self._listeners else []

    def _access_logs_of_ranks(self, run: RunContext) -> list[AccessLog]:
        found = []
        for path in self._access_log_folder.iterdir() if self._access_log_folder else ():
            with suppress(json.JSONDecodeError):  # The rank was killed, or its node allows no listener.
                found.append(json.loads(path.read_text()))
        return found

    def _take(
        self,
        run: RunContext,
        found: Sequence[AccessLog],
        logs: Sequence[Path] = (),
        timed_out_after_s: float | None = None,
    ) -> None:
        if why := access_logs.why_disturbed(found, logs, timed_out_after_s):
            self._tracker.stop_listening_to(run.task.program.step, why)
            raise RepeatError(f"The run was disturbed: {why}.")
        for access_log in found:
            self._seen.add(access_logs.file_use_in(access_log))

    def _on_exit(
        self, run: RunContext, _type: object, error: BaseException | None, _traceback: TracebackType | None
    ) -> None:
        """A listener is still open only if the run has ended early, as when `before` fails."""
        found = [access_log for name in list(self._listeners) for access_log in self._finished(name)]
        if isinstance(error, EndedError) and error.status in ("failed", "timeout"):
            self._take(run, found, [run.log()], run.timeout_s() if error.status == "timeout" else None)

    def _refuse_changes(self, run: RunContext, when: str) -> None:
        manifests = self._tracker.load({*(self._earlier or ()), *self._own})
        if changes := self._tracker.changes(manifests, self._ignored):
            raise EndedError("pending", _has_changed(min(changes), when))

    @contextmanager
    def _never_failing(self) -> Iterator[None]:
        try:
            yield
        except EndedError:
            raise
        except Exception as error:  # noqa: BLE001 - the measurement is good without its record
            traceback.print_exc()
            self._own |= dict.fromkeys(self._tracker.note_failure(error))


def _could_be_forked(run: RunContext, command: Command) -> bool:
    program = run.task.program
    if program.is_workload or program.preload or program.step.shell or run.record.process.ranks or program.clients > 1:
        return False
    try:
        python_command.parse(command.argv, command.variables.get("PATH"), command.cwd)
    except ValueError:
        return False
    return True


def _has_changed(what: str, when: str) -> str:
    return f"{what} has changed {when}. Run again to measure what it is now, or list it under 'ignore'."


def _command(point: PointContext, launch: Launch) -> Command:
    around = shlex.split(point.values.get(program_env.CONTAINER, ""))
    cwd = os.path.abspath(launch.cwd or ".")  # noqa: PTH100 - links stay in the path
    return Command(launch.argv[len(around) :], launch.environment, cwd, in_container=bool(around))
