"""Says what has changed since a manifest was recorded."""

import os
import re
from collections.abc import Callable, Iterable, Iterator

from warpsweep.model.manifest import Manifest, Origin
from warpsweep.provenance import files, listings, programs, variables
from warpsweep.provenance.locations import Ignored, Locations, Owner
from warpsweep.provenance.mounts import is_foreign
from warpsweep.provenance.packages import site_folder
from warpsweep.provenance.variables import is_storable
from warpsweep.store.identity import identify_linked


class Outputs:
    """The files that runs have written, by their names in manifests."""

    def __init__(self, manifests: Iterable[Manifest] = ()) -> None:
        self._written: set[str] = set()
        self._created: set[str] = set()
        self._steady: set[str] = set()
        for manifest in manifests:
            self.add(manifest)

    def add(self, manifest: Manifest) -> None:
        self._written.update(manifest.written)
        self._created.update(manifest.created)
        self._steady.update(manifest.files.keys() - set(manifest.created))

    def __contains__(self, stored: str) -> bool:
        folders = (stored[: slash.end()] for slash in re.finditer("/", stored))
        return stored in self._written or not self._written.isdisjoint(folders)

    def was_created(self, stored: str) -> bool:
        return stored in self._created

    def always_changes(self, stored: str) -> bool:
        """Whether it has changed during an earlier run, and no run has left it alone."""
        return stored in self._created and stored not in self._steady


class Checker:
    """`outputs` is called only once a file has changed, since it may have to read every manifest."""

    def __init__(self, origin: Origin, locations: Locations, outputs: Callable[[], Outputs]) -> None:
        self._origin = origin
        self._locations = locations
        self._outputs = outputs

    def changes(self, manifest: Manifest, ignored: Ignored) -> list[str]:
        """Such as "lib.py", "package torch" or "variable OMP_NUM_THREADS"."""
        return [
            *self.changes_on_disk(manifest, ignored),
            *self._programs(manifest, ignored),
            *self._variables(manifest, ignored),
        ]

    def changes_on_disk(self, manifest: Manifest, ignored: Ignored) -> list[str]:
        """Only those that can happen while a job runs, and are quick to find."""
        checks = (self._files, self._added, self._linked, self._packages)
        return [change for check in checks for change in check(manifest, ignored)]

    def _is_exempt(self, stored: str, manifest: Manifest, ignored: Ignored) -> bool:
        locations = self._locations
        return ignored.has_path(stored) or is_foreign(locations.local(stored), manifest.mounts, locations.study)

    def _files(self, manifest: Manifest, ignored: Ignored) -> Iterator[str]:
        for stored, identity in manifest.files.items():
            path = self._locations.local(stored)
            if files.matches(path, identity) or self._is_exempt(stored, manifest, ignored):
                continue
            outputs = self._outputs()
            if stored not in outputs and not (outputs.was_created(stored) and not os.path.exists(path)):
                yield self._readable(stored)

    def _added(self, manifest: Manifest, ignored: Ignored) -> Iterator[str]:
        local = self._locations.local
        for folder, suffixes in manifest.listed.items():
            paths = (path for suffix in suffixes for path in listings.data_in(local(folder), suffix))
            yield from self._new_inputs(paths, manifest, ignored)
        for folder, wildcards in manifest.matched.items():
            for wildcard, known in wildcards.items():
                yield from self._new_inputs(listings.added_since(local(folder), wildcard, known), manifest, ignored)

    def _new_inputs(self, paths: Iterable[str], manifest: Manifest, ignored: Ignored) -> Iterator[str]:
        locations = self._locations
        now = (locations.stored(path) for path in paths if locations.owner(path) is not Owner.NOBODY)
        added = sorted(stored for stored in now if stored not in manifest.files and is_storable(stored))
        # Only watched runs name their outputs, so one known output speaks for the others.
        if added and not any(stored in self._outputs() for stored in added):
            yield from (self._readable(one) for one in added if not self._is_exempt(one, manifest, ignored))

    def _linked(self, manifest: Manifest, ignored: Ignored) -> Iterator[str]:
        for stored, identity in manifest.linked.items():
            now = identify_linked(self._locations.local(stored), by_content=identity.startswith("content"))
            if now != identity and not self._is_exempt(stored, manifest, ignored):
                yield f"a linked folder in {self._readable(stored)}"

    def _programs(self, manifest: Manifest, ignored: Ignored) -> Iterator[str]:
        for name, then in manifest.programs.items():
            now = programs.resolve(name, self._origin.path, manifest.mounts, self._locations)
            if now == then or any(path and self._is_exempt(path, manifest, ignored) for path in (then, now)):
                continue
            if not (now and now in self._outputs()) and not self._are_one_folder(then, now):
                yield f"{name} on PATH" + (f" (now {self._readable(now)})" if now else "")

    def _are_one_folder(self, *stored: str) -> bool:
        """A link to the program itself would not do: that is all that a virtual environment's Python is."""
        return all(stored) and len({os.path.realpath(os.path.dirname(self._locations.local(p))) for p in stored}) == 1

    def _packages(self, manifest: Manifest, ignored: Ignored) -> Iterator[str]:
        for stored, versions in manifest.packages.items():
            site = site_folder(self._locations.local(stored))
            for package, then in versions.items():
                now = site.version(package)
                if now != then and not self._is_exempt(f"{stored}/{package}", manifest, ignored):
                    yield f"package {package} ({then}, now {now or 'not installed'})"

    def _variables(self, manifest: Manifest, ignored: Ignored) -> Iterator[str]:
        now, names = self._origin.variables, set(manifest.variables)
        if manifest.variable_patterns:
            names.update(filter(re.compile("|".join(manifest.variable_patterns)).fullmatch, now))
        for name in sorted(name for name in names if now.get(name) != manifest.variables.get(name)):
            if name not in manifest.overridden and variables.counts(name) and not ignored.has_variable(name):
                yield f"variable {name}"

    def _readable(self, stored: str) -> str:
        return self._locations.local(stored) if stored.startswith("{") else stored
