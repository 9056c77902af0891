"""A view of a results folder that looks at nothing twice. It does not see what is written later."""

from functools import cached_property

from warpsweep.model.run import Run
from warpsweep.store.folder import Results


class Snapshot(Results):
    """Runs take much memory, so they are kept only for a caller that will ask for them again."""

    def __init__(self, results: Results, *, keeps_runs: bool = False) -> None:
        super().__init__(results.root)
        self.damaged = results.damaged
        self._keeps_runs = keeps_runs
        self._names: dict[str, list[str]] = {}
        self._runs: dict[str, list[Run]] = {}

    @cached_property
    def _point_ids(self) -> frozenset[str]:
        return frozenset(super()._names_in(""))

    def _names_in(self, folder: str) -> list[str]:
        if folder.partition("/")[0] not in self._point_ids:
            return []
        if folder not in self._names:
            self._names[folder] = super()._names_in(folder)
        return self._names[folder]

    def runs(self, series: str) -> list[Run]:
        if not self._keeps_runs:
            return super().runs(series)
        if series not in self._runs:
            self._runs[series] = super().runs(series)
        return self._runs[series]
