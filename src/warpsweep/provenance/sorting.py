"""Sorts the files that were read by how they are recorded: code, data, packages, the system's, or not at all."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from warpsweep.model.job import Watched
from warpsweep.provenance import files, packages
from warpsweep.provenance.changes import Outputs
from warpsweep.provenance.file_use import Command, FileUse
from warpsweep.provenance.locations import Ignored, Locations, Owner
from warpsweep.provenance.mounts import Node
from warpsweep.provenance.variables import is_storable
from warpsweep.store.identity import expand


@dataclass(frozen=True)
class Subject:
    """What was observed: a point's steps, or a build."""

    commands: Sequence[Command]
    ignored: Ignored
    # Variables that get their value from the config.
    overridden: Collection[str] = ()
    # What the config declares. It is part of the revision, apart from what lies behind linked folders.
    declared: Sequence[Watched] = ()
    # What the point's build has written. The build's own manifests stand for it.
    built: Collection[str] = ()
    # It is not watched, but the variables that it names count.
    setup: str = ""
    is_build: bool = False

    @property
    def text(self) -> str:
        return "\n".join(word for command in self.commands for word in command.argv)


@dataclass
class Inputs:
    code: list[str] = field(default_factory=list)
    data: list[str] = field(default_factory=list)
    packages: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    recorded: dict[str, str] = field(default_factory=dict)


class Sorter:
    """Points of a sweep mostly read the same files, so what does not change in a job is worked out once."""

    def __init__(self, locations: Locations, outputs: Outputs, node: Node) -> None:
        self._locations = locations
        self._outputs = outputs
        self._node = node
        self._package_of = lru_cache(maxsize=2**14)(packages.package_of)
        self._is_part_of_python = lru_cache(maxsize=2**14)(packages.is_part_of_python)
        self._declared_files = lru_cache(maxsize=8)(_files_by_time)
        self._followed = lru_cache(maxsize=2**14)(self._follow)
        self._described = lru_cache(maxsize=4096)(self._describe)

    def is_input(self, path: str, subject: Subject) -> bool:
        if self._locations.owner(path) is Owner.NOBODY or not is_storable(path):
            return False
        stored = self._locations.stored(path)
        return not (stored in self._outputs or stored in subject.built or subject.ignored.has_path(stored))

    def sort(self, seen: FileUse, subject: Subject) -> Inputs:
        used, text = Inputs(), subject.text
        declared = self._declared_files(tuple(file.path for file in subject.declared if not file.by_content))
        for path in sorted(set(map(self._followed, seen.read | seen.executed | _interpreters(seen.executed)))):
            owner = self._locations.owner(path)
            if owner is Owner.NOBODY or self._is_part_of_python(path):
                continue
            if found := self._package_of(path):
                self._add_package(used, path, *found)
            elif owner is Owner.SYSTEM or self._node.alone_has(path):
                used.recorded |= self._described(path) if self.is_input(path, subject) else {}
            elif not self.is_input(path, subject) or (declared and os.path.realpath(path) in declared):
                continue
            elif path in seen.executed or files.is_code(path):
                used.code.append(path)
            elif owner is Owner.USER or path in text:
                used.data.append(path)
        return used

    def _follow(self, path: str) -> str:
        """A link in a build's or a run's folder may lead to a file of the user's."""
        return os.path.realpath(path) if self._locations.owner(path) is Owner.NOBODY else path

    def _add_package(self, used: Inputs, path: str, site: packages.SiteFolder, package: str) -> None:
        stored = self._locations.stored(site.path)
        if package in used.packages.get(stored, ()) or package == "warpsweep" or site.is_editable(package):
            return
        if self._locations.owner(path) is Owner.SYSTEM or self._node.alone_has(site.path):
            used.recorded[f"package {package}"] = site.version(package) or ""
        else:
            used.packages[stored][package] = site.version(package) or ""

    def _describe(self, path: str) -> dict[str, str]:
        """A package manager gives a file the same time on every node."""
        owner, status = self._locations.owner(path), files.status_of(path)
        if status is None or not (owner is Owner.USER or files.is_code(path)):
            return {}
        name, target = os.path.basename(path), os.path.basename(os.path.realpath(path))
        if owner is Owner.SYSTEM and files.is_source_by_name(path):
            return {}  # The system's headers go with its compiler.
        when = time.strftime("%Y-%m-%d" if owner is Owner.SYSTEM else "%Y-%m-%d %H:%M:%S", time.gmtime(status.st_mtime))
        return {
            name if owner is Owner.SYSTEM else path: f"{target}, " * (target != name)
            + f"{status.st_size:,} bytes of {when}"
        }


def _interpreters(executed: Iterable[str]) -> set[str]:
    """The kernel opens the program on a script's first line, so no system call shows it."""
    lines = (re.match(rb"#!\s*(/\S+)", files.start_of(path)) for path in executed)
    return {os.path.normpath(os.fsdecode(line[1])) for line in lines if line}


def _files_by_time(entries: tuple[str, ...]) -> frozenset[str]:
    return frozenset(os.path.realpath(path) for entry in entries for path in expand(entry))
