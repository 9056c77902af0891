"""Finds workloads and readers by their entry points. Each is imported only when its name is used."""

import hashlib
import importlib.util
import os
import sys
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Generic, TextIO, TypeVar

from warpsweep.errors import InputError, suggest
from warpsweep.model.measurement import is_reserved_metric
from warpsweep.sdk import Workload
from warpsweep.sdk.reader import Reader, Reading
from warpsweep.text import legible
from warpsweep.workflow import BUNDLED

_Kind = TypeVar("_Kind")
_OWN_PACKAGE = "warpsweep"


class PluginError(InputError, ValueError):
    """A name that is unknown or registered twice, or whose plug-in is broken."""


@dataclass(frozen=True)
class Code:
    """The files of another package's plug-in."""

    path: Path
    # Of the content and the relative names, so that an install in another place has the same one.
    hash: str


@dataclass(frozen=True)
class Plugin(Generic[_Kind]):
    name: str
    module: str
    value: _Kind

    @property
    def is_built_in(self) -> bool:
        return self.module.partition(".")[0] == _OWN_PACKAGE

    @cached_property
    def code(self) -> Code | None:
        """None for a built-in one, so that an upgrade of warpsweep keeps results."""
        return None if self.is_built_in else _code_of(self.module)


class Registry(Generic[_Kind]):
    def __init__(self, noun: str, check: Callable[[object, str], _Kind]) -> None:
        self._noun, self._check = noun, check
        self._loaded: dict[str, Plugin[_Kind]] = {}

    @cached_property
    def _entry_points(self) -> dict[str, list[metadata.EntryPoint]]:
        by_name: dict[str, list[metadata.EntryPoint]] = {}
        for entry_point in _entry_points(f"warpsweep.{self._noun}s"):
            by_name.setdefault(entry_point.name.lower(), []).append(entry_point)
        return by_name

    def names(self) -> list[str]:
        return sorted(self._entry_points)

    def get(self, name: str) -> Plugin[_Kind]:
        if name not in self._loaded:
            self._loaded[name] = self._load(name)
        return self._loaded[name]

    def usable(self) -> Iterator[Plugin[_Kind]]:
        """Leaves out the broken ones, which say what is wrong where their names are used."""
        for name in self.names():
            with suppress(PluginError):
                yield self.get(name)

    def _load(self, name: str) -> Plugin[_Kind]:
        if name not in self._entry_points:
            raise PluginError(
                f"there is no {self._noun} '{name}'. {suggest(name, self.names())} "
                f"If another package adds it, install that package in {sys.prefix}."
            )
        entry_point, *others = self._entry_points[name]
        if others:
            packages = " and ".join(sorted(map(_package_of, self._entry_points[name])))
            raise PluginError(f"the {self._noun} '{name}' is registered by {packages}. Uninstall or rename one.")
        try:
            return Plugin(name, entry_point.module, self._check(entry_point.load(), entry_point.module))
        except (Exception, SystemExit) as error:
            source = f"{entry_point.value}, of the package {_package_of(entry_point)}"
            raise PluginError(f"the {self._noun} '{name}' ({source}) cannot be loaded. {_describe(error)}") from error


def _entry_points(group: str) -> list[metadata.EntryPoint]:
    installed = metadata.entry_points(group=group)
    project = BUNDLED / "pyproject.toml"
    if not project.exists():
        return list(installed)
    # A checkout may not be installed at all, or was installed before the last `git pull`.
    own = tomllib.loads(project.read_text("utf-8"))["project"]["entry-points"][group]
    others = [entry_point for entry_point in installed if _package_of(entry_point) != _OWN_PACKAGE]
    return [metadata.EntryPoint(name, value, group) for name, value in own.items()] + others


def _package_of(entry_point: metadata.EntryPoint) -> str:
    return entry_point.dist.name if entry_point.dist else _OWN_PACKAGE


def _describe(error: BaseException) -> str:
    return legible(f"{type(error).__name__}: {error}")


@cache
def _code_of(module: str) -> Code:
    """Its top package. In a namespace package, which others share, that is the first level with files of its own."""
    parts = module.split(".")
    specs = (importlib.util.find_spec(".".join(parts[:depth])) for depth in range(1, len(parts) + 1))
    spec = next(spec for spec in specs if spec and spec.origin)
    root = Path(spec.origin or "").parent
    path = root if spec.submodule_search_locations else Path(spec.origin or "")
    joined = hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        name = file.relative_to(root)
        if file.is_file() and not any(part == "__pycache__" or part.startswith(".") for part in name.parts):
            with file.open("rb") as content:
                joined.update(os.fsencode(name) + b"\0" + hashlib.file_digest(content, "sha256").digest())
    return Code(path, joined.hexdigest()[:16])


def _check_labels(labels: object) -> None:
    texts = [*labels, *labels.values()] if isinstance(labels, Mapping) else [None]
    if not all(isinstance(text, str) and text.strip() for text in texts):
        raise TypeError("`labels` must map names to texts.")


def _as_workload(value: object, module: str) -> Workload:
    if not isinstance(value, Workload):
        raise TypeError("the entry point must name a warpsweep.sdk.Workload.")
    if not is_dataclass(value.params):
        raise TypeError("its `params` must be a dataclass.")
    if any(isinstance(field.type, str) for field in fields(value.params)):
        raise TypeError("its parameters need real types. Drop `from __future__ import annotations` from their file.")
    _check_labels(value.labels)
    value.params()  # Each parameter needs a default.
    spec = importlib.util.find_spec(module)
    if spec and spec.submodule_search_locations and not importlib.util.find_spec(f"{module}.__main__"):
        raise TypeError(f"a run is `python -m {module}`, which needs a __main__.py.")
    return value


def _as_reader(value: object, _module: str) -> Reader:
    if isinstance(value, Reader):
        if isinstance(value.marks, str) or isinstance(value.files, str):
            raise TypeError("`marks` and `files` must be lists of texts.")
        _check_labels(value.labels)
        return value
    if not callable(value):
        raise TypeError("the entry point must name a warpsweep.sdk.reader.Reader, or a function.")
    return Reader(value)


WORKLOADS = Registry("workload", _as_workload)
READERS = Registry("reader", _as_reader)


def read_with(reader: Plugin[Reader], text: TextIO) -> Reading:
    """A fault in another package's reader fails the one reading, and not the job."""
    try:
        return replace(_checked(reader.value.read(text)), kind=reader.name)
    except Exception as error:
        if reader.is_built_in:
            raise
        return Reading("failed", f"The reader {reader.name} failed. {_describe(error)}", kind=reader.name)


def _checked(reading: object) -> Reading:
    if not isinstance(reading, Reading) or reading.status not in ("ok", "invalid", "failed"):
        raise TypeError("it must return a Reading whose status is ok, invalid or failed.")
    if (reading.status == "ok") != bool(reading.measurements):
        raise ValueError("a reading has measurements if it is ok, and only then.")
    seen = set()
    for measurement in reading.measurements:
        if is_reserved_metric(measurement.metric):
            raise ValueError(f"the name {measurement.metric} is reserved.")
        if measurement.key in seen:
            raise ValueError(f"it gave {measurement.metric} twice.")
        seen.add(measurement.key)
    return reading
