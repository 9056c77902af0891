"""A step's command, and what was seen while it ran."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Command:
    """`argv` is the user's own, without a launcher or a container around it."""

    argv: Sequence[str]
    variables: Mapping[str, str]
    cwd: str
    in_container: bool = False

    @property
    def search_path(self) -> list[str]:
        folders = self.variables.get("PATH", os.defpath).split(os.pathsep)
        return [os.path.normpath(os.path.join(self.cwd, folder)) for folder in folders]


@dataclass
class FileUse:
    """All paths are absolute."""

    read: set[str] = field(default_factory=set)
    executed: set[str] = field(default_factory=set)
    # Those among `read` that a build tool has asked the time of.
    checked: set[str] = field(default_factory=set)
    absent: set[str] = field(default_factory=set)
    # Folders whose names were read.
    listed: set[str] = field(default_factory=set)
    written: set[str] = field(default_factory=set)
    # Whether or not they have changed, or still exist.
    opened_to_write: set[str] = field(default_factory=set)
    # Code that something else changed during the step.
    edited: set[str] = field(default_factory=set)
    # Other inputs that changed during the step. The next run shows whether the program writes them.
    undecided: set[str] = field(default_factory=set)
    # Sentences on what may be missing.
    unwatched: set[str] = field(default_factory=set)

    def add(self, other: "FileUse") -> None:
        for name, paths in vars(other).items():
            getattr(self, name).update(paths)
