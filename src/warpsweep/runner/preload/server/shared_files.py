"""Finds a file or a folder from the imports that all forks would write to, where each fresh process has its own."""

from __future__ import annotations

import fcntl
import os
import tempfile
from collections.abc import Callable
from typing import Any

from .process import is_called_by_user

_MAKERS = ("mkdtemp", "mkstemp", "NamedTemporaryFile")


class SharedFiles:
    """Make it before the imports, and call `end_imports` after them."""

    def __init__(self) -> None:
        self._temporary: list[str] = []
        self._inherited = set(_open_for_writing())
        self._originals = {name: getattr(tempfile, name) for name in _MAKERS}
        vars(tempfile).update({name: self._noting(make) for name, make in self._originals.items()})

    def _noting(self, make: Callable[..., Any]) -> Callable[..., Any]:
        def noted(*arguments: Any, **options: Any) -> Any:
            made = make(*arguments, **options)
            if self._originals and is_called_by_user():
                self._temporary.append(os.fsdecode(made[1] if isinstance(made, tuple) else getattr(made, "name", made)))
            return made

        return noted

    def why_not_to_fork(self) -> str | None:
        for path in filter(os.path.exists, self._temporary):
            return f"makes a temporary {'folder' if os.path.isdir(path) else 'file'}, which all forks would share"
        for path in sorted(set(_open_for_writing()) - self._inherited):
            return f"leaves {os.path.basename(path)} open for writing, and all forks would share it"
        return None

    def end_imports(self) -> None:
        vars(tempfile).update(self._originals)
        self._originals = {}


def _open_for_writing() -> list[str]:
    """Not to append to, which comes to the same in a fork."""
    paths = {int(name): os.path.realpath(f"/proc/self/fd/{name}") for name in os.listdir("/proc/self/fd")}
    flags = {path: fcntl.fcntl(number, fcntl.F_GETFL) for number, path in paths.items() if os.path.isfile(path)}
    return [path for path, own in flags.items() if own & os.O_ACCMODE != os.O_RDONLY and not own & os.O_APPEND]
