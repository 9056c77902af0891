"""Follows what the points of one job use: it records their manifests, and notices a change between two runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, lru_cache

from warpsweep.model.job import Environment
from warpsweep.model.manifest import Manifest, Origin
from warpsweep.provenance import files
from warpsweep.provenance.changes import Checker, Outputs
from warpsweep.provenance.file_use import Command, FileUse
from warpsweep.provenance.locations import Ignored, Locations, Owner
from warpsweep.provenance.mounts import Node
from warpsweep.provenance.recording import Recorder
from warpsweep.provenance.sorting import Subject
from warpsweep.provenance.watching import listener
from warpsweep.provenance.watching.scan import Scan
from warpsweep.store.folder import Results


def _key(environment: Environment) -> object:
    return tuple(environment.setup), frozenset(environment.setup_values.items())


class Tracker:
    def __init__(self, origin: Origin, study: str, results: Results, *, under_slurm: bool = False) -> None:
        self._results = results
        self.locations = Locations(study, str(results.root), origin.config)
        self._outputs = Outputs(results.manifests())
        node = Node(self.locations.study, origin.host, under_slurm=under_slurm)
        self.recorder = Recorder(origin, self.locations, self._outputs, node)
        self._checker = Checker(origin, self.locations, lambda: self._outputs)
        self.ignored = lru_cache(maxsize=None)(self._ignored)
        # Inputs that have changed during one run, with their stamps after it. A second change shows an output.
        self._undecided: dict[str, object] = {}
        self._disturbed: dict[object, str] = {}
        self._of_setup: dict[object, set[str]] = {}

    @contextmanager
    def scanning_setup(self, environment: Environment, variables: Mapping[str, str]) -> Iterator[None]:
        """A listener would count all that a module system or a package manager reads."""
        command = Command(["bash", "-c", "\n".join(environment.setup)], variables, self.locations.study)
        scan = Scan([command], self.locations)
        yield
        self._of_setup[_key(environment)] = self.recorder.inputs_of_setup(scan.finish())

    def inputs_of_setup(self, environment: Environment) -> set[str]:
        return self._of_setup.get(_key(environment), set())

    def why_no_listener(self, step: object) -> str | None:
        return self._why_unavailable or self._disturbed.get(step)

    def stop_listening_to(self, step: object, why: str) -> None:
        self._disturbed[step] = why

    @cached_property
    def _why_unavailable(self) -> str | None:
        return listener.why_unavailable()

    def _ignored(self, entries: tuple[str, ...]) -> Ignored:
        return Ignored(entries, self.locations)

    def record(self, seen: FileUse, subject: Subject) -> tuple[str, ...]:
        """Stores the manifests, and returns their ids."""
        seen.written |= {path for path in seen.undecided if self._is_an_output(path)}
        seen.undecided -= seen.written
        manifests = self.recorder.record(seen, subject)
        inputs = {self.locations.local(stored) for manifest in manifests for stored in manifest.created}
        seen.undecided = {path for path in seen.undecided if self.locations.canonical(path) in inputs}
        self._undecided |= {path: listener.stamp_of(path) for path in seen.undecided}
        return self.store(manifests)

    def note_written(self, paths: Iterable[str]) -> None:
        self._outputs.add(Manifest(written=tuple(map(self.locations.stored, paths))))

    def note_failure(self, error: Exception) -> tuple[str, ...]:
        return self.store([Manifest(unwatched=(f"What a run used could not be recorded ({type(error).__name__}).",))])

    def is_unstable(self, ids: Iterable[str], path: str) -> bool:
        stored = self.locations.stored(path)
        return any(manifest.files.get(stored) == files.UNSTABLE for manifest in self.load(ids))

    def data_among(self, seen: FileUse) -> list[str]:
        """Also what lies in a cache or in /tmp, as a downloaded model does."""
        paths = (path for path in seen.read if self.locations.owner(path) is not Owner.SYSTEM)
        return [path for path in paths if "-packages/" not in path and not files.is_code(path)]

    def _is_an_output(self, path: str) -> bool:
        has_changed_again = path in self._undecided and self._undecided[path] != listener.stamp_of(path)
        return has_changed_again or self._outputs.always_changes(self.locations.stored(path))

    def store(self, manifests: Sequence[Manifest]) -> tuple[str, ...]:
        for manifest in manifests:
            self._results.add_manifest(manifest)
        return tuple(manifest.id for manifest in manifests)

    def settle_outputs(self) -> tuple[str, ...]:
        """Call after each run. Returns the id of a manifest that names the files which have changed again, if any."""
        again = [path for path, stamp in self._undecided.items() if listener.stamp_of(path) != stamp]
        for path in again:
            del self._undecided[path]
        manifest = Manifest(written=tuple(sorted(map(self.locations.stored, again))))
        self._outputs.add(manifest)
        return self.store([manifest]) if again else ()

    def disown(self, paths: Iterable[str]) -> tuple[str, ...]:
        """For files that changed during a timed run, and not during the next: that was an edit, so the run is void."""
        edited = [path for path in paths if self._undecided.pop(path, None)]
        unstable = Manifest(files=dict.fromkeys(sorted(map(self.locations.stored, edited)), files.UNSTABLE))
        return self.store([unstable]) if edited else ()

    def load(self, ids: Iterable[str]) -> list[Manifest]:
        return [manifest for manifest in map(self._results.manifest, ids) if manifest]

    def changes(self, manifests: Sequence[Manifest], ignored: Ignored, *, on_disk_only: bool = True) -> list[str]:
        check = self._checker.changes_on_disk if on_disk_only else self._checker.changes
        if not any(check(manifest, ignored) for manifest in manifests):
            return []
        # Another job's run may have written the file.
        self._results.refresh()
        for manifest in self._results.manifests():
            self._outputs.add(manifest)
        return list(dict.fromkeys(change for manifest in manifests for change in check(manifest, ignored)))
