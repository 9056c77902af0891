"""A job's parent processes: starts them, renews them, and bounds their memory.

Forks of one parent share its address layout and its hash seed, which can move a timing. So no two timed runs of a
point come from the same parent, and they stay as independent as the intervals assume.
"""

import os
import shlex
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from warpsweep import bytecode
from warpsweep.hardware.memory import limit_bytes
from warpsweep.hardware.selection import usable_cpus
from warpsweep.planning.python_command import PythonCommand, parse
from warpsweep.provenance.file_use import Command, FileUse
from warpsweep.provenance.tracking import Tracker
from warpsweep.provenance.watching import access_logs
from warpsweep.provenance.watching.listener import Listener
from warpsweep.provenance.watching.scan import Scan
from warpsweep.runner.clock import JobClock, OutOfTimeError
from warpsweep.runner.environment import devices, program_env
from warpsweep.runner.errors import EndedError, failed
from warpsweep.runner.preload import server
from warpsweep.runner.preload.parent import OF_EACH_RUN, Parent, ParentSpec

# What idle parents may take from the measured programs.
_MOST_PARENTS = 16
_SHARE_OF_MEMORY = 0.1


@dataclass(frozen=True)
class Wanted:
    spec: ParentSpec
    command: PythonCommand


def wanted_for(
    argv: Sequence[str],
    variables: Mapping[str, str],
    workdir: str | None,
    modules: Sequence[str],
    values: Mapping[str, str],
    cpus: list[int] | None,
) -> Wanted:
    """`values` are the point's."""
    around = shlex.split(values.get(program_env.CONTAINER, ""))
    cwd = os.path.realpath(workdir or ".")
    try:
        command = parse(argv[len(around) :], variables.get("PATH"), cwd)
    except ValueError as error:
        raise failed(f"'preload' cannot be used, since {error}") from None
    python, *options = command.interpreter
    run_dir = variables.get("WARPSWEEP_RUN_DIR")
    is_in_run_dir = run_dir is not None and Path(cwd).is_relative_to(os.path.realpath(run_dir))
    script_folder = str(Path(cwd, command.target).resolve().parent) if command.mode == "script" else ""
    spec = ParentSpec(
        argv=(*around, str(Path(cwd, python)) if os.sep in python else python, *options),
        modules=tuple(modules),
        first_on_path=cwd if command.mode == "-m" else script_folder,
        variables=tuple(sorted(item for item in variables.items() if not OF_EACH_RUN.fullmatch(item[0]))),
        cwd=str(Path.cwd()) if is_in_run_dir and command.mode == "script" else cwd,
        cpus=tuple(cpus) if cpus else None,
    )
    return Wanted(spec, command)


