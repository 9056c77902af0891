"""Records the files that a step has used, as manifests."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from warpsweep.masking import is_secret_name
from warpsweep.model.manifest import Manifest, Origin
from warpsweep.provenance import files, programs, variables
from warpsweep.provenance.changes import Outputs
from warpsweep.provenance.file_use import Command, FileUse
from warpsweep.provenance.listings import Listings, Matched, Script, scripts_among
from warpsweep.provenance.locations import CACHE_VARIABLE, HUB_REVISION, Locations, Owner, cache_folders
from warpsweep.provenance.mounts import NODE_ONLY, SHARED, Node
from warpsweep.provenance.sorting import Inputs, Sorter, Subject
from warpsweep.provenance.variables import is_storable
from warpsweep.provenance.watching.listener import stamp_of
from warpsweep.store.identity import LARGEST_HASHED, identify_linked

# Beyond this, a run's data files go by size and time.
_MOST_HASHED_BYTES = 256 * 2**20
# Each is looked at before and after every run.
MOST_DATA_FILES = 2000
_MANY_OUTPUTS = 100
_LARGEST_FILE_OF_SECRETS = 2**14
_PYTHON = re.compile(r"/(python|pypy)[\d.t]*$|\.py$")
_SETTINGS = (".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf")
_INSTALLED = ("/usr/", "/opt/", "{")
_Fields = Mapping[str, object]


class Recorder:
    def __init__(self, origin: Origin, locations: Locations, outputs: Outputs, node: Node) -> None:
        self._origin = origin
        self._locations = locations
        self._outputs = outputs
        self._node = node
        self._sorter = Sorter(locations, outputs, node)
        self._path_mounts = node.mounts_of(origin.path)
        self._watched_names = lru_cache(maxsize=8)(self._names_that_match)

    def record(self, seen: FileUse, subject: Subject) -> list[Manifest]:
        """Up to three: for what is installed, for the user's code, and for the data, which differs most by point."""
        self.note_caches(subject.commands)
        written = () if subject.is_build else self._outputs_among(seen.written)
        self._outputs.add(Manifest(written=written))
        used = self._sorter.sort(seen, subject)
        scanned = [_variables_and_caches(path, stamp_of(path)) for path in self._own_texts(used.code, used.data)]
        if caches := {folder for _, found in scanned for folder in found}:
            self._locations.exclude(os.path.join(subject.commands[-1].cwd, folder) for folder in caches)
            used = self._sorter.sort(seen, subject)
        unwatched = set(seen.unwatched)
        if len(used.data) > MOST_DATA_FILES:
            used.data = sorted(_rarest_first(used.data)[:MOST_DATA_FILES])
            unwatched.add(f"Only {MOST_DATA_FILES:,} of the data files are watched. List their folder under 'files'.")
        if not all(map(is_storable, seen.read)):
            unwatched.add("A file is not watched, since its name holds a secret or is not UTF-8.")
        named = variables.named_in(f"{subject.text}\n{subject.setup}").union(*(names for names, _ in scanned))
        of_code, of_data = self._listings(seen, subject, used)
        manifests = [
            Manifest(
                packages=used.packages,
                recorded=used.recorded | self._set_on_the_node(subject),
                mounts=self._node.mounts_of(map(self._locations.local, used.packages)),
                unwatched=tuple(sorted(unwatched)),
            ),
            self._of_code(seen, subject, used.code, named).model_copy(update=of_code),
            self._of_data(seen, subject, used.data, written).model_copy(update=of_data),
        ]
        for manifest in manifests:
            self._outputs.add(manifest)
        return [manifest for manifest in manifests if any(vars(manifest).values())]

    def note_caches(self, commands: Iterable[Command]) -> None:
        for command in commands:
            given = {**command.variables, **variables.assigned_in(" ".join(command.argv))}
            self._locations.exclude(cache_folders(given, command.cwd))
            if given.get("TMPDIR"):
                self._locations.exclude([os.path.join(command.cwd, given["TMPDIR"])], Owner.TEMPORARY)

    def own_files(self, seen: FileUse, subject: Subject) -> list[str]:
        """Those that were read and are not part of a toolchain or of other installed software."""
        used = self._sorter.sort(seen, subject)
        return [path for path in used.code + used.data if self._is_own(path)]

    def _is_own(self, path: str) -> bool:
        locations, real = self._locations, os.path.realpath(path)
        is_installed = locations.stored(path).startswith(_INSTALLED) or _is_in_a_prefix(
            os.path.dirname(real), locations.study
        )
        return locations.owner(real) is not Owner.SYSTEM and not is_installed

    def _own_texts(self, code: list[str], data: list[str]) -> list[str]:
        return list(filter(self._is_own, code + [path for path in data if path.endswith(_SETTINGS)]))

    def _names_that_match(self, patterns: tuple[str, ...]) -> set[str]:
        return set(filter(re.compile("|".join(patterns)).fullmatch, self._origin.variables))

    def _of_code(self, seen: FileUse, subject: Subject, paths: list[str], named: set[str]) -> Manifest:
        patterns: tuple[str, ...] = variables.FOR_BUILDS if subject.is_build else variables.FOR_ANY_PROGRAM
        patterns += variables.FOR_PYTHON if any(map(_PYTHON.search, seen.executed | set(paths))) else ()
        names = {*self._watched_names(patterns), *filter(variables.counts, named)}.difference(subject.overridden)
        found, shadows = self._programs(seen, subject)
        return Manifest(
            files=self._identities(paths, seen, by_content=True) | shadows,
            programs=found,
            variables={
                name: self._origin.variables.get(name)
                for name in sorted(names)
                if not subject.ignored.has_variable(name)
            },
            variable_patterns=patterns,
            overridden=tuple(sorted(filter(variables.is_known, subject.overridden))),
            created=self._removable(paths, seen),
            mounts=self._node.mounts_of(paths) | (self._path_mounts if found else {}),
        )

    def _of_data(self, seen: FileUse, subject: Subject, paths: list[str], written: tuple[str, ...]) -> Manifest:
        locations = self._locations
        sizes = (status.st_size for status in map(files.status_of, paths) if status)
        by_content = sum(size for size in sizes if size <= LARGEST_HASHED) <= _MOST_HASHED_BYTES
        # Libraries look for many files that never exist, so only those that the user may well add are kept.
        absent = [
            stored
            for path in sorted(seen.absent)
            if locations.is_in_project(path) and not (stored := locations.stored(path)).startswith("{")
            if os.path.isdir(os.path.dirname(path)) and self._sorter.is_input(path, subject)
        ]
        folders = (file for file in subject.declared if not os.path.isfile(file.path))
        return Manifest(
            files=dict.fromkeys(absent[:MOST_DATA_FILES], files.ABSENT)
            | self._identities(paths, seen, by_content=by_content),
            linked={
                locations.stored(os.path.abspath(file.path)): identify_linked(file.path, by_content=file.by_content)
                for file in folders
            },
            written=written,
            created=self._removable(paths, seen),
            mounts=self._node.mounts_of(paths),
        )

    def _listings(self, seen: FileUse, subject: Subject, used: Inputs) -> tuple[_Fields, _Fields]:
        """What the manifests of the code and of the data say about the folders that were listed."""
        if not seen.listed:
            return {}, {}
        own = set(filter(self._is_own, used.code + (used.data if subject.is_build else [])))
        folders = {self._locations.study, *(command.cwd for command in subject.commands)}
        listings = Listings(seen, [Script(subject.text), *scripts_among(own)], folders)
        of_code = {"matched": self._stored_matches(listings.of_sources(own))}
        if subject.is_build:
            return of_code, {}
        read_whole = listings.suffixes_read_whole(used.data, subject.text)
        return of_code, {
            "listed": {self._stored_for_planning(folder): suffixes for folder, suffixes in read_whole.items()},
            "matched": self._stored_matches(listings.of_data_subfolders(used.data, read_whole)),
        }

    def _stored_matches(self, matched: Matched) -> Matched:
        return {
            self._stored_for_planning(folder): {
                wildcard: tuple(filter(is_storable, names)) for wildcard, names in wildcards.items()
            }
            for folder, wildcards in matched.items()
            if self._locations.owner(folder) is Owner.USER
        }

    def inputs_of_setup(self, seen: FileUse) -> set[str]:
        """The project's own files among those that it names, without what it writes or takes a secret from."""
        unchanged = seen.read - seen.edited - seen.undecided
        own = (path for path in unchanged if self._locations.is_in_project(path) and self._is_own(path))
        return {path for path in own if not _holds_a_secret(path)}

    def _removable(self, paths: Iterable[str], seen: FileUse) -> tuple[str, ...]:
        """What a run, an earlier `make` or a hub's client has probably written."""
        return tuple(
            self._stored_for_planning(path)
            for path in paths
            if path in seen.undecided or HUB_REVISION.search(path) or (path in seen.checked and files.is_compiled(path))
        )

    def _identities(self, paths: Iterable[str], seen: FileUse, *, by_content: bool) -> dict[str, str]:
        def identity(path: str) -> str:
            if path in seen.edited:
                return files.UNSTABLE
            if self._locations.owner(os.path.realpath(path)) is Owner.SYSTEM:
                return files.identify_link(path)
            return files.identify(path, by_content=by_content)

        return {self._stored_for_planning(path): identity(path) for path in paths}

    def _stored_for_planning(self, path: str) -> str:
        """A link on the node's own disk, such as /apps to the software for its CPU, may differ on the login node."""
        is_nodes_link = self._node.alone_has(path, follows_links=False)
        return self._locations.stored(os.path.realpath(path) if is_nodes_link else path)

    def _programs(self, seen: FileUse, subject: Subject) -> tuple[dict[str, str], dict[str, str]]:
        """What the inherited PATH finds, and where a new file would come first in the folders that `setup` adds."""
        found, shadows, inherited = {}, dict[str, str](), self._origin.path
        hidden = {folder: name for folder, name in self._path_mounts.items() if name in (NODE_ONLY, SHARED)}
        for command in (command for command in subject.commands if not command.in_container):
            folders = command.search_path
            for path in sorted(seen.executed.difference(command.argv)):
                folder, name = os.path.split(path)
                if (
                    folder not in folders
                    or programs.find(name, folders) != path
                    or not self._sorter.is_input(path, subject)
                ):
                    continue
                if programs.find(name, inherited) == path:
                    found[name] = programs.resolve(name, inherited, hidden, self._locations)
                earlier = (f"{other}/{name}" for other in folders[: folders.index(folder)] if other not in inherited)
                shadows |= {
                    self._locations.stored(other): files.ABSENT for other in earlier if self._may_shadow(other, subject)
                }
        return found, shadows

    def _may_shadow(self, path: str, subject: Subject) -> bool:
        is_users = self._locations.owner(path) is not Owner.SYSTEM and not self._node.mounts_of([path])
        return is_users and not os.path.lexists(path) and self._sorter.is_input(path, subject)

    def _outputs_among(self, paths: Collection[str]) -> tuple[str, ...]:
        """A folder stands for its files where there are many, and all of them were written."""
        owners = {path: self._locations.owner(path.rstrip("/")) for path in paths if is_storable(path)}
        kept = {path for path, owner in owners.items() if owner in (Owner.USER, Owner.TEMPORARY)}
        for folder, count in Counter(map(os.path.dirname, kept)).items():
            if count >= _MANY_OUTPUTS and os.path.isdir(folder) and count == len(os.listdir(folder)):
                kept = {path for path in kept if os.path.dirname(path) != folder} | {f"{folder}/"}
        return tuple(sorted(map(self._locations.stored, kept)))

    def _set_on_the_node(self, subject: Subject) -> dict[str, str]:
        """What `setup` or the site has set. A plan cannot know it, but the report can compare it."""
        given = subject.commands[-1].variables
        names = (name for name in filter(variables.is_known, given) if not subject.ignored.has_variable(name))
        values = {name: variables.shown(name, given[name], self._locations) for name in names}
        return {
            f"variable {name} on the node": value
            for name, value in values.items()
            if value != self._origin.variables.get(name) and name not in subject.overridden
            if not variables.holds_a_secret(given[name])
        }


