"""What a build has used and left, and whether it can serve a point."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache

from warpsweep.model.job import JobSpec
from warpsweep.model.manifest import Manifest
from warpsweep.model.stored import Stored
from warpsweep.provenance import files, programs, variables
from warpsweep.provenance.file_use import FileUse
from warpsweep.provenance.locations import Locations, Owner
from warpsweep.provenance.sorting import Subject
from warpsweep.provenance.tracking import Tracker
from warpsweep.provenance.variables import is_storable
from warpsweep.provenance.watching.listener import stamp_of
from warpsweep.store.files import digest
from warpsweep.store.identity import size_and_time

_FOR_BUILDS = re.compile("|".join(variables.FOR_BUILDS))
_MAKEFILE = re.compile(r"(?i)makefile[^/]*$|\.mk$")
_GPU_DEVICES = ("/dev/nvidia", "/dev/kfd", "/dev/dxg")
_LONG_AGO_NS = 10**9


class BuildRecord(Stored):
    """Paths are spelled as in a manifest."""

    invocation: str
    # The hash of each axis's value.
    values: dict[str, str]
    manifests: list[Manifest]
    # The hash of what only the node knows: the variables and the programs on PATH, after `setup`.
    on_node: str
    # None where not all that it read was seen.
    own_files: list[str] | None
    read: list[str]
    executed: list[str]
    checked: list[str]
    # What it has written outside its own folder, with the size and time of each.
    products: dict[str, str]
    job: str = ""
    # All that it has opened for writing outside its own folder and caches, kept or not. None where that was not seen.
    opened_to_write: list[str] | None = None


class Build:
    """A build that a point wants, with its axes' values."""

    def __init__(self, tracker: Tracker, subject: Subject, values: Mapping[str, str]) -> None:
        self._tracker = tracker
        self._locations = tracker.locations
        self._subject = subject
        self._values = {axis: digest([value]) for axis, value in values.items()}

    def fits(self, record: BuildRecord) -> bool:
        """Whether the point differs from the record's only in axes that the build cannot have seen."""
        axes = {axis for axis in {*self._values, *record.values} if self._values.get(axis) != record.values.get(axis)}
        return not any(self._may_see(record, axis) for axis in axes)

    def values_seen_by(self, record: BuildRecord) -> frozenset[tuple[str, str]]:
        """Builds that read the record's files, and agree in these, are the same."""
        return frozenset(item for item in self._values.items() if self._may_see(record, item[0]))

    def _may_see(self, record: BuildRecord, axis: str) -> bool:
        # Tools read upper-case variables, such as CFLAGS, that no file of the user's names.
        if record.own_files is None or axis.isupper() or _has_word(self._subject.text, axis):
            return True
        return any(_file_names(path, stamp_of(path), axis) for path in map(self._locations.local, record.own_files))

    def changes_since(self, record: BuildRecord) -> list[str]:
        changes = self._tracker.changes(record.manifests, self._subject.ignored, on_disk_only=False)
        return changes + ["the node's environment"] * (record.on_node != self._on_node(record.executed))

    def _on_node(self, executed: Iterable[str]) -> str:
        command, ignored = self._subject.commands[0], self._subject.ignored
        names = (name for name in filter(_FOR_BUILDS.fullmatch, command.variables) if not ignored.has_variable(name))
        found = (programs.find(os.path.basename(path), command.search_path) for path in executed)
        given = {name: self._locations.portable(command.variables[name]) for name in names if variables.counts(name)}
        return digest([given, sorted({self._locations.stored(os.path.realpath(path)) for path in found if path})])

    def out_of_date(self, earlier: BuildRecord, *, is_forced: bool) -> list[str]:
        """The products of an earlier build in the same place that `make` would wrongly keep."""
        local = self._locations.local
        now = {stored: status for stored in earlier.products if (status := files.status_of(local(stored)))}
        built_at = max((status.st_mtime_ns for status in now.values()), default=0)

        def make_notices(change: str) -> bool:
            status = files.status_of(local(change)) if change in earlier.checked else None
            return status is not None and status.st_mtime_ns > built_at and not _MAKEFILE.search(change)

        if is_forced or earlier.values != self._values or not all(map(make_notices, self.changes_since(earlier))):
            return [path for path in map(local, {*now, *earlier.checked}) if self._is_a_product(path, earlier)]
        replaced = (
            local(stored) for stored, status in now.items() if size_and_time(status) != earlier.products[stored]
        )
        return list(filter(files.is_compiled, replaced))

    def _is_a_product(self, path: str, earlier: BuildRecord) -> bool:
        is_ours = self._locations.stored(path) in earlier.products or self._locations.is_in_project(path)
        return is_ours and files.is_compiled(path) and not self._locations.stored(path).startswith("{")

    def record(self, seen: FileUse, job: JobSpec, earlier: BuildRecord | None) -> BuildRecord:
        """`earlier` is the last build in the same place. What `make` has not made again keeps its sources."""
        locations = self._locations
        products = {path for path in seen.written if is_storable(path) and locations.owner(path) is not Owner.NOBODY}
        if earlier and (kept := set(filter(os.path.isfile, map(locations.local, earlier.products))) - products):
            left = {locations.local(stored): identity for stored, identity in earlier.products.items()}
            products |= {path for path in kept if files.is_compiled(path) or files.matches(path, left[path])}
            seen.read.update(filter(os.path.isfile, map(locations.local, earlier.read)))
            seen.executed.update(filter(os.path.isfile, map(locations.local, earlier.executed)))
        seen.read -= products
        seen.executed -= products
        executed = _stored(seen.executed, locations)
        own_files = _stored(self._tracker.recorder.own_files(seen, self._subject), locations)
        return BuildRecord(
            invocation=job.invocation,
            job=job.id,
            opened_to_write=None if seen.unwatched else _shared(seen.opened_to_write, locations),
            values=self._values,
            manifests=self._tracker.recorder.record(seen, self._subject),
            on_node=self._on_node(executed),
            own_files=None if seen.unwatched else own_files,
            read=_stored(seen.read, locations),
            executed=executed,
            checked=_stored(seen.checked, locations),
            products={
                locations.stored(path): size_and_time(status) for path in products if (status := files.status_of(path))
            },
        )


