"""Says, for a plan, what has changed since a series of runs was measured."""

import os
from collections.abc import Iterable, Sequence
from functools import cache

from warpsweep.model.run import Attempt
from warpsweep.provenance.changes import Checker, Outputs
from warpsweep.provenance.comparison import differences
from warpsweep.provenance.locations import Ignored, Locations
from warpsweep.provenance.variables import origin_of
from warpsweep.store.folder import Results


def manifest_ids(results: Results, series: str) -> list[str]:
    attempts = (record for record in results.records(series) if isinstance(record, Attempt))
    return list(dict.fromkeys(name for attempt in attempts for name in attempt.manifests))


class Present:
    """The files and the environment as they are now. Each manifest is checked once, however many points name it."""

    def __init__(self, results: Results, config: str) -> None:
        self._results = results
        self._locations = Locations(os.getcwd(), str(results.root), config)
        self.origin = origin_of(os.environ, self._locations, config)
        self._checker = Checker(self.origin, self._locations, cache(lambda: Outputs(results.manifests())))
        self._ignored = cache(lambda entries: Ignored(entries, self._locations))
        self._changes_in = cache(self._check)

    def changes_since(self, series: str, later: Iterable[str], ignore: tuple[str, ...]) -> list[str]:
        """`later` are newer series of the same revision. They may have seen a file that this one has no record of."""
        ids = manifest_ids(self._results, series)
        if changes := self._changes(ids, ignore):
            return changes
        for other in (manifest_ids(self._results, name) for name in later):
            if (changes := self._changes(other, ignore)) and not self._differ(ids, other):
                return changes
        return []

    def _differ(self, *sides: Sequence[str]) -> bool:
        old, new = (filter(None, map(self._results.manifest, ids)) for ids in sides)
        return bool(differences(old, new, with_recorded=False))

    def _changes(self, ids: Iterable[str], ignore: tuple[str, ...]) -> list[str]:
        return list(dict.fromkeys(change for name in ids for change in self._changes_in(name, ignore)))

    def _check(self, manifest_id: str, ignore: tuple[str, ...]) -> list[str]:
        if (manifest := self._results.manifest(manifest_id)) is None:
            return ["the record of what it used, which is lost"]
        return self._checker.changes(manifest, self._ignored(ignore))