class Parents:
    def __init__(self, tracker: Tracker, clock: JobClock, scratch: Path) -> None:
        self._tracker = tracker
        self._clock = clock
        self._folder = scratch / "preload"
        # The one that was used longest ago comes first.
        self._alive: list[Parent] = []
        self._memory_bytes: dict[ParentSpec, int] = {}
        # What the user's own modules open when they are imported.
        self._opened: dict[ParentSpec, FileUse] = {}
        self._failures: dict[ParentSpec, EndedError] = {}

    def get(self, wanted: Wanted, series: str, timeout_s: float, runs_left: int = 1) -> Parent:
        """One that has forked no timed run of the series. More are started beside it, for the runs that are left."""
        spec = wanted.spec
        if spec in self._failures:
            raise self._failures[spec]
        while (parent := self._unused_by(series, spec)) and (not parent.is_alive or parent.imported.changed()):
            self._opened.pop(spec, None)
            self._stop(parent)
        if parent is None:
            try:
                with self._clock.spending("imports"):
                    parent = self._start_some(wanted, timeout_s, runs_left)
            except EndedError as error:
                self._failures |= {spec: error} if error.status == "failed" else {}
                raise
        self._alive.remove(parent)
        self._alive.append(parent)
        return parent

    def _unused_by(self, series: str, spec: ParentSpec) -> Parent | None:
        """The points of one round get the same, so that what a parent does to a timing falls on all of them alike."""
        usable = (parent for parent in self._alive if parent.spec == spec and series not in parent.timed)
        return max(usable, key=lambda parent: len(parent.timed), default=None)

    def _start_some(self, wanted: Wanted, timeout_s: float, runs_left: int) -> Parent:
        """The first of its kind starts alone: it shows how much memory one takes, and leaves bytecode for the rest."""
        spec, count = wanted.spec, 1
        if each_bytes := self._memory_bytes.get(spec):
            # Each kind gets a share of the room, so that parents for later rounds push out none that is in use.
            kinds = len({spec, *(parent.spec for parent in self._alive)})
            share = min(_MOST_PARENTS, self._room // each_bytes) // kinds
            count = max(1, min(runs_left, len(spec.cpus or usable_cpus()), share))
        started = self._start(wanted, count, timeout_s)
        self._alive += started
        self._memory_bytes[spec] = started[0].memory_bytes
        while len(self._alive) > count and (
            len(self._alive) > _MOST_PARENTS or sum(parent.memory_bytes for parent in self._alive) > self._room
        ):
            self._stop(self._alive[0])
        if spec not in self._opened and (own := started[0].imported.own_modules(str(self._folder))):
            self._opened[spec] = self._listened(wanted, timeout_s) or self._scanned(wanted, own)
        for parent in started:
            parent.imported.add(self._opened.get(spec, FileUse()))
        return started[0]

    def _start(
        self,
        wanted: Wanted,
        count: int,
        timeout_s: float,
        popen: Callable[..., "subprocess.Popen[bytes]"] = subprocess.Popen,
    ) -> list[Parent]:
        spec, command, started = wanted.spec, wanted.command, []
        name = command.target if command.mode == "script" else command.mode
        limit_s = min(timeout_s, self._clock.left_s)
        try:
            with devices.bound_to(list(spec.cpus) if spec.cpus else None):
                for _ in range(count):
                    started.append(Parent(spec, self._server, name, popen))
            for parent in started:
                (log := self._folder / f"{len(self._failures)}.log").unlink(missing_ok=True)
                parent.wait_until_ready(log, limit_s)
        except BaseException as error:
            for parent in started:
                parent.stop()
            is_cut_short = isinstance(error, EndedError) and error.status == "timeout" and limit_s < timeout_s
            if is_cut_short and not self._clock.is_fresh:
                raise OutOfTimeError from None
            raise
        return started

    def _listened(self, wanted: Wanted, timeout_s: float) -> FileUse | None:
        """By a parent that forks nothing, since its forks would keep the listener."""
        if self._tracker.why_no_listener(wanted.spec):
            return None
        listener = Listener()
        try:
            self._start(wanted, 1, timeout_s, listener.popen)[0].stop()
        except EndedError:  # The same imports have just worked without it.
            self._tracker.stop_listening_to(wanted.spec, "watching disturbs the imports of 'preload'")
            return None
        finally:
            access_log = listener.finish()
        seen = access_logs.file_use_in(access_log)
        seen.edited, seen.undecided = set(), set()
        return seen

    def _scanned(self, wanted: Wanted, modules: Sequence[str]) -> FileUse:
        command = Command(modules, dict(wanted.spec.variables), wanted.spec.cwd)
        seen = Scan([command], self._tracker.locations).finish()
        seen.unwatched.add(access_logs.only_named_files(self._tracker.why_no_listener(wanted.spec) or ""))
        return seen

    @cached_property
    def _room(self) -> int:
        return int(_SHARE_OF_MEMORY * limit_bytes())

    @cached_property
    def _server(self) -> Path:
        """A copy, since a container sees the job's scratch folder, and not warpsweep's own."""
        copy = self._folder / "_warpsweep_parent"
        copy.mkdir(parents=True)
        for file in (*Path(server.__file__).parent.glob("*.py"), Path(bytecode.__file__)):
            shutil.copyfile(file, copy / file.name)
        return copy / "__main__.py"

    def _stop(self, parent: Parent) -> None:
        self._alive.remove(parent)
        parent.stop()

    def close(self) -> None:
        for parent in list(self._alive):
            self._stop(parent)
