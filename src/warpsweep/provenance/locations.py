"""Says whose a path is: the user's, the system's, or of no concern. Also spells paths so that a study can move."""

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

import warpsweep

_VARIABLE = re.compile(r"env\..*|[A-Za-z_][\w*]*")
_PREFIX = "{prefix}"
OWN_CODE = os.path.dirname(warpsweep.__file__)
# A plain CACHE_DIR is as often where a program keeps its data.
CACHE_VARIABLE = re.compile(
    r"[A-Z]\w*CACHE_?(?:DIR|PATH|HOME|ROOT|PREFIX)|TORCH_EXTENSIONS_DIR|TRITON_(?:DUMP_DIR|HOME)"
)
# Caches by their usual names. Triton names a kernel's folder by a hash in base 32, and CuPy its file by one in hex.
_UNWATCHED = re.compile(
    r"/(\.git|\.snakemake|__pycache__|\.cache(?!/pypoetry/virtualenvs/)|\.ccache|\.apptainer|\.singularity|"
    r"\.triton|\.cupy|\.nv|\.(pytest|mypy|ruff)_cache|\.hypothesis|"
    r"torchinductor_[^/]*|torch_extensions|[A-Z2-7]{52})(/|$)|\.nb[ic]$|/[0-9a-f]{32,}[^/]*\.cubin$|"
    r"/(pyvenv\.cfg|\.gitconfig|\.netrc|\.Xauthority)$|/\.(ssh|aws|gnupg|docker|kube)/"
)
# In a hub's cache, this file holds the revision that a model's or a data set's name stands for.
HUB_REVISION = re.compile(r"/(models|datasets)--[^/]+/refs/.")


class Owner(Enum):
    USER = "user"
    SYSTEM = "system"
    # Only code counts there, and what a command names.
    TEMPORARY = "temporary"
    NOBODY = "nobody"


_FIXED = {
    **dict.fromkeys(("/bin", "/sbin", "/lib", "/lib32", "/lib64", "/usr", "/etc", "/snap"), Owner.SYSTEM),
    "/usr/local": Owner.USER,
    "/usr/local/nvidia": Owner.SYSTEM,
    **dict.fromkeys(
        ("/proc", "/sys", "/dev", "/run", "/var/run", "/var/cache", "/var/log", "/var/spool"), Owner.NOBODY
    ),
    **dict.fromkeys(("/var/lib/sss", "/var/lib/dpkg", "/var/lib/rpm"), Owner.NOBODY),
    **dict.fromkeys(("/tmp", "/var/tmp", "/dev/shm"), Owner.TEMPORARY),
}


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def cache_folders(variables: Mapping[str, str], cwd: str) -> set[str]:
    named = (
        f"{value}/.triton" if name == "TRITON_HOME" else value
        for name, value in variables.items()
        if value and CACHE_VARIABLE.fullmatch(name)
    )
    return {os.path.normpath(os.path.join(cwd, os.path.expanduser(folder))) for folder in named}


class Locations:
    def __init__(self, study: str, results: str = "", config: str = "") -> None:
        self.study = os.path.realpath(study)
        self._prefix = os.path.realpath(sys.prefix)
        self._home = os.path.realpath(os.path.expanduser("~"))
        # A study is often a folder of the repository that it measures, and is cloned with it.
        roots = (folder for folder in (Path(self.study), *Path(self.study).parents[:-1]) if str(folder) != self._home)
        self._project = next((str(folder) for folder in roots if os.path.exists(folder / ".git")), self.study)
        self._owners = _FIXED | {os.path.realpath(tempfile.gettempdir()): Owner.TEMPORARY}
        self._owners |= dict.fromkeys((self._project, self.study), Owner.USER)
        self.owner = lru_cache(maxsize=2**15)(self._owner)
        self.canonical = lru_cache(maxsize=2**15)(self._canonical)
        self.stored = lru_cache(maxsize=2**15)(self._stored)
        self.exclude(os.path.join(self.study, path) for path in (results, config, OWN_CODE) if path)

    def exclude(self, paths: Iterable[str], owner: Owner = Owner.NOBODY) -> None:
        """The first owner of a folder stays."""
        for path in paths:
            canonical = self.canonical(os.path.normpath(path))
            # A cache may be put straight into a folder that holds much else.
            if canonical not in self._owners and not (is_within(self.study, canonical) or canonical == self._home):
                self._owners |= {
                    name: owner for name in (canonical, os.path.realpath(path)) if name not in self._owners
                }
                self.owner.cache_clear()

    def _canonical(self, path: str) -> str:
        """The study and the Python environment under one name each, whichever link has led there."""
        parent, name = os.path.split(path)
        if not name:
            return "/"
        joined = os.path.join(self.canonical(parent), name)
        if not os.path.islink(joined):
            return joined
        real = os.path.realpath(joined)
        return real if is_within(self.study, real) or is_within(self._prefix, real) else joined

    def _owner(self, path: str) -> Owner:
        """The deepest folder with an owner decides, so a study may lie in /tmp or in a cache."""
        folder = path = self.canonical(path)
        while folder != "/" and folder not in self._owners:
            folder = os.path.dirname(folder)
        if HUB_REVISION.search(path):
            return Owner.USER
        if _UNWATCHED.search(path.removeprefix(folder.rstrip("/"))):
            return Owner.NOBODY
        return self._owners.get(folder, Owner.USER)

    def is_in_project(self, path: str) -> bool:
        return is_within(self.canonical(path), self._project)

    def _stored(self, path: str) -> str:
        slash, path = "/" * path.endswith("/"), self.canonical(path.rstrip("/") or "/")
        is_environment = self._prefix not in ("/usr", "/usr/local") and not is_within(self.study, self._prefix)
        if is_environment and is_within(path, self._prefix):
            return _PREFIX + path.removeprefix(self._prefix) + slash
        return (os.path.relpath(path, self.study) if is_within(path, self._project) else path) + slash

    def local(self, stored: str) -> str:
        if stored.startswith(_PREFIX):
            return os.path.normpath(self._prefix + stored.removeprefix(_PREFIX))
        return os.path.normpath(os.path.join(self.study, stored))

    def portable(self, value: str) -> str:
        """A variable's value, with each folder in it spelled as in a manifest, and named once."""
        if "/" not in value:
            return value
        parts = (
            self.stored(os.path.normpath("/" + part.lstrip("/"))) if part[0] == "/" else part
            for part in value.split(":")
            if part
        )
        return ":".join(dict.fromkeys(parts))


class Ignored:
    """The config's `ignore`. An entry is a path, a folder, a pattern, or a variable's name, with or without `env.`."""

    def __init__(self, entries: Sequence[str], locations: Locations) -> None:
        self._locations = locations
        self._variables = [entry.removeprefix("env.") for entry in entries if _VARIABLE.fullmatch(entry)]
        self._paths = [
            locations.canonical(os.path.normpath(os.path.join(locations.study, os.path.expanduser(entry))))
            for entry in entries
            if not entry.startswith("env.")
        ]

    def has_path(self, stored: str) -> bool:
        if not self._paths:
            return False
        path = self._locations.local(stored)
        return any(
            is_within(path, entry) or fnmatchcase(path, entry) or fnmatchcase(path, f"{entry}/*")
            for entry in self._paths
        )

    def has_variable(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self._variables)