def are_independent(records: Sequence[BuildRecord], locations: Locations) -> bool:
    """Whether such builds can run side by side: they use no GPU, and write only temporary files, each its own."""
    if any(record.opened_to_write is None for record in records):
        return False
    paths = [path for record in records for path in record.opened_to_write or ()]
    return len(set(paths)) == len(paths) and all(locations.owner(path) is Owner.TEMPORARY for path in paths)


@contextmanager
def made_to_look_old(paths: Iterable[str]) -> Iterator[None]:
    """So `make` builds them again. One that it leaves alone gets its time back."""
    owned = {path: status for path in paths if (status := files.status_of(path)) and status.st_uid == os.geteuid()}
    try:
        for path, status in owned.items():
            os.utime(path, ns=(status.st_atime_ns, _LONG_AGO_NS))
        yield
    finally:
        for path, status in owned.items():
            if (now := files.status_of(path)) and now.st_mtime_ns == _LONG_AGO_NS:
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def _stored(paths: Iterable[str], locations: Locations) -> list[str]:
    return sorted(
        locations.stored(path) for path in paths if locations.owner(path) is not Owner.NOBODY and is_storable(path)
    )


def _shared(paths: Iterable[str], locations: Locations) -> list[str] | None:
    shared = [path for path in paths if locations.owner(path) is not Owner.NOBODY or path.startswith(_GPU_DEVICES)]
    return sorted(shared) if all(map(is_storable, shared)) else None


def _has_word(text: str, word: str) -> bool:
    return re.search(rf"(?<![\w\\%]){re.escape(word)}(?!\w)", text) is not None


@lru_cache(maxsize=2**14)
def _file_names(path: str, _stamp: object, axis: str) -> bool:
    status = files.status_of(path)
    is_too_large = status is not None and status.st_size > files.LARGEST_SCANNED and files.is_code(path)
    return is_too_large or _has_word(files.text_of(path), axis)