def _rarest_first(paths: list[str]) -> list[str]:
    """So that a data set's many files do not crowd out the settings and the weights."""
    suffixes, folders = Counter(os.path.splitext(path)[1] for path in paths), Counter(map(os.path.dirname, paths))
    return sorted(paths, key=lambda path: (suffixes[os.path.splitext(path)[1]], folders[os.path.dirname(path)]))


def _holds_a_secret(path: str) -> bool:
    is_small = (status := files.status_of(path)) is not None and status.st_size <= _LARGEST_FILE_OF_SECRETS
    return is_secret_name(os.path.basename(path)) or (is_small and variables.holds_a_secret(files.text_of(path)))


@lru_cache(maxsize=4096)
def _variables_and_caches(path: str, _stamp: object) -> tuple[frozenset[str], frozenset[str]]:
    """The variables that a file names, and the cache folders that it sets."""
    text = files.text_of(path)
    assigned = variables.assigned_in(text) if "CACHE" in text or "TORCH_EXT" in text else {}
    caches = (os.path.expanduser(value) for name, value in assigned.items() if CACHE_VARIABLE.fullmatch(name))
    return frozenset(variables.named_in(text)), frozenset(filter(None, caches))


@lru_cache(maxsize=4096)
def _is_in_a_prefix(folder: str, study: str) -> bool:
    """Conda, Spack, EasyBuild and Python itself each leave a mark at the top of what they install."""
    marks = ("conda-meta", ".spack", "easybuild", "pyvenv.cfg", "bin/python3")
    if folder in ("/", os.path.expanduser("~"), study):
        return False
    return any(os.path.exists(f"{folder}/{mark}") for mark in marks) or _is_in_a_prefix(os.path.dirname(folder), study)
