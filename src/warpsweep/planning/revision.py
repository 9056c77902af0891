"""A point's revision: all that is not in its id, but can change its measurement."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from warpsweep import templates
from warpsweep.config.file import Place
from warpsweep.errors import InputError, describe_os_error
from warpsweep.model.commits import Checkout
from warpsweep.model.job import BuildSpec, CondaEnvironment, Container, Step, Watched
from warpsweep.planning.points.cases import Case
from warpsweep.planning.points.grid import Point
from warpsweep.planning.scripts import Mentions, is_known, is_script, looks_like_a_script, mentions
from warpsweep.plugins import READERS
from warpsweep.store.files import digest
from warpsweep.store.identity import MISSING, identify

CONDA_PREFIXES = Path(".snakemake/warpsweep-conda")
# For a path, the output of the user's rule that makes it, if any does. Such a file may still be missing.
MadeAs = Callable[[str], str | None]


@dataclass(frozen=True)
class RevisionInputs:
    """What a point reads, and the parts of its revision that follow from that."""

    parts: dict[str, str]
    watched: tuple[Watched, ...]
    # Those under `files`. A workload names its own on the node, once it has prepared them.
    files: tuple[str, ...]
    conda: CondaEnvironment | None
    container: Container | None
    build: BuildSpec | None
    setup_values: dict[str, str]


class InputReader:
    """Reads each file once, however many points name it."""

    def __init__(self, planned: Sequence[Watched] = (), made_as: MadeAs | None = None) -> None:
        """A job gives the files that its plan has seen, so that an edit since then is noticed."""
        self._watched = {(file.path, file.by_content): file for file in planned}
        self._is_script = cache(is_script)
        self.missing: set[str] = set()
        self._made_as = made_as
        self.made: dict[str, str] = {}
        self._probed: set[str] = set()
        self._built_in_place: dict[tuple[str, str], str] = {}

    def read(self, point: Point, values: Mapping[str, str], setup: Sequence[str], checkout: Checkout) -> RevisionInputs:
        case, program = point.case, point.case.program

        def named(entries: Sequence[str], key: str, *, by_content: bool) -> list[Watched]:
            if not entries:
                return []
            paths = (templates.fill(entry, values) for entry in entries)
            return [self._required(path, case.place(key), by_content=by_content) for path in paths]

        files = named(program.files, "files", by_content=False)
        conda_file = named([program.conda] if program.conda else [], "conda", by_content=True)
        run_in = self._workdir(case, values)
        setup_step = Step(shell="\n".join(setup)) if setup else None
        in_setup, in_build = mentions(setup_step, values), mentions(case.build, values)
        in_before = mentions(case.before, values, run_in)
        in_program = mentions(None if case.workload else case.step(point.params), values, run_in)
        in_service = [mentions(step, values, run_in) for step in case.service_steps]
        written = {path for step in (in_setup, in_build, in_before, in_program, *in_service) for path in step.writes}
        self._note_missing(point, in_program, written)
        image = templates.fill(program.container, values) if program.container else ""
        # Not an address such as docker://, which Apptainer fetches itself.
        image_file = named(
            [program.container or ""] if image and "://" not in image else [], "container", by_content=False
        )
        around = conda_file + image_file + self._scripts(in_setup, written, case)
        sources = named(program.build.sources if program.build else [], "build", by_content=True)
        sources += self._scripts(in_build, written, case)
        scripts = self._scripts(in_before, written, case) + self._scripts(in_program, written, case)
        scripts += [script for step in in_service for script in self._scripts(step, written, case)]
        scripts += named(program.depends, "depends", by_content=True)
        watched = tuple(dict.fromkeys(files + self._workload_files(point) + around + sources + scripts))

        parts = {f"file {file.path}": file.identity for file in watched}
        parts |= _parts_from_config(case, setup_step, image, checkout)
        for noun, plugin in (("workload", case.plugin), ("reader", READERS.get(case.reader) if case.reader else None)):
            if plugin and plugin.code:
                parts[f"{noun}'s code"] = plugin.code.hash
                watched += (self._watch(str(plugin.code.path), by_content=True),)
        setup_values = _setup_values(case, setup_step, values)
        build = None
        if case.build:
            inputs = [setup, setup_values, [file.identity for file in around + sources], *filter(None, [image])]
            build = _build_spec(case, case.build, values, [*inputs, *(clone.commit for clone in checkout)])
            self._refuse_rival_builds(point, build, run_in)
        conda = _conda_environment(conda_file[0]) if conda_file else None
        paths = tuple(dict.fromkeys(file.path for file in files))
        by_workload = bool(case.workload and case.workload.starts_container)
        container = (
            Container(image=image_file[0].path if image_file else image, by_workload=by_workload) if image else None
        )
        parts = {name: part for name, part in parts.items() if part}
        return RevisionInputs(parts, watched, paths, conda, container, build, setup_values)

    def _refuse_rival_builds(self, point: Point, build: BuildSpec, folder: str) -> None:
        """Points run interleaved, so with two builds of one program in one place, the last would serve both."""
        if not build.in_place:
            return
        words = point.case.step(point.params).text.split()
        program = next(
            (word for word in words if word.startswith("./") or "/" in word.lstrip("/")), words[0] if words else ""
        )
        if self._built_in_place.setdefault((folder, program), build.key) != build.key:
            raise point.case.place("build").error(
                "points need different builds of this program (env. axes reach a build too), which would overwrite "
                "each other. Build into {build_dir}, and run the program from there."
            )

    def _watch(self, path: str, *, by_content: bool) -> Watched:
        if (path, by_content) not in self._watched:
            identity = identify(path, by_content=by_content)
            self._watched[path, by_content] = Watched(path=path, by_content=by_content, identity=identity)
        return self._watched[path, by_content]

    def _required(self, path: str, place: Place, *, by_content: bool) -> Watched:
        try:
            file = self._watch(os.path.expanduser(path), by_content=by_content)  # noqa: PTH111 - keeps the spelling
        except OSError as error:
            raise place.error(f"cannot read {path}: {error.strerror}.") from None
        if self._made_as and (output := self._made_as(file.path)):
            self.made[file.path] = output
        elif file.identity == MISSING:
            raise place.error(
                f"there is no file {path}. Paths start from {Path.cwd()}. "
                "If a rule of your Snakefile makes it, start the run with snakemake."
            )
        return file

    def _workload_files(self, point: Point) -> list[Watched]:
        if (workload := point.case.workload) is None:
            return []
        place = point.case.place("params") if point.case.program.params else point.case.sweep_place
        try:
            paths = workload.input_files(point.params)
            for path in (path for path in paths if path not in self._probed and _can_be_probed(path)):
                self._probed.add(path)
                workload.probe_input(path)
        except InputError as error:
            raise place.error(str(error)) from None
        except OSError as error:
            raise place.error(f"cannot read {describe_os_error(error)}.") from None
        files = [self._required(path, place, by_content=False) for path in paths]
        programs = (os.path.expanduser(name) for name in workload.programs(point.params) if "/" in name)  # noqa: PTH111
        return files + [self._required(path, place, by_content=True) for path in programs if os.path.isfile(path)]  # noqa: PTH113

    def _workdir(self, case: Case, values: Mapping[str, str]) -> str:
        workdir = case.program.workdir
        if workdir and case.has_git and templates.SOURCE_DIR in templates.names(workdir):
            # No such folder exists, so a script of the checkout is not taken for the study's own.
            return workdir
        if workdir is None or not is_known(workdir, values):
            return ""
        folder = os.path.expanduser(templates.fill(workdir, values))  # noqa: PTH111
        if not case.build and not os.path.isdir(folder):  # noqa: PTH112 - Path raises for an overlong name
            raise case.place("workdir").error(f"there is no folder {folder}.")
        return folder

    def _scripts(self, step: Mentions, written: set[str], case: Case) -> list[Watched]:
        if not step.reads:
            return []
        may_be_built = case.build is not None
        paths = [
            path for path in step.reads if path not in written and self._is_script(path, may_be_built=may_be_built)
        ]
        return [self._required(path, case.sweep_place, by_content=True) for path in paths]

    def _note_missing(self, point: Point, program: Mentions, written: set[str]) -> None:
        """Not an error: the file may exist on the nodes alone."""
        case = point.case
        may_make_files = case.build or case.before or case.has_git or case.program.setup or case.program.container
        if case.program.command and not may_make_files:
            local = program.reads[:1] if case.step(point.params).argv[0].startswith("./") else []
            named = {*local, *filter(looks_like_a_script, program.reads[:2])} - written
            self.missing |= {path for path in named if not os.path.exists(path)}  # noqa: PTH110


def _can_be_probed(path: str) -> bool:
    """Not a pipe: opening one waits for its writer."""
    return os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113


def _parts_from_config(case: Case, setup_step: Step | None, image: str, checkout: Checkout) -> dict[str, str]:
    """Stored revisions are hashes of these names and texts. A new part must be empty unless its key is used."""
    program = case.program
    return {
        "setup": setup_step.text if setup_step else "",
        "build": case.build.text if case.build else "",
        "before": case.before.text if case.before else "",
        "service": "\n".join(step.text for step in case.service_steps),
        "service's ready": (program.service.ready.pattern or "") if program.service else "",
        "container": image,
        "launcher": program.launcher or "",
        "reader": case.reader or "",
        "preload": " ".join(sorted(program.preload)),
        "workdir": program.workdir or "",
        "submodules": " ".join(clone.commit for clone in checkout[1:]),
        "workload version": str(case.workload.version) if case.workload else "",
    }


def _build_spec(case: Case, step: Step, values: Mapping[str, str], inputs: Sequence[object]) -> BuildSpec:
    key = digest([step.text, _named_by_build(case, values), *inputs])
    return BuildSpec(step=step, values=_build_values(case, values), key=key, in_place=case.builds_in_place)


def _setup_values(case: Case, step: Step | None, values: Mapping[str, str]) -> dict[str, str]:
    """`module load cuda/$version` runs once for each version."""
    if step is None:
        return {}
    case.check_step("setup", step, values)
    return {axis: value for axis, value in values.items() if step.names(axis)}


def _build_values(case: Case, values: Mapping[str, str]) -> dict[str, str]:
    """A shell exports every value, and a Makefile may read any. The node finds out which of them matter."""
    is_shell = case.build is not None and case.build.shell is not None
    return dict(values) if is_shell and not case.builds_in_place else _named_by_build(case, values)


def _named_by_build(case: Case, values: Mapping[str, str]) -> dict[str, str]:
    assert case.build is not None
    return {
        axis: value for axis, value in values.items() if case.build.names(axis) or axis.startswith(templates.ENV_PREFIX)
    }


def _conda_environment(file: Watched) -> CondaEnvironment:
    return CondaEnvironment(key=file.identity, file=file.path, prefix=str((CONDA_PREFIXES / file.identity).absolute()))


def changed_parts(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return sorted(name.removeprefix("file ") for name in old.keys() | new.keys() if old.get(name) != new.get(name))
